//! A card that is aimed at a release branch.

use rstest::{fixture, rstest};

use crate::proof::steps::{GATE, adopt, begin, runs, submit, verdict};
use crate::support::{Team, team};

/// The release branch has no policy of its own, and the trunk has moved on since it was cut.
#[fixture]
fn released(team: Team) -> Team {
    let ana = &team.ana;
    adopt(ana, "");
    ana.git("push -q origin main main:release/1");
    ana.commit(".board.toml", GATE);
    ana.git("push -q");
    ana.board("sync").ok();
    team.ben.board("sync").ok();
    team
}

#[rstest]
fn it_starts_lands_and_is_reverted_there(released: Team) {
    let Team { ana, ben, remote } = &released;
    let id = ana.id("add Backport --target origin/release/1");
    let trunk = remote.git("rev-parse main");
    let worker = ana.cd(ana.json(&format!("start {id} --worktree"))["worktree"].as_str().unwrap());
    assert_eq!(worker.git("rev-parse HEAD"), remote.git("rev-parse release/1"));
    worker.commit("fix.txt", "fix");
    let done = worker.board("done").ok();
    assert!(done.stdout.contains("lands on origin/release/1"), "{done}");
    assert_eq!(runs(ana), 1);

    assert_eq!(worker.json("land --squash")["card"]["state"], "done");
    assert_eq!(remote.git("show release/1:fix.txt"), "fix");
    assert_eq!(remote.git("rev-parse main"), trunk);
    ben.board("sync").ok();
    assert_eq!(ben.json("verify")["verified"], 1);

    ana.git("switch -q release/1");
    ana.git("revert --no-edit HEAD");
    ana.git("push -q --no-verify");
    ben.board("audit --fetch").ok();
    assert_eq!(ben.state(&id), "reverted");
}

#[rstest]
fn landing_on_the_trunk_confirms_nothing_until_the_target_is_changed(released: Team) {
    let ana = &released.ana;
    ana.git("switch -qc fix origin/release/1");
    let id = ana.id("start --new Backport --target release/1");
    ana.commit("fix.txt", "fix");
    ana.board("done").ok();
    ana.git("switch -q main");
    ana.git("merge -q --no-edit fix");
    ana.git("push -q");
    assert_eq!(ana.state(&id), "submitted");
    ana.board(&format!("edit {id} --target none")).ok();
    assert_eq!(ana.state(&id), "done");
}

#[rstest]
fn the_trunks_policy_decides(released: Team) {
    let ana = &released.ana;
    ana.commit(".board.toml", "[review]\nrequired = true\n");
    ana.git("push -q");
    ana.git("switch -qc fix origin/release/1");
    let id = ana.id("start --new Backport --target release/1");
    ana.commit("fix.txt", "fix");
    ana.board("done").ok();
    ana.git("push -q origin fix:release/1");
    assert_eq!(ana.state(&id), "landed");
    ana.actor("ben").board(&format!("review {id} --pass")).ok();
    assert_eq!(ana.state(&id), "done");
}

#[rstest]
fn work_that_was_begun_on_the_trunk_does_not_bring_the_trunk_along(released: Team) {
    let ana = &released.ana;
    ana.git("switch -qc fix");
    let started = ana.board("start --new Backport --target release/1").ok();
    assert!(started.stderr.contains("git switch -c BRANCH origin/release/1"), "{started}");
    ana.commit("fix.txt", "fix");
    let id = ana.id("done");
    assert_eq!(verdict(ana, &id), "WAIT-PARENT");
}

#[rstest]
fn one_card_can_deliver_to_the_trunk_and_to_a_release(released: Team) {
    let ana = &released.ana;
    ana.git("switch -qc fix");
    let id = ana.id("start --new Fix");
    ana.commit("fix.txt", "fix");
    ana.board("done --more").ok();
    ana.board("edit --target release/1").ok();
    ana.git("switch -qc backport origin/release/1");
    ana.git("cherry-pick fix");
    ana.board("done").ok();
    assert_eq!(ana.json("land")["card"]["state"], "submitted");
    assert_eq!(ana.json("land")["card"]["state"], "done");
    for branch in ["main", "release/1"] {
        assert_eq!(released.remote.git(&format!("show {branch}:fix.txt")), "fix");
    }
    assert_eq!(ana.state(&id), "done");
}

#[rstest]
fn a_target_that_does_not_exist_is_never_created(released: Team) {
    let ana = &released.ana;
    assert_eq!(ana.refusal("add Bad --target 'a..b'"), "invalid_input");
    let added = ana.board("add Typo --target relaese").ok();
    assert!(added.stderr.contains("origin/relaese"), "{added}");
    assert_eq!(ana.refusal("start --next --worktree"), "no_trunk");
    ana.board("sync").ok();
}

#[rstest]
fn another_cards_work_for_the_trunk_is_never_brought_along(
    released: Team,
    #[values("reset -q --hard feature", "merge -q --no-ff feature")] how: &str,
) {
    let ana = &released.ana;
    ana.git("push -q origin main:release/1");
    let feature = submit(ana, "feature");
    let id = ana.id(&format!("add Backport --target release/1 --after {feature}"));
    assert_eq!(ana.refusal(&format!("start {id} --stack")), "blocked");
    ana.git("push -q origin feature:main");
    ana.git("switch -qc backport origin/release/1");
    ana.git(how);
    ana.board(&format!("start {id}")).ok();
    ana.commit("fix.txt", "fix");
    ana.board("done").ok();
    assert_eq!([ana.state(&feature), verdict(ana, &id)], ["done", "WAIT-PARENT"]);
}

#[rstest]
fn work_that_landed_on_one_branch_is_not_done_for_another(released: Team) {
    let ana = &released.ana;
    let id = begin(ana, "fix");
    ana.commit("fix.txt", "fix");
    ana.board("done --more").ok();
    ana.board("land").ok();
    ana.board("edit --target release/1").ok();
    ana.board("done --commit HEAD").ok();
    assert_eq!(ana.state(&id), "submitted");

    let other = submit(ana, "other");
    ana.board(&format!("land {other}")).ok();
    assert_eq!(ana.refusal(&format!("edit {other} --target release/1")), "wrong_state");
}
