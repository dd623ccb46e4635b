//! The other direction: work that landed in part, was merged without its change, or was taken back.

use rstest::rstest;
use serde_json::json;

use super::histories::*;
use crate::support::Repo;

#[rstest]
fn part_of_the_work_is_not_done_and_show_says_which(project: Project) {
    let id = project.submit(two_commits);
    project.push(|ben| {
        elsewhere(ben);
        ben.git("cherry-pick fix~")
    });
    let ci = project.runner("ci");
    for clone in [&project.ana, &ci] {
        assert_eq!(audited(clone, &id), "submitted");
        assert_eq!(clone.card(&id)["flag"]["missing"], json!(["lib"]));
        assert!(clone.board(&format!("show {id}")).stdout.contains("lacks its changes to lib"));
    }
    project.push(|ben| ben.git("cherry-pick fix"));
    for clone in [&project.ana, &ci] {
        assert_eq!(audited(clone, &id), "done by rebase");
    }
}

#[rstest]
fn a_commit_that_was_taken_back_before_the_next_arrived_does_not_count(
    project: Project,
    #[values(false, true)] among_other_changes: bool,
) {
    let id = project.submit(two_commits);
    project.push(|ben| {
        elsewhere(ben);
        ben.git("cherry-pick fix~");
        if among_other_changes {
            replace(ben, "app", "app 30", "app thirty");
        }
        edit(ben, "app", "app ten", "app 10");
        ben.git("cherry-pick fix");
    });
    assert_eq!(audited(&project.ana, &id), "submitted");
    assert_eq!(audited(&project.runner("ci"), &id), "submitted");
}

#[rstest]
fn a_merge_with_strategy_ours_is_not_done(project: Project) {
    let id = project.submit(two_commits);
    project.push(|ben| {
        elsewhere(ben);
        ben.git("merge -q -s ours fix")
    });
    assert_eq!(verdict(&project.ben, "fix --trunk main"), "absent");
    for clone in [&project.ana, &project.runner("ci")] {
        assert_eq!(flag(clone, "audit --fetch", 0)["kind"], "discarded");
        assert_eq!(clone.state(&id), "submitted");
    }
    project.push(|ben| ben.git("cherry-pick fix~ fix"));
    assert_eq!(audited(&project.ana, &id), "done by rebase");
}

#[rstest]
fn a_true_merge_does_not_make_up_for_an_earlier_one_with_strategy_ours(
    project: Project,
    #[values("main", "next")] target: &str,
) {
    let id = project.submit(|ana| {
        one_commit(ana);
        edit(ana, "app", "app 20", "app twenty");
    });
    project.push(|ben| {
        ben.git(&format!("switch -qC {target}"));
        ben.git("merge -q --no-ff -s ours fix~");
        land(ben, "fix", By::Merge);
        ben.git("switch -q main");
        land(ben, target, By::Merge);
    });
    assert_eq!(audited(&project.ana, &id), "submitted");
}

#[rstest]
fn closing_a_landed_branch_with_strategy_ours_changes_no_answer(code: Repo) {
    branch(&code, "fix", two_commits);
    land(&code, "fix", By::Rebase);
    branch(&code, "undone", |repo| {
        repo.git("revert HEAD");
        repo.git("merge -q -s ours fix");
    });
    edit(&code, "app", "app ten", "app TEN");
    code.git("merge -q -s ours fix");
    assert_eq!(verdict(&code, "fix"), "landed by rebase");
    assert_eq!(verdict(&code, "fix --trunk undone"), "reverted by revert");
}

#[rstest]
fn a_merge_that_takes_the_trunks_side_of_a_conflict_lands_only_part(
    project: Project,
    #[values("fix", "copy")] merged: &str,
) {
    let id = project.submit(|ana| {
        replace(ana, "app", "app 20", "app twenty");
        two_commits(ana);
    });
    project.push(|ben| {
        branch(ben, "copy", |ben| {
            ben.commit("notes", "note\n");
            land(ben, "fix", By::Rebase);
        });
        edit(ben, "app", "app 10", "app X");
        ben.git(&format!("merge -q -X ours {merged}"));
    });
    assert_eq!(audited(&project.runner("ci"), &id), "submitted");
    assert_eq!(audited(&project.ana, &id), "submitted");
    assert_eq!(ask(&project.ben, "fix --trunk main")["missing"], json!(["app"]));
}

