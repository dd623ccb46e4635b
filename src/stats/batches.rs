//! Reading the facts of a period, from batches that are cached in the index.
//!
//! Events after the last stored batch are turned into facts on each read. The reader stores them
//! once there are enough for a batch, so that other commands never pay for the scorecard.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use super::card_facts::CardHistory;
use super::fact::{Fact, Packer, unpack};
use crate::error::Result;
use crate::model::{CardId, Time};
use crate::store::facts::{Batch, BatchEnd};
use crate::store::{Store, View};

/// Fewer events than this are quicker to read again than to store as a batch.
const MIN_BATCH_EVENTS: i64 = 128;

/// Folds the facts from `from` to `to`, both included and in no particular order, into `begin()`.
pub fn fold<T>(
    store: &mut Store,
    (from, to): (Time, Time),
    begin: impl Fn(&View<'_>) -> Result<T>,
    add: impl Fn(&mut T, Fact<'_>),
) -> Result<T> {
    let (sum, last, mut fresh) = store.read(|view| {
        let mut sum = begin(view)?;
        let last = view.digested()?;
        let fresh = digest(view, &last)?;
        let mut visit = |data: &[u8]| {
            unpack(data, |fact| {
                if (from..=to).contains(&fact.at) {
                    add(&mut sum, fact);
                }
            })
        };
        view.batches(&last, (from, to), &mut visit)?;
        fresh.iter().try_for_each(|batch| visit(&batch.data))?;
        Ok((sum, last, fresh))
    })?;
    // The remainder is too small to store.
    fresh.pop();
    if !fresh.is_empty() && store.is_writable() {
        // If this fails, the next reader only has to read the same events again.
        let _ = store.change_index(|view| view.keep_batches(&last, &fresh));
    }
    Ok(sum)
}

/// A card's history up to position `seq` of the log.
fn history_until(view: &View<'_>, card: Option<&CardId>, seq: i64) -> Result<CardHistory> {
    let mut history = CardHistory::default();
    if let Some(card) = card
        && seq > 0
    {
        for (seq, event) in view.applied_to(card, seq)? {
            history.apply(seq, &event, &mut |_| {});
        }
    }
    Ok(history)
}

/// The facts after `last`, in batches. The final batch is the remainder, and may be empty.
fn digest(view: &View<'_>, last: &BatchEnd) -> Result<Vec<Batch>> {
    let cuts = view.batch_ends_after(last)?;
    let mut histories = HashMap::new();
    let mut pack = |after, end: &BatchEnd| -> Result<Batch> {
        let mut packer = Packer::default();
        for (seq, event) in view.applied_between(after, end.seq)? {
            let history = match histories.entry(event.card.clone()) {
                Entry::Occupied(entry) => entry.into_mut(),
                Entry::Vacant(entry) => {
                    entry.insert(history_until(view, event.card.as_ref(), last.seq)?)
                }
            };
            history.apply(seq, &event, &mut |fact| packer.push(fact));
        }
        let (span, data) = packer.finish();
        Ok(Batch { end: end.clone(), span, data })
    };
    let mut batches = Vec::new();
    let mut after = last.seq;
    for cut in &cuts {
        if cut.seq - after >= MIN_BATCH_EVENTS {
            batches.push(pack(after, cut)?);
            after = cut.seq;
        }
    }
    batches.push(pack(after, cuts.last().unwrap_or(last))?);
    Ok(batches)
}
