//! Filling in the submodules of a scratch checkout, so that gates find there what they find in the
//! user's own.

use std::path::PathBuf;

use bstr::ByteSlice;

use super::checkout::NO_HOOKS;
use crate::error::{Result, none_if_unknown};
use crate::git::command::run;
use crate::git::{Oid, Repo, output};
use crate::model::RepoPath;

struct Submodule {
    name: String,
    path: RepoPath,
    commit: Oid,
}

impl Repo {
    /// Checks out this scratch checkout's submodules, and theirs in turn.
    ///
    /// `own` is the user's copy of the same repository, if there is one. A submodule is cloned from
    /// the user's checkout of it if that has the commit, and otherwise from its URL. One that the
    /// user has chosen not to check out stays empty. The repository's config is not changed.
    pub(super) fn check_out_submodules(&self, own: Option<&Self>) -> Result<()> {
        for Submodule { name, path, commit } in self.submodules()? {
            let checked_out = own.and_then(|own| own.open_submodule(&path));
            if checked_out.is_none() && own.is_some_and(|own| own.has_submodule_in_head(&path)) {
                continue;
            }
            let mut command = self.git_that_may_fetch();
            command.args(NO_HOOKS).arg("-c").arg(format!("submodule.{name}.active=true"));
            let source =
                checked_out.as_ref().filter(|it| it.commit(commit).is_ok() && !it.is_partial());
            if let Some(source) = source {
                let mut url = std::ffi::OsString::from(format!("submodule.{name}.url="));
                url.push(source.main_git_dir());
                command.arg("-c").arg(url).args(["-c", "protocol.file.allow=always"]);
            }
            command.args(["--literal-pathspecs", "submodule", "--quiet", "update", "--checkout"]);
            output(command.args(["--force", "--"]).arg(path.as_bytes().to_path_lossy().as_ref()))?;
            if let Some(top) = self.workdir() {
                let inner = Self::open_own_worktree(&path.in_checkout(top))?;
                inner.check_out_submodules(checked_out.as_ref())?;
            }
        }
        Ok(())
    }

    /// The submodules that both `.gitmodules` and HEAD have.
    fn submodules(&self) -> Result<Vec<Submodule>> {
        let has_list = self.workdir().is_some_and(|top| top.join(".gitmodules").is_file());
        let Some(head) = self.head()?.commit.filter(|_| has_list) else { return Ok(Vec::new()) };
        let list = ["config", "-z", "-f", ".gitmodules", "--get-regexp", r"^submodule\..*\.path$"];
        // This fails if nothing matches.
        let listed = run(self.git().args(list))?.stdout;
        let mut submodules = Vec::new();
        for (key, path) in listed.split_str("\0").filter_map(|it| it.split_once_str("\n")) {
            let name = key["submodule.".len()..key.len() - ".path".len()].to_str_lossy().into();
            let path = RepoPath::from(path);
            let entry = none_if_unknown(self.entry(head, &path))?.flatten();
            if let Some(entry) = entry.filter(|entry| entry.is_submodule()) {
                submodules.push(Submodule { name, path, commit: entry.id });
            }
        }
        Ok(submodules)
    }

    /// The submodule at `path`, if this worktree or the main one has it checked out.
    fn open_submodule(&self, path: &RepoPath) -> Option<Self> {
        let tops = self.workdir().map(PathBuf::from).into_iter().chain(self.main_worktree());
        let mut folders = tops.map(|top| path.in_checkout(&top));
        Self::at(&folders.find(|folder| folder.join(".git").exists())?).ok()
    }

    fn has_submodule_in_head(&self, path: &RepoPath) -> bool {
        let head = self.head().ok().and_then(|head| head.commit);
        let entry = head.and_then(|head| self.entry(head, path).ok().flatten());
        entry.is_some_and(|entry| entry.is_submodule())
    }
}
