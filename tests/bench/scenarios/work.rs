//! The runner: beside the shell loop that it replaces, with 50 slow agents, and with nothing to do.

use std::fs;
use std::process::Stdio;
use std::time::{Duration, Instant};

use crate::lab::{Dir, Lab, sized};
use crate::measure::{Job, compare, report_count, report_memory};

const AGENT: &str = "echo \"$$ $(date)\" >file-$$";

/// The loop that a user would write, with the same agent.
const LOOP: &str = r#"while tree=$(git board start --next --worktree); do
    (cd "$tree"; sh -c "$0"; git add -A; git commit -qm Work; git board done && git push origin HEAD && git board land)
    git board prune; git board sync
done; true"#;

pub fn beside_loop(lab: &Lab) {
    let cards = sized(200);
    let work = project(lab, "work", cards);
    let time = Job::new(&work, format!("git-board work --land -- sh -c '{AGENT}'")).time();
    assert_eq!(work.json("")["counts"]["done"], cards);
    let by_loop = project(lab, "loop", cards);
    let line = shlex::try_join(["sh", "-c", LOOP, AGENT]).unwrap();
    let baseline = ("a shell loop with `land` and `prune`", Job::new(&by_loop, line).time());
    assert_eq!(by_loop.json("")["counts"]["done"], cards);
    compare("`work --land`, 200 cards, instant agent and gate", time, baseline, Some(0.5));
}

fn project(lab: &Lab, name: &str, cards: usize) -> Dir {
    let dir = lab.clone(&lab.bare(&format!("{name}.git")), name);
    fs::write(dir.path.join(".board.toml"), "[gates.test]\nrun = 'true'\n").unwrap();
    for command in ["add -A", "commit -qm Policy", "push -q origin main", "board init"] {
        dir.git(command);
    }
    (0..cards).for_each(|n| drop(dir.json(&format!("add 'Card {n}'"))));
    dir.json("sync");
    dir
}

/// The slots' time without an agent, from the first agent's start to the last one's.
pub fn busy(lab: &Lab) {
    let slots = sized(50);
    let dir = project(lab, "busy", slots * 6);
    let agent = format!("date +%s.%N >>\"$HOME/starts\"; sleep 10; {AGENT}");
    let mut job = Job::new(&dir, format!("git-board work --land -j {slots} -- sh -c '{agent}'"));
    let megabytes = job.peak_megabytes();
    let starts = fs::read_to_string(lab.at("starts").path).unwrap();
    let mut starts: Vec<f64> = starts.lines().map(|time| time.parse().unwrap()).collect();
    starts.sort_by(f64::total_cmp);
    let end = starts[starts.len() - 1];
    let worked: f64 = starts.iter().map(|start| (end - start).min(10.0)).sum();
    let idle = 1.0 - worked / ((end - starts[0]) * slots as f64);
    report_count(
        "`work -j 50`, ten-second agents: share of the slots' time with no agent",
        idle,
        0.1,
    );
    megabytes.into_iter().for_each(|peak| report_memory("`work -j 50`", peak, 100.0));
}

/// Linux only. It counts the `git` processes that the runner starts too.
pub fn idle(lab: &Lab) {
    let dir = project(lab, "idle", 0);
    let mut runner = dir.command("git-board work --wait -j 50 -- true");
    let mut runner = runner.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let seconds_of_cpu = || {
        let stat = fs::read_to_string(format!("/proc/{}/stat", runner.id())).ok()?;
        let ticks = stat.split(' ').skip(13).take(4).map(|ticks| ticks.parse::<f64>().unwrap());
        Some(ticks.sum::<f64>() / 100.0)
    };
    std::thread::sleep(Duration::from_secs(2));
    let (before, began) = (seconds_of_cpu(), Instant::now());
    std::thread::sleep(Duration::from_secs(30));
    if let Some((before, after)) = before.zip(seconds_of_cpu()) {
        let share = (after - before) / began.elapsed().as_secs_f64();
        report_count("an idle `work --wait`: share of a core", share, 0.01);
    }
    runner.kill().unwrap();
    runner.wait().unwrap();
}
