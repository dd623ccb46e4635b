use crate::cli::ui::Ui;
use crate::error::Result;
use crate::ops;
use crate::render::line::line;
use crate::render::{self, proof};

#[derive(clap::Args)]
pub struct Args {
    /// The card whose latest run to show [default: the one claimed here]
    id: Option<String>,
    /// Show this run instead
    #[arg(long, value_name = "EVENT", conflicts_with = "id")]
    event: Option<String>,
    /// Show each test's result instead of the output
    #[arg(long)]
    tests: bool,
}

pub fn run(args: Args, ui: &mut Ui) -> Result<()> {
    let printed = ui.with_files(|board| {
        ops::output::output(board, args.id.as_deref(), args.event.as_deref())
    })?;
    if let Some(absence) = &printed.absent {
        ui.exit_with(absence.exit_code());
    }
    ui.result(&printed, |ui| {
        ui.remark(proof::run(&printed.evidence));
        ui.remark_all(printed.absent.iter().flat_map(|absence| render::problem(line(""), absence)));
        let texts =
            if args.tests { vec![&printed.tests] } else { vec![&printed.stdout, &printed.stderr] };
        for text in texts {
            let plain = anstream::adapter::strip_str(text).to_string().replace('\t', "    ");
            ui.print_all(plain.lines().map(line));
        }
    });
    Ok(())
}
