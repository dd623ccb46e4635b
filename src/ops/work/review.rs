//! Having the reviewer judge a submission.

use super::agent_run::{Ended, Task, run_task};
use super::chores::set_stuck;
use super::context::{Context, Outcome};
use super::log::Log;
use super::slot::Slot;
use crate::checkout::Checkout;
use crate::error::{Code, Error, Result};
use crate::evidence::{Echo, was_interrupted};
use crate::fleet::agent::{Agent, Obstacle};
use crate::git::oid;
use crate::model::text::cut;
use crate::model::{Card, Time, limits};
use crate::ops::report::report;
use crate::ops::{Board, review, sync};

/// How often the reviewer may end with no verdict, before the card is left to a person.
const TRIES: usize = 2;
/// The reviewer gets no more of a diff than this. The rest is in its checkout.
const DIFF_BYTES: usize = 1 << 20;

enum Answer {
    Verdict { passed: bool, reason: String },
    Limited(Option<Time>),
    None,
}

/// The reviewer runs in a gate's checkout of the submitted commit, so nothing that it writes is kept.
pub fn review(
    context: &Context<'_>,
    slot: &Slot,
    reviewer: &dyn Agent,
    card: &Card,
) -> Result<Outcome> {
    let Some(submission) = card.submission() else { return Ok(Outcome::Other) };

    context.doing(slot.index, "reviewing");
    context.at_home(&format!("reviewer@{}", context.user), |board| {
        let lock = board.project.local.lock_review(&card.id)?;
        if lock.is_none() || board.card(card.id.as_str())?.reviews != card.reviews {
            return Ok(Outcome::Unreviewable);
        }
        let answer = sync::fetch_submission(board, submission)
            .and_then(|()| ask(context, slot, board, reviewer, card));
        let (passed, reason) = match answer {
            Ok(Answer::Verdict { passed, reason }) => (passed, reason),
            _ if was_interrupted() => return Ok(Outcome::Other),
            Ok(Answer::Limited(until)) => return Ok(Outcome::Limited(until)),
            Ok(Answer::None) => {
                let reason = "the reviewer gave no verdict; review it, or run `work` again";
                return set_stuck(board, card, reason).map(|()| Outcome::Other);
            }
            Err(error) if error.code == Code::Setup => {
                return set_stuck(board, card, "`setup` fails with it, so it cannot be reviewed")
                    .map(|()| Outcome::Other);
            }
            // Its commits have not been pushed yet.
            Err(error) if matches!(error.code, Code::CannotTell | Code::Remote) => {
                return Ok(Outcome::Unreviewable);
            }
            Err(error) => return Err(error),
        };
        let text = Some(cut(&reason, limits::TEXT)).filter(|text| !text.is_empty());
        match review::review(
            board,
            card.id.as_str(),
            passed,
            text.as_deref(),
            Some(submission.head.as_str()),
        ) {
            // The card has changed meanwhile.
            Err(error) if matches!(error.code, Code::WrongState | Code::StaleHead) => {}
            recorded => {
                recorded?;
                let verb = if passed { "passed" } else { "failed" };
                context.say(format!("{} {verb} its review: {reason}", card.id));
            }
        }
        Ok(Outcome::Other)
    })
}

fn ask(
    context: &Context<'_>,
    slot: &Slot,
    board: &Board,
    reviewer: &dyn Agent,
    card: &Card,
) -> Result<Answer> {
    let project = &board.project;
    let report = report(board, Some(card.id.as_str()))?;
    let Some(change) = &report.change else { return Ok(Answer::None) };
    let head = project.repo.commit(oid(&change.head))?.id;
    let patch = cut(&project.repo.patch(change.base.as_ref().map(oid), head)?, DIFF_BYTES);
    let input = format!("{}\n\n{patch}", (context.options.describe_report)(&report));
    let policy = project.policy()?;
    let mut log = Log::new(&project.local, &card.id)?;
    for _ in 0..TRIES {
        let checkout = Checkout::kept(&project.repo, &policy.checkout, head, Echo::SILENT)?;
        log.remark("The reviewer:");
        let actor = &project.actor();
        let worktree = checkout.repo();
        let task = Task { agent: reviewer, actor, card: &card.id, worktree, input: &input };
        let Ended { run, obstacle, last_words } = run_task(context, slot, task, &mut log)?;
        match (obstacle, run.exit) {
            (Some(Obstacle::CannotStart(cause)), _) => {
                let hint = format!("{} has its output", log.path.display());
                return Err(Error::new(Code::Agent, format!("the reviewer cannot start: {cause}"))
                    .hint(hint));
            }
            (Some(Obstacle::Limit { until }), _) => return Ok(Answer::Limited(until)),
            // A reviewer that crashed or was stopped has passed nothing, whatever it printed.
            (None, Some(code))
                if let Some((passed, reason)) = verdict(&last_words)
                    && (code == 0 || !passed) =>
            {
                return Ok(Answer::Verdict { passed, reason });
            }
            _ if was_interrupted() => break,
            _ => {}
        }
    }
    Ok(Answer::None)
}

/// Reads `pass: REASON` or `fail: REASON`.
fn verdict(line: &str) -> Option<(bool, String)> {
    let (word, reason) = line.split_once(':').unwrap_or((line, ""));
    let passed = match word.trim().to_ascii_lowercase().as_str() {
        "pass" => true,
        "fail" => false,
        _ => return None,
    };
    Some((passed, reason.trim().to_owned()))
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_plain_pass_or_fail_is_a_verdict() {
        for (line, expected) in [
            ("pass: Reads well", Some((true, "Reads well"))),
            (" FAIL: a: b ", Some((false, "a: b"))),
            ("pass", Some((true, ""))),
            ("passing: no", None),
            ("I would not pass: it is wrong", None),
            ("", None),
        ] {
            assert_eq!(
                super::verdict(line),
                expected.map(|(passed, why)| (passed, why.to_owned()))
            );
        }
    }
}
