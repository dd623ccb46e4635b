//! A redaction blanks what was named and nothing else, wherever the clone has it.

use rstest::rstest;
use serde_json::json;

use super::{Backup, keeps, reaches, sync};
use crate::spine::steps::{column, script, shared_card, tip, titles};
use crate::support::{Repo, Team, repo, team};

fn first_event(repo: &Repo, card: &str) -> String {
    repo.card(card)["events"][0]["id"].as_str().unwrap().to_owned()
}

#[rstest]
fn a_whole_event_takes_no_word_from_another(
    team: Team,
    #[values("", "--label test --body test")] more: &str,
) {
    let Team { ana, ben, .. } = &team;
    let id = ana.id(&format!("add login {more}"));
    sync(&[ana, ben]);
    let own = ben.id("add 'Fix the latest login test' --label test");
    ana.board(&format!("redact --event {}", first_event(ana, &id))).ok();
    sync(&[ben, ana]);
    assert_eq!(titles(ana, "list"), ["[redacted]", "Fix the latest login test"]);
    assert_eq!(ana.card(&own)["labels"], json!(["test"]));
}

#[rstest]
fn a_text_that_was_a_whole_title_is_still_looked_for(team: Team) {
    let Team { ana, ben, .. } = &team;
    ana.board("add hunter2").ok();
    sync(&[ana, ben]);
    ben.board("add 'Not hunter2'").ok();
    ana.board("redact hunter2").ok();
    sync(&[ben]);
    assert_eq!(titles(ben, "list"), ["[redacted]", "Not [redacted]"]);
}

#[rstest]
fn two_redactions_of_one_title_add_up_across_a_backup(team: Team) {
    let Team { ana, ben, remote } = &team;
    ana.board("add 'Use alpha-key and beta-key'").ok();
    sync(&[ana, ben]);
    let backup = Backup::of(remote);
    ana.board("redact alpha-key").ok();
    ana.board("add 'Not beta-key'").ok();
    backup.restore(remote);
    script(remote, "hooks/pre-receive", include_str!("../../../git-hooks/pre-receive"));
    ben.board("add 'Not alpha-key'").ok();
    ben.board("redact beta-key").ok();
    assert_eq!(ana.json("start --new Fix")["provisional"], false);
    sync(&[ben]);
    assert!(titles(ben, "list").contains(&"Use [redacted] and [redacted]".into()));
    for repo in [ana, ben, remote] {
        assert!(!keeps(repo, "-key"), "{}", repo.path.display());
    }
}

#[rstest]
fn events_that_a_backup_lost_come_back_after_a_redaction(team: Team) {
    let Team { ana, ben, remote } = &team;
    ana.board("add 'Use hunter2'").ok();
    sync(&[ana, ben]);
    let backup = Backup::of(remote);
    ben.board("add 'Not hunter2'").ok();
    sync(&[ben]);
    backup.restore(remote);
    ana.board("redact hunter2").ok();
    assert_eq!(ben.json("sync")["restored"], true);
    assert_eq!(titles(remote, "list"), ["Use [redacted]", "Not [redacted]"]);
}

#[rstest]
fn what_was_published_first_still_wins_and_the_loser_is_told(team: Team) {
    let Team { ana, ben, .. } = &team;
    let id = shared_card(&team);
    ben.git("config board.offline true");
    ben.board(&format!("edit {id} --title Ben")).ok();
    ben.board("redact Shared").ok();
    ana.board(&format!("edit {id} --title Ana")).ok();
    sync(&[ana]);
    assert_eq!(column(&ben.json("sync")["changed"], "value"), ["Ben"]);
    sync(&[ana]);
    assert!(titles(ana, "list") == ["Ana"] && !reaches(ana, "Shared"));
}

#[rstest]
fn output_is_blanked_in_every_clone_that_can_tell_the_text(team: Team) {
    let Team { ana, ben, .. } = &team;
    ana.board("add 'Use hunter2'").ok();
    sync(&[ana, ben]);
    ana.write("../key", "a hunter2 b");
    let runs = [ana, ben].map(|clone| clone.json("run -- cat ../key")["evidence"][0]["id"].take());
    ana.board("redact hunter2").ok();
    sync(&[ben]);
    for (clone, run) in [ana, ben].into_iter().zip(runs) {
        assert_eq!(clone.json(&format!("output --event {run}"))["stdout"], "a [redacted] b");
        assert!(!keeps(clone, "hunter2"));
    }
}

