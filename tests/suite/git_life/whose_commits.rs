//! A card's commits count whichever tool made them, and other branches' never do.

use rstest::rstest;

use crate::proof::steps::{adopt, verdict};
use crate::spine::steps::advance;
use crate::spine::work::done;
use crate::support::{Repo, Team, repo, team};

/// Makes a commit on top of HEAD that no ref has.
fn plumbing_commit(repo: &Repo, path: &str) -> String {
    repo.write(path, path);
    repo.git(&format!("add {path}"));
    repo.git(&format!("commit-tree -p HEAD -m {path} {}", repo.git("write-tree")))
}

/// Pushes two commits as `develop`, from ben's clone.
fn develop(team: &Team) {
    team.ben.git("switch -qc develop");
    team.ben.commit("old1", "old1");
    team.ben.commit("old2", "old2");
    team.ben.git("push -q origin develop");
    team.ana.git("fetch -q");
}

#[rstest]
fn commits_count_however_the_branch_got_them(
    team: Team,
    #[values(
        "update-ref HEAD",
        "update-ref -m 'by a tool' refs/heads/fix",
        "reset -q --hard",
        "merge -q --ff-only"
    )]
    how: &str,
    #[values(false, true)] is_pushed_elsewhere: bool,
) {
    let ana = &team.ana;
    ana.git("switch -qc fix");
    let id = ana.id("start --new Fix");
    let first = plumbing_commit(ana, "a");
    ana.git(&format!("{how} {first}"));
    let second = ana.commit("b", "b");
    if is_pushed_elsewhere {
        ana.git("push -q --no-verify origin HEAD:review/1");
    }
    assert_eq!(done(ana, &id), [first, second]);
}

#[rstest]
fn the_reflogs_words_decide_nothing(team: Team) {
    let ana = team.ana.with_env("GIT_REFLOG_ACTION", "wrapper");
    let id = ana.id("start --new Fix");
    ana.git("switch -qc fix");
    let own = ana.commit("a", "a");
    advance(&team.ben, "theirs");
    ana.git("fetch -q");
    ana.git("merge -q --no-edit origin/main");
    assert_eq!(done(&ana, &id), [own]);
    assert_eq!(ana.card(&id)["submission"]["branch"], "fix");
}

#[rstest]
fn a_tool_that_detaches_head_keeps_each_cards_commits_apart(team: Team) {
    let ana = &team.ana;
    let commit = |path| {
        let commit = plumbing_commit(ana, path);
        ana.git(&format!("update-ref --no-deref -m export HEAD {commit}"));
        commit
    };
    let first = ana.id("start --new First");
    let own = [commit("a"), commit("b")];
    assert_eq!(done(ana, &first), own);

    ana.git("update-ref --no-deref -m export HEAD origin/main");
    ana.git("read-tree -u --reset HEAD");
    let second = ana.id("start --new Second");
    let other = commit("c");
    assert_eq!(done(ana, &second), [other]);
    assert_eq!(done(ana, &first), own);
}

#[rstest]
#[case::cut_before_the_start(&["switch -qc fix origin/develop"], &[])]
#[case::cut_after_it(&[], &["switch -qc fix origin/develop"])]
#[case::merged_in(&["switch -qc fix"], &["merge -q --no-ff --no-edit origin/develop"])]
#[case::worked_on_directly(&["switch -q develop"], &[])]
#[case::since_deleted(&["switch -qc fix origin/develop"], &["push -q origin :develop"])]
fn another_branchs_commits_are_neither_counted_nor_landed(
    team: Team,
    #[case] before: &[&str],
    #[case] after: &[&str],
) {
    let ana = &team.ana;
    adopt(ana, "[gates.test]\nrun = 'true'\n");
    ana.git("push -q");
    team.ben.git("pull -q");
    develop(&team);
    before.iter().for_each(|command| drop(ana.git(command)));
    let id = ana.id("start --new Fix");
    after.iter().for_each(|command| drop(ana.git(command)));
    let own = ana.commit("own", "own");
    assert_eq!(done(ana, &id), [own]);
    assert_eq!(verdict(ana, &id), "WAIT-PARENT");
    assert_eq!(ana.refusal("land"), "verdict");
}

