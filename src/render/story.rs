//! One card as text: its details, and the headings of its events.

use super::{event, proof, table};
use crate::model::rules::review::{self, Reviewed};
use crate::model::text::{count, duration, some_of};
use crate::model::{Action, Card, CardId, Delivery, List, State, Time};
use crate::ops::show::{Entry, Story};
use crate::render::line::{Line, line};

/// Somebody's text, indented so that it cannot be mistaken for our own output.
pub fn indented(text: &str) -> impl Iterator<Item = Line> {
    text.lines().map(|text| line("    ").text(text.replace('\t', "    ")))
}

/// What follows the name of the card's state.
fn state_detail(story: &Story, now: Time) -> String {
    let card = &story.card;
    if let Some(observed) = card.observation() {
        let seen = super::observed(&observed.seen);
        return match card.state {
            State::Landed => {
                format!(": {seen}, but {}", super::still_needed(&card.id, story.lack.as_ref()))
            }
            _ => format!(": {seen}"),
        };
    }
    let owner = card.owner.as_deref().unwrap_or_default();
    match (card.state, &card.claim) {
        (State::Started, Some(claim)) => {
            format!(" by {owner}, with {} of the lease left", duration(claim.expires().since(now)))
        }
        (State::Open, Some(claim)) => {
            format!(": {}'s claim expired {}", claim.actor, super::ago(claim.expires(), now))
        }
        (State::Submitted, _) if story.is_surely_unlanded => {
            format!(" by {owner}, and not on {} yet", card.present_target().unwrap_or("the trunk"))
        }
        (State::Submitted, _) => format!(" by {owner}"),
        _ => card.reason.as_ref().map_or(String::new(), |reason| format!(": {reason}")),
    }
}

/// A labelled line about a card. One whose value is empty is not shown.
pub struct Detail {
    pub label: &'static str,
    pub value: Line,
    /// The value is advice of ours, in which backticks mark commands.
    pub is_advice: bool,
}

fn detail(label: &'static str, value: Line) -> Detail {
    Detail { label, value, is_advice: false }
}

fn attention(advice: &str) -> Detail {
    Detail { label: "Attention", value: line(advice), is_advice: true }
}

pub fn details(story: &Story, now: Time) -> Vec<Detail> {
    let state = super::state(story.card.state).text(state_detail(story, now));
    let mut details = vec![detail("State", state)];
    details.extend(fields(story));
    if story.provisional {
        details.push(attention(super::PROVISIONAL));
    }
    details
        .extend(story.not_ready.iter().map(|why| Detail { label: "Not ready", ..attention(why) }));
    details.extend(deliveries(&story.card));
    details.push(detail("Shares", line(shared_commits(&story.shares))));
    details.extend(proof_details(story));
    details.extend(submission_details(&story.card));
    if story.unpushed {
        details.push(attention(super::UNPUSHED));
    }
    if let Some(flag) = &story.flag {
        details.push(attention(&super::flag(flag)));
    }
    for work in &story.card.stranded {
        let branch = work.branch.as_deref().unwrap_or("no branch");
        let whose = line(format!("{}'s work on {branch}, at ", work.actor));
        details.push(detail("Stranded", whose.id(work.head.short())));
    }
    details
}

fn shared_commits(others: &[CardId]) -> String {
    if others.is_empty() { String::new() } else { format!("commits with {}", some_of(others)) }
}

/// A line for each delivery, unless the card has only the one that finishes it.
fn deliveries(card: &Card) -> Vec<Detail> {
    if !card.deliveries.iter().any(Delivery::has_more) {
        return Vec::new();
    }
    let describe = |(n, delivery): (usize, &Delivery)| {
        let mut text = line(format!("{}: ", n + 1)).then(super::state(delivery.state()));
        if let Some(submission) = &delivery.submission {
            text = text
                .text(format!(", {} at ", count(submission.commits, "commit")))
                .id(submission.head.short());
        }
        if let Some(target) = &delivery.target {
            text = text.text(format!(" for {target}"));
        }
        if let Some(observed) = &delivery.observation {
            text = text.text(format!("; {}", super::observed(&observed.seen)));
        }
        detail("Delivery", text)
    };
    let mut details: Vec<_> = card.deliveries.iter().enumerate().map(describe).collect();
    if card.last_delivery().is_none() {
        details.push(detail("Delivery", line(format!("{}: still to come", details.len() + 1))));
    }
    details
}

