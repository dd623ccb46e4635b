//! What the recorded evidence proves of a piece of work. Nothing here runs a command.

use std::collections::BTreeMap;

use super::trunk::policy_at;
use crate::error::{Result, known};
use crate::git::{Repo, oid, sha};
use crate::model::gate::Gate;
use crate::model::junit::{Results, TestResult};
use crate::model::policy::{self, Policy};
use crate::model::{Card, EventId, Evidence, Proof, RepoPath, Sha, Stage, Stop, Tie, Work};
use crate::store::{Store, View};

/// The paths that the work changes.
pub fn paths(repo: &Repo, work: &Work) -> Result<Vec<RepoPath>> {
    if !work.files.is_empty() {
        return Ok(work.files.iter().flat_map(|file| file.paths()).cloned().collect());
    }
    let edits = repo.diff(work.base.as_ref().map(oid), oid(&work.head))?;
    Ok(edits.into_iter().map(|edit| edit.path).collect())
}

/// The latest run of a gate, as it is defined now, on a tree: with `on_base`, of its tests on the card's base.
///
/// A run that somebody interrupted says nothing of the tree.
pub fn latest(
    view: &View<'_>,
    tree: &Sha,
    name: &str,
    gate: &Gate,
    on_base: bool,
) -> Result<Option<(EventId, Evidence)>> {
    let definition = gate.definition();
    Ok(view.evidence(tree)?.into_iter().find(|(_, run)| {
        run.gate.as_deref() == Some(name)
            && run.definition.as_ref() == Some(&definition)
            && (run.stage == Stage::Base) == on_base
            && run.ending.stopped != Some(Stop::Interrupt)
    }))
}

/// Whether the gate last passed on the tree, and its tests last failed on the base where it asks for that.
pub fn outcome(
    view: &View<'_>,
    tree: &Sha,
    name: &str,
    gate: &Gate,
) -> Result<Option<(EventId, bool)>> {
    let Some((id, run)) = latest(view, tree, name, gate, false)? else { return Ok(None) };
    if !run.passed || gate.fail_first.is_empty() {
        return Ok(Some((id, run.passed)));
    }
    Ok(latest(view, tree, name, gate, true)?.map(|(_, base)| (id, base.passed)))
}

/// Whether evidence on `tree` ticks a criterion. `None` for one that is tied to nothing.
pub fn ticks(
    store: &Store,
    view: &View<'_>,
    policy: &Policy,
    tree: Option<&Sha>,
    criterion: &str,
) -> Result<Option<bool>> {
    let (Some(tie), Some(tree)) = (Tie::of(criterion), tree) else {
        return Ok(Tie::of(criterion).map(|_| false));
    };
    let mut worst = None;
    for (name, gate) in policy.gates() {
        let result = match tie {
            Tie::Gate(wanted) if wanted == name => outcome(view, tree, name, gate)?
                .map(|(_, passed)| if passed { TestResult::Passed } else { TestResult::Failed }),
            Tie::Gate(_) => None,
            Tie::Test(test) => {
                let tests = latest(view, tree, name, gate, false)?
                    .map(|(id, _)| store.file(view, &id, "tests"))
                    .transpose()?;
                tests
                    .flatten()
                    .and_then(|tests| Results::from_text(&String::from_utf8_lossy(&tests)).of(test))
            }
        };
        worst = worst.max(result);
    }
    Ok(Some(worst == Some(TestResult::Passed)))
}

/// What stands between work and its proof.
#[derive(Debug)]
pub enum Gap {
    Gate(String),
    Criterion(String),
    /// No gate applies, but this command last failed on the tree.
    Command(Box<Evidence>),
}

/// The proof that evidence on `tree` gives of work that changes `paths`. `None` if no gate applies.
pub fn on_tree(
    store: &Store,
    view: &View<'_>,
    policy: &Policy,
    card: &Card,
    paths: &[RepoPath],
    tree: &Sha,
) -> Result<Result<Option<Proof>, Gap>> {
    let (required, mut gates) = (policy.gates_for(paths, &card.criteria), BTreeMap::new());
    for &(name, gate) in &required {
        let Some((id, true)) = outcome(view, tree, name, gate)? else {
            return Ok(Err(Gap::Gate(name.to_owned())));
        };
        gates.insert(name.to_owned(), id);
    }
    for criterion in &card.criteria {
        if ticks(store, view, policy, Some(tree), criterion)? == Some(false) {
            return Ok(Err(Gap::Criterion(criterion.clone())));
        }
    }
    if gates.is_empty() {
        let mut last = BTreeMap::new();
        for (_, run) in
            view.evidence(tree)?.into_iter().rev().filter(|(_, run)| run.stage != Stage::Base)
        {
            last.insert(run.command.clone(), run);
        }
        return Ok(last
            .into_values()
            .find(|run| !run.passed)
            .map_or(Ok(None), |run| Err(Gap::Command(Box::new(run)))));
    }
    let is_touched = |path: &&RepoPath| {
        **path == *policy::FILE || required.iter().any(|(_, gate)| gate.depends_on(path))
    };
    Ok(Ok(Some(Proof {
        tree: tree.clone(),
        gates,
        touched: paths.iter().filter(is_touched).take(100).cloned().collect(),
    })))
}

