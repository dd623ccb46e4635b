//! Keeping a pull request's branch and the card's submission level, without losing anybody's commits.

use crate::error::{Code, Error, Result, none_if_unknown};
use crate::git::{Network, Oid, Push, PushKind, Pushed, Repo, is_valid_name, oid, sha};
use crate::landing::{Describer, Differ};
use crate::model::{Action, Card, Claim, State, Submission, Submit, Work};
use crate::observe::{branches, pulls};
use crate::ops::lookup::BRANCH_PREFIX;
use crate::ops::refusals::wrong_state;
use crate::ops::{Board, Notice, sync};
use crate::store::Mark;

/// The branch that a card's pull request is from.
pub struct PullBranch {
    pub remote: String,
    pub name: String,
}

fn network() -> Network {
    Network::within(sync::NETWORK_LIMIT * 10)
}

fn reaches(repo: &Repo, tip: Oid, commit: Oid) -> Result<bool> {
    Ok(none_if_unknown(repo.reaches(tip, commit))? == Some(true))
}

pub fn submission_of(card: &Card) -> Result<&Submission> {
    card.submission().ok_or_else(|| wrong_state(card))
}

impl PullBranch {
    /// Work that was made on the target itself, or on no branch, gets a branch named after its card.
    pub fn of(board: &Board, card: &Card) -> Result<Self> {
        let target = board.project.target(card.present_target())?;
        let trunk = board.project.require_trunk()?;
        let is_own =
            |name: &String| is_valid_name(name) && *name != target.branch && *name != trunk.branch;
        let name = submission_of(card)?.branch.clone().filter(is_own);
        let name = name.unwrap_or_else(|| format!("{BRANCH_PREFIX}{}", card.id));
        let remote = target.branch_remotes(&board.project.repo, &name).into_iter().next();
        let remote = remote.ok_or_else(|| {
            Error::new(Code::NoRemote, "a pull request needs a remote")
                .hint("git remote add origin URL")
        })?;
        Ok(Self { remote, name })
    }

    /// Returns its tip. None if the remote lacks it.
    fn fetch(&self, board: &Board) -> Result<Option<Oid>> {
        let Self { remote, name } = self;
        let repo = &board.project.repo;
        let _lock = board.project.local.network_lock()?;
        let refspec = [format!("+refs/heads/{name}:refs/remotes/{remote}/{name}")];
        let exists = repo.fetch(remote, &refspec, false, network())?;
        if exists { repo.remote_tip(remote, name) } else { Ok(None) }
    }

    fn push(&self, board: &Board, expected: Option<Oid>, commit: Oid) -> Result<()> {
        let Self { remote, name } = self;
        let target = &format!("refs/heads/{name}");
        let push =
            Push { kind: PushKind::Code, remote, target, expected, commit, network: network() };
        match board.project.repo.push(&push)? {
            Pushed::Accepted => Ok(()),
            Pushed::LostRace(_) => Err(Error::new(
                Code::Pending,
                format!("somebody has just moved {name} on {remote}"),
            )
            .hint("nothing is lost; try again")),
            Pushed::Refused(refusal) => {
                Err(Error::new(Code::Remote, refusal.describe(remote, name)))
            }
        }
    }

