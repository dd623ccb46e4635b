//! Noticing that a view is out of date, without opening the repository.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use crate::env;
use crate::error::Result;
use crate::ops::Board;
use crate::store::local::{SlotStatus, SlotsFolder};

/// Ages are shown and leases run out, so a view is out of date after this many seconds anyway.
const FRESH_FOR: i64 = 60;

/// Notices a change to the board, the remote's board or the trunk.
///
/// It hashes the files in which git keeps those refs, which is cheap enough to do twice a second.
#[derive(Debug)]
pub struct Watch {
    loose: Vec<PathBuf>,
    packed: PathBuf,
    slots: SlotsFolder,
    /// The hash when the watch began.
    pub version: u64,
}

impl Watch {
    pub(super) fn new(board: &Board) -> Result<Self> {
        let refs = [
            Some(board.store.ref_name().to_owned()),
            board.link()?.map(|link| link.tracking),
            board.project.trunk()?.map(|trunk| trunk.ref_name()),
            Some("reftable/tables.list".into()),
        ];
        let dir = board.project.repo.common_dir();
        let mut loose: Vec<_> = refs.into_iter().flatten().map(|name| dir.join(name)).collect();
        for name in board.store.read(|view| view.targets())? {
            loose.extend(
                board
                    .project
                    .target(Some(&name))
                    .ok()
                    .filter(|target| target.tip.is_some())
                    .map(|target| dir.join(target.ref_name())),
            );
        }
        let packed = dir.join("packed-refs");
        let slots = board.project.local.slots_folder();
        Ok(Self { version: version(&loose, &packed), loose, packed, slots })
    }

    /// What the slots of `work` are doing now. That changes far more often than the board, so it
    /// is no part of the version.
    pub fn slots(&self) -> Vec<SlotStatus> {
        self.slots.running()
    }

    pub fn is_stale(&self) -> bool {
        version(&self.loose, &self.packed) != self.version
    }
}

fn version(loose: &[PathBuf], packed: &Path) -> u64 {
    let mut hasher = DefaultHasher::new();
    loose.iter().for_each(|path| fs::read(path).ok().hash(&mut hasher));
    fs::metadata(packed).ok().map(|file| (file.len(), file.modified().ok())).hash(&mut hasher);
    (env::now().0 / FRESH_FOR).hash(&mut hasher);
    hasher.finish()
}
