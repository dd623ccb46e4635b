//! Where kept checkouts are, and how processes share them.

use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use rstest::rstest;

use super::steps::*;
use crate::support::{Repo, repo};

fn place(repo: &Repo) -> PathBuf {
    passes(repo, "pwd -P").into()
}

#[track_caller]
fn wait_until(condition: impl Fn() -> bool) {
    let began = Instant::now();
    while !condition() {
        assert!(began.elapsed() < Duration::from_secs(60));
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// Starts a run whose gate does `prelude`, and then goes on until `~/stop` exists.
fn start_slow_run(repo: &Repo, prelude: &str) -> Child {
    let wait = "while test -d ~ && test ! -e ~/stop; do sleep 0.05; done";
    repo.write("../home/slow", format!("{prelude}\ntouch ~/running\n{wait}\n"));
    let mut command = repo.command("git-board");
    command.args(["run", "--trunk"]).stdout(Stdio::null()).stderr(Stdio::null());
    let child = command.spawn().unwrap();
    wait_until(|| home(repo, "running").exists());
    child
}

/// A project whose gate runs `~/slow` the first time that there is one.
fn with_slow_gate(repo: &Repo) {
    let gate = "if test -e ~/slow && test ! -e ~/running; then . ~/slow; else sh -e ~/gate; fi";
    repo.commit(".board.toml", format!("[gates.test]\nrun = '{gate}'\n"));
}

#[rstest]
fn runs_at_the_same_time_get_different_checkouts(repo: Repo) {
    with_slow_gate(&repo);
    let first = place(&repo);
    let mut slow = start_slow_run(&repo, "");
    assert_ne!(place(&repo), first);
    repo.write("../home/stop", "");
    assert!(slow.wait().unwrap().success());
    assert_eq!(place(&repo), first);
}

#[rstest]
#[case::with_the_lock("cd /")]
#[case::without_it("exec 3>&- 4>&- 5>&- 6>&- 7>&- 8>&- 9>&-")]
fn the_orphan_of_a_killed_run_keeps_its_checkout(repo: Repo, #[case] prelude: &str) {
    with_slow_gate(&repo);
    let first = place(&repo);
    let mut slow = start_slow_run(&repo, &format!("touch litter; {prelude}"));
    slow.kill().unwrap();
    slow.wait().unwrap();
    assert_ne!(place(&repo), first);
    repo.write("../home/stop", "");
    wait_until(|| place(&repo) == first);
    assert!(!first.join("litter").exists());
    assert_eq!(repo.git("worktree list").lines().count(), 1);
}

#[rstest]
fn a_daemon_that_a_finished_gate_started_does_not(repo: Repo) {
    adopt(&repo, "");
    let daemon = "while test -d ~ && test ! -e ~/stop; do sleep 0.05; done >/dev/null 2>&1 &";
    let first = passes(&repo, &format!("{daemon}\npwd -P"));
    assert_eq!(place(&repo), Path::new(&first));
    repo.write("../home/stop", "");
}

#[rstest]
fn they_are_never_inside_the_users_checkout(repo: Repo) {
    adopt(&repo, "");
    assert!(place(&repo).starts_with(home(&repo, ".cache/git-board")));
    let cache_inside = repo.with_env("XDG_CACHE_HOME", repo.path.join("cache"));
    assert!(place(&cache_inside).starts_with(home(&repo, "")));
    let no_cache = repo.with_env("XDG_CACHE_HOME", home(&repo, "gate/below-a-file"));
    assert!(!place(&no_cache.with_env("TMPDIR", &repo.path)).starts_with(&repo.path));
    repo.git("config board.checkouts ../chosen");
    assert!(place(&repo).starts_with(repo.world.root().join("chosen")));
}

#[rstest]
fn git_may_collect_a_commit_that_was_checked_out(repo: Repo) {
    adopt(&repo, "");
    let dropped = repo.commit("dropped", "dropped");
    passes(&repo, "mkdir node_modules; touch node_modules/kept");
    repo.git("reset -q --hard HEAD~");
    repo.run("rm -rf .git/ORIG_HEAD").ok();
    for command in ["reflog expire --expire=now --all", "gc -q --prune=now", "clean -qxdff"] {
        repo.git(command);
    }
    repo.run(&format!("git cat-file -e {dropped}")).exits(1);
    repo.git("fsck --no-dangling");
    passes(&repo, "test ! -e dropped; test -e node_modules/kept");
}

#[rstest]
fn a_copy_gets_its_own_and_those_of_a_moved_repository_go(repo: Repo) {
    adopt(&repo, "");
    let original = place(&repo);
    let root = repo.world.at("");
    root.run("cp -a repo copy").ok();
    let copy = root.cd("copy");
    copy.commit("README", "The copy\n");
    assert_eq!(passes(&copy, "cat README"), "The copy");
    assert_eq!(std::fs::read_to_string(original.join("README")).unwrap(), "A project\n");

    root.run("mv repo moved").ok();
    passes(&root.cd("moved"), "git diff --exit-code");
    assert!(!original.exists());
}

#[rstest]
fn uninstall_removes_them(repo: Repo) {
    adopt(&repo, "");
    place(&repo);
    repo.board("uninstall").ok();
    assert!(!home(&repo, ".cache/git-board").exists());
    assert!(!repo.path.join(".git/board").exists());
}
