//! Repositories that belong to somebody else, or to a group.
#![cfg(target_os = "linux")]

use std::os::unix::fs::MetadataExt;

use rstest::rstest;

use super::tools::gate;
use crate::spine::steps::submit;
use crate::support::{BINARY, Repo, Run, Team, repo, team};

#[rstest]
#[ignore = "needs root"]
fn another_users_repository_needs_safe_directory(repo: Repo) {
    gate(&repo, "git status");
    let id = submit(&repo, "fix");
    repo.git("switch -q main");
    repo.run("chown -R 1234 .").ok();
    let run = repo.board("list").exits(1);
    assert!(run.stderr.contains("safe.directory"), "{run}");
    repo.git(&format!("-c 'safe.directory={}' board land {id}", repo.path.display()));

    repo.git(&format!("config --global safe.directory '{}'", repo.path.display()));
    let started = repo.json("start --new Next --worktree");
    let worktree = repo.cd(started["worktree"].as_str().unwrap());
    worktree.commit("next", "next");
    worktree.board("done").ok();
    worktree.board("land").ok();
    assert_eq!(repo.json("prune")["worktrees"][0]["kept"], serde_json::Value::Null);
}

#[rstest]
fn all_that_we_create_is_open_to_the_group(team: Team) {
    let ana = &team.ana;
    ana.git("config core.sharedRepository group");
    crate::spine::steps::script(ana, ".git/hooks/post-merge", "#!/usr/bin/env -S nice sh\n");
    let entries = || walkdir::WalkDir::new(ana.path.join(".git")).into_iter().flatten();
    let before: Vec<_> = entries().map(walkdir::DirEntry::into_path).collect();
    let commands = "umask 077; git board init; git board sync; git board start --new Fix; \
                    git board run -- true; git board git-hook pre-push origin; \
                    echo broken | git board hook claude; true";
    ana.run(&format!("sh -ec '{commands}'")).ok();
    assert!(ana.path.join(".git/board/main/last-push.log").exists());
    for entry in entries().filter(|entry| !before.iter().any(|path| path == entry.path())) {
        let Ok(mode) = entry.metadata().map(|it| it.mode()) else { continue };
        let is_users = entry.path().ends_with("post-merge.before-board");
        assert!(is_users || mode >> 3 & 7 == mode >> 6 & 7, "{entry:?} has mode {mode:o}");
    }
}

/// Runs a shell line as a member of the group 4000.
#[track_caller]
fn as_user(repo: &Repo, user: u32, line: &str) -> Run {
    let ids = format!("--reuid={user} --regid={user} --groups=4000");
    let line = format!("PATH=$HOME:$PATH; umask 022; {line}");
    repo.actor(&user.to_string()).run(&format!("setpriv {ids} sh -ec '{line}'")).ok()
}

#[rstest]
#[ignore = "needs root and setpriv"]
fn two_users_take_turns(team: Team) {
    let root = team.ana.world.at("");
    gate(&team.ana, "true");
    team.ana.git("push -q");
    root.git("config --global safe.directory '*'");
    std::fs::copy(BINARY, root.path.join("home/git-board")).unwrap();
    for repo in [&team.ana, &team.remote] {
        repo.git("config core.sharedRepository group");
    }
    root.run("sh -ec 'chgrp -R 4000 .; chmod -R g+rwX .; find . -type d -exec chmod g+s {} +'")
        .ok();
    as_user(&team.ana, 4001, "git board init; git board sync");
    for (turn, user) in [4002, 4001, 4002].into_iter().enumerate() {
        root.world.wait(120);
        let started = as_user(&team.ana, user, "git board --json start --new Work --worktree");
        let worktree = root.cd(started.json()["worktree"].as_str().unwrap());
        let work = format!("touch {turn}; git add .; git commit -qm Work; git board done");
        let line = format!("{work}; git push -q origin HEAD; git board land; git board sync");
        let run = as_user(&worktree, user, &line);
        assert!(!run.stderr.contains("warning") && !run.stderr.contains("cannot"), "{run}");
    }
}
