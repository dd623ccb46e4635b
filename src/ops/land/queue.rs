//! Serving the queue until this command's cards have landed, or cannot.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Duration;

use super::lander::BranchLander;
use super::refresh::{publish, refresh};
use super::waiting::Watch;
use super::{Landings, NotLanded, Options, refusals};
use crate::checkout::missing_dependencies;
use crate::error::{Code, Error, Result};
use crate::git::Oid;
use crate::model::rules::verdict::Verdict;
use crate::model::{Card, CardId, EventId, State};
use crate::ops::refusals::wrong_state;
use crate::ops::verdict::{judge, red_run};
use crate::ops::{Board, Notice};
use crate::queue::Planner;
use crate::store::local::{LandRequest, RequestedCard, Turn};

/// How often a `land` that waits for its turn looks at the board.
const LOOK: Duration = Duration::from_millis(50);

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
}

/// One branch that cards land on.
#[derive(Default)]
struct Branch {
    planner: Planner,
    /// Its tip, as the planner knows it.
    tip: Option<Oid>,
}

pub struct Queue<'a> {
    pub board: &'a mut Board,
    pub options: Options,
    request: LandRequest,
    /// The cards to report on: those that are named, or with `--all` every one that was waiting.
    reported: Vec<RequestedCard>,
    obstacles: HashMap<CardId, Obstacle>,
    /// Submissions from a batch that the server refused. Only one of them may be the cause.
    pub refused_together: HashSet<EventId>,
    /// How many pushes of single cards the server has refused, since it last took one.
    pub refusals_in_a_row: usize,
    /// How often a pass was in vain because something had changed, since the last landing.
    pub lost_races: usize,
    /// The board has an event that other clones should hear of at once.
    pub has_news: bool,
    /// The line that says how far the queue has got, unless it serves one card.
    pub progress: Option<String>,
    watch: Watch,
}

impl<'a> Queue<'a> {
    /// With no card `named`, all are wanted.
    pub fn new(board: &'a mut Board, named: &[Card], options: Options) -> Self {
        let mut seen = HashSet::new();
        let distinct = named.iter().filter(|card| seen.insert(&card.id));
        let cards: Vec<_> = distinct.map(RequestedCard::of).collect();
        Self {
            board,
            options,
            reported: cards.clone(),
            request: LandRequest { cards, all: named.is_empty(), squash: options.squash },
            obstacles: HashMap::new(),
            refused_together: HashSet::new(),
            refusals_in_a_row: 0,
            lost_races: 0,
            has_news: false,
            progress: None,
            watch: Watch::default(),
        }
    }

    pub fn run(&mut self) -> Result<()> {
        let _posted = self.board.project.local.post_request(&self.request)?;
        refresh(self.board)?;
        let Some(_turn) = self.wait_for_turn()? else { return Ok(()) };
        let mut branches = BTreeMap::new();
        loop {
            let has_advanced = self.advance(&mut branches);
            if std::mem::take(&mut self.has_news) {
                publish(self.board);
            }
            self.tell();
            if !has_advanced? {
                return self.explain_red_branches(&branches);
            }
            if self.is_answered()? {
                return Ok(());
            }
            refresh(self.board)?;
        }
    }

    /// Passes on the notices that have arisen.
    pub fn tell(&self) {
        self.board.take_notices().iter().for_each(self.options.tell);
    }

    pub fn say(&self, message: String) {
        self.board.notify(Notice::Info(message));
        self.tell();
    }

    /// None if another `land` has dealt with this command's cards meanwhile.
    fn wait_for_turn(&mut self) -> Result<Option<Turn>> {
        let local = self.board.project.local.clone();
        if let Some(turn) = local.take_turn()? {
            return Ok(Some(turn));
        }
        self.candidates(&[])?;
        self.refuse_what_no_queue_can_land()?;
        let mut has_said = false;
        while !self.is_answered()? {
            if !std::mem::replace(&mut has_said, true) {
                self.say("Queued behind another `land`, which runs the gates for both.".into());
            }
            if let Some(turn) = local.take_turn()? {
                refresh(self.board)?;
                return Ok(Some(turn));
            }
            std::thread::sleep(LOOK);
            self.board.store.refresh()?;
        }
        Ok(None)
    }

    /// A card that lacks a review is refused at once, and not when its turn has come.
    fn refuse_what_no_queue_can_land(&mut self) -> Result<()> {
        for requested in self.request.cards.clone() {
            let card = self.board.card(requested.id.as_str())?;
            if let Ok(judged) = judge(self.board, card.clone())
                && matches!(judged.ruling.verdict, Verdict::None | Verdict::Fail)
            {
                let error = refusals::by_verdict(&judged.card, &judged.ruling);
                self.set_aside(&card.id, error, ObstacleKind::NotReady)?;
            }
        }
        Ok(())
    }

