use crate::cli::ui::Ui;
use crate::error::Result;
use crate::model::{Landing, Presence};
use crate::ops::landed::{Answer, landed};
use crate::render::line::{Line, line};
use crate::render::{self, table};

#[derive(clap::Args)]
#[command(
    after_help = "Given revisions, exits 0 if all have landed, 3 if it cannot tell of some, and otherwise 1."
)]
pub struct Args {
    /// Branches or commits [default: every local branch]
    #[arg(value_name = "REV")]
    revisions: Vec<String>,
    /// Look on this revision instead of the trunk
    #[arg(long, value_name = "REV")]
    trunk: Option<String>,
}

#[derive(serde::Serialize)]
struct Results<'a> {
    results: &'a [Answer],
}

fn row(Answer { rev, landing }: &Answer) -> Vec<Line> {
    let verdict =
        if landing.verdict == Presence::Unknown { "cannot tell" } else { landing.verdict.as_str() };
    let mut how = Line::default();
    if let Some((method, commit)) = landing.method.zip(landing.commit.as_ref()) {
        how = how.id(commit.short()).text(format!(" {}  ", render::how(method)));
    }
    vec![line(rev), Line::default().bold(verdict), how.text(remarks(landing).join("; "))]
}

fn remarks(landing: &Landing) -> Vec<String> {
    let mut remarks = Vec::new();
    if landing.verdict == Presence::Reverted && !landing.declared {
        remarks.push("its message does not say that it is a revert".to_owned());
    }

    if let Some(commit) = &landing.likely {
        remarks.push(format!("{} looks like an edited copy", commit.short()));
    }
    remarks.push(render::detail(landing));
    remarks.retain(|remark| !remark.is_empty());
    remarks
}

pub fn run(args: Args, ui: &mut Ui) -> Result<()> {
    let results = ui.with_stored(|board| landed(board, &args.revisions, args.trunk.as_deref()))?;
    let verdicts = || results.iter().map(|answer| answer.landing.verdict);
    if !args.revisions.is_empty() && verdicts().any(|verdict| verdict != Presence::Landed) {
        ui.exit_with(if verdicts().any(|verdict| verdict == Presence::Unknown) { 3 } else { 1 });
    }
    ui.result(&Results { results: &results }, |ui| {
        ui.print_all(table::table(results.iter().map(row).collect(), usize::MAX))
    });
    if results.is_empty() {
        ui.remark(line("There is no branch but the trunk."));
    }
    Ok(())
}
