//! With a git that runs hooks from its config, we leave the hook files to others.

use rstest::{fixture, rstest};

use super::tools::with_new_git;
use crate::spine::steps::{assert_hook_confirms, script, submit, take_log, tip};
use crate::support::{Repo, Team, repo, team};

#[fixture]
fn modern(repo: Repo) -> Repo {
    repo.git("config --global board.hookFiles false");
    with_new_git(&repo)
}

#[rstest]
#[ignore = "needs NEW_GIT_BIN"]
fn another_tool_may_write_the_files_later(modern: Repo) {
    let config = || std::fs::read_to_string(modern.path.join(".git/config")).unwrap();
    let before = config();
    modern.board("hooks install").says("Hooks are installed in this repository's git config.\n");
    assert!(!modern.path.join(".git/hooks/post-merge").exists());
    modern.board("hooks uninstall").says("The hooks are removed.\n");
    assert_eq!(config(), before);

    modern.board("init").ok();
    script(&modern, ".git/hooks/post-merge", "#!/bin/sh\necho ran $@ >>~/log\n");
    assert_hook_confirms(&modern, "fix");
    assert_eq!(take_log(&modern), "ran 0\n");
    modern.board("doctor").ok();
}

#[rstest]
#[ignore = "needs NEW_GIT_BIN"]
fn files_that_are_there_already_stay_the_only_hooks(modern: Repo) {
    modern.git("-c board.hookFiles=true board init");
    modern.board("hooks install").says("Hooks are installed in .git/hooks.\n");
}

#[rstest]
#[ignore = "needs NEW_GIT_BIN"]
fn they_are_off_when_hooks_are(modern: Repo) {
    submit(&modern, "fix");
    modern.git("switch -q main");
    assert_eq!(modern.run("git -c core.hooksPath=/dev/null merge -q fix").ok().stderr, "");
}

#[rstest]
#[ignore = "needs NEW_GIT_BIN"]
fn a_push_takes_the_board_along(team: Team) {
    let ana = with_new_git(&team.ana);
    ana.git("config board.hookFiles false");
    for command in ["init", "sync", "add Unpublished"] {
        ana.board(command).ok();
    }
    crate::spine::steps::advance(&ana, "file");
    let has_arrived = |_| {
        std::thread::sleep(std::time::Duration::from_millis(100));
        tip(&team.remote) == tip(&ana)
    };
    assert!((0..300).any(has_arrived));
}
