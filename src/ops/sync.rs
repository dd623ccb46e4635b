//! Exchanging events with the remote.

use std::time::Duration;

use serde::Serialize;

use super::board::is_somebodys_loss;
use super::{Board, Notice, WarnOnError};
use crate::env;
use crate::error::{Code, Result, none_if_unknown};
use crate::git::{Network, is_valid_name, oid};
use crate::model::Submission;
use crate::model::text::count;
use crate::observe::{Depth, Options, branches};
use crate::project::Trunk;
use crate::store::{HeldChoice, Joined, Keep, Record};
use crate::sync::consent::{self, Consent};
use crate::sync::{Agreed, Asked, Link, Pulled, SyncReport, destinations, trunk};

/// How long a command waits for a fetch or a push that is only a side effect of it.
pub(super) const NETWORK_LIMIT: Duration = Duration::from_secs(30);

#[derive(Debug, Serialize)]
pub struct Synced {
    pub remote: String,
    pub received: usize,
    pub sent: usize,
    /// The remote had lost events that it once had, and has them again.
    pub restored: bool,
    /// Somebody has redacted the board, and this clone has followed.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub redacted: bool,
    /// Whose board stands, where another tool had rewritten one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kept: Option<Keep>,
    /// Events that applied before this sync and do not now, or the other way round.
    pub changed: Vec<Record>,
}

/// Fetches, joins, audits and pushes. The first call makes the board a shared one. With `share`, so
/// does any call, wherever the remote now leads.
pub fn sync(
    board: &mut Board,
    share: bool,
    keep: Option<Keep>,
    held: HeldChoice,
) -> Result<Synced> {
    let repo = &board.project.repo.clone();
    let mut link = board.require_link()?;
    let to_share = if share {
        Agreed::EveryAddress
    } else {
        destinations::agreed_by_sync(&board.project, &board.store, &link)?
    };
    let to_restore = keep != Some(Keep::Remote);
    link.asked = Asked { to_share, to_restore, to_keep: keep, for_held: held };
    if to_share != Agreed::EveryAddress {
        tell_of_skipped_addresses(board, &link)?;
    }
    match board.join_fetched() {
        // The exchange meets that log again, and knows what the user has chosen.
        Err(error) if matches!(error.code, Code::Epoch | Code::Held) => {}
        joined => drop(joined.warn_on_error(board)),
    }
    let mut synced = exchange(board, &link, Network::Attended, Depth::Asked)?;
    // Another repository has lost nothing.
    synced.restored &= link.consent(repo) != Consent::ForOthers;
    link.follow(repo)?;
    if to_share != Agreed::NothingNew {
        let addresses = destinations::newly_agreed(repo, &link)?;
        record_consent(board, &link, &addresses)?;
        if !addresses.is_empty() {
            tell_of_output(board)?;
        }
    }
    link.share(repo)?;
    Ok(synced)
}

fn tell_of_output(board: &Board) -> Result<()> {
    if board.store.read(|view| view.has_output(&board.project.repo))? {
        let output = "It also has the output of runs that version 0.1.0 or `share-output` recorded; \
                      `git board redact --event ID` blanks a run.";
        board.notify(Notice::Info(output.into()));
    }
    Ok(())
}

/// Records that the board may go to `addresses`, and says what that means.
pub(super) fn record_consent(board: &Board, link: &Link, addresses: &[String]) -> Result<()> {
    consent::record(&board.project.repo, &link.board, addresses)?;
    if !addresses.is_empty() {
        let readers =
            format!("Whoever can read {} can now read this board.", addresses.join(" or "));
        let content = "It has cards, notes, authors, and the work's branches, commit ids, paths and commands, but no code.";
        board.notify(Notice::Info(readers));
        board.notify(Notice::Info(content.into()));
    }
    Ok(())
}

fn tell_of_skipped_addresses(board: &Board, link: &Link) -> Result<()> {
    let repo = &board.project.repo;
    if !repo.pushes_elsewhere(&link.remote) {
        return Ok(());
    }
    let agreed = destinations::newly_agreed(repo, link)?;
    let lacking = consent::lacking(repo, &link.board, &link.remote)?;
    for address in lacking.iter().filter(|address| !agreed.contains(address)) {
        board.notify(Notice::Info(format!(
            "The board does not go to {address}, a new push URL of {}; `git board sync --share` sends it there too.",
            link.remote
        )));
    }
    Ok(())
}

pub(super) fn exchange(
    board: &mut Board,
    link: &Link,
    network: Network,
    depth: Depth,
) -> Result<Synced> {
    let Pulled { joined, trunk_error } = pull(board, link, network)?;
    if joined.dropped > 0 {
        let events = count(joined.dropped, "event");
        board.notify(Notice::Info(format!("Left out {events}, as the rewritten board does.")));
    }
    let mut report = SyncReport { joined, ..SyncReport::default() };
    let fresh = trunk_error.is_none();
    if let Some(error) = trunk_error {
        board.notify(Notice::Warning(error));
    } else if depth == Depth::Asked
        && let Some(trunk) = board.project.trunk()?
    {
        trunk::check_is_default(&board.project, &trunk).warn_on_error(board);
    }
    record_trunk(board).warn_on_error(board);
    branches::follow_submitted(&board.project, &mut board.store).warn_on_error(board);
    board.observe_in_passing(Options { depth, fresh, forge: false });
    let trunk = board.project.trunk()?;
    let pushed = board.syncer(link).push(trunk.as_ref(), network, &mut report);
    // The join is kept even if the push fails, so report the events that it displaced either way.
    pushed.inspect_err(|_| board.report_changes(&report.joined))?;
    board.report_lost_to_copies(&report.joined);
    board.report_removed(&report.joined);
    let SyncReport { joined: Joined { arrived, mut changed, redacted, kept, .. }, sent, restored } =
        report;
    changed.retain(is_somebodys_loss);
    if arrived > 0 {
        board.warn_of_new_cycles("edits in two clones");
    }
    board.project.local.last_sync().save(&env::now()).warn_on_error(board);
    Ok(Synced {
        remote: link.remote.clone(),
        received: arrived,
        sent,
        restored,
        redacted,
        kept,
        changed,
    })
}

