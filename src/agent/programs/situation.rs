//! What an agent would be run with: the user's flags, the user's settings and the trunk's files.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::entries::has_our_hooks;
use super::name::Name;
use crate::error::{Code, Error};
use crate::git::{Oid, Repo, real_path};
use crate::{env, input};

const MAX_SETTINGS_BYTES: usize = 4 << 20;

/// The user's flags for the agent.
pub struct Flags(pub Vec<String>);

impl Flags {
    pub fn has(&self, names: &[&str]) -> bool {
        self.0.iter().any(|word| names.contains(&word.split('=').next().unwrap_or_default()))
    }

    /// Every value of the flags, whether it is given as `--flag=a` or as `--flag a b`.
    pub fn values(&self, names: &[&str]) -> Vec<&str> {
        let mut values = Vec::new();
        let mut is_wanted = false;
        for word in &self.0 {
            if word.starts_with('-') {
                let (name, attached) = word.split_once('=').unwrap_or((word, ""));
                is_wanted = names.contains(&name);
                values.extend(Some(attached).filter(|value| is_wanted && !value.is_empty()));
            } else if is_wanted {
                values.push(word.as_str());
            }
        }
        values
    }
}

pub struct Situation<'a> {
    pub name: Name,
    pub flags: &'a Flags,
    pub repo: &'a Repo,
    pub trunk: Option<Oid>,
}

impl Situation<'_> {
    /// A file as new worktrees will have it. It is empty if the trunk lacks it.
    pub fn on_trunk(&self, path: &str) -> String {
        let entry = self.trunk.and_then(|tip| self.repo.entry(tip, &path.into()).ok()?);
        let bytes = entry.and_then(|entry| self.repo.blob(entry.id).ok());
        String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned()
    }

    /// Whether the slots' worktrees are inside `folder`.
    pub fn has_slots_in(&self, folder: &Path) -> bool {
        let slots = real_path(&crate::ops::worktree::folder(self.repo));
        slots.zip(real_path(folder)).is_some_and(|(slots, folder)| slots.starts_with(folder))
    }

    /// The refusal for an agent that could not change a file. `flags` would let it.
    pub fn may_not_edit(&self, flags: &str) -> Error {
        let name = self.name;
        let message = format!("neither its flags nor its settings let {name} edit files");
        Error::new(Code::InvalidInput, message)
            .hint(format!("allow that, as with `git board work --agent {name} -- {flags}`"))
    }

    /// A warning, unless one of these files on the trunk has our hooks.
    pub fn lacks_hooks(&self, paths: &[&str]) -> Option<String> {
        let name = self.name;
        let has_hooks = paths.iter().any(|path| has_our_hooks(&self.on_trunk(path)));
        (!has_hooks).then(|| {
            format!(
                "the trunk has no hooks for {name}, so drift is found only by `done`; \
                 run `git board setup {name}` and land that"
            )
        })
    }
}

/// The folder of the user's settings: the one that `variable` names, or else `usual` in their home.
pub fn user_folder(variable: &str, usual: &str) -> PathBuf {
    env::path(variable).unwrap_or_else(|| std::env::home_dir().unwrap_or_default().join(usual))
}

/// A settings file's text. It is empty if the file cannot be read.
pub fn read_settings(path: &Path) -> String {
    let bytes = input::read_file(path, "settings", MAX_SETTINGS_BYTES).unwrap_or_default();
    String::from_utf8_lossy(&bytes).into_owned()
}

/// JSON that may have comments. It is null if it does not parse.
pub fn parse_json(text: &str) -> Value {
    jsonc_parser::parse_to_serde_value(text, &Default::default()).unwrap_or_default()
}
