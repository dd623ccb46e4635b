//! Writing imported items as cards.
//!
//! The id of every card and event derives from the source. Importing twice therefore adds nothing,
//! and two clones that import the same input write the same events.

mod changes;
mod events;

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};

use events::EventMaker;

use serde::Serialize;

use super::item::{LinkKind, SourceState, UNLINKED_KEY};
use super::{BrokenRecord, SourceItem};
use crate::env;
use crate::error::{Code, Error, Result};
use crate::model::secrets::Masker;
use crate::model::text::some_of;
use crate::model::{Action, CardId, Draft, Event, List, Source, State};
use crate::store::{Author, Transaction, View};

/// How many cards' events are written to the index together.
const CARDS_PER_FLUSH: usize = 2048;

/// What an import did.
#[derive(Debug, Default, Serialize)]
pub struct ImportCounts {
    pub added: usize,
    pub updated: usize,
    pub unchanged: usize,
    pub notes: usize,
    pub events: usize,
    /// Links to items that are neither in the input nor on the board.
    pub unlinked: usize,
    /// For each of those, the keys of the item and of the link's target.
    #[serde(skip)]
    pub missing_links: Vec<(String, String)>,
    pub kept: Vec<KeptField>,
    pub broken: Vec<BrokenRecord>,
}

/// A field that changed both here and at the source. The board's value stands.
#[derive(Debug, Serialize)]
pub struct KeptField {
    pub card: CardId,
    pub field: &'static str,
}

/// One import of items into a board.
///
/// An item with no card gets one. An item that was imported before updates its card, as `changes`
/// describes. An item that cannot be written is listed as broken, and the others go on.
pub struct Merger<'a> {
    events: EventMaker<'a>,
    masker: Masker,
    counts: ImportCounts,
    /// The user said that the input is the project that was imported under this name.
    is_same_project: bool,
    /// The keys of the items whose title has changed, and which nothing else ties to their cards.
    retitled: Vec<String>,
}

/// An item, with the id and the fields that its card should have.
struct Incoming<'a> {
    id: CardId,
    item: &'a SourceItem,
    draft: Draft,
}

impl<'a> Merger<'a> {
    pub fn new(tracker: &'a str, author: &Author, is_same_project: bool) -> Self {
        Self {
            events: EventMaker { tracker, now: author.at },
            masker: env::masker(),
            counts: ImportCounts::default(),
            is_same_project,
            retitled: Vec::new(),
        }
    }

    fn card_id(&self, key: &str) -> CardId {
        let key = key.trim().to_lowercase();
        CardId::derive(&[b"import", self.events.tracker.as_bytes(), key.as_bytes()])
    }

    pub fn run(
        mut self,
        transaction: &mut Transaction<'_, '_>,
        items: &[SourceItem],
        progress: &dyn Fn(usize, usize),
    ) -> Result<ImportCounts> {
        let items = self.distinct(items);
        let view = transaction.view()?;
        let in_input: HashSet<_> = items.iter().map(|(id, _)| id.clone()).collect();
        let mut may_be_in_cycle = Vec::new();
        for (n, (id, item)) in items.iter().enumerate() {
            let draft = self.draft(&view, item, id, &in_input)?;
            let is_linked = !draft.after.is_empty() || draft.parent.is_some();
            if is_linked && !matches!(item.state, SourceState::Closed(_)) {
                may_be_in_cycle.push(id.clone());
            }
            let incoming = Incoming { id: id.clone(), item, draft };
            // The view may lack this transaction's latest events, but none of them is on this card.
            let written = match view.card(id)? {
                None => self.create(transaction, incoming),
                Some(card) => self.update(transaction, &view, incoming, &card),
            };
            match written {
                Err(error) if matches!(error.code, Code::TooLarge | Code::Conflict) => {
                    self.list_as_broken(item, error.message)
                }
                other => other?,
            }
            if (n + 1) % CARDS_PER_FLUSH == 0 {
                transaction.view()?;
            }
            progress(n + 1, items.len());
        }
        self.refuse_another_project()?;
        self.mark_cycles(transaction, may_be_in_cycle)?;
        Ok(self.counts)
    }

    /// A few changed titles are edits. If half or more of the cards that were imported before have
    /// one, the input is probably another project that uses the same ids.
    fn refuse_another_project(&self) -> Result<()> {
        let existing = self.counts.updated + self.counts.unchanged;
        if self.is_same_project || self.retitled.is_empty() || 2 * self.retitled.len() < existing {
            return Ok(());
        }
        let message = format!(
            "this may be another project than the one imported from {}: it has other titles for \
             {}, and no creation time or URL tells",
            self.events.tracker,
            some_of(&self.retitled)
        );
        Err(Error::new(Code::Conflict, message).hint(
            "nothing was written; keep it apart with `--name NAME`, or update those cards with \
             `--same-project`",
        ))
    }

