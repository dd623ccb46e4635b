//! A gate whose tests must fail without the work.

use rstest::{fixture, rstest};

use super::steps::*;
use crate::support::{Repo, repo};

#[fixture]
fn strict(repo: Repo) -> Repo {
    repo.write("tests/old", "true\n");
    repo.write(".gitignore", "deps\n");
    let run = "for test in tests/*; do sh $test || exit 1; done";
    adopt(&repo, &format!("[gates.test]\nrun = '{run}'\nfail-first = ['tests']\n"));
    repo
}

#[rstest]
fn only_a_test_that_needs_the_change_will_do(strict: Repo) {
    let id = begin(&strict, "fix");
    strict.commit("app.txt", "better\n");
    refuses(&strict, "done", "wants a test that fails without this work");
    strict.commit("tests/new", "true\n");
    refuses(&strict, "done", "pass without its change");
    assert_eq!(verdict(&strict, &id), "GATE-FAIL");
    strict.commit("tests/new", "grep -q better app.txt\n");
    strict.board("done").ok();
    assert_eq!(strict.board("done").ok().stderr, "", "nothing runs again");
    assert_eq!(strict.git("worktree list").lines().count(), 1);
    assert_eq!(strict.json(&format!("land {id}"))["card"]["state"], "done");
}

#[rstest]
fn a_failure_for_want_of_ignored_files_shows_nothing(strict: Repo) {
    begin(&strict, "fix");
    strict.write("deps", "");
    strict.commit("tests/new", "test -e deps\n");
    refuses(&strict, "done", "fails in a fresh checkout too");
}

#[rstest]
fn nor_does_a_failing_test_that_the_work_deletes(strict: Repo) {
    strict.commit("tests/broken", "false\n");
    begin(&strict, "fix");
    strict.git("rm -q tests/broken");
    strict.commit("tests/new", "true\n");
    refuses(&strict, "done", "pass without its change");
}
