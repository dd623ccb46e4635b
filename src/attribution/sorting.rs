//! Sorting the commits of a card's branch into its own and somebody else's.

use std::collections::{HashMap, HashSet};

use super::arrivals::{Arrivals, lacking};
use super::other_cards::{is_submitted_by_another, submitted_commits};
use super::scene::{Scene, non_merges};
use super::whereabouts::Whereabouts;
use crate::error::{Result, none_if_unknown};
use crate::git::{Oid, OidMap, OidSet, Range, ReflogAction, ReflogEntry, Repo, oid};
use crate::model::{CardId, Delivery, EventId, Sha, State};

/// Whose a commit on the card's branch is.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Whose {
    Own,
    /// Nobody else's, but it was made before the claim or taken from elsewhere.
    OwnInDoubt,
    /// Another of this card's deliveries has it.
    Delivered,
    /// Another card has submitted it.
    Submitted,
    /// It was made after this other card was started on the same branch.
    LaterCard(CardId),
    /// The trunk's, or another branch's.
    Elsewhere,
}

/// Some commits, which are also known by their rebased copies.
pub(super) struct KnownCommits {
    commits: OidSet,
    /// The authorship of each that has left the branch, and so may have a copy there.
    rewritten: HashSet<blake3::Hash>,
}

impl KnownCommits {
    pub fn new(
        repo: &Repo,
        commits: impl IntoIterator<Item = Oid>,
        on_branch: &OidSet,
    ) -> Result<Self> {
        let commits: OidSet = commits.into_iter().collect();
        let mut rewritten = HashSet::new();
        for &commit in commits.iter().filter(|commit| !on_branch.contains(*commit)) {
            rewritten.extend(none_if_unknown(repo.authorship(commit))?);
        }
        Ok(Self { commits, rewritten })
    }

    pub fn has(&self, repo: &Repo, commit: Oid) -> Result<bool> {
        Ok(self.commits.contains(&commit)
            || !self.rewritten.is_empty() && self.rewritten.contains(&repo.authorship(commit)?))
    }
}

/// Each commit that `tip` adds to what others had at the start, oldest first, without merges.
///
/// `replacing` is the delivery whose commits count again, if this work is to take its place.
pub(super) fn sort(
    scene: &Scene<'_>,
    place: &Whereabouts,
    tip: Oid,
    replacing: Option<&Delivery>,
) -> Result<Vec<(Oid, Whose)>> {
    let Scene { repo, view, card, claim, .. } = *scene;
    let submission = replacing.and_then(|delivery| delivery.submission.as_ref());
    let submitted = recorded_commits(scene, submission.map(|submission| &submission.id))?;
    let mut hidden = scene.trunk_at_start()?;
    let others = scene.baseline.iter().flat_map(|baseline| &baseline.others);
    hidden.extend(others.filter_map(|other| scene.if_in_clone(Some(other))));
    let candidates = non_merges(repo, &[tip], &hidden)?;
    if candidates.is_empty() {
        return Ok(Vec::new());
    }
    let on_branch: OidSet = candidates.iter().copied().collect();
    let known = |commits: Vec<Oid>| KnownCommits::new(repo, commits, &on_branch);

    let mut delivered: Vec<_> = submitted_commits(view, card)?.iter().map(oid).collect();
    delivered.retain(|commit| !submitted.contains(commit));
    let mut made = recorded_commits(scene, claim.progress.as_ref())?;
    made.extend(made_in_worktree(scene, place)?);
    made.extend(earlier_attempts_commits(scene)?);
    let neighbours = known(commits_of_neighbours(scene)?)?;
    let (submitted, delivered, made) = (known(submitted)?, known(delivered)?, known(made)?);

    let reworded =
        known(place.history.iter().flat_map(|history| &history.reworded).map(oid).collect())?;

    let mut sorted = Vec::new();
    let mut open = Vec::new();
    for &commit in &candidates {
        let whose = if submitted.has(repo, commit)? {
            Whose::Own
        } else if delivered.commits.contains(&commit) {
            Whose::Delivered
        } else if is_submitted_by_another(view, card, commit)? {
            Whose::Submitted
        } else if made.has(repo, commit)? {
            // This may be a copy that was made on purpose, as for a backport.
            Whose::Own
        } else if delivered.has(repo, commit)? {
            Whose::Delivered
        } else if neighbours.has(repo, commit)? {
            Whose::Submitted
        } else if reworded.has(repo, commit)? {
            Whose::Elsewhere
        } else {
            open.push(sorted.len());
            Whose::Own
        };
        sorted.push((commit, whose));
    }
    if !open.is_empty() {
        let past = Past::new(scene, place, tip, &on_branch)?;
        let arrivals = Arrivals::new(scene, &past.pool, place.branch.as_deref())?;
        for at in open {
            sorted[at].1 = past.whose(scene, &arrivals, sorted[at].0)?;
        }
    }
    leave_to_later_cards(scene, place, &hidden, &on_branch, &submitted, &mut sorted)?;
    Ok(sorted)
}

