//! Importing an item again: a three-way merge, field by field.
//!
//! The three sides are `base`, the card as the earlier imports described it; `source`, the card as
//! this input describes it; and `card`, as it is on the board. For a title that was imported as A:
//!
//! | Source | Card | Result |
//! |---|---|---|
//! | A | B | B: only the board changed it |
//! | B | A | B: only the source changed it |
//! | B | C | C, and it is reported as kept |
//!
//! Lists have no conflicts: what the source added or removed is added or removed.

use super::{Incoming, KeptField, Merger};
use crate::error::{Code, Error, Result};
use crate::exchange::fields::time;
use crate::exchange::item::{SourceItem, UPDATED_KEY};
use crate::model::masked::is_masked_copy;
use crate::model::restate::{self, FieldChange};
use crate::model::{Action, Card, Event, EventId, Field, IMPORT_WORKTREE, List, State, fold};
use crate::store::{Transaction, View};

fn fields(card: &Card) -> [Field; 7] {
    [
        Field::Title(card.title.clone()),
        Field::Body(card.body.clone()),
        Field::Priority(card.priority),
        Field::Parent(card.parent.clone()),
        Field::Due(card.due),
        Field::Defer(card.defer),
        Field::Extra(card.extra.clone()),
    ]
}

/// Whether `item` is the one that `base` came from, and not another project's with the same id.
fn is_same(item: &SourceItem, base: &Card, source: &Card) -> bool {
    let urls = base.extra.get("url").zip(source.extra.get("url"));
    let is_alike = item.created.is_none() || is_masked_copy(&base.title, &source.title);
    item.created == Some(base.created) || (is_alike && urls.is_none_or(|(was, new)| was == new))
}

/// Whether a URL or a time of creation proves that `base` came from `item`. A date without a time
/// does not, since two projects may have created an item on the same day.
fn is_proven(item: &SourceItem, base: &Card, source: &Card) -> bool {
    const DAY: i64 = 24 * 3600;
    item.created.is_some_and(|at| at == base.created && at.0 % DAY != 0)
        || base.extra.get("url").is_some_and(|url| source.extra.get("url") == Some(url))
}

/// Copies to `source` the fields of `extra` that an earlier input had, and that this one says
/// nothing about. The keys keep `base`'s order.
fn keep_absent_extras(item: &SourceItem, base: &Card, source: &mut Card) {
    let Some(covered) = &item.extra_keys else { return };
    let mut given = std::mem::take(&mut source.extra);
    for (key, value) in &base.extra {
        let exact = given.get_key_value(key).map(|(name, _)| name);
        // The stored key may have had a secret masked.
        let name = exact.or_else(|| given.keys().find(|name| is_masked_copy(key, name))).cloned();
        if let Some(name) = name {
            source.extra.extend(given.shift_remove_entry(&name));
        } else if !covered.contains(key) {
            source.extra.insert(key.clone(), value.clone());
        }
    }
    source.extra.extend(given);
}

