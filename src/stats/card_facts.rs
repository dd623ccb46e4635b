//! From a card's applied events to the facts in them.

use std::collections::BTreeSet;

use super::fact::{Fact, Kind};
use crate::exchange::merge;
use crate::model::{
    Action, Closing, Event, Method, Observation, Seconds, Stage, State, Stop, Time,
};

/// What a card's earlier events say that a later fact needs.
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
    entered_step: Time,
    /// The gates whose last run failed.
    failing: BTreeSet<String>,
}

/// None where either time could not be read.
fn span(from: Time, to: Time) -> Option<Seconds> {
    (![from, to].contains(&Time::UNREADABLE)).then(|| to.since(from))
}

/// How long submitted work waited to land. A fast-forward makes no commit, so git does not say.
pub fn wait(submitted: Time, landed: Time) -> Option<Seconds> {
    span(submitted, landed).filter(|_| landed >= submitted)
}

impl CardHistory {
    /// Takes in the event at place `seq` of the log.
    pub fn follow(&mut self, seq: i64, event: &Event, emit: &mut dyn FnMut(Fact<'_>)) {
        let Event { at, actor, .. } = event;
        // What another tracker recorded says nothing of the process here.
        let is_imported = event.worktree.as_deref() == Some(merge::IMPORT_WORKTREE);
        let emit: &mut dyn FnMut(Fact<'_>) = if is_imported { &mut |_| {} } else { emit };
        let plain = Fact {
            kind: Kind::Undated,
            at: *at,
            card: self.card,
            actor,
            name: "",
            spans: [None; 3],
        };
        let named = |kind, name| Fact { kind, name, ..plain };
        let fact = |kind| named(kind, "");
        if *at == Time::UNREADABLE {
            emit(named(Kind::Undated, event.id.as_str()));
        }
        match &event.action {
            Action::Create(_) => (self.card, self.created) = (seq as u32, *at),
            Action::Start(_) => {
                let is_same = (&self.worker, &self.worktree) == (actor, &event.worktree);
                if self.is_started && !is_same {
                    emit(Fact { actor: &self.worker, ..fact(Kind::FailedTry) });
                }
                if !(self.is_started && is_same) {
                    emit(fact(Kind::Started));
                    (self.claimed, self.entered_step) = (*at, *at);
                }
                (self.worker, self.worktree) = (actor.clone(), event.worktree.clone());
                (self.is_started, self.observed) = (true, None);
            }
            Action::Submit(submit) => {
                if submit.follows.is_none() {
                    emit(fact(Kind::Submitted));
                    submit.work.told.then(|| emit(fact(Kind::Told)));
                    self.submitted = *at;
                }
                (self.is_started, self.is_proven) = (false, submit.proof.is_some());
                // Reverted work that is submitted again has not been reverted again.
                self.observed = self.observed.filter(|&state| state == State::Reverted);
            }
            Action::Observe(seen) => self.observe(seen, plain, emit),
            Action::Close { how: Closing::Force, .. } => {
                emit(fact(Kind::Forced));
                for gate in std::mem::take(&mut self.failing) {
                    emit(Fact { name: &gate, ..fact(Kind::GateOverridden) });
                }
            }
            Action::Close { how: Closing::NoCode, .. } => emit(fact(Kind::NoCode)),
            Action::Close { how: Closing::Plan, .. } => emit(fact(Kind::Ticked)),
            Action::Drop { .. } => emit(fact(Kind::Dropped)),
            Action::Hold { .. } => emit(fact(Kind::Held)),
            Action::Release { failed: true, .. } => emit(fact(Kind::FailedTry)),
            Action::Evidence(run) => {
                let judges_work = matches!(run.stage, Stage::Work | Stage::Merge)
                    && run.ending.stopped != Some(Stop::Interrupt);
                match run.gate.as_ref().filter(|_| judges_work) {
                    Some(gate) if run.passed => {
                        emit(named(Kind::GatePassed, gate));
                        self.failing.remove(gate);
                    }
                    Some(gate) => {
                        emit(named(Kind::GateFailed, gate));
                        self.failing.insert(gate.clone());
                    }
                    None => {}
                }
            }
            Action::Step(step) => {
                if let Some(name) = &step.finished {
                    let kind =
                        if step.reason.is_some() { Kind::StepForced } else { Kind::StepPassed };
                    let spans = [span(self.entered_step, *at), None, None];
                    emit(Fact { spans, ..named(kind, name) });
                }
                for gate in &step.overridden {
                    emit(named(Kind::GateOverridden, gate));
                    self.failing.remove(gate);
                }
                self.entered_step = *at;
            }
            Action::Finding(finding) => emit(named(Kind::Finding, finding.check.as_str())),
            Action::Waive(waiver) => {
                let kind = if waiver.false_alarm { Kind::FalseAlarm } else { Kind::Waived };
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
            (self.is_started, self.observed) = (false, None);
        }
    }

    /// A landing or a revert is the worker's, and dated by its commit, whoever saw it and when.
    fn observe(&mut self, seen: &Observation, plain: Fact<'_>, emit: &mut dyn FnMut(Fact<'_>)) {
        let is_news = self.observed.replace(seen.state) != Some(seen.state);
        self.is_started = false;
        // A rewrite has no commit of its own.
        let is_dated = seen.committed != Time::UNREADABLE && seen.method != Method::Rewrite;
        let at = if is_dated { seen.committed } else { plain.at };
        let fact = Fact { at, actor: &self.worker, name: seen.method.as_str(), ..plain };
        match seen.state {
            State::Done if is_news => {
                let spans =
                    [span(self.created, at), span(self.claimed, at), wait(self.submitted, at)];
                emit(Fact { kind: Kind::Done, spans, ..fact });
                (!self.is_proven).then(|| emit(Fact { kind: Kind::Unchecked, ..fact }));
            }
            State::Reverted if is_news => emit(Fact { kind: Kind::Reverted, ..fact }),
            _ => {}
        }
    }
}
