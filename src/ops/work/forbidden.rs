//! The files that the runner never commits or pushes for an agent.

use std::collections::{BTreeSet, HashSet};

use super::context::Context;
use super::slot::is_slot;
use crate::error::Result;
use crate::git::{Oid, Repo};
use crate::guard::is_off_limits;
use crate::model::drift::{Check, Mode, OffLimits, RecordedFinding, Waiver};
use crate::model::{Action, Card, RepoPath};
use crate::ops::Board;

/// The off-limits files, the agents' own settings and any tracked git hooks. Nobody is watching, so
/// a mere warning would not keep a change to them off the trunk.
pub struct Forbidden {
    /// None if the check is off.
    rules: Option<OffLimits>,
    settings: Vec<&'static str>,
    hooks: Option<String>,
    waivers: Vec<Waiver>,
    /// The files in earlier work on the card that no slot did.
    changed_by_others: HashSet<RepoPath>,
}

impl Forbidden {
    pub fn new(context: &Context<'_>, board: &Board, card: &Card) -> Result<Self> {
        let checks = &board.project.policy()?.checks;
        let hooks = board.project.repo.config("core.hooksPath");
        // Husky's hooks are in `.husky/_`, and run the scripts in `.husky`.
        let folder = |path: String| {
            format!(
                "{}/",
                path.trim_start_matches("./").trim_end_matches('/').trim_end_matches("/_")
            )
        };
        let mut forbidden = Self {
            rules: (checks.mode(Check::OffLimits) != Mode::Off).then(|| checks.off_limits.clone()),
            settings: context.options.shared_settings.clone(),
            hooks: hooks.map(folder),
            waivers: Vec::new(),
            changed_by_others: HashSet::new(),
        };
        let mut is_in_slot = false;
        let records = board.store.read(|view| view.events_but_notes(&card.id))?;
        for event in records.iter().rev().filter(|record| record.applied).map(|it| &it.event) {
            match &event.action {
                Action::Start(_) => is_in_slot = is_slot(&event.actor),
                Action::Waive(waiver) => forbidden.waivers.push(waiver.clone()),
                action if !is_in_slot && let Some(work) = action.work() => {
                    let paths = work.files.iter().flat_map(|file| file.paths());
                    forbidden.changed_by_others.extend(paths.cloned());
                }
                _ => {}
            }
        }
        Ok(forbidden)
    }

    pub fn has(&self, path: &RepoPath) -> bool {
        let Some(rules) = &self.rules else { return false };
        // Like the off-limits patterns, these match in any case.
        let lower_case = path.to_text().to_lowercase();
        let is_listed = is_off_limits(rules, path)
            || self.settings.iter().any(|settings| lower_case == settings.to_lowercase())
            || self.hooks.as_ref().is_some_and(|it| lower_case.starts_with(&it.to_lowercase()));
        let is_waived = || {
            let check = Check::OffLimits.to_string();
            let path = Some(path.to_string());
            let finding = RecordedFinding { check, path, subject: None, text: String::new() };
            self.waivers.iter().any(|waiver| waiver.covers(&finding))
        };
        is_listed && !self.changed_by_others.contains(path) && !is_waived()
    }

    /// Those that `head` changes beyond the target's `tip`, in the end or in any commit on the way.
    pub fn in_commits(&self, repo: &Repo, head: Oid, tip: Oid) -> Result<BTreeSet<RepoPath>> {
        let mut edits = repo.diff(repo.merge_base(head, tip)?, head)?;
        for commit in repo.range(&[head], &[tip])?.commits.iter().filter(|it| !it.is_merge()) {
            edits.extend(repo.diff(commit.parent(), commit.id)?);
        }
        Ok(edits.into_iter().map(|edit| edit.path).filter(|path| self.has(path)).collect())
    }
}
