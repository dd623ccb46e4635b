//! A card's work, in a form that a clone without the commits can still recognise.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{RepoPath, Sha, is_default};

/// The commits that count for a card, and fingerprints of what they change.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Work {
    #[serde(default, skip_serializing_if = "is_default")]
    pub branch: Option<String>,
    pub head: Sha,
    /// The change is measured from here. A root commit has nothing before it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub base: Option<Sha>,
    /// A trunk commit from before the work. A landing comes after it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub floor: Option<Sha>,
    /// The card's own commits, oldest first, without merges.
    pub commits: Vec<WorkCommit>,
    /// The fingerprint of the whole change.
    pub print: Fingerprint,
    /// The change, file by file. Empty when there are too many to list.
    #[serde(default, skip_serializing_if = "is_default")]
    pub files: Vec<WorkFile>,
    /// Other commits or merges lie between `base` and `head`, so `commits` may not add up to the
    /// change.
    #[serde(default, skip_serializing_if = "is_default")]
    pub mixed: bool,
    /// Somebody named the commits with `--commit`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub told: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WorkCommit {
    pub sha: Sha,
    /// An empty commit has none.
    #[serde(default, skip_serializing_if = "is_default")]
    pub print: Option<Fingerprint>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WorkFile {
    pub path: RepoPath,
    /// The path before a rename.
    #[serde(default, skip_serializing_if = "is_default")]
    pub from: Option<RepoPath>,
    pub print: Fingerprint,
}

impl WorkFile {
    pub fn paths(&self) -> impl Iterator<Item = &RepoPath> {
        self.from.iter().chain([&self.path])
    }
}

/// The fingerprint of a change. The first two parts are cheap to compare and rule out most
/// candidates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Fingerprint {
    /// A hash of the paths that it touches.
    pub shape: u32,
    /// The bytes that it adds, less those that it removes.
    pub growth: i64,
    /// The blake3 of the change itself, cut to 128 bits.
    pub hash: u128,
}

impl Fingerprint {
    /// Stands for a change that the board has never seen.
    pub const UNKNOWN: Self = Self { shape: 0, growth: 0, hash: 0 };
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:08x}:{}:{:032x}", self.shape, self.growth, self.hash)
    }
}

impl From<Fingerprint> for String {
    fn from(print: Fingerprint) -> Self {
        print.to_string()
    }
}

impl TryFrom<String> for Fingerprint {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let parse = || {
            let (shape, rest) = text.split_once(':')?;
            let (growth, hash) = rest.split_once(':')?;
            Some(Self {
                shape: u32::from_str_radix(shape, 16).ok()?,
                growth: growth.parse().ok()?,
                hash: u128::from_str_radix(hash, 16).ok()?,
            })
        };
        parse().ok_or("not a fingerprint")
    }
}
