use rstest::rstest;
use serde_json::json;

use super::stub::*;
use crate::support::{Team, team};

const CREATION: &str = "/pulls -i -X POST";

#[rstest]
fn there_is_one_pull_request_though_its_answer_was_lost(team: Team) {
    let project = Project::new(&team, "");
    let Project { ana, remote, .. } = &project;
    project.set("loses-answer", "");
    assert_eq!(ana.json("done --open-pr")["pull_request"]["number"], 7);
    ana.git("commit -q --amend -m Reworded");
    assert_eq!(ana.json("done --open-pr")["pull_request"]["is_new"], false);
    assert_eq!(remote.git("rev-parse fix"), ana.git("rev-parse HEAD"));
    assert_eq!(project.count(CREATION), 1);
}

#[rstest]
fn only_a_body_that_nobody_has_edited_is_replaced(team: Team) {
    let project = Project::opened(&team, "");
    let calls = project.calls();
    let ours = calls.split_once("-f body=").unwrap().1.split_once(" -f base=").unwrap().0;
    project.ana.board("edit --title Renamed").ok();
    for (body, updates) in
        [("Mine".into(), 0), (format!("{ours}\nAnd mine"), 0), (ours.replace('\n', "\r\n"), 1)]
    {
        project.says(json!({"body": body}));
        project.ana.board("done --open-pr").ok();
        assert_eq!(project.count("-X PATCH -f body="), updates);
    }
    assert_eq!(project.count("-f title="), 1);
}

#[rstest]
fn an_agent_in_a_slot_leaves_the_push_to_the_runner(team: Team) {
    let project = Project::new(&team, "");
    let ana = &project.ana;
    ana.board("drop Unwanted").ok();
    ana.id("add Other");
    let agent = "echo x >x.txt; git add x.txt; git commit -qm X; git board done --open-pr";
    assert_eq!(ana.json(&format!("work -- sh -c '{agent}'"))["submitted"], 1);
    assert_eq!(project.count(CREATION), 0);
}

#[rstest]
fn a_second_card_on_the_branch_does_not_take_over_the_pull_request(team: Team) {
    let project = Project::opened(&team, "");
    let Project { ana, remote, id, .. } = &project;
    let head = ana.git("rev-parse fix");
    let second = ana.id("start --new Second");
    ana.commit("second.txt", "second\n");
    assert_eq!(ana.refusal(&format!("done {second} --open-pr")), "pending");
    assert_eq!(remote.git("rev-parse fix"), head);
    ana.git("push -q origin fix");
    assert_eq!(project.not_landed()["code"], "diverged");
    assert_eq!(ana.card(id)["submission"]["head"], head);
}

#[rstest]
fn a_branchs_name_can_be_used_again_after_a_squash(team: Team) {
    let project = Project::opened(&team, "");
    let Project { ana, remote, id, .. } = &project;
    ana.git("switch -q main");
    ana.git("merge -q --squash fix");
    ana.git("commit -qm Squashed");
    ana.git("push -q");
    assert_eq!(ana.state(id), "done");
    ana.git("branch -qD fix");
    let second = ana.id("start --new Second");
    ana.git("switch -qc fix --no-track");
    ana.commit("second.txt", "second\n");
    ana.board(&format!("done {second} --open-pr")).ok();
    assert_eq!(remote.git("rev-parse fix"), ana.git("rev-parse fix"));
}

#[rstest]
fn board_text_neither_mentions_nor_closes(team: Team) {
    let project = Project::new(&team, "");
    project.ana.board("edit --title 'Fixes #1 for @cy' --body 'Closes #2\n```\n/merge\n@cy'").ok();
    project.ana.board("done --open-pr").ok();
    project.lands();
    let calls = project.calls();
    assert!(calls.contains("Closes #\u{200b}2"), "{calls}");
    for order in ["#1", "#2", "@cy", "\n/merge"] {
        assert!(!calls.contains(order), "{order} in {calls}");
    }
}

#[rstest]
#[case("team/app", 1)]
#[case("team/other", 0)]
fn an_issue_of_the_same_repository_is_closed(
    team: Team,
    #[case] path: &str,
    #[case] references: usize,
) {
    let project = Project::new(&team, "");
    let ana = &project.ana;
    let url = format!("https://forge.invalid/{path}/issues/12");
    ana.write("../issues.json", json!([{"number": 12, "title": "Bug", "url": url}]).to_string());
    ana.board("import ../issues.json --format github").ok();
    ana.board("drop Unwanted").ok();
    ana.board("start 12").ok();
    ana.commit("bug.txt", "mended\n");
    ana.board("done --open-pr").ok();
    assert_eq!((project.count(CREATION), project.count("\nCloses #12\n")), (1, references));
}

#[rstest]
fn a_pull_request_is_aimed_at_the_cards_target(team: Team) {
    let project = Project::new(&team, "");
    project.ana.git("push -q origin main:release");
    project.ana.board("edit --target release").ok();
    project.ana.board("done --open-pr").ok();
    assert_eq!(project.count("-f base=release"), 1);
    project.not_landed();
    assert_eq!(project.count("-X PATCH -f base=release"), 1);
    assert_eq!(project.count("merge-async"), 0);
}

#[rstest]
fn land_opens_none_after_one_that_was_closed(team: Team) {
    let project = Project::new(&team, BY_PULL_REQUEST);
    project.says(json!({"mergeStateStatus": "BLOCKED", "reviewDecision": "REVIEW_REQUIRED"}));
    project.ana.board("done").ok();
    assert_eq!(project.not_landed()["code"], "pending");
    project.says(json!({"state": "CLOSED"}));
    for _ in 0..2 {
        assert!(project.not_landed()["message"].to_string().contains("closed without merging"));
    }
    assert_eq!(project.count(CREATION), 1);
    assert_eq!(project.ana.json("")["attention"][0]["reason"], "pull_closed");
}
