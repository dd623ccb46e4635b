//! Finding the JUnit reports that a run wrote, and no older ones.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::input;
use crate::model::gate::Gate;
use crate::model::glob::stem;
use crate::model::junit::{LIMIT, Results};

/// When each of a gate's reports was last written.
pub struct Stamps(BTreeMap<PathBuf, Option<SystemTime>>);

impl Stamps {
    fn find(gate: &Gate, top: &Path) -> Self {
        let (globs, mut found) = (gate.reports(), BTreeMap::new());
        let mut todo: Vec<_> =
            gate.report.iter().map(|pattern| PathBuf::from(stem(pattern))).collect();
        while let Some(path) = todo.pop() {
            match top.join(&path).symlink_metadata() {
                Ok(folder) if folder.is_dir() => {
                    let entries = top.join(&path).read_dir().into_iter().flatten().flatten();
                    todo.extend(
                        entries
                            .map(|entry| entry.file_name())
                            .filter(|name| name != ".git")
                            .map(|name| path.join(name)),
                    );
                }
                Ok(file) if globs.matches(path.as_os_str().as_encoded_bytes()) => {
                    found.insert(path, file.modified().ok());
                }
                _ => {}
            }
        }
        Self(found)
    }

    /// Before a run. A file system's clock is coarse, so a report from just now is dated back,
    /// and a new one cannot get the same time.
    pub fn take(gate: &Gate, top: &Path) -> Self {
        const COARSEST: Duration = Duration::from_secs(3);
        for (path, written) in Self::find(gate, top).0 {
            if let Some(written) =
                written.filter(|written| written.elapsed().is_ok_and(|age| age < COARSEST))
            {
                let _ = File::options()
                    .write(true)
                    .open(top.join(path))
                    .and_then(|file| file.set_modified(written - COARSEST));
            }
        }
        Self::find(gate, top)
    }

    /// The results in the reports that were written since [`Self::take`].
    pub fn read_fresh(&self, gate: &Gate, top: &Path) -> Result<Results, String> {
        let (now, name) = (Self::find(gate, top).0, gate.report.as_deref().unwrap_or_default());
        let fresh: Vec<_> =
            now.iter().filter(|&(path, written)| self.0.get(path) != Some(written)).collect();
        if fresh.is_empty() {
            return Err(if now.is_empty() {
                format!("it wrote no report at {name}")
            } else {
                format!("the report at {name} is from an earlier run")
            });
        }
        let (mut results, masker) = (Results::default(), crate::env::masker());
        for (path, _) in fresh {
            let mut read = || {
                let xml = input::read_file(&top.join(path), "file", LIMIT)
                    .map_err(|error| error.message)?;
                results.read(&String::from_utf8_lossy(&xml), &masker)
            };
            read()
                .map_err(|cause| format!("cannot read the report {}: {cause}", path.display()))?;
        }
        Ok(results)
    }
}
