//! What the evidence, the reviews and a trial merge say of a card.

use super::sharers::objector;
use super::waits::waits_for;
use crate::attribution::{is_claim, without_superseded_runs};
use crate::checkout::missing_dependencies;
use crate::error::{Code, Error, Result, none_if_unknown};
use crate::evidence::runs_on;
use crate::git::{Oid, Repo, oid, sha};
use crate::model::policy::Policy;
use crate::model::rules::proof::TreeRuns;
use crate::model::rules::verdict::{self, Facts, GateFacts, Ruling};
use crate::model::{Action, Card, CardId, CurrentCard, Sha, Stage, State, Work, defines_checks};
use crate::observe::branches;
use crate::observe::confirmation::paths_of;
use crate::ops::Board;
use crate::project::Project;
use crate::store::View;

/// A card's verdict, and the merge that it rests on.
pub struct Judged {
    pub card: CurrentCard,
    pub ruling: Ruling,
    pub(in crate::ops) facts: Facts,
    /// For submitted work that merges cleanly: the work, and the tree that the trunk would get.
    pub(in crate::ops) merge: Option<(Work, Oid)>,
}

pub fn verdict(board: &Board, id: Option<&str>) -> Result<Judged> {
    board.project.require_trunk()?;
    judge(board, board.card_or_claimed(id)?)
}

/// Where the queue would merge a card.
#[derive(Clone, Copy)]
pub struct Onto<'a> {
    /// The trunk's tip, or the merge of the card that is ahead.
    pub commit: Oid,
    /// The cards that land first.
    pub ahead: &'a [CardId],
}

pub fn judge(board: &Board, card: Card) -> Result<Judged> {
    judge_anywhere(board, card, None)
}

pub fn judge_onto(board: &Board, card: Card, onto: Onto<'_>) -> Result<Judged> {
    judge_anywhere(board, card, Some(onto))
}

fn judge_anywhere(board: &Board, mut card: Card, onto: Option<Onto<'_>>) -> Result<Judged> {
    let project = &board.project;
    let policy = project.policy()?;
    let (mut facts, merge) = board
        .store
        .read(|view| {
            branches::mark_if_outdated(project, view, &mut card)?;
            let (mut facts, merge) = gather(project, view, &policy, &card, onto)?;
            if let Some((work, _)) = &merge {
                let judge = |other: &Card| {
                    let (mut facts, _) = gather(project, view, &policy, other, onto)?;
                    facts.waits_for.retain(|name| name != card.id.as_str());
                    Ok(verdict::of(other, &facts).verdict)
                };
                facts.held_by = objector(view, &card, work, judge)?;
            }
            Ok((facts, merge))
        })
        .map_err(|error| match error.code {
            Code::Git if !board.store.is_writable() => Error::new(
                Code::CannotTell,
                "a verdict needs a trial merge, and this clone cannot write one",
            )
            .hint("ask where the repository is writable"),
            _ => error,
        })?;
    let ruling = verdict::of(&card, &facts);
    facts.waits_for.extend(facts.held_by.iter().map(|(other, _)| other.to_string()));
    Ok(Judged { ruling, card: card.at(project.now), facts, merge })
}

