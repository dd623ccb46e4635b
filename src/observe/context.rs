//! Correcting what a search says of one piece of work, by what the board knows of other work.

use super::cases::{Case, Origin};
use super::stand_in::touches;
use crate::error::{Result, none_if_unknown};
use crate::git::{Oid, oid};
use crate::landing::{LandingFinder, Question};
use crate::model::{Landing, Method, Presence, Sha, Submission};
use crate::project::Project;
use crate::store::{Mark, View};

pub struct Context<'a> {
    pub project: &'a Project,
    pub view: &'a View<'a>,
    pub tip: Oid,
    pub case: &'a Case,
}

impl Context<'_> {
    pub fn correct(&self, mut found: Landing) -> Result<Landing> {
        if let Some(likely) = &found.likely
            && self.is_another_cards(likely)?
        {
            found.likely = None;
        }
        if found.verdict == Presence::Landed || self.case.card.deliveries.len() < 2 {
            return Ok(found);
        }
        let corrected = if found.is_undone() {
            self.outlived_by_later_delivery(&found)?
        } else {
            self.landed_with_other_deliveries()?
        };
        Ok(corrected.map_or(found.clone(), |corrected| Landing { paths: found.paths, ..corrected }))
    }

    fn finder(&self, tip: Oid) -> LandingFinder<'_> {
        LandingFinder::new(&self.project.repo, tip, self.project.progress())
    }

    /// Two cards can make much the same change. Then neither is an edited copy of the other.
    fn is_another_cards(&self, commit: &Sha) -> Result<bool> {
        let id = &self.case.card.id;
        let (_, message) = self.project.repo.parents_and_message(oid(commit))?;
        let message = String::from_utf8_lossy(&message);
        let landed: Vec<_> =
            message.lines().filter_map(|line| line.strip_prefix("Card: ")).collect();
        let submitters = self.view.marked(Mark::Submitted(commit))?;
        let mut cards = submitters.iter().map(|card| card.id.as_str()).chain(landed).peekable();
        Ok(cards.peek().is_some() && cards.all(|card| card != id.as_str()))
    }

    /// The card's submissions for the same branch, from the case's own on.
    fn this_and_later(&self) -> Vec<&Submission> {
        let Origin::Event(event) = &self.case.origin else { return Vec::new() };
        let deliveries = self.case.card.deliveries.iter();
        let rest: Vec<_> = deliveries.skip_while(|it| !it.is_described_by(event)).collect();
        let alike = rest.iter().filter(|delivery| delivery.target == rest[0].target);
        alike.filter_map(|delivery| delivery.submission.as_ref()).collect()
    }

    /// A card may add a stopgap in one delivery and remove it in the next. That undoes nothing.
    fn outlived_by_later_delivery(&self, found: &Landing) -> Result<Option<Landing>> {
        let Some(remover) = &found.commit else { return Ok(None) };
        let since = self.case.card.created;
        let mut is_own = false;
        for later in self.this_and_later().into_iter().skip(1) {
            let Some(work) = self.view.work(&later.id)? else { continue };
            let landings = self.finder(self.tip).works(&[Question { work: &work, since }])?;
            is_own |= work.commits.iter().any(|commit| commit.sha == *remover)
                || landings.iter().any(|landing| {
                    landing.verdict == Presence::Landed && landing.commit.as_ref() == Some(remover)
                });
        }
        let before = self.project.repo.commit(oid(remover))?.parent();
        let Some(before) = before.filter(|_| is_own) else { return Ok(None) };
        let earlier =
            self.finder(before).works(&[Question { work: &self.case.work, since }])?.pop();
        let landed = earlier.filter(|landing| landing.verdict == Presence::Landed);
        Ok(landed.map(|landing| Landing { removed_by: Some(remover.clone()), ..landing }))
    }

    /// Whether a landing left the work's files as `head` has them. A sum does not show that by
    /// itself, since one delivery's removal cancels another's addition.
    fn has_files_of(&self, landing: &Landing, head: Oid) -> Result<bool> {
        let Some(commit) = &landing.commit else { return Ok(false) };
        Ok(!touches(&self.project.repo, &self.case.work, head, oid(commit))?)
    }

    /// Deliveries that change the same lines and are squashed together show only as their sum.
    fn landed_with_other_deliveries(&self) -> Result<Option<Landing>> {
        let own_head = oid(&self.case.work.head);
        for submission in self.this_and_later() {
            let head = oid(&submission.head);
            if none_if_unknown(self.project.repo.reaches(head, own_head))? == Some(true)
                && let Some((_, sum)) = self.finder(self.tip).heads(&[head])?.pop()
            {
                match sum.verdict {
                    Presence::Landed if self.has_files_of(&sum, head)? => {
                        return Ok(Some(Landing { method: Some(Method::Replay), ..sum }));
                    }
                    Presence::Reverted if self.case.observed().is_some() => return Ok(Some(sum)),
                    _ => {}
                }
            }
        }
        Ok(None)
    }
}
