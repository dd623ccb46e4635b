//! Carrying out the planner's decisions on one branch.

use std::cmp::Reverse;
use std::rc::Rc;

use super::merges::{Batcher, Merge, finished_by, pull_request};
use super::push::move_trunk;
use super::queue::{Candidate, ObstacleKind, Queue};
use super::refresh::{publish, refresh};
use super::{pulls, refusals};
use crate::error::{Code, Error, Result};
use crate::evidence::{runs_on, was_interrupted};
use crate::git::{Oid, oid, sha};
use crate::model::gate::Gate;
use crate::model::policy::Policy;
use crate::model::text::count;
use crate::model::{Delivery, EventId, Stage};
use crate::observe::Options;
use crate::ops::done::{self, NewSubmission, Submitter};
use crate::ops::gates::{Blame, Gates, unless_interrupted};
use crate::ops::verdict::{Onto, judge_onto};
use crate::project::Trunk;
use crate::queue::{Choice, Lander, Purpose, Tested};

/// How often in a row a pass may be in vain, because the trunk or a card changed meanwhile.
const MOST_LOST_RACES: usize = 25;

pub struct BranchLander<'a, 'b> {
    queue: &'a mut Queue<'b>,
    target: Option<&'a str>,
    branch: Trunk,
    /// Where the branch must still be for a merge to land.
    pub tip: Oid,
    policy: Rc<Policy>,
    candidates: Vec<Candidate>,
    merges: Vec<Merge>,
    /// How many of the merges have landed.
    landed: usize,
}

impl<'a, 'b> BranchLander<'a, 'b> {
    pub fn new(
        queue: &'a mut Queue<'b>,
        target: Option<&'a str>,
        tip: Oid,
        candidates: Vec<Candidate>,
    ) -> Result<Self> {
        let branch = queue.board.project.target(target)?;
        let policy = queue.board.project.policy()?;
        Ok(Self { queue, target, branch, tip, policy, candidates, merges: Vec::new(), landed: 0 })
    }

    /// Work that began on the red tip has passed its gates there, so it has most likely mended them.
    fn is_likely_fix(&self, Candidate { card, .. }: &Candidate) -> bool {
        let repo = &self.queue.board.project.repo;
        card.submission()
            .is_some_and(|last| repo.reaches(oid(&last.head), self.tip).unwrap_or(false))
    }

    /// Whether an earlier `land` has seen that this merge leaves the trunk red.
    fn is_known_not_to_mend(&self, merge: &Merge, (name, gate): (&str, &Gate)) -> Result<bool> {
        if merge.candidate.is_named || self.is_likely_fix(&merge.candidate) {
            return Ok(false);
        }
        let board = &*self.queue.board;
        let tree = sha(board.project.repo.commit(merge.commit)?.tree);
        let runs = board.store.read(|view| runs_on(&board.project.repo, view, &tree, &[]))?;
        Ok(runs.latest_try(name, gate).is_some_and(|run| !run.evidence.passed))
    }

    fn announce(&self, merges: &[Merge]) {
        let Some(progress) = &self.queue.progress else { return };
        let cards = match merges {
            [merge] => merge.candidate.card.id.to_string(),
            _ => count(merges.len(), "card"),
        };
        self.queue.say(format!("Testing {cards} on {} ({progress})", self.branch.name()));
    }

    /// Proves work that changed after `done`, in its worker's name. Returns false if it fails.
    fn prove(&mut self, at: usize) -> Result<bool> {
        let Merge { candidate: Candidate { card, submission, .. }, work, .. } =
            &mut self.merges[at];
        let echo = self.queue.options.echo;
        let board = &mut *self.queue.board;
        if board.card(card.id.as_str())?.stamp != card.stamp {
            return Ok(false);
        }
        let proof = match done::prove(board, card, work, card.criteria_due(), echo, false) {
            Ok(proof) => proof,
            Err(error) if was_interrupted() => return Err(error),
            Err(error) => {
                self.queue.has_news = true;
                return self.queue.set_aside(&card.id, error, ObstacleKind::Failed).map(|()| false);
            }
        };
        let replacing = card.delivery().cloned();
        let more = replacing.as_ref().is_some_and(Delivery::has_more);
        let submitter = Submitter::OnBehalf;
        let new = NewSubmission { work: work.clone(), proof, pr: None, submitter, replacing, more };
        *card = done::record_submission(board, card, new)?;
        if let Some(proven) = card.submission() {
            submission.clone_from(&proven.id);
        }
        Ok(true)
    }

