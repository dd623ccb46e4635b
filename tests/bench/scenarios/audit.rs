//! An audit costs what is new, whatever the size of the board or of history.

use crate::history::History;
use crate::lab::{Dir, Lab};
use crate::measure::{Job, compare, medians};

const ROUNDS: usize = 31;
const NEW: usize = 5;

/// A clone with ten submitted cards, whose trunk has `commits` commits, and the tips yet to come.
fn clone_with_future(lab: &Lab, commits: usize) -> (Dir, Vec<String>) {
    let remote = lab.bare(&format!("audit-{commits}.git"));
    let total = commits + NEW * (ROUNDS + 1);
    let mut history = History::new(total);
    (1..total).for_each(|_| drop(history.advance()));
    let marks = remote.import(&history.stream);
    remote.git("repack -adfq");
    let mut tips = marks.into_iter().skip(commits - 1).step_by(NEW);
    let clone = lab.clone(&remote, &format!("audit-{commits}"));
    move_trunk(&clone, &tips.next().unwrap());
    clone.git("reset -q --hard origin/main");
    clone.submit_cards();
    (clone, tips.collect())
}

/// Does what a fetch would.
fn move_trunk(clone: &Dir, tip: &str) {
    clone.git(&format!("update-ref refs/remotes/origin/main {tip}"));
}

pub fn run(lab: &Lab) {
    let clones = [100, 10_000].map(|commits| clone_with_future(lab, commits));
    let jobs = clones.each_ref().map(|(clone, tips)| {
        let mut tips = tips.iter();
        Job::new(clone, "git-board audit").after(move || move_trunk(clone, tips.next().unwrap()))
    });
    let [short, long] = medians(ROUNDS, jobs);
    compare("`audit` of 5 commits after 10,000", long, ("after 100", short), Some(1.5));
}
