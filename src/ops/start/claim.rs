//! What a claim requires, and making one.

use super::stack::{Stack, submitted_head};
use crate::attribution::{WorkFinder, record_baseline};
use crate::error::{Code, Error, Result, none_if_unknown};
use crate::git::{Head, Oid, oid, sha};
use crate::model::rules::state;
use crate::model::text::some_of;
use crate::model::{Action, Card, Seconds, Start, State};
use crate::observe::plans::ticks;
use crate::observe::{branches, leases};
use crate::ops::refusals::{self, wrong_state};
use crate::ops::worktree::PendingWorktree;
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
}

impl<'a> Claimant<'a> {
    pub fn new(
        project: &'a Project,
        pending: Option<&'a PendingWorktree>,
        lease: Seconds,
    ) -> Result<Self> {
        Ok(Self { project, pending, stack: None, head: project.repo.head()?, lease })
    }

    #[must_use]
    pub(super) fn on_top_of(self, stack: Option<&'a Stack>) -> Self {
        Self { stack, ..self }
    }

    /// The commit that work on the card will begin from.
    fn base(&self, card: &Card) -> Result<Option<Oid>> {
        match (self.stack, self.pending) {
            (Some(stack), _) if stack.needs_checkout || self.pending.is_some() => {
                Ok(Some(stack.head))
            }
            (_, Some(_)) => self.project.require_target_tip(card.target.as_deref()).map(Some),
            _ => Ok(self.head.commit),
        }
    }

    /// Refuses a base that lacks the landed work of the card's blockers.
    pub(super) fn check_base(&self, view: &View<'_>, card: &Card) -> Result<()> {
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
        let project = self.project;
        let view = transaction.view()?;
        let needs_checkout = self.stack.is_some_and(|stack| stack.needs_checkout);
        let branch = match self.pending {
            Some(pending) => Some(pending.branch(project, card)?),
            None if needs_checkout => Some(PendingWorktree::new(project)?.branch(project, card)?),
            None => self.head.branch.clone(),
        };
        let is_own = self.pending.is_none()
            && project.has_claimed(card)
            && card.owner == Some(project.actor());
        match &card.claim {
            Some(claim) if is_own && card.state == State::Started => {
                // Starting again is harmless. It moves the card to this branch only while it has no work.
                let has_work = WorkFinder::new(project, &view).work(card).is_ok();
                if has_work || claim.branch == branch && claim.lease == self.lease {
                    return transaction
                        .push(&card.id, Action::Renew { claim: claim.id.clone(), seen: None });
                }
            }
            _ => self.check_free(&view, card)?,
        }
        check_blockers(&view, card, self.stack)?;
        self.check_base(&view, card)?;

        let card = branches::record_attempt(project, transaction, card)?;
        let taken_over = card.claim.as_ref().filter(|_| card.state == State::Started);
        let start = Start {
            over: card.stamp.clone(),
            life: taken_over.map(|claim| claim.life.clone()),
            lease: self.lease,
            branch,
            trunk: project.trunk_tip()?.map(sha),
        };
        let card = transaction.push(&card.id, Action::Start(start))?;
        if self.pending.is_none() && !needs_checkout {
            record_baseline(project, &transaction.view()?, &project.repo, &card)?;
        }
        Ok(card)
    }

    fn check_free(&self, view: &View<'_>, card: &Card) -> Result<()> {
        match state::at(card, self.project.now) {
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
