//! Many writers at once, and a very deep plan.

use std::time::{Duration, Instant};

use super::{COMMIT, REV_PARSE};
use crate::lab::{Dir, Lab};
use crate::measure::{Job, compare, median, medians, report};

pub fn run(lab: &Lab) {
    writers(lab);
    chain(lab);
}

/// The time for each command, when `loops` loops run it side by side. Every run must succeed.
fn pace(dir: &Dir, line: &str, loops: u32, runs: u32) -> Duration {
    let began = Instant::now();
    std::thread::scope(|scope| {
        for _ in 0..loops {
            scope.spawn(|| (0..runs).map(|_| Job::new(dir, line).time()).sum::<Duration>());
        }
    });
    began.elapsed() / (loops * runs)
}

fn writers(lab: &Lab) {
    let project = lab.project(10_000);
    let note = "git-board note 'One of many'";
    let (board, git): (Vec<_>, Vec<_>) = (0..5)
        .map(|_| (pace(&project.clone, note, 16, 25), pace(&project.plain, COMMIT, 1, 100)))
        .unzip();
    let scenario = "16 writers at once, time per `note`, 10,000 cards";
    compare(
        scenario,
        median(board),
        ("a loop of `git commit --allow-empty`", median(git)),
        Some(0.333),
    );
}

fn chain(lab: &Lab) {
    lab.at("").git("init -q chain");
    let dir = lab.at("chain");
    dir.git("commit -q --allow-empty -m Root");
    let steps: String = (0..10_000).map(|n| format!("1. [ ] Step {n}\n")).collect();
    std::fs::write(dir.path.join("plan.md"), steps).unwrap();
    report("`plan`, a chain 10,000 deep, one run", Job::new(&dir, "git-board plan plan.md").time());
    let cards = dir.json("plan plan.md")["cards"].take();
    let [first, last] = [0, 9999].map(|n| cards[n]["id"].as_str().unwrap());
    let cycle = Job::new(&dir, format!("git-board edit {first} --after {last}")).exits(1);
    let jobs = [Job::new(&dir, "git-board ready"), cycle, Job::new(&dir, REV_PARSE)];
    let [ready, cycle, git] = medians(11, jobs);
    compare("`ready` on that chain", ready, ("`git rev-parse HEAD`", git), Some(2.0));
    report("refusing a cycle through all of it", cycle);
}
