//! One round over cards' pull requests: open those that are missing, listen, and mend what code can.

use std::collections::HashMap;

use super::branch::PullBranch;
use super::open::open;
use super::wording::DescribeReport;
use crate::error::{Error, Result};
use crate::forge::{Forge, Status};
use crate::git::{Network, oid};
use crate::model::rules::review::{self, Reviewed};
use crate::model::rules::rework::is_sent_back;
use crate::model::{Card, CardId, ForgeReport, PullState, State, Submission};
use crate::observe::{self, pulls};
use crate::ops::{Board, Notice, sync};

#[derive(Default)]
pub struct Round {
    /// What the forge says of each card that has a pull request.
    pub heard: HashMap<CardId, (ForgeReport, Status)>,
    /// Why a card's pull request could not be opened or mended.
    pub failures: HashMap<CardId, Error>,
}

/// A card that has no pull request gets one if the policy lands that way.
pub fn round(board: &mut Board, ids: &[CardId], describe: DescribeReport) -> Result<Round> {
    let forge = Forge::of(&board.project)?;
    let mut round = Round::default();
    if board.project.policy()?.lands_by_pull_request() {
        open_missing(board, &forge, ids, describe, &mut round)?;
    }
    round.heard = listen(board, &forge, ids)?;
    let mut mended = Vec::new();
    for card in waiting(board, ids)?.iter().filter(|card| card.state == State::Submitted) {
        let Some((report, status)) = round.heard.get(&card.id) else { continue };
        match mend(board, &forge, card, report, status) {
            Ok(true) => mended.push(card.id.clone()),
            Ok(false) => {}
            Err(error) => _ = round.failures.insert(card.id.clone(), error),
        }
    }
    round.heard.extend(listen(board, &forge, &mended)?);
    confirm_merged(board, &round)?;
    Ok(round)
}

/// Those of the cards that the forge's word can still move, in the order of their submissions.
fn waiting(board: &Board, ids: &[CardId]) -> Result<Vec<Card>> {
    let mut cards = board.store.read(pulls::watched)?;
    cards.retain(|card| ids.contains(&card.id));
    cards.sort_by_key(|card| card.submission().map(|submission| submission.at));
    Ok(cards)
}

/// Only pull requests that are known are asked about, since [`open_missing`] has found the others.
fn listen(
    board: &mut Board,
    forge: &Forge,
    ids: &[CardId],
) -> Result<HashMap<CardId, (ForgeReport, Status)>> {
    let mut cards = waiting(board, ids)?;
    cards.retain(|card| card.submission().is_some_and(Submission::has_pull));
    Ok(pulls::listen(&board.project, &mut board.store, forge, &cards)?.cards)
}

fn open_missing(
    board: &mut Board,
    forge: &Forge,
    ids: &[CardId],
    describe: DescribeReport,
    round: &mut Round,
) -> Result<()> {
    for card in waiting(board, ids)? {
        let is_new = card.submission().is_some_and(|it| {
            let is_seen = it.forge.is_some() || it.pull.is_some() && !it.fetched;
            !is_seen && !it.outdated
        });
        if card.state != State::Submitted || !is_new || is_sent_back(&card) {
            continue;
        }
        match open(board, forge, &card, describe, false) {
            Ok(opened) if opened.is_new => {
                let message = format!(
                    "Opened pull request {} for {}: {}",
                    opened.number, card.id, opened.url
                );
                board.notify(Notice::Info(message));
            }
            Ok(_) => {}
            Err(error) => _ = round.failures.insert(card.id.clone(), error),
        }
    }
    Ok(())
}

/// Returns whether anything may have changed.
fn mend(
    board: &mut Board,
    forge: &Forge,
    card: &Card,
    report: &ForgeReport,
    Status { request, .. }: &Status,
) -> Result<bool> {
    match report.state {
        PullState::OldBase => {
            let target = board.project.target(card.present_target())?;
            forge.update(report.number, None, Some(&target.branch)).map(|()| true)
        }
        // Accepting a suggestion does not answer the rest of a review. The rework takes it in.
        PullState::OtherHead if matches!(review::of_submission(card), Reviewed::Failed(_)) => {
            Ok(false)
        }
        PullState::OtherHead | PullState::EarlierHead => {
            let branch = PullBranch::of(board, card)?;
            if request.branch.as_ref() != Some(&branch.name)
                || request.fork != forge.fork_at(&board.project.repo, &branch.remote)?
            {
                return Ok(false);
            }
            // The branch may have taken in a newer target than this clone has.
            fetch_bases(board)?;
            if report.state == PullState::EarlierHead {
                return branch.publish(board, card).map(|_| true);
            }
            branch.follow(board, card, oid(&request.head))?;
            Ok(board.card(card.id.as_str())?.stamp != card.stamp)
        }
        _ => Ok(false),
    }
}

fn fetch_bases(board: &mut Board) -> Result<()> {
    let network = Network::within(sync::NETWORK_LIMIT * 10);
    sync::fetch_trunk(board, &board.project.require_trunk()?, network)?;
    sync::fetch_targets(board, network)
}

/// Has the audit look for what the forge says that it has merged.
fn confirm_merged(board: &mut Board, round: &Round) -> Result<()> {
    let merged = round.heard.iter().filter(|(_, (report, _))| report.state == PullState::Merged);
    let merged: Vec<_> = merged.map(|(id, _)| id.clone()).collect();
    if merged.is_empty() {
        return Ok(());
    }
    fetch_bases(board)?;
    board.observe_in_passing(observe::Options { fresh: true, ..Default::default() });
    let is_unseen = |card: &Card| {
        card.state == State::Submitted && card.submission().is_some_and(|it| it.pull.is_some())
    };
    if waiting(board, &merged)?.iter().any(is_unseen) {
        board.observe_in_passing(observe::Options {
            fresh: true,
            forge: true,
            ..Default::default()
        });
    }
    Ok(())
}
