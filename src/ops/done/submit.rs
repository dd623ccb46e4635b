//! `git board done`, from finding the work to recording its submission.

use super::close;
use super::find::{self, Found};
use super::prove::{prove, retry_failed_landing};
use crate::error::{Error, Result};
use crate::evidence::Echo;
use crate::git::oid;
use crate::model::rules::confirmation::Lack;
use crate::model::rules::old_work;
use crate::model::{Action, Card, Claim, CurrentCard, Proof, State, Submit, Work};
use crate::observe::confirmation::paths_of;
use crate::observe::{self, Depth, pin};
use crate::ops::refusals::wrong_state;
use crate::ops::start::Claimant;
use crate::ops::{Board, Notice, drift, next, step};
use crate::project::{Trunk, misplaced_policy, policies_above};

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Revisions or ranges that name the card's commits.
    pub commits: Vec<String>,
    pub pr: Option<u64>,
}

#[derive(Debug)]
pub struct Submitted {
    pub card: CurrentCard,
    /// The trunk's name, as people write it.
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
    let trunk = board.project.require_trunk()?;
    if card.state != State::Done {
        submit(board, &trunk, &card, options, echo)?;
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
    let unpushed = next::is_unpushed(board, &card)?;
    let lack = next::lack(board, &card)?;
    let to_push = if unpushed { None } else { to_push(board, &trunk, &card)? };
    Ok(Submitted { card: card.at(board.now()), trunk: trunk.name(), unpushed, lack, to_push })
}

fn submit(
    board: &mut Board,
    trunk: &Trunk,
    card: &Card,
    options: &Options,
    echo: Echo,
) -> Result<()> {
    let Found { work, is_local } = find::work(board, trunk, card, &options.commits)?;
    if !options.commits.is_empty()
        && let Some(commit) = find::landing_before_card(board, trunk, card, &work)?
    {
        return close::record(board, card, old_work::closing(card, commit)).map(drop);
    }
    step::before_done(board, card)?;
    drift::before_done(board, card, &work)?;
    if let Some(ignored) = policies_above(&board.project, &paths_of(&board.project.repo, &work)?)? {
        board.notify(Notice::Warning(ignored));
    }
    let proof = prove(board, card, &work, echo, is_local)?;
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
    let submitter = if is_local { Submitter::Worker } else { Submitter::OnBehalf };
    record_submission(board, card, work, proof, options.pr, submitter).map(drop)
}

fn to_push(board: &Board, trunk: &Trunk, card: &Card) -> Result<Option<(String, String)>> {
    if card.state == State::Submitted
        && let Some(submission) = card.submission()
        && let Some(branch) = &submission.branch
        && board.shared_link()?.is_some()
        && let Some(remote) = trunk.branch_remotes(&board.project.repo, branch).into_iter().next()
        && board.project.repo.remote_tip(&remote, branch)? != Some(oid(&submission.head))
    {
        return Ok(Some((remote, branch.clone())));
    }
    Ok(None)
}

#[derive(Clone, Copy, PartialEq)]
pub enum Submitter {
    Worker,
    /// Somebody who only records another's work, and so may still review it.
    OnBehalf,
}

/// Appends a `submit`, unless the card has the same one already. `seen` is the card as it was proven.
pub fn record_submission(
    board: &mut Board,
    seen: &Card,
    work: Work,
    proof: Option<Proof>,
    pr: Option<u64>,
    submitter: Submitter,
) -> Result<Card> {
    let last = seen.submission();
    let pr = pr.or(last.and_then(|last| last.pr));
    let is_repeat = last.is_some_and(|last| {
        let is_same_work = last.head == work.head && last.commits == work.commits.len();
        is_same_work && last.pr == pr && last.proof == proof && !last.outdated && !last.unproven
    });
    if is_repeat && seen.state != State::Reverted {
        return Ok(seen.clone());
    }
    pin(&board.project, &seen.id, &work.head)?;
    let is_flagged = board.store.flags().of(seen).is_some();
    let keeps_claim = board.project.has_claimed(seen) || !seen.deliveries.is_empty() || is_flagged;
    board.write(|project, transaction| {
        let mut claim = seen.claim.clone().filter(|_| keeps_claim);
        if claim.is_none() {
            let card = transaction.view()?.resolve(seen.id.as_str())?;
            claim = Claimant::new(project, None, Claim::DEFAULT_LEASE)?
                .claim(transaction, &card)?
                .claim;
        }
        let claim = claim.ok_or_else(|| wrong_state(seen))?;
        let actor = project.actor();
        let worker = match submitter {
            Submitter::Worker => &actor,
            Submitter::OnBehalf => last.map_or(&claim.actor, |last| &last.actor),
        };
        let submit = Submit {
            claim: claim.id.clone(),
            follows: None,
            by: Some(actor.clone()).filter(|actor| actor != worker),
            work: Box::new(work.clone()),
            pr,
            proof: proof.clone(),
            unproven: false,
        };
        transaction.push_as(worker, &seen.id, Action::Submit(submit))
    })
}
