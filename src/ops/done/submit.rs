//! `git board done`, from finding the work to recording its submission.

use super::find::{self, Found};
use super::prove::{prove, retry_failed_landing};
use super::record::{NewSubmission, Submitter, record_submission};
use super::{close, reverted};
use crate::attribution::record_baseline;
use crate::error::{Code, Error, Result};
use crate::evidence::Echo;
use crate::git::oid;
use crate::model::rules::confirmation::Lack;
use crate::model::rules::old_work;
use crate::model::{Card, CurrentCard, Delivery, Sha, State};
use crate::observe::confirmation::paths_of;
use crate::observe::{self, Depth};

use crate::ops::{Board, Notice, drift, next, step};
use crate::project::{Trunk, misplaced_policy, policies_above};

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Revisions or ranges that name the card's commits.
    pub commits: Vec<String>,
    pub pr: Option<u64>,
    /// More of the card's work is to follow.
    pub more: bool,
}

#[derive(Debug)]
pub struct Submitted {
    pub card: CurrentCard,
    /// The delivery that was submitted, as it stands now.
    pub delivery: Option<Delivery>,
    /// The name of the trunk, or of the card's target, as people write it.
    pub trunk: String,
    /// The work is on the local trunk, which has not been pushed.
    pub unpushed: bool,
    /// What it still needs besides landing.
    pub lack: Option<Lack>,
    /// The remote and the branch to push there, if other clones share the board and lack the work.
    pub to_push: Option<(String, String)>,
}

pub fn done(
    board: &mut Board,
    id: Option<&str>,
    options: &Options,
    echo: Echo,
) -> Result<Submitted> {
    let mut card = board.card_or_claimed(id)?;
    let trunk = board.project.target(card.target.as_deref())?;
    let mut head = None;
    if card.state != State::Done {
        if card.target.is_some() {
            board.project.require_target_tip(card.target.as_deref())?;
        }
        head = Some(submit(board, &trunk, &card, options, echo)?);
        // The gates took time, in which the trunk may have moved.
        board.reload()?;
        board.catch_up();
        if card.state == State::Landed {
            // What it lacked may have come without an event, as a policy that was mended in this worktree.
            board
                .observe_in_passing(observe::Options { depth: Depth::Asked, ..Default::default() });
        }
        card = board.card(card.id.as_str())?;
    }
    let is_new = |delivery: &&Delivery| {
        delivery.submission.as_ref().is_some_and(|new| Some(&new.head) == head.as_ref())
    };
    let delivery = card.deliveries.iter().rfind(is_new).or(card.delivery()).cloned();
    let trunk = match &delivery {
        Some(delivery) => board.project.target(delivery.target.as_deref())?,
        None => trunk,
    };
    let is_present = delivery.as_ref() == card.delivery();
    let unpushed = is_present && next::is_unpushed(board, &card)?;
    let lack = if is_present { next::lack(board, &card)? } else { None };
    let to_push = if unpushed { None } else { to_push(board, &trunk, delivery.as_ref())? };
    Ok(Submitted {
        card: card.at(board.now()),
        delivery,
        trunk: trunk.name(),
        unpushed,
        lack,
        to_push,
    })
}

/// Returns the head of the work.
fn submit(
    board: &mut Board,
    trunk: &Trunk,
    card: &Card,
    options: &Options,
    echo: Echo,
) -> Result<Sha> {
    let Found { work, is_local, replacing, is_earlier_delivery } =
        find::work(board, card, &options.commits)?;
    let head = work.head.clone();
    let more = options.more || is_earlier_delivery;
    if !options.commits.is_empty()
        && let Some(commit) = find::landing_before_card(board, trunk, card, &work)?
    {
        if more {
            let message = format!(
                "{} was on {} before the card existed, so it is no delivery",
                commit.short(),
                trunk.name()
            );
            return Err(Error::new(Code::NoWork, message).hint("commit the card's own work"));
        }
        return close::record(board, card, old_work::closing(card, commit)).map(|_| head);
    }
    reverted::check_restored(board, trunk, card, &work)?;
    if !more {
        step::before_done(board, card)?;
    }
    drift::before_done(board, card, &work)?;
    if let Some(ignored) = policies_above(&board.project, &paths_of(&board.project.repo, &work)?)? {
        board.notify(Notice::Warning(ignored));
    }
    let mut proof = prove(board, card, &work, card.criteria_for(more), echo, is_local)?;
    if let Some(proof) = &mut proof {
        proof.untested = drift::after_gates(board, card, &work)?;
    }
    if proof.is_none()
        && let Some(misplaced) = misplaced_policy(&board.project)?
    {
        board.notify(Notice::Warning(Error {
            message: format!("no gate ran: {misplaced}"),
            ..misplaced
        }));
    }
    if card.state == State::Landed {
        retry_failed_landing(board, card, echo)?;
    }
    if crate::evidence::was_interrupted() {
        return Err(Error::new(Code::GateFailed, "interrupted, so nothing was submitted")
            .hint("run `git board done` again"));
    }
    let submitter = if is_local { Submitter::Worker } else { Submitter::OnBehalf };
    let new = NewSubmission { work, proof, pr: options.pr, submitter, replacing, more };
    let submitted = record_submission(board, card, new)?;
    if options.more && !is_earlier_delivery && board.project.has_claimed(&submitted) {
        // The next delivery begins here, and may take a branch of its own.
        let project = &board.project;
        board.store.read(|view| record_baseline(project, view, &project.repo, &submitted))?;
    }
    Ok(head)
}

fn to_push(
    board: &Board,
    trunk: &Trunk,
    delivery: Option<&Delivery>,
) -> Result<Option<(String, String)>> {
    if let Some(Delivery { submission: Some(submission), observation: None, .. }) = delivery
        && let Some(branch) = &submission.branch
        && board.shared_link()?.is_some()
        && let Some(remote) = trunk.branch_remotes(&board.project.repo, branch).into_iter().next()
        && board.project.repo.remote_tip(&remote, branch)? != Some(oid(&submission.head))
    {
        return Ok(Some((remote, branch.clone())));
    }
    Ok(None)
}
