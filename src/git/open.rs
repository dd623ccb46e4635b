//! Finding and opening a repository.
//!
//! gix does this alone for an ordinary repository, with no process started. Wherever gix might
//! answer differently from git, such as on whether a repository is safe to use, git is asked.

use std::path::{Path, PathBuf};
use std::process::Command;

use bstr::ByteSlice;
use gix::ThreadSafeRepository;
use gix::sec::Trust;

use super::command::{git, output};
use super::{Repo, config, explain, real_path};
use crate::env;
use crate::error::{Code, Context, Error, Result};

/// The values of `extensions.*` under which we can read and write a repository.
const KNOWN_EXTENSIONS: [&str; 9] = [
    "noop",
    "noop-v1",
    "objectFormat",
    "partialClone",
    "preciousObjects",
    "refStorage",
    "relativeWorktrees",
    "submodulePathConfig",
    "worktreeConfig",
];

impl Repo {
    /// Opens the repository that git would use in the current directory.
    pub fn discover() -> Result<Self> {
        let cwd = std::env::current_dir().cannot("read the current directory")?;
        let search = gix::discover::upwards::Options {
            match_ceiling_dir_or_error: false,
            ..Default::default()
        };
        let found =
            ThreadSafeRepository::discover_with_environment_overrides_opts(&cwd, search, options);
        let is_named = env::path("GIT_DIR").is_some();
        // This `git` inherits the variables that name a repository.
        let users_git = || Command::new("git");
        let repo = match found {
            // With `GIT_DIR` alone, git takes the current directory for the work tree.
            Ok(found) if is_named && lacks_its_work_tree(&found) => Self::located_by(users_git),
            Ok(found) if is_named => Self::new(found.into(), false),
            found => Self::from_search(found, &cwd, users_git),
        };
        check_environment(repo.as_ref().ok())?;
        repo
    }

    /// Opens the repository at or above `path`, whatever `GIT_DIR` and `GIT_WORK_TREE` say.
    pub fn at(path: &Path) -> Result<Self> {
        let git_there = || {
            let mut command = git();
            command.arg("-C").arg(path);
            command
        };
        match ThreadSafeRepository::discover_opts(path, Default::default(), options) {
            // gix applies this variable to every repository that it opens.
            Ok(_) if env::path("GIT_WORK_TREE").is_some() => Self::located_by(git_there),
            found => Self::from_search(found, path, git_there),
        }
    }

    /// Opens a worktree that this process has just added. It is as safe as this repository is,
    /// although `safe.directory` does not list it.
    pub fn open_own_worktree(top: &Path) -> Result<Self> {
        Self::open_trusted(top, Some(top))
    }

    /// As [`Self::open_own_worktree`], for reading a git directory that is inside this repository's.
    pub(super) fn open_own_git_dir(git_dir: &Path) -> Result<Self> {
        Self::open_trusted(git_dir, Some(git_dir))
    }

    /// Opens what gix found at or above `start`. `git` makes commands that run there.
    fn from_search(
        found: gix::Result<ThreadSafeRepository>,
        start: &Path,
        git: impl Fn() -> Command,
    ) -> Result<Self> {
        match found {
            Ok(found) => {
                let repo = Self::new(found.into(), false)?;
                if repo.workdir().is_none() || start.starts_with(repo.git_dir()) {
                    // `safe.bareRepository` may forbid this, and its default depends on the version.
                    find_git_dir(git())?;
                }
                Ok(repo)
            }
            Err(cause) if is_outside_repositories(&cause) => {
                Err(Error::new(Code::NotARepository, "not in a git repository")
                    .hint("run this inside a repository, or make one with `git init`"))
            }
            // gix refuses some repositories that git trusts, and git explains those that it does not.
            Err(_) => Self::located_by(git),
        }
    }

    fn located_by(git: impl Fn() -> Command) -> Result<Self> {
        let git_dir = find_git_dir(git())?;
        let top = find_path(git(), "--show-toplevel").ok();
        Self::open_trusted(&git_dir, top.as_deref())
    }

