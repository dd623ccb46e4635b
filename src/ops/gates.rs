//! Running gates in a checkout, and recording each run.

use std::collections::HashSet;

use super::{Board, Notice, WarnOnError};
use crate::checkout::{self, Checkout};
use crate::error::{Code, Error, Result};
use crate::evidence::{self, CapturedRun, DividedRun, Echo, runs_on};
use crate::git::{Oid, Repo, WorktreeStatus, oid, sha};
use crate::model::gate::Gate;
use crate::model::output::Part;
use crate::model::policy::Policy;
use crate::model::rules::proof::TreeRuns;
use crate::model::text::some_of;
use crate::model::{Action, Card, CardId, EventId, Evidence, Sha, Stage, Work, is_default};
use crate::project::PolicyFile;

/// How far down the trunk a metric's recorded value is looked for.
const BASELINE_DEPTH: usize = 100;

/// A run as the board has it.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Recorded {
    pub id: EventId,
    #[serde(flatten)]
    pub evidence: Evidence,
    /// It passed, and the same gate or command has also failed on its tree.
    #[serde(skip_serializing_if = "is_default")]
    pub flaky: bool,
}

impl Recorded {
    /// `runs` are all the runs on its tree.
    pub(super) fn among(runs: &TreeRuns, id: EventId, evidence: Evidence) -> Self {
        Self { flaky: runs.is_flaky(&evidence), id, evidence }
    }
}

/// A gate, and its name in the policy.
type NamedGate<'a> = (&'a str, &'a Gate);

/// What a gate tests when it runs in a checkout.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum CheckoutKind {
    /// The user's files, uncommitted and untracked ones included.
    WorkTree,
    /// Its HEAD. Untracked files are what earlier gates left there.
    Committed,
    /// Its HEAD, which git has just written out. A file that git reports as changed even so, such
    /// as one that was committed with the wrong line ends, is still the commit's.
    Fresh,
}

/// If `gate` fails on the merge of this submission, that sends the card back.
#[derive(Clone, Copy)]
pub(super) struct Blame<'a> {
    pub submission: &'a EventId,
    pub gate: &'a str,
}

impl Blame<'_> {
    fn applies(self, card: &Card, run: &Evidence) -> bool {
        run.name() == self.gate && card.submission().is_some_and(|last| last.id == *self.submission)
    }
}

/// Runs gates and records each run as evidence.
///
/// Evidence names the tree that it tested, and counts for any commit with that tree. So a gate that
/// has passed on a tree need not run again, and a run during which the files changed counts for
/// none.
pub(super) struct Gates<'a> {
    pub board: &'a mut Board,
    pub policy: &'a Policy,
    /// The card that the evidence goes on.
    pub card: Option<&'a CardId>,
    /// Any other failure on a merge is tentative, and goes on no card.
    pub blame: Option<Blame<'a>>,
    pub echo: Echo,
}

/// How a checkout differs from its HEAD, apart from the gates' own reports.
pub(super) fn status(policy: &Policy, checkout: &Repo) -> Result<WorktreeStatus> {
    let reports: Vec<_> = policy.gates().filter_map(|(_, gate)| gate.reports()).collect();
    Ok(checkout.status()?.without_untracked(|path| reports.iter().any(|globs| globs.matches(path))))
}

