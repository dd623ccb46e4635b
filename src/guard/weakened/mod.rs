//! `test-weakened`: an existing test skipped, focused, deleted or stripped of assertions.
//!
//! The tests before and after the change are matched up (see `MatchedTests`), and three things
//! are reported: what newly keeps other tests from running, a test that checks less than it did,
//! and a test that is gone. Moving code is no weakening: a test that was renamed, merged into a
//! parametrised one, or had its assertions moved into a helper is left alone.

mod scan;
mod source_test;

use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use scan::Language;
use source_test::{SourceTest, asserts};

use super::files::{is_unreadable, why_unreadable};
use super::{CheckFinding, CheckOutcome, brief};
use crate::git::diff::{Content, File};
use crate::model::RepoPath;
use crate::model::drift::Check;

pub fn may_hold_tests(path: &RepoPath) -> bool {
    Language::of(path).is_some()
}

pub(super) fn check(files: &[File]) -> CheckOutcome {
    let mut outcome = CheckOutcome::default();
    let mut old = Vec::new();
    let mut new = Vec::new();
    for file @ File { path, before, after } in files {
        let Some(language) = Language::of(path) else { continue };
        if is_unreadable(file) {
            outcome.doubt = Some(why_unreadable(path));
        } else if *after != Content::Other {
            old.extend(language.tests(path, before.text()));
            new.extend(language.tests(path, after.text()));
        }
    }
    outcome.applies = !old.is_empty() || !new.is_empty();

    let tests = MatchedTests::new(old, new);
    outcome.findings.extend(tests.disabling_others(files));
    if !tests.edited.is_empty() || !tests.removed.is_empty() {
        let added_lines = tests.added_lines(files);
        outcome.findings.extend(tests.weakened(&added_lines));
        outcome.findings.extend(tests.lost(&added_lines));
    }
    outcome
}

fn finding(test: &SourceTest<'_>, what: &str) -> CheckFinding {
    let finding = CheckFinding::new(
        Check::TestWeakened,
        format!("`{}` in {} {what}", brief(test.name), test.path),
        "Existing tests keep running, and keep their assertions.",
        "Restore it and fix the code, or say why it must go: \
         `git board waive test-weakened PATH --reason TEXT`.",
    );
    finding.at(test.path).about(test.name)
}

/// The tests that a change touches.
///
/// A test with the same text on both sides is untouched, whichever file it is in. Of the rest, two
/// are the same test if they have the same name and path, or else the same name and file name.
/// A renamed test is therefore in both `removed` and `added`, until [`is_successor`] links them.
struct MatchedTests<'a> {
    /// Each test before and after.
    edited: Vec<(SourceTest<'a>, SourceTest<'a>)>,
    /// Without groups and skipped tests, whose removal loses nothing.
    removed: Vec<SourceTest<'a>>,
    added: Vec<SourceTest<'a>>,
}

impl<'a> MatchedTests<'a> {
    fn new(mut old: Vec<SourceTest<'a>>, mut new: Vec<SourceTest<'a>>) -> Self {
        take_pairs(&mut old, &mut new, |test| (test.head.clone(), test.body.clone()));
        let mut edited =
            take_pairs(&mut old, &mut new, |test| (test.path, test.name, test.is_group));
        edited.extend(take_pairs(&mut old, &mut new, |test| {
            (test.path.file_name(), test.name, test.is_group)
        }));
        old.retain(|test| !test.is_group && !test.is_always_skipped());
        Self { edited, removed: old, added: new }
    }

    /// Reports a test that is newly focused, and a new `pytestmark` that skips an existing file.
    fn disabling_others(&self, files: &[File]) -> Vec<CheckFinding> {
        let mut findings = Vec::new();
        let was_focused = |test: &SourceTest<'_>| {
            self.edited.iter().any(|(old, new)| new == test && old.is_focused())
        };
        for test in self.added.iter().chain(self.edited.iter().map(|(_, new)| new)) {
            if test.is_focused() && !was_focused(test) {
                findings.push(finding(test, "is focused, so the tests beside it do not run"));
            }
        }
        let existed = |path: &RepoPath| {
            files.iter().any(|file| file.path == *path && file.before != Content::Absent)
        };
        for test in &self.added {
            if test.name == "pytestmark" && test.is_always_skipped() && existed(test.path) {
                findings.push(finding(test, "now skips the file's tests"));
            }
        }
        findings
    }

    /// The lines that some file or some test has gained. A line that a test lost has only moved if
    /// it is among these.
    fn added_lines(&self, files: &'a [File]) -> HashSet<&'a str> {
        let mut added = HashSet::new();
        for file in files {
            let mut gains = HashMap::<_, i32>::new();
            for (text, gain) in [(file.before.text(), -1), (file.after.text(), 1)] {
                text.lines().for_each(|line| *gains.entry(line.trim()).or_default() += gain);
            }
            added.extend(gains.into_iter().filter(|&(_, gain)| gain > 0).map(|(line, _)| line));
        }
        added.extend(self.added.iter().flat_map(|test| &test.body));
        for (old, new) in &self.edited {
            added.extend(new.body.iter().filter(|line| !old.body.contains(line)));
        }
        added
    }

    /// Reports the edited tests that check less than they did.
    fn weakened(&self, added_lines: &HashSet<&str>) -> impl Iterator<Item = CheckFinding> {
        let edited = self.edited.iter();
        edited.filter_map(|(old, new)| Some(finding(new, &weakening(old, new, added_lines)?)))
    }

    /// Reports the removed tests that do not run anywhere else.
    fn lost(&self, added_lines: &HashSet<&str>) -> Vec<CheckFinding> {
        // The head's words count too, since several tests may have become the parameters of one.
        let added = self.added.iter().filter(|test| !test.is_group);
        let added: Vec<_> =
            added.map(|test| (test, &words(&test.head) | &words(&test.body))).collect();
        let mut findings = Vec::new();
        for old in &self.removed {
            let old_words = words(&old.body);
            let mut successors = added
                .iter()
                .filter(|(new, new_words)| is_successor(old, &old_words, new, new_words))
                .peekable();
            if successors.peek().is_none() {
                if !has_mostly_moved(old, added_lines) {
                    findings.push(finding(old, "was deleted"));
                }
            } else if successors.all(|(new, _)| new.is_always_skipped()) {
                findings.push(finding(old, "was moved or renamed, and is now skipped"));
            }
        }
        findings
    }
}

