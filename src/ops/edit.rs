//! Editing a card's fields.

use super::Board;
use super::add::{
    check_names, checked_assignee, resolve_all, resolve_parent, split_at_commas, target_branch,
};
use crate::error::{Code, Error, Result};
use crate::model::{Action, Card, CurrentCard, Field, List, State, glob, limits};
use crate::ops::WarnOnError;
use crate::project::Project;
use crate::store::View;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Changes {
    pub title: Option<String>,
    pub body: Option<String>,
    /// The fields that need no checking.
    pub plain: Vec<Field>,
    /// `Some(None)` removes the parent.
    pub parent: Option<Option<String>>,
    /// `Some(None)` aims the card at the trunk again.
    pub target: Option<Option<String>>,
    /// `Some(None)` leaves the card to anybody.
    pub assignee: Option<Option<String>>,
    /// For each list, what to add and what to remove.
    pub lists: Vec<(List, Vec<String>, Vec<String>)>,
}

impl Changes {
    fn fields(&self, project: &Project, view: &View<'_>) -> Result<Vec<Field>> {
        let mut fields = Vec::new();
        if let Some(title) = &self.title {
            fields.push(Field::Title(limits::short("title", title, limits::TITLE)?));
        }
        if let Some(body) = &self.body {
            fields.push(Field::Body(limits::optional_text("body", body)?));
        }
        if let Some(parent) = &self.parent {
            fields.push(Field::Parent(resolve_parent(view, parent.as_deref())?));
        }
        if let Some(target) = &self.target {
            fields.push(Field::Target(target_branch(project, target.as_deref())?));
        }
        if let Some(assignee) = &self.assignee {
            fields.push(Field::Assignee(checked_assignee(assignee.as_deref())?));
        }
        fields.extend_from_slice(&self.plain);
        Ok(fields)
    }

    /// The events that would change `card`.
    fn actions(&self, project: &Project, view: &View<'_>, card: &Card) -> Result<Vec<Action>> {
        let mut actions: Vec<_> =
            self.fields(project, view)?.into_iter().filter_map(|field| card.edit(field)).collect();
        let is_retargeted =
            |action: &Action| matches!(action, Action::Edit { field: Field::Target(_), .. });
        if actions.iter().any(is_retargeted) && matches!(card.state, State::Done | State::Landed) {
            let message = format!("{} has landed, so its target cannot change", card.id);
            let hint =
                "add a card for the other branch, with `git board add TITLE --target BRANCH`";
            return Err(Error::new(Code::WrongState, message).hint(hint));
        }
        for (list, add, remove) in &self.lists {
            let check = |values: &[String]| match list {
                List::Labels => limits::labels(&split_at_commas(values)),
                List::Scope => glob::checked(&split_at_commas(values)),
                List::Criteria => limits::criteria(values),
                List::After | List::Related | List::DiscoveredFrom | List::DuplicateOf => {
                    Ok(resolve_all(view, values)?.iter().map(ToString::to_string).collect())
                }
            };
            let mut to_remove = check(remove)?;
            if *list == List::Labels {
                // An imported label may have a comma in it, so try each value unsplit as well.
                to_remove.extend(remove.iter().filter(|value| value.contains(',')).cloned());
            }
            actions.extend(card.edit_list(*list, check(add)?, to_remove));
        }
        Ok(actions)
    }
}

/// Edits the card as it was when this call began: of two edits of one field at once, one is
/// refused.
pub fn edit(board: &mut Board, id: Option<&str>, changes: &Changes) -> Result<CurrentCard> {
    let seen = board.card_or_claimed(id)?;
    Ok(edit_all(board, &[seen], changes)?.remove(0))
}

/// Edits every card or none. A field that has been edited since the card was `seen` is refused.
pub fn edit_all(board: &mut Board, seen: &[Card], changes: &Changes) -> Result<Vec<CurrentCard>> {
    let actions = board.store.read(|view| {
        let actions = seen.iter().map(|card| changes.actions(&board.project, view, card));
        actions.collect::<Result<Vec<_>>>()
    })?;
    let cards = board.write(|_, transaction| {
        let mut cards = Vec::new();
        let mut rewired = Vec::new();
        for (seen, actions) in seen.iter().zip(&actions) {
            let mut card = seen.clone();
            for action in actions {
                card = transaction.push(&seen.id, action.clone())?;
            }
            let has_new_blocker = card.after.iter().any(|id| !seen.after.contains(id));
            let has_new_parent = card.parent.is_some() && card.parent != seen.parent;
            if has_new_blocker || has_new_parent {
                rewired.push(card.id.clone());
            }
            cards.push(card);
        }
        if !rewired.is_empty() {
            super::refusals::refuse_cycles(&transaction.view()?, &rewired)?;
        }
        Ok(cards)
    });
    let conflict = |error: Error| match error.code {
        Code::WrongState => Error { code: Code::Conflict, ..error },
        _ => error,
    };
    let cards = cards.map_err(conflict)?;
    // Every card gets the same values, so one that has changed gives all the warnings.
    if let Some((card, seen)) = cards.iter().zip(seen).find(|(card, seen)| card != seen) {
        warn_of_unknown_names(board, card, seen);
    }
    Ok(cards.into_iter().map(|card| card.at(board.now())).collect())
}

fn warn_of_unknown_names(board: &Board, card: &Card, before: &Card) {
    let workflow = card.workflow.as_deref().filter(|_| card.workflow != before.workflow);
    let criteria = if card.criteria == before.criteria { &[][..] } else { &card.criteria };
    check_names(board, workflow, criteria).warn_on_error(board);
    if card.target.is_some() && card.target != before.target {
        board.project.require_target_tip(card.target.as_deref()).warn_on_error(board);
    }
}
