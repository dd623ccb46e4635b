//! Opening a card's one pull request, or updating it.

use serde::Serialize;

use super::branch::{PullBranch, submission_of};
use super::wording::{self, DescribeReport};
use crate::error::{Code, Error, Result, none_if_unknown};
use crate::forge::{Forge, Lookup, NewPull, PullRequest};
use crate::git::{Network, is_valid_name, oid};
use crate::model::{Action, Card, CardId, PullStatus, State};
use crate::observe::pulls;
use crate::ops::done::Submitted;
use crate::ops::{Board, Notice, WarnOnError, sync};

#[derive(Debug, Serialize)]
pub struct Opened {
    pub number: u64,
    pub url: String,
    /// It did not exist before.
    pub is_new: bool,
}

/// `done --open-pr`, once the work is submitted. None if that work needs no pull request yet.
pub fn open_for_submitted(
    board: &mut Board,
    submitted: &mut Submitted,
    describe: DescribeReport,
) -> Result<Option<Opened>> {
    let card = board.card(submitted.card.id.as_str())?;
    if card.state != State::Submitted {
        return Ok(None);
    }
    // The runner first looks for files that are off limits.
    if board.is_for_agent_in_slot() {
        let message = "Nothing is pushed from here: `git board work` pushes its slots' branches.";
        board.notify(Notice::Info(message.into()));
        return Ok(None);
    }
    if submitted.delivery.as_ref() != card.delivery() {
        let message =
            "An earlier delivery has not landed. This one gets its pull request after that.";
        board.notify(Notice::Info(message.into()));
        return Ok(None);
    }
    let opened =
        Forge::of(&board.project).and_then(|forge| open(board, &forge, &card, describe, true));
    let opened = opened.map_err(|error| Error {
        message: format!("{} is submitted, but its pull request is not ready: {error}", card.id),
        ..error
    })?;
    board.push_in_background().warn_on_error(board);
    let card = board.card(card.id.as_str())?;
    submitted.delivery = card.delivery().cloned();
    submitted.card = card.at(board.now());
    submitted.to_push = None;
    Ok(Some(opened))
}

/// Pushes the card's branch, and opens or updates its pull request. One that somebody has closed at
/// this very head is followed by another only if `is_asked_for`.
pub(super) fn open(
    board: &mut Board,
    forge: &Forge,
    card: &Card,
    describe: DescribeReport,
    is_asked_for: bool,
) -> Result<Opened> {
    let submission = submission_of(card)?;
    let branch = PullBranch::of(board, card)?;
    let fork = forge.fork_at(&board.project.repo, &branch.remote)?;
    let is_from_branch = |request: &PullRequest| {
        request.branch.as_ref().is_none_or(|name| *name == branch.name)
            && request.fork.as_deref().map(str::to_lowercase)
                == fork.as_deref().map(str::to_lowercase)
    };
    let find = || forge.find(&[Lookup::Branch(branch.name.clone())]).map(|found| found.concat());
    let is_open = |request: &&PullRequest| request.pull.status == PullStatus::Open;

    let linked = Vec::from_iter(submission.pull_number().map(Lookup::Number));
    let mut requests = forge.find(&linked)?.concat();
    let is_linked = requests.iter().any(|request| is_open(&request));
    if !is_linked {
        requests = find()?;
    }
    // Another clone's worker may have opened it from a fork that this clone cannot push to.
    let is_others_work = board.project.local.baseline_of(card).is_none();
    let is_from_their_fork = |request: &&PullRequest| {
        !is_from_branch(request) && (is_linked || is_others_work && request.head == submission.head)
    };
    let has_own = requests.iter().filter(is_open).any(is_from_branch);
    if let Some(theirs) =
        requests.iter().filter(is_open).find(is_from_their_fork).filter(|_| !has_own)
    {
        return record(board, &card.id, theirs, false);
    }
    requests.retain(is_from_branch);
    let existing = requests.iter().find(is_open);
    let is_final = |request: &&PullRequest| {
        request.head == submission.head
            && (request.pull.status == PullStatus::Merged || !is_asked_for)
    };
    if let (None, Some(ended)) = (existing, requests.iter().find(is_final)) {
        return record(board, &card.id, ended, false);
    }

    let card = &branch.publish(board, card)?;
    let wording = wording::of(board, forge, card, submission_of(card)?, describe)?;
    if let Some(request) = existing {
        let is_news = request.body.lines().next() != wording.body.lines().next();
        if is_news && wording::is_ours(card, &request.body) {
            forge.update(request.pull.number, Some(&wording.body), None).warn_on_error(board);
        }
        return record(board, &card.id, request, false);
    }
    let base = &base_for(board, card, &branch, fork.is_some())?;
    let new = NewPull { wording: &wording, base, branch: &branch.name, fork: fork.as_deref() };
    // After a time-out it may exist all the same, and another clone may have been quicker.
    let answer = forge.open(&new);
    match (find()?.iter().filter(is_open).find(|it| is_from_branch(it)), answer) {
        (Some(request), _) => record(board, &card.id, request, true),
        (None, Ok(())) => {
            Err(Error::new(Code::Pending, "the forge does not list its pull request yet")
                .hint("try again"))
        }
        (None, Err(error)) => {
            Err(Error { message: format!("the forge opened no pull request: {error}"), ..error })
        }
    }
}

/// The branch of the submitted card that the work is stacked on, or else the card's target. A base
/// must be in the trunk's repository, so a stack in a fork has none but the target.
fn base_for(board: &Board, card: &Card, branch: &PullBranch, is_fork: bool) -> Result<String> {
    let repo = &board.project.repo;
    let submission = submission_of(card)?;
    let target = board.project.target(card.present_target())?.branch;
    let (work, beneath) = board
        .store
        .read(|view| Ok((view.work(&submission.id)?, pulls::beneath(view, card, submission)?)))?;
    let base = work.filter(|work| !is_fork && work.base != work.floor).and_then(|work| work.base);
    let Some(base) = base else { return Ok(target) };
    let mut best: Option<(String, _)> = None;
    for other in beneath.iter().filter(|other| other.state == State::Submitted) {
        let Some(theirs) = other.submission() else { continue };
        let Some(name) =
            theirs.branch.as_ref().filter(|it| is_valid_name(it) && **it != branch.name)
        else {
            continue;
        };
        let head = oid(&theirs.head);
        let network = Network::within(sync::NETWORK_LIMIT);
        if none_if_unknown(repo.reaches(head, oid(&base)))? == Some(true)
            && best.as_ref().is_none_or(|(_, earlier)| *earlier != oid(&base))
            && repo.ask_ref(&branch.remote, &format!("refs/heads/{name}"), network)?.is_some()
        {
            best = Some((name.clone(), head));
        }
    }
    Ok(best.map_or(target, |(name, _)| name))
}

fn record(board: &mut Board, id: &CardId, request: &PullRequest, is_new: bool) -> Result<Opened> {
    let card = board.card(id.as_str())?;
    let submission = submission_of(&card)?;
    if submission.pull.as_ref() != Some(&request.pull) {
        let event =
            Action::PullRequest { submission: submission.id.clone(), pull: request.pull.clone() };
        board.write_as(&board.project.observer()?, |_, it| it.push(id, event.clone()))?;
    }
    Ok(Opened { number: request.pull.number, url: request.url.clone(), is_new })
}
