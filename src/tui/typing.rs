//! Typing into the prompt, and running it.

use std::io::{self, Write};
use std::process::Command;

use super::app::App;
use super::prompt::{Intent, Prompt};
use crate::env;
use crate::error::{Code, Context, Error};
use crate::model::{CardId, limits};
use crate::ops::overview;
use crate::render::line::line;

/// The exit code of `git board edit` when the editor left the card as it was.
const NOTHING_TO_CHANGE: i32 = 2;

impl App {
    pub fn ask(&mut self, intent: Intent, text: String) {
        self.prompt = Some(Prompt { intent, text, is_submitted: false });
    }

    /// Changes the prompt's text. A filter applies as it is typed.
    pub fn edit(&mut self, change: impl FnOnce(&mut String)) {
        let Some(prompt) = &mut self.prompt else { return };
        change(&mut prompt.text);
        if prompt.is_filter() {
            self.filter.clone_from(&prompt.text);
            // Move each highlight to the top, where the best match is.
            self.columns.iter_mut().for_each(|column| column.list.select(None));
            self.needs_refresh = true;
        }
    }

    pub fn insert(&mut self, text: &str) {
        let Some(prompt) = &self.prompt else { return };
        if prompt.text.len() + text.len() > limits::TEXT {
            let why = format!("the text would be longer than {} bytes", limits::TEXT);
            return self.show_error(&Error::new(Code::TooLarge, why));
        }
        self.edit(|typed| typed.push_str(&text.replace("\r\n", "\n").replace('\r', "\n")));
    }

    /// Runs `git board edit`, which opens the user's editor. The terminal must be free for it.
    pub fn edit_card(&mut self, card: &CardId) {
        let ran = env::program().and_then(|program| {
            Command::new(program)
                .args(["edit", card.as_str()])
                .status()
                .cannot("run `git board edit`")
        });
        match ran.map(|status| status.code()) {
            Ok(Some(0)) => self.message = vec![line("").bold("Edited ").id(card)],
            Ok(Some(NOTHING_TO_CHANGE)) => self.message = vec![line("Nothing was changed")],
            Ok(_) => {
                // Its error says where the typed text is kept, so it must stay until it is read.
                let _ = writeln!(io::stderr(), "Press Enter to go back.");
                let _ = io::stdin().read_line(&mut String::new());
            }
            Err(error) => self.show_error(&error),
        }
        self.needs_refresh = true;
    }

    /// Runs the prompt's operation. After a refusal the prompt stays, with what was typed.
    pub fn run_prompt(&mut self) {
        let Some(prompt) = self.prompt.take() else { return };
        let outcome =
            overview::open().and_then(|(mut board, _)| Ok((prompt.run(&mut board)?, board)));
        match outcome {
            Ok((None, _)) => {}
            Ok((Some((card, lines)), board)) => {
                self.message = lines;
                self.show_notices(&board);
                self.refresh();
                self.highlight(&card);
            }
            Err(error) => {
                self.show_error(&error);
                self.ask(prompt.intent, prompt.text);
            }
        }
    }
}
