//! Finding a card's work in this clone.

use super::checked_out::continuation;
use super::choices::Choices;
use super::claimed_card::ClaimedCard;
use super::location::WorkLocation;
use super::named::{named_work, no_work};
use super::seen::{KnownCommits, SeenCommits};
use super::sorting::{Whose, own_commits, recorded_commits, sort};
use crate::error::{Code, Error, Result, none_if_unknown};
use crate::git::{Oid, oid, sha};
use crate::landing::{Describer, Differ, LandingFinder, Question};
use crate::model::{Card, Delivery, Presence, Submission, Work};
use crate::project::Project;
use crate::store::View;

pub struct WorkFinder<'a> {
    project: &'a Project,
    view: &'a View<'a>,
}

impl<'a> WorkFinder<'a> {
    pub fn new(project: &'a Project, view: &'a View<'a>) -> Self {
        Self { project, view }
    }

    fn claimed<'s>(&'s self, card: &'s Card) -> Result<ClaimedCard<'s>> {
        ClaimedCard::of(self.project, self.view, card)?
            .ok_or_else(|| no_work(card, "it has not been started"))
    }

    /// The card's work so far, apart from its earlier deliveries. Having none is an error that says why.
    pub fn work(&self, card: &Card) -> Result<Work> {
        let claimed = &self.claimed(card)?;
        let replacing = card.last_delivery();
        Ok(work_at(claimed, &locate(claimed, replacing)?, replacing)?.0)
    }

    /// The work to submit in the place of the delivery `replacing`. Unlike [`Self::work`], this also
    /// considers what is checked out.
    pub fn attribute(&self, card: &Card, replacing: Option<&Delivery>) -> Result<(Work, Choices)> {
        let claimed = &self.claimed(card)?;
        let location = locate(claimed, replacing)?;
        let moved = continuation(claimed, &location, replacing)?;
        let has_moved = moved.is_some();
        let location = moved.unwrap_or(location);
        let (work, sorted) = work_at(claimed, &location, replacing)?;
        let choices = Choices { has_moved, ..Choices::of(claimed, &location, &work, &sorted)? };
        Ok((work, choices))
    }

    /// The work that somebody names, commit by commit or as ranges.
    pub fn named_work(&self, card: &Card, revisions: &[String]) -> Result<Work> {
        named_work(self.project, card, revisions)
    }

    /// The branch that a claimed card is on now. None if it is on a detached HEAD.
    pub fn branch(&self, card: &Card) -> Result<Option<String>> {
        Ok(WorkLocation::of(&self.claimed(card)?)?.branch)
    }

    /// A submission's commits as its branch has them now, after any rebase. None if some are gone.
    pub fn rebased(&self, card: &Card, submission: &Submission) -> Result<Option<Work>> {
        let claimed = &self.claimed(card)?;
        let Some(branch) = &submission.branch else { return Ok(None) };
        let Some(tip) = claimed.repo.branch_tip(branch)? else { return Ok(None) };
        let submitted = recorded_commits(claimed, Some(&submission.id))?;
        let location = WorkLocation::of(claimed)?;
        let seen = SeenCommits::new(claimed, &location.entries, Some(tip))?;
        let unlanded = claimed.repo.range(&[tip], &claimed.target_tips()?)?;
        let known = KnownCommits::new(claimed.repo, &seen, submitted.iter().copied(), &unlanded)?;
        // While the branch has the submitted commits themselves, none of its others is a copy of one.
        let is_intact =
            none_if_unknown(claimed.repo.reaches(tip, oid(&submission.head)))? == Some(true);
        let mut own = Vec::new();
        for commit in
            unlanded.commits.iter().filter(|commit| !commit.is_merge()).map(|commit| commit.id)
        {
            if submitted.contains(&commit) || !is_intact && known.has(claimed.repo, commit)? {
                own.push(commit);
            }
        }
        let head = match own.last() {
            Some(_) if own == submitted => oid(&submission.head),
            Some(&newest) if own.len() == submitted.len() => newest,
            _ => return Ok(None),
        };
        Ok(describe_work(claimed, &own, head)?
            .map(|work| Work { branch: Some(branch.clone()), ..work }))
    }

    /// Saves what the reflog says so far, since it disappears with its worktree.
    pub fn save_history(&self, card: &Card) -> Result<()> {
        let claimed = self.claimed(card)?;
        let seen = WorkLocation::of(&claimed)?.history;
        match claimed.baseline {
            Some(mut baseline) if baseline.seen != seen => {
                baseline.seen = seen;
                self.project.local.claim_baseline(&card.id).save(&baseline)
            }
            _ => Ok(()),
        }
    }
}

/// Where the work is that is to take the place of the delivery `replacing`.
fn locate(claimed: &ClaimedCard<'_>, replacing: Option<&Delivery>) -> Result<WorkLocation> {
    let mut location = WorkLocation::of(claimed)?;
    refuse_to_guess(claimed, &location)?;
    let submission = replacing.and_then(|delivery| delivery.submission.as_ref());
    if let Some(earlier) = submission.filter(|earlier| earlier.more) {
        location.return_to(claimed, earlier.branch.as_deref())?;
    }
    Ok(location)
}

