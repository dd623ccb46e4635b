//! Installing git hooks beside the user's own, and taking them out again byte for byte.
//!
//! Each hook is one line. It becomes a script of its own where there is no hook, goes in below the
//! first line of a shell script, and precedes any other kind of hook in a wrapper.

mod script;
pub mod settings;

use std::path::{Path, PathBuf};

use camino::Utf8PathBuf;
use serde::Serialize;

use script::Script;

use crate::error::{Context, Result};
use crate::git::Repo;
use crate::model::text::words;
use crate::output::shown_path;

words! {
    /// The git hooks that we install. `pre-push` shares the board, and the others audit at once.
    Hook {
        PostCheckout = "post-checkout",
        PostCommit = "post-commit",
        PostMerge = "post-merge",
        PostRewrite = "post-rewrite",
        PrePush = "pre-push",
    }
}

impl Hook {
    fn script(self) -> &'static str {
        match self {
            Self::PostCheckout => include_str!("../../git-hooks/post-checkout"),
            Self::PostCommit => include_str!("../../git-hooks/post-commit"),
            Self::PostMerge => include_str!("../../git-hooks/post-merge"),
            Self::PostRewrite => include_str!("../../git-hooks/post-rewrite"),
            Self::PrePush => include_str!("../../git-hooks/pre-push"),
        }
    }

    /// The line that does the work.
    fn line(self) -> &'static str {
        self.script().lines().last().unwrap_or_default()
    }

    fn is_called_by(self, path: &Path) -> bool {
        let call = format!("git-hook {self}");
        std::fs::read(path).is_ok_and(|text| memchr::memmem::find(&text, call.as_bytes()).is_some())
    }
}

#[derive(Debug, Serialize)]
pub struct HookStatus {
    pub name: Hook,
    /// Whether git runs our line.
    pub installed: bool,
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

/// The folder in which git looks for hooks.
///
/// It is `.git/hooks` unless `core.hooksPath` names another. If the project tracks that folder,
/// nothing is written to it, and [`Self::status`] lists the lines for the user to add.
pub struct Hooks<'a> {
    repo: &'a Repo,
    dir: PathBuf,
    is_tracked: bool,
}

impl<'a> Hooks<'a> {
    pub fn find(repo: &'a Repo) -> Result<Self> {
        let dir = repo.hooks_dir()?;
        let real = std::fs::canonicalize(&dir).unwrap_or_else(|_| dir.clone());
        let is_tracked = !real.starts_with(repo.main_git_dir()) && repo.tracks(&real);
        Ok(Self { repo, dir, is_tracked })
    }

    /// The project's own script for a hook, if Husky manages the folder. Husky rewrites its folder
    /// on every `npm install`, and runs the scripts one level up.
    fn husky_script(&self, hook: Hook) -> Option<PathBuf> {
        let is_husky = self.dir.ends_with(".husky/_")
            || (self.dir.ends_with("_") && self.dir.join("husky.sh").exists());
        is_husky.then(|| self.dir.with_file_name(hook.as_str()))
    }

    fn is_installed(&self, hook: Hook) -> bool {
        Script::new(&self.dir, hook).is_reached()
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
        if hook.is_called_by(&file) {
            return None;
        }
        Some(LineToAdd { file: shown_path(self.relative(&file)), line: hook.line() })
    }

    pub fn status(&self) -> Installation {
        let status = |&hook| HookStatus {
            name: hook,
            installed: self.is_installed(hook),
            add: self.line_to_add(hook),
        };
        let dir = self.relative(&self.dir);
        let global = dir.is_absolute() && !dir.starts_with(self.repo.main_git_dir());
        Installation { global, dir: shown_path(dir), hooks: Hook::ALL.iter().map(status).collect() }
    }

    /// Installs the hooks if that changes nobody's file and concerns no other repository.
    pub fn install_unasked(&self) -> Result<bool> {
        let is_vacant = |hook: &Hook| {
            self.is_installed(*hook) || self.dir.join(hook.as_str()).symlink_metadata().is_err()
        };
        let is_harmless =
            self.repo.config("core.hooksPath").is_none() && Hook::ALL.iter().all(is_vacant);
        Ok(is_harmless && self.install()?.is_complete())
    }

    pub fn install(&self) -> Result<Installation> {
        // `core.hooksPath=/dev/null` is how people turn hooks off.
        let is_off = self.dir.exists() && !self.dir.is_dir();
        if self.is_tracked || is_off {
            return Ok(self.status());
        }
        for &hook in Hook::ALL.iter().filter(|&&hook| !self.is_installed(hook)) {
            self.repo
                .create_dir(&self.dir)
                .cannot(format_args!("create {}", self.dir.display()))?;
            Script::new(&self.dir, hook)
                .install()
                .cannot(format_args!("install the {hook} hook"))?;
        }
        Ok(self.status())
    }

    pub fn uninstall(&self) -> Result<Installation> {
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
                Script::new(dir, hook)
                    .uninstall()
                    .cannot(format_args!("remove the {hook} hook"))?;
            }
        }
        Ok(self.status())
    }
}
