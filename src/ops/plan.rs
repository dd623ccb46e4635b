//! Cards from a Markdown plan. A ticked box counts only once it is on the trunk.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::path::Path;

use serde::Serialize;

use super::{Board, Notice, ready};
use crate::error::{Code, Context, Error, Result, known};
use crate::git::{Oid, sha};
use crate::input;
use crate::model::plan::{self, Item};
use crate::model::{
    Action, Card, CardId, Closing, Draft, Field, List, Sha, Source, State, limits, summary,
};
use crate::store::{Transaction, View};

/// A title at least this like a vanished item's is that item, reworded.
const LIKENESS: f64 = 0.6;
/// How many pairs of new and vanished items are compared.
const PAIRS: usize = 250_000;
const OBSERVED: &str = "plans";

#[derive(Debug, Serialize)]
pub struct Planned {
    /// The plan's cards, in its order.
    #[serde(serialize_with = "summary::all")]
    pub cards: Vec<Card>,
    pub total: usize,
    pub added: usize,
    pub updated: usize,
    /// The cards whose boxes are ticked on a branch and not on the trunk, with that branch.
    pub in_flight: std::collections::BTreeMap<CardId, String>,
    /// Unfinished cards whose items are no longer in the plan. They are left as they are.
    #[serde(serialize_with = "summary::all")]
    pub removed: Vec<Card>,
}

fn parse(bytes: &[u8], path: &str) -> Result<Vec<Item>> {
    let invalid = |message| {
        Error::new(Code::InvalidInput, message)
            .hint("nothing was written; correct the plan and run this again")
    };
    let text = str::from_utf8(bytes).map_err(|_| invalid(format!("{path} is not UTF-8 text")))?;
    plan::parse(text).map_err(|(line, problem)| invalid(format!("{path}, line {line}: {problem}")))
}

fn read(file: &Path, path: &str) -> Result<Vec<Item>> {
    parse(&input::read_file(file, "plan", plan::LIMIT)?, path)
}

/// The plan's name on the board: its path in the repository, which is the same in every clone.
fn name(board: &Board, file: &Path) -> Result<String> {
    let file = file.canonicalize().cannot(format_args!("read {}", file.display()))?;
    let inside =
        board.repo.workdir().and_then(|top| file.strip_prefix(top.canonicalize().ok()?).ok());
    Ok(inside
        .or(file.file_name().map(Path::new))
        .unwrap_or(&file)
        .to_string_lossy()
        .replace('\\', "/"))
}

pub fn plan(board: &Board, file: &Path) -> Result<Planned> {
    let path = name(board, file)?;
    let (items, from) = (read(file, &path)?, Source::plan(&path));
    if items.is_empty() {
        return Err(Error::new(Code::InvalidInput, format!("{path} has no boxes"))
            .hint("write each task as a line such as `- [ ] Add the table`"));
    }
    let (ids, added, updated) = board.write(|transaction| {
        let ids = identify(&transaction.view()?, &from, &items)?;
        let (mut added, mut updated, own) = (0, 0, ids.iter().collect::<HashSet<_>>());
        let existing: HashMap<_, _> = transaction
            .view()?
            .linked("from", &from)?
            .into_iter()
            .map(|card| (card.id.clone(), card))
            .collect();
        for (item, id) in items.iter().zip(&ids) {
            let draft = draft(item, &ids, &from).map_err(|error| Error {
                message: format!("{path}, line {}: {error}", item.line),
                ..error
            })?;
            match existing.get(id) {
                Some(card) => {
                    updated += usize::from(update(transaction, card, draft, |id| {
                        own.contains(id) || existing.contains_key(id)
                    })?)
                }
                None => {
                    added += transaction.push(id, Action::Create(Box::new(draft))).map(|_| 1)?
                }
            }
        }
        ready::refuse_cycles(&transaction.view()?, &ids)?;
        Ok((ids, added, updated))
    })?;
    if let Some(tip) = board.trunk()?.and_then(|trunk| trunk.tip) {
        close_ticked(board, &path, tip)?;
    }
    let mut all: HashMap<_, _> = board
        .store
        .read(|view| view.linked("from", &from))?
        .into_iter()
        .map(|card| (card.id.clone(), card.at(board.now)))
        .collect();
    let cards: Vec<_> = ids.iter().filter_map(|id| all.remove(id)).collect();
    let mut removed: Vec<_> = all.into_values().filter(|card| !card.state.is_finished()).collect();
    removed.sort_by(|a, b| a.id.cmp(&b.id));
    let ticks = ticks_in_flight(board, &path)?;
    let in_flight = cards
        .iter()
        .filter_map(|card| Some((card.id.clone(), ticks.get(open_key(card)?)?.clone())))
        .collect();
    Ok(Planned { total: cards.len(), cards, added, updated, in_flight, removed })
}

fn open_key(card: &Card) -> Option<&String> {
    card.source.as_ref().map(|source| &source.key).filter(|_| !card.state.is_finished())
}

