//! Secrets that follow their names, as JSON, YAML, TOML, headers, query strings, connection strings
//! and shells write them: `"password": "x"`, `X-Api-Key: x`, `Pwd=x;`, `--token=x`,
//! `("password", "x")`.

use std::ops::Range;

use bstr::ByteSlice;

use super::generated::{is_generated, is_hexadecimal_key};
use super::kind::TextKind;
use super::names::{MARKERS, Secrecy, secrecy};
use super::values::{is_reference, is_words, looks_secret};
use crate::model::masked::MASK;

/// A longer name or value is not looked at to its end, so that the search takes linear time.
const LONGEST_NAME: usize = 80;
const LONGEST_VALUE: usize = 4096;

/// A name and its value, in a text.
struct Setting<'a> {
    name: &'a str,
    value: Range<usize>,
    /// The value is in quotes, or follows `=` directly. Otherwise this may be a sentence or code.
    is_literal: bool,
    /// Nothing follows the value on its line, or in the quotes around the setting.
    ends_line: bool,
}

pub fn has_marker(text: &[u8]) -> bool {
    let lower = text.to_ascii_lowercase();
    MARKERS.iter().any(|marker| lower.contains_str(marker))
}

/// The values in `text` that their names give away.
pub fn find(text: &[u8], kind: TextKind) -> Vec<Range<usize>> {
    let mut spans: Vec<Range<usize>> = Vec::new();
    for sign in memchr::memchr3_iter(b':', b'=', b',', text) {
        let is_plain_comma = text[sign] == b',' && !matches!(text[..sign], [.., b'"' | b'\'']);
        if is_plain_comma || spans.last().is_some_and(|last| sign < last.end) {
            continue;
        }
        let Some(name) = name_before(&text[..sign]).filter(|name| has_marker(name.as_bytes()))
        else {
            continue;
        };
        if let Some(secrecy) = secrecy(name)
            && let Some(setting) = read_value(text, name, sign)
            && is_secret(&setting, &text[setting.value.clone()].to_str_lossy(), secrecy, kind)
        {
            spans.push(setting.value);
        }
    }
    spans
}

fn is_secret(setting: &Setting<'_>, value: &str, secrecy: Secrecy, kind: TextKind) -> bool {
    const NO_VALUES: [&str; 7] = ["true", "false", "null", "none", "nil", "undefined", "string"];
    let name = setting.name.to_ascii_lowercase();
    let is_working_directory = name.ends_with("pwd") && value.starts_with('/');
    if value.len() < 3
        || is_reference(value)
        || is_working_directory
        || is_scheme(setting.name, value.as_bytes())
        || value.bytes().all(|byte| byte == b'*')
        || NO_VALUES.iter().any(|word| word.eq_ignore_ascii_case(value))
    {
        return false;
    }
    let is_one_word = !value.contains(char::is_whitespace);
    let is_whole_value = setting.ends_line && value.ends_with(char::is_alphanumeric);
    let is_code =
        !setting.is_literal && !is_whole_value && value.contains(['(', '<', '[', '{', '`', '|']);
    let is_odd = is_one_word && !is_code && looks_secret(value);
    // Go prints `--- PASS: TestSha256`, and most things that are called `key` are none.
    let is_vague = setting.name == "PASS" && !setting.is_literal || name == "key";
    let is_token = setting.is_literal && name.trim_start_matches('-') == "token";
    // The marks of code and of Markdown.
    let has_marks = value.contains(['(', '<', '[', '{', '`', '|', ':']);
    let is_key = || is_odd && !has_marks && (is_generated(value, 8) || is_hexadecimal_key(value));
    match (kind, secrecy) {
        (TextKind::Output, Secrecy::Certain) => {
            setting.is_literal || !is_code && (setting.ends_line || !is_words(value))
        }
        (TextKind::Output, _) if is_vague => is_odd && is_generated(value, 12),
        (TextKind::Output, Secrecy::Possible) => is_odd && value.len() >= 6,
        (TextKind::Prose, Secrecy::Certain) => is_key(),
        (TextKind::Prose, _) if is_token => is_key(),
        (TextKind::Prose, Secrecy::Possible) => is_odd && is_generated(value, 12),
    }
}

