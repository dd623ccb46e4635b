//! What we put in an agent's settings.

use serde_json::Value;

pub(super) const ANOTHER_SERVER: &str = "another MCP server is named `board`";

/// One of an agent's settings files, and what belongs in it.
pub struct Settings {
    /// From the top of the work tree, or from the folder of the user's own settings.
    pub path: &'static str,
    pub entries: Vec<Entry>,
}

impl Settings {
    /// Any other file is JSON.
    pub fn is_toml(&self) -> bool {
        self.path.ends_with(".toml")
    }
}

pub enum Entry {
    /// An item of the list `hooks.EVENT`: a handler, or a group of them under `hooks`.
    Hook { event: &'static str, item: Value },
    /// The server `board`, in the table named `table`.
    Server { table: &'static str, fields: Value },
    /// A permission, in the list `permissions.allow`.
    Allow(String),
    /// A field that a file must have for the agent to read it.
    Header(&'static str, Value),
}

/// Whether a server's command line ends in `board mcp`.
pub(super) fn runs_us(server: &Value) -> bool {
    let words = server["args"].as_array().or(server["command"].as_array());
    words.is_some_and(|words| words.ends_with(&["board".into(), "mcp".into()]))
}

/// Whether a server has only fields that `setup` writes. Version 0.1.0 wrote fewer of them.
pub(super) fn is_unchanged(server: &Value, ours: &Value) -> bool {
    let mut fields = server.as_object().into_iter().flatten();
    runs_us(server) && fields.all(|(name, value)| ours[name] == *value)
}
