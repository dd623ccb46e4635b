//! Writing objects so that they survive a power cut, and packing them.

use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use gix::objs::Kind;
use zlib_rs::{DeflateConfig, ReturnCode};

use super::command::output_with_input;
use super::{Oid, Repo};
use crate::disk;
use crate::error::{Context, Result};

/// An object as a zlib stream. Most of ours are a few hundred bytes, so the compressor gets small
/// buffers, which are quicker to set up.
fn compress(object: &[u8]) -> Vec<u8> {
    let config = DeflateConfig { window_bits: 12, mem_level: 4, ..DeflateConfig::new(1) };
    let mut buffer = vec![0; zlib_rs::compress_bound(object.len())];
    let (stream, code) = zlib_rs::compress_slice(&mut buffer, object, config);
    assert_eq!(code, ReturnCode::Ok, "the buffer is as large as the bound");
    stream.to_vec()
}

/// Readies an existing object for a new ref to name it. Git may not have synced it to disk, and
/// `git gc` removes an unreachable object whose file is old.
fn freshen(path: &Path) -> io::Result<()> {
    // Windows cannot sync a read-only file, and the time must be set all the same.
    let synced = disk::write_out(&File::open(path)?);
    disk::set_modified(path, SystemTime::now()).and(synced)
}

impl Repo {
    /// Writes a loose object and syncs it to disk. As in git, one that exists is never replaced.
    ///
    /// gix does not sync what it writes, and a ref that names an empty object breaks `git gc`.
    pub(super) fn write(&self, kind: Kind, bytes: &[u8]) -> Result<Oid> {
        let action = "write to the repository";
        let id = gix::objs::compute_hash(self.gix.object_hash(), kind, bytes).cannot(action)?;
        let path = self.loose_path(id);
        self.discard_if_empty(id);
        if path.exists() {
            // Only a file's owner may set its time. The object is usable without that.
            let _ = freshen(&path);
            return Ok(id);
        }
        let header = gix::objs::encode::loose_header(kind, bytes.len() as u64);
        let stream = compress(&[&header, bytes].concat());
        // `git gc` removes empty object folders, even one that was only just made for this object.
        let mut written = self.write_loose(&path, &stream);
        for _retry in 0..3 {
            written = written.or_else(|_| self.write_loose(&path, &stream));
        }
        written.cannot(action)?;
        Ok(id)
    }

    /// The file gets its name only once it is on disk, so a power cut cannot leave half an object.
    fn write_loose(&self, path: &Path, stream: &[u8]) -> io::Result<()> {
        // `git gc` removes old files with this prefix, such as one that a killed writer left.
        let mut draft = self.draft_in(&path.with_file_name(""), "tmp_obj_")?;
        draft.write_all(stream)?;
        let mut permissions = draft.as_file().metadata()?.permissions();
        permissions.set_readonly(true);
        draft.as_file().set_permissions(permissions)?;
        disk::write_out(draft.as_file())?;
        match draft.persist_noclobber(path) {
            Ok(_) => Ok(()),
            // Another process wrote the same object meanwhile.
            Err(failure) if failure.error.kind() == ErrorKind::AlreadyExists => Ok(()),
            // Some file systems have no hard links, and only a plain rename. Git then uses that
            // too.
            Err(failure) => Ok(failure.file.persist(path).map(drop)?),
        }
    }

    /// Removes a loose object that a power cut left empty, which would break `git gc` and `git
    /// fetch`. Says whether it was one.
    pub fn discard_if_empty(&self, id: Oid) -> bool {
        let path = self.loose_path(id);
        let is_empty = path.metadata().is_ok_and(|file| file.len() == 0);
        if is_empty {
            let _ = std::fs::remove_file(path);
        }
        is_empty
    }

    /// Packs the loose objects that `tip` has and `base` lacks, and lets git tidy up as it would
    /// after a commit.
    pub fn pack(&self, tip: Oid, base: Option<Oid>) -> Result<()> {
        let revisions =
            format!("{tip}\n{}", base.map_or(String::new(), |base| format!("^{base}\n")));
        let prefix = self.gix.objects.store_ref().path().join("pack/pack");
        let mut command = self.git();
        // The loose copies go next, so the pack must be on disk whatever the user has configured.
        command.args(["-c", "core.fsync=pack,pack-metadata", "pack-objects", "-q", "--revs"]);
        command.args(["--incremental", "--non-empty", "--local", "--missing=allow-any"]);
        output_with_input(command.arg(prefix), revisions.as_bytes())?;
        self.git_line(&["prune-packed", "-q"])?;
        if self.config_flag("maintenance.auto") != Some(false) {
            self.capture(self.git().args(["maintenance", "run", "--auto", "--quiet"]), None)?;
        }
        Ok(())
    }

    fn loose_path(&self, id: Oid) -> PathBuf {
        let hex = id.to_string();
        self.gix.objects.store_ref().path().join(&hex[..2]).join(&hex[2..])
    }
}
