//! Importing a beads file into an empty board, importing it again, and exporting.

use std::fs;

use serde_json::json;

use crate::lab::{Dir, Lab};
use crate::measure::{Job, compare, medians, report, report_memory};

const IMPORT: &str = "git-board import issues.jsonl";

/// A repository with a file of `cards` tasks. Each has two comments, and every fifth waits for another.
pub fn source(lab: &Lab, name: &str, cards: usize) -> Dir {
    let dir = lab.at(name);
    lab.at("").git(&format!("init -q {name}"));
    dir.git("commit -q --allow-empty -m Begin");
    let record = |n: usize| {
        let at = "2026-03-01T09:00:00Z";
        let id = format!("app-{n}");
        let comment = |k, text| json!({"id": 2 * n + k, "issue_id": id, "author": "ben", "text": format!("{text} in case {n}."), "created_at": at});
        let blocker = |n| json!({"type": "blocks", "issue_id": id, "depends_on_id": format!("app-{n}"), "created_at": at});
        let blockers = Vec::from_iter((n % 5 == 4).then(|| blocker(n - 1)));
        let record = json!({
            "id": id, "title": format!("Report the first error of retry loop {n}"),
            "description": "The loop keeps only its last error, so the log hides the cause. Keep the first as well.",
            "status": if n.is_multiple_of(3) { "closed" } else { "open" }, "priority": n % 5, "issue_type": "task",
            "labels": [format!("area-{}", n % 20)], "created_at": at, "updated_at": at, "dependencies": blockers,
            "comments": [comment(0, "Reproduced"), comment(1, "The timeout matters too")],
        });
        format!("{record}\n")
    };
    fs::write(dir.path.join("issues.jsonl"), (0..cards).map(record).collect::<String>()).unwrap();
    dir
}

/// Removes the board, and its objects, which git would not write twice.
fn empty(dir: &Dir) {
    dir.git("update-ref -d refs/board/main");
    dir.git("prune");
    let _ = fs::remove_dir_all(dir.path.join(".git/board"));
}

pub fn run(lab: &Lab) {
    let [medium, large] =
        [10_000, 100_000].map(|cards| source(lab, &format!("import-{cards}"), cards));
    let [first, tenfold] =
        medians(3, [&medium, &large].map(|dir| Job::new(dir, IMPORT).after(|| empty(dir))));
    assert_eq!(large.json("list --all --limit 1")["total"], 100_000);
    report("`import`, 10,000 cards with two comments each", first);
    compare("`import`, 100,000 cards", tenfold, ("ten times 10,000", first * 10), Some(1.5));
    empty(&large);
    if let Some(megabytes) = Job::new(&large, IMPORT).peak_megabytes() {
        report_memory("`import`, 100,000 cards, peak memory", megabytes, 500.0);
    }
    let [again, export] =
        medians(3, [IMPORT, "git-board export"].map(|line| Job::new(&medium, line)));
    report("`import` again, 10,000 unchanged cards", again);
    report("`export`, 10,000 cards", export);
}
