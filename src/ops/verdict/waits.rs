//! What must be on the trunk before a card's work may follow.

use std::collections::HashSet;

use crate::error::Result;
use crate::git::{Oid, OidSet, Repo, oid, sha};
use crate::landing::{Describer, Differ, LandingFinder, Question};
use crate::model::{Card, CardId, Delivery, Presence, Sha, State, Work, limits};
use crate::project::Project;
use crate::store::{Mark, View};

pub struct Waits {
    /// The card's blockers, and the work beneath or among its own that the trunk lacks.
    pub names: Vec<String>,
    /// Those of them that are dropped or closed cards.
    pub abandoned: Vec<String>,
    /// The commits beneath the work are not what landed, as when its blocker was amended. A merge
    /// would put them into the trunk's history without their content.
    pub has_stale_base: bool,
}

pub fn waits_for(
    project: &Project,
    view: &View<'_>,
    tip: Oid,
    card: &Card,
    work: &Work,
) -> Result<Waits> {
    let mut has_stale_base = false;
    let mut waits: Vec<_> =
        view.blockers(card)?.iter().map(|blocker| blocker.id.to_string()).collect();
    if let Some(base) = work.base.as_ref().filter(|_| work.base != work.floor) {
        let owner = other_submitter(view, card, base)?;
        let answers =
            LandingFinder::new(&project.repo, tip, project.progress()).heads(&[oid(base)])?;
        has_stale_base = answers.iter().any(|(_, found)| found.verdict != Presence::Landed);
        let has_landed =
            !has_stale_base || owner.as_ref().is_some_and(|owner| is_done_beside(owner, card));
        let name = name_of(owner, base);
        waits.extend((!has_landed && !waits.contains(&name)).then_some(name));
    }
    for name in strangers(project, view, tip, card, work)? {
        waits.extend((!waits.contains(&name)).then_some(name));
    }
    let mut abandoned = Vec::new();
    for id in waits.iter().filter_map(|name| CardId::try_from(name.clone()).ok()) {
        if view.card(&id)?.is_some_and(|it| matches!(it.state, State::Dropped | State::Closed)) {
            abandoned.push(id.to_string());
        }
    }
    Ok(Waits { names: waits, abandoned, has_stale_base })
}

/// Whether `other` is done, on the branch that `card` is for.
fn is_done_beside(other: &Card, card: &Card) -> bool {
    let is_there = |delivery: &Delivery| delivery.target.as_deref() == card.present_target();
    other.state == State::Done && other.deliveries.iter().all(is_there)
}

/// Whether the commit is part of the work with which `other` is done.
fn has_delivered(view: &View<'_>, other: &Card, commit: Oid) -> Result<bool> {
    for submission in other.submissions() {
        let work = view.work(&submission.id)?;
        if work.is_some_and(|work| work.commits.iter().any(|own| oid(&own.sha) == commit)) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Whether the work's head has nothing left of `commit`'s change.
fn is_undone(repo: &Repo, work: &Work, commit: Oid) -> Result<bool> {
    let (head, parent) = (repo.commit(oid(&work.head))?, repo.commit(commit)?.parent());
    let changed = repo.diff(work.base.as_ref().map(oid), head.id)?;
    let changed: HashSet<_> = changed.iter().map(|edit| &edit.path).collect();
    if repo.diff(parent, commit)?.iter().all(|edit| !changed.contains(&edit.path)) {
        return Ok(true);
    }
    // The work changes the same files. Reverting the commit must then change nothing.
    Ok(repo.tree_without(head.id, commit)? == Some(head.tree))
}

/// The cards, or else the commits, whose unlanded changes lie between the work's base and its head.
fn strangers(
    project: &Project,
    view: &View<'_>,
    tip: Oid,
    card: &Card,
    work: &Work,
) -> Result<Vec<String>> {
    let (repo, differ) = (&project.repo, Differ::new(&project.repo));
    let own: OidSet = work.commits.iter().map(|commit| oid(&commit.sha)).collect();
    let hidden: Vec<_> = work.base.iter().map(oid).chain([tip]).collect();
    let mut range = repo.range(&[oid(&work.head)], &hidden)?;
    if own.len() >= limits::LISTED {
        // The list has only the newest of the card's commits.
        range = range.above(|commit| own.contains(&commit));
    }
    let (mut names, mut changes) = (Vec::new(), Vec::new());
    for commit in range.commits.iter().filter(|c| !c.is_merge() && !own.contains(&c.id)) {
        let owner = other_submitter(view, card, &sha(commit.id))?;
        let is_harmless = match &owner {
            Some(owner) if is_done_beside(owner, card) => {
                has_delivered(view, owner, commit.id)? || is_undone(repo, work, commit.id)?
            }
            _ => false,
        };
        if !is_harmless
            && let Some(change) =
                Describer::new(repo, &differ).own(&[commit.id], commit.id, &[tip])?
        {
            names.push(name_of(owner, &change.head));
            changes.push((change, commit.time));
        }
    }
    if changes.is_empty() {
        return Ok(names);
    }
    let questions: Vec<_> =
        changes.iter().map(|(work, since)| Question { work, since: *since }).collect();
    let findings = LandingFinder::new(repo, tip, project.progress()).works(&questions)?;
    let unlanded = names.into_iter().zip(findings).filter(|(_, f)| f.verdict != Presence::Landed);
    Ok(unlanded.map(|(name, _)| name).collect())
}

fn other_submitter(view: &View<'_>, card: &Card, commit: &Sha) -> Result<Option<Card>> {
    Ok(view.marked(Mark::Submitted(commit))?.into_iter().find(|other| other.id != card.id))
}

fn name_of(owner: Option<Card>, commit: &Sha) -> String {
    let unfinished = owner.filter(|owner| owner.state != State::Done);
    unfinished.map_or_else(|| format!("commit {}", commit.short()), |owner| owner.id.to_string())
}
