//! Installing git hooks beside the user's own, and taking them out again byte for byte.
//!
//! Each hook is one line. Where git can run hooks from its config, the line goes there. Otherwise
//! it becomes a script of its own where there is no hook, goes in below the first line of a shell
//! script, and precedes any other kind of hook in a wrapper.

mod configured;
mod hook;
mod script;
pub mod settings;

use std::path::{Path, PathBuf};

use camino::Utf8PathBuf;
use serde::Serialize;

pub use hook::Hook;
use script::Script;

use crate::error::{Context, Error, Result};
use crate::git::Repo;
use crate::model::is_default;
use crate::output::shown_path;

#[derive(Debug, Serialize)]
pub struct HookStatus {
    pub name: Hook,
    /// Whether git runs our line.
    pub installed: bool,
    /// The line is in git's config, and not in a file.
    #[serde(skip_serializing_if = "is_default")]
    pub in_config: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub add: Option<LineToAdd>,
}

/// Our line, for the user to add to a hook file that the project manages.
#[derive(Debug, Serialize)]
pub struct LineToAdd {
    pub file: Utf8PathBuf,
    pub line: &'static str,
}

/// Which of our hooks are installed, and where.
#[derive(Debug, Serialize)]
pub struct Installation {
    pub dir: Utf8PathBuf,
    /// The folder lies outside this repository, so others may use it too.
    pub global: bool,
    pub hooks: Vec<HookStatus>,
}

impl Installation {
    pub fn is_complete(&self) -> bool {
        self.hooks.iter().all(|hook| hook.installed)
    }
}

/// Whether `core.hooksPath` names something other than a folder, such as `/dev/null`. That is how
/// people turn hooks off, but git still runs those in its config.
pub fn are_turned_off(repo: &Repo) -> bool {
    let path = repo.config("core.hooksPath").map(PathBuf::from);
    // Git for Windows knows these two names, although no such files exist there.
    let is_null_device = |path: &Path| {
        cfg!(windows)
            && ["/dev/null", "nul"].iter().any(|it| path.as_os_str().eq_ignore_ascii_case(it))
    };
    path.is_some_and(|path| is_null_device(&path) || (path.exists() && !path.is_dir()))
}

/// Once the clone uses Git LFS, replaces the scripts of an earlier version in `.git/hooks`, which
/// keep that from uploading.
pub fn update_for_lfs(repo: &Repo) -> Result<()> {
    if !repo.uses_lfs() {
        return Ok(());
    }
    let dir = repo.common_dir().join("hooks");
    if dir.is_symlink() {
        // It may lead to files that the project tracks.
        return Ok(());
    }
    for &hook in Hook::ALL {
        Script::new(repo, &dir, hook).update().cannot(format_args!("update the {hook} hook"))?;
    }
    Ok(())
}

/// The places from which git runs hooks: its config, and a folder.
///
/// The folder is `.git/hooks` unless `core.hooksPath` names another. If the project tracks it,
/// nothing is written to it, and [`Self::status`] lists the lines for the user to add.
pub struct Hooks<'a> {
    repo: &'a Repo,
    dir: PathBuf,
    is_tracked: bool,
    /// Git runs hooks from its config, and the user has not asked for files.
    uses_config: bool,
}

impl<'a> Hooks<'a> {
    pub fn find(repo: &'a Repo) -> Result<Self> {
        let dir = repo.hooks_dir()?;
        let real = dunce::canonicalize(&dir).unwrap_or_else(|_| dir.clone());
        let is_tracked = !real.starts_with(repo.main_git_dir()) && repo.tracks(&real);
        let wants_files = repo.config_flag("board.hookFiles") == Some(true);
        let uses_config = !wants_files && !are_turned_off(repo) && configured::is_supported(repo)?;
        Ok(Self { repo, dir, is_tracked, uses_config })
    }

