//! Everything that a reviewer needs to know of a card.

use crate::ops::WarnOnError;
use serde::Serialize;

use super::Board;
use super::drift::{Untested, open_findings, untested_lines};
use super::gates::Recorded;
use super::verdict::tested_tree;
use crate::error::{Result, none_if_unknown};
use crate::evidence::runs_on;
use crate::git::{oid, sha};
use crate::guard::CheckFinding;
use crate::model::{Action, Card, Closing, CurrentCard, Evidence, List, Sha, Stage, Work};
use crate::store::Record;

#[derive(Debug, Serialize)]
pub struct Criterion {
    pub text: String,
    /// Whether evidence ticks it. `None` where it is tied to nothing, and left to the reviewer.
    pub met: Option<bool>,
}

/// Where a card stands on criteria and evidence.
#[derive(Debug, Default, Serialize)]
pub struct Assessment {
    pub criteria: Vec<Criterion>,
    /// The edits of the criteria since the card was first started.
    pub criteria_changes: Vec<Record>,
    /// The latest run of each gate or command on the submitted tree, or else on the one last tested.
    pub evidence: Vec<Recorded>,
}

/// The submitted change.
#[derive(Debug, Serialize)]
pub struct Change {
    pub branch: Option<String>,
    pub base: Option<Sha>,
    pub head: Sha,
    /// None, and no findings, where this clone lacks the commits.
    pub diffstat: Option<String>,
    pub findings: Vec<CheckFinding>,
    pub untested: Untested,
}

#[derive(Debug, Serialize)]
pub struct Report {
    pub card: CurrentCard,
    pub change: Option<Change>,
    #[serde(flatten)]
    pub assessment: Assessment,
    pub reviews: Vec<Record>,
    /// Where somebody's word stood in for an observation.
    pub overrides: Vec<Record>,
}

pub fn assess(board: &Board, card: &Card) -> Result<Assessment> {
    let tree = board.store.read(|view| tested_tree(&board.project.repo, view, card))?;
    assess_tree(board, card, tree)
}

fn assess_tree(board: &Board, card: &Card, tree: Option<Sha>) -> Result<Assessment> {
    let has_criteria =
        !card.criteria.is_empty() || card.edits.contains_key(List::Criteria.as_str());
    if !has_criteria && card.claim.is_none() && card.attempt.is_none() {
        return Ok(Assessment::default());
    }
    let policy = match has_criteria {
        true => board.project.policy().warn_on_error(board).unwrap_or_default(),
        false => Default::default(),
    };
    board.store.read(|view| {
        let repo = &board.project.repo;
        // Nothing has run on the empty tree, so it stands for a tree that does not exist.
        let tree = tree.clone().unwrap_or(sha(repo.empty_tree()));
        let runs = runs_on(repo, view, &tree, &card.criteria)?;
        let mut assessment = Assessment::default();
        for text in &card.criteria {
            assessment
                .criteria
                .push(Criterion { text: text.clone(), met: runs.ticks(&policy, text) });
        }
        if has_criteria {
            let history =
                view.events_but_notes(&card.id)?.into_iter().rev().filter(|record| record.applied);
            let since_start =
                history.skip_while(|record| !matches!(record.event.action, Action::Start(_)));
            assessment.criteria_changes = since_start
                .filter(|record| {
                    matches!(record.event.action, Action::EditList { list: List::Criteria, .. })
                })
                .collect();
        }
        let key = |run: &Evidence| (run.name().to_owned(), run.stage == Stage::Base);
        for run in &runs.runs {
            if assessment.evidence.iter().all(|later| key(&later.evidence) != key(&run.evidence)) {
                assessment
                    .evidence
                    .insert(0, Recorded::among(&runs, run.id.clone(), run.evidence.clone()));
            }
        }
        Ok(assessment)
    })
}

fn change(board: &Board, card: &Card) -> Result<Option<Change>> {
    let Some(submission) = card.submission() else { return Ok(None) };
    let Some(work) = board.store.read(|view| view.work(&submission.id))? else { return Ok(None) };
    let diffstat = board.project.repo.diffstat(work.base.as_ref().map(oid), oid(&work.head)).ok();
    let findings =
        diffstat.as_ref().and_then(|_| open_findings(board, card, &work).warn_on_error(board));
    let untested =
        findings.as_ref().and_then(|_| untested_lines(board, card, &work).warn_on_error(board));
    let Work { branch, base, head, .. } = work;
    Ok(Some(Change {
        branch,
        base,
        head,
        diffstat,
        findings: findings.unwrap_or_default(),
        untested: untested.unwrap_or_default(),
    }))
}

/// The report to show beside the diff up to `head`. It has no runs of any other tree.
pub fn report_on(board: &Board, id: &str, head: &Sha) -> Result<Report> {
    let report = report(board, Some(id))?;
    if report.card.submission().is_some_and(|submission| submission.head == *head) {
        return Ok(report);
    }
    let proof =
        report.card.submissions().find(|it| it.head == *head).and_then(|it| it.proof.as_ref());
    let tree = match proof {
        Some(proof) => Some(proof.tree.clone()),
        None => none_if_unknown(board.project.repo.commit(oid(head)))?.map(|it| sha(it.tree)),
    };
    Ok(Report { assessment: assess_tree(board, &report.card, tree)?, change: None, ..report })
}

pub fn report(board: &Board, id: Option<&str>) -> Result<Report> {
    let card = board.card_or_claimed(id)?;
    let history = board
        .store
        .read(|view| view.events_but_notes(&card.id))?
        .into_iter()
        .rev()
        .filter(|record| record.applied);
    let last_report = card.submission().and_then(|it| it.forge.as_ref());
    let is_review = |record: &Record| match &record.event.action {
        Action::Forge { report, .. } => {
            !report.reviews.is_empty() && last_report.is_some_and(|it| it.event == record.event.id)
        }
        action => matches!(action, Action::Review { .. }),
    };
    let (reviews, rest): (Vec<_>, Vec<_>) = history.partition(|record| is_review(record));
    let is_override = |record: &Record| match &record.event.action {
        Action::Close { how: Closing::Force | Closing::NoCode, .. } => true,
        Action::Submit(submit) => submit.work.told && submit.follows.is_none(),
        _ => false,
    };
    Ok(Report {
        change: change(board, &card)?,
        assessment: assess(board, &card)?,
        card: card.at(board.project.now),
        reviews,
        overrides: rest.into_iter().filter(is_override).collect(),
    })
}
