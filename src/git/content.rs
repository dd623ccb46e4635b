//! A file's text, from a tree or from the disk.

use std::path::Path;

use super::{Entry, Repo};
use crate::error::{Result, none_if_unknown};

/// Bytes in a file whose text is read.
pub const TEXT_LIMIT: u64 = 4 << 20;

/// One side of a change to a file.
#[derive(Clone, Debug, PartialEq)]
pub enum Content {
    Absent,
    /// With LF line ends and no byte-order mark.
    Text(String),
    /// Binary, a link, a submodule, or not asked for.
    Other,
    /// Too large, or not in this clone.
    Unreadable,
}

impl Content {
    pub fn of(bytes: &[u8]) -> Self {
        if bytes.len() as u64 > TEXT_LIMIT {
            return Self::Unreadable;
        }
        if bytes.iter().take(8000).any(|&byte| byte == 0) {
            return Self::Other;
        }
        let text = String::from_utf8_lossy(bytes);
        Self::Text(text.trim_start_matches('\u{feff}').replace("\r\n", "\n"))
    }

    pub fn on_disk(file: &Path, is_wanted: bool) -> Self {
        match file.symlink_metadata() {
            Err(_) => Self::Absent,
            Ok(found) if !is_wanted || !found.is_file() => Self::Other,
            Ok(found) if found.len() > TEXT_LIMIT => Self::Unreadable,
            Ok(_) => std::fs::read(file).map_or(Self::Unreadable, |bytes| Self::of(&bytes)),
        }
    }

    /// Empty unless it is text.
    pub fn text(&self) -> &str {
        if let Self::Text(text) = self { text } else { "" }
    }
}

impl Repo {
    pub fn content(&self, entry: Option<Entry>, is_wanted: bool) -> Result<Content> {
        let Some(entry) = entry else { return Ok(Content::Absent) };
        if !is_wanted || !entry.is_file() {
            return Ok(Content::Other);
        }
        Ok(match none_if_unknown(self.size(entry.id))? {
            Some(..=TEXT_LIMIT) => Content::of(&self.blob(entry.id)?),
            _ => Content::Unreadable,
        })
    }
}
