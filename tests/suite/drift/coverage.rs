//! Changed lines that no test ran.

use rstest::rstest;
use serde_json::{Value, json};

use super::{begin, found};
use crate::proof::steps::{inheriting, with_cargo};
use crate::support::{Repo, Team, repo, team};

/// The gate's report is whatever `~/report` holds, with `TOP` for the checkout.
const POLICY: &str = "[gates.test]\nrun = 'mkdir -p out; sed \"s,TOP,$PWD,\" ~/report >out/cov'\n\
    coverage = 'out/cov'\n";
const OLD: &str = "one\ntwo\nthree\n";
const NEW: &str = "one\nnew a\nnew b\n# new\nnew c\ntwo\nthree\n";

/// Lines 2 and 3 are new and missed, line 5 is new and ran, and line 7 is old and missed.
fn lcov(path: &str) -> String {
    format!("SF:{path}\nDA:1,1\nDA:2,0\nDA:3,0\nDA:5,2\nDA:7,0\nend_of_record\n")
}

fn cobertura(source: &str, path: &str) -> String {
    format!(
        "<coverage><sources><source>{source}</source></sources><class filename='{path}'><lines>\
         <line number='2' hits='0'/><line number='3' hits='0'/><line number='5' hits='1'/>\
         <line number='7' hits='0'/></lines></class></coverage>"
    )
}

fn set_report(repo: &Repo, text: &str) {
    std::fs::write(repo.world.root().join("home/report"), text).unwrap();
}

/// Starts a card that has changed `src/app.py`.
fn change(repo: &Repo, more_policy: &str) -> String {
    set_report(repo, &lcov("src/app.py"));
    repo.write("app.py", OLD);
    repo.commit("src/app.py", OLD);
    let id = begin(repo, &format!("{POLICY}{more_policy}"), "");
    repo.commit("src/app.py", NEW);
    id
}

fn untested(repo: &Repo, id: &str) -> Value {
    repo.json(&format!("report {id}"))["change"]["untested"].take()
}

fn missed() -> Value {
    json!([{"path": "src/app.py", "lines": [[2, 3]]}])
}

#[rstest]
fn the_worker_is_told_and_the_report_lists_them(repo: Repo) {
    let id = change(&repo, "");
    assert_eq!(found(&repo, ""), [""; 0]);
    let told = "coverage: no test ran src/app.py:2-3 (2 changed lines)";
    assert!(repo.board("run test").ok().stderr.contains(told));
    assert_eq!(found(&repo, ""), ["coverage src/app.py"]);
    assert!(repo.board("done").ok().stderr.contains(told));
    let report = repo.board(&format!("report {id}")).ok().stdout;
    let section =
        "### Changed lines that no test ran\n\n```text\nsrc/app.py:2\nsrc/app.py:3\n```\n";
    assert!(report.contains(section), "{report}");
}

#[rstest]
#[case::absolute(lcov("TOP/src/app.py"))]
#[case::dotted(lcov("./src/../src/app.py"))]
#[case::from_the_reports_folder(lcov("../src/app.py"))]
#[case::windows(format!("\u{feff}{}", lcov("src\\app.py").replace('\n', "\r\n")))]
#[case::container(lcov("/no-such-folder/src/app.py"))]
#[case::go_module(lcov("example.com/me/thing/src/app.py"))]
#[case::beside_a_library(lcov("src/app.py") + "SF:/no-such-folder/src/app.py\nDA:2,1\nend_of_record\n")]
#[case::source(cobertura("TOP/src", "app.py"))]
#[case::relative_source(cobertura("src", "app.py"))]
#[case::source_in_a_container(cobertura("/no-such-folder/src", "app.py"))]
fn a_reports_paths_are_found_in_the_checkout(repo: Repo, #[case] report: String) {
    let id = change(&repo, "");
    set_report(&repo, &report);
    repo.board("done").ok();
    assert_eq!(untested(&repo, &id)["files"], missed());
}

#[rstest]
#[case("", "cannot read the report out/cov: it is empty")]
#[case("SF:src/app.py\nDA:1,1\n", "cannot read the report out/cov: it is cut short")]
#[case("SF:gone.py\nend_of_record\n", "the report out/cov names no file of this checkout")]
fn a_faulty_report_is_never_taken_for_a_clean_one(
    repo: Repo,
    #[case] report: &str,
    #[case] problem: &str,
) {
    let id = change(&repo, "");
    set_report(&repo, report);
    assert!(repo.board("done").ok().stderr.contains(problem));
    assert_eq!(untested(&repo, &id)["doubt"], format!("gate test: {problem}"));
    repo.board(&format!("check {id}")).exits(3);
}

#[rstest]
fn an_earlier_runs_report_counts_for_nothing_and_blocks(repo: Repo) {
    let policy =
        "[gates.test]\nrun = 'true'\ncoverage = 'cov'\n[checks.coverage]\nmode = 'block'\n";
    begin(&repo, policy, "");
    repo.commit("app.py", OLD);
    repo.write("cov", "SF:app.py\nDA:1,1\nend_of_record\n");
    assert!(
        repo.board("done").exits(1).stderr.contains("the report at cov is from an earlier run")
    );
    repo.board("waive coverage --reason 'The tool is broken'").ok();
    repo.board("done").ok();
}

