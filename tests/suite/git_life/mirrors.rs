//! Clones in which `git fetch` writes `refs/board/` itself.

use rstest::rstest;

use super::reviewed::submit_reviewed;
use crate::spine::steps::{shared_card, tip, titles};
use crate::support::{Team, team};

#[rstest]
fn no_fetch_loses_an_unpublished_event(
    team: Team,
    #[values("--mirror", "+refs/board/*:refs/board/*", "+refs/board*:refs/board*")] how: &str,
    #[values("fetch -q", "remote update --prune")] fetch: &str,
    #[values(true, false)] is_on_remote: bool,
) {
    let clone = team.remote.clone_as("cy", if how == "--mirror" { how } else { "" });
    if how != "--mirror" {
        clone.git(&format!("config --add remote.origin.fetch {how}"));
    }
    clone.board("add Mine").ok();
    if is_on_remote {
        shared_card(&team);
    }
    clone.git(fetch);
    clone.git("reflog expire --expire=all --all");
    clone.git("gc -q --prune=now");
    let expected = if is_on_remote { vec!["Shared", "Mine"] } else { vec!["Mine"] };
    assert_eq!(titles(&clone, "list"), expected);
    clone.board("sync").ok();
    assert_eq!(titles(&team.remote, "list"), expected);
    assert_eq!(tip(&clone), tip(&team.remote));
}

#[rstest]
fn nor_does_a_refspec_that_was_added_after_the_write(team: Team) {
    shared_card(&team);
    team.ana.board("add Mine").ok();
    team.ana.git("config --add remote.origin.fetch +refs/board/*:refs/board/*");
    team.ana.git("fetch -q");
    assert_eq!(titles(&team.ana, "list"), ["Shared", "Mine"]);
}

#[rstest]
fn a_mirror_lands_on_its_remote(team: Team) {
    let mirror = team.remote.clone_as("mirror.git", "--mirror");
    let worktree = mirror.worktree("linked");
    worktree.board("sync").ok();
    let id = submit_reviewed(&worktree, "fix");
    worktree.board("land").ok();
    assert_eq!(team.remote.git("show main:fix.txt"), "fix");
    assert_eq!(team.remote.state(&id), "done");
}

#[rstest]
fn a_mirror_follows_a_redaction(team: Team) {
    team.ana.board("add 'Use hunter2'").ok();
    team.ana.board("sync").ok();
    let mirror = team.remote.clone_as("mirror.git", "--mirror");
    mirror.board("add 'Not hunter2'").ok();
    team.ana.board("redact hunter2").ok();
    mirror.git("fetch -q");
    assert_eq!(titles(&mirror, "list"), ["Use [redacted]", "Not [redacted]"]);
    assert!(!mirror.git("log --all --reflog").contains("hunter2"));
}

#[rstest]
fn uninstalling_leaves_a_plain_mirror_with_the_whole_board(team: Team) {
    shared_card(&team);
    let mirror = team.remote.clone_as("mirror.git", "--mirror");
    let config = mirror.git("config --local --list");
    mirror.board("add Mine").ok();
    mirror.git("fetch -q");
    mirror.board("uninstall").ok();
    assert_eq!(mirror.git("config --local --list"), config);
    assert_eq!(mirror.git("for-each-ref refs/board-kept"), "");
    assert!(mirror.git("log refs/board/main").contains("Mine"));
}

#[rstest]
fn a_merge_in_a_mirror_confirms_nothing_until_the_remote_has_it(team: Team) {
    let mirror = team.remote.clone_as("mirror.git", "--mirror");
    mirror.board("sync").ok();
    let worktree = mirror.worktree("work");
    let id = submit_reviewed(&worktree, "fix");
    worktree.git("switch -q main");
    worktree.git("merge -q --no-ff fix");
    worktree.board("sync").ok();
    assert_eq!(worktree.state(&id), "submitted");
    worktree.git("push -q ../remote.git main");
    worktree.board("sync").ok();
    assert_eq!(worktree.state(&id), "done");
}

#[rstest]
fn a_killed_writers_lock_is_removed_in_a_mirror_too(team: Team) {
    let mirror = team.remote.clone_as("mirror.git", "--mirror");
    mirror.board("add First").ok();
    mirror.write("refs/board-kept/main.lock", "");
    mirror.board("add Second").ok();
}
