//! Writing items as cards. Every id derives from the source, so any clone writes the same events.

mod changes;

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};

use serde::Serialize;

use super::item::{Comment, Link, Standing, UNLINKED};
use super::{Broken, Item};
use crate::env;
use crate::error::{Code, Error, Result};
use crate::model::masked::{MASK, is_masked_copy};
use crate::model::secrets::Masker;
use crate::model::text::{head, some_of};
use crate::model::{
    Action, CardId, Closing, Draft, Event, EventId, List, Source, State, Time, limits,
};
use crate::store::{Author, Transaction, View};

/// Stands in an imported event's `worktree`, and so tells what the source said from what people did.
pub const MARK: &str = "import";

/// Cards that are written to the index together.
const STRIDE: usize = 2048;

/// What an import did.
#[derive(Debug, Default, Serialize)]
pub struct Tally {
    pub added: usize,
    pub updated: usize,
    pub unchanged: usize,
    pub notes: usize,
    pub events: usize,
    /// Links to items that are neither in the input nor on the board.
    pub unlinked: usize,
    pub kept: Vec<Kept>,
    pub broken: Vec<Broken>,
}

/// A field that changed both here and at the source. The board's value stands.
#[derive(Debug, Serialize)]
pub struct Kept {
    pub card: CardId,
    pub field: &'static str,
}

pub struct Merger<'a> {
    from: &'a str,
    author: &'a Author,
    masker: Masker,
    tally: Tally,
    /// The user said that the input is the project that was imported under this name.
    is_vouched: bool,
    /// The items with a new title, of which nothing else shows that they are their cards'.
    strangers: Vec<String>,
}

/// One item on its way to its card.
struct Arrival<'a> {
    id: CardId,
    item: &'a Item,
    draft: Draft,
}

/// A card's imported notes of one author and time.
#[derive(Default)]
struct Known<'a> {
    places: u64,
    /// How often each text is there that no comment has matched yet.
    whole: HashMap<&'a str, usize>,
    /// The unmatched texts with secrets blanked.
    masked: Vec<&'a str>,
}

impl<'a> Known<'a> {
    fn add(&mut self, text: &'a str) {
        self.places += 1;
        if text.contains(MASK) {
            self.masked.push(text);
        } else {
            *self.whole.entry(text).or_default() += 1;
        }
    }

    /// Whether a note says what this comment does. Each matches once.
    fn take(&mut self, comment: &str) -> bool {
        if let Some(left @ 1..) = self.whole.get_mut(comment) {
            *left -= 1;
            return true;
        }
        let found = self.masked.iter().position(|text| is_masked_copy(text, comment));
        found.map(|at| self.masked.remove(at)).is_some()
    }
}

impl<'a> Merger<'a> {
    /// `from` names the tracker.
    pub fn new(from: &'a str, author: &'a Author, is_vouched: bool) -> Self {
        Self {
            from,
            author,
            masker: env::masker(),
            tally: Tally::default(),
            is_vouched,
            strangers: Vec::new(),
        }
    }

    fn card_id(&self, key: &str) -> CardId {
        CardId::derive(&[b"import", self.from.as_bytes(), key.trim().to_lowercase().as_bytes()])
    }

