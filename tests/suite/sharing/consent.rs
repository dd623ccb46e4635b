//! Consent belongs to an address, and not to a remote's name.

use rstest::{fixture, rstest};

use super::{reaches, sync};
use crate::spine::steps::{script, submit, tip, titles};
use crate::support::{Repo, Team, team};

const PRIVATE: &str = "Unpatched-flaw";

/// Ana shares a board through `remote.git`. `public.git` has only the code.
#[fixture]
fn shared(team: Team) -> Team {
    team.remote.git("clone -q --bare . ../public.git");
    team.ana.board("init").ok();
    team.ana.board(&format!("add {PRIVATE}")).ok();
    sync(&[&team.ana]);
    team
}

fn public(team: &Team) -> Repo {
    team.remote.cd("../public.git")
}

fn configure(repo: &Repo, commands: &[&str]) {
    for command in commands {
        repo.git(&command.replace("ROOT", &repo.world.root().display().to_string()));
    }
}

/// Runs each command that may push the board. Some are refused.
fn try_every_push(repo: &Repo) {
    repo.board("init");
    let id = submit(repo, "fix");
    repo.git("push -q origin fix");
    repo.actor("zoe").board(&format!("review {id} --pass")).ok();
    repo.board(&format!("land {id}"));
    repo.board("start --new Other --lease 10m").ok();
    repo.world.wait(400);
    repo.board("note 'Past half the lease, with hunter2'").ok();
    for command in ["git-hook publish", "redact hunter2", "audit --fetch", "sync"] {
        repo.board(command);
    }
}

#[rstest]
#[case::set_url(&["remote set-url origin ../public.git"])]
#[case::added_again(&["remote remove origin", "remote add -f origin ../public.git"])]
#[case::only_one_left(&["remote remove origin", "remote add -f other ../public.git", "remote add -f origin ../public.git"])]
#[case::renamed(&["remote rename origin internal", "remote add origin ../public.git"])]
#[case::instead_of(&["config url.ROOT/public.git.insteadOf file://ROOT/remote.git"])]
#[case::second_url(&["remote set-url --add origin ../public.git"])]
#[case::push_url(&["remote set-url --push origin ../public.git"])]
#[case::named_remote(&["config board.remote origin", "remote set-url origin ../public.git"])]
fn no_command_sends_the_board_to_a_new_address(
    shared: Team,
    #[case] change: &[&str],
    #[values(false, true)] is_from_0_1_0: bool,
) {
    if is_from_0_1_0 {
        shared.ana.git("config --unset-all board.main.sharedWith");
    }
    configure(&shared.ana, change);
    try_every_push(&shared.ana);
    assert_eq!(tip(&public(&shared)), "");
    assert!(!public(&shared).git("cat-file --batch-all-objects --batch").contains(PRIVATE));
}

#[rstest]
fn a_push_url_is_no_last_resort_unless_it_was_agreed_to(shared: Team) {
    shared.ana.git("remote set-url --push origin ../public.git");
    script(&shared.remote, "hooks/pre-receive", "#!/bin/sh\nexit 1\n");
    shared.ana.board("add More").ok();
    let refused = shared.ana.board("sync").exits(1);
    assert!(
        refused.stderr.contains("does not go to") && tip(&public(&shared)).is_empty(),
        "{refused}"
    );
}

#[rstest]
fn the_user_is_told_and_can_share_on_purpose(shared: Team) {
    let ana = &shared.ana;
    ana.git("remote set-url origin ../public.git");
    let started = ana.board("--json start --new Fix").ok();
    assert!(started.json()["provisional"] == true && started.stderr.contains("sync --share"));
    assert!(ana.board("doctor").exits(1).stdout.contains("public.git"));
    assert_eq!(ana.refusal("sync"), "remote");
    let synced = ana.board("--json sync --share").ok();
    assert!(synced.stderr.contains("public.git can now read"), "{synced}");
    assert_eq!(synced.json()["restored"], false);
    assert_eq!(ana.json("start --new Next")["provisional"], false);
    assert_eq!(tip(&public(&shared)), tip(ana));
    assert_eq!(ana.board("sync").ok().stderr, "");
}

#[rstest]
fn the_board_stays_with_its_remote_under_a_new_name(shared: Team) {
    configure(&shared.ana, &["remote rename origin internal", "remote add origin ../public.git"]);
    assert_eq!(shared.ana.json("start --new Fix")["provisional"], false);
    assert_eq!(shared.ana.json("sync")["remote"], "internal");
    assert_eq!(tip(&shared.remote), tip(&shared.ana));
}

#[rstest]
fn another_spelling_of_the_address_needs_no_new_consent(team: Team) {
    let ana = &team.ana;
    ana.write("../home/ssh", "for last; do :; done\neval \"exec git ${last#git-}\"\n");
    let ana = ana.with_env("GIT_SSH_COMMAND", "sh ~/ssh").with_env("GIT_SSH_VARIANT", "ssh");
    let path = team.remote.path.display();
    ana.git(&format!("remote set-url origin 'git@stand-in:{path}'"));
    ana.board("add One").ok();
    sync(&[&ana]);
    ana.git(&format!("remote set-url origin 'ssh://ana@STAND-IN:22{path}/'"));
    assert_eq!(ana.json("start --new Fix")["provisional"], false);
}

#[rstest]
fn a_clone_that_0_1_0_shared_goes_on_sharing(shared: Team) {
    let recorded = shared.ana.git("config board.main.sharedWith");
    shared.ana.git("config --unset board.main.sharedWith");
    assert_eq!(shared.ana.json("start --new Fix")["provisional"], false);
    assert_eq!(shared.ana.git("config board.main.sharedWith"), recorded);
}

