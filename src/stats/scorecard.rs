//! The scorecard's figures. Each is of one window, and comes with the count that it rests on.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::{Bucket, Window};
use crate::model::Seconds;
use crate::model::text::words;

words! {
    /// What a scorecard can be split by.
    By {
        Actor = "actor",
        Label = "label",
    }
}

/// Every figure of one window, as `git board stats --json` prints it.
///
/// Only events that applied here count, and imported ones do not. A landing belongs to the time
/// of its commit, so a late audit does not move it into another window.
#[derive(Clone, Debug, Serialize)]
pub struct Scorecard {
    pub window: Window,
    #[serde(flatten)]
    pub counts: Counts,
    /// Confirmed landings, over the whole window.
    pub per_hour: f64,
    pub per_day: f64,
    /// Of the cards that were done or forced; none if there were none.
    pub forced_share: Option<f64>,
    /// Empty for a window of more than eight days.
    pub hours: Vec<Bucket>,
    pub days: Vec<Bucket>,
    /// To the landing from the card's creation, from its claim, and from its submission.
    pub lead_time: Spread,
    pub work_time: Spread,
    pub wait: Spread,
    /// How the landings were recognised.
    pub methods: BTreeMap<String, usize>,
    pub steps: BTreeMap<String, StepFigures>,
    pub gates: BTreeMap<String, GateFigures>,
    pub checks: BTreeMap<String, CheckFigures>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub agents: BTreeMap<String, AgentFigures>,
    pub fallbacks: Fallbacks,
    /// Cards that this clone's audit cannot tell about now, whatever the window.
    pub cannot_tell: usize,
    pub ceremony: Vec<Ceremony>,
    pub by: Option<By>,
    /// Most landings first.
    pub groups: Vec<Group>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Counts {
    /// Confirmed landings, by the time of the commit that landed.
    pub done: usize,
    pub forced: usize,
    pub no_code: usize,
    /// Closed by a tick in a plan on the trunk.
    pub ticked: usize,
    pub dropped: usize,
    pub reverts: usize,
    /// Claims.
    pub tries: usize,
    /// Claims that were given back as failed, or lapsed and were taken over.
    pub failed_tries: usize,
    pub holds: usize,
    pub submissions: usize,
    pub gate_failures: usize,
    pub findings: usize,
}

/// Nearest-rank percentiles of durations. With no durations, both are null.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Spread {
    pub count: usize,
    pub median: Option<Seconds>,
    pub p90: Option<Seconds>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct StepFigures {
    pub passed: usize,
    pub forced: usize,
    /// How long cards stayed in the step.
    pub dwell: Spread,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct GateFigures {
    pub passed: usize,
    pub failed: usize,
    /// Cards that were forced on while it had not passed.
    pub overridden: usize,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct CheckFigures {
    pub findings: usize,
    pub waived: usize,
    pub false_alarms: usize,
}

/// What the runs of one agent cost, and what came of them.
#[derive(Clone, Debug, Default, Serialize)]
pub struct AgentFigures {
    pub models: BTreeSet<String>,
    pub runs: usize,
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// In US dollars. None if the agent does not say.
    pub cost: Option<f64>,
    /// Landings of its work, and how many of those have been reverted since.
    pub done: usize,
    pub reverted: usize,
    /// Of all its runs, failed ones too, for each landing that was not reverted.
    pub tokens_per_card: Option<u64>,
    pub cost_per_card: Option<f64>,
}

/// How often the board relied on something weaker than its own observation.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Fallbacks {
    /// Landings on the forge's word, which history alone did not show.
    pub forge: usize,
    /// Landings to which no gate applied.
    pub unchecked: usize,
    /// Submissions whose commits somebody had to name.
    #[serde(rename = "told")]
    pub commits_named: usize,
    /// Agent hooks that failed in this clone, and so let an action through.
    pub hook_failures: usize,
}

words! {
    CeremonyKind {
        MostlyForced = "mostly_forced",
        GateOverridden = "gate_overridden",
        StepForced = "step_forced",
        StepPassedThrough = "step_passed_through",
        CheckQuiet = "check_quiet",
    }
}

/// A part of the process that has little effect, with advice on it.
#[derive(Clone, Debug, Serialize)]
pub struct Ceremony {
    pub kind: CeremonyKind,
    /// Of the gate, step or check.
    pub name: Option<String>,
    pub message: String,
}

/// The figures of one actor or one label.
#[derive(Clone, Debug, Serialize)]
pub struct Group {
    /// Empty for the cards with no label.
    pub name: String,
    #[serde(flatten)]
    pub counts: Counts,
    pub lead_time: Spread,
}

impl Spread {
    pub(super) fn of(mut spans: Vec<Seconds>) -> Self {
        let count = spans.len();
        let mut percentile = |percent: usize| {
            let rank = (count * percent).div_ceil(100).checked_sub(1)?;
            Some(*spans.select_nth_unstable(rank).1)
        };
        Self { count, median: percentile(50), p90: percentile(90) }
    }
}
