use crate::cli::ui::Ui;
use crate::error::Result;
use crate::model::Time;
use crate::model::text::{count, cycle_in_words};
use crate::ops::Attention;
use crate::ops::status::{Status, status};
use crate::render::attention::why;
use crate::render::line::{Line, line};
use crate::render::{self, table};

pub fn run(ui: &mut Ui) -> Result<()> {
    let (status, now, absence) =
        ui.with_board(|board| Ok((status(board)?, board.now(), board.absence())))?;
    ui.result(&status, |ui| {
        if absence.is_none() {
            print(ui, &status, now);
        }
    });
    ui.remark_all(absence.iter().flat_map(|absence| render::problem(Line::default(), absence)));
    Ok(())
}

fn section(ui: &mut Ui, title: &str, lines: Vec<Line>, left_out: usize) {
    if lines.is_empty() {
        return;
    }
    ui.print(Line::default().bold(title));
    ui.print_all(lines.into_iter().map(|rest| line("  ").then(rest)));
    if left_out > 0 {
        ui.print(Line::default().dim(format!("  and {left_out} more; see `git board list`")));
    }
    ui.print(Line::default());
}

fn print(ui: &mut Ui, status: &Status, now: Time) {
    let width = ui.width() - 2;
    let with_reason =
        |item: &Attention| [render::named(&item.card).fit(width), line("  ").text(why(item, now))];
    let attention = status.attention.iter().flat_map(with_reason).collect();
    section(ui, "Needs attention", attention, status.attention_total - status.attention.len());
    let cycles = status.cycles.iter().map(|cycle| line(cycle_in_words(cycle)));
    section(ui, "Cycles; `git board edit ID --remove-after ID` breaks one", cycles.collect(), 0);
    section(ui, "Another clone was first", status.lost.iter().map(render::changed).collect(), 0);
    let claimed = table::table(status.cards.iter().map(table::card_row).collect(), width);
    section(ui, "Claimed here", claimed, status.total - status.cards.len());

    let counts = status.counts.iter().filter(|&(_, &n)| n > 0);
    let counts: Vec<_> = counts.map(|(state, n)| format!("{n} {state}")).collect();
    ui.print(line(if counts.is_empty() {
        "No cards yet; `git board add TITLE` adds one.".into()
    } else {
        counts.join(", ")
    }));
    print_warnings(ui, status);
}

/// What is wrong with the board as a whole.
fn print_warnings(ui: &mut Ui, status: &Status) {
    if let Some(trunk) = &status.missing_trunk {
        let remedy = "push it, or see `git board init --trunk`";
        ui.print(line(format!(
            "Nothing can be confirmed: the trunk, {trunk}, is not in this clone; {remedy}"
        )));
    }
    ui.print_all(status.red_trunk.iter().map(|run| line(render::red_trunk(run))));
    ui.print_all(status.red_targets.iter().map(|it| line(render::red_branch(&it.branch, &it.run))));
    for branch in &status.failed_setup {
        ui.print(line(format!(
            "The checkout's setup fails on {branch}, so only work that mends it lands; \
             `git board land --all` tries it again, and shows how"
        )));
    }
    ui.print_all(status.policy_error.iter().flat_map(render::unreadable_policy));
    if let Some(format) = status.needs_format {
        ui.print(line(format!(
            "The board has format {format}, which this version can only read; upgrade git-board"
        )));
    }
    if let Some(why) = &status.stalled {
        ui.print(line(format!("The observer has stalled: {why}; see `git board doctor`")));
    }
    for (n, what) in [
        (status.unpublished, "not on the remote yet; `git board sync` sends them"),
        (status.unknown, "from a later version skipped; upgrade git-board to see them"),
        (status.malformed, "skipped as malformed; `git log refs/board/main` has the text"),
    ] {
        if n > 0 {
            ui.print(line(format!("{} {what}", count(n, "event"))));
        }
    }
}
