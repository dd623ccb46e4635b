//! A card's branch: keeping the work on it, and pushing it.

use std::collections::HashSet;

use super::context::Context;
use super::forbidden::Forbidden;
use crate::error::{Code, Error, Result};
use crate::git::{Network, Oid, Push, PushKind, Pushed, Repo, oid};
use crate::model::text::some_of;
use crate::model::{Card, State};
use crate::ops::lookup::{BRANCH_PREFIX, card_of_branch};
use crate::ops::{Board, Notice, pulls, sync};

/// The names of the clone's branches.
pub fn all(repo: &Repo) -> Result<HashSet<String>> {
    let refs = repo.list_refs("refs/heads/")?.into_iter();
    Ok(refs.map(|(name, _)| name["refs/heads/".len()..].to_owned()).collect())
}

/// Checks out `home` again if the agent has left it, and keeps what is uncommitted.
///
/// Commits that it made on a new branch or on no branch become those of `home`. A branch that is
/// among the `known` ones is somebody else's, and nothing is committed to it or taken from it.
pub fn return_to(repo: &Repo, home: &str, known: &HashSet<String>) -> Result<()> {
    let head = repo.head()?;
    if head.branch.as_deref() == Some(home) || repo.is_mid_sequence() {
        return Ok(());
    }
    let is_others =
        head.branch.is_some_and(|it| known.contains(&it) || it.starts_with(BRANCH_PREFIX));
    let has_nothing_new = match (repo.branch_tip(home)?, head.commit) {
        (Some(tip), Some(commit)) => repo.reaches(tip, commit)?,
        (_, commit) => commit.is_none(),
    };
    let returned = if is_others || has_nothing_new {
        repo.switch_with_changes(home)
    } else {
        repo.call_head(home)
    };
    returned.map_err(|error| {
        Error::new(Code::Uncommitted, format!("it belongs on the branch {home}: {error}"))
    })
}

/// Pushes a card's branch, if it has work that the target lacks.
pub fn push(context: &Context<'_>, board: &Board, card: &Card, branch: &str) -> Result<()> {
    let project = &board.project;
    let repo = &project.repo;
    let target = project.target(card.present_target())?;
    let (Some(commit), Some(tip)) = (repo.branch_tip(branch)?, target.tip) else { return Ok(()) };
    let is_cards_own = card_of_branch(branch) == Some(card.id.as_str());
    if !is_cards_own || board.is_offline() || repo.reaches(tip, commit)? {
        return Ok(());
    }
    let Some(remote) = target.branch_remotes(repo, branch).into_iter().next() else {
        return Ok(());
    };
    let expected = repo.remote_tip(&remote, branch)?;
    if expected == Some(commit) {
        return Ok(());
    }
    let not_pushed = |why| Error::new(Code::Remote, format!("{branch} is not pushed: {why}"));
    let forbidden = Forbidden::new(context, board, card)?.in_commits(repo, commit, tip)?;
    if !forbidden.is_empty() {
        return Err(not_pushed(format!("it changes {}, which is off limits", some_of(forbidden))));
    }
    // A suggestion that was accepted on the forge is merged in when the pull request is updated.
    if let Some(theirs) = expected
        && project.policy().is_ok_and(|policy| policy.lands_by_pull_request())
        && pulls::has_others_commits(board, card, branch, theirs, commit)?
    {
        return Ok(());
    }
    let is_moved = || not_pushed(format!("somebody else has moved it on {remote}"));
    if let Some(theirs) = expected
        && !is_of_card(board, card, theirs, commit)?
    {
        return Err(is_moved());
    }
    let push = Push {
        kind: PushKind::Code,
        remote: &remote,
        target: &format!("refs/heads/{branch}"),
        expected,
        commit,
        network: Network::within(sync::NETWORK_LIMIT * 10),
    };
    match repo.push(&push)? {
        Pushed::Accepted => {
            context.update_history(&card.id, |history| history.pushed = Some(commit));
            Ok(())
        }
        Pushed::LostRace(_) => Err(is_moved()),
        Pushed::Refused(refusal) => {
            Err(Error::new(Code::Remote, refusal.describe(&remote, branch)))
        }
    }
}

/// Whether the remote's `tip` is in `head`, or in work that the board has for the card. Only then
/// may it be overwritten.
fn is_of_card(board: &Board, card: &Card, tip: Oid, head: Oid) -> Result<bool> {
    let records = board.store.read(|view| view.events_but_notes(&card.id))?;
    let recorded = records.iter().filter_map(|record| Some(oid(&record.event.action.work()?.head)));
    let mut heads = [head].into_iter().chain(recorded);
    Ok(heads.any(|head| board.project.repo.reaches(head, tip).unwrap_or(false)))
}

/// Pushes the submissions of this clone's slots whose push has failed, in this run or an earlier one.
pub fn push_again(context: &Context<'_>, board: &Board) -> Result<()> {
    for card in board.store.read(|view| view.in_states(&[State::Submitted]))? {
        let (Some(claim), Some(submission)) = (&card.claim, card.submission()) else { continue };
        let history = context.update_history(&card.id, |_| ());
        let head = oid(&submission.head);
        if let Some(branch) = &submission.branch
            && super::slot::is_slot(&claim.actor)
            && claim.expires() <= board.now()
            && history.pushed != Some(head)
            && board.project.local.baseline_of(&card).is_some()
            && board.project.repo.branch_tip(branch)? == Some(head)
            && let Err(error) = push(context, board, &card, branch)
            && !history.has_warned_of_push
        {
            context.update_history(&card.id, |history| history.has_warned_of_push = true);
            board.notify(Notice::Warning(error));
        }
    }
    Ok(())
}
