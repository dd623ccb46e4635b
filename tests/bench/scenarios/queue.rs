//! The merge queue: how often it runs the gate for 200 waiting cards, and what else it costs.

use std::fs;
use std::time::Instant;

use crate::lab::{Lab, sized};
use crate::measure::{report, report_count};

const CARDS: usize = 200;

/// In the queue it counts its runs, and fails if there is a file called `bad`-something.
const POLICY: &str = "[gates.test]\n\
    run = 'test -n \"$SUBMITTING\" || { echo >>\"$HOME/gate-runs\"; ! ls | grep ^bad; }'\n";

pub fn run(lab: &Lab) {
    drain(lab, 0, 0.1);
    drain(lab, sized(CARDS / 20), 0.38);
}

fn drain(lab: &Lab, bad: usize, most_runs_a_card: f64) {
    let cards = sized(CARDS);
    let dir = lab.clone(&lab.bare(&format!("queue-{bad}.git")), &format!("queue-{bad}"));
    fs::write(dir.path.join(".board.toml"), POLICY).unwrap();
    for command in ["add -A", "commit -qm Policy", "push -q origin main", "board sync"] {
        dir.git(command);
    }
    let bad_cards = fastrand::Rng::with_seed(1).choose_multiple(0..cards, bad);
    for n in 0..cards {
        let name = format!("{}-{n}", if bad_cards.contains(&n) { "bad" } else { "good" });
        let worktree = dir.cd(dir.run(&format!("git-board start --new {name} --worktree")));
        fs::write(worktree.path.join(&name), &name).unwrap();
        worktree.git("add -A");
        worktree.git("commit -qm Work");
        worktree.run("env SUBMITTING=1 git-board done");
    }

    let log = lab.at("gate-runs").path;
    fs::write(&log, "").unwrap();
    let began = Instant::now();
    let output = dir.command("git-board --json land --all").output().unwrap();
    let time = began.elapsed();
    let landings: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    let counts = ["cards", "refused"].map(|key| landings[key].as_array().unwrap().len());
    assert_eq!(counts, [cards - bad, bad]);

    let scenario = format!("`land --all` of {cards} cards, {bad} bad");
    let runs = fs::read(&log).unwrap().len() as f64 / cards as f64;
    report_count(&format!("{scenario}: gate runs a card"), runs, most_runs_a_card);
    report(&format!("{scenario}: time a card, with an instant gate"), time / cards as u32);
}
