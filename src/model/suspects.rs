//! What a secret may have been, where all that is known is a stretch of text that had it.

use std::collections::HashSet;

use bstr::ByteSlice;

use super::masked::MASK;
use super::redaction::SHORTEST;

/// Of a longer word, this many bytes in a row count. The secret may be only a part of it.
const LONGEST: usize = 6;

/// The pieces of some stretches, of which any secret in them has at least one.
///
/// `pin: a-1-b hunter2` gives `pin:`, `a-1-`, `-1-b`, `hunter`, `unter2` and a few more. So that
/// no ending of a word counts by itself, a short piece begins and ends where a word does.
#[derive(Default)]
pub struct Suspects(HashSet<Vec<u8>>);

impl Suspects {
    pub fn add(&mut self, stretch: &[u8]) {
        for text in stretch.split_str(MASK) {
            let is_word = |at: usize| text.get(at).is_some_and(u8::is_ascii_alphanumeric);
            let is_edge = |at: usize| at == 0 || !is_word(at - 1) || !is_word(at);
            for start in (0..text.len()).filter(|&at| !text[at].is_ascii_whitespace()) {
                let is_end = |&end: &usize| {
                    end == start + LONGEST
                        || is_edge(start) && is_edge(end) && !text[end - 1].is_ascii_whitespace()
                };
                let end = (start + SHORTEST..=text.len().min(start + LONGEST)).find(is_end);
                if let Some(end) = end
                    && (is_edge(start) || (start..end).all(is_word))
                {
                    self.0.insert(text[start..end].to_vec());
                }
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn are_in(&self, text: &[u8]) -> bool {
        let has_piece = |text: &[u8]| {
            (SHORTEST..=LONGEST)
                .flat_map(|length| text.windows(length))
                .any(|it| self.0.contains(it))
        };
        !self.is_empty() && text.split_str(MASK).any(has_piece)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_secret_in_a_stretch_is_found_and_other_words_are_not() {
        let mut suspects = Suspects::default();
        suspects.add("Testing a-1-b, mysql -phunter2 [redacted] 密码是 pin=4711".as_bytes());
        for text in ["Try a-1-b.", "not hunter2", "x4711x", "旧密码"] {
            assert!(suspects.are_in(text.as_bytes()), "{text}");
        }
        for text in ["Sorting a list", "[redacted]", "pin 1"] {
            assert!(!suspects.are_in(text.as_bytes()), "{text}");
        }
    }
}