#[rstest]
fn rebased_copies_of_another_branchs_commits_are_not_counted(team: Team) {
    let ana = &team.ana;
    develop(&team);
    ana.git("switch -qc fix origin/develop");
    let id = ana.id("start --new Fix");
    ana.commit("own", "own");
    team.ben.git("switch -q main");
    advance(&team.ben, "later");
    ana.git("pull -q --rebase origin main");
    assert_eq!(done(ana, &id), [ana.git("rev-parse HEAD")]);
    assert_eq!(verdict(ana, &id), "WAIT-PARENT");
}

#[rstest]
fn a_backport_is_the_cards_own(team: Team) {
    develop(&team);
    team.ana.git("switch -qc fix");
    let id = team.ana.id("start --new Backport");
    team.ana.git("cherry-pick origin/develop");
    assert_eq!(done(&team.ana, &id), [team.ana.git("rev-parse HEAD")]);
}

#[rstest]
fn commits_in_doubt_count_and_are_named(team: Team) {
    let ana = &team.ana;
    ana.git("switch -qc fix");
    let early = ana.commit("early", "early");
    ana.git("push -q origin fix");
    let id = ana.id("start --new Fix");
    let helped = ana.worktree("helper").commit("helped", "helped");
    ana.git("merge -q helper");
    let run = ana.board("done").ok();
    assert!([&early, &helped].iter().all(|commit| run.stderr.contains(&commit[..7])), "{run}");
    assert_eq!(done(ana, &id), [early, helped]);
}

#[rstest]
fn two_cards_started_in_turn_on_one_branch_keep_their_own_commits(
    repo: Repo,
    #[values("main", "-c fix")] branch: &str,
    #[values([0, 1], [1, 0])] order: [usize; 2],
) {
    repo.board("hooks uninstall").ok();
    repo.git("clone -q --bare . ../remote.git");
    repo.git("remote add -f origin ../remote.git");
    repo.git(&format!("switch -q {branch}"));
    let work = ["one", "two"]
        .map(|name| (repo.id(&format!("start --new {name}")), repo.commit(name, name)));
    for n in order {
        let (id, commit) = &work[n];
        assert_eq!(done(&repo, id), [commit.as_str()]);
        assert_eq!(repo.card(id)["submission"]["head"], *commit);
    }
}

#[rstest]
fn the_checked_out_branch_says_which_card_is_meant(repo: Repo) {
    let ids = ["one", "two"].map(|name| {
        repo.git("switch -q main");
        let id = repo.id(&format!("start --new {name}"));
        repo.git(&format!("switch -qc {name}"));
        repo.commit(name, name);
        id
    });
    for (id, branch) in ids.iter().zip(["one", "two"]) {
        repo.git(&format!("switch -q {branch}"));
        assert_eq!(repo.id("note Hello"), *id);
        assert_eq!(repo.id("done"), *id);
    }
}

#[rstest]
#[ignore = "needs git 2.54 or later in NEW_GIT_BIN"]
fn a_commit_that_git_history_reworded_still_counts(repo: Repo) {
    let git = format!("{}/git", std::env::var("NEW_GIT_BIN").unwrap());
    repo.git("switch -qc fix");
    let id = repo.id("start --new Fix");
    repo.commit("a", "a");
    repo.commit("b", "b");
    repo.with_env("GIT_EDITOR", "sed -i 1s/.*/Better/")
        .run(&format!("{git} history reword HEAD~"))
        .ok();
    assert_eq!(done(&repo, &id).join("\n"), repo.git("rev-list --reverse main.."));
}

#[rstest]
#[ignore = "needs jj"]
fn commits_by_jj_count_through_its_rewrites(team: Team) {
    let ana = team.ana.with_env("JJ_USER", "Ana").with_env("JJ_EMAIL", "jj@example.com");
    let jj = |args: &str| drop(ana.run(&format!("jj {args}")).ok());
    jj("git init --colocate");
    let id = ana.id("start --new Fix");
    for name in ["a", "b"] {
        ana.write(name, name);
        jj(&format!("commit -m {name}"));
    }
    jj("describe @-- -m Better");
    advance(&team.ben, "theirs");
    jj("git fetch");
    jj("rebase -d main@origin");
    jj("bookmark create fix -r @-");
    ana.git("push -q origin fix");
    assert_eq!(done(&ana, &id).join("\n"), ana.git("rev-list --reverse origin/main..fix"));
    assert_eq!(ana.card(&id)["submission"]["branch"], "fix");
}
