//! `.board.toml`: what a project asks of its cards.

use std::collections::BTreeMap;

use bstr::ByteSlice;
use serde::Deserialize;

use super::checkout::CheckoutPolicy;
use super::drift::Checks;
use super::gate::Gate;
use super::text::some_of;
use super::workflow::{END, Workflow};
use super::{Card, CriterionCheck, RepoPath};
use crate::error::{Code, Error, Result};

/// The policy file's name, at the top of the work tree.
pub const FILE: &str = ".board.toml";

/// Bytes in a policy file.
pub const LIMIT: usize = 256 * 1024;

/// The parsed `.board.toml`. Every table is optional, and the default policy asks for nothing.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Policy {
    pub audit: Audit,
    pub checkout: CheckoutPolicy,
    pub evidence: EvidenceSettings,
    pub gates: BTreeMap<GateName, Gate>,
    pub land: Land,
    pub review: Reviews,
    pub start: Starts,
    pub checks: Checks,
    pub workflows: BTreeMap<String, Workflow>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct EvidenceSettings {
    /// What programs print goes on the board. Ask `Project::shares_output`, since only the trunk's
    /// policy may say so.
    pub share_output: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Starts {
    /// What to do when a card's scope overlaps work in progress.
    pub overlap: Overlap,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Overlap {
    #[default]
    Warn,
    Refuse,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Land {
    pub via: Via,
}

/// How `land` and `work` get a card's work onto its target.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Via {
    #[default]
    Push,
    PullRequest,
}

/// Letters, digits, `-`, `_`, `.` and `:`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct GateName(String);

impl GateName {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for GateName {
    type Error = &'static str;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        let is_plain = name.starts_with(char::is_alphanumeric)
            && name.chars().all(|c| c.is_alphanumeric() || "-_.:".contains(c));
        is_plain
            .then_some(Self(name))
            .ok_or("a gate's name is letters and digits, with - _ . or : between them")
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Reviews {
    /// Work needs a passing review of its head before it is done.
    pub required: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Audit {
    /// Confirm a card whose own branch landed, without waiting for `done`.
    pub confirm_landed: bool,
    /// Do not confirm a pull request that the forge merged at a later head than the submitted one.
    pub prove_final_head: bool,
}

impl Policy {
    pub fn lands_by_pull_request(&self) -> bool {
        self.land.via == Via::PullRequest
    }

    pub fn gates(&self) -> impl Iterator<Item = (&str, &Gate)> {
        self.gates.iter().map(|(name, gate)| (name.0.as_str(), gate))
    }

    pub fn gate(&self, wanted: &str) -> Result<(&str, &Gate)> {
        if let Some(found) = self.gates().find(|(name, _)| *name == wanted) {
            return Ok(found);
        }
        let hint = if self.gates.is_empty() {
            format!(
                "name gates in {FILE} on the trunk, \
                 or run any command with `git board run -- COMMAND`"
            )
        } else {
            format!("the gates are {}", some_of(self.gates().map(|(name, _)| name)))
        };
        Err(Error::new(Code::Policy, format!("there is no gate {wanted:?}")).hint(hint))
    }

    /// Whether a gate writes its report at `path`.
    pub fn is_report(&self, path: &RepoPath) -> bool {
        self.gates().any(|(_, gate)| gate.reports().is_some_and(|reports| reports.matches(path)))
    }

    /// The gates that work must pass: those whose paths it touches, and those that its criteria
    /// need.
    pub fn gates_for(&self, paths: &[RepoPath], criteria: &[String]) -> Vec<(&str, &Gate)> {
        let checks: Vec<_> = criteria.iter().filter_map(|text| CriterionCheck::of(text)).collect();
        let is_named = |name| checks.contains(&CriterionCheck::Gate(name));
        self.gates().filter(|&(name, gate)| gate.applies_to(paths) || is_named(name)).collect()
    }

    /// The workflow that a card follows, and its name.
    pub fn workflow_of(&self, card: &Card) -> Result<Option<(&String, &Workflow)>> {
        if self.workflows.is_empty() {
            return Ok(None);
        }
        let Some(name) = &card.workflow else { return self.default_workflow() };
        if let Some(found) = self.workflows.get_key_value(name) {
            return Ok(Some(found));
        }
        let id = &card.id;
        let names = some_of(self.workflows.keys());
        let message = format!("{id} follows the workflow {name:?}, which {FILE} lacks");
        Err(Error::new(Code::Policy, message)
            .hint(format!("`git board edit {id} --workflow NAME` chooses one of {names}")))
    }

    fn default_workflow(&self) -> Result<Option<(&String, &Workflow)>> {
        let mut defaults = self.workflows.iter().filter(|(_, workflow)| workflow.default);
        match (defaults.next(), defaults.next()) {
            (Some((one, _)), Some((other, _))) => {
                let message = format!("workflows {one} and {other} are both the default");
                Err(Error::new(Code::Policy, message).hint(format!("correct {FILE}")))
            }
            (default, _) => Ok(default),
        }
    }

    /// Whether the card has no workflow, or has left its last step.
    pub fn has_finished_workflow(&self, card: &Card) -> bool {
        self.workflow_of(card)
            .is_ok_and(|found| found.is_none() || card.step.as_deref() == Some(END))
    }

    /// Reads a policy. `source` says where it came from, for errors.
    pub fn parse(bytes: &[u8], source: &str) -> Result<Self> {
        // A command that spans lines must not carry a Windows editor's line ends into the shell.
        let bytes = &bytes.replace("\r\n", "\n");
        let invalid = |offset: usize, problem: &str| {
            let line = 1 + memchr::memchr_iter(b'\n', &bytes[..offset.min(bytes.len())]).count();
            Error::new(Code::Policy, format!("{source}, line {line}: {}", problem.trim()))
        };
        let text = str::from_utf8(bytes).map_err(|error| {
            invalid(error.valid_up_to(), "this is not UTF-8 text").hint("save the file as UTF-8")
        })?;
        toml::from_str(text).map_err(|error| {
            let offset = error.span().map_or(0, |span| span.start);
            match nearest_key(error.message()) {
                Some((key, nearest)) => invalid(offset, &format!("unknown key `{key}`"))
                    .hint(format!("did you mean `{nearest}`?")),
                None => invalid(offset, error.message()).hint(format!("correct {FILE}")),
            }
        })
    }
}

/// From serde's "unknown field `a`, expected `b` or `c`", the field and the name most like it.
fn nearest_key(message: &str) -> Option<(&str, &str)> {
    let mut names = message.strip_prefix("unknown field ")?.split('`').skip(1).step_by(2);
    let key = names.next()?;
    Some((key, names.min_by_key(|name| strsim::damerau_levenshtein(&key.to_lowercase(), name))?))
}
