//! Which branch is the trunk, and where this clone keeps its copy.

use crate::error::{Code, Error, Result, none_if_unknown};
use crate::git::{self, Oid, Repo};

const USUAL_NAMES: [&str; 4] = ["main", "master", "trunk", "develop"];

/// The branch on which work counts as landed, and where this clone's copy of it points.
#[derive(Clone, Debug)]
pub struct Trunk {
    pub branch: String,
    /// The remote whose branch counts. Without one, the local branch does.
    pub remote: Option<String>,
    /// None before its first commit, or its first fetch.
    pub tip: Option<Oid>,
}

/// The board's remote: `board.remote`, else `origin`, else the one that a usual trunk follows, else the first.
pub fn board_remote(repo: &Repo) -> Option<String> {
    if let Some(chosen) = repo.config("board.remote") {
        return Some(chosen);
    }
    let remotes = repo.remotes();
    let followed =
        USUAL_NAMES.iter().filter_map(|name| repo.config(&format!("branch.{name}.remote")));
    let mut preferred = ["origin".to_owned()].into_iter().chain(followed);
    preferred.find(|name| remotes.contains(name)).or(remotes.into_iter().next())
}

impl Trunk {
    /// The trunk that the board records, else the one that the repository suggests.
    pub fn find(repo: &Repo, recorded: Option<&str>) -> Result<Option<Self>> {
        // A mirror's branches are the remote's own.
        let remote = board_remote(repo).filter(|name| {
            !repo
                .config_all(&format!("remote.{name}.fetch"))
                .iter()
                .any(|spec| spec.ends_with("refs/*:refs/*"))
        });
        let branch = match recorded.filter(|name| git::is_valid_name(name)) {
            Some(branch) => Some(branch.to_owned()),
            None => suggest(repo, remote.as_deref())?,
        };
        let Some(branch) = branch else { return Ok(None) };
        let mut trunk = Self { branch, remote, tip: None };
        trunk.tip = repo.read_ref(&trunk.ref_name())?;
        Ok(Some(trunk))
    }

    pub fn missing() -> Error {
        Error::new(Code::NoTrunk, "cannot tell which branch is the trunk")
            .hint("name it with `git board init --trunk BRANCH`")
    }

    pub fn ref_name(&self) -> String {
        let folder = if self.remote.is_some() { "remotes" } else { "heads" };
        format!("refs/{folder}/{}", self.name())
    }

    /// Whether its reflog says that this clone's copy has ever had `commit`.
    pub fn once_had(&self, repo: &Repo, commit: Oid) -> Result<bool> {
        if repo.commit(commit).is_err() {
            return Ok(false);
        }
        let log = repo.reflog(&self.ref_name())?.unwrap_or_default();
        let tips: Vec<_> =
            log.iter().map(|entry| entry.new).filter(|&tip| repo.commit(tip).is_ok()).collect();
        Ok(none_if_unknown(repo.range(&[commit], &tips))?
            .is_some_and(|unseen| unseen.commits.is_empty()))
    }

    /// What fetches it, if it is a remote's.
    pub fn refspec(&self) -> Option<String> {
        self.remote.as_ref().map(|_| format!("+refs/heads/{}:{}", self.branch, self.ref_name()))
    }

    /// As people write it: `origin/main`, or `main`.
    pub fn name(&self) -> String {
        match &self.remote {
            Some(remote) => format!("{remote}/{}", self.branch),
            None => self.branch.clone(),
        }
    }
}

fn suggest(repo: &Repo, remote: Option<&str>) -> Result<Option<String>> {
    let mut folders = vec!["refs/heads/".to_owned()];
    if let Some(remote) = remote {
        let folder = format!("refs/remotes/{remote}/");
        if let Some(target) = repo.read_symbolic(&format!("{folder}HEAD"))?
            && repo.read_ref(&target)?.is_some()
        {
            return Ok(target.strip_prefix(&folder).map(str::to_owned));
        }
        folders.insert(0, folder);
    }
    let head = repo.head()?;
    if repo.workdir().is_none() && head.commit.is_some() && head.branch.is_some() {
        return Ok(head.branch);
    }
    let default = repo.config("init.defaultBranch");
    for folder in &folders {
        for name in default.as_deref().into_iter().chain(USUAL_NAMES) {
            if repo.read_ref(&format!("{folder}{name}"))?.is_some() {
                return Ok(Some(name.to_owned()));
            }
        }
    }
    // A clone of one branch, as CI makes, has that branch as its only one too.
    let fetched = folders.len() > 1 && !repo.list_refs(&folders[0])?.is_empty();
    let branches = repo.branches()?;
    Ok(head.branch.filter(|current| !fetched && branches.iter().all(|branch| branch == current)))
}