    /// Puts the submitted head on the remote. Commits that others have added there become part of the
    /// submission. Returns the card after that.
    pub fn publish(&self, board: &mut Board, card: &Card) -> Result<Card> {
        let submission = submission_of(card)?;
        let tip = self.fetch(board)?;
        sync::fetch_submission(board, submission)?;
        let repo = board.project.repo.clone();
        let head = repo.commit(oid(&submission.head));
        let head = head.map_err(|error| error.hint("its worker must push the card's branch"))?.id;
        let Some(tip) = tip else { return self.push(board, None, head).map(|()| card.clone()) };
        if tip == head {
            return Ok(card.clone());
        }
        let sharers = self.sharers(board, card)?;
        let has_pull =
            |other: &&Card| other.submission().and_then(Submission::pull_number).is_some();
        if let Some(other) = sharers.iter().find(has_pull) {
            let message =
                format!("{} is the branch of the pull request of {}", self.name, other.id);
            let hint = format!("land {} first, or submit from another branch", other.id);
            return Err(Error::new(Code::Pending, message).hint(hint));
        }
        let is_ahead = reaches(&repo, tip, head)?;
        // Commits above such a submission are most likely the card's later work.
        let has_later_work = submission.more || submission.outdated;
        let would_lose_work =
            is_ahead && has_later_work || has_others_commits(board, card, &self.name, tip, head)?;
        if !would_lose_work {
            return self.push(board, Some(tip), head).map(|()| card.clone());
        }
        if has_later_work {
            return Err(self.has_other_commits());
        }
        if is_ahead || self.is_same_change(board, card, tip)? {
            return self.take_in(board, card, tip);
        }
        let builds_on_card = works(board, card)?
            .iter()
            .any(|(work, _)| reaches(&repo, tip, oid(&work.head)).unwrap_or(false));
        let tree = if builds_on_card { repo.merge_tree(head, tip, None)?.ok() } else { None };
        let tree = tree.ok_or_else(|| self.has_other_commits())?;
        let message = format!("Merge what was added to the pull request of {}", card.id);
        let merge = repo.commit_tree(tree, &[head, tip], &message, None, &board.project.actor())?;
        self.push(board, Some(tip), merge)?;
        self.take_in(board, card, merge)
    }

    /// Follows the remote's branch if it has gained commits, as by a suggestion that was accepted, or
    /// has been rebased. Any other rewrite is left to a person.
    pub fn follow(&self, board: &mut Board, card: &Card, forge_head: Oid) -> Result<()> {
        let submission = submission_of(card)?;
        if submission.more || submission.outdated || self.fetch(board)? != Some(forge_head) {
            return Ok(());
        }
        if reaches(&board.project.repo, forge_head, oid(&submission.head))?
            || self.is_same_change(board, card, forge_head)?
        {
            self.take_in(board, card, forge_head)?;
        }
        Ok(())
    }

    /// The other unfinished cards that have work of their own on a branch of this name.
    fn sharers(&self, board: &Board, card: &Card) -> Result<Vec<Card>> {
        let works = works(board, card)?;
        let mut cards =
            board.store.read(|view| view.in_states(&[State::Started, State::Submitted]))?;
        cards.retain(|other| {
            let is_here = |claim: &Claim| claim.branch.as_ref() == Some(&self.name);
            let is_same = |it: &Submission| works.iter().any(|(work, _)| work.head == it.head);
            other.id != card.id
                && other.claim.as_ref().is_some_and(is_here)
                && !other.submission().is_some_and(is_same)
        });
        Ok(cards)
    }

    fn has_other_commits(&self) -> Error {
        let Self { remote, name } = self;
        Error::new(Code::Diverged, format!("{name} on {remote} has commits that the work lacks"))
            .hint(format!("`git merge {remote}/{name}`, then `git board done --open-pr`"))
    }

    fn is_same_change(&self, board: &Board, card: &Card, head: Oid) -> Result<bool> {
        let print = submission_of(card)?.print;
        Ok(work_at(board, card, head)?.is_some_and(|work| work.print == print))
    }

    /// Makes `head` the submitted one. If that changes the work, its gates and reviews are due again.
    fn take_in(&self, board: &mut Board, card: &Card, head: Oid) -> Result<Card> {
        let work = work_at(board, card, head)?.ok_or_else(|| self.has_other_commits())?;
        let has_changed = work.print != submission_of(card)?.print;
        if has_changed && let Some(other) = self.sharers(board, card)?.first() {
            let message =
                format!("{} has gained commits that may be those of {}", self.name, other.id);
            return Err(
                Error::new(Code::Diverged, message).hint("give each card a branch of its own")
            );
        }
        let card = branches::follow_fetched(&board.project, &mut board.store, card, work)?;
        let has_moved = self.fast_forward_local(&board.project.repo, head).unwrap_or(false);
        if has_changed {
            let Self { remote, name } = self;
            let rest = if has_moved { "" } else { "; `git pull` brings them to a checkout" };
            let message =
                format!("{} now has the commits added to {name} on {remote}{rest}.", card.id);
            board.notify(Notice::Info(message));
        }
        Ok(card)
    }

    /// Somebody may be at work in another worktree, so a branch that is checked out there stays.
    fn fast_forward_local(&self, repo: &Repo, head: Oid) -> Result<bool> {
        let Some(tip) = repo.branch_tip(&self.name)? else { return Ok(true) };
        if !reaches(repo, head, tip)? || repo.is_mid_operation(&self.name) {
            return Ok(false);
        }
        if repo.head()?.branch.as_ref() == Some(&self.name) {
            return repo.fast_forward(head).map(|()| true);
        }
        repo.move_branch(&self.name, head).map(|()| true)
    }
}

