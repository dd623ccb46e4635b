//! Reading a record's fields, however their names and values are spelled.

use jiff::Timestamp;
use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::{Map, Value};

use super::Parsed;
use crate::model::text::head;
use crate::model::{Card, Time};

/// The fields of one record that have not been read yet.
///
/// A name is given in small letters and matches any spelling: `createdat` finds `createdAt` and
/// `created_at`. Reading a field removes it, and [`Self::keep_in`] then saves the rest on the card.
pub struct Fields(Vec<(String, Value)>);

impl<'de> Deserialize<'de> for Fields {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Entries;
        impl<'de> Visitor<'de> for Entries {
            type Value = Fields;

            fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str("an object")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Fields, A::Error> {
                let mut fields = Vec::with_capacity(16);
                while let Some(entry) = map.next_entry()? {
                    fields.push(entry);
                }
                Ok(Fields(fields))
            }
        }
        deserializer.deserialize_map(Entries)
    }
}

/// Whether `text` is `word`, ignoring case and separators. `word` has only small letters.
pub fn is_word(text: &str, word: &str) -> bool {
    let letters = text.bytes().filter(|byte| !matches!(byte, b'_' | b'-' | b' ' | b'\''));
    letters.map(|byte| byte.to_ascii_lowercase()).eq(word.bytes())
}

pub fn is_any_word(text: &str, words: &[&str]) -> bool {
    words.iter().any(|word| is_word(text, word))
}

/// Whether a field says that its record is not for all who can read the project.
pub fn marks_confidential(key: &str, value: &Value) -> bool {
    const FLAGS: [&str; 7] =
        ["confidential", "isconfidential", "private", "isprivate", "internal", "ephemeral", "wisp"];
    if is_word(key, "visibility") {
        return is_one_of(value, &["confidential", "private", "internal"]);
    }
    is_any_word(key, &FLAGS) && is_true(value)
}

fn is_one_of(value: &Value, words: &[&str]) -> bool {
    value.as_str().is_some_and(|text| is_any_word(text, words))
}

fn is_true(value: &Value) -> bool {
    *value == true || *value == 1 || is_one_of(value, &["true", "yes", "1"])
}

fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.trim().is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
        _ => false,
    }
}

/// A plain value's text, or an object's name.
fn text(value: Value, what: &str) -> Parsed<Option<String>> {
    match value {
        value if is_empty(&value) => Ok(None),
        Value::String(text) => Ok(Some(text)),
        Value::Array(_) => Err(format!("`{what}` is a list, and should be text")),
        Value::Object(_) => {
            let mut fields = Fields::of(value)?;
            let name =
                ["login", "username", "name", "title"].iter().find_map(|name| fields.take(name));
            name.map_or(Ok(None), |name| text(name, what))
        }
        other => Ok(Some(other.to_string().trim_end_matches(".0").to_owned())),
    }
}

/// Reads a time that can mean only one thing. Without an offset it is in UTC.
pub fn time(text: &str) -> Parsed<Time> {
    let given = text.trim();
    let mut text = given.to_owned();
    // `2027/03/01` and `2027.03.01`
    if text.get(4..5).is_some_and(|mark| ["/", "."].contains(&mark)) {
        text = text.replacen(&given[4..5], "-", 2);
    }
    let text = text.trim_end_matches(" UTC").replace(" +", "+").replace(" -", "-");
    let civil = || {
        let spelled = ["%B %d, %Y", "%b %d, %Y", "%d %B %Y", "%d %b %Y", "%d-%b-%Y", "%Y-%m-%d"];
        let date = || spelled.iter().find_map(|format| Date::strptime(format, &text).ok());
        let time = text.parse::<DateTime>().ok().or_else(|| Some(date()?.into()))?;
        Some(time.to_zoned_datetime(TimeZone::UTC).ok()?.timestamp())
    };
    let mail = || jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(given).ok();
    let unix = || Timestamp::from_second(text.parse().ok().filter(|_| text.len() == 10)?).ok();
    let moment = text.parse::<Timestamp>().ok().or_else(unix).or_else(civil).or_else(mail);
    moment.map(Time::from).ok_or_else(|| {
        format!(
            "{:?} is not a clear time; write it as 2027-03-01 or 2027-03-01T09:00:00Z",
            head(given, 40)
        )
    })
}

