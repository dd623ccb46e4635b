//! Finding the changed lines that no test ran.
//!
//! A run's coverage stays in the clone that made it, with its output. `done` holds it against the
//! card's change and puts the result in the submission's proof, where every clone can read it.

use serde::Serialize;

use super::change::CheckedChange;
use crate::error::Result;
use crate::evidence::{coverage_of, runs_on};
use crate::git::diff::File;
use crate::git::{Oid, oid, sha};
use crate::guard::{self, CheckOutcome};
use crate::model::coverage::{FileCoverage, UntestedBlob, UntestedFile};
use crate::model::drift::{Check, Mode};
use crate::model::policy::Policy;
use crate::model::{Card, RepoPath, Sha, Work};
use crate::ops::Board;

/// A proof holds no more files and stretches of lines than this.
const MOST_RECORDED: usize = 1000;

#[derive(Debug, Default, Serialize)]
pub struct Untested {
    /// Whether a gate that measures coverage has run on the change.
    pub applies: bool,
    pub files: Vec<UntestedFile>,
    /// Why this cannot be told.
    pub doubt: Option<String>,
}

impl Untested {
    /// Whether no test ran this line of the changed file.
    pub fn has(&self, path: &RepoPath, line: u32) -> bool {
        self.files.iter().any(|file| file.path == *path && file.lines.contains(line))
    }

    pub(super) fn outcome(&self) -> CheckOutcome {
        let findings = self.files.iter().map(guard::coverage::finding).collect();
        CheckOutcome { findings, applies: self.applies, doubt: self.doubt.clone() }
    }

    /// What goes in the proof of the commit `head`.
    pub(super) fn for_proof(self, board: &Board, head: Oid) -> Result<Option<Vec<UntestedBlob>>> {
        let size: usize = self.files.iter().map(|file| 1 + file.lines.stretches()).sum();
        if !self.applies || self.doubt.is_some() || size > MOST_RECORDED {
            return Ok(None);
        }
        let mut blobs = Vec::new();
        for file in self.files {
            blobs.extend(blob_at(board, head, &file.path)?.map(|sha| UntestedBlob { file, sha }));
        }
        Ok(Some(blobs))
    }
}

fn blob_at(board: &Board, commit: Oid, path: &RepoPath) -> Result<Option<Sha>> {
    Ok(board.project.repo.entry(commit, path)?.map(|entry| sha(entry.id)))
}

pub(super) fn is_measured(policy: &Policy) -> bool {
    policy.checks.mode(Check::Coverage) != Mode::Off
        && policy.gates().any(|(_, gate)| gate.coverage.is_some())
}

/// The lines of `work` that no test ran.
pub fn untested_lines(board: &Board, card: &Card, work: &Work) -> Result<Untested> {
    let policy = board.project.policy()?;
    if !is_measured(&policy) {
        return Ok(Untested::default());
    }
    let change = CheckedChange::of_work(board, work)?;
    examine(board, &policy, Some(card), &change, &change.files(board, |_| true)?)
}

/// `files` are those of `change`, with their text.
pub(super) fn examine(
    board: &Board,
    policy: &Policy,
    card: Option<&Card>,
    change: &CheckedChange,
    files: &[File],
) -> Result<Untested> {
    let tree = if is_measured(policy) { change.tree(board)? } else { None };
    let Some(tree) = tree else { return Ok(Untested::default()) };
    let paths: Vec<_> = files.iter().map(|file| file.path.clone()).collect();
    let doubt = match gather(board, policy, &tree, &paths)? {
        Some(Ok(coverage)) => {
            let files = guard::coverage::untested(&policy.checks, files, &coverage);
            return Ok(Untested { applies: true, files, doubt: None });
        }
        Some(Err(doubt)) => Some(doubt),
        None => None,
    };
    let recorded = card.map(|card| recorded(board, card, &tree)).transpose()?.flatten();
    Ok(recorded.unwrap_or(Untested { applies: doubt.is_some(), files: Vec::new(), doubt }))
}

/// The coverage of all the gates that apply to `paths`. None if none of them has run on the tree.
fn gather(
    board: &Board,
    policy: &Policy,
    tree: &Sha,
    paths: &[RepoPath],
) -> Result<Option<Result<Vec<FileCoverage>, String>>> {
    let runs = board.store.read(|view| runs_on(&board.project.repo, view, tree, &[]))?;
    let mut gates = policy.gates_for(paths, &[]);
    gates.retain(|(_, gate)| gate.coverage.is_some());
    if gates.iter().all(|(name, gate)| runs.latest(name, gate).is_none()) {
        return Ok(None);
    }
    let mut all = Vec::new();
    for (name, gate) in gates {
        let run = runs.latest(name, gate);
        match run.map(|run| coverage_of(&board.project, &run.id)).transpose()?.flatten() {
            Some(Ok(files)) => all.extend(files),
            Some(Err(problem)) => return Ok(Some(Err(format!("gate {name}: {problem}")))),
            None => {
                return Ok(Some(Err(format!(
                    "this clone lacks the coverage of gate {name}; `git board run {name}` measures it"
                ))));
            }
        }
    }
    Ok(Some(Ok(all)))
}

/// What `done` found, if `tree` is a submission's. That may have been rebased since.
fn recorded(board: &Board, card: &Card, tree: &Sha) -> Result<Option<Untested>> {
    for submission in card.submissions() {
        let head = oid(&submission.head);
        let Some(blobs) = submission.proof.as_ref().and_then(|proof| proof.untested.as_ref())
        else {
            continue;
        };
        if !board.project.repo.commit(head).is_ok_and(|commit| sha(commit.tree) == *tree) {
            continue;
        }
        let mut untested = Untested { applies: true, ..Untested::default() };
        for UntestedBlob { file, sha } in blobs {
            if blob_at(board, head, &file.path)?.as_ref() == Some(sha) {
                untested.files.push(file.clone());
            } else {
                let path = &file.path;
                untested.doubt = Some(format!("{path} had untested lines, which a rebase moved"));
            }
        }
        return Ok(Some(untested));
    }
    Ok(None)
}