    /// Gates take time, in which the trunk, a review or a submission can change.
    fn is_still_right(&mut self, count: usize) -> Result<bool> {
        refresh(self.queue.board)?;
        let board = &*self.queue.board;
        if board.project.target(self.target)?.tip != Some(self.tip) {
            return Ok(false);
        }
        for (at, merge) in self.merges[..count].iter().enumerate().skip(self.landed) {
            let tested = &merge.candidate.card;
            let card = board.card(tested.id.as_str())?;
            if card.stamp != tested.stamp || card.present_target() != self.target {
                return Ok(false);
            }
            let onto = Onto { commit: merge.parent, ahead: &finished_by(&self.merges[..at]) };
            if !judge_onto(board, card, onto)?.ruling.verdict.allows_landing() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Pushes the merge, or has the forge merge its pull request. False if the trunk has moved.
    fn deliver(&mut self, at: usize) -> Result<bool> {
        let merge = &self.merges[at];
        if pulls::goes_through_forge(self.queue.board, &merge.candidate.card)? {
            self.queue.has_news = true;
            return pulls::merge(self.queue.board, merge).map(|()| true);
        }
        move_trunk(self.queue.board, &self.branch, self.tip, merge.commit)
    }

    /// A server may refuse one card's content, or every push. So the cards of a refused batch go
    /// singly from then on, and the queue stops when two of those are refused in a row.
    fn take_refusal(&mut self, count: usize, error: Error) -> Result<()> {
        match &self.merges[self.landed..count] {
            [merge] => {
                let card = &merge.candidate.card;
                self.queue.set_aside(&card.id, error.clone(), ObstacleKind::Failed)?;
                self.queue.refusals_in_a_row += 1;
            }
            merges => {
                let submissions = merges.iter().map(|merge| merge.candidate.submission.clone());
                self.queue.refused_together.extend(submissions);
            }
        }
        if self.queue.refusals_in_a_row >= 2 { Err(error) } else { Ok(()) }
    }

    fn lose_race(&mut self) -> Result<bool> {
        self.queue.lost_races += 1;
        if self.queue.lost_races < MOST_LOST_RACES {
            return Ok(false);
        }
        Err(Error::new(Code::Busy, "the trunk keeps moving").hint("nothing is lost; try again"))
    }

    /// Has the audit confirm the merges that have just landed. One that it cannot is not merged again.
    fn confirm(&mut self, count: usize) -> Result<()> {
        publish(self.queue.board);
        for Merge { candidate, .. } in &self.merges[self.landed..count] {
            let id = &candidate.card.id;
            let is_unseen = |queue: &Queue<'_>| -> Result<bool> {
                let card = queue.board.card(id.as_str())?;
                let delivery = card.delivery().filter(|delivery| delivery.observation.is_none());
                Ok(delivery.is_some_and(|delivery| delivery.is_described_by(&candidate.submission)))
            };
            if pull_request(&candidate.card).is_some() && is_unseen(self.queue)? {
                let options = Options { fresh: true, forge: true, ..Options::default() };
                self.queue.board.observe_in_passing(options);
                self.queue.has_news = true;
            }
            if is_unseen(self.queue)? {
                let error = refusals::unconfirmed(&candidate.card, &self.branch.name(), true);
                self.queue.set_aside(id, error, ObstacleKind::Failed)?;
            }
        }
        self.queue.tell();
        Ok(())
    }
}

impl Lander for BranchLander<'_, '_> {
    fn merge(&mut self, choice: Choice<'_>) -> Result<Vec<EventId>> {
        let mut candidates = self.candidates.clone();
        let size = match choice {
            Choice::Batch { size, except } => {
                candidates.retain(|candidate| !except.contains(&candidate.submission));
                size
            }
            Choice::Alone(submission) => {
                candidates.retain(|candidate| candidate.submission == *submission);
                1
            }
            Choice::Mend { tried } => {
                // A likely fix gets a second try, in case it failed by chance.
                candidates.retain(|candidate| {
                    let tries =
                        tried.iter().filter(|&tried| *tried == candidate.submission).count();
                    tries == 0 || tries == 1 && self.is_likely_fix(candidate)
                });
                candidates.sort_by_cached_key(|candidate| {
                    let submitted = candidate.card.submission().map(|submission| submission.at);
                    Reverse((self.is_likely_fix(candidate), submitted))
                });
                1
            }
        };
        let batcher =
            Batcher { queue: self.queue, branch: &self.branch, tip: self.tip, merges: Vec::new() };
        self.merges = batcher.fill(candidates, size)?;
        self.landed = 0;
        Ok(self.merges.iter().map(|merge| merge.candidate.submission.clone()).collect())
    }

