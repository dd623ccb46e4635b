//! Putting our hooks and the MCP server into the text of an agent's settings, and taking them out.

mod json;
mod toml;

use crate::model::text::words;

const ANOTHER_SERVER: &str = "another MCP server is named `board`";

words! {
    /// A coding agent that `git board setup` can configure.
    Agent {
        Claude = "claude",
        Codex = "codex",
        Gemini = "gemini",
    }
}

/// Which of our entries belong in a settings file. All but `ServerInToml` are JSON.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SettingsKind {
    Hooks,
    Server,
    Both,
    ServerInToml,
}

/// A file's new text, which is empty if nothing is left in it.
pub struct EditedSettings {
    pub text: String,
    /// A removal left an entry that runs `git board`, because somebody wrote or changed it.
    pub kept: bool,
}

impl Agent {
    /// Its files, from the top of the work tree.
    pub fn files(self) -> &'static [(&'static str, SettingsKind)] {
        match self {
            Self::Claude => &[
                (".claude/settings.json", SettingsKind::Hooks),
                (".mcp.json", SettingsKind::Server),
            ],
            Self::Codex => &[
                (".codex/hooks.json", SettingsKind::Hooks),
                (".codex/config.toml", SettingsKind::ServerInToml),
            ],
            Self::Gemini => &[(".gemini/settings.json", SettingsKind::Both)],
        }
    }
}

/// Adds or removes our entries, and keeps the line ends. Text that needs no change is not touched.
pub fn edit(
    agent: Agent,
    kind: SettingsKind,
    saved: &str,
    remove: bool,
) -> Result<EditedSettings, String> {
    let before = saved.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let EditedSettings { text, kept } = match kind {
        SettingsKind::ServerInToml => toml::edit(&before, remove)?,
        _ => json::edit(agent, kind, &before, remove)?,
    };
    let line_end = if saved.contains("\r\n") { "\r\n" } else { "\n" };
    let text = if text == before { saved.into() } else { text.replace('\n', line_end) };
    Ok(EditedSettings { text, kept })
}
