//! Keeping the times from which this clone counts leases whose own dates are in its future.

use super::opened::Store;
use crate::error::Result;
use crate::model::{CardId, Sighting};

impl Store {
    /// Saves or removes the sighting of each card's claim, and has the index count by it.
    pub fn set_sightings(&mut self, changes: &[(CardId, Option<Sighting>)]) -> Result<()> {
        let lock = self.local.write_lock()?;
        let file = self.local.sightings();
        let mut saved = file.load().unwrap_or_default();
        for (card, sighting) in changes {
            match sighting {
                Some(sighting) => saved.insert(card.clone(), sighting.clone()),
                None => saved.remove(card),
            };
        }
        if saved.is_empty() {
            file.remove();
        } else {
            file.save(&saved)?;
        }
        self.with_level_writer(&lock, |writer| {
            changes
                .iter()
                .try_for_each(|(card, sighting)| writer.set_sighting(card, sighting.as_ref()))?;
            writer.view().map(drop)
        })
    }
}
