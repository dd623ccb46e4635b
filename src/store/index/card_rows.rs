//! Writing the cards that events have changed, and all that the index derives from them.

use std::collections::BTreeSet;

use super::{View, sets, to_json};
use crate::error::Result;
use crate::model::rules::{next, readiness, rework};
use crate::model::summary::Summary;
use crate::model::{Card, CardId};

/// A card that events have been folded into, and that is not yet written to the tables.
#[derive(Default)]
pub(super) struct PendingCard {
    /// Its key in the tables: the `seq` of its `create` event.
    pub n: i64,
    /// What the tables have. None for a new card.
    pub stored: Option<Card>,
    /// What they should have. None if a rewind has removed its `create` event.
    pub current: Option<Card>,
}

/// The columns by which cards are found and sorted.
#[derive(PartialEq)]
struct Keys<'a> {
    state: u8,
    rank: i64,
    priority: u8,
    turn: u8,
    owner: Option<&'a str>,
    holder: Option<&'a str>,
    concern: Option<i64>,
}

impl<'a> Keys<'a> {
    fn of(card: &'a Card) -> Self {
        let claim = card.claim.as_ref().filter(|_| card.state.is_claimed());
        Self {
            state: card.state as u8,
            rank: rank(card),
            priority: card.priority,
            turn: rework::turn(card),
            owner: card.owner.as_deref(),
            holder: claim.and_then(|claim| claim.worktree.as_deref()),
            concern: next::recorded_concern(card).map(|(_, from)| from.0),
        }
    }
}

/// Sorts the cards of one state: finished ones newest first, and others by priority. One ascending
/// index serves both, so the time is negated. Nothing reads the value back.
fn rank(card: &Card) -> i64 {
    if card.state.is_finished() { -card.updated.0 } else { card.priority.into() }
}

/// Writes the cards that have changed, then updates their readiness and their neighbours'.
pub(super) fn store_all(tables: View<'_>, mut cards: Vec<PendingCard>) -> Result<()> {
    cards.sort_unstable_by_key(|card| card.n);
    cards.retain(|card| card.stored != card.current);
    store_each(tables, &cards)?;
    let mut neighbours = BTreeSet::new();
    for card in &cards {
        card.add_affected_neighbours(tables, &mut neighbours)?;
    }
    for pending in &cards {
        let Some(card) = &pending.current else { continue };
        let is_neighbour = neighbours.remove(&card.id);
        let ready_from = readiness::ready_alone_from(card);
        let may_differ = match &pending.stored {
            Some(old) => {
                is_neighbour
                    || readiness::ready_alone_from(old) != ready_from
                    || old.after != card.after
            }
            None => ready_from.is_some(),
        };
        if may_differ {
            tables.update_readiness(card)?;
        }
    }
    for id in &neighbours {
        if let Some(card) = tables.card(id)? {
            tables.update_readiness(&card)?;
        }
    }
    Ok(())
}

/// A card's columns `summary` and `json`.
type Texts = [Vec<u8>; 2];

/// Writes the cards' own rows. If there are many, another thread turns them into JSON meanwhile.
fn store_each(tables: View<'_>, cards: &[PendingCard]) -> Result<()> {
    const CARDS_PER_CHUNK: usize = 64;
    let texts_of = |chunk: &[PendingCard]| chunk.iter().map(PendingCard::texts).collect();
    let store = |chunk: &[PendingCard], texts: Result<Vec<Option<Texts>>>| {
        chunk.iter().zip(texts?).try_for_each(|(card, texts)| card.store(tables, texts))
    };
    if cards.len() <= CARDS_PER_CHUNK {
        return store(cards, texts_of(cards));
    }
    std::thread::scope(|scope| {
        let (sender, receiver) = std::sync::mpsc::sync_channel(4);
        let mut chunks = cards.chunks(CARDS_PER_CHUNK);
        scope
            .spawn(move || chunks.try_for_each(|chunk| sender.send((chunk, texts_of(chunk))).ok()));
        receiver.into_iter().try_for_each(|(chunk, texts)| store(chunk, texts))
    })
}

impl PendingCard {
    /// None for a card that is removed.
    fn texts(&self) -> Result<Option<Texts>> {
        let Some(card) = &self.current else { return Ok(None) };
        Ok(Some([to_json(&Summary::as_stored(card))?, to_json(card)?]))
    }

