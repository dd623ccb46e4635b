//! The checks that read manifests, tests and command lines.

use git_board::git::diff::{Content, File};
use git_board::guard::{self, CheckAnswer, CheckOutcome};
use git_board::model::drift::{Check, Checks};
use git_board::model::policy::Policy;
use rstest::rstest;

fn file(path: &str, before: &str, after: &str) -> File {
    let side =
        |text: &str| if text.is_empty() { Content::Absent } else { Content::of(text.as_bytes()) };
    File { path: path.into(), before: side(before), after: side(after) }
}

fn run(check: Check, files: &[File]) -> CheckOutcome {
    guard::on_files(check, &Checks::default(), None, files)
}

#[test]
fn only_a_package_from_outside_that_is_new_is_a_finding() {
    for (path, before, after) in [
        (
            "Cargo.toml",
            "[dependencies]\na = '1'",
            "[dev-dependencies]\na = '2'\nb.path = '../b'\nc.workspace = true\n[target.x.dependencies.alias]\npackage = 'new'",
        ),
        (
            "web/package.json",
            r#"{"dependencies":{"a":"1"}}"#,
            "\u{feff}{\"dependencies\":{\"a\":\"2\",\r\n\"b\":\"workspace:*\",\"new\":\"1\"}}",
        ),
        (
            "go.mod",
            "require x.io/a v1.0.0",
            "require (\r\n x.io/a/v2 v2.0.0\r\n x.io/b v1.0.0 // indirect\r\n new v1.0.0\r\n)",
        ),
        (
            "pyproject.toml",
            "[project]\ndependencies = ['A_b']",
            "[project]\nname = 'me'\ndependencies = ['a-b[x]>=2']\n[dependency-groups]\ndev = ['me[x]', 'new; os_name == \"nt\"']",
        ),
        (
            "requirements/dev.txt",
            "a==1",
            "# b\n\n-r base.txt\na==2 \\\n  --hash=sha256:00\n-e .\nnew",
        ),
        (
            "setup.py",
            "setup(\n install_requires=['a'],\n)",
            "setup(\n install_requires=[\n  'a>1',\n  'new',\n ],\n license='MIT',\n)",
        ),
    ] {
        let findings = run(Check::Dependency, &[file(path, before, after)]).findings;
        let names: Vec<_> = findings.into_iter().filter_map(|finding| finding.subject).collect();
        assert_eq!(names, ["new"], "{path}");
    }
    assert_eq!(
        run(Check::Dependency, &[file("package.json", "{}", "{")]).answer(),
        CheckAnswer::CannotTell
    );
}

#[rstest]
fn a_card_approves_the_packages_that_it_names(
    #[from(crate::support::repo)] repo: crate::support::Repo,
) {
    super::begin(&repo, "", "--body 'Use serde_json.'");
    repo.write("Cargo.toml", "[dependencies]\nserde_json = '1'");
    assert_eq!(super::found(&repo, ""), [""; 0]);
    repo.write("Cargo.toml", "[dependencies]\nserde = '1'");
    assert_eq!(super::found(&repo, ""), ["dependency Cargo.toml"]);
}

#[test]
fn a_test_is_weakened_only_when_it_checks_less() {
    let rust = (
        "a.rs",
        "#[test]\nfn sums() {\n    assert_eq!(sum(1, 2), 3);\n    assert!(sum(0, 0) < 1);\n}\n",
    );
    let python = ("test_a.py", "def test_sums():\n    assert add(1, 2) == 3\n");
    let script = (
        "a.test.ts",
        "describe('a', () => {\n  it('sums', () => {\n    expect(sum(1)).toBe(1)\n  })\n})\n",
    );
    let go = ("a_test.go", "func TestSums(t *testing.T) {\n\trequire.Equal(t, 3, Sum(1, 2))\n}\n");
    let guarded = go.1.replace("\treq", "\tif slow {\n\t\tt.Skip(\"slow\")\n\t}\n\treq");
    let guarded = (go.0, guarded.as_str());
    for ((path, text), old, new, expected) in [
        (rust, "fn sums", "#[ignore]\nfn sums", "skipped"),
        (rust, "assert!(", "// assert!(", "lost 1 of its 2"),
        (rust, "#[test]\n", "", "deleted"),
        (rust, "sums", "adds_up", ""),
        (rust, "2), 3", "3), 4", ""),
        (python, "def", "@pytest.mark.skip(\n    reason='x',\n)\ndef", "skipped"),
        (python, "def", "pytestmark = pytest.mark.skip\ndef", "skips the file"),
        (python, "add(1, 2) == 3", "True", "no longer asserts"),
        (python, "\n", "\r\n", ""),
        (python, "def", "@pytest.mark.skip\ndef test_new():\n    pass\ndef", ""),
        (script, "it(", "it.only(", "focused"),
        (script, "describe(", "describe.skip(", "skipped"),
        (script, "it(", "xit(", "skipped"),
        (go, "\treq", "\tt.Skip()\n\treq", "skipped"),
        (go, go.1, "", "deleted"),
        (go, "require.Equal", "roundTrip", ""),
        (guarded, "\tif", "\tt.Skip()\n\tif", "skipped or"),
        (guarded, "\trequire", "\t// require", "no longer asserts"),
        (script, "it(", "it.skipIf(windows)(", "under a condition"),
    ] {
        let findings =
            run(Check::TestWeakened, &[file(path, text, &text.replace(old, new))]).findings;
        assert_eq!(findings.len(), usize::from(!expected.is_empty()), "{new}: {findings:?}");
        assert!(findings.iter().all(|finding| finding.what.contains(expected)), "{findings:?}");
    }
    let moved = [file("a.rs", rust.1, ""), file("b.rs", "", rust.1)];
    assert_eq!(run(Check::TestWeakened, &moved).answer(), CheckAnswer::Clean);
}

#[test]
fn commands_count_and_quoted_text_does_not() {
    let policy = "[checks.command]\ndeny = [{run = 'git push --force', instead = 'a'}, {run = 'rm -rf', instead = 'b'}]";
    let rules = Policy::parse(policy.as_bytes(), "test").unwrap().checks.command;
    let answer = |line| guard::command::check(&rules, line).answer();
    for line in [
        "make && git push origin --force",
        "A=1 env B=2 /usr/bin/git -C sub push '--force' | cat",
        "echo \"$(sudo rm -f -r x)\"",
        "bash -lc 'rm -fr x'",
        "git board run -- rm -rf x",
        "git update-ref -d refs/board/main",
        "git push origin +HEAD:refs/board/main",
    ] {
        assert_eq!(answer(line), CheckAnswer::Finding, "{line}");
    }
    for line in [
        "git commit -m 'a && git push --force' # rm -rf",
        "git push --force-with-lease; rm -r x",
        "git stash push --force",
        "cat <<EOF\nrm -rf x\nEOF",
        "git log refs/board/main",
        "git update-ref refs/heads/copy refs/board/main",
    ] {
        assert_eq!(answer(line), CheckAnswer::Clean, "{line}");
    }
}
