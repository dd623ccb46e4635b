//! Telling the branches that a card was pushed to from other people's.

use rstest::rstest;

use crate::spine::steps::submitted;
use crate::spine::work::done;
use crate::support::{Repo, Team, team};

/// Pushes a branch that adds a commit to the remote's `base`, and returns that commit.
fn build_on(repo: &Repo, base: &str, branch: &str) -> String {
    repo.git("fetch -q");
    repo.git(&format!("switch -q --detach origin/{base}"));
    let commit = repo.commit("theirs", "theirs");
    repo.git(&format!("push -q origin HEAD:refs/heads/{branch}"));
    commit
}

#[rstest]
#[case::only_like_a_release("release-notes", "release-notes", true)]
#[case::begun_here("dev", "dev", true)]
#[case::under_another_name("fix", "ana/fix", true)]
#[case::a_release("release-2.1", "release-2.1", false)]
#[case::to_a_shared_branch("fix", "develop", false)]
fn a_commit_pushed_before_the_start_counts_unless_the_branch_is_shared(
    team: Team,
    #[case] local: &str,
    #[case] remote: &str,
    #[case] counts: bool,
) {
    let ana = &team.ana;
    ana.git(&format!("switch -qc {local}"));
    let early = ana.commit("early", "early");
    ana.git(&format!("push -qu origin {local}:{remote}"));
    let id = ana.id("start --new Fix");
    ana.commit("own", "own");
    let run = ana.board("done").ok();
    assert!(run.stderr.contains(&early[..7]), "{run}");
    assert_eq!(submitted(ana, &id).contains(&early), counts);
}

#[rstest]
fn a_colleague_who_builds_on_the_cards_commit_does_not_take_it(team: Team) {
    let Team { ana, ben, .. } = &team;
    ana.git("switch -qc fix");
    let early = ana.commit("early", "early");
    ana.git("push -q origin fix");
    build_on(ben, "fix", "later");
    ana.git("fetch -q");
    let id = ana.id("start --new Fix");
    let own = ana.commit("own", "own");
    assert_eq!(done(ana, &id), [early, own]);
}

#[rstest]
fn a_takeover_keeps_the_commits_that_a_later_branch_has_too(
    team: Team,
    #[values(false, true)] was_claimed: bool,
) {
    let Team { ana, ben, .. } = &team;
    let id = ana.id("add Fix");
    ana.git("switch -qc fix");
    if was_claimed {
        ana.board(&format!("start {id}")).ok();
    }
    let first = ana.commit("first", "first");
    ana.git("push -q origin fix");
    if was_claimed {
        ana.board("release").ok();
    }
    build_on(ana, "fix", "later");
    ana.board("sync").ok();
    ben.git("fetch -q");
    ben.board("sync").ok();
    ben.git("switch -q fix");
    ben.board(&format!("start {id}")).ok();
    let second = ben.commit("second", "second");
    assert_eq!(done(ben, &id), [first, second]);
}

#[rstest]
fn a_colleagues_commit_stays_theirs_after_they_force_a_push(
    team: Team,
    #[values(false, true)] starts_first: bool,
) {
    let Team { ana, ben, .. } = &team;
    let theirs = build_on(ben, "main", "theirs");
    let id = ana.id("add Fix");
    ana.git("fetch -q");
    ana.git("switch -qc fix");
    if starts_first {
        ana.board(&format!("start {id}")).ok();
    }
    ana.git("merge -q origin/theirs");
    ben.git("commit -q --amend -m Better");
    ben.git("push -qf origin HEAD:theirs");
    ana.git("fetch -q");
    ana.board(&format!("start {id}")).ok();
    let own = ana.commit("own", "own");
    let run = ana.board("done").ok();
    assert!(run.stderr.contains(&theirs[..7]), "{run}");
    assert_eq!(submitted(ana, &id), [own]);
}

#[rstest]
fn the_ref_of_a_pull_request_is_the_cards_if_its_branch_is(
    team: Team,
    #[values("fix", "theirs")] branch: &str,
) {
    let Team { ana, ben, .. } = &team;
    ana.git("config --add remote.origin.fetch +refs/pull/*/head:refs/remotes/origin/pr/*");
    ana.git("switch -qc fix");
    let id = ana.id("start --new Fix");
    ana.commit("own", "own");
    ana.git("push -q origin fix");
    let suggestion = build_on(ben, "fix", branch);
    ben.git("push -q origin HEAD:refs/pull/1/head");
    ana.git("fetch -q");
    ana.git("merge -q origin/pr/1");
    let run = ana.board("done").ok();
    assert!(run.stderr.contains(&suggestion[..7]), "{run}");
    assert_eq!(submitted(ana, &id).contains(&suggestion), branch == "fix");
}
