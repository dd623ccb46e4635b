//! The inbox: everything that needs somebody. Every view shows this one list.

use std::ops::Range;

use serde::Serialize;

use super::board::is_somebodys_loss;
use super::next::{self, Attention};
use super::run::Recorded;
use super::verdict::red_run;
use super::{Board, doctor};
use crate::error::{Error, Result};
use crate::model::message::FORMAT;
use crate::model::rules::next::{is_unreviewed, recorded_concern};
use crate::model::{Action, Card, CurrentCard, Seconds, State};
use crate::observe::branches;
use crate::observe::cycles::{self, Cycle};
use crate::store::{CardList, CardSet, EventStatus, Record, View};
use crate::sync::unpublished;

/// How long an event that lost a race is pointed out.
const RECENT: Seconds = Seconds::hours(48);

/// Something that is wrong with the board as a whole, and not with one card.
#[derive(Debug, Serialize)]
#[serde(tag = "reason", rename_all = "snake_case")]
pub enum Problem {
    /// This clone has no such branch.
    MissingTrunk {
        trunk: String,
    },
    /// A gate fails on the trunk. Only work that mends that can land.
    RedTrunk {
        run: Box<Recorded>,
    },
    /// Nothing is confirmed until the policy can be read.
    UnreadablePolicy {
        error: Error,
    },
    /// Only versions of this format or later may write to the board.
    NewerFormat {
        format: u32,
    },
    /// Landings may be going unseen.
    Stalled {
        why: String,
    },
    /// Cards wait for each other, after edits in two clones.
    Cycle {
        cards: Cycle,
    },
    /// A recent event of this worktree lost a race.
    Lost {
        event: Box<Record>,
    },
    /// A shared board's remote lacks some events.
    Unpublished {
        events: usize,
    },
    /// This version skipped events of a later one.
    UnknownEvents {
        events: usize,
    },
    MalformedEvents {
        events: usize,
    },
}

#[derive(Debug, Serialize)]
pub struct Inbox {
    /// All of them, gravest first.
    pub problems: Vec<Problem>,
    /// Some of the cards that need somebody, most pressing first.
    pub cards: Vec<Attention>,
    pub cards_total: usize,
}

impl Inbox {
    pub fn total(&self) -> usize {
        self.problems.len() + self.cards_total
    }
}

/// The board's problems, and the cards at some `places` among those that need somebody.
pub fn inbox(board: &mut Board, places: Range<usize>) -> Result<Inbox> {
    let CardList { mut cards, total } =
        needing_attention(board, &board.claimed_here()?, places.end)?;
    cards.drain(..places.start.min(cards.len()));
    let problems = board.store.read(|view| problems(board, view))?;
    Ok(Inbox { problems, cards, cards_total: total })
}

/// The cards whose work waits for a review, oldest first.
pub fn reviews(board: &Board, limit: Option<usize>) -> Result<CardList> {
    board.store.read(|view| view.first_in(CardSet::AwaitingReview, limit, board.now()))
}

fn problems(board: &Board, view: &View<'_>) -> Result<Vec<Problem>> {
    let project = &board.project;
    let mut problems = Vec::new();
    if let Some(trunk) = project.trunk()? {
        match trunk.tip {
            // An unreadable policy is a problem of its own.
            Some(tip) => {
                let run = red_run(board, tip).ok().flatten();
                problems.extend(run.map(|run| Problem::RedTrunk { run: Box::new(run) }));
            }
            None if project.repo.head()?.commit.is_some() => {
                problems.push(Problem::MissingTrunk { trunk: trunk.name() });
            }
            None => {}
        }
    }
    problems.extend(project.policy().err().map(|error| Problem::UnreadablePolicy { error }));
    let format = view.trailers()?.oldest_writer;
    if format > FORMAT {
        problems.push(Problem::NewerFormat { format });
    }
    if view.stored_in(State::Submitted)? > 0 {
        problems.extend(doctor::stalled(project)?.map(|why| Problem::Stalled { why }));
    }
    let cycles = cycles::remaining(&project.local, view)?;
    problems.extend(cycles.into_iter().map(|cards| Problem::Cycle { cards }));
    let lost = losses(board, view.displaced()?);
    problems.extend(lost.into_iter().map(|event| Problem::Lost { event: Box::new(event) }));
    if let Some(link) = board.online_link()?
        && let events @ 1.. = unpublished(&project.repo, &board.store, &link)?
    {
        problems.push(Problem::Unpublished { events });
    }
    if let events @ 1.. = view.skipped(EventStatus::Unknown)? {
        problems.push(Problem::UnknownEvents { events });
    }
    if let events @ 1.. = view.skipped(EventStatus::Malformed)? {
        problems.push(Problem::MalformedEvents { events });
    }
    Ok(problems)
}

