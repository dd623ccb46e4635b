//! Telling other processes of this clone what the slots are doing.

use std::collections::HashMap;

use super::options::SlotLine;
use super::slot::Slot;
use crate::env;
use crate::model::Time;
use crate::store::local::{Local, SlotStatus, SlotStatusLock};

/// What each slot was last said to be doing. Once this is dropped, the slots show as stopped.
#[derive(Default)]
pub struct Publisher(HashMap<usize, Published>);

struct Published {
    line: SlotLine,
    _lock: Option<SlotStatusLock>,
}

impl Publisher {
    /// Writes the lines that have changed. The work goes on if that fails.
    pub fn update(&mut self, local: &Local, slots: &[Slot], lines: &[SlotLine]) {
        for (slot, line) in slots.iter().zip(lines) {
            let last = self.0.get(&slot.number).map(|published| &published.line);
            if last.is_some_and(|last| last.card == line.card && last.activity == line.activity) {
                continue;
            }
            let _ = local.slot_status(slot.number).save(&SlotStatus {
                actor: slot.actor.clone(),
                card: line.card.clone(),
                since: Time(env::now().0 - line.elapsed.as_secs() as i64),
                activity: env::output_masker().mask_str(&line.activity),
            });
            // The lock is taken after the first write, so that a killed runner's line never shows.
            let published = self.0.entry(slot.number).or_insert_with(|| Published {
                line: SlotLine::default(),
                _lock: local.lock_slot_status(slot.number).ok(),
            });
            published.line = line.clone();
        }
    }
}
