//! Reading the board, against the cheapest thing that git does.

use super::at_every_size;
use crate::lab::Lab;
use crate::measure::{Job, compare, medians, report, report_memory};

const GIT: (&str, &str) = ("`git rev-parse HEAD`", "git rev-parse HEAD");

pub fn run(lab: &Lab) {
    at_every_size(lab, "`show`", |project| format!("git-board show {}", project.done), GIT, 2.0);
    at_every_size(lab, "`list`", |_| "git-board list".into(), GIT, 2.0);
    at_every_size(lab, "status", |_| "git-board".into(), GIT, 2.0);

    let project = lab.project(10_000);
    let lines = [
        "git-board show".into(),
        "git-board search invoice deadline".into(),
        format!("git board show {}", project.done),
        "git board list".into(),
        "git board".into(),
        GIT.1.to_owned(),
    ];
    let [held, search, show, list, status, git] =
        medians(101, lines.map(|line| Job::new(&project.clone, line)));
    compare("`show` of the card in hand, 10,000 cards", held, (GIT.0, git), Some(2.0));
    compare("`search`, 10,000 cards", search, (GIT.0, git), Some(3.0));
    for (name, time) in [("`show`", show), ("`list`", list), ("status", status)] {
        compare(&format!("{name} through `git board`, 10,000 cards"), time, (GIT.0, git), None);
    }
    let [json, git] = medians(
        31,
        ["git-board list --json --limit 0", GIT.1].map(|line| Job::new(&project.clone, line)),
    );
    compare("all 4,000 open cards as JSON", json, (GIT.0, git), Some(8.0));
    if let Some(peak) = Job::new(&project.clone, "git-board list --json --limit 0").peak_megabytes()
    {
        report_memory("the same, peak memory", peak, 20.0);
    }

    let forget =
        || std::fs::remove_file(project.clone.path.join(".git/board/main/index-1.sqlite")).unwrap();
    let count = Job::new(&project.clone, "git rev-list --count refs/board/main");
    let [first, count] =
        medians(5, [Job::new(&project.clone, "git-board list").after(forget), count]);
    compare(
        "first read, with no index, 10,000 cards",
        first,
        ("`git rev-list --count`", count),
        Some(3.0),
    );

    for (size, project) in [("10,000", project), ("100,000", lab.project(100_000))] {
        report(&format!("`init` in a new clone, {size} cards, one run"), project.init);
        if let Some(sync) = project.sync {
            report(&format!("first `sync` in that clone, {size} cards, one run"), sync);
        }
    }
}
