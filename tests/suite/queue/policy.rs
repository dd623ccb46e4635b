//! Cards that change the policy or break the set-up, and their repairs.

use rstest::rstest;

use super::steps::*;
use crate::proof::steps::verdict;
use crate::support::{Repo, repo};

fn with_setup(command: &str) -> String {
    format!("[checkout]\nsetup = '{command}'\nsetup-paths = ['deps']\n{POLICY}")
}

#[rstest]
#[case::a_new_gate(format!("{POLICY}[gates.lint]\nrun = 'false'\n"), "gate lint fails")]
#[case::a_changed_gate("[gates.test]\nrun = 'false'\n".into(), "gate test fails")]
#[case::a_setup(with_setup("false"), "setup fails")]
#[case::a_setup_that_fails_a_gate(with_setup("touch bad"), "gate test fails")]
fn a_policy_that_would_redden_the_trunk_is_sent_back(
    repo: Repo,
    #[case] policy: String,
    #[case] why: &str,
) {
    adopt(&repo);
    let id = submit_files(&repo, "policy", &[(".board.toml", &policy)]);
    submit(&repo, "a");
    repo.board("land --all").exits(1);
    assert_eq!(landed(&repo), ["a"]);
    assert_eq!(attention(&repo), ["policy sent_back holder"]);
    assert_eq!(verdict(&repo, &id), "GATE-FAIL");
    assert!(repo.board(&format!("prime {id}")).ok().stdout.contains(why));
}

#[rstest]
#[case::it_fails_a_gate("bad", "[review]\nrequired = false\n")]
#[case::it_lacks_a_review("good", "[review]\nrequired = true\n")]
fn a_cards_commands_do_not_run_until_nothing_else_is_in_its_way(
    repo: Repo,
    #[case] file: &str,
    #[case] rules: &str,
) {
    adopt(&repo);
    repo.commit(".board.toml", format!("{POLICY}{rules}"));
    let id =
        submit_files(&repo, "policy", &[(".board.toml", &with_setup("touch ~/ran")), (file, "")]);
    repo.board(&format!("land {id}")).exits(1);
    assert!(!repo.world.root().join("home/ran").exists());
}

#[rstest]
fn a_new_gate_needs_no_earlier_value_of_its_metric(repo: Repo) {
    adopt(&repo);
    let policy = format!("{POLICY}[gates.speed]\nrun = 'cat ms'\nmetrics.ms.better = 'lower'\n");
    let id = submit_files(&repo, "policy", &[(".board.toml", &policy), ("ms", "{\"ms\": 1}")]);
    repo.board(&format!("land {id}")).ok();
}

#[rstest]
fn a_broken_setup_is_shown_and_its_repair_lands(repo: Repo, #[values(false, true)] was_red: bool) {
    adopt(&repo);
    repo.commit(".board.toml", with_setup("test ! -e ~/gone"));
    if was_red {
        once(&repo, "exit 1");
        repo.board("run --trunk").exits(1);
    }
    repo.write("../home/gone", "");
    repo.run("rm -rf ../home/.cache").ok();
    submit(&repo, "a");
    assert_eq!(repo.board("--json land --all").exits(1).json()["error"]["code"], "setup");
    assert!(repo.board("").ok().stdout.contains("setup fails on main"));
    assert_eq!(attention(&repo), [""; 0]);
    submit_files(&repo, "repair", &[(".board.toml", &with_setup("true"))]);
    repo.board("land --all").ok();
    assert_eq!(landed(&repo)[1..], ["repair", "a"]);
    assert!(!repo.board("").ok().stdout.contains("setup fails"));
}

#[rstest]
fn the_repair_of_a_red_gates_command_lands_once_it_is_reviewed(repo: Repo) {
    repo.commit(".board.toml", gate("test", "false", ""));
    let id = submit_files(&repo, "repair", &[(".board.toml", &gate("test", "true", ""))]);
    repo.board("land --all").exits(1);
    repo.actor("ben").board(&format!("review {id} --pass")).ok();
    repo.board("land --all").ok();
    assert_eq!(repo.state(&id), "done");
}

#[rstest]
fn a_card_that_breaks_the_setup_is_sent_back_once(repo: Repo) {
    adopt(&repo);
    repo.commit(
        ".board.toml",
        with_setup("echo >>~/setups; test ! -e deps || { echo No $((6 * 7)); false; }"),
    );
    let id = submit(&repo, "deps");
    submit(&repo, "a");
    let run = repo.board("land --all").exits(1);
    assert!(
        run.stderr
            .contains(&format!("{id} cannot land: merged with the trunk, the checkout's setup")),
        "{run}"
    );
    assert_eq!(attention(&repo), ["deps sent_back holder"]);
    assert_eq!(verdict(&repo, &id), "GATE-FAIL");
    assert!(!repo.git("log -p refs/board/main").contains("No 42"));
    repo.write("../home/setups", "");
    assert_eq!(titles_in(&repo.json("land --all")["waiting"]), ["deps"]);
    assert_eq!(repo.run("cat ../home/setups").ok().stdout, "");
}
