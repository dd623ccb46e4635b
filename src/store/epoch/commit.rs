//! Blanking text in one board commit, and finding what was blanked in a copy of it.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::error::Result;
use crate::git::{Oid, Repo};
use crate::model::masked::{MASK, masked_parts};
use crate::model::secrets::Masker;
use crate::model::{EventId, RepoPath, message, strings};
use crate::store::log::{LogCommit, read_commit};

/// A board commit in memory, which can be changed and written as a new one.
#[derive(Clone, PartialEq)]
pub struct EditableCommit {
    pub id: Oid,
    pub parents: Vec<Oid>,
    /// Its message was not read, and a copy lacks it.
    pub is_oversized: bool,
    /// The lines of its message.
    lines: Vec<Vec<u8>>,
    /// The files that are stored with its events, each named `EVENT.NAME`.
    files: BTreeMap<RepoPath, Vec<u8>>,
}

/// One event as a commit stores it.
#[derive(Clone)]
pub struct StoredEvent<'a> {
    pub id: EventId,
    pub line: &'a [u8],
    pub commit: &'a EditableCommit,
}

fn is_event(line: &[u8]) -> bool {
    line.starts_with(b"{")
}

fn id_of(line: &[u8]) -> Option<EventId> {
    serde_json::from_slice::<message::Malformed>(line).ok()?.id
}

fn belongs_to(file: &RepoPath, event: &EventId) -> bool {
    file.as_bytes().starts_with(event.as_str().as_bytes())
}

impl EditableCommit {
    pub fn read(repo: &Repo, id: Oid) -> Result<Self> {
        let LogCommit { parents, message, is_oversized } = read_commit(repo, id)?;
        let lines = message.split(|&byte| byte == b'\n').map(<[u8]>::to_vec).collect();
        let mut files = BTreeMap::new();
        let has_files = !is_oversized && repo.tree_of(id)? != repo.empty_tree();
        for file in if has_files { repo.diff(None, id)? } else { Vec::new() } {
            let is_at_top = !file.path.as_bytes().contains(&b'/');
            if let Some(entry) = file.after.filter(|entry| entry.is_file() && is_at_top) {
                files.insert(file.path, repo.blob(entry.id)?);
            }
        }
        Ok(Self { id, parents, is_oversized, lines, files })
    }

    /// The events that have an id.
    pub fn events(&self) -> impl Iterator<Item = StoredEvent<'_>> {
        let lines = self.lines.iter().filter(|line| is_event(line));
        lines.filter_map(|line| Some(StoredEvent { id: id_of(line)?, line, commit: self }))
    }

    /// Blanks what `masker` finds, and all the text and output of `whole_events`. Returns the
    /// events that changed.
    pub fn blank(&mut self, masker: &Masker, whole_events: &[EventId]) -> Vec<EventId> {
        let mut changed = Vec::new();
        for line in self.lines.iter_mut().filter(|line| is_event(line)) {
            let (Some(id), Ok(original)) = (id_of(line), serde_json::from_slice::<Value>(line))
            else {
                // A malformed line has no fields to tell apart, so all of it counts as text.
                if let Some(masked) = masker.mask(line) {
                    *line = masked;
                }
                continue;
            };
            let is_whole = whole_events.contains(&id);
            let mut event = original.clone();
            masker.mask_event(&mut event);
            if is_whole {
                strings::visit_text(&mut event, |text| *text = MASK.to_owned());
            }
            let mut has_changed_file = false;
            for (_, content) in self.files.iter_mut().filter(|(name, _)| belongs_to(name, &id)) {
                let masked = if is_whole { Some(MASK.into()) } else { masker.mask(content) };
                if let Some(masked) = masked.filter(|masked| masked != content) {
                    *content = masked;
                    has_changed_file = true;
                }
            }
            if has_changed_file {
                remove_output_hashes(&mut event);
            }
            if has_changed_file || event != original {
                *line = message::encode(&event).into_bytes();
                changed.push(id);
            }
        }
        changed
    }

    /// Names the event, or else the commit, that still has something that `masker` would blank.
    pub fn find_secret(&self, masker: &Masker) -> Option<String> {
        let has_secret = |bytes: &[u8]| masker.mask(bytes).is_some();
        let event_has_secret = |line: &[u8]| {
            let Ok(mut event) = serde_json::from_slice(line) else { return has_secret(line) };
            let mut found = false;
            strings::visit(&mut event, &mut |_, text| found |= has_secret(text.as_bytes()));
            found
        };
        let line = self.lines.iter().find(|line| is_event(line) && event_has_secret(line));
        if let Some(id) = line.and_then(|line| id_of(line)) {
            return Some(format!("event {id}"));
        }
        let is_found = line.is_some() || self.files.values().any(|content| has_secret(content));
        is_found.then(|| format!("commit {}", self.id))
    }

    pub fn write(&self, repo: &Repo) -> Result<Oid> {
        let tree =
            if self.files.is_empty() { repo.empty_tree() } else { repo.write_files(&self.files)? };
        repo.rewrite_commit(self.id, tree, &self.parents, &self.lines.join(&b'\n'))
    }
}

impl StoredEvent<'_> {
    pub fn files(&self) -> impl Iterator<Item = (&RepoPath, &Vec<u8>)> {
        self.commit.files.iter().filter(|(name, _)| belongs_to(name, &self.id))
    }

    /// What was blanked in this event and its files to give `copy`. None if anything else differs.
    pub fn blanked_in(&self, copy: &StoredEvent<'_>) -> Option<Vec<Vec<u8>>> {
        let (structure, texts) = self.take_apart()?;
        let (copy_structure, copy_texts) = copy.take_apart()?;
        if structure != copy_structure || texts.len() != copy_texts.len() {
            return None;
        }
        let mut blanked = Vec::new();
        for (text, copy_text) in texts.iter().zip(&copy_texts) {
            blanked.extend(masked_parts(text, copy_text)?.into_iter().map(<[u8]>::to_vec));
        }
        Some(blanked)
    }

    /// The JSON that a redaction must leave as it is, and the texts that it may blank.
    fn take_apart(&self) -> Option<(Value, Vec<Vec<u8>>)> {
        let mut event: Value = serde_json::from_slice(self.line).ok()?;
        remove_output_hashes(&mut event);
        let mut texts = Vec::new();
        strings::visit_text(&mut event, |text| texts.push(std::mem::take(text).into_bytes()));
        for (name, content) in self.files() {
            texts.extend([name.as_bytes().to_vec(), content.clone()]);
        }
        Some((event, texts))
    }
}

/// The hash of an output would confirm a guess at what was blanked in it.
fn remove_output_hashes(event: &mut Value) {
    for stream in ["stdout", "stderr"] {
        if let Some(Value::Object(output)) = event.get_mut(stream) {
            output.shift_remove("blake3");
        }
    }
}
