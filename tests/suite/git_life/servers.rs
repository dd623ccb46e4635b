//! Servers that demand signatures, refuse, answer slowly or hold what no clone wrote.

use rstest::rstest;
use snapbox::str;

use super::reviewed::submit_reviewed;
use crate::spine::steps::{BOARD, append, notes, script, shared_card, take_log, tip, titles};
use crate::support::{Repo, Team, team};

const GUARD: &str = include_str!("../../../git-hooks/pre-receive");
const SIGNED_ONLY: &str = "#!/bin/sh
while read -r old new ref; do
for commit in $(git rev-list $new --not --all); do
git cat-file commit $commit | grep -q '^gpgsig ' || { echo Sign it; exit 1; }
done; done
";

/// Has git sign with a stand-in for gpg, which logs each call and then runs `also`.
pub fn sign_with_stand_in(repo: &Repo, also: &str) {
    let signer = format!(
        "#!/bin/sh\ncat >/dev/null\necho signed >>~/log\n{also}\n\
         printf '\\n[GNUPG:] SIG_CREATED \\n' >&2\n\
         printf -- '-----BEGIN PGP SIGNATURE-----\\nx\\n-----END PGP SIGNATURE-----\\n'\n"
    );
    script(repo, "../home/signer", &signer);
    let program = repo.world.root().join("home/signer");
    repo.git(&format!("config --global gpg.program '{}'", program.display()));
    repo.git("config --global commit.gpgSign true");
}

#[rstest]
fn commits_merges_and_redactions_are_signed_as_they_leave(team: Team) {
    let Team { ana, ben, remote } = &team;
    script(remote, "hooks/pre-receive", SIGNED_ONLY);
    let id = ana.id("add 'Before signing'");
    sign_with_stand_in(ana, "");
    let text = "hunter2 \u{ffff} é";
    ana.board(&format!("note {id} '{text}'")).ok();
    ben.actor("...").board("add Apart").ok();
    assert_eq!(take_log(ana), "");
    for clone in [ana, ben, ana] {
        clone.board("sync").ok();
    }
    assert_eq!(notes(ben, &id), [text]);
    assert_eq!([tip(ana), tip(ben)], [tip(remote), tip(remote)]);
    take_log(ana);
    ana.board("sync").ok();
    assert_eq!(take_log(ana), "");

    ben.board(&format!("note {id} 'Not hunter2'")).ok();
    ana.board("redact hunter2").ok();
    ben.board("sync").ok();
    assert_eq!(notes(remote, &id)[1], "Not [redacted]");
    submit_reviewed(ana, "fix");
    ana.board("land").ok();
}

#[rstest]
fn a_signer_that_fails_stops_only_the_push(team: Team) {
    shared_card(&team);
    sign_with_stand_in(&team.ana, "echo No card inserted >&2; exit 2");
    let started = team.ana.board("--json start --new Fix").ok();
    assert_eq!(started.json()["provisional"], true);
    assert!(team.ana.board("sync").exits(1).stderr.contains("cannot sign the board's commits"));
    team.ana.git("config board.gpgSign false");
    team.ana.board("sync").ok();
}

#[rstest]
fn what_is_written_while_the_signer_works_is_kept(team: Team) {
    team.ana.board("add First").ok();
    sign_with_stand_in(
        &team.ana,
        "[ -e ~/once ] || { touch ~/once; git-board add Meanwhile >&2; }",
    );
    team.ana.board("sync").ok();
    assert_eq!(titles(&team.ana, "list"), ["First", "Meanwhile"]);
    team.ana.board("sync").ok();
    assert_eq!(team.remote.git(&format!("rev-list --count {BOARD}")), "2");
}

#[rstest]
fn the_network_needs_no_temporary_folder(team: Team) {
    shared_card(&team);
    let cy = team.remote.clone_as("cy", "").with_env("TMPDIR", "/dev/null/none");
    assert_eq!(cy.json("init")["cards"], 1);
    assert_eq!(cy.json("start --new Fix")["provisional"], false);
    cy.board("sync").ok();
    cy.board("uninstall").ok();
}

#[rstest]
fn a_hook_that_sounds_like_a_race_is_quoted_and_asked_once(
    team: Team,
    #[values("sync", "start --new Fix", "land", "redact --event EVENT")] command: &str,
) {
    let id = shared_card(&team);
    submit_reviewed(&team.ana, "fix");
    let event = team.ana.card(&id)["events"][0]["id"].as_str().unwrap().to_owned();
    let hook = "#!/bin/sh\necho asked >>~/log\necho 'cannot lock ref: frozen'\nexit 1\n";
    script(&team.remote, "hooks/pre-receive", hook);
    team.ana.board("hooks uninstall").ok();
    let run = team.ana.board(&command.replace("EVENT", &event));
    assert!(run.stderr.contains("refused") && run.stderr.contains("frozen"), "{run}");
    // `land` also pushes the board, to say that the card is stuck.
    assert_eq!(take_log(&team.ana), "asked\n".repeat(if command == "land" { 2 } else { 1 }));
}

#[rstest]
fn a_lock_left_on_the_server_is_no_race(team: Team, #[values("sync", "land")] command: &str) {
    shared_card(&team);
    submit_reviewed(&team.ana, "fix");
    for name in [BOARD, "refs/heads/main"] {
        team.remote.write(format!("{name}.lock"), "");
    }
    let run = team.ana.board(command).exits(1);
    let error = run.stderr.lines().find(|line| line.starts_with("error: ")).unwrap();
    assert!(error.contains(": origin refused") && error.contains(".lock"), "{run}");
}

