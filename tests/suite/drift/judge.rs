//! `check --judge`.

use rstest::rstest;

use super::begin;
use crate::support::{Repo, repo};

#[rstest]
fn only_the_three_answers_count(repo: Repo) {
    begin(&repo, "[checks.judge]\nrun = 'cat ../reply'", "");
    repo.write("a", "a");
    for (reply, expected) in [
        ("aligned: it fixes the parser\r\n", "clean"),
        ("drifted\nIt adds a cache.", "finding"),
        (r#"{"verdict": "drifted", "reason": "a cache"}"#, "finding"),
        ("unsure: too little", "cannot-tell"),
        ("aligned", "cannot-tell"),
        ("not aligned: a cache", "cannot-tell"),
    ] {
        repo.write("../reply", reply);
        assert_eq!(
            repo.board("--json check --judge").json()["checks"][9]["answer"],
            expected,
            "{reply}"
        );
    }
    assert_eq!(repo.json("check")["checks"][9]["answer"], "not-applicable");
}

#[rstest]
fn secrets_stay_here_and_the_branch_names_no_judge(repo: Repo) {
    begin(&repo, "[checks.off-limits]\npaths = ['private']", "");
    repo.write(".board.toml", "[checks.judge]\nrun = 'echo aligned: yes'");
    assert_eq!(repo.refusal("check --judge"), "policy");
    repo.git("config board.judge 'cat > ../sent; echo aligned: yes; exit 1'");
    for (path, text) in [
        (".env", "hidden-1"),
        ("copy", "hidden-1"),
        ("private/a", "hidden-2"),
        ("src/PRIVATE/b", "hidden-4"),
        ("a.rs", "shown hidden-value-3\n"),
    ] {
        repo.write(path, text);
    }
    repo.with_env("API_TOKEN", "hidden-value-3").board("check --judge").exits(3);
    let sent = std::fs::read_to_string(repo.path.join("../sent")).unwrap();
    assert!(
        sent.contains("Fix the parser") && sent.contains("+shown") && !sent.contains("hidden"),
        "{sent}"
    );
}
