//! Folding events into the index's tables.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use rusqlite::types::ValueRef::{self, Blob, Integer, Null};
use rusqlite::{Connection, params_from_iter};

use super::audit_queue::PendingQueue;
use super::card_rows::{self, PendingCard};
use super::decoded::{DecodedCommit, DecodedLine, EventKeys};
use super::event_places::EventPlaces;
use super::events::{EventStatus, tree_key};
use super::touches::PendingTouches;
use super::{View, view};
use crate::error::Result;
use crate::git::Oid;
use crate::model::fold::{self, BoardSettings, FoldResult};
use crate::model::message::Trailers;
use crate::model::{Action, Card, CardId, Event, EventId, Field, Sighting};
use crate::store::local::cache;

/// The `events.card` of an event that changes the board's settings.
const SETTINGS: &str = "";
/// The `events.card` of any other event that names no card.
const NO_CARD: &str = "-";

/// Folds events into the index, inside one SQLite transaction.
///
/// An event's own row is written at once. The card that it changes stays in memory, so that a card
/// with many events is written only once. [`Self::view`] writes those cards out.
pub struct Writer<'db> {
    pub(super) tables: View<'db>,
    /// The last event's place.
    pub(super) seq: i64,
    pending: HashMap<CardId, PendingCard>,
    /// Each new mark's key and its card's `n`. Inserting them is quicker once they are sorted.
    marks: Vec<[i64; 2]>,
    /// The same for `runs`: each tree's key and the event's `seq`.
    runs: Vec<[i64; 2]>,
    touches: PendingTouches,
    pub(super) queue: PendingQueue,
    /// The board's settings as of the last event, once an event has needed them.
    pub(super) settings: Option<BoardSettings>,
    /// Set while empty tables are being filled, and have no index by which to find an event.
    pub(super) places_while_building: Option<EventPlaces>,
}

impl<'db> Writer<'db> {
    pub(super) fn new(db: &'db Connection) -> Result<Self> {
        let tables = View { db };
        Ok(Self {
            tables,
            seq: tables.events_logged()? as i64,
            pending: HashMap::new(),
            marks: Vec::new(),
            runs: Vec::new(),
            touches: PendingTouches::default(),
            queue: PendingQueue::default(),
            settings: None,
            places_while_building: None,
        })
    }

