//! Filling in the submodules of the checkouts that we make.
//!
//! Each is a clone of its own, in that checkout's git directory. It is made from one of the user's
//! copies if that has the commit, and otherwise from its URL. The user's config is not changed.

use std::ffi::OsString;
use std::path::PathBuf;

use bstr::ByteSlice;

use super::checkout::NO_HOOKS;

use crate::error::{Result, none_if_unknown};
use crate::files::{children, remove_all};
use crate::git::command::run;
use crate::git::{Entry, Oid, Repo, output, real_path};
use crate::model::RepoPath;

struct Submodule {
    name: String,
    path: RepoPath,
    commit: Oid,
}

impl Repo {
    /// Makes this checkout's tracked files exactly those of `commit`, in its submodules too, and
    /// returns them all. Files that are right already keep their times, and untracked ones stay.
    ///
    /// `own` is the user's copy of the same repository, if there is one. A submodule stays empty if
    /// the user has not checked it out, and it is either turned off or cannot be fetched.
    pub fn check_out_exactly(
        &self,
        commit: Oid,
        own: Option<&Self>,
    ) -> Result<Vec<(RepoPath, Entry)>> {
        let mut files = self.write_exactly(commit)?;
        let mut unfilled: Vec<_> =
            files.iter().filter(|(_, entry)| entry.is_submodule()).map(|it| it.0.clone()).collect();
        for submodule in self.submodules()? {
            let checked_out = own.and_then(|own| own.open_submodule(&submodule.path));
            let is_unused =
                checked_out.is_none() && own.is_some_and(|own| own.has_in_head(&submodule));
            if is_unused && self.is_turned_off(&submodule) {
                continue;
            }
            // A clone that an earlier use has damaged must not pass for one that cannot be fetched.
            let may_stay_empty = is_unused && self.open_filled(&submodule.path).is_none();
            let inner = self.clone_with_commit(&submodule, own);
            let filled =
                inner.and_then(|it| it.check_out_exactly(submodule.commit, checked_out.as_ref()));
            let inner_files = match filled {
                Err(_) if may_stay_empty => continue,
                filled => filled?,
            };
            let from_top = |(path, entry)| (submodule.path.join_path(&path), entry);
            files.extend(inner_files.into_iter().map(from_top));
            unfilled.retain(|path| *path != submodule.path);
        }
        for path in unfilled {
            children(&self.path_of(&path)).iter().try_for_each(|left| remove_all(left))?;
        }
        Ok(files)
    }

    /// Checks out a new worktree's submodules, and theirs in turn. One that the user has not checked
    /// out in `own` stays empty, and so does one that a sparse checkout leaves out.
    pub fn check_out_submodules(&self, own: Option<&Self>) -> Result<()> {
        for submodule in self.submodules()? {
            let checked_out = own.and_then(|own| own.open_submodule(&submodule.path));
            let is_declined =
                own.is_some_and(|own| own.workdir().is_some() && own.has_in_head(&submodule));
            let is_wanted =
                checked_out.is_some() || !is_declined && !self.is_turned_off(&submodule);
            if is_wanted && self.path_of(&submodule.path).exists() {
                let inner = self.clone_with_commit(&submodule, own)?;
                inner.check_out_submodules(checked_out.as_ref())?;
            }
        }
        Ok(())
    }

    /// Makes each submodule exactly what the index says, whatever was changed or checked out in it.
    pub fn reset_submodules(&self) -> Result<()> {
        for mut submodule in self.submodules()? {
            // During a merge, the index is ahead of HEAD.
            let staged = self.git_line(&["rev-parse", &format!(":0:{}", submodule.path)]);
            submodule.commit =
                staged.ok().and_then(|id| id.parse().ok()).unwrap_or(submodule.commit);
            if self.is_turned_off(&submodule) || !self.path_of(&submodule.path).exists() {
                continue;
            }
            let inner = self.clone_with_commit(&submodule, None)?;
            let git = |args: &[&str]| output(inner.git_that_may_fetch().args(NO_HOOKS).args(args));
            git(&["checkout", "-q", "--force", "--detach", &submodule.commit.to_string()])?;
            git(&["clean", "-qffd"])?;
            inner.reset_submodules()?;
        }
        Ok(())
    }

