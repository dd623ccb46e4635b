//! Picking cards, many writers at once, and a very deep plan.

use std::time::{Duration, Instant};

use super::at_every_size;
use crate::lab::{Dir, Lab};
use crate::measure::{Job, compare, medians, report};

const REV_PARSE: (&str, &str) = ("`git rev-parse HEAD`", "git rev-parse HEAD");
const COMMIT: (&str, &str) = ("`git commit --allow-empty`", "git commit -q --allow-empty -m Empty");

pub fn run(lab: &Lab) {
    next(lab);
    writers(lab);
    chain(lab);
    at_every_size(lab, "`ready`", |_| "git-board ready".into(), REV_PARSE, 2.0);
}

fn next(lab: &Lab) {
    let project = lab.project(10_000);
    project.clone.git("worktree add -q -b picker ../picker origin/main");
    let picker = lab.at("picker");
    picker.git("config board.offline true");
    picker.run("git-board start --next");
    let next =
        Job::new(&picker, "git-board start --next").after(|| drop(picker.run("git-board release")));
    let [next, git] = medians(101, [next, Job::new(&project.plain, COMMIT.1)]);
    compare("local `start --next`, 10,000 cards", next, (COMMIT.0, git), Some(1.0));
    picker.run("git-board release");
    picker.git("config --unset board.offline");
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
    let (mut board, mut git): (Vec<_>, Vec<_>) = (0..5)
        .map(|_| (pace(&project.clone, note, 16, 25), pace(&project.plain, COMMIT.1, 1, 100)))
        .unzip();
    board.sort();
    git.sort();
    let scenario = "16 writers at once, time per `note`, 10,000 cards";
    compare(scenario, board[2], ("a loop of `git commit --allow-empty`", git[2]), Some(0.333));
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
    let jobs = [Job::new(&dir, "git-board ready"), cycle, Job::new(&dir, REV_PARSE.1)];
    let [ready, cycle, git] = medians(11, jobs);
    compare("`ready` on that chain", ready, (REV_PARSE.0, git), Some(2.0));
    report("refusing a cycle through all of it", cycle);
}
