use rstest::rstest;
use serde_json::{Value, json};

use super::stub::*;
use crate::support::{Team, team};

fn concern(project: &Project) -> Value {
    let attention = &project.ana.json("")["attention"][0];
    json!([attention["state"], attention["who"]])
}

#[rstest]
fn a_red_required_check_sends_the_card_back_and_its_log_stays_off_the_board(team: Team) {
    let project = Project::opened(&team, "");
    let Project { ana, ben, remote, id } = &project;
    project.set("log", "expected 2, found 3\n");
    assert_eq!(project.hear(check("FAILURE", false))["tries"], Value::Null);
    for _ in 0..2 {
        assert_eq!(project.hear(check("FAILURE", true))["tries"], 1);
    }
    assert_eq!(concern(&project), json!(["failed", "holder"]));
    assert!(ana.board("prime").ok().stdout.contains("log of test:\nexpected 2, found 3"));
    assert_eq!(project.count("/logs"), 1);

    ana.board("release --hand-over").ok();
    ana.board("sync").ok();
    assert!(!remote.git("log -p refs/board/main").contains("expected 2"));
    ben.board("sync").ok();
    assert_eq!(ben.id("start --next"), *id);
    assert!(ben.board("prime").ok().stdout.contains("expected 2, found 3"));
}

#[rstest]
fn two_clones_that_hear_the_same_count_one_try(team: Team) {
    let project = Project::opened(&team, "");
    let Project { ana, ben, id, .. } = &project;
    ana.board("sync").ok();
    ben.board("sync").ok();
    project.set("log", "the log\n");
    project.hear(check("FAILURE", true));
    ben.board("audit --forge").ok();
    for clone in [ben, ana, ben] {
        clone.board("sync").ok();
    }
    for clone in [ana, ben] {
        assert_eq!(clone.card(id)["tries"], 1);
        assert!(clone.board(&format!("prime {id}")).ok().stdout.contains("the log"));
    }
}

#[rstest]
fn a_check_that_the_base_fails_too_costs_no_try(team: Team) {
    let project = Project::opened(&team, "");
    project.set("base", &check("FAILURE", true).to_string());
    assert_eq!(project.hear(check("FAILURE", true))["tries"], Value::Null);
    assert_eq!(concern(&project), json!(["red-base", "person"]));
}

#[rstest]
fn an_approval_counts_from_a_writer_at_this_change_until_it_is_dismissed(team: Team) {
    let project = Project::opened(&team, "[review]\nrequired = true\n");
    let ana = &project.ana;
    let verdict = |fields| {
        project.hear(fields);
        ana.board("--json verdict").json()["verdict"].take()
    };
    let first = ana.git("rev-parse HEAD");
    assert_eq!(verdict(review("APPROVED", &first, false)), "NONE");
    assert_eq!(verdict(review("APPROVED", &first, true)), "PASS");
    assert_eq!(verdict(review("DISMISSED", &first, true)), "NONE");
    ana.git("commit -q --amend -m Reworded");
    ana.board("done --open-pr").ok();
    assert_eq!(verdict(review("APPROVED", &first, true)), "PASS");
    ana.commit("fix.txt", "two\n");
    ana.board("done --open-pr").ok();
    assert_eq!(verdict(review("APPROVED", &first, true)), "NONE");
}

#[rstest]
fn an_approval_that_is_heard_after_the_merge_confirms(team: Team) {
    let project = Project::opened(&team, "[review]\nrequired = true\n");
    project.ana.git("push -q origin fix:main");
    assert_eq!(project.ana.state(&project.id), "landed");
    let mut fields = review("APPROVED", "HEAD", true);
    fields["state"] = "MERGED".into();
    assert_eq!(project.hear(fields)["state"], "done");
    project.ana.board("verify").ok();
}

#[rstest]
fn a_merge_over_a_red_check_is_not_done_until_that_passes(team: Team) {
    let project = Project::opened(&team, "");
    project.remote.git("branch -f main fix");
    for (conclusion, state) in [("FAILURE", "landed"), ("SUCCESS", "done")] {
        let mut fields = check(conclusion, true);
        fields["state"] = "MERGED".into();
        project.says(fields);
        project.ana.board("audit --fetch --forge").ok();
        assert_eq!(project.ana.state(&project.id), state);
    }
}

