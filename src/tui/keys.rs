//! What each key does.

use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::act::Intent;
use super::app::App;
use super::pages::Subject;
use crate::model::Claim;
use crate::render::line::line;

/// How far Page Up and Page Down move.
const LEAP: isize = 10;

pub const HELP: [(&str, &str); 14] = [
    ("← → Tab", "choose a column"),
    ("↑ ↓ j k", "choose a card, or scroll"),
    ("PgUp PgDn", "move ten at a time"),
    ("Home End", "go to the first or the last; also g and G"),
    ("Enter", "show the card's timeline"),
    ("o", "show the output of the card's runs"),
    ("/", "filter by words, an id, label:NAME, owner:NAME or priority:N"),
    ("a", "add a card"),
    ("n", "add a note"),
    ("s", "start the card in this worktree"),
    ("h", "hold the card, with a reason"),
    ("p f", "pass or fail the card's submission in review"),
    ("Esc", "go back, or clear the filter"),
    ("q Ctrl-C", "quit"),
];

impl App {
    pub fn press(&mut self, key: KeyEvent) {
        self.message.clear();
        // AltGr, which types characters, arrives on Windows as Control with Alt.
        let is_control = key.modifiers == KeyModifiers::CONTROL;
        match (key.code, &self.prompt) {
            (KeyCode::Char('c'), _) if is_control => self.has_quit = true,
            (code, Some(_)) => self.type_key(code, is_control),
            (code, None) if !is_control => self.command(code),
            _ => {}
        }
    }

    fn type_key(&mut self, code: KeyCode, is_control: bool) {
        match (code, is_control) {
            (KeyCode::Enter, _) => self.prompt.iter_mut().for_each(|prompt| prompt.is_sent = true),
            (KeyCode::Esc, _) => {
                self.edit(String::clear);
                self.prompt = None;
            }
            (KeyCode::Backspace, _) | (KeyCode::Char('h'), true) => self.edit(|text| {
                text.pop();
            }),
            (KeyCode::Char('u'), true) => self.edit(String::clear),
            (KeyCode::Char('w'), true) => self.edit(|text| {
                text.truncate(text.trim_end().trim_end_matches(|c: char| !c.is_whitespace()).len());
            }),
            (KeyCode::Char(c), false) => self.insert(&c.to_string()),
            _ => {}
        }
    }

    fn command(&mut self, code: KeyCode) {
        let (is_covered, lanes) = (!self.pages.is_empty(), self.lanes.len());
        match code {
            KeyCode::Char('q') => self.has_quit = true,
            KeyCode::Esc if is_covered => drop(self.pages.pop()),
            KeyCode::Esc => {
                self.filter.clear();
                self.is_dirty = true;
            }
            KeyCode::Down | KeyCode::Char('j') => self.step(1),
            KeyCode::Up | KeyCode::Char('k') => self.step(-1),
            KeyCode::PageDown | KeyCode::Char(' ') => self.step(LEAP),
            KeyCode::PageUp => self.step(-LEAP),
            KeyCode::End | KeyCode::Char('G') => self.step(isize::MAX),
            KeyCode::Home | KeyCode::Char('g') => self.step(isize::MIN),
            KeyCode::Right | KeyCode::Tab if !is_covered => self.lane = (self.lane + 1) % lanes,
            KeyCode::Left | KeyCode::BackTab if !is_covered => {
                self.lane = (self.lane + lanes - 1) % lanes;
            }
            KeyCode::Char('?') => self.open(Subject::Help),
            KeyCode::Char('/') if !is_covered => self.ask(Intent::Filter, self.filter.clone()),
            KeyCode::Char('a') => self.ask(Intent::Add, String::new()),
            KeyCode::Enter if is_covered => {}
            code => self.card_command(code),
        }
    }

    fn card_command(&mut self, code: KeyCode) {
        let Some(card) = self.card() else { return };
        let id = card.id.clone();
        let head = card.submission().map(|submission| submission.head.clone());
        match (code, head) {
            (KeyCode::Enter, _) => self.open(Subject::Story(id)),
            (KeyCode::Char('o'), _) => self.open(Subject::Output(id)),
            (KeyCode::Char('n'), _) => self.ask(Intent::Note(id), String::new()),
            (KeyCode::Char('s'), _) => {
                self.ask(Intent::Start(id), Claim::DEFAULT_LEASE.to_string())
            }
            (KeyCode::Char('h'), _) => self.ask(Intent::Hold(id), String::new()),
            (KeyCode::Char(key @ ('p' | 'f')), Some(head)) => {
                self.ask(Intent::Review { card: id, head, passed: key == 'p' }, String::new());
            }
            (KeyCode::Char('p' | 'f'), None) => {
                self.message = vec![line(format!("{id} has no submission to review"))];
            }
            _ => {}
        }
    }
}