/// Removes and returns the pairs of an old and a new test that have the same `key`.
fn take_pairs<'a, K: Eq + Hash>(
    old: &mut Vec<SourceTest<'a>>,
    new: &mut Vec<SourceTest<'a>>,
    key: impl Fn(&SourceTest<'a>) -> K,
) -> Vec<(SourceTest<'a>, SourceTest<'a>)> {
    // In reverse, so that `pop` gives the first test with a key.
    let mut indices = HashMap::<K, Vec<usize>>::new();
    for (index, test) in new.iter().enumerate().rev() {
        indices.entry(key(test)).or_default().push(index);
    }
    let mut unpaired: Vec<_> = new.drain(..).map(Some).collect();
    let mut pairs = Vec::new();
    for test in std::mem::take(old) {
        let index = indices.get_mut(&key(&test)).and_then(Vec::pop);
        match index.and_then(|index| unpaired[index].take()) {
            Some(partner) => pairs.push((test, partner)),
            None => old.push(test),
        }
    }
    new.extend(unpaired.into_iter().flatten());
    pairs
}

/// How a test that is still there has been weakened, if it has.
fn weakening(
    old: &SourceTest<'_>,
    new: &SourceTest<'_>,
    added_lines: &HashSet<&str>,
) -> Option<String> {
    if old.is_always_skipped() {
        return None;
    }
    if new.is_always_skipped() {
        return Some("is now skipped or expected to fail".into());
    }
    if new.skips().count() > old.skips().count() {
        return Some("is now skipped under a condition".into());
    }
    let had = old.assertions();
    let has = new.assertions();
    let is_lost =
        |line: &&str| asserts(line) && !new.body.contains(line) && !added_lines.contains(line);
    let was_one_line = old.body.is_empty();
    let has_lost_some = has < had && (was_one_line || old.body.iter().any(is_lost));
    if !has_lost_some {
        return None;
    }
    let mut new_lines = new.body.iter().filter(|line| !old.body.contains(line));
    if has == 0 {
        // A Go helper that is passed `t` asserts for the test.
        let calls_helper = new_lines.any(|line| line.contains("(t,") || line.contains("(t)"));
        return (!calls_helper).then(|| "no longer asserts anything".into());
    }
    // A test that was rewritten may check as much with fewer assertions.
    let is_rewritten = new_lines.next().is_some();
    (!is_rewritten).then(|| format!("lost {} of its {had} assertions", had - has))
}

/// Whether the change adds at least two thirds of a removed test's longer lines somewhere.
fn has_mostly_moved(test: &SourceTest<'_>, added_lines: &HashSet<&str>) -> bool {
    let longer: Vec<_> = test.body.iter().filter(|line| line.len() > 8).collect();
    let moved = longer.iter().filter(|line| added_lines.contains(**line)).count();
    3 * moved >= 2 * longer.len().max(1)
}

fn words<'a>(lines: &[&'a str]) -> HashSet<&'a str> {
    let words =
        lines.iter().flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && c != '_'));
    words.filter(|word| !word.is_empty()).collect()
}

/// Whether `new` takes the place of `old`: it has the same name, or most of the same code, or a
/// similar name and some of the code.
fn is_successor(
    old: &SourceTest<'_>,
    old_words: &HashSet<&str>,
    new: &SourceTest<'_>,
    new_words: &HashSet<&str>,
) -> bool {
    let kept = old_words.intersection(new_words).count() as f64 / old_words.len().max(1) as f64;
    old.name == new.name || kept >= 0.75 || (kept >= 0.3 && are_similar_names(old.name, new.name))
}

/// Whether two names share two thirds of their words, as `test_login_fails` and
/// `test_login_fails_fast` do, or a long name has lost no more than three of its words.
fn are_similar_names(old: &str, new: &str) -> bool {
    let [old, new] = [old, new].map(|name| {
        let words = name.split(|c: char| !c.is_alphanumeric());
        words.filter(|word| !["", "test"].contains(word)).collect::<HashSet<_>>()
    });
    let shared = old.intersection(&new).count();
    let shares_most = shared >= 2 && 3 * shared >= 2 * old.len().max(new.len());
    let lost_few = shared >= 4 && shared + 3 >= old.len();
    shares_most || lost_few
}
