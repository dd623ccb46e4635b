//! Reviewing, answering, editing and watching in the terminal UI.

use rstest::rstest;

use super::tmux::Terminal;
use super::{Runner, ask, resubmit, submit, submit_half_tested};
use crate::support::{Repo, repo};

#[rstest]
#[ignore = "needs tmux"]
fn a_review_is_of_the_diff_that_was_read(repo: Repo) {
    let id = submit(&repo, "Fix login", "login");
    let terminal = Terminal::start(&repo);
    terminal.keys("d");
    let screen = terminal.sees("+work");
    assert!(screen.contains("Passed sh -c") && screen.contains("onerror"), "{screen}");
    assert!(!terminal.tmux("display -p '#{pane_title}'").contains("owned"));
    terminal.keys("f 'Escape it' Enter");
    terminal.sees("in review");

    resubmit(&repo, &id, "login");
    assert!(!terminal.sees("The submission is now").contains("other work"), "what is read stays");
    terminal.keys("Escape");
    terminal.sees("q quit");
    terminal.keys("p Enter");
    terminal.sees("is not the submitted head");
    terminal.keys("Escape");
    terminal.sees("q quit");

    terminal.tmux("resize-window -x 140 -y 24");
    terminal.keys("D");
    let screen = terminal.sees("+other work");
    assert!(!screen.contains("onerror"), "{screen}");
    let is_beside = |row: &str| row.contains("Fix login") && row.contains("1 file, +1 -0");
    assert!(screen.lines().any(is_beside), "{screen}");
    terminal.keys("p Enter");
    terminal.sees(&format!("Passed {id}"));
    assert_eq!(
        repo.json(&format!("report {id}"))["reviews"][1]["head"],
        repo.git("rev-parse login")
    );
}

#[rstest]
#[ignore = "needs tmux"]
fn the_diff_marks_the_lines_that_no_test_ran(repo: Repo) {
    submit_half_tested(&repo);
    let terminal = Terminal::start(&repo);
    terminal.keys("d");
    let screen = terminal.sees("2 !+forgotten()");
    assert!(screen.contains("1  +tested()") && screen.contains("no test ran 1 line"), "{screen}");
}

#[rstest]
#[ignore = "needs tmux"]
fn the_inbox_begins_with_the_boards_problems_and_a_question_is_answered(repo: Repo) {
    let id = ask(&repo, "Which database?");
    repo.commit(".board.toml", "[broken");
    let terminal = Terminal::start(&repo);
    terminal.sees("attention 2");
    terminal.sees("Nothing can be confirmed: ");
    terminal.keys("j Enter");
    terminal.sees("Next       asks: Which database?");
    terminal.keys("r SQLite Enter");
    terminal.sees("attention 1");
    assert_eq!(repo.card(&id)["events"][3]["reason"], "SQLite");
}

#[rstest]
#[ignore = "needs tmux"]
fn a_card_is_edited_in_the_users_editor(repo: Repo) {
    let id = repo.id("add 'Fix login'");
    let editor = r#"f() { echo Editing; read word; sed -i.bak "s/login/$word/" "$1"; }; f"#;
    let terminal = Terminal::start(&repo.with_env("GIT_EDITOR", editor));
    terminal.keys("e");
    terminal.sees("Editing");
    terminal.keys("logout Enter");
    terminal.sees("q quit");
    terminal.sees("Fix logout");
    assert_eq!(repo.card(&id)["title"], "Fix logout");
    terminal.keys("q");
    terminal.is_restored(0);
}

#[rstest]
#[ignore = "needs tmux"]
fn the_slots_show_while_their_runner_lives(repo: Repo) {
    let runner = Runner::start(&repo);
    let terminal = Terminal::start(&repo);
    terminal.sees("work 1/2");
    terminal.keys("w");
    let screen = terminal.sees("working");
    assert!(screen.contains("Slow job") && screen.contains("idle"), "{screen}");
    drop(runner);
    terminal.sees("is not running in this clone");
}
