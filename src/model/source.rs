//! The plan or the tracker that a card came from.

use serde::{Deserialize, Serialize};

use super::is_default;

/// The `worktree` of every imported event. It distinguishes them from what people did here.
pub const IMPORT_WORKTREE: &str = "import";

/// Where a planned or imported card came from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Source {
    /// `plan:PATH`, or the other tracker.
    pub from: String,
    /// Its item in the plan, or its id in the other tracker.
    pub key: String,
    /// It is a plan's heading, with no work of its own.
    #[serde(default, skip_serializing_if = "is_default")]
    pub heading: bool,
}

impl Source {
    const PLAN: &str = "plan:";

    pub fn plan(path: &str) -> String {
        format!("{}{path}", Self::PLAN)
    }

    pub fn is_plan(from: &str) -> bool {
        from.starts_with(Self::PLAN)
    }

    /// The path of the plan that `from` names, if that is inside the work tree.
    pub fn path_of(from: &str) -> Option<&str> {
        from.strip_prefix(Self::PLAN).filter(|path| {
            !path.contains(['\\', ':']) && path.split('/').all(|part| !matches!(part, "" | ".."))
        })
    }

    /// Whether it is an issue on a forge, which anybody may have written.
    pub fn is_forge(&self) -> bool {
        matches!(self.from.split(':').next(), Some("github" | "gitlab"))
    }

    pub fn plan_path(&self) -> Option<&str> {
        Self::path_of(&self.from)
    }

    /// Whether its key is a plan's title of several words.
    pub fn is_keyed_by_title(&self) -> bool {
        Self::is_plan(&self.from) && self.key.contains(' ')
    }

    /// What commands take in place of the card's id: an old id, a plan's key of one word, or the
    /// `T012` that a plan's key begins with.
    pub fn alias(&self) -> Option<String> {
        let alias = if self.is_keyed_by_title() { task_id(&self.key)? } else { &self.key };
        Some(alias.to_lowercase())
    }
}

/// The id that a title begins with, such as spec-kit's `T012`.
fn task_id(title: &str) -> Option<&str> {
    let word = title
        .split(|c: char| !c.is_ascii_alphanumeric() && c != '.')
        .find(|word| !word.is_empty())?;
    let is_id =
        word.strip_prefix('T').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
    is_id.then(|| word.trim_end_matches('.'))
}
