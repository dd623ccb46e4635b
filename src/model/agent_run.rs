//! One run of an agent, as `git board work` records it.

use serde::{Deserialize, Serialize};

use super::is_default;
use super::text::words;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AgentRun {
    pub agent: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub model: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub input_tokens: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub output_tokens: u64,
    /// In US dollars, where the agent says.
    #[serde(default, skip_serializing_if = "is_default")]
    pub cost: Option<f64>,
    pub millis: u64,
    #[serde(rename = "how")]
    pub ending: RunEnding,
    #[serde(default, skip_serializing_if = "is_default")]
    pub exit: Option<i32>,
}

words! {
    RunEnding {
        Exited = "exited",
        TimedOut = "timed-out",
        /// It printed nothing and changed nothing for too long.
        Stalled = "stalled",
        /// It hit a usage limit.
        Limited = "limited",
        /// The runner stopped it, because it was winding down or had lost the card.
        Stopped = "stopped",
        #[serde(other)]
        Unknown = "unknown",
    }
}

impl AgentRun {
    pub fn tokens(&self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }

    /// How it ended, worded to follow the agent's name.
    pub fn ending_in_words(&self) -> String {
        match (self.ending, self.exit) {
            (RunEnding::Exited, Some(code)) => format!("exited with {code}"),
            (RunEnding::Exited, None) => "was killed".into(),
            (RunEnding::TimedOut, _) => "ran out of time".into(),
            (RunEnding::Stalled, _) => "stalled, with no output and no change".into(),
            (RunEnding::Limited, _) => "hit a usage limit".into(),
            (RunEnding::Stopped | RunEnding::Unknown, _) => "was stopped".into(),
        }
    }
}
