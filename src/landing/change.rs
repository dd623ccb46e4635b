//! The change to one file, and the hash of the paths that a change touches.

use crate::git::Entry;
use crate::model::RepoPath;

/// One file's change between two commits.
///
/// A tree diff shows a rename as a deletion and an addition. Here the two are one change, with the
/// old path in `from`. `before` is `None` for a new file, and `after` is `None` for a deleted one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FileChange {
    pub path: RepoPath,
    /// The path before a rename.
    pub from: Option<RepoPath>,
    pub before: Option<Entry>,
    pub after: Option<Entry>,
}

impl FileChange {
    /// The old path if the file was renamed, and then the path.
    pub fn paths(&self) -> impl Iterator<Item = &RepoPath> {
        self.from.iter().chain([&self.path])
    }

    /// The change that takes this one back.
    #[must_use]
    pub fn inverse(&self) -> Self {
        let (path, from) = match self.from.clone() {
            Some(from) => (from, Some(self.path.clone())),
            None => (self.path.clone(), None),
        };
        Self { path, from, before: self.after, after: self.before }
    }

    pub fn shape(&self) -> u32 {
        shape(self.paths())
    }
}

/// The *shape* of a change: a hash of the set of paths that it touches, in any order.
///
/// It is known without reading any file, so it is the first thing that two changes are compared by.
pub fn shape<'a>(paths: impl Iterator<Item = &'a RepoPath>) -> u32 {
    paths
        .map(|path| (first_16_bytes(blake3::hash(path.as_bytes())) >> 96) as u32)
        .fold(0, u32::wrapping_add)
}

/// The start of a hash, as a big-endian number.
pub fn first_16_bytes(hash: blake3::Hash) -> u128 {
    hash.as_bytes()[..16].iter().fold(0, |number, &byte| number << 8 | u128::from(byte))
}
