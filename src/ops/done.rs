//! Submitting a card's work, with its proof. Only the audit makes a card `done`.

use super::gates::{self, Gates, failure};
use super::state::wrong_state;
use super::{Board, audit, start};
use crate::audit::proof::{self, Gap};
use crate::audit::{Outset, Trunk, pin, trunk};
use crate::error::{Code, Error, Result, known};
use crate::evidence::Echo;
use crate::git::{oid, sha};
use crate::model::text::some_of;
use crate::model::{Action, Card, Closing, Proof, Stage, State, Submission, Submit, Work, limits};

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Revisions or ranges that name the card's commits.
    pub commits: Vec<String>,
    pub pr: Option<u64>,
}

#[derive(Debug)]
pub struct Submitted {
    pub card: Card,
    /// The trunk's name, as people write it.
    pub trunk: String,
    /// The work is on the local trunk, which has not been pushed.
    pub unpushed: bool,
    /// What it still needs besides landing.
    pub lacks: Option<&'static str>,
    /// The remote and the branch to push there, if other clones share the board and lack the work.
    pub to_push: Option<(String, String)>,
}

pub fn done(board: &Board, id: Option<&str>, options: &Options, echo: Echo) -> Result<Submitted> {
    let mut card = board.card_or_held(id)?;
    let trunk = board.trunk()?.ok_or_else(Trunk::missing)?;
    if card.state != State::Done {
        let (work, is_ours) = find_work(board, &trunk, &card, options)?;
        super::step::before_done(board, &card)?;
        super::drift::before_done(board, &trunk, &card, &work)?;
        let proof = prove(board, &trunk, &card, &work, echo, is_ours)?;
        if proof.is_none()
            && let Some(stray) = super::doctor::stray_policy(board)?
        {
            let message = format!("no gate ran: {stray}");
            board.notify(super::Notice::Warning(Error { message, ..stray }));
        }
        submit(board, &trunk, &card, work, proof, options.pr)?;
        board.catch_up();
        card = board.card(card.id.as_str())?;
    }
    let unpushed = !audit::unpushed(board, &trunk, std::slice::from_ref(&card))?.is_empty();
    let lacks =
        trunk::policy(&board.repo, Some(&trunk)).ok().and_then(|policy| card.lacks(&policy));
    let to_push = to_push(board, &card)?.filter(|_| !unpushed);
    Ok(Submitted { card, trunk: trunk.name(), unpushed, lacks, to_push })
}

fn to_push(board: &Board, card: &Card) -> Result<Option<(String, String)>> {
    let submission = card.submission.as_ref().filter(|_| card.state == State::Submitted);
    let link = board.sharing()?;
    let (Some(Submission { branch: Some(branch), head, .. }), Some(link)) = (submission, link)
    else {
        return Ok(None);
    };
    let pushed = board.repo.remote_tip(&link.remote, branch)?;
    Ok((pushed != Some(oid(head))).then(|| (link.remote, branch.clone())))
}

/// The work, and whether it is this worktree's.
fn find_work(board: &Board, trunk: &Trunk, card: &Card, options: &Options) -> Result<(Work, bool)> {
    let is_told = !options.commits.is_empty();
    let landed = card.subject().filter(|_| card.state == State::Landed && !is_told);
    let landed =
        landed.map(|subject| board.store.read(|view| view.work(subject))).transpose()?.flatten();
    match (card.clone().at(board.now).state, &landed) {
        _ if board.holds(card) => {}
        (_, Some(landed)) => return Ok((landed.clone(), false)),
        (State::Open | State::Held | State::Landed, _) if is_told => {}
        (State::Started | State::Submitted, _) => return Err(board.taken(card)),
        _ => return Err(wrong_state(card)),
    }
    let found = board.store.read(|view| {
        board.with_audit(trunk, |audit| match is_told {
            true => audit.finder(view).told(card, &options.commits),
            false => audit.finder(view).work(card),
        })
    });
    match found.or_else(|error| landed.ok_or(error)) {
        // Work that was never committed is the likelier reason for there being none.
        Err(error) => {
            let status = board.repo.status()?;
            check_committed(&status)?;
            Err(match (status.untracked(), only_parts(board, card)?) {
                _ if error.code != Code::NoWork => error,
                (untracked, _) if !untracked.is_empty() => {
                    let message = format!("{error}; untracked: {}", some_of(untracked));
                    Error { message, ..error }
                }
                (_, Some(hint)) => error.hint(hint),
                _ => error,
            })
        }
        Ok(work) => Ok((work, true)),
    }
}

/// The next step for a card whose parts may have been all of it, once they are finished.
pub(super) fn only_parts(board: &Board, card: &Card) -> Result<Option<&'static str>> {
    let parts = board.store.read(|view| view.children(&card.id))?;
    let are_finished = !parts.is_empty() && parts.iter().all(|part| part.state.is_finished());
    Ok((are_finished && card.submission.is_none()).then_some(
        "its parts are all finished; if nothing is left, `git board done --no-code REASON` closes it",
    ))
}

fn check_committed(status: &crate::git::Status) -> Result<()> {
    let changed = status.changed();
    if changed.is_empty() {
        return Ok(());
    }
    Err(Error::new(Code::Uncommitted, format!("uncommitted changes to {}", some_of(changed)))
        .hint("commit or stash them, then run `git board done` again"))
}

