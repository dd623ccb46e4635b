//! Adding facts up.

use std::collections::{BTreeMap, HashMap};

use super::fact::{Fact, FactKind};
use super::{
    AgentFigures, Bucket, By, CheckFigures, Counts, Fallbacks, GateFigures, Group, Scorecard,
    Spread, StepFigures, Window,
};
use crate::error::Result;
use crate::model::{Method, Seconds};
use crate::store::View;

/// The running totals of a scorecard. Facts may be added in any order.
pub struct ScorecardBuilder {
    window: Window,
    by: Option<By>,
    /// Each card's labels, by [`Fact::card`]. They are loaded only to split by label.
    labels: HashMap<u32, Vec<String>>,
    hours: Vec<Bucket>,
    days: Vec<Bucket>,
    sums: Sums,
}

#[derive(Default)]
struct Sums {
    counts: Counts,
    /// The landings' lead times, work times and waits.
    spans: [Vec<Seconds>; 3],
    methods: BTreeMap<String, usize>,
    steps: BTreeMap<String, (StepFigures, Vec<Seconds>)>,
    gates: BTreeMap<String, GateFigures>,
    checks: BTreeMap<String, CheckFigures>,
    agents: BTreeMap<String, AgentFigures>,
    fallbacks: Fallbacks,
    groups: BTreeMap<String, (Counts, Vec<Seconds>)>,
}

/// As `entry(name).or_default()`, without allocating a key that is already there.
fn update<T: Default>(map: &mut BTreeMap<String, T>, name: &str, change: impl FnOnce(&mut T)) {
    match map.get_mut(name) {
        Some(value) => change(value),
        None => change(map.entry(name.to_owned()).or_default()),
    }
}

impl Counts {
    fn add(&mut self, kind: FactKind) {
        let count = match kind {
            FactKind::Done => &mut self.done,
            FactKind::Forced => &mut self.forced,
            FactKind::NoCode => &mut self.no_code,
            FactKind::Ticked => &mut self.ticked,
            FactKind::Dropped => &mut self.dropped,
            FactKind::Reverted => &mut self.reverts,
            FactKind::Started => &mut self.tries,
            FactKind::FailedTry => &mut self.failed_tries,
            FactKind::Held => &mut self.holds,
            FactKind::Submitted => &mut self.submissions,
            FactKind::GateFailed => &mut self.gate_failures,
            FactKind::Finding => &mut self.findings,
            _ => return,
        };
        *count += 1;
    }
}

impl ScorecardBuilder {
    pub fn new(view: &View<'_>, window: &Window, by: Option<By>) -> Result<Self> {
        let mut labels = HashMap::<_, Vec<_>>::new();
        if by == Some(By::Label) {
            for (card, label) in view.labelled()? {
                labels.entry(card).or_default().push(label);
            }
        }
        Ok(Self {
            window: window.clone(),
            by,
            labels,
            hours: window.hours(),
            days: window.days(),
            sums: Sums::default(),
        })
    }

