//! Worktrees for cards: making one, moving one up to the trunk, and pruning those that are finished.

use std::path::PathBuf;

use serde::Serialize;

use super::{Board, git_hook, start};
use crate::audit::Trunk;
use crate::audit::landing::Judge;
use crate::error::{Code, Context, Error, Result};
use crate::git::{Oid, Repo, sha};
use crate::model::{Action, Card, Sha, Verdict, token};
use crate::store::{Author, worktree};

/// The branches that `start --worktree` makes begin with this.
const PREFIX: &str = "card/";

/// A worktree that does not exist yet. It is named first, so that the claim can be its own.
pub(super) struct Seat {
    name: String,
}

fn tip(trunk: Option<&Trunk>) -> Result<Oid> {
    let trunk = trunk.ok_or_else(Trunk::missing)?;
    trunk.tip.ok_or_else(|| {
        Error::new(Code::NoTrunk, format!("the trunk, {}, has no commit here", trunk.name()))
            .hint("commit or fetch it first")
    })
}

impl Seat {
    pub fn new(board: &Board) -> Result<Self> {
        Ok(Self { name: token(&[b"seat", &board.observer()?.entropy]) })
    }

    pub fn author(&self, board: &Board, trunk: Option<&Trunk>) -> Result<Author> {
        Ok(Author {
            worktree: Some(self.name.clone()),
            origin: Some(sha(tip(trunk)?)),
            ..board.observer()?
        })
    }

    /// A branch that no earlier attempt at the card has used.
    pub fn branch(&self, board: &Board, card: &Card) -> Result<String> {
        let (earlier, mut n) = (card.claim.is_some() || card.attempt.is_some(), 0);
        loop {
            let suffix = if n == 0 && !earlier {
                String::new()
            } else {
                format!("-{}", &token(&[self.name.as_bytes(), &[n]])[..4])
            };
            let branch = format!("{PREFIX}{}{suffix}", card.id);
            if board.repo.branch_tip(&branch)?.is_none() && !path_for(&board.repo, &branch).exists()
            {
                return Ok(branch);
            }
            n = n.wrapping_add(1);
        }
    }

    /// Makes the worktree for a claim that has been won. If that fails, the card is given back.
    pub fn build(self, board: &Board, trunk: Option<&Trunk>, card: &Card) -> Result<PathBuf> {
        let branch = card.claim.as_ref().and_then(|claim| claim.branch.clone()).unwrap_or_default();
        let path = path_for(&board.repo, &branch);
        let build = || {
            // Git's own fetches, and its other `worktree add`s, trip over a half-made worktree.
            let add = || board.repo.add_worktree(&path, &branch, tip(trunk)?);
            let repo = board.store.in_network_turn(add)?;
            worktree::give_name(&repo, &self.name)?;
            board.begin_work(&repo, card, trunk)
        };
        if let Err(error) = build() {
            let release = Action::Release {
                over: card.stamp.clone(),
                reason: Some("its worktree could not be made".into()),
                failed: false,
            };
            board.aside(board.write(|transaction| transaction.push(&card.id, release.clone())));
            if let Some(link) = board.shared_link()? {
                board.aside(git_hook::send_along(board, &link));
            }
            return Err(error);
        }
        Ok(path)
    }
}

/// `board.worktrees`, or else a folder beside the repository.
fn path_for(repo: &Repo, branch: &str) -> PathBuf {
    let common = &repo.main_git_dir();
    let home = if common.ends_with(".git") || common.ends_with(".bare") {
        common.parent().unwrap_or(common)
    } else {
        common
    };
    let folder = repo
        .config("board.worktrees")
        .map_or_else(|| home.with_added_extension("worktrees"), |folder| home.join(folder));
    folder.join(branch.trim_start_matches(PREFIX))
}

#[derive(Debug, Serialize)]
pub struct Aligned {
    pub base: String,
    pub head: Sha,
    pub moved: bool,
}

