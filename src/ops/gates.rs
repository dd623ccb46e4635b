//! Running gates in a checkout, and recording each run.

use std::collections::HashSet;

use super::Board;
use crate::audit::{Trunk, proof};
use crate::error::{Code, Error, Result};
use crate::evidence::{self, Echo, Run};
use crate::git::{Oid, Repo, Status, oid, sha};
use crate::model::gate::Gate;
use crate::model::policy::{self, Policy};
use crate::model::text::some_of;
use crate::model::{Action, CardId, EventId, Evidence, Stage, Stop, Work};
use crate::store::Record;

/// How far down the trunk a metric's recorded value is looked for.
const BASELINE_DEPTH: usize = 100;

#[derive(Clone, Debug, serde::Serialize)]
pub struct Recorded {
    pub id: EventId,
    #[serde(flatten)]
    pub evidence: Evidence,
}

pub(super) struct Gates<'a> {
    pub board: &'a Board,
    pub policy: &'a Policy,
    pub trunk: Option<&'a Trunk>,
    /// The card that the evidence goes on.
    pub card: Option<&'a CardId>,
    pub echo: Echo,
}

/// How a checkout differs from its HEAD, apart from the gates' own reports.
pub(super) fn status(policy: &Policy, checkout: &Repo) -> Result<Status> {
    let reporting = policy.gates().filter(|(_, gate)| gate.report.is_some());
    let reports: Vec<_> = reporting.map(|(_, gate)| gate.reports()).collect();
    Ok(checkout.status()?.without_untracked(|path| reports.iter().any(|globs| globs.matches(path))))
}

