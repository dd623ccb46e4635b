//! Making unpublished commits fit to push: signed if the user signs, and none oversized.
//!
//! Signing each write would start two programs, and perhaps a prompt, in every command and hook. So
//! commits are written unsigned, and replaced by signed copies just before they leave the clone.
//! Events never name a board commit, so the copies fold to the same board.

use super::log::{self, fold_order_until};
use super::opened::Store;
use super::transaction::Author;
use crate::error::Result;
use crate::git::{Network, Oid, OidMap, Repo, Signature};

fn should_sign(repo: &Repo) -> bool {
    repo.config_flag("board.gpgSign").or_else(|| repo.config_flag("commit.gpgSign")) == Some(true)
}

/// Commits and their copies.
#[derive(Default)]
struct Copies(OidMap<Oid, Oid>);

impl Copies {
    fn of(&self, commit: Oid) -> Oid {
        self.0.get(&commit).copied().unwrap_or(commit)
    }

    /// Copies `id` if it is oversized, if a parent was copied, or if it lacks a signature that
    /// `signing` asks for.
    fn add(&mut self, repo: &Repo, id: Oid, signing: Option<Network>) -> Result<()> {
        let commit = log::read_commit(repo, id)?;
        let parents: Vec<_> = commit.parents.iter().map(|&parent| self.of(parent)).collect();
        let mut copy = id;
        if commit.is_oversized {
            copy = repo.write_commit(&parents, &Signature::nobody(), &log::stand_in(id))?;
        } else if parents != commit.parents {
            copy = repo.rewrite_commit(id, repo.tree_of(id)?, &parents, &commit.message)?;
        }
        if let Some(network) = signing
            && !repo.is_signed(copy)?
        {
            copy = repo.signed_copy(copy, &parents, network)?;
        }
        self.0.insert(id, copy);
        Ok(())
    }
}

impl Store {
    /// `tip`, or a copy of it that is fit to push. `published` are commits that remotes have.
    pub fn fit_to_push(&self, tip: Oid, published: &[Oid], network: Network) -> Result<Oid> {
        Ok(self.copy_unpublished(tip, published, network)?.of(tip))
    }

    /// As [`Self::fit_to_push`], for the log itself, which then continues from the copy. Returns
    /// `None` if the log has meanwhile been rewritten or joined with another.
    pub fn prepare_push(
        &mut self,
        author: &Author,
        tip: Oid,
        published: &[Oid],
        network: Network,
    ) -> Result<Option<Oid>> {
        // A signer may be slow, so other writers are not kept waiting for it.
        let mut copies = self.copy_unpublished(tip, published, network)?;
        let prepared = copies.of(tip);
        if prepared == tip {
            return Ok(Some(tip));
        }
        let repo = self.repo.clone();
        self.advance(author, |writer, log, latest| {
            let mut written_since = Vec::new();
            let mut next = latest;
            while let Some(id) = next.filter(|&id| id != tip) {
                let [parent] = log.get(id)?.parents[..] else { return Ok((None, None)) };
                written_since.push(id);
                next = Some(parent);
            }
            let Some(latest) = latest else { return Ok((None, None)) };
            for id in written_since.into_iter().rev() {
                copies.add(&repo, id, None)?;
            }
            writer.replay(log, Some(copies.of(latest)))?;
            Ok((Some((copies.of(latest), "prepare to push".into())), Some(prepared)))
        })
    }

    fn copy_unpublished(&self, tip: Oid, published: &[Oid], network: Network) -> Result<Copies> {
        let unpublished = self.read(|view| {
            let number = |id| Ok(view.position(id)?.map(|position| position.number));
            let numbers = published.iter().map(|&id| number(id)).collect::<Result<Vec<_>>>()?;
            let last_published = numbers.into_iter().flatten().max().unwrap_or(0);
            let is_published = |id| Ok(number(id)?.is_some_and(|at| at <= last_published));
            fold_order_until(&self.repo, tip, is_published)
        })?;
        let signing = should_sign(&self.repo).then_some(network);
        let mut copies = Copies::default();
        for id in unpublished {
            copies.add(&self.repo, id, signing)?;
        }
        Ok(copies)
    }
}
