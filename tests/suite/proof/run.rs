//! What `run` passes on, what it records, and how a command is ended.

use std::io::{BufRead, BufReader, Read};
use std::process::Stdio;

use rstest::rstest;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;
use snapbox::str;

use super::steps::*;
use crate::support::{Repo, repo};

#[rstest]
fn output_and_exit_code_are_passed_on_and_shared_as_plain_blobs(repo: Repo) {
    adopt(&repo, SHARING);
    let id = begin(&repo, "fix");
    repo.feed("git-board run -- sh -c 'cat; echo err >&2; exit 7'", b"out\n").says(str![[r#"
out
! err
! Failed sh -c 'cat; echo err >&2; exit 7': exit 7
? 7

"#]]);
    let event = repo.card(&id)["events"].as_array().unwrap().last().unwrap().clone();
    assert_eq!((&event["exit"], &event["actor"]), (&json!(7), &json!("ana")));
    assert_eq!(event["origin"], repo.git("rev-parse HEAD"));
    assert_eq!(event["tree"], repo.git("rev-parse HEAD^{tree}"));
    assert_eq!(event["stdout"], json!({"bytes": 4, "blake3": blake3::hash(b"out\n").to_string()}));
    let blob = format!("show refs/board/main:{}.stderr", event["id"].as_str().unwrap());
    assert_eq!(repo.git(&blob), "err");
    assert_eq!(repo.board("output").ok().stdout, "out\nerr\n");
}

#[rstest]
fn long_output_keeps_its_head_its_tail_and_the_hash_of_the_whole(repo: Repo) {
    adopt(&repo, SHARING);
    begin(&repo, "fix");
    let whole = repo.board("run -- seq 300000").ok().stdout;
    let printed = repo.json("output");
    let kept = printed["stdout"].as_str().unwrap();
    assert!(kept.len() < 66_000 && kept.starts_with("1\n2\n") && kept.ends_with("\n300000\n"));
    assert!(kept.contains(&format!("[{} bytes left out]", whole.len() - 65_536)));
    assert_eq!(printed["evidence"]["stdout"]["blake3"], blake3::hash(whole.as_bytes()).to_string());
}

#[rstest]
fn a_signal_and_a_missing_program_are_failures(repo: Repo) {
    assert_eq!(evidence(&repo, "-- sh -c 'kill -9 $$'", 137)["signal"], 9);
    refuses(&repo, "run -- no-such-program", "cannot run no-such-program");
}

/// Starts a gate that leaves a stubborn child behind, calls `meanwhile`, and returns the exit
/// code and the evidence once that child has gone.
fn stopped(repo: &Repo, timeout: &str, meanwhile: impl Fn(Pid)) -> (i32, serde_json::Value) {
    // The child holds the only writing end of a pipe, which closes when it dies.
    let run = "(trap '' TERM INT; exec sleep 60 >~/pipe) & trap 'exit 0' TERM; wait";
    adopt(repo, &format!("[gates.test]\nrun = \"{run}\"\ntimeout = '{timeout}'\n"));
    repo.run("mkfifo ../home/pipe").ok();
    let mut command = repo.command("git-board");
    command.args(["--json", "run", "test"]).stdout(Stdio::piped()).stderr(Stdio::null());
    let child = command.spawn().unwrap();
    let mut pipe = std::fs::File::open(repo.path.join("../home/pipe")).unwrap();
    let began = std::time::Instant::now();
    meanwhile(Pid::from_child(&child));
    let output = child.wait_with_output().unwrap();
    pipe.read_to_end(&mut Vec::new()).unwrap();
    assert!(began.elapsed().as_secs() < 50, "the child outlived the run");
    let mut ran: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    (output.status.code().unwrap(), ran["evidence"][0].take())
}

#[rstest]
fn a_time_out_ends_the_whole_group_and_is_no_pass(repo: Repo) {
    let (code, run) = stopped(&repo, "2s", |_| {});
    assert_eq!((code, &run["stopped"], &run["passed"]), (124, &json!("timeout"), &json!(false)));
}

#[rstest]
fn a_signal_to_the_board_ends_the_whole_group_and_is_no_pass(
    repo: Repo,
    #[values(Signal::INT, Signal::TERM, Signal::HUP)] signal: Signal,
) {
    // Under `nohup`, children inherit that hang-ups are ignored. They inherit no handler.
    signal_hook::flag::register(signal_hook::consts::SIGHUP, std::sync::Arc::default()).unwrap();
    let (code, run) = stopped(&repo, "1h", |board| kill_process(board, signal).unwrap());
    assert_eq!((code, &run["stopped"], &run["passed"]), (130, &json!("interrupt"), &json!(false)));
}

#[rstest]
fn a_child_left_in_the_background_does_not_hold_the_run_up(repo: Repo) {
    let began = std::time::Instant::now();
    assert_eq!(evidence(&repo, "-- sh -c 'sleep 60 & echo hi'", 0)["stdout"]["bytes"], 3);
    assert!(began.elapsed().as_secs() < 50);
}

#[rstest]
fn a_reader_that_leaves_early_does_not_end_the_command(repo: Repo) {
    begin(&repo, "fix");
    let mut command = repo.command("git-board");
    command.args(["run", "--", "seq", "100000"]).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = command.spawn().unwrap();
    assert_eq!(BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap(), "1");
    assert!(child.wait().unwrap().success());
    assert!(repo.json("output")["stdout"].as_str().unwrap().ends_with("\n100000\n"));
}

#[rstest]
fn no_lock_is_held_while_a_command_runs(repo: Repo) {
    begin(&repo, "fix");
    let inner = "git-board add Inner && git commit -q --allow-empty -m Inner";
    repo.board(&format!("run --timeout 50s -- sh -c '{inner}'")).ok();
    assert_eq!(repo.json("list")["total"], 2);
}

#[rstest]
fn a_gate_runs_at_the_top_and_a_command_where_it_was_typed(gated: Repo) {
    gated.commit("sub/file", "");
    gated.cd("sub").board("run test").ok();
    assert_eq!(gated.cd("sub").board("run -- ls").ok().stdout, "file\n");
}

#[rstest]
fn git_init_in_a_gate_started_from_a_hook_leaves_the_config_alone(repo: Repo) {
    adopt(&repo, "[gates.test]\nrun = 'mkdir ~/other && cd ~/other && git init -q'\n");
    let linked = repo.worktree("fix");
    linked.board("start --new Fix").ok();
    script(
        &repo,
        ".git/hooks/pre-commit",
        "#!/bin/sh\n[ -n \"$GIT_DIR\" ] && git-board run test\n",
    );
    let config = || std::fs::read(repo.path.join(".git/config")).unwrap();
    let before = config();
    linked.write("app.txt", "better\n");
    linked.git("commit -qam Fix");
    assert_eq!(config(), before);
    assert!(repo.world.root().join("home/other/.git").is_dir());
    assert_eq!(linked.json("output")["evidence"]["tree"], linked.git("rev-parse HEAD^{tree}"));
}
