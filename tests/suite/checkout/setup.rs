//! `setup` readies a gate's checkout.

use rstest::{fixture, rstest};

use super::steps::*;
use crate::spine::steps::submit;
use crate::support::{Repo, repo};

const INSTALL: &str = "echo >> ~/setups; test ! -e ~/offline; mkdir -p node_modules; \
    touch node_modules/$(cat deps); echo made > generated";

#[fixture]
fn project(repo: Repo) -> Repo {
    repo.write(".gitignore", "node_modules\ngenerated\n");
    repo.write("deps", "first");
    adopt(&repo, &format!("setup = 'set -e; {INSTALL}'\nsetup-paths = ['deps']"));
    repo
}

#[rstest]
fn it_runs_again_only_when_its_command_or_its_files_change(project: Repo) {
    let installed =
        || (passes(&project, "test -e generated; ls node_modules"), lines(&project, "setups"));
    assert_eq!(installed(), ("first".into(), 1));
    project.commit("README", "Changed");
    assert_eq!(installed(), ("first".into(), 1));
    project.commit("deps", "second");
    assert_eq!(installed(), ("second".into(), 2));
    adopt(&project, &format!("setup = '{INSTALL}'\nsetup-paths = ['deps']"));
    assert_eq!(installed(), ("second".into(), 3));
}

#[rstest]
#[case::failing_gate_in_a_cache("rm node_modules/first; false")]
#[case::passing_gate_elsewhere("echo changed > generated")]
#[case::all_removed("rm -r node_modules")]
fn it_runs_again_when_a_gate_has_spoiled_what_it_made(project: Repo, #[case] gate: &str) {
    on_trunk(&project, gate);
    assert_eq!(passes(&project, "ls node_modules; cat generated"), "first\nmade");
    assert_eq!(lines(&project, "setups"), 2);
}

#[rstest]
fn it_runs_again_after_a_kill(repo: Repo) {
    let setup =
        "mkdir node_modules; test -e ~/again || { kill -9 $PPID; exit; }; touch node_modules/all";
    adopt(&repo, &format!("setup = '{setup}'"));
    assert_eq!(on_trunk(&repo, "true").code, None);
    repo.write("../home/again", "");
    passes(&repo, "test -e node_modules/all");
}

#[rstest]
fn a_tracked_file_that_it_changes_is_put_back(repo: Repo) {
    adopt(&repo, "setup = 'echo more >> README'");
    assert_eq!(passes(&repo, "cat README"), "A project");
}

#[rstest]
fn a_failure_blames_nobody_and_stays_off_the_board(repo: Repo) {
    adopt(&repo, "setup = 'test -e ~/online || { echo No route to $((6 * 7)) >&2; exit 3; }'");
    let id = submit(&repo, "fix");
    let error = repo.board("--json run --trunk").exits(1).json()["error"].take();
    assert_eq!(error["code"], "setup");
    assert_eq!(error["message"], "the checkout's setup failed: exit 3\n  No route to 42");
    repo.board(&format!("land {id}")).exits(1);
    assert_eq!(repo.state(&id), "submitted");
    let board = repo.git("log -p refs/board/main");
    assert!(!board.contains("to 42") && !board.contains(r#""passed":false"#), "{board}");

    repo.write("../home/online", "");
    repo.board(&format!("land {id}")).ok();
}

#[rstest]
fn a_trunk_that_fails_for_want_of_it_excuses_no_card(repo: Repo) {
    repo.write(".gitignore", "vendor\n");
    adopt(&repo, "");
    repo.write("vendor/tool", "");
    on_trunk(&repo, "test -e vendor/tool; test ! -e bug").exits(1);
    repo.git("switch -qc work");
    let id = repo.id("start --new Work");
    repo.commit("bug", "");
    repo.board("done").exits(1);
    let verdict = repo.board(&format!("verdict {id}")).stdout;
    assert!(verdict.starts_with("GATE-FAIL"), "{verdict}");
}

#[rstest]
fn without_it_a_failure_names_the_ignored_files_that_the_checkout_lacks(repo: Repo) {
    repo.write(".gitignore", "vendor\ntarget\n.idea\n");
    adopt(&repo, "");
    repo.write("target/CACHEDIR.TAG", "");
    repo.write(".idea/workspace.xml", "");
    let hint = || on_trunk(&repo, "test -e vendor/tool").exits(1).stderr;
    assert!(!hint().contains("ignored"));
    repo.write("vendor/tool", "");
    assert!(hint().contains("lacks these ignored files of yours: vendor; "), "{}", hint());
    adopt(&repo, "setup = 'true'");
    assert!(!hint().contains("ignored"));
}
