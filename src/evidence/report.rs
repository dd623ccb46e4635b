//! Finding the JUnit reports that a run wrote, and no older ones.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::input;
use crate::model::RepoPath;
use crate::model::gate::Gate;
use crate::model::glob::stem;
use crate::model::junit::{LIMIT, Results};

/// Why a run has no test results, as a sentence.
pub enum ReportProblem {
    /// The sentence holds only the policy's words.
    Missing(String),
    /// The sentence quotes the report, or a local path.
    Unreadable(String),
}

/// When each of a gate's reports was last written, by its path from the top of the work tree.
pub struct ReportTimes(BTreeMap<PathBuf, Option<SystemTime>>);

impl ReportTimes {
    fn find(gate: &Gate, top: &Path) -> Self {
        let globs = gate.reports();
        let mut found = BTreeMap::new();
        let mut to_visit: Vec<_> =
            gate.report.iter().map(|pattern| PathBuf::from(stem(pattern))).collect();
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
        Self(found)
    }

    /// Notes the reports' times before a run.
    ///
    /// A file system's clock is coarse, so a report that the run writes could get the same time as
    /// one from a moment ago. Any report that recent is therefore dated back first.
    pub fn take(gate: &Gate, top: &Path) -> Self {
        const COARSEST_TICK: Duration = Duration::from_secs(3);
        for (path, written) in Self::find(gate, top).0 {
            if let Some(written) = written
                && written.elapsed().is_ok_and(|age| age < COARSEST_TICK)
                && let Ok(file) = File::options().write(true).open(top.join(path))
            {
                let _ = file.set_modified(written - COARSEST_TICK);
            }
        }
        Self::find(gate, top)
    }

    /// The reports that were written since [`Self::take`].
    pub fn written_since(&self, gate: &Gate, top: &Path) -> Vec<RepoPath> {
        let mut reports = Self::find(gate, top);
        reports.leave_out_unchanged(self);
        let in_tree = |path: &PathBuf| {
            let parts: Vec<_> = path.iter().map(|part| part.as_encoded_bytes()).collect();
            RepoPath::from(parts.join(&b'/'))
        };
        reports.0.keys().map(in_tree).collect()
    }

    fn leave_out_unchanged(&mut self, before: &Self) {
        self.0.retain(|path, written| before.0.get(path) != Some(written));
    }

    /// The results in the reports that were written since [`Self::take`].
    pub fn read_fresh(&self, gate: &Gate, top: &Path) -> Result<Results, ReportProblem> {
        let pattern = gate.report.as_deref().unwrap_or_default();
        let mut reports = Self::find(gate, top);
        if reports.0.is_empty() {
            return Err(ReportProblem::Missing(format!("it wrote no report at {pattern}")));
        }
        reports.leave_out_unchanged(self);
        if reports.0.is_empty() {
            let problem = format!("the report at {pattern} is from an earlier run");
            return Err(ReportProblem::Missing(problem));
        }
        // Names are masked as criteria are, so that the two still match.
        let masker = crate::env::masker();
        let mut results = Results::default();
        for path in reports.0.keys() {
            let unreadable = |cause| {
                let problem = format!("cannot read the report {}: {cause}", path.display());
                ReportProblem::Unreadable(problem)
            };
            let bytes = input::read_file(&top.join(path), "file", LIMIT)
                .map_err(|error| unreadable(error.message))?;
            // UTF-8, unless a byte-order mark says UTF-16.
            let (xml, ..) = encoding_rs::UTF_8.decode(&bytes);
            results.read(&xml, &masker).map_err(unreadable)?;
        }
        Ok(results)
    }
}
