//! What there is to do, as the board has it.

use std::collections::HashSet;

use super::options::Options;
use super::pulls::Watched;
use crate::error::Result;
use crate::git::Oid;
use crate::model::rules::review::{self, Reviewed};
use crate::model::rules::rework::is_sent_back;
use crate::model::{Card, EventId, PullState, Source, State};
use crate::ops::Board;
use crate::ops::verdict::red_run;
use crate::store::{Assignee, Filter};

#[derive(Default)]
pub struct Survey {
    /// How many cards can be claimed. The count stops at about the number of slots.
    pub ready: usize,
    pub to_review: Vec<Waiting>,
    pub to_land: Vec<Waiting>,
    /// The cards for the next round with the forge, if cards land through pull requests.
    pub pulls: Option<Vec<Watched>>,
    /// How many submissions cannot land until somebody has reviewed them.
    pub awaiting_review: usize,
    /// The run that shows the trunk to be red.
    pub red_trunk: Option<EventId>,
    pub tip: Option<Oid>,
}

/// A submitted card.
pub struct Waiting {
    pub card: Card,
    pub submission: EventId,
    /// It was made in this clone. Another clone's is left to that one's runner while there is other work.
    pub is_own: bool,
}

/// The cards that the runner takes: those that the filter admits, and for which the function is false.
pub fn wanted(options: &Options<'_>) -> (Filter, fn(&Card) -> bool) {
    let is_strangers = |card: &Card| card.source.as_ref().is_some_and(Source::is_forge);
    let filter = Filter {
        labels: options.labels.clone(),
        assignee: options.assignee.clone(),
        ..Filter::default()
    };
    (filter, if options.labels.is_empty() { is_strangers } else { |_| false })
}

fn count_ready(board: &Board, options: &Options<'_>) -> Result<usize> {
    let (filter, skips) = wanted(options);
    let mut seen = 0;
    let mut ready = 0;
    while ready < options.slots {
        let page = seen..(seen * 2).max(options.slots);
        let cards =
            board.store.read(|view| view.ready_stored(&filter, page.clone(), board.now()))?;
        ready += cards.iter().filter(|card| !skips(card)).count();
        seen = page.end;
        if cards.len() < page.len() {
            break;
        }
    }
    Ok(ready)
}

/// The submissions that are stuck. What stopped them may have been mended since.
pub fn stuck(board: &Board) -> Result<HashSet<EventId>> {
    let cards = board.store.read(|view| view.in_states(&[State::Submitted]))?;
    let submissions = cards.iter().filter_map(Card::submission);
    Ok(submissions.filter(|it| it.stuck.is_some()).map(|it| it.id.clone()).collect())
}

/// Stuck submissions are left out, except those to `retry`.
pub fn survey(board: &Board, options: &Options<'_>, retry: &HashSet<EventId>) -> Result<Survey> {
    let project = &board.project;
    let policy = project.policy()?;
    let (mut filter, skips) = wanted(options);
    // Anybody's submission is reviewed and landed, unless the runner is kept to one assignee.
    if !matches!(filter.assignee, Assignee::Named(_)) {
        filter.assignee = Assignee::Any;
    }
    let tip = project.trunk_tip()?;
    let mut survey = Survey {
        ready: count_ready(board, options)?,
        red_trunk: tip.map(|tip| red_run(board, tip)).transpose()?.flatten().map(|run| run.id),
        tip,
        ..Survey::default()
    };
    if policy.lands_by_pull_request() {
        let cards = board.store.read(crate::observe::pulls::watched)?;
        let is_online = !board.is_offline();
        let cards = cards.iter().filter(|card| is_online && filter.admits(card) && !skips(card));
        survey.pulls = Some(cards.filter_map(|card| Watched::of(card, retry)).collect());
    }
    let must_be_reviewed = options.reviewer.is_some() || policy.review.required;
    for card in board.store.read(|view| view.in_states(&[State::Submitted]))? {
        let Some(submission) = card
            .submission()
            .filter(|_| filter.admits(&card) && !skips(&card) && !is_sent_back(&card))
        else {
            continue;
        };
        let is_own = project.local.baseline_of(&card).is_some();
        let reviewed = review::of(&card, submission.print);

        let is_unchecked = options.land && submission.proof.is_none() && !submission.unproven;
        let needs_review = match reviewed {
            Reviewed::Passed(_) => false,
            Reviewed::No => must_be_reviewed || is_unchecked,
            _ => true,
        };
        let lacks_approval =
            submission.report().is_some_and(|it| it.state == PullState::NeedsReview);
        survey.awaiting_review += usize::from(needs_review || lacks_approval);
        // A pull request is its author's to merge, unless all cards land that way.
        let is_authors = submission.has_pull() && survey.pulls.is_none();
        let is_stuck = submission.stuck.is_some() && !retry.contains(&submission.id);
        if is_stuck || submission.outdated || is_authors {
            continue;
        }
        let waiting = Waiting { submission: submission.id.clone(), card, is_own };
        if needs_review && options.reviewer.is_some() {
            survey.to_review.push(waiting);
        } else if options.land && !(needs_review && must_be_reviewed) {
            survey.to_land.push(waiting);
        }
    }
    Ok(survey)
}
