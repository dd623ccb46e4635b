//! Where output is kept, for how long, and what other clones can tell without it.

use rstest::rstest;
use serde_json::{Value, json};
use snapbox::str;

use super::steps::*;
use crate::support::{Repo, Team, repo, team};

const DAY: i64 = 24 * 3600;
const PRINTING: &str = "[gates.test]\nrun = 'cat app.txt'\n";

/// Puts a policy on the remote's trunk, and shares a board between both clones.
fn share(Team { ana, ben, .. }: &Team, policy: &str) {
    ana.write(".gitignore", "out.xml");
    adopt(ana, policy);
    ana.git("push -q");
    ana.board("init").ok();
    ana.board("sync").ok();
    ben.git("pull -q");
    ben.board("init").ok();
}

fn exchange(Team { ana, ben, .. }: &Team) {
    ana.git("push -q origin HEAD");
    ana.board("sync").ok();
    ben.git("fetch -q");
    ben.board("sync").ok();
}

fn met(repo: &Repo, id: &str) -> Value {
    let report = repo.json(&format!("report {id}"));
    report["criteria"].as_array().unwrap().iter().map(|c| c["met"].clone()).collect()
}

#[rstest]
fn another_clone_is_told_where_the_output_is(team: Team) {
    share(&team, PRINTING);
    let id = submit(&team.ana, "fix");
    exchange(&team);
    assert_eq!(team.ana.worktree("other").json(&format!("output {id}"))["stdout"], "good\n");
    team.ben.board(&format!("output {id}")).says(str![[r#"
! Passed test: exit 0
! this run's output stays in the clone where ana made it, for about 30d
! hint: check out the card's branch, and run `git board run test`
? 3

"#]]);
    let printed = team.ben.board(&format!("--json output {id}")).exits(3).json();
    assert_eq!(printed["absent"]["code"], "cannot_tell");
    assert_eq!(printed["evidence"]["stdout"], json!({"bytes": 5}));

    team.ana.board("run -- true").ok();
    exchange(&team);
    assert!(team.ben.json(&format!("output {id}"))["absent"].is_null(), "it printed nothing");
}

#[rstest]
fn only_the_trunks_policy_shares_output(team: Team) {
    let Team { ana, ben, .. } = &team;
    let is_shared = || {
        let event = evidence(ana, "-- echo hello", 0)["id"].take();
        ana.board("sync").ok();
        ben.board("sync").ok();
        ben.board(&format!("output --event {event}")).stdout == "hello\n"
    };
    ana.write(".board.toml", SHARING);
    assert!(!is_shared(), "in the working copy, while the trunk has no policy");
    ana.commit(".board.toml", SHARING);
    assert!(!is_shared(), "committed, and not pushed");
    ana.git("push -q");
    assert!(is_shared());
}

#[rstest]
fn the_names_of_failed_tests_are_shown_only_where_they_ran(team: Team) {
    share(&team, REPORTING);
    let id = begin(&team.ana, "fix");
    team.ana.commit("results", junit(&[("login", "<failure/>")]));
    refuses(&team.ana, "done", "failed: app::login");
    exchange(&team);
    let [here, there] = [&team.ana, &team.ben]
        .map(|clone| clone.board(&format!("--json output {id}")).json()["evidence"].take());
    assert_eq!(here["problem"], "failed: app::login");
    assert_eq!(here["tests"]["failures"], json!(["app::login"]));
    assert_eq!(there["problem"], "its report shows failures");
    assert_eq!(there["tests"], json!({"passed": 0, "failed": 1, "skipped": 0}));
}

#[rstest]
fn every_clone_judges_a_criterion_alike(team: Team) {
    let Team { ana, ben, .. } = &team;
    share(&team, REPORTING);
    let id = begin(ana, "fix");
    ana.board(&format!("edit {id} --criterion '[test: login]'")).ok();
    ana.commit("results", junit(&[("login[en]", ""), ("logout", ""), ("speed", "<skipped/>")]));
    ana.board("done").ok();
    exchange(&team);
    assert_eq!((met(ben, &id), verdict(ben, &id)), (json!([true]), "PASS".into()));

    // A test that was named after the run needs another run.
    ana.board(&format!("edit {id} --criterion '[test: logout]' --criterion '[test: speed]'")).ok();
    exchange(&team);
    assert_eq!(
        [ana, ben].map(|clone| met(clone, &id)),
        [(); 2].map(|()| json!([true, false, false]))
    );
    assert_eq!(ben.refusal(&format!("land {id}")), "criterion_unmet");
    assert_eq!(met(ben, &id), json!([true, true, false]));
    ben.board(&format!("edit {id} --remove-criterion '[test: speed]'")).ok();
    ben.board(&format!("land {id}")).ok();

    // A later run for no card takes no tick away.
    let ci = team.remote.clone_as("ci", "");
    ci.board("init").ok();
    ci.board("run").ok();
    assert_eq!((ci.state(&id), met(&ci, &id)), ("done".into(), json!([true, true])));
    ci.board("verify").ok();
}

#[rstest]
fn done_runs_a_gate_again_for_a_test_that_was_named_later(repo: Repo) {
    repo.write(".gitignore", "out.xml");
    adopt(&repo, &REPORTING.replace("cp ", "sh check && cp "));
    let id = begin(&repo, "fix");
    repo.commit("results", junit(&[("login", "")]));
    repo.board("run").ok();
    repo.board(&format!("edit {id} --criterion '[test: login]'")).ok();
    for _ in 0..2 {
        repo.board("done").ok();
        assert_eq!((runs(&repo), met(&repo, &id)), (2, json!([true])));
    }
}

#[rstest]
fn without_the_lists_of_tests_a_regression_cannot_be_told(repo: Repo) {
    repo.write(".gitignore", "out.xml");
    adopt(&repo, REPORTING);
    begin(&repo, "fix");
    repo.commit("results", junit(&[("old", "")]));
    repo.board("run").ok();
    repo.commit("results", junit(&[("old", ""), ("new", "<failure/>")]));
    repo.board("run").exits(1);
    let answer = || {
        let checks = repo.board("--json check").json()["checks"].take();
        let mut checks = checks.as_array().unwrap().iter();
        checks.find(|check| check["check"] == "regression").unwrap()["answer"].clone()
    };
    assert_eq!(answer(), "clean");
    std::fs::remove_dir_all(repo.path.join(".git/board/main/output")).unwrap();
    assert_eq!(answer(), "cannot-tell");
}

#[rstest]
fn output_expires_unless_its_card_is_unfinished(repo: Repo) {
    let [open, dropped] = ["Open", "Dropped"].map(|title| repo.id(&format!("add {title}")));
    for id in [&open, &dropped] {
        repo.board(&format!("run --card {id} -- echo hello")).ok();
    }
    repo.board(&format!("drop {dropped} Unwanted")).ok();
    let are_kept_after = |days| {
        repo.world.wait(days * DAY);
        repo.board("run -- echo later").ok();
        [&open, &dropped].map(|id| repo.board(&format!("output {id}")).stdout == "hello\n")
    };
    assert_eq!(are_kept_after(29), [true, true]);
    assert_eq!(are_kept_after(2), [true, false]);
    assert!(repo.board(&format!("output {dropped}")).exits(3).stderr.contains("no longer kept"));
}

#[rstest]
fn a_run_is_recorded_even_if_its_output_cannot_be_kept(repo: Repo) {
    let id = begin(&repo, "fix");
    repo.write(".git/board/main/output", "in the way");
    let run = repo.board("run -- echo hello").ok();
    assert!(run.stderr.contains("warning: cannot write"), "{run}");
    assert_eq!(repo.json(&format!("report {id}"))["evidence"][0]["passed"], true);
}

#[rstest]
fn output_leaves_in_no_export_or_page_and_an_import_keeps_it_local(repo: Repo) {
    let id = begin(&repo, "fix");
    repo.board("run -- seq 777001 777003").ok();
    repo.board("web --out ../page.html").ok();
    let page = std::fs::read_to_string(repo.path.join("../page.html")).unwrap();
    assert!(page.contains("seq 777001") && !page.contains("777002"));
    assert!(!repo.board("export").ok().stdout.contains("base64"));

    repo.git("switch -q main");
    adopt(&repo, SHARING);
    repo.board("run -- seq 777001 777003").ok();
    repo.write("../export", repo.board("export").ok().stdout);
    let other = repo.world.init("other", "");
    other.board("import ../export").ok();
    assert!(other.board(&format!("output {id}")).ok().stdout.contains("777002"));
    assert!(!other.git("cat-file --batch-all-objects --batch").contains("777002"));
}