    fn open_trusted(path: &Path, top: Option<&Path>) -> Result<Self> {
        let options = gix::open::Options::default().with_enforced_trust(Trust::Full);
        let open = || {
            let mut gix = options.lossy_config(true).open(path)?;
            gix.set_workdir(top.map(Path::to_owned))?;
            gix::Result::Ok(gix)
        };
        Self::new(open().map_err(|cause| cannot_open(&explain(&cause)))?, true)
    }

    fn new(mut gix: gix::Repository, takes_config_from_git: bool) -> Result<Self> {
        gix.make_paths_absolute().cannot("resolve the repository's path")?;
        check_extensions(&gix)?;
        let mut repo = Self::around(gix);
        if takes_config_from_git || config::may_differ_from_gits(&repo) {
            repo.take_config_from_git().map_err(|error| cannot_open(&error.message))?;
        }
        // Replacement refs differ between clones, and what the board records must be true in all.
        repo.gix.objects.ignore_replacements = true;
        // In git, `GIT_NAMESPACE` concerns only the side that serves a fetch or a push.
        repo.gix.refs.namespace = None;
        Ok(repo)
    }
}

fn options(options: gix::open::Options, _: Trust) -> gix::open::Options {
    options.cli_overrides(config::passed_to_git()).bail_if_untrusted(true).lossy_config(true)
}

fn lacks_its_work_tree(found: &ThreadSafeRepository) -> bool {
    let found = found.to_thread_local();
    found.workdir().is_none() && found.config_snapshot().boolean("core.bare") != Some(true)
}

fn is_outside_repositories(cause: &gix::Error) -> bool {
    use gix::discover::upwards::Error as Search;
    let search = cause.downcast_any_ref::<Search>();
    !matches!(search, None | Some(Search::NoTrustedGitRepository { .. }))
}

fn find_git_dir(git: Command) -> Result<PathBuf> {
    find_path(git, "--absolute-git-dir").map_err(|error| cannot_open(&error.message))
}

fn find_path(mut git: Command, option: &str) -> Result<PathBuf> {
    let line = output(git.args(["rev-parse", option]))?;
    Ok(line.strip_suffix(b"\n").unwrap_or(&line).to_path_lossy().into_owned())
}

fn cannot_open(cause: &str) -> Error {
    Error::new(Code::Git, format!("cannot open the repository: {cause}"))
        .hint("`git status` says what is wrong with it")
}

/// Refuses a repository whose format we may not know, as git requires of every program.
fn check_extensions(gix: &gix::Repository) -> Result<()> {
    let version = config::of_format(gix, "core", "repositoryFormatVersion");
    if version.is_none_or(|version| version == "0") {
        return Ok(());
    }
    let is_known = |name: &String| KNOWN_EXTENSIONS.iter().any(|it| it.eq_ignore_ascii_case(name));
    match config::extensions(gix).into_iter().find(|name| !is_known(name)) {
        None => Ok(()),
        Some(name) => Err(Error::new(
            Code::Git,
            format!("this repository uses extensions.{name}, which git-board does not support"),
        )
        .hint("upgrade git-board, or use the board from a clone without that extension")),
    }
}

/// Refuses variables that put parts of the repository elsewhere. We would write the board where
/// the user's git does not look. `repo` is `None` if it could not be opened.
fn check_environment(repo: Option<&Repo>) -> Result<()> {
    for (name, part) in [("GIT_COMMON_DIR", ""), ("GIT_OBJECT_DIRECTORY", "objects")] {
        let Some(path) = env::path(name) else { continue };
        let usual = repo.and_then(|repo| real_path(&repo.common_dir().join(part)));
        // A server's hook gets a folder for the incoming objects, and still sees the usual one.
        let is_quarantine = env::path("GIT_QUARANTINE_PATH").as_ref() == Some(&path);
        if real_path(&path) != usual && !is_quarantine {
            let message = format!("git-board does not support {name}, which is set");
            return Err(Error::new(Code::Git, message).hint(format!("unset {name}")));
        }
    }
    Ok(())
}
