//! Comparing two copies of a text, either of which may have had secrets blanked.
//!
//! Nothing records what a redaction blanked, since that would give the secret away. So a clone
//! learns it by comparing its own copy with the blanked one.

use std::collections::BTreeSet;

use bstr::ByteSlice;

use super::masked::{MASK, masked_parts};

/// A shorter text would blank parts of ordinary words.
pub const SHORTEST: usize = 4;

/// The text with all that either copy has blanked. `None` if they differ in any other way.
///
/// `one [redacted] beta` and `one alpha [redacted]` give `one [redacted] [redacted]`.
pub fn combine(one: &[u8], other: &[u8]) -> Option<Vec<u8>> {
    if masked_parts(one, other).is_some() {
        return Some(other.to_vec());
    }
    if masked_parts(other, one).is_some() {
        return Some(one.to_vec());
    }
    if !one.contains_str(MASK) || !other.contains_str(MASK) {
        return None;
    }
    interleave(one, other).or_else(|| blank_the_middle(one, other))
}

/// Combines two copies whose masks coincide or are apart.
fn interleave(mut one: &[u8], mut other: &[u8]) -> Option<Vec<u8>> {
    let mask = MASK.as_bytes();
    let mut combined = Vec::new();
    while !one.is_empty() || !other.is_empty() {
        let (next, one_length, other_length) =
            match (one.strip_prefix(mask), other.strip_prefix(mask)) {
                (Some(_), Some(_)) => (mask, mask.len(), mask.len()),
                (Some(after), None) => (mask, mask.len(), secret_length(other, after)?),
                (None, Some(after)) => (mask, secret_length(one, after)?, mask.len()),
                (None, None) if one.first() == other.first() => (&one[..1], 1, 1),
                (None, None) => return None,
            };
        combined.extend_from_slice(next);
        one = &one[one_length..];
        other = &other[other_length..];
    }
    Some(combined)
}

/// The length of the secret with which `text` begins. `after` is what follows its mask in the other
/// copy.
fn secret_length(text: &[u8], after: &[u8]) -> Option<usize> {
    let visible = before_masks(text);
    if after.is_empty() {
        return Some(visible.len());
    }
    let next = before_masks(after);
    let is_end = |&length: &usize| {
        let rest = &visible[length..];
        // A mask of `text` may cut what follows short.
        rest.starts_with(next) || visible.len() < text.len() && next.starts_with(rest)
    };
    (1..=visible.len()).find(is_end)
}

/// Keeps only what comes before and after every mask of both copies.
fn blank_the_middle(one: &[u8], other: &[u8]) -> Option<Vec<u8>> {
    let mut starts = [one, other].map(before_masks);
    let mut ends = [one, other].map(|text| text.rsplit_once_str(MASK).map_or(text, |(_, end)| end));
    starts.sort_by_key(|start| start.len());
    ends.sort_by_key(|end| end.len());
    let agree = starts[1].starts_with(starts[0]) && ends[1].ends_with(ends[0]);
    agree.then(|| [starts[0], MASK.as_bytes(), ends[0]].concat())
}

fn before_masks(text: &[u8]) -> &[u8] {
    text.split_once_str(MASK).map_or(text, |(start, _)| start)
}

/// The secrets that were blanked in `original` to give `blanked`, where that is certain.
pub fn blanked_secrets<'a>(original: &'a [u8], blanked: &[u8]) -> Vec<&'a [u8]> {
    let mut secrets = match only_secret(original, blanked) {
        Some(secret) => vec![secret],
        None => masked_parts(original, blanked).unwrap_or_default(),
    };
    // `open sesame now please` may have been two secrets in three ways.
    let mut separators: Vec<_> = blanked.split_str(MASK).skip(1).collect();
    separators.pop();
    let is_inside = |separator: &&[u8]| secrets.iter().any(|secret| secret.contains_str(separator));
    if secrets.len() > 1 && separators.iter().any(is_inside) {
        return Vec::new();
    }
    secrets.retain(|secret| secret.len() >= SHORTEST);
    secrets
}

/// The one secret that explains every new mask, if there is one.
fn only_secret<'a>(original: &'a [u8], blanked: &[u8]) -> Option<&'a [u8]> {
    let masks = |text: &[u8]| text.find_iter(MASK).count();
    let added = masks(blanked).checked_sub(masks(original))?;
    let removed = (original.len() + added * MASK.len()).checked_sub(blanked.len())?;
    let length = removed.checked_div(added).filter(|&length| length > 0)?;
    let is_new = |&at: &usize| !original.get(at..).is_some_and(|rest| rest.starts_with_str(MASK));
    let start = blanked.find_iter(MASK).find(is_new)?;
    let secret = original.get(start..start + length)?;
    (original.replace(secret, MASK) == blanked).then_some(secret)
}

/// The part of `original` from the first mask of `blanked` to its last.
pub fn blanked_stretch<'a>(original: &'a [u8], blanked: &[u8]) -> &'a [u8] {
    let end = blanked.rsplit_once_str(MASK).map_or(&[][..], |(_, end)| end);
    let rest = original.strip_prefix(before_masks(blanked)).unwrap_or(original);
    rest.strip_suffix(end).unwrap_or(rest)
}

