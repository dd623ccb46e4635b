//! The agents' names.

use crate::model::text::words;

words! {
    /// A coding agent, by the name of its program.
    #[derive(clap::ValueEnum)]
    Name {
        Claude = "claude",
        Codex = "codex",
        Gemini = "gemini",
        Copilot = "copilot",
        Opencode = "opencode",
    }
}
