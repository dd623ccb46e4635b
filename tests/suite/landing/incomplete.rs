//! Shallow and partial clones say "cannot tell", name a fetch that settles it, and fetch nothing
//! unless the command uses the network anyway.

use rstest::rstest;
use serde_json::Value;

use super::histories::*;
use crate::support::Repo;

fn objects(repo: &Repo) -> String {
    repo.git("count-objects -v")
}

fn apply_remedy(repo: &Repo, finding: &Value) {
    repo.run(finding["remedy"].as_str().unwrap_or_else(|| panic!("no remedy in {finding}"))).ok();
}

fn move_on(ben: &Repo) {
    edit(ben, "app", "app 30", "app thirty");
    edit(ben, "lib", "lib 30", "lib thirty");
}

#[rstest]
fn an_audit_cannot_tell_until_the_remedy_is_run(
    project: Project,
    #[values("--depth 1", "--filter=blob:none", "--filter=tree:0")] options: &str,
    #[values(By::Merge, By::Squash)] by: By,
) {
    let id = project.submit(two_commits);
    project.land(by);
    project.push(move_on);
    let ci = project.remote.clone_as("ci", options);
    ci.git("fetch -q origin refs/board/main:refs/board/main");
    let before = objects(&ci);
    let flag = flag(&ci, "audit", 3);
    assert_eq!(ci.state(&id), "submitted");
    assert_eq!(objects(&ci), before);
    apply_remedy(&ci, &flag);
    ci.board("audit").ok();
    assert_eq!(ci.state(&id), "done");
}

#[rstest]
fn landed_cannot_tell_until_the_remedy_is_run(
    project: Project,
    #[values("--depth 1 --no-single-branch", "--filter=blob:none")] options: &str,
    #[values(By::Merge, By::Squash)] by: By,
) {
    branch(&project.ben, "fix", two_commits);
    project.ben.git("push -q origin fix");
    project.land(by);
    project.push(move_on);
    let ci = project.remote.clone_as("ci", options);
    let before = objects(&ci);
    let answer = ci.board("--json landed origin/fix").exits(3).json();
    assert_eq!(objects(&ci), before);
    apply_remedy(&ci, &answer["results"][0]);
    ci.board("landed origin/fix").ok();
}

#[rstest]
fn a_cut_does_not_hide_that_a_merge_left_the_work_out(project: Project) {
    let id = project.submit(two_commits);
    let head = tip(&project.ana);
    project.push(|ben| ben.git("merge -q --no-ff -s ours fix"));
    let ci = project.remote.clone_as("ci", "--depth 2");
    assert_eq!(verdict(&ci, &head), "unknown");
    assert_eq!(audited(&ci, &id), "submitted");
}

#[rstest]
fn an_ancestor_whose_base_is_cut_off_is_not_taken_on_trust(project: Project) {
    let id = project.submit(two_commits);
    project.push(|ben| {
        move_on(ben);
        ben.git("merge -q -s ours fix")
    });
    let ci = project.remote.clone_as("ci", "--depth 2");
    assert_eq!(flag(&ci, "audit --fetch", 3)["remedy"], "git fetch --unshallow");
    assert_eq!(ci.state(&id), "submitted");
}

#[rstest]
fn a_shallow_clone_confirms_what_it_can_see(project: Project) {
    let id = project.submit(two_commits);
    project.land(By::Squash);
    assert_eq!(audited(&project.remote.clone_as("ci", "--depth 2"), &id), "done by squash");
}

#[rstest]
fn failing_to_see_a_landing_never_moves_a_card_back(project: Project) {
    let id = project.submit(two_commits);
    project.land(By::Squash);
    let ci = project.runner("ci");
    ci.board("sync").ok();
    project.push(move_on);
    ci.git("fetch -q --depth 1");
    assert_eq!(audited(&ci, &id), "done by squash");
    assert_eq!(flag(&ci, "verify", 3)["remedy"], "git fetch --unshallow");
}

#[rstest]
fn a_partial_clone_does_not_pass_over_a_possible_revert(project: Project) {
    let id = project.submit(two_commits);
    project.land(By::Squash);
    project.ana.board("sync").ok();
    let ci = project.remote.clone_as("ci", "--filter=blob:none");
    ci.git("fetch -q origin refs/board/main:refs/board/main");
    assert_eq!(ci.state(&id), "done");
    project.push(|ben| undo_quietly(ben, "HEAD"));
    ci.git("fetch -q");
    apply_remedy(&ci, &flag(&ci, "audit", 3));
    assert_eq!(audited(&ci, &id), "reverted by revert");
}

#[rstest]
fn a_partial_clone_does_not_take_a_reworded_landing_for_a_lost_one(project: Project) {
    let id = project.submit(two_commits);
    project.land(By::Squash);
    project.ana.board("sync").ok();
    let ci = project.remote.clone_as("ci", "--filter=blob:none");
    assert_eq!(audited(&ci, &id), "done by squash");
    project.push(|ben| ben.git("commit -q --amend -m Reworded"));
    assert_eq!(audited(&ci, &id), "done by squash");
}
