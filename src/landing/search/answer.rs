//! From where a search ended, to what is said of the work.

use std::collections::BTreeSet;

use super::state::{Arrival, Removal, RemovalKind, Search, WorkState};
use crate::error::Result;
use crate::git::{Repo, sha};
use crate::landing::edited::find_edited_copy;
use crate::landing::followed::FollowedFile;
use crate::model::{Doubt, Landing, Method, Presence, RepoPath};

/// The answer for a search that needed an object of the trunk's history that this clone lacks.
pub fn incomplete(repo: &Repo) -> Landing {
    let is_shallow = repo.cuts().is_ok_and(|cuts| !cuts.is_empty());
    if is_shallow { Landing::shallow() } else { Landing::missing_objects() }
}

impl Search<'_> {
    /// The answer, once every step from `start` on has been visited.
    pub(super) fn answer(&mut self, start: usize) -> Result<Landing> {
        let landing = match self.state {
            _ if self.may_have_missed_the_answer() => incomplete(self.repo),
            WorkState::Landed(arrival) => self.landed(arrival),
            WorkState::Removed(Removal { by, kind: RemovalKind::Outlived(arrival), .. }) => {
                Landing { removed_by: Some(sha(by)), ..self.landed(arrival) }
            }
            WorkState::Removed(Removal { by, wholly, kind }) => Landing {
                missing: if wholly { Vec::new() } else { self.missing_paths()? },
                declared: kind == RemovalKind::Declared,
                ..Landing::by(Presence::Reverted, Method::Revert, sha(by))
            },
            WorkState::Dropped { merge, wholly } => {
                let part = if wholly { "" } else { "some of " };
                let reason = format!("merge {} left {part}its change out", sha(merge).short());
                let absent = Landing::because(Presence::Absent, reason);
                self.with_missing_paths(Landing { dropped_by: Some(sha(merge)), ..absent })?
            }
            WorkState::NotLanded if self.history.is_cut_from(start) => Landing::shallow(),
            WorkState::NotLanded => self.not_found(start)?,
        };
        let followed = self.files.iter().flat_map(FollowedFile::paths).map(RepoPath::as_stored);
        let paths: BTreeSet<_> = self.work.listed_paths().cloned().chain(followed).collect();
        Ok(Landing { paths: paths.into_iter().collect(), ..landing })
    }

    /// Whether something that the clone cannot read may make the verdict another.
    fn may_have_missed_the_answer(&self) -> bool {
        match self.state {
            _ if self.arrival().is_some() => self.unreadable.removal,
            WorkState::NotLanded => self.unreadable.arrival || self.work.has_missing_files(),
            _ => self.unreadable.arrival,
        }
    }

    fn landed(&self, Arrival { commit, method }: Arrival) -> Landing {
        let mut landing = Landing::by(Presence::Landed, method, sha(commit));
        if self.unreadable.before_landing {
            landing.reason = Some(
                "it may have come with an earlier commit, whose files this clone lacks".into(),
            );
        }
        landing
    }

    fn not_found(&mut self, mut start: usize) -> Result<Landing> {
        let landing = if self.work.has_commits {
            Landing::new(Presence::Absent)
        } else {
            let head = sha(self.work.head);
            let head = head.short();
            Landing::unknown(
                Doubt::MissingCommits,
                format!(
                    "commit {head} is not in this clone, and the trunk has no equal of all of it"
                ),
                "git fetch, once its branch is pushed",
            )
        };
        let mut landing = self.with_missing_paths(landing)?;
        // Up to a merge that dropped some of the work, that merge explains what the trunk has.
        if let Some(merge) = self.copy_dropped_by {
            let reason = format!("merge {} left some or all of its change out", sha(merge).short());
            landing.reason = Some(reason);
            start = self.history.arrival(merge).map_or(start, |n| n + 1);
        }
        let Self { repo, differ, history, work, .. } = *self;
        let copies: Vec<_> = self.commits.iter().filter_map(|commit| commit.copy).collect();
        let likely = find_edited_copy(repo, differ, history, work, &self.files, &copies, start)?;
        Ok(Landing { likely: likely.map(sha), ..landing })
    }

    /// If the trunk has some of the work, makes the answer partial and lists what it lacks. Without
    /// the commits it stays "cannot tell", since the rest may be there with other fingerprints.
    fn with_missing_paths(&mut self, landing: Landing) -> Result<Landing> {
        let file_count =
            if self.files.is_empty() { self.work.files.len() } else { self.files.len() };
        let missing = self.missing_paths()?;
        let has_some = (1..file_count).contains(&missing.len())
            || self.commits.iter().any(|commit| commit.is_on_trunk)
            || matches!(self.state, WorkState::Dropped { wholly: false, .. });
        if !has_some {
            return Ok(landing);
        }
        let verdict = if self.work.has_commits { Presence::Partial } else { landing.verdict };
        Ok(Landing { verdict, missing, ..landing })
    }

    /// The paths whose changes the trunk lacks.
    fn missing_paths(&mut self) -> Result<Vec<RepoPath>> {
        let mut missing = Vec::new();
        if self.files.is_empty() {
            for (n, file) in self.work.files.iter().enumerate() {
                if !self.matched_files.contains(&n) {
                    missing.push(file.path.clone());
                }
            }
        }
        let is_dropped = matches!(self.state, WorkState::Dropped { .. });
        for file in &mut self.files {
            let was_kept = is_dropped && self.kept_paths.contains(&file.change.path);
            if !was_kept && !file.is_present(self.differ)? {
                missing.push(file.change.path.clone());
            }
        }
        missing.sort();
        Ok(missing)
    }
}
