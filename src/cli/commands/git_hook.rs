use crate::cli::ui::Ui;
use crate::error::Result;
use crate::ops::git_hook;
use crate::render;
use crate::render::line::line;

#[derive(clap::Args)]
pub struct Args {
    name: String,
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    args: Vec<String>,
}

/// Never fails: a hook's status must not become git's.
pub fn run(args: Args, ui: &mut Ui) -> Result<()> {
    let outcome = ui.with_stored(|board| match args.name.parse() {
        Ok(hook) => git_hook::run(board, hook, &args.args),
        Err(_) if args.name == "publish" => git_hook::publish_briefly(board),
        Err(_) if args.name == "publish-submissions" => git_hook::publish_patiently(board),
        // A later version installed it.
        Err(_) => Ok(()),
    });
    if let Err(error) = outcome {
        ui.remark_all(render::problem(line("git board: "), &error));
    }
    Ok(())
}