impl Gates<'_> {
    fn runs_on(&self, tree: &Sha) -> Result<TreeRuns> {
        self.board.store.read(|view| runs_on(&self.board.project.repo, view, tree, &[]))
    }

    pub fn record(&mut self, run: CapturedRun) -> Result<Recorded> {
        // A run on the trunk concerns the card only if it fails, which excuses the card's own failure.
        let is_green_trunk = run.evidence.stage == Stage::Trunk && run.evidence.passed;
        let card = if is_green_trunk { None } else { self.card };
        let DividedRun { evidence, shared, local } = if self.board.project.shares_output() {
            run.shared()
        } else {
            run.private(&self.cards_concerned()?)
        };
        let id = self.board.write(|_, transaction| {
            let mut evidence = Box::new(evidence.clone());
            if let Some(id) = card.filter(|_| evidence.stage == Stage::Merge && !evidence.passed) {
                let now = transaction.view()?.resolve(id.as_str())?;
                evidence.tentative =
                    !self.blame.is_some_and(|blame| blame.applies(&now, &evidence));
            }
            let card = card.filter(|_| !evidence.tentative);
            transaction.push_with_output(card, Action::Evidence(evidence), &shared)
        })?;

        let board = &*self.board;
        board.store.read(|view| evidence::expire_output(&board.project, view)).warn_on_error(board);
        if !local.is_empty() {
            board.project.local.outputs().save(&id, &local).warn_on_error(board);
        }
        // What is shown is what was stored, with its secrets masked.
        let runs = self.runs_on(&evidence.tree)?;
        let stored = runs.runs.iter().find(|stored| stored.id == id);
        let mut evidence = stored.map_or(evidence, |stored| stored.evidence.clone());
        evidence::add_details(&mut evidence, &local);
        Ok(Recorded::among(&runs, id, evidence))
    }

    /// The cards whose criteria a run may come to tick: its own, and those claimed here.
    fn cards_concerned(&self) -> Result<Vec<Card>> {
        self.board.store.read(|view| {
            let mut cards = self.board.project.claimed(view)?;
            cards.extend(self.card.map(|id| view.card(id)).transpose()?.flatten());
            Ok(cards)
        })
    }

    /// Runs a gate on what `checkout` holds, and records it.
    pub fn run(
        &mut self,
        checkout: &Repo,
        gate: NamedGate<'_>,
        stage: Stage,
        kind: CheckoutKind,
    ) -> Result<Recorded> {
        let run = self.capture(checkout, gate, stage, kind)?;
        self.record(run)
    }

    fn capture(
        &mut self,
        checkout: &Repo,
        (name, gate): NamedGate<'_>,
        stage: Stage,
        kind: CheckoutKind,
    ) -> Result<CapturedRun> {
        let before =
            status(self.policy, checkout)?.without_untracked(|_| kind != CheckoutKind::WorkTree);
        let files_before = checkout.working_tree(&before)?;
        let tree = if kind == CheckoutKind::Fresh {
            checkout.working_tree(&WorktreeStatus::default())?
        } else if before.is_sparse() {
            // The files that are left out were not tested, so this must match no commit.
            checkout.blob_id(format!("part of {files_before}").as_bytes())?
        } else {
            files_before
        };
        let untracked_before: HashSet<_> = before.untracked().into_iter().collect();
        let mut run = evidence::run_gate(name, gate, checkout, sha(tree), stage, self.echo)?;

        let after = status(self.policy, checkout)?
            .without_untracked(|path| !untracked_before.contains(path));
        let files_after = checkout.working_tree(&after)?;
        if files_after != files_before && files_after != tree {
            let changed = [after.changed(), after.untracked()].concat();
            let where_to_look =
                if changed.is_empty() { "`git status`".into() } else { some_of(changed) };
            let problem = "files changed while it ran, so it tested no one tree";
            run.fail_with_details(problem, &format!("{problem}; see {where_to_look}"));
            // Neither may tick a criterion or serve as a baseline.
            run.output.remove(&Part::Tests);
            run.output.remove(&Part::Coverage);
            run.evidence.metrics.clear();
        }
        let is_measured = run.evidence.passed && !gate.metrics.is_empty() && stage != Stage::Trunk;
        if is_measured && let Some(problem) = self.regression((name, gate), &run.evidence)? {
            run.fail(problem);
        }
        Ok(run)
    }

    /// Runs `gates` on `commit` in a kept checkout, up to the first that fails. Returns the last run.
    ///
    /// Caches from earlier commits may be why a gate fails, so such a failure is recorded only if
    /// it happens in a cold checkout too. The queue [mostly spares that](Self::is_worth_a_cold_run).
    fn run_on_commit(
        &mut self,
        commit: Oid,
        gates: &[NamedGate<'_>],
        stage: Stage,
    ) -> Result<Recorded> {
        let repo = self.board.project.repo.clone();
        let kept = Checkout::kept(&repo, &self.policy.checkout, commit, self.echo)?;
        self.run_in_kept(kept, commit, gates, stage)
    }

    fn run_in_kept(
        &mut self,
        kept: Checkout<'_>,
        commit: Oid,
        gates: &[NamedGate<'_>],
        stage: Stage,
    ) -> Result<Recorded> {
        let run = self.last_run_in(&kept, gates, stage, None)?;
        if run.evidence.passed {
            kept.keep_caches()?;
            return self.record(run);
        }
        if !kept.is_warm() || run.evidence.was_interrupted() || !self.is_worth_a_cold_run(stage)? {
            return self.record(run);
        }
        let repo = self.board.project.repo.clone();
        let cold = Checkout::cold(&repo, &self.policy.checkout, commit, self.echo)?;
        let doubted = run.evidence.name().to_owned();
        let again = self.last_run_in(&cold, gates, stage, Some(run))?;
        if again.evidence.passed || again.evidence.name() != doubted {
            kept.discard_caches();
            self.board.notify(Notice::Info(format!(
                "Gate {doubted} failed with the caches of earlier runs and passed without them, \
                 so they were discarded."
            )));
        }
        self.record(again)
    }

    /// A cold run can take forty times as long. The queue has seen the gate pass with these caches
    /// and without the card, so it pays that only before it sends a card back a second time.
    fn is_worth_a_cold_run(&self, stage: Stage) -> Result<bool> {
        if stage != Stage::Merge {
            return Ok(true);
        }
        let Some(card) = self.card.filter(|_| self.blame.is_some()) else { return Ok(false) };
        let records = self.board.store.read(|view| view.events_but_notes(card))?;
        Ok(records.iter().any(|record| {
            matches!(&record.event.action, Action::Evidence(run) if run.stage == stage && !run.passed)
        }))
    }

    /// Runs `gates` up to the first that fails, and records all but the last run, which it returns.
    ///
    /// `doubted` is an earlier failure. If its gate passes now, it is recorded ahead of that pass,
    /// so that the gate shows as flaky.
    fn last_run_in(
        &mut self,
        checkout: &Checkout<'_>,
        gates: &[NamedGate<'_>],
        stage: Stage,
        mut doubted: Option<CapturedRun>,
    ) -> Result<CapturedRun> {
        let mut gates = gates.iter().peekable();
        while let Some(&gate) = gates.next() {
            let run = self.capture(checkout.repo(), gate, stage, CheckoutKind::Fresh)?;
            if !run.evidence.passed {
                return Ok(run);
            }
            if let Some(failure) = doubted.take_if(|failure| failure.evidence.name() == gate.0) {
                self.record(failure)?;
            }
            if gates.peek().is_none() {
                return Ok(run);
            }
            self.record(run)?;
        }
        Err(Error::new(Code::Internal, "there is no gate to run"))
    }

    /// For a gate that has just failed in a checkout of ours: the cause and the remedy, if that may
    /// be because it lacks ignored files that the user's has.
    pub fn missing_dependencies(&self) -> Option<String> {
        checkout::missing_dependencies(&self.board.project.repo, self.policy)
    }

    /// Why a run's metrics are too much worse than the trunk's, if they are. A run on the trunk's
    /// own tree has nothing to be compared with.
    fn regression(
        &mut self,
        (name, gate): NamedGate<'_>,
        run: &Evidence,
    ) -> Result<Option<String>> {
        let repo = self.board.project.repo.clone();
        let card = self.card.map(|id| self.board.card(id.as_str())).transpose()?;
        let tip = match card.as_ref().and_then(|card| card.target.as_deref()) {
            None => self.board.project.trunk_tip()?,
            target => self.board.project.target(target)?.tip,
        };
        let Some(tip) = tip else { return Ok(None) };
        if sha(repo.commit(tip)?.tree) == run.tree {
            return Ok(None);
        }
        let mut next = Some(tip);
        // If the gate gives no value on the tip, an older commit's is used. Otherwise no card could
        // pass, not even one that repairs the gate.
        for _ in 0..BASELINE_DEPTH {
            let Some(commit) = next.and_then(|id| repo.commit(id).ok()) else { break };
            let runs = self.runs_on(&sha(commit.tree))?;
            let mut values =
                runs.latest(name, gate).map(|run| run.evidence.metrics.clone()).unwrap_or_default();
            if values.is_empty() && commit.id == tip {
                values =
                    unless_interrupted(self.run_on_trunk(tip, (name, gate))?)?.evidence.metrics;
            }
            if !values.is_empty() {
                return Ok(gate.regression(&run.metrics, &values));
            }
            next = commit.parent();
        }
        // The work that brings the first policy has nothing to be compared with.
        if matches!(self.board.project.policy_on_trunk(), PolicyFile::Absent) {
            return Ok(None);
        }
        Ok(Some(format!(
            "the trunk has no value to compare with; run `git board run {name}` in a checkout of it"
        )))
    }

    /// Runs a gate on the user's files. If they are a sparse checkout of HEAD, it runs on all of HEAD.
    pub fn run_on_work_tree(&mut self, gate: NamedGate<'_>) -> Result<Recorded> {
        let repo = self.board.project.repo.clone();
        if repo.config_flag("core.sparseCheckout") == Some(true)
            && let status = status(self.policy, &repo)?
            && status.is_sparse()
            && let Some(head) = repo.head()?.commit
        {
            if repo.working_tree(&status)? == repo.commit(head)?.tree {
                return self.run_on_commit(head, &[gate], Stage::Work);
            }
            self.board.notify(Notice::Info(
                "This checkout is sparse and has changes, so the run counts for no commit.".into(),
            ));
        }
        self.run(&repo, gate, Stage::Work, CheckoutKind::WorkTree)
    }

    pub fn run_on_trunk(&mut self, tip: Oid, gate: NamedGate<'_>) -> Result<Recorded> {
        self.run_on_commit(tip, &[gate], Stage::Trunk)
    }

    /// Runs the gates that have not passed on `commit`, and returns the first that fails.
    ///
    /// They run in this worktree if `is_here`, and otherwise in a kept checkout. A merge is
    /// about to become the trunk, so no earlier record stands in for its run.
    pub fn pass(
        &mut self,
        gates: &[NamedGate<'_>],
        commit: Oid,
        stage: Stage,
        is_here: bool,
    ) -> Result<Option<Recorded>> {
        let runs = self.runs_on(&sha(self.board.project.repo.commit(commit)?.tree))?;
        let has_passed = |&(name, gate): &NamedGate<'_>| {
            runs.latest(name, gate).is_some_and(|run| run.evidence.passed)
        };
        let due: Vec<_> = gates
            .iter()
            .copied()
            .filter(|gate| stage == Stage::Merge || !has_passed(gate))
            .collect();
        self.run_afresh(&due, commit, stage, is_here)
    }

    /// As [`Self::pass`], whether or not the gates have passed before.
    pub fn run_afresh(
        &mut self,
        due: &[NamedGate<'_>],
        commit: Oid,
        stage: Stage,
        is_here: bool,
    ) -> Result<Option<Recorded>> {
        if due.is_empty() {
            return Ok(None);
        }
        let repo = self.board.project.repo.clone();
        let tree = repo.commit(commit)?.tree;
        // Changes that `git status` is told to overlook would be tested in the commit's place, and
        // files that a sparse checkout leaves out would not be tested at all.
        if is_here
            && let status = status(self.policy, &repo)?
            && !status.is_sparse()
            && repo.working_tree(&status)? == tree
        {
            return self.first_failure_here(due, stage);
        }
        let last = unless_interrupted(self.run_on_commit(commit, due, stage)?)?;
        Ok(if last.evidence.passed { None } else { Some(last) })
    }

    fn first_failure_here(
        &mut self,
        gates: &[NamedGate<'_>],
        stage: Stage,
    ) -> Result<Option<Recorded>> {
        let repo = self.board.project.repo.clone();
        for &gate in gates {
            let run = unless_interrupted(self.run(&repo, gate, stage, CheckoutKind::Committed)?)?;
            if !run.evidence.passed {
                return Ok(Some(run));
            }
        }
        Ok(None)
    }

    /// Checks that the work's tests fail on its base, without the rest of the work. If they do not,
    /// returns that run.
    pub fn fail_first(
        &mut self,
        (name, gate): NamedGate<'_>,
        work: &Work,
    ) -> Result<Option<Recorded>> {
        let repo = self.board.project.repo.clone();
        let head = oid(&work.head);
        let tree = sha(repo.commit(head)?.tree);
        if self.runs_on(&tree)?.latest_on_base(name, gate).is_some_and(|run| run.evidence.passed) {
            return Ok(None);
        }
        // Deleted tests count too, or deleting one that fails would pass for mending it.
        let mut tests = repo.diff(work.base.as_ref().map(oid), head)?;
        tests.retain(|edit| gate.fail_first.matches(&edit.path));
        let has_test = tests.iter().any(|edit| edit.after.is_some());
        let Some(base) = work.base.as_ref().map(oid).filter(|_| has_test) else {
            let patterns = some_of(gate.fail_first.patterns());
            let message = format!(
                "gate {name} wants a test that fails without this work, \
                 which changes none of {patterns}"
            );
            return Err(Error::new(Code::GateFailed, message).hint("add that test and commit it"));
        };
        let with_tests = repo.write_edited(base, &tests)?;
        let mut kept = Checkout::kept(&repo, &self.policy.checkout, with_tests, self.echo)?;
        let mut run = self.run_on_base(&kept, (name, gate), tree)?;
        if run.evidence.passed {
            // A checkout that lacks what the tests need fails them too, so the head must pass in it.
            kept.switch(head)?;
            let on_head = self.run_in_kept(kept, head, &[(name, gate)], Stage::Work)?;
            let on_head = unless_interrupted(on_head)?;
            if !on_head.evidence.passed {
                run.fail("the head fails in a fresh checkout too, so this shows nothing");
                if let Some(hint) = self.missing_dependencies() {
                    return Err(failure(&self.record(run)?).hint(hint));
                }
            } else if on_head.flaky {
                // The caches that failed the head at first may have failed the base too.
                let cold = Checkout::cold(&repo, &self.policy.checkout, with_tests, self.echo)?;
                let tree = run.evidence.tree.clone();
                run = self.run_on_base(&cold, (name, gate), tree)?;
            }
        }
        let recorded = unless_interrupted(self.record(run)?)?;
        Ok(if recorded.evidence.passed { None } else { Some(recorded) })
    }

    /// Runs a gate on the base with the work's tests. The evidence passes if the gate fails.
    fn run_on_base(
        &self,
        checkout: &Checkout<'_>,
        (name, gate): NamedGate<'_>,
        tree: Sha,
    ) -> Result<CapturedRun> {
        let mut run =
            evidence::run_gate(name, gate, checkout.repo(), tree, Stage::Base, self.echo)?;
        let Evidence { ending, tests, .. } = &run.evidence;
        let has_ended = ending.stopped.is_none();
        let has_failed = !ending.is_success() || tests.as_ref().is_some_and(|it| it.failed > 0);
        run.evidence.passed = has_ended && has_failed;
        run.clear_problem();
        if has_ended && !has_failed {
            run.fail("the card's tests pass without its change");
        }
        Ok(run)
    }
}

/// After Ctrl-C, nothing more is run.
pub(super) fn unless_interrupted(run: Recorded) -> Result<Recorded> {
    if run.evidence.was_interrupted() { Err(failure(&run)) } else { Ok(run) }
}

/// The refusal that a failed run causes.
pub(super) fn failure(Recorded { id, evidence, .. }: &Recorded) -> Error {
    Error::new(
        Code::GateFailed,
        format!("gate {} did not pass: {}", evidence.name(), evidence.summary()),
    )
    .hint(format!(
        "`git board output --event {id}` shows what it printed; fix that, commit, and try again"
    ))
}
