//! Generated histories: no card is `done` unless all of its work is on the trunk, whatever the
//! order in which stale and fresh clones audit and sync.

use std::fs;

use fastrand::Rng;
use rstest::rstest;

use super::histories::*;
use crate::support::Repo;

const CARDS: usize = 3;
const FILES: [&str; 2] = ["app", "lib"];

/// A card whose commits each change one line that nothing else changes. So reading those lines
/// says whether its work is on a trunk.
struct Task {
    id: String,
    branch: String,
    lines: Vec<(&'static str, String)>,
}

impl Task {
    fn submit(ana: &Repo, n: usize, random: &mut Rng) -> Self {
        let (id, branch) = (ana.id(&format!("start --new {n}")), format!("task{n}"));
        ana.git(&format!("switch -qc {branch} origin/main"));
        let mut lines = Vec::new();
        for commit in 0..random.usize(1..=3) {
            let (file, at) = (FILES[random.usize(..2)], 2 + 3 * (commit * CARDS + n));
            let line = format!("task {n}, commit {commit}");
            edit(ana, file, &format!("{file} {at}"), &line);
            lines.push((file, line));
        }
        ana.board(&format!("done {id}")).ok();
        Self { id, branch, lines }
    }

    fn is_in(&self, work_tree: &Repo) -> bool {
        let text = |file| fs::read_to_string(work_tree.path.join(file)).unwrap();
        self.lines.iter().all(|(file, line)| text(file).contains(line))
    }
}

/// Does something to the trunk and says what. A move that conflicts is abandoned.
fn disturb(ben: &Repo, tasks: &[Task], random: &mut Rng) -> String {
    // Most faults need several moves of one card.
    let Task { branch, lines, .. } = &tasks[random.usize(..2 * CARDS).saturating_sub(CARDS)];
    let commit = format!("{branch}~{}", random.usize(..lines.len()));
    let recent = format!("HEAD~{}", random.usize(..2));
    let commands = match random.usize(..14) {
        0 => format!("merge --no-ff {branch}"),
        1 => format!("merge {commit}"),
        2 | 3 => format!("merge --squash {branch}; commit -m Squashed"),
        4 => format!("cherry-pick HEAD..{branch}"),
        5 => format!("cherry-pick {commit}"),
        6 => format!("merge --no-ff -s ours {commit}"),
        7 => format!("revert -m 1 {recent}"),
        8 => format!("revert -n -m 1 {recent}; commit -m Tidy"),
        9 => format!("revert {commit}"),
        11 => format!("merge --squash {commit}; commit -m Squashed"),
        12 => format!("switch -C side; cherry-pick {commit}; switch main; merge --no-ff side"),
        10 => "reset --hard HEAD~".to_owned(),
        _ => "commit --amend -m Reworded".to_owned(),
    };
    let before = tip(ben);
    let ran = commands.split("; ").all(|args| ben.run(&format!("git {args}")).code == Some(0));
    let is_whole = FILES.iter().all(|file| ben.path.join(file).exists());
    if ran && is_whole && ben.run("git merge-base --is-ancestor start HEAD").code == Some(0) {
        return commands;
    }
    ben.run("git cherry-pick --quit");
    ben.git(&format!("checkout -qf -B main {before}"));
    String::new()
}

/// Runs one of the commands by which a clone catches up. Only an audit may fail: where it
/// flags a card, or does not fetch and finds no board.
fn catch_up(clone: &Repo, command: &str) {
    if !command.contains("audit") {
        clone.run(command).ok();
        return;
    }
    if command.ends_with("audit") && clone.git("for-each-ref refs/board/").is_empty() {
        assert_eq!(clone.refusal("audit"), "no_board");
        return;
    }
    let run = clone.run(&format!("{command} --json"));
    let flags = run.json()["flags"].take();
    let flags = flags.as_array().unwrap_or_else(|| panic!("{run}"));
    let has = |kind: &str| flags.iter().any(|flag| flag["kind"] == kind);
    let expected = if has("disputed") {
        1
    } else if has("cannot_tell") {
        3
    } else {
        0
    };
    run.exits(expected);
}

fn check(project: &Project, seed: u64) {
    let Project { ana, ben, .. } = project;
    let mut random = Rng::with_seed(seed);
    ana.git("config core.hooksPath nowhere");
    let tasks: Vec<_> = (0..CARDS).map(|n| Task::submit(ana, n, &mut random)).collect();
    ana.board("sync").ok();
    ben.git("fetch -q ../ana refs/heads/task*:refs/heads/task*");
    ben.git("tag start");
    let mut clones = vec![ana.clone(), project.runner("ci")];
    let mut story = format!("seed {seed}");
    let assert_sound = |clone: &Repo, story: &str| {
        let cards = clone.json("list --all")["cards"].take();
        for task in tasks.iter().filter(|task| !task.is_in(ben)) {
            let card = cards.as_array().unwrap().iter().find(|card| card["id"] == task.id);
            // A clone that never saw the trunk have the work can only dispute it.
            assert!(
                card.unwrap()["state"] != "done"
                    || clone.card(&task.id)["flag"]["kind"] == "disputed",
                "{} {:?} is done in {:?} after: {story}",
                task.branch,
                task.lines,
                clone.path.file_name(),
            );
        }
    };
    let mut moves_made = 0;
    for round in 0..10 {
        let made = project.push(|ben| disturb(ben, &tasks, &mut random));
        moves_made += usize::from(!made.is_empty());
        story += &format!("\n{made}");
        if round == 5 {
            clones.push(project.runner("late"));
        }
        let clone = &clones[random.usize(..clones.len())];
        let command = ["git fetch", "git-board audit", "git-board audit --fetch", "git-board sync"]
            [random.usize(..4)];
        story += &format!("\n  {:?}: {command}", clone.path.file_name().unwrap());
        catch_up(clone, command);
        if command.ends_with("--fetch") || command.ends_with("sync") {
            assert_sound(clone, &story);
        }
    }
    assert!(moves_made >= 2, "nearly every move was abandoned: {story}");
    random.shuffle(&mut clones);
    for clone in &clones {
        clone.board("sync").ok();
        assert_sound(clone, &story);
    }
    ana.board("sync").ok();
    for task in &tasks {
        let is_done = ana.state(&task.id) == "done";
        assert_eq!(is_done, task.is_in(ben), "{} {:?} after: {story}", task.branch, task.lines);
    }
}

#[rstest]
fn done_means_that_all_of_the_work_is_on_the_trunk(
    project: Project,
    #[values(1, 2, 3, 4, 5, 6, 100, 216)] seed: u64,
) {
    check(&project, seed);
}

#[test]
#[ignore = "needs a few minutes; SEEDS=FROM..TO chooses others"]
fn many_more_seeds() {
    let seeds = std::env::var("SEEDS").unwrap_or("100..200".into());
    let (from, to) = seeds.split_once("..").unwrap();
    let fails =
        |&seed: &u64| std::panic::catch_unwind(|| check(&project::default(), seed)).is_err();
    let failed: Vec<_> = (from.parse().unwrap()..to.parse().unwrap()).filter(fails).collect();
    assert_eq!(failed, [0; 0]);
}
