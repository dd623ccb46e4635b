//! Recording how a claim began, so that its commits can be told from older ones.

use crate::error::Result;
use crate::git::{ReflogEntry, Repo, sha};
use crate::model::Card;
use crate::project::Project;
use crate::store::local::{ClaimBaseline, WorktreeHistory};

/// An entry as the baseline stores it, to find it again later.
fn describe(entry: &ReflogEntry) -> String {
    format!("{} {} {}", entry.new, entry.at.0, entry.message)
}

/// Notes, in this clone, that the worktree `checkout` has claimed a card.
pub fn record_baseline(project: &Project, checkout: &Repo, card: &Card) -> Result<()> {
    let Some(claim) = &card.claim else { return Ok(()) };
    let (entries, last) = checkout.reflog_end("HEAD")?;
    let local_trunk = match project.trunk()? {
        Some(trunk) => checkout.branch_tip(&trunk.branch)?,
        None => None,
    };
    let baseline = ClaimBaseline {
        claim: claim.id.clone(),
        head: checkout.head_name(),
        entries,
        last: last.as_ref().map(describe),
        branches: checkout.branches()?,
        local_trunk: local_trunk.map(sha),
        start: WorktreeHistory {
            branch: claim.branch.clone(),
            tip: claim.base.clone(),
            ..WorktreeHistory::default()
        },
        seen: None,
    };
    project.local.claim_baseline(&card.id).save(&baseline)?;
    project.local.last_card(claim.worktree.as_deref().unwrap_or_default()).save(&card.id)
}

/// The entries of `log` since the claim began, unless `git gc` has removed the one before them.
pub(super) fn entries_since<'a>(
    baseline: &ClaimBaseline,
    log: &'a [ReflogEntry],
) -> Option<&'a [ReflogEntry]> {
    let Some(last) = &baseline.last else { return Some(log) };
    // Expiry removes entries, so the one that was last can only have moved towards the start.
    let older = &log[..baseline.entries.min(log.len())];
    let at = older.iter().rposition(|entry| describe(entry) == *last)?;
    Some(&log[at + 1..])
}