    fn list_as_broken(&mut self, item: &SourceItem, problem: String) {
        self.counts.broken.push(BrokenRecord { place: item.place.clone(), problem });
    }

    /// Each item once. A git merge can leave two versions of one in a file; the newer counts.
    fn distinct<'i>(&mut self, items: &'i [SourceItem]) -> Vec<(CardId, &'i SourceItem)> {
        let mut distinct = Vec::new();
        let mut indices = HashMap::new();
        for item in items {
            match indices.entry(self.card_id(&item.key)) {
                Entry::Vacant(index) => {
                    distinct.push((index.key().clone(), item));
                    index.insert(distinct.len() - 1);
                }
                Entry::Occupied(index) => {
                    let first = &mut distinct[*index.get()].1;
                    let is_same = first.draft.title == item.draft.title
                        || first.created.is_some()
                            && first.created == item.created
                            && first.updated != item.updated;
                    if !is_same {
                        let problem = format!("{} has the id {} too", first.place, item.key);
                        self.list_as_broken(item, problem);
                    } else if item.updated >= first.updated {
                        *first = item;
                    }
                }
            }
        }
        distinct
    }

    /// The item's fields, with its source and its links.
    fn draft(
        &mut self,
        view: &View<'_>,
        item: &SourceItem,
        own: &CardId,
        in_input: &HashSet<CardId>,
    ) -> Result<Draft> {
        let key = item.alias.as_ref().unwrap_or(&item.key).clone();
        let source = Source { from: self.events.tracker.to_owned(), key, heading: false };
        let mut draft = Draft { source: Some(source), ..item.draft.clone() };
        let mut unlinked = Vec::new();
        for (link, key) in &item.links {
            let id = self.card_id(key);
            let exists = in_input.contains(&id) || view.card(&id)?.is_some();
            if id == *own || !exists {
                unlinked.push(format!("{} {key}", link.name()));
                self.counts.missing_links.push((item.key.clone(), key.clone()));
                continue;
            }
            let list = match link {
                LinkKind::Parent => {
                    draft.parent = Some(id);
                    continue;
                }
                LinkKind::After => &mut draft.after,
                LinkKind::Related => &mut draft.related,
                LinkKind::DiscoveredFrom => &mut draft.discovered_from,
                LinkKind::DuplicateOf => &mut draft.duplicate_of,
            };
            if !list.contains(&id) {
                list.push(id);
            }
        }
        if !unlinked.is_empty() {
            self.counts.unlinked += unlinked.len();
            draft.extra.insert(UNLINKED_KEY.into(), unlinked.into());
        }
        Ok(draft)
    }

    fn push(&mut self, transaction: &mut Transaction<'_, '_>, event: Event) -> Result<()> {
        let is_note = matches!(event.action, Action::Note { .. });
        let is_new = transaction.push_event(event)?;
        self.counts.events += usize::from(is_new);
        self.counts.notes += usize::from(is_new && is_note);
        Ok(())
    }

    fn create(
        &mut self,
        transaction: &mut Transaction<'_, '_>,
        Incoming { id, item, draft }: Incoming<'_>,
    ) -> Result<()> {
        let action = Action::Create(Box::new(draft));
        let create = self.events.event(&id, &[], item.author.as_deref(), item.created, action);
        let mut later = self.events.notes(&id, item, &[]);
        later.extend(self.events.state_change(&id, item, State::Open, &create.id));
        later.sort_by_key(|event| event.at);
        for event in [create].into_iter().chain(later) {
            self.push(transaction, event)?;
        }
        self.counts.added += 1;
        Ok(())
    }

    /// Adds an empty edit to one card of each cycle. Later searches for cycles start only from
    /// cards whose links were edited, and would miss a cycle among newly created cards.
    fn mark_cycles(
        &mut self,
        transaction: &mut Transaction<'_, '_>,
        cards: Vec<CardId>,
    ) -> Result<()> {
        for cycle in transaction.view()?.cycles(cards, false)? {
            let Some(card) = cycle.iter().min() else { continue };
            let action =
                Action::EditList { list: List::After, add: Vec::new(), remove: Vec::new() };
            self.push(transaction, self.events.event(card, &[], None, None, action))?;
        }
        Ok(())
    }
}
