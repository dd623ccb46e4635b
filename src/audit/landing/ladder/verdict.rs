//! From where a search ended, to what is said of the work.

use super::{Search, Standing};
use crate::audit::landing::Finding;
use crate::audit::landing::describe::lossy;
use crate::error::Result;
use crate::git::sha;
use crate::model::{Method, Verdict};

impl Search<'_> {
    pub(super) fn conclude(&mut self, is_cut: bool) -> Result<Finding> {
        let finding = match self.standing {
            Standing::In(commit, method) => {
                return Ok(Finding::by(Verdict::Landed, method, commit));
            }
            Standing::Undone { by, wholly } => {
                let missing = if wholly { Vec::new() } else { self.missing()? };
                return Ok(Finding {
                    missing,
                    ..Finding::by(Verdict::Reverted, Method::Revert, by)
                });
            }
            Standing::Discarded { merge, wholly } => {
                let part = if wholly { "" } else { "some of " };
                let reason = format!("merge {} left {part}its change out", sha(merge).short());
                Finding {
                    dropped_by: Some(sha(merge)),
                    ..Finding::because(Verdict::Absent, reason)
                }
            }
            Standing::Out if is_cut => return Ok(Finding::shallow()),
            Standing::Out if self.has_commits => Finding::new(Verdict::Absent),
            Standing::Out => {
                let head = self.work.head.short();
                Finding::unknown(
                    format!(
                        "commit {head} is not in this clone, and the trunk has no equal of all of it"
                    ),
                    "git fetch, once its branch is pushed",
                )
            }
        };
        let total = if self.files.is_empty() { self.work.files.len() } else { self.files.len() };
        let missing = self.missing()?;
        let some_landed = (1..total).contains(&missing.len())
            || self.parts.iter().any(|part| part.on_trunk)
            || matches!(self.standing, Standing::Discarded { wholly: false, .. });
        if !some_landed {
            return Ok(finding);
        }
        let verdict = if self.has_commits { Verdict::Partial } else { finding.verdict };
        Ok(Finding { verdict, missing, ..finding })
    }

    /// The paths whose changes the trunk lacks.
    fn missing(&mut self) -> Result<Vec<String>> {
        let mut missing = Vec::new();
        if self.files.is_empty() {
            let files = self.work.files.iter().enumerate();
            missing.extend(
                files.filter(|(n, _)| !self.matched.contains(n)).map(|(_, f)| f.path.clone()),
            );
        }
        for file in &mut self.files {
            let was_kept = file.was_kept && matches!(self.standing, Standing::Discarded { .. });
            if !was_kept && !file.is_present(self.differ)? {
                missing.push(lossy(&file.change.path));
            }
        }
        missing.sort();
        Ok(missing)
    }
}
