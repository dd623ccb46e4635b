//! Reading files, and computing the patches and fingerprints of their changes.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use super::change::{FileChange, first_16_bytes};
use super::rename::{self, Renames};
use crate::error::{Result, none_if_unknown};
use crate::git::{Edit, Entry, Oid, OidMap, Repo};
use crate::model::patch::Patch;
use crate::model::{Fingerprint, RepoPath};

/// A larger file is compared whole, as a binary one is.
const LARGEST_TEXT: u64 = 8 << 20;
/// A file is binary if it has a NUL within this many bytes, as in git.
const BINARY_PROBE: usize = 8000;
/// The cache of texts is emptied when it holds more bytes than this.
const CACHE_LIMIT: usize = 40 << 20;

pub type Text = Rc<[u8]>;
pub type SharedPatch = Rc<Patch<Text>>;

/// Answers questions about the content of changes, and remembers the answers.
///
/// A search compares the same few versions of a file many times, so texts, patches and fingerprints
/// are cached here. Each thread has its own `Differ`. A method that needs a file which the clone
/// lacks fails with "cannot tell", and never fetches it.
pub struct Differ<'a> {
    repo: &'a Repo,
    cache: RefCell<TextCache>,
    fingerprints: RefCell<HashMap<FileChange, Fingerprint>>,
}

#[derive(Default)]
struct TextCache {
    /// `None` for a file that is not text.
    texts: OidMap<Oid, Option<Text>>,
    /// A patch holds on to its two texts, so patches and texts are dropped together.
    patches: HashMap<(Oid, Oid), SharedPatch>,
    bytes: usize,
}

impl<'a> Differ<'a> {
    pub fn new(repo: &'a Repo) -> Self {
        Self { repo, cache: RefCell::default(), fingerprints: RefCell::default() }
    }

    /// The content of a text file; `None` for anything else.
    pub fn text(&self, entry: Option<Entry>) -> Result<Option<Text>> {
        let Some(Entry { id, .. }) = entry.filter(|entry| entry.is_file()) else { return Ok(None) };
        let mut cache = self.cache.borrow_mut();
        if let Some(text) = cache.texts.get(&id) {
            return Ok(text.clone());
        }
        let text = self.read_text(id)?;
        if cache.bytes > CACHE_LIMIT {
            *cache = TextCache::default();
        }
        cache.bytes += text.as_ref().map_or(0, |text| text.len());
        cache.texts.insert(id, text.clone());
        Ok(text)
    }

    fn read_text(&self, id: Oid) -> Result<Option<Text>> {
        if self.repo.size(id)? > LARGEST_TEXT {
            return Ok(None);
        }
        let bytes = self.repo.blob(id)?;
        let is_binary = memchr::memchr(0, &bytes[..bytes.len().min(BINARY_PROBE)]).is_some();
        Ok(if is_binary { None } else { Some(bytes.into()) })
    }

    /// The patch between two versions, if both are text and they differ.
    pub fn patch(
        &self,
        before: Option<Entry>,
        after: Option<Entry>,
    ) -> Result<Option<SharedPatch>> {
        let ids = match (before, after) {
            (Some(before), Some(after)) if before.id != after.id => (before.id, after.id),
            _ => return Ok(None),
        };
        let Some((before, after)) = self.text(before)?.zip(self.text(after)?) else {
            return Ok(None);
        };
        let patches = &mut self.cache.borrow_mut().patches;
        Ok(Some(patches.entry(ids).or_insert_with(|| Patch::new(before, after).into()).clone()))
    }

    /// Of the hunks of the change from `before` to `after`, how many `version` lacks: it still has
    /// the old lines there. A file that is not text counts as one hunk.
    pub fn gaps(
        &self,
        before: Option<Entry>,
        after: Option<Entry>,
        version: Option<Entry>,
    ) -> Result<usize> {
        if version == after && before != after {
            return Ok(0);
        }
        Ok(match self.patch(before, after)?.zip(self.text(version)?) {
            Some((patch, text)) => patch.hunks_absent_from(&text),
            None => usize::from(version == before),
        })
    }

