//! Why a card needs somebody, and what they can do.

use crate::model::Time;
use crate::model::rules::next::Concern;
use crate::model::text::{brief, some_of};
use crate::ops::Attention;

pub fn why(Attention { card, concern, flag, lack, .. }: &Attention, now: Time) -> String {
    let id = &card.id;
    let seen = card.observation().map_or(String::new(), |observed| super::observed(&observed.seen));
    match concern {
        Concern::Flagged => flag.as_ref().map(super::flag).unwrap_or_default(),
        Concern::Reverted => format!("reverted: {seen}; `git board start {id}` takes it up again"),
        Concern::Landed => {
            let needed = super::still_needed(id, lack.as_ref());
            format!("{seen}, but {needed}, and `reopen` continues it")
        }
        Concern::Question { text } => {
            format!("asks: {}; `git board answer {id} TEXT`", brief(text))
        }
        Concern::Held { text } => {
            format!("held: {}; `git board release {id}` hands it out again", brief(text))
        }
        Concern::Exhausted => super::EXHAUSTED.into(),
        Concern::Overdue { since } => format!("it was due {}", super::ago(*since, now)),
        Concern::Unproven => super::UNPROVEN.into(),
        Concern::ReviewFailed => format!("its review failed; `git board show {id}` says why"),
        Concern::Forge { state, why } if state.is_setback() => {
            format!("{why}; `git board prime {id}` says how")
        }
        Concern::Forge { why, .. } => why.clone(),
        Concern::Stuck { reason } => reason.clone(),
        Concern::Conflict { paths } => format!(
            "it conflicts with the trunk in {}; merge that into its branch, and run `git board done` again",
            some_of(paths)
        ),
        Concern::GateFailed { gate, trunk_is_red: true } => {
            format!(
                "gate {gate} failed on the trunk itself; once that is mended, `git board land {id}`"
            )
        }
        Concern::GateFailed { gate, .. } => {
            format!(
                "gate {gate} failed on its merge with the trunk; `git board output {id}` shows how"
            )
        }
        Concern::Unreviewed => format!("it waits for a review; `git board review {id}` shows it"),
        Concern::Displaced => format!(
            "stranded work: a submission lost a race; `git board show {id}` names its branch"
        ),
        Concern::PullClosed { number } => {
            format!("stranded work: pull request {number} was closed without merging")
        }
        Concern::PullStale { number, since } => {
            format!("stranded work: pull request {number} has been open for {}", now.since(*since))
        }
        Concern::Waiting { since } => {
            format!("stranded work: submitted {}, and not on the trunk", super::ago(*since, now))
        }
        Concern::Outdated => super::OUTDATED.into(),
        Concern::Unpushed => super::UNPUSHED.into(),
    }
}
