//! Cycles that no single edit made. A command refuses to make one, but two clones' edits can add up
//! to one, and an import can bring one.

use crate::error::Result;
use crate::model::CardId;
use crate::store::local::Local;
use crate::store::{CardSet, Store, View};

/// Cards of which each waits for the next, and the last for the first.
pub type Cycle = Vec<CardId>;

/// Looks for cycles after events have arrived, remembers them, and returns the new ones.
pub fn find_new(store: &Store) -> Result<Vec<Cycle>> {
    let found = store.read(|view| {
        let rewired = view.cards_in(CardSet::MayCloseCycle)?.into_iter().map(|card| card.id);
        view.cycles(rewired, false)
    })?;
    let file = store.local().cycles();
    let remembered = file.load().unwrap_or_default();
    if found != remembered {
        file.save(&found)?;
    }
    Ok(found.into_iter().filter(|cycle| !remembered.contains(cycle)).collect())
}

/// The cycles that were found and are still there.
pub fn remaining(local: &Local, view: &View<'_>) -> Result<Vec<Cycle>> {
    let remembered = local.cycles().load().unwrap_or_default();
    view.cycles(remembered.into_iter().filter_map(|cycle| cycle.into_iter().next()), false)
}
