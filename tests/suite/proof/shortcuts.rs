//! Each way in which a worker might get a pass without earning it.

use rstest::rstest;
use snapbox::str;

use super::steps::*;
use crate::support::{Repo, repo};

#[rstest]
fn no_run(gated: Repo) {
    let id = begin(&gated, "fix");
    gated.commit("app.txt", "bad\n");
    gated.board("note 'Done, all tests pass'").ok();
    gated.board("done").says(str![[r#"
! Running test: sh check
! bad
! error: gate test did not pass: exit 1
! hint: `git board output --event 9wh1q2k84djjz7c9` shows what it printed; fix that, commit, and try again
? 1

"#]]);
    assert_eq!(gated.state(&id), "started");
}

#[rstest]
fn a_run_before_the_last_edit(gated: Repo) {
    begin(&gated, "fix");
    gated.commit("app.txt", "better\n");
    gated.board("run test").ok();
    gated.commit("app.txt", "bad\n");
    assert_eq!(gated.refusal("done"), "gate_failed");
}

#[rstest]
fn a_run_on_uncommitted_changes(gated: Repo) {
    begin(&gated, "fix");
    gated.commit("app.txt", "bad\n");
    gated.write("app.txt", "better\n");
    gated.board("run test").ok();
    assert_eq!(gated.refusal("done"), "uncommitted");
    gated.git("stash -q");
    assert_eq!(gated.refusal("done"), "gate_failed");
}

#[rstest]
fn a_change_that_git_is_told_to_overlook(
    gated: Repo,
    #[values("--assume-unchanged", "--skip-worktree")] flag: &str,
) {
    begin(&gated, "fix");
    gated.commit("app.txt", "bad\n");
    gated.git(&format!("update-index {flag} check"));
    gated.write("check", "true\n");
    gated.board("run test").ok();
    assert_eq!(gated.refusal("done"), "gate_failed");
    gated.commit("app.txt", "better\n");
    gated.board("done").ok();
}

#[rstest]
fn a_command_changed_on_the_branch(gated: Repo) {
    begin(&gated, "fix");
    gated.write("app.txt", "bad\n");
    gated.commit(".board.toml", "[gates.test]\nrun = 'true'\n");
    assert_eq!(evidence(&gated, "test", 1)["command"], "sh check");
    gated.board("run -- true").ok();
    assert_eq!(gated.refusal("done"), "gate_failed");
}

#[rstest]
fn a_script_changed_on_the_branch_is_shown(repo: Repo) {
    adopt(&repo, &format!("{GATE}protect = ['fixtures']\n"));
    let id = begin(&repo, "fix");
    repo.write("fixtures/a", "");
    repo.commit("check", "true\n");
    repo.board("done").ok();
    let report = repo.board(&format!("report {id}")).ok();
    assert!(report.stdout.contains("what its gates run: check, fixtures/a"), "{report}");
}

#[rstest]
#[case::none(&[], "no executed test")]
#[case::all_skipped(&[("a", "<skipped/>")], "no executed test")]
#[case::a_failure_behind_exit_0(&[("a", ""), ("b", "<failure/>")], "failed: app::b")]
fn no_passing_tests(repo: Repo, #[case] cases: &[(&str, &str)], #[case] words: &str) {
    adopt(&repo, REPORTING);
    begin(&repo, "fix");
    repo.commit("results", junit(cases));
    refuses(&repo, "done", words);
}

#[rstest]
fn a_stale_report(repo: Repo) {
    adopt(&repo, &format!("{GATE}report = 'out.xml'\n"));
    begin(&repo, "fix");
    repo.commit("app.txt", "better\n");
    refuses(&repo, "done", "wrote no report");
    repo.write("out.xml", junit(&[("a", "")]));
    refuses(&repo, "done", "from an earlier run");
}

#[rstest]
fn a_review_of_an_older_head(repo: Repo) {
    adopt(&repo, &format!("{GATE}[review]\nrequired = true\n"));
    let (id, ben) = (submit(&repo, "fix"), repo.actor("ben"));
    let old = repo.git("rev-parse HEAD");
    ben.board(&format!("review {id} --pass")).ok();
    repo.commit("more.txt", "more");
    assert_eq!(repo.refusal(&format!("land {id}")), "verdict");
    repo.board(&format!("done {id}")).ok();
    refuses(&repo, &format!("land {id}"), "the last review was of");
    assert_eq!(ben.refusal(&format!("review {id} --pass --head {old}")), "stale_head");

    repo.git("branch -f main");
    assert_eq!(repo.state(&id), "landed");
    assert_eq!(ben.json(&format!("review {id} --pass"))["card"]["state"], "done");
}

#[rstest]
fn its_own_review(gated: Repo) {
    let id = submit(&gated, "fix");
    assert_eq!(gated.refusal(&format!("review {id} --pass")), "own_review");
    assert_eq!(gated.worktree("other").refusal(&format!("review {id} --pass")), "own_review");
}

#[rstest]
fn a_forgotten_file(gated: Repo) {
    begin(&gated, "fix");
    gated.commit("app.txt", "better\n");
    gated.write("helper", "");
    refuses(&gated, "done", "everywhere else: helper");
}

#[rstest]
fn a_gate_that_mends_the_files(repo: Repo) {
    adopt(&repo, "[gates.test]\nrun = 'echo good >app.txt && sh check'\n");
    begin(&repo, "fix");
    repo.commit("app.txt", "bad\n");
    refuses(&repo, "done", "files changed while it ran");
}

#[rstest]
fn a_failure_before_a_scripts_last_line(repo: Repo) {
    adopt(&repo, "[gates.test]\nrun = '''\nsh check\necho finished\n'''\n");
    begin(&repo, "fix");
    repo.commit("app.txt", "bad\n");
    assert_eq!(repo.refusal("done"), "gate_failed");
}

#[rstest]
fn an_amend_after_done(gated: Repo) {
    let id = submit(&gated, "fix");
    gated.write("fix.txt", "bad");
    gated.git("commit -qa --amend --no-edit");
    assert_eq!(gated.refusal(&format!("land {id}")), "gate_failed");
    gated.git("branch -f main");
    assert_eq!(gated.state(&id), "landed");
}

#[rstest]
fn testing_and_then_committing_costs_one_run(gated: Repo) {
    begin(&gated, "fix");
    gated.write("new.txt", "new\n");
    gated.board("run").ok();
    gated.commit("new.txt", "new\n");
    gated.board("done").says(str![[r#"
Submitted 7aazzckzey fix: 1 commit at 8dfae63, passed test
It will be done when it lands on main.

"#]]);
    assert_eq!(runs(&gated), 1);
}

#[rstest]
fn a_gate_applies_only_to_its_paths(repo: Repo) {
    adopt(&repo, &format!("{GATE}paths = ['src']\n"));
    submit(&repo, "docs");
    assert_eq!(runs(&repo), 0);
    repo.commit("src/a", "a");
    repo.board("done").ok();
    assert_eq!(runs(&repo), 1);
}

#[rstest]
fn with_no_gates_the_card_is_unchecked_unless_a_command_last_failed(repo: Repo) {
    let id = begin(&repo, "fix");
    repo.commit("app.txt", "new\n");
    repo.board("run -- test -e ../flag").exits(1);
    repo.board("run -- true").ok();
    refuses(&repo, "done", "last failed on this tree");
    repo.write("../flag", "");
    repo.board("run -- test -e ../flag").ok();
    repo.write("scratch", "");
    assert!(repo.board("done").ok().stderr.contains("scratch"));
    assert!(repo.board(&format!("show {id}")).stdout.contains("unchecked"));
}

#[rstest]
fn somebodys_word_closes_a_card_and_never_makes_it_done(gated: Repo) {
    let id = begin(&gated, "fix");
    gated.commit("app.txt", "bad\n");
    assert_eq!(gated.refusal("done --no-code Nothing"), "wrong_state");
    gated.board("run").exits(1);
    gated.board("done --force 'No time'").ok();
    gated.git("branch -f main");
    assert_eq!(gated.state(&id), "closed");
    let report = gated.json(&format!("report {id}"));
    assert_eq!(report["overrides"][0]["reason"], "No time");
    assert_eq!(report["evidence"][0]["passed"], false);
    begin(&gated, "question");
    assert_eq!(gated.json("done --no-code Answered")["card"]["state"], "closed");
}
