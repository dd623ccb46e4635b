//! Caches stay between uses, and never decide a result.

use rstest::rstest;

use super::steps::*;
use crate::spine::steps::submit;
use crate::support::{Repo, repo};

const LIST: &str = "find . -name kept | sort";

#[rstest]
fn caches_stay_and_all_else_goes(repo: Repo) {
    repo.write(".gitignore", "build\n");
    repo.write("old/package.json", "{}");
    adopt(&repo, "keep = ['.gradle']");
    let folders = "node_modules old/node_modules target .gradle build/tagged build/plain dist";
    let tags = "touch target/CACHEDIR.TAG build/tagged/CACHEDIR.TAG";
    passes(&repo, &format!("for d in {folders}; do mkdir -p $d; touch $d/kept; done; {tags}"));
    repo.git("rm -qr old");
    repo.git("commit -qm Remove");
    let kept = "./.gradle/kept\n./build/tagged/kept\n./node_modules/kept\n./target/kept";
    assert_eq!(passes(&repo, LIST), kept);
}

#[rstest]
fn what_a_failing_gate_wrote_into_a_cache_goes(repo: Repo) {
    adopt(&repo, "");
    passes(&repo, "mkdir node_modules; touch node_modules/kept");
    on_trunk(&repo, "mkdir -p node_modules/bad; touch node_modules/bad/kept; false").exits(1);
    assert_eq!(passes(&repo, LIST), "./node_modules/kept");
}

#[rstest]
fn a_poisoned_cache_fails_no_card(repo: Repo) {
    adopt(&repo, "");
    passes(&repo, "mkdir node_modules; touch node_modules/poison");
    set_gate(&repo, "test ! -e node_modules/poison");
    let id = submit(&repo, "fix");
    let run = repo.board(&format!("land {id}")).ok();
    assert!(run.stderr.contains("passed without them"), "{run}");
    assert_eq!(repo.state(&id), "done");
    passes(&repo, "test ! -e node_modules");
}

#[rstest]
fn nor_does_it_stand_in_for_a_test_that_fails_first(repo: Repo) {
    let gate = "run = 'sh -e ~/gate'\nfail-first = ['tests']";
    repo.commit(".board.toml", format!("[gates.test]\n{gate}\n"));
    passes(&repo, "mkdir node_modules; touch node_modules/poison");
    set_gate(&repo, "test ! -e node_modules/poison");
    repo.git("switch -qc work");
    repo.board("start --new Work").ok();
    repo.commit("tests/idle", "");
    let run = repo.board("done").exits(1);
    assert!(run.stderr.contains("pass without its change"), "{run}");
}

#[rstest]
fn a_true_failure_is_recorded_once(repo: Repo) {
    adopt(&repo, "");
    let id = repo.id("start --new Fix");
    passes(&repo, "mkdir node_modules; touch node_modules/kept");
    on_trunk(&repo, "echo >> ~/runs; false").exits(1);
    assert_eq!(lines(&repo, "runs"), 2);
    let events = repo.card(&id)["events"].take();
    assert_eq!(events.as_array().unwrap().iter().filter(|it| it["kind"] == "evidence").count(), 1);
}

#[rstest]
fn where_cargo_builds_all_checkouts_in_one_folder_every_file_is_new(repo: Repo) {
    adopt(&repo, "");
    let repo = repo.with_env("CARGO_TARGET_DIR", home(&repo, "target"));
    passes(&repo, "touch ~/built");
    passes(&repo, "test README -nt ~/built");
}

#[rstest]
#[case::inside(".cargo/config.toml", "build", true)]
#[case::outside(".cargo/config.toml", "../shared", false)]
#[case::of_a_crate("crate/.cargo/config", "/shared", false)]
#[case::the_users("../home/.cargo/config", "shared", false)]
fn files_keep_their_times_unless_cargo_builds_outside_the_checkout(
    repo: Repo,
    #[case] file: &str,
    #[case] folder: &str,
    #[case] is_kept: bool,
) {
    repo.write(file, format!("[build]\ntarget-dir = '{folder}'\n"));
    adopt(&repo, "");
    passes(&repo, "touch ~/built");
    let newer = passes(&repo, "find README -newer ~/built");
    assert_eq!(newer.is_empty(), is_kept);
}
