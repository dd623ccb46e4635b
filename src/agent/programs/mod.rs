//! One module for each coding agent, holding all that we know of it.

mod claude;
mod codex;
mod copilot;
mod cursor;
mod dialect;
mod entries;
mod gemini;
mod name;
mod opencode;
mod program;
mod situation;
mod stream;

use serde_json::Value;

pub use dialect::{Dialect, hook_specific};
pub use entries::has_our_hooks;
pub use name::Name;
pub use program::Program;
pub use situation::{Flags, Situation, read_settings};

/// The files in a project, usually ignored by git, that grant an agent more.
pub const PRIVATE_SETTINGS: &[&str] = &[claude::LOCAL_SETTINGS];

/// The files in a project that hold the agents' settings.
pub fn settings_files() -> Vec<&'static str> {
    let all = Name::ALL.iter().flat_map(|name| name.program().project_settings());
    all.map(|settings| settings.path).collect()
}

/// Which agent sent a payload to `git board hook NAME`, and how it is to be answered.
pub fn sender(name: Name, payload: &Value) -> Option<(Name, &'static dyn Dialect)> {
    Some(match name {
        _ if cursor::has_sent(payload) => (name, &cursor::Cursor),
        Name::Claude if copilot::has_sent(payload) => (Name::Copilot, &copilot::Copilot),
        Name::Claude => (name, &claude::Claude),
        Name::Codex => (name, &codex::Codex),
        Name::Gemini => (name, &gemini::Gemini),
        Name::Copilot => (name, &copilot::Copilot),
        Name::Opencode => return None,
    })
}

impl Name {
    pub(super) fn program(self) -> &'static dyn Program {
        match self {
            Self::Claude => &claude::Claude,
            Self::Codex => &codex::Codex,
            Self::Gemini => &gemini::Gemini,
            Self::Copilot => &copilot::Copilot,
            Self::Opencode => &opencode::Opencode,
        }
    }
}