    /// Adds the cards whose readiness, or whose place among the ready cards, this change may alter.
    fn add_affected_neighbours(&self, tables: View<'_>, ids: &mut BTreeSet<CardId>) -> Result<()> {
        let versions = [self.stored.as_ref(), self.current.as_ref()];
        // A parent waits for its parts, and a blocker is ranked by how many cards wait for it.
        let [old, new] = versions.map(|card| {
            card.map(|c| (c.state.is_finished(), c.state.unblocks(), &c.after, &c.parent))
        });
        if old != new {
            for card in versions.into_iter().flatten() {
                ids.extend(card.after.iter().chain(&card.parent).cloned());
            }
        }
        let [did_block, blocks] = versions.map(|card| card.is_some_and(|c| !c.state.unblocks()));
        if did_block != blocks
            && let Some(card) = self.current.as_ref().or(self.stored.as_ref())
        {
            ids.extend(tables.dependents(&card.id)?.into_iter().map(|card| card.id));
        }
        Ok(())
    }

    /// Writes only what changed: each page that a write touches slows the next process's start.
    fn store(&self, tables: View<'_>, texts: Option<Texts>) -> Result<()> {
        self.store_row(tables, texts)?;
        self.store_counts(tables)?;
        self.store_labels(tables)?;
        self.store_sets(tables)?;
        self.store_text(tables)
    }

    fn store_row(&self, tables: View<'_>, texts: Option<Texts>) -> Result<()> {
        let n = self.n;
        let Some((card, [summary, json])) = self.current.as_ref().zip(texts) else {
            if let Some(removed) = &self.stored {
                tables.set_available(&removed.id, None, 0)?;
            }
            return tables.run("DELETE FROM cards WHERE n = ?", [n]).map(drop);
        };
        let keys = Keys::of(card);
        let expires = card.expires().map(|at| at.0);
        let alive = expires.and(card.claim.as_ref()).map(|claim| claim.alive.0);
        if self.stored.as_ref().is_some_and(|old| Keys::of(old) == keys) {
            let sql = "UPDATE cards SET expires = ?, alive = ?, summary = ?, json = ? WHERE n = ?";
            return tables.run(sql, (expires, alive, summary, json, n)).map(drop);
        }
        let sql = "INSERT INTO cards
                   VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, NULL, 0, ?10, ?13, ?11, ?12)
                   ON CONFLICT (n) DO UPDATE
                   SET state = ?3, rank = ?4, priority = ?5, owner = ?6, holder = ?7, expires = ?8,
                       concern = ?9, alive = ?10, summary = ?11, json = ?12, turn = ?13";
        let Keys { state, rank, priority, turn, owner, holder, concern } = keys;
        let id = card.id.as_str();
        let row = (
            n, id, state, rank, priority, owner, holder, expires, concern, alive, summary, json,
            turn,
        );
        tables.run(sql, row).map(drop)
    }

    fn store_counts(&self, tables: View<'_>) -> Result<()> {
        let old = self.stored.as_ref().map(|card| card.state);
        let new = self.current.as_ref().map(|card| card.state);
        if old == new {
            return Ok(());
        }
        if let Some(state) = old {
            tables.add_to_count(state as u8, -1)?;
        }
        if let Some(state) = new {
            tables.add_to_count(state as u8, 1)?;
        }
        Ok(())
    }

    fn store_labels(&self, tables: View<'_>) -> Result<()> {
        let [old, new] = [&self.stored, &self.current]
            .map(|card| card.as_ref().filter(|c| !c.labels.is_empty()));
        let copied = |card: &Card| (card.state, rank(card), card.priority, rework::turn(card));
        if let (Some(old), Some(new)) = (old, new)
            && old.labels == new.labels
            && copied(old) == copied(new)
        {
            return Ok(());
        }
        if old.is_some() {
            tables.forget_labels(self.n)?;
        }
        new.map_or(Ok(()), |card| tables.store_labels(self.n, card))
    }

    fn store_sets(&self, tables: View<'_>) -> Result<()> {
        let old = self.stored.as_ref().map(sets::keys_of).unwrap_or_default();
        let new = self.current.as_ref().map(sets::keys_of).unwrap_or_default();
        for key in old.difference(&new) {
            tables.run("DELETE FROM links WHERE target = ? AND n = ?", (key, self.n))?;
        }
        for key in new.difference(&old) {
            tables.run("INSERT OR IGNORE INTO links VALUES (?, ?)", (key, self.n))?;
        }
        Ok(())
    }

    /// Stores the title and the body for `search`.
    fn store_text(&self, tables: View<'_>) -> Result<()> {
        let Some(card) = &self.current else { return Ok(()) };
        if let Some(old) = &self.stored {
            if old.title == card.title && old.body == card.body {
                return Ok(());
            }
            tables.forget_digests(self.n..=self.n)?;
        }
        tables.keep_text(self.n, self.n, &format!("{}\0{}", card.title, card.body))
    }
}