    /// Writes out what is pending, and returns the board with every event so far.
    pub fn view(&mut self) -> Result<View<'db>> {
        for (table, rows) in [("marks", &mut self.marks), ("runs", &mut self.runs)] {
            rows.sort_unstable();
            self.tables.insert_all(table, &std::mem::take(rows))?;
        }
        self.touches.store(self.tables)?;
        self.queue.store(self.tables)?;
        self.store_cards()?;
        Ok(self.tables)
    }

    /// Writes out the pending cards, which are most of what the writer keeps in memory.
    pub(super) fn store_cards(&mut self) -> Result<()> {
        self.touches.forget_recent_work();
        let cards = self.pending.drain().map(|(_, card)| card).collect();
        card_rows::store_all(self.tables, cards)
    }

    pub fn card(&mut self, id: &CardId) -> Result<Option<Card>> {
        Ok(self.pending_card(id)?.current.clone())
    }

    pub(super) fn pending_card(&mut self, id: &CardId) -> Result<&mut PendingCard> {
        Ok(match self.pending.entry(id.clone()) {
            Entry::Occupied(slot) => slot.into_mut(),
            Entry::Vacant(slot) => {
                let sql = "SELECT json, n FROM cards WHERE id = ?";
                let found = self.tables.one(sql, [id.as_str()], |row| {
                    let card = Some(view::card(row)?);
                    Ok(PendingCard { n: row.get(1)?, stored: card.clone(), current: card })
                })?;
                slot.insert(found.unwrap_or_default())
            }
        })
    }

    /// Has a card's lease count from `sighting`, unless its claim has shown life since.
    pub fn set_sighting(&mut self, id: &CardId, sighting: Option<&Sighting>) -> Result<()> {
        let card = self.pending_card(id)?.current.as_mut();
        if let Some(claim) = card.and_then(|card| card.claim.as_mut()) {
            claim.sighting = sighting.filter(|sighting| sighting.life == claim.life).cloned();
        }
        // The lease may now end at a time that has been checked already.
        self.tables.forget(&cache::lapses_checked())
    }

    /// Folds an event that this process is writing.
    pub fn append(&mut self, event: &Event, line: &str) -> Result<FoldResult> {
        // The audit has no need to check its own observations.
        self.fold(event, line.as_bytes(), &EventKeys::of(event), concerns_audit(event))
    }

    /// Folds commits that are next in the log's order, and records them.
    pub(super) fn fold_commits(&mut self, commits: &[DecodedCommit]) -> Result<()> {
        let mut trailers = self.tables.trailers()?;
        let mut rows = Vec::with_capacity(commits.len());
        for DecodedCommit { commit, trailers: own, lines } in commits {
            lines.iter().try_for_each(|line| self.fold_line(line))?;
            trailers = trailers.max(*own);
            rows.push(commit_row(&commit.id, commit.is_first_parent, self.seq, trailers));
        }
        self.tables.insert_all("commits", &rows)
    }

    /// Folds a line of the log.
    pub(super) fn fold_line(&mut self, line: &DecodedLine) -> Result<()> {
        let DecodedLine { text, event, keys } = line;
        match event {
            Ok(event) => {
                let audit = concerns_audit(event) || matches!(event.action, Action::Observe(_));
                self.fold(event, text, keys, audit).map(drop)
            }
            Err(malformed) => self
                .insert_event(malformed.id.as_ref(), None, EventStatus::Malformed, None, text)
                .map(drop),
        }
    }

    /// Adds a row for an event, unless its id is there already. Says whether it did.
    fn insert_event(
        &mut self,
        id: Option<&EventId>,
        card: Option<&str>,
        status: EventStatus,
        event: Option<&Event>,
        line: &[u8],
    ) -> Result<bool> {
        if let Some((places, id)) = self.places_while_building.as_mut().zip(id)
            && !places.insert(id, self.seq + 1)
        {
            return Ok(false);
        }
        let is_note = event.is_some_and(|event| matches!(event.action, Action::Note { .. }));
        let at = event.map(|event| event.at.0);
        let row = (self.seq + 1, id.map(EventId::as_str), card, status as u8, is_note, at, line);
        let sql = "INSERT OR IGNORE INTO events VALUES (?, ?, ?, ?, ?, NULL, ?, ?)";
        let added = self.tables.run(sql, row)? > 0;
        self.seq += i64::from(added);
        Ok(added)
    }

    fn fold(
        &mut self,
        event: &Event,
        line: &[u8],
        keys: &EventKeys,
        audit: bool,
    ) -> Result<FoldResult> {
        let tables = self.tables;
        let is_setting = matches!(event.action, Action::Trunk { .. });
        if is_setting && self.settings.is_none() {
            self.settings = Some(tables.settings()?);
        }
        let card = match &event.card {
            Some(id) => id.as_str(),
            None if is_setting => SETTINGS,
            None => NO_CARD,
        };
        if !self.insert_event(
            Some(&event.id),
            Some(card),
            EventStatus::Applied,
            Some(event),
            line,
        )? {
            return Ok(Err("the event is already in the log".into()));
        }
        let seq = self.seq;
        let (outcome, n) = match &event.card {
            None => {
                // Only an event that changes the settings looks at them.
                let mut unread = BoardSettings::default();
                (fold::apply_to_board(self.settings.as_mut().unwrap_or(&mut unread), event), 0)
            }
            Some(id) => {
                let pending = self.pending_card(id)?;
                if pending.current.is_none() {
                    pending.n = seq;
                }
                (fold::apply(&mut pending.current, event), pending.n)
            }
        };
        if let Err(refusal) = &outcome {
            let status = if event.action == Action::Unknown {
                EventStatus::Unknown
            } else {
                EventStatus::Displaced
            };
            tables.run(
                "UPDATE events SET status = ?, refusal = ? WHERE seq = ?",
                (status as u8, refusal, seq),
            )?;
            return Ok(outcome);
        }
        if let Action::Note { text } = &event.action {
            tables.keep_text(seq, n, text)?;
        }
        if let Action::Evidence(evidence) = &event.action {
            self.runs.push([tree_key(&evidence.tree), seq]);
        }
        self.marks.extend(keys.marks.iter().map(|&mark| [mark, n]));
        let find_work = |id: &EventId| match &self.places_while_building {
            Some(places) => places.get(id).map_or(Ok(None), |seq| tables.work_at(seq)),
            None => tables.work(id),
        };
        self.touches.add(event, &keys.paths, seq, find_work)?;
        if audit && let Some(card) = &event.card {
            self.queue.add(n, card, seq);
        }
        Ok(outcome)
    }

    /// Records a commit that this process has written. The last `later_events` that were folded
    /// belong to the commits after it.
    pub fn record_commit(
        &mut self,
        id: Oid,
        trailers: Trailers,
        later_events: usize,
    ) -> Result<()> {
        let row = commit_row(&id, true, self.seq - later_events as i64, trailers);
        self.tables
            .run("INSERT INTO commits VALUES (?, ?, ?, ?, ?, ?)", params_from_iter(row))
            .map(drop)
    }
}

/// A row of `commits`, whose position SQLite fills in.
fn commit_row(id: &Oid, is_first_parent: bool, seq: i64, trailers: Trailers) -> [ValueRef<'_>; 6] {
    let [spine, epoch, oldest_writer] =
        [is_first_parent.into(), trailers.epoch, trailers.oldest_writer]
            .map(|number| Integer(number.into()));
    [Null, Blob(id.as_bytes()), spine, Integer(seq), epoch, oldest_writer]
}

/// Whether the event may change what an audit decides of its card.
fn concerns_audit(event: &Event) -> bool {
    event.action.work().is_some()
        || matches!(
            event.action,
            Action::Review { .. }
                | Action::Forge { .. }
                | Action::Edit { field: Field::Target(_), .. }
        )
}
