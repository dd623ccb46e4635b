//! Writing objects so that they survive a power cut, and packing them.

use std::io::Write;
use std::path::{Path, PathBuf};

use gix::objs::Kind;

use super::{Oid, Repo};
use crate::error::{Context, Result};

/// Up to this size an object takes one block of the disk, compressed or not.
const BLOCK: usize = 4000;

/// An object as a zlib stream. A small one is stored as it is (RFC 1951, 3.2.4), since setting up a
/// compressor would take a tenth of a write's time.
fn deflated(object: &[u8]) -> Vec<u8> {
    if object.len() <= BLOCK {
        let (length, sum) = (object.len() as u16, zlib_rs::adler32::adler32(1, object));
        let head = [&[0x78, 0x01, 0x01][..], &length.to_le_bytes(), &(!length).to_le_bytes()];
        return [&head.concat(), object, &sum.to_be_bytes()].concat();
    }
    let mut stream = vec![0; zlib_rs::compress_bound(object.len())];
    let (written, code) =
        zlib_rs::compress_slice(&mut stream, object, zlib_rs::DeflateConfig::new(1));
    assert_eq!(code, zlib_rs::ReturnCode::Ok, "the bound leaves room");
    written.to_vec()
}

impl Repo {
    /// gix does not sync what it writes, and a ref that names an empty object breaks `git gc`.
    pub(super) fn write(&self, kind: Kind, bytes: &[u8]) -> Result<Oid> {
        let action = "write to the repository";
        let id = gix::objs::compute_hash(self.gix.object_hash(), kind, bytes).cannot(action)?;
        let header = gix::objs::encode::loose_header(kind, bytes.len() as u64);
        let (path, stream) = (self.loose_path(id), deflated(&[&header, bytes].concat()));
        // `git gc` removes empty object folders, among them one that was only just made for this.
        let write = || self.write_loose(&path, &stream);
        (0..3).fold(write(), |last, _| last.or_else(|_| write())).map(|()| id).cannot(action)
    }

    fn write_loose(&self, path: &Path, stream: &[u8]) -> std::io::Result<()> {
        // Under this name, `git gc` removes a draft that a kill left.
        let mut draft = self.draft_in(&path.with_file_name(""), "tmp_obj_")?;
        draft.write_all(stream)?;
        let file = match draft.persist(path) {
            Ok(file) => file,
            // Windows does not replace a read-only file, which here has the same content.
            Err(_) if cfg!(windows) && path.exists() => return Ok(()),
            Err(failure) => return Err(failure.error),
        };
        let mut permissions = file.metadata()?.permissions();
        permissions.set_readonly(true);
        file.set_permissions(permissions)?;
        file.sync_all()
    }

    /// Removes a loose object that a power cut left empty, which would break `git gc` and `git fetch`.
    /// Says whether it was one.
    pub fn discard_if_empty(&self, id: Oid) -> bool {
        let path = self.loose_path(id);
        let is_empty = path.metadata().is_ok_and(|file| file.len() == 0);
        if is_empty {
            let _ = std::fs::remove_file(path);
        }
        is_empty
    }

    /// Packs the loose objects that `tip` has and `base` lacks, and lets git tidy up as it would after a commit.
    pub fn pack(&self, tip: Oid, base: Option<Oid>) -> Result<()> {
        let revisions =
            format!("{tip}\n{}", base.map_or(String::new(), |base| format!("^{base}\n")));
        let prefix = self.gix.objects.store_ref().path().join("pack/pack");
        let pack = [
            "pack-objects",
            "-q",
            "--revs",
            "--incremental",
            "--non-empty",
            "--local",
            &prefix.to_string_lossy(),
        ];
        self.git_with_input(&pack, revisions.as_bytes())?;
        self.git_line(&["prune-packed", "-q"])?;
        if self.config_flag("maintenance.auto") != Some(false) {
            super::converse(self.git().args(["maintenance", "run", "--auto", "--quiet"]), None)?;
        }
        Ok(())
    }

    fn loose_path(&self, id: Oid) -> PathBuf {
        let hex = id.to_string();
        self.gix.objects.store_ref().path().join(&hex[..2]).join(&hex[2..])
    }
}
