//! Hooks as entries in the repository's config. They take no file's name, so every other tool can
//! write its hook files before or after.

use super::Hook;
use crate::error::Result;
use crate::git::Repo;

/// The first git that runs `hook.NAME.command`.
const FIRST_GIT: (u32, u32) = (2, 54);

fn section(hook: Hook) -> String {
    format!("hook.git-board-{hook}")
}

/// Whether the `git` on `PATH` runs such hooks.
pub fn is_supported(repo: &Repo) -> Result<bool> {
    Ok(repo.git_version()? >= FIRST_GIT)
}

/// The hooks that have this key in their section.
fn having(repo: &Repo, key: &str) -> Result<Vec<Hook>> {
    let entries = repo.local_config()?;
    let has =
        |&hook: &Hook| entries.iter().any(|(name, _)| *name == format!("{}.{key}", section(hook)));
    Ok(Hook::ALL.iter().copied().filter(has).collect())
}

/// The hooks that are in the config, and not turned off there.
pub fn installed(repo: &Repo) -> Result<Vec<Hook>> {
    let is_off = |name: String| repo.config_flag(&format!("{name}.enabled")) == Some(false);
    let mut hooks = having(repo, "event")?;
    hooks.retain(|&hook| !is_off(section(hook)) && !is_off(format!("hook.{hook}")));
    Ok(hooks)
}

pub fn install(repo: &Repo, hook: Hook) -> Result<()> {
    // The command goes first, since git fails on an event that has none.
    repo.configure(&[&format!("{}.command", section(hook)), hook.line()])?;
    repo.configure(&["--replace-all", &format!("{}.event", section(hook)), hook.as_str()])
}

pub fn uninstall(repo: &Repo) -> Result<()> {
    let hooks = having(repo, "command")?;
    hooks.into_iter().try_for_each(|hook| repo.configure(&["--remove-section", &section(hook)]))
}