    /// The submodules that have changed files, or a commit that neither their remote, `trunk` nor
    /// the commit at which HEAD left it has.
    pub fn submodules_with_local_work(&self, trunk: Oid) -> Result<Vec<RepoPath>> {
        let mut paths = Vec::new();
        for Submodule { path, .. } in self.submodules()? {
            let Some(inner) = self.open_filled(&path) else { continue };
            let fork = self.merge_base(self.head()?.commit.unwrap_or(trunk), trunk)?;
            let checked_out = inner.head()?.commit;
            let has_it = |commit| {
                self.entry(commit, &path).is_ok_and(|it| it.map(|it| it.id) == checked_out)
            };
            let is_published = fork.into_iter().chain([trunk]).any(has_it)
                || inner.git_line(&["rev-list", "-1", "HEAD", "--not", "--remotes"])?.is_empty();
            if !is_published || !inner.status()?.is_clean() {
                paths.push(path);
            }
        }
        Ok(paths)
    }

    /// How a submodule's files differ from the commit that HEAD has for it.
    pub fn submodule_patch(&self, path: &RepoPath) -> Result<Vec<u8>> {
        self.open_filled(path).map(|inner| run(inner.git().args(["add", "--intent-to-add", "."])));
        let diff = ["--literal-pathspecs", "diff", "--submodule=diff", "HEAD", "--"];
        output(self.git().args(diff).arg(self.path_of(path)))
    }

