//! Putting our entries into the text of an agent's settings, and taking them out.

mod document;
mod entry;
mod json;
mod toml;

pub use entry::{Entry, Settings};

/// A file's new text, which is empty if nothing is left in it.
pub struct EditedSettings {
    pub text: String,
    /// A removal left an entry that runs `git board`, because somebody wrote or changed it.
    pub kept: bool,
}

/// Adds or removes our entries. Every other byte stays as it is.
pub fn edit(settings: &Settings, saved: &str, remove: bool) -> Result<EditedSettings, String> {
    let before = saved.trim_start_matches('\u{feff}');
    let mark = &saved[..saved.len() - before.len()];
    let edit = if settings.is_toml() { toml::edit } else { json::edit };
    let (text, is_there) = edit(&settings.entries, before, remove)?;
    let text = if text.is_empty() && !before.is_empty() { text } else { format!("{mark}{text}") };
    Ok(EditedSettings { text, kept: remove && is_there })
}