    fn script(&self, hook: Hook) -> Script<'_> {
        Script::new(self.repo, &self.dir, hook)
    }

    /// The project's own script for a hook, if Husky manages the folder. Husky rewrites its folder
    /// on every `npm install`, and runs the scripts one level up.
    fn husky_script(&self, hook: Hook) -> Option<PathBuf> {
        let is_husky = self.dir.ends_with(".husky/_")
            || (self.dir.ends_with("_") && self.dir.join("husky.sh").exists());
        is_husky.then(|| self.dir.with_file_name(hook.as_str()))
    }

    fn is_in_a_file(&self, hook: Hook) -> bool {
        self.script(hook).is_reached()
            || self.husky_script(hook).is_some_and(|path| hook.is_called_by(&path))
    }

    /// A path from the top of the work tree if it lies there, and otherwise as it is.
    fn relative<'p>(&self, path: &'p Path) -> &'p Path {
        self.repo.workdir().and_then(|top| path.strip_prefix(top).ok()).unwrap_or(path)
    }

    fn line_to_add(&self, hook: Hook) -> Option<LineToAdd> {
        let file = match self.husky_script(hook) {
            Some(script) => script,
            None if self.is_tracked => self.dir.join(hook.as_str()),
            None => return None,
        };
        if self.uses_config || hook.is_called_by(&file) {
            return None;
        }
        Some(LineToAdd { file: shown_path(self.relative(&file)), line: hook.line() })
    }

    pub fn status(&self) -> Result<Installation> {
        let in_config =
            if self.uses_config { configured::installed(self.repo)? } else { Vec::new() };
        let status = |&hook| HookStatus {
            name: hook,
            installed: in_config.contains(&hook) || self.is_in_a_file(hook),
            in_config: in_config.contains(&hook),
            add: self.line_to_add(hook),
        };
        let hooks: Vec<_> = Hook::ALL.iter().map(status).collect();
        let dir = self.relative(&self.dir);
        let is_outside = dir.is_absolute() && !dir.starts_with(self.repo.main_git_dir());
        let uses_folder =
            !self.uses_config || Hook::ALL.iter().any(|&hook| self.is_in_a_file(hook));
        Ok(Installation { global: is_outside && uses_folder, dir: shown_path(dir), hooks })
    }

    /// Installs the hooks if that changes nobody's file and concerns no other repository.
    pub fn install_unasked(&self) -> Result<bool> {
        let is_vacant = |hook: &Hook| {
            self.is_in_a_file(*hook) || self.dir.join(hook.as_str()).symlink_metadata().is_err()
        };
        let is_harmless = self.uses_config
            || self.repo.config("core.hooksPath").is_none() && Hook::ALL.iter().all(is_vacant);
        Ok(is_harmless && self.install()?.is_complete())
    }

    pub fn install(&self) -> Result<Installation> {
        if are_turned_off(self.repo) {
            return self.status();
        }
        if !self.uses_config {
            // Files serve every version of git, and a newer one would run both.
            configured::uninstall(self.repo)?;
        }
        for status in self.status()?.hooks {
            let hook = status.name;
            let action = format!("install the {hook} hook");
            match (status.installed, self.uses_config, self.is_tracked) {
                (false, true, _) => configured::install(self.repo, hook)?,
                (_, _, true) => {}
                (false, false, false) => self.script(hook).install().cannot(action)?,
                (true, _, false) => self.script(hook).update().cannot(action)?,
            }
        }
        self.status()
    }

    /// Also returns why Git LFS could not take over from a script that stood in for its hook.
    pub fn uninstall(&self) -> Result<(Installation, Option<Error>)> {
        let has_stood_in = !self.is_tracked && self.script(Hook::PrePush).stands_in_for_lfs();
        configured::uninstall(self.repo)?;
        let mut dirs = Vec::new();
        if !self.is_tracked {
            dirs.push(&self.dir);
        }
        // A hook manager may have set `core.hooksPath` since we installed in the default folder.
        let default = self.repo.main_git_dir().join("hooks");
        if default != self.dir {
            dirs.push(&default);
        }
        for dir in dirs {
            for &hook in Hook::ALL {
                Script::new(self.repo, dir, hook)
                    .uninstall()
                    .cannot(format_args!("remove the {hook} hook"))?;
            }
        }
        let mut lfs_failure = None;
        if has_stood_in && self.repo.uses_lfs() {
            lfs_failure = self.repo.install_lfs_hooks().err();
        }
        Ok((self.status()?, lfs_failure))
    }
}
