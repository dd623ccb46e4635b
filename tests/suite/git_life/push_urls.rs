//! A push counts only where others read, wherever the push URLs lead.

use rstest::{fixture, rstest};

use super::reviewed::submit_reviewed;
use crate::spine::steps::{script, shared_card, tip};
use crate::support::{Repo, Team, team};

/// Both clones share a board, and `other.git` is a copy of the remote's code.
#[fixture]
fn shared(team: Team) -> Team {
    shared_card(&team);
    team.remote.git("clone -q --bare . ../other.git");
    team
}

fn other(team: &Team) -> Repo {
    team.remote.cd("../other.git")
}

fn configure(repo: &Repo, commands: &[&str]) {
    for command in commands {
        repo.git(&command.replace("ROOT", &repo.world.root().display().to_string()));
    }
}

#[rstest]
#[case::pushurl(&["remote set-url --push origin ../other.git"])]
#[case::push_instead_of(&["config url.ROOT/other.git.pushInsteadOf file://ROOT/remote.git"])]
fn claims_and_landings_go_where_others_read(shared: Team, #[case] setup: &[&str]) {
    let Team { ana, remote, .. } = &shared;
    configure(ana, setup);
    let before = other(&shared).git("for-each-ref");
    let id = submit_reviewed(ana, "fix");
    assert_eq!(remote.card(&id)["owner"], "ana");
    ana.board("land").ok();
    assert_eq!(remote.git("show main:fix.txt"), "fix");
    assert_eq!(other(&shared).git("for-each-ref"), before);
}

#[rstest]
fn a_fork_that_accepts_confirms_nothing_that_the_remote_refuses(
    shared: Team,
    #[values(&["remote set-url --push origin ../other.git"], &["remote set-url --add origin ../other.git"])]
    setup: &[&str],
) {
    let Team { ana, remote, .. } = &shared;
    configure(ana, setup);
    script(remote, "hooks/pre-receive", "#!/bin/sh\necho Members only\nexit 1\n");
    let started = ana.board("--json start --new Fix").ok();
    assert_eq!(started.json()["provisional"], true);
    assert!(started.stderr.contains("Members only"), "{started}");
    ana.git("switch -qc fix");
    ana.commit("a", "a");
    let id = ana.id("done");
    ana.actor("zoe").board(&format!("review {id} --pass")).ok();
    assert_eq!(ana.refusal("land"), "remote");
    assert_eq!(other(&shared).git("rev-parse main"), remote.git("rev-parse main"));
    // Git moves origin/main for this push too.
    ana.run("git push -q --no-verify origin fix:main");
    assert_eq!(ana.git("rev-parse origin/main"), ana.git("rev-parse fix"));
    assert_eq!(ana.state(&id), "submitted");
}

#[rstest]
fn a_pushed_commit_confirms_once_a_fetch_has_seen_it(shared: Team) {
    let Team { ana, remote, .. } = &shared;
    let id = submit_reviewed(ana, "fix");
    ana.git("remote set-url --push origin ../other.git");
    ana.git("push -q --no-verify origin fix:main");
    assert_eq!(ana.state(&id), "submitted");
    ana.board("audit").ok();
    remote.git("fetch -q ../other.git main:main");
    ana.board("sync").ok();
    assert_eq!(ana.state(&id), "done");
}

#[rstest]
fn a_backup_gets_a_copy_and_its_failure_is_not_the_pushs(shared: Team) {
    for url in ["../missing.git", "../other.git", "../remote.git"] {
        shared.ana.git(&format!("remote set-url --add --push origin {url}"));
    }
    shared.ana.board("sync --share").ok();
    assert_eq!(shared.ana.json("start --new Fix")["provisional"], false);
    assert_eq!([tip(&shared.remote), tip(&other(&shared))], [tip(&shared.ana), tip(&shared.ana)]);
}

#[rstest]
fn a_read_only_url_is_written_through_its_push_url(shared: Team) {
    let Team { ana, remote, .. } = &shared;
    let ssh = "case $1$2 in readgit-receive*) exit 1;; esac\neval \"exec git ${2#git-}\"\n";
    ana.write("../home/ssh", ssh);
    ana.git(&format!("remote set-url origin 'read:{}'", remote.path.display()));
    ana.git("config url.write:.pushInsteadOf read:");
    let ana = ana.with_env("GIT_SSH_COMMAND", "sh ~/ssh").with_env("GIT_SSH_VARIANT", "simple");
    ana.board("sync").ok();
    let id = submit_reviewed(&ana, "fix");
    ana.board("land").ok();
    assert_eq!(remote.state(&id), "done");
}

#[rstest]
fn a_push_url_that_forbids_pushes_is_not_gone_around(shared: Team) {
    shared.ana.git("remote set-url --push origin DISABLED");
    let before = shared.remote.git("for-each-ref");
    submit_reviewed(&shared.ana, "fix");
    assert_eq!([shared.ana.refusal("sync"), shared.ana.refusal("land")], ["remote", "remote"]);
    assert_eq!(shared.remote.git("for-each-ref"), before);
}
