//! Reading `.board.toml`, and suggesting a first one.

use rstest::rstest;

use super::steps::*;
use crate::support::{Repo, repo};

#[rstest]
#[case("[gates.a]\nrun = 'true'\ntimout = '1m'", "line 3: unknown key `timout`", "`timeout`")]
#[case("\n[gate.a]\nrun = 'true'", "line 2: unknown key `gate`", "`gates`")]
#[case("[gates.a]\nrun = 'true'\nfail_first = []", "line 3: unknown key", "`fail-first`")]
#[case("[review]\nrequire = true", "line 2: unknown key", "`required`")]
#[case("[gates.a]\nrun = true x", "line 2", "")]
#[case("[gates.a]\nrun = ' '", "line 2: the command is empty", "")]
#[case("\n[gates.a]\npaths = []", "line 2: missing field `run`", "")]
#[case("[gates.a]\nrun = 'true'\ntimeout = 'soon'", "line 3", "")]
#[case("[gates.a]\nrun = 'true'\npaths = ['[']", "line 3: \"[\" is not a glob", "")]
#[case("[gates.a]\nrun = 'true'\nreport = '../a.xml'", "line 3: the report must be", "")]
#[case("[gates.a]\nrun = 'true'\nmetrics.a.better = 'less'", "line 3", "lower")]
fn a_mistake_is_reported_with_its_line(
    repo: Repo,
    #[case] policy: &str,
    #[case] message: &str,
    #[case] advice: &str,
) {
    repo.write(".board.toml", policy);
    let run = repo.board("run").exits(1);
    assert!(run.stderr.contains(message) && run.stderr.contains(advice), "{run}");
}

#[rstest]
fn a_broken_policy_on_the_trunk_lets_nothing_through(repo: Repo) {
    adopt(&repo, "[gates.test]\nrn = 'true'\n");
    begin(&repo, "fix");
    repo.commit("a", "a");
    assert_eq!(repo.refusal("done"), "policy");
}

#[rstest]
fn a_file_saved_on_windows_reads_the_same(repo: Repo) {
    let policy = "# Gates\n[gates.test]\nrun = '''\nmkdir -p out\ncp results out/a.xml\n'''\n\
                  report = 'out/a.xml'\n";
    repo.write("results", junit(&[("a", "")]));
    let windows = format!("\u{feff}{}", policy.replace('\n', "\r\n"))
        .replace("'out/a.xml'", r"'.\out\a.xml'");
    let [unix, windows] = [policy, &windows].map(|text| {
        repo.write(".board.toml", text);
        let run = evidence(&repo, "test", 0);
        [run["command"].clone(), run["definition"].clone()]
    });
    assert_eq!(unix, windows);
}

#[rstest]
#[case("Cargo.toml", "", "cargo test")]
#[case("package.json", r#"{"scripts": {"test": "jest"}}"#, "npm test")]
#[case("pyproject.toml", "", "pytest")]
#[case("go.mod", "", "go test ./...")]
#[case("Makefile", "test: all\n", "make test")]
fn init_suggests_a_gate_and_writes_no_file(
    repo: Repo,
    #[case] file: &str,
    #[case] content: &str,
    #[case] command: &str,
) {
    repo.commit(file, content);
    let run = repo.board("init").ok();
    assert!(format!("{run}").contains(&format!("run = \"{command}\"")), "{run}");
    assert_eq!(repo.git("status --short"), "");
}