/// Each item's card: the one with its key, else that of a vanished item with a like title, else a new one.
fn identify(view: &View<'_>, from: &str, items: &[Item]) -> Result<Vec<CardId>> {
    let existing = view.linked("from", from)?;
    let mut by_key: HashMap<_, _> =
        existing.iter().filter_map(|card| Some((&card.source.as_ref()?.key, card))).collect();
    let masker = crate::env::masker();
    let mut found: Vec<_> = items
        .iter()
        .map(|item| by_key.remove(&masker.mask_str(&item.key)).map(|card| card.id.clone()))
        .collect();
    let vanished: Vec<_> = existing
        .iter()
        .filter(|card| card.source.as_ref().is_some_and(|source| by_key.contains_key(&source.key)))
        .collect();
    let unmatched = items.iter().enumerate().filter(|(n, _)| found[*n].is_none());
    let pairs =
        unmatched.flat_map(|item| vanished.iter().enumerate().map(move |card| (item, card)));
    let mut likenesses = Vec::new();
    for ((n, item), (age, card)) in pairs.take(PAIRS) {
        let has_moved =
            item.parent.and_then(|parent| found[parent].as_ref()) != card.parent.as_ref();
        likenesses.extend(likeness(item, card).map(|like| (Reverse(like), has_moved, n, age)));
    }
    likenesses.sort_unstable();
    let mut taken = HashSet::new();
    for (.., n, age) in likenesses {
        if found[n].is_none() && taken.insert(age) {
            found[n] = Some(vanished[age].id.clone());
        }
    }
    let used: HashSet<_> = existing.iter().map(|card| &card.id).collect();
    let derive = |item: &Item| {
        let candidates = (0_u32..)
            .map(|n| CardId::derive(&[from.as_bytes(), item.key.as_bytes(), &n.to_le_bytes()]));
        candidates.into_iter().find(|id| !used.contains(id))
    };
    Ok(found
        .into_iter()
        .zip(items)
        .filter_map(|(found, item)| found.or_else(|| derive(item)))
        .collect())
}

/// How like a card's title an item's is, in millionths, if that is enough to take the card over.
fn likeness(item: &Item, card: &Card) -> Option<u32> {
    let words = |text: &str| text.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
    let likeness = strsim::sorensen_dice(&words(&item.title), &words(&card.title));
    let is_enough = match card.state {
        State::Open | State::Held => likeness >= LIKENESS,
        state if state.is_finished() && item.ticked => likeness >= 0.9,
        // Work that has begun was for the old words, and must not pass for a new task's.
        _ => words(&item.title) == words(&card.title) && !words(&item.title).is_empty(),
    };
    is_enough.then_some((likeness * 1e6) as u32)
}

fn draft(item: &Item, ids: &[CardId], from: &str) -> Result<Draft> {
    let masker = crate::env::masker();
    Ok(Draft {
        title: limits::short("title", &masker.mask_str(&item.title), limits::TITLE)?,
        body: limits::optional_text("body", &masker.mask_str(&item.body))?,
        priority: item.priority,
        labels: limits::labels(&item.labels)?,
        scope: limits::globs(&item.scope)?,
        after: item.after.iter().map(|&n| ids[n].clone()).collect(),
        parent: item.parent.map(|n| ids[n].clone()),
        source: Some(Source { from: from.to_owned(), key: masker.mask_str(&item.key) }),
        ..Draft::default()
    })
}

/// Makes a card say what its item says, and keeps the labels, blockers and scope that people added.
fn update(
    transaction: &mut Transaction<'_, '_>,
    card: &Card,
    draft: Draft,
    is_planned: impl Fn(&CardId) -> bool,
) -> Result<bool> {
    let fields = [Field::Title(draft.title), Field::Body(draft.body), Field::Source(draft.source)];
    let parent =
        card.parent.as_ref().is_none_or(&is_planned).then_some(Field::Parent(draft.parent));
    let mut actions: Vec<_> = fields
        .into_iter()
        .chain(parent)
        .chain(draft.priority.map(Field::Priority))
        .filter_map(|field| card.edit(field))
        .collect();
    let after: Vec<_> = draft.after.iter().map(ToString::to_string).collect();
    let gone = card
        .after
        .iter()
        .filter(|id| is_planned(id) && !draft.after.contains(id))
        .map(ToString::to_string)
        .collect();
    let narrowed = card
        .scope
        .iter()
        .filter(|glob| {
            card.claim.is_none() && !draft.scope.is_empty() && !draft.scope.contains(glob)
        })
        .cloned()
        .collect();
    let lists = [
        (List::After, after, gone),
        (List::Scope, draft.scope, narrowed),
        (List::Labels, draft.labels, Vec::new()),
    ];
    actions.extend(
        lists.into_iter().filter_map(|(list, add, remove)| card.edit_list(list, add, remove)),
    );
    let changes = !actions.is_empty();
    actions.into_iter().try_for_each(|action| transaction.push(&card.id, action).map(drop))?;
    Ok(changes)
}

