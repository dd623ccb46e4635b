//! Output that suits a terminal, a pipe and an agent's context.

use std::process::Stdio;

use rstest::rstest;
use snapbox::str;
use unicode_width::UnicodeWidthStr;

use super::steps::{add_many, append, event};
use crate::support::{Repo, repo};

#[rstest]
fn a_large_board_stays_brief_and_ends_quietly_at_a_closed_pipe(repo: Repo) {
    add_many(&repo, 10_000);
    let id = repo.id("add Chatty");
    let notes: Vec<_> = (0..200).map(|n| event("note", &id, n, r#""text":"A note""#)).collect();
    append(&repo, notes.join("\n"), "Board-Format: 1");
    for (command, says) in [
        ("", "10001 open"),
        ("list", "20 of 10001 cards"),
        ("search card", "20 of 10000 cards"),
        ("log", "20 of 10202 events"),
        (&format!("show {id}"), "20 of 201 events"),
        ("list --json", r#""total":10001"#),
    ] {
        let run = repo.board(command).ok();
        // A token is about four bytes.
        assert!(run.stdout.len() < 8000 && run.stdout.contains(says), "{run}");
    }
    for format in [None, Some("--json")] {
        let mut command = repo.command("git-board");
        command.args(["list", "--limit", "0"]).args(format);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        drop(child.stdout.take());
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    }
}

#[rstest]
fn columns_fit_the_width(repo: Repo) {
    repo.board("add '로그인 화면에서 비밀번호를 확인하지 않는 문제' -l auth").ok();
    repo.board("add '👨‍👩‍👧‍👦 Family accounts 🇰🇷 need a shared basket'").ok();
    repo.actor("claude:0123456789abcdef").board("start --new 'A title that runs on and on'").ok();
    repo.with_env("COLUMNS", "60").board("list").says(str![[r#"
cgbmzxz26g  started  P2  claude:01234567…  A title that run…
f4j1ab821r  open     P2                    로그인 화면에서 …
d2rhwyv9nw  open     P2                    👨‍👩‍👧‍👦 Family accoun…

"#]]);
    for width in [20, 33, 41, 42, 47, 80] {
        for command in ["list", "log", "search a"] {
            let run = repo.with_env("COLUMNS", width.to_string()).board(command).ok();
            assert!(run.stdout.lines().all(|line| line.width() <= width), "{width}: {run}");
        }
    }
}

#[rstest]
fn a_pipe_gets_no_colour(repo: Repo) {
    let repo = repo.with_env("TERM", "xterm-256color");
    for command in ["start --new Fix", "list", "show", "log", "", "done"] {
        let run = repo.board(command).to_string();
        assert!(!run.contains('\u{1b}'), "{run}");
    }
}

#[cfg(target_os = "linux")]
#[rstest]
#[ignore = "needs util-linux's script on PATH"]
fn a_terminal_gets_colour_and_its_own_width(repo: Repo) {
    repo.board("add 'A title that is too long for forty columns'").ok();
    let repo = repo.with_env("TERM", "xterm").with_env("COLUMNS", "");
    let on_terminal = |repo: &Repo, args: &str| {
        let line = format!("script -qec 'stty cols 40 rows 9; git-board {args}' /dev/null");
        repo.run(&line).ok().stdout
    };
    assert!(on_terminal(&repo, "list").contains("\u{1b}[33m"));
    assert!(!on_terminal(&repo, "list --json").contains('\u{1b}'));
    let plain = on_terminal(&repo.with_env("NO_COLOR", "1"), "list");
    assert!(!plain.contains('\u{1b}') && plain.trim().width() == 40, "{plain}");
}

#[rstest]
fn an_empty_list_says_why_beside_its_json(repo: Repo, #[values("list", "ready")] command: &str) {
    let run = repo.board(&format!("--json {command}")).ok();
    assert!(run.json()["total"] == 0 && run.stderr.contains("has no board yet"), "{run}");
}