    /// Whether a submodule has its git directory inside this worktree's files.
    pub fn has_embedded_repository(&self) -> Result<bool> {
        for Submodule { path, .. } in self.submodules()? {
            let Some(inner) = self.open_filled(&path) else { continue };
            if self.path_of(&path).join(".git").is_dir() || inner.has_embedded_repository()? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether this linked worktree's clones of submodules, checked out or not, have a commit that
    /// neither their remotes nor the main worktree's clones have. Those clones go with the worktree.
    pub fn has_commits_only_in_submodules(&self) -> Result<bool> {
        let mut folders = vec![PathBuf::from("modules")];
        while let Some(folder) = folders.pop() {
            let git_dir = self.git_dir().join(&folder);
            if !git_dir.join("HEAD").is_file() {
                let inside = children(&git_dir);
                folders.extend(inside.iter().filter_map(|it| Some(folder.join(it.file_name()?))));
                continue;
            }
            let clone = Self::open_own_git_dir(&git_dir)?;
            let unpushed = clone.git_line(&["rev-list", "--all", "--not", "--remotes"])?;
            let mains = Self::open_own_git_dir(&self.common_dir().join(&folder)).ok();
            let is_in_mains = |id: &str| {
                mains.as_ref().zip(id.parse().ok()).is_some_and(|(it, id)| it.commit(id).is_ok())
            };
            if !unpushed.lines().all(is_in_mains) {
                return Ok(true);
            }
            folders.push(folder.join("modules"));
        }
        Ok(false)
    }

    /// This checkout's clone of a submodule, which is made or fetched into if it lacks the commit.
    fn clone_with_commit(&self, submodule: &Submodule, own: Option<&Self>) -> Result<Self> {
        let Submodule { name, path, commit } = submodule;
        let top = self.path_of(path);
        let git_dir = self.git_dir().join("modules").join(name);
        let is_ours = |inner: &Self| real_path(inner.git_dir()) == real_path(&git_dir);
        let existing = self.open_filled(path).filter(is_ours);
        if existing.as_ref().is_some_and(|inner| inner.commit(*commit).is_ok()) {
            return Self::open_own_worktree(&top);
        }
        let source = own.and_then(|own| own.copy_with_commit(submodule));
        if existing.is_some_and(|inner| inner.fetch_commit(source.as_ref(), *commit).is_ok()) {
            return Self::open_own_worktree(&top);
        }
        children(&top).iter().try_for_each(|left| remove_all(left))?;
        remove_all(&git_dir)?;

        let mut command = self.git_that_may_fetch();
        command.args(NO_HOOKS).arg("-c").arg(format!("submodule.{name}.active=true"));
        if let Some(source) = &source {
            let mut url = OsString::from(format!("submodule.{name}.url="));
            url.push(source.main_git_dir());
            command.arg("-c").arg(url).args(["-c", "protocol.file.allow=always"]);
        }
        command.args(["--literal-pathspecs", "submodule", "--quiet", "update", "--checkout"]);
        output(command.args(["--force", "--"]).arg(path.as_bytes().to_path_lossy().as_ref()))?;
        let inner = Self::open_own_worktree(&top)?;
        // A push from the clone must go where one from the user's copy does.
        if let Some(url) = source.and_then(|source| source.config("remote.origin.url")) {
            inner.configure(&["remote.origin.url", &url])?;
        }
        Ok(inner)
    }

    /// Fetches a commit from `source`, or else from `origin`.
    fn fetch_commit(&self, source: Option<&Self>, commit: Oid) -> Result<()> {
        let mut command = self.git_that_may_fetch();
        command.args(NO_HOOKS);
        match source {
            Some(_) => command.args(["-c", "protocol.file.allow=always"]),
            None => command.env("GIT_PROTOCOL_FROM_USER", "0"),
        };
        command.args(["fetch", "-q", "--no-recurse-submodules", "--no-auto-gc", "--"]);
        command.arg(source.map_or("origin".into(), Self::main_git_dir));
        output(command.arg(commit.to_string())).map(drop)
    }

    /// A copy of the submodule, in any of this repository's worktrees, that has its commit.
    fn copy_with_commit(&self, submodule: &Submodule) -> Option<Self> {
        let git_dirs = self.git_dirs().map(|dir| dir.join("modules").join(&submodule.name));
        let others = git_dirs.filter(|dir| dir.join("HEAD").exists());
        let others = others.filter_map(|dir| Self::open_own_git_dir(&dir).ok());
        let mut copies = self.open_submodule(&submodule.path).into_iter().chain(others);
        copies.find(|copy| copy.commit(submodule.commit).is_ok() && !copy.is_partial())
    }

    /// The submodules that both `.gitmodules` and HEAD have.
    fn submodules(&self) -> Result<Vec<Submodule>> {
        if !self.workdir().is_some_and(|top| top.join(".gitmodules").is_file()) {
            return Ok(Vec::new());
        }
        let Some(head) = self.head()?.commit else { return Ok(Vec::new()) };
        let list = ["config", "-z", "-f", ".gitmodules", "--get-regexp", r"^submodule\..*\.path$"];
        // This fails if nothing matches.
        let listed = run(self.git().args(list))?.stdout;
        let mut submodules = Vec::new();
        for (key, path) in listed.split_str("\0").filter_map(|it| it.split_once_str("\n")) {
            let name = key["submodule.".len()..key.len() - ".path".len()].to_str_lossy();
            // Git ignores such a name too, since it would lead out of the git directory.
            if name.split(['/', '\\']).any(|part| ["", ".", ".."].contains(&part)) {
                continue;
            }
            let path = RepoPath::from(path);
            let entry = none_if_unknown(self.entry(head, &path))?.flatten();
            if let Some(entry) = entry.filter(|entry| entry.is_submodule()) {
                submodules.push(Submodule { name: name.into(), path, commit: entry.id });
            }
        }
        Ok(submodules)
    }

    /// All that git does not track, whether it is ignored or not, in submodules too. A folder with
    /// no tracked file in it is one path.
    pub fn untracked_paths(&self) -> Result<Vec<RepoPath>> {
        let mut paths = self.list_others(&["--directory"])?;
        for Submodule { path, .. } in self.submodules()? {
            match self.open_filled(&path) {
                Some(inner) => {
                    paths.extend(inner.untracked_paths()?.iter().map(|it| path.join_path(it)));
                }
                None => paths.extend(self.children_of(&path)),
            }
        }
        Ok(paths)
    }

    /// The submodule at `path` of a checkout that we made, if it is checked out.
    fn open_filled(&self, path: &RepoPath) -> Option<Self> {
        let top = self.path_of(path);
        top.join(".git").exists().then(|| Self::open_own_worktree(&top).ok())?
    }

    /// The submodule at `path`, if this worktree or the main one has it checked out.
    fn open_submodule(&self, path: &RepoPath) -> Option<Self> {
        let tops = self.workdir().map(PathBuf::from).into_iter().chain(self.main_worktree());
        let mut folders = tops.map(|top| path.in_checkout(&top));
        Self::at(&folders.find(|folder| folder.join(".git").exists())?).ok()
    }

    fn has_in_head(&self, submodule: &Submodule) -> bool {
        let head = self.head().ok().and_then(|head| head.commit);
        let entry = head.and_then(|head| self.entry(head, &submodule.path).ok().flatten());
        entry.is_some_and(|entry| entry.is_submodule())
    }

    /// Whether the project or the user has told git never to check the submodule out.
    fn is_turned_off(&self, Submodule { name, .. }: &Submodule) -> bool {
        let key = format!("submodule.{name}.update");
        let in_project = || self.git_line(&["config", "-f", ".gitmodules", &key]).ok();
        self.config(&key).or_else(in_project).is_some_and(|update| update == "none")
    }
}
