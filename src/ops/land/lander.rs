//! Carrying out the planner's decisions on one branch.

use std::cmp::Reverse;
use std::rc::Rc;

use super::checks::Checks;
use super::merges::{Batcher, Merge, finished_by, goes_through_forge, pull_request};
use super::push::move_trunk;
use super::queue::{Candidate, ObstacleKind, Queue};
use super::refresh::{publish, refresh};
use super::{pulls, refusals};
use crate::error::{Code, Error, Result};
use crate::evidence::was_interrupted;
use crate::git::{Oid, oid};
use crate::model::policy::Policy;
use crate::model::rules::confirmation::edits_policy;
use crate::model::{Action, Delivery, EventId};
use crate::observe::Options;
use crate::ops::done::{self, NewSubmission, Submitter};
use crate::ops::setback;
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

    /// Gates take time, in which the trunk, a review, a submission or a request can change.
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
            if !merge.candidate.squash && self.queue.wants_squash(&card) {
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
        if goes_through_forge(self.queue.board, &merge.candidate.card)? {
            self.queue.has_news = true;
            return pulls::merge(self.queue.board, merge).map(|()| true);
        }
        move_trunk(self.queue.board, &self.branch, self.tip, merge.commit)
    }

    /// A server, or the files in the trunk's checkout, may stand against one card. So the cards of a
    /// refused batch go singly from then on, and one that is refused alone goes to a person.
    fn take_refusal(&mut self, count: usize, error: Error) -> Result<()> {
        // A remote that cannot be reached has refused nothing.
        refresh(self.queue.board)?;
        match &self.merges[self.landed..count] {
            [Merge { candidate: Candidate { card, submission, .. }, .. }] => {
                if card.submission().is_some_and(|last| last.stuck.is_some()) {
                    self.queue.refusals_in_a_row += 1;
                } else {
                    let reason = format!(
                        "it passed, but {} could not be moved to it; `git board land {}` says why",
                        self.branch.name(),
                        card.id
                    );
                    let stuck = Action::Stuck { submission: submission.clone(), reason };
                    setback::record(self.queue.board, card, &stuck)?;
                    self.queue.has_news = true;
                }
                self.queue.set_aside(&card.id, error, ObstacleKind::Failed)
            }
            merges => {
                let submissions = merges.iter().map(|merge| merge.candidate.submission.clone());
                let known = self.queue.refused_together.len();
                self.queue.refused_together.extend(submissions);
                if self.queue.refused_together.len() > known { Ok(()) } else { Err(error) }
            }
        }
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
                // What was refused before holds up nothing else.
                candidates.sort_by_key(|it| {
                    it.card.submission().is_some_and(|last| last.stuck.is_some())
                });
                size
            }
            Choice::Alone(submission) => {
                candidates.retain(|candidate| candidate.submission == *submission);
                1
            }
            Choice::Mend { ahead, tried } => {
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
                candidates.retain(|candidate| !ahead.contains(&candidate.submission));
                let find =
                    |id: &EventId| self.candidates.iter().find(|it| it.submission == *id).cloned();
                candidates.splice(..0, ahead.iter().filter_map(find));
                ahead.len() + 1
            }
        };
        let batcher = Batcher {
            queue: self.queue,
            branch: &self.branch,
            policy: &self.policy,
            tip: self.tip,
            merges: Vec::new(),
        };
        self.merges = batcher.fill(candidates, size)?;
        self.landed = 0;
        Ok(self.merges.iter().map(|merge| merge.candidate.submission.clone()).collect())
    }

    fn test(&mut self, count: usize, must_pass: &[String], purpose: Purpose<'_>) -> Result<Tested> {
        let last = &self.merges[count - 1];
        let is_worth_a_run = purpose != Purpose::Mend
            || last.candidate.is_named
            || self.is_likely_fix(&last.candidate);
        let mut checks =
            Checks { queue: self.queue, policy: &self.policy, branch: self.branch.name() };
        if !is_worth_a_run
            && !edits_policy(&last.paths)
            && let Some(gate) = checks.known_failure(last, must_pass)?
        {
            return Ok(Tested::Failed(gate));
        }
        checks.test(&self.merges[self.landed..count], must_pass, purpose)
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
                    && goes_through_forge(self.queue.board, &last)? =>
            {
                return self.queue.set_aside(&last.id, error, kind).map(|()| false);
            }
            Ok(true) => {}
            Ok(false) => return self.lose_race(),
            Err(error) if matches!(error.code, Code::Remote | Code::Git) => {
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
        Checks { queue: self.queue, policy: &self.policy, branch: self.branch.name() }
            .test_tip(self.tip, gate)
    }
}
