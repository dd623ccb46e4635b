//! Work that landed with edits is never confirmed, and the likely commit is named.

use rstest::rstest;
use serde_json::{Value, json};
use snapbox::str;

use super::histories::*;
use crate::support::Repo;

const RETRY: &str =
    "def retry(upload):\n    log('again')\n    return upload(attempts=3, backoff=2)\n";

/// Two commits: a new file `retry`, and a call in `app`.
fn add_retry(repo: &Repo) {
    repo.write("retry", RETRY);
    repo.git("add -A");
    repo.git("commit -qm 'Add a retry helper'");
    edit(repo, "app", "app 10", "app 10\nretry(send_report)");
}

fn squash_with(repo: &Repo, message: &str, change: impl FnOnce(&Repo)) -> String {
    repo.git("merge -q --squash fix");
    change(repo);
    repo.git(&format!("commit -qam '{message}'"));
    tip(repo)
}

fn rewrite(repo: &Repo, old: &str, new: &str) {
    repo.write("retry", RETRY.replace(old, new));
}

#[track_caller]
fn likely(repo: &Repo) -> Value {
    let mut answer = ask(repo, "fix");
    assert!(answer["verdict"] == "absent" || answer["verdict"] == "partial", "{answer}");
    answer["likely"].take()
}

#[rstest]
#[case::a_formatter("('again')\n    return upload(", "(\"again\")\n    return upload(\n        ")]
#[case::line_ends("\n", "\r\n")]
#[case::a_constant("attempts=3", "attempts=5")]
#[case::a_line_removed("    log('again')\n", "")]
#[case::a_line_added("    log(", "    sleep(1)\n    log(")]
fn an_edited_squash_is_named(code: Repo, #[case] old: &str, #[case] new: &str) {
    branch(&code, "fix", add_retry);
    elsewhere(&code);
    assert_eq!(likely(&code), Value::Null);
    let squash = squash_with(&code, "Squashed", |repo| rewrite(repo, old, new));
    edit(&code, "app", "app 30", "app thirty");
    assert_eq!(likely(&code), squash);
    code.git(&format!("revert {squash}"));
    assert_eq!(likely(&code), Value::Null);
}

#[rstest]
fn a_merge_or_a_rebase_of_an_amended_branch_is_named(
    code: Repo,
    #[values(By::Merge, By::Rebase)] by: By,
    #[values(false, true)] are_both_amended: bool,
) {
    branch(&code, "fix", add_retry);
    branch(&code, "amended", |repo| {
        repo.commit("retry", RETRY.replace('\'', if are_both_amended { "\"" } else { "'" }));
        edit(repo, "app", "app 10", "app 10\nretry(send_report, 3)");
    });
    code.commit("notes", "note\n");
    let landing = land(&code, "amended", by);
    assert_eq!(likely(&code), landing);
}

#[rstest]
#[case("Add a retry helper (#4)", true)]
#[case("Something else", false)]
fn a_subject_of_the_work_lowers_the_bar(code: Repo, #[case] message: &str, #[case] is_named: bool) {
    branch(&code, "fix", add_retry);
    let squash = squash_with(&code, message, |repo| {
        repo.write(
            "retry",
            "def retry(upload):\n    while not finished: schedule(upload, jitter)\n",
        );
    });
    assert_eq!(likely(&code) == squash, is_named);
}

#[rstest]
#[case::its_first_commit("cherry-pick fix~2")]
#[case::its_first_commits_squashed("merge -q --squash fix~; commit -qm Some")]
#[case::one_file("checkout fix -- retry; commit -qm 'Add a retry helper'")]
#[case::a_discarding_merge("merge -q -s ours fix")]
fn a_plain_partial_landing_is_no_edited_copy(code: Repo, #[case] commands: &str) {
    branch(&code, "fix", |repo| {
        add_retry(repo);
        edit(repo, "app", "app 20", "app 20\nflush()");
    });
    for command in commands.split("; ") {
        code.git(command);
    }
    elsewhere(&code);
    assert_eq!(likely(&code), Value::Null);
}

#[rstest]
fn a_conflict_resolved_while_squashing_is_named(code: Repo) {
    code.commit("call", "send(report)\n");
    branch(&code, "fix", |repo| drop(repo.commit("call", "send(report, retries=3)\n")));
    edit(&code, "call", "send(report)", "send(summary)");
    assert_eq!(likely(&code), Value::Null);
    edit(&code, "call", "send(summary)", "send(summary, retries=3)");
    assert_eq!(likely(&code), tip(&code));
}

#[rstest]
fn the_same_edit_of_another_line_is_no_copy(code: Repo) {
    code.commit("pins", "checkout v2\nupload v2\n");
    branch(&code, "fix", |repo| edit(repo, "pins", "checkout v2", "checkout v3"));
    edit(&code, "pins", "upload v2", "upload v3");
    assert_eq!(likely(&code), Value::Null);
}

#[rstest]
fn the_text_names_the_commit(code: Repo) {
    branch(&code, "fix", |repo| drop(repo.commit("retry", RETRY)));
    squash_with(&code, "Squashed", |repo| rewrite(repo, "'", "\""));
    code.board("landed").says(str![[r#"
fix  absent  [..] looks like an edited copy

"#]]);
}

#[rstest]
fn a_clone_without_the_commits_names_it_too(project: Project) {
    let id = project.submit(add_retry);
    let squash = project.push(|ben| squash_with(ben, "Squashed", |ben| rewrite(ben, "'", "\"")));
    let ci = project.runner("ci");
    assert_eq!(audited(&ci, &id), "submitted");
    assert_eq!(ci.card(&id)["flag"]["likely"], json!(squash));
}
