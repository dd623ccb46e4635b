//! Saying why a card does not land.

use crate::checkout::missing_dependencies;
use crate::error::{Code, Error, Result};
use crate::evidence::add_details;
use crate::model::rules::verdict::{Ruling, Verdict};
use crate::model::text::some_of;
use crate::model::{Action, Card, Submission};
use crate::ops::Board;
use crate::ops::gates::{Recorded, failure};

const MEND_TRUNK: &str = "the card is not at fault: mend the trunk, then land it";

pub fn by_verdict(card: &Card, ruling: &Ruling) -> Error {
    let id = &card.id;
    let hint = match ruling.verdict {
        Verdict::None if card.submission().is_some_and(|last| last.outdated) => {
            "`git board done` submits the branch".into()
        }
        Verdict::None => format!("somebody else reviews it with `git board review {id} --pass`"),
        Verdict::WaitParent => "land that first, or rebase this work off it".into(),
        Verdict::MainRed => MEND_TRUNK.into(),
        Verdict::GateConflict | Verdict::GateFail => {
            "merge the trunk into its branch, mend the result, and run `git board done` again"
                .into()
        }
        _ => "mend the work, then run `git board done` again".into(),
    };
    let message = format!("{id} cannot land: {}: {}", ruling.verdict, ruling.reason);
    Error::new(Code::Verdict, message).hint(hint)
}

/// For a card that is sent back for `reason`.
pub fn by_reason(card: &Card, reason: &str) -> Error {
    Error::new(Code::Verdict, format!("{} cannot land: {reason}", card.id))
        .hint("mend that on its branch, and run `git board done` again")
}

/// What has sent the card back, if anything has.
pub fn by_setback(board: &Board, card: &Card) -> Result<Option<Error>> {
    let Some(setback) = card.submission().and_then(Submission::setback) else { return Ok(None) };
    Ok(match board.event(setback.as_str())?.event.action {
        Action::Conflict { paths, .. } => {
            let reason = format!("it conflicts with the trunk in {}", some_of(&paths));
            Some(by_verdict(card, &Ruling { verdict: Verdict::GateConflict, reason }))
        }
        Action::Evidence(mut run) => {
            add_details(&mut run, &board.project.local.outputs().read(setback)?);
            let mut error =
                failure(&Recorded { id: setback.clone(), evidence: *run, flaky: false });
            if let Some(hint) = missing_dependencies(&board.project.repo, &*board.project.policy()?)
            {
                error = error.hint(format!(
                    "`git board output --event {setback}` shows what it printed; {hint}"
                ));
            }
            let verdict = Verdict::GateFail;
            let message =
                format!("{} cannot land: {verdict}: merged with the trunk, {error}", card.id);
            Some(Error { message, ..error })
        }
        Action::SendBack { reason, .. } => Some(by_reason(card, &reason)),
        Action::Forge { report, .. } => Some(by_verdict(
            card,
            &Ruling { verdict: Verdict::GateFail, reason: report.in_words() },
        )),
        _ => None,
    })
}

/// `run` is the gate's failure on `branch` itself.
pub fn by_red_trunk(card: &Card, branch: &str, run: &Recorded) -> Error {
    let message = format!(
        "{} cannot land: {}: gate {} fails on {branch} itself, and this work does not mend that",
        card.id,
        Verdict::MainRed,
        run.evidence.name()
    );
    let hint = format!("{MEND_TRUNK}; `git board output --event {}` shows the failure", run.id);
    Error::new(Code::GateFailed, message).hint(hint)
}

/// For work that was merged, or whose merge changes nothing, and that no audit has confirmed.
pub fn unconfirmed(card: &Card, branch: &str, was_merged: bool) -> Error {
    let id = &card.id;
    let message = if was_merged {
        format!("{id} was merged, but is not yet seen on {branch}")
    } else {
        format!("merging {id} would change nothing, but its work is not seen on {branch}")
    };
    Error::new(Code::CannotTell, message).hint("`git board audit --fetch --forge` looks again")
}
