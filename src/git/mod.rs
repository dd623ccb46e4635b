//! The only code that touches gix or runs git.

mod command;
mod config;
mod content;
pub mod diff;
pub mod git_bug;
mod graph;
mod lfs;
mod loose;
mod mentions;
mod objects;
mod open;
mod promisor;
mod ref_lock;
mod reflog;
mod refs;
mod refspec;
mod remote;
mod sign;
mod sparing;
mod swap;
mod tree;
mod worktree;

use std::cell::RefCell;
use std::fmt::Display;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use bstr::ByteSlice;
pub use command::{
    CommandOutput, capture_output, clear_repository_env, end_group, git, kill_group, output,
    shell_of_git, wait_unless,
};
pub use gix::ObjectId as Oid;
pub use gix::hashtable::{HashMap as OidMap, HashSet as OidSet};
pub use graph::{Commit, Range};
pub use objects::{CommitIdentity, Signature};
pub use reflog::{ReflogAction, ReflogEntry};
pub use remote::{Network, Push, PushKind, Pushed, Refusal};
pub use swap::Swapped;
use tempfile::NamedTempFile;
pub use tree::{Edit, Entry};
pub use worktree::{Credits, Head, Worktree, WorktreeStatus};

use self::command::Location;
use self::promisor::Promisor;
use self::sparing::SparingReader;
use crate::env;
use crate::error::{Code, Context, Error, Result};
use crate::model::Sha;

/// An open repository, seen from one worktree.
///
/// It reads objects and refs in process, through gix, and writes the board's own objects and ref
/// itself. Whatever depends on the user's configuration, such as a checkout, a merge or a push, it
/// leaves to the `git` program.
///
/// Refs are read afresh each time. Configuration is as it was on opening. Commits and the shallow
/// boundary are cached until [`Self::refresh`]. An object that this clone lacks is an error with
/// [`Code::CannotTell`], so that no caller mistakes it for an answer.
pub struct Repo {
    gix: gix::Repository,
    location: Location,
    /// Whether refs are files in the git directory. gix reads no others, so those go through git.
    has_loose_refs: bool,
    promisor: Arc<Promisor>,
    commits: RefCell<OidMap<Oid, Rc<Commit>>>,
    shallow: RefCell<Option<OidSet>>,
    sparing: RefCell<Option<SparingReader>>,
}

impl Repo {
    fn around(gix: gix::Repository) -> Self {
        let storage = config::of_format(&gix, "extensions", "refStorage");
        let has_loose_refs = storage.is_none_or(|storage| storage == "files")
            && env::var("GIT_REFERENCE_BACKEND").is_none();
        let location = Location::of(&gix);
        let promisor = Arc::new(Promisor::new(location.clone()));
        Self {
            gix,
            location,
            has_loose_refs,
            promisor,
            commits: RefCell::default(),
            shallow: RefCell::default(),
            sparing: RefCell::default(),
        }
    }

    /// A function that gives another thread a `Repo` of its own.
    fn for_another_thread(&self) -> impl FnOnce() -> Self + Send + use<> {
        let mut gix = self.gix.clone();
        tree::cache_deltas(&mut gix.objects);
        let location = self.location.clone();
        let has_loose_refs = self.has_loose_refs;
        let promisor = self.promisor.clone();
        move || Self {
            gix,
            location,
            has_loose_refs,
            promisor,
            commits: RefCell::default(),
            shallow: RefCell::default(),
            sparing: RefCell::default(),
        }
    }

    /// This worktree's own git directory.
    pub fn git_dir(&self) -> &Path {
        self.gix.git_dir()
    }

    /// The git directory that all worktrees share.
    pub fn common_dir(&self) -> &Path {
        self.gix.common_dir()
    }

    pub fn workdir(&self) -> Option<&Path> {
        self.gix.workdir()
    }

    /// Whether this is a linked worktree, and not the main one.
    pub fn is_linked(&self) -> bool {
        self.git_dir() != self.common_dir()
    }

    /// Makes a file or a folder in the system's temporary folder. Where that cannot be written, as
    /// in some sandboxes, it goes in the git directory.
    pub fn in_temporary_folder<T>(
        &self,
        make: impl Fn(&Path) -> std::io::Result<T>,
    ) -> std::io::Result<T> {
        make(&std::env::temp_dir()).or_else(|_| make(&self.main_git_dir()))
    }

    /// Makes a folder and its parents, open to the group where `core.sharedRepository` says so.
    pub fn create_dir(&self, path: &Path) -> std::io::Result<()> {
        let permissions = self.gix.refs.shared_repository_permissions;
        gix::fs::dir::create::all(path, Default::default(), permissions).map(drop)
    }

    /// A new file that is removed again unless it is persisted, with the permissions of git's own.
    pub fn draft_in(&self, dir: &Path, prefix: &str) -> std::io::Result<NamedTempFile> {
        let create = |path: &Path| File::create_new(path);
        let draft = || tempfile::Builder::new().prefix(prefix).make_in(dir, create);
        let draft = draft().or_else(|_| self.create_dir(dir).and_then(|()| draft()))?;
        self.share(draft.path()).map(|()| draft)
    }

    /// Opens a file to the group where `core.sharedRepository` says so.
    pub fn share(&self, path: &Path) -> std::io::Result<()> {
        gix::fs::set_shared_repository_permissions(
            path,
            self.gix.refs.shared_repository_permissions,
        )
    }

    /// Writes a file in the git directory, with the permissions of git's own.
    fn write_shared(&self, path: &Path, content: &[u8]) -> std::io::Result<()> {
        std::fs::write(path, content).and_then(|()| self.share(path))
    }

    /// The folder in which git looks for hooks.
    pub fn hooks_dir(&self) -> Result<PathBuf> {
        let args = ["rev-parse", "--path-format=absolute", "--git-path", "hooks"];
        let line = output(self.git().args(args))?;
        Ok(line.strip_suffix(b"\n").unwrap_or(&line).to_path_lossy().into_owned())
    }
}

/// A failure and its causes on one line. gix's own alternate format dumps its structs.
fn explain(cause: &gix::Error) -> String {
    let causes = cause.iter_errors().filter(|error| !error.is::<gix::Error>());
    causes.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

impl<T> Context<T> for gix::Result<T> {
    fn cannot(self, action: impl Display) -> Result<T> {
        self.map_err(|cause| Error::new(Code::Git, format!("cannot {action}: {}", explain(&cause))))
    }
}

/// An object's name as the model holds it.
pub fn sha(oid: Oid) -> Sha {
    Sha::from_bytes(oid.as_bytes())
}

/// The object that a stored name stands for.
pub fn oid(sha: &Sha) -> Oid {
    Oid::from_hex(sha.as_str().as_bytes()).expect("a Sha is checked when it is made")
}

/// Whether `name` may be part of a ref's name and of a command line.
pub fn is_valid_name(name: &str) -> bool {
    !name.starts_with('-') && gix::refs::FullName::try_from(format!("refs/heads/{name}")).is_ok()
}

/// Where a write to `path` would go, unless its links loop. Neither the file nor a link's target
/// need exist.
pub fn real_path(path: &Path) -> Option<PathBuf> {
    gix::path::realpath(path).ok()
}
