//! Gates: the commands that a project's work must pass.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer};

use super::glob::Globs;
use super::text::words;
use super::{RepoPath, Seconds, token};

/// One `[gates.NAME]` table of the policy: a command, and how to judge a run of it.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Gate {
    #[serde(deserialize_with = "command")]
    pub run: String,
    /// It applies only to work that touches one of these. With none, it always does.
    #[serde(default)]
    pub paths: Globs,
    #[serde(default = "default_timeout", deserialize_with = "duration")]
    pub timeout: Seconds,
    /// The JUnit report that it writes: a path, or a glob.
    #[serde(default, alias = "junit", deserialize_with = "report")]
    pub report: Option<String>,
    /// The lcov or Cobertura report that it writes: a path, or a glob.
    #[serde(default, deserialize_with = "report")]
    pub coverage: Option<String>,
    /// Files that decide what it checks, beyond those that its command names.
    #[serde(default)]
    pub protect: Globs,
    /// The test files. With these set, the card's changes to them must fail on its base.
    #[serde(default)]
    pub fail_first: Globs,
    #[serde(default)]
    pub metrics: BTreeMap<String, Metric>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Metric {
    pub better: Better,
    #[serde(default)]
    pub tolerance: Tolerance,
}

words! {
    Better {
        Lower = "lower",
        Higher = "higher",
    }
}

/// How much worse than the trunk a number may be: `"5%"`, or an amount.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(try_from = "NumberOrText")]
pub struct Tolerance {
    amount: f64,
    is_percent: bool,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a number or text")]
enum NumberOrText {
    Number(f64),
    Text(String),
}

impl TryFrom<NumberOrText> for Tolerance {
    type Error = &'static str;

    fn try_from(value: NumberOrText) -> Result<Self, Self::Error> {
        let is_percent = matches!(&value, NumberOrText::Text(text) if text.contains('%'));
        let amount = match value {
            NumberOrText::Number(amount) => Some(amount),
            NumberOrText::Text(text) => text.trim().trim_end_matches('%').trim().parse().ok(),
        };
        let amount = amount.filter(|amount: &f64| amount.is_finite() && *amount >= 0.0);
        amount
            .map(|amount| Self { amount, is_percent })
            .ok_or("expected a tolerance such as \"5%\" or 0.5")
    }
}

fn default_timeout() -> Seconds {
    Seconds::hours(1)
}

fn duration<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Seconds, D::Error> {
    match NumberOrText::deserialize(deserializer)? {
        NumberOrText::Number(seconds) => format!("{seconds}s").parse(),
        NumberOrText::Text(text) => text.parse(),
    }
    .map_err(serde::de::Error::custom)
}

/// Whether `path` is one of the words of a shell script.
pub(super) fn names_file(script: &str, path: &RepoPath) -> bool {
    let mut words = script.split(|c: char| c.is_whitespace() || "'\";&|<>()=".contains(c));
    words.any(|word| path == word.trim_start_matches("./"))
}

pub(super) fn command<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    let command = String::deserialize(deserializer)?.trim().to_owned();
    if command.is_empty() {
        Err(serde::de::Error::custom("the command is empty"))
    } else {
        Ok(command)
    }
}

fn report<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    let path = String::deserialize(deserializer)?.trim().replace('\\', "/");
    if path.is_empty()
        || path.starts_with('/')
        || path.contains(':')
        || path.split('/').any(|part| part == "..")
    {
        return Err(serde::de::Error::custom("the report must be a path inside the work tree"));
    }
    let path = path.trim_start_matches("./").to_owned();
    Globs::try_from(vec![path.clone()]).map(|_| Some(path)).map_err(serde::de::Error::custom)
}

/// Reports' patterns, anchored at the top of the work tree.
pub fn from_top<'a>(patterns: impl IntoIterator<Item = &'a str>) -> Globs {
    let anchored: Vec<_> = patterns.into_iter().map(|pattern| format!("/{pattern}")).collect();
    Globs::try_from(anchored).unwrap_or_default()
}

/// The last JSON object that begins at the start of a line. Only the last 100 such lines are tried.
fn last_json_object(text: &str) -> Option<serde_json::Value> {
    let braces = text.rmatch_indices('{').map(|(at, _)| at);
    let starts = braces.filter(|&at| at == 0 || text[..at].ends_with('\n'));
    let parse =
        |at: usize| serde_json::Deserializer::from_str(&text[at..]).into_iter().next()?.ok();
    starts.take(100).find_map(parse)
}

impl Gate {
    /// A hash of the settings that decide whether a run passes.
    pub fn definition(&self) -> String {
        let metric = |(name, Metric { better, tolerance }): (&String, &Metric)| {
            format!("{name} {better} {} {}\n", tolerance.amount, tolerance.is_percent)
        };
        let metrics: String = self.metrics.iter().map(metric).collect();
        let mut settings = vec![&*self.run, self.report.as_deref().unwrap_or_default(), &metrics];
        settings.extend(self.coverage.as_deref());
        token(&settings.into_iter().map(str::as_bytes).collect::<Vec<_>>())
    }

    pub fn applies_to(&self, paths: &[RepoPath]) -> bool {
        self.paths.is_empty() || paths.iter().any(|path| self.paths.matches(path))
    }

    /// The files of its test and coverage reports, if it has either.
    pub fn reports(&self) -> Option<Globs> {
        let patterns = [&self.report, &self.coverage].into_iter().flatten().map(String::as_str);
        (self.report.is_some() || self.coverage.is_some()).then(|| from_top(patterns))
    }

    /// Whether a change to `path` changes what the gate checks.
    pub fn depends_on(&self, path: &RepoPath) -> bool {
        self.protect.matches(path) || names_file(&self.run, path)
    }

    /// The gate's numbers, from the last JSON object in a command's output.
    pub fn measure(&self, stdout: &str) -> Result<BTreeMap<String, f64>, String> {
        let object = last_json_object(stdout).unwrap_or_default();
        let mut values = BTreeMap::new();
        for name in self.metrics.keys() {
            let Some(value) = object[name].as_f64() else {
                return Err(format!("it printed no JSON object with a number named {name}"));
            };
            values.insert(name.clone(), value);
        }
        Ok(values)
    }

    /// The first number that is worse than the trunk's by more than its tolerance, in words.
    pub fn regression(
        &self,
        values: &BTreeMap<String, f64>,
        trunk: &BTreeMap<String, f64>,
    ) -> Option<String> {
        self.metrics.iter().find_map(|(name, Metric { better, tolerance })| {
            let value = values.get(name)?;
            let baseline = trunk.get(name)?;
            let worse_by = match better {
                Better::Lower => value - baseline,
                Better::Higher => baseline - value,
            };
            let allowed = if tolerance.is_percent {
                baseline.abs() * tolerance.amount / 100.0
            } else {
                tolerance.amount
            };
            // Decimal fractions are not exact, and a value right at the tolerance passes.
            (worse_by > allowed + baseline.abs() * 1e-12)
                .then(|| format!("{name} is {value}, and the trunk's is {baseline}"))
        })
    }
}