#[rstest]
fn in_block_mode_done_refuses_until_they_are_tested_or_waived(repo: Repo) {
    let id = change(&repo, "[checks.coverage]\nmode = 'block'\n");
    assert!(repo.board("done").exits(1).stderr.contains("src/app.py:2-3"));
    assert_eq!(repo.state(&id), "started");
    repo.board("waive coverage src/app.py --reason 'Only on Windows'").ok();
    repo.board("done").ok();
    assert_eq!(untested(&repo, &id)["files"], missed());
}

#[rstest]
fn a_line_is_tested_if_any_gate_ran_it(repo: Repo) {
    let other = "[gates.other]\ncoverage = 'other'\n\
        run = 'printf \"SF:src/app.py\\nDA:2,1\\nDA:3,0\\nend_of_record\\n\" >other'\n";
    let id = change(&repo, other);
    repo.board("done").ok();
    assert_eq!(untested(&repo, &id)["files"][0]["lines"], json!([[3, 3]]));
}

#[rstest]
fn a_renamed_file_counts_only_for_what_changed_in_it(repo: Repo) {
    let id = change(&repo, "");
    repo.git("mv src/app.py src/moved.py");
    repo.git("commit -qm Move");
    set_report(&repo, &lcov("src/moved.py"));
    repo.board("done").ok();
    assert_eq!(untested(&repo, &id)["files"], json!([{"path": "src/moved.py", "lines": [[2, 3]]}]));
}

#[rstest]
fn a_new_module_that_no_test_loads_is_found(repo: Repo) {
    change(&repo, "[checks.coverage]\nexcept = ['app.py', 'src/main.py']\n");
    for path in ["src/test_new.py", "src/notes.md", "docs/conf.py", "src/main.py", "src/new.py"] {
        repo.commit(path, path);
    }
    repo.board("run test").ok();
    assert_eq!(found(&repo, ""), ["coverage src/new.py"]);
}

#[rstest]
fn another_clone_sees_the_lines_and_gets_nothing_else_of_the_report(
    team: Team,
    #[values(false, true)] shares_output: bool,
) {
    let Team { ana, ben, remote } = &team;
    let id = change(ana, &format!("[evidence]\nshare-output = {shares_output}\n"));
    ana.git("push -q origin main");
    set_report(ana, &(lcov("src/app.py") + &lcov("app.py")));
    ana.board("done").ok();
    ana.git("push -q origin work");
    ana.board("sync").ok();
    ben.git("pull -q");
    ben.board("sync").ok();
    assert_eq!(untested(ben, &id), json!({"applies": true, "files": missed(), "doubt": null}));
    assert!(!remote.git("log -p refs/board/main").contains("\"app.py\""));
}

/// Has a real tool measure `after`, and returns the untested lines of `path`.
fn measure(repo: &Repo, gate: &str, report: &str, path: &str, [before, after]: [&str; 2]) -> Value {
    repo.write(".gitignore", ".coverage\n__pycache__\ncoverage/\ntarget\nCargo.lock\n");
    repo.commit(path, before);
    let id = begin(repo, &format!("[gates.test]\nrun = '{gate}'\ncoverage = '{report}'\n"), "");
    repo.commit(path, after);
    repo.board("done").ok();
    let mut untested = untested(repo, &id);
    assert_eq!(untested["files"][0]["path"], path, "{untested}");
    untested["files"][0]["lines"].take()
}

#[rstest]
#[case("coverage run pkg/app.py && coverage lcov", "coverage.lcov")]
#[case("coverage run --source pkg pkg/app.py && coverage xml", "coverage.xml")]
#[ignore = "needs coverage.py"]
fn with_coverage_py(repo: Repo, #[case] gate: &str, #[case] report: &str) {
    let before = "def f(x):\n    return 1\n\nf(1)\n";
    let after =
        "def f(x):\n    if x < 0:\n        # Never.\n        return 0\n    return 1\n\nf(1)\n";
    assert_eq!(measure(&repo, gate, report, "pkg/app.py", [before, after]), json!([[4, 4]]));
}

#[rstest]
#[case("c8 -r lcovonly node app.js", "web/coverage/lcov.info")]
#[case("c8 -r cobertura node app.js", "web/coverage/*.xml")]
#[ignore = "needs c8"]
fn with_c8_in_a_subfolder(repo: Repo, #[case] gate: &str, #[case] report: &str) {
    let before = "function f(x) {\n  return 1;\n}\nf(1);\n";
    let after = "function f(x) {\n  if (x < 0) {\n    return 0;\n  }\n  return 1;\n}\nf(1);\n";
    let lines = measure(&repo, &format!("cd web && {gate}"), report, "web/app.js", [before, after]);
    assert_eq!(lines, json!([[3, 4]]));
}

#[rstest]
#[ignore = "needs cargo-llvm-cov"]
fn with_cargo_llvm_cov(repo: Repo, #[values("--lcov", "--cobertura")] format: &str) {
    let repo = inheriting(&with_cargo(&repo), &["LLVM_COV", "LLVM_PROFDATA"]);
    repo.write("Cargo.toml", "[package]\nname = 'app'\nedition = '2021'\n[workspace]\n");
    let test = "#[test]\nfn works() {\n    f(1);\n}\n";
    let before = format!("pub fn f(x: i8) -> i8 {{\n    x\n}}\n{test}");
    let after = before.replace("    x\n", "    if x < 0 {\n        return 0;\n    }\n    x\n");
    let gate = format!("cargo-llvm-cov llvm-cov --offline {format} --output-path cov");
    assert_eq!(measure(&repo, &gate, "cov", "src/lib.rs", [&before, &after]), json!([[3, 3]]));
}
