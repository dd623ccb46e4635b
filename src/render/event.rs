//! An event as a phrase, such as "submitted 2 commits on fix-login at 1a2b3c4".

use super::line::line;
use super::{observed, on_stage};
use crate::model::text::{count, some_of};
use crate::model::{Action, AgentRun, Closing, Evidence, Field, ForgeReview, Work};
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
    let commits = count(work.commits.len(), "commit");
    let named = if work.told { ", named with --commit" } else { "" };
    format!("{commits}{} at {}{named}", on(work.branch.as_ref()), work.head.short())
}

fn edit(field: &Field) -> (String, Option<&String>) {
    let name = field.name();
    let what = match field {
        Field::Title(text) | Field::Body(text) => return (format!("set the {name}"), Some(text)),
        Field::Priority(priority) => format!("set the priority to {priority}"),
        Field::Parent(Some(parent)) => format!("set the parent to {parent}"),
        Field::Due(Some(time)) | Field::Defer(Some(time)) => {
            format!("set the {name} date to {time}")
        }
        Field::Size(Some(size)) => format!("set the size to {size}"),
        Field::Workflow(Some(workflow)) => format!("set the workflow to {workflow}"),
        Field::Target(Some(branch)) => format!("set the target to {branch}"),
        Field::Assignee(Some(name)) => format!("assigned it to {name}"),
        Field::Source(_) | Field::Extra(_) => format!("updated the {name}"),
        _ => format!("removed the {name}"),
    };
    (what, None)
}

fn passed_or_failed(passed: bool) -> &'static str {
    if passed { "passed" } else { "failed" }
}

fn evidence(run: &Evidence) -> String {
    let verb = passed_or_failed(run.passed);
    let name = line(run.name()).fit(60).render(false);
    let stage = on_stage(run.stage);
    format!("{verb} {name}{stage} at tree {}: {}", run.tree.short(), run.summary())
}

fn agent_run(run: &AgentRun) -> String {
    let model = run.model.as_ref().map_or(String::new(), |model| format!(" with {model}"));
    let mut text = format!("ran {}{model}, which {}", run.agent, run.ending_in_words());
    if run.tokens() > 0 {
        text += &format!("; {} tokens", run.tokens());
    }
    text + &run.cost.map_or(String::new(), |cost| format!(", ${cost:.2}"))
}

/// What happened, and any text that the actor gave with it.
pub fn describe(record: &Record) -> (String, Option<&str>) {
    let (mut what, text) = match &record.event.action {
        Action::Trunk { branch, remote, .. } => {
            let address = remote.as_ref().and_then(|remote| remote.address.as_ref());
            let place = address.map_or(String::new(), |address| format!(" of {address}"));
            (format!("chose {branch}{place} as the trunk"), None)
        }
        Action::Create(draft) => ("added".into(), Some(&draft.title)),
        Action::Edit { field, .. } => edit(field),
        Action::Finding(finding) => finding.describe(),
        Action::Waive(waiver) => waiver.describe(),
        Action::Step(step) => step.describe(),
        Action::Release { reason, failed: true, .. } => {
            ("failed, and released".into(), reason.as_ref())
        }
        Action::Release { reason, red_trunk: true, .. } => {
            ("failed on a red trunk, and released".into(), reason.as_ref())
        }
        Action::Release { reason, answer: true, .. } => ("answered".into(), reason.as_ref()),
        Action::Hold { reason, question: true, .. } => ("asked".into(), Some(reason)),
        Action::Renew { seen: Some(crate::model::Time(0)), .. } => ("handed it over".into(), None),
        Action::Close { commit: Some(commit), reason, .. } => {
            (format!("closed it with --commit {}", commit.short()), Some(reason))
        }
        Action::Close {
            how: Closing::Plan | Closing::Parts | Closing::Import | Closing::Unknown,
            reason,
            ..
        } => ("closed".into(), Some(reason)),
        Action::Close { how, reason, .. } => (format!("closed it with --{how}"), Some(reason)),
        Action::EditList { list, add, remove } => {
            let added: String = add.iter().map(|value| format!(" +{value}")).collect();
            let removed: String = remove.iter().map(|value| format!(" -{value}")).collect();
            (format!("changed {list}:{added}{removed}"), None)
        }
        Action::Note { text } => ("noted".into(), Some(text)),
        Action::Start(start) => {
            let verb = if start.life.is_some() { "took over" } else { "started" };
            (format!("{verb}{}", on(start.branch.as_ref())), None)
        }
        Action::Renew { .. } => ("renewed the claim".into(), None),
        Action::Progress { work: seen, .. } => (format!("saw {}", work(seen)), None),
        Action::Submit(submit) if submit.follows.is_some() => {
            (format!("followed the work to {}", submit.work.head.short()), None)
        }
        Action::Submit(submit) => {
            let by =
                submit.by.as_ref().map_or(String::new(), |by| format!(", as {by} recorded it"));
            let more = if submit.more { ", with more to follow" } else { "" };
            (format!("submitted {}{more}{by}", work(&submit.work)), None)
        }
        Action::Observe(seen) => (format!("observed {}: {}", seen.state, observed(seen)), None),
        Action::PullRequest { pull, .. } => {
            (format!("saw pull request {} {}", pull.number, pull.status), None)
        }
        Action::Forge { report, .. } => {
            let review = |it: &ForgeReview| {
                format!("; {} {} {} in review", it.by, passed_or_failed(it.passed), it.head.short())
            };
            let reviews: String = report.reviews.iter().map(review).collect();
            (format!("saw that {}{reviews}", report.in_words()), None)
        }
        Action::Evidence(run) => (evidence(run), None),
        Action::Run(run) => (agent_run(run), None),
        Action::SendBack { reason, .. } => ("sent it back".into(), Some(reason)),
        Action::Stuck { reason, .. } => ("left it to a person".into(), Some(reason)),
        Action::Conflict { trunk, paths, .. } => {
            (format!("found a conflict with {} in {}", trunk.short(), some_of(paths)), None)
        }
        Action::Review { head, passed, text, .. } => {
            (format!("{} {} in review", passed_or_failed(*passed), head.short()), text.as_ref())
        }
        Action::Redact { events, .. } => {
            (format!("redacted {}", count(events.len(), "event")), None)
        }
        Action::Hold { reason, .. } => ("held".into(), Some(reason)),
        Action::Release { reason, .. } => ("released".into(), reason.as_ref()),
        Action::Drop { reason, .. } => ("dropped".into(), Some(reason)),
        Action::Reopen { reason, .. } => ("reopened".into(), reason.as_ref()),
        Action::Unknown => ("did something".into(), None),
    };
    if let Some(refusal) = &record.refusal {
        what += &format!(" (not applied: {refusal})");
    }
    (what, text.map(String::as_str))
}