fn gather(
    project: &Project,
    view: &View<'_>,
    policy: &Policy,
    card: &Card,
    onto: Option<Onto<'_>>,
) -> Result<(Facts, Option<(Work, Oid)>)> {
    let repo = &project.repo;
    let tip = match (onto, card.present_target()) {
        (Some(onto), _) => Some(onto.commit),
        (None, None) => project.trunk_tip()?,
        (None, target) => Some(project.require_target_tip(target)?),
    };
    let mut facts = Facts {
        review_required: policy.review.required,
        is_retried: onto.is_some(),
        ..Facts::default()
    };
    let work = match card.submission() {
        Some(submission) => view.work(&submission.id)?,
        None => None,
    };
    let files = work.iter().flat_map(|work| &work.files);
    facts.edits_forge_checks = files.flat_map(|file| file.paths()).any(defines_checks);
    let mut merged = None;
    if let (Some(work), Some(tip), State::Submitted) = (&work, tip, card.state) {
        let head = oid(&work.head);
        repo.commit(head).map_err(|error| {
            error.hint("its worker pushes the card's branch, and `git fetch` brings it")
        })?;
        let waits = waits_for(project, view, tip, card, work)?;
        facts.waits_for = waits.names;
        facts.abandoned = waits.abandoned;
        facts.has_stale_base = waits.has_stale_base;
        let ahead = onto.map_or(&[][..], |onto| onto.ahead);
        facts.waits_for.retain(|other| ahead.iter().all(|id| id.as_str() != other));
        if facts.waits_for.is_empty() {
            let stacked_on = work.base.as_ref().filter(|_| work.base != work.floor).map(oid);
            match repo.merge_tree(tip, head, stacked_on)? {
                Ok(tree) => merged = Some(tree),
                Err(conflicts) => facts.conflicts = conflicts,
            }
        }
    }

    // Nothing has run on the empty tree, so it stands for a tree that does not exist.
    let runs = |tree: Option<Sha>, criteria| {
        runs_on(repo, view, &tree.unwrap_or(sha(repo.empty_tree())), criteria)
    };
    let on_work = runs(tested_tree(repo, view, card)?, card.criteria_due())?;
    let on_merge = runs(merged.map(sha), &[])?;
    let on_trunk =
        runs(tip.map(|tip| repo.commit(tip)).transpose()?.map(|tip| sha(tip.tree)), &[])?;
    let gates = match &work {
        Some(work) => policy.gates_for(&paths_of(repo, work)?, card.criteria_due()),
        None => policy.gates().collect(),
    };
    for (name, gate) in policy.gates() {
        let last_passed = |runs: &TreeRuns| runs.latest(name, gate).map(|run| run.evidence.passed);
        let mut merge_passed = last_passed(&on_merge);
        // Work that did not mend a red trunk is not blamed, and only the queue would try it again.
        if onto.is_none() && last_passed(&on_trunk) == Some(false) {
            merge_passed = on_merge.latest_try(name, gate).map(|run| run.evidence.passed);
        }
        // The queue also runs gates that apply only to the merge, or that failed in its batch.
        if merge_passed != Some(false) && !gates.contains(&(name, gate)) {
            continue;
        }
        let work_passed = on_work.has_passed(name, gate);
        let mut trunk_passed = last_passed(&on_trunk);
        // A run that lacked the dependencies of the worker's checkout excuses no failure there.
        if work_passed == Some(false)
            && let Some(run) = on_trunk.latest(name, gate).map(|run| &run.evidence)
            && !run.passed
            && run.stage != Stage::Work
            && missing_dependencies(repo, policy).is_some()
        {
            trunk_passed = None;
        }
        facts.gates.push(GateFacts {
            name: name.to_owned(),
            on_work: work_passed,
            on_merge: merge_passed,
            on_trunk: trunk_passed,
            is_flaky: on_work.latest(name, gate).is_some_and(|run| on_work.is_flaky(&run.evidence)),
        });
    }
    facts.unticked = card.criteria_due().to_vec();
    facts.unticked.retain(|criterion| on_work.ticks(policy, criterion) == Some(false));
    Ok((facts, work.zip(merged)))
}

/// The tree that a card's evidence is judged on: the submitted one, or else the one last tested.
pub fn tested_tree(repo: &Repo, view: &View<'_>, card: &Card) -> Result<Option<Sha>> {
    if let Some(submission) = card.submission() {
        let head = none_if_unknown(repo.commit(oid(&submission.head)))?.map(|head| sha(head.tree));
        return Ok(submission.proof.as_ref().map(|proof| proof.tree.clone()).or(head));
    }
    let records = without_superseded_runs(view.events_but_notes(&card.id)?, None);
    let mut of_this_claim = records.into_iter().take_while(|record| !is_claim(record));
    Ok(of_this_claim.find_map(|record| match record.event.action {
        Action::Evidence(run) if run.stage == Stage::Work => Some(run.tree),
        _ => None,
    }))
}
