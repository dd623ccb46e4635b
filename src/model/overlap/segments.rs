//! Globs taken apart into segments, so that two can be compared with each other.
//!
//! `globset` compares a glob only with a path, and keeps its parser private. This reads the same syntax.

use std::ops::RangeInclusive;

use crate::model::limits;

/// How many patterns the braces of one glob are expanded into, at most.
const MOST_EXPANSIONS: usize = 64;

/// The characters that give a glob a meaning other than its text.
pub const SPECIAL: [char; 4] = ['*', '?', '[', '{'];

/// A part of a pattern between two slashes.
pub enum Segment {
    /// `**`
    AnyFolders,
    Name(Name),
}

/// A pattern for the name of one file or folder.
pub struct Name(Vec<Token>);

/// Like `globset`, this matches bytes and not characters.
#[derive(Clone, PartialEq)]
enum Token {
    /// `*`
    Star,
    Byte(u8),
    /// `[a-z]` or `[!a-z]`. A `?` is a negated class with no ranges.
    Class {
        is_negated: bool,
        ranges: Vec<RangeInclusive<u8>>,
    },
}

impl Token {
    fn matches(&self, byte: u8) -> bool {
        match self {
            Self::Star => true,
            Self::Byte(own) => *own == byte,
            Self::Class { is_negated, ranges } => {
                ranges.iter().any(|range| range.contains(&byte)) != *is_negated
            }
        }
    }

    fn intersects(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Byte(byte), token) | (token, Self::Byte(byte)) => token.matches(*byte),
            _ => (0..=u8::MAX).any(|byte| self.matches(byte) && other.matches(byte)),
        }
    }
}

impl Name {
    pub fn has_star(&self) -> bool {
        self.0.contains(&Token::Star)
    }

    pub fn looks_like_a_file(&self) -> bool {
        self.0.contains(&Token::Byte(b'.'))
    }

    /// Whether some text matches both.
    pub fn intersects(&self, other: &Self) -> bool {
        let (ours, theirs) = (&self.0[..], &other.0[..]);
        let agree = |(one, other): (&Token, &Token)| one.intersects(other);
        match (self.has_star(), other.has_star()) {
            (false, false) => ours.len() == theirs.len() && ours.iter().zip(theirs).all(agree),
            (true, false) => fits(ours, theirs),
            (false, true) => fits(theirs, ours),
            // The stars can take whatever the other needs in the middle, so only the ends can clash.
            (true, true) => {
                let is_fixed = |pair: &(&Token, &Token)| ![pair.0, pair.1].contains(&&Token::Star);
                let beginnings = ours.iter().zip(theirs).take_while(is_fixed);
                let endings = ours.iter().rev().zip(theirs.iter().rev()).take_while(is_fixed);
                beginnings.chain(endings).all(agree)
            }
        }
    }
}

/// Whether tokens with a star can match a text that `fixed`, which has no star, also matches.
fn fits(starred: &[Token], fixed: &[Token]) -> bool {
    // At index `i`, whether the tokens so far can match the first `i` of `fixed`.
    let mut reached = vec![false; fixed.len() + 1];
    reached[0] = true;
    for token in starred {
        if *token == Token::Star {
            for i in 0..fixed.len() {
                reached[i + 1] |= reached[i];
            }
        } else {
            for i in (0..fixed.len()).rev() {
                reached[i + 1] = reached[i] && token.intersects(&fixed[i]);
            }
            reached[0] = false;
        }
    }
    reached[fixed.len()]
}

/// The patterns that a glob stands for, one for each choice in its braces. Each ends in `**`, unless
/// its last name looks like a file's.
///
/// A glob that is too intricate to take apart counts as the whole folder in which it begins.
pub fn parse(glob: &str) -> Vec<Vec<Segment>> {
    parse_exactly(glob).unwrap_or_else(|| {
        let plain_names = glob.split('/').take_while(|name| !name.contains(SPECIAL));
        let names = plain_names.map(|name| Name(name.bytes().map(Token::Byte).collect()));
        vec![names.map(Segment::Name).chain([Segment::AnyFolders]).collect()]
    })
}

