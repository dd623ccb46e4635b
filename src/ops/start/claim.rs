//! What a claim requires, and making one.

use super::resume;
use super::stack::{Stack, submitted_head};
use crate::attribution::{WorkFinder, record_baseline};
use crate::error::{Code, Error, Result, none_if_unknown};
use crate::git::{Head, Oid, oid, sha};
use crate::model::rules::{rework, state};
use crate::model::text::some_of;
use crate::model::{Action, Awaits, Card, Seconds, Start, State};
use crate::observe::plans::ticks;
use crate::observe::{branches, leases};
use crate::ops::lookup::BRANCH_PREFIX;
use crate::ops::refusals::{self, wrong_state};
use crate::ops::worktree::{BranchPlan, PendingWorktree};
use crate::project::Project;
use crate::store::{Transaction, View};

/// The worktree that a claim is for: this one, or one that will be made once the claim stands.
pub struct Claimant<'a> {
    project: &'a Project,
    pending: Option<&'a PendingWorktree>,
    /// The submitted work that the card is to begin on.
    stack: Option<&'a Stack>,
    /// What this worktree has checked out.
    head: Head,
    lease: Seconds,
    switching: Switching,
}

/// When a claim brings its own branch, and does not take the one that is checked out.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Switching {
    Never,
    /// For earlier work that was sent back, or unless the user is on a branch of their own making.
    ToWorkUnlessOwnBranch,
    ToWork,
    Always,
}

impl<'a> Claimant<'a> {
    pub fn new(
        project: &'a Project,
        pending: Option<&'a PendingWorktree>,
        lease: Seconds,
    ) -> Result<Self> {
        Ok(Self {
            project,
            pending,
            stack: None,
            head: project.repo.head()?,
            lease,
            switching: Switching::Never,
        })
    }

    #[must_use]
    pub(super) fn switching(self, switching: Switching) -> Self {
        Self { switching, ..self }
    }

    /// Whether the claim would go on from the card's earlier work.
    pub(super) fn resumes(&self, card: &Card) -> bool {
        let is_rework = rework::is_rework(card);
        let has_work = is_rework || card.resume.is_some();
        match self.switching {
            Switching::Never => false,
            Switching::ToWorkUnlessOwnBranch => {
                is_rework || has_work && !self.is_on_own_branch(card)
            }
            Switching::ToWork => has_work,
            Switching::Always => has_work || card.state == State::Started,
        }
    }

    fn is_on_own_branch(&self, card: &Card) -> bool {
        let Ok(target) = self.project.target(card.target.as_deref()) else { return true };
        let branch = self.head.branch.as_ref();
        branch.is_some_and(|name| *name != target.branch && !name.starts_with(BRANCH_PREFIX))
    }

    fn has_new_branch(&self) -> bool {
        self.pending.is_some() || self.switching == Switching::Always
    }

    fn new_branch(&self, card: &Card, commit: Oid) -> Result<BranchPlan> {
        let branch = match self.pending {
            Some(pending) => pending.branch(self.project, card)?,
            None => PendingWorktree::new(self.project)?.branch(self.project, card)?,
        };
        Ok(BranchPlan { branch, commit, occupant: None, is_new: true })
    }

    /// The branch to check out for the claim. None if it takes what is checked out.
    fn plan(&self, view: &View<'_>, card: &Card, resumes: bool) -> Result<Option<BranchPlan>> {
        let project = self.project;
        if let Some(work) = card.earlier_work().filter(|_| resumes)
            && let Some(commit) = resume::newest_commit(project, card, &work)?
        {
            let has_it = |head| project.repo.reaches(head, commit).unwrap_or(false);
            let is_on_its_branch = self.head.branch == work.branch;
            if !self.has_new_branch()
                && (is_on_its_branch || self.is_on_own_branch(card))
                && self.head.commit.is_some_and(has_it)
            {
                return Ok(None);
            }
            // A script that made an empty branch for the card will push that one.
            if !self.has_new_branch()
                && !rework::is_rework(card)
                && self.is_on_own_branch(card)
                && let Head { branch: Some(branch), commit: Some(head) } = self.head.clone()
                && let Some(tip) = project.target(card.target.as_deref())?.tip
                && project.repo.reaches(tip, head).unwrap_or(false)
            {
                return Ok(Some(BranchPlan { branch, commit, occupant: None, is_new: false }));
            }
            // A holder whose claim only ran out may still be using its branch.
            let is_given_up = card.state != State::Started || project.has_claimed(card);
            let is_new = self.pending.is_some();
            if is_given_up
                && let Some(plan) =
                    resume::on_same_branch(project, view, card, &work, commit, is_new)?
            {
                return Ok(Some(plan));
            }
            return self.new_branch(card, commit).map(Some);
        }
        let needs_branch = self.has_new_branch() || self.stack.is_some_and(|it| it.needs_checkout);
        let base = self.base(card)?.filter(|_| needs_branch);
        base.map(|base| self.new_branch(card, base)).transpose()
    }

    #[must_use]
    pub(super) fn on_top_of(self, stack: Option<&'a Stack>) -> Self {
        Self { stack, ..self }
    }

    /// The commit that work on the card will begin from.
    fn base(&self, card: &Card) -> Result<Option<Oid>> {
        match self.stack {
            Some(stack) if stack.needs_checkout || self.has_new_branch() => Ok(Some(stack.head)),
            _ if self.has_new_branch() => {
                self.project.require_target_tip(card.target.as_deref()).map(Some)
            }
            _ => Ok(self.head.commit),
        }
    }

