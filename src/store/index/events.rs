//! Looking up events.

use rusqlite::{Params, Row};
use serde::Serialize;

use super::view::sql_limit;
use super::{View, damaged};
use crate::error::Result;
use crate::git::{Oid, Repo};
use crate::model::fold::{self, BoardSettings};
use crate::model::{Action, CardId, Event, EventId, Evidence, Sha, Work, is_default, message};

/// What the fold did with an event. The column `events.status` has these numbers.
///
/// Queries spell them out, and repeat `status > 0`, so that SQLite can see that the partial index
/// `events_skipped` applies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EventStatus {
    Applied = 0,
    /// Its precondition was false at its place in the log, usually because it lost a race.
    Displaced = 1,
    /// A later version wrote it.
    Unknown = 2,
    Malformed = 3,
}

/// An event that this version can read, and whether it applied.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Record {
    #[serde(flatten)]
    pub event: Event,
    pub applied: bool,
    /// Why it did not.
    #[serde(skip_serializing_if = "is_default")]
    pub refusal: Option<String>,
}

fn record(row: &Row<'_>) -> Result<Record> {
    let refusal: Option<String> = row.get(1)?;
    Ok(Record {
        event: message::decode(row.get_ref(0)?.as_bytes()?)
            .map_err(|_| damaged("an event is malformed"))?,
        applied: refusal.is_none(),
        refusal,
    })
}

/// A tree's key in the `runs` table.
pub(super) fn tree_key(tree: &Sha) -> i64 {
    i64::from_str_radix(&tree.as_str()[..15], 16).unwrap_or_default()
}

impl View<'_> {
    /// The readable events that meet an SQL condition, which may end in `ORDER BY` and `LIMIT`.
    pub(super) fn records(&self, condition: &str, params: impl Params) -> Result<Vec<Record>> {
        self.all(
            &format!("SELECT line, refusal FROM events WHERE status < 3 AND {condition}"),
            params,
            record,
        )
    }

    pub fn event(&self, id: &EventId) -> Result<Option<Record>> {
        Ok(self.records("id = ?", [id.as_str()])?.pop())
    }

    /// The id of the log's last readable event.
    pub fn last_event(&self) -> Result<Option<EventId>> {
        Ok(self.records("true ORDER BY seq DESC LIMIT 1", [])?.pop().map(|record| record.event.id))
    }

    /// The work that a `submit` or `progress` event describes.
    pub fn work(&self, id: &EventId) -> Result<Option<Work>> {
        Ok(self.event(id)?.and_then(|record| record.event.action.work().cloned()))
    }

    pub fn settings(&self) -> Result<BoardSettings> {
        let mut settings = BoardSettings::default();
        for record in self.records("card = '' AND status = 0 ORDER BY seq", [])? {
            let _ = fold::apply_to_board(&mut settings, &record.event);
        }
        Ok(settings)
    }

    /// The newest `limit` events of a card or of the board, newest first, and how many there are.
    pub fn history(
        &self,
        card: Option<&CardId>,
        limit: Option<usize>,
    ) -> Result<(Vec<Record>, usize)> {
        let Some(card) = card.map(CardId::as_str) else {
            let total = self.events_logged()? - self.skipped(EventStatus::Malformed)?;
            return Ok((self.records("1 ORDER BY seq DESC LIMIT ?", [sql_limit(limit)])?, total));
        };
        let records =
            self.records("card = ? ORDER BY seq DESC LIMIT ?", (card, sql_limit(limit)))?;
        let total = if Some(records.len()) == limit {
            self.count("SELECT count(*) FROM events WHERE card = ?", [card])?
        } else {
            records.len()
        };
        Ok((records, total))
    }

    /// A card's events, newest first, apart from its notes, of which it may have thousands.
    pub fn events_but_notes(&self, card: &CardId) -> Result<Vec<Record>> {
        self.records("card = ? AND NOT is_note ORDER BY seq DESC", [card.as_str()])
    }

    /// A card's last `limit` notes, newest first.
    pub fn latest_notes(&self, card: &CardId, limit: usize) -> Result<Vec<Record>> {
        let condition = "card = ? AND is_note ORDER BY seq DESC LIMIT ?";
        self.records(condition, (card.as_str(), limit as i64))
    }

    /// Whether the remote, whose board is at `theirs`, has an event.
    pub fn is_published(&self, event: &EventId, theirs: Option<Oid>) -> Result<bool> {
        let seq = self.count("SELECT seq FROM events WHERE id = ?", [event.as_str()])?;
        Ok(seq + self.events_after(theirs)? <= self.events_logged()?)
    }

    /// The latest of a card's events that the remote has, newest first.
    pub fn published_history(&self, card: &CardId, theirs: Option<Oid>) -> Result<Vec<Record>> {
        let last = self.events_logged()? - self.events_after(theirs)?;
        self.records(
            "card = ? AND seq <= ? ORDER BY seq DESC LIMIT 20",
            (card.as_str(), last as i64),
        )
    }

    /// Every run on a tree, newest first.
    pub fn evidence(&self, tree: &Sha) -> Result<Vec<(EventId, Evidence)>> {
        let records = self.records(
            "seq IN (SELECT seq FROM runs WHERE tree = ?) ORDER BY seq DESC",
            [tree_key(tree)],
        )?;
        let run = |record: Record| match record.event.action {
            Action::Evidence(evidence) if evidence.tree == *tree => {
                Some((record.event.id, *evidence))
            }
            _ => None,
        };
        Ok(records.into_iter().filter_map(run).collect())
    }

    /// A file that was stored with an event, such as `stdout`.
    pub fn file(&self, repo: &Repo, event: &EventId, name: &str) -> Result<Option<Vec<u8>>> {
        let Some(commit) = self.commit_of(event)? else { return Ok(None) };
        let file = repo.entry(commit, &format!("{event}.{name}").into())?;
        file.map(|file| repo.blob(file.id)).transpose()
    }

    /// Whether the log has the output of any run.
    pub fn has_output(&self, repo: &Repo) -> Result<bool> {
        let query = "SELECT id FROM events WHERE seq IN (SELECT seq FROM runs)";
        let id = |row: &Row<'_>| EventId::try_from(row.get::<_, String>(0)?).map_err(damaged);
        for run in self.all(query, [], id)? {
            if let Some(commit) = self.commit_of(&run)?
                && !repo.top_files(commit)?.is_empty()
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// How many events the fold skipped for one reason.
    pub fn skipped(&self, status: EventStatus) -> Result<usize> {
        self.count("SELECT count(*) FROM events WHERE status > 0 AND status = ?", [status as u8])
    }

    /// The latest events that lost a race, newest first.
    pub fn displaced(&self) -> Result<Vec<Record>> {
        self.records("status > 0 AND status = 1 ORDER BY seq DESC LIMIT 50", [])
    }

    /// The ids of all the events that lost a race, oldest first.
    pub fn displaced_ids(&self) -> Result<Vec<EventId>> {
        let sql = "SELECT id FROM events WHERE status > 0 AND status = 1 ORDER BY seq";
        self.all(sql, [], |row| row.get::<_, String>(0)?.try_into().map_err(damaged))
    }

    /// A card's events that applied, oldest first.
    pub fn applied_events(&self, card: &CardId) -> Result<Vec<Record>> {
        self.records("card = ? AND +status = 0 ORDER BY seq", [card.as_str()])
    }
}
