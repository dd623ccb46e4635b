//! Trees: looking up a path, and listing what differs between two.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::panic::resume_unwind;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, mpsc};

use gix::objs::tree::{EntryKind, EntryMode, EntryRef, name_order};
use gix::objs::{Kind, TreeRefIter};
use gix::odb::pack::cache::lru::MemoryCappedHashmap;

use super::objects::{ObjectReader, Signature};
use super::{Oid, Repo};
use crate::error::{Context, Result};
use crate::model::RepoPath;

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
    pub path: RepoPath,
    pub before: Option<Entry>,
    pub after: Option<Entry>,
}

fn entry(entry: &EntryRef<'_>) -> Entry {
    Entry { mode: entry.mode.normalized().value(), id: entry.oid.to_owned() }
}

fn tree<'a>(
    objects: ObjectReader<'_>,
    id: Option<Oid>,
    buffer: &'a mut Vec<u8>,
) -> Result<&'a [u8]> {
    match id {
        Some(id) if !id.is_empty_tree() => objects.read(id, Kind::Tree, buffer),
        _ => Ok(&[]),
    }
}

/// Takes the first entry off a tree's bytes.
fn split(bytes: &[u8], kind: gix::hash::Kind) -> Result<Option<(EntryRef<'_>, &[u8])>> {
    let mut entries = TreeRefIter::from_bytes(bytes, kind);
    let first = entries.next().transpose().cannot("read a tree")?;
    Ok(first.map(|first| (first, entries.remaining_bytes())))
}

/// The trees before and after a change.
type TreePair = (Option<Oid>, Oid);

/// For each folder, the id and bytes of the tree on the older side of its last comparison. A walk
/// back through history needs that same tree as the newer side of the next one.
///
/// A key is the prefix of the paths in the folder: empty for the top, and otherwise ending in `/`.
type OlderTrees = HashMap<Vec<u8>, (Option<Oid>, Vec<u8>)>;

/// Compares two trees. It uses no recursion, since a fetched tree can be of any depth.
fn diff(
    objects: ObjectReader<'_>,
    older_trees: &mut OlderTrees,
    (before, after): TreePair,
) -> Result<Vec<Edit>> {
    let mut edits = Vec::new();
    let mut new_buffer = Vec::new();
    let mut old_buffer = Vec::new();
    let mut folders = vec![(Vec::new(), before, Some(after))];
    while let Some((folder, before, after_id)) = folders.pop() {
        let mut new = match older_trees.get(&folder) {
            Some((id, bytes)) if *id == after_id => bytes,
            _ => tree(objects, after_id, &mut new_buffer)?,
        };
        let older = tree(objects, before, &mut old_buffer)?;
        let mut old = older;
        loop {
            // Most entries are the same on both sides, and bytes compare faster than entries parse.
            while let Some(name_end) = memchr::memchr(0, old)
                && let length = name_end + 1 + after.as_bytes().len()
                && old.get(..length).is_some_and(|same| new.starts_with(same))
            {
                old = &old[length..];
                new = &new[length..];
            }
            let mut left = split(old, after.kind())?;
            let mut right = split(new, after.kind())?;
            // Trees are sorted, so the name that comes first is missing from the other side.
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
                edits.push(Edit {
                    path: [&folder[..], named.filename].concat().into(),
                    before,
                    after,
                });
            }
        }
        let (id, bytes) = older_trees.entry(folder).or_default();
        *id = before;
        older.clone_into(bytes);
    }
    edits.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(edits)
}

/// Gives a handle that is about to read many objects a cache for the bases of their deltas.
pub(super) fn cache_deltas(objects: &mut gix::OdbHandle) {
    // Small enough to be reused at once: fresh pages cost more than the misses do.
    const BYTES: usize = 2 << 20;
    objects.set_pack_cache(|| Box::new(MemoryCappedHashmap::new(BYTES)));
}

impl Repo {
    /// Writes a child of `base` that has some `edits` made to it.
    pub fn write_edited(&self, base: Oid, edits: &[Edit]) -> Result<Oid> {
        const ACTION: &str = "write a tree";
        // Read through our own reader first, for which a partial clone fetches missing trees.
        for edit in edits {
            self.entry(base, &edit.path)?;
        }
        let mut editor = self.gix.edit_tree(self.tree_of(base)?).cannot(ACTION)?.detach();
        let (kept, removed): (Vec<_>, Vec<_>) = edits.iter().partition(|it| it.after.is_some());
        for Edit { path, after, .. } in removed.into_iter().chain(kept) {
            let parts = path.as_bytes().split(|&byte| byte == b'/').map(bstr::BStr::new);
            match after {
                Some(entry) => {
                    let mode = EntryMode::try_from(u32::from(entry.mode));
                    editor.upsert(parts, mode.map_or(EntryKind::Blob, |it| it.kind()), entry.id)
                }
                None => editor.remove(parts),
            }
            .cannot(ACTION)?;
        }
        let tree = editor.write(|tree| {
            let mut bytes = Vec::new();
            gix::objs::WriteTo::write_to(tree, &mut bytes).cannot(ACTION)?;
            self.write(Kind::Tree, &bytes)
        })?;
        self.write_commit_of(tree, &[base], &Signature::nobody(), "")
    }