impl Merger<'_> {
    pub(super) fn update(
        &mut self,
        transaction: &mut Transaction<'_, '_>,
        view: &View<'_>,
        incoming: Incoming<'_>,
        card: &Card,
    ) -> Result<()> {
        let Incoming { id, item, draft } = incoming;
        let imported = view.applied_events(&id)?.into_iter().map(|record| record.event);
        let (notes, events): (Vec<_>, Vec<_>) = imported
            .filter(|event| event.worktree.as_deref() == Some(IMPORT_WORKTREE))
            .partition(|event| matches!(event.action, Action::Note { .. }));
        let mut source = None;
        let create = self.events.event(&id, &[], None, None, Action::Create(Box::new(draft)));
        let _ = fold::apply(&mut source, &create);
        let sides = restate::as_last_described(events).zip(source);
        let Some((base, mut source)) = sides.filter(|(base, source)| is_same(item, base, source))
        else {
            let problem = format!(
                "card {id} came from another item with the id {}; import another project with \
                 `--name NAME`",
                item.key
            );
            return Err(Error::new(Code::Conflict, problem));
        };
        if !is_masked_copy(&base.title, &source.title) && !is_proven(item, &base, &source) {
            self.retitled.push(item.key.clone());
        }
        keep_absent_extras(item, &base, &mut source);

        let mut events = self.events.notes(&id, item, &notes);
        let base_updated = base.extra.get(UPDATED_KEY).and_then(|at| time(at.as_str()?).ok());
        // An older copy of the source may add comments, and changes nothing else.
        let is_older = item.updated.zip(base_updated).is_some_and(|(this, last)| this < last);
        if !is_older {
            events.extend(self.edit_events(item, &base, &source, card));
            if item.state.card_state() != base.state && !item.absent_fields.contains(&"state") {
                events.extend(self.state_events(view, item, &base, card)?);
            }
        }
        events.sort_by_key(|event| event.at);

        let events_before = self.counts.events;
        for event in events {
            self.push(transaction, event)?;
        }
        if self.counts.events > events_before {
            self.counts.updated += 1;
        } else {
            self.counts.unchanged += 1;
        }
        Ok(())
    }

    /// The events that bring the source's changes of fields and lists to the card.
    fn edit_events(
        &mut self,
        item: &SourceItem,
        base: &Card,
        source: &Card,
        card: &Card,
    ) -> Vec<Event> {
        let mut edits = self.field_edits(base, source, card, &item.absent_fields);
        edits.extend(list_edits(base, source, &item.absent_fields));
        let version = item.updated.unwrap_or_default().0.to_le_bytes();
        let event = |(name, action): (&str, Action)| {
            // The new text is left out of the id, which could else confirm a guess at a secret.
            let [base_edit, card_edit] =
                [base, card].map(|side| side.edits.get(name).map_or("", EventId::as_str));
            let id_parts = [name.as_bytes(), base_edit.as_bytes(), card_edit.as_bytes(), &version];
            self.events.event(&card.id, &id_parts, None, item.updated, action)
        };
        edits.into_iter().map(event).collect()
    }

    /// The events that move the card to the source's new state. If somebody has moved the card
    /// here, that stands, unless they left it open before the source changed.
    fn state_events(
        &mut self,
        view: &View<'_>,
        item: &SourceItem,
        base: &Card,
        card: &Card,
    ) -> Result<Vec<Event>> {
        let state = card.clone().at(self.events.now).state;
        if item.state.card_state() == State::Closed && state.is_finished() {
            return Ok(Vec::new());
        }
        let Some(change) = self.events.state_change(&card.id, item, state, &card.stamp) else {
            return Ok(Vec::new());
        };
        let last_move = view.event(&card.stamp)?;
        let was_left_open =
            state == State::Open && last_move.is_some_and(|last| last.event.at < change.at);
        if card.stamp != base.stamp && !was_left_open {
            self.counts.kept.push(KeptField { card: card.id.clone(), field: "state" });
            return Ok(Vec::new());
        }
        // A closed card must be reopened before it can be held, which takes a second event.
        let hold = match change.action {
            Action::Reopen { .. } => {
                self.events.state_change(&card.id, item, State::Open, &change.id)
            }
            _ => None,
        };
        Ok([change].into_iter().chain(hold).collect())
    }

    /// An edit for each field that the source changed and nobody else did.
    fn field_edits(
        &mut self,
        base: &Card,
        source: &Card,
        card: &Card,
        absent_fields: &[&str],
    ) -> Vec<(&'static str, Action)> {
        let mut edits = Vec::new();
        for ((was, new), now) in fields(base).into_iter().zip(fields(source)).zip(fields(card)) {
            let name = new.name();
            let change = restate::change(&was, &new, &self.masker);
            if change == FieldChange::None || absent_fields.contains(&name) {
                continue;
            }
            if (now != was && now != new) || change == FieldChange::Redacted {
                self.counts.kept.push(KeptField { card: card.id.clone(), field: name });
            } else {
                let over = card.edits.get(name).cloned();
                edits.push((name, Action::Edit { field: new, over }));
            }
        }
        edits
    }
}

/// What the source added to each list and removed from it.
fn list_edits(base: &Card, source: &Card, absent_fields: &[&str]) -> Vec<(&'static str, Action)> {
    let edit = |&list: &List| {
        Some((list.as_str(), restate::list_edit(list, &base.list(list), &source.list(list))?))
    };
    List::ALL
        .iter()
        .filter(|list| !absent_fields.contains(&list.as_str()))
        .filter_map(edit)
        .collect()
}
