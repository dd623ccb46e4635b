//! Gathering what a confirmation rests on: the policies, the changed paths and the runs.

use std::rc::Rc;

use crate::error::{Result, none_if_unknown};
use crate::evidence::runs_on;
use crate::git::{Oid, Repo, oid, sha};
use crate::model::policy::Policy;
use crate::model::rules::confirmation::{self, Facts, Lack, Policies, SubmittedWork, edits_policy};
use crate::model::rules::proof::{TreeRuns, Unproven};
use crate::model::{Action, Card, Observation, Proof, RepoPath, Sha, State, Submission, Work};
use crate::project::{PolicyFile, Project};
use crate::store::View;

/// The paths that the work changes.
pub fn paths_of(repo: &Repo, work: &Work) -> Result<Vec<RepoPath>> {
    if !work.files.is_empty() {
        return Ok(work.files.iter().flat_map(|file| file.paths()).cloned().collect());
    }
    let edits = repo.diff(work.base.as_ref().map(oid), oid(&work.head))?;
    Ok(edits.into_iter().map(|edit| edit.path).collect())
}

/// The tree of the work's head. A clone without the head gets the empty tree, on which nothing has run.
fn tree_of(repo: &Repo, work: &Work) -> Result<Sha> {
    Ok(sha(
        none_if_unknown(repo.commit(oid(&work.head)))?.map_or(repo.empty_tree(), |head| head.tree)
    ))
}

/// The proof that the runs so far give of some work. Nothing is run.
pub fn recorded_proof(
    repo: &Repo,
    view: &View<'_>,
    policy: &Policy,
    criteria: &[String],
    work: &Work,
) -> Result<Result<Option<Proof>, Unproven>> {
    let runs = runs_on(repo, view, &tree_of(repo, work)?, criteria)?;
    Ok(runs.prove(policy, criteria, &paths_of(repo, work)?))
}

/// The owned form of the [`Facts`] that the confirmation rule borrows.
pub struct Grounds {
    /// At the start, before the landing, and when observed. None if one that is needed is unreadable.
    policies: Option<[Rc<Policy>; 3]>,
    paths: Vec<RepoPath>,
    runs: TreeRuns,
    tree_holds_work: bool,
    is_confirmed: bool,
}

/// A piece of work, and how it stands on the board.
#[derive(Clone, Copy)]
pub struct Candidate<'a> {
    pub card: &'a Card,
    pub work: &'a Work,
    pub submission: Option<&'a Submission>,
    /// The trunk commit that brought the work. None for work that has yet to land.
    pub commit: Option<&'a Sha>,
    /// It is aimed at another branch than the trunk.
    pub has_target: bool,
    /// The observation that first confirmed the work, if that confirmation is to be checked.
    pub confirmed: Option<&'a Observation>,
}

impl Grounds {
    /// None if this clone lacks the objects for that.
    pub fn gather(
        project: &Project,
        view: &View<'_>,
        landed: Candidate<'_>,
    ) -> Result<Option<Self>> {
        let repo = &project.repo;
        let Some(paths) = none_if_unknown(paths_of(repo, landed.work))? else { return Ok(None) };
        let Some(files) = policy_files(project, landed, edits_policy(&paths)) else {
            return Ok(None);
        };
        // One that cannot be read is replaced by the present one, so that mending a broken policy
        // decides the work that landed under it.
        let policies = match files.map(|file| file.policy().or_else(|_| project.policy())) {
            [Ok(at_start), Ok(before_landing), Ok(when_observed)] => {
                Some([at_start, before_landing, when_observed])
            }
            _ => None,
        };
        let proof = landed.submission.and_then(|submission| submission.proof.as_ref());
        let tree =
            proof.map_or_else(|| tree_of(repo, landed.work), |proof| Ok(proof.tree.clone()))?;
        // Only work that is submitted on its worker's behalf has its criteria checked here.
        let criteria = if landed.submission.is_none() { &landed.card.criteria[..] } else { &[] };
        Ok(Some(Self {
            policies,
            paths,
            runs: none_if_unknown(runs_on(repo, view, &tree, criteria))?
                .unwrap_or(TreeRuns { tree: tree.clone(), runs: Vec::new() }),
            tree_holds_work: proof.is_none() || tree_holds_work(repo, view, landed, &tree)?,
            is_confirmed: landed.confirmed.is_some(),
        }))
    }

    pub fn facts(&self) -> Facts<'_> {
        let policies = self.policies.as_ref().map(|[at_start, before_landing, when_observed]| {
            Policies { at_start, before_landing, when_observed }
        });
        Facts {
            policies,
            paths: &self.paths,
            runs: &self.runs,
            tree_holds_work: self.tree_holds_work,
            is_confirmed: self.is_confirmed,
        }
    }
}

