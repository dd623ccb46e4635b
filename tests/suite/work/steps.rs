//! A project for the runner, and ways to start it and to watch it.

use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use rstest::fixture;
use serde_json::Value;

use crate::proof::steps::script;
use crate::support::{Repo, Run, repo};

/// The gate fails, and prints the line, if any `.txt` file has "bad" in it.
pub const POLICY: &str = "[gates.test]\nrun = '! grep -s bad *.txt'\n";

/// An agent that leaves a sound file uncommitted.
pub const SOUND: &str = "echo \"The work for $GIT_BOARD_CARD\" >$GIT_BOARD_CARD.txt";

/// The runner is one long process, so it needs the real clock and fresh ids.
pub fn in_real_time(repo: &Repo) -> Repo {
    let unset =
        ["GIT_BOARD_TEST_NOW", "GIT_BOARD_TEST_SEED", "GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"];
    unset.iter().fold(repo.clone(), |repo, name| repo.with_env(name, ""))
}

#[fixture]
pub fn project(repo: Repo) -> Repo {
    let repo = in_real_time(&repo);
    repo.commit("app.txt", "good\n");
    repo.commit(".board.toml", POLICY);
    repo
}

/// Writes an agent that keeps its brief in `~/brief`, logs its card in `~/runs`, and then runs `body`.
/// `$try` counts its runs on that card. Returns the end of the runner's command line.
pub fn agent(repo: &Repo, body: &str) -> String {
    let text = format!(
        "#!/bin/sh\ncat >~/brief\necho $GIT_BOARD_CARD >>~/runs\ntry=$(grep -c $GIT_BOARD_CARD ~/runs)\n{body}\n"
    );
    let path = repo.world.root().join("home/agent");
    script(repo, path.to_str().unwrap(), &text);
    format!("-- {}", path.display())
}

/// The summary of a run that must succeed.
#[track_caller]
pub fn work(repo: &Repo, options: &str, body: &str) -> Value {
    repo.json(&format!("work {options} {}", agent(repo, body)))
}

pub fn spawn(repo: &Repo, args: &str) -> Child {
    let mut command = repo.command("git-board");
    command.args(shlex::split(args).unwrap()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command.spawn().unwrap()
}

pub fn finish(repo: &Repo, child: Child) -> Run {
    Run::new(&repo.world, "git-board", &child.wait_with_output().unwrap())
}

pub fn signal(repo: &Repo, child: &Child, name: &str) {
    repo.run(&format!("sh -c 'kill -{name} {}'", child.id())).ok();
}

#[track_caller]
pub fn until(condition: impl Fn() -> bool) {
    let began = Instant::now();
    while !condition() {
        assert!(began.elapsed() < Duration::from_secs(120), "it never happened");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// A file in the home folder, or nothing.
pub fn read(repo: &Repo, name: &str) -> String {
    std::fs::read_to_string(repo.world.root().join("home").join(name)).unwrap_or_default()
}

/// Those of the processes listed in `~/pids` that are running.
pub fn survivors(repo: &Repo) -> Vec<String> {
    let is_running = |pid: &&str| {
        let state = repo.run(&format!("ps -o stat= -p {pid}")).stdout;
        !state.trim().is_empty() && !state.trim().starts_with('Z')
    };
    read(repo, "pids").split_whitespace().filter(is_running).map(str::to_owned).collect()
}

/// The branch of a card's submission.
pub fn branch(repo: &Repo, id: &str) -> String {
    repo.card(id)["submission"]["branch"].as_str().unwrap().to_owned()
}

/// Why the card needs attention.
pub fn concern(repo: &Repo, id: &str) -> Value {
    let attention = repo.json("")["attention"].take();
    let item = attention.as_array().unwrap().iter().find(|item| item["card"]["id"] == id);
    item.map_or(Value::Null, |item| item["reason"].clone())
}
