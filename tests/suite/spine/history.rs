//! What ancestry does and does not prove.

use rstest::rstest;

use super::steps::{advance, column, submit};
use crate::support::{Repo, Team, repo, team};

#[rstest]
#[case::fast_forward("--ff-only")]
#[case::merge_commit("--no-ff")]
fn a_merged_branch_is_confirmed_after_it_is_deleted(repo: Repo, #[case] how: &str) {
    repo.board("hooks uninstall").ok();
    let id = submit(&repo, "fix");
    repo.git("switch -q main");
    repo.git(&format!("merge -q {how} fix"));
    repo.git("branch -d fix");
    let card = repo.card(&id);
    assert_eq!([&card["state"], &card["observation"]["method"]], ["done", "ancestry"]);
    assert_eq!(card["observation"]["commit"], repo.git("rev-parse main"));
    assert_eq!(repo.git("for-each-ref refs/board-pins*"), "");
}

#[rstest]
fn a_merge_that_discards_the_change_confirms_nothing(repo: Repo) {
    let id = submit(&repo, "fix");
    repo.git("switch -q main");
    repo.git("merge -q --no-ff -s ours fix");
    let card = repo.card(&id);
    assert_eq!([&card["state"], &card["flag"]["kind"]], ["submitted", "discarded"]);
}

#[rstest]
fn a_commit_that_was_never_pushed_is_cannot_tell(team: Team) {
    let id = submit(&team.ana, "fix");
    team.ana.board("sync").ok();
    team.ben.board("sync").ok();
    let audit = team.ben.board("audit --json").exits(3).json();
    assert_eq!(column(&audit["flags"], "kind"), ["cannot_tell"]);
    assert_eq!(team.ben.state(&id), "submitted");
}

#[rstest]
fn a_landing_beyond_a_shallow_cut_is_cannot_tell_until_the_named_fetch(team: Team) {
    let ana = &team.ana;
    let id = submit(ana, "fix");
    ana.board("sync").ok();
    ana.git("push -q --no-verify origin fix:main");
    team.ben.git("pull -q");
    advance(&team.ben, "one");
    advance(&team.ben, "two");
    let shallow = team.remote.clone_as("shallow", "--depth 1");
    shallow.board("init").ok();
    let audit = shallow.board("audit --json").exits(3).json();
    assert_eq!(shallow.state(&id), "submitted");
    shallow.run(audit["flags"][0]["remedy"].as_str().unwrap()).ok();
    assert_eq!(shallow.state(&id), "done");
}

#[rstest]
fn work_merged_without_done_is_noticed_and_not_handed_out_again(repo: Repo) {
    let id = repo.id("start --new Fix");
    repo.git("switch -qc fix");
    repo.commit("a", "a");
    repo.git("switch -q main");
    repo.git("merge -q --no-ff fix");
    repo.world.wait(86_400);
    let other = repo.worktree("other").actor("ben");
    assert_eq!(other.state(&id), "landed");
    assert_eq!(other.refusal(&format!("start {id}")), "wrong_state");
    assert_eq!(other.json(&format!("done {id}"))["card"]["state"], "done");
}

#[rstest]
fn a_stale_clone_never_moves_a_card_back(team: Team) {
    let Team { ana, ben, .. } = &team;
    let id = submit(ana, "fix");
    ana.git("push -q origin fix:main");
    ana.board("sync").ok();
    ben.git("fetch -q origin refs/board/main:refs/board/main");
    ben.board("audit").exits(3);
    assert_eq!(ben.state(&id), "done");
}

#[rstest]
#[case::dropped("drop", "dropped")]
#[case::reopened("reopen", "landed")]
fn a_withdrawn_submission_confirms_nothing(repo: Repo, #[case] verb: &str, #[case] state: &str) {
    let id = submit(&repo, "fix");
    repo.board(&format!("{verb} {id} 'Wrong approach'")).ok();
    repo.git("branch -f main fix");
    assert_eq!(repo.state(&id), state);
}

#[rstest]
fn submitted_commits_outlive_their_branch_and_gc(repo: Repo) {
    let id = submit(&repo, "fix");
    let head = repo.git("rev-parse HEAD");
    repo.git("switch -q main");
    repo.git("branch -D fix");
    repo.git("reflog expire --expire=now --all");
    repo.git("gc -q --prune=now");
    repo.git(&format!("merge -q {head}"));
    assert_eq!(repo.state(&id), "done");
}
