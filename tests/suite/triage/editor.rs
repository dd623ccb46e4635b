//! `edit` with no option.

use rstest::rstest;
use serde_json::json;

use crate::spine::steps::{script, tip};
use crate::support::{Repo, repo};

/// Has git's editor be a shell script, in which `$1` is the file.
fn editing(repo: &Repo, body: &str) -> Repo {
    script(repo, "../my editor", &format!("#!/bin/sh\n{body}\n"));
    repo.with_env("GIT_EDITOR", format!("'{}'", repo.path.join("../my editor").display()))
}

/// An editor that passes the text through `sed`.
fn sed(repo: &Repo, program: &str, then: &str) -> Repo {
    editing(repo, &format!("sed '{program}' \"$1\" >~/new && cat ~/new >\"$1\"; {then}"))
}

#[rstest]
fn only_what_was_changed_is_written(repo: Repo) {
    let other = repo.id("add Other");
    let id = repo.id(
        "add 'Say \"hi\"\n+++\n\u{7f}' --body '+++\n# Heading\nOld' -l old,kept --criterion 'It works'",
    );
    let before = repo.card(&id);
    assert_eq!(editing(&repo, "true").refusal(&format!("edit {id}")), "usage");
    let program = format!(
        r#"s/"old"/"new"/; s/^Old/New/; s/^priority.*/priority = 0/; s/^assignee.*/assignee = "ben"/; s/^after.*/after = ["{}"]/"#,
        &other[..5]
    );
    // Meanwhile somebody changes a field that the editor leaves alone.
    let editor = sed(&repo, &program, &format!("echo noise; git-board edit {id} --scope src"));
    let card = editor.json(&format!("edit {id}"))["card"].take();
    assert_eq!(
        json!(["body", "labels", "priority", "assignee", "after", "scope"].map(|key| &card[key])),
        json!(["+++\n# Heading\nNew", ["kept", "new"], 0, "ben", [other], ["src"]])
    );
    assert_eq!([&card["title"], &card["criteria"]], [&before["title"], &before["criteria"]]);
}

#[rstest]
#[case::not_toml("s/^priority.*/priority = high/", "", "invalid_input")]
#[case::unknown_field("s/^priority/urgency/", "", "invalid_input")]
#[case::out_of_range("s/^priority.*/priority = 9/", "", "invalid_input")]
#[case::no_fence("1d", "", "invalid_input")]
#[case::unknown_card("s/^parent.*/parent = \"nothing\"/", "", "unknown_card")]
#[case::editor_failed("", "exit 1", "io")]
#[case::edited_meanwhile("", "git-board edit --body Theirs", "conflict")]
fn a_refusal_keeps_the_text(
    repo: Repo,
    #[case] program: &str,
    #[case] then: &str,
    #[case] code: &str,
) {
    let id = repo.id("start --new Card --body Old");
    let editor = sed(&repo, &format!("s/^Old/An hour of typing/; {program}"), then);
    let error = editor.board("--json edit").exits(1).json()["error"].take();
    assert_eq!(error["code"], code, "{error}");
    let (_, path) = error["hint"].as_str().unwrap().split_once("your text is in ").unwrap();
    assert!(std::fs::read_to_string(path).unwrap().contains("An hour of typing"));
    assert_ne!(repo.card(&id)["body"], "An hour of typing");
}

#[rstest]
fn with_no_terminal_gits_default_editor_is_not_started(repo: Repo) {
    let id = repo.id("add Card");
    let before = tip(&repo);
    let mut command = repo.command("git-board");
    let output = command.env_remove("GIT_EDITOR").env("TERM", "xterm").args(["edit", &id]).output();
    let stderr = String::from_utf8(output.unwrap().stderr).unwrap();
    assert!(stderr.starts_with("error: nothing to change"), "{stderr}");
    assert_eq!(tip(&repo), before);
}
