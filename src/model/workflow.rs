//! Workflows: named lists of steps.

use serde::{Deserialize, Serialize};

/// One of the policy's `[workflows]`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Workflow {}

/// A card's move from one step to another.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    /// None before the first.
    pub from: Option<String>,
    pub to: String,
    /// Why it was forced, if it was.
    pub reason: Option<String>,
}

impl Step {
    /// Moves a card's step, if it is still where the author saw it.
    pub fn apply(&self, step: &mut Option<String>) -> Result<(), String> {
        if *step != self.from {
            return Err("the card has moved to another step".into());
        }
        *step = Some(self.to.clone());
        Ok(())
    }

    /// What happened, and the text that goes with it.
    pub fn describe(&self) -> (String, Option<&String>) {
        (format!("moved to step {}", self.to), self.reason.as_ref())
    }
}
