//! The wording of outcomes, which the command line, the terminal UI, the web page and the MCP
//! server share. Nothing here prints.

pub mod attention;
pub mod diff;
pub mod event;
pub mod line;
pub mod proof;
pub mod story;
pub mod submitted;
pub mod table;
pub mod views;

use crate::error::Error;
use crate::model::rules::confirmation::Lack;
use crate::model::text::some_of;
use crate::model::{
    Attempt, Card, CardId, Flag, FlagKind, Landing, Method, Observation, Presence, Sha, Stage,
    State, Time,
};
use crate::observe::Moved;
use crate::ops::Notice;
use crate::ops::ready::Progress;
use crate::ops::run::Recorded;
use crate::store::Record;
use line::{Colour, Line, Style, line};

/// Titles in a sentence are cut here.
const TITLE_WIDTH: usize = 72;

pub const UNPUSHED: &str = "merged locally; it will be confirmed once pushed";
pub const PRUNE: &str =
    "`git gc --prune=now` deletes the old objects, which nothing refers to any more.";
pub const UNPROVEN: &str = "the work changed after its gates passed; run `git board done` again";
pub const PROVISIONAL: &str = "The claim is provisional until `git board sync` reaches the \
    remote: another clone may have it.";
pub const EXHAUSTED: &str =
    "it keeps failing and is no longer handed out; `git board reopen ID` puts it back";
pub const OUTDATED: &str =
    "the submission is out of date: its branch has new commits; run `git board done` again";

pub fn state(state: State) -> Line {
    let style = match state {
        State::Reverted => Style::of(Colour::Red).bold(),
        State::Landed => Style::of(Colour::Magenta).bold(),
        State::Started => Style::of(Colour::Cyan),
        State::Submitted => Style::of(Colour::Blue),
        State::Done => Style::of(Colour::Green),
        State::Open => Style::PLAIN,
        State::Held | State::Closed | State::Dropped => Style::DIM,
    };
    Line::default().styled(style, state)
}

/// "7k3m9qx2ab Fix login"
pub fn named(card: &Card) -> Line {
    Line::default().id(&card.id).text(" ").then(line(&card.title).fit(TITLE_WIDTH))
}

/// "Started 7k3m9qx2ab Fix login"
pub fn did(verb: &str, card: &Card) -> Line {
    Line::default().bold(verb).text(" ").then(named(card))
}

pub fn ago(then: Time, now: Time) -> String {
    match now.since(then) {
        _ if then == Time::UNREADABLE => "some time".into(),
        since if since.0 < 60 => "just now".into(),
        since => format!("{since} ago"),
    }
}

/// "2 of 5 done, 1 closed"
pub fn progress(Progress { done, closed, total }: Progress) -> String {
    match closed {
        0 => format!("{done} of {total} done"),
        _ => format!("{done} of {total} done, {closed} closed"),
    }
}

/// "ana on fix-login, at 1a2b3c4 (2 failed tries)"
pub fn attempt(attempt: &Attempt, tries: u32) -> String {
    match tries {
        0 => attempt.to_string(),
        1 => format!("{attempt} (1 failed try)"),
        _ => format!("{attempt} ({tries} failed tries)"),
    }
}

/// What follows a run's name to say where it ran, unless that was on the work itself.
pub fn on_stage(stage: Stage) -> &'static str {
    match stage {
        Stage::Work => "",
        Stage::Base => " on the base, where it must fail",
        Stage::Merge => " on the merge",
        Stage::Trunk => " on the trunk",
        Stage::Unknown => " elsewhere",
    }
}

/// An error or a warning after its label, and its hint.
pub fn problem(label: Line, error: &Error) -> Vec<Line> {
    let mut message = error.message.lines();
    let mut lines = vec![label.text(message.next().unwrap_or_default())];
    lines.extend(message.map(line));
    if let Some(hint) = &error.hint {
        lines.push(Line::default().styled(Style::of(Colour::Cyan), "hint: ").text(hint));
    }
    lines
}

pub fn error(error: &Error) -> Vec<Line> {
    problem(line("").styled(Style::of(Colour::Red).bold(), "error: "), error)
}

pub fn red_trunk(run: &Recorded) -> String {
    red_branch("The trunk", run)
}

pub fn red_branch(name: &str, Recorded { id, evidence, .. }: &Recorded) -> String {
    format!(
        "{name} is red: gate {} fails there, so only work that mends it lands; \
         `git board output --event {id}` shows how",
        evidence.name()
    )
}

pub fn unreadable_policy(error: &Error) -> Vec<Line> {
    problem(line("").styled(Style::of(Colour::Red).bold(), "Nothing can be confirmed: "), error)
}

/// What an observation saw: "landed as 1a2b3c4, by squash".
pub fn observed(seen: &Observation) -> String {
    let commit = seen.commit.short();
    let landing = match seen.method {
        Method::Revert => return format!("undone by {commit}"),
        Method::Rewrite => return format!("the trunk was rewritten without {commit}"),
        Method::Amended => format!("landed as {commit}, amended on the forge"),
        Method::Unknown => format!("landed as {commit}"),
        method => format!("landed as {commit}, {}", how(method)),
    };
    match &seen.removed_by {
        Some(remover) => format!("{landing}, and later removed by {}", remover.short()),
        None => landing,
    }
}

