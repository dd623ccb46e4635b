//! Whether the trunk is known to fail a gate.

use crate::error::Result;
use crate::evidence::runs_on;
use crate::git::{Oid, sha};
use crate::model::gate::Gate;
use crate::ops::Board;
use crate::ops::gates::Recorded;
use crate::project::Project;
use crate::store::View;

/// The recorded run that shows a gate failing on `tip`, if that is the last word on it.
pub fn red_run(board: &Board, tip: Oid) -> Result<Option<Recorded>> {
    board.store.read(|view| red_run_in(&board.project, view, tip))
}

/// As [`red_run`], inside a read or a write.
pub fn red_run_in(project: &Project, view: &View<'_>, tip: Oid) -> Result<Option<Recorded>> {
    let policy = project.policy()?;
    if policy.gates.is_empty() {
        return Ok(None);
    }
    first_failure(project, view, tip, policy.gates())
}

/// As [`red_run`], for one gate.
pub fn red_run_of(board: &Board, tip: Oid, gate: &str) -> Result<Option<Recorded>> {
    let policy = board.project.policy()?;
    board.store.read(|view| {
        first_failure(&board.project, view, tip, policy.gates().filter(|(name, _)| *name == gate))
    })
}

fn first_failure<'a>(
    project: &Project,
    view: &View<'_>,
    tip: Oid,
    mut gates: impl Iterator<Item = (&'a str, &'a Gate)>,
) -> Result<Option<Recorded>> {
    let repo = &project.repo;
    let tree = sha(repo.commit(tip)?.tree);
    let runs = runs_on(repo, view, &tree, &[])?;
    let red = gates.find_map(|(name, gate)| runs.failure_as_trunk(name, gate));
    Ok(red.map(|run| Recorded::among(&runs, run.id.clone(), run.evidence.clone())))
}
