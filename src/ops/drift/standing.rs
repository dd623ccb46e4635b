//! Whether the findings that a card has recorded still hold.

use super::change::CheckedChange;
use super::check::{CheckReport, examine};
use super::findings::FindingHistory;
use crate::error::Result;
use crate::git::Repo;
use crate::guard::CheckAnswer;
use crate::model::drift::{Check, Mode, RecordedFinding};
use crate::model::text::words;
use crate::model::{Card, State};
use crate::ops::Board;
use crate::store::local::worktree;

words! {
    FindingState {
        Open = "open",
        /// The check has been run again, and no longer finds it.
        Mended = "mended",
        Waived = "waived",
        CannotTell = "cannot tell whether it is mended",
    }
}

/// A card's waivers, and what the checks find in its work now.
pub(in crate::ops) struct Recheck {
    history: FindingHistory,
    /// None where this clone does not have the work as it is now.
    report: Option<CheckReport>,
}

impl Recheck {
    pub fn of(board: &Board, card: &Card) -> Result<Self> {
        let history = FindingHistory::of(board, Some(card))?;
        Ok(Self { history, report: check_again(board, card).ok().flatten() })
    }

    /// None for a finding about one moment, such as a forbidden command, which cannot be mended.
    pub fn state(&self, recorded: &RecordedFinding) -> Option<FindingState> {
        if self.history.waives(recorded) {
            return Some(FindingState::Waived);
        }
        if [Check::Command, Check::Judge].iter().any(|check| check.as_str() == recorded.check) {
            return None;
        }
        let Some(report) = &self.report else { return Some(FindingState::CannotTell) };
        if report.findings.iter().any(|found| recorded.is_record_of(&found.event())) {
            return Some(FindingState::Open);
        }
        let result = report.checks.iter().find(|result| result.check.as_str() == recorded.check);
        let has_run = result.is_some_and(|result| {
            let has_doubt = result.answer == CheckAnswer::CannotTell || result.reason.is_some();
            result.mode != Mode::Off && !has_doubt
        });
        Some(if has_run { FindingState::Mended } else { FindingState::CannotTell })
    }
}

/// Checks the submission, or a started card's worktree with its uncommitted files. Records nothing.
fn check_again(board: &Board, card: &Card) -> Result<Option<CheckReport>> {
    let policy = board.project.policy()?;
    if card.state == State::Started {
        let mut git_dirs = board.project.repo.git_dirs();
        let Some(git_dir) = git_dirs.find(|git_dir| worktree::holds(git_dir, card)) else {
            return Ok(None);
        };
        let theirs = Board::open(Repo::at(&git_dir)?)?;
        let change = CheckedChange::so_far(&theirs, &policy, Some(card))?;
        return Ok(Some(examine(&theirs, &policy, Some(card), &change, None)?.0));
    }
    let Some(submission) = card.submission() else { return Ok(None) };
    let Some(work) = board.store.read(|view| view.work(&submission.id))? else { return Ok(None) };
    let change = CheckedChange::of_work(board, &work)?;
    Ok(Some(examine(board, &policy, Some(card), &change, None)?.0))
}
