//! Telling a card's present work from that of its other claims, ended or lost.

use std::collections::HashSet;

use crate::error::{Result, none_if_unknown};
use crate::git::oid;
use crate::model::{Action, Card, Event, Stage, Work, WorkCommit};
use crate::project::Project;
use crate::store::{Record, View};

/// Whether `actor` had a claim on the card, some of whose commits are in its submission.
pub fn has_contributed(
    project: &Project,
    view: &View<'_>,
    card: &Card,
    actor: &str,
) -> Result<bool> {
    let records = view.events_but_notes(&card.id)?;
    let events = || records.iter().map(|record| &record.event);
    let submission = card.submission().map(|submission| &submission.id);
    let submitted = events().find(|event| Some(&event.id) == submission);
    let Some(submitted) = submitted.and_then(|event| event.action.work()) else { return Ok(false) };
    // A rebased commit has another name and the same fingerprint.
    let is_submitted = |old: &WorkCommit| {
        let mut commits = submitted.commits.iter();
        commits.any(|new| new.sha == old.sha || new.print.is_some() && new.print == old.print)
    };
    for begun in events().filter(|event| event.actor == actor) {
        let Action::Start(start) = &begun.action else { continue };
        // Whoever takes a card over may be the one to record the work of the claim before.
        let mut recorded = events().filter_map(|event| match &event.action {
            Action::Progress { claim, work } if *claim == begun.id => Some(work),
            Action::Submit(submit) if submit.claim == begun.id => Some(&submit.work),
            _ => None,
        });
        if recorded.any(|work| work.commits.iter().any(is_submitted))
            || has_commits_of(project, submitted, start.branch.as_deref())?
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Whether the work has commits of another branch, for an attempt that recorded none.
fn has_commits_of(project: &Project, work: &Work, branch: Option<&str>) -> Result<bool> {
    let repo = &project.repo;
    let Some(trunk) = project.trunk()? else { return Ok(false) };
    let is_other = |name: &&str| *name != trunk.branch && Some(*name) != work.branch.as_deref();
    let Some(branch) = branch.filter(is_other).filter(|name| crate::git::is_valid_name(name))
    else {
        return Ok(false);
    };
    let mut tips = Vec::from_iter(repo.branch_tip(branch)?);
    tips.extend(trunk.pushed_tip(repo, branch)?);
    let theirs = none_if_unknown(repo.range(&tips, trunk.tip.as_slice()))?.unwrap_or_default();
    Ok(work.commits.iter().any(|commit| theirs.contains(oid(&commit.sha))))
}

pub fn is_claim(record: &Record) -> bool {
    record.applied && matches!(record.event.action, Action::Start(_))
}

/// A card's events, newest first, less the runs that a rival made during the latest claim.
///
/// A rival is any other worktree that has claimed the card, apart from `spared`. Its claim lost a
/// race or was taken over, and it may go on running gates on its own work without knowing that.
pub fn without_superseded_runs(mut records: Vec<Record>, spared: Option<&str>) -> Vec<Record> {
    let Some(begun) = records.iter().position(is_claim) else { return records };
    let earlier = records.split_off(begun);
    let is_rival = |event: &&Event| {
        matches!(event.action, Action::Start(_))
            && event.worktree != earlier[0].event.worktree
            && event.worktree.as_deref() != spared
    };
    let events = records.iter().chain(&earlier).map(|record| &record.event);
    let rivals: HashSet<_> = events.filter(is_rival).map(|event| event.worktree.clone()).collect();
    records.retain(|Record { event, .. }| match &event.action {
        Action::Evidence(run) => run.stage == Stage::Merge || !rivals.contains(&event.worktree),
        _ => true,
    });
    records.extend(earlier);
    records
}
