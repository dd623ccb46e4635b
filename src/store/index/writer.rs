//! Folding events into the index's tables.

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap, HashSet};

use rusqlite::Connection;

use super::view::{self, EventStatus};
use super::{Mark, View, to_json};
use crate::error::Result;
use crate::git::Oid;
use crate::model::fold::{self, FoldResult};
use crate::model::message::{Malformed, Trailers};
use crate::model::rules::{next, readiness};
use crate::model::summary::Summary;
use crate::model::{Action, Card, CardId, Event, EventId, State};

/// A card on its way from what the tables hold to what they should.
#[derive(Default)]
pub(super) struct PendingCard {
    n: i64,
    stored: Option<Card>,
    pub current: Option<Card>,
}

pub struct Writer<'db> {
    pub(super) tables: View<'db>,
    /// The last event's place.
    pub(super) seq: i64,
    dirty: HashMap<CardId, PendingCard>,
    /// Marks and their targets, which are inserted in order.
    marks: Vec<(i64, i64)>,
    /// While empty tables are being filled: the ids so far, which no index holds yet.
    pub(super) seen: Option<HashSet<EventId>>,
}

impl<'db> Writer<'db> {
    pub(super) fn new(db: &'db Connection) -> Result<Self> {
        let tables = View { db };
        Ok(Self {
            tables,
            seq: tables.events_logged()? as i64,
            dirty: HashMap::new(),
            marks: Vec::new(),
            seen: None,
        })
    }

