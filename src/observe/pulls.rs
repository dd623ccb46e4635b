//! Listening to the forge: recording the checks, the reviews and the queue of cards' pull requests.

use std::collections::HashMap;

use crate::env;
use crate::error::{Code, Result};
use crate::forge::{Forge, Lookup, PullRequest, Status};
use crate::git::Repo;
use crate::model::rules::pull_request::{self, Base, Check, CheckResult, Facts, Head};
use crate::model::{
    Action, Card, CardId, Field, Fingerprint, ForgeReport, ForgeReview, PullState, PullStatus, Sha,
    State, Submission,
};
use crate::project::Project;
use crate::store::{Mark, Store, View};

use super::rework_details;

/// What one round has learnt.
#[derive(Default)]
pub struct Heard {
    pub cards: HashMap<CardId, (ForgeReport, Status)>,
    /// The answer to each lookup, so that an audit need not ask again.
    pub(super) answers: HashMap<Lookup, Vec<PullRequest>>,
}

/// The cards that the forge's word can move. Landed work may lack only the approval that it had there.
pub fn watched(view: &View<'_>) -> Result<Vec<Card>> {
    let mut cards = view.in_states(&[State::Submitted, State::Landed])?;
    cards.retain(|card| card.submission().is_some());
    Ok(cards)
}

/// None for work that has neither a known pull request nor a branch of its own.
pub(super) fn lookup(submission: &Submission, target: &str) -> Option<Lookup> {
    let branch = || submission.branch.clone().filter(|branch| branch != target);
    submission.pull_number().map(Lookup::Number).or_else(|| branch().map(Lookup::Branch))
}

/// Asks about all of `cards` at once, and records what has changed.
pub fn listen(
    project: &Project,
    store: &mut Store,
    forge: &Forge,
    cards: &[Card],
) -> Result<Heard> {
    let mut heard = Heard::default();
    let numbered = find_numbers(project, forge, cards, &mut heard)?;
    let numbers: Vec<_> = numbered.iter().map(|&(.., number)| number).collect();
    let statuses = forge.watch(&numbers)?;
    let base_checks = forge.branch_checks(&bases_of_failures(&statuses))?;
    for ((card, submission, number), status) in numbered.into_iter().zip(statuses) {
        let requests = status.iter().map(|status| status.request.clone()).collect();
        heard.answers.insert(Lookup::Number(number), requests);
        let Some(status) = status else { continue };
        let base_checks = base_checks.get(&status.request.base).map_or(&[][..], Vec::as_slice);
        let report = store.read(|view| {
            let gatherer = Gatherer { project, view, forge, card, submission };
            gatherer.report(&status, base_checks)
        })?;
        let pull = &status.request.pull;
        if submission.pull.as_ref() != Some(pull) {
            let event =
                Action::PullRequest { submission: submission.id.clone(), pull: pull.clone() };
            append(project, store, card, event)?;
        }
        if let Some(card) = record(project, store, card, &report)?
            && let Some(reported) = card.submission().and_then(|it| it.forge.as_ref())
        {
            // The card's next worker asks again if this fails.
            let _ = rework_details::save(project, forge, &reported.event, &report, &status);
        }
        heard.cards.insert(card.id.clone(), (report, status));
    }
    Ok(heard)
}

/// Records `report` if it is news, and then returns the card.
pub fn record(
    project: &Project,
    store: &mut Store,
    card: &Card,
    report: &ForgeReport,
) -> Result<Option<Card>> {
    let Some(submission) = card.submission() else { return Ok(None) };
    let earlier = submission.report();
    // The `pull-request` event says that it has ended, which is all unless a review or a check counted.
    let adds_nothing = matches!(report.state, PullState::Merged | PullState::Closed)
        && earlier.is_none()
        && report.failed.is_empty()
        && report.reviews.is_empty();
    if adds_nothing || earlier == Some(report) {
        return Ok(None);
    }
    let event = Action::Forge { submission: submission.id.clone(), report: report.clone() };
    append(project, store, card, event)
}

/// None if the card has changed meanwhile, or this clone may not write.
fn append(
    project: &Project,
    store: &mut Store,
    card: &Card,
    event: Action,
) -> Result<Option<Card>> {
    match store.write(&project.observer()?, |transaction| transaction.push(&card.id, event.clone()))
    {
        Err(error) if matches!(error.code, Code::WrongState | Code::ReadOnly) => Ok(None),
        written => written.map(Some),
    }
}

/// The cards that have a pull request, each with its number. An unknown one is sought by its branch.
fn find_numbers<'a>(
    project: &Project,
    forge: &Forge,
    cards: &'a [Card],
    heard: &mut Heard,
) -> Result<Vec<(&'a Card, &'a Submission, u64)>> {
    let mut numbered = Vec::new();
    let mut sought = Vec::new();
    let mut lookups = Vec::new();
    for card in cards {
        let Some(submission) = card.submission() else { continue };
        match lookup(submission, &project.target(card.present_target())?.branch) {
            Some(Lookup::Number(number)) => numbered.push((card, submission, number)),
            Some(lookup) => {
                sought.push((card, submission));
                lookups.push(lookup);
            }
            None => {}
        }
    }
    let answers = forge.find(&lookups)?;
    for (((card, submission), lookup), matches) in sought.into_iter().zip(lookups).zip(answers) {
        if let Some(number) = own_number(&project.repo, forge, submission, &matches)? {
            numbered.push((card, submission, number));
        }
        heard.answers.insert(lookup, matches);
    }
    Ok(numbered)
}

