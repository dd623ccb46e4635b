//! Work that left the trunk: reverted, outlived, or only moved.

use rstest::rstest;
use serde_json::{Value, json};
use snapbox::str;

use super::histories::*;
use crate::support::Repo;

const HELPER: &str = "import os\ndef helper(cache):\n    cache.clear()\n    return None\n";

fn wait_days(repo: &Repo, days: i64) {
    repo.world.wait(days * 86_400);
}

/// Takes commits back, in one commit with this message and whatever else the work tree has.
fn undo(repo: &Repo, commits: &str, message: &str) -> String {
    repo.git(&format!("revert -n {commits}"));
    commit_all(repo, message)
}

fn commit_all(repo: &Repo, message: &str) -> String {
    repo.git("add -A");
    repo.git(&format!("commit -qm '{message}'"));
    tip(repo)
}

#[track_caller]
fn assert_declared(answer: &Value, revert: &str) {
    let found = [&answer["verdict"], &answer["commit"], &answer["declared"]];
    assert_eq!(found, [&json!("reverted"), &json!(revert), &json!(true)], "{answer}");
}

/// The answer that work still has after `removal` outlived it.
fn outlived(mut landed: Value, removal: &str) -> Value {
    landed["removed_by"] = json!(removal);
    landed
}

#[rstest]
#[case(By::Merge, "-m 1 HEAD")]
#[case(By::Squash, "HEAD")]
#[case(By::Rebase, "HEAD HEAD~")]
#[case::one_of_its_commits(By::Rebase, "HEAD")]
fn a_late_removal_leaves_the_landing_and_a_return_clears_it(
    code: Repo,
    #[case] by: By,
    #[case] commits: &str,
) {
    branch(&code, "fix", two_commits);
    elsewhere(&code);
    land(&code, "fix", by);
    let landed = ask(&code, "fix");
    wait_days(&code, 8);
    let removal = undo_quietly(&code, commits);
    assert_eq!(ask(&code, "fix"), outlived(landed.clone(), &removal));
    code.git("revert HEAD");
    assert_eq!(ask(&code, "fix"), landed);
}