#[rstest]
fn the_veto_of_a_pre_push_hook_is_no_network_failure(team: Team) {
    submit_reviewed(&team.ana, "fix");
    script(
        &team.ana,
        ".git/hooks/pre-push",
        "#!/bin/sh\necho Linting\necho 2 errors >&2\nexit 1\n",
    );
    team.ana.board("land").says(str![[r#"
! error: [..] cannot land: the push of main to origin was refused: 2 errors; Linting
! hint: mend that and land again, or link a pull request with `git board done --pr NUMBER`
? 1

"#]]);
}

#[rstest]
fn nor_is_a_server_that_lets_us_only_read(team: Team) {
    team.ana.board("add Fix").ok();
    team.ana.git("config remote.origin.receivepack 'echo Read-only key >&2; false'");
    let run = team.ana.board("sync").exits(1);
    assert!(run.stderr.contains("was refused: Read-only key"), "{run}");
}

#[rstest]
fn a_late_refusal_of_a_background_push_is_kept_for_the_doctor(team: Team) {
    shared_card(&team);
    team.ana.board("add Later").ok();
    script(&team.remote, "hooks/pre-receive", "#!/bin/sh\necho Over quota\nexit 1\n");
    team.ana.board("git-hook publish").ok();
    assert!(team.ana.board("doctor").exits(1).stdout.contains("Over quota"));
    std::fs::remove_file(team.remote.path.join("hooks/pre-receive")).unwrap();
    team.ana.board("sync").ok();
    team.ana.board("doctor").ok();
}

#[rstest]
fn a_push_returns_only_once_the_submission_is_published(
    team: Team,
    #[values("origin fix", "../remote.git HEAD:refs/heads/other", "../fork.git fix")] push: &str,
) {
    let Team { ana, remote, .. } = &team;
    shared_card(&team);
    remote.git("clone -q --bare . ../fork.git");
    let id = submit_reviewed(ana, "fix");
    // A push has only just been made, and the next will be slow.
    let now = ana.json("add Recent")["card"]["created"].to_string();
    ana.write(".git/board/main/last-push", now);
    script(remote, "hooks/update", "#!/bin/sh\ncase $1 in refs/board/*) sleep 2;; esac\n");
    ana.git(&format!("push -q {push}"));
    assert_eq!(remote.state(&id), "submitted");
}

fn append_oversized(repo: &Repo, card: &str) {
    let note = format!(r#""text":"hunter2 {}""#, "x".repeat(17 << 20));
    append(repo, crate::spine::steps::event("note", card, 1, &note), "Board-Format: 2");
}

#[rstest]
fn an_oversized_commit_on_the_remote_is_skipped_and_counted(team: Team) {
    let Team { ana, ben, remote } = &team;
    let id = shared_card(&team);
    append_oversized(remote, &id);
    script(remote, "hooks/pre-receive", GUARD);
    ana.board(&format!("note {id} hunter2")).ok();
    ana.board("sync").ok();
    ben.board("sync").ok();
    assert_eq!(
        (notes(ben, &id), ben.json("")["malformed"].as_u64()),
        (vec!["hunter2".into()], Some(1))
    );
    ana.board("redact hunter2").ok();
    ben.board("sync").ok();
    assert!(!remote.git(&format!("log {BOARD}")).contains("hunter2"));
}

#[rstest]
fn the_guard_lets_an_oversized_commit_out_and_never_in(team: Team) {
    let Team { ana, ben, remote } = &team;
    let id = shared_card(&team);
    append_oversized(remote, &id);
    script(remote, "hooks/pre-receive", GUARD);
    ana.board("sync").ok();
    ben.git(&format!("push -qf origin {BOARD}"));
    ana.run(&format!("git push -q origin {BOARD}")).exits(1);
    // Ana has it still, and sends a stand-in.
    ana.board("add Later").ok();
    ana.board("sync").ok();
    assert_eq!(titles(remote, "list"), ["Shared", "Later"]);
}

#[rstest]
fn the_guard_keeps_code_out_and_lets_it_be_removed(team: Team) {
    team.remote.git(&format!("update-ref {BOARD} main"));
    script(&team.remote, "hooks/pre-receive", GUARD);
    team.ana.git(&format!("push -q origin :{BOARD}"));
    team.ana.run(&format!("git push -q origin main:{BOARD}")).exits(1);
    shared_card(&team);
}

#[rstest]
#[case::a_false_epoch("author x <x> 1 +0000\ncommitter x <x> 1 +0000\n\nx\n\nBoard-Epoch: 7\n")]
#[case::no_trailers("author x <x> 1 +0000\ncommitter x <x> 1 +0000\n\nx\n")]
#[case::a_broken_header("committer x\n\nx\n")]
fn nor_does_another_odd_commit_stop_anybody(team: Team, #[case] rest: &str) {
    let Team { ana, ben, remote } = &team;
    ana.board("add 'Use hunter2'").ok();
    ana.board("sync").ok();
    ana.board("redact hunter2").ok();
    ben.board("sync").ok();
    let tree = remote.git(&format!("rev-parse {BOARD}^{{tree}}"));
    let object = format!("tree {tree}\nparent {}\n{rest}", tip(remote));
    let odd = remote.feed("git hash-object -w --literally -t commit --stdin", object.as_bytes());
    remote.git(&format!("update-ref {BOARD} {}", odd.ok().stdout));
    script(remote, "hooks/pre-receive", GUARD);
    for clone in [ana, ben] {
        clone.board("add Later").ok();
    }
    for clone in [ana, ben] {
        clone.board("sync").ok();
    }
    assert_eq!(remote.json("list")["total"], 3);
}
