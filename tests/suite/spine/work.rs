//! Which commits are a card's own.

use rstest::rstest;
use serde_json::Value;
use snapbox::str;

use super::steps::{advance, submit, submitted};
use crate::support::{Repo, Team, repo, team};

/// Submits a card, and returns the commits that counted.
#[track_caller]
pub fn done(repo: &Repo, id: &str) -> Vec<String> {
    repo.board(&format!("done {id}")).ok();
    submitted(repo, id)
}

fn without_reflogs(repo: &Repo) {
    repo.git("config core.logAllRefUpdates false");
    std::fs::remove_dir_all(repo.path.join(".git/logs")).unwrap();
}

#[rstest]
fn commits_that_only_arrived_are_nobodys_work(
    team: Team,
    #[values("main", "-c fix")] branch: &str,
    #[values("--ff-only", "--rebase", "--no-rebase --no-ff")] how: &str,
) {
    let id = team.ana.id("start --new Fix");
    team.ana.git(&format!("switch -q {branch}"));
    advance(&team.ben, "theirs");
    team.ana.git(&format!("pull -q {how} origin main"));
    assert_eq!(team.ana.refusal("done"), "no_work");
    assert_eq!(team.ana.state(&id), "started");
}

#[rstest]
fn a_colleagues_unmerged_branch_is_not_the_cards_work(team: Team) {
    team.ben.commit("theirs", "theirs");
    team.ben.git("push -q origin HEAD:theirs");
    let id = team.ana.id("start --new Fix");
    team.ana.git("switch -qc fix");
    team.ana.git("pull -q origin theirs");
    assert_eq!(team.ana.refusal("done"), "no_work");
    let own = team.ana.commit("own", "own");
    assert_eq!(done(&team.ana, &id), [own]);
}

