//! Work that is merged by hand is not `done` while the board knows of a gate that it has not passed.

use rstest::rstest;

use super::merge;
use crate::proof::steps::{GATE, adopt, begin, gated, submit};
use crate::support::{Repo, repo};

#[rstest]
fn a_gate_that_failed_on_the_merge_must_pass_on_the_trunk(repo: Repo) {
    adopt(&repo, "[gates.test]\nrun = '! test -e fix.txt -a -e rival'\n");
    let id = submit(&repo, "fix");
    repo.git("switch -q main");
    repo.commit("rival", "");
    assert_eq!(repo.refusal("land"), "gate_failed");
    merge(&repo, "fix");
    assert_eq!(repo.state(&id), "landed");
    assert_eq!(repo.refusal("done"), "gate_failed");

    repo.git("rm -q rival");
    repo.git("commit -qm Mend");
    assert_eq!(repo.json("done")["card"]["state"], "done");
}

#[rstest]
fn a_red_trunk_is_not_held_against_the_work(gated: Repo) {
    let id = submit(&gated, "fix");
    gated.git("switch -q main");
    gated.commit("app.txt", "bad");
    assert_eq!(gated.refusal("land"), "gate_failed");
    assert_eq!(gated.card(&id)["next"], "lander");
    merge(&gated, "fix");
    assert_eq!(gated.state(&id), "done");
}

#[rstest]
fn a_failure_after_the_submission_stands_until_a_pass(repo: Repo) {
    adopt(&repo, "[gates.test]\nrun = '! rm ~/flake'\n");
    let id = submit(&repo, "fix");
    repo.world.at("home").write("flake", "");
    repo.board("run test").exits(1);
    merge(&repo, "fix");
    assert_eq!(repo.state(&id), "landed");
    assert_eq!(repo.json("done")["card"]["state"], "done");
}

#[rstest]
#[case::gated(GATE, "landed")]
#[case::reviewed("[review]\nrequired = true\n", "landed")]
#[case::unchecked("", "done")]
fn later_commits_do_not_ride_on_the_submissions_checks(
    repo: Repo,
    #[case] policy: &str,
    #[case] state: &str,
) {
    adopt(&repo, policy);
    let id = submit(&repo, "fix");
    if policy.contains("review") {
        repo.actor("ben").board(&format!("review {id} --pass")).ok();
    }
    repo.commit("more.txt", "bad");
    merge(&repo, "fix");
    assert_eq!(repo.state(&id), state);
    repo.worktree("other").actor("cy").board(&format!("done {id}"));
    assert_eq!(repo.state(&id), state);
}

#[rstest]
fn work_that_lands_and_narrows_a_gate_must_still_pass_it(gated: Repo) {
    let id = begin(&gated, "fix");
    gated.commit(".board.toml", format!("{GATE}paths = ['elsewhere']\n"));
    merge(&gated, "fix");
    assert_eq!(gated.state(&id), "landed");
    assert_eq!(gated.json("done")["card"]["state"], "done");
}
