//! One module for each coding agent, holding all that we know of it.

mod claude;
mod codex;
mod copilot;
mod gemini;
mod name;
mod opencode;
mod program;
mod situation;
mod stream;

pub use name::Name;
pub use program::Program;
pub use situation::{Flags, Situation};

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
