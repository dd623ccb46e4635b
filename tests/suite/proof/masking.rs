//! No secret that the masker knows reaches an object or the index.

use rstest::rstest;

use super::steps::*;
use crate::support::{Repo, repo};

/// What makes each fake secret recognisable, even in part.
const CORE: &str = "Zq7Zq7";

#[rstest]
#[case::variable("it's Zq7Zq7 \"quoted\"".into())]
#[case::shape(format!("{}_{}", "ghp", CORE.repeat(6)))]
#[case::url(format!("https://{}:{CORE}@example.com/x", "me"))]
fn in_any_text(repo: Repo, #[case] secret: String) {
    let repo = repo.with_env("DEPLOY_TOKEN", "it's Zq7Zq7 \"quoted\"").with_env("S", &secret);
    let s = shlex::try_quote(&secret).unwrap();
    let id = repo.id(&format!("add {s} --body {s} --criterion {s} --scope {s}"));
    repo.git("switch -qc fix");
    repo.board(&format!("start {id}")).ok();
    repo.commit("a", "a");
    for command in [
        format!("edit {id} --title 'New '{s} --body 'New '{s} --criterion 'New '{s}"),
        format!("note {s}"),
        format!("run -- echo {s}"),
        "run -- sh -c 'echo \"$S\" >&2'".into(),
        "done".into(),
    ] {
        repo.board(&command).ok();
    }
    repo.actor("ben").board(&format!("review {id} --fail {s}")).ok();
    repo.board(&format!("done {id} --force {s}")).ok();
    assert!(stores(&repo, "[redacted]") && !stores(&repo, CORE));
}

#[rstest]
fn after_an_option_that_names_one(repo: Repo) {
    let run = evidence(&repo, &format!("-- true --password {CORE} --token={CORE} x"), 0);
    assert_eq!(run["command"], "true --password '[redacted]' '--token=[redacted]' x");
}

#[rstest]
fn across_either_cut_and_across_two_writes(repo: Repo) {
    let repo = repo.with_env("MY_SECRET", CORE.repeat(4));
    let halves = r#"printf %.12s $MY_SECRET; sleep 0.1; printf %.12s $MY_SECRET"#;
    let print = format!("printf %16372s; {halves}; printf %900000s; {halves}; printf %49140s");
    let run = evidence(&repo, &format!("-- sh -c '{print}'"), 0);
    assert!(run["stdout"]["blake3"].is_null(), "the hash would confirm a guess");
    assert!(stores(&repo, "[redacted]") && !stores(&repo, CORE));
}

#[rstest]
fn in_the_name_of_a_test_even_where_that_is_cut_short(repo: Repo) {
    let repo = repo.with_env("MY_SECRET", CORE.repeat(4));
    adopt(&repo, REPORTING);
    let name = format!("{}{}", "n".repeat(183), CORE.repeat(4));
    repo.write("results", junit(&[(&name, "<failure/>")]));
    assert_eq!(evidence(&repo, "test", 1)["tests"]["failed"], 1);
    assert!(!stores(&repo, CORE));
}

#[rstest]
fn in_a_plans_keys_a_findings_subject_a_waiver_and_an_imported_key(repo: Repo) {
    let token = |n| format!("{}_{}{n}", "ghp", CORE.repeat(6));
    let (one, two) = (token(1), token(2));
    let boxes = format!("- [ ] Use DB_PASSWORD={CORE}1 now\n- [ ] Use DB_PASSWORD={CORE}2 now\n");
    repo.write("../plan.md", format!("{boxes}- [ ] Rotate it (id: {one})\n"));
    repo.write("../in", format!(r#"{{"id":"a-1","title":"A","meta":{{"{one}":1,"{two}":2}}}}"#));
    for added in [[3, 1], [0, 0]] {
        let runs = ["plan ../plan.md", "import ../in"].map(|command| repo.json(command));
        assert_eq!(
            runs.map(|run| [run["added"].clone(), run["updated"].clone()]),
            added.map(|n| [n, 0])
        );
    }
    let meta = &repo.card("a-1")["extra"]["meta"];
    assert_eq!(meta.to_string(), r#"{"[redacted]":1,"[redacted] (1)":2}"#);

    repo.commit("a.test.js", format!("it('accepts {one}', () => {{ expect(a).toBe(1) }})\n"));
    begin(&repo, "fix");
    repo.commit("a.test.js", "\n");
    assert_eq!(repo.board("--json check").json()["findings"][0]["subject"], "accepts [redacted]");
    repo.board(&format!("waive test-weakened 'accepts {one}' --reason Gone")).ok();
    assert_eq!(repo.json("check")["findings"].to_string(), "[]");
    let log = repo.git("log refs/board/main").to_lowercase();
    assert!(log.contains("\"subject\"") && !log.contains(&CORE.to_lowercase()), "{log}");
}
