//! Whether the trunk is known to fail a gate.

use crate::error::Result;
use crate::evidence::runs_on;
use crate::git::{Oid, sha};
use crate::ops::Board;
use crate::ops::gates::Recorded;

/// The recorded run that shows a gate failing on `tip`, if that is the last word on it.
pub fn red_run(board: &Board, tip: Oid) -> Result<Option<Recorded>> {
    let policy = board.project.policy()?;
    if policy.gates.is_empty() {
        return Ok(None);
    }
    let repo = &board.project.repo;
    let tree = sha(repo.commit(tip)?.tree);
    let runs = board.store.read(|view| runs_on(repo, view, &tree, &[]))?;
    let red = policy.gates().find_map(|(name, gate)| runs.failure_as_trunk(name, gate));
    Ok(red.map(|run| Recorded::among(&runs, run.id.clone(), run.evidence.clone())))
}
