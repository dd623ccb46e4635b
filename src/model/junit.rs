//! JUnit XML, as pytest, nextest, jest, gotestsum and Surefire write it.

use std::collections::BTreeMap;

use super::Tally;
use super::secrets::Masker;
use super::text::{head, words};

/// Bytes in a report.
pub const LIMIT: usize = 64 << 20;

words! {
    /// Among several results for one test, the last of these wins.
    TestResult {
        Passed = "passed",
        Skipped = "skipped",
        Failed = "failed",
    }
}

/// Each test's result, by name.
#[derive(Debug, Default, PartialEq)]
pub struct Results(BTreeMap<String, TestResult>);

impl Results {
    /// Adds a report. Writers' totals are unreliable, so only `testcase` elements count.
    pub fn read(&mut self, xml: &str, masker: &Masker) -> Result<(), String> {
        // Some writers copy a test's colour codes into the report, where XML forbids them.
        let xml = xml.replace(|c: char| c < ' ' && !"\t\n\r".contains(c), "");
        let document = roxmltree::Document::parse(&xml).map_err(|error| error.to_string())?;
        for case in document.descendants().filter(|node| node.has_tag_name("testcase")) {
            let has = |tag| case.children().any(|child| child.has_tag_name(tag));
            let result = match (has("failure") || has("error"), has("skipped")) {
                (true, _) => TestResult::Failed,
                (false, true) => TestResult::Skipped,
                (false, false) => TestResult::Passed,
            };
            let [class, name] =
                ["classname", "name"].map(|key| case.attribute(key).unwrap_or_default().trim());
            let name = if class.is_empty() || class == name {
                name.to_owned()
            } else {
                format!("{class}::{name}")
            };
            // Masked before it is cut short anywhere.
            let name = masker.mask_str(&name).replace(['\n', '\r'], " ");
            let worst = self.0.entry(name).or_insert(result);
            *worst = result.max(*worst);
        }
        Ok(())
    }

    fn named(&self, wanted: TestResult) -> impl Iterator<Item = &String> {
        self.0.iter().filter(move |(_, result)| **result == wanted).map(|(name, _)| name)
    }

    pub fn tally(&self) -> Tally {
        let [passed, skipped, failed] =
            [TestResult::Passed, TestResult::Skipped, TestResult::Failed]
                .map(|r| self.named(r).count());
        let failures =
            self.named(TestResult::Failed).take(10).map(|name| head(name, 200).to_owned());
        Tally { passed, failed, skipped, failures: failures.collect() }
    }

    /// The stored form: a result and a name on each line.
    pub fn to_text(&self) -> String {
        self.0.iter().map(|(name, result)| format!("{result} {name}\n")).collect()
    }

    pub fn from_text(text: &str) -> Self {
        let parse = |line: &str| {
            line.split_once(' ')
                .and_then(|(result, name)| Some((name.to_owned(), result.parse().ok()?)))
        };
        Self(text.lines().filter_map(parse).collect())
    }

    /// The worst result of the tests that `wanted` names: in full, or without class, module or parameters.
    pub fn of(&self, wanted: &str) -> Option<TestResult> {
        let ends_in = |name: &str| {
            name.strip_suffix(wanted)
                .is_some_and(|rest| rest.is_empty() || rest.ends_with([':', '.', ' ']))
        };
        let is_named = |name: &str| {
            ends_in(name) || name.split_once('[').is_some_and(|(plain, _)| ends_in(plain))
        };
        self.0.iter().filter(|(name, _)| is_named(name)).map(|(_, result)| *result).max()
    }
}
