//! Landing a card's work: merge away from any checkout, test the result, then move the trunk.

use super::gates::{Gates, failure, interruptible};
use super::review::{Judged, judge};
use super::state::wrong_state;
use super::{Board, done, sync};
use crate::audit::{self, Depth, Options, Trunk, proof, trunk};
use crate::error::{Code, Error, Result, known};
use crate::evidence::Echo;
use crate::git::{Network, Oid, Pushed, Repo, Signature, is_valid_name, oid, sha};
use crate::model::verdict::Verdict;
use crate::model::{Card, PullStatus, Stage, State, Submission, Work, text};
use crate::sync::Link;

/// How often the trunk may move under a landing.
const TRIES: usize = 5;
const MEND_TRUNK: &str = "the card is not at fault: mend the trunk, then land it";

pub fn land(board: &Board, id: Option<&str>, squash: bool, echo: Echo) -> Result<Card> {
    let id = board.card_or_held(id)?.id;
    for _ in 0..TRIES {
        let trunk = refresh(board)?;
        let card = board.card(id.as_str())?;
        match card.state {
            State::Done => return Ok(card),
            State::Submitted => {}
            _ => return Err(wrong_state(&card)),
        }
        if let Some(Submission { branch: Some(branch), head, .. }) = &card.submission
            && known(board.repo.commit(oid(head)))?.is_none()
        {
            fetch_branch(board, &trunk, branch)?;
        }
        if attempt(board, &trunk, card, squash, echo)? {
            // The trunk has moved, and no later failure may say that it has not.
            board.aside(refresh(board));
            if let Some(link) = board.aside(board.shared_link()).flatten() {
                board.aside(sync::exchange(board, &link, Network::Attended, Depth::CatchUp));
            }
            let card = board.card(id.as_str())?;
            if card.state == State::Submitted {
                let message = format!("{id} was merged, but is not yet seen on {}", trunk.name());
                return Err(Error::new(Code::CannotTell, message)
                    .hint("`git board audit --fetch --forge` looks again"));
            }
            return Ok(card);
        }
    }
    Err(Error::new(Code::Busy, "the trunk keeps moving").hint("nothing was landed; try again"))
}

/// Gets the latest trunk, and unless the board is offline, what others have recorded of the card.
fn refresh(board: &Board) -> Result<Trunk> {
    let trunk = board.trunk()?.ok_or_else(Trunk::missing)?;
    if board.is_offline() {
        fetch_branch(board, &trunk, &trunk.branch)?;
    } else if trunk.remote.is_some() {
        let link = Link::require(&board.repo, board.store.name())?;
        board.report_changes(&sync::pull(board, &link, Network::Attended)?);
    }
    board.with_audit(&trunk, |audit| audit.track_submitted())?;
    board.audit_in_passing(Options { fresh: true, ..Options::default() })?;
    board.trunk()?.ok_or_else(Trunk::missing)
}

/// Updates this clone's copy of a branch of the trunk's remote, if that has the branch.
fn fetch_branch(board: &Board, trunk: &Trunk, branch: &str) -> Result<()> {
    let Some(remote) = trunk.remote.as_ref().filter(|_| is_valid_name(branch)) else {
        return Ok(());
    };
    let refspec = [format!("+refs/heads/{branch}:refs/remotes/{remote}/{branch}")];
    let fetch = || board.repo.fetch(remote, &refspec, false, Network::Attended);
    board.store.in_network_turn(fetch).map(drop)
}

fn refusal(Judged { card, ruling, .. }: &Judged) -> Error {
    let id = &card.id;
    let hint = match ruling.verdict {
        Verdict::None if card.submission.as_ref().is_some_and(|last| last.outdated) => {
            "`git board done` submits the branch".into()
        }
        Verdict::None => format!("somebody else reviews it with `git board review {id} --pass`"),
        Verdict::WaitParent => "land that first, or rebase this work off it".into(),
        Verdict::MainRed => MEND_TRUNK.into(),
        Verdict::GateConflict | Verdict::GateFail => {
            "merge the trunk into its branch, mend the result, and run `git board done` again"
                .into()
        }
        _ => "mend the work, then run `git board done` again".into(),
    };
    let message = format!("{id} cannot land: {}: {}", ruling.verdict, ruling.reason);
    Error::new(Code::Verdict, message).hint(hint)
}

