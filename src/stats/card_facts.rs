//! From a card's applied events to the facts in them.

use std::collections::BTreeSet;

use super::fact::{Fact, FactKind};

use crate::model::{
    Action, Closing, Event, Evidence, IMPORT_WORKTREE, Method, Observation, Seconds, Stage, State,
    Stop, Time,
};

/// What has to be remembered of one card's earlier events to make facts of its later ones.
///
/// A landing's fact, for example, names the worker who made the claim and the time since then,
/// neither of which is in the event that observes the landing.
#[derive(Default)]
pub struct CardHistory {
    card: u32,
    created: Time,
    /// The latest claim: who, where and when.
    worker: String,
    worktree: Option<String>,
    claimed: Time,
    is_started: bool,
    submitted: Time,
    is_proven: bool,
    /// What the observation in force says.
    observed: Option<State>,
    /// The agent that last ran in the latest claim, and when its work landed.
    agent: Option<String>,
    landed: Option<Time>,
    entered_step: Time,
    /// The gates whose last run failed.
    failing: BTreeSet<String>,
}

/// None where either time could not be read.
fn span(from: Time, to: Time) -> Option<Seconds> {
    (![from, to].contains(&Time::UNREADABLE)).then(|| to.since(from))
}

/// How long submitted work waited to land. It is unknown after a fast-forward, which makes no
/// commit: the landed commit is then older than the submission.
pub fn wait(submitted: Time, landed: Time) -> Option<Seconds> {
    span(submitted, landed).filter(|_| landed >= submitted)
}

