//! The comments and logs for which a forge has sent a card back.
//!
//! Nobody wrote these for the board, so they stay in this clone, as the output of the `forge` event.
//! Each clone asks the forge for its own copy.

use crate::env;
use crate::error::Result;
use crate::forge::{Comment, Forge, Status};
use crate::model::output::{Output, Part};
use crate::model::rules::pull_request::{Check, CheckResult};
use crate::model::text::{head, one_line, tail};
use crate::model::{Action, Card, EventId, ForgeReport, PullState, limits};
use crate::project::Project;
use crate::store::{Record, Store};

/// How many failed checks have their logs fetched, and how many bytes of each are kept.
const LOGS: usize = 3;
const LOG_BYTES: usize = 16_000;

#[derive(Default)]
pub struct Details {
    pub comments: String,
    /// The end of each failed check's log.
    pub logs: Vec<String>,
}

/// Separates the logs in their file. [`plain`] leaves none in a log.
const BETWEEN_LOGS: &str = "\u{c}";

/// The forge's last report on the card's last submitted head, and the events that gave it, of which
/// each clone that listened has one. The card's events come newest first.
pub fn last_report(records: &[Record]) -> Option<(Vec<&EventId>, &ForgeReport)> {
    let events = || records.iter().filter(|record| record.applied).map(|record| &record.event);
    let submissions = events().filter_map(|event| match &event.action {
        Action::Submit(submit) => Some((&event.id, &submit.work.head)),
        _ => None,
    });
    let (_, head) = submissions.clone().next()?;
    let of_head: Vec<_> = submissions.filter(|(_, it)| *it == head).map(|(id, _)| id).collect();
    let reports = events().filter_map(|event| match &event.action {
        Action::Forge { submission, report } if of_head.contains(&submission) => {
            Some((&event.id, report))
        }
        _ => None,
    });
    let (_, last) = reports.clone().next()?;
    Some((reports.take_while(|(_, it)| *it == last).map(|(id, _)| id).collect(), last))
}

/// None if this clone has not fetched them.
pub fn read(project: &Project, events: &[&EventId]) -> Result<Option<Details>> {
    let mut output = Output::new();
    for event in events.iter().rev() {
        output.extend(project.local.outputs().read(event)?);
    }
    let text = |part| output.get(&part).map(|bytes| String::from_utf8_lossy(bytes).into_owned());
    let logs = text(Part::Stdout).unwrap_or_default();
    let logs = logs.split(BETWEEN_LOGS).filter(|log| !log.is_empty()).map(str::to_owned).collect();
    Ok(text(Part::Problem).map(|comments| Details { comments, logs }))
}

/// Gets the details for a card that has just been started, if another clone saw it sent back.
pub fn fetch_missing(project: &Project, store: &Store, card: &Card) -> Result<()> {
    if !card.resume.as_ref().is_some_and(|work| work.sent_back) {
        return Ok(());
    }
    let records = store.read(|view| view.events_but_notes(&card.id))?;
    if let Some((events, report)) = last_report(&records)
        && report.asks_for_rework()
        && read(project, &events)?.is_none()
    {
        let forge = Forge::of(project)?;
        for status in forge.watch(&[report.number])?.iter().flatten() {
            save(project, &forge, events[0], report, status)?;
        }
    }
    Ok(())
}

pub(super) fn save(
    project: &Project,
    forge: &Forge,
    event: &EventId,
    report: &ForgeReport,
    status: &Status,
) -> Result<()> {
    if !report.asks_for_rework() {
        return Ok(());
    }
    let mut comments = Vec::new();
    if report.reviews.iter().any(|review| !review.passed) {
        comments.extend(forge.comments(report.number)?.iter().filter_map(comment_line));
    }
    let mut failed: Vec<Check> = Vec::new();
    if report.state == PullState::Failed {
        failed.extend(status.checks.iter().filter(|it| it.result == CheckResult::Failed).cloned());
    } else if let (PullState::Ejected, Some((reason, tested))) = (report.state, &status.removal) {
        comments.push(format!("The queue's reason: {reason}"));
        if let Some(tested) = tested {
            failed = forge.failures_in_queue(tested)?;
        }
    }
    let mut logs = Vec::new();
    for check in failed.iter().take(LOGS) {
        // Masking comes before the cut, which could leave half a secret.
        let log = env::output_masker().mask_str(&plain(&forge.log(check)?)).to_string();
        if !log.trim().is_empty() {
            logs.push(format!("{}\n{}", one_line(&check.name), tail(log.trim_end(), LOG_BYTES)));
        }
    }
    let comments = env::masker().mask_str(&comments.join("\n")).to_string();
    let output = Output::from([
        (Part::Problem, head(&comments, limits::TEXT).into()),
        (Part::Stdout, logs.join(BETWEEN_LOGS).into()),
    ]);
    project.local.outputs().save(event, &output)
}

fn comment_line(Comment { by, place, text }: &Comment) -> Option<String> {
    let place = match place {
        Some((path, Some(line))) => format!(" on {path}:{line}"),
        Some((path, None)) => format!(" on {path}"),
        None => String::new(),
    };
    (!text.trim().is_empty()).then(|| format!("{by}{place}: {}", text.trim()))
}

/// A log without its colours, the times that begin its lines, or the cleaning up after its last error.
fn plain(log: &str) -> String {
    let log = anstream::adapter::strip_str(log).to_string().replace(BETWEEN_LOGS, " ");
    let without_time = |line| match str::split_once(line, "Z ") {
        Some((time, rest)) if format!("{time}Z").parse::<jiff::Timestamp>().is_ok() => rest,
        _ => line,
    };
    let mut lines: Vec<_> = log.lines().map(without_time).collect();
    if let Some(last_error) = lines.iter().rposition(|line| line.starts_with("##[error]")) {
        lines.truncate(last_error + 1);
    }
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_log_ends_at_its_last_error() {
        let log = "2027-01-04T08:00:00.1234567Z \u{1b}[31mFAILED\u{1b}[0m A to Z now\n\
                   2027-01-04T08:00:01.0000000Z ##[error]Exit code 1.\n\
                   2027-01-04T08:00:02.0000000Z Post job cleanup.\n";
        assert_eq!(super::plain(log), "FAILED A to Z now\n##[error]Exit code 1.");
    }
}
