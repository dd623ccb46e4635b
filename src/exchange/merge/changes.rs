//! Importing again: a three-way merge of the source then, the source now, and the card.

use super::{Arrival, Kept, MARK, Merger};
use crate::error::{Code, Error, Result};
use crate::exchange::fields::time;
use crate::exchange::item::UPDATED;
use crate::model::secrets::{self, MASK};
use crate::model::{Action, Card, Event, Field, List, State, fold, message};
use crate::store::{Transaction, View};

/// Whether `stored` is the source's text, perhaps with secrets blanked.
pub fn says(stored: &str, source: &str) -> bool {
    stored == source || secrets::removed(source.as_bytes(), stored.as_bytes()).is_some()
}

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

/// The card as the source last described it, from the imported events alone.
fn as_imported(events: &[Event]) -> Option<Card> {
    let mut base: Option<Card> = None;
    for event in events {
        // They applied to the real card, over events that are left out here.
        let mut event = event.clone();
        match (&mut event.action, &base) {
            (Action::Edit { field, over }, Some(base)) => {
                *over = base.edits.get(field.name()).cloned()
            }
            (
                Action::Close { over, .. }
                | Action::Hold { over, .. }
                | Action::Reopen { over, .. },
                Some(base),
            ) => {
                over.clone_from(&base.stamp);
            }
            _ => {}
        }
        let _ = fold::apply(&mut base, &event);
    }
    base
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
        let imported = view.applied(&id)?.into_iter().map(|record| record.event);
        let (notes, events): (Vec<_>, Vec<_>) = imported
            .filter(|event| event.worktree.as_deref() == Some(MARK))
            .partition(|event| matches!(event.action, Action::Note { .. }));
        let mut source = None;
        let _ = fold::apply(
            &mut source,
            &self.event(&id, &[], (None, None), Action::Create(Box::new(draft))),
        );
        let is_same_item = |base: &Card, source: &Card| {
            let project = |card: &Card| Some(card.extra.get("url")?.as_str()?.to_lowercase());
            item.created == Some(base.created)
                || (says(&base.title, &source.title)
                    && project(base).zip(project(source)).is_none_or(|(a, b)| a == b))
                || (item.created.is_none()
                    && project(base).zip(project(source)).is_none_or(|(a, b)| a == b))
        };
        let Some((base, source)) =
            as_imported(&events).zip(source).filter(|(base, source)| is_same_item(base, source))
        else {
            let problem = format!(
                "card {id} came from another item with the id {}; import another project with `--name NAME`",
                item.key
            );
            return Err(Error::new(Code::Conflict, problem));
        };
        let mut events = self.notes(&id, item, &notes);
        let known = base.extra.get(UPDATED).and_then(|at| time(at.as_str()?).ok());
        // An older copy of the source has no news but its comments.
        if item.updated.zip(known).is_none_or(|(updated, known)| updated >= known) {
            let changes = [
                self.edits(&base, &source, card, &item.unasked),
                list_edits(&base, &source, &item.unasked),
            ];
            for (name, action) in changes.concat() {
                let (last, content) = (
                    base.edits.get(name).map_or("", |id| id.as_str()),
                    self.masker.mask_str(&message::encode(&action)),
                );
                events.push(self.event(
                    &id,
                    &[last.as_bytes(), content.as_bytes()],
                    (None, item.updated),
                    action,
                ));
            }
            let (wanted, now) = (item.standing.state(), card.clone().at(self.author.at).state);
            let is_settled = wanted == now || (wanted == State::Closed && now.is_finished());
            if wanted != base.state && !is_settled && !item.unasked.contains(&"state") {
                if now == base.state {
                    let change = self.state_change(&id, item, now, &card.stamp);
                    // A closed card is opened before it can be held.
                    let reopened = change
                        .as_ref()
                        .filter(|event| matches!(event.action, Action::Reopen { .. }));
                    let then = reopened
                        .and_then(|event| self.state_change(&id, item, State::Open, &event.id));
                    events.extend(change.into_iter().chain(then));
                } else {
                    self.tally.kept.push(Kept { card: id, field: "state" });
                }
            }
        }
        events.sort_by_key(|event| event.at);
        events.into_iter().try_for_each(|event| self.push(transaction, event))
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
            if was == new || unasked.contains(&name) {
                continue;
            }
            let [stored, given] =
                [&was, &new].map(|field| serde_json::to_string(field).unwrap_or_default());
            if says(&stored, &given) {
                continue;
            }
            // The new text may still hold what somebody redacted.
            let is_redacted =
                stored.matches(MASK).count() > self.masker.mask_str(&given).matches(MASK).count();
            if (now != was && now != new) || is_redacted {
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
        let (was, new) = (base.list(list), source.list(list));
        let added = new.iter().filter(|new| !was.iter().any(|was| says(was, new)));
        let removed = was.iter().filter(|was| !new.iter().any(|new| says(was, new)));
        let (add, remove): (Vec<_>, Vec<_>) = (
            added.map(|text| text.to_string()).collect(),
            removed.map(|text| text.to_string()).collect(),
        );
        (add.len() + remove.len() > 0)
            .then_some((list.as_str(), Action::EditList { list, add, remove }))
    };
    List::ALL.iter().filter(|list| !unasked.contains(&list.as_str())).filter_map(edit).collect()
}
