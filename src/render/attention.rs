//! Why a card or the board needs somebody, and what they can do.

use std::fmt;

use crate::model::rules::next::Concern;
use crate::model::text::{brief, count, cycle_in_words, duration, some_of};
use crate::model::{CardId, Flag, State, Time};
use crate::ops::Attention;
use crate::ops::inbox::Problem;

/// An item of the inbox in words.
#[derive(Debug)]
pub struct Advice {
    pub reason: String,
    /// What to do next, to follow the reason in one sentence.
    pub step: String,
    /// The command that `step` names, for copying.
    pub command: Option<String>,
}

impl Advice {
    /// The command is the first thing that `step` has in backticks.
    fn new(reason: impl Into<String>, step: impl Into<String>) -> Self {
        let step = step.into();
        Self { reason: reason.into(), command: step.split('`').nth(1).map(str::to_owned), step }
    }

    /// Divides a sentence of ours, in which the step follows the last semicolon.
    fn divided(sentence: &str) -> Self {
        let (reason, step) = sentence.rsplit_once("; ").unwrap_or((sentence, ""));
        Self::new(reason, step)
    }
}

impl fmt::Display for Advice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.reason)?;
        if self.step.is_empty() { Ok(()) } else { write!(f, "; {}", self.step) }
    }
}

pub fn why(item: &Attention, now: Time) -> String {
    advice(item, now).to_string()
}

pub fn advice(
    Attention { card, concern, flag, lack, last_error, .. }: &Attention,
    now: Time,
) -> Advice {
    let id = &card.id;
    let seen = card.observation().map_or(String::new(), |observed| super::observed(&observed.seen));
    match concern {
        Concern::Flagged => flagged(id, flag.as_ref()),
        Concern::Reverted => Advice::new(
            format!("reverted: {seen}"),
            format!("`git board start {id}` takes it up again"),
        ),
        Concern::Landed => {
            let needed = super::still_needed(id, lack.as_ref());
            Advice::divided(&format!("{seen}, but {needed}, and `reopen` continues it"))
        }
        Concern::Question { text } => {
            Advice::new(format!("asks: {}", brief(text)), format!("`git board answer {id} TEXT`"))
        }
        Concern::Held { text } => Advice::new(
            format!("held: {}", brief(text)),
            format!("`git board release {id}` hands it out again"),
        ),
        Concern::Exhausted => {
            let mut advice = Advice::divided(&super::EXHAUSTED.replace("ID", id.as_str()));
            if let Some(error) = last_error {
                advice.reason += &format!(" (last: {})", brief(error));
            }
            advice
        }
        Concern::Overdue { since } => Advice::new(
            format!("it was due {}", super::ago(*since, now)),
            format!("`git board edit {id} --due WHEN` moves the date"),
        ),
        Concern::Silent { since } => {
            let holder = card.claim.as_ref().map_or(String::new(), |claim| brief(&claim.actor));
            let silent = match *since {
                Time::UNREADABLE => format!("{holder} has stopped"),
                since => format!("{holder} has been silent for {}", duration(now.since(since))),
            };
            if card.state == State::Started {
                Advice::new(silent, format!("`git board release {id} --force` hands it out again"))
            } else {
                let reason = format!("{silent}, and the claim has run out");
                Advice::new(reason, format!("`git board start {id}` takes it over"))
            }
        }
        Concern::Unproven => Advice::divided(super::UNPROVEN),
        Concern::ReviewFailed => {
            Advice::new("its review failed", format!("`git board show {id}` says why"))
        }
        Concern::SentBack { reason } => {
            Advice::new(reason, "mend that on its branch, and run `git board done` again")
        }
        Concern::Forge { state, why } if state.is_setback() => {
            Advice::new(why, format!("`git board prime {id}` says how"))
        }
        Concern::Forge { why, .. } => {
            Advice::new(why, format!("mend that on the forge, then `git board land {id}`"))
        }
        Concern::Stuck { reason } => {
            Advice::new(reason, format!("`git board review {id}` shows the work"))
        }
        Concern::Conflict { paths } => Advice::new(
            format!("it conflicts with the trunk in {}", some_of(paths)),
            "merge that into its branch, and run `git board done` again",
        ),
        Concern::GateFailed { gate, trunk_is_red: true } => Advice::new(
            format!("gate {gate} failed on the trunk itself"),
            format!("once that is mended, `git board land {id}`"),
        ),
        Concern::GateFailed { gate, .. } => Advice::new(
            format!("gate {gate} failed on its merge with the trunk"),
            format!("`git board output {id}` shows how"),
        ),
        Concern::Unreviewed => {
            Advice::new("it waits for a review", format!("`git board review {id}` shows it"))
        }
        Concern::Displaced => Advice::new(
            "stranded work: a submission lost a race",
            format!("`git board show {id}` names its branch"),
        ),
        Concern::PullClosed { number } => Advice::new(
            format!("stranded work: pull request {number} was closed without merging"),
            format!("`git board reopen {id}` hands it out again"),
        ),
        Concern::PullStale { number, since } => Advice::new(
            format!("stranded work: pull request {number} has been open for {}", now.since(*since)),
            format!("merge it, or `git board reopen {id}` hands it out again"),
        ),
        Concern::Waiting { since } => Advice::new(
            format!("stranded work: submitted {}, and not on the trunk", super::ago(*since, now)),
            format!("`git board land {id}` merges it, and `reopen` hands it out again"),
        ),
        Concern::Outdated => Advice::divided(super::OUTDATED),
        Concern::Unpushed => {
            Advice { command: Some("git push".into()), ..Advice::divided(super::UNPUSHED) }
        }
    }
}

