//! The only code that touches gix or runs git.

mod command;
pub mod diff;
pub mod git_bug;
mod graph;
mod loose;
mod objects;
mod reflog;
mod refs;
mod refspec;
mod remote;
mod sign;
mod swap;
mod tree;
mod worktree;

use std::cell::RefCell;
use std::fmt::Display;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use bstr::ByteSlice;
pub use command::{CommandOutput, capture_output, clear_repository_env, end_group, git, output};
pub use gix::ObjectId as Oid;
pub use gix::hashtable::{HashMap as OidMap, HashSet as OidSet};
pub use graph::{Commit, Range};
pub use objects::Signature;
pub use reflog::{ReflogAction, ReflogEntry};
pub use remote::{Network, Push, PushKind, Pushed, Refusal};
pub use swap::Swapped;
use tempfile::NamedTempFile;
pub use tree::{Edit, Entry};
pub use worktree::{Head, WorktreeStatus, real_path};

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
    /// gix reads no refs from a reftable, so they go through git.
    reftable: bool,
    commits: RefCell<OidMap<Oid, Rc<Commit>>>,
    shallow: RefCell<Option<OidSet>>,
}

impl Repo {
    /// Opens the repository that git would use in the current directory.
    pub fn discover() -> Result<Self> {
        let cwd = std::env::current_dir().cannot("read the current directory")?;
        let search = gix::discover::upwards::Options {
            match_ceiling_dir_or_error: false,
            ..Default::default()
        };
        Self::new(gix::ThreadSafeRepository::discover_with_environment_overrides_opts(
            cwd, search, options,
        ))
    }

    /// Opens the repository at or above `path`, whatever `GIT_DIR` says.
    pub fn at(path: &Path) -> Result<Self> {
        Self::new(gix::ThreadSafeRepository::discover_opts(path, Default::default(), options))
    }

    fn new(opened: gix::Result<gix::ThreadSafeRepository>) -> Result<Self> {
        let mut gix: gix::Repository = opened.map_err(|cause| open_error(&cause))?.into();
        gix.make_paths_absolute().cannot("resolve the repository's path")?;
        // Replacement refs differ between clones, and what the board records must be true in all.
        gix.objects.ignore_replacements = true;
        let storage = gix.config_snapshot().string("extensions.refStorage");
        let reftable = storage.is_some_and(|storage| storage == "reftable");
        Ok(Self::with_empty_caches(gix, reftable))
    }

    fn with_empty_caches(gix: gix::Repository, reftable: bool) -> Self {
        Self { gix, reftable, commits: RefCell::default(), shallow: RefCell::default() }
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

    pub fn config(&self, key: &str) -> Option<String> {
        self.gix.config_snapshot().string(key).map(|value| value.to_string())
    }

    pub fn config_all(&self, key: &str) -> Vec<String> {
        let values = self.gix.config_snapshot().plumbing().strings(key).unwrap_or_default();
        values.iter().map(ToString::to_string).collect()
    }

    pub fn config_flag(&self, key: &str) -> Option<bool> {
        self.gix.config_snapshot().boolean(key)
    }

    /// Whether this is a partial clone, which may lack any blob or tree.
    pub fn is_partial(&self) -> bool {
        let is_promisor =
            |remote| self.config_flag(&format!("remote.{remote}.promisor")) == Some(true);
        self.config("extensions.partialClone").is_some()
            || self.gix.remote_names().into_iter().any(is_promisor)
    }

    /// Runs `git config --local` with `args`. This process keeps seeing the old values.
    pub fn configure(&self, args: &[&str]) -> Result<()> {
        // Git does not wait for the config file's lock, and a fleet may all run `init` at once.
        let mut retries = 20;
        loop {
            let mut git = self.git();
            let output = command::run(git.args(["config", "--local"]).args(args))?;
            if output.status.success() {
                return Ok(());
            }
            if retries == 0 || !output.stderr.contains_str("could not lock") {
                return Err(command::failure(&git, &output));
            }
            retries -= 1;
            std::thread::sleep(std::time::Duration::from_millis(25));
        }
    }

    /// The repository's own settings, as key and value.
    pub fn local_config(&self) -> Result<Vec<(String, String)>> {
        let listed = output(self.git().args(["config", "--local", "--list", "-z"]))?;
        let text = String::from_utf8_lossy(&listed);
        let pairs = text.split_terminator('\0').map(|e| e.split_once('\n').unwrap_or((e, "")));
        Ok(pairs.map(|(key, value)| (key.to_owned(), value.to_owned())).collect())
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

    /// The folder in which git looks for hooks.
    pub fn hooks_dir(&self) -> Result<PathBuf> {
        let args = ["rev-parse", "--path-format=absolute", "--git-path", "hooks"];
        let line = output(self.git().args(args))?;
        Ok(line.strip_suffix(b"\n").unwrap_or(&line).to_path_lossy().into_owned())
    }
}

fn options(options: gix::open::Options, _: gix::sec::Trust) -> gix::open::Options {
    // `git -c key=value board …` passes its settings in a variable that gix does not read.
    let passed = env::var("GIT_CONFIG_PARAMETERS").and_then(|words| shlex::split(&words));
    options.cli_overrides(passed.unwrap_or_default()).bail_if_untrusted(true).lossy_config(true)
}

fn open_error(cause: &gix::Error) -> Error {
    use gix::discover::upwards::Error as Search;
    match cause.downcast_any_ref::<Search>() {
        None | Some(Search::NoTrustedGitRepository { .. }) => {
            Error::new(Code::Git, format!("cannot open the repository: {}", explain(cause)))
                .hint("`git status` says what is wrong with it")
        }
        Some(_) => Error::new(Code::NotARepository, "not in a git repository")
            .hint("run this inside a repository, or make one with `git init`"),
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
