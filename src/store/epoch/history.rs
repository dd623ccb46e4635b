//! Reading a whole log straight from git, without the index.

use crate::error::Result;
use crate::git::{Oid, Repo};
use crate::model::message::Trailers;
use crate::store::log::{fold_order_until, read_commit};

/// The commits up to `tip`, in the order in which they are folded.
pub fn fold_order(repo: &Repo, tip: Oid) -> Result<Vec<Oid>> {
    fold_order_until(repo, tip, |_| Ok(false))
}

pub fn trailers_of(repo: &Repo, commit: Oid) -> Result<Trailers> {
    Ok(Trailers::parse(&read_commit(repo, commit)?.message))
}

pub fn greatest_trailers(repo: &Repo, commits: &[Oid]) -> Result<Trailers> {
    commits.iter().try_fold(Trailers::default(), |greatest, &commit| {
        Ok(greatest.max(trailers_of(repo, commit)?))
    })
}
