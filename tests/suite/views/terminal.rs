//! The terminal UI in tmux, at 80 by 24.

use rstest::rstest;

use super::tmux::Terminal;
use super::{land, quoted, submit};
use crate::support::{Repo, repo};

#[rstest]
#[ignore = "needs tmux"]
fn a_card_is_added_noted_started_and_held(repo: Repo) {
    let terminal = Terminal::start(&repo);
    terminal.sees("No cards yet");
    terminal.keys("a 'Fix login' Enter");
    terminal.sees("Added");
    let id = repo.json("list")["cards"][0]["id"].as_str().unwrap().to_owned();

    terminal.keys("n");
    terminal.sees("Note on");
    terminal.tmux("set-buffer 'two\nquick lines' ; paste-buffer -p");
    terminal.keys("Enter");
    terminal.sees("Noted on");
    assert_eq!(repo.card(&id)["events"][1]["text"], "two\nquick lines");

    terminal.keys("s x Enter");
    assert!(terminal.sees("error: expected a duration").contains("4hx"), "what was typed stays");
    terminal.keys("BSpace Enter");
    terminal.sees("started 1");
    terminal.keys("h 'needs a key' Enter");
    terminal.sees("held 1");
    assert_eq!(repo.card(&id)["reason"], "needs a key");
    terminal.keys("q");
    terminal.is_restored(0);
}

#[rstest]
#[ignore = "needs tmux"]
fn a_submission_is_read_reviewed_and_seen_to_land(repo: Repo) {
    let id = submit(&repo, "Fix login", "login");
    let terminal = Terminal::start(&repo);
    terminal.keys("Enter");
    terminal.sees("submitted 1 commit");
    terminal.keys("o");
    terminal.sees("<b>42 tests");
    terminal.keys("f 'no test' Enter");
    terminal.sees("attention 1");
    terminal.keys("p Enter");
    terminal.sees(&format!("Passed {id}"));
    assert_eq!(repo.card(&id)["reviews"][0]["passed"], true);
    land(&repo, "login");
    terminal.sees("done 1");
    repo.run("sh -c 'kill $(cat ../pid)'").ok();
    terminal.is_restored(0);
}

#[rstest]
#[ignore = "needs tmux"]
fn it_follows_other_writers_and_survives_their_text_and_any_size(repo: Repo) {
    repo.id("add 'Warm cache' --label perf");
    let terminal = Terminal::start(&repo);
    repo.actor("\x1b]2;owned\x07").id("start --new '\x1b]2;owned\x07\x1b[2J 日本語'");
    terminal.sees("日本語");
    assert!(!terminal.tmux("display -p '#{pane_title}'").contains("owned"));
    for (width, height) in [(1, 1), (12, 4), (200, 3), (80, 24)] {
        terminal.tmux(&format!("resize-window -x {width} -y {height}"));
        terminal.keys("Tab End");
    }
    terminal.keys("/ label:perf Enter");
    let screen = terminal.sees("started 0");
    assert!(screen.contains("Warm cache") && !screen.contains("日本語"), "{screen}");
    terminal.keys("C-c");
    terminal.is_restored(0);
}

#[rstest]
#[ignore = "needs tmux"]
fn a_panic_restores_the_terminal(repo: Repo) {
    // The test runs itself in tmux, to be the program that panics.
    if git_board::env::var("PANIC_IN_TERMINAL").is_some() {
        let _ = git_board::tui::with_terminal(|terminal| {
            terminal.hide_cursor()?;
            panic!("on purpose")
        });
    }
    let program = quoted(std::env::current_exe().unwrap().to_str().unwrap());
    let command = format!("PANIC_IN_TERMINAL=1 {program} --ignored --nocapture a_panic_restores");
    let terminal = Terminal::running(&repo, &command);
    terminal.is_restored(101);
    assert!(terminal.tmux("capture-pane -p -S -").contains("on purpose"));
}

#[rstest]
#[ignore = "needs tmux"]
fn a_review_is_of_the_head_that_was_on_the_screen(repo: Repo) {
    let id = submit(&repo, "Fix login", "login");
    let terminal = Terminal::start(&repo);
    terminal.keys("p");
    terminal.sees("comment:");
    let ben = repo.actor("ben");
    ben.git("switch -q login");
    ben.commit("login", "other work\n");
    ben.board(&format!("done {id}")).ok();
    terminal.keys("Enter");
    terminal.sees("is not the submitted head");
    assert!(repo.card(&id)["reviews"].is_null());
}
