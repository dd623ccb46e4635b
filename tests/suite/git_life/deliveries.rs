//! A card whose work lands in several deliveries.

use rstest::rstest;

use crate::proof::steps::{begin, gated, verdict};
use crate::spine::steps::column;
use crate::support::{Repo, Team, repo, team};

fn deliver(repo: &Repo, name: &str, flags: &str) -> String {
    let commit = repo.commit(&format!("{name}.txt"), name);
    repo.board(&format!("done {flags}")).ok();
    commit
}

fn heads(repo: &Repo, id: &str) -> Vec<String> {
    let card = repo.card(id);
    let submissions = card["deliveries"]
        .as_array()
        .unwrap()
        .iter()
        .map(|delivery| delivery["submission"].clone());
    column(&submissions.collect(), "head")
}

#[rstest]
fn the_card_is_done_after_the_last_and_reverted_with_any(
    gated: Repo,
    #[values("", "switch -qc second main")] between: &str,
    #[values("", "--squash")] how: &str,
    #[values("main", "main~")] reverted: &str,
) {
    let id = begin(&gated, "first");
    gated.board(&format!("add Later --after {id}")).ok();
    let first = deliver(&gated, "first", "--more");
    gated.board(&format!("land {how}")).ok();
    assert_eq!(gated.state(&id), "started");
    assert_eq!(gated.json("ready")["total"], 0);
    assert_eq!(gated.refusal("done"), "no_work");

    if !between.is_empty() {
        gated.git(between);
    }
    let second = deliver(&gated, "second", "");
    assert_eq!(heads(&gated, &id), [first, second]);
    assert_eq!(gated.card(&id)["submission"]["commits"], 1);
    gated.board(&format!("land {how}")).ok();
    assert_eq!(gated.state(&id), "done");
    assert_eq!(gated.json("verify")["verified"], 1);

    gated.git("switch -q main");
    gated.git(&format!("revert --no-edit -m1 {reverted}"));
    assert_eq!(gated.state(&id), "reverted");
}

#[rstest]
fn waiting_deliveries_follow_a_rebase_and_land_in_order(gated: Repo) {
    let id = begin(&gated, "fix");
    deliver(&gated, "first", "--more");
    deliver(&gated, "second", "--more");
    deliver(&gated, "third", "");
    gated.git("switch -q main");
    gated.commit("other", "");
    gated.git("rebase -q main fix");
    assert_eq!(heads(&gated, &id).join("\n"), gated.git("rev-list --reverse main..fix"));
    for expected in ["submitted", "submitted", "done"] {
        assert_eq!(gated.json("land --squash")["card"]["state"], expected);
    }
}

#[rstest]
fn the_last_delivery_alone_does_not_finish_the_card(gated: Repo) {
    let id = begin(&gated, "first");
    deliver(&gated, "first", "--more");
    gated.git("switch -qc second main");
    deliver(&gated, "second", "");
    gated.git("switch -q main");
    gated.git("merge -q second");
    assert_eq!(gated.state(&id), "submitted");
    gated.git("merge -q --no-edit first");
    assert_eq!(gated.state(&id), "done");
}

#[rstest]
fn a_delivery_that_failed_its_review_is_mended_in_place(gated: Repo) {
    let id = begin(&gated, "fix");
    deliver(&gated, "first", "--more");
    gated.actor("ben").board(&format!("review {id} --fail")).ok();
    let mended = deliver(&gated, "mended", "");
    assert_eq!(heads(&gated, &id), [mended]);
    assert_eq!(verdict(&gated, &id), "NONE");
    gated.actor("ben").board(&format!("review {id} --pass")).ok();
    assert_eq!(gated.json("land")["card"]["state"], "started");
}

#[rstest]
fn a_delivery_can_turn_out_to_be_the_last(gated: Repo) {
    let id = begin(&gated, "fix");
    gated.commit("zeroth.txt", "zeroth");
    deliver(&gated, "first", "--more");
    gated.board("land --squash").ok();
    let refusal = gated.board("--json done").exits(1).json();
    gated.run(refusal["error"]["hint"].as_str().unwrap().split('`').nth(1).unwrap()).ok();
    let card = gated.card(&id);
    assert_eq!(
        (card["state"].as_str(), card["submission"]["commits"].as_u64()),
        (Some("done"), Some(2))
    );
}

