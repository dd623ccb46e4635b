//! `coverage`: changed lines that no test ran.

use std::collections::{HashMap, HashSet};

use super::CheckFinding;
use super::files::{is_fixture, is_generated};
use super::renames::{self, diff};
use crate::git::diff::{Content, File};
use crate::model::RepoPath;
use crate::model::coverage::{FileCoverage, Lines, UntestedFile};
use crate::model::drift::{Check, Checks};
use crate::model::text::{brief, count};

/// Holds a change against the coverage of one or more gates. A line is tested if any of them ran it.
pub fn untested(rules: &Checks, files: &[File], coverage: &[FileCoverage]) -> Vec<UntestedFile> {
    let mut by_path = HashMap::<_, Vec<_>>::new();
    for file in coverage {
        by_path.entry(&file.path).or_default().push(file);
    }
    let measured_kinds: HashSet<_> = coverage.iter().filter_map(|file| kind(&file.path)).collect();
    let mut untested = Vec::new();
    for (before, file) in renames::with_earlier_text(&files.iter().collect::<Vec<_>>()) {
        let (path, Content::Text(after)) = (&file.path, &file.after) else { continue };
        if rules.coverage.except.matches(path) || is_generated(&rules.diff_size, file) {
            continue;
        }
        let diff = diff(before, after);
        let mut added = diff.hunks().flat_map(|hunk| hunk.after).map(|index| index + 1).peekable();
        if let Some(reports) = by_path.get(path) {
            let is_missed = |line: &u32| {
                reports.iter().any(|report| report.missed.contains(*line))
                    && !reports.iter().any(|report| report.ran.contains(*line))
            };
            let lines: Lines = added.filter(is_missed).collect();
            if !lines.is_empty() {
                untested.push(UntestedFile { path: path.clone(), lines });
            }
        } else if added.peek().is_some()
            && !is_test(path)
            && kind(path).is_some_and(|kind| measured_kinds.contains(&kind))
        {
            // By default, many tools list only the files that a test loaded.
            untested.push(UntestedFile { path: path.clone(), lines: Lines::default() });
        }
    }
    untested
}

/// A file's top folder, if any, and its extension. A report that has one file of a kind should have all.
fn kind(path: &RepoPath) -> Option<(String, String)> {
    let top = path.to_text().split_once('/').map(|(top, _)| top.to_owned()).unwrap_or_default();
    Some((top, path.file_name().rsplit_once('.')?.1.to_owned()))
}

/// Many tools leave out the tests themselves.
fn is_test(path: &RepoPath) -> bool {
    let is_test_word = |word| ["test", "tests", "spec", "conftest"].contains(&word);
    path.is_below(&["test", "tests", "__tests__", "spec"])
        || is_fixture(path)
        || path.file_name().split(['.', '_', '-']).any(is_test_word)
}

pub fn finding(UntestedFile { path, lines }: &UntestedFile) -> CheckFinding {
    let what = if lines.is_empty() {
        format!("the coverage report leaves out {path}, so perhaps no test loads it")
    } else {
        let changed = count(lines.count(), "changed line");
        format!("no test ran {path}:{} ({changed})", brief(&lines.to_string()))
    };
    let rule = "Tests run the lines that a card changes.";
    CheckFinding::new(Check::Coverage, what, rule, "Add a test that runs them.").at(path)
}

/// Stands for a doubt where work is submitted, so that the check's mode and its waivers apply.
pub fn doubt(reason: &str) -> CheckFinding {
    let rule = "A gate with `coverage` writes that report.";
    let instead = "Mend that, and run the gate again with `git board run`.";
    CheckFinding::new(Check::Coverage, format!("cannot tell: {reason}"), rule, instead)
}
