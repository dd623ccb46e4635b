use crate::cli::ui::Ui;
use crate::error::Result;
use crate::model::Seconds;
use crate::model::text::some_of;
use crate::ops::doctor::{self, Grade, HealthCheck};
use crate::render::line::{Colour, Line, Style, line};
use crate::render::table::table;

#[derive(clap::Args)]
#[command(after_help = "Exits with 1 if a check fails. Warnings leave the exit code at 0.")]
pub struct Args {
    /// Fail if the last successful audit, or sync of a shared board, is older than this
    #[arg(long, value_name = "DURATION")]
    max_age: Option<Seconds>,
    /// First mend core.bare and the hooks, and audit the trunk
    #[arg(long)]
    fix: bool,
}

pub fn run(args: Args, ui: &mut Ui) -> Result<()> {
    // The board is opened twice, since a repository's settings are read as it opens.
    let fixed = if args.fix { ui.with_stored(doctor::fix)? } else { Vec::new() };
    let health = ui.with_stored(|board| doctor::examine(board, args.max_age, fixed))?;
    ui.exit_with((!health.healthy).into());
    ui.result(&health, |ui| {
        ui.print_all(health.fixed.iter().map(|what| line(format!("Fixed: {what}"))));
        ui.print_all(table(health.checks.iter().flat_map(rows).collect(), usize::MAX));
        if !health.healthy {
            let failed = health.checks.iter().filter(|check| check.status == Grade::Fail);
            ui.print(line(format!("Failing: {}", some_of(failed.map(|check| check.name)))));
        }
    });
    Ok(())
}

fn rows(HealthCheck { name, status, message, hint }: &HealthCheck) -> Vec<Vec<Line>> {
    let style = match status {
        Grade::Ok => Style::of(Colour::Green),
        Grade::Warn => Style::of(Colour::Yellow),
        Grade::Fail => Style::of(Colour::Red).bold(),
    };
    let mut rows = vec![vec![Line::default().styled(style, status), line(name), line(message)]];
    rows.extend(hint.iter().map(|hint| vec![line(""), line(""), Line::default().dim(hint)]));
    rows
}
