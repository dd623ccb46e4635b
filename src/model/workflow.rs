//! Workflows: named lists of steps.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::glob::Globs;
use super::is_default;

/// Where a card is once it has left its last step. No step may have this name.
pub const END: &str = "end";

/// Steps in one workflow.
const MOST_STEPS: usize = 100;

/// What a `tester` may write, unless the workflow says otherwise.
const TESTS: [&str; 10] = [
    "test",
    "tests",
    "spec",
    "__tests__",
    "testdata",
    "test_*",
    "*_test.*",
    "*_spec.*",
    "*.test.*",
    "*.spec.*",
];

/// One of the policy's `[workflows]`. It has at least one step, and each step's role exists.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "UncheckedWorkflow")]
pub struct Workflow {
    /// Cards that name no workflow follow this one.
    pub default: bool,
    pub steps: Vec<StepDefinition>,
    roles: BTreeMap<String, Globs>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct UncheckedWorkflow {
    default: bool,
    steps: Vec<StepDefinition>,
    roles: BTreeMap<String, Globs>,
}

/// What one step asks for.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StepDefinition {
    pub name: String,
    /// What to do, in a sentence.
    pub goal: Option<String>,
    /// Each pattern must match a committed file before a card enters.
    #[serde(default)]
    pub requires: Globs,
    /// Each pattern must match a file that the card's commits add or change before it leaves.
    #[serde(default)]
    pub produces: Globs,
    /// The gates that must pass before it leaves.
    #[serde(default)]
    pub gates: Vec<String>,
    pub role: Option<String>,
    /// Files to show at this step.
    #[serde(default)]
    pub knowledge: Vec<String>,
    /// Files to show at this step only when one of their paths is touched.
    #[serde(default, rename = "knowledge-for")]
    pub knowledge_for: BTreeMap<String, Globs>,
    /// A plan given at `start` stands in for this step.
    #[serde(default)]
    pub planning: bool,
}

impl TryFrom<UncheckedWorkflow> for Workflow {
    type Error = String;

    fn try_from(
        UncheckedWorkflow { default, steps, mut roles }: UncheckedWorkflow,
    ) -> Result<Self, String> {
        if !(1..=MOST_STEPS).contains(&steps.len()) {
            return Err(format!("a workflow has from 1 to {MOST_STEPS} `steps`"));
        }
        for (n, StepDefinition { name, role, planning, .. }) in steps.iter().enumerate() {
            if name.trim().is_empty() || name == END {
                return Err(format!("{name:?} cannot name a step"));
            }
            if steps[..n].iter().any(|earlier| earlier.name == *name) {
                return Err(format!("two steps are named {name:?}"));
            }
            if *planning && n > 0 && !steps[n - 1].planning {
                return Err(format!("planning steps come first, and {name:?} does not"));
            }
            let Some(role) = role.as_ref().filter(|&role| !roles.contains_key(role)) else {
                continue;
            };
            let writes = match role.as_str() {
                "reviewer" => Globs::default(),
                "tester" => TESTS.map(String::from).to_vec().try_into()?,
                _ => {
                    return Err(format!(
                        "step {name:?} has the role {role:?}, \
                         which is not `reviewer`, `tester` or one of the workflow's `roles`"
                    ));
                }
            };
            roles.insert(role.clone(), writes);
        }
        Ok(Self { default, steps, roles })
    }
}

impl Workflow {
    /// The index of a card's step. [`END`] is one past the last step, and a step that the workflow
    /// no longer has counts as the first.
    pub fn position(&self, step: Option<&str>) -> usize {
        match step {
            Some(END) => self.steps.len(),
            _ => self.steps.iter().position(|one| Some(one.name.as_str()) == step).unwrap_or(0),
        }
    }

    pub fn name_at(&self, position: usize) -> &str {
        self.steps.get(position).map_or(END, |step| &step.name)
    }

    /// A step's role, and what that may write.
    pub fn role_of(&self, step: &StepDefinition) -> Option<(&String, &Globs)> {
        self.roles.get_key_value(step.role.as_ref()?)
    }
}

/// A card's move from one step to another.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StepMove {
    /// The card's step as the author saw it; none before its first move.
    #[serde(default, skip_serializing_if = "is_default")]
    pub from: Option<String>,
    pub to: String,
    /// The step that this move completes. None for a move back, or one that a plan makes.
    #[serde(default, skip_serializing_if = "is_default")]
    pub finished: Option<String>,
    /// Why it was forced, if it was.
    #[serde(default, skip_serializing_if = "is_default")]
    pub reason: Option<String>,
    /// The exit gates that had not passed when it was forced.
    #[serde(default, skip_serializing_if = "is_default")]
    pub overridden: Vec<String>,
    /// The plan that stood in for the planning steps.
    #[serde(default, rename = "text", skip_serializing_if = "is_default")]
    pub plan: Option<String>,
}

impl StepMove {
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
        let to = &self.to;
        let what = match (&self.finished, &self.reason, &self.plan) {
            (Some(step), Some(_), _) => format!("forced the card past step {step}"),
            (Some(step), None, _) => format!("finished step {step}"),
            (None, _, Some(_)) => format!("gave a plan, and so began at step {to}"),
            (None, _, None) => format!("went back to step {to}"),
        };
        (what, self.reason.as_ref().or(self.plan.as_ref()))
    }
}