/// The first `limit` cards that need attention, most pressing first, and how many do.
///
/// The index knows the concerns that cards' events give them. To those come the cards that this
/// clone has flagged, and the `claimed` ones whose branches have moved or been merged locally.
pub(super) fn needing_attention(
    board: &mut Board,
    claimed: &[Card],
    limit: usize,
) -> Result<CardList<Attention>> {
    let limit = limit.min(u32::MAX as usize);
    let unpushed = next::unpushed(board, claimed)?;
    let project = &board.project;
    let now = project.now;
    board.store.read(|view| {
        let concerning = view.needing_attention(limit, now)?;
        let mut unreviewed = CardList { cards: Vec::new(), total: 0 };
        let review_required = project.policy().is_ok_and(|policy| policy.review.required);
        if review_required {
            unreviewed = view.unreviewed(limit, now)?;
        }
        let is_counted = |card: &Card| {
            recorded_concern(card).is_some_and(|(_, from)| from <= now)
                || review_required && is_unreviewed(card)
        };
        let is_unpushed = |card: &Card| unpushed.iter().any(|(id, _)| *id == card.id);

        let mut candidates = Vec::new();
        for flag in board.store.flags().0.values().filter(|flag| flag.needs_attention()) {
            candidates.extend(view.card(&flag.card)?.filter(|card| flag.holds_for(card)));
        }
        candidates.extend(claimed.iter().filter(|card| is_unpushed(card)).cloned());
        candidates.extend(concerning.cards.into_iter().map(CurrentCard::into_stored));
        candidates.extend_from_slice(claimed);
        candidates.extend(unreviewed.cards.into_iter().map(CurrentCard::into_stored));

        let mut page = CardList { cards: Vec::new(), total: concerning.total + unreviewed.total };
        let mut seen = std::collections::HashSet::new();
        for mut card in candidates.into_iter().filter(|card| seen.insert(card.id.clone())) {
            let was_counted = is_counted(&card);
            if project.has_claimed(&card) {
                branches::mark_if_outdated(project, view, &mut card)?;
            }
            let is_unpushed = is_unpushed(&card);
            if page.cards.len() < limit {
                let attention = next::attention(board, card, is_unpushed)?;
                page.total += usize::from(attention.is_some() && !was_counted);
                page.cards.extend(attention);
            } else if !was_counted && next::next(board, &card, is_unpushed, None).concern.is_some()
            {
                page.total += 1;
            }
        }
        Ok(page)
    })
}

/// Of some displaced events, this worktree's recent ones that a person should hear of.
fn losses(board: &Board, mut displaced: Vec<Record>) -> Vec<Record> {
    let worktree = board.project.worktree();
    displaced.retain(|record| {
        let event = &record.event;
        let is_ours = worktree.is_some_and(|names| names.is_named_in(event));
        // A displaced submission shows on its card, as stranded work.
        let is_shown_elsewhere = matches!(event.action, Action::Submit(_));
        is_ours
            && board.now().since(event.at) < RECENT
            && is_somebodys_loss(record)
            && !is_shown_elsewhere
    });
    displaced
}
