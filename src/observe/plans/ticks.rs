//! Reading which of a plan's boxes are ticked, and where.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;
use std::slice;

use super::identity::by_key;
use crate::error::{Code, Error, Result, none_if_unknown};
use crate::git::Oid;
use crate::input;
use crate::model::plan::{self, Plan, PlanItem};
use crate::model::{Card, CardId, Source};
use crate::project::Project;

/// The version of a plan that a commit has.
pub fn version(project: &Project, path: &str, commit: Option<Oid>) -> Result<Option<Oid>> {
    let Some(commit) = commit else { return Ok(None) };
    Ok(none_if_unknown(project.repo.entry(commit, &path.into()))?.flatten().map(|file| file.id))
}

/// The items in one version of the plan that `cards` came from. One that cannot be read has none.
pub fn items(project: &Project, version: Option<Oid>, cards: &[Card]) -> Result<Vec<PlanItem>> {
    let Some(blob) = version else { return Ok(Vec::new()) };
    if none_if_unknown(project.repo.size(blob))?.is_none_or(|size| size > plan::LIMIT as u64) {
        return Ok(Vec::new());
    }
    Ok(parse(&project.repo.blob(blob)?, "", cards).unwrap_or_default().items)
}

fn parse(bytes: &[u8], path: &str, cards: &[Card]) -> Result<Plan> {
    let invalid = |message| {
        Error::new(Code::InvalidInput, message)
            .hint("nothing was written; correct the plan and run this again")
    };
    // A byte order mark may make this UTF-16.
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    if is_malformed {
        return Err(invalid(format!("{path} is not UTF-8 text")));
    }
    let sources = cards.iter().filter_map(|card| card.source.as_ref());
    let keys: Vec<_> =
        sources.filter(|source| !source.heading).map(|source| source.key.as_str()).collect();
    plan::parse(&text, &keys)
        .map_err(|(line, problem)| invalid(format!("{path}, line {line}: {problem}")))
}

/// The plan in `file`, which errors call `path`, and which has these cards so far.
pub fn read(file: &Path, path: &str, cards: &[Card]) -> Result<Plan> {
    parse(&input::read_file(file, "plan", plan::LIMIT)?, path, cards)
}

/// For each of `cards` that has an item, whether that is ticked.
pub fn of<'c>(items: &[PlanItem], cards: &'c [Card]) -> HashMap<&'c CardId, bool> {
    let found = by_key(items, cards).into_iter().zip(items);
    found.filter_map(|(card, item)| Some((&card?.id, item.ticked))).collect()
}

/// Whether the card is a planned one whose box is ticked in `commit`.
pub fn is_ticked(project: &Project, card: &Card, commit: Option<Oid>) -> Result<bool> {
    let Some(path) = card.source.as_ref().and_then(Source::plan_path) else { return Ok(false) };
    let items = items(project, version(project, path, commit)?, slice::from_ref(card))?;
    Ok(of(&items, slice::from_ref(card)).get(&card.id) == Some(&true))
}

/// Where each unfinished one of a plan's `cards` is ticked, if it is and the trunk lacks that.
pub fn off_the_trunk(project: &Project, cards: &[Card]) -> Result<BTreeMap<CardId, String>> {
    let (repo, mut places) = (&project.repo, BTreeMap::new());
    let Some(path) = cards.first().and_then(|card| card.source.as_ref()?.plan_path()) else {
        return Ok(places);
    };
    let on_trunk = version(project, path, project.trunk()?.and_then(|trunk| trunk.tip))?;
    let (landed, mut versions) =
        (of(&items(project, on_trunk, cards)?, cards), HashSet::from([on_trunk]));
    let mut note = |items: &[PlanItem], place: &str| {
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
            let version = version(project, path, Some(tip))?;
            if versions.insert(version) {
                note(&items(project, version, cards)?, &name[prefix.len()..]);
            }
        }
    }
    let here = repo.workdir().and_then(|top| read(&top.join(path), path, cards).ok());
    note(&here.unwrap_or_default().items, "this worktree");
    Ok(places)
}

/// Where a planned card's box is ticked, if it is and the trunk does not have that yet.
pub fn in_flight(project: &Project, card: &Card) -> Result<Option<String>> {
    if card.state.is_finished() {
        return Ok(None);
    }
    Ok(off_the_trunk(project, slice::from_ref(card))?.remove(&card.id))
}
