//! One event as a commit stores it, and blanking its text.

use std::collections::BTreeMap;

use bstr::ByteSlice;
use serde_json::Value;

use crate::error::Result;
use crate::git::{Oid, Repo};
use crate::model::masked::MASK;
use crate::model::secrets::Masker;
use crate::model::strings::StringKind;
use crate::model::{EventId, IMPORT_WORKTREE, RepoPath, message, plan, redaction, strings};

/// The blobs in a board commit's tree. They are read one at a time, and only when needed.
pub type Files = BTreeMap<RepoPath, Oid>;

#[derive(Clone, PartialEq)]
pub struct StoredEvent {
    pub id: EventId,
    pub line: Vec<u8>,
    /// Each is named `EVENT.NAME`.
    pub files: Files,
}

/// Replaces the content of each file for which `change` gives one. Says whether any changed.
pub fn change_files(
    repo: &Repo,
    files: &mut Files,
    mut change: impl FnMut(&RepoPath, &[u8]) -> Result<Option<Vec<u8>>>,
) -> Result<bool> {
    let mut has_changed = false;
    for (name, blob) in files {
        let content = repo.blob(*blob)?;
        if let Some(changed) = change(name, &content)?.filter(|changed| *changed != content) {
            *blob = repo.write_blob(&changed)?;
            has_changed = true;
        }
    }
    Ok(has_changed)
}

impl StoredEvent {
    fn json(&self) -> Value {
        serde_json::from_slice(&self.line).unwrap_or_default()
    }

    fn change_json(&mut self, change: impl FnOnce(&mut Value)) {
        let original = self.json();
        let mut json = original.clone();
        change(&mut json);
        if json != original {
            self.line = message::encode(&json).into_bytes();
        }
    }

    /// Whether its id derives from a plan or another tracker, so that two clones may each write it.
    pub fn is_derived(&self) -> bool {
        let json = self.json();
        json["worktree"] == IMPORT_WORKTREE || json["worktree"] == plan::MARK
    }

    /// A quick test. If it is false, none of the event's strings has one of `secrets`.
    fn may_have(&self, secrets: &Masker) -> bool {
        self.line.contains(&b'\\')
            || self.line.contains_str(r#""command":"#)
            || secrets.mask(&self.line).is_some()
    }

    /// Blanks `secrets` in its text and its files.
    pub fn blank(&mut self, repo: &Repo, secrets: &Masker) -> Result<()> {
        if self.may_have(secrets) {
            self.change_json(|json| {
                strings::visit_text(json, |text| *text = secrets.mask_str(text));
                if let Some(Value::String(command)) = json.get_mut("command") {
                    *command = blank_quoted(command, secrets);
                }
            });
        }
        if change_files(repo, &mut self.files, |_, content| Ok(secrets.mask(content)))? {
            self.remove_output_hashes();
        }
        Ok(())
    }

    pub fn blank_whole(&mut self, repo: &Repo) -> Result<()> {
        self.change_json(|json| strings::visit_text(json, |text| *text = MASK.to_owned()));
        change_files(repo, &mut self.files, |_, _| Ok(Some(MASK.into())))?;
        self.remove_output_hashes();
        Ok(())
    }

    /// Blanks what another copy of the event has blanked. Says whether their texts and files differ
    /// in no other way.
    pub fn blank_like(&mut self, repo: &Repo, other: &Self) -> Result<bool> {
        let other_texts = other.texts();
        let mut is_comparable = self.texts().len() == other_texts.len();
        if is_comparable {
            let mut other_texts = other_texts.iter();
            self.change_json(|json| {
                strings::visit_text(json, |text| {
                    let other = other_texts.next().map_or("", String::as_str);
                    match redaction::combine(text.as_bytes(), other.as_bytes()) {
                        Some(combined) => *text = String::from_utf8_lossy(&combined).into_owned(),
                        None => is_comparable = false,
                    }
                });
            });
        }
        change_files(repo, &mut self.files, |name, content| {
            let Some(&blob) = other.files.get(name) else { return Ok(None) };
            let combined = redaction::combine(content, &repo.blob(blob)?);
            is_comparable &= combined.is_some();
            Ok(combined)
        })?;
        if !other.has_output_hashes() {
            self.remove_output_hashes();
        }
        Ok(is_comparable)
    }

    /// Calls `visit` with each text and file that differs, as it is here and as `other` has it.
    pub fn differences(
        &self,
        repo: &Repo,
        other: &Self,
        mut visit: impl FnMut(&[u8], &[u8]),
    ) -> Result<()> {
        for (text, other_text) in self.texts().iter().zip(&other.texts()) {
            if text != other_text {
                visit(text.as_bytes(), other_text.as_bytes());
            }
        }
        for (name, &blob) in &self.files {
            if let Some(&other_blob) = other.files.get(name).filter(|&&other| other != blob) {
                visit(&repo.blob(blob)?, &repo.blob(other_blob)?);
            }
        }
        Ok(())
    }

    /// The strings that a redaction may blank.
    pub fn texts(&self) -> Vec<String> {
        let mut texts = Vec::new();
        strings::visit_text(&mut self.json(), |text| texts.push(text.clone()));
        texts
    }

    /// The strings that somebody chose, and that a redaction must leave. The actor is not among them:
    /// that is in every event of a clone, and in its commits too.
    pub fn names(&self) -> Vec<String> {
        let mut names = Vec::new();
        let mut json = self.json();
        json.get_mut("actor").map(Value::take);
        strings::visit(&mut json, &mut |kind, name| {
            names.extend((kind == StringKind::Name).then(|| name.clone()));
        });
        names
    }

    /// Whether `text` is a part of its command line that may have been quoted.
    pub fn has_quoted(&self, text: &[u8]) -> bool {
        text.iter().any(redaction::is_quoting)
            && self.json()["command"]
                .as_str()
                .is_some_and(|line| line.as_bytes().contains_str(text))
    }

    /// The JSON that a redaction must leave as it is.
    pub fn structure(&self) -> Value {
        let mut json = self.json();
        remove_output_hashes(&mut json);
        strings::visit_text(&mut json, String::clear);
        json
    }

    /// Whether any string has one of `secrets`, even a name that cannot be blanked.
    pub fn has_any(&self, secrets: &Masker) -> bool {
        let mut is_found = false;
        if self.may_have(secrets) {
            let mut look =
                |_, text: &mut String| is_found |= secrets.mask(text.as_bytes()).is_some();
            strings::visit(&mut self.json(), &mut look);
        }
        is_found
    }

    fn has_output_hashes(&self) -> bool {
        self.line.contains_str(r#""blake3":"#)
    }

    /// The hash of an output would confirm a guess at what was blanked in it.
    fn remove_output_hashes(&mut self) {
        self.change_json(remove_output_hashes);
    }
}

/// A command's arguments are stored as a shell would need them, so quotes may split a secret.
fn blank_quoted(command: &str, secrets: &Masker) -> String {
    let spellings = secrets
        .literals()
        .flat_map(|secret| redaction::quoted_spellings(command.as_bytes(), secret));
    Masker::only(spellings.map(<[u8]>::to_vec)).mask_str(command)
}

fn remove_output_hashes(event: &mut Value) {
    for stream in ["stdout", "stderr"] {
        if let Some(Value::Object(output)) = event.get_mut(stream) {
            output.shift_remove("blake3");
        }
    }
}