#[rstest]
fn a_red_job_is_not_hidden_by_another_workflows_job_of_its_name(team: Team) {
    let project = Project::opened(&team, "");
    let hear = |second_workflow| {
        let run = |id, conclusion, workflow| {
            let suite = json!({"workflowRun": {"workflow": {"name": workflow}}});
            json!({"name": "test", "databaseId": id, "conclusion": conclusion, "checkSuite": suite})
        };
        let runs = [run(1, "FAILURE", "Server"), run(2, "SUCCESS", second_workflow)];
        let card = project.hear(json!({"statusCheckRollup": {"contexts": {"nodes": runs}}}));
        card["submission"]["forge"]["state"].clone()
    };
    assert_eq!([hear("Server"), hear("Client")], ["ready", "failed"]);
}

#[rstest]
fn a_required_check_may_be_waiting_for_an_optional_one(team: Team) {
    let project = Project::opened(&team, "");
    let mut fields = check("", false);
    fields["mergeStateStatus"] = "BLOCKED".into();
    assert_eq!(project.hear(fields)["submission"]["forge"]["state"], "checking");
}

#[rstest]
#[case("SUCCESS", "notes.md", "PASS")]
#[case("SKIPPED", "notes.md", "NONE")]
#[case("SUCCESS", ".github/workflows/ci.yml", "NONE")]
fn a_check_stands_in_for_a_gate_if_it_ran_as_the_trunk_defines_it(
    team: Team,
    #[case] conclusion: &str,
    #[case] path: &str,
    #[case] verdict: &str,
) {
    let project = Project::new(&team, "");
    project.ben.commit(".board.toml", "[checks.off-limits]\nmode = 'off'\n");
    project.ben.git("push -q");
    project.ana.git("pull -q --rebase origin main");
    project.ana.commit(path, "text\n");
    project.ana.board("done --open-pr").ok();
    project.hear(check(conclusion, true));
    assert_eq!(project.ana.board("--json verdict").json()["verdict"], verdict);
}

#[rstest]
fn a_change_that_was_requested_before_the_first_submission_still_counts(team: Team) {
    let project = Project::opened(&team, "");
    project.hear(review("CHANGES_REQUESTED", &"1".repeat(40), true));
    assert_eq!(concern(&project)[1], "reviewer");
    assert_eq!(project.not_landed()["code"], "verdict");
}

#[rstest]
fn an_accepted_suggestion_does_not_call_off_the_rework(team: Team) {
    let project = Project::opened(&team, "");
    project.hear(review("CHANGES_REQUESTED", &project.ana.git("rev-parse fix"), true));
    project.suggest("more.txt", "suggested\n");
    project.not_landed();
    assert_eq!(concern(&project)[1], "holder");
}

#[rstest]
fn a_requested_change_brings_only_writers_comments(team: Team) {
    let project = Project::opened(&team, "");
    let comment = |body, can_push| json!({"body": body, "pullRequestReview": {"authorCanPushToRepository": can_push}});
    let thread = |is_resolved, comments| json!({"isResolved": is_resolved, "path": "fix.txt", "line": 1, "comments": {"nodes": comments}});
    let mut fields = review("CHANGES_REQUESTED", "HEAD", true);
    fields["reviewThreads"] = json!({"nodes": [
        thread(false, json!([comment("Say two", true), comment("STRANGE", false)])),
        thread(true, json!([comment("SETTLED", true)])),
    ]});
    assert_eq!(project.hear(fields)["tries"], 1);
    let brief = project.ana.board("prime").ok().stdout;
    assert!(
        brief.contains("github:cy: Name it better") && brief.contains("fix.txt:1: Say two"),
        "{brief}"
    );
    assert!(!brief.contains("STRANGE") && !brief.contains("SETTLED"), "{brief}");
}
