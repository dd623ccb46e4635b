//! Importing again: a three-way merge of the source then, the source now, and the card.

use super::{Arrival, Kept, MARK, Merger};
use crate::error::{Code, Error, Result};
use crate::exchange::fields::time;
use crate::exchange::item::{Item, UPDATED};
use crate::model::masked::is_masked_copy;
use crate::model::restate::{self, FieldChange};
use crate::model::{Action, Card, Event, EventId, Field, List, State, fold};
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
fn is_same(item: &Item, base: &Card, source: &Card) -> bool {
    let urls = base.extra.get("url").zip(source.extra.get("url"));
    let is_alike = item.created.is_none() || is_masked_copy(&base.title, &source.title);
    item.created == Some(base.created) || (is_alike && urls.is_none_or(|(was, new)| was == new))
}

/// Whether a URL or a time of creation shows that `item` is `base`'s. Two projects may share a day.
fn is_proven(item: &Item, base: &Card, source: &Card) -> bool {
    const DAY: i64 = 24 * 3600;
    item.created.is_some_and(|at| at == base.created && at.0 % DAY != 0)
        || base.extra.get("url").is_some_and(|url| source.extra.get("url") == Some(url))
}

/// Gives `source` the fields of `extra` that an earlier input had, and that this one did not ask for.
fn keep_unmentioned(item: &Item, base: &Card, source: &mut Card) {
    let Some(mentioned) = &item.mentioned else { return };
    let mut given = std::mem::take(&mut source.extra);
    for (key, value) in &base.extra {
        let name = given.get_key_value(key).map(|(name, _)| name);
        let name = name.or_else(|| given.keys().find(|name| is_masked_copy(key, name))).cloned();
        let kept = || (!mentioned.contains(key)).then(|| (key.clone(), value.clone()));
        source.extra.extend(name.and_then(|name| given.shift_remove_entry(&name)).or_else(kept));
    }
    source.extra.extend(given);
}

impl Merger<'_> {
    pub(super) fn update(
        &mut self,
        transaction: &mut Transaction<'_, '_>,
        view: &View<'_>,
        arrival: Arrival<'_>,
        card: &Card,
    ) -> Result<()> {
        let Arrival { id, item, draft } = arrival;
        let imported = view.applied_events(&id)?.into_iter().map(|record| record.event);
        let (notes, events): (Vec<_>, Vec<_>) = imported
            .filter(|event| event.worktree.as_deref() == Some(MARK))
            .partition(|event| matches!(event.action, Action::Note { .. }));
        let mut source = None;
        let _ = fold::apply(
            &mut source,
            &self.event(&id, &[], (None, None), Action::Create(Box::new(draft))),
        );
        let Some((base, mut source)) = restate::as_last_described(events)
            .zip(source)
            .filter(|(base, source)| is_same(item, base, source))
        else {
            let problem = format!(
                "card {id} came from another item with the id {}; import another project with `--name NAME`",
                item.key
            );
            return Err(Error::new(Code::Conflict, problem));
        };
        if !is_masked_copy(&base.title, &source.title) && !is_proven(item, &base, &source) {
            self.strangers.push(item.key.clone());
        }
        keep_unmentioned(item, &base, &mut source);
        let mut events = self.notes(&id, item, &notes);
        let known = base.extra.get(UPDATED).and_then(|at| time(at.as_str()?).ok());
        // An older copy of the source has no news but its comments.
        if item.updated.zip(known).is_none_or(|(updated, known)| updated >= known) {
            let changes = [
                self.edits(&base, &source, card, &item.unasked),
                list_edits(&base, &source, &item.unasked),
            ];
            for (name, action) in changes.concat() {
                // No text goes into the id, which would confirm a guess at a redacted secret.
                let [then, now] =
                    [&base, card].map(|card| card.edits.get(name).map_or("", EventId::as_str));
                let version = item.updated.unwrap_or_default().0.to_le_bytes();
                let parts = [name.as_bytes(), then.as_bytes(), now.as_bytes(), &version];
                events.push(self.event(&id, &parts, (None, item.updated), action));
            }
            if item.standing.state() != base.state && !item.unasked.contains(&"state") {
                events.extend(self.moves(view, item, &base, card)?);
            }
        }
        events.sort_by_key(|event| event.at);
        events.into_iter().try_for_each(|event| self.push(transaction, event))
    }

    /// The events that follow the source to its new state, unless somebody has had a later word.
    fn moves(
        &mut self,
        view: &View<'_>,
        item: &Item,
        base: &Card,
        card: &Card,
    ) -> Result<Vec<Event>> {
        let now = card.clone().at(self.author.at).state;
        let is_settled = item.standing.state() == State::Closed && now.is_finished();
        let Some(change) =
            self.state_change(&card.id, item, now, &card.stamp).filter(|_| !is_settled)
        else {
            return Ok(Vec::new());
        };
        let was_left_open = view
            .event(&card.stamp)?
            .is_some_and(|last| now == State::Open && last.event.at < change.at);
        if card.stamp != base.stamp && !was_left_open {
            self.tally.kept.push(Kept { card: card.id.clone(), field: "state" });
            return Ok(Vec::new());
        }
        // A closed card is opened before it can be held.
        let is_reopened = matches!(change.action, Action::Reopen { .. });
        let then =
            self.state_change(&card.id, item, State::Open, &change.id).filter(|_| is_reopened);
        Ok([change].into_iter().chain(then).collect())
    }

    /// An edit for each field that the source changed and nobody else did.
    fn edits(
        &mut self,
        base: &Card,
        source: &Card,
        card: &Card,
        unasked: &[&str],
    ) -> Vec<(&'static str, Action)> {
        let mut edits = Vec::new();
        for ((was, new), now) in fields(base).into_iter().zip(fields(source)).zip(fields(card)) {
            let name = new.name();
            let change = restate::change(&was, &new, &self.masker);
            if change == FieldChange::None || unasked.contains(&name) {
                continue;
            }
            if (now != was && now != new) || change == FieldChange::Redacted {
                self.tally.kept.push(Kept { card: card.id.clone(), field: name });
            } else {
                edits
                    .push((name, Action::Edit { field: new, over: card.edits.get(name).cloned() }));
            }
        }
        edits
    }
}

/// What the source added to each list and removed from it.
fn list_edits(base: &Card, source: &Card, unasked: &[&str]) -> Vec<(&'static str, Action)> {
    let edit = |&list: &List| {
        Some((list.as_str(), restate::list_edit(list, &base.list(list), &source.list(list))?))
    };
    List::ALL.iter().filter(|list| !unasked.contains(&list.as_str())).filter_map(edit).collect()
}
