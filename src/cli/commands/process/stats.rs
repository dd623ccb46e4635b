use crate::cli::ui::Ui;
use crate::env;
use crate::error::Result;
use crate::model::Seconds;
use crate::model::text::{count, duration, some_of};
use crate::ops::stats::{By, Counts, Fallbacks, Scorecard, Spread, Window, stats};
use crate::render::line::{Line, line};
use crate::render::table::table;

/// Rows of each table; `--json` has them all.
const SHOWN: usize = 20;

#[derive(clap::Args)]
pub struct Args {
    /// Begin this long before the end, or at a date or a time
    #[arg(long, value_name = "WHEN", default_value = "24h")]
    since: String,
    /// End this long ago, or with a date or at a time [default: now]
    #[arg(long, value_name = "WHEN")]
    until: Option<String>,
    /// Split the counts by `actor` or by `label`
    #[arg(long, value_name = "FIELD")]
    by: Option<By>,
}

pub fn run(args: Args, ui: &mut Ui) -> Result<()> {
    let window = Window::parse(&args.since, args.until.as_deref(), env::now())?;
    let scorecard = ui.with_board(|board| stats(board, &window, args.by))?;
    ui.result(&scorecard, |ui| {
        let [from, to] = [window.from, window.to].map(|time| window.show(time));
        let title = Line::default().bold(format!("From {from} to {to}"));
        ui.print(title.text(format!(" ({})", window.seconds)));
        ui.print(Line::default());
        ui.print_all(table(figures(&scorecard, ui.width()), usize::MAX));
        breakdowns(ui, &scorecard);
        if !scorecard.ceremony.is_empty() {
            ui.print_all([Line::default(), Line::default().bold("Ceremony")]);
            ui.print_all(scorecard.ceremony.iter().map(|found| line("  ").text(&found.message)));
        }
    });
    Ok(())
}

/// A bar for each hour if they fit, and else for each day or run of days.
fn chart(scorecard: &Scorecard, room: usize) -> Line {
    const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
    let by_hour = (1..=room).contains(&scorecard.hours.len());
    let (buckets, unit) =
        if by_hour { (&scorecard.hours, "hour") } else { (&scorecard.days, "day") };
    let each = buckets.len().div_ceil(room).max(1);
    let sums: Vec<usize> =
        buckets.chunks(each).map(|run| run.iter().map(|bucket| bucket.done).sum()).collect();
    let most = sums.iter().copied().max().unwrap_or(0);
    let bar = |&sum: &usize| if sum == 0 { '·' } else { BARS[(sum * 8).div_ceil(most) - 1] };
    let unit = if each == 1 { unit.to_owned() } else { count(each, unit) };
    line(sums.iter().map(bar).collect::<String>()).dim(format!("  by {unit}, at most {most}"))
}

fn span(span: Option<Seconds>) -> String {
    span.map_or("-".into(), duration)
}

fn spread(spread: &Spread, what: &str) -> Line {
    match spread.count {
        0 => line("none measured"),
        n => line(format!("median {}, 90% within {}", span(spread.median), span(spread.p90)))
            .dim(format!("  {what}, {}", count(n, "landing"))),
    }
}

fn fallback_counts(fallbacks: &Fallbacks) -> Line {
    let all = [
        (fallbacks.unchecked, "landed with no gate"),
        (fallbacks.forge, "on the forge's word"),
        (fallbacks.commits_named, "with commits named by hand"),
        (fallbacks.hook_failures, "in agent hooks that failed"),
    ];
    let used = all.iter().filter(|(n, _)| *n > 0);
    let used: Vec<_> = used.map(|(n, what)| format!("{n} {what}")).collect();
    if used.is_empty() { line("0") } else { line(used.join(", ")) }
}