impl CardHistory {
    /// Emits the facts of the card's next event, which is at position `seq` of the log.
    pub fn apply(&mut self, seq: i64, event: &Event, emit: &mut dyn FnMut(Fact<'_>)) {
        let Event { at, actor, .. } = event;
        // What another tracker recorded says nothing of the process here.
        let is_imported = event.worktree.as_deref() == Some(IMPORT_WORKTREE);
        let emit: &mut dyn FnMut(Fact<'_>) = if is_imported { &mut |_| {} } else { emit };
        let plain = Fact {
            kind: FactKind::Undated,
            at: *at,
            card: self.card,
            actor,
            name: "",
            spans: [None; 3],
        };
        let named = |kind, name| Fact { kind, name, ..plain };
        let fact = |kind| named(kind, "");
        if *at == Time::UNREADABLE {
            emit(named(FactKind::Undated, event.id.as_str()));
        }
        match &event.action {
            Action::Create(_) => {
                self.card = seq as u32;
                self.created = *at;
            }
            Action::Start(_) => self.start(event, plain, emit),
            Action::Submit(submit) => {
                if submit.follows.is_none() {
                    emit(fact(FactKind::Submitted));
                    if submit.work.told {
                        emit(fact(FactKind::CommitsNamed));
                    }
                    self.submitted = *at;
                }
                self.is_started = false;
                self.is_proven = submit.proof.is_some();
                // Reverted work that is submitted again has not been reverted again.
                self.observed = self.observed.filter(|&state| state == State::Reverted);
            }
            Action::Observe(seen) => self.observe(seen, plain, emit),
            Action::Close { how: Closing::Force, .. } => {
                emit(fact(FactKind::Forced));
                for gate in std::mem::take(&mut self.failing) {
                    emit(Fact { name: &gate, ..fact(FactKind::GateOverridden) });
                }
            }
            Action::Close { how: Closing::NoCode, .. } => emit(fact(FactKind::NoCode)),
            Action::Close { how: Closing::Plan, .. } => emit(fact(FactKind::Ticked)),
            Action::Drop { .. } => emit(fact(FactKind::Dropped)),
            Action::Hold { .. } => emit(fact(FactKind::Held)),
            Action::Release { failed: true, .. } => emit(fact(FactKind::FailedTry)),
            Action::Evidence(run) => self.run_gate(run, plain, emit),
            Action::Step(step) => {
                if let Some(name) = &step.finished {
                    let kind = if step.reason.is_some() {
                        FactKind::StepForced
                    } else {
                        FactKind::StepPassed
                    };
                    let spans = [span(self.entered_step, *at), None, None];
                    emit(Fact { spans, ..named(kind, name) });
                }
                for gate in &step.overridden {
                    emit(named(FactKind::GateOverridden, gate));
                    self.failing.remove(gate);
                }
                self.entered_step = *at;
            }
            Action::Run(run) => {
                let amount = |n: u64| Some(Seconds(n.min(u64::from(u32::MAX - 1)) as u32));
                let cost = run.cost.and_then(|cost| amount((cost * 1e6).round() as u64));
                let spans = [amount(run.input_tokens), amount(run.output_tokens), cost];
                let model = run.model.as_deref().unwrap_or_default();
                emit(Fact { actor: &run.agent, spans, ..named(FactKind::AgentRun, model) });
                self.agent = Some(run.agent.clone());
            }
            Action::Finding(finding) => emit(named(FactKind::Finding, finding.check.as_str())),
            Action::Waive(waiver) => {
                let kind = if waiver.false_alarm { FactKind::FalseAlarm } else { FactKind::Waived };
                emit(named(kind, waiver.check.as_str()));
            }
            _ => {}
        }
        if matches!(
            event.action,
            Action::Close { .. }
                | Action::Drop { .. }
                | Action::Hold { .. }
                | Action::Release { .. }
                | Action::Reopen { .. }
        ) {
            self.is_started = false;
            self.observed = None;
        }
    }

    /// A claim by the worker who already has the card is no new try. A claim by another worker
    /// means that the first one's try failed.
    fn start(&mut self, event: &Event, plain: Fact<'_>, emit: &mut dyn FnMut(Fact<'_>)) {
        let is_same_worker = self.worker == event.actor && self.worktree == event.worktree;
        if self.is_started && !is_same_worker {
            emit(Fact { kind: FactKind::FailedTry, actor: &self.worker, ..plain });
        }
        if !self.is_started || !is_same_worker {
            emit(Fact { kind: FactKind::Started, ..plain });
            self.agent = None;
            self.claimed = event.at;
            self.entered_step = event.at;
        }
        self.worker.clone_from(&event.actor);
        self.worktree.clone_from(&event.worktree);
        self.is_started = true;
        self.observed = None;
    }

    /// Only a gate's uninterrupted run on the work, or on its merge, counts.
    fn run_gate(&mut self, run: &Evidence, plain: Fact<'_>, emit: &mut dyn FnMut(Fact<'_>)) {
        let Some(gate) = &run.gate else { return };
        let is_on_work = matches!(run.stage, Stage::Work | Stage::Merge);
        if !is_on_work || run.ending.stopped == Some(Stop::Interrupt) {
            return;
        }
        if run.passed {
            emit(Fact { kind: FactKind::GatePassed, name: gate, ..plain });
            self.failing.remove(gate);
        } else {
            emit(Fact { kind: FactKind::GateFailed, name: gate, ..plain });
            self.failing.insert(gate.clone());
        }
    }

    /// A landing or a revert counts for the worker, not the observer, and is dated by its commit.
    fn observe(&mut self, seen: &Observation, plain: Fact<'_>, emit: &mut dyn FnMut(Fact<'_>)) {
        let is_change = self.observed.replace(seen.state) != Some(seen.state);
        self.is_started = false;
        // A rewrite has no commit of its own.
        let is_dated = seen.committed != Time::UNREADABLE && seen.method != Method::Rewrite;
        let at = if is_dated { seen.committed } else { plain.at };
        let fact = Fact { at, actor: &self.worker, name: seen.method.as_str(), ..plain };
        match seen.state {
            State::Done if is_change => {
                let spans =
                    [span(self.created, at), span(self.claimed, at), wait(self.submitted, at)];
                emit(Fact { kind: FactKind::Done, spans, ..fact });
                if let Some(agent) = &self.agent {
                    emit(Fact { kind: FactKind::AgentDone, actor: agent, ..fact });
                    self.landed = Some(at);
                }
                if !self.is_proven {
                    emit(Fact { kind: FactKind::Unchecked, ..fact });
                }
            }
            State::Reverted if is_change => {
                emit(Fact { kind: FactKind::Reverted, ..fact });
                if let Some((agent, at)) = self.agent.as_ref().zip(self.landed.take()) {
                    emit(Fact { kind: FactKind::AgentReverted, actor: agent, at, ..plain });
                }
            }
            _ => {}
        }
    }
}
