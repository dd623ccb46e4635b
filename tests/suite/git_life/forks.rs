//! The trunk and the board on different remotes.

use rstest::{fixture, rstest};
use snapbox::str;

use super::reviewed::submit_reviewed;
use crate::spine::steps::{BOARD, submit, tip};
use crate::support::{Repo, Team, team};

/// `remote` is a fork of `upstream.git`, and only Ana has a remote for that.
#[fixture]
fn fork(team: Team) -> Team {
    team.remote.git("clone -q --bare . ../upstream.git");
    team.ana.git("remote add -f upstream ../upstream.git");
    team
}

fn upstream(team: &Team) -> Repo {
    team.remote.cd("../upstream.git")
}

#[rstest]
#[case::pulled_from(&["branch -qu upstream/main"])]
#[case::named(&["board init --trunk upstream/main"])]
#[case::pulled_from_later(&["board add Early", "board sync", "branch -qu upstream/main"])]
#[case::named_later(&["board add Early", "board sync", "board init --trunk upstream/main"])]
fn only_upstream_confirms_in_every_clone(fork: Team, #[case] setup: &[&str]) {
    let Team { ana, ben, remote } = &fork;
    for command in setup {
        ana.git(command);
    }
    let id = submit(ana, "fix");
    ana.board("sync").ok();
    ana.git("push -q origin fix:main");
    // Pushing with `-u` makes the local branch pull from the fork.
    ana.git("branch -qu origin/main main");
    for clone in [ana, ben] {
        clone.board("sync").ok();
        assert_eq!(clone.state(&id), "submitted");
    }
    ana.git("push -q upstream fix:main");
    ben.git(&format!(
        "remote add theirs 'file://{}/'",
        fork.remote.world.root().join("upstream").display()
    ));
    ben.board("audit --fetch").ok();
    assert_eq!(ben.state(&id), "done");
    assert_eq!(tip(&upstream(&fork)), "");
    assert!(remote.git(&format!("log -1 {BOARD}")).contains("Board-Oldest-Writer: 2"));
}

#[rstest]
fn a_clone_without_the_trunks_remote_is_told_what_to_add(fork: Team) {
    fork.ana.board("init --trunk upstream/main").ok();
    fork.ana.board("sync").ok();
    fork.ben.board("init").ok();
    fork.ben.board("start --new Fix").ok();
    fork.ben.board("audit").says(str![[r#"
! error: the trunk is main of /[..]/upstream.git, and no remote here fetches from that
! hint: run `git remote add upstream URL` and `git board sync`; `git board init --trunk REMOTE/BRANCH` chooses another trunk for every clone
? 3

"#]]);
    fork.ben.board("doctor").exits(1);
}

#[rstest]
fn a_remote_of_the_recorded_name_is_not_the_trunk_if_it_is_the_fork(team: Team) {
    let Team { ana, remote, .. } = &team;
    remote.git("clone -q --bare . ../fork.git");
    ana.board("init").ok();
    ana.git("remote add -f fork ../fork.git");
    ana.git("config board.remote fork");
    let id = submit(ana, "fix");
    ana.board("sync").ok();
    ana.git("push -q fork fix:main");
    let cy = remote.cd("../fork.git").clone_as("cy", "");
    cy.board("sync").ok();
    assert_eq!(cy.state(&id), "submitted");
}

#[rstest]
fn branches_come_from_the_fork_and_land_upstream(fork: Team) {
    let Team { ana, ben, remote } = &fork;
    ana.git("branch -qu upstream/main");
    ana.board("sync").ok();
    let id = submit_reviewed(ana, "fix");
    assert!(ana.board("done").ok().stdout.contains("`git push origin fix`"));
    ana.git("push -q origin fix");
    ana.board("sync").ok();
    let before = remote.git("rev-parse main");
    ben.git("remote add upstream ../upstream.git");
    ben.board("init").ok();
    ben.board(&format!("land {id}")).ok();
    assert_eq!(upstream(&fork).git("show main:fix.txt"), "fix");
    assert_eq!((remote.git("rev-parse main"), remote.state(&id)), (before, "done".into()));
}

#[rstest]
fn a_triangular_workflow_names_its_push_remote(
    team: Team,
    #[values("remote.pushDefault", "branch.fix.pushRemote")] key: &str,
) {
    team.remote.git("clone -q --bare . ../mine.git");
    team.ana.git("remote add mine ../mine.git");
    team.ana.git(&format!("config {key} mine"));
    team.ana.board("sync").ok();
    let id = submit(&team.ana, "fix");
    assert!(team.ana.board("done").ok().stdout.contains("`git push mine fix`"));
    team.ana.git("push -q mine fix fix:main");
    assert_eq!(team.remote.state(&id), "submitted");
    assert_eq!(team.ana.state(&id), "submitted");
}

#[rstest]
fn joining_the_teams_board_from_a_personal_fork_keeps_the_trunk(team: Team) {
    team.ana.board("add Fix").ok();
    team.ana.board("sync").ok();
    team.remote.git("clone -q --bare . ../mine.git");
    let cy = team.remote.cd("../mine.git").clone_as("cy", "");
    cy.git("remote add -f team ../remote.git");
    cy.git("config board.remote team");
    assert_eq!(cy.json("init")["trunk"], "team/main");
}

#[rstest]
fn one_clones_tracking_does_not_move_a_published_trunk(team: Team) {
    team.ana.board("add Fix").ok();
    team.ana.board("sync").ok();
    team.remote.git("clone -q --bare . ../deploy.git");
    team.ana.git("remote add deploy ../deploy.git");
    team.ana.git("push -qu deploy main");
    team.ana.board("add More").ok();
    team.ana.board("sync").ok();
    assert_eq!(team.ben.json("init")["trunk"], "origin/main");
    assert_eq!(team.ana.json("init --trunk origin/main")["trunk"], "origin/main");
}

#[rstest]
fn an_unreachable_upstream_stops_no_claim(fork: Team) {
    fork.ana.board("init --trunk upstream/main").ok();
    fork.ana.board("sync").ok();
    std::fs::rename(upstream(&fork).path, fork.remote.world.root().join("gone")).unwrap();
    assert_eq!(fork.ana.json("start --new Fix")["provisional"], false);
    assert_eq!(fork.ana.refusal("audit --fetch"), "remote");
}

#[rstest]
fn the_board_gets_no_credentials_from_the_url(fork: Team) {
    let url = "https://ana:hunter2@forge.invalid/team/app.git";
    fork.ana.git("branch -qu upstream/main");
    fork.ana.git(&format!("remote set-url upstream {url}"));
    fork.ana.board("add Fix").ok();
    let log = fork.ana.git(&format!("log {BOARD}"));
    assert!(log.contains(r#""address":"forge.invalid/team/app""#), "{log}");
    assert!(!log.contains("hunter2"));
}

#[rstest]
fn a_trunk_that_was_only_found_upstream_must_stay_its_default(fork: Team) {
    let ana = &fork.ana;
    for command in ["board add Early", "board sync", "branch -qu upstream/main", "board sync"] {
        ana.git(command);
    }
    upstream(&fork).git("branch next main");
    upstream(&fork).git("symbolic-ref HEAD refs/heads/next");
    let id = submit_reviewed(ana, "fix");
    assert_eq!(ana.refusal(&format!("land {id}")), "no_trunk");
}