/// Returns false if the trunk moved first.
fn attempt(board: &Board, trunk: &Trunk, card: Card, squash: bool, echo: Echo) -> Result<bool> {
    let (repo, policy) = (&board.repo, trunk::policy(&board.repo, Some(trunk))?);
    let judged = judge(board, trunk, &policy, card)?;
    let (Some((work, tree)), Some(tip)) =
        (judged.merge.clone().filter(|_| judged.ruling.verdict.allows_landing()), trunk.tip)
    else {
        return Err(refusal(&judged));
    };
    let mut card = judged.card;
    let head = oid(&work.head);
    let parents = if squash { vec![tip] } else { vec![tip, head] };
    let merge = repo.commit_tree(
        tree,
        &parents,
        &message(&card, &work),
        squash.then_some(head),
        &board.actor(),
    )?;

    let gates = Gates { board, policy: &policy, trunk: Some(trunk), card: Some(&card.id), echo };
    let required = policy.gates_for(&proof::paths(repo, &work)?, &card.criteria);
    if let Some(run) = gates.pass(&required, merge, Stage::Merge, false)? {
        let on_trunk = gates.run_on_trunk(tip, policy.gate(run.evidence.name())?)?;
        let is_red = !interruptible(on_trunk)?.evidence.passed;
        let error = failure(&run);
        let verdict = if is_red { Verdict::MainRed } else { Verdict::GateFail };
        let message = format!("{} cannot land: {verdict}: merged with the trunk, {error}", card.id);
        let error = Error { message, ..error };
        return Err(if is_red { error.hint(MEND_TRUNK) } else { error });
    }
    if judged.ruling.verdict == Verdict::PendingGate {
        let proof = done::prove(board, trunk, &card, &work, echo, false)?;
        card = done::submit(board, trunk, &card, work, proof, None)?;
    }
    // Gates take time, in which the trunk, a review or the submission can change.
    let (latest, now) = (refresh(board)?, board.card(card.id.as_str())?);
    if latest.tip != trunk.tip || now.stamp != card.stamp {
        return Ok(false);
    }
    let now = judge(board, trunk, &policy, now)?;
    if !now.ruling.verdict.allows_landing() {
        return Err(refusal(&now));
    }
    let Some(number) = pull_request(&card) else { return move_trunk(board, trunk, tip, merge) };
    audit::merge_pull_request(repo, trunk.remote.as_deref(), number, &sha(head), squash)?;
    board.aside(refresh(board));
    if board.card(card.id.as_str())?.state == State::Submitted {
        board.aside(board.audit_in_passing(Options {
            fresh: true,
            forge: true,
            ..Options::default()
        }));
    }
    Ok(true)
}

fn pull_request(card: &Card) -> Option<u64> {
    let submission = card.submission.as_ref()?;
    let open = submission.pull.as_ref().filter(|pull| pull.status == PullStatus::Open);
    submission.pr.or(open.map(|pull| pull.number))
}

fn message(card: &Card, work: &Work) -> String {
    format!("{}\n\nCard: {}\nHead: {}", text::inert(&card.title), card.id, work.head)
}

/// The compare-and-swap on the trunk. `merge` descends from `tip` alone, so a fast-forward is one.
fn move_trunk(board: &Board, trunk: &Trunk, tip: Oid, merge: Oid) -> Result<bool> {
    let repo = &board.repo;
    if let Some(remote) = &trunk.remote {
        return match repo.push_branch(remote, merge, &trunk.branch)? {
            Pushed::Accepted => Ok(true),
            Pushed::Outrun => Ok(false),
            Pushed::Refused(reason) => Err(Error::new(
                Code::Remote,
                format!("{remote} refused {}: {reason}", trunk.branch),
            )
            .hint(
                "open a pull request, link it with `git board done --pr NUMBER`, and land again",
            )),
        };
    }
    if repo.is_mid_operation(&trunk.branch) {
        let message = format!("{} is being rebased or bisected", trunk.branch);
        return Err(Error::new(Code::Busy, message).hint("finish or abort that, then land again"));
    }
    let checkout = repo
        .worktrees()?
        .into_iter()
        .find(|worktree| worktree.branch.as_ref() == Some(&trunk.branch));
    let Some(checkout) = checkout else {
        let by = Signature::new(&board.actor(), "git-board@invalid", crate::env::now());
        return repo.swap_ref(&trunk.ref_name(), Some(tip), merge, Some((&by, "git board land")));
    };
    match Repo::at(&checkout.path)?.fast_forward(merge) {
        Ok(()) => Ok(true),
        Err(_) if repo.read_ref(&trunk.ref_name())? != Some(tip) => Ok(false),
        Err(error) => Err(error.hint(format!(
            "the trunk is checked out in {}; commit or stash the changes there",
            checkout.path.display()
        ))),
    }
}
