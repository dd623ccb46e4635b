//! A ref's lock that a running git holds is never taken from it.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Stdio};
use std::time::Duration;

use rstest::rstest;

use super::tools::gate;
use crate::spine::steps::{advance, script, shared_card, submit};
use crate::support::{Repo, Team, repo, team};

/// A `git update-ref` that has locked `name`, and waits to be told to go on.
fn hold(repo: &Repo, options: &[&str], name: &str) -> Child {
    let value = repo.git(&format!("{} rev-parse {name}", options.join(" ")));
    let mut git = repo.command("git");
    git.args(options).args(["update-ref", "--stdin"]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = git.spawn().unwrap();
    write!(child.stdin.as_mut().unwrap(), "start\nverify {name} {value}\nprepare\n").unwrap();
    let mut replies = BufReader::new(child.stdout.as_mut().unwrap()).lines();
    assert_eq!(replies.nth(1).unwrap().unwrap(), "prepare: ok");
    child
}

#[rstest]
#[case::the_board("refs/board/main", false)]
#[case::the_board_from_elsewhere("refs/board/main", true)]
#[case::the_remotes_board("refs/board-remotes/origin/main", false)]
#[case::the_trunk("refs/remotes/origin/main", false)]
fn a_slow_git_keeps_its_lock(team: Team, #[case] name: &str, #[case] is_elsewhere: bool) {
    shared_card(&team);
    team.ben.board("add News").ok();
    team.ben.board("sync").ok();
    advance(&team.ben, "news");
    let mut git = if is_elsewhere {
        hold(&team.ana.cd("../home"), &["--git-dir", "../ana/.git"], name)
    } else {
        hold(&team.ana, &[], name)
    };
    std::thread::scope(|scope| {
        let sync = scope.spawn(|| team.ana.board("sync"));
        std::thread::sleep(Duration::from_secs(4));
        assert!(team.ana.path.join(format!(".git/{name}.lock")).exists());
        git.stdin.take().unwrap().write_all(b"commit\n").unwrap();
        assert!(git.wait().unwrap().success());
        sync.join().unwrap().ok();
    });
}

#[rstest]
fn the_lock_of_a_killed_git_goes(repo: Repo) {
    repo.board("add One").ok();
    let mut git = hold(&repo, &[], "refs/board/main");
    git.kill().unwrap();
    git.wait().unwrap();
    // A git that is busy in another repository does not count.
    let mut other = hold(&repo.world.init("other", ""), &[], "refs/heads/main");
    repo.git("board add fetch");
    other.stdin.take();
    other.wait().unwrap();
}

#[rstest]
fn land_leaves_the_trunks_lock_alone(repo: Repo) {
    gate(&repo, "true");
    let id = submit(&repo, "fix");
    repo.write(".git/refs/heads/main.lock", "");
    let run = repo.board(&format!("land {id}")).exits(1);
    assert!(run.stderr.contains("main.lock"), "{run}");
    assert!(repo.path.join(".git/refs/heads/main.lock").exists());
}

#[rstest]
fn a_hook_may_refuse_to_move_the_trunk(repo: Repo) {
    gate(&repo, "true");
    let id = submit(&repo, "fix");
    let hook =
        "#!/bin/sh\n! grep -q refs/heads/main || { echo The trunk is frozen >&2; exit 1; }\n";
    script(&repo, ".git/hooks/reference-transaction", hook);
    let run = repo.board(&format!("land {id}")).exits(1);
    assert!(run.stderr.contains("The trunk is frozen"), "{run}");
}
