//! A default branch that is renamed, replaced or deleted on the remote.

use rstest::rstest;

use super::reviewed::submit_reviewed;
use crate::spine::steps::shared_card;
use crate::support::{Team, team};

#[rstest]
#[case::renamed(&["branch -m main next"])]
#[case::replaced(&["branch next main", "symbolic-ref HEAD refs/heads/next"])]
fn it_is_reported_until_somebody_follows_it(team: Team, #[case] change: &[&str]) {
    let Team { ana, ben, remote } = &team;
    shared_card(&team);
    let id = submit_reviewed(ana, "fix");
    for command in change {
        remote.git(command);
    }
    let branches = remote.git("branch -v");
    let remedy = "`git board init --trunk next`";
    assert!(ana.board("doctor").exits(1).stdout.contains(remedy));
    assert!(ana.board("sync").ok().stderr.contains(remedy));
    assert!(ana.board("land").exits(1).stderr.contains(remedy));
    assert_eq!((remote.git("branch -v"), remote.state(&id)), (branches, "submitted".into()));

    ben.board("init --trunk next").ok();
    ben.board("sync").ok();
    ana.board("land").ok();
    assert_eq!(remote.git("show next:fix.txt"), "fix");
    ana.board("doctor").ok();
}

#[rstest]
fn a_chosen_trunk_need_not_be_the_default_branch(team: Team) {
    submit_reviewed(&team.ana, "fix");
    team.ana.board("sync").ok();
    team.remote.git("branch next main");
    team.remote.git("symbolic-ref HEAD refs/heads/next");
    team.ana.board("init --trunk main").ok();
    assert_eq!(team.ana.board("sync").ok().stderr, "");
    team.ana.board("land").ok();
}

#[rstest]
fn a_deleted_trunk_is_not_made_again(team: Team, #[values("true", "false")] offline: &str) {
    submit_reviewed(&team.ana, "fix");
    team.ana.git(&format!("config board.offline {offline}"));
    team.remote.git("update-ref -d refs/heads/main");
    assert_eq!(team.ana.refusal("land"), "no_trunk");
    assert_eq!(team.ana.refusal("audit --fetch"), "no_trunk");
    assert_eq!(team.remote.git("branch"), "");
}

#[rstest]
fn the_push_itself_creates_no_branch(team: Team) {
    submit_reviewed(&team.ana, "fix");
    // The rename happens after the last fetch, as the push connects.
    let rename = "git -C ~/../remote.git branch -m main next";
    let receive = format!("{rename} >/dev/null 2>&1; git receive-pack");
    team.ana.git(&format!("config remote.origin.receivepack '{receive}'"));
    assert_eq!(team.ana.refusal("land"), "no_trunk");
    assert_eq!(team.remote.git("branch"), "* next");
}
