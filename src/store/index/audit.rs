//! What the index keeps for the audit: marks that lead to cards, a queue, and notes.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::view::{card, first};
use super::{View, damaged, from_json, to_json};
use crate::error::Result;
use crate::model::text::searchable;
use crate::model::{Action, Card, CardId, Field, Fingerprint, Sha, State};

/// Something that a card can be traced by, mostly what its work may share with a commit. A mark is a lead, and never proof.
#[derive(Clone, Copy, Debug)]
pub enum Mark<'a> {
    /// The card submitted this commit.
    Submitted(&'a Sha),
    /// The card's work landed as this commit.
    Landing(&'a Sha),
    /// A command was run on this tree.
    Tree(&'a Sha),
    /// Its work, one of its commits or one of its files touches just these paths.
    Shape(u32),
    /// Its work, one of its commits or one of its files has this fingerprint.
    Fingerprint(&'a Fingerprint),
    /// The card has had this title, in any case.
    Title(&'a str),
}

impl Mark<'_> {
    pub(super) fn key(self) -> i64 {
        let commit = |sha: &Sha| i64::from_str_radix(&sha.as_str()[..15], 16).unwrap_or_default();
        match self {
            Self::Submitted(sha) => commit(sha),
            Self::Landing(sha) => !commit(sha),
            Self::Tree(sha) => commit(sha) | 1 << 62,
            Self::Shape(shape) => shape.into(),
            Self::Fingerprint(print) => print.hash as i64,
            Self::Title(title) => {
                let hash = blake3::hash(searchable(title).as_bytes());
                hash.as_bytes()[..8].iter().fold(0, |key, &byte| key << 8 | i64::from(byte))
            }
        }
    }

    /// The marks that an applied event leaves.
    pub(super) fn of(action: &Action) -> Vec<Mark<'_>> {
        /// A revert undoes every file, so a few of them are lead enough.
        const FILES: usize = 3;
        let mut marks = Vec::new();
        if let Some(work) = action.work() {
            let commits = work.commits.iter().filter_map(|commit| commit.print.as_ref());
            let files = work.files.iter().take(FILES).map(|file| &file.print);
            for print in commits.chain(files).chain([&work.print]) {
                marks.extend([Mark::Shape(print.shape), Mark::Fingerprint(print)]);
            }
        }
        match action {
            Action::Submit(submit) => {
                marks.extend(submit.work.commits.iter().map(|c| Mark::Submitted(&c.sha)))
            }
            Action::Observe(seen) => marks.push(Mark::Landing(&seen.commit)),
            Action::Create(draft) => marks.push(Mark::Title(&draft.title)),
            Action::Edit { field: Field::Title(title), .. } => marks.push(Mark::Title(title)),
            _ => {}
        }
        marks
    }
}

/// A card whose work or observation the audit has not looked at.
#[derive(Clone, Debug)]
pub struct Queued {
    pub card: CardId,
    pub state: State,
    /// Higher for later arrivals.
    pub seq: i64,
}

impl View<'_> {
    /// The cards with a mark, newest first. A busy file has been touched by any number, so of those only a few.
    pub fn marked(&self, mark: Mark<'_>) -> Result<Vec<Card>> {
        let sql = "SELECT json FROM marks JOIN cards USING (n) WHERE mark = ? ORDER BY marks.n DESC LIMIT ?";
        self.all(sql, (mark.key(), if matches!(mark, Mark::Shape(_)) { 16 } else { -1 }), card)
    }

    pub fn has_queued(&self, deferred_too: bool) -> Result<bool> {
        Ok(self
            .one("SELECT 1 FROM queue WHERE deferred <= ?", [deferred_too], first::<u8>)?
            .is_some())
    }

    /// Queued cards, newest first, with or without those that an earlier audit put off.
    pub fn queued(&self, deferred_too: bool) -> Result<Vec<Queued>> {
        let sql = "SELECT card, state, seq FROM queue JOIN cards ON id = card WHERE deferred <= ? ORDER BY seq DESC";
        self.all(sql, [deferred_too], |row| {
            let card = row.get::<_, String>(0)?.try_into().map_err(damaged)?;
            let state = State::ALL
                .get(usize::from(row.get::<_, u8>(1)?))
                .ok_or_else(|| damaged("no such state"))?;
            Ok(Queued { card, state: *state, seq: row.get(2)? })
        })
    }

    /// Takes a card off the queue, unless it was queued again after `seq`.
    pub fn dequeue(&self, card: &CardId, seq: i64) -> Result<()> {
        let sql = "DELETE FROM queue WHERE deferred IN (0, 1) AND card = ? AND seq <= ?";
        self.run(sql, (card.as_str(), seq)).map(drop)
    }

    /// Leaves a card for an audit that somebody asks for.
    pub fn defer(&self, card: &CardId, seq: i64) -> Result<()> {
        self.dequeue(card, seq)?;
        self.run("INSERT OR REPLACE INTO queue VALUES (1, ?, ?)", (card.as_str(), seq)).map(drop)
    }

    pub fn note<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        self.one("SELECT json FROM notes WHERE key = ?", [key], |row| {
            from_json(row.get_ref(0)?.as_bytes()?)
        })
    }

    /// Sets a note, or with `None` removes it.
    pub fn set_note(&self, key: &str, value: Option<&impl Serialize>) -> Result<()> {
        match value {
            Some(value) => {
                self.run("INSERT OR REPLACE INTO notes VALUES (?, ?)", (key, to_json(value)?))
            }
            None => self.run("DELETE FROM notes WHERE key = ?", [key]),
        }
        .map(drop)
    }

    /// The notes whose keys begin with `prefix`.
    pub fn notes<T: DeserializeOwned>(&self, prefix: &str) -> Result<Vec<T>> {
        let sql = "SELECT json FROM notes WHERE key >= ?1 AND key < ?1 || '~'";
        self.all(sql, [prefix], |row| from_json(row.get_ref(0)?.as_bytes()?))
    }
}