    pub fn run(
        mut self,
        transaction: &mut Transaction<'_, '_>,
        items: &[Item],
        progress: &dyn Fn(usize, usize),
    ) -> Result<Tally> {
        let items = self.distinct(items);
        let (view, mut suspects) = (transaction.view()?, Vec::new());
        let coming: HashSet<_> = items.iter().map(|(id, _)| id.clone()).collect();
        for (n, (id, item)) in items.iter().enumerate() {
            let draft = self.draft(&view, item, id, &coming)?;
            let is_linked = !draft.after.is_empty() || draft.parent.is_some();
            suspects.extend(
                (is_linked && !matches!(item.standing, Standing::Closed(_))).then(|| id.clone()),
            );
            let (arrival, before) = (Arrival { id: id.clone(), item, draft }, self.tally.events);
            // The view lags behind this transaction, which has not yet touched this card.
            let written = match view.card(id)? {
                None => self.create(transaction, arrival).map(|()| self.tally.added += 1),
                Some(card) => self.update(transaction, &view, arrival, &card).map(|()| {
                    self.tally.updated += usize::from(self.tally.events > before);
                    self.tally.unchanged += usize::from(self.tally.events == before);
                }),
            };
            match written {
                Err(error) if matches!(error.code, Code::TooLarge | Code::Conflict) => {
                    self.refuse(item, error.message)
                }
                other => other?,
            }
            if n % STRIDE == STRIDE - 1 {
                transaction.view()?;
            }
            progress(n + 1, items.len());
        }
        self.refuse_another_project()?;
        self.mark_cycles(transaction, suspects)?;
        Ok(self.tally)
    }

    /// A few new titles among many known ones are edits. Half or more may be another project's.
    fn refuse_another_project(&self) -> Result<()> {
        let (strangers, known) = (self.strangers.len(), self.tally.updated + self.tally.unchanged);
        if self.is_vouched || strangers == 0 || 2 * strangers < known {
            return Ok(());
        }
        let message = format!(
            "this may be another project than the one imported from {}: it has other titles for {}, and no creation time or URL tells",
            self.from,
            some_of(&self.strangers)
        );
        Err(Error::new(Code::Conflict, message).hint(
            "nothing was written; keep it apart with `--name NAME`, or update those cards with `--same-project`",
        ))
    }

    fn refuse(&mut self, item: &Item, problem: String) {
        self.tally.broken.push(Broken { place: item.place.clone(), problem });
    }

