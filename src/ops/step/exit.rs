//! What keeps a card from leaving its step. Nothing here runs a command.

use serde::Serialize;

use super::{CurrentStep, Role, role};
use crate::attribution::WorkFinder;
use crate::error::{Code, Result, none_if_unknown};
use crate::evidence::runs_on;
use crate::git::{Oid, oid, sha};
use crate::model::drift::Mode;
use crate::model::glob::Globs;
use crate::model::policy::Policy;
use crate::model::text::some_of;
use crate::model::{Card, RepoPath};
use crate::observe::confirmation::paths_of;
use crate::ops::{Board, gates};

#[derive(Debug, Serialize)]
pub struct Missing {
    pub text: String,
    /// The gate that has yet to pass, if that is what is missing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gate: Option<String>,
}

/// The patterns that match none of `paths`.
fn unmatched<'a>(globs: &'a Globs, paths: &'a [RepoPath]) -> impl Iterator<Item = &'a String> {
    globs.patterns().iter().filter(|&pattern| {
        !Globs::try_from(vec![pattern.clone()])
            .is_ok_and(|one| paths.iter().any(|path| one.matches(path)))
    })
}

fn changed(board: &Board, from: Option<Oid>, to: Option<Oid>) -> Result<Vec<RepoPath>> {
    let edits = to.map(|to| board.project.repo.diff(from, to)).transpose()?.unwrap_or_default();
    Ok(edits.into_iter().map(|edit| edit.path).collect())
}

/// The paths that the card's commits change.
pub(super) fn own_paths(board: &Board, card: &Card) -> Result<Vec<RepoPath>> {
    match board.store.read(|view| WorkFinder::new(&board.project, view).work(card)) {
        Err(error) if error.code == Code::NoWork => Ok(Vec::new()),
        work => paths_of(&board.project.repo, &work?),
    }
}

/// Of the card's `own` paths, those that changed during this step and that its role may not write.
/// There are none if the policy only warns about scope.
///
/// The next step's role answers only for later commits, so these must be found before any move.
pub(super) fn written_against_role(
    board: &Board,
    policy: &Policy,
    role: &Role,
    own: &[RepoPath],
) -> Result<Vec<RepoPath>> {
    if policy.checks.scope.mode.is_some_and(|mode| mode <= Mode::Warn) {
        return Ok(Vec::new());
    }
    let since = changed(board, role.since.as_ref().map(oid), board.project.repo.head()?.commit);
    let mut paths = none_if_unknown(since)?.unwrap_or_default();
    paths.retain(|path| own.contains(path) && !role.writes.matches(path));
    Ok(paths)
}

/// All that the card needs before it can leave its current step.
pub(super) fn missing(
    board: &Board,
    policy: &Policy,
    card: &Card,
    current: &CurrentStep<'_>,
) -> Result<Vec<Missing>> {
    let Some(step) = current.step() else { return Ok(Vec::new()) };
    let repo = &board.project.repo;
    let role = role(board, policy, card)?;
    let head = repo.head()?.commit;
    let mut lacks = Vec::new();

    // Any untracked file matters to a role or a gate. Otherwise only what the step produces does.
    let is_strict = role.is_some() || !step.gates.is_empty();
    let status = gates::status(policy, repo)?
        .without_untracked(|path| !is_strict && !step.produces.matches(path));
    let uncommitted = [status.changed(), status.untracked()].concat();
    if !uncommitted.is_empty() {
        lacks.push(format!("a commit of the changes to {}", some_of(uncommitted)));
    }

    let needs_paths = role.is_some() || !step.produces.is_empty();
    let own = if needs_paths { own_paths(board, card)? } else { Vec::new() };
    let mut produced = Vec::new();
    for path in own.iter().filter(|path| step.produces.matches(path)) {
        if let Some(head) = head
            && repo.entry(head, path)?.is_some()
        {
            produced.push(path.clone());
        }
    }
    let to_produce = unmatched(&step.produces, &produced);
    lacks.extend(to_produce.map(|pattern| format!("a commit that adds or changes {pattern}")));

    if let Some(role) = role {
        let forbidden = written_against_role(board, policy, &role, &own)?;
        if !forbidden.is_empty() {
            let paths = some_of(forbidden);
            let name = &role.name;
            lacks.push(format!("a revert of the changes to {paths}, which a {name} may not write"));
        }
    }

    // No move enters the first step, so what it requires is checked on leaving it.
    let first_entered = if current.position == 0 { 0 } else { current.position + 1 };
    for step in current.workflow.steps.iter().take(current.position + 2).skip(first_entered) {
        if !step.requires.is_empty() {
            let files = changed(board, None, head)?;
            let required = |pattern| format!("{pattern}, which step {} requires", step.name);
            lacks.extend(unmatched(&step.requires, &files).map(required));
        }
    }

    let mut missing: Vec<_> = lacks.into_iter().map(|text| Missing { text, gate: None }).collect();
    missing.extend(missing_passes(board, policy, &step.gates, head)?);
    Ok(missing)
}

/// Those of `gates` whose latest run on the tree of `head` is not a pass.
fn missing_passes(
    board: &Board,
    policy: &Policy,
    gates: &[String],
    head: Option<Oid>,
) -> Result<Vec<Missing>> {
    let repo = &board.project.repo;
    let tree = match head {
        Some(head) => repo.commit(head)?.tree,
        None => repo.empty_tree(),
    };
    let runs = board.store.read(|view| runs_on(repo, view, &sha(tree), &[]))?;
    let mut missing = Vec::new();
    for name in gates {
        let (name, gate) = policy.gate(name)?;
        let text = match runs.latest(name, gate).map(|run| &run.evidence) {
            Some(run) if run.passed => continue,
            Some(run) => format!("a pass of gate {name}, which last failed: {}", run.summary()),
            None => format!("a pass of gate {name}"),
        };
        missing.push(Missing { text, gate: Some(name.to_owned()) });
    }
    Ok(missing)
}
