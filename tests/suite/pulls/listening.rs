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