#[rstest]
#[case(By::Merge, "-m 1 HEAD")]
#[case(By::FastForward, "HEAD HEAD~")]
#[case(By::Rebase, "HEAD")]
#[case(By::Squash, "HEAD")]
fn a_revert_reopens_and_a_revert_of_it_confirms_again(
    project: Project,
    #[case] by: By,
    #[case] commits: &str,
) {
    let id = project.submit(two_commits);
    project.land(by);
    let clones = [&project.ana, &project.runner("ci")];
    assert!(clones.iter().all(|clone| audited(clone, &id).starts_with("done")));
    let revert = project.push(|ben| undo_quietly(ben, commits));
    for clone in clones {
        assert_eq!(audited(clone, &id), "reverted by revert");
        assert_eq!(clone.card(&id)["observation"]["commit"], revert);
    }
    project.push(|ben| ben.git("revert HEAD"));
    assert!(clones.iter().all(|clone| audited(clone, &id).starts_with("done")));
}

#[rstest]
fn reverting_a_landing_that_brought_only_the_rest_of_the_work_is_a_revert(
    code: Repo,
    #[values(By::Merge, By::Squash)] by: By,
) {
    branch(&code, "fix", |repo| {
        two_commits(repo);
        edit(repo, "lib", "lib 20", "lib twenty");
    });
    code.git("cherry-pick fix~2");
    land(&code, "fix", by);
    undo_quietly(&code, "-m 1 HEAD");
    assert_eq!(verdict(&code, "fix"), "reverted by revert");
    code.git("revert HEAD");
    assert_eq!(ask(&code, "fix")["verdict"], "landed");
}

#[rstest]
fn work_that_came_and_went_between_audits_is_never_done(project: Project) {
    let id = project.submit(two_commits);
    project.land(By::Squash);
    project.push(|ben| ben.git("revert HEAD"));
    assert_eq!(audited(&project.ana, &id), "reverted by revert");
    assert_eq!(observations(&project.ana, &id), 1);
}

#[rstest]
#[case::among_other_changes(|ben: &Repo| {
    replace(ben, "lib", "lib 30", "lib thirty");
    edit(ben, "app", "app ten", "app 10");
})]
#[case::beside_a_changed_line(|ben: &Repo| {
    edit(ben, "app", "app 11", "app eleven");
    edit(ben, "app", "app ten", "app 10");
})]
#[case::after_a_rename(|ben: &Repo| {
    ben.git("mv app main");
    ben.git("commit -qm Rename");
    ben.git("revert -m 1 HEAD~");
})]
#[case::by_a_merge_that_keeps_only_its_own_side(|ben: &Repo| {
    ben.git("switch -qc stale HEAD~");
    ben.commit("notes", "note\n");
    ben.git("merge -q -s ours main");
    ben.git("switch -qC main");
})]
fn a_revert_is_seen_in_disguise(
    project: Project,
    #[case] undo: fn(&Repo),
    #[values(By::Merge, By::Squash)] by: By,
) {
    let id = project.submit(one_commit);
    project.land(by);
    let ci = project.runner("ci");
    assert!(audited(&ci, &id).starts_with("done"));
    project.push(undo);
    assert_eq!(audited(&ci, &id), "reverted by revert");
}

#[rstest]
fn a_clone_without_the_commits_sees_a_replayed_landing_undone(project: Project) {
    let id = project.submit(one_commit);
    project.push(one_commit_beside_another);
    project.ana.board("sync").ok();
    let ci = project.runner("ci");
    assert_eq!(audited(&ci, &id), "done by replay");
    project.push(|ben| ben.git("revert HEAD"));
    assert_eq!(audited(&ci, &id), "reverted by revert");
}

#[rstest]
#[case::the_same_line(|ben: &Repo| edit(ben, "app", "app ten", "app TEN"))]
#[case::the_file_deleted(|ben: &Repo| {
    ben.git("rm -q app");
    ben.git("commit -qm Delete");
})]
#[case::a_message_that_only_claims_it(|ben: &Repo| {
    replace(ben, "app", "app 30", "app thirty");
    ben.git(&format!("commit -qam 'This reverts commit {}.'", tip(ben)));
})]
fn a_later_edit_is_no_revert(project: Project, #[case] later: fn(&Repo)) {
    let id = project.submit(one_commit);
    project.land(By::Squash);
    assert_eq!(audited(&project.ana, &id), "done by rebase");
    project.push(later);
    assert_eq!(audited(&project.ana, &id), "done by rebase");
    assert_eq!(audited(&project.runner("ci"), &id), "done by rebase");
}

