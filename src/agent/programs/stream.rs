//! What the readers of the agents' event streams share.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::fleet::agent::{Obstacle, Report};
use crate::model::text::{brief, cut, one_line};

const REASON_BYTES: usize = 400;

impl Report {
    /// Shows a tool's use on the live line: its name, and the command or file that it was given.
    pub(super) fn show_tool(&mut self, name: &Value, input: &Value) {
        let name = name.as_str().unwrap_or("tool");
        let keys = ["command", "file_path", "filePath", "path", "pattern"];
        let subject = keys.iter().find_map(|key| input[key].as_str()).unwrap_or_default();
        self.activity = Some(brief(format!("{name} {subject}").trim_end()));
    }

    pub(super) fn add_tokens(&mut self, input: u64, output: u64) {
        self.input_tokens = self.input_tokens.saturating_add(input);
        self.output_tokens = self.output_tokens.saturating_add(output);
    }

    pub(super) fn name_model(&mut self, model: &Value) {
        if let Some(model) = model.as_str() {
            self.model = Some(model.to_owned());
        }
    }
}

/// The sum of some counts in an object. Those that it lacks count as none.
pub fn total(counts: &Value, keys: &[&str]) -> u64 {
    keys.iter().filter_map(|key| counts[key].as_u64()).fold(0, u64::saturating_add)
}

fn pattern(source: &str) -> Regex {
    Regex::new(&format!("(?i-u){source}")).expect("the pattern is valid")
}

/// What a failed request to the model means for other cards. `status` is HTTP's, if it is known.
/// Any other failure, such as a conversation that grew too long, is the card's own.
pub fn obstacle(status: Option<u64>, message: &str) -> Option<Obstacle> {
    static IS_PASSING_TROUBLE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            "\\b(429|50[0234]|529)\\b|(rate|usage)[ _-]?limit|quota|resource_exhausted|overloaded\
             |at capacity|high demand|connection (error|refused|failed)|(cannot|unable to) connect\
             |fetch failed|stream disconnected",
        )
    });
    static NEEDS_A_PERSON: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            "\\b40[1-4]\\b|unauthori[sz]ed|authenticat|api[ _]key|(log|sign)(ged|ed)? ?in\\b\
             |credit balance|billing_error|missing environment variable|model[ _]?not[ _]?found",
        )
    });
    let limit = Obstacle::Limit { until: None };
    let cannot_start = || Obstacle::CannotStart(cut(&one_line(message), REASON_BYTES));
    match status {
        Some(429 | 500..) => Some(limit),
        Some(401..=404) => Some(cannot_start()),
        _ if IS_PASSING_TROUBLE.is_match(message) => Some(limit),
        _ if NEEDS_A_PERSON.is_match(message) => Some(cannot_start()),
        _ => None,
    }
}
