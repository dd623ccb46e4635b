//! Adding a card.

use super::Board;
use crate::error::Result;
use crate::model::{Card, CardId, Draft, limits};
use crate::store::View;

/// A new card as a user describes it: ids may be prefixes, and nothing is checked yet.
#[derive(Clone, Debug, Default)]
pub struct NewCard {
    pub title: String,
    pub body: Option<String>,
    pub priority: Option<u8>,
    pub labels: Vec<String>,
    pub after: Vec<String>,
    pub parent: Option<String>,
    pub scope: Vec<String>,
    pub criteria: Vec<String>,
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
    pub(super) fn draft(&self, view: &View<'_>) -> Result<Draft> {
        Ok(Draft {
            title: limits::short("title", &self.title, limits::TITLE)?,
            body: limits::optional_text("body", self.body.as_deref().unwrap_or_default())?,
            priority: self.priority,
            labels: limits::labels(&self.labels)?,
            after: resolve_all(view, &self.after)?,
            parent: resolve_all(view, self.parent.as_slice())?.pop(),
            scope: limits::globs(&self.scope)?,
            criteria: limits::criteria(&self.criteria)?,
        })
    }
}

pub fn add(board: &Board, new: &NewCard) -> Result<Card> {
    board.write(|transaction| {
        let draft = new.draft(&transaction.view()?)?;
        transaction.create(draft)
    })
}
