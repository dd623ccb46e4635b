//! Putting our hooks and the MCP server into the text of an agent's settings, and taking them out.

mod json;
mod toml;

use crate::model::text::words;

const ANOTHER_SERVER: &str = "another MCP server is named `board`";

words! {
    Agent {
        Claude = "claude",
        Codex = "codex",
        Gemini = "gemini",
    }
}

/// What one file of settings holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Holds {
    Hooks,
    Server,
    Both,
    ServerInToml,
}

/// A file's new text, which is empty if nothing is left in it.
pub struct Edited {
    pub text: String,
    /// A removal left an entry that runs us, since somebody wrote or changed it.
    pub kept: bool,
}

impl Agent {
    /// Its files, from the top of the work tree.
    pub fn files(self) -> &'static [(&'static str, Holds)] {
        match self {
            Self::Claude => {
                &[(".claude/settings.json", Holds::Hooks), (".mcp.json", Holds::Server)]
            }
            Self::Codex => {
                &[(".codex/hooks.json", Holds::Hooks), (".codex/config.toml", Holds::ServerInToml)]
            }
            Self::Gemini => &[(".gemini/settings.json", Holds::Both)],
        }
    }
}

/// Adds or removes our entries, and keeps the line ends. Text that needs no change comes back as it is.
pub fn edit(agent: Agent, holds: Holds, saved: &str, remove: bool) -> Result<Edited, String> {
    let before = saved.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let Edited { text, kept } = match holds {
        Holds::ServerInToml => toml::edit(&before, remove)?,
        _ => json::edit(agent, holds, &before, remove)?,
    };
    let line_end = if saved.contains("\r\n") { "\r\n" } else { "\n" };
    Ok(Edited {
        text: if text == before { saved.into() } else { text.replace('\n', line_end) },
        kept,
    })
}