fn fields(story: &Story) -> Vec<Detail> {
    let card = &story.card;
    let after = |id: &CardId| match story.blockers.iter().find(|blocker| blocker.id == *id) {
        Some(blocker) => format!("{id} (still {})", blocker.state),
        None => id.to_string(),
    };
    let list = |list| Some(card.list(list).join(", "));
    let source = card.source.as_ref().map(|source| match source.plan_path() {
        Some(path) => path.to_owned(),
        None => format!("{} {}", source.from, source.key),
    });
    let ticked = |place| format!("ticked on {place}; that counts once it is on the trunk");
    let attempt = card.attempt.as_ref().filter(|_| !card.state.is_finished());
    let fields = [
        ("Priority", Some(card.priority.to_string())),
        ("Assignee", card.assignee.clone()),
        ("Labels", list(List::Labels)),
        ("After", Some(card.after.iter().map(after).collect::<Vec<_>>().join(", "))),
        ("Parent", card.parent.as_ref().map(CardId::to_string)),
        ("Target", card.target.clone()),
        ("Scope", list(List::Scope)),
        ("Branch", card.claim.as_ref().and_then(|claim| claim.branch.clone())),
        ("Related", list(List::Related)),
        ("Found in", list(List::DiscoveredFrom)),
        ("Repeats", list(List::DuplicateOf)),
        ("Parts", story.progress.map(super::progress)),
        ("Due", card.due.map(|due| due.to_string())),
        ("Size", card.size.map(|size| format!("about {size} lines"))),
        ("Workflow", card.workflow.clone()),
        ("Step", card.step.clone()),
        ("Source", source),
        ("In flight", story.in_flight.as_ref().map(ticked)),
        ("Earlier", attempt.map(|attempt| super::attempt(attempt, card.tries))),
    ];
    fields.into_iter().filter_map(|(label, value)| Some(detail(label, line(value?)))).collect()
}

fn proof_details(Story { card, assessment, .. }: &Story) -> Vec<Detail> {
    let mut details = Vec::new();
    for criterion in &assessment.criteria {
        let text = format!("{} {}", proof::tick(criterion), criterion.text);
        details.push(detail("Criterion", line(text)));
    }
    details.extend(assessment.evidence.iter().map(|run| detail("Evidence", proof::run(run))));
    for caution in proof::cautions(card, assessment) {
        details.push(detail("Take note", line(caution)));
    }
    details
}

fn submission_details(card: &Card) -> Vec<Detail> {
    let Some(submission) = card.submission() else { return Vec::new() };
    let review = match review::of_submission(card) {
        Reviewed::No => String::new(),
        Reviewed::Passed(review) => format!("passed by {}", review.actor),
        Reviewed::Failed(review) => format!("failed by {}", review.actor),
        Reviewed::Awaited(failed) => {
            format!("needed, since {} failed {}", failed.actor, failed.head.short())
        }
    };
    let mut details = vec![detail("Review", line(review))];
    if submission.unproven {
        details.push(attention(super::UNPROVEN));
    } else if submission.proof.is_none() {
        details.push(detail("Gates", line("unchecked: none applied")));
    }
    if let Some(report) = submission.report().filter(|_| card.state == State::Submitted) {
        details.push(detail("Pull", line(report.in_words().trim_start_matches("pull request "))));
    } else if let Some(pull) = &submission.pull {
        details.push(detail("Pull", line(format!("{} ({})", pull.number, pull.status))));
    } else if let Some(number) = submission.pr {
        details.push(detail("Pull", line(number)));
    }
    if submission.outdated && card.state == State::Submitted {
        details.push(attention(super::OUTDATED));
    }
    details
}

/// An event's cells: when, who and what.
pub fn heading(Entry { record, on_trunk, finding }: &Entry, now: Time) -> Vec<Line> {
    let mut what = line(event::describe(record).0);
    if let (Action::Note { .. }, Some(origin)) = (&record.event.action, &record.event.origin) {
        what = what.text(" at ").id(origin.short()).dim(match on_trunk {
            Some(true) => " (on the trunk)",
            Some(false) => " (not on the trunk yet)",
            None => " (cannot tell whether it is on the trunk)",
        });
    }
    if let Some(state) = finding {
        what = what.bold(format!(" ({state})"));
    }
    vec![
        Line::default().dim(super::ago(record.event.at, now)),
        table::actor(&record.event.actor),
        what,
    ]
}

/// The text that came with an event. For a creation it is the title, shown only if it has changed.
pub fn event_text<'a>(Entry { record, .. }: &'a Entry, card: &Card) -> Option<&'a str> {
    match &record.event.action {
        Action::Create(draft) if draft.title == card.title => None,
        _ => event::describe(record).1,
    }
}

/// A card's details, body and events: each line, and how far to indent the rest of it if it wraps.
///
/// `cut` stands before the events, to say that there are more.
pub fn timeline(story: &Story, now: Time, cut: Option<Line>) -> Vec<(Line, usize)> {
    timeline_with(details(story, now), story, now, cut)
}

/// As [`timeline`], with these details.
pub fn timeline_with(
    details: Vec<Detail>,
    story: &Story,
    now: Time,
    cut: Option<Line>,
) -> Vec<(Line, usize)> {
    let quoted = |text| indented(text).map(|line| (line, 4));
    const LABEL_WIDTH: usize = 11;
    let mut lines = Vec::new();
    for Detail { label, value, .. } in details {
        if value.width() > 0 {
            lines.push((line("").dim(label).column(LABEL_WIDTH).then(value), LABEL_WIDTH));
        }
    }
    if !story.card.body.is_empty() {
        lines.push(Default::default());
        lines.extend(quoted(&story.card.body));
    }
    lines.push(Default::default());
    lines.extend(cut.map(|cut| (cut, 0)));
    let headings = story.events.iter().map(|entry| heading(entry, now)).collect();
    for (heading, entry) in table::table(headings, usize::MAX).into_iter().zip(&story.events) {
        lines.push((heading, 4));
        lines.extend(event_text(entry, &story.card).into_iter().flat_map(quoted));
    }
    lines
}
