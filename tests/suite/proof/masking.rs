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
    let id = repo.id(&format!("add {s} --body {s} --criterion {s}"));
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
fn ordinary_words_and_structure_stay_as_they_were_typed(repo: Repo) {
    let repo = repo.with_env("POSTGRES_PASSWORD", "postgres").with_env("DEPLOY_TOKEN", "tenant42");
    let structure = "--label tenant42 --scope 'db/tenant42/**' --criterion '[test: postgres]'";
    let added = repo.board(&format!("--json add 'Upgrade postgres' {structure}")).ok();
    let card = added.json()["card"].take();
    assert_eq!(added.stderr, "");
    assert_eq!(
        [&card["title"], &card["labels"][0], &card["scope"][0], &card["criteria"][0]],
        ["Upgrade postgres", "tenant42", "db/tenant42/**", "[test: postgres]"]
    );

    repo.write(".gitignore", "out.xml");
    adopt(&repo, REPORTING);
    repo.git("switch -qc fix");
    repo.board(&format!("start {}", card["id"].as_str().unwrap())).ok();
    repo.commit("results", junit(&[("postgres", "")]));
    repo.board("done").ok();
}

#[rstest]
fn every_command_that_masks_what_was_typed_says_so(repo: Repo) {
    let repo = repo.with_env("DEPLOY_TOKEN", CORE);
    repo.write("../plan.md", format!("- [ ] Rotate {CORE}\n"));
    repo.write("../in", format!(r#"{{"id":"a-1","title":"Rotate {CORE}"}}"#));
    let id = begin(&repo, "fix");
    for command in [
        format!("add 'Rotate {CORE}'"),
        format!("edit {id} --body {CORE}"),
        format!("--json note 'Try {CORE}'"),
        format!("run -- true {CORE}"),
        format!("waive dependency {CORE} --reason Fine"),
        format!("hold {id} {CORE}"),
        "plan ../plan.md".into(),
        "import ../in".into(),
    ] {
        let run = repo.board(&command).ok();
        let warning = "warning: masked the value of DEPLOY_TOKEN; the board has [redacted] instead";
        assert_eq!(run.stderr.matches(warning).count(), 1, "{run}");
    }
    assert!(!stores(&repo, CORE));
}

#[rstest]
fn in_a_header_a_user_and_a_body_on_the_command_line_and_in_output(repo: Repo) {
    let body = format!(r#"'{{"password": "a {CORE}"}}'"#);
    let arguments = format!("curl -u 'ana:a {CORE}' -H 'X-Api-Key: {CORE}' -d {body}");
    let run = evidence(&repo, &format!("-- true {arguments}"), 0);
    assert_eq!(run["command"].as_str().unwrap().matches("[redacted]").count(), 3, "{run}");
    repo.write("../printed", format!("db:\n  password: {CORE}\nServer=a;Pwd={CORE};\n"));
    let event = evidence(&repo, "-- cat ../printed", 0)["id"].take();
    let printed = repo.json(&format!("output --event {event}"));
    assert_eq!(printed["stdout"], "db:\n  password: [redacted]\nServer=a;Pwd=[redacted];\n");
    assert!(!stores(&repo, CORE));
}

#[rstest]
fn after_an_option_that_names_one(repo: Repo) {
    let run = evidence(&repo, &format!("-- true --password {CORE} --token={CORE} x"), 0);
    assert_eq!(run["command"], "true --password '[redacted]' '--token=[redacted]' x");
}

#[rstest]
fn across_either_cut_and_across_two_writes(repo: Repo) {
    let repo = repo.with_env("MY_SECRET", CORE.repeat(4));
    adopt(&repo, SHARING);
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
    let boxes = format!("- [ ] Use DB_PASSWORD={CORE}x1 now\n- [ ] Use DB_PASSWORD={CORE}x2 now\n");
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
