//! Several `land`s at once, and one that waits for work.

use std::process::Child;

use rstest::rstest;

use super::steps::*;
use crate::proof::steps::runs;
use crate::support::{Repo, Team, repo, team};
use crate::work::steps::{finish, spawn, until};

fn requests(repo: &Repo) -> usize {
    repo.path.join(".git/board/main/landing/requests").read_dir().map_or(0, Iterator::count)
}

/// Starts a `land` whose first gate lasts until [`let_go`].
fn lead(repo: &Repo, args: &str) -> Child {
    once(repo, "until test -e ~/go || test ! -e ~/runs; do sleep 0.05; done");
    let leader = spawn(repo, args);
    until(|| runs(repo) == 1 && !repo.world.root().join("home/during").exists());
    leader
}

fn let_go(repo: &Repo) {
    repo.write(repo.world.root().join("home/go"), "");
}

#[rstest]
fn lands_in_one_clone_share_their_runs(repo: Repo) {
    adopt(&repo);
    let ids = ["a", "b", "c", "d", "unwanted"].map(|name| submit(&repo, name));
    let leader = lead(&repo, &format!("land {}", ids[0]));
    let others = [(1, ""), (2, " --squash"), (3, "")]
        .map(|(at, option)| spawn(&repo, &format!("land {}{option}", ids[at])));
    until(|| requests(&repo) == 4);
    let_go(&repo);
    for (child, id) in [leader].into_iter().chain(others).zip(&ids) {
        assert!(finish(&repo, child).ok().stdout.starts_with(&format!("Landed {id}")));
    }
    assert_eq!(landed(&repo), ["a", "b", "c", "d"]);
    assert_eq!(repo.git("log -3 --first-parent --no-merges --format=%s main -- c"), "c");
    assert_eq!(runs(&repo), 2);
}

#[rstest]
fn a_land_that_waits_hears_why_its_card_failed(repo: Repo) {
    adopt(&repo);
    let [a, failed] = ["a", "failed"].map(|name| submit(&repo, name));
    repo.actor("ben").board(&format!("review {failed} --fail")).ok();
    let leader = lead(&repo, "land --all");
    assert_eq!(repo.refusal(&format!("land {failed}")), "verdict");
    let linked = repo.worktree("bad");
    let bad = linked.id("start --new bad");
    linked.commit("bad", "bad");
    done(&linked, &bad);
    let follower = spawn(&linked, "land");
    until(|| requests(&repo) == 2);
    let_go(&repo);
    let run = finish(&repo, follower).exits(1);
    assert!(run.stderr.contains("GATE-FAIL: merged with the trunk, gate test"), "{run}");
    finish(&repo, leader).exits(1);
    assert_eq!(repo.state(&a), "done");
}

#[rstest]
fn when_the_land_that_has_the_turn_is_killed_the_next_takes_over(repo: Repo) {
    adopt(&repo);
    let [a, b] = ["a", "b"].map(|name| submit(&repo, name));
    let mut leader = lead(&repo, &format!("land {a}"));
    let follower = spawn(&repo, &format!("land {b}"));
    until(|| requests(&repo) == 2);
    leader.kill().unwrap();
    leader.wait().unwrap();
    let_go(&repo);
    finish(&repo, follower).ok();
    assert_eq!(landed(&repo), ["b"]);
    assert_eq!(requests(&repo), 0);
}

#[rstest]
fn clones_settle_by_the_push(team: Team) {
    let Team { ana, ben, remote } = &team;
    adopt(ana);
    for name in ["a", "b"] {
        submit(ana, name);
    }
    ana.git("push -q --all");
    ana.board("sync").ok();
    ben.board("init").ok();
    let slow = lead(ana, "land --all");
    ben.board("land --all --squash").ok();
    let_go(ana);
    finish(ana, slow).ok();
    assert_eq!(landed(remote), ["a", "b"]);
}

#[rstest]
fn with_wait_it_lands_cards_as_they_become_ready(repo: Repo) {
    adopt(&repo);
    repo.commit(".board.toml", format!("{POLICY}[review]\nrequired = true\n"));
    let worker = repo.worktree("worker");
    let mut lander = spawn(&repo, "--json land --all --wait 10m");
    for name in ["a", "b"] {
        worker.git(&format!("switch -qc {name} main"));
        let id = worker.id(&format!("start --new {name}"));
        worker.commit(name, name);
        done(&worker, &id);
        worker.actor("ben").board(&format!("review {id} --pass")).ok();
        until(|| landed(&repo).last().is_some_and(|last| last == name) && requests(&repo) == 0);
    }
    assert!(lander.try_wait().unwrap().is_none());
    lander.kill().unwrap();
    lander.wait().unwrap();
    assert_eq!(runs(&repo), 2);
    repo.board("land --all --wait 1s").ok();
}

#[rstest]
fn a_squash_is_made_although_another_land_has_merged_the_card_already(repo: Repo) {
    adopt(&repo);
    let id = submit(&repo, "a");
    let leader = lead(&repo, "land --all");
    let follower = spawn(&repo, &format!("land {id} --squash"));
    let is_posted = |file: std::fs::DirEntry| file.metadata().is_ok_and(|it| it.len() > 0);
    let folder = repo.path.join(".git/board/main/landing/requests");
    until(|| folder.read_dir().unwrap().flatten().map(is_posted).filter(|&it| it).count() == 2);
    let_go(&repo);
    for child in [leader, follower] {
        finish(&repo, child).ok();
    }
    assert_eq!(repo.git("log -1 --no-merges --first-parent --format=%s main"), "a");
}
