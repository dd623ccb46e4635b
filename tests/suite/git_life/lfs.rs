//! Git LFS uploads its files whether it came before our hooks or after them.

use rstest::rstest;

use super::tools::{gate, with_new_git};
use crate::spine::steps::{script, take_log};
use crate::support::{Repo, Team, team};

/// Adopts LFS as most people do, which installs its hooks only where their names are free.
fn adopt(repo: &Repo) {
    repo.git("lfs install --skip-repo");
    repo.git("lfs track '*.bin'");
    repo.commit("first.bin", "first");
}

#[track_caller]
fn assert_uploaded(team: &Team, file: &str, content: &str) {
    let fresh = team.remote.clone_as(&format!("fresh-{file}"), "");
    assert_eq!(std::fs::read_to_string(fresh.path.join(file)).unwrap(), content);
}

fn with_hook_files(repo: &Repo) {
    repo.git("config board.hookFiles true");
    repo.board("init").ok();
}

#[rstest]
#[ignore = "needs git-lfs on PATH"]
fn in_either_order(team: Team, #[values(false, true)] is_lfs_first: bool) {
    let ana = &team.ana;
    if is_lfs_first {
        adopt(ana);
        with_hook_files(ana);
    } else {
        with_hook_files(ana);
        adopt(ana);
    }
    ana.git("push -q");
    assert_uploaded(&team, "first.bin", "first");

    ana.commit("second.bin", "second");
    ana.board("uninstall").ok();
    ana.git("push -q");
    assert_uploaded(&team, "second.bin", "second");
    ana.git("lfs update");
}

#[rstest]
#[ignore = "needs git-lfs on PATH"]
fn a_failed_upload_stops_the_push(team: Team) {
    with_hook_files(&team.ana);
    adopt(&team.ana);
    std::fs::remove_dir_all(team.ana.path.join(".git/lfs/objects")).unwrap();
    std::fs::remove_file(team.ana.path.join("first.bin")).unwrap();
    team.ana.run("git push -q").exits(1);
}

#[rstest]
#[ignore = "needs git-lfs on PATH"]
fn lines_that_the_user_adds_still_get_the_input(team: Team) {
    with_hook_files(&team.ana);
    adopt(&team.ana);
    let ours = std::fs::read_to_string(team.ana.path.join(".git/hooks/pre-push")).unwrap();
    script(&team.ana, ".git/hooks/pre-push", &(ours + "cut -d' ' -f1 >>~/log\n"));
    team.ana.git("push -q");
    assert_eq!(take_log(&team.ana), "refs/heads/main\n");
    let removal = team.ana.board("hooks uninstall").ok();
    assert!(removal.stderr.contains("Git LFS may have no hook"), "{removal}");
}

#[rstest]
#[ignore = "needs git-lfs on PATH"]
fn lockable_files_become_read_only(team: Team) {
    with_hook_files(&team.ana);
    adopt(&team.ana);
    team.ana.git("lfs track --lockable '*.psd'");
    team.ana.commit("art.psd", "art");
    assert!(team.ana.path.join("art.psd").metadata().unwrap().permissions().readonly());
}

#[rstest]
#[ignore = "needs git-lfs on PATH"]
fn the_hook_of_an_earlier_version_is_replaced(team: Team) {
    with_hook_files(&team.ana);
    let path = team.ana.path.join(".git/hooks/pre-push");
    let ours = std::fs::read_to_string(&path).unwrap();
    let comment = ours.lines().nth(1).unwrap();
    let line =
        "if command -v git-board >/dev/null; then git-board git-hook pre-push; fi # git board";
    std::fs::write(path, format!("#!/bin/sh\n{comment}\n{line}\n")).unwrap();
    adopt(&team.ana);
    team.ana.git("push -q");
    assert_uploaded(&team, "first.bin", "first");
}