fn flagged(id: &CardId, flag: Option<&Flag>) -> Advice {
    let mut flag = flag.cloned();
    let remedy = flag.as_mut().and_then(|flag| flag.landing.remedy.take());
    let reason = flag.as_ref().map(super::flag).unwrap_or_default();
    match remedy {
        Some(remedy) => {
            Advice { reason, step: format!("settle it with: {remedy}"), command: Some(remedy) }
        }
        None => Advice::new(reason, format!("`git board show {id}` tells its story")),
    }
}

pub fn problem(problem: &Problem) -> Advice {
    let events = |n: &usize, what| format!("{} {what}", count(*n, "event"));
    match problem {
        Problem::MissingTrunk { trunk } => Advice::new(
            format!("Nothing can be confirmed: the trunk, {trunk}, is not in this clone"),
            "push it, or see `git board init --trunk`",
        ),
        Problem::RedTrunk { run } => Advice::divided(&super::red_trunk(run)),
        Problem::RedTarget { branch, run } => Advice::divided(&super::red_branch(branch, run)),
        Problem::FailedSetup { branch } => Advice::new(
            format!("The checkout's setup fails on {branch}, so only work that mends it lands"),
            "`git board land --all` tries it again, and shows how",
        ),
        Problem::UnreadablePolicy { error } => Advice::new(
            format!("Nothing can be confirmed: {error}"),
            error.hint.as_deref().unwrap_or("see `git board doctor`"),
        ),
        Problem::NewerFormat { format } => Advice::new(
            format!("The board has format {format}, which this version can only read"),
            "upgrade git-board",
        ),
        Problem::Stalled { why } => {
            Advice::new(format!("The observer has stalled: {why}"), "see `git board doctor`")
        }
        Problem::Cycle { cards } => {
            let [waiting, awaited] = [0, 1].map(|n| cards.iter().cycle().nth(n));
            let step = waiting.zip(awaited).map(|(waiting, awaited)| {
                format!(
                    "`git board edit {waiting} --remove-after {awaited}` breaks it, \
                     unless that one is its part"
                )
            });
            Advice::new(format!("A cycle: {}", cycle_in_words(cards)), step.unwrap_or_default())
        }
        Problem::Lost { event } => {
            let card = event.event.card.as_ref().map_or(String::new(), |id| format!(" {id}"));
            let reason = super::changed(event).render(false);
            Advice::new(reason, format!("`git board log{card}` shows what came first"))
        }
        Problem::Unpublished { events: n } => {
            Advice::new(events(n, "not on the remote yet"), "`git board sync` sends them")
        }
        Problem::UnknownEvents { events: n } => {
            Advice::new(events(n, "from a later version skipped"), "upgrade git-board to see them")
        }
        Problem::MalformedEvents { events: n } => {
            Advice::new(events(n, "skipped as malformed"), "`git log refs/board/main` has the text")
        }
    }
}
