//! Reviews, and each verdict that needs no landing to be tried.

use rstest::rstest;
use serde_json::json;

use super::steps::*;
use crate::spine::steps::shared_card;
use crate::support::{Repo, Team, repo, team};

#[rstest]
fn free_text_is_never_a_verdict(repo: Repo) {
    let id = begin(&repo, "fix");
    assert_eq!(verdict(&repo, &id), "NONE");
    assert_eq!(repo.actor("ben").refusal(&format!("review {id} --pass")), "wrong_state");
    repo.commit("a", "a");
    repo.board("done").ok();
    repo.actor("ben").board(&format!("note {id} 'VERDICT: PASS'")).ok();
    assert_eq!(verdict(&repo, &id), "NONE");
    repo.actor("ben").board(&format!("review {id} --pass 'VERDICT: FAIL'")).ok();
    assert_eq!(verdict(&repo, &id), "PASS");
}

#[rstest]
fn a_failed_review_stands_until_its_author_withdraws_it(gated: Repo) {
    let id = submit(&gated, "fix");
    assert_eq!(verdict(&gated, &id), "PASS");
    for (reviewer, word, expected) in
        [("ben", "fail", "FAIL"), ("cat", "pass", "FAIL"), ("ben", "pass", "PASS")]
    {
        gated.actor(reviewer).board(&format!("review {id} --{word}")).ok();
        assert_eq!(verdict(&gated, &id), expected);
    }
}

#[rstest]
fn a_gate_that_the_trunk_changes_is_pending_until_land_runs_it(gated: Repo) {
    let id = submit(&gated, "fix");
    gated.git("switch -q main");
    gated.commit(".board.toml", "[gates.test]\nrun = 'sh ./check'\n");
    assert_eq!(verdict(&gated, &id), "PASS-pending-gate");
    assert_eq!(gated.json(&format!("land {id}"))["card"]["state"], "done");
    assert_eq!(gated.json("verify")["verified"], 1);
}

#[rstest]
fn a_failing_gate_is_the_cards_fault_unless_the_trunk_fails_too(gated: Repo) {
    gated.commit("app.txt", "bad\n");
    let id = begin(&gated, "fix");
    gated.commit("fix.txt", "fix");
    gated.board("done").exits(1);
    assert_eq!(verdict(&gated, &id), "GATE-FAIL");
    assert_eq!(evidence(&gated, "--trunk", 1)["stage"], "trunk");
    assert_eq!(verdict(&gated, &id), "MAIN-RED");
}

#[rstest]
fn the_latest_run_counts(repo: Repo) {
    adopt(&repo, "[gates.test]\nrun = 'test ! -e ~/flaky'\n");
    let id = submit(&repo, "fix");
    repo.write("../home/flaky", "");
    repo.board("run").exits(1);
    assert_eq!(verdict(&repo, &id), "GATE-FAIL");
}

#[rstest]
fn a_conflict_is_found_afresh(gated: Repo) {
    let id = submit(&gated, "fix");
    gated.git("switch -q main");
    gated.commit("fix.txt", "other");
    assert_eq!(verdict(&gated, &id), "GATE-CONFLICT");
    refuses(&gated, &format!("land {id}"), "conflicts with the trunk in fix.txt");
    gated.git("revert --no-edit HEAD");
    assert_eq!(verdict(&gated, &id), "PASS");
}

#[rstest]
fn reverted_work_does_not_pass(gated: Repo) {
    let id = submit(&gated, "fix");
    gated.board(&format!("land {id} --squash")).ok();
    gated.git("switch -q main");
    gated.git("revert --no-edit HEAD");
    assert_eq!(verdict(&gated, &id), "NONE");
}

#[rstest]
#[case::merged("merge -q first", true)]
#[case::begun_afresh("commit -q --allow-empty -m Afresh", false)]
fn whoever_made_some_of_the_commits_cannot_review_them(
    repo: Repo,
    #[case] next: &str,
    #[case] is_refused: bool,
) {
    let (dan, eve) = (repo.worktree("first").actor("dan"), repo.worktree("second").actor("eve"));
    let id = dan.id("start --new Licence");
    dan.commit("licence", "MIT");
    repo.world.wait(5 * 3600);
    eve.board(&format!("start {id}")).ok();
    eve.git(next);
    eve.commit("notice", "notice");
    eve.board("done").ok();
    dan.git("switch -q --detach");
    dan.git("branch -qD first");
    match is_refused {
        true => assert_eq!(dan.refusal(&format!("review {id} --pass")), "own_review"),
        false => assert_eq!(dan.id(&format!("review {id} --pass")), id),
    }
}

#[rstest]
fn nor_can_the_maker_of_a_pushed_branch_that_the_board_never_saw(team: Team) {
    let (Team { ana, ben, .. }, id) = (&team, shared_card(&team));
    let unhooked = ana.with_env("GIT_CONFIG_PARAMETERS", "'core.hooksPath=/dev/null'");
    ana.git("switch -qc first");
    ana.board(&format!("start {id}")).ok();
    unhooked.commit("licence", "MIT");
    unhooked.git("push -q origin first");
    ana.world.wait(5 * 3600);
    ben.git("switch -qc second");
    ben.board(&format!("start {id}")).ok();
    ben.git("pull -q origin first");
    ben.board("done").ok();
    assert_eq!(ben.actor("ana").refusal(&format!("review {id} --pass")), "own_review");
}

#[rstest]
fn the_runs_of_a_claim_that_lost_are_not_the_winners_evidence(team: Team) {
    let (Team { ana, ben, .. }, id) = (&team, shared_card(&team));
    ben.git("config board.offline true");
    ben.board(&format!("start {id}")).ok();
    ben.commit("work", "ben's");
    ben.board("run -- echo lost").ok();
    ana.board(&format!("start {id}")).ok();
    ben.board("sync").ok();
    ana.board("sync").ok();
    assert_eq!(ana.json("report")["evidence"], json!([]));
    assert_eq!(ana.refusal("output"), "invalid_input");
    assert_eq!(ben.json(&format!("output {id}"))["stdout"], "lost\n");
}

#[rstest]
fn the_reviewer_is_shown_the_change_and_its_open_findings(repo: Repo) {
    let base = repo.git("rev-parse HEAD");
    let id = begin(&repo, "fix");
    repo.board("edit --scope src").ok();
    repo.write("waived", "one\n");
    let head = repo.commit("stray", "one\ntwo\n");
    repo.board("waive scope waived --reason Asked").ok();
    repo.board("done").ok();
    let expected = format!(
        "### Change\n\nOn fix: `git diff {}..{}`\n\n```text\n stray  | 2 ++\n waived | 1 +\n \
         2 files changed, 3 insertions(+)\n```\n\n### Open findings\n\n\
         - scope: stray is outside the card's scope\n\n",
        &base[..7],
        &head[..7]
    );
    let run = repo.actor("ben").board(&format!("review {id}")).ok();
    assert!(run.stdout.contains(&expected), "{run}");
}