/// Whether a word says what kind of credentials follow it in the header `name`.
fn is_scheme(name: &str, word: &[u8]) -> bool {
    const SCHEMES: &str =
        "api-key apikey basic bearer bot digest dpop key negotiate ntlm oauth ssws token";
    let schemes =
        if name.to_ascii_lowercase().ends_with("authorization") { SCHEMES } else { "bearer" };
    schemes.split(' ').any(|scheme| word.eq_ignore_ascii_case(scheme.as_bytes()))
}

/// The length of the scheme and the space that a value begins with, or 0.
fn scheme_length(name: &str, value: &[u8]) -> usize {
    value.find_byte(b' ').filter(|&end| is_scheme(name, &value[..end])).map_or(0, |end| end + 1)
}

/// The name that ends `before`, without its quotes.
fn name_before(before: &[u8]) -> Option<&str> {
    let before = &before[before.len().saturating_sub(LONGEST_NAME)..];
    let is_in_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-".contains(byte);
    let before = without_colour_at_end(before);
    let closing = before.iter().rev().take_while(|byte| b" \t\"'\\]".contains(byte)).count();
    let before = without_colour_at_end(&before[..before.len() - closing]);
    let mut start = before.len() - before.iter().rev().take_while(|byte| is_in_name(byte)).count();
    // An escaped line end ends in a letter, which is not the name's.
    if before[..start].ends_with(b"\\") && start < before.len() {
        start += 1;
    }
    str::from_utf8(&before[start..]).ok().filter(|name| !name.is_empty())
}

/// The length of the colour code that `text` begins with, such as `ESC[1;34m`.
fn colour_length(text: &[u8]) -> Option<usize> {
    let numbers = text.strip_prefix(b"\x1b[")?;
    let length = numbers.iter().take_while(|&&byte| byte.is_ascii_digit() || byte == b';').count();
    (numbers.get(length) == Some(&b'm')).then_some(length + 3)
}

fn without_colour_at_end(mut text: &[u8]) -> &[u8] {
    while let Some(at) = text.rfind_byte(0x1b)
        && colour_length(&text[at..]) == Some(text.len() - at)
    {
        text = &text[..at];
    }
    text
}

/// The length of the spaces and colour codes that `text` begins with.
fn padding_length(text: &[u8]) -> usize {
    let mut at = 0;
    loop {
        match (text.get(at), colour_length(&text[at..])) {
            (Some(b' ' | b'\t'), _) => at += 1,
            (_, Some(length)) => at += length,
            _ => return at,
        }
    }
}

/// The value after the `:`, `=` or `,` at `sign`.
fn read_value<'a>(text: &[u8], name: &'a str, sign: usize) -> Option<Setting<'a>> {
    let after_sign = match &text[sign..] {
        // A path such as `token::tests`, or a comparison.
        [b':', b':', ..] | [b'=', b'=', ..] => return None,
        [b':', b'=', ..] | [b'=', b'>', ..] => sign + 2,
        _ => sign + 1,
    };
    let mut start = after_sign + padding_length(&text[after_sign..]);
    let from = |start: usize| &text[start..text.len().min(start + LONGEST_VALUE)];
    if text[sign] == b':' {
        start += next_line_offset(from(start)).unwrap_or(0);
    }
    let is_pair = text[sign] == b',';
    let may_be_go = text[sign] == b':' && start == after_sign;
    let rest = from(start);
    if let Some(inside) = quoted(rest).or_else(|| go_list(rest).filter(|_| may_be_go)) {
        let scheme = scheme_length(name, &rest[inside.clone()]);
        // Two strings in a list may both be names, unlike those of a tuple.
        let is_literal = !is_pair || scheme > 0 || rest.get(inside.end + 1) == Some(&b')');
        let value = start + inside.start + scheme..start + inside.end;
        return Some(Setting { name, value, is_literal, ends_line: false });
    }
    if is_pair {
        return None;
    }
    let start = start + scheme_length(name, rest);
    let rest = from(start);
    let is_assigned = text[sign] == b'=' && start == sign + 1;
    let name_start = sign.saturating_sub(name.len() + 1);
    let is_in_query = is_assigned && b"?&".contains(&text[name_start]);
    let length = bare_length(rest, is_in_query);
    let ends_line = match &rest[length..] {
        [] | [b'\r' | b'\n', ..] | [b'\\', b'n' | b'"', ..] => true,
        [b'"' | b'\'', after @ ..] => !after.first().is_some_and(u8::is_ascii_alphanumeric),
        _ => false,
    };
    Some(Setting { name, value: start..start + length, is_literal: is_assigned, ends_line })
}