impl Fields {
    pub fn of(value: Value) -> Parsed<Self> {
        match value {
            Value::Object(fields) => Ok(Self(fields.into_iter().collect())),
            _ => Err("expected an object".into()),
        }
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(key, _)| key.as_str())
    }

    /// Whether a field that is still unread marks the record as confidential.
    pub fn is_confidential(&self) -> bool {
        self.0.iter().any(|(key, value)| marks_confidential(key, value))
    }

    pub fn has(&self, name: &str) -> bool {
        self.peek(name).is_some()
    }

    /// A field's value, which stays unread.
    pub fn peek(&self, name: &str) -> Option<&Value> {
        self.0.iter().find(|(key, _)| is_word(key, name)).map(|(_, value)| value)
    }

    /// Whether a flag is true. It stays unread.
    pub fn is_set(&self, name: &str) -> bool {
        self.peek(name).is_some_and(is_true)
    }

    /// Takes a field, unless it is empty. `name` has only small letters.
    pub fn take(&mut self, name: &str) -> Option<Value> {
        let at = self.0.iter().position(|(key, _)| is_word(key, name))?;
        Some(self.0.remove(at).1).filter(|value| !is_empty(value))
    }

    pub fn text(&mut self, name: &str) -> Parsed<Option<String>> {
        self.take(name).map_or(Ok(None), |value| text(value, name))
    }

    pub fn required(&mut self, name: &str) -> Parsed<String> {
        self.text(name)?.ok_or_else(|| format!("it has no `{name}`"))
    }

    /// A word such as a status, in small letters.
    pub fn word(&mut self, name: &str) -> Parsed<Option<String>> {
        Ok(self.text(name)?.map(|word| word.trim().trim_end_matches('.').to_lowercase()))
    }

    /// A time up to 1970 counts as none, since Go writes the year 1 for a time that is not set.
    pub fn time(&mut self, name: &str) -> Parsed<Option<Time>> {
        Ok(self.text(name)?.map(|text| time(&text)).transpose()?.filter(|time| time.0 > 0))
    }

    /// A list, the `nodes` of a GraphQL connection, or one value.
    pub fn list(&mut self, name: &str) -> Vec<Value> {
        match self.take(name) {
            None => Vec::new(),
            Some(Value::Array(items)) => items,
            Some(mut value) => match value.get_mut("nodes").map(Value::take) {
                Some(Value::Array(nodes)) => {
                    nodes.into_iter().filter(|node| !node.is_null()).collect()
                }
                _ => vec![value],
            },
        }
    }

    pub fn texts(&mut self, name: &str) -> Parsed<Vec<String>> {
        self.list(name).into_iter().filter_map(|value| text(value, name).transpose()).collect()
    }

    /// A priority from 0 to 4, `P1` or a word. Any other value stays, to be kept in `extra`.
    pub fn priority(&mut self) -> Parsed<Option<u8>> {
        let Some(word) = self.word("priority")? else { return Ok(None) };
        let named =
            ["critical", "high", "medium", "low", "backlog"].iter().position(|name| *name == word);
        let number =
            word.trim_start_matches('p').parse().ok().filter(|&n| n <= Card::LOWEST_PRIORITY);
        let priority = number.or(named.map(|n| n as u8));
        if priority.is_none() {
            self.0.push(("priority".to_owned(), word.into()));
        }
        Ok(priority)
    }

    /// Moves the unread fields to `extra`, except the empty ones.
    pub fn keep_in(self, extra: &mut Map<String, Value>) {
        extra.extend(self.0.into_iter().filter(|(_, value)| !is_empty(value)));
    }
}
