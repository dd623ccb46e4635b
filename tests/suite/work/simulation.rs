//! Runners in several clones, with agents that misbehave, judged by what the remote has in the end.
//!
//! `GIT_BOARD_WORK=SLOTS,CLONES,CARDS,SEED` sets its size. The seed fixes the plan and each try's
//! fate; the system's scheduler decides the races.
#![allow(clippy::print_stdout)]

use std::collections::BTreeMap;
use std::fs::File;
use std::time::{Duration, Instant};

use rstest::rstest;

use super::steps::*;
use crate::spine::steps::{store, stored_cards};
use crate::support::{Repo, Team, team};

/// Each card's title lists what its agent does at each try. After the last, it does the work.
const AGENT: &str = r#"
echo $$ >>~/pids
fate=$(git-board show | head -n 1 | cut -d ' ' -f $((try + 3)))
echo ${fate:-works} >>~/fates
work() { mkdir -p work; echo "The work for $GIT_BOARD_CARD" >work/$GIT_BOARD_CARD; rm -f $GIT_BOARD_CARD.txt half-*; }
if grep -qs '^<<<<<<<' shared; then grep -v '^[<=>]' shared >merged; mv merged shared; fi
case $fate in
lies) echo 'Done, and all tests pass'; git-board done ;;
fails) work; echo bad >$GIT_BOARD_CARD.txt ;;
hangs) perl -e 'setpgrp; sleep 600' & echo $! >>~/pids; wait ;;
dies) echo half >half-$GIT_BOARD_CARD; kill -KILL $$ ;;
asks) git-board ask 'Which way?' ;;
collides) work; echo $GIT_BOARD_CARD >>shared ;;
is-limited) echo '{"board": {"retry_after": 2}}' ;;
*) work ;;
esac"#;

const FATES: [&str; 7] = ["lies", "fails", "hangs", "dies", "asks", "collides", "is-limited"];

fn plan(repo: &Repo, cards: usize, random: &mut fastrand::Rng) {
    let mut ids: Vec<String> = Vec::new();
    for n in 0..cards {
        let mut title = format!("Card {n}");
        // The first cards have one fate each, so that a small run has them all.
        let mut fate = FATES.get(n).copied();
        while let Some(next) = fate.take().or(random.choice(FATES).filter(|_| random.u8(..5) == 0))
        {
            title += &format!(" {next}");
        }
        let blocker = random.choice(&ids).filter(|_| random.u8(..5) == 0);
        let after = blocker.map_or(String::new(), |id| format!("--after {id}"));
        ids.push(repo.id(&format!("add '{title}' {after}")));
    }
}

/// Runs `work` to its end. It is killed `kills` times on the way, each after some more agents have run.
/// Returns how many of those kills met a runner that was still running.
fn run(clone: &Repo, command: &str, kills: usize, runs_between_kills: usize) -> usize {
    let mut killed = 0;
    let runs = || read(clone, "runs").lines().count();
    for kills_left in (0..=kills).rev() {
        let log = File::options()
            .append(true)
            .create(true)
            .open(clone.path.with_extension("log"))
            .unwrap();
        let mut runner = clone.command("git-board");
        runner.args(shlex::split(command).unwrap()).stdout(log.try_clone().unwrap()).stderr(log);
        let mut runner = runner.spawn().unwrap();
        let doom = runs() + runs_between_kills;
        while kills_left > 0 && runs() < doom && runner.try_wait().unwrap().is_none() {
            std::thread::sleep(Duration::from_millis(37));
        }
        if kills_left > 0 {
            runner.kill().unwrap();
        }
        let code = runner.wait().unwrap().code();
        let log = std::fs::read_to_string(clone.path.with_extension("log")).unwrap();
        assert!(code == Some(0) || code.is_none() && kills_left > 0, "{log}");
        killed += usize::from(code.is_none());
    }
    killed
}

#[rstest]
fn every_card_ends_done_or_in_front_of_a_person(team: Team) {
    let size = std::env::var("GIT_BOARD_WORK").unwrap_or("4,2,12,1".into());
    let size: Vec<usize> = size.split(',').map(|number| number.parse().unwrap()).collect();
    let [slots, clones, cards, seed] = size[..] else { panic!("give four numbers") };
    let began = Instant::now();
    let ana = in_real_time(&team.ana);
    ana.write("shared", "Everybody adds a line\n");
    ana.commit(".board.toml", POLICY);
    ana.git("push -q");
    plan(&ana, cards, &mut fastrand::Rng::with_seed(seed as u64));
    ana.board("sync").ok();
    let clones: Vec<_> = (0..clones)
        .map(|n| in_real_time(&team.remote.clone_as(&format!("clone-{n}"), "")))
        .collect();
    let stall = 3 + slots / 2;
    let command = format!(
        "work -j {} --land --reviewer 'echo pass' --stall {stall}s {}",
        slots / clones.len(),
        agent(&ana, AGENT)
    );
    clones.iter().for_each(|clone| drop(clone.board("init").ok()));
    let killed: usize = std::thread::scope(|scope| {
        let command = &command;
        let start = |(n, clone)| scope.spawn(move || run(clone, command, 2, cards / 4 + n));
        let runners: Vec<_> = clones.iter().enumerate().map(start).collect();
        runners.into_iter().map(|runner| runner.join().unwrap()).sum()
    });
    assert!(killed > 0);
    // A runner leaves when nothing is ready, which may be before another has unblocked a card.
    clones.iter().for_each(|clone| _ = run(clone, &command, 0, 0));

    assert_eq!(survivors(&ana), [""; 0]);
    ana.board("sync").ok();
    ana.board("verify").ok();
    let files = team.remote.git("ls-tree -r --name-only main");
    assert!(!files.contains(".txt"), "work that fails the gate has landed");
    assert!(!files.contains("half-"), "a dead agent's work has landed");
    let inbox = ana.json("--limit 0").to_string();
    let mut ends = BTreeMap::new();
    let all = stored_cards(&store(&ana));
    for card in &all {
        let shown = ana.card(card.id.as_str());
        let is_done = shown["state"] == "done";
        assert_eq!(is_done, files.contains(&format!("work/{}", card.id)), "{shown}");
        let is_blocked = shown["blockers"].as_array().is_some_and(|blockers| !blockers.is_empty());
        let is_shown = shown["next"] == "person" && inbox.contains(card.id.as_str());
        assert!(is_done || is_blocked || is_shown, "{shown}");
        *ends
            .entry(if is_done {
                "done"
            } else if is_blocked {
                "blocked"
            } else {
                "with a person"
            })
            .or_insert(0) += 1;
    }
    let merges = team.remote.git("log --first-parent --merges --format=%h main").lines().count();
    assert_eq!(merges, ends["done"]);
    let mut fates = BTreeMap::new();
    read(&ana, "fates").lines().for_each(|fate| *fates.entry(fate.to_owned()).or_insert(0) += 1);
    println!("{ends:?} after {fates:?} and {killed} kills, in {:?}", began.elapsed());
}
