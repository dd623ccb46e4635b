//! Asking for a line of text, and doing with it what the command of the same name does.

use crate::error::{Code, Error, Result};
use crate::model::{CardId, CurrentCard, EventId, Sha};
use crate::ops::add::NewCard;
use crate::ops::start::{Options, Target};
use crate::ops::{self, Board};
use crate::render;
use crate::render::line::{Line, line};

/// What the typed text is for. The card is fixed when the prompt opens, since the columns may
/// change while the user types.
pub enum Intent {
    Filter,
    Add,
    Note(CardId),
    /// `stamp` is the event that asked the question.
    Answer {
        card: CardId,
        question: String,
        stamp: EventId,
    },
    Start(CardId),
    Hold(CardId),
    /// `head` is that of the diff that was read, or else the submission that was on the screen.
    Review {
        card: CardId,
        head: Sha,
        is_read: bool,
        passed: bool,
    },
}

pub struct Prompt {
    pub intent: Intent,
    pub text: String,
    /// Enter was pressed, and the operation is about to run.
    pub is_submitted: bool,
}

impl Prompt {
    pub fn is_filter(&self) -> bool {
        matches!(self.intent, Intent::Filter)
    }

    pub fn question(&self) -> String {
        match &self.intent {
            Intent::Filter => "Filter".into(),
            Intent::Add => "New card's title".into(),
            Intent::Note(card) => format!("Note on {card}"),
            Intent::Answer { card, question, .. } => {
                format!("Answer to {card}, \"{}\"", line(question).fit(30).render(false))
            }
            Intent::Start(card) => format!("Start {card} in this worktree, with a lease of"),
            Intent::Hold(card) => format!("Hold {card} because"),
            Intent::Review { card, head, passed, .. } => {
                let verb = if *passed { "Pass" } else { "Fail" };
                format!("{verb} {card} at {}; comment", head.short())
            }
        }
    }

    /// Returns the card that changed, and the message to show.
    pub fn run(&self, board: &mut Board) -> Result<Option<(CurrentCard, Vec<Line>)>> {
        let text = &self.text;
        let mut caveat = None;
        let (verb, card) = match &self.intent {
            Intent::Filter => return Ok(None),
            Intent::Add => {
                let new = NewCard { title: text.clone(), ..NewCard::default() };
                ("Added", ops::add::add(board, &new)?)
            }
            Intent::Note(card) => ("Noted on", ops::note::note(board, Some(card.as_str()), text)?),
            Intent::Answer { card, stamp, .. } => {
                ("Answered", ops::state::answer(board, card.as_str(), Some(stamp.as_str()), text)?)
            }
            Intent::Start(card) => {
                let lease = text.parse().map_err(|why| Error::new(Code::InvalidInput, why))?;
                let options = Options { lease, ..Options::default() };
                let started = ops::start::start(board, &Target::Card(card.to_string()), options)?;
                caveat = started.provisional.then(|| line(render::PROVISIONAL));
                ("Started", started.card)
            }
            Intent::Hold(card) => {
                ("Held", ops::state::hold(board, Some(card.as_str()), text, false)?)
            }
            Intent::Review { card, head, is_read, passed } => {
                if *passed && !is_read {
                    ops::review::refuse_if_absent(board, head)?;
                }
                let comment = Some(text.as_str()).filter(|text| !text.trim().is_empty());
                let head = Some(head.as_str());
                let card = ops::review::review(board, card.as_str(), *passed, comment, head)?;
                (if *passed { "Passed" } else { "Failed" }, card)
            }
        };
        let lines = [render::did(verb, &card)].into_iter().chain(caveat).collect();
        Ok(Some((card, lines)))
    }
}
