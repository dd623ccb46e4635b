//! What CI and cloud agents start from: a new clone of a fleet's board after a year.

use std::fs;

use crate::board::generate_for_fleet;
use crate::lab::{Dir, Lab, sized};
use crate::measure::{Job, compare, medians, report, report_memory};

/// About 300 a day, which make 660,000 commits.
const CARDS: usize = 101_300;
const FETCHED: &str = "refs/board-remotes/origin/main";

/// Leaves the clone as it was when it had fetched the board and not yet read it.
fn forget_board(clone: &Dir) {
    clone.git("update-ref -d refs/board/main");
    fs::remove_dir_all(clone.path.join(".git/board")).unwrap();
}

pub fn run(lab: &Lab) {
    let cards = sized(CARDS);
    let generate = |remote: &Dir| generate_for_fleet(remote, cards);
    let generated = lab.generated(&format!("{cards}-cards-of-a-fleet"), "year", generate);
    let clone = generated.clone_to(lab.at("new-clone"));
    let init = Job::new(&clone, "git-board init").time();

    let count = format!("git rev-list --count {FETCHED}");
    let board = format!("a board of {} commits", clone.run(&count));
    let read = || Job::new(&clone, "git-board list").after(|| forget_board(&clone));
    let [first, count] = medians(3, [read(), Job::new(&clone, count)]);
    compare(&format!("first read of {board}"), first, ("`git rev-list --count`", count), Some(3.0));
    if let Some(peak) = read().peak_megabytes() {
        report_memory("the same, peak memory", peak, 300.0);
    }
    assert_eq!(clone.json("")["counts"]["done"], cards);
    report("the next read", medians(11, [Job::new(&clone, "git-board list")])[0]);
    report("`init`, which also fetches that board, one run", init);
}
