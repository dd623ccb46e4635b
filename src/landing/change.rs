//! Changes to files, and their fingerprints.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use super::rename;
use crate::error::Result;
use crate::git::{Edit, Entry, Oid, OidMap, Repo};
use crate::model::patch::Patch;
use crate::model::{Fingerprint, RepoPath};

/// A larger file is compared whole, as a binary one is.
const LARGEST_TEXT: u64 = 8 << 20;
const CACHE: usize = 40 << 20;

pub type Text = Rc<[u8]>;
type SharedPatch = Rc<Patch<Text>>;

/// One file's change, with a rename seen as one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FileChange {
    pub path: RepoPath,
    /// The path before a rename.
    pub from: Option<RepoPath>,
    pub before: Option<Entry>,
    pub after: Option<Entry>,
}

impl FileChange {
    pub fn paths(&self) -> impl Iterator<Item = &RepoPath> {
        self.from.iter().chain([&self.path])
    }

    #[must_use]
    pub fn inverse(&self) -> Self {
        let (path, from) = match self.from.clone() {
            Some(from) => (from, Some(self.path.clone())),
            None => (self.path.clone(), None),
        };
        Self { path, from, before: self.after, after: self.before }
    }

    pub fn shape(&self) -> u32 {
        shape(self.paths())
    }
}

/// A hash of a set of paths, in any order.
pub fn shape<'a>(paths: impl Iterator<Item = &'a RepoPath>) -> u32 {
    paths
        .map(|path| (number(blake3::hash(path.as_bytes())) >> 96) as u32)
        .fold(0, u32::wrapping_add)
}

fn number(hash: blake3::Hash) -> u128 {
    hash.as_bytes()[..16].iter().fold(0, |number, &byte| number << 8 | u128::from(byte))
}

/// Reads files and fingerprints changes, each once.
pub struct Differ<'a> {
    repo: &'a Repo,
    texts: RefCell<(OidMap<Oid, Option<Text>>, usize)>,
    /// Emptied with `texts`, which they keep alive.
    patches: RefCell<HashMap<(Oid, Oid), SharedPatch>>,
    prints: RefCell<HashMap<FileChange, Fingerprint>>,
}

impl<'a> Differ<'a> {
    pub fn new(repo: &'a Repo) -> Self {
        Self {
            repo,
            texts: RefCell::default(),
            patches: RefCell::default(),
            prints: RefCell::default(),
        }
    }

    /// The content of a text file; `None` for anything else.
    pub fn text(&self, entry: Option<Entry>) -> Result<Option<Text>> {
        let Some(Entry { id, .. }) = entry.filter(|entry| entry.is_file()) else { return Ok(None) };
        let (texts, held) = &mut *self.texts.borrow_mut();
        if let Some(text) = texts.get(&id) {
            return Ok(text.clone());
        }
        let bytes =
            (self.repo.size(id)? <= LARGEST_TEXT).then(|| self.repo.blob(id)).transpose()?;
        let is_text =
            |bytes: &Vec<u8>| memchr::memchr(0, &bytes[..bytes.len().min(8000)]).is_none();
        let text = bytes.filter(is_text).map(Text::from);
        if *held > CACHE {
            texts.clear();
            self.patches.take();
            *held = 0;
        }
        *held += text.as_ref().map_or(0, |text| text.len());
        texts.insert(id, text.clone());
        Ok(text)
    }

    /// The patch between two versions, if both are text and they differ.
    pub fn patch(
        &self,
        before: Option<Entry>,
        after: Option<Entry>,
    ) -> Result<Option<Rc<Patch<Text>>>> {
        let ids = before.zip(after).map(|(before, after)| (before.id, after.id));
        let Some(ids) = ids.filter(|(before, after)| before != after) else { return Ok(None) };
        let Some((before, after)) = self.text(before)?.zip(self.text(after)?) else {
            return Ok(None);
        };
        let mut patches = self.patches.borrow_mut();
        Ok(Some(patches.entry(ids).or_insert_with(|| Patch::new(before, after).into()).clone()))
    }

    /// How many of the places that a change affects read in `version` as they did `before`.
    pub fn gaps(
        &self,
        before: Option<Entry>,
        after: Option<Entry>,
        version: Option<Entry>,
    ) -> Result<usize> {
        Ok(match self.patch(before, after)?.zip(self.text(version)?) {
            Some((patch, text)) => patch.gaps_in(&text),
            None => usize::from(version == before),
        })
    }

    /// Pairs the deletions and additions that are renames.
    pub fn changes(&self, edits: &[Edit]) -> Result<Vec<FileChange>> {
        let renames = rename::detect(self, edits)?;
        let sources: std::collections::HashSet<_> = renames.values().collect();
        let kept = edits.iter().enumerate().filter(|(n, _)| !sources.contains(n));
        let change = |(n, edit): (usize, &Edit)| {
            let source = renames.get(&n).map(|&source| &edits[source]);
            FileChange {
                path: edit.path.clone(),
                from: source.map(|source| source.path.clone()),
                before: source.unwrap_or(edit).before,
                after: edit.after,
            }
        };
        Ok(kept.map(change).collect())
    }

    pub fn growth(&self, before: Option<Entry>, after: Option<Entry>) -> Result<i64> {
        let size = |entry: Option<Entry>| match entry.filter(|entry| !entry.is_submodule()) {
            Some(entry) => match self.texts.borrow().0.get(&entry.id) {
                Some(Some(text)) => Ok(text.len() as i64),
                _ => self.repo.size(entry.id).map(|size| size as i64),
            },
            None => Ok(0),
        };
        Ok(size(after)? - size(before)?)
    }

    pub fn print(&self, change: &FileChange) -> Result<Fingerprint> {
        if let Some(&print) = self.prints.borrow().get(change) {
            return Ok(print);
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
        let growth = self.growth(change.before, change.after)?;
        let print = Fingerprint { shape: change.shape(), growth, hash: number(hasher.finalize()) };
        self.prints.borrow_mut().insert(change.clone(), print);
        Ok(print)
    }

    /// The fingerprint of several files' changes together.
    pub fn print_all(&self, changes: impl Iterator<Item = FileChange>) -> Result<Fingerprint> {
        let mut prints = changes.map(|change| self.print(&change)).collect::<Result<Vec<_>>>()?;
        prints.sort_by_key(|print| print.hash);
        let (mut whole, mut hasher) =
            (Fingerprint { shape: 0, growth: 0, hash: 0 }, blake3::Hasher::new());
        for print in prints {
            whole.shape = whole.shape.wrapping_add(print.shape);
            whole.growth += print.growth;
            hasher.update(&print.hash.to_be_bytes());
        }
        Ok(Fingerprint { hash: number(hasher.finalize()), ..whole })
    }
}
