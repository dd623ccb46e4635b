//! What `gh api -i` and `glab api -i` print: a status line, headers and a body.

use serde_json::Value;

use crate::error::{Code, Error};
use crate::model::text::{cut, one_line, printable};
use crate::model::{Sha, Time};

/// Bytes of a forge's words in a message.
const WORDS: usize = 4000;

pub fn silent(cause: impl Into<String>) -> Error {
    Error::new(Code::CannotTell, cause)
}

fn http_date(text: &str) -> Option<Time> {
    Some(jiff::fmt::rfc2822::parse(text).ok()?.timestamp().into())
}

#[derive(Clone, Debug)]
pub struct Reply {
    /// None if the program printed no status line.
    pub status: Option<u16>,
    pub body: String,
    /// Null if the body is not JSON.
    pub json: Value,
    /// Names are in lower case.
    headers: Vec<(String, String)>,
    has_exited_well: bool,
    stderr: String,
}

impl Reply {
    pub(super) fn read(has_exited_well: bool, stdout: &str, stderr: &str) -> Self {
        let mut status = None;
        let mut headers = Vec::new();
        let mut body = stdout;
        if stdout.starts_with("HTTP/") {
            status = stdout.split_whitespace().nth(1).and_then(|code| code.parse().ok());
            for line in stdout.split_inclusive('\n') {
                body = &body[line.len()..];
                match line.split_once(':') {
                    Some((name, value)) => headers.push((name.to_lowercase(), value.trim().into())),
                    None if line.trim().is_empty() => break,
                    None => {}
                }
            }
        }
        // glab follows the JSON of an error with a line of its own.
        let json = serde_json::Deserializer::from_str(body).into_iter().next();
        let json = json.and_then(Result::ok).unwrap_or_default();
        Self { status, body: body.into(), json, headers, has_exited_well, stderr: stderr.into() }
    }

    /// `name` is in lower case.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    /// The server's time, if it said.
    pub fn time(&self) -> Option<Time> {
        self.header("date").and_then(http_date)
    }

    pub fn is_success(&self) -> bool {
        self.status.map_or(self.has_exited_well, |status| (200..300).contains(&status))
    }

    /// The forge's refusal of a write, in its own words.
    pub(super) fn refusal(&self) -> Error {
        Error::new(Code::Remote, self.words())
    }

    pub(super) fn accepted(&self) -> Result<(), Error> {
        if self.is_success() { Ok(()) } else { Err(self.refusal()) }
    }

    /// Whether the forge was not reached, or broke down. A write may have happened all the same.
    pub(super) fn is_silence(&self) -> bool {
        match self.status {
            Some(status) => status >= 500,
            None => !self.has_exited_well && self.json.is_null(),
        }
    }

    pub(super) fn is_rate_limited(&self) -> bool {
        let says_so = || {
            self.header("retry-after").is_some()
                || self.header("x-ratelimit-remaining") == Some("0")
                || self.words().to_lowercase().contains("rate limit")
        };
        let is_limit = |error: &Value| text_at(&error["type"]).starts_with("RATE_LIMIT");
        self.status == Some(429)
            || matches!(self.status, Some(403) | None) && !self.is_success() && says_so()
            || items(&self.json["errors"]).iter().any(is_limit)
    }

    /// How long a rate limit lasts, if the forge says. Its own clock counts before `now`.
    pub(super) fn seconds_to_wait(&self, now: Time) -> Option<u64> {
        let now = self.time().unwrap_or(now);
        let until = |time: i64| time.saturating_sub(now.0).max(0) as u64 + 1;
        if let Some(after) = self.header("retry-after") {
            return after.parse().ok().or_else(|| http_date(after).map(|time| until(time.0)));
        }
        let limit = |name: &str| {
            self.header(&format!("x-ratelimit-{name}"))
                .or(self.header(&format!("ratelimit-{name}")))
        };
        limit("reset").filter(|_| limit("remaining") == Some("0"))?.parse().ok().map(until)
    }

    /// All that the forge said of a failure, or else what the program did, on one line.
    pub fn words(&self) -> String {
        let json = &self.json;
        let mut parts = vec![&json["message"], &json["error"], &json["details"]["message"]];
        for error in items(&json["errors"]) {
            parts.push(if error["message"].is_string() { &error["message"] } else { error });
        }
        let mut lines = Vec::new();
        for part in parts {
            collect_lines(part, &mut lines);
        }
        if lines.is_empty() {
            let said = self.stderr.lines().map(one_line);
            lines.extend(said.filter(|line| !line.is_empty() && line != "ERROR"));
        }
        if lines.is_empty() {
            return "it printed nothing usable".into();
        }
        cut(&printable(&lines.join("; ")), WORDS)
    }
}

fn collect_lines(value: &Value, lines: &mut Vec<String>) {
    match value {
        Value::Null => {}
        Value::String(text) => {
            lines.extend(text.lines().map(one_line).filter(|line| !line.is_empty()));
        }
        Value::Array(items) => items.iter().for_each(|item| collect_lines(item, lines)),
        other => lines.push(other.to_string()),
    }
}

/// An array's items. Any other value has none.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// A string. Any other value is an empty one.
pub fn text_at(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn sha_at(value: &Value) -> Option<Sha> {
    value.as_str()?.to_owned().try_into().ok()
}

pub fn time_at(value: &Value) -> Time {
    serde::Deserialize::deserialize(value).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reply(head: &str, body: &str) -> Reply {
        Reply::read(false, &format!("HTTP/2.0 {head}\r\n\r\n{body}"), "")
    }

    #[test]
    fn a_rate_limit_is_told_from_a_refusal_and_lasts_as_the_forge_says() {
        let spent = "403 No\nDate: Thu, 01 Jan 1970 00:01:40 GMT\r\n\
                     X-Ratelimit-Remaining: 0\r\nX-Ratelimit-Reset: 160";
        for (head, body, expected) in [
            ("429 Later\nRetry-After: 7", "", Some(Some(7))),
            ("429 Later\nRetry-After: Thu, 01 Jan 1970 00:00:09 GMT", "", Some(Some(10))),
            (spent, "", Some(Some(61))),
            ("403 No", r#"{"message":"You have exceeded a secondary rate limit"}"#, Some(None)),
            ("200 OK", r#"{"errors":[{"type":"RATE_LIMITED"}]}"#, Some(None)),
            ("403 No\nX-Ratelimit-Remaining: 9", r#"{"message":"Not yours"}"#, None),
            ("200 OK\nX-Ratelimit-Remaining: 0", "{}", None),
        ] {
            let reply = reply(head, body);
            let found = reply.is_rate_limited().then(|| reply.seconds_to_wait(Time(0)));
            assert_eq!(found, expected, "{head}");
        }
    }

    #[test]
    fn a_refusal_is_shown_whole() {
        let body = r#"{"message":"Violations\n\nUse the queue\n","errors":[{"message":"A"},"B"]}"#;
        assert_eq!(reply("405 No", body).words(), "Violations; Use the queue; A; B");
        assert_eq!(reply("409 No", r#"{"message":["It exists"]}glab: 409"#).words(), "It exists");
    }
}
