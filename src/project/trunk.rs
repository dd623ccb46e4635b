//! Which branch is the trunk, and where this clone keeps its copy.

use super::remotes::{self, USUAL_NAMES, board_remote};
use crate::error::{Code, Error, Result, none_if_unknown};
use crate::git::{self, Oid, Repo};
use crate::model::fold::BoardSettings;

/// The namespace of the trunk as we last fetched it, where other things can move its usual ref.
pub const FETCHED: &str = "refs/board-fetched/";

/// The branch on which work counts as landed, and where this clone's copy of it points.
#[derive(Clone, Debug)]
pub struct Trunk {
    pub branch: String,
    /// The remote whose branch counts. Without one, the local branch does.
    pub remote: Option<String>,
    /// None before its first commit, or its first fetch.
    pub tip: Option<Oid>,
}

impl Trunk {
    /// The trunk that the board records, else the one that the repository suggests. None if no
    /// branch is clearly the trunk, or if this clone has no remote for it.
    pub fn find(repo: &Repo, settings: &BoardSettings) -> Result<Option<Self>> {
        let remote = match &settings.remote {
            Some(recorded) => remotes::find_recorded(repo, recorded),
            None => board_remote(repo),
        };
        if remote.is_none()
            && settings.remote.as_ref().is_some_and(|remote| remote.address.is_some())
        {
            return Ok(None);
        }
        // A mirror's branches are the remote's own.
        let remote = remote.filter(|name| !remotes::is_mirrored(repo, name));
        let branch = match settings.trunk.clone().filter(|name| git::is_valid_name(name)) {
            Some(branch) => Some(branch),
            None => suggest(repo, remote.as_deref())?,
        };
        let Some(branch) = branch else { return Ok(None) };
        if settings.remote.is_none()
            && let Some((upstream, branch)) = remotes::forked_from(repo, &branch)?
        {
            return Self::on(repo, Some(upstream), branch).map(Some);
        }
        Self::on(repo, remote, branch).map(Some)
    }

    /// A branch of a remote, or a local one, as this clone has it.
    pub fn on(repo: &Repo, remote: Option<String>, branch: String) -> Result<Self> {
        let mut trunk = Self { branch, remote, tip: None };
        trunk.tip = repo.read_ref(&trunk.ref_name())?;
        if trunk.is_misled_by_pushes(repo) {
            trunk.tip = trunk.last_fetched(repo)?;
        } else if trunk.is_worked_on_in_mirror(repo) {
            trunk.tip = repo.read_ref(&format!("{FETCHED}{}", trunk.name()))?;
        }
        Ok(trunk)
    }

    /// A mirror's branch is the remote's, until somebody commits or merges on it in a worktree. Git
    /// begins its reflog then.
    fn is_worked_on_in_mirror(&self, repo: &Repo) -> bool {
        self.remote.is_none()
            && self.source(repo).is_some()
            && repo.reflog(&self.ref_name()).is_ok_and(|log| log.is_some_and(|log| !log.is_empty()))
    }

    /// Git moves a tracking ref after a push to any of a remote's push URLs, even a fork's.
    fn is_misled_by_pushes(&self, repo: &Repo) -> bool {
        self.remote.as_ref().is_some_and(|remote| repo.pushes_elsewhere(remote))
    }

    /// The tracking ref's newest value that came from a fetch.
    ///
    /// Only the reflog knows which those are. A fetch that finds the pushed commit leaves no entry
    /// there, so our own fetches also write a ref under [`FETCHED`].
    fn last_fetched(&self, repo: &Repo) -> Result<Option<Oid>> {
        let fetched = repo.read_ref(&format!("{FETCHED}{}", self.name()))?;
        let log = repo.reflog(&self.ref_name())?.unwrap_or_default();
        if log.is_empty() {
            return Ok(fetched.or(self.tip));
        }
        let newest = log.iter().rfind(|entry| !entry.is_push() || Some(entry.new) == fetched);
        // A clone's first value has no entry, and is what the first push replaced.
        let cloned = || repo.resolve(&format!("{}@{{{}}}", self.ref_name(), log.len()));
        Ok(newest.map(|entry| entry.new).or(fetched).or_else(cloned))
    }

    /// Why [`Self::find`] found none, if the reason is that this clone lacks the trunk's remote.
    pub fn lacking_remote(repo: &Repo, settings: &BoardSettings) -> Option<Error> {
        let recorded = settings.remote.as_ref()?;
        let address = recorded.address.as_ref()?;
        let branch = settings.trunk.as_ref()?;
        let is_lacking = remotes::find_recorded(repo, recorded).is_none();
        is_lacking.then(|| remotes::lacks_remote(repo, &recorded.name, address, branch))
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

    /// The remote to fetch it from and to land on: its own, or the one that this clone mirrors.
    pub fn source(&self, repo: &Repo) -> Option<String> {
        let mirrored = || repo.remotes().into_iter().find(|name| remotes::is_mirrored(repo, name));
        self.remote.clone().or_else(mirrored)
    }

    /// What fetches it from its [source](Self::source).
    pub fn refspecs(&self, repo: &Repo) -> Vec<String> {
        if self.is_worked_on_in_mirror(repo) {
            return vec![format!("+refs/heads/{0}:{FETCHED}{0}", self.branch)];
        }
        // In a mirror it is the user's own branch, which we only fast-forward.
        let force = if self.remote.is_some() { "+" } else { "" };
        let source = format!("{force}refs/heads/{}", self.branch);
        let mut refspecs = vec![format!("{source}:{}", self.ref_name())];
        if self.is_misled_by_pushes(repo) || self.remote.is_none() {
            refspecs.push(format!("+refs/heads/{}:{FETCHED}{}", self.branch, self.name()));
        }
        refspecs
    }

    /// The remotes that may have a card's branch. The first is the one to push it to.
    pub fn branch_remotes(&self, repo: &Repo, branch: &str) -> Vec<String> {
        remotes::branch_remotes(repo, self.remote.as_deref(), branch)
    }

    /// A card's branch as last fetched, from the first of those remotes that had it.
    pub fn pushed_tip(&self, repo: &Repo, branch: &str) -> Result<Option<Oid>> {
        Ok(self.pushed_to(repo, branch)?.map(|(_, tip)| tip))
    }

    /// As [`Self::pushed_tip`], after the name of that remote.
    pub fn pushed_to(&self, repo: &Repo, branch: &str) -> Result<Option<(String, Oid)>> {
        for remote in self.branch_remotes(repo, branch) {
            if let Some(tip) = repo.remote_tip(&remote, branch)? {
                return Ok(Some((remote, tip)));
            }
        }
        Ok(None)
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
