//! Landings that are hard to see: on a side branch, or in a clone that lacks some objects.

use std::fs;

use rstest::rstest;
use serde_json::json;

use super::histories::*;
use crate::support::Repo;

/// Deletes an object, as a partial clone or a mirror without large files lacks it.
fn lose(repo: &Repo, revision: &str) {
    let id = repo.git(&format!("rev-parse {revision}"));
    fs::remove_file(repo.path.join(".git/objects").join(&id[..2]).join(&id[2..])).unwrap();
}

/// On the branch `next`: [`two_commits`] as one, with another fingerprint, and then an edit of it.
fn squash_on_next(repo: &Repo) {
    branch(repo, "next", |repo| {
        edit(repo, "app", "app 11", "app eleven");
        replace(repo, "lib", "lib 10", "lib ten");
        one_commit(repo);
        edit(repo, "app", "app ten", "app TEN");
    });
}

#[rstest]
fn a_squash_on_a_merged_branch_is_replayed(code: Repo) {
    branch(&code, "fix", two_commits);
    squash_on_next(&code);
    elsewhere(&code);
    let merge = land(&code, "next", By::Merge);
    assert_eq!(verdict(&code, "fix"), "landed by replay");
    assert_eq!(ask(&code, "fix")["commit"], merge);
    code.git("revert -m 1 HEAD");
    assert_eq!(verdict(&code, "fix"), "reverted by revert");
}

#[rstest]
fn a_merge_that_drops_some_of_that_squash_is_named(code: Repo) {
    branch(&code, "fix", two_commits);
    squash_on_next(&code);
    edit(&code, "lib", "lib 10", "lib X");
    code.git("merge -q -X ours next");
    let answer = ask(&code, "fix");
    assert_eq!([&answer["verdict"], &answer["likely"]], [&json!("absent"), &json!(null)]);
    assert!(answer["reason"].as_str().unwrap().contains(&tip(&code)[..7]), "{answer}");
}

#[rstest]
fn a_squash_that_its_branch_took_back_has_not_landed(code: Repo) {
    branch(&code, "fix", two_commits);
    squash_on_next(&code);
    code.git("switch -q next");
    code.git("revert HEAD HEAD~");
    code.git("switch -q main");
    land(&code, "next", By::Merge);
    assert_eq!(verdict(&code, "fix"), "reverted by revert");
}

#[rstest]
fn a_later_merge_of_the_branch_below_does_not_hide_the_squash(code: Repo) {
    branch(&code, "below", |repo| edit(repo, "lib", "lib 20", "lib twenty"));
    code.commit("notes", "note\n");
    branch(&code, "fix", |repo| {
        land(repo, "below", By::Merge);
        one_commit(repo);
    });
    land(&code, "fix", By::Squash);
    edit(&code, "app", "app ten", "app TEN");
    land(&code, "below", By::Merge);
    assert_eq!(verdict(&code, "fix"), "landed by squash");
}

#[rstest]
fn an_unreadable_step_does_not_hide_a_landing(
    code: Repo,
    #[values(By::Merge, By::Rebase, By::Squash)] by: By,
    #[values("main~5:app", "main~:app", "main~5^{tree}", "main~^{tree}")] lost: &str,
) {
    branch(&code, "fix", one_commit);
    for line in [20, 22, 24] {
        edit(&code, "app", &format!("app {line}"), "before");
    }
    let landing = land(&code, "fix", by);
    for line in [30, 32, 34] {
        edit(&code, "app", &format!("app {line}"), "after");
    }
    lose(&code, lost);
    let answer = ask(&code, "fix");
    assert_eq!([&answer["verdict"], &answer["commit"]], [&json!("landed"), &json!(landing)]);
}

#[rstest]
fn work_that_is_seen_after_an_unreadable_landing_has_landed(code: Repo) {
    branch(&code, "fix", one_commit);
    elsewhere(&code);
    land(&code, "fix", By::Squash);
    edit(&code, "app", "app 30", "app thirty");
    lose(&code, "main~:app");
    assert_eq!(verdict(&code, "fix --trunk main~"), "unknown");
    let answer = ask(&code, "fix");
    assert_eq!(answer["verdict"], "landed");
    assert!(answer["reason"].as_str().unwrap().contains("earlier commit"));
}

#[rstest]
fn an_unreadable_step_that_says_it_reverts_the_work_is_cannot_tell(
    code: Repo,
    #[values("main:app", "main^{tree}")] lost: &str,
) {
    branch(&code, "fix", one_commit);
    let landing = land(&code, "fix", By::Squash);
    elsewhere(&code);
    code.git(&format!("revert {landing}"));
    lose(&code, lost);
    assert_eq!(verdict(&code, "fix"), "unknown");
}

#[rstest]
fn an_unreadable_merge_is_cannot_tell(code: Repo) {
    branch(&code, "fix", one_commit);
    elsewhere(&code);
    land(&code, "fix", By::Merge);
    lose(&code, "main:app");
    assert_eq!(verdict(&code, "fix"), "unknown");
}

#[rstest]
#[case(By::Merge, "landed by ancestry", "-m 1 HEAD")]
#[case(By::Rebase, "landed by rebase", "HEAD")]
#[case(By::Squash, "landed by replay", "HEAD")]
fn object_ids_show_work_whose_own_file_is_missing(
    code: Repo,
    #[case] by: By,
    #[case] expected: &str,
    #[case] commits: &str,
) {
    branch(&code, "fix", two_commits);
    elsewhere(&code);
    let before = tip(&code);
    let landing = land(&code, "fix", by);
    undo_quietly(&code, commits);
    lose(&code, "fix:lib");
    assert_eq!(verdict(&code, &format!("fix --trunk {before}")), "unknown");
    assert_eq!(verdict(&code, &format!("fix --trunk {landing}")), expected);
    assert_eq!(verdict(&code, "fix"), "reverted by revert");
}

#[rstest]
fn a_deletion_beside_an_unreadable_new_file_may_be_a_move(code: Repo) {
    branch(&code, "fix", |repo| drop(repo.commit("shim", numbered("shim"))));
    land(&code, "fix", By::Squash);
    code.git("mv shim compat");
    edit(&code, "compat", "shim 1", "shim one");
    lose(&code, "main:compat");
    assert_ne!(ask(&code, "fix")["verdict"], "reverted");
}