fn figures(scorecard: &Scorecard, width: usize) -> Vec<Vec<Line>> {
    let Scorecard { counts, per_hour, per_day, fallbacks, .. } = scorecard;
    let Counts {
        done, forced, no_code, ticked, dropped, reverts, tries, failed_tries, holds, ..
    } = counts;
    let share = scorecard.forced_share.map_or(String::new(), |share| {
        format!(" of {} finished ({:.0}%)", done + forced, share * 100.0)
    });

    let rows = [
        ("Done", line(format!("{done}: {per_hour:.2} an hour, {per_day:.1} a day"))),
        ("", chart(scorecard, width.saturating_sub(40).clamp(25, 60))),
        ("Lead time", spread(&scorecard.lead_time, "from creation")),
        ("Work time", spread(&scorecard.work_time, "from the claim")),
        ("Wait", spread(&scorecard.wait, "from submission")),
        ("Forced", line(format!("{forced}{share}"))),
        (
            "Other ends",
            line(format!("{no_code} with no code, {ticked} ticked in a plan, {dropped} dropped")),
        ),
        ("Tries", line(format!("{tries}, {failed_tries} failed, {holds} held"))),
        ("Reverts", line(reverts)),
        ("Fallbacks", fallback_counts(fallbacks)),
        ("Cannot tell", line(format!("{} now", count(scorecard.cannot_tell, "card")))),
    ];
    rows.into_iter().map(|(name, value)| vec![line(name), value]).collect()
}

fn breakdowns(ui: &mut Ui, scorecard: &Scorecard) {
    let row = |name: &str, numbers: &[usize], spans: &[Option<Seconds>]| {
        let cells = numbers.iter().map(line).chain(spans.iter().map(|&one| line(span(one))));
        [line(name).fit(48)].into_iter().chain(cells).collect::<Vec<_>>()
    };
    let steps = scorecard.steps.iter().map(|(name, step)| {
        row(name, &[step.passed, step.forced], &[step.dwell.median, step.dwell.p90])
    });
    section(ui, &["Step", "passed", "forced", "median", "90% within"], steps);
    let gates = scorecard.gates.iter();
    let gates =
        gates.map(|(name, gate)| row(name, &[gate.passed, gate.failed, gate.overridden], &[]));
    section(ui, &["Gate", "passed", "failed", "overridden"], gates);
    let checks = scorecard
        .checks
        .iter()
        .map(|(name, check)| row(name, &[check.findings, check.waived, check.false_alarms], &[]));
    section(ui, &["Check", "findings", "waived", "false alarms"], checks);
    let agents = scorecard.agents.iter().map(|(name, agent)| {
        let mut cells = row(name, &[agent.runs, agent.done, agent.reverted], &[]);
        cells.push(line(agent.tokens_per_card.map_or("-".into(), |tokens| tokens.to_string())));
        cells.push(line(agent.cost_per_card.map_or("-".into(), |cost| format!("${cost:.2}"))));
        cells.push(line(some_of(&agent.models)));
        cells
    });
    section(
        ui,
        &["Agent", "runs", "done", "reverted", "tokens a card", "cost a card", "models"],
        agents,
    );
    let groups = scorecard.groups.iter().map(|group| {
        let Counts { done, forced, tries, failed_tries, holds, reverts, .. } = group.counts;
        let name = if group.name.is_empty() { "(none)" } else { &group.name };
        row(name, &[done, forced, tries, failed_tries, holds, reverts], &[group.lead_time.median])
    });
    let by = if scorecard.by == Some(By::Label) { "Label" } else { "Actor" };
    section(ui, &[by, "done", "forced", "tries", "failed", "held", "reverts", "lead time"], groups);
}

fn section(ui: &mut Ui, heads: &[&str], rows: impl ExactSizeIterator<Item = Vec<Line>>) {
    let total = rows.len();
    if total == 0 {
        return;
    }
    let heads = heads.iter().map(|head| Line::default().bold(head)).collect();
    ui.print(Line::default());
    ui.print_all(table([heads].into_iter().chain(rows.take(SHOWN)).collect(), ui.width()));
    if total > SHOWN {
        ui.print(Line::default().dim(format!("{SHOWN} of {total} shown; --json has all")));
    }
}
