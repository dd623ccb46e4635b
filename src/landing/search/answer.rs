//! From where a search ended, to what is said of the work.

use super::{Search, WorkState};

use crate::error::Result;
use crate::git::sha;
use crate::model::{Doubt, Landing, Method, Presence, RepoPath};

impl Search<'_> {
    pub(super) fn conclude(&mut self, is_cut: bool) -> Result<Landing> {
        let finding = match self.state {
            WorkState::In(commit, method) => {
                return Ok(Landing::by(Presence::Landed, method, sha(commit)));
            }
            WorkState::Undone { by, wholly } => {
                let missing = if wholly { Vec::new() } else { self.missing()? };
                return Ok(Landing {
                    missing,
                    ..Landing::by(Presence::Reverted, Method::Revert, sha(by))
                });
            }
            WorkState::Discarded { merge, wholly } => {
                let part = if wholly { "" } else { "some of " };
                let reason = format!("merge {} left {part}its change out", sha(merge).short());
                Landing {
                    dropped_by: Some(sha(merge)),
                    ..Landing::because(Presence::Absent, reason)
                }
            }
            WorkState::Out if is_cut => return Ok(Landing::shallow()),
            WorkState::Out if self.has_commits => Landing::new(Presence::Absent),
            WorkState::Out => {
                let head = self.work.head.short();
                Landing::unknown(
                    Doubt::MissingCommits,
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
            || matches!(self.state, WorkState::Discarded { wholly: false, .. });
        if !some_landed {
            return Ok(finding);
        }
        let verdict = if self.has_commits { Presence::Partial } else { finding.verdict };
        Ok(Landing { verdict, missing, ..finding })
    }

    /// The paths whose changes the trunk lacks.
    fn missing(&mut self) -> Result<Vec<RepoPath>> {
        let mut missing = Vec::new();
        if self.files.is_empty() {
            let files = self.work.files.iter().enumerate();
            missing.extend(
                files.filter(|(n, _)| !self.matched.contains(n)).map(|(_, f)| f.path.clone()),
            );
        }
        for file in &mut self.files {
            let was_kept = file.was_kept && matches!(self.state, WorkState::Discarded { .. });
            if !was_kept && !file.is_present(self.differ)? {
                missing.push(file.change.path.clone());
            }
        }
        missing.sort();
        Ok(missing)
    }
}