/// Where the value begins, if YAML has it indented on the line after the end that `rest` begins with.
fn next_line_offset(rest: &[u8]) -> Option<usize> {
    let next = rest.strip_prefix(b"\r").unwrap_or(rest).strip_prefix(b"\n")?;
    let indent = padding_length(next);
    let value = next[indent..].strip_prefix(b"- ").unwrap_or(&next[indent..]);
    let line = value.lines().next()?;
    let is_mapping = line.contains_str(": ") || line.ends_with(b":");
    (indent > 0 && !is_mapping).then_some(rest.len() - value.len())
}

/// What is inside the brackets that `rest` begins with, as in Go's `map[X-Api-Key:[x]]`.
fn go_list(rest: &[u8]) -> Option<Range<usize>> {
    let is_list = rest.starts_with(b"[") && !rest.starts_with_str(MASK);
    let inside = rest.strip_prefix(b"[").filter(|_| is_list)?;
    let length = inside.find_byteset(b"[]\n").filter(|&end| inside[end] == b']')?;
    Some(1..1 + length)
}

/// What is inside the quotes that `rest` begins with. In JSON inside JSON, a quote is `\"`.
fn quoted(rest: &[u8]) -> Option<Range<usize>> {
    /// What languages print before a string's quote.
    const OPENINGS: [&str; 6] = ["Some(", "String(", "[]string{", "[", "b", "u"];
    let opening = OPENINGS.iter().find(|opening| rest.starts_with_str(opening));
    let start = match opening {
        Some(&"[") => rest.len() - rest[1..].trim_ascii_start().len(),
        _ => opening.map_or(0, |opening| opening.len()),
    };
    let escapes = rest[start..].iter().take_while(|&&byte| byte == b'\\').count();
    let quote =
        rest.get(start..=start + escapes).filter(|quote| b"\"'".contains(&quote[escapes]))?;
    let start = start + quote.len();
    let mut at = start;
    while at < rest.len() && rest[at] != b'\n' && !rest[at..].starts_with(quote) {
        at += if rest[at] == b'\\' { 2 } else { 1 };
    }
    Some(start..at.min(rest.len()))
}

/// The length of the unquoted value that `rest` begins with.
fn bare_length(rest: &[u8], is_in_query: bool) -> usize {
    // In a connection string, braces protect a semicolon.
    if rest.starts_with(b"{")
        && let Some(end) = rest.lines().next().and_then(|line| line.find("};"))
    {
        return end + 1;
    }
    let is_end = |&at: &usize| match rest[at..] {
        [b'"' | b'\'' | b'`' | b';' | 0x1b, ..] | [b'\\', b'n' | b'r' | b'"', ..] => true,
        [b'&' | b'#', ..] => is_in_query,
        [byte, ..] => byte.is_ascii_whitespace(),
        [] => true,
    };
    let length = (0..rest.len()).find(is_end).unwrap_or(rest.len());
    // Punctuation after it belongs to the sentence or the structure around it.
    length - rest[..length].iter().rev().take_while(|byte| b",.)".contains(byte)).count()
}