    /// Does the next piece of work for the first branch that has any. Returns false if none has.
    fn advance(&mut self, branches: &mut BTreeMap<Option<String>, Branch>) -> Result<bool> {
        let local = self.board.project.local.clone();
        self.watch = Watch::of(self.board)?;
        let mut others = self.candidates(&local.requests())?;
        if others.len() > 1 || self.reported.len() > 1 {
            self.progress = Some(format!("{} in the queue", others.len()));
        }
        while let Some(first) = others.first() {
            let target = first.card.present_target().map(str::to_owned);
            let is_for_it =
                |other: &mut Candidate| other.card.present_target() == target.as_deref();
            let candidates: Vec<_> = others.extract_if(.., is_for_it).collect();
            let tip = match self.board.project.require_target_tip(target.as_deref()) {
                Ok(tip) => tip,
                Err(error) => {
                    for Candidate { card, .. } in candidates {
                        self.set_aside(&card.id, error.clone(), ObstacleKind::Failed)?;
                    }
                    continue;
                }
            };
            let branch = branches.entry(target.clone()).or_default();
            if branch.tip != Some(tip) {
                let red = red_run(self.board, tip)?;
                branch.planner.trunk_has_moved(red.and_then(|run| run.evidence.gate));
            }
            let mut record = local.track_record().load().unwrap_or_default();
            let mut lander = BranchLander::new(self, target.as_deref(), tip, candidates)?;
            let has_advanced = branch.planner.advance(&mut lander, &mut record)?;
            branch.tip = Some(lander.tip);
            if has_advanced {
                // Without it, the next batch has another size.
                let _ = local.track_record().save(&record.faded());
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The cards that this command or `others` want, and that nothing is known to stand against:
    /// the most urgent first, and then in the order of their submissions.
    fn candidates(&mut self, others: &[LandRequest]) -> Result<Vec<Candidate>> {
        let requests: Vec<_> = [&self.request].into_iter().chain(others).collect();
        let mut candidates = Vec::new();
        for card in self.board.store.read(|view| view.in_states(&[State::Submitted]))? {
            let Some(submission) = card.submission().map(|last| last.id.clone()) else { continue };
            let is_open = |requested: &RequestedCard| {
                requested.id == card.id
                    && !requested.has_landed(&card)
                    && !requested.was_sent_back(&card)
            };
            let naming = requests.iter().find(|request| request.cards.iter().any(is_open));
            let Some(request) = naming.or(requests.iter().find(|request| request.all)) else {
                continue;
            };
            let is_reported =
                |known: &RequestedCard| known.id == card.id && !known.has_landed(&card);
            if self.request.all && !self.reported.iter().any(is_reported) {
                self.reported.push(RequestedCard::of(&card));
            }
            let may_be_tried = match self.obstacle(&card).map(|obstacle| obstacle.kind) {
                None | Some(ObstacleKind::Behind) => true,
                // It may have been passed over before somebody named it.
                Some(ObstacleKind::NotReady) => naming.is_some(),
                Some(ObstacleKind::Failed) => false,
            };
            if may_be_tried {
                let is_named = naming.is_some();
                candidates.push(Candidate { card, submission, squash: request.squash, is_named });
            }
        }
        candidates.sort_by_key(|Candidate { card, .. }| {
            (card.priority, card.submission().map(|submission| submission.at))
        });
        Ok(candidates)
    }

    pub fn set_aside(&mut self, id: &CardId, error: Error, kind: ObstacleKind) -> Result<()> {
        let card = self.board.card(id.as_str())?;
        self.obstacles.insert(id.clone(), Obstacle { card, error, kind });
        Ok(())
    }

    pub fn clear_obstacle(&mut self, id: &CardId) {
        self.obstacles.remove(id);
    }

    /// What stands against the card. A failure stands until other work is submitted.
    pub fn obstacle(&self, card: &Card) -> Option<&Obstacle> {
        self.obstacles.get(&card.id).filter(|obstacle| match obstacle.kind {
            ObstacleKind::Failed => obstacle.card.stamp == card.stamp,
            _ => obstacle.card == *card,
        })
    }

    /// Whether nothing more can happen to any card that this command named.
    fn is_answered(&self) -> Result<bool> {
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

    /// Gives the cards that are left over for a red branch that as their reason.
    fn explain_red_branches(&mut self, branches: &BTreeMap<Option<String>, Branch>) -> Result<()> {
        for Candidate { card, .. } in self.candidates(&[])? {
            let target = card.present_target();
            if self.obstacle(&card).is_none()
                && let Some(Branch { planner, tip: Some(tip) }) =
                    branches.get(&target.map(str::to_owned))
                && planner.red_gate().is_some()
                && let Some(run) = red_run(self.board, *tip)?
            {
                let name = self.board.project.target(target)?.name();
                let mut error = refusals::by_red_trunk(&card, &name, &run);
                let project = &self.board.project;
                if let Some(hint) = missing_dependencies(&project.repo, &*project.policy()?) {
                    error = error.hint(hint);
                }
                self.set_aside(&card.id, error, ObstacleKind::Failed)?;
            }
        }
        Ok(())
    }

    pub fn landings(self) -> Result<Landings> {
        let mut landings = Landings::default();
        for requested in &self.reported {
            let card = self.board.card(requested.id.as_str())?;
            if requested.has_landed(&card) {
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
        let is_unfetched = |it: &NotLanded| it.error.code == Code::CannotTell;
        let lacks_commits = landings.waiting.iter().any(is_unfetched);
        Ok(Landings { watch: Watch { lacks_commits, ..self.watch }, ..landings })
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
        if requested.was_sent_back(card) {
            let error = refusals::by_setback(self.board, card)?;
            return Ok(error.map(|error| (error, ObstacleKind::Failed)));
        }
        Ok(self.obstacles.get(&card.id).map(|obstacle| (obstacle.error.clone(), obstacle.kind)))
    }
}
