//! Which card is which item's.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use crate::model::masked::{MASK, is_masked_copy};
use crate::model::plan::{PlanItem, Wording, normal};
use crate::model::secrets::Masker;
use crate::model::text::{head, tail};
use crate::model::{Card, CardId, State};

/// A title at least this like a vanished item's is that item, reworded.
const LIKENESS: f64 = 0.6;
/// How many pairs of items and cards are compared where keys do not settle it.
const PAIRS: usize = 250_000;

/// The ids that a new card of the item may have. No known secret goes into them.
fn ids(from: &str, item: &PlanItem, masker: &Masker) -> impl Iterator<Item = CardId> {
    let key = normal(&masker.mask_str(&item.key));
    (0_u32..).map(move |n| CardId::derive(&[from.as_bytes(), key.as_bytes(), &n.to_le_bytes()]))
}

/// For each item, the one of a plan's cards that has its key: perhaps with another number or
/// other marks, or with secrets blanked.
pub fn by_key<'c>(items: &[PlanItem], cards: &'c [Card]) -> Vec<Option<&'c Card>> {
    let keyed = cards.iter().filter_map(|card| Some((card.source.as_ref()?, card)));
    let (blanked, whole): (Vec<_>, Vec<_>) =
        keyed.partition(|(source, _)| source.key.contains(MASK));
    let mut whole: HashMap<_, _> =
        whole.into_iter().map(|(source, card)| (normal(&source.key), card)).collect();
    let mut found: Vec<_> = items.iter().map(|item| whole.remove(&normal(&item.key))).collect();
    fit_renumbered(items, whole.into_values().collect(), &mut found);
    let Some((first, _)) = blanked.first() else { return found };

    // An id still tells the item that its card was made for, unless two were made under one masked key.
    let (from, masker) = (&first.from, crate::env::masker());
    let mut left: HashMap<_, _> = blanked.iter().map(|(_, card)| (&card.id, *card)).collect();
    for (item, found) in items.iter().zip(&mut found).filter(|(_, found)| found.is_none()) {
        let mut ids = ids(from, item, &masker);
        let own = ids.next().filter(|_| ids.next().is_some_and(|twin| !left.contains_key(&twin)));
        *found = own.and_then(|id| left.remove(&id));
    }
    found
}

/// Gives each of the cards `left` to the only item with its words, whatever their numbers and marks.
/// Failing that, it goes to the item with its number and its words, give or take a remark.
fn fit_renumbered<'c>(items: &[PlanItem], mut left: Vec<&'c Card>, found: &mut [Option<&'c Card>]) {
    if left.is_empty() || found.iter().all(Option::is_some) {
        return;
    }
    let wordings: Vec<_> = items.iter().map(|item| Wording::of(&item.key)).collect();
    let mut by_words = HashMap::<_, Vec<_>>::new();
    let mut by_number = HashMap::<_, Vec<_>>::new();
    for (n, wording) in wordings.iter().enumerate() {
        by_words.entry(&wording.words).or_default().push(n);
        by_number.entry(&wording.number).or_default().push(n);
    }
    // Of two cards for one item, the newer is the one that it last had.
    left.sort_by_key(|card| (Reverse(card.created), &card.id));
    for card in left {
        let Some(old) = card.source.as_ref().map(|source| Wording::of(&source.key)) else {
            continue;
        };
        let item = match (
            by_words.get(&old.words).map(Vec::as_slice),
            by_number.get(&old.number).map(Vec::as_slice),
        ) {
            (Some(&[only]), _) => only,
            (_, Some(&[only])) if wordings[only].differs_by_remark(&old) => only,
            _ => continue,
        };
        found[item].get_or_insert(card);
    }
}

/// Gives each card that is left, and has a blanked key, to the first item left that fits the key.
/// That spares a duplicate card, and is too weak a match to close one by.
fn fit_blanked<'c>(items: &[PlanItem], cards: &'c [Card], found: &mut [Option<&'c Card>]) {
    let taken: HashSet<_> = found.iter().flatten().map(|card| &card.id).collect();
    let unmatched: Vec<_> = (0..items.len())
        .filter(|&n| found[n].is_none())
        .map(|n| (n, normal(&items[n].key)))
        .collect();
    let keyed = cards.iter().filter_map(|card| Some((&card.source.as_ref()?.key, card)));
    let rest =
        keyed.filter(|(key, card)| key.contains(MASK) && *key != MASK && !taken.contains(&card.id));
    for (key, card) in rest.take(PAIRS / unmatched.len().max(1)) {
        let stored = normal(key);
        if let Some((n, _)) =
            unmatched.iter().find(|(n, key)| found[*n].is_none() && is_masked_copy(&stored, key))
        {
            found[*n] = Some(card);
        }
    }
}

/// Each item's card: the one with its key, else that of a vanished item with a like title, else a new one.
pub fn identify(from: &str, items: &[PlanItem], existing: &[Card], masker: &Masker) -> Vec<CardId> {
    let mut found = by_key(items, existing);
    fit_blanked(items, existing, &mut found);
    let mut found: Vec<_> = found.into_iter().map(|card| Some(card?.id.clone())).collect();
    let matched: HashSet<_> = found.iter().flatten().collect();
    let vanished: Vec<_> = existing.iter().filter(|card| !matched.contains(&card.id)).collect();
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
    let mut used: HashSet<_> = existing.iter().map(|card| card.id.clone()).collect();
    let mut fresh = |item| ids(from, item, masker).find(|id| used.insert(id.clone()));
    found.into_iter().zip(items).filter_map(|(found, item)| found.or_else(|| fresh(item))).collect()
}

/// How like a card's title an item's is, in millionths, if that is enough to take the card over.
fn likeness(item: &PlanItem, card: &Card) -> Option<u32> {
    let words = |text: &str| text.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
    // Of a title with a secret blanked, only the two ends can be compared.
    let (new, old) = match card.title.split_once(MASK).zip(card.title.rsplit_once(MASK)) {
        Some(((start, _), (_, end))) => (
            words(head(&item.title, start.len())) + &words(tail(&item.title, end.len())),
            words(start) + &words(end),
        ),
        None => (words(&Wording::of(&item.title).words), words(&Wording::of(&card.title).words)),
    };
    let likeness = strsim::sorensen_dice(&new, &old);
    let is_enough = match card.state {
        _ if old.is_empty() && card.title.contains(MASK) => false,
        State::Open | State::Held => likeness >= LIKENESS,
        state if state.is_finished() && item.ticked => likeness >= 0.9,
        // Work that has begun was for the old words, and must not pass for a new task's.
        _ => new == old && !new.is_empty(),
    };
    is_enough.then_some((likeness * 1e6) as u32)
}
