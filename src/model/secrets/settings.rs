//! Secrets that follow their names, as JSON, YAML, TOML, headers, query strings, connection strings
//! and shells write them: `"password": "x"`, `X-Api-Key: x`, `Pwd=x;`, `--token=x`.

use std::ops::Range;

use bstr::ByteSlice;

use super::kind::TextKind;
use super::names::{MARKERS, Secrecy, secrecy};
use super::values::{is_reference, is_words, looks_secret};

/// A longer name or value is not looked at to its end, so that the search takes linear time.
const LONGEST_NAME: usize = 80;
const LONGEST_VALUE: usize = 4096;

/// A name and its value, in a text.
struct Setting<'a> {
    name: &'a str,
    value: Range<usize>,
    /// The value is in quotes, or follows `=` directly. Otherwise this may be a sentence or code.
    is_literal: bool,
    /// Nothing follows the value on its line.
    ends_line: bool,
}

pub fn has_marker(text: &[u8]) -> bool {
    let lower = text.to_ascii_lowercase();
    MARKERS.iter().any(|marker| lower.contains_str(marker))
}

/// The values in `text` that their names give away.
pub fn find(text: &[u8], kind: TextKind) -> Vec<Range<usize>> {
    let mut spans: Vec<Range<usize>> = Vec::new();
    for sign in memchr::memchr2_iter(b':', b'=', text) {
        if spans.last().is_some_and(|last| sign < last.end) {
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
    match (kind, secrecy) {
        (TextKind::Output, Secrecy::Certain) => {
            setting.is_literal || !is_code && (setting.ends_line || !is_words(value))
        }
        (TextKind::Output, _) if is_vague => is_odd && is_generated(value),
        (TextKind::Output, Secrecy::Possible) => is_odd && value.len() >= 6,
        (TextKind::Prose, Secrecy::Certain) => is_odd && is_password_like(value),
        (TextKind::Prose, _) if is_token => is_odd && is_password_like(value),
        (TextKind::Prose, Secrecy::Possible) => is_odd && is_generated(value),
    }
}

/// Whether a value has letters and digits, and none of the marks of code or of Markdown.
fn is_password_like(value: &str) -> bool {
    value.len() >= 6
        && value.is_ascii()
        && value.contains(|c: char| c.is_ascii_digit())
        && value.contains(|c: char| c.is_ascii_alphabetic())
        && !value.contains(['(', '<', '[', '{', '`', '|', ':'])
}

/// Whether a value has a long run in which letters and digits take turns, as no name or hash
/// that people quote has. Hashes are hexadecimal.
fn is_generated(value: &str) -> bool {
    value.split(|c: char| !c.is_ascii_alphanumeric()).any(|run| {
        let pairs = run.as_bytes().windows(2);
        let turns = pairs.filter(|pair| pair[0].is_ascii_digit() != pair[1].is_ascii_digit());
        run.len() >= 12 && turns.count() >= 3 && !run.bytes().all(|byte| byte.is_ascii_hexdigit())
    })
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

/// The value after the `:` or `=` at `sign`.
fn read_value<'a>(text: &[u8], name: &'a str, sign: usize) -> Option<Setting<'a>> {
    let after_sign = match &text[sign..] {
        // A path such as `token::tests`, or a comparison.
        [b':', b':', ..] | [b'=', b'=', ..] => return None,
        [b':', b'=', ..] | [b'=', b'>', ..] => sign + 2,
        _ => sign + 1,
    };
    let start = after_sign + padding_length(&text[after_sign..]);
    let rest = &text[start..text.len().min(start + LONGEST_VALUE)];
    if let Some(inside) = quoted(rest) {
        let value = start + inside.start..start + inside.end;
        return Some(Setting { name, value, is_literal: true, ends_line: false });
    }
    let is_assigned = text[sign] == b'=' && start == sign + 1;
    let name_start = sign.saturating_sub(name.len() + 1);
    let is_in_query = is_assigned && b"?&".contains(&text[name_start]);
    let length = bare_length(rest, is_in_query);
    let ends_line = matches!(rest[length..], [] | [b'\r' | b'\n', ..] | [b'\\', b'n', ..]);
    Some(Setting { name, value: start..start + length, is_literal: is_assigned, ends_line })
}

/// What is inside the quotes that `rest` begins with. In JSON inside JSON, a quote is `\"`.
fn quoted(rest: &[u8]) -> Option<Range<usize>> {
    /// What languages print before a string's quote.
    const OPENINGS: [&str; 5] = ["Some(", "String(", "[", "b", "u"];
    let start =
        OPENINGS.iter().find(|opening| rest.starts_with_str(opening)).map_or(0, |it| it.len());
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