/// Makes a board that does not say so yet say that its trunk is upstream.
fn record_trunk(board: &mut Board) -> Result<()> {
    let settings = board.store.read(|view| view.settings())?;
    if settings.trunk.is_some() && board.project.unasked_trunk_record(&settings)?.is_some() {
        // Every write records it.
        board.write_as(&board.project.observer()?, |_, _| Ok(()))?;
        board.reload()?;
    }
    Ok(())
}

/// Fetches, joins and pushes a shared board as a side effect of another command.
pub(super) fn exchange_in_passing(board: &mut Board) -> Result<()> {
    let Some(link) = board.online_link()? else { return Ok(()) };
    exchange(board, &link, Network::within(NETWORK_LIMIT), Depth::CatchUp).map(drop)
}

/// Fetches and joins the remote's board, and fetches the trunk that it names.
pub(super) fn pull(board: &mut Board, link: &Link, network: Network) -> Result<Pulled> {
    board.fetch_missing_objects(network)?;
    let guess = board.project.trunk()?;
    let mut pulled = board.syncer(link).pull(guess.as_ref(), network)?;
    board.reload()?;
    let Some(recorded) = board.project.trunk()? else {
        return Ok(Pulled { trunk_error: board.project.lacking_trunk_remote(), ..pulled });
    };
    if guess.is_none_or(|guess| guess.ref_name() != recorded.ref_name()) {
        pulled.trunk_error = fetch_trunk(board, &recorded, network).err();
    }
    if pulled.trunk_error.is_none() {
        pulled.trunk_error = fetch_targets(board, network).err();
    }
    if board.project.repo.is_partial() {
        // Reading the policy fetches it. The hooks and reads that come later could not.
        board.project.policy_file();
    }
    Ok(pulled)
}

/// As [`pull`], for a command that cannot do without the latest trunk.
pub(super) fn pull_with_trunk(board: &mut Board) -> Result<()> {
    let pulled = pull(board, &board.require_link()?, Network::Attended)?;
    board.report_changes(&pulled.joined);
    pulled.trunk_error.map_or(Ok(()), Err)
}

/// Fetches a trunk without the board. It is an error if its remote no longer has the branch.
pub(super) fn fetch_trunk(board: &mut Board, trunk: &Trunk, network: Network) -> Result<()> {
    let _lock = board.project.local.network_lock()?;
    trunk::fetch(&board.project.repo, trunk, network)?;
    board.reload()
}

/// Fetches the branches besides the trunk that cards are aimed at.
pub(super) fn fetch_targets(board: &Board, network: Network) -> Result<()> {
    let mut targets = Vec::new();
    for name in board.store.read(|view| view.targets())?.iter().filter(|name| is_valid_name(name)) {
        targets.push(board.project.target(Some(name))?);
    }
    if targets.is_empty() {
        return Ok(());
    }
    let _lock = board.project.local.network_lock()?;
    trunk::fetch_targets(&board.project.repo, &targets, network)
}

/// Fetches a submission's branch from the remotes that may have it, until this clone has its head.
pub(super) fn fetch_submission(board: &Board, submission: &Submission) -> Result<()> {
    fetch_work(board, submission.branch.as_deref(), &submission.head, || Network::Attended)
}

/// Fetches `branch`, unless this clone has `head`.
pub(super) fn fetch_work(
    board: &Board,
    branch: Option<&str>,
    head: &crate::model::Sha,
    network: impl Fn() -> Network,
) -> Result<()> {
    let repo = &board.project.repo;
    let Some(branch) = branch.filter(|branch| is_valid_name(branch)) else {
        return Ok(());
    };
    let has_head = || none_if_unknown(repo.commit(oid(head))).map(|head| head.is_some());
    let mut failure = None;
    for remote in board.project.require_trunk()?.branch_remotes(repo, branch) {
        if !has_head()? {
            let refspec = [format!("+refs/heads/{branch}:refs/remotes/{remote}/{branch}")];
            let _lock = board.project.local.network_lock()?;
            failure = repo.fetch(&remote, &refspec, false, network()).err().or(failure);
        }
    }
    match failure {
        Some(error) if !has_head()? => Err(error),
        _ => Ok(()),
    }
}

/// Gets the latest board and trunk if the board is shared, and confirms what has landed there.
/// Returns the link if the remote answered. If it did not, that is only a notice.
pub(super) fn fetch_in_passing(board: &mut Board) -> Result<Option<Link>> {
    let Some(link) = board.online_link()? else { return Ok(None) };
    let Some(Pulled { joined, trunk_error }) =
        pull(board, &link, Network::within(NETWORK_LIMIT)).warn_on_error(board)
    else {
        return Ok(None);
    };
    board.report_changes(&joined);
    let fresh = trunk_error.map_or(Ok(()), Err).warn_on_error(board).is_some();
    board.observe_in_passing(Options { fresh, ..Options::default() });
    Ok(Some(link))
}
