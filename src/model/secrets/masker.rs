//! Replacing the secrets in a text.

use std::collections::BTreeSet;
use std::ops::Range;

use bstr::ByteSlice;
use memchr::memmem;
use serde_json::Value;

use super::kind::TextKind;
use super::names::is_secret_variable;
use super::values::is_distinctive;
use super::{commands, settings, shapes};
use crate::model::masked::MASK;
use crate::model::strings;

/// What has been masked, in words that hold none of it: "a private key", "the value of GH_TOKEN".
pub type Masked = BTreeSet<String>;

/// What a secret is called that is known only by its place.
pub(super) const PASSWORD: &str = "a password or key";

/// Replaces secrets with [`MASK`].
#[derive(Clone, Debug, Default)]
pub struct Masker {
    /// Texts that are masked wherever they occur, and what each is called.
    literals: Vec<(Vec<u8>, String)>,
    /// None if it masks only the literals.
    kind: Option<TextKind>,
}

impl Masker {
    /// Masks what looks secret in one kind of text, and the secrets among the environment's
    /// `variables`.
    pub fn new(kind: TextKind, variables: impl IntoIterator<Item = (String, String)>) -> Self {
        const SHORTEST_LINE: usize = 12;
        let mut literals = Vec::new();
        for (name, value) in variables {
            if !is_secret_variable(&name, &value) {
                continue;
            }
            // Output may wrap or prefix a value's lines, so each counts alone too. The first and
            // last lines of a key are the same in every key.
            let lines = value.lines().map(str::trim);
            let lines =
                lines.filter(|line| line.len() >= SHORTEST_LINE && !line.starts_with("-----"));
            for text in lines.chain([value.trim()]) {
                if kind == TextKind::Output || is_distinctive(text) {
                    literals.push((text.as_bytes().to_vec(), format!("the value of {name}")));
                }
            }
        }
        Self { literals, kind: Some(kind) }
    }

    /// Masks these texts and nothing else.
    pub fn only(literals: impl IntoIterator<Item = Vec<u8>>) -> Self {
        let literals = literals.into_iter().filter(|literal| !literal.is_empty());
        Self { literals: literals.map(|literal| (literal, String::new())).collect(), kind: None }
    }

    /// The texts that it masks wherever they occur.
    pub fn literals(&self) -> impl Iterator<Item = &[u8]> {
        self.literals.iter().map(|(literal, _)| &literal[..])
    }

    /// A quick test of JSON as serde_json writes it. If this is false, no string in it has a
    /// secret.
    pub fn suspects(&self, json: &str) -> bool {
        let json = json.as_bytes();
        let is_escaped = |byte: &u8| matches!(byte, b'"' | b'\\' | ..0x20);
        let occurs = |part: &[u8]| memmem::find(json, part).is_some();
        self.literals.iter().any(|(literal, _)| literal.split(is_escaped).all(occurs))
            || self.kind == Some(TextKind::Output) && commands::has_marker(json)
            || self.kind.is_some_and(|kind| shapes::has_marker(json, kind))
            // Every imported card has a field called `key`.
            || self.kind.is_some() && json.split_str(r#","key":"#).any(settings::has_marker)
    }

    /// Where the secrets are, and what each is called. They are in no order, and may overlap.
    pub(super) fn find(&self, text: &[u8]) -> Vec<(Range<usize>, &str)> {
        let mut found = Vec::new();
        for (literal, what) in &self.literals {
            let spans = memmem::find_iter(text, literal).map(|at| at..at + literal.len());
            found.extend(spans.map(|span| (span, what.as_str())));
        }
        if let Some(kind) = self.kind {
            found.extend(shapes::find(text, kind));
            found.extend(settings::find(text, kind).into_iter().map(|span| (span, PASSWORD)));
        }
        if self.kind == Some(TextKind::Output) {
            found.extend(commands::find(text).into_iter().map(|span| (span, PASSWORD)));
        }
        found.retain(|(span, _)| text[span.clone()] != *MASK.as_bytes());
        found
    }

    /// The `part` of `text` with its secrets masked, even those that reach beyond it. `None` if it
    /// has none.
    pub fn mask_part(&self, text: &[u8], part: Range<usize>) -> Option<Vec<u8>> {
        replace(text, part, self.find(text), &mut Masked::new())
    }

    pub fn mask(&self, text: &[u8]) -> Option<Vec<u8>> {
        self.mask_part(text, 0..text.len())
    }

    pub fn mask_str(&self, text: &str) -> String {
        self.mask_noting(text, &mut Masked::new()).unwrap_or_else(|| text.to_owned())
    }

    /// The masked text, if it has a secret. Adds what that was to `masked`.
    pub fn mask_noting(&self, text: &str, masked: &mut Masked) -> Option<String> {
        let text = text.as_bytes();
        let replaced = replace(text, 0..text.len(), self.find(text), masked)?;
        Some(String::from_utf8_lossy(&replaced).into_owned())
    }

    /// Masks an event, and returns what it masked. Labels and globs are left alone, except by
    /// [`Self::only`].
    pub fn mask_event(&self, event: &mut Value) -> Masked {
        let mut masked = Masked::new();
        let mask = |text: &mut String| {
            if let Some(replaced) = self.mask_noting(text, &mut masked) {
                *text = replaced;
            }
        };
        match self.kind {
            Some(_) => strings::visit_prose(event, mask),
            None => strings::visit_text(event, mask),
        }
        masked
    }
}

/// The `part` of `text` with one mask for each stretch that `secrets` cover. None if they cover
/// nothing of it. Adds what they are called to `masked`.
pub(super) fn replace(
    text: &[u8],
    part: Range<usize>,
    mut secrets: Vec<(Range<usize>, &str)>,
    masked: &mut Masked,
) -> Option<Vec<u8>> {
    secrets.retain(|(span, _)| span.end > part.start && span.start < part.end);
    if secrets.is_empty() {
        return None;
    }
    secrets.sort_by_key(|(span, _)| span.start);
    secrets.dedup_by(|(next, _), (kept, _)| {
        let overlaps = next.start <= kept.end;
        if overlaps {
            kept.end = kept.end.max(next.end);
        }
        overlaps
    });
    let mut replaced = Vec::new();
    let mut copied = part.start;
    for (span, what) in secrets {
        replaced.extend_from_slice(&text[copied..span.start.max(copied)]);
        replaced.extend_from_slice(MASK.as_bytes());
        copied = span.end.min(part.end);
        masked.insert(what.to_owned());
    }
    replaced.extend_from_slice(&text[copied..part.end]);
    Some(replaced)
}
