//! Where an observer believes a piece of work to be.

use crate::model::{FlagKind, Landing, Method, Presence, Sha};

/// A commit that brought work to the trunk or took it away, and how that is known.
#[derive(Clone, Debug, PartialEq)]
pub struct TrunkCommit {
    pub method: Method,
    pub commit: Sha,
    /// The head that the forge merged.
    pub merged_head: Option<Sha>,
    /// For a landing: the commit that removed the work later, in the code's ordinary life.
    pub removed_by: Option<Sha>,
    /// For a revert: whether the commit says that it is one.
    pub declared: Option<bool>,
}

impl TrunkCommit {
    pub fn new(method: Method, commit: &Sha) -> Self {
        Self { method, commit: commit.clone(), merged_head: None, removed_by: None, declared: None }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Sighting {
    /// Nothing to record or to point out.
    Nothing,
    OnTrunk(TrunkCommit),
    Undone(TrunkCommit),
    Flag(FlagKind, Box<Landing>),
    /// This clone disagrees with the board, and its trunk may be the older one.
    Behind,
}

impl Sighting {
    pub fn flag(kind: FlagKind, landing: Landing) -> Self {
        Self::Flag(kind, Box::new(landing))
    }

    /// What a search found, if it found a landing or an undoing.
    pub fn of(found: &Landing) -> Option<Self> {
        let commit = TrunkCommit::new(found.method?, found.commit.as_ref()?);
        if found.verdict == Presence::Landed {
            Some(Self::OnTrunk(TrunkCommit { removed_by: found.removed_by.clone(), ..commit }))
        } else if found.is_undone() {
            Some(Self::Undone(TrunkCommit { declared: Some(found.declared), ..commit }))
        } else {
            None
        }
    }
}
