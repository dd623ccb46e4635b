//! Finding ceremony: gates, steps and checks that the figures show to have little effect.

use super::scorecard::{Ceremony, CeremonyKind, Scorecard};
use crate::model::Seconds;
use crate::model::text::count;

/// Nothing is concluded about a gate or a step from fewer cases than this.
const MIN_CASES: usize = 5;

/// A check is quiet if there are at least this many submissions for each of its findings.
const QUIET_RATIO: usize = 20;

/// Nobody does a step's work in less time than this.
const MIN_DWELL: Seconds = Seconds(60);

pub fn find(scorecard: &Scorecard, warn_only: &[&str]) -> Vec<Ceremony> {
    let mut found = Vec::new();
    let mut report = |kind, name: Option<&str>, message| {
        found.push(Ceremony { kind, name: name.map(str::to_owned), message });
    };
    let mostly = |forced: usize, passed: usize| {
        let all = forced + passed;
        (all >= MIN_CASES && forced > passed).then(|| format!("{forced} of {all}"))
    };
    if let Some(share) = mostly(scorecard.counts.forced, scorecard.counts.done) {
        let message = format!("{share} finished cards were forced, so most are on somebody's word");
        report(CeremonyKind::MostlyForced, None, message);
    }
    for (name, gate) in &scorecard.gates {
        if let Some(share) = mostly(gate.overridden, gate.passed) {
            let message = format!("gate {name} was overridden {share} times; mend it or remove it");
            report(CeremonyKind::GateOverridden, Some(name), message);
        }
    }
    for (name, step) in &scorecard.steps {
        if let Some(share) = mostly(step.forced, step.passed) {
            let message =
                format!("step {name} was forced {share} times; mend its exit or remove it");
            report(CeremonyKind::StepForced, Some(name), message);
        } else if let Some(median) = step.dwell.median.filter(|&median| median < MIN_DWELL)
            && step.dwell.count >= MIN_CASES
        {
            let passes = step.dwell.count;
            let message = format!(
                "step {name} is passed straight through: a median of {median} in {passes} passes"
            );
            report(CeremonyKind::StepPassedThrough, Some(name), message);
        }
    }
    // Only checks that have fired are listed here. One that never has is not known to be accurate.
    let submissions = scorecard.counts.submissions;
    for (name, check) in
        scorecard.checks.iter().filter(|(name, _)| warn_only.contains(&name.as_str()))
    {
        let is_never_waived = check.waived + check.false_alarms == 0;
        if is_never_waived && check.findings * QUIET_RATIO <= submissions {
            let findings = count(check.findings, "finding");
            let message = format!(
                "check {name} is quiet enough to block: {findings} in {submissions} \
                 submissions, none waived"
            );
            report(CeremonyKind::CheckQuiet, Some(name), message);
        }
    }
    found
}