    /// Refuses a base that lacks the landed work of the card's blockers.
    pub(super) fn check_base(&self, view: &View<'_>, card: &Card) -> Result<()> {
        // Earlier work was checked when it began, and may have been stacked on a blocker.
        if self.resumes(card) {
            return Ok(());
        }
        let base = self.base(card)?;
        for id in &card.after {
            // Work for another branch is no part of what this card builds on.
            if let Some(blocker) = view.card(id)?
                && blocker.target == card.target
                && !self.has_work_of(&blocker, base)?
            {
                let message =
                    format!("{} builds on {id}, whose work is not in this checkout", card.id);
                return Err(Error::new(Code::StaleBase, message)
                    .hint("`git board align` moves up to the trunk; `git board start --worktree` begins there"));
            }
        }
        Ok(())
    }

    fn has_work_of(&self, blocker: &Card, base: Option<Oid>) -> Result<bool> {
        let repo = &self.project.repo;
        let tip = self.project.trunk_tip()?;
        let Some(observed) = blocker.observation() else {
            // The tick that closed a planned card came with its work.
            let is_ticked = |commit| ticks::is_ticked(self.project, blocker, commit);
            return Ok(base == tip || is_ticked(base)? || !is_ticked(tip)?);
        };
        let Some(head) = base else { return Ok(false) };
        // A shallow clone cannot see an old landing, but the trunk's tip has it by definition.
        let is_shallow_tip = Some(head) == tip && !repo.cuts()?.is_empty();
        Ok(is_shallow_tip
            || none_if_unknown(repo.reaches(head, oid(&observed.seen.commit)))? == Some(true))
    }

    pub fn claim(&self, transaction: &mut Transaction<'_, '_>, card: &Card) -> Result<Card> {
        Ok(self.claim_with_branch(transaction, card)?.0)
    }

    /// Also returns the branch that must be checked out once the claim stands.
    pub(super) fn claim_with_branch(
        &self,
        transaction: &mut Transaction<'_, '_>,
        card: &Card,
    ) -> Result<(Card, Option<BranchPlan>)> {
        let project = self.project;
        let view = transaction.view()?;
        let is_own = self.pending.is_none()
            && project.has_claimed(card)
            && card.owner == Some(project.actor());
        match &card.claim {
            Some(claim) if is_own && card.state == State::Started => {
                // Starting again is harmless. It moves the card to this branch only while it has no work.
                let has_work = WorkFinder::new(project, &view).work(card).is_ok();
                let is_here = claim.branch == self.head.branch;
                let must_move = self.stack.is_some_and(|stack| stack.needs_checkout);
                let is_same = is_here && claim.lease == self.lease && !must_move;
                if (has_work || is_same) && (is_here || self.switching != Switching::Always) {
                    let renewal = Action::Renew { claim: claim.id.clone(), seen: None };
                    return Ok((transaction.push(&card.id, renewal)?, None));
                }
            }
            _ => self.check_free(&view, card)?,
        }
        check_blockers(&view, card, self.stack)?;
        self.check_base(&view, card)?;

        let resumes = self.resumes(card);
        let mut card = branches::record_attempt(project, transaction, card)?;
        if card.state == State::Submitted {
            // Every version reads a `release` and a `start`, so all agree on the new owner.
            let reason = Some("taken up for rework".into());
            card = transaction.push(&card.id, Action::release(card.stamp.clone(), reason))?;
        }
        let plan = self.plan(&transaction.view()?, &card, resumes)?;
        let branch = plan.as_ref().map(|plan| plan.branch.clone()).or(self.head.branch.clone());
        let taken_over = card.claim.as_ref().filter(|_| card.state == State::Started);
        let start = Start {
            over: card.stamp.clone(),
            life: taken_over.map(|claim| claim.life.clone()),
            lease: self.lease,
            branch,
            trunk: project.trunk_tip()?.map(sha),
        };
        let card = transaction.push(&card.id, Action::Start(start))?;
        if plan.is_none() {
            record_baseline(project, &transaction.view()?, &project.repo, &card)?;
        }
        Ok((card, plan))
    }

    fn check_free(&self, view: &View<'_>, card: &Card) -> Result<()> {
        match state::at(card, self.project.now) {
            State::Submitted if let Some(from) = rework::free_from(card) => {
                let is_free = from <= self.project.now || self.project.has_claimed(card);
                if is_free { Ok(()) } else { Err(refusals::claimed(self.project, card)) }
            }
            State::Held if card.awaits == Some(Awaits::Answer) => Err(refusals::unanswered(card)),
            State::Started => Err(refusals::claimed(self.project, card)),
            State::Open if leases::earned_extension(self.project, view, card)?.is_some() => {
                let message = format!(
                    "{} is {}, who is still committing to it",
                    card.id,
                    card.state_in_words()
                );
                Err(Error { message, ..refusals::claimed(self.project, card) })
            }
            State::Open | State::Held | State::Reverted => Ok(()),
            _ => Err(wrong_state(card)),
        }
    }
}

fn check_blockers(view: &View<'_>, card: &Card, stack: Option<&Stack>) -> Result<()> {
    let mut blockers = view.blockers(card)?;
    blockers.retain(|blocker| stack.is_none_or(|stack| !stack.blockers.contains(&blocker.id)));
    let Some(first) = blockers.first() else { return Ok(()) };
    let names =
        some_of(blockers.iter().map(|blocker| format!("{} ({})", blocker.id, blocker.state)));
    let refusal = Error::new(Code::Blocked, format!("{} waits for {names}", card.id));
    if blockers.iter().all(|blocker| submitted_head(blocker).is_some()) {
        return Err(refusal.hint(format!(
            "wait until that lands, or begin on top of it with `git board start {} --stack`",
            card.id
        )));
    }
    Err(refusal.hint(format!(
        "finish that first, or `git board edit {} --remove-after {}`",
        card.id, first.id
    )))
}
