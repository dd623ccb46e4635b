//! What each key does.

use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::app::{App, Item};
use super::diff::FILE_RULE;
use super::overlay::{Overlay, OverlayKind};
use super::prompt::Intent;
use crate::model::text::brief;
use crate::model::{Claim, State};
use crate::ops::diff::Options;
use crate::render::attention::problem;
use crate::render::line::line;

/// How far Page Up and Page Down move.
const PAGE_ROWS: isize = 10;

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
            (KeyCode::Enter, _) => {
                self.prompt.iter_mut().for_each(|prompt| prompt.is_submitted = true)
            }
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
        let has_overlay = !self.overlays.is_empty();
        let columns = self.columns.len();
        match code {
            KeyCode::Char('q') => self.has_quit = true,
            KeyCode::Esc if has_overlay => drop(self.overlays.pop()),
            KeyCode::Esc => {
                self.filter.clear();
                self.needs_refresh = true;
            }
            KeyCode::Down | KeyCode::Char('j') => self.move_by(1),
            KeyCode::Up | KeyCode::Char('k') => self.move_by(-1),
            KeyCode::PageDown | KeyCode::Char(' ') => self.move_by(PAGE_ROWS),
            KeyCode::PageUp => self.move_by(-PAGE_ROWS),
            KeyCode::End | KeyCode::Char('G') => self.move_by(isize::MAX),
            KeyCode::Home | KeyCode::Char('g') => self.move_by(isize::MIN),
            KeyCode::Right | KeyCode::Tab if !has_overlay => {
                self.current = (self.current + 1) % columns
            }
            KeyCode::Left | KeyCode::BackTab if !has_overlay => {
                self.current = (self.current + columns - 1) % columns;
            }
            KeyCode::Char(key @ ('[' | ']')) if let Some(overlay) = self.overlays.last_mut() => {
                overlay.text.seek(FILE_RULE, key == ']');
            }
            KeyCode::Char('?') => self.show(Overlay::help()),
            KeyCode::Char('w') => {
                self.show(Overlay::new(OverlayKind::Slots, Vec::new()));
                self.follow_slots();
            }
            KeyCode::Char('/') if !has_overlay => self.ask(Intent::Filter, self.filter.clone()),
            KeyCode::Char('a') => self.ask(Intent::Add, String::new()),
            KeyCode::Enter
                if !has_overlay && let Some(Item::Problem(each)) = self.highlighted() =>
            {
                self.show(Overlay::new(OverlayKind::Fixed, vec![(line(problem(each)), 0)]));
            }
            code => self.card_command(code),
        }
    }

    fn card_command(&mut self, code: KeyCode) {
        let Some(card) = self.card() else { return };
        let id = card.id.clone();
        let question = card.reason.as_deref().filter(|_| card.state == State::Held).map(brief);
        let stamp = card.stamp.clone();
        let is_read = self.heads_read.contains_key(&id);
        let head = card
            .submission()
            .map(|submission| self.heads_read.get(&id).unwrap_or(&submission.head).clone());
        match (code, head) {
            (KeyCode::Enter, _) => self.open(|board| Overlay::read(board, OverlayKind::Story(id))),
            (KeyCode::Char('o'), _) => {
                self.open(|board| Overlay::read(board, OverlayKind::Output(id)))
            }
            (KeyCode::Char(key @ ('d' | 'D')), _) => {
                let options = Options { since_review: key == 'D', ..Options::FOR_VIEWS };
                self.open(|board| Overlay::diff(board, &id, options))
            }
            (KeyCode::Char(key @ '1'..='9'), _) => {
                let delivery = key.to_digit(10).map(|number| number as usize);
                let options = Options { delivery, ..Options::FOR_VIEWS };
                self.open(|board| Overlay::diff(board, &id, options))
            }
            (KeyCode::Char('e'), _) => self.to_edit = Some(id),
            (KeyCode::Char('r'), _) if let Some(question) = question => {
                self.ask(Intent::Answer { card: id, question, stamp }, String::new())
            }
            (KeyCode::Char('r'), _) => self.message = vec![line(format!("{id} has no question"))],
            (KeyCode::Char('n'), _) => self.ask(Intent::Note(id), String::new()),
            (KeyCode::Char('s'), _) => {
                self.ask(Intent::Start(id), Claim::DEFAULT_LEASE.to_string())
            }
            (KeyCode::Char('h'), _) => self.ask(Intent::Hold(id), String::new()),
            (KeyCode::Char(key @ ('p' | 'f')), Some(head)) => {
                self.ask(
                    Intent::Review { card: id, head, is_read, passed: key == 'p' },
                    String::new(),
                );
            }
            (KeyCode::Char('p' | 'f'), None) => {
                self.message = vec![line(format!("{id} has no submission to review"))];
            }
            _ => {}
        }
    }
}
