//! Landing a card's work: merge away from any checkout, test the result, then move the trunk.

use super::done::{NewSubmission, Submitter};
use super::gates::{Gates, failure, unless_interrupted};
use super::refusals::wrong_state;
use super::verdict::{Judged, judge};
use super::{Board, WarnOnError, done, sync};
use crate::error::{Code, Error, Result, none_if_unknown};
use crate::evidence::Echo;
use crate::forge::Forge;
use crate::git::{Network, Oid, Pushed, Repo, Signature, is_valid_name, oid, sha};
use crate::model::policy::Policy;
use crate::model::rules::verdict::Verdict;
use crate::model::{
    Card, CurrentCard, Delivery, PullStatus, Sha, Stage, State, Submission, Work, text,
};
use crate::observe::confirmation::paths_of;
use crate::observe::{Depth, Options, branches};
use crate::project::Trunk;

/// How often the trunk may move under a landing.
const TRIES: usize = 5;
const MEND_TRUNK: &str = "the card is not at fault: mend the trunk, then land it";

pub fn land(board: &mut Board, id: Option<&str>, squash: bool, echo: Echo) -> Result<CurrentCard> {
    let id = board.card_or_claimed(id)?.id;
    for _ in 0..TRIES {
        refresh(board)?;
        let card = board.card(id.as_str())?;
        let trunk = board.project.target(card.present_target())?;
        match card.state {
            State::Done => return Ok(card.at(board.now())),
            State::Submitted => {}
            _ => return Err(wrong_state(&card)),
        }
        if let Some(Submission { branch: Some(branch), head, .. }) = card.submission()
            && none_if_unknown(board.project.repo.commit(oid(head)))?.is_none()
        {
            fetch_branch(board, &trunk, branch)?;
        }
        let head = card.submission().map(|submission| submission.head.clone());
        if attempt(board, &trunk, card, squash, echo)? {
            // The work has landed, so a failure from here on is only a warning.
            refresh(board).warn_on_error(board);
            if let Some(link) = board.online_link().warn_on_error(board).flatten() {
                sync::exchange(board, &link, Network::Attended, Depth::CatchUp)
                    .warn_on_error(board);
            }
            let card = board.card(id.as_str())?;
            if is_waiting(&card, head.as_ref()) {
                let message = format!("{id} was merged, but is not yet seen on {}", trunk.name());
                return Err(Error::new(Code::CannotTell, message)
                    .hint("`git board audit --fetch --forge` looks again"));
            }
            return Ok(card.at(board.now()));
        }
    }
    Err(Error::new(Code::Busy, "the trunk keeps moving").hint("nothing was landed; try again"))
}

/// Whether the card's delivery of `head` has yet to be seen on its target.
fn is_waiting(card: &Card, head: Option<&Sha>) -> bool {
    card.state == State::Submitted && card.submission().map(|submission| &submission.head) == head
}

/// Gets the latest trunk, and unless the board is offline, what others have recorded of the card.
fn refresh(board: &mut Board) -> Result<Trunk> {
    let trunk = board.project.require_trunk()?;
    if board.is_offline() {
        fetch_branch(board, &trunk, &trunk.branch)?;
        sync::fetch_targets(board, Network::Attended)?;
    } else if trunk.remote.is_some() {
        let joined = sync::pull(board, &board.require_link()?, Network::Attended)?;
        board.report_changes(&joined);
    }
    board.reload()?;
    branches::follow_submitted(&board.project, &mut board.store)?;
    board.observe_in_passing(Options { fresh: true, ..Options::default() });
    board.project.require_trunk()
}

/// Updates this clone's copy of a branch of the trunk's remote, if that has the branch.
fn fetch_branch(board: &Board, trunk: &Trunk, branch: &str) -> Result<()> {
    let Some(remote) = trunk.remote.as_ref().filter(|_| is_valid_name(branch)) else {
        return Ok(());
    };
    let refspec = [format!("+refs/heads/{branch}:refs/remotes/{remote}/{branch}")];
    let _lock = board.project.local.network_lock()?;
    board.project.repo.fetch(remote, &refspec, false, Network::Attended).map(drop)
}