#[rstest]
fn the_text_says_how_work_left(code: Repo) {
    for (name, days) in [("early", 6), ("late", 8)] {
        branch(&code, name, |repo| drop(repo.commit(name, name)));
        land(&code, name, By::Squash);
        wait_days(&code, days);
        undo_quietly(&code, "HEAD");
    }
    code.board("landed").says(str![[r#"
early  reverted  [..] by revert  its message does not say that it is a revert
late   landed    [..] patch for patch  later removed by [..]

"#]]);
}

#[rstest]
fn a_new_file_that_is_edited_and_then_deleted_follows_the_same_rule(
    code: Repo,
    #[values(1, 8)] days: i64,
) {
    branch(&code, "fix", |repo| drop(repo.commit("shim", numbered("shim"))));
    land(&code, "fix", By::Squash);
    edit(&code, "shim", "shim 1", "shim one");
    wait_days(&code, days);
    code.git("rm -q shim");
    let removal = commit_all(&code, "Tidy");
    assert_eq!(ask(&code, "fix")[if days == 1 { "commit" } else { "removed_by" }], removal);
}

#[rstest]
#[case::the_landing("Tidy\n\nThis reverts commit LANDING.", true)]
#[case::a_commit_in_short("Tidy\n\nThis reverts commit SHORT.", true)]
#[case::an_unknown_commit("Tidy\n\nThis reverts commit 0123456789abcdef.", true)]
#[case::github("Revert \"Squashed\" (#7)", true)]
#[case::back_out("Back out the fix", true)]
#[case::another_commit("Revert \"Edit app 38\"\n\nThis reverts commit OTHER.", false)]
#[case::an_older_commit("Revert \"Add app\"\n\nThis reverts commit ROOT.", false)]
#[case::a_stray_bullet("Rewrite (#7)\n\n* wip\n* revert a typo", false)]
fn a_late_removal_among_other_changes_is_a_revert_if_it_says_so(
    code: Repo,
    #[case] message: &str,
    #[case] is_declared: bool,
) {
    let root = tip(&code);
    code.commit("README", "Read me\n");
    code.commit("LICENSE", "MIT\n");
    branch(&code, "fix", two_commits);
    elsewhere(&code);
    let other = tip(&code);
    let landing = land(&code, "fix", By::Squash);
    let landed = ask(&code, "fix");
    wait_days(&code, 400);
    let message = message
        .replace("LANDING", &landing)
        .replace("SHORT", &code.git("rev-parse --short fix~"))
        .replace("OTHER", &other)
        .replace("ROOT", &root);
    code.write("notes", "note\n");
    let removal = undo(&code, "HEAD", &message);
    if is_declared {
        assert_declared(&ask(&code, "fix"), &removal);
    } else {
        assert_eq!(ask(&code, "fix"), outlived(landed, &removal));
    }
}

#[rstest]
#[case::on_the_side_commit("Revert the fix", "Merge", true)]
#[case::on_the_merge("Tidy", "Revert the fix", true)]
#[case::on_neither("Tidy", "Merge", false)]
fn a_merge_can_bring_the_declaration(
    code: Repo,
    #[case] side: &str,
    #[case] merge: &str,
    #[case] is_declared: bool,
    #[values(false, true)] among_other_changes: bool,
) {
    branch(&code, "fix", two_commits);
    let landing = land(&code, "fix", By::Squash);
    wait_days(&code, 400);
    branch(&code, "undo", |repo| {
        if among_other_changes {
            repo.write("notes", "note\n");
        }
        undo(repo, &landing, side);
        replace(repo, "app", "app 30", "app thirty");
        commit_all(repo, "Revert something else");
    });
    code.git(&format!("merge -q --no-ff -m '{merge}' undo"));
    let answer = ask(&code, "fix");
    if is_declared {
        assert_declared(&answer, &tip(&code));
    } else {
        assert_eq!(answer["removed_by"], tip(&code));
    }
}

#[rstest]
fn a_revert_may_name_a_rebased_copy_with_another_fingerprint(code: Repo) {
    branch(&code, "fix", two_commits);
    edit(&code, "app", "app 11", "app eleven");
    two_commits(&code);
    wait_days(&code, 400);
    code.git("revert HEAD HEAD~");
    assert_declared(&ask(&code, "fix"), &tip(&code));
}

#[rstest]
fn a_declared_revert_of_what_was_left_is_seen(code: Repo, #[values(By::Merge, By::Squash)] by: By) {
    branch(&code, "fix", two_commits);
    let landing = land(&code, "fix", by);
    wait_days(&code, 30);
    undo_quietly(&code, "fix");
    assert_eq!(ask(&code, "fix")["verdict"], "landed");
    wait_days(&code, 30);
    code.git(&format!("revert -m 1 {landing}"));
    assert_declared(&ask(&code, "fix"), &tip(&code));
}

#[rstest]
fn fingerprints_alone_tell_a_late_revert_from_a_clean_up(project: Project) {
    let id = project.submit(two_commits);
    project.land(By::Squash);
    let ci = project.runner("ci");
    wait_days(&ci, 400);
    project.push(|ben| undo_quietly(ben, "HEAD"));
    assert_eq!(audited(&ci, &id), "done by squash");
    project.push(|ben| {
        undo_quietly(ben, "HEAD");
        wait_days(ben, 400);
        ben.git("revert HEAD")
    });
    assert_eq!(audited(&ci, &id), "reverted by revert");
}

/// Lands [`HELPER`] at the end of `app`, and returns the answer for it.
fn land_helper(code: &Repo) -> Value {
    branch(code, "fix", |repo| drop(repo.commit("app", numbered("app") + HELPER)));
    land(code, "fix", By::Merge);
    ask(code, "fix")
}

fn copy_helper(repo: &Repo) {
    repo.commit("lib", numbered("lib") + HELPER);
}

fn delete_helper(repo: &Repo) {
    repo.commit("app", numbered("app"));
}

#[rstest]
#[case::copy_then_delete(|repo: &Repo| {
    copy_helper(repo);
    wait_days(repo, 2);
    delete_helper(repo);
})]
#[case::delete_then_paste(|repo: &Repo| {
    delete_helper(repo);
    copy_helper(repo);
})]
#[case::within_its_file(|repo: &Repo| {
    repo.commit("app", HELPER.to_owned() + &numbered("app") + HELPER);
    repo.commit("app", HELPER.to_owned() + &numbered("app"));
})]
#[case::in_one_merged_branch(|repo: &Repo| {
    branch(repo, "move", |repo| {
        copy_helper(repo);
        wait_days(repo, 30);
        delete_helper(repo);
    });
    land(repo, "move", By::Merge);
})]
fn a_move_in_two_commits_is_no_removal(code: Repo, #[case] relocate: fn(&Repo)) {
    let landed = land_helper(&code);
    relocate(&code);
    assert_eq!(ask(&code, "fix"), landed);
}

#[rstest]
fn moving_one_commits_lines_is_no_removal(code: Repo) {
    branch(&code, "fix", |repo| {
        repo.commit("helper", HELPER);
        one_commit(repo);
    });
    land(&code, "fix", By::Squash);
    let landed = ask(&code, "fix");
    copy_helper(&code);
    code.git("rm -q helper");
    commit_all(&code, "Tidy");
    assert_eq!(ask(&code, "fix"), landed);
}

#[rstest]
fn common_lines_elsewhere_do_not_hide_an_undoing(
    code: Repo,
    #[values(false, true)] in_the_same_commit: bool,
) {
    let common = "import os\nimport sys\nreturn None\n";
    branch(&code, "fix", |repo| {
        repo.commit("app", numbered("app") + common + "cache.clear()\n");
    });
    land(&code, "fix", By::Squash);
    code.write("lib", numbered("lib") + common);
    if !in_the_same_commit {
        commit_all(&code, "Other work");
    }
    code.write("app", numbered("app"));
    commit_all(&code, "Tidy");
    assert_eq!(verdict(&code, "fix"), "reverted by revert");
}

#[rstest]
fn a_copy_does_not_hide_a_declared_revert(code: Repo) {
    land_helper(&code);
    copy_helper(&code);
    code.git("revert -m 1 HEAD~");
    assert_declared(&ask(&code, "fix"), &tip(&code));
}
