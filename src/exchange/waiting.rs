//! Keeping a card from being ready where its tracker would not offer its item.

use std::collections::HashMap;

use super::HINT_SPLIT;
use super::item::{LinkKind, MAX_DEPTH, SourceItem, SourceState};
use crate::error::{Code, Error, Result};
use crate::model::limits;

/// A small input can stand for very many: each of a parent's blockers, for each of its parts.
const MAX_INHERITED_LINKS: usize = 5_000_000;

/// Each item's index, by its key.
pub struct ItemIndex(HashMap<String, usize>);

impl ItemIndex {
    /// Of two versions of an item, the newer counts.
    pub fn new(items: &[SourceItem]) -> Self {
        let mut indices = HashMap::new();
        for (index, item) in items.iter().enumerate() {
            let known = indices.entry(item.key.to_lowercase()).or_insert(index);
            if item.updated >= items[*known].updated {
                *known = index;
            }
        }
        Self(indices)
    }

    pub fn get(&self, key: &str) -> Option<usize> {
        self.0.get(&key.trim().to_lowercase()).copied()
    }
}

fn targets(item: &SourceItem, kind: LinkKind) -> impl Iterator<Item = &String> {
    item.links.iter().filter(move |(link, _)| *link == kind).map(|(_, target)| target)
}

/// Whether the item's own status, as kept in `extra`, is `word`.
pub fn has_status(item: &SourceItem, word: &str) -> bool {
    item.draft.extra.get("status").is_some_and(|status| status == word)
}

fn is_closed(item: &SourceItem) -> bool {
    matches!(item.state, SourceState::Closed(_))
}

/// Holds each item whose status is `blocked` though it has no unfinished blocker in the input.
pub fn hold_blocked(items: &mut [SourceItem]) {
    let index = ItemIndex::new(items);
    for at in 0..items.len() {
        let item = &items[at];
        let is_unfinished = |key: &String| index.get(key).is_some_and(|at| !is_closed(&items[at]));
        if has_status(item, "blocked")
            && matches!(item.state, SourceState::Open)
            && !targets(item, LinkKind::After).any(is_unfinished)
        {
            items[at].state = SourceState::Held("blocked".into());
        }
    }
}

/// Holds each item that waits for an unfinished one of `left_out`, which gets no card to wait for.
pub fn hold_behind(left_out: &[SourceItem], items: &mut [SourceItem]) {
    let index = ItemIndex::new(left_out);
    let is_unfinished = |key: &String| index.get(key).is_some_and(|at| !is_closed(&left_out[at]));
    for item in items.iter_mut().filter(|item| matches!(item.state, SourceState::Open)) {
        if targets(item, LinkKind::After).any(is_unfinished) {
            item.state = SourceState::Held("waiting for a confidential item".into());
        }
    }
}

/// Passes on to each unfinished item what its parents wait for: their unfinished blockers, their
/// defer dates, and a hold that applies to parts.
///
/// In beads and task-master, the parts of a blocked item are blocked too, whereas a card waits only
/// for its own blockers.
pub fn inherit(items: &mut [SourceItem]) -> Result<()> {
    let index = ItemIndex::new(items);
    let parent = |item| index.get(targets(item, LinkKind::Parent).next()?);
    let parents: Vec<_> = items.iter().map(parent).collect();
    // The limit also ends a cycle of parents.
    let ancestors =
        |at: usize| std::iter::successors(parents[at], |&at| parents[at]).take(MAX_DEPTH);
    // A parent that waits for one of its own parts does not make the other parts wait.
    let passed_on = |(at, item): (usize, &SourceItem)| -> Vec<usize> {
        let blockers = targets(item, LinkKind::After).filter_map(|key| index.get(key));
        let is_own = |blocker| blocker == at || ancestors(blocker).any(|above| above == at);
        blockers.filter(|&blocker| !is_closed(&items[blocker]) && !is_own(blocker)).collect()
    };
    let blockers: Vec<_> = items.iter().enumerate().map(passed_on).collect();
    let mut inherited = 0;
    for at in 0..items.len() {
        for above in ancestors(at) {
            if is_closed(&items[at]) || is_closed(&items[above]) {
                break;
            }
            let keys: Vec<_> = blockers[above].iter().map(|&it| items[it].key.clone()).collect();
            inherited += keys.len();
            items[at].links.extend(keys.into_iter().map(|key| (LinkKind::After, key)));
            items[at].draft.defer = items[at].draft.defer.max(items[above].draft.defer);
            if items[above].holds_parts && matches!(items[at].state, SourceState::Open) {
                items[at].state = items[above].state.clone();
            }
        }
        let is_over = limits::entries("links", items[at].links.len()).is_err();
        if is_over || inherited > MAX_INHERITED_LINKS {
            let message = format!("{} takes too many blockers from its parents", items[at].place);
            return Err(Error::new(Code::TooLarge, message).hint(HINT_SPLIT));
        }
    }
    Ok(())
}
