//! Reading a whole log straight from git, without the index.

use crate::error::Result;
use crate::git::{Oid, OidSet, Repo};
use crate::model::message::Trailers;

/// The commits up to `tip`, in the order in which they are folded.
pub fn fold_order(repo: &Repo, tip: Oid) -> Result<Vec<Oid>> {
    let mut order = Vec::new();
    let mut seen = OidSet::default();
    let mut stack = vec![(tip, false)];
    while let Some((id, are_parents_listed)) = stack.pop() {
        if are_parents_listed {
            order.push(id);
        } else if seen.insert(id) {
            let (parents, _) = repo.parents_and_message(id)?;
            stack.push((id, true));
            stack.extend(parents.into_iter().rev().map(|parent| (parent, false)));
        }
    }
    Ok(order)
}

pub fn trailers_of(repo: &Repo, commit: Oid) -> Result<Trailers> {
    let (_, message) = repo.parents_and_message(commit)?;
    Ok(Trailers::parse(&message))
}

pub fn greatest_trailers(repo: &Repo, commits: &[Oid]) -> Result<Trailers> {
    commits.iter().try_fold(Trailers::default(), |greatest, &commit| {
        Ok(greatest.max(trailers_of(repo, commit)?))
    })
}