/// "by squash". History cannot tell a rebase from a cherry-pick, or from the squash of one commit.
pub fn how(method: Method) -> String {
    if method == Method::Rebase { "patch for patch".into() } else { format!("by {method}") }
}

/// One line for a card that an audit moved.
pub fn moved(Moved { card, unblocked, seen, lack }: &Moved) -> Line {
    let verb = match seen.state {
        State::Done if card.state != State::Done => "Confirmed a delivery of",
        State::Done => "Confirmed",
        State::Reverted => "Reverted",
        _ => "Noticed",
    };
    let mut line = did(verb, card).text(format!(": {}", observed(seen)));
    if seen.state == State::Landed {
        line = line.text(format!("; {}", still_needed(&card.id, lack.as_ref())));
    } else if card.state == State::Done
        && card.submission().is_some_and(|submission| submission.outdated)
    {
        line = line.text("; its branch has later commits");
    }
    if !unblocked.is_empty() {
        line = line.text(format!("; unblocks {}", some_of(unblocked.iter().map(|card| &card.id))));
    }
    line
}

/// What would make a landed card done.
pub fn still_needed(id: &CardId, lack: Option<&Lack>) -> String {
    match lack {
        Some(Lack::Submission) => format!("it is not submitted; `git board done {id}` confirms it"),
        Some(Lack::Policy) => "nothing is confirmed until .board.toml can be read".into(),
        Some(Lack::FailedGate { gate }) => {
            format!("gate {gate} last failed on it; `git board done {id}` runs that again")
        }
        Some(Lack::FailedCheck { check }) => format!(
            "the required check {check} failed on it; run that again and then `git board audit --forge`, or `git board done {id} --force REASON`"
        ),
        Some(Lack::Proof | Lack::Evidence { .. }) => {
            format!("its gates have not passed on it; `git board done {id}` runs them")
        }
        Some(Lack::Review) => {
            format!("it needs a review; `git board review {id} --pass` confirms it")
        }
        Some(Lack::FailedReview { reviewer }) => format!(
            "{reviewer} failed it in review, and can confirm it with `git board review {id} --pass`"
        ),
        None => "it is not confirmed yet; `git board audit` confirms it".into(),
    }
}

/// A landing's reason, missing files and remedy: everything but its verdict.
pub fn detail(landing: &Landing) -> String {
    let mut parts = Vec::from_iter(landing.reason.clone());
    if !landing.missing.is_empty() {
        parts.push(format!("the trunk lacks its changes to {}", some_of(&landing.missing)));
    }
    if let Some(remover) = &landing.removed_by {
        parts.push(format!("later removed by {}", remover.short()));
    }
    if let Some(remedy) = &landing.remedy {
        parts.push(format!("settle it with: {remedy}"));
    }
    parts.join("; ")
}

pub fn flag(flag: &Flag) -> String {
    let commit = flag.landing.commit.as_ref().map_or("", Sha::short);
    let label = match flag.kind {
        FlagKind::Disputed => "disputed",
        FlagKind::Partial => "only partly landed",
        FlagKind::Discarded => "not landed",
        FlagKind::Edited => "seems to have landed with edits",
        FlagKind::Unrecorded if flag.landing.verdict == Presence::Reverted => {
            &format!("undone by {commit}, which this clone cannot record")
        }
        FlagKind::Unrecorded => &format!("landed as {commit}, which this clone cannot record"),
        FlagKind::CannotTell => "cannot tell",
    };
    let detail = detail(&flag.landing);
    if detail.is_empty() { label.into() } else { format!("{label}: {detail}") }
}

pub fn flagged(flagged: &Flag) -> Line {
    Line::default()
        .id(&flagged.card)
        .text(" ")
        .then(line(&flagged.title).fit(TITLE_WIDTH))
        .text(format!(": {}", flag(flagged)))
}

/// One line for an event whose outcome a sync changed.
pub fn changed(record: &Record) -> Line {
    let card = record.event.card.as_ref().map_or("the board".into(), ToString::to_string);
    let what = format!("{}'s {} of {card}", record.event.actor, event::noun(&record.event.action));
    match &record.refusal {
        Some(refusal) => Line::default()
            .styled(Style::of(Colour::Red).bold(), "Lost ")
            .text(format!("{what}: {refusal}")),
        None => Line::default().bold("Restored ").text(what),
    }
}

/// What became of a submission whose branch has moved.
fn tracked(card: &Card) -> Line {
    match card.submissions().last().filter(|submission| !submission.outdated) {
        Some(submission) if submission.unproven => named(card).text(format!(": {UNPROVEN}")),
        Some(submission) => {
            named(card).text(": the submission follows to ").id(submission.head.short())
        }
        None => named(card).text(format!(": {OUTDATED}")),
    }
}

pub fn notice(notice: &Notice) -> Vec<Line> {
    vec![match notice {
        Notice::Moved(card) => moved(card),
        Notice::Changed(record) => changed(record),
        Notice::Flagged(flag) => flagged(flag),
        Notice::Unpushed(card) => named(card).text(format!(": {UNPUSHED}")),
        Notice::Tracked(card) => tracked(card),
        Notice::Warning(error) => {
            let label = Line::default().styled(Style::of(Colour::Yellow).bold(), "warning: ");
            return problem(label, error);
        }
        Notice::Info(text) => line(text),
    }]
}
