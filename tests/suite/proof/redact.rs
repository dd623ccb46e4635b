//! Removing a secret from every clone, losing no event, and following no other rewrite.

use rstest::{fixture, rstest};

use super::steps::*;
use crate::support::{Repo, Team, World, team, world};

const SECRET: &str = "open-sesame";
const BOARD: &str = "refs/board/main";

/// Whether the repository has the text even after the collection that `redact` advises.
fn keeps(repo: &Repo, text: &str) -> bool {
    repo.git("gc -q --prune=now");
    stores(repo, text)
}

/// The ids of the board's events, by plain git, less those of redactions.
fn events(repo: &Repo) -> Vec<String> {
    let log = repo.git(&format!("log --format=%B {BOARD}"));
    let events =
        log.lines().filter_map(|line| serde_json::from_str::<serde_json::Value>(line).ok());
    let mut ids: Vec<_> =
        events.filter(|event| event["kind"] != "redact").map(|e| e["id"].to_string()).collect();
    ids.sort();
    ids
}

fn leak(repo: &Repo) -> String {
    let id = repo.id(&format!("start --new 'Try {SECRET} first'"));
    repo.board(&format!("run -- echo a {SECRET} b")).ok();
    id
}

fn sync(clones: &[&Repo]) {
    for clone in clones {
        clone.board("sync").ok();
    }
}

/// Both clones and the remote have a card with the secret, and output with it.
#[fixture]
fn leaked(team: Team) -> Team {
    team.ana.commit(".board.toml", "[evidence]\nshare-output = true\n");
    team.ana.git("push -q");
    team.ben.git("pull -q");
    leak(&team.ana);
    sync(&[&team.ana, &team.ben]);
    team
}

#[track_caller]
fn assert_clean_and_level(team: &Team, expected: &[String]) {
    for repo in [&team.ana, &team.ben, &team.remote] {
        assert_eq!(events(repo), expected);
        assert!(!keeps(repo, SECRET), "{}", repo.path.display());
    }
}

#[rstest]
fn on_a_board_that_was_never_shared(
    world: World,
    #[values("", "--ref-format=reftable")] format: &str,
) {
    if world.at("").run(&format!("git init -q {format} probe")).code != Some(0) {
        return;
    }
    let repo = world.init("repo", format);
    let id = leak(&repo);
    let before = events(&repo);
    assert_eq!(repo.feed("git-board --json redact -", SECRET.as_bytes()).ok().json()["events"], 2);
    assert_eq!(repo.card(&id)["title"], "Try [redacted] first");
    let printed = repo.json("output");
    assert_eq!(printed["stdout"], "a [redacted] b\n");
    assert!(printed["evidence"]["stdout"]["blake3"].is_null());
    assert!(events(&repo) == before && !keeps(&repo, SECRET));
    refuses(&repo, &format!("redact {SECRET}"), "holds that");
    refuses(&repo, "redact a", "shorter");
}

