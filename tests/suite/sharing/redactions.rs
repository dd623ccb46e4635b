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