#[rstest]
fn sync_follows_a_repository_that_moved_with_its_board(shared: Team) {
    shared.remote.git("clone -q --mirror . ../moved.git");
    shared.ana.git("remote set-url origin ../moved.git");
    assert_eq!(shared.ana.json("start --new Fix")["provisional"], true);
    sync(&[&shared.ana]);
    assert_eq!(tip(&shared.remote.cd("../moved.git")), tip(&shared.ana));
}

#[rstest]
fn somebody_elses_board_at_the_new_address_is_not_joined(shared: Team) {
    let stranger = public(&shared).clone_as("stranger", "");
    stranger.board("add Theirs").ok();
    sync(&[&stranger]);
    shared.ana.git("remote set-url origin ../public.git");
    shared.ana.git("fetch -q");
    assert_eq!(shared.ana.refusal("sync"), "remote");
    assert_eq!(titles(&shared.ana, "list"), [PRIVATE]);
    assert!(!reaches(&public(&shared), PRIVATE));
}

#[rstest]
fn naming_another_remote_and_syncing_is_consent(shared: Team) {
    configure(&shared.ana, &["remote add second ../public.git", "config board.remote second"]);
    assert_eq!(shared.ana.json("start --new Fix")["provisional"], true);
    assert_eq!(tip(&public(&shared)), "");
    sync(&[&shared.ana]);
    assert_eq!(tip(&public(&shared)), tip(&shared.ana));
}

#[rstest]
fn init_leaves_local_cards_here_until_a_sync(shared: Team) {
    let Team { ben, remote, .. } = &shared;
    ben.board("add Salary").ok();
    for _ in 0..2 {
        assert_eq!(ben.json("init")["shared"], false);
    }
    ben.board("start --new 'Use hunter2'").ok();
    ben.board("redact hunter2").ok();
    assert!(titles(ben, "list").contains(&PRIVATE.to_owned()) && !reaches(remote, "Salary"));
    assert!(ben.board("sync").ok().stderr.contains("can now read"));
    assert!(reaches(remote, "Salary") && !reaches(remote, "hunter2"));
}

#[rstest]
fn redact_sends_nothing_from_a_clone_that_does_not_share(
    shared: Team,
    #[values("board.main.shared false", "board.offline true")] setting: &str,
) {
    let Team { ben, remote, .. } = &shared;
    ben.git(&format!("config {setting}"));
    ben.board("init").ok();
    ben.board("add Salary").ok();
    let before = tip(remote);
    let redacted = ben.json(&format!("redact {PRIVATE}"));
    assert!(redacted["remote"].is_null() && tip(remote) == before);
    assert_eq!(redacted["remains"]["boards"][0], "origin");
    ben.git("fetch -q");
    assert_eq!(titles(ben, "list"), ["[redacted]", "Salary"]);
    sync(&[ben]);
    assert!(!reaches(remote, PRIVATE));
}

#[rstest]
fn redact_names_an_address_that_it_no_longer_reaches(shared: Team) {
    let former = shared.ana.git("config board.main.sharedWith");
    shared.ana.git("remote set-url origin ../public.git");
    assert_eq!(shared.ana.json(&format!("redact {PRIVATE}"))["remains"]["boards"][0], former);
}

#[rstest]
fn only_sync_restores_a_board_that_was_deleted_or_rewound(
    shared: Team,
    #[values("update-ref -d refs/board/main", "update-ref refs/board/main refs/board/main~")]
    removal: &str,
) {
    let Team { ana, remote, .. } = &shared;
    remote.git(removal);
    let started = ana.board("--json start --new Fix").ok();
    assert!(started.json()["provisional"] == true && started.stderr.contains("deleted or rewound"));
    ana.board("git-hook publish");
    assert!(!reaches(remote, PRIVATE));
    assert_eq!(ana.json("sync")["restored"], true);
    assert_eq!(tip(remote), tip(ana));
}

#[rstest]
fn nor_is_it_once_the_address_is_put_back(
    shared: Team,
    #[values("git fetch -q", "git-board sync", "git-board init")] mistake: &str,
    #[values("start --new Fix", "sync", "sync --share")] next: &str,
) {
    let Team { ana, remote, .. } = &shared;
    let stranger = public(&shared).clone_as("stranger", "");
    stranger.board("add Theirs").ok();
    sync(&[&stranger]);
    let url = ana.git("remote get-url origin");
    ana.git("remote set-url origin ../public.git");
    ana.run(mistake);
    ana.git(&format!("remote set-url origin '{url}'"));
    ana.board(next).ok();
    assert_eq!(tip(remote), tip(ana));
    assert!(!reaches(remote, "Theirs") && !reaches(ana, "Theirs"));
}

#[rstest]
fn a_move_is_no_consent_to_a_push_url(shared: Team) {
    shared.remote.git("clone -q --mirror . ../moved.git");
    let change =
        ["remote set-url origin ../moved.git", "remote set-url --add origin ../public.git"];
    configure(&shared.ana, &change);
    shared.ana.board("add More").ok();
    assert!(shared.ana.board("sync").ok().stderr.contains("does not go to"));
    assert_eq!(tip(&shared.remote.cd("../moved.git")), tip(&shared.ana));
    assert_eq!(tip(&public(&shared)), "");
}

#[rstest]
fn the_first_sharing_says_if_output_goes_too(team: Team, #[values(true, false)] is_logged: bool) {
    let ana = &team.ana;
    ana.commit(".board.toml", format!("[evidence]\nshare-output = {is_logged}\n"));
    ana.git("push -q");
    ana.board("run -- echo hello").ok();
    assert_eq!(ana.board("sync").ok().stderr.contains("the output of runs"), is_logged);
}