#[rstest]
fn a_colleague_can_blank_the_output_of_a_run(team: Team) {
    let Team { ana, ben, .. } = &team;
    ana.write("../key", "hunter2");
    let run = ana.json("run -- cat ../key")["evidence"][0]["id"].take();
    sync(&[ana, ben]);
    ben.board(&format!("redact --event {run}")).ok();
    sync(&[ana]);
    assert!(!keeps(ana, "hunter2"));
}

#[rstest]
fn no_index_reflog_or_former_remote_keeps_the_text(
    team: Team,
    #[values(true, false)] is_follower: bool,
) {
    let Team { ana, ben, remote } = &team;
    ana.git("config core.logAllRefUpdates always");
    ana.board("add 'Use hunter2'").ok();
    sync(&[ana, ben]);
    remote.git("clone -q --bare . ../second.git");
    ana.git("remote add second ../second.git");
    ana.git("-c board.remote=second board sync");
    ana.write(".git/board/main/index-1.sqlite", "Use hunter2");
    if is_follower {
        ben.board("redact hunter2").ok();
        sync(&[ana]);
    } else {
        assert_eq!(ana.json("redact hunter2")["remains"]["boards"], json!(["second"]));
    }
    assert!(!keeps(ana, "hunter2"));
}

#[rstest]
fn a_backup_is_redacted_or_named(team: Team) {
    let Team { ana, remote, .. } = &team;
    for name in ["level", "guarded"] {
        remote.git(&format!("clone -q --bare . ../{name}.git"));
        ana.git(&format!("remote set-url --add origin ../{name}.git"));
    }
    ana.board("add 'Use hunter2'").ok();
    sync(&[ana]);
    let guarded = remote.cd("../guarded.git");
    script(&guarded, "hooks/pre-receive", "#!/bin/sh\nexit 1\n");
    let boards = ana.json("redact hunter2")["remains"]["boards"].take();
    assert_eq!(boards, json!([guarded.path.canonicalize().unwrap()]));
    assert_eq!(tip(&remote.cd("../level.git")), tip(ana));
}

#[rstest]
fn it_says_where_the_text_remains(repo: Repo) {
    let id = repo.id("add 'Use hunter2 to log in'");
    repo.write("conf", "password: hunter2\n");
    repo.git("add conf");
    repo.git("commit -qm 'Use hunter2 to log in'");
    repo.git("branch try-hunter2");
    let commit = repo.git("rev-parse HEAD");
    let whole = repo.json(&format!("redact --event {}", first_event(&repo, &id)));
    assert_eq!(whole["remains"]["commits"], json!([commit]));
    assert!(repo.board("redact hunter2").exits(1).stderr.contains(&commit[..7]));
    repo.board(&format!("note {id} hunter2")).ok();
    let expected = json!({
        "boards": [], "commits": [commit], "files": ["conf"], "refs": ["refs/heads/try-[redacted]"],
    });
    assert_eq!(repo.json("redact hunter2")["remains"], expected);
}

/// Ben has the card `title` and an unpublished one, while Ana runs `redactions`.
fn sleep_through(team: &Team, title: &str, unpublished: &str, redactions: &[&str]) -> String {
    let Team { ana, ben, .. } = team;
    let event = first_event(ana, &ana.id(&format!("add '{title}'")));
    sync(&[ana, ben]);
    let own = first_event(ben, &ben.id(&format!("add '{unpublished}'")));
    for redaction in redactions {
        ana.board(&format!("redact {}", redaction.replace("EVENT", &event))).ok();
    }
    own
}

