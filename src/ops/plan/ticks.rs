//! Reading which of a plan's boxes are ticked, and where.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::slice;

use super::identity::by_key;
use crate::error::{Result, known};
use crate::git::Oid;
use crate::model::plan::{self, Item};
use crate::model::{Card, CardId, Source};
use crate::ops::Board;

/// The version of a plan that a commit has.
pub fn version(board: &Board, path: &str, commit: Option<Oid>) -> Result<Option<Oid>> {
    let Some(commit) = commit else { return Ok(None) };
    Ok(known(board.repo.entry(commit, &path.into()))?.flatten().map(|file| file.id))
}

/// The items in one version of a plan. One that cannot be read has none.
pub fn items(board: &Board, version: Option<Oid>) -> Result<Vec<Item>> {
    let Some(blob) = version else { return Ok(Vec::new()) };
    if known(board.repo.size(blob))?.is_none_or(|size| size > plan::LIMIT as u64) {
        return Ok(Vec::new());
    }
    Ok(super::parse(&board.repo.blob(blob)?, "").unwrap_or_default())
}

/// For each of `cards` that has an item, whether that is ticked.
pub fn of<'c>(items: &[Item], cards: &'c [Card]) -> HashMap<&'c CardId, bool> {
    let found = by_key(items, cards).into_iter().zip(items);
    found.filter_map(|(card, item)| Some((&card?.id, item.ticked))).collect()
}

/// Whether the card is a planned one whose box is ticked in `commit`.
pub fn is_ticked(board: &Board, card: &Card, commit: Option<Oid>) -> Result<bool> {
    let Some(path) = card.source.as_ref().and_then(Source::plan_path) else { return Ok(false) };
    let items = items(board, version(board, path, commit)?)?;
    Ok(of(&items, slice::from_ref(card)).get(&card.id) == Some(&true))
}

/// Where each unfinished one of a plan's `cards` is ticked, if it is and the trunk lacks that.
pub fn off_the_trunk(board: &Board, cards: &[Card]) -> Result<BTreeMap<CardId, String>> {
    let (repo, mut places) = (&board.repo, BTreeMap::new());
    let Some(path) = cards.first().and_then(|card| card.source.as_ref()?.plan_path()) else {
        return Ok(places);
    };
    let on_trunk = version(board, path, board.trunk()?.and_then(|trunk| trunk.tip))?;
    let (landed, mut versions) = (of(&items(board, on_trunk)?, cards), HashSet::from([on_trunk]));
    let mut note = |items: &[Item], place: &str| {
        for (card, item) in by_key(items, cards).into_iter().zip(items) {
            if let Some(card) = card.filter(|card| item.ticked && !card.state.is_finished())
                && landed.get(&card.id) != Some(&true)
            {
                places.entry(card.id.clone()).or_insert_with(|| place.to_owned());
            }
        }
    };
    for prefix in ["refs/heads/", "refs/remotes/"] {
        for (name, tip) in repo.list_refs(prefix)? {
            let version = version(board, path, Some(tip))?;
            if versions.insert(version) {
                note(&items(board, version)?, &name[prefix.len()..]);
            }
        }
    }
    let here = repo.workdir().and_then(|top| super::read(&top.join(path), path).ok());
    note(&here.unwrap_or_default(), "this worktree");
    Ok(places)
}

/// Where a planned card's box is ticked, if it is and the trunk does not have that yet.
pub fn in_flight(board: &Board, card: &Card) -> Result<Option<String>> {
    if card.state.is_finished() {
        return Ok(None);
    }
    Ok(off_the_trunk(board, slice::from_ref(card))?.remove(&card.id))
}
