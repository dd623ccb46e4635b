//! Installing git hooks beside the user's own, and taking them out again byte for byte.
//!
//! Each hook is one line. It becomes a script of its own where there is no hook, goes in below the
//! first line of a shell script, and precedes any other kind of hook in a wrapper.

mod script;
pub mod settings;

use std::path::{Path, PathBuf};

use serde::Serialize;

use script::Script;

use crate::error::{Context, Result};
use crate::git::Repo;
use crate::model::text::words;

words! {
    /// The git hooks that make the audit prompt, and the one that shares the board.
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
    /// Whether git reaches our line.
    pub installed: bool,
    /// A tracked file that is the user's to change, and the line to add to it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub add: Option<Addition>,
}

#[derive(Debug, Serialize)]
pub struct Addition {
    pub file: PathBuf,
    pub line: &'static str,
}

#[derive(Debug, Serialize)]
pub struct Status {
    pub dir: PathBuf,
    /// The folder lies outside this repository, so others may use it too.
    pub global: bool,
    pub hooks: Vec<HookStatus>,
}

impl Status {
    pub fn is_complete(&self) -> bool {
        self.hooks.iter().all(|hook| hook.installed)
    }
}

/// The folder in which git looks for hooks, and who owns it.
pub struct Hooks<'a> {
    repo: &'a Repo,
    dir: PathBuf,
    is_tracked: bool,
}

impl<'a> Hooks<'a> {
    pub fn find(repo: &'a Repo) -> Result<Self> {
        let dir = repo.hooks_dir()?;
        let real = std::fs::canonicalize(&dir).unwrap_or_else(|_| dir.clone());
        Ok(Self {
            is_tracked: !real.starts_with(repo.main_git_dir()) && repo.tracks(&real),
            repo,
            dir,
        })
    }

    /// Husky writes its own folder anew on every `npm install`, and runs the scripts one level up.
    fn husky_script(&self, hook: Hook) -> Option<PathBuf> {
        let is_husky = self.dir.ends_with(".husky/_")
            || self.dir.ends_with("_") && self.dir.join("husky.sh").exists();
        is_husky.then(|| self.dir.with_file_name(hook.as_str()))
    }

    fn is_installed(&self, hook: Hook) -> bool {
        Script::new(&self.dir, hook).is_reached()
            || self.husky_script(hook).is_some_and(|path| hook.is_called_by(&path))
    }

    pub fn status(&self) -> Status {
        let relative = |path: &Path| {
            self.repo
                .workdir()
                .and_then(|top| path.strip_prefix(top).ok())
                .unwrap_or(path)
                .to_owned()
        };
        let status = |&hook: &Hook| {
            let lasting = self
                .husky_script(hook)
                .or_else(|| self.is_tracked.then(|| self.dir.join(hook.as_str())));
            let add = lasting
                .filter(|path| !hook.is_called_by(path))
                .map(|path| Addition { file: relative(&path), line: hook.line() });
            HookStatus { name: hook, installed: self.is_installed(hook), add }
        };
        let dir = relative(&self.dir);
        let global = dir.is_absolute() && !dir.starts_with(self.repo.main_git_dir());
        Status { global, dir, hooks: Hook::ALL.iter().map(status).collect() }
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

    pub fn install(&self) -> Result<Status> {
        // `core.hooksPath=/dev/null` is how people turn hooks off.
        let is_off = self.dir.exists() && !self.dir.is_dir();
        for &hook in Hook::ALL
            .iter()
            .filter(|&&hook| !self.is_tracked && !is_off && !self.is_installed(hook))
        {
            self.repo
                .create_dir(&self.dir)
                .cannot(format_args!("create {}", self.dir.display()))?;
            Script::new(&self.dir, hook)
                .install()
                .cannot(format_args!("install the {hook} hook"))?;
        }
        Ok(self.status())
    }

    pub fn uninstall(&self) -> Result<Status> {
        // A hook manager may have moved git's attention elsewhere since we installed.
        let default = self.repo.main_git_dir().join("hooks");
        for dir in (!self.is_tracked)
            .then_some(&self.dir)
            .into_iter()
            .chain((default != self.dir).then_some(&default))
        {
            for &hook in Hook::ALL {
                Script::new(dir, hook)
                    .uninstall()
                    .cannot(format_args!("remove the {hook} hook"))?;
            }
        }
        Ok(self.status())
    }
}
