//! One task of another tracker, in our terms.

use serde_json::Value;

use super::Parsed;
use crate::model::{Draft, State, Time, limits};

/// The key in `extra` of the time at which the source last changed the item.
pub const UPDATED_KEY: &str = "updated";

/// The key in `extra` of the links whose targets are missing.
pub const UNLINKED_KEY: &str = "unlinked";

/// How deeply a field may nest. The JSON parser has a limit, and must be able to read the card.
pub const MAX_DEPTH: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LinkKind {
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
    /// Fewer people may read it than its item.
    pub is_confidential: bool,
}

/// An item's state in its own tracker.
#[derive(Clone, Debug, Default)]
pub enum SourceState {
    #[default]
    Open,
    /// Set aside, with the source's word for it.
    Held(String),
    /// By whom, when and why, as far as the source says.
    Closed(Comment),
}

/// One task as another tracker describes it.
///
/// Each format's reader fills one in, and `Merger` turns it into events. It still refers to other
/// tasks by that tracker's ids, called keys here.
#[derive(Clone, Debug, Default)]
pub struct SourceItem {
    /// Its line, file or ref in the input, for error messages.
    pub place: String,
    pub key: String,
    /// A shorter form of the key, if people use one.
    pub alias: Option<String>,
    /// Its fields, without links or a source.
    pub draft: Draft,
    /// Each link with its target's key.
    pub links: Vec<(LinkKind, String)>,
    pub author: Option<String>,
    pub created: Option<Time>,
    pub updated: Option<Time>,
    pub comments: Vec<Comment>,
    pub state: SourceState,
    /// It is held for a reason that applies to its parts too.
    pub holds_parts: bool,
    /// Our names of the fields that the input says nothing about, as when `gh --json` was not asked
    /// for them. An import leaves these as they are.
    pub absent_fields: Vec<&'static str>,
    /// The keys of `extra` that the input covers, or `None` if it covers all of them.
    pub extra_keys: Option<Vec<String>>,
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
    let cut = text.floor_char_boundary(limits::TEXT);
    let mut pieces = Vec::new();
    let mut rest = &text[cut..];
    while !rest.is_empty() {
        let (piece, after) = rest.split_at(rest.floor_char_boundary(limits::TEXT));
        pieces.push(piece.to_owned());
        rest = after;
    }
    text.truncate(cut);
    pieces
}

impl SourceItem {
    /// Adds a part of the body under a heading.
    pub(super) fn section(&mut self, heading: &str, text: Option<String>) {
        if let Some(text) = text {
            let body = &mut self.draft.body;
            body.truncate(body.trim_end().len());
            *body += &format!("\n\n## {heading}\n\n{}", tidy(text));
        }
    }

    /// Keeps a value for which a card has no field, under `extra`.
    pub(super) fn keep(&mut self, name: &str, value: impl Into<Value>) {
        self.draft.extra.insert(name.to_owned(), value.into());
    }

    /// Takes a criterion from each item of a list, or else from each line.
    pub(super) fn criteria(&mut self, text: &str) {
        let mut criteria = Vec::<String>::new();
        let mut in_item = false;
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

    /// Checks the item against the board's limits, and tidies its texts.
    pub(super) fn checked(mut self) -> Parsed<Self> {
        let short = |what, text: &str, limit| {
            limits::short(what, text, limit).map_err(|error| error.message)
        };
        if self.draft.extra.values().any(|value| depth(value) > MAX_DEPTH) {
            return Err(format!("a field is nested more than {MAX_DEPTH} deep"));
        }
        limits::entries("links", self.links.len()).map_err(|error| error.message)?;
        self.key = short("id", &self.key, limits::WORD)?;
        self.draft.title = short("title", &self.draft.title, limits::TITLE)?;
        self.draft.labels = limits::labels(&self.draft.labels).map_err(|error| error.message)?;
        self.split_long_texts();
        if let Some(updated) = self.updated {
            self.keep(UPDATED_KEY, updated.to_string());
        }
        Ok(self)
    }

    /// Cuts the body, the comments and the closing reason to the limit. The rest of each continues
    /// in further comments.
    fn split_long_texts(&mut self) {
        self.draft.body = tidy(std::mem::take(&mut self.draft.body));
        let continued =
            |from: &Comment, text| Comment { author: from.author.clone(), text, ..*from };
        let opening =
            Comment { author: self.author.clone(), at: self.created, ..Comment::default() };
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
        if let SourceState::Closed(closing) = &mut self.state {
            closing.text = tidy(std::mem::take(&mut closing.text));
            comments.extend(
                overflow(&mut closing.text).into_iter().map(|text| continued(closing, text)),
            );
        }
        self.comments = comments;
    }
}

/// A list item's text, without its bullet or number, its box, and Backlog.md's `#1`.
fn list_item(line: &str) -> Option<&str> {
    fn unnumbered(text: &str) -> Option<&str> {
        let rest = text.trim_start_matches(|c: char| c.is_ascii_digit());
        (rest.len() < text.len()).then_some(rest)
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
    let after_number = text.strip_prefix('#').and_then(unnumbered);
    Some(after_number.filter(|rest| rest.starts_with(' ')).unwrap_or(text))
}

impl LinkKind {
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

impl SourceState {
    pub fn card_state(&self) -> State {
        match self {
            Self::Open => State::Open,
            Self::Held(_) => State::Held,
            Self::Closed(_) => State::Closed,
        }
    }
}
