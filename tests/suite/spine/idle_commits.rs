//! A commit does not start the program while it can concern no card.

use rstest::rstest;

use super::steps::{script, submit, take_log};
use crate::support::{BINARY, Repo, Team, repo, team};

/// Makes a commit, and says whether its hook started the program.
#[track_caller]
fn commit_calls_us(repo: &Repo) -> bool {
    let bin = repo.world.root().join("bin");
    let stand_in = format!("#!/bin/sh\necho \"$2\" >>~/log\nexec '{BINARY}' \"$@\"\n");
    script(repo, bin.join("git-board").to_str().unwrap(), &stand_in);
    let path = format!("{}:{}", bin.display(), std::env::var("PATH").unwrap());
    let run = repo.with_env("PATH", path).run("git commit -q --allow-empty -m More").ok();
    assert_eq!(run.stderr, "");
    take_log(repo) == "post-commit\n"
}

#[track_caller]
fn two_commits(repo: &Repo) -> [bool; 2] {
    [commit_calls_us(repo), commit_calls_us(repo)]
}

#[rstest]
fn only_the_first_commit_with_no_card_calls_us(repo: Repo, #[values(false, true)] is_linked: bool) {
    repo.board("init").ok();
    let id = repo.id("add Fix");
    let here = if is_linked { repo.worktree("side") } else { repo.clone() };
    assert_eq!(two_commits(&here), [true, false]);
    here.git("switch -qc topic");
    assert!(!commit_calls_us(&here));

    here.board(&format!("start {id}")).ok();
    assert_eq!(two_commits(&here), [true, true]);
    here.board("release").ok();
    assert_eq!(two_commits(&here), [true, false]);
}

#[rstest]
fn a_card_in_one_worktree_leaves_the_others_idle(repo: Repo) {
    repo.board("init").ok();
    let (busy, idle) = (repo.worktree("busy"), repo.worktree("idle"));
    assert_eq!(two_commits(&busy), [true, false]);
    busy.board("start --new Fix").ok();
    assert_eq!(two_commits(&idle), [true, false]);
    assert_eq!(two_commits(&busy), [true, true]);
}

#[rstest]
fn an_idle_worktree_still_sees_a_squash_and_a_revert_on_the_trunk(repo: Repo) {
    repo.board("init").ok();
    let id = submit(&repo.worktree("worker"), "fix");
    repo.git("switch -qc main-2");
    assert_eq!(two_commits(&repo), [true, false]);

    repo.git("switch -q main");
    repo.git("merge -q --squash fix");
    let squash = repo.run("git commit -qm Squashed").ok();
    assert!(squash.stderr.contains(&format!("Confirmed {id}")), "{squash}");
    assert_eq!(two_commits(&repo), [true, true]);
    let revert = repo.run("git revert --no-edit HEAD~2").ok();
    assert!(revert.stderr.contains(&id), "{revert}");
}

#[rstest]
fn a_branch_that_a_card_is_aimed_at_is_watched(repo: Repo) {
    repo.board("init").ok();
    repo.git("switch -qc v2");
    repo.board("add Backport --target v2").ok();
    assert_eq!(two_commits(&repo), [true, true]);
}

#[rstest]
fn the_copy_of_a_remote_trunk_is_watched_while_work_is_submitted(team: Team) {
    let ana = &team.ana;
    ana.board("init").ok();
    assert_eq!(two_commits(ana), [true, false]);
    ana.git("push -q");
    submit(&ana.worktree("worker"), "fix");
    assert_eq!(two_commits(ana), [true, true]);
}

#[rstest]
fn uninstalling_removes_the_mark(repo: Repo) {
    repo.board("init").ok();
    commit_calls_us(&repo);
    assert!(repo.path.join(".git/board-idle").exists());
    repo.board("uninstall").ok();
    assert!(!repo.path.join(".git/board-idle").exists());
}
