//! A path inside a git tree.

use std::borrow::{Borrow, Cow};
use std::fmt;

use bstr::{BString, ByteSlice};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// A path from the top of a git tree, with `/` between its parts.
///
/// Git allows any bytes in a name, so this holds bytes, and two paths are equal only if their
/// bytes are. Text for people and JSON cannot carry every byte: there, whatever is not UTF-8
/// becomes U+FFFD. A path that was read back from an event may therefore not be [exact].
///
/// [exact]: Self::is_exact
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RepoPath(BString);

impl RepoPath {
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// The path as text, with U+FFFD for whatever is not UTF-8.
    pub fn to_text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.0)
    }

    /// The path as it is after being written to an event and read back.
    #[must_use]
    pub fn as_stored(&self) -> Self {
        Self::from(&*self.to_text())
    }

    /// False if storing the path may have replaced some of its bytes, so that it names no file.
    pub fn is_exact(&self) -> bool {
        !self.0.contains_str("\u{fffd}")
    }

    /// The last part, as text.
    pub fn file_name(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(self.0.rsplit_str("/").next().unwrap_or_default())
    }

    /// Whether any folder on the way to the file has one of these names.
    pub fn is_below(&self, names: &[&str]) -> bool {
        let mut folders = self.0.rsplit_str("/").skip(1);
        folders.any(|folder| names.iter().any(|name| name.as_bytes() == folder))
    }

    /// The folders that hold the path, from the top down, without the top itself.
    pub fn folders(&self) -> impl Iterator<Item = Self> {
        self.0.find_iter("/").map(|slash| Self::from(&self.0[..slash]))
    }

    #[must_use]
    pub fn join(&self, name: &str) -> Self {
        self.join_path(&name.into())
    }

    #[must_use]
    pub fn join_path(&self, below: &Self) -> Self {
        Self([&self.0, &b"/"[..], below.as_bytes()].concat().into())
    }

    /// Where the file is in the checkout at `top`.
    pub fn in_checkout(&self, top: &std::path::Path) -> std::path::PathBuf {
        top.join(self.0.to_path_lossy())
    }
}

impl From<Vec<u8>> for RepoPath {
    fn from(bytes: Vec<u8>) -> Self {
        Self(bytes.into())
    }
}

impl From<&[u8]> for RepoPath {
    fn from(bytes: &[u8]) -> Self {
        Self(bytes.into())
    }
}

impl From<&str> for RepoPath {
    fn from(text: &str) -> Self {
        Self(text.into())
    }
}

impl From<String> for RepoPath {
    fn from(text: String) -> Self {
        Self(text.into())
    }
}

impl AsRef<[u8]> for RepoPath {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl Borrow<[u8]> for RepoPath {
    fn borrow(&self) -> &[u8] {
        &self.0
    }
}

impl PartialEq<str> for RepoPath {
    fn eq(&self, other: &str) -> bool {
        self.0 == other
    }
}

impl fmt::Display for RepoPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.to_text())
    }
}

impl Serialize for RepoPath {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.to_text())
    }
}

impl<'de> Deserialize<'de> for RepoPath {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer).map(Self::from)
    }
}
