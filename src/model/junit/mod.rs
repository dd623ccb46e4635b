//! The results of tests, read from JUnit XML reports.

mod name;
#[cfg(test)]
mod tests;
mod xml;

use std::collections::BTreeMap;

use super::TestCounts;
use super::secrets::Masker;
use super::text::{head, words};

/// Bytes in a report.
pub const LIMIT: usize = 64 << 20;

words! {
    /// From best to worst. Among several results for one test, the worst counts.
    TestResult {
        Passed = "passed",
        /// Disabled, pending, or for any other reason not run to its end.
        Skipped = "skipped",
        Failed = "failed",
    }
}

/// Each test's result, by its name and then by its suite.
#[derive(Debug, Default, PartialEq)]
pub struct Results(BTreeMap<String, BTreeMap<String, TestResult>>);

impl Results {
    /// Adds the tests of a report, or says why it cannot be read.
    pub fn read(&mut self, xml: &str, masker: &Masker) -> Result<(), String> {
        for test in xml::read_tests(xml, masker)? {
            self.add(test.name, test.suite, test.result);
        }
        Ok(())
    }

    fn add(&mut self, name: String, suite: String, result: TestResult) {
        let worst = self.0.entry(name).or_default().entry(suite).or_insert(result);
        *worst = result.max(*worst);
    }

    /// Each test under the name that is shown and stored. The suite goes in front only of a name
    /// that occurs in several suites, since most writers repeat the suite in the class.
    fn by_full_name(&self) -> BTreeMap<String, TestResult> {
        let mut tests = BTreeMap::new();
        for (name, suites) in &self.0 {
            for (suite, &result) in suites {
                let full_name =
                    if suites.len() > 1 { name::join(suite, name) } else { name.clone() };
                let worst = tests.entry(full_name).or_insert(result);
                *worst = result.max(*worst);
            }
        }
        tests
    }

    pub fn tally(&self) -> TestCounts {
        let mut tally = TestCounts::default();
        for (name, result) in self.by_full_name() {
            match result {
                TestResult::Passed => tally.passed += 1,
                TestResult::Skipped => tally.skipped += 1,
                TestResult::Failed => tally.failed += 1,
            }
            if result == TestResult::Failed && tally.failures.len() < 10 {
                tally.failures.push(head(&name, 200).to_owned());
            }
        }
        tally
    }

    /// The stored form: a result and a name on each line.
    pub fn to_text(&self) -> String {
        self.by_full_name().iter().map(|(name, result)| format!("{result} {name}\n")).collect()
    }

    pub fn from_text(text: &str) -> Self {
        let mut results = Self::default();
        for line in text.lines() {
            if let Some((result, name)) = line.split_once(' ')
                && let Ok(result) = result.parse()
            {
                results.add(name.to_owned(), String::new(), result);
            }
        }
        results
    }

    /// The worst result of the tests that `wanted` names: in full, or without suite, class, module
    /// or parameters.
    pub fn of(&self, wanted: &str) -> Option<TestResult> {
        let tests = self.by_full_name().into_iter();
        tests.filter(|(name, _)| name::answers_to(name, wanted)).map(|(_, result)| result).max()
    }
}
