//! `landed` for 200 branches over 10,000 commits, against reading that history's patches once.

use crate::history::History;
use crate::lab::Lab;
use crate::measure::{Job, compare, medians, report_memory};

const HEADS: usize = 200;
const COMMITS: usize = 10_000;

/// Two commits on a branch that forks from the trunk's tip: each one's mark and files.
fn branch(history: &mut History, n: usize) -> [(usize, Vec<usize>); 2] {
    let mut head = history.tip;
    [(); 2].map(|()| {
        let files = history.change();
        history.reserved.extend(&files);
        head = history.commit(&format!("refs/heads/topic-{n}"), &[head], &files);
        (head, files)
    })
}

/// Of every ten branches, six are squashed, one merged, one rebased, and two never land.
fn history() -> History {
    let mut history = History::new(COMMITS + 2 * HEADS);
    for n in 0..HEADS {
        let mut left = COMMITS / HEADS;
        if n % 10 >= 8 {
            history.aside(|history| drop(branch(history, n)));
        } else {
            let [(_, first), (head, second)] = branch(&mut history, n);
            (0..20).for_each(|_| drop(history.advance()));
            let landings = match n % 10 {
                7 => vec![first, second],
                _ => vec![[first, second].concat()],
            };
            landings.iter().for_each(|files| history.land((n % 10 == 6).then_some(head), files));
            left -= 20 + landings.len();
        }
        history.reserved.clear();
        (0..left).for_each(|_| drop(history.advance()));
    }
    history
}

pub fn run(lab: &Lab) {
    eprintln!("building a history of {COMMITS} commits");
    let repo = lab.bare("landed.git");
    repo.import(&history().stream);
    // Deltas as a host would serve them, which fast-import does not find.
    repo.git("repack -adfq");

    let answers = repo.json("landed");
    let results = answers["results"].as_array().unwrap();
    let count = |verdict| results.iter().filter(|result| result["verdict"] == verdict).count();
    assert_eq!([count("landed"), count("absent")], [160, 40]);

    let heads: String = (0..HEADS).map(|n| format!(" topic-{n}")).collect();
    let landed = || Job::new(&repo, format!("git-board landed{heads}")).exits(1);
    let [ours, git] = medians(5, [landed(), Job::new(&repo, "git log -p main")]);
    compare("`landed`, 200 heads over 10,000 commits", ours, ("`git log -p`", git), Some(0.25));
    if let Some(peak) = landed().peak_megabytes() {
        report_memory("`landed`, peak memory", peak, 300.0);
    }
}
