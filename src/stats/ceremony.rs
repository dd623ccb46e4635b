//! Where the figures say that the process is not doing what it claims.

use serde::Serialize;

use super::Scorecard;
use crate::model::Seconds;
use crate::model::text::{count, words};

/// Fewer cases than this say nothing of a gate or a step.
const ENOUGH: usize = 5;

/// A check is quiet if it fires on at most one in this many submissions, of at least this many.
const QUIET: usize = 20;

/// Nobody does a step's work in less.
const STRAIGHT_THROUGH: Seconds = Seconds(60);

words! {
    Kind {
        MostlyForced = "mostly_forced",
        GateOverridden = "gate_overridden",
        StepForced = "step_forced",
        StepPassedThrough = "step_passed_through",
        CheckQuiet = "check_quiet",
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Ceremony {
    pub kind: Kind,
    /// Of the gate, step or check.
    pub name: Option<String>,
    pub message: String,
}

pub fn find(scorecard: &Scorecard, warning: &[&str]) -> Vec<Ceremony> {
    let mut found = Vec::new();
    let mut point = |kind, name: Option<&str>, message| {
        found.push(Ceremony { kind, name: name.map(str::to_owned), message });
    };
    let mostly = |forced: usize, passed: usize| {
        let all = forced + passed;
        (all >= ENOUGH && forced > passed).then(|| format!("{forced} of {all}"))
    };
    if let Some(share) = mostly(scorecard.counts.forced, scorecard.counts.done) {
        let message = format!("{share} finished cards were forced, so most are on somebody's word");
        point(Kind::MostlyForced, None, message);
    }
    for (name, gate) in &scorecard.gates {
        if let Some(share) = mostly(gate.overridden, gate.passed) {
            let message = format!("gate {name} was overridden {share} times; mend it or remove it");
            point(Kind::GateOverridden, Some(name), message);
        }
    }
    for (name, step) in &scorecard.steps {
        if let Some(share) = mostly(step.forced, step.passed) {
            let message =
                format!("step {name} was forced {share} times; mend its exit or remove it");
            point(Kind::StepForced, Some(name), message);
        } else if let Some(median) = step.dwell.median.filter(|&median| median < STRAIGHT_THROUGH)
            && step.dwell.count >= ENOUGH
        {
            let passes = step.dwell.count;
            let message = format!(
                "step {name} is passed straight through: a median of {median} in {passes} passes"
            );
            point(Kind::StepPassedThrough, Some(name), message);
        }
    }
    // A check that has never fired has not shown that it would be right.
    let submissions = scorecard.counts.submissions;
    for (name, check) in
        scorecard.checks.iter().filter(|(name, _)| warning.contains(&name.as_str()))
    {
        if check.waived + check.false_alarms == 0 && check.findings * QUIET <= submissions {
            let findings = count(check.findings, "finding");
            let message = format!(
                "check {name} is quiet enough to block: {findings} in {submissions} submissions, none waived"
            );
            point(Kind::CheckQuiet, Some(name), message);
        }
    }
    found
}
