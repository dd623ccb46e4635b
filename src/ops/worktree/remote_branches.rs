//! Deleting from the remote the branches that this clone made for cards, once they have landed.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::error::{Code, Result};
use crate::git::{Network, Oid, Push, PushKind, Pushed, oid};
use crate::model::{Card, State};
use crate::ops::lookup::card_of_branch;
use crate::ops::{Board, WarnOnError, sync};

const HAS_MOVED: &str = "it is not at the commit that landed";

#[derive(Debug, Serialize)]
pub struct PrunedBranch {
    pub remote: String,
    pub branch: String,
    /// Why it stays.
    pub kept: Option<String>,
}

/// Deletes those of `branches` that have landed. Each is then forgotten, unless its remote could not
/// be reached.
pub(super) fn prune_remote_branches(
    board: &Board,
    branches: &BTreeSet<String>,
    dry_run: bool,
) -> Result<Vec<PrunedBranch>> {
    let mut results = Vec::new();
    let mut is_online = !board.is_offline();
    for branch in branches {
        let card = card_of_branch(branch).and_then(|id| board.card(id).ok());
        let Some(card) = card.filter(|card| card.state.is_finished()) else { continue };
        let mut is_settled = true;
        if let Some(head) = landed_head(&card, branch) {
            is_settled = is_online && !is_base_of_other_work(board, &card, branch)?;
            if is_settled {
                let pruned = prune_branch(board, branch, head, dry_run);
                is_online = !pruned.as_ref().is_err_and(|error| error.code == Code::Remote);
                is_settled = pruned.is_ok();
                results.extend(pruned.warn_on_error(board).into_iter().flatten());
            }
        }
        if is_settled && !dry_run {
            board.project.local.made_branch(branch).remove();
        }
    }
    Ok(results)
}

/// The last commit that a done card submitted from `branch`.
fn landed_head(card: &Card, branch: &str) -> Option<Oid> {
    let from_branch = card.submissions().filter(|it| it.branch.as_deref() == Some(branch));
    from_branch.last().filter(|_| card.state == State::Done).map(|last| oid(&last.head))
}

/// Whether a card is aimed at the branch, or may have a pull request against it. A forge closes a
/// pull request whose base is deleted.
fn is_base_of_other_work(board: &Board, card: &Card, branch: &str) -> Result<bool> {
    let has_pull_request = |next: &Card| {
        let submission = next.submission().filter(|_| next.state == State::Submitted);
        submission.is_some_and(|it| it.has_pull())
    };
    board.store.read(|view| {
        let is_target = view.targets()?.iter().any(|target| target == branch);
        Ok(is_target || view.dependents(&card.id)?.iter().any(has_pull_request))
    })
}

/// Deletes the branch from each remote that has it at `head`.
fn prune_branch(
    board: &Board,
    branch: &str,
    head: Oid,
    dry_run: bool,
) -> Result<Vec<PrunedBranch>> {
    let repo = &board.project.repo;
    let target = format!("refs/heads/{branch}");
    let mut results = Vec::new();
    for remote in board.project.require_trunk()?.branch_remotes(repo, branch) {
        let asking = Network::within(sync::NETWORK_LIMIT);
        let Some(tip) = repo.ask_ref(&remote, &target, asking)? else { continue };
        let deletion = Push {
            kind: PushKind::Code,
            remote: &remote,
            target: &target,
            expected: Some(head),
            commit: Oid::null(head.kind()),
            network: Network::Attended,
        };
        let kept = if tip != head {
            Some(HAS_MOVED.into())
        } else if dry_run {
            None
        } else {
            match repo.push(&deletion)? {
                Pushed::Accepted => None,
                // The ref is no longer at `head`, which is also so if it is gone.
                Pushed::LostRace(_) => {
                    repo.ask_ref(&remote, &target, deletion.network)?.map(|_| HAS_MOVED.into())
                }
                Pushed::Refused(refusal) => Some(refusal.describe(&remote, "its deletion")),
            }
        };
        results.push(PrunedBranch { remote, branch: branch.to_owned(), kept });
    }
    Ok(results)
}
