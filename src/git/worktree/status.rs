//! How the work tree differs from HEAD, and the tree that committing all of it would give.

use std::path::PathBuf;

use gix::bstr::{BString, ByteSlice};
use gix::objs::Kind;
use gix::objs::tree::EntryKind;

use crate::error::{Code, Context, Error, Result};
use crate::git::{Oid, Repo, output};

#[derive(Debug)]
struct Difference {
    path: BString,
    is_tracked: bool,
    /// The mode in the work tree, where git has said it. Zero if the file is gone.
    mode: Option<u32>,
    /// The content, where the index has it.
    id: Option<Oid>,
}

#[derive(Debug, Default)]
pub struct Status(Vec<Difference>);

impl Status {
    fn paths(&self, tracked: bool) -> Vec<String> {
        self.0
            .iter()
            .filter(|entry| entry.is_tracked == tracked)
            .map(|entry| entry.path.to_string())
            .collect()
    }

    /// Tracked files with uncommitted changes.
    pub fn changed(&self) -> Vec<String> {
        self.paths(true)
    }

    pub fn untracked(&self) -> Vec<String> {
        self.paths(false)
    }

    /// Forgets the untracked files that `is_noise` picks.
    #[must_use]
    pub fn without_untracked(mut self, is_noise: impl Fn(&str) -> bool) -> Self {
        self.0.retain(|entry| entry.is_tracked || !is_noise(&entry.path.to_str_lossy()));
        self
    }
}

/// One record of `git status --porcelain=v2`.
fn parse(record: &[u8]) -> Option<Difference> {
    let (count, mode_at) = match record.first()? {
        b'?' => {
            return Some(Difference {
                path: record.get(2..)?.into(),
                is_tracked: false,
                mode: None,
                id: None,
            });
        }
        b'1' => (9, 5),
        b'u' => (11, 6),
        _ => return None,
    };
    let fields: Vec<_> = record.splitn(count, |&byte| byte == b' ').collect();
    let is_staged = count == 9 && fields.get(1)?.ends_with(b".");
    Some(Difference {
        path: (*fields.get(count - 1)?).into(),
        is_tracked: true,
        mode: u32::from_str_radix(fields[mode_at].to_str().ok()?, 8).ok(),
        id: Oid::from_hex(fields[7]).ok().filter(|_| is_staged),
    })
}

impl Repo {
    pub fn status(&self) -> Result<Status> {
        if self.workdir().is_none() {
            return Ok(Status::default());
        }
        let args = [
            "status",
            "--porcelain=v2",
            "-z",
            "--no-renames",
            "-uall",
            "--ignore-submodules=untracked",
        ];
        Ok(Status(
            output(self.git().args(args))?.split(|&byte| byte == 0).filter_map(parse).collect(),
        ))
    }

    /// The tree of HEAD with the differences of `status`. Nothing is written to the repository.
    pub fn working_tree(&self, status: &Status) -> Result<Oid> {
        const ACTION: &str = "name the work tree's content";
        let head = self.head()?.commit.map(|head| self.commit(head)).transpose()?;
        let head = head.map_or(self.empty_tree(), |head| head.tree);
        let Some(top) = self.workdir().filter(|_| !status.0.is_empty()) else { return Ok(head) };
        let scratch = self.gix.clone().with_object_memory();
        let mut editor = scratch.edit_tree(head).cannot(ACTION)?.detach();
        let hash = |bytes: &[u8]| {
            gix::objs::compute_hash(head.kind(), Kind::Blob, bytes)
                .map_err(std::io::Error::other)
                .cannot(ACTION)
        };
        let (mut entries, mut unhashed) = (Vec::new(), Vec::new());
        for Difference { path, mode, id, .. } in &status.0 {
            let path = path.trim_end_with(|c| c == '/').as_bstr();
            let file = top.join(path.to_path_lossy());
            let kind = match mode.unwrap_or_else(|| self.mode_on_disk(&file)) {
                0 => {
                    editor.remove(path.split_str("/").map(ByteSlice::as_bstr)).cannot(ACTION)?;
                    continue;
                }
                0o120_000 => EntryKind::Link,
                0o160_000 => EntryKind::Commit,
                0o100_755 => EntryKind::BlobExecutable,
                _ => EntryKind::Blob,
            };
            match (id, kind) {
                (Some(id), _) => entries.push((path, kind, *id)),
                (None, EntryKind::Link) => {
                    entries.push((
                        path,
                        kind,
                        hash(file.read_link().cannot(ACTION)?.as_os_str().as_encoded_bytes())?,
                    ));
                }
                (None, EntryKind::Commit) => {
                    // With changes of its own, a submodule matches no commit: its tree stands in.
                    let inner = Self::at(&file)?;
                    let changes = inner.status()?.without_untracked(|_| true);
                    let clean = inner.head()?.commit.filter(|_| changes.0.is_empty());
                    entries.push((
                        path,
                        kind,
                        clean.map_or_else(|| inner.working_tree(&changes), Ok)?,
                    ));
                }
                (None, _) => unhashed.push((path, kind, file)),
            }
        }
        for batch in unhashed.chunks(200) {
            let files: Vec<&PathBuf> = batch.iter().map(|(.., file)| file).collect();
            // Git applies the attributes: line ends, LFS and other filters.
            let ids = output(self.git().args(["hash-object", "--"]).args(files))?;
            for ((path, kind, _), id) in batch.iter().zip(ids.lines()) {
                entries.push((
                    path,
                    *kind,
                    Oid::from_hex(id)
                        .map_err(|_| Error::new(Code::Git, format!("cannot {ACTION}")))?,
                ));
            }
        }
        for (path, kind, id) in entries {
            editor.upsert(path.split_str("/").map(ByteSlice::as_bstr), kind, id).cannot(ACTION)?;
        }
        editor.write(|tree| scratch.write_object(tree).map(gix::Id::detach)).cannot(ACTION)
    }

    fn mode_on_disk(&self, file: &std::path::Path) -> u32 {
        match file.symlink_metadata() {
            Ok(link) if link.is_symlink() => 0o120_000,
            Ok(repository) if repository.is_dir() => 0o160_000,
            Ok(file)
                if gix::fs::is_executable(&file)
                    && self.config_flag("core.fileMode") != Some(false) =>
            {
                0o100_755
            }
            Ok(_) => 0o100_644,
            Err(_) => 0,
        }
    }
}
