//! When a push takes the board along, and that it never suffers for it.

use std::time::{Duration, Instant};

use rstest::{fixture, rstest};

use super::steps::{advance, script, take_log, tip};
use crate::support::{Repo, Team, team};

/// Ana has hooks, a shared board, and an event that the remote lacks.
#[fixture]
fn ahead(team: Team) -> Team {
    for command in ["init", "sync", "add Unpublished"] {
        team.ana.board(command).ok();
    }
    team
}

/// The hook waits only briefly for the board's push, so a busy machine finishes it later.
#[track_caller]
fn eventually(holds: impl Fn() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < Duration::from_secs(30), "it never happened");
        std::thread::sleep(Duration::from_millis(50));
    }
}

#[track_caller]
fn assert_published(team: &Team) {
    let tracking = || team.ana.git("rev-parse refs/board-remotes/origin/main");
    eventually(|| tracking() == tip(&team.ana));
    assert_eq!(tip(&team.remote), tip(&team.ana));
}

/// Reaches the remote through a stand-in for ssh, which runs `on_fetch` before serving a fetch.
fn over_ssh(team: &Team, on_fetch: &str) -> Repo {
    let serve = r#"eval "exec git ${2#git-}""#;
    team.ana.write("../home/ssh", format!("case $2 in git-upload*) {on_fetch};; esac\n{serve}\n"));
    team.ana.git(&format!("remote set-url origin 'stand-in:{}'", team.remote.path.display()));
    let address = format!("stand-in{}", team.remote.path.with_extension("").display());
    team.ana.git(&format!("config --add board.main.sharedWith '{address}'"));
    team.ana.with_env("GIT_SSH_COMMAND", "sh ~/ssh").with_env("GIT_SSH_VARIANT", "simple")
}

#[rstest]
fn nothing_leaves_until_the_board_is_shared(team: Team) {
    team.ana.board("init").ok();
    team.ana.board("start --new Private").ok();
    advance(&team.ana, "a");
    assert_eq!(tip(&team.remote), "");
}

#[rstest]
fn the_board_goes_along_at_most_once_a_minute(ahead: Team) {
    advance(&ahead.ana, "a");
    assert_published(&ahead);
    ahead.ana.board("add Soon").ok();
    advance(&ahead.ana, "b");
    assert_ne!(tip(&ahead.remote), tip(&ahead.ana));
    ahead.ana.world.wait(60);
    advance(&ahead.ana, "c");
    assert_published(&ahead);
}

#[rstest]
fn a_push_to_another_remote_takes_nothing_along(ahead: Team) {
    let before = tip(&ahead.remote);
    ahead.ana.git("init -q --bare ../fork.git");
    ahead.ana.git("remote add fork ../fork.git");
    ahead.ana.git("push -q fork main");
    assert_eq!([tip(&ahead.ana.cd("../fork.git")), tip(&ahead.remote)], ["".into(), before]);
}

#[rstest]
fn with_nothing_to_publish_the_remote_is_not_asked(ahead: Team) {
    ahead.ana.board("sync").ok();
    advance(&over_ssh(&ahead, "echo fetched >>~/log"), "a");
    assert_eq!(take_log(&ahead.ana), "");
}

#[rstest]
fn the_projects_hook_runs_once_with_its_input_and_its_veto(
    team: Team,
    #[values("#!/bin/sh\n", "")] first_line: &str,
) {
    let hook = format!("{first_line}cut -d' ' -f1 >>~/log\n[ ! -e veto ]\n");
    script(&team.ana, ".git/hooks/pre-push", &hook);
    let team = ahead(team);
    advance(&team.ana, "a");
    assert_published(&team);
    assert_eq!(take_log(&team.ana), "refs/heads/main\n");
    team.ana.commit("veto", "");
    team.ana.run("git push -q").exits(1);
}

#[rstest]
fn a_push_succeeds_when_the_boards_fails_and_nothing_may_prompt(ahead: Team) {
    let refuse = "echo $GIT_TERMINAL_PROMPT $SSH_ASKPASS_REQUIRE >>~/log; echo Denied >&2; exit 1";
    let pushed = advance(&over_ssh(&ahead, refuse), "a");
    assert_eq!(ahead.remote.git("rev-parse main"), pushed);
    eventually(|| take_log(&ahead.ana).starts_with("0 force\n"));
    assert_eq!(ahead.ana.json("")["unpublished"], 1);
}

#[rstest]
fn a_push_does_not_wait_for_a_remote_that_hangs(ahead: Team) {
    let ana = over_ssh(&ahead, "while [ -e ~/hang ]; do sleep 0.1; done");
    ana.write("../home/hang", "");
    let pushed = advance(&ana, "a");
    assert_eq!(ahead.remote.git("rev-parse main"), pushed);
    ana.board("add 'Not locked out'").ok();
    // Had the push waited for the time limit, nothing would be left to finish the job.
    std::fs::remove_file(ana.path.join("../home/hang")).unwrap();
    assert_published(&ahead);
}

#[rstest]
fn a_push_of_the_boards_own_ref_is_not_outrun_by_the_hook(ahead: Team) {
    ahead.ana.git("push -q --mirror");
    assert_eq!(tip(&ahead.remote), tip(&ahead.ana));
}

#[rstest]
fn git_works_quietly_when_our_binary_is_gone(ahead: Team) {
    let path = std::env::var_os("PATH").unwrap();
    let rest = std::env::split_paths(&path).filter(|dir| !dir.join("git-board").exists());
    let ana = ahead.ana.with_env("PATH", std::env::join_paths(rest).unwrap());
    for command in ["switch -qc fix", "commit -q --allow-empty -m Fix", "push -q origin fix"] {
        assert_eq!(ana.run(&format!("git {command}")).ok().stderr, "");
    }
}