#[rstest]
fn commits_that_change_nothing_are_refused(repo: Repo) {
    repo.board("start --new Fix").ok();
    repo.git("switch -qc fix");
    repo.board("done").says(str![[r#"
! error: nothing to submit for reqzs35y1q: it has no commits of its own
! hint: commit the work on the card's branch, or name its commits with `git board done --commit REV`
? 1

"#]]);
    repo.git("commit -q --allow-empty -m Nothing");
    assert_eq!(repo.refusal("done"), "no_work");
    repo.commit("a", "a");
    repo.git("revert --no-edit HEAD");
    assert_eq!(repo.refusal("done"), "no_work");
}

#[rstest]
fn work_on_a_local_trunk_is_landed_until_done(repo: Repo) {
    let id = repo.id("start --new Fix");
    let commits = [repo.commit("a", "a"), repo.commit("b", "b")];
    assert_eq!(repo.state(&id), "landed");
    assert_eq!(done(&repo, &id), commits);
    assert_eq!(repo.state(&id), "done");
}

#[rstest]
fn work_on_a_shared_trunk_leaves_out_what_was_pulled_or_there_before(
    team: Team,
    #[values("--rebase", "--no-rebase")] how: &str,
) {
    let ana = &team.ana;
    ana.commit("earlier", "unpushed");
    let id = ana.id("start --new Fix");
    ana.commit("own", "own");
    advance(&team.ben, "theirs");
    ana.git(&format!("pull -q {how}"));
    assert_eq!(done(ana, &id), [ana.git("log -1 --format=%H -- own")]);
    assert_eq!(ana.state(&id), "submitted");
    ana.git("push -q");
    assert_eq!(ana.state(&id), "done");
}

#[rstest]
fn without_a_reflog_work_on_the_trunk_must_be_named(repo: Repo) {
    without_reflogs(&repo);
    let id = repo.id("start --new Fix");
    let own = repo.commit("a", "a");
    repo.commit("b", "b");
    repo.board("done").says(str![[r#"
! error: no reflog says which commits on main are vdyqbwwxvk's
! hint: name them with `git board done vdyqbwwxvk --commit REV`
? 3

"#]]);
    let card = repo.json("done --commit HEAD~")["card"].take();
    assert_eq!((&card["state"], &card["submission"]["told"]), (&"done".into(), &true.into()));
    assert_eq!(submitted(&repo, &id), [own]);
}

#[rstest]
fn without_a_reflog_a_branch_speaks_for_itself(repo: Repo) {
    without_reflogs(&repo);
    repo.git("switch -qc fix");
    let id = repo.id("start --new Fix");
    let own = repo.commit("a", "a");
    assert_eq!(done(&repo, &id), [own]);
}

#[rstest]
fn without_a_reflog_a_card_is_on_the_new_branch_that_is_checked_out(repo: Repo) {
    without_reflogs(&repo);
    let id = repo.id("start --new Fix");
    repo.git("switch -qc fix");
    let own = repo.commit("a", "a");
    assert_eq!(done(&repo, &id), [own]);
}

#[rstest]
fn work_survives_the_expiry_of_the_reflog(repo: Repo) {
    let id = repo.id("start --new Fix");
    repo.git("switch -qc fix");
    let first = repo.commit("a", "a");
    repo.git("reflog expire --expire=now --all");
    let second = repo.commit("b", "b");
    assert_eq!(done(&repo, &id), [first, second]);
}

#[rstest]
fn named_commits_are_checked(repo: Repo) {
    submit(&repo, "other");
    repo.git("switch -qc fix main");
    let id = repo.id("start --new Fix");
    let commits = [repo.commit("a", "a"), repo.commit("b", "b")];
    for (commit, code) in [
        ("nonsense", "invalid_input"),
        ("HEAD..HEAD", "no_work"),
        ("other --commit HEAD", "no_work"),
    ] {
        assert_eq!(repo.refusal(&format!("done {id} --commit {commit}")), code, "{commit}");
    }
    for named in ["main..", "HEAD --commit HEAD~ --commit HEAD"] {
        repo.board(&format!("done {id} --commit {named}")).ok();
        assert_eq!(submitted(&repo, &id), commits);
    }
}

#[rstest]
fn commits_from_before_the_start_count_on_the_cards_branch(repo: Repo) {
    repo.git("switch -qc fix");
    let early = repo.commit("a", "a");
    let id = repo.id("start --new Fix");
    assert_eq!(done(&repo, &id), [early]);
}

#[rstest]
#[case::merged("merge -q --no-ff old")]
#[case::squashed("merge -q --squash old")]
fn a_branch_that_had_already_landed_is_no_work(repo: Repo, #[case] merge: &str) {
    repo.git("switch -qc old");
    repo.commit("a", "a");
    repo.git("switch -q main");
    repo.git(merge);
    repo.git("commit -q --allow-empty -m Land");
    repo.git("switch -q old");
    repo.board("start --new Fix").ok();
    assert_eq!(repo.refusal("done"), "no_work");
}

#[rstest]
fn a_card_does_not_follow_onto_an_older_branch_until_started_there(repo: Repo) {
    repo.git("branch older");
    let id = repo.id("start --new Fix");
    repo.git("switch -q older");
    let commit = repo.commit("a", "a");
    repo.board("done").says(str![[r#"
! error: nothing to submit for vdyqbwwxvk: the commits made here are on older, which is not its branch
! hint: on older, `git board start vdyqbwwxvk` moves the card there
? 1

"#]]);
    repo.board(&format!("start {id}")).ok();
    assert_eq!(done(&repo, &id), [commit]);
}

#[rstest]
fn a_card_with_commits_stays_on_its_branch(repo: Repo) {
    let id = repo.id("start --new Fix");
    repo.git("switch -qc fix");
    let own = repo.commit("a", "a");
    repo.git("switch -qc hotfix main");
    repo.commit("b", "b");
    repo.git("branch -f main hotfix");
    assert_eq!(repo.state(&id), "started");
    assert_eq!(done(&repo, &id), [own]);
}

#[rstest]
fn a_commit_on_the_trunk_is_not_the_work_of_a_card_that_has_a_branch(repo: Repo) {
    let id = repo.id("start --new Fix");
    repo.git("switch -qc fix");
    repo.git("switch -q main");
    repo.commit("hotfix", "hotfix");
    assert_eq!(repo.state(&id), "started");
    assert_eq!(repo.refusal("done"), "no_work");
}

#[rstest]
fn a_look_elsewhere_does_not_take_the_card_along(
    team: Team,
    #[values("--detach origin/theirs", "theirs")] look: &str,
) {
    let ana = &team.ana;
    team.ben.commit("theirs", "theirs");
    team.ben.git("push -q origin HEAD:theirs");
    ana.git("fetch -q");
    ana.git("switch -qc fix");
    let id = ana.id("start --new Fix");
    ana.git(&format!("switch -q {look}"));
    ana.git("switch -q -");
    let own = ana.commit("a", "a");
    assert_eq!(done(ana, &id), [own]);
}

#[rstest]
fn detached_work_has_no_branch(repo: Repo) {
    let id = repo.id("start --new Fix");
    repo.git("switch -q --detach main~0");
    let first = repo.commit("a", "a");
    assert_eq!(repo.json("done")["card"]["submission"]["branch"], Value::Null);
    let second = repo.commit("b", "b");
    assert_eq!(done(&repo, &id), [first, second]);
}

#[rstest]
fn detached_work_can_be_given_a_branch(repo: Repo) {
    let id = repo.id("start --new Fix");
    repo.git("switch -q --detach");
    let first = repo.commit("a", "a");
    repo.git("switch -qc fix");
    let second = repo.commit("b", "b");
    assert_eq!(done(&repo, &id), [first, second]);
    assert_eq!(repo.card(&id)["submission"]["branch"], "fix");
}

#[rstest]
fn a_card_follows_a_renamed_branch(repo: Repo) {
    let id = repo.id("start --new Fix");
    repo.git("switch -qc typo");
    let first = repo.commit("a", "a");
    repo.git("branch -m fix");
    let second = repo.commit("b", "b");
    assert_eq!(done(&repo, &id), [first, second]);
    assert_eq!(repo.card(&id)["submission"]["branch"], "fix");
}

#[rstest]
fn a_submitted_card_follows_a_renamed_branch(repo: Repo) {
    let id = repo.id("start --new Fix");
    repo.git("switch -qc typo");
    repo.git("branch -m better");
    let first = repo.commit("a", "a");
    repo.board("done").ok();
    repo.git("branch -m fix");
    let second = repo.commit("b", "b");
    assert_eq!(done(&repo, &id), [first, second]);
}

#[rstest]
fn several_cards_in_a_worktree_each_get_commits_by_their_own_done(repo: Repo) {
    let (one, two) = (repo.id("start --new One"), repo.id("start --new Two"));
    let first = repo.commit("a", "a");
    assert_eq!([repo.state(&one), repo.state(&two)], ["started", "started"]);
    assert_eq!([repo.refusal("done"), repo.refusal("note Hello")], ["ambiguous_card"; 2]);
    assert_eq!(done(&repo, &one), [first]);
    assert_eq!(repo.refusal(&format!("done {two}")), "no_work");
    let second = repo.commit("b", "b");
    assert_eq!(done(&repo, &two), [second]);
}

#[rstest]
fn two_cards_started_together_can_each_take_a_branch(repo: Repo) {
    let (one, two) = (repo.id("start --new One"), repo.id("start --new Two"));
    for (id, branch) in [(&one, "one"), (&two, "two")] {
        repo.git(&format!("switch -qc {branch} main"));
        let commit = repo.commit(branch, branch);
        assert_eq!(done(&repo, id), [commit]);
    }
}

#[rstest]
fn two_cards_and_two_branches_are_not_paired_by_a_guess(repo: Repo) {
    let (one, two) = (repo.id("start --new One"), repo.id("start --new Two"));
    let [first, second] = ["one", "two"].map(|branch| {
        repo.git(&format!("switch -qc {branch} main"));
        repo.commit(branch, branch)
    });
    assert_eq!(repo.refusal(&format!("done {two}")), "cannot_tell");
    repo.git("switch -q one");
    assert_eq!(done(&repo, &one), [first]);
    assert_eq!(done(&repo, &two), [second]);
}

#[rstest]
fn rewording_a_pulled_commit_is_no_work(team: Team) {
    team.ana.board("start --new Fix").ok();
    advance(&team.ben, "theirs");
    team.ana.git("pull -q");
    team.ana.git("commit -q --amend -m Mine");
    assert_eq!(team.ana.refusal("done"), "no_work");
}

#[rstest]
fn a_side_branch_counts_once_the_cards_branch_takes_it_in(repo: Repo) {
    let id = repo.id("start --new Fix");
    repo.git("switch -qc fix");
    let first = repo.commit("a", "a");
    repo.git("switch -qc side");
    let second = repo.commit("b", "b");
    repo.git("switch -q main");
    repo.commit("hotfix", "hotfix");
    repo.git("switch -q fix");
    repo.git("merge -q side");
    repo.git("merge -q main");
    assert_eq!(done(&repo, &id), [first, second]);
}

#[rstest]
fn two_submissions_on_one_branch_keep_their_own_heads_through_a_rebase(repo: Repo) {
    let lower = submit(&repo, "fix");
    let upper = repo.id("start --new Upper");
    repo.commit("b", "b");
    repo.board("done").ok();
    repo.git("switch -q main");
    repo.commit("c", "c");
    repo.git("rebase -q main fix");
    assert_eq!(repo.card(&lower)["submission"]["head"], repo.git("rev-parse fix~"));
    assert_eq!(repo.card(&upper)["submission"]["head"], repo.git("rev-parse fix"));
}

#[rstest]
fn a_stacked_card_has_only_its_own_commits(repo: Repo, #[values(true, false)] branch_first: bool) {
    let lower = submit(&repo, "lower");
    if branch_first {
        repo.git("switch -qc upper");
    }
    let upper = repo.id("start --new Upper");
    repo.git("checkout -qB upper");
    assert_eq!(repo.refusal(&format!("done {upper}")), "no_work");
    repo.commit("b", "b");
    repo.git("switch -q main");
    repo.commit("c", "c");
    repo.git("rebase -q --update-refs main upper");
    assert_eq!(done(&repo, &upper), [repo.git("rev-parse upper")]);
    repo.git("branch -f main lower");
    assert_eq!([repo.state(&lower), repo.state(&upper)], ["done", "submitted"]);
    repo.git("branch -f main upper");
    assert_eq!(repo.state(&upper), "done");
}

#[rstest]
#[case::rebased(&["rebase -q main"])]
#[case::rebased_by_patches(&["rebase -q --apply main"])]
#[case::reworded(&["commit -q --amend -m Better", "rebase -q main"])]
#[case::squashed(&["reset -q --soft HEAD~2", "commit -qm Both", "rebase -q main"])]
#[case::fixed_up(&["commit -q --amend --fixup HEAD~", "rebase -qi --autosquash main"])]
#[case::cut_short(&["reset -q --hard HEAD~"])]
fn rewritten_commits_are_still_the_cards(repo: Repo, #[case] rewrite: &[&str]) {
    let other = repo.worktree("fix");
    let id = other.id("start --new Fix");
    other.commit("a", "a");
    other.commit("b", "b");
    repo.commit("c", "c");
    rewrite.iter().for_each(|command| drop(other.git(command)));
    assert_eq!(done(&other, &id).join("\n"), other.git("rev-list --reverse main..fix"));
}

#[rstest]
fn a_conflict_in_a_rebase_does_not_lose_the_commit(repo: Repo) {
    let other = repo.worktree("fix");
    let id = other.id("start --new Fix");
    other.commit("README", "ours\n");
    repo.commit("README", "theirs\n");
    other.run("git rebase main").exits(1);
    other.write("README", "both\n");
    other.git("add README");
    other.git("rebase --continue");
    assert_eq!(done(&other, &id), [other.git("rev-parse HEAD")]);
}

#[rstest]
fn a_submission_follows_an_amend_and_falls_behind_a_new_commit(repo: Repo) {
    let id = submit(&repo, "fix");
    repo.git("commit -q --amend -m Reworded");
    assert_eq!(submitted(&repo, &id), [repo.git("rev-parse HEAD")]);
    repo.commit("more", "more");
    assert_eq!(repo.card(&id)["submission"]["outdated"], true);
    assert_eq!(done(&repo, &id).len(), 2);
}

#[rstest]
fn work_is_found_after_its_branch_is_merged_and_deleted(repo: Repo) {
    repo.board("hooks uninstall").ok();
    let id = repo.id("start --new Fix");
    repo.git("switch -qc fix");
    let own = repo.commit("a", "a");
    repo.git("switch -q main");
    repo.git("merge -q --no-ff fix");
    repo.git("branch -d fix");
    assert_eq!(done(&repo, &id), [own]);
    assert_eq!(repo.state(&id), "done");
}

#[rstest]
#[case::by_the_branchs_reflog("hooks uninstall", "branch --list")]
#[case::by_what_a_hook_saw("hooks install", "branch -D fix")]
fn work_is_found_after_its_worktree_is_removed(
    repo: Repo,
    #[case] hooks: &str,
    #[case] then: &str,
) {
    repo.board(hooks).ok();
    let worker = repo.worktree("fix");
    let id = worker.id("start --new Fix");
    let own = worker.commit("a", "a");
    repo.git("worktree remove ../fix");
    repo.git(then);
    repo.git(&format!("merge -q --no-ff {own}"));
    assert_eq!(repo.state(&id), "landed");
    assert_eq!(done(&repo, &id), [own]);
}

#[rstest]
fn another_worktrees_commits_on_the_trunk_are_not_the_cards(repo: Repo) {
    let id = repo.id("start --new Fix");
    repo.worktree("other").commit("theirs", "theirs");
    repo.git("merge -q other");
    assert_eq!(repo.refusal("done"), "no_work");
    assert_eq!(repo.state(&id), "started");
}
