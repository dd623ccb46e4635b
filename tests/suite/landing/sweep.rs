//! `audit --fetch` and `sync` on a schedule, beside other clones that are stale or fresh.

use rstest::rstest;

use super::histories::*;

#[rstest]
fn concurrent_sweeps_with_no_identity_count_a_landing_once(project: Project) {
    let id = project.submit(two_commits);
    let nobody = |name| {
        let clone = project.runner(name).with_env("GIT_BOARD_ACTOR", "");
        clone.with_env("GIT_CONFIG_GLOBAL", clone.path.join("no-such-file"))
    };
    let (one, two, three) = (nobody("one"), nobody("two"), nobody("three"));
    project.land(By::Squash);
    std::thread::scope(|scope| {
        for clone in [&one, &one, &two, &three] {
            scope.spawn(|| {
                clone.board("audit --fetch").ok();
                clone.board("sync").ok();
            });
        }
    });
    let fresh = project.runner("fresh");
    assert_eq!(fresh.json("audit --fetch")["moved"], serde_json::json!([]));
    assert_eq!(standing(&fresh, &id), "done by squash");
    assert_eq!(observations(&fresh, &id), 1);
}

#[rstest]
#[case("revert HEAD", "reverted by revert")]
#[case("reset -q --hard HEAD~", "reverted by rewrite")]
fn a_stale_clone_cannot_undo_a_revert(
    project: Project,
    #[case] undo: &str,
    #[case] expected: &str,
) {
    let id = project.submit(two_commits);
    project.land(By::Squash);
    let (stale, ci) = (project.runner("stale"), project.runner("ci"));
    assert_eq!(audited(&stale, &id), "done by squash");
    ci.board("sync").ok();
    project.push(|ben| ben.git(undo));
    ci.board("sync").ok();

    // It gets the newer board, and keeps its older trunk.
    stale.git("fetch -q origin +refs/board/main:refs/board/main");
    assert_eq!(flag(&stale, "audit", 3)["remedy"], "git board sync");
    assert_eq!(standing(&stale, &id), expected);
    stale.board("sync").ok();
    stale.board("audit").ok();
    assert_eq!(audited(&project.ana, &id), expected);
}

#[rstest]
fn a_stale_clone_cannot_confirm_a_reopened_card(project: Project) {
    let id = project.submit(two_commits);
    project.land(By::Squash);
    let stale = project.runner("stale");
    assert_eq!(audited(&stale, &id), "done by squash");
    project.ana.board("sync").ok();
    project.ana.board(&format!("reopen {id}")).ok();
    project.ana.board("sync").ok();
    stale.board("sync").ok();
    assert_eq!(stale.state(&id), "open");
}

#[rstest]
fn an_audit_examines_only_the_cards_that_new_commits_concern(project: Project) {
    project.submit(one_commit);
    let examined = || project.ana.json("audit --fetch")["examined"].clone();
    assert_eq!(examined(), 0);
    project.push(|ben| edit(ben, "lib", "lib 1", "lib one"));
    assert_eq!(examined(), 0);
    project.land(By::Squash);
    assert_eq!(examined(), 1);
    examined();
    project.push(|ben| edit(ben, "app", "app 1", "app one"));
    assert_eq!(examined(), 0);
}
