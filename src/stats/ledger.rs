//! Reading the facts of a stretch of time, and keeping them for the next reader.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use super::card_facts::CardHistory;
use super::fact::{Fact, Packer, unpack};
use crate::error::Result;
use crate::model::Time;
use crate::store::facts::{Batch, BatchEnd};
use crate::store::{Store, View};

/// A batch digests at least this many events. Fewer are quicker to read again than to store.
const BATCH: i64 = 128;

/// Folds the facts from `from` to `to`, both included and in no particular order, into `begin()`.
pub fn fold<T>(
    store: &mut Store,
    (from, to): (Time, Time),
    begin: impl Fn(&View<'_>) -> Result<T>,
    add: impl Fn(&mut T, Fact<'_>),
) -> Result<T> {
    let (sum, last, mut fresh) = store.read(|view| {
        let (mut sum, last) = (begin(view)?, view.digested()?);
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
    fresh.pop();
    if !fresh.is_empty() && store.is_writable() {
        // Batches only spare work: without them the next reader digests the same events.
        let _ = store.change_index(|view| view.keep_batches(&last, &fresh));
    }
    Ok(sum)
}

/// The events after `last` in batches, of which the final one is the remainder.
fn digest(view: &View<'_>, last: &BatchEnd) -> Result<Vec<Batch>> {
    let cuts = view.batch_ends_after(last)?;
    let (mut histories, mut batches, mut after) = (HashMap::new(), Vec::new(), last.seq);
    let mut pack = |after, end: &BatchEnd| -> Result<Batch> {
        let mut packer = Packer::default();
        for (seq, event) in view.applied_between(after, end.seq)? {
            let history = match histories.entry(event.card.clone()) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => {
                    let history = new.insert(CardHistory::default());
                    if let Some(card) = event.card.as_ref().filter(|_| last.seq > 0) {
                        for (seq, earlier) in view.applied_to(card, last.seq)? {
                            history.follow(seq, &earlier, &mut |_| {});
                        }
                    }
                    history
                }
            };
            history.follow(seq, &event, &mut |fact| packer.push(fact));
        }
        let (span, data) = packer.finish();
        Ok(Batch { end: end.clone(), span, data })
    };
    for cut in &cuts {
        if cut.seq - after >= BATCH {
            batches.push(pack(after, cut)?);
            after = cut.seq;
        }
    }
    batches.push(pack(after, cuts.last().unwrap_or(last))?);
    Ok(batches)
}