    /// Each item once. A merge can leave two versions of one in a file, and then the newer counts.
    fn distinct<'i>(&mut self, items: &'i [Item]) -> Vec<(CardId, &'i Item)> {
        let (mut distinct, mut places) = (Vec::new(), HashMap::new());
        for item in items {
            match places.entry(self.card_id(&item.key)) {
                Entry::Vacant(place) => {
                    distinct.push((place.key().clone(), item));
                    place.insert(distinct.len() - 1);
                }
                Entry::Occupied(place) => {
                    let first = &mut distinct[*place.get()].1;
                    let is_same = first.draft.title == item.draft.title
                        || (first.created == item.created && first.updated != item.updated);
                    if !is_same {
                        self.refuse(item, format!("{} has the id {} too", first.place, item.key));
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
        item: &Item,
        own: &CardId,
        coming: &HashSet<CardId>,
    ) -> Result<Draft> {
        let key = item.alias.as_ref().unwrap_or(&item.key).clone();
        let mut draft = Draft {
            source: Some(Source { from: self.from.to_owned(), key, heading: false }),
            ..item.draft.clone()
        };
        let mut unlinked = Vec::new();
        for (link, key) in &item.links {
            let id = self.card_id(key);
            if id == *own || !(coming.contains(&id) || view.card(&id)?.is_some()) {
                unlinked.push(format!("{} {key}", link.name()));
                continue;
            }
            let list = match link {
                Link::Parent => {
                    draft.parent = Some(id);
                    continue;
                }
                Link::After => &mut draft.after,
                Link::Related => &mut draft.related,
                Link::DiscoveredFrom => &mut draft.discovered_from,
                Link::DuplicateOf => &mut draft.duplicate_of,
            };
            list.extend((!list.contains(&id)).then_some(id));
        }
        if !unlinked.is_empty() {
            self.tally.unlinked += unlinked.len();
            draft.extra.insert(UNLINKED.into(), unlinked.into());
        }
        Ok(draft)
    }

    /// An event of the source's. `parts` tell it from the card's other ones.
    fn event(
        &self,
        card: &CardId,
        parts: &[&[u8]],
        by: (Option<&str>, Option<Time>),
        action: Action,
    ) -> Event {
        let actor = by.0.map(str::trim).filter(|name| !name.is_empty()).unwrap_or(self.from);
        Event {
            id: EventId::derive(
                &[&[card.as_str().as_bytes(), action.kind().as_bytes()], parts].concat(),
            ),
            action,
            card: Some(card.clone()),
            at: by.1.unwrap_or(self.author.at),
            actor: head(actor, limits::WORD).to_owned(),
            worktree: Some(MARK.to_owned()),
            origin: None,
        }
    }

    fn push(&mut self, transaction: &mut Transaction<'_, '_>, event: Event) -> Result<()> {
        let is_note = matches!(event.action, Action::Note { .. });
        let is_new = transaction.push_event(event)?;
        self.tally.events += usize::from(is_new);
        self.tally.notes += usize::from(is_new && is_note);
        Ok(())
    }

    fn create(
        &mut self,
        transaction: &mut Transaction<'_, '_>,
        Arrival { id, item, draft }: Arrival<'_>,
    ) -> Result<()> {
        let create = self.event(
            &id,
            &[],
            (item.author.as_deref(), item.created),
            Action::Create(Box::new(draft)),
        );
        let mut events = self.notes(&id, item, &[]);
        events.extend(self.state_change(&id, item, State::Open, &create.id));
        events.sort_by_key(|event| event.at);
        [create].into_iter().chain(events).try_for_each(|event| self.push(transaction, event))
    }

    /// The item's comments, but for those among the `known` notes.
    fn notes(&self, card: &CardId, item: &Item, known: &[Event]) -> Vec<Event> {
        // A note's id is its author, its time, and its place among the notes that share those.
        let (mut known_by, mut notes) = (HashMap::<_, Known<'_>>::new(), Vec::new());
        for note in known {
            if let Action::Note { text } = &note.action {
                known_by.entry((note.actor.clone(), note.at.0)).or_default().add(text);
            }
        }
        for Comment { author, at, text } in &item.comments {
            let by = (author.as_deref(), at.or(item.created).or(Some(Time::UNREADABLE)));
            let mut note = self.event(card, &[], by, Action::Note { text: text.clone() });
            let known = known_by.entry((note.actor.clone(), note.at.0)).or_default();
            if known.take(text) {
                continue;
            }
            note.id = EventId::derive(&[
                note.id.as_str().as_bytes(),
                note.actor.as_bytes(),
                &note.at.0.to_le_bytes(),
                &known.places.to_le_bytes(),
            ]);
            known.places += 1;
            notes.push(note);
        }
        notes
    }

    /// The event that takes a card from `state`, set by the event `over`, towards the item's.
    fn state_change(
        &self,
        card: &CardId,
        item: &Item,
        state: State,
        over: &EventId,
    ) -> Option<Event> {
        let (stamp, over, from) = (over.as_str().as_bytes(), over.clone(), self.from);
        let mut by = (None, item.updated.or(item.created));
        let action = match &item.standing {
            standing if standing.state() == state => return None,
            Standing::Closed(closing) => {
                by = (closing.author.as_deref(), closing.at.or(by.1));
                let why = if closing.text.is_empty() { "" } else { ": " };
                Action::Close {
                    over,
                    how: Closing::Import,
                    reason: format!("closed in {from}{why}{}", closing.text),
                    commit: None,
                }
            }
            Standing::Held(word) if state == State::Open => {
                Action::Hold { over, reason: format!("{word} in {from}") }
            }
            _ => Action::Reopen { over, reason: Some(format!("open again in {from}")) },
        };
        Some(self.event(card, &[stamp], by, action))
    }

    /// Cycles are sought from edited links, so each one that the source brought gets an empty edit.
    fn mark_cycles(
        &mut self,
        transaction: &mut Transaction<'_, '_>,
        suspects: Vec<CardId>,
    ) -> Result<()> {
        for cycle in transaction.view()?.cycles(suspects, false)? {
            let Some(card) = cycle.iter().min() else { continue };
            let action =
                Action::EditList { list: List::After, add: Vec::new(), remove: Vec::new() };
            self.push(transaction, self.event(card, &[], (None, None), action))?;
        }
        Ok(())
    }
}
