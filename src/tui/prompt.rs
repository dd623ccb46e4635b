//! Asking for a line of text, and doing with it what the command of the same name does.

use super::app::App;
use crate::error::{Code, Error, Result};
use crate::model::{CardId, CurrentCard, Sha, limits};
use crate::ops::add::NewCard;
use crate::ops::start::{Options, Target};
use crate::ops::{self, Board, overview};
use crate::render;
use crate::render::line::{Line, line};

/// Each names its card, since the columns may change while the user types.
pub enum Intent {
    Filter,
    Add,
    Note(CardId),
    Start(CardId),
    Hold(CardId),
    /// `head` is the submission that was on the screen.
    Review {
        card: CardId,
        head: Sha,
        passed: bool,
    },
}

pub struct Prompt {
    pub intent: Intent,
    pub text: String,
    /// Enter was pressed, and the operation is about to run.
    pub is_sent: bool,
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
            Intent::Start(card) => format!("Start {card} in this worktree, with a lease of"),
            Intent::Hold(card) => format!("Hold {card} because"),
            Intent::Review { card, head, passed } => {
                let verb = if *passed { "Pass" } else { "Fail" };
                format!("{verb} {card} at {}; comment", head.short())
            }
        }
    }

    /// The card that changed, and what to say.
    fn run(&self, board: &mut Board) -> Result<Option<(CurrentCard, Vec<Line>)>> {
        let text = &self.text;
        let mut caveat = None;
        let (verb, card) = match &self.intent {
            Intent::Filter => return Ok(None),
            Intent::Add => {
                let new = NewCard { title: text.clone(), ..NewCard::default() };
                ("Added", ops::add::add(board, &new)?)
            }
            Intent::Note(card) => ("Noted on", ops::note::note(board, Some(card.as_str()), text)?),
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
            Intent::Review { card, head, passed } => {
                let comment = Some(text.as_str()).filter(|text| !text.trim().is_empty());
                let head = Some(head.as_str());
                let card = ops::review::review(board, card.as_str(), *passed, comment, head)?;
                (if *passed { "Passed" } else { "Failed" }, card)
            }
        };
        let said = [render::did(verb, &card)].into_iter().chain(caveat).collect();
        Ok(Some((card, said)))
    }
}

impl App {
    pub fn ask(&mut self, intent: Intent, text: String) {
        self.prompt = Some(Prompt { intent, text, is_sent: false });
    }

    /// Changes the prompt's text. A filter applies as it is typed.
    pub fn edit(&mut self, change: impl FnOnce(&mut String)) {
        let Some(prompt) = &mut self.prompt else { return };
        change(&mut prompt.text);
        if prompt.is_filter() {
            self.filter.clone_from(&prompt.text);
            // The best match comes first.
            self.lanes.iter_mut().for_each(|lane| lane.list.select(None));
            self.is_dirty = true;
        }
    }

    pub fn insert(&mut self, text: &str) {
        if self.prompt.as_ref().is_some_and(|p| p.text.len() + text.len() > limits::TEXT) {
            let why = format!("the text would be longer than {} bytes", limits::TEXT);
            return self.tell(&Error::new(Code::TooLarge, why));
        }
        self.edit(|typed| typed.push_str(&text.replace("\r\n", "\n").replace('\r', "\n")));
    }

    /// Runs the prompt's operation. After a refusal the prompt stays, with what was typed.
    pub fn perform(&mut self) {
        let Some(prompt) = self.prompt.take() else { return };
        let outcome =
            overview::open().and_then(|(mut board, _)| Ok((prompt.run(&mut board)?, board)));
        match outcome {
            Ok((None, _)) => {}
            Ok((Some((card, said)), board)) => {
                self.message = said;
                self.tell_notices(&board);
                self.refresh();
                self.highlight(&card);
            }
            Err(error) => {
                self.tell(&error);
                self.ask(prompt.intent, prompt.text);
            }
        }
    }
}