impl Gates<'_> {
    pub fn record(&self, run: Run) -> Result<Recorded> {
        let card = self.card.filter(|_| run.evidence.stage != Stage::Trunk);
        let action = Action::Evidence(Box::new(run.evidence.clone()));
        let id = self
            .board
            .write(|transaction| transaction.push_with_files(card, action.clone(), &run.files))?;
        // What is shown is what was stored, with its secrets masked.
        match self.board.store.read(|view| view.event(&id))?.map(|record| record.event.action) {
            Some(Action::Evidence(evidence)) => Ok(Recorded { id, evidence: *evidence }),
            _ => Ok(Recorded { id, evidence: run.evidence }),
        }
    }

    /// Runs a gate on what `checkout` holds, and records it.
    ///
    /// With `committed`, untracked files are what earlier gates left there, and no part of the tree.
    pub fn run(
        &self,
        checkout: &Repo,
        (name, gate): (&str, &Gate),
        stage: Stage,
        committed: bool,
    ) -> Result<Recorded> {
        let top = checkout.workdir().ok_or_else(no_work_tree)?;
        let before = status(self.policy, checkout)?.without_untracked(|_| committed);
        let tree = sha(checkout.working_tree(&before)?);
        let known: HashSet<_> = before.untracked().into_iter().collect();
        let mut run = evidence::run_gate(name, gate, top, tree.clone(), stage, self.echo)?;
        let after = status(self.policy, checkout)?.without_untracked(|path| !known.contains(path));
        if sha(checkout.working_tree(&after)?) != tree {
            let changed = [after.changed(), after.untracked()].concat();
            run.fail(format!(
                "files changed while it ran, so it tested no one tree; see {}",
                if changed.is_empty() { "`git status`".into() } else { some_of(changed) }
            ));
            // Neither may tick a criterion or serve as a baseline.
            run.files.retain(|(name, _)| *name != "tests");
            run.evidence.metrics.clear();
        }
        if run.evidence.passed
            && !gate.metrics.is_empty()
            && stage != Stage::Trunk
            && let Some(problem) = self.regression((name, gate), &run.evidence)?
        {
            run.fail(problem);
        }
        self.record(run)
    }

    /// Why a run's numbers do not pass beside the trunk's. The trunk's own tree has none to beat.
    fn regression(&self, (name, gate): (&str, &Gate), run: &Evidence) -> Result<Option<String>> {
        let repo = &self.board.repo;
        let Some(tip) = self.trunk.and_then(|trunk| trunk.tip) else { return Ok(None) };
        if sha(repo.commit(tip)?.tree) == run.tree {
            return Ok(None);
        }
        let mut next = Some(tip);
        // An older value stands in only where the tip cannot be measured, so that a card can mend that.
        for _ in 0..BASELINE_DEPTH {
            let Some(commit) = next.and_then(|id| repo.commit(id).ok()) else { break };
            let tree = sha(commit.tree);
            let found =
                self.board.store.read(|view| proof::latest(view, &tree, name, gate, false))?;
            let mut values = found.map(|(_, run)| run.metrics).unwrap_or_default();
            if values.is_empty() && commit.id == tip {
                values = interruptible(self.run_on_trunk(tip, (name, gate))?)?.evidence.metrics;
            }
            if !values.is_empty() {
                return Ok(gate.regression(&run.metrics, &values));
            }
            next = commit.parent();
        }
        // The work that brings the first policy has nothing to be compared with.
        let is_judged = repo.entry(tip, &policy::FILE.into())?.is_some();
        Ok(is_judged.then(|| {
            format!("the trunk has no value to compare with; run `git board run {name}` in a checkout of it")
        }))
    }

    pub fn run_on_trunk(&self, tip: Oid, gate: (&str, &Gate)) -> Result<Recorded> {
        self.board.repo.in_scratch(tip, |scratch| self.run(scratch, gate, Stage::Trunk, true))
    }

    /// Runs the gates that have not passed on `commit`, and returns the first that fails.
    ///
    /// They run in this worktree if `is_here`, and otherwise in a scratch checkout. A merge is about
    /// to become the trunk, so no earlier record stands in for its run.
    pub fn pass(
        &self,
        gates: &[(&str, &Gate)],
        commit: Oid,
        stage: Stage,
        is_here: bool,
    ) -> Result<Option<Recorded>> {
        let (repo, mut due) = (&self.board.repo, Vec::new());
        let tree = sha(repo.commit(commit)?.tree);
        for &(name, gate) in gates {
            let last =
                self.board.store.read(|view| proof::latest(view, &tree, name, gate, false))?;
            let is_fresh = stage != Stage::Merge && last.is_some_and(|(_, run)| run.passed);
            due.extend((!is_fresh).then_some((name, gate)));
        }
        if due.is_empty() {
            return Ok(None);
        }
        let run_all = |checkout: &Repo| {
            for &gate in &due {
                let run = interruptible(self.run(checkout, gate, stage, true)?)?;
                if !run.evidence.passed {
                    return Ok(Some(run));
                }
            }
            Ok(None)
        };
        // Changes that `git status` is told to overlook would be tested in the commit's place.
        if is_here && sha(repo.working_tree(&status(self.policy, repo)?)?) == tree {
            return run_all(repo);
        }
        repo.in_scratch(commit, run_all)
    }

    /// Shows that the work's tests fail without the rest of it. Returns the run that does not show that.
    pub fn fail_first(&self, (name, gate): (&str, &Gate), work: &Work) -> Result<Option<Recorded>> {
        let (repo, head) = (&self.board.repo, oid(&work.head));
        let tree = sha(repo.commit(head)?.tree);
        if self
            .board
            .store
            .read(|view| proof::latest(view, &tree, name, gate, true))?
            .is_some_and(|(_, run)| run.passed)
        {
            return Ok(None);
        }
        let mut edits = repo.diff(work.base.as_ref().map(oid), head)?;
        edits.retain(|edit| gate.fail_first.matches(&edit.path));
        let has_test = edits.iter().any(|edit| edit.after.is_some());
        // Deleted tests go too, or deleting one that fails would pass for mending it.
        let tests: Vec<_> = edits.into_iter().map(|edit| edit.path).collect();
        let Some(base) = work.base.as_ref().map(oid).filter(|_| has_test) else {
            let message = format!(
                "gate {name} wants a test that fails without this work, which changes none of {}",
                some_of(gate.fail_first.patterns())
            );
            return Err(Error::new(Code::GateFailed, message).hint("add that test and commit it"));
        };
        repo.in_scratch(base, |scratch| {
            scratch.reset_scratch(base, Some((head, &tests)))?;
            let top = scratch.workdir().ok_or_else(no_work_tree)?;
            let mut run =
                evidence::run_gate(name, gate, top, tree.clone(), Stage::Base, self.echo)?;
            let Evidence { ending, tests, .. } = &run.evidence;
            let has_failed = ending.stopped.is_none()
                && (!ending.is_success() || tests.as_ref().is_some_and(|tests| tests.failed > 0));
            (run.evidence.passed, run.evidence.problem) = (has_failed, None);
            if has_failed {
                // A checkout that lacks what the tests need fails them too, so the head must pass in it.
                scratch.reset_scratch(head, None)?;
                let control = interruptible(self.run(scratch, (name, gate), Stage::Work, true)?)?;
                if !control.evidence.passed {
                    run.fail("the head fails in a fresh checkout too, so this shows nothing");
                }
            } else if run.evidence.ending.stopped.is_none() {
                run.fail("the card's tests pass without its change");
            }
            Ok(Some(interruptible(self.record(run)?)?).filter(|run| !run.evidence.passed))
        })
    }
}

/// The run that stopped the last `land` of a card's submission. Its events come newest first.
pub(super) fn failed_landing(records: &[Record]) -> Option<Recorded> {
    let is_submission =
        |record: &Record| record.applied && matches!(record.event.action, Action::Submit(_));
    let last = records.iter().take_while(|record| !is_submission(record)).find_map(|record| {
        let Action::Evidence(run) = &record.event.action else { return None };
        (run.stage == Stage::Merge && run.ending.stopped != Some(Stop::Interrupt))
            .then(|| Recorded { id: record.event.id.clone(), evidence: (**run).clone() })
    });
    last.filter(|run| !run.evidence.passed)
}

/// After Ctrl-C, nothing more is run.
pub(super) fn interruptible(run: Recorded) -> Result<Recorded> {
    if run.evidence.ending.stopped == Some(Stop::Interrupt) { Err(failure(&run)) } else { Ok(run) }
}

pub(super) fn no_work_tree() -> Error {
    Error::new(Code::InvalidInput, "there is no work tree to run in").hint("run this in a checkout")
}

/// The refusal that a failed run causes.
pub(super) fn failure(Recorded { id, evidence }: &Recorded) -> Error {
    Error::new(
        Code::GateFailed,
        format!("gate {} did not pass: {}", evidence.name(), evidence.summary()),
    )
    .hint(format!(
        "`git board output --event {id}` shows what it printed; fix that, commit, and try again"
    ))
}