    pub fn add(&mut self, Fact { kind, at, card, actor, name, spans }: Fact<'_>) {
        let sums = &mut self.sums;
        sums.counts.add(kind);
        match kind {
            FactKind::Done => {
                for buckets in [&mut self.hours, &mut self.days] {
                    let begun = buckets.partition_point(|bucket| bucket.start <= at);
                    if let Some(bucket) = buckets[..begun].last_mut() {
                        bucket.done += 1;
                    }
                }
                sums.spans.iter_mut().zip(spans).for_each(|(all, span)| all.extend(span));
                update(&mut sums.methods, name, |count| *count += 1);
                let by_forge = [Method::Forge, Method::Amended].map(Method::as_str);
                sums.fallbacks.forge += usize::from(by_forge.contains(&name));
            }
            FactKind::AgentRun => update(&mut sums.agents, actor, |agent| {
                let [input, output, cost] = spans.map(|amount| amount.map(|amount| amount.0));
                agent.runs += 1;
                agent.models.extend((!name.is_empty()).then(|| name.to_owned()));
                agent.input_tokens += u64::from(input.unwrap_or(0));
                agent.output_tokens += u64::from(output.unwrap_or(0));
                if let Some(millionths) = cost {
                    *agent.cost.get_or_insert(0.0) += f64::from(millionths) / 1e6;
                }
            }),
            FactKind::AgentDone => update(&mut sums.agents, actor, |agent| agent.done += 1),
            FactKind::AgentReverted => update(&mut sums.agents, actor, |agent| agent.reverted += 1),
            FactKind::Unchecked => sums.fallbacks.unchecked += 1,
            FactKind::CommitsNamed => sums.fallbacks.commits_named += 1,
            FactKind::GatePassed => update(&mut sums.gates, name, |gate| gate.passed += 1),
            FactKind::GateFailed => update(&mut sums.gates, name, |gate| gate.failed += 1),
            FactKind::GateOverridden => update(&mut sums.gates, name, |gate| gate.overridden += 1),
            FactKind::StepPassed | FactKind::StepForced => {
                update(&mut sums.steps, name, |(step, dwell)| {
                    if kind == FactKind::StepForced {
                        step.forced += 1;
                    } else {
                        step.passed += 1;
                    }
                    dwell.extend(spans[0]);
                })
            }
            FactKind::Finding => update(&mut sums.checks, name, |check| check.findings += 1),
            FactKind::Waived => update(&mut sums.checks, name, |check| check.waived += 1),
            FactKind::FalseAlarm => update(&mut sums.checks, name, |check| check.false_alarms += 1),
            _ => {}
        }
        let mut group = |name: &str| {
            update(&mut sums.groups, name, |(counts, leads)| {
                counts.add(kind);
                leads.extend(spans[0].filter(|_| kind == FactKind::Done));
            });
        };
        match self.by {
            None => {}
            Some(By::Actor) => group(actor),
            Some(By::Label) => match self.labels.get(&card) {
                Some(labels) => labels.iter().for_each(|label| group(label)),
                None => group(""),
            },
        }
    }

    pub fn finish(self) -> Scorecard {
        let Self { window, by, hours, days, sums, .. } = self;
        let Sums { counts, spans, methods, steps, gates, checks, mut agents, fallbacks, groups } =
            sums;
        for agent in agents.values_mut() {
            let kept = agent.done.saturating_sub(agent.reverted);
            if kept > 0 {
                agent.tokens_per_card =
                    Some((agent.input_tokens + agent.output_tokens) / kept as u64);
                agent.cost_per_card = agent.cost.map(|cost| cost / kept as f64);
            }
        }
        let [lead_time, work_time, wait] = spans.map(Spread::of);
        let per = |seconds: f64| counts.done as f64 * seconds / f64::from(window.seconds.0);
        let ended = counts.done + counts.forced;
        let mut groups: Vec<_> = groups
            .into_iter()
            .filter(|(_, (counts, _))| *counts != Counts::default())
            .map(|(name, (counts, leads))| Group { name, counts, lead_time: Spread::of(leads) })
            .collect();
        groups.sort_by_key(|group| std::cmp::Reverse(group.counts.done));
        Scorecard {
            per_hour: per(3600.0),
            per_day: per(86_400.0),
            forced_share: (ended > 0).then(|| counts.forced as f64 / ended as f64),
            steps: steps
                .into_iter()
                .map(|(name, (step, dwell))| {
                    (name, StepFigures { dwell: Spread::of(dwell), ..step })
                })
                .collect(),
            cannot_tell: 0,
            ceremony: Vec::new(),
            window,
            counts,
            hours,
            days,
            lead_time,
            work_time,
            wait,
            methods,
            gates,
            checks,
            agents,
            fallbacks,
            by,
            groups,
        }
    }
}
