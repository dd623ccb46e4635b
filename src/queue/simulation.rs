//! The planner against a made-up project, whose gate costs nothing to run.

use std::ops::Range;

use super::{Choice, Lander, Planner, Purpose, Tested};
use crate::error::Result;
use crate::model::EventId;
use crate::model::rules::batches::TrackRecord;

#[derive(Default)]
struct Project {
    waiting: Vec<EventId>,
    bad: Vec<EventId>,
    /// The trunk fails until this card has landed.
    fix: Option<EventId>,
    /// The share of runs that fail by chance.
    flakiness: f64,
    /// The runs during which the machine is broken.
    outage: Range<usize>,
    random: fastrand::Rng,
    batch: Vec<EventId>,
    /// The size of the prefix that the last run passed.
    passed: Option<usize>,
    runs: usize,
    landed: Vec<EventId>,
    blamed: Vec<EventId>,
}

impl Project {
    /// `bad` of the cards, at random, fail the gate.
    fn new(seed: u64, cards: usize, bad: usize) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let waiting: Vec<EventId> =
            (0..cards).map(|n| format!("{n:016}").try_into().unwrap()).collect();
        let mut bad = random.choose_multiple(waiting.iter().cloned(), bad);
        bad.sort();
        Self { waiting, bad, random, ..Self::default() }
    }

    fn drain(mut self) -> Self {
        let mut planner = Planner::default();
        let mut record = TrackRecord::default();
        while planner.advance(&mut self, &mut record).unwrap() {
            record = record.faded();
        }
        self.blamed.sort();
        self
    }

    fn passes(&mut self, count: usize) -> bool {
        self.runs += 1;
        let has = |card| self.batch[..count].contains(card) || self.landed.contains(card);
        let is_sound = !self.bad.iter().any(has) && self.fix.as_ref().is_none_or(has);
        is_sound && !self.outage.contains(&self.runs) && self.random.f64() >= self.flakiness
    }

    fn wrongly_blamed(&self) -> usize {
        self.blamed.iter().filter(|card| !self.bad.contains(card)).count()
    }
}

impl Lander for Project {
    fn merge(&mut self, choice: Choice<'_>) -> Result<Vec<EventId>> {
        let (size, except) = match choice {
            Choice::Batch { size, except } => (size, except),
            Choice::Mend { tried } => (1, tried),
            Choice::Alone(card) => {
                self.batch = vec![card.clone()];
                return Ok(self.batch.clone());
            }
        };
        let others = self.waiting.iter().filter(|card| !except.contains(card));
        self.batch = others.take(size).cloned().collect();
        Ok(self.batch.clone())
    }

    fn test(&mut self, count: usize, purpose: Purpose<'_>) -> Result<Tested> {
        self.passed = self.passes(count).then_some(count);
        if self.passed.is_some() {
            return Ok(Tested::Passed(vec!["test".into()]));
        }
        if let Purpose::Blame(_) = purpose {
            self.blamed.extend(self.waiting.extract_if(.., |card| *card == self.batch[0]));
        }
        Ok(Tested::Failed("test".into()))
    }

    fn land(&mut self, count: usize) -> Result<bool> {
        assert_eq!(self.passed, Some(count), "the trunk moved to a tree that did not pass");
        self.landed.extend(self.waiting.extract_if(.., |card| self.batch[..count].contains(card)));
        Ok(true)
    }

    fn test_trunk(&mut self, _: &str) -> Result<bool> {
        Ok(self.passes(0))
    }
}

#[test]
fn sound_cards_land_in_few_runs() {
    let project = Project::new(0, 200, 0).drain();
    assert_eq!((project.landed.len(), project.runs), (200, 6));
}

#[test]
#[expect(clippy::print_stdout, reason = "`--nocapture` shows the figures that the book gives")]
fn with_one_card_in_twenty_bad_each_is_named_in_few_runs() {
    let mut runs = Vec::new();
    for seed in 0..500 {
        let project = Project::new(seed, 200, 10).drain();
        assert_eq!(project.blamed, project.bad, "seed {seed}");
        assert_eq!(project.landed.len(), 190, "seed {seed}");
        runs.push(project.runs);
    }
    runs.sort();
    println!("runs for 200 cards: median {}, 95% {}, most {}", runs[250], runs[475], runs[499]);
    assert!(runs[475] <= 76, "{runs:?}");
}

#[test]
#[expect(clippy::print_stdout, reason = "`--nocapture` shows the figures that the book gives")]
fn chance_failures_send_back_under_one_sound_card_in_a_thousand() {
    for (cards, bad, seeds) in [(200, 10, 500), (200, 0, 500), (20, 1, 5000), (1, 0, 100_000)] {
        let mut wrongly_blamed = 0;
        for seed in 0..seeds {
            let project = Project { flakiness: 0.05, ..Project::new(seed, cards, bad) }.drain();
            assert!(project.landed.iter().all(|card| !project.bad.contains(card)));
            wrongly_blamed += project.wrongly_blamed();
        }
        let sound = (cards - bad) * seeds as usize;
        println!("{cards} cards, {bad} bad: {wrongly_blamed} of {sound} sound ones sent back");
        assert!(wrongly_blamed * 1000 <= sound, "{wrongly_blamed} of {sound}");
    }
}

#[test]
fn a_machine_that_breaks_for_a_while_or_for_good_blames_nobody() {
    for (seed, begins) in (1..40).enumerate() {
        for length in [3, 10, 100_000] {
            let outage = begins..begins + length;
            let project = Project { outage, ..Project::new(seed as u64, 100, 5) }.drain();
            assert_eq!(project.wrongly_blamed(), 0, "{:?}", project.outage);
        }
    }
}

#[test]
fn on_a_red_trunk_the_fix_lands_first_and_then_the_rest() {
    let mut project = Project::new(1, 30, 0);
    project.fix = Some(project.waiting[25].clone());
    let project = project.drain();
    assert_eq!(project.landed.first(), project.fix.as_ref());
    assert_eq!((project.landed.len(), project.blamed.len()), (30, 0));
}
