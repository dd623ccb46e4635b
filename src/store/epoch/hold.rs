//! Holding back the unpublished events that may bring a redacted text back.

use super::compare::Removed;
use super::event::StoredEvent;
use crate::error::{Code, Error, Result};
use crate::git::Repo;
use crate::model::EventId;
use crate::model::secrets::Masker;
use crate::model::text::some_of;

/// What the user has chosen for such events. Without a choice, the logs are not joined.
#[derive(Clone, Copy, Debug, Default)]
pub struct HeldChoice {
    pub send: bool,
    /// To leave out those that have the text in a name.
    pub drop: bool,
}

impl HeldChoice {
    pub const SEND: Self = Self { send: true, drop: false };
}

/// The events that a join may not append.
pub struct Hold<'a> {
    removed: &'a Removed,
    secrets: Masker,
    guesses: Masker,
    choice: HeldChoice,
    by_text: Vec<EventId>,
    by_name: Vec<EventId>,
}

impl<'a> Hold<'a> {
    pub fn new(removed: &'a Removed, choice: HeldChoice) -> Self {
        Self {
            removed,
            secrets: removed.secrets(),
            guesses: removed.guesses(),
            choice,
            by_text: Vec::new(),
            by_name: Vec::new(),
        }
    }

    /// Looks at an event in which the known secrets are blanked. Says whether it is to be dropped.
    pub fn examine(&mut self, repo: &Repo, event: &StoredEvent) -> Result<bool> {
        let is_in_name = event.has_any(&self.secrets)
            || self.is_in_doubt()
                && event.names().iter().any(|name| self.is_suspect(name.as_bytes()));
        if is_in_name && self.choice.drop {
            return Ok(true);
        }
        if self.choice.send {
            return Ok(false);
        }
        if is_in_name {
            self.by_name.push(event.id.clone());
        } else if self.is_in_doubt() && self.has_suspect_text(repo, event)? {
            self.by_text.push(event.id.clone());
        }
        Ok(false)
    }

    fn is_in_doubt(&self) -> bool {
        !self.removed.in_doubt.is_empty()
    }

    fn is_suspect(&self, text: &[u8]) -> bool {
        self.removed.suspects.are_in(text) || self.guesses.mask(text).is_some()
    }

    fn has_suspect_text(&self, repo: &Repo, event: &StoredEvent) -> Result<bool> {
        for &blob in event.files.values() {
            if self.is_suspect(&repo.blob(blob)?) {
                return Ok(true);
            }
        }
        Ok(event.texts().iter().any(|text| self.is_suspect(text.as_bytes())))
    }

    /// Fails if any event is held. The error names no text, since it may be logged.
    pub fn require_none(self) -> Result<()> {
        let mut reasons = Vec::new();
        let mut ways = Vec::new();
        if !self.by_text.is_empty() {
            reasons.push(format!(
                "this clone cannot tell what was removed from event {}, which shares words with its unpublished event {}",
                some_of(&self.removed.in_doubt),
                some_of(&self.by_text)
            ));
            ways.push("`git board redact TEXT` blanks the secret here");
        }
        if !self.by_name.is_empty() {
            reasons.push(format!(
                "unpublished event {} may have the text in the name of a branch, file or the like, which cannot be blanked",
                some_of(&self.by_name)
            ));
            ways.push("rename that, and `git board sync --drop-held` leaves out the events with the old name");
        }
        if reasons.is_empty() {
            return Ok(());
        }
        let message =
            format!("the board has been redacted, and is not exchanged: {}", reasons.join("; "));
        Err(Error::new(Code::Held, message).hint(format!(
            "nothing has changed, and `git board --json log` shows the events; {}; \
             `git board sync --send-held` sends them as they are",
            ways.join("; ")
        )))
    }
}
