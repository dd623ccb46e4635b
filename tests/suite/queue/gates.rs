//! Which gates run on a merge, and what several red ones allow.

use rstest::rstest;

use super::steps::*;
use crate::proof::steps::verdict;
use crate::support::{Repo, repo};

#[rstest]
fn paths_are_matched_against_what_the_merge_changes(repo: Repo) {
    let text = "one\ntwo\nthree\nfour\n";
    repo.write("lib/f", text);
    let policy = gate("src", "! grep -r bug src", "paths = ['src']") + &gate("all", "true", "");
    repo.commit(".board.toml", policy);
    let id = submit_files(&repo, "edit", &[("lib/f", &format!("{text}bug\n"))]);
    repo.git("mv lib src");
    repo.git("commit -qm Move");
    assert_eq!(repo.refusal(&format!("land {id}")), "gate_failed");
    assert_eq!(verdict(&repo, &id), "GATE-FAIL");
    assert_eq!(landed(&repo), ["Move"]);
}

#[rstest]
fn a_gate_that_failed_a_batch_runs_on_all_its_cards(repo: Repo, #[values(0, 2)] after: usize) {
    let policy = gate("a", "! test -e a -a -e b", "paths = ['a']") + &gate("all", "true", "");
    repo.commit(".board.toml", policy);
    let ids: Vec<_> =
        ["a", "b", "c", "d"][..2 + after].iter().map(|it| submit(&repo, it)).collect();
    repo.board("land --all").exits(1);
    assert_eq!(attention(&repo), ["b gate_failed holder"]);
    assert_eq!(landed(&repo), ["a", "c", "d"][..1 + after]);
    repo.commit("later", "");
    assert_eq!(repo.refusal(&format!("land {}", ids[1])), "gate_failed");
}

#[rstest]
fn one_cards_gain_hides_no_others_regression(repo: Repo) {
    repo.write("cost/base", "100\n");
    let measure = r#"awk '{ n += $1 } END { print "{\"ms\": " n "}" }' cost/*"#;
    let metric = "metrics.ms = { better = 'lower', tolerance = '5%' }";
    repo.commit(".board.toml", format!("[gates.speed]\nrun = '''{measure} '''\n{metric}\n"));
    submit_files(&repo, "faster", &[("cost/base", "10\n")]);
    submit_files(&repo, "slower", &[("cost/extra", "5\n")]);
    let run = repo.board("land --all").exits(1);
    assert!(run.stderr.contains("ms is 15, and the trunk's is 10"), "{run}");
    assert_eq!(landed(&repo), ["faster"]);
}

fn two_gates(repo: &Repo) {
    let policy =
        ["x", "y"].map(|it| gate(it, &format!("test ! -e breaks-{it} -o -e mends-{it}"), ""));
    repo.commit(".board.toml", policy.concat());
}

#[rstest]
fn cards_that_each_mend_one_red_gate_land_together(repo: Repo) {
    two_gates(&repo);
    repo.write("breaks-x", "");
    repo.commit("breaks-y", "");
    submit(&repo, "mends-x");
    submit(&repo, "other");
    let run = repo.board("land --all").exits(1);
    assert!(run.stderr.contains("gate y fails on main itself"), "{run}");
    assert_eq!(landed(&repo).len(), 1);
    submit(&repo, "mends-y");
    repo.board("land --all").ok();
    assert_eq!(landed(&repo)[1..], ["mends-y", "mends-x", "other"]);
}

#[rstest]
fn a_fix_that_breaks_another_gate_is_sent_back_for_that(repo: Repo) {
    two_gates(&repo);
    repo.commit("breaks-x", "");
    submit_files(&repo, "fix", &[("mends-x", ""), ("breaks-y", "")]);
    let run = repo.board("land --all").exits(1);
    assert!(run.stderr.contains("GATE-FAIL: merged with the trunk, gate y"), "{run}");
    assert_eq!(attention(&repo), ["fix gate_failed holder"]);
}

#[rstest]
fn a_suspect_outlives_no_gate(repo: Repo) {
    adopt(&repo);
    let id = submit(&repo, "a");
    repo.write("../home/renamed", POLICY.replace("gates.test", "gates.renamed"));
    let rename = "cp ~/renamed .board.toml && git commit -qam Rename";
    once(&repo, &format!("(cd '{}' && {rename}); exit 1", repo.path.display()));
    repo.board(&format!("land {id}")).ok();
    assert_eq!(landed(&repo), ["Rename", "a"]);
}

#[rstest]
fn a_failure_for_want_of_an_ignored_file_names_it(repo: Repo) {
    repo.write(".gitignore", ".env\n");
    repo.commit(".board.toml", gate("test", "test ! -e a -o -e .env", ""));
    repo.write(".env", "");
    let id = submit(&repo, "a");
    let run = repo.board(&format!("land {id}")).exits(1);
    assert!(run.stderr.contains("lacks these ignored files of yours: .env"), "{run}");
}
