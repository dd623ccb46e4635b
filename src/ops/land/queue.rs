//! The cards that are wanted, and what stands against each.

use std::collections::{HashMap, HashSet};

use super::waiting::Watch;
use super::{Landings, NotLanded, Options, refusals};
use crate::error::{Code, Error, Result};
use crate::git::{Oid, oid};
use crate::model::{Card, CardId, EventId, State};
use crate::ops::refusals::wrong_state;
use crate::ops::{Board, Notice, setback};
use crate::store::local::{LandRequest, RequestedCard};

/// A submitted card that some running `land` wants.
#[derive(Clone)]
pub struct Candidate {
    pub card: Card,
    pub submission: EventId,
    pub squash: bool,
    /// Somebody named it, so it is tried even if it has been sent back before.
    pub is_named: bool,
}

/// Why a card has not landed.
pub struct Obstacle {
    /// The card as it was. If it changes, it is looked at again.
    pub card: Card,
    pub error: Error,
    pub kind: ObstacleKind,
}

#[derive(Clone, Copy, PartialEq)]
pub enum ObstacleKind {
    /// It was tried, and failed.
    Failed,
    /// It needs something from somebody, such as a review.
    NotReady,
    /// It rests on other work, which may yet land in this queue.
    Behind,
    /// The forge is not ready for it.
    Pending,
}

pub struct Queue<'a> {
    pub board: &'a mut Board,
    pub options: Options<'a>,
    pub request: LandRequest,
    /// The cards to report on: those that are named, or with `--all` every one that was waiting.
    reported: Vec<RequestedCard>,
    obstacles: HashMap<CardId, Obstacle>,
    /// Submissions from a batch that the server refused. Only one of them may be the cause.
    pub refused_together: HashSet<EventId>,
    /// How many stuck cards have been refused again, since the last landing.
    pub refusals_in_a_row: usize,
    /// Why a checkout of a branch's tip last failed to be set up.
    pub setup_failures: HashMap<Oid, Error>,
    /// How often a pass was in vain because something had changed, since the last landing.
    pub lost_races: usize,
    /// The board has an event that other clones should hear of at once.
    pub has_news: bool,
    /// The line that says how far the queue has got, unless it serves one card.
    pub progress: Option<String>,
    pub watch: Watch,
}

impl<'a> Queue<'a> {
    /// With no card `named`, all are wanted.
    pub fn new(
        board: &'a mut Board,
        named: &[Card],
        is_routine: bool,
        options: Options<'a>,
    ) -> Self {
        let mut seen = HashSet::new();
        let distinct = named.iter().filter(|card| seen.insert(&card.id));
        let cards: Vec<_> = distinct.map(RequestedCard::of).collect();
        Self {
            board,
            options,
            reported: cards.clone(),
            request: LandRequest {
                cards,
                all: named.is_empty(),
                is_routine,
                squash: options.squash,
            },
            obstacles: HashMap::new(),
            refused_together: HashSet::new(),
            refusals_in_a_row: 0,
            setup_failures: HashMap::new(),
            lost_races: 0,
            has_news: false,
            progress: None,
            watch: Watch::default(),
        }
    }

    /// Passes on the notices that have arisen.
    pub fn tell(&self) {
        self.board.take_notices().into_iter().for_each(self.options.tell);
    }

    pub fn say(&self, message: String) {
        self.board.notify(Notice::Info(message));
        self.tell();
    }

    /// The cards that this command or `others` want, and that nothing is known to stand against:
    /// the most urgent first, and then in the order of their submissions.
    pub fn candidates(&mut self, others: &[LandRequest]) -> Result<Vec<Candidate>> {
        let requests: Vec<_> = [&self.request].into_iter().chain(others).collect();
        let mut candidates = Vec::new();
        for card in self.board.store.read(|view| view.in_states(&[State::Submitted]))? {
            let Some(submission) = card.submission().map(|last| last.id.clone()) else { continue };
            let wanting = requests_for(&card, &requests);
            if wanting.is_empty() {
                continue;
            }
            let is_reported =
                |known: &RequestedCard| known.id == card.id && !known.has_landed(&card);
            if self.request.all && !self.reported.iter().any(is_reported) {
                self.reported.push(RequestedCard::of(&card));
            }
            let is_named = wanting.iter().any(|request| !request.all && !request.is_routine);
            let may_be_tried = match self.obstacle(&card).map(|obstacle| obstacle.kind) {
                None | Some(ObstacleKind::Behind) => true,
                // It may have been passed over before somebody named it.
                Some(ObstacleKind::NotReady) => is_named,
                Some(ObstacleKind::Failed | ObstacleKind::Pending) => false,
            };
            if may_be_tried {
                let squash = wanting.iter().any(|request| request.squash);
                candidates.push(Candidate { card, submission, squash, is_named });
            }
        }
        candidates.sort_by_key(|Candidate { card, .. }| {
            (card.priority, card.submission().map(|submission| submission.at))
        });
        Ok(candidates)
    }

    /// Whether a running `land` wants the card as one commit.
    pub fn wants_squash(&self, card: &Card) -> bool {
        let posted = self.board.project.local.requests();
        let requests: Vec<_> = posted.iter().collect();
        requests_for(card, &requests).iter().any(|request| request.squash)
    }