fn parse_exactly(glob: &str) -> Option<Vec<Vec<Segment>>> {
    // Another clone may have stored any text, and braces are expanded by recursion. The normal form
    // of a valid pattern is never this long.
    if glob.len() > 4 * limits::WORD {
        return None;
    }
    let mut patterns = Vec::new();
    for tokens in expand(&mut glob.as_bytes(), false)? {
        let mut segments = Vec::new();
        for name in tokens.split(|token| *token == Token::Byte(b'/')) {
            let has_double_star = name.windows(2).any(|pair| pair == [Token::Star, Token::Star]);
            if has_double_star && name.len() == 2 {
                segments.push(Segment::AnyFolders);
            } else if has_double_star && glob.contains('{') {
                // At the edge of braces, as in `a{**/b,c}`, it crosses folders even inside a name.
                return None;
            } else {
                segments.push(Segment::Name(Name(name.to_vec())));
            }
        }
        if matches!(segments.last(), Some(Segment::Name(name)) if !name.looks_like_a_file()) {
            segments.push(Segment::AnyFolders);
        }
        segments.dedup_by(|a, b| matches!((a, b), (Segment::AnyFolders, Segment::AnyFolders)));
        patterns.push(segments);
    }
    Some(patterns)
}

/// Takes tokens off the front of `rest`, up to its end or, in braces, to the end of one alternative.
/// Returns one list of tokens for each choice in the braces that it passes.
fn expand(rest: &mut &[u8], is_in_braces: bool) -> Option<Vec<Vec<Token>>> {
    let mut expansions = vec![Vec::new()];
    while !(is_in_braces && matches!(rest.first(), Some(b',' | b'}')))
        && let Some(&byte) = rest.split_off_first()
    {
        let token = match byte {
            b'{' => {
                let alternatives = alternatives(rest)?;
                if expansions.len() * alternatives.len() > MOST_EXPANSIONS {
                    return None;
                }
                let mut longer = Vec::new();
                for start in &expansions {
                    longer.extend(alternatives.iter().map(|end| [&start[..], end].concat()));
                }
                expansions = longer;
                continue;
            }
            b'*' => Token::Star,
            b'?' => Token::Class { is_negated: true, ranges: Vec::new() },
            b'[' => class(rest)?,
            _ => Token::Byte(byte),
        };
        for tokens in &mut expansions {
            tokens.push(token.clone());
        }
    }
    Some(expansions)
}

/// Takes the alternatives after a `{` off the front of `rest`, and the closing `}`.
fn alternatives(rest: &mut &[u8]) -> Option<Vec<Vec<Token>>> {
    let mut alternatives = Vec::new();
    loop {
        alternatives.extend(expand(rest, true)?);
        if *rest.split_off_first()? == b'}' {
            break;
        }
    }
    // Like `globset`, this ignores empty alternatives unless there are no others.
    alternatives.retain(|tokens| !tokens.is_empty());
    Some(if alternatives.is_empty() { vec![Vec::new()] } else { alternatives })
}

/// Takes a class after its `[` off the front of `rest`. `None` for one that is not closed, or that has
/// a named set such as `[:alpha:]` or anything but ASCII.
fn class(rest: &mut &[u8]) -> Option<Token> {
    let is_negated = matches!(rest.first(), Some(b'!' | b'^'));
    if is_negated {
        rest.split_off_first();
    }
    let mut ranges: Vec<RangeInclusive<u8>> = Vec::new();
    loop {
        let byte = *rest.split_off_first()?;
        let next = rest.first().copied();
        if !byte.is_ascii() || byte == b'[' && next == Some(b':') {
            return None;
        }
        // As the first member, `]` and `-` stand for themselves. So does `-` as the last.
        match (byte, ranges.last_mut()) {
            (b']', Some(_)) => return Some(Token::Class { is_negated, ranges }),
            (b'-', Some(range)) if next != Some(b']') => {
                let end = *rest.split_off_first().filter(|end| end.is_ascii())?;
                *range = *range.start()..=end;
            }
            _ => ranges.push(byte..=byte),
        }
    }
}
