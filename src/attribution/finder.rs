//! Finding a card's work in this clone.

use super::named::{named_work, no_work};
use super::scene::{Scene, non_merges};
use super::sorting::{KnownCommits, Whose, recorded_commits, sort};
use super::whereabouts::Whereabouts;
use crate::error::{Code, Error, Result};
use crate::git::{Oid, oid, sha};
use crate::landing::{Describer, Differ, LandingFinder, Question};
use crate::model::{Card, CardId, Delivery, Presence, Sha, Submission, Work};
use crate::project::Project;
use crate::store::View;

pub struct WorkFinder<'a> {
    project: &'a Project,
    view: &'a View<'a>,
}

/// A card's work, and the choices behind it that its worker should hear of.
pub struct Attributed {
    pub work: Work,
    /// Commits that count although they were not seen to be made for the card.
    pub in_doubt: Vec<Sha>,
    /// Commits that do not count, since they were made after this other card was started.
    pub left_to: Vec<(CardId, Sha)>,
}

impl<'a> WorkFinder<'a> {
    pub fn new(project: &'a Project, view: &'a View<'a>) -> Self {
        Self { project, view }
    }

    fn scene<'s>(&'s self, card: &'s Card) -> Result<Scene<'s>> {
        Scene::of(self.project, self.view, card)?
            .ok_or_else(|| no_work(card, "it has not been started"))
    }

    /// The card's work so far, apart from its earlier deliveries. Having none is an error that says why.
    pub fn work(&self, card: &Card) -> Result<Work> {
        Ok(self.attribute(card, card.last_delivery())?.work)
    }

    /// As [`Self::work`], for work that is to take the place of the delivery `replacing`.
    pub fn attribute(&self, card: &Card, replacing: Option<&Delivery>) -> Result<Attributed> {
        let scene = &self.scene(card)?;
        let mut place = Whereabouts::of(scene)?;
        self.refuse_to_guess(scene, &place)?;
        if let Some(earlier) = replacing
            .and_then(|delivery| delivery.submission.as_ref())
            .filter(|earlier| earlier.more)
        {
            place.return_to(scene, earlier.branch.as_deref())?;
        }
        let tip = place.tip.ok_or_else(|| no_work(card, "it has no commits"))?;
        let is_on_target = place.branch.as_ref() == Some(&scene.target.branch);
        if is_on_target && place.history.is_none() && Some(tip) != scene.base() {
            let message = format!(
                "no reflog says which commits on {} are {}'s",
                scene.target.branch, card.id
            );
            return Err(name_them(card, message));
        }

        let sorted = sort(scene, &place, tip, replacing)?;
        let is_own = |whose: &Whose| matches!(whose, Whose::Own | Whose::OwnInDoubt);
        let Some(newest) = sorted.iter().rposition(|(_, whose)| is_own(whose)) else {
            return Err(explain_no_commits(card, &place, &sorted));
        };
        // Another branch's commits may have been merged in at the tip. Other cards' are no part of it.
        let has_later_work =
            sorted[newest + 1..].iter().any(|(_, whose)| *whose != Whose::Elsewhere);
        let head = if is_on_target || has_later_work { sorted[newest].0 } else { tip };
        let own: Vec<_> =
            sorted.iter().filter(|(_, whose)| is_own(whose)).map(|&(commit, _)| commit).collect();
        let work = describe(scene, &own, head)?
            .ok_or_else(|| no_work(card, "its commits change nothing"))?;

        let mut attributed = Attributed {
            work: Work { branch: place.branch, ..work },
            in_doubt: Vec::new(),
            left_to: Vec::new(),
        };
        for (commit, whose) in sorted {
            match whose {
                Whose::OwnInDoubt => attributed.in_doubt.push(sha(commit)),
                Whose::LaterCard(other) => attributed.left_to.push((other, sha(commit))),
                _ => {}
            }
        }
        if attributed.in_doubt.len() == own.len() && had_landed(scene, &attributed.work)? {
            return Err(no_work(card, "its branch had landed before it was started"));
        }
        Ok(attributed)
    }

