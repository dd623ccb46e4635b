//! A broken rule, and how it is explained to a reader.

use serde::Serialize;

use crate::env;
use crate::model::drift::{self, Check, Mode};
use crate::model::{RepoPath, text, token};

/// Shortens somebody's text for a finding. Secrets are masked first, since a secret that was cut
/// in half would no longer be recognised.
pub(super) fn brief(text: &str) -> String {
    text::brief(&env::masker().mask_str(text))
}

/// One way in which the work breaks a rule, as a check has just found it.
///
/// It has three sentences for the reader: what happened, the rule, and what to do instead. The
/// board stores only the first, as a [`drift::RecordedFinding`]. A check makes its findings in `warn` mode,
/// and `CheckOutcome::in_mode` then gives them the mode that the policy sets.
#[derive(Clone, Debug, PartialEq)]
pub struct CheckFinding {
    pub check: Check,
    pub mode: Mode,
    pub path: Option<String>,
    /// The package, test, gate or rule concerned, where the path does not identify it.
    pub subject: Option<String>,
    /// What broke the rule.
    pub what: String,
    /// What the board gets instead, where `what` quotes a program's output or an agent's command.
    pub summary: Option<String>,
    pub rule: String,
    pub instead: String,
}

impl CheckFinding {
    pub(super) fn new(
        check: Check,
        what: String,
        rule: impl Into<String>,
        instead: impl Into<String>,
    ) -> Self {
        Self {
            check,
            mode: Mode::Warn,
            path: None,
            subject: None,
            what,
            summary: None,
            rule: rule.into(),
            instead: instead.into(),
        }
    }

    pub(super) fn at(self, path: &RepoPath) -> Self {
        Self { path: Some(path.to_string()), ..self }
    }

    pub(super) fn about(self, subject: &str) -> Self {
        Self { subject: Some(brief(subject)), ..self }
    }

    pub(super) fn recorded_as(self, summary: impl Into<String>) -> Self {
        Self { summary: Some(summary.into()), ..self }
    }

    /// A hash of the check, the path and the subject, by which a repeated finding is recognised.
    pub fn key(&self) -> String {
        let path = self.path.as_deref().unwrap_or_default();
        let subject = self.subject.as_deref().unwrap_or_default();
        token(&[self.check.as_str(), path, subject].map(str::as_bytes))
    }

    /// Whether it stops the action, outright or until a person approves.
    pub fn stops(&self) -> bool {
        self.mode >= Mode::Ask
    }

    /// The part that is recorded on the board.
    pub fn event(&self) -> drift::RecordedFinding {
        let event = self.event_with_details();
        drift::RecordedFinding { text: self.summary.clone().unwrap_or(event.text), ..event }
    }

    /// As [`Self::event`], for a board that shares what programs print.
    pub fn event_with_details(&self) -> drift::RecordedFinding {
        let Self { path, subject, what: text, .. } = self.clone();
        drift::RecordedFinding { check: self.check.to_string(), path, subject, text }
    }
}

impl Serialize for CheckFinding {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self { check, mode, path, subject, what, rule, instead, .. } = self;
        let json = serde_json::json!({
            "check": check,
            "path": path,
            "subject": subject,
            "mode": mode,
            "message": format!("{what}. {rule} {instead}"),
        });
        json.serialize(serializer)
    }
}

/// The lines that explain some findings which share a rule and a remedy.
pub struct Explanation {
    pub findings: Vec<String>,
    /// The rule and the remedy, indented.
    pub advice: [String; 2],
}

impl Explanation {
    /// One explanation for each run of findings with the same rule and remedy.
    pub fn all(findings: &[CheckFinding]) -> impl Iterator<Item = Self> {
        findings.chunk_by(|a, b| a.rule == b.rule && a.instead == b.instead).map(Self::of_group)
    }

    fn of_group(group: &[CheckFinding]) -> Self {
        const MAX_SHOWN: usize = 8;
        let CheckFinding { check, rule, instead, .. } = &group[0];
        let shown = group.iter().take(MAX_SHOWN);
        let mut lines: Vec<_> = shown.map(|finding| format!("{check}: {}", finding.what)).collect();
        if group.len() > MAX_SHOWN {
            let more = group.len() - MAX_SHOWN;
            lines.push(format!("{check}: and {more} more, which `git board check --json` lists"));
        }
        let advice = [format!("  Rule: {rule}"), format!("  Instead: {instead}")];
        Self { findings: lines, advice }
    }
}

/// Findings as plain lines, with each rule and remedy stated once.
pub fn explain(findings: &[CheckFinding]) -> Vec<String> {
    let lines = |group: Explanation| group.findings.into_iter().chain(group.advice);
    Explanation::all(findings).flat_map(lines).collect()
}
