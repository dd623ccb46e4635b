//! A submission follows its branch through amends and rebases, and falls behind new commits.

use rstest::rstest;

use super::histories::*;

#[rstest]
fn an_amend_is_followed(project: Project) {
    let id = project.submit(one_commit);
    replace(&project.ana, "app", "app ten", "app TEN");
    project.ana.git("commit -qa --amend --no-edit");
    assert_eq!(project.ana.card(&id)["submission"]["head"], tip(&project.ana));
    project.hand_over();
    project.land(By::Squash);
    assert_eq!(audited(&project.runner("ci"), &id), "done by rebase");
}

#[rstest]
fn a_rebase_that_changes_the_context_is_followed_with_no_hook(project: Project) {
    let Project { ana, .. } = &project;
    let id = project.submit(two_commits);
    project.push(|ben| edit(ben, "app", "app 11", "app eleven"));
    ana.git("config core.hooksPath nowhere");
    ana.run("git pull -q --rebase origin main").exits(1);
    ana.write("app", numbered("app").replace("app 10\napp 11", "app ten\napp eleven"));
    ana.git("add app");
    ana.git("rebase --continue");
    project.hand_over();
    project.land(By::Squash);
    assert_eq!(audited(&project.runner("ci"), &id), "done by squash");
}

#[rstest]
fn a_later_commit_puts_the_submission_out_of_date(project: Project) {
    let Project { ana, .. } = &project;
    let id = project.submit(one_commit);
    edit(ana, "app", "app ten", "app TEN");
    assert_eq!(ana.card(&id)["submission"]["outdated"], true);
    assert!(ana.board("show").stdout.contains("out of date"));
    project.hand_over();
    project.land(By::Squash);
    assert_eq!(audited(&project.runner("ci"), &id), "landed by squash");
    assert_eq!(audited(ana, &id), "landed by squash");
    assert_eq!(ana.json("done")["card"]["state"], "done");
}

#[rstest]
fn a_branch_with_no_change_of_its_own_cannot_be_submitted(project: Project) {
    let id = project.start(|ana| drop(ana.git("commit -q --allow-empty -m Nothing")));
    assert_eq!(project.ana.refusal("done"), "no_work");
    project.hand_over();
    project.land(By::Merge);
    assert_eq!(audited(&project.ana, &id), "started");
}

#[rstest]
fn the_stale_branch_of_a_dropped_card_confirms_nothing(project: Project) {
    let id = project.submit(one_commit);
    project.ana.board(&format!("drop {id} 'Not wanted'")).ok();
    assert_eq!(project.ana.refusal(&format!("done {id}")), "wrong_state");
    project.land(By::Merge);
    assert_eq!(audited(&project.ana, &id), "dropped");
}

#[rstest]
fn a_merge_counts_only_once_it_is_pushed(project: Project) {
    let Project { ana, .. } = &project;
    let id = project.submit(one_commit);
    ana.git("switch -q main");
    land(ana, "fix", By::Merge);
    assert_eq!(audited(ana, &id), "submitted");
    ana.git("push -q --no-verify");
    assert_eq!(standing(ana, &id), "done by ancestry");
}

#[rstest]
fn a_commit_that_was_never_pushed_is_cannot_tell(project: Project) {
    let id = project.submit(one_commit);
    let ci = project.runner("ci");
    assert_eq!(flag(&ci, "audit --fetch", 3)["kind"], "cannot_tell");
    project.ben.git("push -q origin fix");
    ci.git("fetch -q");
    assert_eq!(ci.json("audit")["flags"], serde_json::json!([]));
    assert_eq!(ci.state(&id), "submitted");
}
