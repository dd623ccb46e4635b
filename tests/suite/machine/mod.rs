//! Random commands by several actors, in several worktrees of two clones, beside a small model.
//!
//! `plan` draws the commands from a seed and asks `model` how each should end. `driver` runs them with
//! the real program and real git. No command may abort or stall, each must end as predicted, and every
//! card must then have the predicted state and owner.
//!
//! `MACHINE_SEEDS=FROM..TO` in the environment runs those seeds in place of the usual ones.

mod commands;
mod driver;
mod model;
mod plan;

use std::collections::BTreeSet;

use model::{Outcome, Rule, State};
use plan::Plan;

/// Chosen to reach all the [`goals`] between them.
const USUAL_SEEDS: &[u64] = &[1755, 441, 1905, 595];

#[test]
fn the_program_does_what_the_model_predicts() {
    let seeds = match std::env::var("MACHINE_SEEDS") {
        Ok(range) => {
            let (from, to) = range.split_once("..").expect("MACHINE_SEEDS should be FROM..TO");
            (from.parse().unwrap()..to.parse().unwrap()).collect()
        }
        Err(_) => USUAL_SEEDS.to_vec(),
    };
    let mut failed = Vec::new();
    for seed in seeds {
        if let Err(report) = driver::run(&Plan::new(seed)) {
            eprintln!("{report}\n");
            failed.push(seed);
        }
    }
    assert!(failed.is_empty(), "these seeds failed, as shown above: {failed:?}");
}

/// Something that the usual seeds must reach between them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Goal {
    State(State),
    Outcome(Outcome),
    Rule(Rule),
}

fn goals() -> BTreeSet<Goal> {
    let refusals = [
        "blocked",
        "claimed",
        "no_work",
        "nothing_left",
        "nothing_ready",
        "own_review",
        "policy",
        "stale_base",
        "verdict",
        "wrong_state",
    ];
    let verdicts = ["PASS", "PASS-pending-gate", "FAIL", "NONE"];
    let mut goals = BTreeSet::from(State::ALL.map(Goal::State));
    goals.extend(refusals.map(Outcome::Refused).map(Goal::Outcome));
    goals.extend(verdicts.map(Outcome::Verdict).map(Goal::Outcome));
    goals.extend(Rule::ALL.map(Goal::Rule));
    goals
}

fn reached_by(seed: u64) -> BTreeSet<Goal> {
    let mut reached = BTreeSet::new();
    for step in Plan::new(seed).steps {
        reached.insert(Goal::Outcome(step.outcome));
        reached.extend(step.after.cards.iter().map(|card| Goal::State(card.shown().0)));
        reached.extend(step.after.rules_used.into_iter().map(Goal::Rule));
    }
    reached
}

/// The test above holds the program to every step of these plans, so it reaches whatever they do.
#[test]
fn the_usual_seeds_reach_every_state_refusal_and_rule() {
    let reached = USUAL_SEEDS.iter().copied().flat_map(reached_by).collect();
    let missed = &goals() - &reached;
    assert!(missed.is_empty(), "never reached: {missed:?}\ntry the seeds {:?}", suggest_seeds());
}

/// A few seeds that reach the goals. Any change to the model or the plan changes what a seed does.
fn suggest_seeds() -> Vec<u64> {
    let candidates: Vec<_> = (0..2000).map(|seed| (seed, reached_by(seed))).collect();
    let (mut missed, mut seeds) = (goals(), Vec::new());
    while let Some((seed, reached)) = candidates
        .iter()
        .filter(|(_, reached)| !reached.is_disjoint(&missed))
        .max_by_key(|(_, reached)| reached.intersection(&missed).count())
    {
        seeds.push(*seed);
        missed = &missed - reached;
    }
    seeds
}