/// Whether a shell's quoting may have added the byte.
pub fn is_quoting(byte: &u8) -> bool {
    b"'\"\\".contains(byte)
}

/// Each stretch of a command line that is `secret` but for added quotes and backslashes.
pub fn quoted_spellings<'a>(line: &'a [u8], secret: &[u8]) -> Vec<&'a [u8]> {
    let spelling_at = |start: usize| {
        let mut end = start;
        for wanted in secret {
            end += line[end..].iter().position(|byte| byte == wanted || !is_quoting(byte))?;
            if line[end] != *wanted {
                return None;
            }
            end += 1;
        }
        Some(&line[start..end])
    };
    (0..line.len()).filter(|&at| line.get(at) == secret.first()).filter_map(spelling_at).collect()
}

/// The word that another tool replaced in `original` to give `scrubbed`, if it was only one. Such a
/// tool also gives commit ids their new values, and those are no secrets.
pub fn replaced_word<'a>(original: &'a [u8], scrubbed: &[u8]) -> Option<&'a [u8]> {
    fn words(text: &[u8]) -> BTreeSet<&[u8]> {
        text.split(|byte| byte.is_ascii_whitespace() || b"\"'`=:,;()".contains(byte)).collect()
    }
    let before = words(original);
    let after = words(scrubbed);
    let mut gone: Vec<_> = before.iter().copied().filter(|word| !after.contains(word)).collect();
    for new in after.iter().filter(|word| !before.contains(*word)) {
        if let Some(at) = gone.iter().position(|old| without_ids(old) == without_ids(new)) {
            gone.remove(at);
        }
    }
    match gone[..] {
        [word] if word.len() >= SHORTEST => Some(word),
        _ => None,
    }
}

/// The word with zeros in place of whatever looks like a commit's id.
fn without_ids(word: &[u8]) -> Vec<u8> {
    const SHORTEST_ID: usize = 7;
    let mut word = word.to_vec();
    for run in word.split_mut(|byte| !byte.is_ascii_hexdigit()) {
        // One repeated digit is a placeholder.
        if run.len() >= SHORTEST_ID && run.iter().any(|&digit| digit != run[0]) {
            run.fill(0);
        }
    }
    word
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `#` stands for a mask.
    fn text(short: &str) -> Vec<u8> {
        short.replace('#', MASK).into_bytes()
    }

    #[test]
    fn two_redactions_of_one_text_add_up() {
        let cases = [
            ("a secret b", "a # b", Some("a # b")),
            ("one # two beta", "one alpha two #", Some("one # two #")),
            ("# beta-secret", "alpha-secret #", Some("# #")),
            ("#beta", "alpha#", Some("##")),
            ("# # x beta y", "# alpha x # y", Some("# # x # y")),
            ("beta # beta #.", "# alpha # alpha.", Some("# # # #.")),
            ("#", "a # b", Some("#")),
            ("a #-two b", "a one-# b", Some("a #-# b")),
            ("a #x# b #", "a #y b c", Some("a #")),
            ("a # b", "a secret c", None),
            ("a # b", "z # b", None),
            ("a", "b", None),
        ];
        for (one, other, expected) in cases {
            assert_eq!(combine(&text(one), &text(other)), expected.map(text), "{one} | {other}");
            assert_eq!(combine(&text(other), &text(one)), expected.map(text), "{other} | {one}");
        }
    }

    #[test]
    fn a_secret_is_learnt_only_where_it_is_certain() {
        let cases: [(_, _, &[&str]); 6] = [
            ("a open sesame b", "a # b", &["open sesame"]),
            ("open sesame open sesame", "# #", &["open sesame"]),
            ("# and alpha, beta", "# and #, #", &["alpha", "beta"]),
            ("open sesame now please", "# #", &[]),
            ("a b c", "a # c", &[]),
            ("same", "same", &[]),
        ];
        for (original, blanked, expected) in cases {
            let expected: Vec<_> = expected.iter().map(|secret| secret.as_bytes()).collect();
            assert_eq!(blanked_secrets(&text(original), &text(blanked)), expected, "{original}");
        }
    }

    #[test]
    fn another_tools_replacement_is_learnt_if_it_was_one_word() {
        assert_eq!(replaced_word(b"k=hunter2, hunter2", b"k=***, ***"), Some(&b"hunter2"[..]));
        assert_eq!(replaced_word(b"Fix the login", b"***"), None);
        assert_eq!(replaced_word(b"Fixed in 1a2b3c4.", b"Fixed in 9f8e7d6."), None);
        assert_eq!(replaced_word(b"1a2b3c4 hunter2", b"9f8e7d6 ***"), Some(&b"hunter2"[..]));
        assert_eq!(replaced_word(b"key 1a2b3c4", b"key 0000000"), Some(&b"1a2b3c4"[..]));
    }
}