pub(super) fn recorded_commits(scene: &Scene<'_>, event: Option<&EventId>) -> Result<Vec<Oid>> {
    let work = event.map(|event| scene.view.work(event)).transpose()?.flatten();
    Ok(work.iter().flat_map(|work| &work.commits).map(|commit| oid(&commit.sha)).collect())
}

/// The commits that this worktree's other cards have submitted, to know their copies by.
fn commits_of_neighbours(scene: &Scene<'_>) -> Result<Vec<Oid>> {
    let mut commits = Vec::new();
    for other in scene.project.claimed_with(scene.view, scene.card)? {
        if other.id != scene.card.id && other.state != State::Reverted {
            commits.extend(submitted_commits(scene.view, &other)?.iter().map(oid));
        }
    }
    Ok(commits)
}

/// The commits made on the card's branch, and the unlanded ones made on other branches.
fn made_in_worktree(scene: &Scene<'_>, place: &Whereabouts) -> Result<Vec<Oid>> {
    let Some(history) = &place.history else { return Ok(Vec::new()) };
    let mut made: Vec<_> = history.made.iter().map(oid).collect();
    let in_clone = |sha: &Sha| scene.if_in_clone(Some(sha));
    let elsewhere: Vec<_> = history.made_elsewhere.iter().filter_map(in_clone).collect();
    let unlanded = scene.repo.range(&elsewhere, &scene.target_tips()?)?;
    made.extend(elsewhere.into_iter().filter(|&commit| unlanded.contains(commit)));
    Ok(made)
}

/// The earlier attempt's unlanded commits, as far as the board recorded them.
fn earlier_attempts_commits(scene: &Scene<'_>) -> Result<Vec<Oid>> {
    let Some(head) = scene.card.attempt.as_ref().and_then(|attempt| attempt.head.as_ref()) else {
        return Ok(Vec::new());
    };
    let records = scene.view.events_but_notes(&scene.card.id)?;
    let work = records
        .iter()
        .filter_map(|record| record.event.action.work())
        .find(|work| work.head == *head);
    let commits: Vec<_> = work
        .iter()
        .flat_map(|work| &work.commits)
        .filter_map(|commit| scene.if_in_clone(Some(&commit.sha)))
        .collect();
    let unlanded = scene.repo.range(&commits, &scene.target_tips()?)?;
    Ok(commits.into_iter().filter(|&commit| unlanded.contains(commit)).collect())
}

/// Every commit that the worktree has had since the claim began, and how each got there.
struct Past<'a> {
    pool: Range,
    /// The part of the pool that the baseline does not give to others.
    unclaimed: Range,
    /// The entry that brought each commit. None for those that were there at the start.
    brought_by: OidMap<Oid, Option<&'a ReflogEntry>>,
    /// By authorship, the first commit that has left the branch.
    originals: HashMap<blake3::Hash, Oid>,
    is_on_target: bool,
}