    fn trees(&self, before: Option<Oid>, after: Oid) -> Result<TreePair> {
        let before = before.map(|id| self.commit(id)).transpose()?;
        Ok((before.map(|commit| commit.tree), self.commit(after)?.tree))
    }

    /// What differs between two commits, sorted by path.
    pub fn diff(&self, before: Option<Oid>, after: Oid) -> Result<Vec<Edit>> {
        diff(self.reader(), &mut OlderTrees::new(), self.trees(before, after)?)
    }

    /// [`Self::diff`] for many pairs of commits, on several cores. Newest first is the cheapest
    /// order.
    ///
    /// `ask` gets a function to call with each pair. Work on the pairs begins while `ask` is still
    /// running. Returns what `ask` returned, and the diffs in the order of the calls. `progress` is
    /// called with how many pairs are done, and how many have been named.
    pub fn diff_all<T>(
        &self,
        progress: &(dyn Fn(usize, usize) + Sync),
        ask: impl FnOnce(&mut dyn FnMut(Option<Oid>, Oid) -> Result<()>) -> Result<T>,
    ) -> Result<(T, Result<Vec<Vec<Edit>>>)> {
        const BATCH: usize = 256;
        let (sender, batches) = mpsc::channel::<(usize, Vec<TreePair>)>();
        let batches = Mutex::new(batches);
        let done = AtomicUsize::new(0);
        let named = AtomicUsize::new(0);
        let promisor = &*self.promisor;
        let work = |mut objects: gix::OdbHandle| {
            if named.load(Relaxed) >= BATCH {
                cache_deltas(&mut objects);
            }
            let reader = ObjectReader { objects: &objects, promisor };
            let mut results = Vec::new();
            let mut older_trees = OlderTrees::new();
            while let Some((n, batch)) = batches.lock().ok().and_then(|next| next.recv().ok()) {
                let edits = batch.iter().map(|&pair| diff(reader, &mut older_trees, pair));
                results.push((n, edits.collect::<Result<Vec<_>>>()));
                if named.load(Relaxed) >= BATCH {
                    let done = done.fetch_add(batch.len(), Relaxed) + batch.len();
                    progress(done, named.load(Relaxed));
                }
            }
            results
        };
        std::thread::scope(|scope| {
            let mut batch = Vec::new();
            let mut workers = Vec::new();
            let answer = ask(&mut |before, after| {
                batch.push(self.trees(before, after)?);
                let count = named.fetch_add(1, Relaxed) + 1;
                if count == BATCH {
                    let cores = std::thread::available_parallelism().map_or(1, usize::from).min(8);
                    let handles = (1..cores).map(|_| self.gix.objects.clone());
                    workers.extend(handles.map(|objects| scope.spawn(|| work(objects))));
                }
                if batch.len() == BATCH {
                    let _ = sender.send((count, std::mem::take(&mut batch)));
                }
                Ok(())
            });
            let _ = sender.send((usize::MAX, batch));
            drop(sender);
            let mut results = work(self.gix.objects.clone());
            for worker in workers {
                results.extend(worker.join().unwrap_or_else(|panic| resume_unwind(panic)));
            }
            results.sort_by_key(|&(n, _)| n);
            let results: Result<Vec<_>> = results.into_iter().map(|(_, edits)| edits).collect();
            Ok((answer?, results.map(|batches| batches.into_iter().flatten().collect())))
        })
    }

    /// The file at `path` in a commit.
    pub fn entry(&self, commit: Oid, path: &RepoPath) -> Result<Option<Entry>> {
        self.entry_in_tree(self.commit(commit)?.tree, path)
    }

    /// The file at `path` below the tree `top`.
    pub fn entry_in_tree(&self, top: Oid, path: &RepoPath) -> Result<Option<Entry>> {
        let mut buffer = Vec::new();
        let mut folder = top;
        let mut names = path.as_bytes().split(|&byte| byte == b'/').peekable();
        while let Some(name) = names.next() {
            let bytes = tree(self.reader(), Some(folder), &mut buffer)?;
            let mut entries = TreeRefIter::from_bytes(bytes, top.kind()).map_while(Result::ok);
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
