//! Running the gates that some work has yet to pass.

use std::rc::Rc;

use super::find::check_committed;
use crate::error::{Code, Error, Result, none_if_unknown};
use crate::evidence::{Echo, runs_on};
use crate::git::{oid, sha};
use crate::model::policy::Policy;
use crate::model::rules::confirmation::edits_policy;
use crate::model::rules::proof::Unproven;
use crate::model::text::some_of;
use crate::model::{Card, Proof, RepoPath, Stage, State, Work};
use crate::observe::confirmation::paths_of;
use crate::ops::gates::{self, Blame, Gates, failure};
use crate::ops::{Board, Notice};

/// Runs the gates that lack fresh evidence for the work, and returns its proof or the refusal.
///
/// With `is_local`, the work is this worktree's, and its gates run here if it is checked out.
pub fn prove(
    board: &mut Board,
    card: &Card,
    work: &Work,
    criteria: &[String],
    echo: Echo,
    is_local: bool,
) -> Result<Option<Proof>> {
    let repo = board.project.repo.clone();
    let paths = paths_of(&repo, work)?;
    let policy = policy_for(board, card, work, &paths)?;
    let required = policy.gates_for(&paths, criteria);
    if is_local {
        check_work_tree(board, &policy, !required.is_empty())?;
    }
    // A clone that never had the head tests the commit that it landed as.
    let commit = match (none_if_unknown(repo.commit(oid(&work.head)))?, card.observation()) {
        (None, Some(observed)) => repo.commit(oid(&observed.seen.commit))?,
        _ => repo.commit(oid(&work.head))?,
    };
    let checked_out = repo.head()?.commit.map(|head| repo.commit(head)).transpose()?;
    let is_here = is_local
        && repo.workdir().is_some()
        && checked_out.is_some_and(|head| head.tree == commit.tree);

    let mut gates = Gates { board, policy: &policy, card: Some(&card.id), blame: None, echo };
    if let Some(run) = gates.pass(&required, commit.id, Stage::Work, is_here)? {
        return Err(failure(&run));
    }
    for &gate in required.iter().filter(|(_, gate)| !gate.fail_first.is_empty()) {
        if let Some(run) = gates.fail_first(gate, work)? {
            return Err(failure(&run));
        }
    }
    let tree = sha(commit.tree);
    let read_runs = |board: &Board| board.store.read(|view| runs_on(&repo, view, &tree, criteria));
    let mut runs = read_runs(gates.board)?;
    for (name, gate) in policy.gates() {
        if runs.lacks_test_results(name, gate, criteria) {
            let failed = gates.run_afresh(&[(name, gate)], commit.id, Stage::Work, is_here)?;
            if let Some(run) = failed.filter(|_| required.contains(&(name, gate))) {
                return Err(failure(&run));
            }
            runs = read_runs(gates.board)?;
        }
    }
    for &(name, gate) in &required {
        if runs.latest(name, gate).is_some_and(|run| runs.is_flaky(&run.evidence)) {
            let message =
                format!("gate {name} is flaky: it has both failed and passed on this tree");
            board.notify(Notice::Warning(Error::new(Code::GateFailed, message)));
        }
    }
    runs.prove(&policy, criteria, &paths).map_err(refusal)
}

/// For work that was merged by hand after a gate had failed on its merge: runs that gate on the
/// trunk, which has the work now.
pub fn retry_failed_landing(board: &mut Board, card: &Card, echo: Echo) -> Result<()> {
    let policy = board.project.policy()?;
    let failed = card.submission().and_then(|submission| submission.failed_landing.as_ref());
    let Some(gate) = failed.and_then(|failed| policy.gate(&failed.gate).ok()) else {
        return Ok(());
    };
    let tip = board.project.require_target_tip(card.present_target())?;
    let blame = card.submission().map(|last| Blame { submission: &last.id, gate: gate.0 });
    let mut gates = Gates { board, policy: &policy, card: Some(&card.id), blame, echo };
    let Some(run) = gates.run_afresh(&[gate], tip, Stage::Merge, false)? else { return Ok(()) };
    let error = failure(&run);
    Err(Error { message: format!("on the trunk, which has this work, {error}"), ..error }
        .hint("mend the trunk, then run `git board done` again"))
}

/// The trunk's policy. Work that has landed and removed or narrowed gates must still pass those.
fn policy_for(board: &Board, card: &Card, work: &Work, paths: &[RepoPath]) -> Result<Policy> {
    let mut policy = Rc::unwrap_or_clone(board.project.policy()?);
    if card.state == State::Landed
        && card.present_target().is_none()
        && edits_policy(paths)
        && let Some(floor) = &work.floor
        && let Ok(earlier) = board.project.policy_in(oid(floor), "the trunk").policy()
    {
        for (name, gate) in &earlier.gates {
            if !policy.gates.get(name).is_some_and(|present| present.applies_to(paths)) {
                policy.gates.insert(name.clone(), gate.clone());
            }
        }
    }
    Ok(policy)
}

/// Refuses files that are not committed, where the gates would see them and other clones would not.
fn check_work_tree(board: &Board, policy: &Policy, has_gates: bool) -> Result<()> {
    let status = gates::status(policy, &board.project.repo)?;
    check_committed(&board.project.repo, &status)?;
    let untracked = status.untracked();
    let mut at_stake = untracked.clone();
    at_stake
        .retain(|path| has_gates || !policy.gates_for(std::slice::from_ref(path), &[]).is_empty());
    if !at_stake.is_empty() {
        let message = format!(
            "untracked files would let the gates pass here and fail everywhere else: {}",
            some_of(at_stake)
        );
        return Err(Error::new(Code::Untracked, message)
            .hint("commit them, ignore them or remove them, then run `git board done` again"));
    }
    if !untracked.is_empty() {
        board.notify(Notice::Info(format!(
            "Untracked, and so not submitted: {}",
            some_of(untracked)
        )));
    }
    Ok(())
}

fn refusal(unproven: Unproven) -> Error {
    match unproven {
        Unproven::Gate(name) => {
            let message = format!("gate {name} has not passed on the submitted tree");
            Error::new(Code::GateFailed, message).hint("run `git board done` again")
        }
        Unproven::Criterion(text) => {
            Error::new(Code::CriterionUnmet, format!("no evidence ticks the criterion: {text}"))
                .hint(
                    "its gate must exist and pass, or its test pass in a gate's report; \
                 `git board edit` changes criteria, in the reviewer's sight",
                )
        }
        Unproven::Command(run) => {
            let message = format!("`{}` last failed on this tree: {}", run.command, run.summary());
            Error::new(Code::GateFailed, message).hint(
                "fix that and commit, or run it again with `git board run`; \
                 `git board done --force REASON` closes the card unproven",
            )
        }
    }
}
