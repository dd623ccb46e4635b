//! What the checks found, and what people said of it.

use serde::{Deserialize, Serialize};

/// The `[checks]` of the policy.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Checks {}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub check: String,
    pub path: Option<String>,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Waiver {
    pub check: String,
    pub path: Option<String>,
    pub false_alarm: bool,
    pub reason: String,
}

impl Finding {
    /// What happened, and the text that goes with it.
    pub fn describe(&self) -> (String, Option<&String>) {
        (format!("tripped the {} check", self.check), Some(&self.text))
    }
}

impl Waiver {
    /// What happened, and the text that goes with it.
    pub fn describe(&self) -> (String, Option<&String>) {
        let what = if self.false_alarm { "marked as a false alarm" } else { "waived" };
        (format!("{what} the {} check", self.check), Some(&self.reason))
    }
}
