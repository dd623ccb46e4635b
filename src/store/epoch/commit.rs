//! Blanking text in one board commit, and telling what a copy has had blanked.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::error::Result;
use crate::git::{Oid, Repo};
use crate::model::masked::{MASK, masked_parts};
use crate::model::secrets::Masker;
use crate::model::{EventId, message, strings};

/// A board commit, taken apart.
#[derive(Clone, PartialEq)]
pub struct EditableCommit {
    pub id: Oid,
    pub parents: Vec<Oid>,
    lines: Vec<Vec<u8>>,
    files: BTreeMap<String, Vec<u8>>,
}

fn id_of(line: &[u8]) -> Option<EventId> {
    serde_json::from_slice::<message::Malformed>(line).ok()?.id
}

impl EditableCommit {
    pub fn read(repo: &Repo, id: Oid) -> Result<Self> {
        let (parents, message) = repo.parents_and_message(id)?;
        let mut files = BTreeMap::new();
        for file in repo.diff(None, id)? {
            if let Some(entry) =
                file.after.filter(|entry| entry.is_file() && !file.path.as_bytes().contains(&b'/'))
            {
                files.insert(file.path.to_string(), repo.blob(entry.id)?);
            }
        }
        Ok(Self {
            id,
            parents,
            lines: message.split(|&byte| byte == b'\n').map(<[u8]>::to_vec).collect(),
            files,
        })
    }

    pub fn events(&self) -> impl Iterator<Item = (EventId, &[u8])> {
        self.lines
            .iter()
            .filter(|line| line.starts_with(b"{"))
            .filter_map(|line| Some((id_of(line)?, line.as_slice())))
    }

    pub fn files_of<'a>(
        &'a self,
        event: &'a EventId,
    ) -> impl Iterator<Item = (&'a String, &'a Vec<u8>)> {
        self.files.iter().filter(move |(name, _)| name.starts_with(event.as_str()))
    }

    /// Returns the events that changed.
    pub fn blank(&mut self, masker: &Masker, wholly: &[EventId]) -> Vec<EventId> {
        let mut changed = Vec::new();
        for line in self.lines.iter_mut().filter(|line| line.starts_with(b"{")) {
            let (Some(id), Ok(mut event)) = (id_of(line), serde_json::from_slice::<Value>(line))
            else {
                *line = masker.mask(line).unwrap_or_else(|| line.clone());
                continue;
            };
            let (original, mut has_changed_file) = (event.clone(), false);
            masker.mask_event(&mut event);
            if wholly.contains(&id) {
                strings::visit_text(&mut event, |text| *text = MASK.to_owned());
            }
            for (_, content) in
                self.files.iter_mut().filter(|(name, _)| name.starts_with(id.as_str()))
            {
                let masked =
                    if wholly.contains(&id) { Some(MASK.into()) } else { masker.mask(content) };
                if let Some(masked) = masked.filter(|masked| masked != content) {
                    (*content, has_changed_file) = (masked, true);
                }
            }
            if has_changed_file {
                forget_hashes(&mut event);
            }
            if has_changed_file || event != original {
                *line = message::encode(&event).into_bytes();
                changed.push(id);
            }
        }
        changed
    }

    /// Where something that `masker` would blank still is, in words.
    pub fn remnant(&self, masker: &Masker) -> Option<String> {
        let holds = |bytes: &[u8]| masker.mask(bytes).is_some();
        let is_in_event = |line: &&Vec<u8>| {
            let Ok(mut event) = serde_json::from_slice(line) else { return holds(line) };
            let mut found = false;
            strings::visit(&mut event, &mut |_, text| found |= holds(text.as_bytes()));
            found
        };
        let line = self.lines.iter().filter(|line| line.starts_with(b"{")).find(is_in_event);
        match line.map(|line| id_of(line)) {
            Some(Some(id)) => Some(format!("event {id}")),
            None if !self.files.values().any(|content| holds(content)) => None,
            _ => Some(format!("commit {}", self.id)),
        }
    }

    pub fn write(&self, repo: &Repo) -> Result<Oid> {
        let tree =
            if self.files.is_empty() { repo.empty_tree() } else { repo.write_files(&self.files)? };
        repo.rewrite_commit(self.id, tree, &self.parents, &self.lines.join(&b'\n'))
    }
}

/// The hash of an output would confirm a guess at what was blanked in it.
fn forget_hashes(event: &mut Value) {
    for stream in ["stdout", "stderr"] {
        if let Some(Value::Object(output)) = event.get_mut(stream) {
            output.shift_remove("blake3");
        }
    }
}

/// What was blanked in an event and its files to give the copy, unless anything else differs.
pub fn difference(
    original: (&EditableCommit, &[u8]),
    copy: (&EditableCommit, &[u8]),
    id: &EventId,
) -> Option<Vec<Vec<u8>>> {
    let [ours, theirs] = [original, copy].map(|(page, line)| {
        let mut event: Value = serde_json::from_slice(line).ok()?;
        forget_hashes(&mut event);
        let mut texts = Vec::new();
        strings::visit_text(&mut event, |text| texts.push(std::mem::take(text).into_bytes()));
        texts.extend(
            page.files_of(id)
                .flat_map(|(name, content)| [name.clone().into_bytes(), content.clone()]),
        );
        Some((event, texts))
    });
    let ((our_frame, our_texts), (their_frame, their_texts)) = ours.zip(theirs)?;
    if our_frame != their_frame || our_texts.len() != their_texts.len() {
        return None;
    }
    let gaps = our_texts.iter().zip(&their_texts).map(|(ours, theirs)| masked_parts(ours, theirs));
    Some(gaps.collect::<Option<Vec<_>>>()?.into_iter().flatten().map(<[u8]>::to_vec).collect())
}
