//! A board commit in memory, which can be changed and written as a new one.

use super::event::{Files, StoredEvent, change_files};
use crate::error::Result;
use crate::git::{Oid, OidMap, Repo};
use crate::model::EventId;
use crate::model::message::{self, Trailers};
use crate::model::secrets::Masker;
use crate::store::log::{LogCommit, read_commit};

/// The subject of a commit that repeats events of another log.
const REPLAY: &str = "replay";
/// The same for the events of an export, which may have been masked on the way.
const IMPORT: &str = "import";

#[derive(Clone, PartialEq)]
pub struct EditableCommit {
    pub id: Oid,
    pub parents: Vec<Oid>,
    pub trailers: Trailers,
    /// The events that have an id.
    pub events: Vec<StoredEvent>,
    /// Its message was not read, and a copy lacks it.
    is_oversized: bool,
    /// The lines of its message. `None` stands for the next of `events`.
    lines: Vec<Option<Vec<u8>>>,
    /// The files that belong to none of `events`.
    other_files: Files,
}

impl EditableCommit {
    pub fn read(repo: &Repo, id: Oid) -> Result<Self> {
        let LogCommit { parents, message, is_oversized } = read_commit(repo, id)?;
        let mut other_files = if is_oversized { Files::new() } else { repo.top_files(id)? };
        let mut events = Vec::new();
        let mut lines = Vec::new();
        for line in message.split(|&byte| byte == b'\n') {
            let Some(id) = message::id_on(line) else {
                lines.push(Some(line.to_vec()));
                continue;
            };
            let prefix = id.as_str().as_bytes();
            let files = other_files.extract_if(.., |name, _| name.as_bytes().starts_with(prefix));
            events.push(StoredEvent { files: files.collect(), id, line: line.to_vec() });
            lines.push(None);
        }
        let trailers = Trailers::parse(&message);
        Ok(Self { id, parents, trailers, events, is_oversized, lines, other_files })
    }

    fn has_subject(&self, word: &str) -> bool {
        self.lines
            .first()
            .and_then(Option::as_ref)
            .is_some_and(|line| line.starts_with(word.as_bytes()))
    }

    /// Whether its events came from an export.
    pub fn is_import(&self) -> bool {
        self.has_subject(IMPORT)
    }

    /// The subject of a commit that repeats its events.
    pub fn subject_of_replay(&self) -> &'static str {
        if self.is_import() { IMPORT } else { REPLAY }
    }

    /// Whether its events were first written in this commit, or in one of which it is a copy.
    pub fn is_original(&self) -> bool {
        !self.is_import() && !self.has_subject(REPLAY)
    }

    /// The event that its writer had last, on writing the one at `index`. None after a merge.
    pub fn event_before(&self, repo: &Repo, index: usize) -> Result<Option<EventId>> {
        if let Some(before) = index.checked_sub(1) {
            return Ok(Some(self.events[before].id.clone()));
        }
        let Some(&parent) = self.parents.first() else { return Ok(None) };
        let message = read_commit(repo, parent)?.message;
        Ok(message.rsplit(|&byte| byte == b'\n').find_map(message::id_on))
    }

    /// Blanks `secrets` in what belongs to no event. A malformed line has no fields to tell apart,
    /// so all of it counts as text.
    pub fn blank_the_rest(&mut self, repo: &Repo, secrets: &Masker) -> Result<()> {
        for line in self.lines.iter_mut().flatten().filter(|line| line.starts_with(b"{")) {
            if let Some(masked) = secrets.mask(line) {
                *line = masked;
            }
        }
        change_files(repo, &mut self.other_files, |_, content| Ok(secrets.mask(content))).map(drop)
    }

    /// Whether a malformed line has one of `secrets` in an escaped spelling.
    pub fn has_escaped(&self, secrets: &Masker) -> bool {
        self.lines.iter().flatten().any(|line| {
            let json = serde_json::from_slice::<serde_json::Value>(line);
            json.is_ok_and(|json| secrets.mask(json.to_string().as_bytes()).is_some())
        })
    }

    fn write(&self, repo: &Repo) -> Result<Oid> {
        let mut files = self.other_files.clone();
        files.extend(self.events.iter().flat_map(|event| event.files.clone()));
        let mut events = self.events.iter().map(|event| &event.line[..]);
        let lines = self.lines.iter().filter_map(|line| line.as_deref().or_else(|| events.next()));
        let message = lines.collect::<Vec<_>>().join(&b'\n');
        repo.rewrite_commit(self.id, repo.write_tree(&files)?, &self.parents, &message)
    }
}

/// Copies a log with `change` made to each of `commits`, which are in fold order and end with its
/// tip. It holds one commit in memory at a time. Returns the new tip, or `None` if nothing changed.
pub fn rewrite(
    repo: &Repo,
    commits: &[Oid],
    mut change: impl FnMut(&mut EditableCommit) -> Result<()>,
) -> Result<Option<Oid>> {
    let mut copies = OidMap::<Oid, Oid>::default();
    let mut has_changed = false;
    for &id in commits {
        let original = EditableCommit::read(repo, id)?;
        let mut copy = original.clone();
        change(&mut copy)?;
        has_changed |= copy != original;
        for parent in &mut copy.parents {
            *parent = copies.get(parent).copied().unwrap_or(*parent);
        }
        // An oversized commit may have the secret too, so its message is left behind.
        if copy != original || copy.is_oversized {
            copies.insert(id, copy.write(repo)?);
        }
    }
    Ok(commits.last().and_then(|tip| copies.get(tip)).copied().filter(|_| has_changed))
}