    /// The board with every event so far.
    pub fn view(&mut self) -> Result<View<'db>> {
        self.marks.sort_unstable();
        for mark in self.marks.drain(..) {
            self.tables.run("INSERT OR IGNORE INTO marks VALUES (?, ?)", mark)?;
        }
        let mut slots: Vec<_> = self.dirty.drain().map(|(_, slot)| slot).collect();
        slots.sort_unstable_by_key(|slot| slot.n);
        slots.retain(|slot| slot.stored != slot.current);
        slots.iter().try_for_each(|slot| self.store(slot))?;
        // Whether a card is ready depends on its neighbours, and so does their order.
        let mut around = BTreeSet::new();
        for PendingCard { stored, current, .. } in &slots {
            let [old, new] = [stored, current].map(|card| {
                card.as_ref()
                    .map(|c| (c.state.is_finished(), c.state.unblocks(), &c.after, &c.parent))
            });
            for card in [stored, current].into_iter().flatten().filter(|_| old != new) {
                around.extend(card.after.iter().chain(&card.parent).cloned());
            }
            if let Some(card) = current.as_ref().or(stored.as_ref())
                && old.is_none_or(|old| old.1) != new.is_none_or(|new| new.1)
            {
                around.extend(self.tables.dependents(&card.id)?.into_iter().map(|card| card.id));
            }
        }
        for slot in &slots {
            let Some(card) = &slot.current else { continue };
            let is_nearby = around.remove(&card.id);
            let ready_from = readiness::ready_alone_from(card);
            let may_differ = match &slot.stored {
                Some(old) => {
                    is_nearby
                        || readiness::ready_alone_from(old) != ready_from
                        || old.after != card.after
                }
                None => ready_from.is_some(),
            };
            if may_differ {
                self.tables.update_readiness(card)?;
            }
        }
        for id in &around {
            self.tables.card(id)?.iter().try_for_each(|card| self.tables.update_readiness(card))?;
        }
        Ok(self.tables)
    }

    pub fn card(&mut self, id: &CardId) -> Result<Option<Card>> {
        Ok(self.slot(id)?.current.clone())
    }

    pub(super) fn slot(&mut self, id: &CardId) -> Result<&mut PendingCard> {
        Ok(match self.dirty.entry(id.clone()) {
            Entry::Occupied(slot) => slot.into_mut(),
            Entry::Vacant(slot) if self.seen.is_some() => slot.insert(PendingCard::default()),
            Entry::Vacant(slot) => {
                let found = self.tables.one(
                    "SELECT json, n FROM cards WHERE id = ?",
                    [id.as_str()],
                    |row| {
                        let card = Some(view::card(row)?);
                        Ok(PendingCard { n: row.get(1)?, stored: card.clone(), current: card })
                    },
                )?;
                slot.insert(found.unwrap_or_default())
            }
        })
    }

    /// Folds an event that this process is writing.
    pub fn append(&mut self, event: &Event, line: &str) -> Result<FoldResult> {
        // The audit has no need to check its own observations.
        self.fold(event, line.as_bytes(), concerns_audit(event))
    }

    /// Folds a line of the log.
    pub(super) fn fold_line(
        &mut self,
        line: &[u8],
        decoded: Result<Event, Malformed>,
    ) -> Result<()> {
        match decoded {
            Ok(event) => {
                let audit = concerns_audit(&event) || matches!(event.action, Action::Observe(_));
                self.fold(&event, line, audit).map(drop)
            }
            Err(malformed) => {
                self.log(malformed.id.as_ref(), None, EventStatus::Malformed, false, line).map(drop)
            }
        }
    }

    /// Adds a row for an event, unless its id has been seen.
    fn log(
        &mut self,
        id: Option<&EventId>,
        card: Option<&str>,
        status: EventStatus,
        is_note: bool,
        line: &[u8],
    ) -> Result<bool> {
        if let Some((seen, id)) = self.seen.as_mut().zip(id)
            && !seen.insert(id.clone())
        {
            return Ok(false);
        }
        let row = (self.seq + 1, id.map(EventId::as_str), card, status as u8, is_note, line);
        let added =
            self.tables.run("INSERT OR IGNORE INTO events VALUES (?, ?, ?, ?, ?, NULL, ?)", row)?
                > 0;
        self.seq += i64::from(added);
        Ok(added)
    }

    fn fold(&mut self, event: &Event, line: &[u8], audit: bool) -> Result<FoldResult> {
        let tables = self.tables;
        let is_setting = matches!(event.action, Action::Trunk { .. });
        let settings = is_setting.then(|| tables.settings()).transpose()?;
        let card = event.card.as_ref().map_or(if is_setting { "" } else { "-" }, CardId::as_str);
        let is_note = matches!(event.action, Action::Note { .. });
        if !self.log(Some(&event.id), Some(card), EventStatus::Applied, is_note, line)? {
            return Ok(Err("the event is already in the log".into()));
        }
        let seq = self.seq;
        let (outcome, n) = match &event.card {
            None => (fold::apply_to_board(&mut settings.unwrap_or_default(), event), 0),
            Some(id) => {
                let slot = self.slot(id)?;
                slot.n = if slot.current.is_none() { seq } else { slot.n };
                (fold::apply(&mut slot.current, event), slot.n)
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
            tables.run(
                "INSERT OR IGNORE INTO runs VALUES (?, ?)",
                (view::tree_key(&evidence.tree), seq),
            )?;
        }
        self.marks.extend(Mark::of(&event.action).into_iter().map(|mark| (mark.key(), n)));
        if audit {
            tables.run("INSERT OR REPLACE INTO queue VALUES (0, ?, ?)", (card, seq))?;
        }
        Ok(outcome)
    }

    /// Records a commit whose events have been folded, all but the last `ahead` of them.
    pub fn record_commit(
        &mut self,
        id: Oid,
        spine: bool,
        trailers: Trailers,
        ahead: usize,
    ) -> Result<()> {
        let row =
            (id.as_bytes(), spine, self.seq - ahead as i64, trailers.epoch, trailers.oldest_writer);
        self.tables.run("INSERT INTO commits VALUES (NULL, ?, ?, ?, ?, ?)", row).map(drop)
    }

    /// Writes only what changed: each page that a write touches slows the next process's start.
    fn store(&self, PendingCard { n, stored, current }: &PendingCard) -> Result<()> {
        let tables = self.tables;
        if let (Some(card), None) = (stored, current) {
            tables.set_available(&card.id, None, 0)?;
        }
        let (old, new) = (stored.as_ref().map(Keys::of), current.as_ref().map(Keys::of));
        match (current, &new) {
            (Some(card), _) if old == new => {
                tables.run("UPDATE cards SET expires = ?, summary = ?, json = ? WHERE n = ?", (card.expires().map(|at| at.0), to_json(&Summary::as_stored(card))?, to_json(card)?, n))?
            }
            (Some(card), Some(keys)) => tables.run(
                "INSERT INTO cards VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, NULL, 0, ?10, ?11) ON CONFLICT (n) DO UPDATE
                 SET state = ?3, rank = ?4, priority = ?5, owner = ?6, holder = ?7, expires = ?8, concern = ?9, summary = ?10, json = ?11",
                (n, card.id.as_str(), keys.state, keys.rank, card.priority, keys.owner, keys.holder, card.expires().map(|at| at.0), keys.concern, to_json(&Summary::as_stored(card))?, to_json(card)?),
            )?,
            _ => tables.run("DELETE FROM cards WHERE n = ?", [n])?,
        };
        let states = [old, new].map(|keys| keys.map(|keys| keys.state));
        if states[0] != states[1] {
            for (state, change) in states.into_iter().zip([-1, 1]) {
                state.map_or(Ok(()), |state| tables.recount(state, change))?;
            }
        }
        let (old, new) = (links(stored.as_ref()), links(current.as_ref()));
        for target in old.iter().filter(|target| !new.contains(*target)) {
            tables.run("DELETE FROM links WHERE target = ? AND n = ?", (target, n))?;
        }
        for target in new.iter().filter(|target| !old.contains(*target)) {
            tables.run("INSERT OR IGNORE INTO links VALUES (?, ?)", (target, n))?;
        }
        if let Some(card) = current
            && stored
                .as_ref()
                .is_none_or(|old| (&old.title, &old.body) != (&card.title, &card.body))
        {
            if stored.is_some() {
                tables.forget_digests(*n..=*n)?;
            }
            tables.keep_text(*n, *n, &format!("{}\0{}", card.title, card.body))?;
        }
        Ok(())
    }
}

