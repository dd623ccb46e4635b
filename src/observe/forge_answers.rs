//! Gathering what the forge says of the submissions that history leaves open.

use super::facts::{Gathered, Gatherer};
use super::pulls::{Heard, lookup};
use super::stand_in::{change_of_landing, touches};
use crate::error::{Code, Error, Result, none_if_unknown};
use crate::forge::{Forge, PullRequest};
use crate::git::{Oid, oid};
use crate::landing::{self, LandingFinder, Question};
use crate::model::rules::observation::{ForgeAnswer, PullFacts, is_open_to_forge};
use crate::model::{Doubt, Landing, Presence, PullStatus, Submission};
use crate::store::Store;

/// Adds the forge's answer to each case that it could settle.
pub fn ask(
    gatherer: &Gatherer<'_>,
    store: &Store,
    heard: &Heard,
    all: &mut [Gathered],
) -> Result<()> {
    let mut open = Vec::new();
    for gathered in all {
        let Some(submission) = gathered.case.submission().cloned() else { continue };
        if !is_open_to_forge(&gatherer.facts(gathered)) {
            continue;
        }
        match lookup(&submission, &gatherer.trunk.branch) {
            Some(lookup) => open.push((gathered, submission, lookup)),
            None => gathered.forge = Some(ForgeAnswer::NoPull),
        }
    }
    let mut matches = heard.answers.clone();
    let lookups = open.iter().map(|(.., lookup)| lookup.clone());
    let unasked: Vec<_> = lookups.filter(|lookup| !matches.contains_key(lookup)).collect();
    let forge = Forge::of(gatherer.project);
    let forge = forge.and_then(|forge| {
        let found = forge.find(&unasked)?;
        matches.extend(unasked.into_iter().zip(found));
        Ok(forge)
    });
    for (gathered, submission, lookup) in open {
        let answer = match &forge {
            Ok(forge) => answer(gatherer, forge, gathered, &submission, &matches[&lookup]),
            Err(error) => Err(error.clone()),
        };
        let answer = answer.or_else(silence)?;
        if let ForgeAnswer::Pull(request) = &answer
            && let Some(merge) = &request.merge_commit
        {
            store.read(|view| gatherer.gather_grounds(view, gathered, merge))?;
        }
        gathered.forge = Some(answer);
    }
    Ok(())
}

fn silence(error: Error) -> Result<ForgeAnswer> {
    if error.code != Code::CannotTell {
        return Err(error);
    }
    let remedy = error.hint.unwrap_or_else(|| "git board audit --fetch --forge".into());
    Ok(ForgeAnswer::Silent(Landing::unknown(Doubt::Forge, error.message, remedy)))
}

/// The facts of the submission's own pull request, among those that `matches` its lookup.
fn answer(
    gatherer: &Gatherer<'_>,
    forge: &Forge,
    gathered: &Gathered,
    submission: &Submission,
    matches: &[PullRequest],
) -> Result<ForgeAnswer> {
    let repo = &gatherer.project.repo;
    let trunk = &gatherer.trunk.branch;
    let mut own = Vec::new();
    for request in matches {
        // A branch's name can be used again, so a pull request found by it must hold the submitted head.
        let holds_submission = forge.holds(repo, request, &submission.head)?;
        if holds_submission || submission.pull_number().is_some() {
            own.push((request, holds_submission));
        }
    }
    let best = own.into_iter().min_by_key(|(request, _)| match request.pull.status {
        PullStatus::Merged if request.base == *trunk => 0,
        PullStatus::Open => 1,
        _ => 2,
    });
    let Some((request, holds_submission)) = best else { return Ok(ForgeAnswer::NoPull) };
    let mut merge_found = None;
    if let Some(merge) = request.merge_commit.as_ref().map(oid)
        && none_if_unknown(repo.reaches(gatherer.tip, merge))? == Some(true)
    {
        let found = none_if_unknown(search_merge(
            gatherer,
            gathered,
            merge,
            request.head != submission.head,
        ))?;
        merge_found = Some(found.unwrap_or_else(|| landing::incomplete(repo)));
    }
    Ok(ForgeAnswer::Pull(Box::new(PullFacts {
        pull: request.pull.clone(),
        other_base: Some(request.base.clone()).filter(|base| base != trunk),
        head: request.head.clone(),
        holds_submission,
        merge_commit: request.merge_commit.clone(),
        merge_found,
    })))
}

/// What history says of the commit with which the forge merged the work.
fn search_merge(
    gatherer: &Gatherer<'_>,
    gathered: &Gathered,
    merge: Oid,
    is_amended: bool,
) -> Result<Landing> {
    let repo = &gatherer.project.repo;
    let work = &gathered.case.work;
    let absent = Landing::new(Presence::Absent);
    if let Some(dropper) = gathered.found.dropped_by.as_ref().map(oid) {
        // Only a conflict that was resolved within this pull request may cost the work a part.
        let Some(before) = repo.commit(merge)?.parent() else { return Ok(absent) };
        let is_within = dropper != merge && repo.range(&[merge], &[before])?.contains(dropper);
        if !is_amended || !is_within || !touches(repo, work, before, merge)? {
            return Ok(absent);
        }
    }
    let Some(work) = change_of_landing(repo, work, merge)? else { return Ok(absent) };
    let question = Question { work: &work, since: gathered.case.card.created };
    let finder = LandingFinder::new(repo, gatherer.tip, gatherer.project.progress());
    Ok(finder.works(&[question])?.pop().unwrap_or(absent))
}