#[rstest]
fn only_the_last_delivery_must_meet_the_criteria(gated: Repo) {
    begin(&gated, "fix");
    gated.board("edit --criterion 'Logs in [test: login]'").ok();
    deliver(&gated, "first", "--more");
    gated.board("land").ok();
    gated.commit("second.txt", "second");
    assert_eq!(gated.refusal("done"), "criterion_unmet");
}

#[rstest]
fn landed_deliveries_outlast_their_claim(team: Team, #[values(false, true)] is_reverted: bool) {
    let Team { ana, ben, .. } = &team;
    let id = begin(ana, "first");
    let first = deliver(ana, "first", "--more");
    ana.world.wait(86_400);
    ana.git("push -q origin first:main");
    assert_eq!(ana.state(&id), "started");
    ana.board("release").ok();
    ana.board("sync").ok();
    ben.git("pull -q");
    ben.board("sync").ok();
    if is_reverted {
        ben.git("revert --no-edit HEAD");
        ben.git("push -q");
        return assert_eq!(ben.state(&id), "reverted");
    }
    ben.board(&format!("start {id}")).ok();
    let second = deliver(ben, "second", "");
    ben.git("push -q");
    assert_eq!(ben.state(&id), "done");
    assert_eq!(heads(ben, &id), [first, second]);
}

#[rstest]
fn a_delivery_may_remove_an_earlier_ones_stopgap(gated: Repo, #[values("", "--squash")] how: &str) {
    let id = begin(&gated, "fix");
    for name in ["stopgap", "real"] {
        deliver(&gated, name, "--more");
        gated.board(&format!("land {how}")).ok();
    }
    gated.git("rm -q stopgap.txt");
    gated.git("commit -qm Tidy");
    gated.board("done").ok();
    gated.board(&format!("land {how}")).ok();
    gated.board("verify").ok();
    assert_eq!(gated.state(&id), "done");
}

#[rstest]
fn deliveries_that_change_one_line_may_be_squashed_together(gated: Repo) {
    let id = begin(&gated, "fix");
    deliver(&gated, "first", "--more");
    gated.commit("first.txt", "replaced");
    gated.board("done").ok();
    gated.git("switch -q main");
    gated.git("merge -q --squash fix");
    gated.git("commit -qm Both");
    gated.board("verify").ok();
    assert_eq!(gated.state(&id), "done");
    gated.git("revert --no-edit HEAD");
    assert_eq!(gated.state(&id), "reverted");
}

#[rstest]
fn a_released_delivery_that_lands_does_not_finish_the_card(repo: Repo) {
    repo.commit(".board.toml", "[audit]\nconfirm-landed = true\n");
    let id = begin(&repo, "fix");
    let head = deliver(&repo, "first", "--more");
    assert_eq!(repo.json("release")["card"]["attempt"]["head"], head);
    repo.git("switch -q main");
    repo.git("merge -q --no-ff fix");
    repo.board("audit").ok();
    assert_eq!(repo.state(&id), "open");
}

#[rstest]
fn going_on_from_reverted_commits_needs_them_restored(gated: Repo) {
    let id = begin(&gated, "fix");
    deliver(&gated, "feature", "");
    gated.board("land").ok();
    gated.git("switch -q main");
    gated.git("revert --no-edit -m1 HEAD");
    gated.git("switch -q fix");
    gated.board(&format!("start {id}")).ok();
    gated.commit("mend.txt", "mend");
    assert_eq!(gated.refusal("done"), "stale_base");
    gated.git("merge -q main");
    gated.git("revert --no-edit main");
    gated.board("done").ok();
    assert_eq!(gated.json("land")["card"]["state"], "done");
    assert_eq!(gated.git("show main:feature.txt"), "feature");
}
