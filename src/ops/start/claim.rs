//! What a claim requires, and making one.

use crate::attribution::{WorkFinder, record_baseline};
use crate::error::{Code, Error, Result, none_if_unknown};
use crate::git::{Head, oid, sha};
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
    /// What that worktree has checked out, or will have.
    head: Head,
    lease: Seconds,
}

impl<'a> Claimant<'a> {
    pub fn new(
        project: &'a Project,
        pending: Option<&'a PendingWorktree>,
        lease: Seconds,
    ) -> Result<Self> {
        let head = match pending {
            Some(_) => Head { branch: None, commit: project.trunk_tip()? },
            None => project.repo.head()?,
        };
        Ok(Self { project, pending, head, lease })
    }

    /// Refuses a base that lacks the landed work of the card's blockers.
    pub(super) fn check_base(&self, view: &View<'_>, card: &Card) -> Result<()> {
        for id in &card.after {
            if let Some(blocker) = view.card(id)?
                && !self.has_work_of(&blocker)?
            {
                let message =
                    format!("{} builds on {id}, whose work is not in this checkout", card.id);
                return Err(Error::new(Code::StaleBase, message)
                    .hint("`git board align` moves up to the trunk; `git board start --worktree` begins there"));
            }
        }
        Ok(())
    }

    fn has_work_of(&self, blocker: &Card) -> Result<bool> {
        let repo = &self.project.repo;
        let tip = self.project.trunk_tip()?;
        let Some(observed) = blocker.observation() else {
            // The tick that closed a planned card came with its work.
            let is_ticked = |commit| ticks::is_ticked(self.project, blocker, commit);
            return Ok(self.head.commit == tip || is_ticked(self.head.commit)? || !is_ticked(tip)?);
        };
        let Some(head) = self.head.commit else { return Ok(false) };
        // A shallow clone cannot see an old landing, but the trunk's tip has it by definition.
        let is_shallow_tip = Some(head) == tip && !repo.cuts()?.is_empty();
        Ok(is_shallow_tip
            || none_if_unknown(repo.reaches(head, oid(&observed.seen.commit)))? == Some(true))
    }

    pub fn claim(&self, transaction: &mut Transaction<'_, '_>, card: &Card) -> Result<Card> {
        let project = self.project;
        let view = transaction.view()?;
        let branch = match self.pending {
            Some(pending) => Some(pending.branch(project, card)?),
            None => self.head.branch.clone(),
        };
        let is_own = self.pending.is_none()
            && project.has_claimed(card)
            && card.owner == Some(project.actor());
        match &card.claim {
            Some(claim) if is_own && card.state == State::Started => {
                // Starting again is harmless. It moves the card to this branch only while it has no work.
                let has_work = project.trunk()?.is_some_and(|trunk| {
                    WorkFinder::new(project, &view, &trunk).work(card).is_ok()
                });
                if has_work || claim.branch == branch && claim.lease == self.lease {
                    return transaction
                        .push(&card.id, Action::Renew { claim: claim.id.clone(), seen: None });
                }
            }
            _ => self.check_free(&view, card)?,
        }
        check_blockers(&view, card)?;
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
        if self.pending.is_none() {
            record_baseline(project, &project.repo, &card)?;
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

fn check_blockers(view: &View<'_>, card: &Card) -> Result<()> {
    let blockers = view.blockers(card)?;
    let Some(first) = blockers.first() else { return Ok(()) };
    let names =
        some_of(blockers.iter().map(|blocker| format!("{} ({})", blocker.id, blocker.state)));
    Err(Error::new(Code::Blocked, format!("{} waits for {names}", card.id)).hint(format!(
        "finish that first, or `git board edit {} --remove-after {}`",
        card.id, first.id
    )))
}