/// Whether the event may change what an audit decides of its card.
fn concerns_audit(event: &Event) -> bool {
    event.action.work().is_some() || matches!(event.action, Action::Review { .. })
}

/// The columns by which a card is found.
#[derive(PartialEq)]
struct Keys<'a> {
    state: u8,
    rank: i64,
    priority: u8,
    owner: Option<&'a str>,
    holder: Option<&'a str>,
    concern: Option<i64>,
}

impl<'a> Keys<'a> {
    fn of(card: &'a Card) -> Self {
        let claim = card.claim.as_ref().filter(|_| card.state.is_claimed());
        Self {
            state: card.state as u8,
            rank: if card.state.is_finished() { -card.updated.0 } else { card.priority.into() },
            priority: card.priority,
            owner: card.owner.as_deref(),
            holder: claim.and_then(|claim| claim.worktree.as_deref()),
            concern: next::recorded_concern(card).map(|(_, from)| from.0),
        }
    }
}

/// What a card can be found by: a kind of link, a space, and its target.
fn links(card: Option<&Card>) -> BTreeSet<String> {
    let Some(card) = card else { return BTreeSet::new() };
    let mut links: BTreeSet<_> = card.labels.iter().map(|label| format!("label {label}")).collect();
    links.extend(card.after.iter().map(|id| format!("after {id}")));
    links.extend(card.parent.iter().map(|id| format!("parent {id}")));
    let is_open = !card.state.is_finished();
    if let Some(source) = &card.source {
        links.insert(format!("from {}", source.from));
        links.extend(source.alias().map(|alias| format!("was {alias}")));
    }
    // Each cycle has an edited link, or a new card that both waits and is waited for.
    let is_edited = card.edits.contains_key("after") || card.edits.contains_key("parent");
    if is_open && (is_edited || card.parent.is_some() && !card.after.is_empty()) {
        links.insert("rewired ".into());
    }
    if is_open && (card.attempt.is_some() || !card.stranded.is_empty()) {
        links.insert("attempted ".into());
    }
    if matches!(card.state, State::Started | State::Submitted) && !card.scope.is_empty() {
        links.insert("busy ".into());
    }
    if next::is_unreviewed(card) {
        links.insert("unreviewed ".into());
    }
    links
}