#[rstest]
#[case::then_whole(&["walnut9", "--event EVENT"])]
#[case::at_once(&["walnut9 --event EVENT"])]
#[case::neighbours(&["walnut9", "'Big Bank'"])]
#[case::nested(&["walnut9", "'Bank [redacted]'"])]
fn a_text_that_cannot_be_told_is_held_until_it_is_redacted_here(
    team: Team,
    #[case] redactions: &[&str],
) {
    let Team { ben, remote, .. } = &team;
    let own = sleep_through(&team, "At Big Bank walnut9 fails", "Try walnut9", redactions);
    assert!(ben.board("sync").exits(1).stderr.contains(&own));
    assert_eq!(ben.refusal("sync"), "held");
    assert_eq!(ben.json("start --new Fix")["provisional"], true);
    assert!(!reaches(remote, "walnut9"));
    ben.board("redact walnut9").ok();
    sync(&[ben]);
    assert!(titles(remote, "list").contains(&"Try [redacted]".into()));
    assert!(!keeps(ben, "walnut9") && !reaches(remote, "walnut9"));
}

#[rstest]
#[case::other_words("Paint the shed", "sync")]
#[case::harmless_word("It fails again", "sync --send-held")]
fn an_event_without_the_text_goes_as_it_was_typed(
    team: Team,
    #[case] title: &str,
    #[case] command: &str,
) {
    sleep_through(&team, "walnut9 fails", title, &["walnut9", "--event EVENT"]);
    team.ben.board(command).ok();
    assert_eq!(titles(&team.remote, "list"), ["[redacted]", title]);
}

#[rstest]
fn nothing_is_held_if_another_event_shows_the_text(team: Team) {
    team.ana.board("add 'Not walnut9'").ok();
    let own = sleep_through(&team, "walnut9 fails", "walnut9 fails", &["walnut9", "--event EVENT"]);
    assert!(team.ben.board("sync").ok().stderr.contains(&own));
    assert_eq!(titles(&team.remote, "list")[2], "[redacted] fails");
}

#[rstest]
fn a_text_in_an_unpublished_name_is_held_and_can_be_left_out(team: Team) {
    let Team { ben, remote, .. } = &team;
    sleep_through(&team, "Use walnut9", "Other", &["walnut9"]);
    ben.git("switch -qc try-walnut9");
    ben.git("-c board.offline=true board start --new Fix");
    assert_eq!(ben.refusal("sync"), "held");
    ben.git("branch -m try");
    assert!(ben.board("sync --drop-held").ok().stderr.contains("Left out event"));
    assert_eq!(titles(remote, "list"), ["Use [redacted]", "Other", "Fix"]);
    assert!(!reaches(remote, "walnut9"));
}

#[rstest]
fn a_note_that_format_1_blanked_is_held_and_not_taken_for_a_secret(team: Team) {
    let Team { ana, ben, remote } = &team;
    let id = shared_card(&team);
    let note = ana.id(&format!("note {id} staging"));
    sync(&[ana, ben]);
    ben.board("add 'Fix the staging deploy'").ok();
    let event = ana.card(&note)["events"].as_array().unwrap().last().unwrap()["id"].clone();
    ana.board(&format!("redact --event {event}")).ok();
    let message = remote.git("log -1 --format=%B refs/board/main");
    let old_message = message.replace(&format!(r#","whole":[{event}]"#), "");
    assert_ne!(message, old_message);
    let copy = "git commit-tree -p refs/board/main~ refs/board/main^{tree}";
    let copy = remote.feed(copy, old_message.as_bytes()).ok().stdout;
    remote.git(&format!("update-ref refs/board/main {copy}"));
    assert_eq!(ben.refusal("sync"), "held");
    ben.board("sync --send-held").ok();
    assert_eq!(titles(remote, "list")[1], "Fix the staging deploy");
}

#[rstest]
fn quoting_hides_no_text_in_a_command_line(
    team: Team,
    #[values(r"Yo\k9zebra", "it's$9zebra", r#"a"b'c!9zebra"#, "a^9zebra")] secret: &str,
) {
    let Team { ana, ben, remote } = &team;
    let quoted = shlex::try_quote(secret).unwrap();
    ana.board(&format!("run -- true --opt={quoted} last")).ok();
    sync(&[ana, ben]);
    ben.board(&format!("run -- true {quoted}")).ok();
    ana.board(&format!("redact {quoted}")).ok();
    ben.board("sync");
    assert!(!reaches(remote, "9zebra") && reaches(remote, "last"));
}