    /// Returns a card to its worker. `reason` goes on the board, and `error` is for this command.
    pub fn send_back(&mut self, card: &Card, reason: &str, error: Error) -> Result<()> {
        self.has_news = true;
        setback::send_back(self.board, card, reason)?;
        self.set_aside(&card.id, error, ObstacleKind::Failed)
    }

    pub fn set_aside(&mut self, id: &CardId, mut error: Error, kind: ObstacleKind) -> Result<()> {
        let card = self.board.card(id.as_str())?;
        if !error.message.contains(id.as_str()) {
            error.message = format!("{id} cannot land: {error}");
        }
        self.obstacles.insert(id.clone(), Obstacle { card, error, kind });
        Ok(())
    }

    pub fn clear_obstacle(&mut self, id: &CardId) {
        self.obstacles.remove(id);
    }

    pub fn clear_pending(&mut self) {
        self.obstacles.retain(|_, obstacle| obstacle.kind != ObstacleKind::Pending);
    }

    /// What stands against the card. A failure stands until other work is submitted.
    pub fn obstacle(&self, card: &Card) -> Option<&Obstacle> {
        self.obstacles.get(&card.id).filter(|obstacle| match obstacle.kind {
            ObstacleKind::Failed | ObstacleKind::Pending => obstacle.card.stamp == card.stamp,
            _ => obstacle.card == *card,
        })
    }

    /// Whether nothing more can happen to any card that this command named.
    pub fn is_answered(&self) -> Result<bool> {
        for requested in &self.request.cards {
            let card = self.board.card(requested.id.as_str())?;
            let is_stopped = self.obstacle(&card).is_some_and(|it| it.kind != ObstacleKind::Behind);
            let is_over = requested.has_landed(&card) || requested.was_sent_back(&card);
            if card.state == State::Submitted && !is_over && !is_stopped {
                return Ok(false);
            }
        }
        Ok(!self.request.all)
    }

    pub fn landings(self) -> Result<Landings> {
        let mut landings = Landings::default();
        for requested in &self.reported {
            let card = self.board.card(requested.id.as_str())?;
            if requested.has_landed(&card) {
                self.warn_of_surprises(&card);
                landings.cards.retain(|earlier| earlier.id != card.id);
                landings.cards.push(card.at(self.board.now()));
                continue;
            }
            let Some((error, kind)) = self.why_not_landed(requested, &card)? else { continue };
            let not_landed = NotLanded { card: card.at(self.board.now()), error };
            if kind == ObstacleKind::Failed || !self.request.all {
                landings.refused.push(not_landed);
            } else {
                landings.waiting.push(not_landed);
            }
        }
        let awaits_remote = landings.waiting.iter().any(|it| {
            matches!(it.error.code, Code::CannotTell | Code::Pending)
                || it.card.submission().is_some_and(|last| last.pull.is_some())
        });
        self.tell();
        Ok(Landings { watch: Watch { awaits_remote, ..self.watch }, ..landings })
    }

    /// Says so if a card has landed, but is not on its branch as was asked for.
    fn warn_of_surprises(&self, card: &Card) {
        let id = &card.id;
        let is_merge =
            |commit| self.board.project.repo.commit(commit).is_ok_and(|it| it.is_merge());
        let latest =
            card.deliveries.iter().rev().find_map(|delivery| delivery.observation.as_ref());
        let message = if card.state == State::Reverted {
            format!("{id} has landed, and has been reverted since")
        } else if self.request.squash && latest.is_some_and(|it| is_merge(oid(&it.seen.commit))) {
            format!("{id} has landed as a merge, before --squash could take effect")
        } else {
            return;
        };
        self.board.notify(Notice::Warning(Error::new(Code::WrongState, message)));
    }

    /// None if the queue stopped before it came to the card.
    fn why_not_landed(
        &self,
        requested: &RequestedCard,
        card: &Card,
    ) -> Result<Option<(Error, ObstacleKind)>> {
        if card.state != State::Submitted {
            return Ok(Some((wrong_state(card), ObstacleKind::NotReady)));
        }
        let obstacle = self.obstacles.get(&card.id);
        // What this command saw says more than the board may.
        let has_seen_it =
            obstacle.is_some_and(|it| it.kind == ObstacleKind::Failed && it.card == *card);
        if requested.was_sent_back(card) && !has_seen_it {
            let error = refusals::by_setback(self.board, card)?;
            return Ok(error.map(|error| (error, ObstacleKind::Failed)));
        }
        Ok(obstacle.map(|obstacle| (obstacle.error.clone(), obstacle.kind)))
    }
}

/// The requests that name a card and still wait for it, or else those for all cards.
fn requests_for<'r>(card: &Card, requests: &[&'r LandRequest]) -> Vec<&'r LandRequest> {
    let is_open = |requested: &RequestedCard| {
        requested.id == card.id && !requested.has_landed(card) && !requested.was_sent_back(card)
    };
    let names_it = |request: &&LandRequest| request.cards.iter().any(is_open);
    let is_named = requests.iter().any(names_it);
    let wants_it = |request: &&LandRequest| if is_named { names_it(request) } else { request.all };
    requests.iter().copied().filter(wants_it).collect()
}
