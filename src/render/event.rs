//! Events as a story.

use super::observed;
use crate::model::text::count;
use crate::model::{Action, Closing, Field, Work};
use crate::store::Record;

/// What to call an event in a sentence.
pub fn noun(action: &Action) -> String {
    match action {
        Action::Start(_) => "claim".into(),
        Action::Submit(_) => "submission".into(),
        Action::Edit { field, .. } => format!("{} edit", field.name()),
        Action::Trunk { .. } => "choice of trunk".into(),
        other => other.kind().into(),
    }
}

fn on(branch: Option<&String>) -> String {
    branch.map_or(String::new(), |branch| format!(" on {branch}"))
}

fn work(work: &Work) -> String {
    let told = if work.told { ", named with --commit" } else { "" };
    format!(
        "{}{} at {}{told}",
        count(work.commits.len(), "commit"),
        on(work.branch.as_ref()),
        work.head.short()
    )
}

/// What happened, and any text that the actor gave with it.
pub fn describe(record: &Record) -> (String, Option<&str>) {
    let (what, text) = match &record.event.action {
        Action::Trunk { branch, .. } => (format!("chose {branch} as the trunk"), None),
        Action::Create(draft) => ("added".into(), Some(&draft.title)),
        Action::Edit { field: field @ (Field::Title(text) | Field::Body(text)), .. } => {
            (format!("set the {}", field.name()), Some(text))
        }
        Action::Edit { field: Field::Priority(priority), .. } => {
            (format!("set the priority to {priority}"), None)
        }
        Action::Edit { field: Field::Parent(Some(parent)), .. } => {
            (format!("set the parent to {parent}"), None)
        }
        Action::Edit {
            field: field @ (Field::Due(Some(time)) | Field::Defer(Some(time))), ..
        } => (format!("set the {} date to {time}", field.name()), None),
        Action::Edit { field: Field::Size(Some(size)), .. } => {
            (format!("set the size to {size}"), None)
        }
        Action::Edit { field: Field::Workflow(Some(name)), .. } => {
            (format!("set the workflow to {name}"), None)
        }
        Action::Edit { field: field @ (Field::Source(_) | Field::Extra(_)), .. } => {
            (format!("updated the {}", field.name()), None)
        }
        Action::Edit { field, .. } => (format!("removed the {}", field.name()), None),
        Action::Finding(finding) => finding.describe(),
        Action::Waive(waiver) => waiver.describe(),
        Action::Step(step) => step.describe(),
        Action::Release { reason, failed: true, .. } => {
            ("failed, and released".into(), reason.as_ref())
        }
        Action::Close { commit: Some(commit), reason, .. } => {
            (format!("closed it with --commit {}", commit.short()), Some(reason))
        }
        Action::Close {
            how: Closing::Plan | Closing::Parts | Closing::Import | Closing::Unknown,
            reason,
            ..
        } => ("closed".into(), Some(reason)),
        Action::EditList { list, add, remove } => {
            let changes = add
                .iter()
                .map(|value| format!(" +{value}"))
                .chain(remove.iter().map(|value| format!(" -{value}")));
            (format!("changed {list}:{}", changes.collect::<String>()), None)
        }
        Action::Note { text } => ("noted".into(), Some(text)),
        Action::Start(start) => (
            format!(
                "{}{}",
                if start.life.is_some() { "took over" } else { "started" },
                on(start.branch.as_ref())
            ),
            None,
        ),
        Action::Renew { .. } => ("renewed the claim".into(), None),
        Action::Progress { work: seen, .. } => (format!("saw {}", work(seen)), None),
        Action::Submit(submit) if submit.follows.is_some() => {
            (format!("followed the work to {}", submit.work.head.short()), None)
        }
        Action::Submit(submit) => {
            let by =
                submit.by.as_ref().map_or(String::new(), |by| format!(", as {by} recorded it"));
            (format!("submitted {}{by}", work(&submit.work)), None)
        }
        Action::Observe(seen) => (format!("observed {}: {}", seen.state, observed(seen)), None),
        Action::PullRequest { pull, .. } => {
            (format!("saw pull request {} {}", pull.number, pull.status), None)
        }
        Action::Evidence(run) => {
            let verb = if run.passed { "passed" } else { "failed" };
            let name = crate::render::line::line(run.name()).fit(60).render(false);
            (
                format!(
                    "{verb} {name}{} at tree {}: {}",
                    super::proof::place(run.stage),
                    run.tree.short(),
                    run.summary()
                ),
                None,
            )
        }
        Action::Review { head, passed, text, .. } => (
            format!("{} {} in review", if *passed { "passed" } else { "failed" }, head.short()),
            text.as_ref(),
        ),
        Action::Close { how, reason, .. } => (format!("closed it with --{how}"), Some(reason)),
        Action::Redact { events } => (format!("redacted {}", count(events.len(), "event")), None),
        Action::Hold { reason, .. } => ("held".into(), Some(reason)),
        Action::Release { reason, .. } => ("released".into(), reason.as_ref()),
        Action::Drop { reason, .. } => ("dropped".into(), Some(reason)),
        Action::Reopen { reason, .. } => ("reopened".into(), reason.as_ref()),
        Action::Unknown => ("did something".into(), None),
    };
    let refusal = record
        .refusal
        .as_ref()
        .map_or(String::new(), |refusal| format!(" (not applied: {refusal})"));
    (what + &refusal, text.map(String::as_str))
}
