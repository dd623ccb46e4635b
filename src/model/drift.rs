//! The drift checks' settings, and the findings and waivers that a card records.

use serde::{Deserialize, Serialize};

use super::glob::{AnyCaseGlobs, Globs};
use super::masked::is_masked_copy;
use super::text::words;
use super::{Seconds, is_default};

words! {
    Check {
        Scope = "scope",
        OffLimits = "off-limits",
        Dependency = "dependency",
        DiffSize = "diff-size",
        Regression = "regression",
        TestWeakened = "test-weakened",
        Coverage = "coverage",
        Loop = "loop",
        Command = "command",
        Judge = "judge",
    }
}

words! {
    /// What a finding does, from the mildest to the strictest.
    Mode {
        Off = "off",
        Warn = "warn",
        Ask = "ask",
        Block = "block",
    }
}

/// Declares one `[checks.NAME]` table: a mode, and the check's own settings.
macro_rules! table {
    ($name:ident { $($field:ident: $type:ty),* }) => {
        #[derive(Clone, Debug, Default, PartialEq, Deserialize)]
        #[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
        pub struct $name {
            pub mode: Option<Mode>,
            $(pub $field: $type,)*
        }
    };
}

table!(Plain {});
table!(OffLimits { paths: AnyCaseGlobs, except: Globs });
table!(Dependency { allow: Vec<String> });
table!(DiffSize { limit: Option<u32>, generated: Globs });
table!(Coverage { except: Globs });
table!(Loop { repeats: Option<u32> });
table!(Commands { deny: Vec<Denial> });
table!(Judge { run: Option<String>, timeout: Option<Seconds> });

/// A command that agents may not run, and what they should do.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Denial {
    pub run: Words,
    pub instead: String,
}

/// A program and some of its arguments.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct Words(pub Vec<String>);

impl TryFrom<String> for Words {
    type Error = &'static str;

    fn try_from(line: String) -> Result<Self, Self::Error> {
        let is_operator = |word: &String| ["|", "||", "&&", ";"].contains(&word.as_str());
        let words = shlex::split(&line).filter(|w| !w.is_empty() && !w.iter().any(is_operator));
        words.map(Self).ok_or("expected one command, such as \"git push --force\"")
    }
}

/// The `[checks]` of the policy.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Checks {
    pub scope: Plain,
    pub off_limits: OffLimits,
    pub dependency: Dependency,
    pub diff_size: DiffSize,
    pub regression: Plain,
    pub test_weakened: Plain,
    pub coverage: Coverage,
    pub r#loop: Loop,
    pub command: Commands,
    pub judge: Judge,
}

impl Checks {
    pub fn mode(&self, check: Check) -> Mode {
        let chosen = match check {
            Check::Scope => self.scope.mode,
            Check::OffLimits => self.off_limits.mode,
            Check::Dependency => self.dependency.mode,
            Check::DiffSize => self.diff_size.mode,
            Check::Regression => self.regression.mode,
            Check::TestWeakened => self.test_weakened.mode,
            Check::Coverage => self.coverage.mode,
            Check::Loop => self.r#loop.mode,
            Check::Command => self.command.mode,
            Check::Judge => self.judge.mode,
        };
        chosen.unwrap_or(Mode::Warn)
    }

    /// How many failures in a row make a loop.
    pub fn repeats(&self) -> usize {
        self.r#loop.repeats.unwrap_or(3).max(2) as usize
    }
}

/// A check's finding as a `finding` event stores it. The check is text, since a later version may
/// have more checks.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RecordedFinding {
    pub check: String,
    pub path: Option<String>,
    /// The package, test, gate or rule, where the path does not say it all.
    #[serde(default, skip_serializing_if = "is_default")]
    pub subject: Option<String>,
    pub text: String,
}

/// An exception to a check on one card, or a report that the check was wrong.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Waiver {
    pub check: String,
    /// A glob or a finding's subject. Without one, the whole check.
    pub path: Option<String>,
    pub false_alarm: bool,
    pub reason: String,
}

impl RecordedFinding {
    /// What happened, and the text that goes with it.
    pub fn describe(&self) -> (String, Option<&String>) {
        (format!("tripped the {} check", self.check), Some(&self.text))
    }

    /// Whether both are about one thing, whatever their words.
    pub fn is_same(&self, other: &Self) -> bool {
        (&self.check, &self.path, &self.subject) == (&other.check, &other.path, &other.subject)
    }

    /// Whether this stored finding is about the same thing as `other`, allowing for masked secrets.
    pub fn is_record_of(&self, other: &Self) -> bool {
        let fits = |stored: &Option<String>, found: &Option<String>| match (stored, found) {
            (Some(stored), Some(found)) => is_masked_copy(stored, found),
            _ => stored == found,
        };
        self.check == other.check
            && fits(&self.path, &other.path)
            && fits(&self.subject, &other.subject)
    }
}

impl Waiver {
    /// What happened, and the text that goes with it.
    pub fn describe(&self) -> (String, Option<&String>) {
        let what = if self.false_alarm { "reported a false alarm of" } else { "waived" };
        let place = self.path.as_ref().map_or(String::new(), |path| format!(" for {path}"));
        (format!("{what} the {} check{place}", self.check), Some(&self.reason))
    }

    /// Whether the finding is of this check, and of its subject or path if it names one.
    pub fn covers(&self, finding: &RecordedFinding) -> bool {
        if self.check != finding.check {
            return false;
        }
        let Some(named) = &self.path else { return true };
        let matches = |path: &String| {
            path == named
                || Globs::try_from(vec![named.clone()]).is_ok_and(|glob| glob.matches(path))
        };
        finding.subject.as_ref() == Some(named) || finding.path.as_ref().is_some_and(matches)
    }
}