    /// The work that somebody names, commit by commit or as ranges.
    pub fn named_work(&self, card: &Card, revisions: &[String]) -> Result<Work> {
        named_work(self.project, card, revisions)
    }

    /// The branch that a claimed card is on now. None if it is on a detached HEAD.
    pub fn branch(&self, card: &Card) -> Result<Option<String>> {
        Ok(Whereabouts::of(&self.scene(card)?)?.branch)
    }

    /// A submission's commits as its branch has them now, after any rebase. None if some are gone.
    pub fn rebased(&self, card: &Card, submission: &Submission) -> Result<Option<Work>> {
        let scene = &self.scene(card)?;
        let Some(branch) = &submission.branch else { return Ok(None) };
        let Some(tip) = scene.repo.branch_tip(branch)? else { return Ok(None) };
        let submitted = recorded_commits(scene, Some(&submission.id))?;
        let candidates = non_merges(scene.repo, &[tip], &scene.target_tips()?)?;
        let known = KnownCommits::new(
            scene.repo,
            submitted.iter().copied(),
            &candidates.iter().copied().collect(),
        )?;
        let mut own = Vec::new();
        for commit in candidates {
            if known.has(scene.repo, commit)? {
                own.push(commit);
            }
        }
        let head = match own.last() {
            Some(_) if own == submitted => oid(&submission.head),
            Some(&newest) if own.len() == submitted.len() => newest,
            _ => return Ok(None),
        };
        Ok(describe(scene, &own, head)?.map(|work| Work { branch: Some(branch.clone()), ..work }))
    }

    /// Saves what the reflog says so far, since it disappears with its worktree.
    pub fn save_history(&self, card: &Card) -> Result<()> {
        let scene = self.scene(card)?;
        let seen = Whereabouts::of(&scene)?.history;
        match scene.baseline {
            Some(mut baseline) if baseline.seen != seen => {
                baseline.seen = seen;
                self.project.local.claim_baseline(&card.id).save(&baseline)
            }
            _ => Ok(()),
        }
    }

    /// Refuses where two cards were started together and the worktree has since committed on two
    /// branches, so that either card may be either branch's. Checking one out settles that.
    fn refuse_to_guess(&self, scene: &Scene<'_>, place: &Whereabouts) -> Result<()> {
        let Some(history) = &place.history else { return Ok(()) };
        let has_two_branches = history.other_branch.is_some() && !history.made.is_empty();
        if !has_two_branches
            || scene.claim.head.is_some()
            || scene.repo.head()?.branch == place.branch
        {
            return Ok(());
        }
        for other in scene.project.claimed_with(scene.view, scene.card)? {
            let theirs = self.scene(&other)?;
            if other.id != scene.card.id
                && theirs.claim.head.is_none()
                && Whereabouts::of(&theirs)?.history.is_some_and(|found| found.made == history.made)
            {
                let message = format!(
                    "cannot tell which branch is {}'s and which is {}'s",
                    scene.card.id, other.id
                );
                return Err(name_them(scene.card, message));
            }
        }
        Ok(())
    }
}

fn describe(scene: &Scene<'_>, own: &[Oid], head: Oid) -> Result<Option<Work>> {
    let target = match scene.target.tip {
        Some(tip) => vec![tip],
        None => scene.trunk_at_start()?,
    };
    Describer::new(scene.repo, &Differ::new(scene.repo)).own(own, head, &target)
}

/// Whether the target already had the work when the claim began.
fn had_landed(scene: &Scene<'_>, work: &Work) -> Result<bool> {
    let target = scene.baseline.as_ref().and_then(|baseline| baseline.target.as_ref());
    let Some(then) = scene.if_in_clone(target.or(scene.claim.trunk.as_ref())) else {
        return Ok(false);
    };
    let found = LandingFinder::new(scene.repo, then, &|_, _| ())
        .works(&[Question { work, since: scene.claim.at }])?;
    Ok(found.iter().any(|found| found.verdict == Presence::Landed))
}

fn explain_no_commits(card: &Card, place: &Whereabouts, sorted: &[(Oid, Whose)]) -> Error {
    if let Some(other) = place.history.as_ref().and_then(|history| history.other_branch.as_ref()) {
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
