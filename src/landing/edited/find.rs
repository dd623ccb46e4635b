//! Choosing the comparison, and checking that its result is still on the trunk.

use super::by_fingerprints::FingerprintSearch;
use super::by_tokens::TokenSearch;
use crate::error::{Result, none_if_unknown};
use crate::git::{Oid, Repo};
use crate::landing::differ::Differ;
use crate::landing::followed::FollowedFile;
use crate::landing::history::History;
use crate::landing::sought::SoughtWork;

/// The mainline commit from step `start` on that is most like `work`, if one is alike enough.
///
/// `files` are as the exact search left them, and `copies` are the trunk commits that it found to
/// have the fingerprint of one of the work's commits.
pub fn find_edited_copy(
    repo: &Repo,
    differ: &Differ<'_>,
    history: &History,
    work: &SoughtWork<'_>,
    files: &[FollowedFile],
    copies: &[Oid],
    start: usize,
) -> Result<Option<Oid>> {
    let found = if work.has_commits {
        TokenSearch { repo, differ, history, work, files, copies }.find(start)
    } else {
        FingerprintSearch { differ, mainline: history.mainline(), work, copies }.find(start)
    };
    let Some(n) = none_if_unknown(found)?.flatten() else { return Ok(None) };
    let mainline = history.mainline();
    let step = &mainline.steps[n];
    let mut is_undone = false;
    let mut latest = step;
    for &later in mainline.with_shape(step.shape()).iter().filter(|&&later| later > n) {
        // A revert of the revert brings it back.
        if none_if_unknown(mainline.steps[later].undoes(differ, latest))? == Some(true) {
            latest = &mainline.steps[later];
            is_undone = !is_undone;
        }
    }
    Ok(if is_undone { None } else { Some(step.commit) })
}
