//! Finding the reports that a run wrote, and no older ones.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::input;
use crate::model::gate::from_top;
use crate::model::glob::stem;
use crate::model::junit::{LIMIT, Results};

/// Why a run's reports say nothing, as a sentence.
pub enum ReportProblem {
    /// The sentence holds only the policy's words.
    Missing(String),
    /// The sentence quotes the report, or a local path.
    Unreadable(String),
}

/// When each file was last written, by its path from the top of the work tree.
type Times = BTreeMap<PathBuf, Option<SystemTime>>;

/// The files that matched a report's pattern before a run.
pub struct ReportTimes<'a> {
    pattern: &'a str,
    top: &'a Path,
    before: Times,
}

fn find(pattern: &str, top: &Path) -> Times {
    let globs = from_top([pattern]);
    let mut found = Times::new();
    let mut to_visit = vec![PathBuf::from(stem(pattern))];
    while let Some(path) = to_visit.pop() {
        let Ok(metadata) = top.join(&path).symlink_metadata() else { continue };
        if metadata.is_dir() {
            let Ok(entries) = top.join(&path).read_dir() else { continue };
            for entry in entries.flatten().filter(|entry| entry.file_name() != ".git") {
                to_visit.push(path.join(entry.file_name()));
            }
        } else if globs.matches(path.as_os_str().as_encoded_bytes()) {
            found.insert(path, metadata.modified().ok());
        }
    }
    found
}

impl<'a> ReportTimes<'a> {
    /// Notes the reports' times before a run.
    ///
    /// A file system's clock is coarse, so a report that the run writes could get the same time as
    /// one from a moment ago. Any report that recent is therefore dated back first.
    pub fn take(pattern: &'a str, top: &'a Path) -> Self {
        const COARSEST_TICK: Duration = Duration::from_secs(3);
        for (path, written) in find(pattern, top) {
            if let Some(written) = written
                && written.elapsed().is_ok_and(|age| age < COARSEST_TICK)
                && let Ok(file) = File::options().write(true).open(top.join(path))
            {
                let _ = file.set_modified(written - COARSEST_TICK);
            }
        }
        Self { pattern, top, before: find(pattern, top) }
    }

    /// The reports that were written since [`Self::take`].
    pub fn fresh(&self) -> Result<Vec<PathBuf>, ReportProblem> {
        let pattern = self.pattern;
        let mut reports = find(pattern, self.top);
        if reports.is_empty() {
            return Err(ReportProblem::Missing(format!("it wrote no report at {pattern}")));
        }
        reports.retain(|path, written| self.before.get(path) != Some(written));
        if reports.is_empty() {
            let problem = format!("the report at {pattern} is from an earlier run");
            return Err(ReportProblem::Missing(problem));
        }
        Ok(reports.into_keys().collect())
    }

    /// The results in the JUnit reports that were written since [`Self::take`].
    pub fn read_tests(&self) -> Result<Results, ReportProblem> {
        // Names are masked as criteria are, so that the two still match.
        let masker = crate::env::masker();
        let mut results = Results::default();
        for path in self.fresh()? {
            read_text(self.top, &path, |xml| results.read(xml, &masker))?;
        }
        Ok(results)
    }
}

pub fn read_text<T>(
    top: &Path,
    path: &Path,
    parse: impl FnOnce(&str) -> Result<T, String>,
) -> Result<T, ReportProblem> {
    let unreadable = |cause| {
        ReportProblem::Unreadable(format!("cannot read the report {}: {cause}", path.display()))
    };
    let bytes = input::read_file(&top.join(path), "file", LIMIT)
        .map_err(|error| unreadable(error.message))?;
    // UTF-8, unless a byte-order mark says UTF-16.
    parse(&encoding_rs::UTF_8.decode(&bytes).0).map_err(unreadable)
}
