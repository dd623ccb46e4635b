//! Serving the queue until this command's cards have landed, or cannot.

use std::collections::BTreeMap;
use std::time::Duration;

use super::lander::BranchLander;
use super::queue::{Candidate, ObstacleKind, Queue};
use super::refresh::{publish, refresh};
use super::refusals;
use super::waiting::Watch;
use crate::checkout::missing_dependencies;
use crate::error::{Code, Error, Result};
use crate::git::Oid;
use crate::model::rules::verdict::Verdict;
use crate::ops::verdict::{judge, red_run, red_run_of};
use crate::queue::{Planner, SETUP};
use crate::store::local::Turn;

/// How often a `land` that waits for its turn looks at the board.
const LOOK: Duration = Duration::from_millis(50);

/// One branch that cards land on.
#[derive(Default)]
struct Branch {
    planner: Planner,
    /// Its tip, as the planner knows it.
    tip: Option<Oid>,
}

impl Queue<'_> {
    pub fn run(&mut self) -> Result<()> {
        let _posted = self.board.project.local.post_request(&self.request)?;
        // `--wait` compares with this if the remote cannot be reached.
        self.watch = Watch::of(self.board)?;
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
        let mut remaining = self.candidates(&local.requests())?;
        if remaining.len() > 1 || self.request.cards.len() > 1 || self.progress.is_some() {
            self.progress = Some(format!("{} in the queue", remaining.len()));
        }
        while let Some(first) = remaining.first() {
            let target = first.card.present_target().map(str::to_owned);
            let is_for_it =
                |other: &mut Candidate| other.card.present_target() == target.as_deref();
            let candidates: Vec<_> = remaining.extract_if(.., is_for_it).collect();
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
            let policy = self.board.project.policy()?;
            branch.planner.keep_gates(|gate| policy.gate(gate).is_ok());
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

    /// Gives the cards that are left over for a red branch that as their reason. A branch that cannot
    /// be set up is the queue's own failure.
    fn explain_red_branches(&mut self, branches: &BTreeMap<Option<String>, Branch>) -> Result<()> {
        let mut outcome = Ok(());
        for Candidate { card, submission, .. } in self.candidates(&[])? {
            let target = card.present_target();
            if self.obstacle(&card).is_none()
                && let Some(Branch { planner, tip: Some(tip) }) =
                    branches.get(&target.map(str::to_owned))
                && let Some(gate) = planner.red_gate_for(&submission)
            {
                let name = self.board.project.target(target)?.name();
                if let Some(run) = red_run_of(self.board, *tip, gate)? {
                    let mut error = refusals::by_red_trunk(&card, &name, &run);
                    let project = &self.board.project;
                    if let Some(hint) = missing_dependencies(&project.repo, &*project.policy()?) {
                        error = error.hint(hint);
                    }
                    self.set_aside(&card.id, error, ObstacleKind::Failed)?;
                } else if let Some(error) = self.setup_failures.get(tip) {
                    let message = format!("on {name} itself, {error}");
                    outcome = Err(Error { message, ..error.clone() });
                    if gate != SETUP {
                        let message =
                            format!("it fails gate {gate}, which cannot be tried on {name}");
                        self.set_aside(
                            &card.id,
                            Error::new(Code::GateFailed, message),
                            ObstacleKind::Failed,
                        )?;
                    }
                }
            }
        }
        outcome
    }
}