    /// The files' changes in a tree diff, with each rename as one change. Sorted by path.
    pub fn changes(&self, edits: &[Edit]) -> Result<Vec<FileChange>> {
        let renames = rename::detect(edits, |entry| self.text(entry))?;
        Ok(join_renames(edits, &renames))
    }

    /// As [`Self::changes`], but a file that the clone lacks is paired only with an identical one.
    /// That can miss a rename, so the result must not be stored as a fingerprint.
    pub(super) fn visible_changes(&self, edits: &[Edit]) -> Result<Vec<FileChange>> {
        let renames =
            rename::detect(edits, |entry| Ok(none_if_unknown(self.text(entry))?.flatten()))?;
        Ok(join_renames(edits, &renames))
    }

    /// The size after less the size before, in bytes.
    pub fn growth(&self, before: Option<Entry>, after: Option<Entry>) -> Result<i64> {
        if before.map(|entry| entry.id) == after.map(|entry| entry.id) {
            return Ok(0);
        }
        Ok(self.size(after)? - self.size(before)?)
    }

    fn size(&self, entry: Option<Entry>) -> Result<i64> {
        let Some(entry) = entry.filter(|entry| !entry.is_submodule()) else { return Ok(0) };
        match self.cache.borrow().texts.get(&entry.id) {
            Some(Some(text)) => Ok(text.len() as i64),
            _ => Ok(self.repo.size(entry.id)? as i64),
        }
    }

    /// The fingerprint of one file's change. The book specifies its bytes, which boards store.
    pub fn print(&self, change: &FileChange) -> Result<Fingerprint> {
        if let Some(&fingerprint) = self.fingerprints.borrow().get(change) {
            return Ok(fingerprint);
        }
        let mut hasher = blake3::Hasher::new();
        hasher.update(change.from.as_ref().map_or(&[][..], RepoPath::as_bytes)).update(b"\0");
        hasher.update(change.path.as_bytes()).update(b"\0");
        let sides = [change.before, change.after];
        let modes = sides.map(|side| side.map_or(0, |entry| entry.mode));
        for mode in if modes[0] == modes[1] { [0, 0] } else { modes } {
            hasher.update(&mode.to_le_bytes());
        }
        let ids = sides.map(|side| side.map(|entry| entry.id));
        match self.patch(change.before, change.after)? {
            Some(patch) => patch.hash_into(hasher.update(b"t")),
            None if ids[0] == ids[1] => {}
            None => {
                hasher.update(b"b");
                for id in ids.iter().flatten() {
                    hasher.update(id.as_bytes());
                }
            }
        }
        let fingerprint = Fingerprint {
            shape: change.shape(),
            growth: self.growth(change.before, change.after)?,
            hash: first_16_bytes(hasher.finalize()),
        };
        self.fingerprints.borrow_mut().insert(change.clone(), fingerprint);
        Ok(fingerprint)
    }

    /// The fingerprint of several files' changes together.
    pub fn print_all(&self, changes: impl Iterator<Item = FileChange>) -> Result<Fingerprint> {
        let mut files = changes.map(|change| self.print(&change)).collect::<Result<Vec<_>>>()?;
        files.sort_by_key(|file| file.hash);
        let mut hasher = blake3::Hasher::new();
        for file in &files {
            hasher.update(&file.hash.to_be_bytes());
        }
        Ok(Fingerprint {
            shape: files.iter().map(|file| file.shape).fold(0, u32::wrapping_add),
            growth: files.iter().map(|file| file.growth).sum(),
            hash: first_16_bytes(hasher.finalize()),
        })
    }
}

fn join_renames(edits: &[Edit], renames: &Renames) -> Vec<FileChange> {
    let sources: HashSet<_> = renames.values().collect();
    let mut changes = Vec::new();
    for (n, edit) in edits.iter().enumerate().filter(|(n, _)| !sources.contains(n)) {
        let source = renames.get(&n).map(|&source| &edits[source]);
        changes.push(FileChange {
            path: edit.path.clone(),
            from: source.map(|source| source.path.clone()),
            before: source.unwrap_or(edit).before,
            after: edit.after,
        });
    }
    changes
}