#[rstest]
fn from_keys_findings_and_waivers_and_no_second_run_brings_it_back(team: Team) {
    let Team { ana, ben, .. } = &team;
    let secret = "Open-Sesame";
    let plan = format!("- [ ] Log in with {secret} (label: {secret})\n- [ ] Log in with a key\n");
    ana.write("../plan.md", &plan);
    let meta = format!(r#"{{"{secret}":1,"[redacted]":2}}"#);
    ana.write("../in", format!(r#"{{"id":"a-1","title":"A","meta":{meta}}}"#));
    begin(ana, "fix");
    ana.write(secret, "a");
    ana.board("edit --scope src").ok();
    let again = || {
        ana.board("plan ../plan.md").ok();
        ana.board("import ../in").ok();
        ana.board("check");
    };
    again();
    ana.board(&format!("waive dependency {secret} --reason Mine")).ok();
    sync(&[ana, ben]);
    assert_eq!(ana.json(&format!("redact {secret}"))["events"], 4);
    let expected = events(ana);
    again();
    ana.write("../plan.md", plan.replace("Log in with O", "Log on with O"));
    assert_eq!(ana.json("plan ../plan.md")["redacted"].as_array().unwrap().len(), 1);
    sync(&[ana, ben]);
    assert_eq!(events(ben), expected);
    assert!(!ben.git(&format!("log {BOARD}")).to_lowercase().contains(SECRET));
}

#[rstest]
fn a_text_that_would_remain_in_a_name_is_refused(leaked: Team) {
    let ana = &leaked.ana;
    begin(ana, SECRET);
    sync(&[ana]);
    let before = ana.git("for-each-ref");
    refuses(ana, &format!("redact {SECRET}"), "would remain in event");
    assert_eq!(ana.git("for-each-ref"), before);
}

#[rstest]
fn blanking_every_event_leaves_the_course_of_the_work(team: Team) {
    let Team { ana, ben, .. } = &team;
    adopt(ana, GATE);
    ana.git("push -q");
    let id = submit(ana, "work");
    let other = ana.id(&format!("add Other --due 2030-01-01 --related {id} --workflow w"));
    ana.board(&format!("edit {other} --parent {id} --defer 2029-01-01 --duplicate-of {id}")).ok();
    ana.actor("cy").board(&format!("review {id} --pass Good")).ok();
    ana.git("push -q origin HEAD:main");
    sync(&[ana, ben]);
    let course = || {
        let [work, other] = [&id, &other].map(|id| ben.card(id));
        let of_work = ["state", "claim", "submission", "observation", "reviews", "events_total"];
        let of_other = ["parent", "due", "defer", "related", "duplicate_of", "workflow"];
        (of_work.map(|key| work[key].clone()), of_other.map(|key| other[key].clone()))
    };
    let before = course();
    let all: String = events(ana).iter().map(|id| format!(" --event {id}")).collect();
    ana.board(&format!("redact{all}")).ok();
    sync(&[ben]);
    assert!(before.0[0] == "done" && ben.card(&id)["title"] == "[redacted]");
    assert_eq!(course(), before);
}

#[rstest]
fn a_whole_event(leaked: Team) {
    let event = leaked.ana.json("output")["evidence"]["id"].as_str().unwrap().to_owned();
    leaked.ana.board(&format!("redact --event {event}")).ok();
    sync(&[&leaked.ben]);
    assert_eq!(leaked.ben.json(&format!("output --event {event}"))["stdout"], "[redacted]");
}

#[rstest]
fn a_stale_clone_loses_no_event_and_does_not_bring_the_secret_back(
    leaked: Team,
    #[values("git-board sync", "git fetch -q")] news: &str,
) {
    let Team { ana, ben, remote } = &leaked;
    script(remote, "hooks/pre-receive", include_str!("../../../git-hooks/pre-receive"));
    let id = leak(ben);
    let expected = events(ben);
    assert_eq!(ana.json(&format!("redact {SECRET}"))["remote"], "origin");
    ben.run(news).ok();
    assert_eq!(ben.state(&id), "started");
    sync(&[ben, ana]);
    assert_eq!(ana.json(&format!("output {id}"))["stdout"], "a [redacted] b\n");
    assert_clean_and_level(&leaked, &expected);
}

#[rstest]
fn a_clone_that_slept_through_two_redactions_follows_both(leaked: Team) {
    let Team { ana, ben, .. } = &leaked;
    leak(ben);
    let expected = events(ben);
    ana.board(&format!("redact {SECRET}")).ok();
    ana.board("redact first").ok();
    sync(&[ben, ana]);
    assert_clean_and_level(&leaked, &expected);
    assert!(!stores(ben, "] first"));
}

#[rstest]
fn an_old_epoch_that_is_pushed_back_is_replaced_again(leaked: Team) {
    let Team { ana, ben, .. } = &leaked;
    let id = leak(ben);
    let expected = events(ben);
    ana.board(&format!("redact {SECRET}")).ok();
    ben.git(&format!("push -qf origin {BOARD}"));
    ben.card(&id);
    assert_eq!(ana.json("sync")["restored"], true);
    sync(&[ben, ana]);
    assert_clean_and_level(&leaked, &expected);
}

#[rstest]
fn a_redaction_before_the_first_sync_rewrites_nobody_elses_board(team: Team) {
    let Team { ana, ben, remote } = &team;
    ben.board("add Theirs").ok();
    sync(&[ben]);
    let published = remote.git(&format!("rev-parse {BOARD}"));
    leak(ana);
    let mut expected = [events(ana), events(ben)].concat();
    expected.sort();
    assert!(ana.json(&format!("redact {SECRET}"))["remote"].is_null());
    sync(&[ana, ben]);
    remote.git(&format!("merge-base --is-ancestor {published} {BOARD}"));
    assert_clean_and_level(&team, &expected);
}

#[rstest]
fn a_remote_that_refuses_leaves_everything_as_it_was(leaked: Team) {
    script(&leaked.remote, "hooks/pre-receive", "#!/bin/sh\nexit 1\n");
    let before = leaked.ana.git("for-each-ref");
    refuses(&leaked.ana, &format!("redact {SECRET}"), "refused the redaction");
    assert_eq!(leaked.ana.git("for-each-ref"), before);
}

/// Writes the board again as one commit of a later epoch, with its lines changed by `alter`.
fn forge(repo: &Repo, alter: fn(&mut Vec<String>)) -> String {
    let log = repo.git(&format!("log --reverse --format=%B {BOARD}"));
    let mut lines = log.lines().filter(|line| line.starts_with('{')).map(String::from).collect();
    alter(&mut lines);
    lines.push(r#"{"kind":"redact","events":[],"id":"0000000000000001","actor":"eve"}"#.into());
    let message = format!("redact\n\n{}\n\nBoard-Format: 1\nBoard-Epoch: 1\n", lines.join("\n"));
    repo.feed(&format!("git commit-tree {BOARD}^{{tree}}"), message.as_bytes())
        .ok()
        .stdout
        .trim()
        .into()
}

#[rstest]
#[case::text(|lines: &mut Vec<String>| lines[1] = lines[1].replace("Try", "Fry"), "differs")]
#[case::result(|lines: &mut Vec<String>| lines[3] = lines[3].replace("true", "false"), "differs")]
#[case::actor(|lines: &mut Vec<String>| lines[1] = lines[1].replace("\"ana\"", "\"[redacted]\""), "differs")]
#[case::branch(|lines: &mut Vec<String>| lines[2] = lines[2].replace("main", "[redacted]"), "differs")]
#[case::dropped(|lines: &mut Vec<String>| drop(lines.remove(2)), "missing")]
#[case::reordered(|lines: &mut Vec<String>| lines.swap(2, 3), "out of place")]
#[case::inserted(|lines: &mut Vec<String>| lines.insert(2, r#"{"id":"0000000000000002"}"#.into()), "out of place")]
fn an_epoch_that_changes_anything_else_is_refused(
    leaked: Team,
    #[case] alter: fn(&mut Vec<String>),
    #[case] words: &str,
) {
    let Team { ana, ben, .. } = &leaked;
    ana.git(&format!("push -qf origin {}:{BOARD}", forge(ana, alter)));
    let before = ben.git(&format!("rev-parse {BOARD}"));
    refuses(ben, "sync", words);
    assert_eq!(ben.git(&format!("rev-parse {BOARD}")), before);
}

#[rstest]
fn the_server_hook_refuses_a_lost_event_and_an_older_epoch(leaked: Team) {
    let Team { ana, ben, remote } = &leaked;
    script(remote, "hooks/pre-receive", include_str!("../../../git-hooks/pre-receive"));
    let lossy = forge(ana, |lines| drop(lines.pop()));
    ana.run(&format!("git push -qf origin {lossy}:{BOARD}")).exits(1);
    ana.board(&format!("redact {SECRET}")).ok();
    ben.run(&format!("git push -qf origin {BOARD}")).exits(1);
}
