//! Choosing cards, and merging each on top of the one before.

use std::collections::VecDeque;

use super::queue::{Candidate, ObstacleKind, Queue};
use super::refusals;
use crate::env;
use crate::error::{Code, Error, Result};
use crate::evidence::was_interrupted;
use crate::git::{Oid, oid, sha};
use crate::model::policy::Policy;
use crate::model::rules::confirmation::edits_policy;
use crate::model::rules::verdict::Verdict;
use crate::model::{Action, Card, CardId, FlagKind, RepoPath, Work, limits};
use crate::observe::confirmation::paths_of;
use crate::ops::verdict::{Judged, Onto, judge_onto};
use crate::ops::{Board, setback, sync};
use crate::project::Trunk;
use crate::queue::message;

/// When this many stuck cards in a row are refused again, the server may be refusing every push.
const MOST_REFUSALS: usize = 2;

/// A card's merge or squash commit, which is on no branch yet.
pub struct Merge {
    pub candidate: Candidate,
    pub work: Work,
    /// The paths that the work or its merge changes. They differ if the trunk has moved a file.
    pub paths: Vec<RepoPath>,
    /// Its gates have yet to run on the work itself.
    pub is_unproven: bool,
    pub parent: Oid,
    pub commit: Oid,
}

/// The number of the pull request through which the card must land.
pub fn pull_request(card: &Card) -> Option<u64> {
    card.submission()?.pull_number()
}

/// Whether the card must land through a pull request, though it may have none yet.
pub fn goes_through_forge(board: &Board, card: &Card) -> Result<bool> {
    let has_pull = card.submission().is_some_and(|submission| submission.has_pull());
    Ok(has_pull || board.project.policy()?.lands_by_pull_request())
}

/// The cards that these merges finish, so that what waits for them may follow.
pub fn finished_by(merges: &[Merge]) -> Vec<CardId> {
    let cards = merges.iter().map(|merge| &merge.candidate.card);
    let finished = cards.filter(|card| card.submission().is_some_and(|last| !last.more));
    finished.map(|card| card.id.clone()).collect()
}

enum Attempt {
    Merged(Box<Merge>),
    /// It can follow once these cards have.
    Behind(Vec<String>),
    LeftOut,
}

/// A batch in the making.
pub struct Batcher<'a, 'b> {
    pub queue: &'a mut Queue<'b>,
    pub branch: &'a Trunk,
    pub policy: &'a Policy,
    pub tip: Oid,
    pub merges: Vec<Merge>,
}

impl Batcher<'_, '_> {
    /// Merges the first `size` of `candidates` that can land, each after those that it rests on.
    pub fn fill(mut self, candidates: Vec<Candidate>, size: usize) -> Result<Vec<Merge>> {
        let mut candidates = VecDeque::from(candidates);
        let mut behind: Vec<(Candidate, Vec<String>)> = Vec::new();
        while self.merges.len() < size
            && let Some(candidate) = candidates.pop_front()
        {
            let goes_alone = self.goes_alone(&candidate);
            if goes_alone && !self.merges.is_empty() {
                continue;
            }
            let merge = match self.attempt(&candidate) {
                Ok(Attempt::Merged(merge)) => merge,
                Ok(Attempt::Behind(waits)) => {
                    behind.push((candidate, waits));
                    continue;
                }
                Ok(Attempt::LeftOut) => continue,
                // This clone lacks its commits, which its worker may not have pushed yet.
                Err(error) if error.code == Code::CannotTell => {
                    self.queue.set_aside(&candidate.card.id, error, ObstacleKind::NotReady)?;
                    continue;
                }
                Err(error) if was_interrupted() => return Err(error),
                Err(error) => {
                    self.queue.set_aside(&candidate.card.id, error, ObstacleKind::Failed)?;
                    continue;
                }
            };
            // One card's gain would hide the next one's regression.
            if self.is_measured(&merge) && self.merges.iter().any(|ahead| self.is_measured(ahead)) {
                break;
            }
            self.queue.clear_obstacle(&candidate.card.id);
            // Whatever follows a change of policy is judged by the new one.
            let is_last = goes_alone || edits_policy(&merge.paths);
            self.merges.push(*merge);
            if is_last {
                break;
            }
            for (_, waits) in &mut behind {
                waits.retain(|id| id != candidate.card.id.as_str());
            }
            let freed: Vec<_> = behind.extract_if(.., |(_, waits)| waits.is_empty()).collect();
            freed.into_iter().rev().for_each(|(next, _)| candidates.push_front(next));
        }
        Ok(self.merges)
    }

    /// A forge merges one pull request at a time, and only a run of its own clears a card that has
    /// failed before.
    fn goes_alone(&self, Candidate { card, submission, .. }: &Candidate) -> bool {
        goes_through_forge(self.queue.board, card).unwrap_or(false)
            || card.submission().is_some_and(|last| {
                last.failed_landing.is_some() || last.sent_back.is_some() || last.stuck.is_some()
            })
            || self.queue.refused_together.contains(submission)
    }

    /// Whether a gate with metrics applies to the merge.
    fn is_measured(&self, Merge { paths, candidate, .. }: &Merge) -> bool {
        let gates = self.policy.gates_for(paths, candidate.card.criteria_due());
        gates.iter().any(|(_, gate)| !gate.metrics.is_empty())
    }

    fn send_back(&mut self, card: &Card, reason: &str, error: Error) -> Result<Attempt> {
        self.queue.send_back(card, reason, error).map(|()| Attempt::LeftOut)
    }

    fn leave_out(&mut self, card: &Card, error: Error, kind: ObstacleKind) -> Result<Attempt> {
        self.queue.set_aside(&card.id, error, kind).map(|()| Attempt::LeftOut)
    }