fn refusal(Judged { card, ruling, .. }: &Judged) -> Error {
    let id = &card.id;
    let hint = match ruling.verdict {
        Verdict::None if card.submission().is_some_and(|last| last.outdated) => {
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

/// Merges, tests and lands the card once. Returns false if the trunk or the card changed meanwhile.
fn attempt(board: &mut Board, trunk: &Trunk, card: Card, squash: bool, echo: Echo) -> Result<bool> {
    let repo = board.project.repo.clone();
    let policy = board.project.policy()?;
    let judged = judge(board, card)?;
    if !judged.ruling.verdict.allows_landing() {
        return Err(refusal(&judged));
    }

    let Some(((work, tree), tip)) = judged.merge.clone().zip(trunk.tip) else {
        return Err(refusal(&judged));
    };
    let mut card = judged.card.into_stored();
    let head = oid(&work.head);
    let parents = if squash { vec![tip] } else { vec![tip, head] };
    let author_of = squash.then_some(head);
    let actor = board.project.actor();
    let merge = repo.commit_tree(tree, &parents, &message(&card, &work), author_of, &actor)?;

    if card.present_target().is_none()
        && let Err(error) = board.project.policy_in(merge, "the merge").policy()
    {
        let message = format!(
            "{} cannot land, since nothing could be confirmed afterwards: {error}",
            card.id
        );
        return Err(Error::new(error.code, message)
            .hint("correct the file on its branch, and run `git board done` again"));
    }
    test_merge(board, &policy, &card, &work, merge, tip, echo)?;
    if judged.ruling.verdict == Verdict::PendingGate {
        let replacing = card.delivery().cloned();
        let proof = done::prove(board, &card, &work, card.criteria_due(), echo, false)?;
        let more = replacing.as_ref().is_some_and(Delivery::has_more);
        let new = NewSubmission {
            work,
            proof,
            pr: None,
            submitter: Submitter::OnBehalf,
            replacing,
            more,
        };
        card = done::record_submission(board, &card, new)?;
    }
    // Gates take time, in which the trunk, a review or the submission can change.
    refresh(board)?;
    let latest = board.project.target(card.present_target())?;
    let now = board.card(card.id.as_str())?;
    if latest.tip != trunk.tip
        || now.stamp != card.stamp
        || now.present_target() != card.present_target()
    {
        return Ok(false);
    }
    let now = judge(board, now)?;
    if !now.ruling.verdict.allows_landing() {
        return Err(refusal(&now));
    }
    let Some(number) = pull_request(&card) else { return move_trunk(board, trunk, tip, merge) };
    Forge::merge(&repo, trunk.remote.as_deref(), number, &sha(head), squash)?;
    refresh(board).warn_on_error(board);
    if is_waiting(&board.card(card.id.as_str())?, Some(&sha(head))) {
        board.observe_in_passing(Options { fresh: true, forge: true, ..Options::default() });
    }
    Ok(true)
}

/// Runs the gates on `merge`. If one fails, it is run on the trunk's `tip` too, to say whose fault
/// that is.
fn test_merge(
    board: &mut Board,
    policy: &Policy,
    card: &Card,
    work: &Work,
    merge: Oid,
    tip: Oid,
    echo: Echo,
) -> Result<()> {
    let required = policy.gates_for(&paths_of(&board.project.repo, work)?, card.criteria_due());
    let mut gates = Gates { board, policy, card: Some(&card.id), echo };
    let Some(run) = gates.pass(&required, merge, Stage::Merge, false)? else { return Ok(()) };
    let on_trunk = gates.run_on_trunk(tip, policy.gate(run.evidence.name())?)?;
    let is_red = !unless_interrupted(on_trunk)?.evidence.passed;
    let error = failure(&run);
    let verdict = if is_red { Verdict::MainRed } else { Verdict::GateFail };
    let message = format!("{} cannot land: {verdict}: merged with the trunk, {error}", card.id);
    let error = Error { message, ..error };
    Err(if is_red { error.hint(MEND_TRUNK) } else { error })
}

fn pull_request(card: &Card) -> Option<u64> {
    let submission = card.submission()?;
    let open = submission.pull.as_ref().filter(|pull| pull.status == PullStatus::Open);
    submission.pr.or(open.map(|pull| pull.number))
}

fn message(card: &Card, work: &Work) -> String {
    format!("{}\n\nCard: {}\nHead: {}", text::inert(&card.title), card.id, work.head)
}

/// Moves the trunk to `merge` if it is still at `tip`, and says whether it did. A push or a
/// fast-forward checks that too, since `merge` does not descend from any later commit of the trunk.
fn move_trunk(board: &Board, trunk: &Trunk, tip: Oid, merge: Oid) -> Result<bool> {
    let repo = &board.project.repo;
    if let Some(remote) = &trunk.remote {
        return match repo.push_branch(remote, merge, &trunk.branch)? {
            Pushed::Accepted => Ok(true),
            Pushed::LostRace => Ok(false),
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
        let by = Signature::new(&board.project.actor(), "git-board@invalid", crate::env::now());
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
