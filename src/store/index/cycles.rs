//! Finding cards that wait for each other.

use std::collections::{HashMap, HashSet};

use super::View;
use crate::error::Result;
use crate::model::CardId;

/// How many cycles one search reports.
const MOST_CYCLES: usize = 10;

impl View<'_> {
    /// Cycles that can be reached from `starts`, where a card waits for its blockers and its parts.
    /// Each is a list of cards, of which the last waits for the first.
    pub fn cycles(
        &self,
        starts: impl IntoIterator<Item = CardId>,
        finished_too: bool,
    ) -> Result<Vec<Vec<CardId>>> {
        let mut cycles = Vec::new();
        let mut visited = HashSet::new();
        // A depth-first search. `to_visit[d]` has the cards that are yet to be tried as `path[d]`.
        let mut path = Vec::<CardId>::new();
        let mut depth_on_path = HashMap::new();
        let mut to_visit = vec![Vec::from_iter(starts)];
        while let Some(siblings) = to_visit.last_mut() {
            let Some(next) = siblings.pop() else {
                to_visit.pop();
                if let Some(left) = path.pop() {
                    depth_on_path.remove(&left);
                }
                continue;
            };
            if let Some(&depth) = depth_on_path.get(&next) {
                if cycles.len() < MOST_CYCLES {
                    cycles.push(path[depth..].to_vec());
                }
            } else if visited.insert(next.clone()) {
                to_visit.push(self.waits_for(&next, finished_too)?);
                depth_on_path.insert(next.clone(), path.len());
                path.push(next);
            }
        }
        Ok(cycles)
    }

    fn waits_for(&self, id: &CardId, finished_too: bool) -> Result<Vec<CardId>> {
        let card = self.card(id)?.filter(|card| finished_too || !card.state.is_finished());
        let Some(card) = card else { return Ok(Vec::new()) };
        let parts = self.parts(id)?.into_iter().map(|(part, _)| part);
        Ok(card.after.into_iter().chain(parts).collect())
    }
}
