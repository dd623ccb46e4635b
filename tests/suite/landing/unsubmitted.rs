//! Work that lands although nobody said `done`.

use rstest::rstest;

use super::histories::*;

#[rstest]
fn it_is_noticed_and_never_handed_out_again(
    project: Project,
    #[values(By::Merge, By::Squash)] by: By,
) {
    let id = project.start(two_commits);
    project.hand_over();
    project.land(by);
    project.ana.board("sync").ok();
    project.ana.world.wait(30 * 86_400);
    let cat = project.runner("cat");
    assert!(audited(&cat, &id).starts_with("landed"));
    assert_eq!(cat.json("")["attention"][0]["reason"], "landed");
    assert_eq!(cat.refusal(&format!("start {id}")), "wrong_state");
    assert_eq!(cat.json(&format!("done {id}"))["card"]["state"], "done");
}

#[rstest]
fn another_clone_notices_the_pushed_branch_of_a_dead_worker(project: Project) {
    project.ana.git("switch -qc fix");
    let id = project.ana.id("start --new Fix");
    project.ana.board("sync").ok();
    two_commits(&project.ana);
    project.ana.git("push -q --no-verify origin fix");
    project.ben.git("fetch -q origin fix:fix");
    project.land(By::Squash);
    assert_eq!(audited(&project.runner("ci"), &id), "landed by squash");
}

#[rstest]
fn pulled_commits_are_not_the_cards_work(project: Project) {
    let id = project.start(|_| ());
    project.push(one_commit);
    project.ana.git("pull -q origin main");
    assert_eq!(audited(&project.ana, &id), "started");
}

fn confirm_landed(project: &Project) {
    project.push(|ben| ben.commit(".board.toml", "[audit]\nconfirm-landed = true\n"));
    project.ana.git("pull -q");
}

#[rstest]
fn policy_can_confirm_a_cards_own_branch(project: Project) {
    confirm_landed(&project);
    let id = project.start(two_commits);
    project.hand_over();
    project.land(By::Squash);
    assert_eq!(audited(&project.ana, &id), "done by squash");
}

#[rstest]
fn policy_does_not_confirm_commits_made_on_the_trunk(project: Project) {
    confirm_landed(&project);
    let id = project.ana.id("start --new Fix");
    one_commit(&project.ana);
    project.ana.git("push -q");
    assert_eq!(audited(&project.ana, &id), "landed by ancestry");
}
