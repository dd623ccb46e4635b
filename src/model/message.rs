//! A board commit's message: a subject, events as JSON lines, and trailers.

use std::fmt::Write;

use serde::Deserialize;

use super::text::is_unsafe;
use super::{CardId, Event, EventId, Field, List, Sha, State};

/// The storage format that this version writes.
pub const FORMAT: u32 = 2;

/// What a commit's trailers say about the board as a whole.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, Deserialize)]
pub struct Trailers {
    /// The oldest format version that can still write.
    pub oldest_writer: u32,
    /// How many times the log has been rewritten by a redaction.
    pub epoch: u32,
}

impl Trailers {
    pub fn parse(message: &[u8]) -> Self {
        let mut trailers = Self::default();
        for line in message.trim_ascii_end().rsplit(|&byte| byte == b'\n') {
            let text = str::from_utf8(line).ok().filter(|line| !line.starts_with('{'));
            let Some((key, value)) = text.and_then(|line| line.split_once(": ")) else { break };
            match (key, value.trim().parse()) {
                ("Board-Oldest-Writer", Ok(version)) => trailers.oldest_writer = version,
                ("Board-Epoch", Ok(epoch)) => trailers.epoch = epoch,
                _ => {}
            }
        }
        trailers
    }

    /// The greater of each trailer: what applies to a board that has both commits.
    #[must_use]
    pub fn max(self, other: Self) -> Self {
        Self {
            oldest_writer: self.oldest_writer.max(other.oldest_writer),
            epoch: self.epoch.max(other.epoch),
        }
    }
}

/// The lines of a message that hold events.
pub fn event_lines(message: &[u8]) -> impl Iterator<Item = &[u8]> {
    message.split(|&byte| byte == b'\n').filter(|line| line.starts_with(b"{"))
}

/// The id on a line of the log, which need not be a valid event.
pub fn id_on(line: &[u8]) -> Option<EventId> {
    if !line.starts_with(b"{") {
        return None;
    }
    serde_json::from_slice::<Malformed>(line).ok()?.id
}

/// A quick test of a line or a message. If it is false, that has no `redact` event of ours.
pub fn may_have_redaction(text: &[u8]) -> bool {
    memchr::memmem::find(text, br#""kind":"redact""#).is_some()
}

/// A whole message. `subject` holds no user's text.
pub fn compose(
    subject: &str,
    lines: &[String],
    origin: Option<&Sha>,
    trailers: Trailers,
) -> String {
    let mut message = format!("{subject}\n\n");
    if !lines.is_empty() {
        message += &lines.join("\n");
        message += "\n\n";
    }
    if let Some(origin) = origin {
        message += &format!("Origin: {origin}\n");
    }
    message += &format!("Board-Format: {FORMAT}\n");
    let Trailers { oldest_writer, epoch } = trailers;
    if oldest_writer > 1 {
        message += &format!("Board-Oldest-Writer: {oldest_writer}\n");
    }
    if epoch > 0 {
        message += &format!("Board-Epoch: {epoch}\n");
    }
    message
}

/// JSON on one line, escaped so that a forge finds no mention, issue or link in it, and a terminal
/// no control sequence.
pub fn encode(value: &impl serde::Serialize) -> String {
    defuse(serde_json::to_string(value).expect("events have only string keys"))
}

/// Adds the escapes of [`encode`] to text that is JSON already.
pub fn defuse(json: String) -> String {
    let is_special = |byte: u8| matches!(byte, ..0x20 | b'@' | b'#' | 0x7f..);
    // Unlike `any`, a fold has no early exit, so the compiler can vectorise it.
    let has_special = json.bytes().fold(false, |found, byte| found | is_special(byte));
    if !has_special && !json.contains("://") {
        return json;
    }
    escape(&json, |c| matches!(c, '@' | '#')).replace("://", ":\\/\\/")
}

/// Escapes what JSON allows but a terminal would act on, and whatever `also` picks.
pub fn escape(json: &str, also: impl Fn(char) -> bool) -> String {
    let mut escaped = String::with_capacity(json.len());
    for c in json.chars() {
        if is_unsafe(c) || also(c) {
            let _ = write!(escaped, "\\u{:04x}", c as u32);
        } else {
            escaped.push(c);
        }
    }
    escaped
}

/// What can still be read of a line that is not a valid event.
#[derive(Debug, Default, Deserialize)]
pub struct Malformed {
    pub id: Option<EventId>,
    pub card: Option<CardId>,
}

/// Reads one line of the log. An event that uses a later version's field, list or state reads as
/// [`Action::Unknown`](super::Action::Unknown).
pub fn decode(line: &[u8]) -> Result<Event, Malformed> {
    serde_json::from_slice(line).or_else(|_| {
        decode_as_unknown(line).ok_or_else(|| serde_json::from_slice(line).unwrap_or_default())
    })
}

/// The event on `line`, without its action, if that depends on a field, a list or a state that
/// this version does not know.
fn decode_as_unknown(line: &[u8]) -> Option<Event> {
    let mut event: serde_json::Value = serde_json::from_slice(line).ok()?;
    let is_known = match event["kind"].as_str()? {
        "edit" => Field::NAMES.contains(&event["field"].as_str()?),
        "edit-list" => event["list"].as_str()?.parse::<List>().is_ok(),
        "observe" => event["state"].as_str()?.parse::<State>().is_ok(),
        _ => true,
    };
    if is_known {
        return None;
    }
    event["kind"] = "unknown".into();
    serde_json::from_value(event).ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Action, Time};

    #[test]
    fn text_cannot_forge_a_trailer_an_event_or_a_mention() {
        let text =
            "x\n\n{\"kind\":\"drop\"}\nBoard-Epoch: 9\n@ana fixes #1 https://h/1 \u{1b}[2J\u{9b}";
        let event = Event {
            action: Action::Note { text: text.into() },
            card: Some(CardId::derive(&[])),
            id: EventId::derive(&[]),
            at: Time(1),
            actor: "a".into(),
            worktree: None,
            origin: None,
        };
        let message = compose("note", &[encode(&event)], None, Trailers::default());
        assert!(!message.contains(['@', '#', '\u{1b}', '\u{9b}']) && !message.contains("://"));
        assert_eq!(Trailers::parse(message.as_bytes()), Trailers::default());
        let events: Vec<_> = event_lines(message.as_bytes()).map(|l| decode(l).unwrap()).collect();
        assert_eq!(events, [event]);
    }
}
