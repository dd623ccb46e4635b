//! One card as text: its facts, and the headings of its events.

use super::{event, proof, table};
use crate::model::rules::review::{self, Reviewed};
use crate::model::text::duration;
use crate::model::{Action, Card, CardId, List, State, Time};
use crate::ops::show::{Entry, Story};
use crate::render::line::{Line, line};

/// Indented, so that no text can pass for a line of ours.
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
            format!(" by {owner}, and not on the trunk yet")
        }
        (State::Submitted, _) => format!(" by {owner}"),
        _ => card.reason.as_ref().map_or(String::new(), |reason| format!(": {reason}")),
    }
}

/// A fact's name and its value. One whose value is empty is not shown.
type Fact = (&'static str, Line);

pub fn facts(story: &Story, now: Time) -> Vec<Fact> {
    let mut facts = vec![("State", super::state(story.card.state).text(state_detail(story, now)))];
    facts.extend(fields(story));
    facts.extend(story.provisional.then(|| ("Attention", line(super::PROVISIONAL))));
    facts.extend(story.not_ready.iter().map(|why| ("Not ready", line(why))));
    facts.extend(proof_facts(story));
    facts.extend(submission_facts(&story.card));
    facts.extend(story.unpushed.then(|| ("Attention", line(super::UNPUSHED))));
    facts.extend(story.flag.as_ref().map(|flag| ("Attention", line(super::flag(flag)))));
    for work in &story.card.stranded {
        let branch = work.branch.as_deref().unwrap_or("no branch");
        facts.push((
            "Stranded",
            line(format!("{}'s work on {branch}, at ", work.actor)).id(work.head.short()),
        ));
    }
    facts
}

fn fields(story: &Story) -> Vec<Fact> {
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
    let in_flight = story.in_flight.as_ref();
    let attempt = card.attempt.as_ref().filter(|_| !card.state.is_finished());
    let fields = [
        ("Priority", Some(card.priority.to_string())),
        ("Labels", list(List::Labels)),
        ("After", Some(card.after.iter().map(after).collect::<Vec<_>>().join(", "))),
        ("Parent", card.parent.as_ref().map(CardId::to_string)),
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
        (
            "In flight",
            in_flight
                .map(|place| format!("ticked on {place}; that counts once it is on the trunk")),
        ),
        ("Earlier", attempt.map(|attempt| super::attempt(attempt, card.tries))),
    ];
    fields.into_iter().filter_map(|(name, value)| Some((name, line(value?)))).collect()
}

fn proof_facts(Story { card, assessment, .. }: &Story) -> Vec<Fact> {
    let mut facts = Vec::new();
    for criterion in &assessment.criteria {
        facts.push(("Criterion", line(format!("{} {}", proof::tick(criterion), criterion.text))));
    }
    facts.extend(assessment.evidence.iter().map(|run| ("Evidence", proof::run(run))));
    facts.extend(
        proof::cautions(card, assessment).into_iter().map(|text| ("Take note", line(text))),
    );
    facts
}

fn submission_facts(card: &Card) -> Vec<Fact> {
    let Some(submission) = card.submission() else { return Vec::new() };
    let review = match review::of_submission(card) {
        Reviewed::No => String::new(),
        Reviewed::Passed(review) => format!("passed by {}", review.actor),
        Reviewed::Failed(review) => format!("failed by {}", review.actor),
        Reviewed::Awaited(failed) => {
            format!("needed, since {} failed {}", failed.actor, failed.head.short())
        }
    };
    let mut facts = vec![("Review", line(review))];
    if submission.unproven {
        facts.push(("Attention", line(super::UNPROVEN)));
    } else if submission.proof.is_none() {
        facts.push(("Gates", line("unchecked: none applied")));
    }
    if let Some(pull) = &submission.pull {
        facts.push(("Pull", line(format!("{} ({})", pull.number, pull.status))));
    } else if let Some(number) = submission.pr {
        facts.push(("Pull", line(number)));
    }
    if submission.outdated && card.state == State::Submitted {
        facts.push(("Attention", line(super::OUTDATED)));
    }
    facts
}

pub fn heading(Entry { record, on_trunk }: &Entry, now: Time) -> Vec<Line> {
    let mut what = line(event::describe(record).0);
    if let (Action::Note { .. }, Some(origin)) = (&record.event.action, &record.event.origin) {
        what = what.text(" at ").id(origin.short()).dim(match on_trunk {
            Some(true) => " (on the trunk)",
            Some(false) => " (not on the trunk yet)",
            None => " (cannot tell whether it is on the trunk)",
        });
    }
    vec![
        Line::default().dim(super::ago(record.event.at, now)),
        table::actor(&record.event.actor),
        what,
    ]
}

/// The text that came with an event. The card's title is not told again as that of its creation.
pub fn said<'a>(Entry { record, .. }: &'a Entry, card: &Card) -> Option<&'a str> {
    match &record.event.action {
        Action::Create(draft) if draft.title == card.title => None,
        _ => event::describe(record).1,
    }
}

/// A card's facts, body and events: each line, and how far to indent the rest of it if it wraps.
///
/// `cut` stands before the events, to say that there are more.
pub fn timeline(story: &Story, now: Time, cut: Option<Line>) -> Vec<(Line, usize)> {
    let quoted = |text| indented(text).map(|line| (line, 4));
    let known = facts(story, now).into_iter().filter(|(_, value)| value.width() > 0);
    let mut lines: Vec<_> =
        known.map(|(name, value)| (line("").dim(name).column(11).then(value), 11)).collect();
    if !story.card.body.is_empty() {
        lines.push(Default::default());
        lines.extend(quoted(&story.card.body));
    }
    lines.push(Default::default());
    lines.extend(cut.map(|cut| (cut, 0)));
    let headings = story.events.iter().map(|entry| heading(entry, now)).collect();
    for (heading, entry) in table::table(headings, usize::MAX).into_iter().zip(&story.events) {
        lines.push((heading, 4));
        lines.extend(said(entry, &story.card).into_iter().flat_map(quoted));
    }
    lines
}
