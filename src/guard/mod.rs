//! The drift checks. Apart from the judge, each is a pure function that counts.

pub mod command;
pub mod dependency;
pub mod judge;
pub mod paths;
pub mod runs;
mod shell;
pub mod size;
pub mod weakened;

use crate::model::RepoPath;
use serde::Serialize;

use crate::env;
use crate::git::diff::File;
use crate::model::drift::{self, Check, Checks, Mode};
use crate::model::text::{self, cut, words};
use crate::model::{Card, token};

/// Somebody's text, to go in a finding. It is masked first, since a cut could leave half a secret.
fn brief(text: &str) -> String {
    text::brief(&env::masker().mask_str(text))
}

/// A broken rule.
#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub check: Check,
    pub mode: Mode,
    pub path: Option<String>,
    /// The package, test, gate or rule, where the path does not say it all.
    pub subject: Option<String>,
    /// What broke the rule.
    pub what: String,
    pub rule: String,
    pub instead: String,
}

impl Finding {
    fn new(
        check: Check,
        what: String,
        rule: impl Into<String>,
        instead: impl Into<String>,
    ) -> Self {
        let (rule, instead) = (rule.into(), instead.into());
        Self { check, mode: Mode::Warn, path: None, subject: None, what, rule, instead }
    }

    fn at(self, path: &RepoPath) -> Self {
        Self { path: Some(path.to_string()), ..self }
    }

    fn about(self, subject: &str) -> Self {
        Self { subject: Some(brief(subject)), ..self }
    }

    /// The same for two findings about one thing.
    pub fn key(&self) -> String {
        let [path, subject] = [&self.path, &self.subject].map(|part| part.as_deref().unwrap_or(""));
        token(&[self.check.as_str(), path, subject].map(str::as_bytes))
    }

    pub fn stops(&self) -> bool {
        self.mode >= Mode::Ask
    }

    pub fn event(&self) -> drift::RecordedFinding {
        let Self { path, subject, what: text, .. } = self.clone();
        drift::RecordedFinding { check: self.check.to_string(), path, subject, text }
    }
}

impl Serialize for Finding {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self { check, mode, path, subject, what, rule, instead } = self;
        let message = format!("{what}. {rule} {instead}");
        serde_json::json!({"check": check, "path": path, "subject": subject, "mode": mode, "message": message})
            .serialize(serializer)
    }
}

/// Findings as lines for a reader, with each rule and remedy said once.
pub fn explain(findings: &[Finding]) -> Vec<String> {
    const SHOWN: usize = 8;
    let mut lines = Vec::new();
    for group in findings.chunk_by(|a, b| (&a.rule, &a.instead) == (&b.rule, &b.instead)) {
        let Finding { check, rule, instead, .. } = &group[0];
        lines.extend(group.iter().take(SHOWN).map(|finding| format!("{check}: {}", finding.what)));
        if group.len() > SHOWN {
            let more = group.len() - SHOWN;
            lines.push(format!("{check}: and {more} more, which `git board check --json` lists"));
        }
        lines.extend([format!("  Rule: {rule}"), format!("  Instead: {instead}")]);
    }
    lines
}

words! {
    Answer {
        Finding = "finding",
        Clean = "clean",
        NotApplicable = "not-applicable",
        CannotTell = "cannot-tell",
    }
}

/// What one check says.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    pub findings: Vec<Finding>,
    /// It had something to look at.
    pub applies: bool,
    /// What it could not see.
    pub doubt: Option<String>,
}

impl Outcome {
    pub fn of(findings: impl IntoIterator<Item = Finding>) -> Self {
        Self { findings: findings.into_iter().collect(), applies: true, doubt: None }
    }

    pub fn doubtful(reason: impl Into<String>) -> Self {
        Self { doubt: Some(reason.into()), ..Self::of([]) }
    }

    pub fn answer(&self) -> Answer {
        match self {
            _ if !self.findings.is_empty() => Answer::Finding,
            Self { doubt: Some(_), .. } => Answer::CannotTell,
            Self { applies: true, .. } => Answer::Clean,
            _ => Answer::NotApplicable,
        }
    }

    /// Runs a check unless it is off, and gives its findings their mode.
    pub fn in_mode(mode: Mode, run: impl FnOnce() -> Self) -> Self {
        let mut outcome = if mode == Mode::Off { Self::default() } else { run() };
        outcome.findings.iter_mut().for_each(|finding| finding.mode = mode);
        outcome
    }
}

/// Whether a check other than `diff-size` reads this file's text.
pub fn reads(path: &RepoPath) -> bool {
    dependency::is_manifest(path) || weakened::may_hold_tests(path)
}

/// Runs one of the checks that need only the changed files. Any other does not apply.
pub fn on_files(check: Check, rules: &Checks, card: Option<&Card>, files: &[File]) -> Outcome {
    Outcome::in_mode(rules.mode(check), || match check {
        Check::Scope => paths::scope(card, files),
        Check::OffLimits => paths::off_limits(&rules.off_limits, files),
        Check::Dependency => dependency::check(&rules.dependency, card, files),
        Check::DiffSize => size::check(&rules.diff_size, card, files),
        Check::TestWeakened => weakened::check(files),
        Check::Regression | Check::Loop | Check::Command | Check::Judge => Outcome::default(),
    })
}

fn unreadable(path: &RepoPath) -> String {
    format!("{path} is over {} MB, or not in this clone", crate::git::diff::TEXT_LIMIT >> 20)
}