/// A branch's name can be used again, so a pull request found by it must hold the submitted head.
fn own_number(
    repo: &Repo,
    forge: &Forge,
    submission: &Submission,
    matches: &[PullRequest],
) -> Result<Option<u64>> {
    let mut matches: Vec<_> = matches.iter().collect();
    matches.sort_by_key(|it| (it.pull.status == PullStatus::Closed, it.fork.is_some()));
    for request in matches {
        if forge.holds(repo, request, &submission.head)? {
            return Ok(Some(request.pull.number));
        }
    }
    Ok(None)
}

fn bases_of_failures(statuses: &[Option<Status>]) -> Vec<String> {
    let has_failed = |status: &&Status| {
        status.request.pull.status == PullStatus::Open
            && status.checks.iter().any(|check| check.result == CheckResult::Failed)
    };
    let failed = statuses.iter().flatten().filter(has_failed);
    let mut bases: Vec<_> = failed.map(|status| status.request.base.clone()).collect();
    bases.sort();
    bases.dedup();
    bases
}

/// The cards that the work may be stacked on: its blockers, and any that submitted its base.
pub fn beneath(view: &View<'_>, card: &Card, submission: &Submission) -> Result<Vec<Card>> {
    let mut cards = Vec::new();
    for id in &card.after {
        cards.extend(view.card(id)?);
    }
    if let Some(base) = view.work(&submission.id)?.and_then(|work| work.base) {
        cards.extend(view.marked(Mark::Submitted(&base))?);
    }
    cards.retain(|other| other.id != card.id);
    Ok(cards)
}

/// Gathers what the board knows of one pull request's base and heads.
struct Gatherer<'a> {
    project: &'a Project,
    view: &'a View<'a>,
    forge: &'a Forge,
    card: &'a Card,
    submission: &'a Submission,
}

impl Gatherer<'_> {
    fn report(&self, status: &Status, base_checks: &[Check]) -> Result<ForgeReport> {
        let Status { request, .. } = status;
        let records = self.view.events_but_notes(&self.card.id)?;
        let actions: Vec<_> =
            records.iter().filter(|it| it.applied).map(|it| &it.event.action).collect();
        let print_at = |head: &Sha| {
            let mut works = actions.iter().filter_map(|action| action.work());
            works.find(|work| work.head == *head).map(|work| work.print)
        };
        let mut reviews = Vec::new();
        for opinion in &status.opinions {
            let objected_head = Some(&request.head).filter(|_| !opinion.approves);
            let Some(head) = opinion.head.as_ref().or(objected_head) else { continue };
            let mut print = print_at(head);
            // An approval of what was merged covers the submitted work in it.
            if print.is_none()
                && opinion.approves
                && (request.pull.status, &request.head) == (PullStatus::Merged, head)
                && self.forge.holds(&self.project.repo, request, &self.submission.head)?
            {
                print = Some(self.submission.print);
            }
            // An objection to a head that was never submitted still calls for another review.
            let unknown = (!opinion.approves).then_some(Fingerprint::UNKNOWN);
            let Some(print) = print.or(unknown) else { continue };
            let by = opinion.by.clone();
            reviews.push(ForgeReview { by, head: head.clone(), print, passed: opinion.approves });
        }
        let number = request.pull.number;
        let earlier = self.submission.report().filter(|earlier| earlier.number == number);
        // If it has had the submitted head, then somebody has moved it back on purpose.
        let may_lag = earlier.is_none_or(|earlier| earlier.state == PullState::EarlierHead);
        let head = match print_at(&request.head) {
            _ if request.head == self.submission.head => Head::Submitted,
            Some(_) if may_lag => Head::Earlier,
            _ => Head::Other,
        };
        let mut report = pull_request::report(&Facts {
            number,
            status: request.pull.status,
            base: self.base(&request.base, &actions)?,
            head,
            mergeability: status.mergeability,
            queueing: status.queueing,
            checks: &status.checks,
            base_checks,
            reviews,
            earlier,
        });
        // The write would mask these, and the report would then be news in every round.
        let masker = env::masker();
        for name in report.failed.iter_mut().chain(&mut report.passed) {
            *name = masker.mask_str(name).to_string();
        }
        Ok(report)
    }

    /// `actions` are the card's events, newest first.
    fn base(&self, base: &str, actions: &[&Action]) -> Result<Base> {
        let target = |name| self.project.target(name).map(|target| target.branch);
        if target(self.card.present_target())? == base {
            return Ok(Base::Target);
        }
        for other in beneath(self.view, self.card, self.submission)? {
            let submitted = other.submissions().filter_map(|it| it.branch.as_deref());
            let claimed = other.claim.as_ref().and_then(|claim| claim.branch.as_deref());
            let attempted = other.attempt.as_ref().and_then(|attempt| attempt.branch.as_deref());
            if submitted.chain(claimed).chain(attempted).any(|branch| branch == base) {
                let has_left = other.state.is_finished() || other.state == State::Landed;
                return Ok(if has_left { Base::Old } else { Base::Blocker });
            }
        }
        for action in actions {
            let earlier = match action {
                Action::Create(draft) => &draft.target,
                Action::Edit { field: Field::Target(earlier), .. } => earlier,
                _ => continue,
            };
            if target(earlier.as_deref())? == base {
                return Ok(Base::Old);
            }
        }
        Ok(Base::Other)
    }
}
