//! Adding a note.

use super::Board;
use super::lookup::card_of_branch;
use crate::error::{Code, Error, Result};
use crate::model::text::{head, searchable};
use crate::model::{Action, CurrentCard, limits};
use crate::store::{Mark, View};

pub fn note(board: &mut Board, id: Option<&str>, text: &str) -> Result<CurrentCard> {
    let text = text_for(board, id, "note", text)?;
    let card = board.card_or_claimed(id)?;
    board.append(&card, Action::Note { text })
}

/// Checks the text of a command that takes `[ID] TEXT`. A lone argument that may mean a card is
/// refused, since the user probably forgot the text, and it would go on the card that is claimed
/// here.
pub(super) fn text_for(board: &Board, id: Option<&str>, what: &str, text: &str) -> Result<String> {
    let text = limits::text(what, text)?;
    if id.is_none()
        && let Some(why) = board.store.read(|view| may_mean_card(view, &text))?
    {
        return Err(Error::new(Code::Usage, format!("{why}, and the {what} is missing"))
            .hint(format!("give the card's id, and then the {what}")));
    }
    Ok(text)
}

/// Refuses the last argument of `ID... REASON` if it is probably one more card, and the reason was
/// forgotten. A word of one or two letters begins some id too often, unless `id` is as short.
pub fn check_is_reason(board: &Board, id: &str, text: &str) -> Result<()> {
    let is_long_enough = text.len() >= id.len().min(3) || text.contains(|c: char| c.is_numeric());
    let as_id = card_of_branch(text).unwrap_or(text);
    match board.store.read(|view| may_be_id(view, as_id))?.filter(|_| is_long_enough) {
        Some(why) => Err(Error::new(Code::Usage, format!("{why}, and the reason is missing"))
            .hint("give the reason last, or with --reason")),
        None => Ok(()),
    }
}

/// Why `text` may be meant as a card.
fn may_mean_card(view: &View<'_>, text: &str) -> Result<Option<String>> {
    if text.len() > limits::TITLE {
        return Ok(None);
    }
    if let Some(why) = may_be_id(view, text)? {
        return Ok(Some(why));
    }
    let found = view.marked(Mark::Title(text))?;
    let titled = found.into_iter().find(|card| searchable(&card.title) == searchable(text));
    Ok(titled.map(|card| format!("{text:?} is the title of {}", card.id)))
}

fn may_be_id(view: &View<'_>, text: &str) -> Result<Option<String>> {
    if view.resolve(text).is_ok() {
        return Ok(Some(format!("{text} is a card")));
    }
    // Shorter words begin some id on any large board. Past six characters, the rest may be
    // mistyped.
    let low = searchable(text);
    let is_word = (4..=12).contains(&low.len()) && low.bytes().all(|b| b.is_ascii_alphanumeric());
    if is_word && (looks_random(&low) || !view.with_prefix(head(&low, 6), 1)?.is_empty()) {
        return Ok(Some(format!("{text} looks like a card's id")));
    }
    Ok(None)
}

/// Whether digits stand among a word's letters as in an id, and not as in `sha256` or a commit's
/// name.
fn looks_random(word: &str) -> bool {
    let is_mixed =
        word.trim_end_matches(|c: char| c.is_ascii_digit()).contains(|c: char| c.is_ascii_digit());
    // No id has these letters, though a whole one that was mistyped may.
    let could_be_id = word.len() >= 9 || !word.contains(['i', 'l', 'o', 'u']);
    is_mixed && could_be_id && !word.bytes().all(|byte| byte.is_ascii_hexdigit())
}

#[cfg(test)]
mod tests {
    #[test]
    fn words_and_commits_do_not_look_random() {
        let words = ["s9mm", "s9mn2cnypx", "sha256", "regenerate", "19bba37", "2027", "i18n"];
        assert_eq!(words.map(super::looks_random), [true, true, false, false, false, false, false]);
    }
}
