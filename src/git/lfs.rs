//! Git LFS, which keeps large files outside the repository and uploads them from a hook.

use std::process::Command;

use bstr::ByteSlice;

use super::command::{output, run};
use super::{Oid, Repo};
use crate::error::{Code, Error, Result};

impl Repo {
    /// Whether Git LFS has worked in this clone. `git-hooks/pre-push` decides this in the same way.
    pub fn uses_lfs(&self) -> bool {
        self.config("lfs.storage").is_some() || self.common_dir().join("lfs").is_dir()
    }

    /// Makes a git command check out every large file, where this user has chosen to get pointers
    /// for some or all.
    pub(super) fn fetch_all_lfs_files(&self, command: &mut Command) {
        command.env_remove("GIT_LFS_SKIP_SMUDGE").env_remove("GIT_LFS_SKIP_DOWNLOAD_ERRORS");
        for key in ["filter.lfs.smudge", "filter.lfs.process"] {
            if let Some(filter) = self.config(key) {
                command.arg("-c").arg(format!("{key}={}", filter.replace(" --skip", "")));
            }
        }
        for key in ["lfs.fetchInclude", "lfs.fetchExclude", "lfs.skipDownloadErrors"] {
            if self.config(key).is_some() {
                command.arg("-c").arg(format!("{key}="));
            }
        }
    }

    /// Has Git LFS write its own hooks.
    pub fn install_lfs_hooks(&self) -> Result<()> {
        output(self.git().args(["lfs", "update"])).map(drop).map_err(|error| {
            let message = format!("Git LFS may have no hook to upload its files: {error}");
            Error { message, ..error }.hint("`git lfs update --manual` shows what to add")
        })
    }

    /// Uploads the large files that `commit` adds to `trunk`, in any of the commits between them.
    ///
    /// LFS's own hook may be missing, and passes over the commits that any branch of the remote has,
    /// even if they were pushed without their files.
    /// Those that this clone lacks are fetched from `sources`.
    pub fn upload_lfs_files(
        &self,
        remote: &str,
        sources: &[String],
        trunk: Oid,
        commit: Oid,
    ) -> Result<()> {
        if !self.uses_lfs() || self.git_line(&["lfs", "version"]).is_err() {
            return Ok(());
        }
        let commits = format!("{trunk}..{commit}");
        // The files must go where the commits do, which may not be the push URL.
        let url = self.code_push_url(remote)?;
        let transfer = |verb, remote: &str| {
            let mut git = self.git();
            if let Some(url) = url.as_ref().filter(|_| verb == "push") {
                git.arg("-c").arg(format!("remote.{remote}.pushurl={url}"));
            }
            run(git.args(["lfs", verb, "--all", "--", remote, &commits]))
        };
        let mut reply = transfer("push", remote)?;
        if !reply.status.success() {
            for source in sources {
                transfer("fetch", source)?;
            }
            reply = transfer("push", remote)?;
        }
        if reply.status.success() {
            return Ok(());
        }
        // LFS names the missing files on stdout.
        let said = [reply.stdout, reply.stderr].concat();
        let message = format!("Git LFS could not upload to {remote}: {}", said.trim().as_bstr());
        Err(Error::new(Code::Remote, message)
            .hint("nothing was landed; `git lfs push --all REMOTE BRANCH` uploads from a clone that has the files"))
    }
}