/// As [`on_tree`], for the tree of the work's head.
pub fn recorded(
    repo: &Repo,
    store: &Store,
    view: &View<'_>,
    policy: &Policy,
    card: &Card,
    work: &Work,
) -> Result<Result<Option<Proof>, Gap>> {
    // A clone without the head cannot name its tree, and no evidence is on the empty one.
    let tree = known(repo.commit(oid(&work.head)))?.map_or(repo.empty_tree(), |head| head.tree);
    on_tree(store, view, policy, card, &paths(repo, work)?, &sha(tree))
}

/// What a confirmed card's policy required and its record lacks. A requirement counts if the
/// trunk had it both when the work began and when it landed.
pub fn fault(repo: &Repo, view: &View<'_>, card: &Card) -> Result<Option<String>> {
    let (Some(submission), Some(observed)) = (&card.submission, &card.observation) else {
        return Ok(None);
    };
    let Some(work) = view.work(&submission.id)? else { return Ok(None) };
    let landing = repo.commit(oid(&observed.seen.commit))?;
    let began = work
        .floor
        .as_ref()
        .map(oid)
        .filter(|&floor| repo.commit(floor).is_ok())
        .or(landing.parent());
    let policy = |commit: Option<_>| {
        commit.and_then(|commit| policy_at(repo, commit, "the trunk").ok()?).unwrap_or_default()
    };
    // After a fast-forward the landing's parent may be the card's own commit, with its own policy.
    let is_own = |commit| work.commits.iter().any(|own| own.sha == sha(commit));
    let before = if landing.parent().is_some_and(is_own) { began } else { landing.parent() };
    let (first, last) = (policy(began), policy(before));
    if let Some(lack) = card.lacks(if first.review.required { &last } else { &first }) {
        return Ok(Some(lack.into()));
    }
    let paths = known(paths(repo, &work))?.unwrap_or_default();
    let required = last.gates_for(&paths, &[]);
    for (name, gate) in first
        .gates_for(&paths, &[])
        .into_iter()
        .filter(|(name, _)| required.iter().any(|(still, _)| still == name))
    {
        let Some((proof, id)) =
            submission.proof.as_ref().and_then(|proof| Some((proof, proof.gates.get(name)?)))
        else {
            return Ok(Some(format!("it has no evidence for gate {name}")));
        };
        let definitions = [Some(gate), last.gate(name).ok().map(|(_, gate)| gate)]
            .map(|gate| gate.map(Gate::definition));
        let is_changed = definitions[0] != definitions[1];
        let holds = view.evidence(&proof.tree)?.iter().any(|(found, run)| {
            found == id
                && run.passed
                && run.stage != Stage::Base
                && run.gate.as_deref() == Some(name)
                && (is_changed || run.definition == definitions[0])
        });
        if !holds || !is_of_this_work(repo, view, card, &proof.tree, &work)? {
            return Ok(Some(format!("its evidence for gate {name} is not a pass of this work")));
        }
        let fails_first = |gate: &Gate| !gate.fail_first.is_empty();
        let is_on_base = |(_, run): &(EventId, Evidence)| {
            run.passed && run.stage == Stage::Base && run.gate.as_deref() == Some(name)
        };
        if fails_first(gate)
            && last.gate(name).is_ok_and(|(_, gate)| fails_first(gate))
            && !view.evidence(&proof.tree)?.iter().any(is_on_base)
        {
            return Ok(Some(format!("nothing shows that its tests fail first in gate {name}")));
        }
    }
    Ok(None)
}

/// Whether `tree` is that of a head with the work's change, or of the landing, as far as this clone can tell.
fn is_of_this_work(
    repo: &Repo,
    view: &View<'_>,
    card: &Card,
    tree: &Sha,
    work: &Work,
) -> Result<bool> {
    for record in view.course(&card.id)? {
        let commit = match &record.event.action {
            crate::model::Action::Observe(seen) => {
                Some(&seen.commit).filter(|commit| repo.commit(oid(commit)).is_ok())
            }
            action => {
                action.work().filter(|other| other.print == work.print).map(|other| &other.head)
            }
        };
        if let Some(commit) = commit
            && known(repo.commit(oid(commit)))?.is_none_or(|commit| sha(commit.tree) == *tree)
        {
            return Ok(true);
        }
    }
    Ok(false)
}
