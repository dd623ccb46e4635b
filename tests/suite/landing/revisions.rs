//! `git board landed`: any revision, with no board.

use rstest::rstest;
use serde_json::json;
use snapbox::str;

use super::histories::*;
use crate::support::{Repo, World, world};

/// A branch for each verdict.
fn branches(code: &Repo) {
    branch(code, "squashed", two_commits);
    branch(code, "undone", |repo| edit(repo, "app", "app 20", "app twenty"));
    branch(code, "waiting", |repo| edit(repo, "app", "app 30", "app thirty"));
    branch(code, "half", |repo| {
        edit(repo, "lib", "lib 20", "lib twenty");
        repo.commit("notes", "note\n");
    });
    land(code, "squashed", By::Squash);
    code.git("cherry-pick half~ undone");
    code.git("revert HEAD");
    code.git("branch idle");
}

#[rstest]
fn with_no_argument_it_lists_the_local_branches(code: Repo) {
    branches(&code);
    code.board("landed").says(str![[r#"
half      partial   the trunk lacks its changes to notes
idle      absent    it has no commits of its own
squashed  landed    [..] by squash
undone    reverted  [..] by revert
waiting   absent

"#]]);
    assert_eq!(code.git("for-each-ref refs/board"), "");
}

#[rstest]
fn a_branch_with_no_commits_does_not_share_the_fate_of_its_base(code: Repo) {
    one_commit(&code);
    code.git("branch idle");
    for _ in 0..2 {
        code.git("revert HEAD");
        assert_eq!(verdict(&code, "idle"), "absent");
    }
}

#[rstest]
fn a_bare_repository_answers_in_the_order_asked(code: Repo) {
    branches(&code);
    let bare = code.clone_as("bare.git", "--bare");
    let answers = bare.board("--json landed waiting squashed half undone").exits(1).json();
    let verdicts = [0, 1, 2, 3].map(|n| answers["results"][n]["verdict"].clone());
    assert_eq!(verdicts, ["absent", "landed", "partial", "reverted"]);
    let commit = code.git("rev-parse main~3");
    assert_eq!(
        bare.json("landed squashed"),
        json!({"results": [{"rev": "squashed", "verdict": "landed", "method": "squash", "commit": commit}]})
    );
    assert_eq!(verdict(&bare, "squashed --trunk main~4"), "absent");
}

#[rstest]
fn a_missing_commit_is_cannot_tell_and_a_wrong_name_is_an_error(code: Repo) {
    let missing = code.board(&format!("--json landed {}", "1".repeat(40))).exits(3);
    assert_eq!(missing.json()["results"][0]["verdict"], "unknown");
    assert_eq!(code.refusal("landed nonesuch"), "invalid_input");
    assert_eq!(code.refusal("landed main --trunk nonesuch"), "invalid_input");
}

#[rstest]
fn commits_that_cancel_out_or_share_no_history_have_not_landed(code: Repo) {
    branch(&code, "nothing", |repo| {
        one_commit(repo);
        repo.git("revert HEAD");
    });
    land(&code, "nothing", By::Merge);
    code.git("switch -q --orphan stranger");
    code.commit("other", "other\n");
    assert_eq!(verdict(&code, "nothing --trunk main"), "absent");
    assert_eq!(verdict(&code, "stranger --trunk main"), "absent");
}

#[rstest]
fn clocks_that_run_backwards_change_no_answer(code: Repo) {
    let mut late = code.clone();
    branch(&code, "fix", two_commits);
    branch(&code, "other", |repo| edit(repo, "lib", "lib 30", "lib thirty"));
    late.skew = -400 * 86_400;
    elsewhere(&late);
    land(&late, "fix", By::Merge);
    assert_eq!(verdict(&code, "fix"), "landed by ancestry");
    assert_eq!(verdict(&code, "other"), "absent");
}

#[rstest]
fn sha256_repositories_work(world: World) {
    let repo = world.init("repo", "--object-format=sha256");
    branch(&repo, "fix", |repo| {
        repo.commit("README", "Changed\n");
        repo.commit("logo", b"\0");
    });
    land(&repo, "fix", By::Squash);
    assert_eq!(verdict(&repo, "fix"), "landed by squash");
}