/// All the work that the board has seen for the card, and whether each came from the forge.
fn works(board: &Board, card: &Card) -> Result<Vec<(Work, bool)>> {
    let records = board.store.read(|view| view.events_but_notes(&card.id))?;
    let work = |action: &Action| {
        let is_fetched = matches!(action, Action::Submit(Submit { fetched: true, .. }));
        Some((action.work()?.clone(), is_fetched))
    };
    Ok(records.iter().filter_map(|record| work(&record.event.action)).collect())
}

/// Whether moving a remote's `branch` from `tip` to `head` would lose commits that the card's workers
/// have never had.
pub fn has_others_commits(
    board: &Board,
    card: &Card,
    branch: &str,
    tip: Oid,
    head: Oid,
) -> Result<bool> {
    let repo = &board.project.repo;
    let log = repo.reflog(&format!("refs/heads/{branch}"))?.unwrap_or_default();
    if reaches(repo, head, tip)? || log.iter().any(|entry| entry.new == tip) {
        return Ok(false);
    }
    // The branch's name is being used again, after its earlier work was squashed.
    let owners = board.store.read(|view| view.marked(Mark::Submitted(&sha(tip))))?;
    let has_landed = |owner: &Card| {
        owner.state == State::Done && owner.submissions().any(|it| oid(&it.head) == tip)
    };
    if owners.iter().any(has_landed) {
        return Ok(false);
    }
    let works = works(board, card)?;
    for (work, _) in works.iter().filter(|(_, is_fetched)| *is_fetched) {
        if reaches(repo, tip, oid(&work.head))? && !reaches(repo, head, oid(&work.head))? {
            return Ok(true);
        }
    }
    Ok(works.iter().all(|(work, _)| oid(&work.head) != tip))
}

/// The card's work, if `head` were its head: every commit above the target and the cards beneath.
fn work_at(board: &Board, card: &Card, head: Oid) -> Result<Option<Work>> {
    let repo = &board.project.repo;
    let submission = submission_of(card)?;
    let tip = board.project.require_target_tip(card.present_target())?;
    let (submitted, beneath) = board
        .store
        .read(|view| Ok((view.work(&submission.id)?, pulls::beneath(view, card, submission)?)))?;
    let heads_beneath = beneath.iter().flat_map(Card::submissions).map(|it| oid(&it.head));
    let base = submitted.and_then(|work| work.base).map(|base| oid(&base));
    let mut hidden: Vec<_> = heads_beneath.chain(base).chain([tip]).collect();
    hidden.retain(|&commit| repo.commit(commit).is_ok());
    let range = repo.range(&[head], &hidden)?;
    let own: Vec<_> = range.commits.iter().filter(|it| !it.is_merge()).map(|it| it.id).collect();
    let work = Describer::new(repo, &Differ::new(repo)).own(&own, head, &[tip])?;
    Ok(work.map(|work| Work { branch: submission.branch.clone(), ..work }))
}

/// Brings the card's branch up to date with its target, whose merge with it has `tree`.
pub fn merge_base_in(board: &mut Board, card: &Card, tree: Oid) -> Result<()> {
    let branch = PullBranch::of(board, card)?;
    let project = &board.project;
    let head = oid(&submission_of(card)?.head);
    let tip = project.require_target_tip(card.present_target())?;
    let has_tip = reaches(&project.repo, head, tip)?;
    if has_tip && project.repo.commit(head)?.tree == tree {
        return Ok(());
    }
    if branch.fetch(board)? != Some(head) {
        let message = format!("{} cannot be brought up to date from this clone", card.id);
        return Err(Error::new(Code::Diverged, message)
            .hint("merge its base into its branch, and run `git board done --open-pr`"));
    }
    let message = format!("Bring {} up to date with its base", card.id);
    let parents = if has_tip { vec![head] } else { vec![head, tip] };
    let merge = project.repo.commit_tree(tree, &parents, &message, None, &project.actor())?;
    branch.push(board, Some(head), merge)?;
    branch.take_in(board, card, merge).map(drop)
}
