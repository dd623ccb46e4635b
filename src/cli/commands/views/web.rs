use camino::Utf8PathBuf;
use serde_json::json;

use crate::cli::ui::Ui;
use crate::error::{Context, Result};
use crate::output::replace_file;
use crate::render;
use crate::render::line::line;
use crate::web::{Server, snapshot};

#[derive(clap::Args)]
pub struct Args {
    /// Listen on this port of 127.0.0.1; 0 is any free one [default: 7420, or any if that is taken]
    #[arg(long, conflicts_with = "out")]
    port: Option<u16>,
    /// Write the page as one self-contained HTML file, and exit
    #[arg(long, short, value_name = "FILE")]
    out: Option<Utf8PathBuf>,
    /// Begin each list with at most N cards; 0 is no limit
    #[arg(long, short = 'n', value_name = "N", default_value_t = 50)]
    limit: u32,
}

pub fn run(args: Args, ui: &mut Ui) -> Result<()> {
    let limit = if args.limit == 0 { u32::MAX } else { args.limit } as usize;
    if let Some(path) = args.out {
        let (page, absence) =
            ui.with_board(|board| Ok((snapshot(board, limit)?, board.absence())))?;
        replace_file(path.as_std_path(), &page).cannot(format_args!("write {path}"))?;
        let written = json!({"path": path, "bytes": page.len()});
        ui.result(&written, |ui| ui.print(line("").bold("Wrote ").text(&path)));
        ui.remark_all(absence.iter().flat_map(|absence| render::problem(line(""), absence)));
        return Ok(());
    }
    // Outside a repository, fail here and not in the browser.
    ui.with_board(|_| Ok(()))?;
    let server = Server::bind(args.port, limit)?;
    ui.result(&json!({"url": server.url}), |ui| ui.print(line(&server.url)));
    ui.remark(line("Whoever has this address can read and write as you; Ctrl-C stops it."));
    server.run()
}
