//! Reports as test runners write them.

use rstest::rstest;

use super::steps::*;
use crate::support::{Repo, repo};

/// Runs the gate, and returns each test's result.
#[track_caller]
fn results(repo: &Repo, code: i32) -> String {
    let run = evidence(repo, "test", code);
    repo.board(&format!("output --tests --event {}", run["id"])).ok().stdout
}

fn gate(repo: &Repo, run: &str, report: &str) {
    repo.write(".board.toml", format!("[gates.test]\nrun = '{run}'\nreport = '{report}'\n"));
}

/// `repo`, with these of the real environment's variables.
#[allow(clippy::disallowed_methods)]
#[rstest]
fn several_files_add_up_and_the_worst_result_wins(repo: Repo) {
    gate(&repo, "cp -R made/. out", "out/TEST-*.xml");
    repo.write("out/TEST-old.xml", junit(&[("old", "<failure/>")]));
    let first = [("twice", "<error/>"), ("flaky", "<flakyFailure>\u{1b}[31m</flakyFailure>")];
    repo.write("made/TEST-a.xml", format!("\u{feff}{}", junit(&first)));
    repo.write("made/TEST-b.xml", format!("<testsuites>{}</testsuites>", junit(&[("twice", "")])));
    assert_eq!(results(&repo, 1), "passed app::flaky\nfailed app::twice\n");
}

#[rstest]
#[case::cut_short("<testsuite><testcase name='a'/>".into())]
#[case::empty(String::new())]
#[case::entities("<!DOCTYPE a [<!ENTITY b 'c'>]><testcase name='&b;'/>".into())]
#[case::nested_too_deep(format!("{}<testcase/>", "<a>".repeat(200_000)))]
fn an_unreadable_report_is_no_pass(repo: Repo, #[case] xml: String) {
    repo.write(".board.toml", REPORTING);
    repo.write("results", xml);
    let run = evidence(&repo, "test", 1);
    assert!(run["problem"].as_str().unwrap().starts_with("cannot read the report"), "{run}");
}

#[rstest]
#[case::disabled("<testcase name='logsIn' status='notrun' result='suppressed'/>", false)]
#[case::with_parentheses("<testcase name='logsIn()' classname='a.LoginTest'/>", true)]
fn a_criterion_needs_its_test_to_have_run(repo: Repo, #[case] case: &str, #[case] is_met: bool) {
    adopt(&repo, REPORTING);
    repo.git("switch -qc work");
    repo.id("start --new Work --criterion 'Logs in [test: logsIn]'");
    repo.commit("results", format!("<testsuite><testcase name='other'/>{case}</testsuite>"));
    if is_met {
        repo.board("done").ok();
    } else {
        assert_eq!(repo.refusal("done"), "criterion_unmet");
    }
}

#[rstest]
fn a_report_may_be_in_utf_16(repo: Repo) {
    repo.write(".board.toml", REPORTING);
    let xml = format!("\u{feff}{}", junit(&[("é", "")]));
    repo.write("results", xml.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    assert_eq!(results(&repo, 0), "passed app::é\n");
}

#[rstest]
fn a_report_written_twice_in_a_moment_is_fresh_both_times(repo: Repo) {
    repo.write(".board.toml", REPORTING);
    repo.write("results", junit(&[("a", "")]));
    assert_eq!([results(&repo, 0), results(&repo, 0)], ["passed app::a\n"; 2]);
}

#[rstest]
#[ignore = "needs pytest"]
fn pytest(repo: Repo) {
    gate(&repo, "pytest --junitxml=out.xml", "out.xml");
    repo.write(".gitignore", "__pycache__\n");
    let skipped = "import pytest\n@pytest.mark.skip\ndef test_later(): pass\n";
    repo.write("test_app.py", skipped);
    assert_eq!(results(&repo, 1), "skipped test_app::test_later\n");
    let both = "@pytest.mark.parametrize('n', [1, 2])\ndef test_one(n): assert n == 1\n";
    repo.write("test_app.py", format!("{skipped}{both}"));
    assert_eq!(
        results(&repo, 1),
        "skipped test_app::test_later\npassed test_app::test_one[1]\nfailed test_app::test_one[2]\n"
    );
    repo.write("test_app.py", "def test_one(): pass\n");
    assert_eq!(results(&repo, 0), "passed test_app::test_one\n");
    repo.write("test_app.py", "import missing\n");
    assert_eq!(results(&repo, 2), "failed test_app\n");
}

#[rstest]
#[ignore = "needs jest and jest-junit"]
fn jest(repo: Repo) {
    let repo = inheriting(&repo, &["NODE_PATH"]);
    gate(&repo, "jest -i --passWithNoTests --reporters=jest-junit", "junit.xml");
    repo.write("package.json", "{}");
    assert_eq!(results(&repo, 1), "");
    let tests =
        "describe('app', () => { test('works', () => {}); test.skip('later', () => {}); });";
    repo.write("app.test.js", tests);
    assert_eq!(results(&repo, 0), "skipped app later\npassed app works\n");
    repo.write("app.test.js", "test('breaks', () => expect(1).toBe(2));");
    assert_eq!(results(&repo, 1), "failed breaks\n");
}

#[rstest]
#[ignore = "needs cargo-nextest"]
fn nextest(repo: Repo) {
    let repo = with_cargo(&repo);
    let run = "cargo-nextest nextest run --offline --no-fail-fast --no-tests=pass";
    gate(&repo, run, "target/nextest/default/junit.xml");
    repo.write(".gitignore", "target\nCargo.lock\n");
    repo.write("Cargo.toml", "[package]\nname = 'app'\nedition = '2021'\n[workspace]\n");
    repo.write(".config/nextest.toml", "[profile.default.junit]\npath = 'junit.xml'\n");
    repo.write("src/lib.rs", "");
    assert_eq!(results(&repo, 1), "");
    repo.write("src/lib.rs", "#[test] fn works() {}");
    assert_eq!(results(&repo, 0), "passed app::works\n");
    repo.write("src/lib.rs", "#[test] fn works() {} #[test] fn breaks() { panic!() }");
    assert_eq!(results(&repo, 100), "failed app::breaks\npassed app::works\n");
}
