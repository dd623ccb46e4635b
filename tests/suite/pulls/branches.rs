use rstest::rstest;
use serde_json::json;

use super::stub::*;
use crate::support::{Team, team};

#[rstest]
fn a_suggestion_is_fetched_and_proven(team: Team) {
    let project = Project::opened(&team, "");
    project.suggest("more.txt", "BAD\n");
    assert_eq!(project.not_landed()["code"], "gate_failed");
    let head = project.suggest("more.txt", "good\n");
    project.lands();
    assert_eq!(
        [project.remote.git("rev-parse main"), project.ana.git("rev-parse fix")],
        [head.as_str(); 2]
    );
}

#[rstest]
fn a_worker_goes_on_from_a_suggestion(team: Team) {
    let project = Project::opened(&team, "");
    project.suggest("more.txt", "suggested\n");
    project.ana.board("done --open-pr").ok();
    project.ana.commit("fix.txt", "two\n");
    project.ana.board("done --open-pr").ok();
    project.lands();
    assert_eq!(project.remote.git("show main:more.txt main:fix.txt"), "suggested\ntwo");
}

#[rstest]
fn an_amend_does_not_overwrite_a_suggestion_that_only_a_fetch_has_seen(team: Team) {
    let project = Project::opened(&team, "");
    let ana = &project.ana;
    project.suggest("more.txt", "suggested\n");
    ana.git("fetch -q");
    ana.git("commit -q --amend -m Reworded");
    ana.board("done --open-pr").ok();
    project.lands();
    assert_eq!(project.remote.git("show main:more.txt"), "suggested");
}

#[rstest]
fn a_suggestion_that_conflicts_is_left_where_it_is(team: Team) {
    let project = Project::opened(&team, "");
    let suggestion = project.suggest("fix.txt", "suggested\n");
    project.ana.commit("fix.txt", "two\n");
    assert_eq!(project.ana.refusal("done --open-pr"), "diverged");
    assert_eq!(project.remote.git("rev-parse fix"), suggestion);
}

#[rstest]
fn a_commit_that_somebody_removed_is_not_pushed_again(team: Team) {
    let project = Project::opened(&team, "");
    let first = project.ana.git("rev-parse fix");
    project.ana.commit("more.txt", "unwanted\n");
    project.ana.board("done --open-pr").ok();
    project.hear(json!({}));
    project.remote.git(&format!("branch -f fix {first}"));
    assert!(project.not_landed()["message"].to_string().contains("another head"));
    assert_eq!(project.remote.git("rev-parse fix"), first);
}

#[rstest]
fn a_commit_that_the_worker_took_back_leaves_the_pull_request(team: Team) {
    let project = Project::new(&team, "");
    let ana = &project.ana;
    let first = ana.git("rev-parse fix");
    ana.commit("more.txt", "unwanted\n");
    ana.board("done --open-pr").ok();
    ana.git("reset -q --hard HEAD~");
    ana.board("done --open-pr").ok();
    assert_eq!(
        [ana.git("rev-parse fix"), project.remote.git("rev-parse fix")],
        [first.as_str(); 2]
    );
}

#[rstest]
fn the_workers_clone_does_not_undo_what_another_has_fetched(team: Team) {
    let project = Project::opened(&team, "");
    let Project { ana, ben, id, .. } = &project;
    ana.board("sync").ok();
    ben.board("sync").ok();
    let head = project.suggest("more.txt", "suggested\n");
    project.says(check("", true));
    assert_eq!(ben.refusal(&format!("land {id}")), "pending");
    ana.board("sync").ok();
    let submission = &ana.card(id)["submission"];
    assert_eq!(json!([submission["head"], submission["outdated"]]), json!([head, null]));
}

#[rstest]
fn a_branch_that_must_be_up_to_date_gets_its_base_and_keeps_its_approval(team: Team) {
    let project = Project::opened(&team, "[review]\nrequired = true\n");
    let mut fields = review("APPROVED", &project.ana.git("rev-parse fix"), true);
    project.ben.commit("other.txt", "other\n");
    project.ben.git("push -q");
    fields["mergeStateStatus"] = "BEHIND".into();
    project.says(fields.clone());
    assert_eq!(project.not_landed()["code"], "pending");
    assert_eq!(project.remote.git("rev-parse fix^2"), project.remote.git("rev-parse main"));
    fields["mergeStateStatus"] = "CLEAN".into();
    project.says(fields);
    project.lands();
}
