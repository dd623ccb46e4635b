//! Adding facts up.

use std::collections::{BTreeMap, HashMap};

use super::fact::{Fact, Kind};
use super::{Bucket, By, Check, Counts, Fallbacks, Gate, Group, Scorecard, Spread, Step, Window};
use crate::error::Result;
use crate::model::{Method, Seconds};
use crate::store::View;

pub struct Tally {
    window: Window,
    by: Option<By>,
    labels: HashMap<u32, Vec<String>>,
    hours: Vec<Bucket>,
    days: Vec<Bucket>,
    sums: Sums,
}

#[derive(Default)]
struct Sums {
    counts: Counts,
    spans: [Vec<Seconds>; 3],
    methods: BTreeMap<String, usize>,
    steps: BTreeMap<String, (Step, Vec<Seconds>)>,
    gates: BTreeMap<String, Gate>,
    checks: BTreeMap<String, Check>,
    fallbacks: Fallbacks,
    groups: BTreeMap<String, (Counts, Vec<Seconds>)>,
}

fn update<T: Default>(map: &mut BTreeMap<String, T>, name: &str, change: impl FnOnce(&mut T)) {
    match map.get_mut(name) {
        Some(known) => change(known),
        None => change(map.entry(name.to_owned()).or_default()),
    }
}

impl Counts {
    fn add(&mut self, kind: Kind) {
        *match kind {
            Kind::Done => &mut self.done,
            Kind::Forced => &mut self.forced,
            Kind::NoCode => &mut self.no_code,
            Kind::Ticked => &mut self.ticked,
            Kind::Dropped => &mut self.dropped,
            Kind::Reverted => &mut self.reverts,
            Kind::Started => &mut self.tries,
            Kind::FailedTry => &mut self.failed_tries,
            Kind::Held => &mut self.holds,
            Kind::Submitted => &mut self.submissions,
            Kind::GateFailed => &mut self.gate_failures,
            Kind::Finding => &mut self.findings,
            _ => return,
        } += 1;
    }
}

impl Tally {
    pub fn new(view: &View<'_>, window: &Window, by: Option<By>) -> Result<Self> {
        let mut labels = HashMap::<_, Vec<_>>::new();
        if by == Some(By::Label) {
            for (card, label) in view.labelled()? {
                labels.entry(card).or_default().push(label);
            }
        }
        let (hours, days) = (window.hours(), window.days());
        Ok(Self { window: window.clone(), by, labels, hours, days, sums: Sums::default() })
    }

    pub fn add(&mut self, Fact { kind, at, card, actor, name, spans }: Fact<'_>) {
        let sums = &mut self.sums;
        sums.counts.add(kind);
        match kind {
            Kind::Done => {
                for buckets in [&mut self.hours, &mut self.days] {
                    let begun = buckets.partition_point(|bucket| bucket.start <= at);
                    buckets[..begun].last_mut().into_iter().for_each(|bucket| bucket.done += 1);
                }
                sums.spans.iter_mut().zip(spans).for_each(|(all, span)| all.extend(span));
                update(&mut sums.methods, name, |count| *count += 1);
                let by_forge = [Method::Forge, Method::Amended].map(Method::as_str);
                sums.fallbacks.forge += usize::from(by_forge.contains(&name));
            }
            Kind::Unchecked => sums.fallbacks.unchecked += 1,
            Kind::Told => sums.fallbacks.told += 1,
            Kind::GatePassed => update(&mut sums.gates, name, |gate| gate.passed += 1),
            Kind::GateFailed => update(&mut sums.gates, name, |gate| gate.failed += 1),
            Kind::GateOverridden => update(&mut sums.gates, name, |gate| gate.overridden += 1),
            Kind::StepPassed | Kind::StepForced => {
                update(&mut sums.steps, name, |(step, dwell)| {
                    *if kind == Kind::StepForced { &mut step.forced } else { &mut step.passed } +=
                        1;
                    dwell.extend(spans[0]);
                })
            }
            Kind::Finding => update(&mut sums.checks, name, |check| check.findings += 1),
            Kind::Waived => update(&mut sums.checks, name, |check| check.waived += 1),
            Kind::FalseAlarm => update(&mut sums.checks, name, |check| check.false_alarms += 1),
            _ => {}
        }
        let mut group = |name: &str| {
            update(&mut sums.groups, name, |(counts, leads)| {
                counts.add(kind);
                leads.extend(spans[0].filter(|_| kind == Kind::Done));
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
        let Sums { counts, spans, methods, steps, gates, checks, fallbacks, groups } = sums;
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
                .map(|(name, (step, dwell))| (name, Step { dwell: Spread::of(dwell), ..step }))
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
            fallbacks,
            by,
            groups,
        }
    }
}
