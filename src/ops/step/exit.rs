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
    let trunk = board.project.require_trunk()?;
    match board.store.read(|view| WorkFinder::new(&board.project, view, &trunk).work(card)) {
        Err(error) if error.code == Code::NoWork => Ok(Vec::new()),
        work => paths_of(&board.project.repo, &work?),
    }
}

/// Of the card's `own` paths, those that were changed against a role that blocks.
///
/// Any move begins the next role at the present commit, so this one is judged now or never.
pub(super) fn beyond(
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

pub(super) fn missing(
    board: &Board,
    policy: &Policy,
    card: &Card,
    place: &CurrentStep<'_>,
) -> Result<Vec<Missing>> {
    let Some(step) = place.step() else { return Ok(Vec::new()) };
    let (repo, role) = (&board.project.repo, role(board, policy, card)?);
    let (head, mut lacks) = (repo.head()?.commit, Vec::new());

    let is_strict = role.is_some() || !step.gates.is_empty();
    let status = gates::status(policy, repo)?
        .without_untracked(|path| !is_strict && !step.produces.matches(path));
    let loose = [status.changed(), status.untracked()].concat();
    lacks.extend(
        (!loose.is_empty()).then(|| format!("a commit of the changes to {}", some_of(loose))),
    );

    let is_judged = role.is_some() || !step.produces.is_empty();
    let own = if is_judged { own_paths(board, card)? } else { Vec::new() };
    let mut produced = Vec::new();
    for path in own.iter().filter(|path| step.produces.matches(path)) {
        let entry = head.map(|head| repo.entry(head, path)).transpose()?.flatten();
        produced.extend(entry.map(|_| path.clone()));
    }
    let to_produce = unmatched(&step.produces, &produced);
    lacks.extend(to_produce.map(|pattern| format!("a commit that adds or changes {pattern}")));

    if let Some(role) = role {
        let (name, beyond) = (&role.name, some_of(beyond(board, policy, &role, &own)?));
        let undo = || format!("a revert of the changes to {beyond}, which a {name} may not write");
        lacks.extend((!beyond.is_empty()).then(undo));
    }

    // Nothing precedes the first step, so what that requires is asked for here too.
    let entered = place.workflow.steps.get(place.position + 1);
    for step in (place.position == 0).then_some(step).into_iter().chain(entered) {
        if !step.requires.is_empty() {
            let files = changed(board, None, head)?;
            let required = |pattern| format!("{pattern}, which step {} requires", step.name);
            lacks.extend(unmatched(&step.requires, &files).map(required));
        }
    }

    let mut missing: Vec<_> = lacks.into_iter().map(|text| Missing { text, gate: None }).collect();
    let tree = sha(head
        .map(|head| repo.commit(head))
        .transpose()?
        .map_or(repo.empty_tree(), |head| head.tree));
    let runs = board.store.read(|view| runs_on(repo, view, &tree, &[]))?;
    for name in &step.gates {
        let (name, gate) = policy.gate(name)?;
        let text = match runs.latest(name, gate).map(|run| &run.evidence) {
            Some(run) if run.passed => continue,
            Some(run) => {
                format!("a pass of gate {name}, which last failed: {}", run.summary())
            }
            None => format!("a pass of gate {name}"),
        };
        missing.push(Missing { text, gate: Some(name.to_owned()) });
    }
    Ok(missing)
}
