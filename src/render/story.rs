//! One card as text: its facts, and the headings of its events.

use super::{event, proof, table};
use crate::model::text::duration;
use crate::model::{Action, Card, List, State, Time};
use crate::ops::read::{Entry, Story};
use crate::render::line::{Line, line};

/// Indented, so that no text can pass for a line of ours.
pub fn indented(text: &str) -> impl Iterator<Item = Line> {
    text.lines().map(|text| line("    ").text(text.replace('\t', "    ")))
}

fn standing(card: &Card, now: Time) -> String {
    let owner = card.owner.as_deref().unwrap_or_default();
    match (card.state, &card.claim, &card.observation) {
        (_, _, Some(observation)) => format!(": {}", super::observed(&observation.seen)),
        (State::Started, Some(claim), _) => {
            format!(" by {owner}, with {} of the lease left", duration(claim.expires().since(now)))
        }
        (State::Open, Some(claim), _) => {
            format!(": {}'s claim expired {}", claim.actor, super::ago(claim.expires(), now))
        }
        (State::Submitted, ..) => format!(" by {owner}, and not on the trunk yet"),
        _ => card.reason.as_ref().map_or(String::new(), |reason| format!(": {reason}")),
    }
}

pub fn facts(story: &Story, now: Time) -> Vec<(&'static str, Line)> {
    let card = &story.card;
    let after =
        |id: &crate::model::CardId| match story.blockers.iter().find(|blocker| blocker.id == *id) {
            Some(blocker) => format!("{id} (still {})", blocker.state),
            None => id.to_string(),
        };
    let mut facts = vec![
        ("State", super::state(card.state).text(standing(card, now))),
        ("Priority", line(card.priority)),
        ("Labels", line(card.labels.join(", "))),
        ("After", line(card.after.iter().map(after).collect::<Vec<_>>().join(", "))),
        ("Parent", line(card.parent.as_ref().map_or("", |parent| parent.as_str()))),
        ("Scope", line(card.scope.join(", "))),
        (
            "Branch",
            line(card.claim.as_ref().and_then(|claim| claim.branch.as_deref()).unwrap_or_default()),
        ),
    ];
    let links = [
        ("Related", List::Related),
        ("Found in", List::DiscoveredFrom),
        ("Repeats", List::DuplicateOf),
    ];
    facts.extend(links.map(|(name, list)| (name, line(card.list(list).join(", ")))));
    let optional = [
        ("Parts", story.progress.map(super::progress)),
        ("Due", card.due.map(|due| due.to_string())),
        ("Size", card.size.map(|size| format!("about {size} lines"))),
        ("Workflow", card.workflow.clone()),
        ("Step", card.step.clone()),
        (
            "Source",
            card.source.as_ref().map(|source| {
                source.plan_path().map_or(format!("{} {}", source.from, source.key), str::to_owned)
            }),
        ),
        (
            "In flight",
            story
                .in_flight
                .as_ref()
                .map(|place| format!("ticked on {place}; that counts once it is on the trunk")),
        ),
        (
            "Earlier",
            card.attempt
                .as_ref()
                .filter(|_| !card.state.is_finished())
                .map(|attempt| super::attempt(attempt, card.tries)),
        ),
        ("Attention", story.provisional.then(|| super::PROVISIONAL.to_owned())),
    ];
    facts.extend(optional.into_iter().filter_map(|(name, value)| Some((name, line(value?)))));
    facts.extend(story.not_ready.iter().map(|why| ("Not ready", line(why))));
    let assessment = &story.assessment;
    facts.extend(
        assessment
            .criteria
            .iter()
            .map(|c| ("Criterion", line(format!("{} {}", proof::tick(c), c.text)))),
    );
    facts.extend(assessment.evidence.iter().map(|run| ("Evidence", proof::run(&run.evidence))));
    facts.extend(
        proof::cautions(card, assessment).into_iter().map(|caution| ("Take note", line(caution))),
    );
    if let Some(review) = card.review() {
        facts.push((
            "Review",
            line(format!(
                "{} by {}",
                if review.passed { "passed" } else { "failed" },
                review.actor
            )),
        ));
    }
    if let Some(submission) = &card.submission {
        if submission.unproven {
            facts.push(("Attention", line(super::UNPROVEN)));
        } else if submission.proof.is_none() {
            facts.push(("Gates", line("unchecked: none applied")));
        }
        let pull =
            submission.pull.as_ref().map(|pull| format!("{} ({})", pull.number, pull.status));
        facts.extend(
            pull.or(submission.pr.map(|number| number.to_string()))
                .map(|pull| ("Pull", line(pull))),
        );
        facts.extend(
            (submission.outdated && card.state == State::Submitted)
                .then(|| ("Attention", line(super::OUTDATED))),
        );
    }
    facts.extend(story.unpushed.then(|| ("Attention", line(super::UNPUSHED))));
    facts.extend(story.flag.as_ref().map(|flag| ("Attention", line(super::flag(flag)))));
    for work in &card.stranded {
        let branch = work.branch.as_deref().unwrap_or("no branch");
        facts.push((
            "Stranded",
            line(format!("{}'s work on {branch}, at ", work.actor)).id(work.head.short()),
        ));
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
