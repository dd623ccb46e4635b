//! A gate that failed and then passed on one tree is flaky, and not failing.

use rstest::rstest;

use crate::proof::steps::{adopt, submit, verdict};
use crate::support::{Repo, repo};

#[rstest]
fn a_gate_that_passes_at_the_second_try_is_flaky_everywhere(repo: Repo) {
    adopt(&repo, "[gates.test]\nrun = '! rm ~/flake'\n");
    let id = submit(&repo, "fix");
    repo.commit("fix.txt", "more");
    repo.world.at("home").write("flake", "");
    assert_eq!(repo.refusal("done"), "gate_failed");

    let done = repo.board("done").ok();
    assert!(done.stderr.contains("gate test is flaky"), "{done}");
    assert_eq!(verdict(&repo, &id), "PASS");
    for (command, words) in
        [("show", "Flaky test"), ("report", "| flaky |"), ("verdict", "is flaky")]
    {
        let run = repo.board(command).ok();
        assert!(run.stdout.contains(words) && !run.stdout.contains("fails"), "{run}");
    }
    assert_eq!(repo.json("check")["findings"], serde_json::json!([]));

    repo.commit("fix.txt", "still more");
    let done = repo.board("done").ok();
    assert!(!done.stderr.contains("flaky"), "{done}");
}

#[rstest]
fn a_gate_that_passed_and_then_failed_is_failing(repo: Repo) {
    adopt(&repo, "[gates.test]\nrun = '! rm ~/flake'\n");
    let id = submit(&repo, "fix");
    repo.world.at("home").write("flake", "");
    repo.board("run test").exits(1);
    assert_eq!(verdict(&repo, &id), "GATE-FAIL");
}