impl<'a> Past<'a> {
    fn new(
        scene: &Scene<'_>,
        place: &'a Whereabouts,
        tip: Oid,
        on_branch: &OidSet,
    ) -> Result<Self> {
        let repo = scene.repo;
        let moves = place.entries.iter().map(|entry| (entry.new, Some(entry)));
        let mut positions: Vec<_> =
            scene.base().map(|base| (base, None)).into_iter().chain(moves).collect();
        positions.retain(|&(commit, _)| repo.commit(commit).is_ok());
        let tips: Vec<_> = positions.iter().map(|&(commit, _)| commit).chain([tip]).collect();
        let pool = repo.range(&tips, &scene.trunk_at_start()?)?;

        let mut brought_by = OidMap::default();
        let mut originals = HashMap::new();
        for (position, entry) in positions {
            let mut to_visit = vec![position];
            while let Some(id) = to_visit.pop() {
                let Some(at) = pool.position(id).filter(|_| !brought_by.contains_key(&id)) else {
                    continue;
                };
                brought_by.insert(id, entry);
                to_visit.extend(&pool.commits[at].parents);
                if !on_branch.contains(&id) {
                    originals.entry(repo.authorship(id)?).or_insert(id);
                }
            }
        }
        let others = scene.baseline.iter().flat_map(|baseline| &baseline.others);
        let others: Vec<_> = others.filter_map(|other| scene.if_in_clone(Some(other))).collect();
        let unclaimed = lacking(repo, &pool, &others)?;
        let is_on_target = place.branch.as_ref() == Some(&scene.target.branch);
        Ok(Self { pool, unclaimed, brought_by, originals, is_on_target })
    }

    /// For a commit that nothing records as the card's. A rebased copy is whoever's its original is.
    fn whose(&self, scene: &Scene<'_>, arrivals: &Arrivals<'_>, commit: Oid) -> Result<Whose> {
        let mut original = commit;
        if !self.originals.is_empty() {
            original =
                self.originals.get(&scene.repo.authorship(commit)?).copied().unwrap_or(commit);
        }
        if is_submitted_by_another(scene.view, scene.card, original)? {
            return Ok(Whose::Submitted);
        }
        if !self.unclaimed.contains(original) {
            return Ok(Whose::Elsewhere);
        }
        let brought_by = self.brought_by.get(&original).copied();
        if brought_by == Some(None) && scene.baseline.is_some() && !self.is_on_target {
            return Ok(Whose::OwnInDoubt);
        }
        let entry = brought_by.flatten();
        if arrivals.is_anothers(original, entry)? {
            return Ok(Whose::Elsewhere);
        }
        Ok(match entry.map(ReflogEntry::action) {
            None | Some(ReflogAction::Made | ReflogAction::Unknown) => Whose::Own,
            Some(_) => Whose::OwnInDoubt,
        })
    }
}

/// Where another card was started on this branch after this one had commits, what came later is that
/// card's.
fn leave_to_later_cards(
    scene: &Scene<'_>,
    place: &Whereabouts,
    hidden: &[Oid],
    on_branch: &OidSet,
    submitted: &KnownCommits,
    sorted: &mut [(Oid, Whose)],
) -> Result<()> {
    let Scene { project, repo, view, card, .. } = *scene;
    let is_own = |whose: &Whose| matches!(whose, Whose::Own | Whose::OwnInDoubt);
    for other in project.claimed_with(view, card)? {
        if other.id == card.id || other.state != State::Started {
            continue;
        }
        let Some(theirs) = Scene::of(project, view, &other)? else { continue };
        let Some(their_base) = theirs.base().filter(|&base| Some(base) != scene.base()) else {
            continue;
        };
        if theirs.began() < scene.began() || Whereabouts::of(&theirs)?.branch != place.branch {
            continue;
        }
        let before = KnownCommits::new(repo, non_merges(repo, &[their_base], hidden)?, on_branch)?;
        let mut later = Vec::new();
        let mut has_earlier = false;
        for (at, (commit, _)) in sorted.iter().enumerate().filter(|(_, (_, whose))| is_own(whose)) {
            if before.has(repo, *commit)? || submitted.has(repo, *commit)? {
                has_earlier = true;
            } else {
                later.push(at);
            }
        }
        if has_earlier {
            later.into_iter().for_each(|at| sorted[at].1 = Whose::LaterCard(other.id.clone()));
        }
    }
    Ok(())
}
