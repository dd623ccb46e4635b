//! `test-weakened`: an existing test skipped, focused, deleted or stripped of assertions.

mod scan;

use crate::model::RepoPath;
use std::collections::{HashMap, HashSet};

use scan::{Language, Test, asserts};

use super::{Finding, Outcome, brief, unreadable};
use crate::git::diff::{Content, File};
use crate::model::drift::Check;

pub fn may_hold_tests(path: &RepoPath) -> bool {
    Language::of(path).is_some()
}

/// The lines that some file has more of than before.
fn arrivals(files: &[File]) -> HashSet<&str> {
    let mut arrived = HashSet::new();
    for file in files {
        let mut counts = HashMap::<_, i32>::new();
        for (text, step) in [(file.before.text(), -1), (file.after.text(), 1)] {
            text.lines().for_each(|line| *counts.entry(line.trim()).or_default() += step);
        }
        arrived.extend(counts.into_iter().filter(|&(_, count)| count > 0).map(|(line, _)| line));
    }
    arrived
}

fn words<'a>(lines: &[&'a str]) -> HashSet<&'a str> {
    let words =
        lines.iter().flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && c != '_'));
    words.filter(|word| !word.is_empty()).collect()
}

/// Whether two names have most of their words in common, and at least two.
fn are_alike(one: &str, other: &str) -> bool {
    let [one, other] = [one, other].map(|name| {
        let words = name.split(|c: char| !c.is_alphanumeric());
        words.filter(|word| !["", "test"].contains(word)).collect::<HashSet<_>>()
    });
    let shared = one.intersection(&other).count();
    shared >= 2 && 3 * shared >= 2 * one.len().max(other.len())
        || shared >= 4 && shared + 3 >= one.len()
}

/// Whether `new` is `old` in another place or under another name, or has taken over what it did.
fn succeeds(old: &Test<'_>, had: &HashSet<&str>, new: &Test<'_>, has: &HashSet<&str>) -> bool {
    let shared = had.intersection(has).count() as f64 / had.len().max(1) as f64;
    old.name == new.name || shared >= 0.75 || shared >= 0.3 && are_alike(old.name, new.name)
}

/// How a test that is still there has been weakened.
fn weakening(
    old: &Test<'_>,
    new: &Test<'_>,
    is_elsewhere: impl Fn(&str) -> bool,
) -> Option<String> {
    if new.is_off() && !old.is_off() {
        return Some("is now skipped or expected to fail".into());
    }
    if !old.is_off() && new.skips().count() > old.skips().count() {
        return Some("is now skipped under a condition".into());
    }
    let (had, has) = (old.assertions(), new.assertions());
    let is_lost = |line: &&str| asserts(line) && !new.body.contains(line) && !is_elsewhere(line);
    let is_only_cut = new.body.iter().all(|line| old.body.contains(line));
    let is_inline = old.body.is_empty();
    if has >= had || old.is_off() || !is_inline && !old.body.iter().any(is_lost) {
        return None;
    }
    // A Go helper that is handed `t` asserts for the test.
    let delegates =
        |line: &&str| !old.body.contains(line) && (line.contains("(t,") || line.contains("(t)"));
    match has {
        0 if new.body.iter().any(delegates) => None,
        0 => Some("no longer asserts anything".into()),
        _ => is_only_cut.then(|| format!("lost {} of its {had} assertions", had - has)),
    }
}

/// Takes out the pairs of an old and a new test that have the same `key`.
fn pair_off<'a, K: Eq + std::hash::Hash>(
    old: &mut Vec<Test<'a>>,
    new: &mut Vec<Test<'a>>,
    key: impl Fn(&Test<'a>) -> K,
) -> Vec<(Test<'a>, Test<'a>)> {
    let mut places = HashMap::<K, Vec<usize>>::new();
    new.iter().enumerate().rev().for_each(|(n, test)| places.entry(key(test)).or_default().push(n));
    let (mut slots, mut pairs): (Vec<_>, _) = (new.drain(..).map(Some).collect(), Vec::new());
    for test in std::mem::take(old) {
        match places.get_mut(&key(&test)).and_then(Vec::pop).and_then(|n| slots[n].take()) {
            Some(partner) => pairs.push((test, partner)),
            None => old.push(test),
        }
    }
    new.extend(slots.into_iter().flatten());
    pairs
}

pub(super) fn check(files: &[File]) -> Outcome {
    let (mut outcome, mut old, mut new) = (Outcome::default(), Vec::new(), Vec::new());
    for File { path, before, after } in files {
        let Some(language) = Language::of(path) else { continue };
        if [before, after].contains(&&Content::Unreadable) {
            outcome.doubt = Some(unreadable(path));
        } else if *after != Content::Other {
            old.extend(language.tests(path, before.text()));
            new.extend(language.tests(path, after.text()));
        }
    }
    outcome.applies = !old.is_empty() || !new.is_empty();
    pair_off(&mut old, &mut new, |test| (test.head.clone(), test.body.clone()));
    let mut pairs = pair_off(&mut old, &mut new, |test| (test.path, test.name, test.is_group));
    pairs.extend(pair_off(&mut old, &mut new, |test| {
        (test.path.file_name(), test.name, test.is_group)
    }));
    old.retain(|test| !test.is_group && !test.is_off());

    let mut report = |test: &Test<'_>, what: &str| {
        let finding = Finding::new(
            Check::TestWeakened,
            format!("`{}` in {} {what}", brief(test.name), test.path),
            "Existing tests keep running, and keep their assertions.",
            "Restore it and fix the code, or say why it must go: `git board waive test-weakened PATH --reason TEXT`.",
        );
        outcome.findings.push(finding.at(test.path).about(test.name));
    };
    let changed = || new.iter().chain(pairs.iter().map(|(_, now)| now));
    let was_focused =
        |test: &Test<'_>| pairs.iter().any(|(was, now)| now == test && was.is_focused());
    for test in changed().filter(|test| test.is_focused() && !was_focused(test)) {
        report(test, "is focused, so the tests beside it do not run");
    }
    let is_old_file =
        |path: &RepoPath| files.iter().any(|f| f.path == *path && f.before != Content::Absent);
    for test in new.iter().filter(|t| t.name == "pytestmark" && t.is_off() && is_old_file(t.path)) {
        report(test, "now skips the file's tests");
    }
    if pairs.is_empty() && old.is_empty() {
        return outcome;
    }

    let mut arrived = arrivals(files);
    arrived.extend(new.iter().flat_map(|test| &test.body));
    for (was, now) in &pairs {
        arrived.extend(now.body.iter().filter(|line| !was.body.contains(line)));
    }
    for (was, now) in &pairs {
        weakening(was, now, |line| arrived.contains(line)).inspect(|what| report(now, what));
    }
    // What several tests did may have become the parameters of one.
    let heirs: Vec<_> = new
        .iter()
        .filter(|test| !test.is_group)
        .map(|t| (t, &words(&t.head) | &words(&t.body)))
        .collect();
    for test in &old {
        let had = words(&test.body);
        let mut successors =
            heirs.iter().filter(|(heir, has)| succeeds(test, &had, heir, has)).peekable();
        let telling: Vec<_> = test.body.iter().filter(|line| line.len() > 8).collect();
        let moved = telling.iter().filter(|line| arrived.contains(**line)).count();
        if successors.peek().is_some() {
            if successors.all(|(heir, _)| heir.is_off()) {
                report(test, "was moved or renamed, and is now skipped");
            }
        } else if 3 * moved < 2 * telling.len().max(1) {
            report(test, "was deleted");
        }
    }
    outcome
}
