//! Checking queries against the GraphQL schema that GitHub publishes on npm.

use std::collections::BTreeSet;
use std::sync::Mutex;

use crate::support::Repo;

/// Loading the schema is slow, and most tests send the same queries.
static VALID: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

/// What GitHub would find wrong with `queries`, a line for each fault.
pub fn faults(repo: &Repo, mut queries: BTreeSet<&str>) -> String {
    queries.retain(|query| !VALID.lock().unwrap().contains(*query));
    if queries.is_empty() {
        return String::new();
    }
    let modules =
        std::env::var_os("NODE_PATH").expect("NODE_PATH must lead to @octokit/graphql-schema");
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/suite/forge/mock/schema.cjs");
    let input = serde_json::to_vec(&queries).unwrap();
    let faults =
        repo.with_env("NODE_PATH", modules).feed(&format!("node '{script}'"), &input).ok().stdout;
    if faults.is_empty() {
        VALID.lock().unwrap().extend(queries.into_iter().map(str::to_owned));
    }
    faults
}

#[rstest::rstest]
#[ignore = "needs node and GitHub's schema"]
fn a_query_that_github_would_refuse_is_found(#[from(crate::support::repo)] repo: Repo) {
    let query = |selection: &str| format!(r#"{{repository(owner:"o",name:"n"){{{selection}}}}}"#);
    let queries = [
        "pullRequest(number:1){title}",
        "pullRequest(number:1){colour}",
        "issues(first:100){nodes{comments(first:100){nodes{reactions(first:100){totalCount}}}}}",
    ];
    let queries = queries.map(query);
    let faults = faults(&repo, queries.iter().map(String::as_str).collect());
    let faults: Vec<_> = faults.lines().map(|line| line.split(" in {").next().unwrap()).collect();
    let expected = [
        "1010100 nodes are over the limit of 500000",
        r#"Cannot query field "colour" on type "PullRequest"."#,
    ];
    assert_eq!(faults, expected);
}
