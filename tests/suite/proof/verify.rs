//! `verify` checks that each done card had the evidence that its policy required.

use rstest::rstest;
use serde_json::{Value, json};

use super::steps::*;
use crate::support::{Repo, repo};

/// Appends an event with plain git, as anybody with a shell can.
fn append(repo: &Repo, mut event: Value, card: &str) {
    (event["card"], event["id"]) = (card.into(), "0000000000000001".into());
    event["actor"] = "ana".into();
    let message = format!("forged\n\n{event}\n\nBoard-Format: 1\n");
    let write = "git commit-tree refs/board/main^{tree} -p refs/board/main";
    let commit = repo.feed(write, message.as_bytes()).ok().stdout;
    repo.git(&format!("update-ref refs/board/main {commit}"));
}

fn last(repo: &Repo, id: &str, kind: &str) -> Value {
    let card = repo.card(id);
    card["events"].as_array().unwrap().iter().rfind(|event| event["kind"] == kind).unwrap().clone()
}

#[track_caller]
fn assert_disputed(repo: &Repo, words: &str) {
    let run = repo.board("--json verify").exits(1);
    assert!(run.stdout.contains(words), "{run}");
}

#[rstest]
fn earned_passes_verify_even_after_the_policy_changes(repo: Repo) {
    submit(&repo, "early");
    repo.git("branch -f main");
    repo.git("switch -q main");
    adopt(&repo, GATE);
    let id = submit(&repo, "fix");
    repo.board(&format!("land {id} --squash")).ok();
    repo.git("switch -q main");
    repo.commit(".board.toml", "[gates.other]\nrun = 'false'\n");
    assert_eq!(repo.json("verify")["verified"], 2);
}

#[rstest]
#[case::none(false, "no evidence for gate test")]
#[case::of_another_tree(true, "not a pass of this work")]
fn a_submission_with_forged_proof_is_disputed(
    gated: Repo,
    #[case] has_proof: bool,
    #[case] words: &str,
) {
    let elsewhere = evidence(&gated, "test", 0);
    let id = begin(&gated, "fix");
    // The branch drops its gates, and lands by a fast-forward.
    gated.commit(".board.toml", "");
    gated.commit("app.txt", "better\n");
    gated.board("done").ok();
    let mut submit = last(&gated, &id, "submit");
    let proof = json!({"tree": elsewhere["tree"], "gates": {"test": elsewhere["id"]}});
    submit["proof"] = if has_proof { proof } else { Value::Null };
    append(&gated, submit, &id);
    gated.git("branch -f main");
    assert_disputed(&gated, words);
}

#[rstest]
fn a_confirmation_without_the_required_review_is_disputed(repo: Repo) {
    adopt(&repo, "[review]\nrequired = true\n");
    let id = submit(&repo, "fix");
    repo.git("branch -f main");
    let mut seen = last(&repo, &id, "observe");
    (seen["supersedes"], seen["state"]) = (seen["id"].clone(), "done".into());
    append(&repo, seen, &id);
    assert_disputed(&repo, "no passing review");
}
