//! Wording that several layers share.

use super::Seconds;

/// Whether a character could steer a terminal or reorder the text around it.
pub fn is_unsafe(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The text, with a space for each unsafe character but line ends and tabs.
pub fn printable(text: &str) -> String {
    text.replace("\r\n", "\n").replace(|c| is_unsafe(c) && !matches!(c, '\n' | '\t'), " ")
}

/// One line, with each unsafe character but tabs spelled out: `^[` or `<U+202E>`.
pub fn visible(line: &str) -> String {
    let mut shown = String::with_capacity(line.len());
    for c in line.chars() {
        match c {
            c if c == '\t' || !is_unsafe(c) => shown.push(c),
            c if c.is_ascii() => shown.extend(['^', char::from(c as u8 ^ 0x40)]),
            c => shown += &format!("<U+{:04X}>", u32::from(c)),
        }
    }
    shown
}

/// The text's words, with one space between them.
pub fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// At most the first `bytes` of the text.
pub fn head(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// At most the last `bytes` of the text.
pub fn tail(text: &str, bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..]
}

/// At most `bytes` of the text, ending in an ellipsis if there was more.
pub fn cut(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        return text.to_owned();
    }
    format!("{}…", head(text, bytes.saturating_sub('…'.len_utf8())))
}

/// The most that [`brief`] returns.
pub const BRIEF_BYTES: usize = 200;

/// Somebody's text, cut to fit in a message.
pub fn brief(text: &str) -> String {
    cut(&one_line(&printable(text)), BRIEF_BYTES)
}

/// The text on one line, in which a forge finds no mention, issue, link or directive such as
/// `[skip ci]`. A zero-width space follows the first character of each.
pub fn inert(text: &str) -> String {
    let text = text.replace(is_unsafe, " ");
    let lower = text.to_ascii_lowercase();
    let mut inert = String::new();
    for (at, c) in text.char_indices() {
        let is_sign = matches!(
            lower.as_bytes()[at..],
            [b'@' | b'#' | b'[', ..]
                | [b'!', b'0'..=b'9', ..]
                | [b':', b'/', ..]
                | [b'g', b'h', b'-', b'0'..=b'9', ..]
                | [b'w', b'w', b'w', b'.', ..]
                | [b'n', b'o', b'_', b'c', b'i', b'*', ..]
        );
        inert.push(c);
        if is_sign {
            inert.push('\u{200b}');
        }
    }
    inert
}

/// As [`inert`], and with no Markdown either, even at the start of a list item.
pub fn markdown(text: &str) -> String {
    let text = inert(text.trim_start());
    let number = text.bytes().take_while(u8::is_ascii_digit).count();
    let mut escaped = String::new();
    for (at, c) in text.char_indices() {
        let opens_block = match number {
            0 => at == 0 && "-+".contains(c),
            _ => at == number && ".)".contains(c),
        };
        if opens_block || "\\`*_[]<>|~&$@#".contains(c) {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

/// A Markdown fence that the text cannot close.
pub fn fence(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(longest.max(2) + 1)
}

/// "1 card", "2 cards".
pub fn count(n: usize, noun: &str) -> String {
    format!("{n} {noun}{}", if n == 1 { "" } else { "s" })
}

/// "3h59m", where rounding down to hours would mislead.
pub fn duration(span: Seconds) -> String {
    match span.0 {
        seconds @ 3600..172_800 if seconds % 3600 >= 60 => {
            format!("{}h{:02}m", seconds / 3600, seconds % 3600 / 60)
        }
        _ => span.to_string(),
    }
}

/// The first few items, and how many were left out.
pub fn some_of<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    const SHOWN: usize = 5;
    let mut items = items.into_iter();
    let shown: Vec<_> = items.by_ref().take(SHOWN).map(|item| item.to_string()).collect();
    match items.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// "A waits, through B and C, for itself"
pub fn cycle_in_words<T: std::fmt::Display>(cycle: &[T]) -> String {
    match cycle {
        [only] => format!("{only} waits for itself"),
        [first, rest @ ..] => format!("{first} waits, through {}, for itself", some_of(rest)),
        [] => String::new(),
    }
}

/// The text as `search` compares it.
pub fn searchable(text: &str) -> String {
    text.to_lowercase()
}

/// Declares an enum of plain words, with each word's one spelling for JSON, people and arguments.
macro_rules! words {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $word:literal,)+ }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize)]
        pub enum $name {
            $($(#[$doc])* #[serde(rename = $word)] $variant,)+
        }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $word,)+
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl std::str::FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> std::result::Result<Self, String> {
                let found = Self::ALL.iter().find(|word| word.as_str().eq_ignore_ascii_case(text));
                found.copied().ok_or_else(|| format!("expected one of {}", [$($word),+].join(", ")))
            }
        }
    };
}
pub(crate) use words;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_a_forge_acts_on_is_broken_up() {
        let shown = |text| inert(text).replace('\u{200b}', "·");
        assert_eq!(
            shown("[Skip CI] ***NO_CI*** @ana #1 !2 Gh-3 WWW.a.org ftp://b"),
            "[·Skip CI] ***N·O_CI*** @·ana #·1 !·2 G·h-3 W·WW.a.org ftp:·//b"
        );
        assert_eq!(shown("A high-level fix: wow!\nÉ"), "A high-level fix: wow! É");
    }

    #[test]
    fn text_opens_no_markdown_block() {
        let escaped = ["- a - b", "12. *c*.", "    d", "2 of 3."].map(markdown);
        assert_eq!(escaped, [r"\- a - b", r"12\. \*c\*.", "d", "2 of 3."]);
    }
}
