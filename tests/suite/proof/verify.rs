//! `verify` checks that each done card had the evidence that its policy required.

use rstest::rstest;
use serde_json::{Value, json};

use super::steps::*;
use crate::support::{Repo, repo};

/// Appends an event with plain git, as anybody with a shell can.
fn append(repo: &Repo, mut event: Value, card: &str) {
    event["card"] = card.into();
    event["id"] = format!("{:016}", repo.card(card)["events_total"].as_u64().unwrap()).into();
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
fn a_submission_with_forged_proof_is_not_confirmed(
    gated: Repo,
    #[values(false, true)] has_proof: bool,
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
    assert_eq!(gated.card(&id)["state"], "landed");

    forge_confirmation(&gated, &id);
    assert_disputed(&gated, "no evidence shows that this work passed gate test");
}

fn forge_confirmation(repo: &Repo, id: &str) {
    let mut seen = last(repo, id, "observe");
    seen["supersedes"] = seen["id"].clone();
    seen["state"] = "done".into();
    append(repo, seen, id);
}

#[rstest]
fn work_that_lands_and_removes_a_gate_must_still_pass_it(gated: Repo) {
    let id = begin(&gated, "fix");
    gated.commit(".board.toml", "");
    gated.git("branch -f main");
    assert_eq!(gated.card(&id)["state"], "landed");
    let card = gated.json("done")["card"].clone();
    assert_eq!(card["state"], "done");
    assert!(card["submission"]["proof"]["gates"]["test"].is_string(), "{card}");
}

#[rstest]
fn a_confirmation_without_the_required_review_is_disputed(repo: Repo) {
    adopt(&repo, "[review]\nrequired = true\n");
    let id = submit(&repo, "fix");
    repo.git("branch -f main");
    forge_confirmation(&repo, &id);
    assert_disputed(&repo, "no passing review");
}