/// Fast-forwards this worktree to the trunk, or to `base`. It never merges or rebases.
pub fn align(board: &Board, base: Option<&str>) -> Result<Aligned> {
    if let (None, Some(link)) = (base, board.shared_link()?) {
        board.aside(start::fetch(board, &link));
    }
    let (repo, trunk) = (&board.repo, board.trunk()?);
    let (base, target) = match base {
        Some(name) => {
            let unknown = || {
                Error::new(Code::InvalidInput, format!("{name:?} names no commit in this clone"))
                    .hint("`git branch --all` lists the branches")
            };
            (name.to_owned(), repo.resolve(name).ok_or_else(unknown)?)
        }
        None => (trunk.as_ref().map(Trunk::name).unwrap_or_default(), tip(trunk.as_ref())?),
    };
    if let Some(head) = repo.head()?.commit {
        if repo.reaches(head, target)? {
            return Ok(Aligned { base, head: sha(head), moved: false });
        }
        if !repo.reaches(target, head)? {
            return Err(Error::new(
                Code::Diverged,
                format!("this worktree has commits that {base} lacks, so it cannot fast-forward"),
            )
            .hint(format!(
                "merge or rebase it yourself, or begin afresh with `git switch -c BRANCH {base}`"
            )));
        }
    }
    repo.fast_forward(target).map_err(|error| {
        error.hint("nothing has moved; commit or stash your changes, then try again")
    })?;
    Ok(Aligned { base, head: sha(target), moved: true })
}

#[derive(Debug, Serialize)]
pub struct Pruned {
    pub path: PathBuf,
    /// Why it stays.
    pub kept: Option<&'static str>,
}

/// Removes the worktrees, and their branches, that `start --worktree` made for cards that are finished.
pub fn prune(board: &Board, dry_run: bool) -> Result<Vec<Pruned>> {
    let (repo, trunk) = (&board.repo, board.trunk()?);
    let mut results = Vec::new();
    for tree in repo.worktrees()?.into_iter().skip(1).filter(|tree| tree.path.exists()) {
        let id = tree.branch.as_deref().and_then(|branch| branch.strip_prefix(PREFIX)?.get(..10));
        if !id.is_some_and(|id| board.card(id).is_ok_and(|card| card.state.is_finished())) {
            continue;
        }
        let (other, tip) = (Repo::at(&tree.path)?, tip(trunk.as_ref())?);
        let (status, head) = (other.status()?, other.head()?.commit.unwrap_or(tip));
        let here = std::env::current_dir().cannot("read the current directory")?;
        let kept = if !status.changed().is_empty() || !status.untracked().is_empty() {
            Some("it has uncommitted or untracked files")
        } else if !board
            .store
            .read(|view| view.held_in(worktree::name(other.git_dir()).as_deref()))?
            .is_empty()
        {
            Some("it holds another card")
        } else if !repo.reaches(tip, head)?
            && Judge::new(repo, tip, board.progress())
                .heads(&[head])?
                .iter()
                .any(|(_, found)| found.verdict != Verdict::Landed)
        {
            Some("it has commits that have not landed")
        } else {
            here.starts_with(&tree.path).then_some("it is the current directory")
        };
        let is_refused = kept.is_none()
            && !dry_run
            && board.aside(board.store.in_network_turn(|| repo.remove_worktree(&tree))).is_none();
        let kept = kept.or(is_refused.then_some("git would not remove it"));
        results.push(Pruned { path: tree.path, kept });
    }
    Ok(results)
}

/// A test that inherits `GIT_DIR` and runs `git init` makes a checkout bare. Only a checkout has an index.
pub(super) fn tripwire(repo: &Repo) -> Option<Error> {
    let common = (repo.config_flag("core.bare") == Some(true)).then(|| repo.main_git_dir())?;
    let message = "core.bare has flipped to true in a repository that has a work tree, \
                   and git will refuse to work there";
    (common.ends_with(".git") && common.join("index").exists()).then(|| {
        Error::new(Code::Git, message).hint(format!(
            "cure it with `git config --file {} core.bare false`; \
             a `git init` that inherited GIT_DIR is the usual cause",
            common.join("config").display()
        ))
    })
}
