//! The ladder: each way of landing, and each kind of change, with and without the commits.

use rstest::rstest;
use serde_json::json;

use super::histories::*;
use crate::support::Repo;

fn eight_commits(repo: &Repo) {
    for n in 1..=8 {
        edit(repo, "app", &format!("app {}", 2 * n), &format!("step {n}"));
    }
}

#[rstest]
#[case(By::Merge, "done by ancestry")]
#[case(By::FastForward, "done by ancestry")]
#[case(By::Rebase, "done by rebase")]
#[case(By::Squash, "done by squash")]
fn eight_commits_are_confirmed_once_the_branch_is_gone(
    project: Project,
    #[case] by: By,
    #[case] expected: &str,
) {
    let id = project.submit(eight_commits);
    project.ana.git("switch -q main");
    project.ana.git("branch -qD fix");
    let landing = project.land(by);
    for clone in [&project.ana, &project.runner("ci")] {
        assert_eq!(audited(clone, &id), expected);
        assert_eq!(clone.card(&id)["observation"]["commit"], landing);
    }
}

fn rename(repo: &Repo) {
    repo.git("mv lib core");
    repo.git("commit -qm Rename");
}

fn rename_and_edit(repo: &Repo) {
    rename(repo);
    edit(repo, "core", "lib 10", "lib ten");
}

fn binary(repo: &Repo) {
    repo.commit("logo", b"\0two");
}

fn mode(repo: &Repo) {
    repo.git("config core.fileMode false");
    repo.git("update-index --chmod=+x lib");
    repo.git("commit -qm Executable");
}

fn deletion(repo: &Repo) {
    repo.git("rm -q lib");
    repo.git("commit -qm Delete");
}

fn unusual_name(repo: &Repo) {
    repo.write("a folder/한글 'x'", "new\n");
    repo.git("add -A");
    repo.git("commit -qm Add");
}

fn point_submodule(repo: &Repo, digit: &str) {
    std::fs::create_dir_all(repo.path.join("vendor")).unwrap();
    repo.git(&format!("update-index --add --cacheinfo 160000,{},vendor", digit.repeat(40)));
    repo.git("commit -qm Bump");
}

#[rstest]
#[case::rename(rename)]
#[case::rename_and_edit(rename_and_edit)]
#[case::binary(binary)]
#[case::mode(mode)]
#[case::deletion(deletion)]
#[case::unusual_name(unusual_name)]
#[case::submodule(|repo: &Repo| point_submodule(repo, "2"))]
fn every_kind_of_change_is_seen_to_land_and_to_be_undone(
    project: Project,
    #[case] work: fn(&Repo),
) {
    project.push(|ben| point_submodule(ben, "1"));
    project.ana.git("pull -q");
    let id = project.submit(work);
    let ci = project.runner("ci");
    assert_eq!(audited(&ci, &id), "submitted");
    project.land(By::Squash);
    assert!(audited(&ci, &id).starts_with("done"));
    assert_eq!(ask(&project.ben, "fix --trunk main")["verdict"], "landed");
    project.push(|ben| undo_quietly(ben, "HEAD"));
    assert_eq!(audited(&ci, &id), "reverted by revert");
    assert_eq!(verdict(&project.ben, "fix --trunk main"), "reverted by revert");
}

#[rstest]
#[case::binary(binary, |repo: &Repo| drop(repo.commit("logo", b"\0six")))]
#[case::mode(mode, |repo: &Repo| edit(repo, "lib", "lib 1", "lib one"))]
#[case::rename(rename, deletion)]
#[case::submodule(|repo: &Repo| point_submodule(repo, "2"), |repo: &Repo| point_submodule(repo, "3"))]
#[case::place(
    |repo: &Repo| edit(repo, "app", "app 10", "app 10\nlock()"),
    |repo: &Repo| edit(repo, "app", "app 20", "app 20\nlock()")
)]
#[case::indentation(
    |repo: &Repo| edit(repo, "app", "app 10", "app 10\n\tlock()"),
    |repo: &Repo| edit(repo, "app", "app 10", "app 10\n lock()")
)]
fn a_lookalike_is_not_the_work(
    project: Project,
    #[case] work: fn(&Repo),
    #[case] other: fn(&Repo),
) {
    let id = project.submit(work);
    project.push(other);
    assert_eq!(audited(&project.ana, &id), "submitted");
    assert_eq!(audited(&project.runner("ci"), &id), "submitted");
}

#[rstest]
fn a_card_named_in_a_message_is_no_proof(project: Project) {
    let id = project.submit(one_commit);
    project.push(|ben| {
        replace(ben, "app", "app 10", "app TEN");
        let head = ben.git("rev-parse fix");
        ben.git(&format!("commit -qam 'Fix {id} (cherry picked from commit {head})'"));
    });
    assert_eq!(audited(&project.ana, &id), "submitted");
}