/// What a submitted or landed card needs, besides being on the trunk, to be `done`.
pub fn lack(project: &Project, view: &View<'_>, card: &Card) -> Result<Option<Lack>> {
    let Some(subject) =
        card.subject().filter(|_| matches!(card.state, State::Submitted | State::Landed))
    else {
        return Ok(None);
    };
    let Some(work) = view.work(subject)? else { return Ok(None) };
    let submission = card.submission().filter(|submission| submission.id == *subject);
    let commit = card.observation().map(|observed| &observed.seen.commit);
    let grounds = Grounds::gather(
        project,
        view,
        Candidate {
            card,
            work: &work,
            submission,
            commit,
            has_target: card.present_target().is_some(),
            confirmed: None,
        },
    )?;
    Ok(grounds.and_then(|grounds| {
        confirmation::lack(card, submission.map(SubmittedWork::from), &grounds.facts())
    }))
}

/// The files of the three [`Policies`]. None if this clone lacks one that cannot be done without.
fn policy_files(
    project: &Project,
    landed: Candidate<'_>,
    edits_policy: bool,
) -> Option<[PolicyFile; 3]> {
    let if_here = |file: PolicyFile| (!file.is_missing()).then_some(file);
    let in_commit = |commit: Oid| if_here(project.policy_in(commit, "the trunk"));
    if landed.has_target {
        // The target's own file counts for nothing, and the work cannot change the trunk's.
        let when_observed = match landed.confirmed.and_then(|seen| seen.policy.as_ref()) {
            Some(commit) => in_commit(oid(commit))?,
            None => if_here(project.policy_file().clone())?,
        };
        let trunk_at_start = landed.card.claim.as_ref().and_then(|claim| claim.trunk.as_ref());
        let at_start = trunk_at_start.map(oid).and_then(in_commit).unwrap_or(when_observed.clone());
        return Some([at_start, when_observed.clone(), when_observed]);
    }
    let at_floor = landed.work.floor.as_ref().map(oid).and_then(in_commit);
    let before_landing = match landed.commit.map(|commit| project.repo.commit(oid(commit))) {
        // The landing's parent may be one of the work's own commits, or a rebased copy of one.
        _ if edits_policy && landed.work.floor.is_some() => Some(at_floor.clone()?),
        Some(Ok(landing)) if !landing.cut => {
            landing.parent().map_or(Some(PolicyFile::Absent), in_commit)
        }
        _ => None,
    };
    let when_observed = match landed.confirmed {
        Some(seen) => in_commit(oid(&seen.trunk)).unwrap_or(before_landing.clone()?),
        None => if_here(project.policy_file().clone())?,
    };
    let before_landing = before_landing.unwrap_or_else(|| when_observed.clone());
    let at_start = at_floor.unwrap_or_else(|| before_landing.clone());
    Some([at_start, before_landing, when_observed])
}

/// The earliest observation that confirmed the work of `latest`. Later ones follow a rewrite or a
/// removal, and are not held to the policy of their own day.
pub fn first_confirmation(
    view: &View<'_>,
    card: &Card,
    latest: &Observation,
) -> Result<Option<Observation>> {
    if latest.supersedes.is_none() {
        return Ok(Some(latest.clone()).filter(|seen| seen.state == State::Done));
    }
    let mut oldest_first =
        view.events_but_notes(&card.id)?.into_iter().rev().filter(|record| record.applied);
    Ok(oldest_first.find_map(|record| match record.event.action {
        Action::Observe(seen) if seen.subject == latest.subject && seen.state == State::Done => {
            Some(seen)
        }
        _ => None,
    }))
}

/// Whether the tested tree holds the work, as far as this clone can tell.
///
/// It does if it is the tree of a head that made the same change, or of the landing. Those trees
/// change when a tool rewrites all of history, which leaves the tested tree on no commit. Then the
/// work's own files must be the same in it, if this clone still has it.
fn tree_holds_work(
    repo: &Repo,
    view: &View<'_>,
    landed: Candidate<'_>,
    tree: &Sha,
) -> Result<bool> {
    let Some(head) = none_if_unknown(repo.commit(oid(&landed.work.head)))? else { return Ok(true) };
    if head.tree == oid(tree) {
        return Ok(true);
    }
    let mut was_run_for_card = false;
    for record in view.events_but_notes(&landed.card.id)? {
        let commit = match &record.event.action {
            Action::Evidence(run) => {
                was_run_for_card |= run.tree == *tree;
                continue;
            }
            Action::Observe(seen) if repo.commit(oid(&seen.commit)).is_ok() => &seen.commit,
            action
                if let Some(other) = action.work()
                    && other.print == landed.work.print =>
            {
                &other.head
            }
            _ => continue,
        };
        if none_if_unknown(repo.commit(oid(commit)))?.is_none_or(|commit| commit.tree == oid(tree))
        {
            return Ok(true);
        }
    }
    if let Some(landing) = landed.commit
        && repo.commit(oid(landing)).is_ok_and(|landing| landing.tree == oid(tree))
    {
        return Ok(true);
    }
    let changed = none_if_unknown(repo.diff(landed.work.base.as_ref().map(oid), head.id))?
        .unwrap_or_default();
    for edit in changed {
        match none_if_unknown(repo.entry_in_tree(oid(tree), &edit.path))? {
            Some(tested) if tested != edit.after => return Ok(false),
            Some(_) => {}
            None => return Ok(was_run_for_card),
        }
    }
    Ok(was_run_for_card)
}