/// Refuses where two cards were started together and the worktree has since committed on two
/// branches, so that either card may be either branch's. Checking one out settles that.
fn refuse_to_guess(claimed: &ClaimedCard<'_>, location: &WorkLocation) -> Result<()> {
    let Some(history) = &location.history else { return Ok(()) };
    let has_two_branches = history.other_branch.is_some() && !history.made.is_empty();
    if !has_two_branches
        || claimed.claim.head.is_some()
        || claimed.repo.head()?.branch == location.branch
    {
        return Ok(());
    }
    for other in claimed.neighbours()? {
        if other.claimed.claim.head.is_none()
            && other.location.history.is_some_and(|found| found.made == history.made)
        {
            let message = format!(
                "cannot tell which branch is {}'s and which is {}'s",
                claimed.card.id, other.claimed.card.id
            );
            return Err(name_them(claimed.card, message));
        }
    }
    Ok(())
}

/// The card's work at `location`, and whose each commit there is.
fn work_at(
    claimed: &ClaimedCard<'_>,
    location: &WorkLocation,
    replacing: Option<&Delivery>,
) -> Result<(Work, Vec<(Oid, Whose)>)> {
    let card = claimed.card;
    let tip = location.tip.ok_or_else(|| no_work(card, "it has no commits"))?;
    let is_on_target = claimed.is_target(location.branch.as_deref());
    if is_on_target && location.history.is_none() && Some(tip) != claimed.base() {
        let message =
            format!("no reflog says which commits on {} are {}'s", claimed.target.branch, card.id);
        return Err(name_them(card, message));
    }

    let sorted = sort(claimed, location, tip, replacing)?;
    let own = own_commits(&sorted);
    let Some(&newest) = own.last() else {
        return Err(explain_no_commits(card, location, &sorted));
    };
    // Another branch's commits may have been merged in at the tip. Other cards' are no part of it
    // until they have landed.
    let later = sorted.iter().rev().take_while(|(commit, _)| *commit != newest);
    let of_cards = later.filter(|(_, whose)| *whose != Whose::Elsewhere);
    let of_cards: Vec<_> = of_cards.map(|&(commit, _)| commit).collect();
    let unlanded = claimed.repo.range(&of_cards, &Vec::from_iter(claimed.target.tip))?;
    let has_later_work = of_cards.iter().any(|&commit| unlanded.contains(commit));
    let head =
        if is_on_target || has_later_work { newest } else { last_merge(claimed, tip, newest)? };
    let work = describe_work(claimed, &own, head)?
        .ok_or_else(|| no_work(card, "its commits change nothing"))?;
    let is_all_in_doubt = sorted.iter().all(|(_, whose)| *whose != Whose::Own);
    if is_all_in_doubt && had_landed(claimed, &work)? {
        return Err(no_work(card, "its branch had landed before it was started"));
    }
    Ok((Work { branch: location.branch.clone(), ..work }, sorted))
}

/// The last merge between `newest` and `tip`, or `newest` if there is none.
fn last_merge(claimed: &ClaimedCard<'_>, tip: Oid, newest: Oid) -> Result<Oid> {
    let mut commit = claimed.repo.commit(tip)?;
    while commit.id != newest && !commit.is_merge() {
        let Some(parent) = commit.parent() else { break };
        commit = claimed.repo.commit(parent)?;
    }
    Ok(commit.id)
}

fn describe_work(claimed: &ClaimedCard<'_>, own: &[Oid], head: Oid) -> Result<Option<Work>> {
    let target = match claimed.target.tip {
        Some(tip) => vec![tip],
        None => claimed.trunk_at_start()?,
    };
    Describer::new(claimed.repo, &Differ::new(claimed.repo)).own(own, head, &target)
}

/// Whether the target already had the work when the claim began.
fn had_landed(claimed: &ClaimedCard<'_>, work: &Work) -> Result<bool> {
    let target = claimed.baseline.as_ref().and_then(|baseline| baseline.target.as_ref());
    let Some(then) = claimed.if_in_clone(target.or(claimed.claim.trunk.as_ref())) else {
        return Ok(false);
    };
    let found = LandingFinder::new(claimed.repo, then, &|_, _| ())
        .works(&[Question { work, since: claimed.claim.at }])?;
    Ok(found.iter().any(|found| found.verdict == Presence::Landed))
}

fn explain_no_commits(card: &Card, location: &WorkLocation, sorted: &[(Oid, Whose)]) -> Error {
    if let Some(other) = location.history.as_ref().and_then(|history| history.other_branch.as_ref())
    {
        let why = format!("the commits made here are on {other}, which is not its branch");
        return no_work(card, &why)
            .hint(format!("on {other}, `git board start {}` moves the card there", card.id));
    }
    match sorted.last() {
        Some((commit, Whose::Submitted)) => {
            let commit = sha(*commit);
            let hint = format!(
                "if that finishes this card too, `git board done {} --commit {}`",
                card.id,
                commit.short()
            );
            no_work(card, &format!("another card submitted {}", commit.short())).hint(hint)
        }
        _ if let Some(last) = card.submissions().last().filter(|last| last.more) => {
            let hint = format!(
                "commit the rest; if that delivery was all, `git board done {} --commit {}`",
                card.id,
                last.head.short()
            );
            no_work(card, "it has no commits since its last delivery").hint(hint)
        }
        _ => no_work(card, "it has no commits of its own"),
    }
}

fn name_them(card: &Card, message: String) -> Error {
    Error::new(Code::CannotTell, message)
        .hint(format!("name them with `git board done {} --commit REV`", card.id))
}