/// Runs the gates that lack fresh evidence for the work, and returns its proof or the refusal.
pub(super) fn prove(
    board: &Board,
    trunk: &Trunk,
    card: &Card,
    work: &Work,
    echo: Echo,
    is_ours: bool,
) -> Result<Option<Proof>> {
    let (repo, policy) = (&board.repo, trunk::policy(&board.repo, Some(trunk))?);
    let gates = Gates { board, policy: &policy, trunk: Some(trunk), card: Some(&card.id), echo };
    let paths = proof::paths(repo, work)?;
    let required = policy.gates_for(&paths, &card.criteria);
    if is_ours {
        let status = gates::status(&policy, repo)?;
        check_committed(&status)?;
        let untracked = status.untracked();
        let at_stake: Vec<_> = untracked
            .iter()
            .filter(|&path| {
                !policy.gates_for(std::slice::from_ref(path), &[]).is_empty()
                    || !required.is_empty()
            })
            .collect();
        if !at_stake.is_empty() {
            return Err(Error::new(
                Code::Untracked,
                format!(
                    "untracked files would let the gates pass here and fail everywhere else: {}",
                    some_of(at_stake)
                ),
            )
            .hint("commit them, ignore them or remove them, then run `git board done` again"));
        }
        if !untracked.is_empty() {
            board.notify(super::Notice::Info(format!(
                "Untracked, and so not submitted: {}",
                some_of(untracked)
            )));
        }
    }
    // A clone that never had the head tests the commit that it landed as.
    let commit = match (known(repo.commit(oid(&work.head)))?, &card.observation) {
        (None, Some(observed)) => repo.commit(oid(&observed.seen.commit))?,
        _ => repo.commit(oid(&work.head))?,
    };
    let checked_out = repo.head()?.commit.map(|head| repo.commit(head)).transpose()?;
    let is_here = is_ours
        && repo.workdir().is_some()
        && checked_out.is_some_and(|head| head.tree == commit.tree);
    let mut failed = gates.pass(&required, commit.id, Stage::Work, is_here)?;
    for &gate in required.iter().filter(|(_, gate)| !gate.fail_first.is_empty()) {
        failed = if failed.is_none() { gates.fail_first(gate, work)? } else { failed };
    }
    if let Some(run) = failed {
        return Err(failure(&run));
    }
    board.store.read(|view| proof::on_tree(&board.store, view, &policy, card, &paths, &sha(commit.tree)))?.map_err(|gap| match gap {
        Gap::Gate(name) => Error::new(Code::GateFailed, format!("gate {name} has not passed on the submitted tree")).hint("run `git board done` again"),
        Gap::Criterion(text) => Error::new(Code::CriterionUnmet, format!("no evidence ticks the criterion: {text}"))
            .hint("its gate must exist and pass, or its test pass in a gate's report; `git board edit` changes criteria, in the reviewer's sight"),
        Gap::Command(run) => Error::new(Code::GateFailed, format!("`{}` last failed on this tree: {}", run.command, run.summary()))
            .hint("fix that and commit, or run it again with `git board run`; `git board done --force REASON` closes the card unproven"),
    })
}

pub(super) fn submit(
    board: &Board,
    trunk: &Trunk,
    seen: &Card,
    work: Work,
    proof: Option<Proof>,
    pr: Option<u64>,
) -> Result<Card> {
    let pr = pr.or(seen.submission.as_ref().and_then(|last| last.pr));
    let is_repeat = seen.submission.as_ref().is_some_and(|last| {
        (&last.head, last.commits, last.pr, &last.proof)
            == (&work.head, work.commits.len(), pr, &proof)
            && !last.outdated
            && !last.unproven
    });
    if is_repeat && seen.state != State::Reverted {
        return Ok(seen.clone());
    }
    pin(&board.repo, &board.store, &seen.id, &work.head)?;
    board.write(|transaction| {
        let claim = match &seen.claim {
            Some(_)
                if board.holds(seen)
                    || seen.state == State::Landed
                    || seen.submission.is_some() =>
            {
                seen.claim.clone()
            }
            _ => {
                let card = transaction.view()?.resolve(seen.id.as_str())?;
                start::claim(board, transaction, Some(trunk), &card, start::DEFAULT_LEASE)?.claim
            }
        };
        let claim = claim.ok_or_else(|| wrong_state(seen))?.id;
        let submit = Submit {
            claim,
            follows: None,
            work: Box::new(work.clone()),
            pr,
            proof: proof.clone(),
            unproven: false,
        };
        transaction.push(&seen.id, Action::Submit(submit))
    })
}

/// Closes a card on the caller's word. It unblocks other cards, and is never `done`.
pub fn close(board: &Board, id: Option<&str>, how: Closing, reason: &str) -> Result<Card> {
    let reason = limits::text("reason", reason)?;
    let card = board.card_or_held(id)?;
    match card.clone().at(board.now).state {
        State::Started if !board.holds(&card) => return Err(board.taken(&card)),
        state if state.is_finished() => return Err(wrong_state(&card)),
        _ => {}
    }
    if how == Closing::NoCode {
        let has_work = |trunk| {
            board.store.read(|view| {
                Ok(board.with_audit(&trunk, |audit| audit.finder(view).work(&card).is_ok()))
            })
        };
        if card.subject().is_some()
            || board.holds(&card) && board.trunk()?.map_or(Ok(false), has_work)?
        {
            return Err(Error::new(
                Code::WrongState,
                format!("{} has commits, so it is not a card with no code", card.id),
            )
            .hint("submit them with `git board done`, or close it unproven with --force REASON"));
        }
    }
    let closed = board.write(|transaction| {
        transaction
            .push(&card.id, Action::Close { over: card.stamp.clone(), how, reason: reason.clone() })
    })?;
    Outset::forget(&board.store, &card.id);
    Ok(closed)
}
