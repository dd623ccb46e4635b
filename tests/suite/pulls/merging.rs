use rstest::rstest;
use serde_json::{Value, json};

use super::stub::*;
use crate::support::{Team, team};

#[rstest]
#[case(json!({"baseRefName": "release"}), "aimed at another branch")]
#[case(json!({"headRefOid": "1".repeat(40)}), "another head")]
#[case(json!({"isDraft": true}), "is a draft")]
#[case(json!({"mergeStateStatus": "UNKNOWN"}), "waits for the forge")]
#[case(check("", true), "waits for the forge")]
#[case(check("FAILURE", true), "failed the required check test")]
fn no_merge_is_asked_for(team: Team, #[case] fields: Value, #[case] words: &str) {
    let project = Project::opened(&team, "");
    project.says(fields);
    let error = project.not_landed();
    assert!(error["message"].to_string().contains(words), "{error}");
    assert_eq!(project.count("merge-async"), 0);
}

#[rstest]
fn a_silent_forge_is_cannot_tell_and_nothing_is_pushed_instead(team: Team) {
    let project = Project::new(&team, BY_PULL_REQUEST);
    project.ana.board("done").ok();
    project.set("silent", "");
    let trunk = project.remote.git("rev-parse main");
    assert_eq!(project.not_landed()["code"], "cannot_tell");
    assert_eq!(project.remote.git("rev-parse main"), trunk);
}

#[rstest]
fn a_linked_pull_request_is_merged_by_the_forge_at_its_head(team: Team) {
    let project = Project::new(&team, "");
    project.ana.git("push -q origin fix");
    project.ana.board("done --pr 7").ok();
    project.lands();
    let head = project.ana.git("rev-parse fix");
    assert_eq!(project.count(&format!("merge-async -i -X PUT -f sha={head}")), 1);
}

#[rstest]
fn a_refusal_is_shown_whole(team: Team) {
    let project = Project::opened(&team, "");
    let refusal = r#"{"message":"Rule violations found\n\nUse the merge queue\n\n"}"#;
    project.set("merge", &format!("printf 'HTTP/2.0 405 No\\r\\n\\r\\n%s' '{refusal}'; exit 1"));
    assert_eq!(
        project.not_landed()["message"],
        format!(
            "{} cannot land: the forge did not merge pull request 7: Rule violations found; Use the merge queue",
            project.id
        )
    );
}

#[rstest]
fn a_rate_limit_is_waited_out(team: Team) {
    let project = Project::opened(&team, "");
    let merge = "git -C ../remote.git branch -f main fix; echo '{\"status\":\"merged\"}'";
    let later = "touch asked; printf 'HTTP/2.0 429 Later\\r\\nRetry-After: 2\\r\\n\\r\\n'; exit 1";
    project.set("merge", &format!("if test -e asked; then {merge}; else {later}; fi"));
    project.lands();
    assert_eq!(project.count(&format!("sha={}", project.ana.git("rev-parse fix"))), 2);
}

#[rstest]
#[case("failed_checks", json!(1), "holder")]
#[case("manual", Value::Null, "person")]
#[case("checks_timed_out", Value::Null, "person")]
fn a_place_in_the_queue_is_no_landing(
    team: Team,
    #[case] reason: &str,
    #[case] tries: Value,
    #[case] who: &str,
) {
    let project = Project::opened(&team, "");
    project.says(json!({"isMergeQueueEnabled": true}));
    project.set("merge", r#"echo '{"status":"enqueued"}'"#);
    assert_eq!(project.not_landed()["code"], "pending");
    let card = project.hear(json!({"timelineItems": {"nodes": [{"reason": reason}]}}));
    assert_eq!(card["tries"], tries);
    assert_eq!(project.ana.json("")["attention"][0]["who"], who);
    project.ana.board("land --all").ok();
    assert_eq!(project.count("merge-async"), 1);
}

#[rstest]
fn work_whose_pull_request_was_closed_is_not_pushed_instead(team: Team) {
    let project = Project::opened(&team, "");
    let trunk = project.remote.git("rev-parse main");
    project.hear(json!({"state": "CLOSED"}));
    assert!(project.not_landed()["message"].to_string().contains("closed without merging"));
    project.ana.board("land --all").ok();
    project.ana.board("work --land -- true").ok();
    assert_eq!(project.remote.git("rev-parse main"), trunk);
}

#[rstest]
fn new_work_on_the_branch_still_goes_through_its_pull_request(
    team: Team,
    #[values(false, true)] is_given_back: bool,
) {
    let project = Project::opened(&team, "");
    let Project { ana, id, .. } = &project;
    if is_given_back {
        project.hear(check("FAILURE", true));
        ana.board("release --hand-over").ok();
        ana.board(&format!("start {id}")).ok();
    }
    ana.commit("fix.txt", "two\n");
    ana.board("done").ok();
    project.says(json!({"isDraft": true}));
    assert!(project.not_landed()["message"].to_string().contains("is a draft"));
}

#[rstest]
fn a_run_that_the_forge_never_answered_fails(team: Team) {
    let project = Project::new(&team, BY_PULL_REQUEST);
    project.ana.board("done").ok();
    project.set("silent", "");
    project.ana.board("work --land -- true").exits(3);
}

#[rstest]
fn a_run_ends_though_each_round_is_slow(team: Team) {
    let project = Project::opened(&team, BY_PULL_REQUEST);
    project.says(json!({"isDraft": true}));
    project.set("delay", "0.3");
    project.ana.run("timeout 120 git-board work --land -- true").ok();
}

#[rstest]
fn an_offline_run_leaves_the_forge_alone(team: Team) {
    let project = Project::new(&team, BY_PULL_REQUEST);
    project.ana.board("done").ok();
    project.ana.git("config board.offline true");
    project.ana.board("work --land -- true").ok();
    assert_eq!(project.calls(), "");
}

#[rstest]
fn work_opens_and_merges(team: Team) {
    let project = Project::new(&team, BY_PULL_REQUEST);
    project.ana.board("done").ok();
    assert_eq!(project.ana.json("work -- true")["landed"], 0);
    assert_eq!((project.count("-X POST"), project.count("merge-async")), (1, 0));
    assert_eq!(project.ana.json("work --land -- true")["landed"], 1);
    assert_eq!(project.ana.state(&project.id), "done");
}