#[rstest]
#[ignore = "needs git-lfs on PATH, and NEW_GIT_BIN"]
fn beside_hooks_in_the_config_it_installs_its_own(team: Team) {
    let ana = with_new_git(&team.ana);
    ana.git("config board.hookFiles false");
    ana.board("init").ok();
    ana.git("lfs install");
    adopt(&ana);
    ana.board("hooks install").ok();
    ana.git("lfs update");
    ana.git("push -q");
    assert_uploaded(&team, "first.bin", "first");
}

/// Submits two versions of a file, on a branch that the remote has without them.
fn submit_without_uploading(ana: &Repo) -> String {
    adopt(ana);
    gate(ana, "grep -q first first.bin && grep -q two work.bin");
    ana.git("push -q");
    ana.git("switch -qc work");
    let id = ana.id("start --new Work");
    ana.commit("work.bin", "one");
    ana.commit("work.bin", "two");
    ana.board("done").ok();
    ana.git("push -q --no-verify origin work");
    id
}

#[rstest]
#[ignore = "needs git-lfs on PATH"]
fn land_tests_and_uploads_the_real_files(team: Team) {
    let id = submit_without_uploading(&team.ana);
    assert_eq!(team.ana.json(&format!("land {id}"))["card"]["state"], "done");
    assert_uploaded(&team, "work.bin", "two");
    team.remote.clone_as("earlier", "").git("checkout -q origin/work~");
    assert_eq!(team.ana.git("status --porcelain"), "");
}

#[rstest]
#[ignore = "needs git-lfs on PATH"]
fn land_without_a_gate_needs_only_the_files_of_the_work(team: Team) {
    adopt(&team.ana);
    team.ana.git("push -q");
    let id = crate::spine::steps::submit(&team.ana, "fix");
    team.ana.actor("ben").board(&format!("review {id} --pass")).ok();
    for git_dir in [team.ana.path.join(".git"), team.remote.path.clone()] {
        std::fs::remove_dir_all(git_dir.join("lfs/objects")).unwrap();
    }
    std::fs::remove_file(team.ana.path.join("first.bin")).unwrap();
    team.ana.with_env("GIT_LFS_SKIP_SMUDGE", "1").board(&format!("land {id}")).ok();
}

#[rstest]
#[ignore = "needs git-lfs on PATH"]
fn land_refuses_work_whose_files_are_nowhere(team: Team) {
    adopt(&team.ana);
    gate(&team.ana, "true");
    team.ana.git("push -q");
    team.ana.git("switch -qc work");
    let id = team.ana.id("start --new Work");
    team.ana.commit("work.bin", "one");
    team.ana.board("done").ok();
    team.ana.git("push -q --no-verify origin work");
    team.ana.board("sync").ok();
    let lander = team.remote.clone_as("lander", "").with_env("GIT_LFS_SKIP_SMUDGE", "1");
    lander.board("init").ok();
    let before = team.remote.git("rev-parse main");
    let run = lander.board(&format!("land {id}")).exits(1);
    assert!(run.stderr.contains("work.bin"), "{run}");
    assert_eq!(team.remote.git("rev-parse main"), before);

    team.ana.git("lfs push --all origin work");
    lander.board(&format!("land {id}")).ok();
}

#[rstest]
#[ignore = "needs git-lfs on PATH"]
fn land_uploads_to_the_trunks_repository_whatever_the_push_url(team: Team) {
    let ana = &team.ana;
    adopt(ana);
    gate(ana, "true");
    ana.git("push -q");
    let fork = team.remote.clone_as("fork.git", "--bare");
    ana.git(&format!("remote set-url --push origin file://{}", fork.path.display()));
    ana.git("switch -qc work");
    ana.board("start --new Work").ok();
    ana.commit("work.bin", "one");
    ana.board("done").ok();
    ana.git("-c core.hooksPath=/dev/null board land");
    assert_uploaded(&team, "work.bin", "one");
}
