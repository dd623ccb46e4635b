//! Reading a long history without keeping its packs in memory.
//!
//! gix maps a whole pack, and each page that is read stays in the process's memory until the pack
//! is closed. So this reads through a handle of its own, and opens a new one every few megabytes.

use gix::OdbHandle;
use gix::odb::Store;

use super::{Repo, tree};

const BYTES_PER_HANDLE: usize = 8 << 20;

pub(super) struct SparingReader {
    objects: OdbHandle,
    bytes_read: usize,
}

impl Repo {
    /// From now on, reading commits and blobs takes little memory, and a little longer.
    pub fn read_sparingly(&self) {
        // Without a handle of its own, reading only takes more memory.
        let Ok(store) = Store::try_from(self.gix.objects.store_ref()) else { return };
        let mut objects = OdbHandle::from(Store::to_cache(&store.into()));
        objects.ignore_replacements = true;
        tree::cache_deltas(&mut objects);
        self.sparing.replace(Some(SparingReader { objects, bytes_read: 0 }));
    }

    pub(super) fn with_objects<T>(&self, read: impl FnOnce(&OdbHandle) -> T) -> T {
        let sparing = self.sparing.borrow();
        read(sparing.as_ref().map_or(&self.gix.objects, |sparing| &sparing.objects))
    }

    pub(super) fn count_read(&self, bytes: usize) {
        let is_spent = self.sparing.borrow_mut().as_mut().is_some_and(|sparing| {
            sparing.bytes_read += bytes;
            sparing.bytes_read > BYTES_PER_HANDLE
        });
        if is_spent {
            self.read_sparingly();
        }
    }
}
