//! Health is the age of the newest output.

use rstest::rstest;
use serde_json::Value;

use crate::spine::steps::{append, event, shared_card, submit};
use crate::support::{Repo, Team, repo, team};

/// The checks that are not `ok`, as `name: status`.
fn faults(repo: &Repo, options: &str) -> Vec<String> {
    let run = repo.board(&format!("doctor --json {options}"));
    let health = run.json();
    assert_eq!(run.code, Some((health["healthy"] != true).into()), "{run}");
    let checks = health["checks"].as_array().unwrap().iter();
    let name = |check: &Value| format!("{}: {}", check["name"], check["status"]).replace('"', "");
    checks.filter(|check| check["status"] != "ok").map(name).collect()
}

#[rstest]
fn an_unreadable_timestamp_stops_nothing_and_is_reported(repo: Repo) {
    repo.board("init").ok();
    let id = submit(&repo, "work");
    let note = event("note", &id, 7, r#""text":"Undated""#).replace("2027-01-04T09", "yesterday");
    append(&repo, note, "Board-Format: 1");
    repo.git("switch -q main");
    repo.git("merge -q --no-ff work");
    assert_eq!(repo.state(&id), "done");
    assert_eq!(repo.json("stats")["done"], 1);
    assert_eq!(faults(&repo, ""), ["events: warn"]);
    let said = repo.board("doctor").ok().stdout;
    assert!(said.contains("1 with an unreadable timestamp (0000000000000007)"), "{said}");
}

#[rstest]
fn only_success_makes_the_observer_young(team: Team) {
    let ana = &team.ana;
    ana.board("init").ok();
    shared_card(&team);
    assert_eq!(faults(ana, "--max-age 1h"), [""; 0]);
    ana.world.wait(7200);
    ana.board("list").ok();
    assert_eq!(faults(ana, ""), [""; 0]);
    assert_eq!(faults(ana, "--max-age 1h"), ["audit: fail", "sync: fail"]);
    ana.board("audit").ok();
    ana.git("config remote.origin.url ../gone.git");
    ana.board("sync").exits(1);
    assert_eq!(faults(ana, "--max-age 1h"), ["sync: fail"]);
    ana.git("config remote.origin.url ../remote.git");
    ana.board("sync").ok();
    assert_eq!(faults(ana, "--max-age 1h"), [""; 0]);
}

#[rstest]
fn fix_mends_the_hooks_the_setting_and_the_backlog(repo: Repo) {
    repo.board("init").ok();
    let id = submit(&repo, "work");
    repo.git("config core.hooksPath .git/elsewhere");
    repo.git("switch -q main");
    repo.git("merge -q --no-ff work");
    assert_eq!(faults(&repo, ""), ["trunk: warn", "hooks: fail"]);
    assert!(repo.board("doctor").stdout.contains("main has 2 commits not yet examined"));
    repo.world.wait(2 * 86_400);
    assert_eq!(faults(&repo, ""), ["trunk: fail", "hooks: fail"]);
    assert_eq!(faults(&repo, "--fix"), [""; 0]);
    assert_eq!(repo.state(&id), "done");
    repo.git("config core.bare true");
    assert!(faults(&repo, "").contains(&"config: fail".into()));
    assert_eq!(faults(&repo, "--fix"), [""; 0]);
    repo.git("status");
}

#[rstest]
fn work_that_waits_unseen_is_pointed_out(team: Team) {
    let ana = &team.ana;
    ana.board("init").ok();
    submit(ana, "work");
    ana.board("start --new Forgotten").ok();
    ana.board("sync").ok();
    assert_eq!(ana.json("")["stalled"], Value::Null);
    ana.world.wait(4 * 86_400);
    assert_eq!(faults(ana, ""), ["submissions: warn", "claims: warn"]);
    assert!(ana.board("").stdout.contains("The observer has stalled"));
    ana.board("sync").ok();
    assert_eq!(ana.json("")["stalled"], Value::Null);
}

#[rstest]
fn a_policy_that_is_not_on_the_trunk_is_pointed_out(repo: Repo) {
    repo.board("init").ok();
    let linked = repo.worktree("linked");
    repo.write(".board.toml", "[gates.test]\nrun = 'exit 1'\n");
    submit(&linked, "fix");
    let run = linked.board("done").ok();
    assert!(run.stderr.starts_with("warning: no gate ran: .board.toml is not on main"), "{run}");
    assert_eq!([faults(&repo, ""), faults(&linked, "")], [["config: warn"]; 2]);
    repo.commit("other", "");
    assert_eq!(faults(&linked, ""), [""; 0]);
}
