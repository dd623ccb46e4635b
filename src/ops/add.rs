//! Adding a card.

use super::Board;
use super::ready::refuse_cycles;
use crate::error::Result;
use crate::model::{Card, CardId, Draft, Time, limits};
use crate::store::{Transaction, View};

/// A new card as a user describes it: ids may be prefixes, and nothing is checked yet.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct NewCard {
    pub title: String,
    pub body: Option<String>,
    pub priority: Option<u8>,
    pub labels: Vec<String>,
    pub after: Vec<String>,
    pub parent: Option<String>,
    pub scope: Vec<String>,
    pub criteria: Vec<String>,
    pub related: Vec<String>,
    pub discovered_from: Vec<String>,
    pub duplicate_of: Vec<String>,
    pub due: Option<Time>,
    pub defer: Option<Time>,
    pub size: Option<u32>,
    pub workflow: Option<String>,
}

/// The cards that prefixes name, each once.
pub(super) fn resolve_all(view: &View<'_>, prefixes: &[String]) -> Result<Vec<CardId>> {
    let mut ids = Vec::new();
    for prefix in prefixes {
        let id = view.resolve(prefix)?.id;
        if !ids.contains(&id) {
            ids.push(id);
        }
    }
    Ok(ids)
}

impl NewCard {
    fn draft(&self, view: &View<'_>) -> Result<Draft> {
        Ok(Draft {
            title: limits::short("title", &self.title, limits::TITLE)?,
            body: limits::optional_text("body", self.body.as_deref().unwrap_or_default())?,
            priority: self.priority,
            labels: limits::labels(&self.labels)?,
            after: resolve_all(view, &self.after)?,
            parent: resolve_all(view, self.parent.as_slice())?.pop(),
            scope: limits::globs(&self.scope)?,
            criteria: limits::criteria(&self.criteria)?,
            related: resolve_all(view, &self.related)?,
            discovered_from: resolve_all(view, &self.discovered_from)?,
            duplicate_of: resolve_all(view, &self.duplicate_of)?,
            due: self.due,
            defer: self.defer,
            size: self.size,
            workflow: self
                .workflow
                .as_ref()
                .map(|name| limits::short("workflow", name, limits::WORD))
                .transpose()?,
            ..Draft::default()
        })
    }
}

pub(super) fn create(transaction: &mut Transaction<'_, '_>, new: &NewCard) -> Result<Card> {
    let draft = new.draft(&transaction.view()?)?;
    let card = transaction.create(draft)?;
    // Only its parent waits for a new card.
    if card.parent.is_some() && !card.after.is_empty() {
        refuse_cycles(&transaction.view()?, std::slice::from_ref(&card.id))?;
    }
    Ok(card)
}

pub fn add(board: &Board, new: &NewCard) -> Result<Card> {
    board.write(|transaction| create(transaction, new))
}