    fn attempt(&mut self, candidate: &Candidate) -> Result<Attempt> {
        let card = &candidate.card;
        if !candidate.is_named
            && let Some(error) = self.needs_somebody(card)?
        {
            return self.leave_out(card, error, ObstacleKind::NotReady);
        }
        let board = &*self.queue.board;
        if let Some(submission) = card.submission() {
            sync::fetch_submission(board, submission)?;
        }
        let top = self.merges.last().map_or(self.tip, |merge| merge.commit);
        let onto = Onto { commit: top, ahead: &finished_by(&self.merges) };
        let judged = judge_onto(board, card.clone(), onto)?;
        let refusal = refusals::by_verdict(&judged.card, &judged.ruling);
        match (judged.ruling.verdict, &judged.merge) {
            (verdict, Some((work, tree))) if verdict.allows_landing() => {
                let is_unproven = verdict == Verdict::PendingGate;
                let squash = candidate.squash || judged.facts.has_stale_base;
                self.commit(
                    &Candidate { squash, ..candidate.clone() },
                    work,
                    *tree,
                    top,
                    is_unproven,
                )
            }
            (Verdict::WaitParent, _) if !judged.facts.abandoned.is_empty() => {
                let reason = &judged.ruling.reason;
                self.send_back(card, reason, refusals::by_reason(card, reason))
            }
            (Verdict::WaitParent, _) => {
                self.queue.set_aside(&card.id, refusal, ObstacleKind::Behind)?;
                Ok(Attempt::Behind(judged.facts.waits_for))
            }
            // The cards that are ahead of it may not land.
            (Verdict::GateConflict, _) if !self.merges.is_empty() => Ok(Attempt::LeftOut),
            (Verdict::GateConflict, _) => {
                self.record_conflict(candidate, &judged)?;
                self.leave_out(card, refusal, ObstacleKind::Failed)
            }
            _ => self.leave_out(card, refusal, ObstacleKind::NotReady),
        }
    }

    /// Why a card should land only if somebody names it.
    fn needs_somebody(&self, card: &Card) -> Result<Option<Error>> {
        let board = &*self.queue.board;
        let flag = board.store.flags().of(card).map(|flag| flag.kind);
        if matches!(flag, Some(FlagKind::Edited | FlagKind::Discarded)) {
            let message =
                format!("{} may have been merged into {} already", card.id, self.branch.name());
            let hint =
                format!("`git board show {0}` says why; `git board land {0}` lands it", card.id);
            return Ok(Some(Error::new(Code::Verdict, message).hint(hint)));
        }
        let is_stuck = card.submission().is_some_and(|last| last.stuck.is_some());
        if is_stuck && self.queue.refusals_in_a_row >= MOST_REFUSALS {
            let message = format!("{} was not tried, since others were refused again", card.id);
            let hint = format!("`git board land {}` tries it", card.id);
            return Ok(Some(Error::new(Code::Remote, message).hint(hint)));
        }
        refusals::by_setback(board, card)
    }

    fn commit(
        &mut self,
        candidate: &Candidate,
        work: &Work,
        tree: Oid,
        parent: Oid,
        is_unproven: bool,
    ) -> Result<Attempt> {
        let Candidate { card, squash, .. } = candidate;
        let project = &self.queue.board.project;
        let repo = &project.repo;
        if tree == repo.commit(parent)?.tree {
            if !self.merges.is_empty() {
                // A card that is ahead has the same work, and its landing confirms both.
                return Ok(Attempt::LeftOut);
            }
            let error = refusals::unconfirmed(card, &self.branch.name(), false);
            return self.leave_out(card, error, ObstacleKind::Failed);
        }
        let head = oid(&work.head);
        let hidden: Vec<_> = work.base.iter().map(oid).chain([parent]).collect();
        let message = message::of(card, &work.head, &repo.credits(head, &hidden)?, *squash);
        let message = env::masker().mask_str(&message);
        let parents = if *squash { vec![parent] } else { vec![parent, head] };
        let commit =
            repo.commit_tree(tree, &parents, &message, squash.then_some(head), &project.actor())?;
        if card.present_target().is_none()
            && let Err(error) = project.policy_in(commit, "the merge").policy()
        {
            let id = &card.id;
            let message =
                format!("{id} cannot land, since nothing could be confirmed afterwards: {error}");
            let error = Error::new(error.code, message)
                .hint("correct the file on its branch, and run `git board done` again");
            // The cards that are ahead end at a change of policy, so the fault is this one's.
            return self.send_back(
                card,
                "merged with the trunk, its .board.toml cannot be read",
                error,
            );
        }
        let mut paths = paths_of(repo, work)?;
        paths.extend(repo.diff(Some(parent), commit)?.into_iter().map(|edit| edit.path));
        let candidate = candidate.clone();
        let merge = Merge { candidate, work: work.clone(), paths, is_unproven, parent, commit };
        Ok(Attempt::Merged(Box::new(merge)))
    }

    fn record_conflict(&mut self, candidate: &Candidate, judged: &Judged) -> Result<()> {
        let Candidate { card, submission, .. } = candidate;
        let paths: Vec<_> = judged.facts.conflicts.iter().take(limits::LISTED).cloned().collect();
        let recorded = card.submission().and_then(|last| last.conflict.as_ref());
        if recorded.is_some_and(|conflict| conflict.paths == paths) {
            return Ok(());
        }
        let conflict =
            Action::Conflict { submission: submission.clone(), trunk: sha(self.tip), paths };
        self.queue.has_news = true;
        setback::record(self.queue.board, card, &conflict)
    }
}
