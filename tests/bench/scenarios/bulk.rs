//! Work that grows with the board, and the memory that commands need.

use super::REV_PARSE;
use crate::lab::{Lab, sized};
use crate::measure::{Job, compare, medians, report, report_memory};

const GIT: &str = "`git rev-parse HEAD`";

pub fn run(lab: &Lab) {
    let project = lab.project(10_000);
    let (clone, all) = (&project.clone, "git-board list --json --limit 0");
    let [json, git] = medians(31, [all, REV_PARSE].map(|line| Job::new(clone, line)));
    compare("all 4,000 open cards as JSON", json, (GIT, git), Some(8.0));

    // The first search after many events also digests them.
    clone.json("search invoice");
    let everyday = ["", "show", "ready", "prime", "search invoice", "note Measured"];
    let peaks = everyday.map(|args| Job::new(clone, format!("git-board {args}")).peak_megabytes());
    let peaks = [
        ("the same, peak memory", Job::new(clone, all).peak_megabytes()),
        ("everyday commands, peak memory", peaks.into_iter().flatten().reduce(f64::max)),
    ];
    for (name, peak) in peaks {
        peak.into_iter().for_each(|peak| report_memory(name, peak, 20.0));
    }

    let forget = || {
        let files = clone.path.join(".git/board/main").read_dir().unwrap();
        let mut paths = files.map(|file| file.unwrap().path());
        let index = paths.find(|path| path.extension().is_some_and(|end| end == "sqlite"));
        std::fs::remove_file(index.unwrap()).unwrap();
    };
    let count = Job::new(clone, "git rev-list --count refs/board/main");
    let [first, count] = medians(5, [Job::new(clone, "git-board list").after(forget), count]);
    compare(
        "first read, with no index, 10,000 cards",
        first,
        ("`git rev-list --count`", count),
        Some(3.0),
    );
    report(
        "first `search` after that, one run",
        Job::new(clone, "git-board search invoice").time(),
    );
    for (size, project) in [("10,000", &project), ("100,000", &lab.project(100_000))] {
        report(&format!("`init` in a new clone, {size} cards, one run"), project.init);
        report(&format!("first `sync` in that clone, {size} cards, one run"), project.sync);
    }
    let verify = Job::new(clone, "git-board verify");
    report("`verify` of 5,500 confirmations, 10,000 cards", medians(3, [verify])[0]);
    let file = Job::new(clone, "git-board web --out ../board.html");
    report("`web --out`, 10,000 cards", medians(11, [file])[0]);
    scorecard(lab);
}

/// The generated board has a landing every minute, so its last week holds 10,080 or so.
fn scorecard(lab: &Lab) {
    let project = lab.project(100_000);
    let until = project.clone.git("log -1 --format=%cI origin/main");
    let week = format!("stats --since 7d --until {until}");
    let first = Job::new(&project.clone, format!("git-board {week}")).time();
    assert!(project.clone.json(&week)["done"].as_u64() > Some(sized(10_000) as u64));
    let lines =
        [format!("git-board {week}"), format!("git-board {week} --by label"), REV_PARSE.into()];
    let [stats, by_label, git] = medians(101, lines.map(|line| Job::new(&project.clone, line)));
    compare("`stats` of a week, 100,000 cards", stats, (GIT, git), Some(10.0));
    compare("`stats --by label` of that week", by_label, (GIT, git), None);
    report("first `stats` in that clone, one run", first);
}
