//! Having the reviewer judge a submission.

use super::chores::set_stuck;
use super::context::{Context, Outcome};
use super::log::Log;
use super::slot::Slot;
use crate::checkout::Checkout;
use crate::error::{Code, Error, Result};
use crate::evidence::{Echo, shell, was_interrupted};
use crate::fleet::agent::Launch;
use crate::fleet::process::{self, Run, Stream};
use crate::git::oid;
use crate::model::text::cut;
use crate::model::{Card, limits};
use crate::ops::report::report;
use crate::ops::{Board, review, sync};

/// How often the reviewer may end with no verdict, before the card is left to a person.
const TRIES: usize = 2;
/// The reviewer gets no more of a diff than this. The rest is in its checkout.
const DIFF_BYTES: usize = 1 << 20;

/// The reviewer runs in a gate's checkout of the submitted commit, so nothing that it writes is kept.
pub fn review(context: &Context<'_>, slot: &Slot, command: &str, card: &Card) -> Result<Outcome> {
    let Some(submission) = card.submission() else { return Ok(Outcome::Other) };

    context.doing(slot.index, "reviewing");
    context.at_home(&format!("reviewer@{}", context.user), |board| {
        let verdict = sync::fetch_submission(board, submission)
            .and_then(|()| ask(context, slot, board, command, card));
        let (passed, reason) = match verdict {
            Ok(Some(verdict)) => verdict,
            _ if was_interrupted() => return Ok(Outcome::Other),
            Ok(None) => {
                return set_stuck(board, card, "the reviewer gave no verdict")
                    .map(|()| Outcome::Other);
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

/// Whether the reviewer passed the card, and why.
fn ask(
    context: &Context<'_>,
    slot: &Slot,
    board: &Board,
    command: &str,
    card: &Card,
) -> Result<Option<(bool, String)>> {
    let project = &board.project;
    let report = report(board, Some(card.id.as_str()))?;
    let Some(change) = &report.change else { return Ok(None) };
    let head = project.repo.commit(oid(&change.head))?.id;
    let patch = cut(&project.repo.patch(change.base.as_ref().map(oid), head)?, DIFF_BYTES);
    let input = format!("{}\n\n{patch}\n", (context.options.describe_report)(&report));
    let policy = project.policy()?;
    let mut log = Log::new(&project.local, &card.id)?;
    for _ in 0..TRIES {
        let checkout = Checkout::kept(&project.repo, &policy.checkout, head, Echo::SILENT)?;
        let mut launch = Launch { command: shell(command), input: input.clone() };
        launch
            .command
            .envs([("GIT_BOARD_CARD", card.id.as_str()), ("GIT_BOARD_ACTOR", &project.actor())]);
        launch.command.env("GIT_BOARD_SLOT", slot.index.to_string());
        let mut last_line = String::new();
        log.remark("The reviewer:");
        let run = Run {
            launch,
            worktree: checkout.repo(),
            tag: &slot.tag,
            limits: context.options.limits,
        };
        let ended = process::run(run, &mut |stream, line| {
            log.printed(line);
            if stream == Stream::Stdout && !line.trim().is_empty() {
                line.clone_into(&mut last_line);
            }
        });
        match ended {
            Err(_) | Ok((_, Some(126 | 127))) => {
                let hint = format!("{} has its output", log.path.display());
                return Err(Error::new(Code::Agent, "the reviewer cannot start").hint(hint));
            }
            // A reviewer that crashed or was stopped has passed nothing, whatever it printed.
            Ok((_, Some(code)))
                if let Some((passed, reason)) = verdict(&last_line)
                    && (code == 0 || !passed) =>
            {
                return Ok(Some((passed, reason)));
            }
            _ if was_interrupted() => break,
            _ => {}
        }
    }
    Ok(None)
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
