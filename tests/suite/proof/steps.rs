//! A small project with a gate, and the steps that every subject takes in it.

use rstest::fixture;
use serde_json::Value;

use crate::support::{Repo, repo};

/// A gate that counts its runs, and fails if any `.txt` file says "bad".
pub const GATE: &str = "[gates.test]\nrun = 'sh check'\n";
const CHECK: &str = "echo run >>~/runs\n! grep -s bad *.txt\n";

/// A gate whose report is whatever the file `results` holds.
pub const REPORTING: &str = "[gates.test]\nrun = 'cp results out.xml'\nreport = 'out.xml'\n";

/// A policy that puts output on the board.
pub const SHARING: &str = "[evidence]\nshare-output = true\n";

#[fixture]
pub fn gated(repo: Repo) -> Repo {
    adopt(&repo, GATE);
    repo
}

/// Commits a policy, and the script of [`GATE`].
pub fn adopt(repo: &Repo, policy: &str) {
    repo.write("check", CHECK);
    repo.write("app.txt", "good\n");
    repo.commit(".board.toml", policy);
}

/// How often [`GATE`] has run.
pub fn runs(repo: &Repo) -> usize {
    std::fs::read_to_string(repo.world.root().join("home/runs")).unwrap_or_default().lines().count()
}

/// Starts a card on a new branch of the same name.
#[track_caller]
pub fn begin(repo: &Repo, name: &str) -> String {
    repo.git(&format!("switch -qc {name}"));
    repo.id(&format!("start --new {name}"))
}

/// Begins a card, commits `NAME.txt`, and submits it.
#[track_caller]
pub fn submit(repo: &Repo, name: &str) -> String {
    let id = begin(repo, name);
    repo.commit(&format!("{name}.txt"), name);
    repo.board(&format!("done {id}")).ok();
    id
}

/// The evidence of `run ARGS`, which must exit with `code`.
#[track_caller]
pub fn evidence(repo: &Repo, args: &str, code: i32) -> Value {
    repo.board(&format!("--json run {args}")).exits(code).json()["evidence"][0].take()
}

/// The verdict, having checked that the exit code is the documented one.
#[track_caller]
pub fn verdict(repo: &Repo, id: &str) -> String {
    let run = repo.board(&format!("--json verdict {id}"));
    let verdict = run.json()["verdict"].as_str().unwrap_or_else(|| panic!("{run}")).to_owned();
    let others = [
        "PASS-pending-gate",
        "FAIL",
        "NONE",
        "GATE-FAIL",
        "GATE-CONFLICT",
        "WAIT-PARENT",
        "MAIN-RED",
    ];
    run.exits(others.iter().position(|other| *other == verdict).map_or(0, |at| 10 + at as i32));
    verdict
}

/// Asserts that a command is refused with a message that holds `words`.
#[track_caller]
pub fn refuses(repo: &Repo, args: &str, words: &str) {
    let run = repo.board(&format!("--json {args}")).exits(1);
    assert!(run.json()["error"]["message"].as_str().is_some_and(|m| m.contains(words)), "{run}");
}

/// A JUnit report of tests, each a name and what is inside its element.
pub fn junit(cases: &[(&str, &str)]) -> String {
    let case = |(name, inner): &(&str, &str)| {
        format!("<testcase classname='app' name='{name}'>{inner}</testcase>")
    };
    format!("<testsuite tests='9'>{}</testsuite>", cases.iter().map(case).collect::<String>())
}

/// Whether any object of the repository, reachable or not, or any local file of the board holds `text`.
pub fn stores(repo: &Repo, text: &str) -> bool {
    let files = repo.run(&format!("grep -rqsF -- '{text}' .git/board")).code == Some(0);
    files || repo.git("cat-file --batch-all-objects --batch").contains(text)
}

pub fn script(repo: &Repo, path: &str, text: &str) {
    use std::os::unix::fs::PermissionsExt;
    repo.write(path, text);
    std::fs::set_permissions(repo.path.join(path), PermissionsExt::from_mode(0o755)).unwrap();
}

pub fn inheriting(repo: &Repo, names: &[&str]) -> Repo {
    names.iter().fold(repo.clone(), |repo, name| match std::env::var_os(name) {
        Some(value) => repo.with_env(name, value),
        None => repo,
    })
}

/// Lets commands use the toolchain that built the tests.
pub fn with_cargo(repo: &Repo) -> Repo {
    let rustc = std::path::Path::new(env!("CARGO")).with_file_name("rustc");
    let repo = inheriting(repo, &["RUSTUP_HOME", "RUSTUP_TOOLCHAIN"]);
    repo.with_env("CARGO", env!("CARGO")).with_env("RUSTC", rustc)
}