/// The keys of the ticked boxes in one version of a plan. One that cannot be read has none.
fn ticked(board: &Board, path: &str, blob: Oid) -> Result<HashSet<String>> {
    let is_small = known(board.repo.size(blob))?.is_some_and(|size| size <= plan::LIMIT as u64);
    let items = if is_small {
        parse(&board.repo.blob(blob)?, path).unwrap_or_default()
    } else {
        Vec::new()
    };
    Ok(items.into_iter().filter(|item| item.ticked).map(|item| item.key).collect())
}

/// Whether the card is a planned one whose box is ticked in `commit`.
pub(super) fn is_ticked(board: &Board, card: &Card, commit: Option<Oid>) -> Result<bool> {
    let source = card.source.as_ref().and_then(|source| Some((source.plan_path()?, &source.key)));
    let Some(((path, key), commit)) = source.zip(commit) else { return Ok(false) };
    let file = known(board.repo.entry(commit, path.as_bytes()))?.flatten();
    file.map_or(Ok(false), |file| Ok(ticked(board, path, file.id)?.contains(key)))
}

fn close_ticked(board: &Board, path: &str, tip: Oid) -> Result<()> {
    let Some(file) = known(board.repo.entry(tip, path.as_bytes()))?.flatten() else {
        return Ok(());
    };
    let keys = ticked(board, path, file.id)?;
    let due = board.store.read(|view| {
        let mut due = Vec::new();
        // A submission is the audit's to confirm, and a card that somebody reopened stays open.
        for card in view.linked("planned", path)?.into_iter().filter(|card| {
            card.submission.is_none() && open_key(card).is_some_and(|key| keys.contains(key))
        }) {
            let was_reopened = view
                .history(Some(&card.id), None)?
                .0
                .iter()
                .any(|record| matches!(record.event.action, Action::Reopen { .. }));
            due.extend((!was_reopened).then_some(card));
        }
        Ok(due)
    })?;
    if due.is_empty() {
        return Ok(());
    }
    let reason = format!("ticked in {path} on the trunk, at {}", sha(tip).short());
    let closed = board.store.write(&board.observer()?, |transaction| {
        let mut closed = Vec::new();
        for card in &due {
            if transaction.view()?.card(&card.id)?.is_some_and(|now| now.stamp == card.stamp) {
                closed.push(
                    transaction
                        .push(
                            &card.id,
                            Action::Close {
                                over: card.stamp.clone(),
                                how: Closing::Plan,
                                reason: reason.clone(),
                            },
                        )?
                        .id,
                );
            }
        }
        Ok(closed)
    })?;
    if !closed.is_empty() {
        board.notify(Notice::Info(format!(
            "Closed {}: {reason}",
            crate::model::text::some_of(closed)
        )));
    }
    Ok(())
}

/// Closes the cards whose boxes the trunk has ticked since this was last called.
pub(super) fn observe(board: &Board, tip: Oid) -> Result<()> {
    let (paths, last) = board
        .store
        .read(|view| Ok((view.targets("planned")?, view.note::<(Sha, Vec<String>)>(OBSERVED)?)))?;
    let now = (sha(tip), paths);
    if now.1.is_empty() || last.as_ref() == Some(&now) {
        return Ok(());
    }
    now.1.iter().try_for_each(|path| close_ticked(board, path, tip))?;
    board.store.annotate(|view| view.set_note(OBSERVED, Some(&now)))
}

/// For each box that is ticked off the trunk, where.
fn ticks_in_flight(board: &Board, path: &str) -> Result<HashMap<String, String>> {
    let (repo, mut ticks, mut versions) = (&board.repo, HashMap::new(), HashSet::new());
    let on_trunk = board
        .trunk()?
        .and_then(|trunk| trunk.tip)
        .map(|tip| known(repo.entry(tip, path.as_bytes())))
        .transpose()?
        .flatten()
        .flatten();
    let landed = on_trunk.map(|file| ticked(board, path, file.id)).transpose()?.unwrap_or_default();
    for prefix in ["refs/heads/", "refs/remotes/"] {
        for (name, tip) in repo.list_refs(prefix)? {
            if let Some(file) = known(repo.entry(tip, path.as_bytes()))?
                .flatten()
                .filter(|file| versions.insert(file.id))
            {
                for key in ticked(board, path, file.id)? {
                    ticks.entry(key).or_insert_with(|| name[prefix.len()..].to_owned());
                }
            }
        }
    }
    let here = repo.workdir().and_then(|top| read(&top.join(path), path).ok()).unwrap_or_default();
    for item in here.into_iter().filter(|item| item.ticked) {
        ticks.entry(item.key).or_insert_with(|| "this worktree".to_owned());
    }
    ticks.retain(|key, _| !landed.contains(key));
    Ok(ticks)
}

/// Where a planned card's box is ticked, if it is and the trunk does not have that yet.
pub(super) fn in_flight(board: &Board, card: &Card) -> Result<Option<String>> {
    let Some((path, key)) = card.source.as_ref().and_then(Source::plan_path).zip(open_key(card))
    else {
        return Ok(None);
    };
    Ok(ticks_in_flight(board, path)?.remove(key))
}
