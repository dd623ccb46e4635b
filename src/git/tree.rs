//! Trees: looking up a path, and listing what differs between two.

use std::cmp::Ordering;

use gix::objs::tree::{EntryRef, name_order};
use gix::objs::{Find, Kind, TreeRefIter};
use gix::odb::pack::cache::lru::MemoryCappedHashmap;

use super::objects::read;
use super::{Oid, Repo};
use crate::error::{Context, Result};

/// One version of a file, a symbolic link or a submodule.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Entry {
    pub mode: u16,
    pub id: Oid,
}

impl Entry {
    pub fn is_file(self) -> bool {
        self.mode & 0o170_000 == 0o100_000
    }

    pub fn is_submodule(self) -> bool {
        self.mode == 0o160_000
    }
}

/// A path whose entry differs between two trees.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    pub path: Vec<u8>,
    pub before: Option<Entry>,
    pub after: Option<Entry>,
}

fn entry(entry: &EntryRef<'_>) -> Entry {
    Entry { mode: entry.mode.normalized().value(), id: entry.oid.to_owned() }
}

fn tree<'a>(objects: &impl Find, id: Option<Oid>, buffer: &'a mut Vec<u8>) -> Result<&'a [u8]> {
    match id {
        Some(id) if !id.is_empty_tree() => read(objects, id, Kind::Tree, buffer),
        _ => Ok(&[]),
    }
}

/// Takes the first entry off a tree's bytes.
fn split(bytes: &[u8], kind: gix::hash::Kind) -> Result<Option<(EntryRef<'_>, &[u8])>> {
    let mut entries = TreeRefIter::from_bytes(bytes, kind);
    let first = entries.next().transpose().cannot("read a tree")?;
    Ok(first.map(|first| (first, entries.remaining_bytes())))
}

/// Compares trees in a loop and not by recursion, since a stranger chooses how deep they go.
fn diff(objects: &impl Find, before: Option<Oid>, after: Oid) -> Result<Vec<Edit>> {
    let (mut edits, mut buffers) = (Vec::new(), (Vec::new(), Vec::new()));
    let mut folders = vec![(Vec::new(), before, Some(after))];
    while let Some((folder, before, after_id)) = folders.pop() {
        let mut new = tree(objects, after_id, &mut buffers.0)?;
        let mut old = tree(objects, before, &mut buffers.1)?;
        loop {
            // Most entries are the same on both sides, and bytes compare faster than entries parse.
            while let Some(name_end) = memchr::memchr(0, old)
                && let length = name_end + 1 + after.as_bytes().len()
                && old.get(..length).is_some_and(|same| new.starts_with(same))
            {
                (old, new) = (&old[length..], &new[length..]);
            }
            let (mut left, mut right) = (split(old, after.kind())?, split(new, after.kind())?);
            if let (Some((a, _)), Some((b, _))) = (&left, &right) {
                match name_order(a.filename, a.mode.is_tree(), b.filename, b.mode.is_tree()) {
                    Ordering::Less => right = None,
                    Ordering::Greater => left = None,
                    Ordering::Equal => {}
                }
            }
            let Some((named, _)) = left.or(right) else { break };
            old = left.map_or(old, |(_, rest)| rest);
            new = right.map_or(new, |(_, rest)| rest);
            let [before, after] = [left, right].map(|side| side.map(|(side, _)| entry(&side)));
            if named.mode.is_tree() {
                let path = [&folder[..], named.filename, b"/"].concat();
                folders.push((path, before.map(|e| e.id), after.map(|e| e.id)));
            } else if before != after {
                edits.push(Edit { path: [&folder[..], named.filename].concat(), before, after });
            }
        }
    }
    edits.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(edits)
}

impl Repo {
    fn trees(&self, before: Option<Oid>, after: Oid) -> Result<(Option<Oid>, Oid)> {
        let before = before.map(|id| self.commit(id)).transpose()?;
        Ok((before.map(|commit| commit.tree), self.commit(after)?.tree))
    }

    /// What differs between two commits, sorted by path.
    pub fn diff(&self, before: Option<Oid>, after: Oid) -> Result<Vec<Edit>> {
        let (before, after) = self.trees(before, after)?;
        diff(&self.gix.objects, before, after)
    }

    /// [`Self::diff`] for many pairs of commits, oldest first, on every core. Calls `tick` for each.
    pub fn diff_all(
        &self,
        pairs: &[(Option<Oid>, Oid)],
        tick: &(dyn Fn() + Sync),
    ) -> Result<Vec<Vec<Edit>>> {
        const WORTH_A_THREAD: usize = 200;
        const CACHE: usize = 16 << 20;
        if pairs.len() < WORTH_A_THREAD {
            return pairs.iter().map(|&(before, after)| self.diff(before, after)).collect();
        }
        let trees: Vec<_> = pairs.iter().map(|&(a, b)| self.trees(a, b)).collect::<Result<_>>()?;
        let cores = std::thread::available_parallelism().map_or(1, usize::from).min(8);
        std::thread::scope(|scope| {
            let spawn = |chunk| {
                let chunk: &[(Option<Oid>, Oid)] = chunk;
                let mut objects = self.gix.objects.clone();
                objects.set_pack_cache(|| Box::new(MemoryCappedHashmap::new(CACHE)));
                // Packs store older trees as changes to newer ones, so newest first is cheapest.
                scope.spawn(move || -> Result<Vec<_>> {
                    let newest_first = chunk.iter().rev().inspect(|_| tick());
                    newest_first.map(|&(before, after)| diff(&objects, before, after)).collect()
                })
            };
            let workers: Vec<_> = trees.chunks(trees.len().div_ceil(cores)).map(spawn).collect();
            let mut all = Vec::with_capacity(trees.len());
            for worker in workers {
                let chunk = worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
                all.extend(chunk?.into_iter().rev());
            }
            Ok(all)
        })
    }

    /// The file at `path` in a commit.
    pub fn entry(&self, commit: Oid, path: &[u8]) -> Result<Option<Entry>> {
        let (mut buffer, mut folder) = (Vec::new(), self.commit(commit)?.tree);
        let mut names = path.split(|&byte| byte == b'/').peekable();
        while let Some(name) = names.next() {
            let bytes = tree(&self.gix.objects, Some(folder), &mut buffer)?;
            let mut entries = TreeRefIter::from_bytes(bytes, commit.kind()).map_while(Result::ok);
            let is_folder = names.peek().is_some();
            match entries.find(|entry| entry.filename == name && entry.mode.is_tree() == is_folder)
            {
                Some(found) if is_folder => folder = found.oid.to_owned(),
                found => return Ok(found.as_ref().map(entry)),
            }
        }
        Ok(None)
    }
}
