//! Git LFS, which keeps large files outside the repository and uploads them from a hook.

use bstr::ByteSlice;

use super::command::{output, run};
use super::{Oid, Repo};
use crate::error::{Code, Error, Result};

impl Repo {
    /// Whether Git LFS has worked in this clone. `git-hooks/pre-push` decides this in the same way.
    pub fn uses_lfs(&self) -> bool {
        self.config("lfs.storage").is_some() || self.common_dir().join("lfs").is_dir()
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
    pub fn upload_lfs_files(&self, remote: &str, trunk: Oid, commit: Oid) -> Result<()> {
        if !self.uses_lfs() || self.git_line(&["lfs", "version"]).is_err() {
            return Ok(());
        }
        let commits = format!("{trunk}..{commit}");
        let transfer = |verb| run(self.git().args(["lfs", verb, "--all", "--", remote, &commits]));
        let mut reply = transfer("push")?;
        // A remote that is a folder cannot say that it has a file, so there LFS needs each one here.
        if !reply.status.success() && transfer("fetch")?.status.success() {
            reply = transfer("push")?;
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