#[rstest]
fn moving_the_work_to_another_file_is_no_revert(code: Repo) {
    branch(&code, "fix", |repo| edit(repo, "app", "app 10", "app 10\nfn helper\nits body"));
    land(&code, "fix", By::Squash);
    code.write("app", numbered("app"));
    edit(&code, "lib", "lib 10", "lib 10\nfn helper\nits body");
    assert_eq!(ask(&code, "fix")["verdict"], "landed");
}

#[rstest]
fn merging_a_reverted_branch_again_brings_only_its_new_commits(code: Repo) {
    branch(&code, "fix", two_commits);
    land(&code, "fix", By::Merge);
    code.git("revert -m 1 HEAD");
    assert_eq!(verdict(&code, "fix"), "reverted by revert");
    code.git("switch -q fix");
    edit(&code, "app", "app 20", "app twenty");
    code.git("switch -q main");
    land(&code, "fix", By::Merge);
    assert_eq!(verdict(&code, "fix~"), "reverted by revert");
    assert_eq!(verdict(&code, "fix"), "landed by ancestry");
}

#[rstest]
fn a_card_whose_first_commits_were_merged_and_reverted_is_not_done(project: Project) {
    let id = project.submit(|ana| {
        two_commits(ana);
        edit(ana, "app", "app 20", "app twenty");
    });
    project.push(|ben| {
        land(ben, "fix~", By::Merge);
        ben.git("revert -m 1 HEAD");
        land(ben, "fix", By::Merge);
    });
    assert_ne!(audited(&project.ana, &id), "done by ancestry");
    assert_eq!(ask(&project.ana, "fix~")["verdict"], "reverted");
}

#[rstest]
fn a_trunk_rewritten_without_the_work_reverts_the_card(project: Project) {
    let id = project.submit(two_commits);
    let landing = project.land(By::Squash);
    assert_eq!(audited(&project.ana, &id), "done by squash");
    project.push(|ben| ben.git("reset -q --hard HEAD~"));
    assert_eq!(audited(&project.ana, &id), "reverted by rewrite");
    project.push(|ben| ben.git(&format!("reset -q --hard {landing}")));
    assert_eq!(audited(&project.ana, &id), "done by squash");
}

#[rstest]
fn a_trunk_rewritten_with_the_work_moves_the_landing(project: Project) {
    let id = project.submit(two_commits);
    project.land(By::Squash);
    assert_eq!(audited(&project.ana, &id), "done by squash");
    project.push(|ben| ben.git("commit -q --amend -m Reworded"));
    assert_eq!(audited(&project.ana, &id), "done by squash");
    assert_eq!(project.ana.card(&id)["observation"]["commit"], tip(&project.ben));
}

#[rstest]
fn a_clone_that_only_fetched_the_landing_still_saw_the_trunk_lose_it(project: Project) {
    let id = project.submit(two_commits);
    project.land(By::Squash);
    project.runner("ci").board("sync").ok();
    project.ana.git("fetch -q");
    project.push(|ben| ben.git("reset -q --hard HEAD~"));
    assert_eq!(audited(&project.ana, &id), "reverted by rewrite");
    assert_eq!(flag(&project.runner("later"), "audit --fetch", 1)["kind"], "disputed");
}

#[rstest]
fn a_rewrite_reverts_every_card_that_one_merge_landed(project: Project) {
    let Project { ana, ben, .. } = &project;
    for n in 0..17 {
        let id = ana.id(&format!("start --new {n}"));
        ana.write(n.to_string(), "new\n");
        ana.git("add -A");
        ana.git("-c core.hooksPath=nowhere commit -qm Add");
        ana.board(&format!("done {id}")).ok();
    }
    ben.git("fetch -q ../ana main:fix");
    project.land(By::Merge);
    assert_eq!(ana.json("audit --fetch")["moved"].as_array().unwrap().len(), 17);
    project.push(|ben| ben.git("reset -q --hard HEAD~"));
    assert_eq!(ana.json("audit --fetch")["moved"].as_array().unwrap().len(), 17);
}
