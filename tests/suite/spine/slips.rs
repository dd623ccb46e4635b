//! Slips and guesses: none acts on the wrong card, and each is answered with the right command.

use rstest::rstest;
use serde_json::json;

use crate::support::{Repo, repo};

#[rstest]
fn a_lone_argument_that_may_mean_a_card_is_not_text_for_the_held_one(
    repo: Repo,
    #[values("drop", "hold", "note")] command: &str,
) {
    let other = repo.id("add 'Add changelog'");
    let claimed = repo.id("start --new Scratch");
    let (mistyped, before) = (format!("{}o", &other[..9]), repo.card(&claimed));
    for word in [&other, &other[..2], &other[..4], &mistyped, "s9mm", "'add Changelog'"] {
        assert_eq!(repo.refusal(&format!("{command} {word}")), "usage", "{word}");
    }
    assert_eq!(repo.card(&claimed), before);
    assert_eq!(repo.id(&format!("{command} changelog")), claimed);
    assert_eq!(repo.id(&format!("{command} {other} s9mm")), other);
}

#[rstest]
fn dropping_another_worktrees_card_takes_force(repo: Repo) {
    let id = repo.worktree("other").actor("fay").id("start --new Task");
    assert_eq!(repo.refusal(&format!("drop {id} Needless")), "claimed");
    assert_eq!(repo.json(&format!("drop {id} Needless --force"))["card"]["state"], "dropped");
}

#[rstest]
#[case("complete", "did you mean `git board done`?")]
#[case("status", "did you mean `git board`?")]
#[case("next", "did you mean `git board start --next`?")]
#[case("lst", "did you mean `git board list`?")]
#[case("compleet", "did you mean `git board completions`?")]
#[case("xyzzy", "hint: `git board help`")]
#[case("--all", "hint: `git board help`")]
#[case("run python3 -m 'unit test'", "git board run -- python3 -m 'unit test'")]
#[case("edit --state done", "`git board done` submits")]
fn a_guess_fails_with_a_pointer(repo: Repo, #[case] guess: &str, #[case] pointer: &str) {
    let run = repo.board(guess).exits(2);
    assert!(run.stderr.contains(pointer), "{run}");
    assert_eq!(repo.refusal(guess), "usage");
}

#[rstest]
#[case("check ID", "nothing to check")]
#[case("check main", "`git board check main..HEAD`")]
#[case("step next ID", "follows no workflow")]
#[case("step ID next", "follows no workflow")]
#[case("landed ID", "`git board show ID`")]
#[case("run ID", "`git board run --card ID`")]
#[case("land card/ID-cvfp", "ID is open")]
#[case("add Other --workflow nope", "warning: there is no workflow \"nope\"")]
#[case("start --new Other --criterion 'Fast [gate: nope]'", "warning: there is no gate \"nope\"")]
#[case("edit ID --criterion 'Fast [gate: nope]'", "warning: there is no gate \"nope\"")]
fn a_slip_is_named(repo: Repo, #[case] line: &str, #[case] words: &str) {
    let id = repo.id("add Task");
    let run = repo.board(&line.replace("ID", &id));
    assert!(run.stderr.contains(&words.replace("ID", &id)), "{run}");
}

#[rstest]
fn work_that_was_never_added_is_named(repo: Repo) {
    repo.id("start --new Task");
    repo.write("new.py", "");
    let run = repo.board("done").exits(1);
    assert!(run.stderr.contains("; untracked: new.py"), "{run}");
}

#[rstest]
fn commas_separate_and_none_clears(repo: Repo) {
    let parent = repo.id("add Parent");
    let id = repo.id(&format!("add Task --parent {parent} -l a,b --scope 'x/**,*.{{c,h}}'"));
    let card =
        repo.json(&format!("edit {id} --parent none -l d,e --remove-label a,c"))["card"].take();
    assert_eq!(
        [&card["parent"], &card["labels"], &card["scope"]],
        [&json!(null), &json!(["b", "d", "e"]), &json!(["x/**", "*.{c,h}"])]
    );
}
