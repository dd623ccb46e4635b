//! Adding a note.

use super::Board;
use crate::error::{Code, Error, Result};
use crate::model::{Action, Card, CardId, limits};

pub fn note(board: &Board, id: Option<&str>, text: &str) -> Result<Card> {
    let text = text_for(board, id, "note", text)?;
    let card = board.card_or_held(id)?;
    let card = board
        .write(|transaction| transaction.push(&card.id, Action::Note { text: text.clone() }))?;
    Ok(card.at(board.now))
}

/// Checks the text of `[ID] TEXT`. An id alone means that the text was forgotten.
pub(super) fn text_for(board: &Board, id: Option<&str>, what: &str, text: &str) -> Result<String> {
    if id.is_none() && CardId::try_from(text.to_lowercase()).is_ok() && board.card(text).is_ok() {
        return Err(Error::new(
            Code::Usage,
            format!("{text} is a card, and the {what} is missing"),
        )
        .hint(format!("give the {what} after the id")));
    }
    limits::text(what, text)
}