#[rstest]
fn a_squash_that_brings_other_changes_too_is_found(project: Project) {
    let id = project.submit(two_commits);
    project.push(|ben| {
        ben.git("merge -q --squash fix");
        ben.commit("CHANGELOG", "Fixed\n");
    });
    assert_eq!(audited(&project.ana, &id), "done by replay");
    assert_eq!(audited(&project.runner("ci"), &id), "done by squash");
}

#[rstest]
fn replay_follows_a_file_that_the_trunk_renamed(code: Repo) {
    branch(&code, "fix", two_commits);
    rename(&code);
    assert_eq!(verdict(&code, "fix"), "absent");
    land(&code, "fix", By::Squash);
    assert_eq!(verdict(&code, "fix"), "landed by replay");
}

#[rstest]
fn a_conflict_that_keeps_both_sides_lands_the_work(code: Repo) {
    branch(&code, "fix", |repo| edit(repo, "app", "app 40", "app 40\nours"));
    edit(&code, "app", "app 40", "app 40\ntheirs");
    assert_eq!(verdict(&code, "fix"), "absent");
    edit(&code, "app", "theirs", "theirs\nours");
    assert_eq!(verdict(&code, "fix"), "landed by replay");
}

#[rstest]
fn a_branch_that_merged_the_trunk_in_is_found(
    project: Project,
    #[values(By::Merge, By::Squash)] by: By,
) {
    project.push(|ben| edit(ben, "app", "app 13", "app thirteen"));
    let id = project.submit(|ana| {
        one_commit(ana);
        ana.git("pull -q --no-rebase origin main");
        edit(ana, "lib", "lib 10", "lib ten");
    });
    assert_eq!(project.ana.card(&id)["submission"]["commits"], 2);
    project.land(by);
    assert!(audited(&project.runner("ci"), &id).starts_with("done"));
}

#[rstest]
fn a_branch_that_merges_the_trunk_after_its_own_squash_has_still_landed(code: Repo) {
    branch(&code, "fix", two_commits);
    land(&code, "fix", By::Squash);
    code.git("switch -q fix");
    code.git("merge -q main");
    assert_eq!(verdict(&code, "fix --trunk main"), "landed by squash");
}

/// A second card, on a branch that begins at the first one's head.
fn stack(project: &Project) -> [String; 2] {
    let lower = project.submit(two_commits);
    let upper = project.ana.id("start --new Upper");
    project.ana.git("switch -qc upper");
    edit(&project.ana, "app", "app 20", "app twenty");
    project.ana.board(&format!("done {upper}")).ok();
    project.hand_over();
    project.ben.git("fetch -q ../ana upper:upper");
    [lower, upper]
}

#[rstest]
fn stacked_cards_are_confirmed_one_by_one(project: Project) {
    let ([lower, upper], ci) = (stack(&project), project.runner("ci"));
    project.land(By::Squash);
    for clone in [&project.ana, &ci] {
        assert_eq!(audited(clone, &lower), "done by squash");
        assert_eq!(clone.state(&upper), "submitted");
    }
    project.push(|ben| land(ben, "upper", By::Squash));
    for clone in [&project.ana, &ci] {
        assert_eq!(audited(clone, &upper), "done by rebase");
    }
    assert_eq!(ask(&project.ben, "upper --trunk main")["verdict"], "landed");
}

#[rstest]
fn one_squash_of_a_stack_confirms_both_cards(project: Project) {
    let cards = stack(&project);
    project.push(|ben| land(ben, "upper", By::Squash));
    assert_eq!(cards.map(|id| audited(&project.ana, &id)), ["done by replay"; 2]);
}

#[rstest]
fn a_squash_into_a_branch_that_is_merged_later_is_found(project: Project) {
    let id = project.submit(two_commits);
    let merge = project.push(|ben| {
        branch(ben, "next", |ben| {
            land(ben, "fix", By::Squash);
            edit(ben, "app", "app ten", "app TEN");
        });
        land(ben, "next", By::Merge)
    });
    let ci = project.runner("ci");
    assert_eq!(audited(&ci, &id), "done by squash");
    assert_eq!(ci.card(&id)["observation"]["commit"], json!(merge));
}

#[rstest]
fn a_merge_that_drops_only_somebody_elses_line_keeps_the_work(code: Repo) {
    branch(&code, "fix", one_commit);
    branch(&code, "release", |repo| {
        land(repo, "fix", By::Merge);
        edit(repo, "app", "app 1", "version 1.1");
    });
    edit(&code, "app", "app 1", "version 2.0");
    code.git("merge -q -X ours release");
    assert_eq!(verdict(&code, "fix"), "landed by ancestry");
    assert_eq!(verdict(&code, "release"), "partial");
}

#[rstest]
fn with_no_hooks_the_next_command_confirms(project: Project) {
    let id = project.submit(one_commit);
    project.land(By::Merge);
    project.ana.git("-c core.hooksPath=nowhere fetch -q");
    assert_eq!(project.ana.state(&id), "done");
}
