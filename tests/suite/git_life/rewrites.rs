//! Cards keep their own commits when a branch that they share is rewritten.

use rstest::rstest;

use super::tools::with_new_git;
use crate::spine::steps::submitted;
use crate::spine::work::done;
use crate::support::{Repo, repo};

/// Starts two cards in turn on one branch. The first gets two commits, and the second one.
fn two_cards(repo: &Repo) -> [String; 2] {
    repo.git("switch -qc fix");
    let first = repo.id("start --new First");
    repo.commit("a", "a");
    repo.commit("b", "b");
    let second = repo.id("start --new Second");
    repo.commit("c", "c");
    [first, second]
}

#[track_caller]
fn assert_only_the_tip_is_the_seconds(repo: &Repo, ids: &[String; 2], order: [usize; 2]) {
    let expected = ["main..fix~", "fix~..fix"];
    for n in order {
        let commits = repo.git(&format!("rev-list --reverse {}", expected[n]));
        assert_eq!(done(repo, &ids[n]).join("\n"), commits);
    }
}

#[rstest]
fn an_interactive_rebase_moves_no_commit_to_another_card(
    repo: Repo,
    #[values("1s/pick/reword/", "2s/pick/reword/", "3s/pick/reword/", "2s/pick/squash/")]
    edit: &str,
    #[values([0, 1], [1, 0])] order: [usize; 2],
) {
    let ids = two_cards(&repo);
    repo.with_env("GIT_SEQUENCE_EDITOR", format!("sed -i.old {edit}"))
        .with_env("GIT_EDITOR", "sed -i.old s/^/x/")
        .git("rebase -qi main");
    assert_only_the_tip_is_the_seconds(&repo, &ids, order);
}

#[rstest]
#[ignore = "needs git 2.54 or later in NEW_GIT_BIN"]
fn git_history_moves_no_commit_to_another_card(
    repo: Repo,
    #[values([0, 1], [1, 0])] order: [usize; 2],
) {
    let ids = two_cards(&repo);
    with_new_git(&repo).with_env("GIT_EDITOR", "sed -i.old 1s/^/x/").git("history reword HEAD~2");
    assert_only_the_tip_is_the_seconds(&repo, &ids, order);
}

#[rstest]
fn a_clock_that_is_set_back_moves_no_commit_to_another_card(repo: Repo) {
    repo.world.wait(600);
    repo.git("switch -qc fix");
    let first = repo.id("start --new First");
    repo.commit("a", "a");
    repo.world.wait(-120);
    let second = repo.id("start --new Second");
    repo.commit("b", "b");
    assert_only_the_tip_is_the_seconds(&repo, &[first, second], [0, 1]);
}

#[rstest]
#[case::its_branch_takes_the_change("--update-refs", 1)]
#[case::nobody_else_would_land_the_change("", 2)]
fn a_fixup_of_the_blockers_commit_counts_for_one_card(
    repo: Repo,
    #[case] flag: &str,
    #[case] commits: usize,
) {
    repo.git("switch -qc lower");
    repo.board("start --new Lower").ok();
    repo.commit("a", "a");
    repo.board("done").ok();
    repo.git("switch -qc upper");
    let upper = repo.id("start --new Upper");
    repo.commit("b", "b");
    repo.write("a", "mended");
    repo.git("commit -qa --fixup lower");
    repo.git(&format!("rebase -qi --autosquash {flag} main"));
    let run = repo.board(&format!("done {upper}")).ok();
    assert!(run.stderr.contains(&repo.git("rev-parse HEAD~")[..7]), "{run}");
    assert_eq!(submitted(&repo, &upper).len(), commits);
}

#[rstest]
fn a_reworded_delivery_is_no_new_work(
    repo: Repo,
    #[values("hooks install", "hooks uninstall")] hooks: &str,
) {
    repo.board(hooks).ok();
    repo.git("switch -qc fix");
    let id = repo.id("start --new Fix");
    repo.commit("a", "a");
    repo.board("done --more").ok();
    repo.git("commit -q --amend -m Better");
    assert_eq!(repo.refusal("done"), "no_work");
    repo.git("branch -f main fix");
    assert_eq!(repo.state(&id), "started");
}

#[rstest]
#[case::picked("cherry-pick fix~2 fix", ["done", "submitted"])]
#[case::merged("merge -q fix", ["done", "done"])]
#[case::squashed("merge -q --squash fix", ["done", "done"])]
#[case::picked_in_part("cherry-pick fix~2 fix~", ["submitted", "done"])]
fn a_card_with_anothers_commit_among_its_own_is_described_without_it(
    repo: Repo,
    #[case] land: &str,
    #[case] states: [&str; 2],
) {
    repo.git("switch -qc fix");
    let outer = repo.id("start --new Outer");
    repo.commit("a", "a");
    let inner = repo.id("start --new Inner");
    repo.commit("b", "b");
    repo.board(&format!("done {inner}")).ok();
    repo.commit("c", "c");
    let run = repo.board(&format!("done {outer}")).ok();
    assert!(run.stderr.contains("git rebase -i"), "{run}");
    repo.git("switch -q main");
    repo.git(land);
    repo.git("commit -q --allow-empty -m Land");
    assert_eq!([repo.state(&outer), repo.state(&inner)], states);
}
