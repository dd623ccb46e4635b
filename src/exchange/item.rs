//! One task of another tracker, in our terms.

use serde_json::Value;

use super::Parsed;
use crate::model::{Draft, State, Time, limits};

/// The key in `extra` of the time at which the source last changed the item.
pub const UPDATED: &str = "updated";

/// The key in `extra` of the links whose targets are missing.
pub const UNLINKED: &str = "unlinked";

/// Levels of nesting in a field. A card that JSON's reader found too deep could not be read back.
pub const DEPTH: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Link {
    After,
    Parent,
    Related,
    DiscoveredFrom,
    DuplicateOf,
}

#[derive(Clone, Debug, Default)]
pub struct Comment {
    pub author: Option<String>,
    pub at: Option<Time>,
    pub text: String,
}

#[derive(Clone, Debug, Default)]
pub enum Standing {
    #[default]
    Open,
    /// Set aside, with the source's word for it.
    Held(String),
    /// By whom, when and why, as far as the source says.
    Closed(Comment),
}

#[derive(Clone, Debug, Default)]
pub struct Item {
    /// Where it stands in the input.
    pub place: String,
    /// Its id there.
    pub key: String,
    /// What people call it there, if that is shorter.
    pub alias: Option<String>,
    /// Its fields, without links or a source.
    pub draft: Draft,
    /// Each link with its target's key.
    pub links: Vec<(Link, String)>,
    pub author: Option<String>,
    pub created: Option<Time>,
    pub updated: Option<Time>,
    pub comments: Vec<Comment>,
    pub standing: Standing,
    /// Our names of the fields that the input did not ask for, and so says nothing about.
    pub unasked: Vec<&'static str>,
    /// Where the input has only the fields that were asked for: the keys of `extra` that it speaks of.
    pub mentioned: Option<Vec<String>>,
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

/// Text with LF line ends and no padding around it.
fn tidy(text: String) -> String {
    let text = if text.contains('\r') { text.replace("\r\n", "\n") } else { text };
    let trimmed = text.trim_start_matches(['\u{feff}', '\n']).trim_end();
    if trimmed.len() == text.len() { text } else { trimmed.to_owned() }
}

/// Cuts `text` to the limit of a body or a note, and returns the rest in pieces within it.
fn overflow(text: &mut String) -> Vec<String> {
    let (mut pieces, cut) = (Vec::new(), text.floor_char_boundary(limits::TEXT));
    let mut rest = &text[cut..];
    while !rest.is_empty() {
        let (piece, after) = rest.split_at(rest.floor_char_boundary(limits::TEXT));
        pieces.push(piece.to_owned());
        rest = after;
    }
    text.truncate(cut);
    pieces
}

impl Item {
    /// Adds a part of the body under a heading.
    pub(super) fn section(&mut self, heading: &str, text: Option<String>) {
        if let Some(text) = text {
            let body = &mut self.draft.body;
            body.truncate(body.trim_end().len());
            *body += &format!("\n\n## {heading}\n\n{}", tidy(text));
        }
    }

    /// Keeps a value that has no place of its own.
    pub(super) fn keep(&mut self, name: &str, value: impl Into<Value>) {
        self.draft.extra.insert(name.to_owned(), value.into());
    }

    /// Takes a criterion from each item of a list, or else from each line.
    pub(super) fn criteria(&mut self, text: &str) {
        let (mut criteria, mut in_item) = (Vec::<String>::new(), false);
        for line in text.lines().filter(|line| !line.trim().is_empty()) {
            match (list_item(line), criteria.last_mut()) {
                (None, Some(last)) if in_item && line.starts_with([' ', '\t']) => {
                    last.extend([" ", line.trim()]);
                }
                (item, _) => {
                    in_item = item.is_some();
                    criteria.push(item.unwrap_or(line).trim().to_owned());
                }
            }
        }
        criteria.retain(|criterion| !criterion.is_empty());
        match limits::criteria(&criteria) {
            Ok(criteria) => self.draft.criteria = criteria,
            Err(_) => self.section("Acceptance criteria", Some(text.to_owned())),
        }
    }

    /// The item within the board's limits. Text beyond them goes on in notes.
    pub(super) fn checked(mut self) -> Parsed<Self> {
        let short = |what, text: &str, limit| {
            limits::short(what, text, limit).map_err(|error| error.message)
        };
        if self.draft.extra.values().any(|value| depth(value) > DEPTH) {
            return Err(format!("a field is nested more than {DEPTH} deep"));
        }
        limits::entries("links", self.links.len()).map_err(|error| error.message)?;
        self.key = short("id", &self.key, limits::WORD)?;
        self.draft.title = short("title", &self.draft.title, limits::TITLE)?;
        self.draft.labels = limits::labels(&self.draft.labels).map_err(|error| error.message)?;
        self.draft.body = tidy(std::mem::take(&mut self.draft.body));
        let continued =
            |from: &Comment, text| Comment { author: from.author.clone(), at: from.at, text };
        let opening =
            Comment { author: self.author.clone(), at: self.created, text: String::new() };
        let mut comments = Vec::with_capacity(self.comments.len());
        comments.extend(
            overflow(&mut self.draft.body).into_iter().map(|text| continued(&opening, text)),
        );
        for mut comment in std::mem::take(&mut self.comments) {
            let mut text = tidy(std::mem::take(&mut comment.text));
            let rest = overflow(&mut text);
            let pieces = [text].into_iter().chain(rest).filter(|text| !text.is_empty());
            comments.extend(pieces.map(|text| continued(&comment, text)));
        }
        if let Standing::Closed(closing) = &mut self.standing {
            closing.text = tidy(std::mem::take(&mut closing.text));
            comments.extend(
                overflow(&mut closing.text).into_iter().map(|text| continued(closing, text)),
            );
        }
        self.comments = comments;
        if let Some(updated) = self.updated {
            self.keep(UPDATED, updated.to_string());
        }
        Ok(self)
    }
}

/// A list item's text, without its bullet or number, its box, and Backlog.md's `#1`.
fn list_item(line: &str) -> Option<&str> {
    fn unnumbered(text: &str) -> Option<&str> {
        Some(
            text.strip_prefix(|c: char| c.is_ascii_digit())?
                .trim_start_matches(|c: char| c.is_ascii_digit()),
        )
    }
    let line = line.trim();
    let rest = line
        .strip_prefix(['-', '*', '+', '•'])
        .or_else(|| unnumbered(line)?.strip_prefix(['.', ')']))?;
    let text = rest.strip_prefix([' ', '\t'])?.trim_start();
    let Some(text) = ["[ ]", "[x]", "[X]"].iter().find_map(|mark| text.strip_prefix(mark)) else {
        return Some(text);
    };
    let text = text.trim_start();
    Some(
        text.strip_prefix('#')
            .and_then(unnumbered)
            .filter(|rest| rest.starts_with(' '))
            .unwrap_or(text),
    )
}

impl Link {
    pub fn name(self) -> &'static str {
        match self {
            Self::After => "after",
            Self::Parent => "parent",
            Self::Related => "related",
            Self::DiscoveredFrom => "discovered-from",
            Self::DuplicateOf => "duplicate-of",
        }
    }
}

impl Standing {
    pub fn state(&self) -> State {
        match self {
            Self::Open => State::Open,
            Self::Held(_) => State::Held,
            Self::Closed(_) => State::Closed,
        }
    }
}
