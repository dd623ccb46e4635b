//! Choosing the trunk for every clone, as `init --trunk` does.

use super::{Board, WarnOnError, sync};
use crate::error::{Code, Error, Result};
use crate::git::{self, Network, Repo};
use crate::model::fold::BoardSettings;
use crate::model::{Action, TrunkRemote};
use crate::project::{Project, Trunk, describe_remote};

/// What `--trunk` names.
pub struct Choice {
    /// None leaves the trunk on the remote that it is on.
    remote: Option<String>,
    branch: String,
}

fn no_such_branch(name: &str) -> Error {
    Error::new(Code::InvalidInput, format!("there is no branch {name:?}"))
        .hint("`git branch --all` lists them")
}

impl Choice {
    /// Reads `BRANCH` or `REMOTE/BRANCH`. Either part may have slashes of its own.
    pub fn parse(repo: &Repo, name: &str) -> Result<Self> {
        let mut splits = name.rmatch_indices('/').map(|(at, _)| (&name[..at], &name[at + 1..]));
        let (remote, branch) = match splits.find(|(remote, _)| repo.has_remote(remote)) {
            Some((remote, branch)) => (Some(remote.to_owned()), branch),
            None => (None, name),
        };
        if !git::is_valid_name(branch) {
            return Err(no_such_branch(name));
        }
        Ok(Self { remote, branch: branch.to_owned() })
    }

    fn remote(&self, project: &Project, settings: &BoardSettings) -> Result<Option<TrunkRemote>> {
        let named = self.remote.as_ref().map(|remote| describe_remote(&project.repo, remote));
        Ok(named.or(settings.remote.clone()).or(project.upstream()?))
    }

    /// Fetches the branch, which may be new on the remote, and fails if there is none.
    pub fn fetch_and_check(&self, board: &mut Board) -> Result<()> {
        let repo = board.project.repo.clone();
        let recorded = board.store.read(|view| view.settings())?;
        let remote = self.remote(&board.project, &recorded)?;
        let is_elsewhere = remote.as_ref().is_some_and(|remote| remote.address.is_some());
        let settings = BoardSettings { trunk: Some(self.branch.clone()), remote, ..recorded };
        let Some(trunk) = Trunk::find(&repo, &settings)? else {
            return Err(Trunk::lacking_remote(&repo, &settings).unwrap_or_else(Trunk::missing));
        };
        let fetched = sync::fetch_trunk(board, &trunk, Network::Attended);
        let is_fetched = repo.read_ref(&trunk.ref_name())?.is_some();
        // A local branch may be about to be pushed, though hardly to somebody else's repository.
        let is_local = repo.branch_tip(&self.branch)?.is_some()
            || repo.head()?.branch.as_ref() == Some(&self.branch);
        if !is_fetched && (is_elsewhere || !is_local) {
            return Err(match fetched {
                Err(unreachable) if unreachable.code == Code::Remote => unreachable,
                _ if is_elsewhere => no_such_branch(&trunk.name()),
                _ => no_such_branch(&self.branch),
            });
        }
        if is_fetched {
            fetched.warn_on_error(board);
        }
        Ok(())
    }

    /// The event that records it, unless it has been chosen already.
    pub fn record(&self, project: &Project, settings: &BoardSettings) -> Result<Option<Action>> {
        let remote = self.remote(project, settings)?;
        let is_same = settings.trunk.as_ref() == Some(&self.branch) && settings.remote == remote;
        if is_same && settings.is_chosen {
            return Ok(None);
        }
        Ok(Some(Action::Trunk {
            branch: self.branch.clone(),
            remote,
            found: false,
            over: settings.stamp.clone(),
        }))
    }
}