    fn test(&mut self, count: usize, purpose: Purpose<'_>) -> Result<Tested> {
        let merges = &self.merges[self.landed..count];
        let last = &self.merges[count - 1];
        let mut wanted = Vec::new();
        for Merge { paths, candidate, .. } in merges {
            let gates = self.policy.gates_for(paths, candidate.card.criteria_due());
            wanted.extend(gates.into_iter().map(|(name, _)| name));
        }
        let mut blame = None;
        match purpose {
            Purpose::Search => {}
            Purpose::Blame(gate) => {
                blame = Some(Blame { submission: &last.candidate.submission, gate })
            }
            Purpose::Mend(gate) if self.is_known_not_to_mend(last, self.policy.gate(gate)?)? => {
                return Ok(Tested::Failed(gate.to_owned()));
            }
            Purpose::Mend(gate) => wanted.push(gate),
        }
        let required: Vec<_> =
            self.policy.gates().filter(|(name, _)| wanted.contains(name)).collect();
        if !required.is_empty() {
            self.announce(merges);
        }
        let card = Some(&last.candidate.card.id);
        let echo = self.queue.options.echo;
        let mut gates = Gates { board: self.queue.board, policy: &self.policy, card, blame, echo };
        match gates.run_afresh(&required, last.commit, Stage::Merge, false) {
            Ok(None) => {
                Ok(Tested::Passed(required.iter().map(|&(name, _)| name.to_owned()).collect()))
            }
            Ok(Some(run)) => {
                self.queue.has_news |= blame.is_some();
                Ok(Tested::Failed(run.evidence.name().to_owned()))
            }
            // One card can break the set-up. It is found as if it failed the first gate, and is left
            // out, but the board holds nothing against it.
            Err(error) if error.code == Code::Setup && !was_interrupted() => {
                let gate = blame.map_or(required[0].0, |blame| blame.gate);
                if blame.is_some() || matches!(purpose, Purpose::Mend(_)) {
                    self.queue.set_aside(&last.candidate.card.id, error, ObstacleKind::Failed)?;
                }
                Ok(Tested::Failed(gate.to_owned()))
            }
            Err(error) => Err(error),
        }
    }

    fn land(&mut self, count: usize) -> Result<bool> {
        for at in self.landed..count {
            if self.merges[at].is_unproven && !self.prove(at)? {
                return Ok(false);
            }
        }
        if !self.is_still_right(count)? {
            return self.lose_race();
        }
        let last = self.merges[count - 1].candidate.card.clone();
        match self.deliver(count - 1) {
            Err(error)
                if let Some(kind) = pulls::obstacle_kind(&error)
                    && pulls::goes_through_forge(self.queue.board, &last)? =>
            {
                return self.queue.set_aside(&last.id, error, kind).map(|()| false);
            }
            Ok(true) => {}
            Ok(false) => return self.lose_race(),
            Err(error) if error.code == Code::Remote => {
                return self.take_refusal(count, error).map(|()| false);
            }
            Err(error) => return Err(error),
        }
        self.confirm(count)?;
        self.tip = self.merges[count - 1].commit;
        self.landed = count;
        self.queue.lost_races = 0;
        self.queue.refusals_in_a_row = 0;
        Ok(true)
    }

    fn test_trunk(&mut self, gate: &str) -> Result<bool> {
        let echo = self.queue.options.echo;
        let policy = &self.policy;
        let mut gates = Gates { board: self.queue.board, policy, card: None, blame: None, echo };
        let run = unless_interrupted(gates.run_on_trunk(self.tip, policy.gate(gate)?)?)?;
        self.queue.has_news = true;
        Ok(run.evidence.passed)
    }
}
