//! What must be on the trunk before a card's work may follow.

use crate::error::Result;
use crate::git::{Oid, OidSet, oid, sha};
use crate::landing::{Describer, Differ, LandingFinder, Question};
use crate::model::{Card, Presence, Sha, State, Work, limits};
use crate::project::Project;
use crate::store::{Mark, View};

/// The card's blockers, and the work beneath or among its own that the trunk lacks.
pub fn waits_for(
    project: &Project,
    view: &View<'_>,
    tip: Oid,
    card: &Card,
    work: &Work,
) -> Result<Vec<String>> {
    let mut waits: Vec<_> =
        view.blockers(card)?.iter().map(|blocker| blocker.id.to_string()).collect();
    if let Some(base) = work.base.as_ref().filter(|_| work.base != work.floor) {
        let owner = other_submitter(view, card, base)?;
        let has_landed = owner.as_ref().is_some_and(|owner| owner.state == State::Done)
            || LandingFinder::new(&project.repo, tip, project.progress())
                .heads(&[oid(base)])?
                .iter()
                .all(|(_, found)| found.verdict == Presence::Landed);
        let name = name_of(owner, base);
        waits.extend((!has_landed && !waits.contains(&name)).then_some(name));
    }
    for name in strangers(project, view, tip, card, work)? {
        waits.extend((!waits.contains(&name)).then_some(name));
    }
    Ok(waits)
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
        if owner.as_ref().is_none_or(|owner| owner.state != State::Done)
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
    owner.map_or_else(|| format!("commit {}", commit.short()), |owner| owner.id.to_string())
}
