//! Telling a revert from a later edit, where no commit is the work's exact inverse.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};

use super::{Search, WorkState};
use crate::error::Result;
use crate::git::Oid;
use crate::landing::change::FileChange;
use crate::landing::tracked::Tracked;
use crate::landing::{Differ, TrunkStep};

impl Search<'_> {
    /// Work that lands piece by piece can lose a piece before the last arrives, with `landing`.
    /// Strikes such parts off, and returns a commit that undid one.
    pub(super) fn strike_undone_parts(&mut self, landing: Oid) -> Result<Option<Oid>> {
        let history = self.history;
        let arrivals = self.parts.iter().filter_map(|part| history.arrival(part.copy?));
        let own: BTreeSet<_> = arrivals.chain(history.arrival(landing)).collect();
        let (Some(&first), Some(&last)) = (own.first(), own.last()) else { return Ok(None) };
        if own.len() == last - first + 1 {
            return Ok(None);
        }
        let mut culprit = None;
        for part in &mut self.parts {
            let Some((copy, from)) = part.copy.and_then(|c| Some((c, history.arrival(c)?))) else {
                continue;
            };
            for edit in self.repo.diff(self.repo.commit(copy)?.parent(), copy)? {
                let gaps = |version| self.differ.gaps(edit.before, edit.after, version);
                let mut undone_by = None;
                let steps = history.line().touching(&edit.path).iter();
                for n in steps.filter(|&&n| from < n && n <= last) {
                    let step = &history.line().steps[*n];
                    let Some(later) = step.edit(&edit.path) else { continue };
                    match gaps(later.after)? {
                        0 => undone_by = None,
                        now if !own.contains(n) && now > gaps(later.before)? => {
                            undone_by = Some(step.commit);
                        }
                        _ => {}
                    }
                }
                if undone_by.is_some() {
                    (part.on_trunk, part.copy, culprit) = (false, None, undone_by);
                }
            }
        }
        Ok(culprit)
    }

    /// Whether `step` leaves every file as if the work had never landed, and not by moving it elsewhere.
    pub(super) fn is_taken_back(&mut self, step: &TrunkStep) -> Result<bool> {
        let differ = self.differ;
        if self.absorbed || !self.files.iter().any(|file| file.touched) {
            return Ok(false);
        }
        // The landing need not have brought all of the work, if the trunk had some of it already.
        if let WorkState::In(landing, _) = self.state
            && let Some(n) = self.history.arrival(landing)
            && step.undoes(differ, &self.history.line().steps[n])?
            && !self.all_files(|file| file.is_present(differ))?
        {
            return Ok(true);
        }
        // One file that still has the work settles it until that file next changes.
        if self.files[0].touched {
            let (line, now) = (self.history.line(), self.history.arrival(step.commit));
            self.files.sort_by_cached_key(|file| {
                let steps = line.touching(&file.path);
                Reverse(
                    *steps.get(steps.partition_point(|&n| Some(n) <= now)).unwrap_or(&usize::MAX),
                )
            });
        }
        if !self.all_files(|file| file.is_absent(differ))? {
            return Ok(false);
        }
        let is_ours = |named: &Oid| {
            matches!(self.state, WorkState::In(landing, _) if landing == *named)
                || self.parts.iter().any(|part| part.commit == *named)
        };
        if step.claims_to_revert(self.repo)?.iter().any(is_ours) {
            return Ok(true);
        }
        let only_added = self.files.iter().all(|file| file.change.before.is_none());
        self.absorbed =
            only_added && self.files.iter().any(Tracked::was_outgrown) || self.is_moved(step)?;
        Ok(!self.absorbed)
    }

    /// Whether most of the lines that the work added are still somewhere in what `step` changed.
    fn is_moved(&self, step: &TrunkStep) -> Result<bool> {
        let added = gains(self.differ, self.files.iter().map(|file| &file.change))?;
        let kept = gains(self.differ, step.changes(self.differ)?.iter())?;
        let added: Vec<_> =
            added.iter().filter(|&(_, &gain)| gain > 0).map(|(line, _)| line).collect();
        Ok(2 * added.iter().filter(|line| kept.get(**line).is_some_and(|&gain| gain >= 0)).count()
            > added.len())
    }
}

/// For each line of substance, how many more of it the files have after their changes than before.
fn gains<'a>(
    differ: &Differ<'_>,
    changes: impl Iterator<Item = &'a FileChange>,
) -> Result<HashMap<Vec<u8>, i64>> {
    let mut gains = HashMap::new();
    for change in changes {
        for (side, gain) in [(change.before, -1), (change.after, 1)] {
            let Some(text) = differ.text(side)? else { continue };
            let lines = text.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
            for line in lines.filter(|line| line.iter().any(|byte| !byte.is_ascii_punctuation())) {
                *gains.entry(line.to_vec()).or_default() += gain;
            }
        }
    }
    Ok(gains)
}
