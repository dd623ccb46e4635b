//! Cards, policies and runs for the rules' tables, made by folding short lists of events.

use serde_json::{Value, json};

use super::proof::{Run, TreeRuns};
use crate::model::policy::Policy;
use crate::model::{Card, EventId, Fingerprint, Sha, Time, fold};

pub const HOUR: i64 = 3600;
/// The time of every event. A claim that begins then lasts for an hour.
pub const START: Time = Time(1_800_000_000);

pub fn after(hours: i64) -> Time {
    Time(START.0 + hours * HOUR)
}

/// A commit or a tree whose name repeats one hexadecimal digit.
pub fn sha(digit: char) -> Sha {
    digit.to_string().repeat(40).try_into().unwrap()
}

pub fn print(change: u128) -> Fingerprint {
    Fingerprint { shape: 1, growth: 1, hash: change }
}

pub fn event_id(n: usize) -> EventId {
    format!("{n:016}").try_into().unwrap()
}

pub fn policy(text: &str) -> Policy {
    Policy::parse(text.as_bytes(), "the test").unwrap()
}

pub const GATED: &str = "[gates.test]\nrun = 'true'\n";
pub const REVIEWED: &str = "[review]\nrequired = true\n";

/// Runs of the gate `test` on tree `e`, given oldest first as "pass", "fail", "interrupted", "base"
/// (its tests failed on the base, as they must) or "redefined" (a pass under other settings).
pub fn runs(policy: &Policy, words: &str) -> TreeRuns {
    let definition = policy.gate("test").ok().map(|(_, gate)| gate.definition());
    let run = |(n, word): (usize, &str)| {
        let evidence = json!({
            "gate": "test",
            "definition": if word == "redefined" { Some("other".into()) } else { definition.clone() },
            "command": "true",
            "tree": sha('e'),
            "stage": if word == "base" { "base" } else { "work" },
            "stopped": (word == "interrupted").then_some("interrupt"),
            "millis": 0,
            "passed": !matches!(word, "fail" | "interrupted"),
            "stdout": {"bytes": 0},
            "stderr": {"bytes": 0},
        });
        Run {
            id: event_id(900 + n),
            evidence: serde_json::from_value(evidence).unwrap(),
            tests: None,
        }
    };
    let mut runs: Vec<_> = words.split_whitespace().enumerate().map(run).collect();
    runs.reverse();
    TreeRuns { tree: sha('e'), runs }
}

/// The card that a story leaves. A story is steps with commas between them, after the `create`:
///
/// - `start`, `release`, `error` (a failed try), `hold`, `ask`, `drop`, `close`, `reopen`
/// - `progress`, and `submit N` of change N at a new head; `proven N`, `unproven N` and `more N` likewise
/// - `pass NAME`, `fail NAME`, and `old-fail NAME` as format 1 wrote it
/// - `landed`, `done`, `reverted`, each by commit `c` on a trunk at `d`
/// - `forge STATE`, and `forge-pass` and `forge-fail` with a review on the forge
/// - `pull open`, `pull closed`, `conflict`, `red-merge`, `red-trunk`, `due`, `defer` (both for two hours after the start)
pub fn card(story: &str) -> Card {
    let mut slot = None;
    let steps = story.split(',').map(str::trim).filter(|step| !step.is_empty());
    for (n, step) in ["create"].into_iter().chain(steps).enumerate() {
        let mut event =
            json!({"card": "0000000000", "id": event_id(n), "at": START, "actor": "ana"});
        let Value::Object(fields) = fields_of(step, n, slot.as_ref()) else { unreachable!() };
        event.as_object_mut().unwrap().extend(fields);
        fold::apply(&mut slot, &serde_json::from_value(event).unwrap()).expect(step);
    }
    slot.unwrap()
}

fn fields_of(step: &str, n: usize, card: Option<&Card>) -> Value {
    let Some(card) = card else { return json!({"kind": "create", "title": "A"}) };
    let (word, argument) = step.split_once(' ').unwrap_or((step, "1"));
    let over = &card.stamp;
    let claim = card.claim.as_ref().map(|claim| &claim.id);
    let head = format!("{n:040}");
    let work = json!({"head": head, "branch": "work", "commits": [], "print": print(argument.parse().unwrap_or(0))});
    match word {
        "start" => json!({"kind": "start", "over": over, "lease": HOUR, "worktree": "here"}),
        "release" | "reopen" | "hold" | "drop" => {
            json!({"kind": word, "over": over, "reason": "why"})
        }
        "ask" => json!({"kind": "hold", "over": over, "reason": "why?", "question": true}),
        "error" => json!({"kind": "release", "over": over, "failed": true}),
        "close" => json!({"kind": "close", "over": over, "how": "force", "reason": "why"}),
        "due" | "defer" => json!({"kind": "edit", "field": word, "value": after(2)}),
        "progress" => json!({"kind": "progress", "claim": claim, "work": work}),
        "submit" | "proven" | "unproven" | "more" => {
            let proof = json!({"tree": sha('e'), "gates": {"test": event_id(900)}});
            let proof = (word == "proven").then_some(proof);
            json!({"kind": "submit", "claim": claim, "work": work, "proof": proof, "unproven": word == "unproven", "more": word == "more"})
        }
        "forge" => {
            json!({"kind": word, "submission": card.submission().unwrap().id, "number": 7, "state": argument})
        }
        "forge-pass" | "forge-fail" => {
            let last = card.submission().unwrap();
            let review = json!({"by": "github:cy", "head": last.head, "print": last.print, "passed": word == "forge-pass"});
            json!({"kind": "forge", "submission": last.id, "number": 7, "state": "ready", "reviews": [review]})
        }
        "pass" | "fail" | "old-fail" => {
            let submission = card.submission().unwrap();
            let print = (word != "old-fail").then_some(submission.print);
            json!({"kind": "review", "actor": argument, "head": submission.head, "print": print, "passed": word == "pass"})
        }
        "landed" | "done" | "reverted" => json!({
            "kind": "observe",
            "subject": card.subject(),
            "supersedes": card.observation().map(|observed| &observed.id),
            "state": word,
            "method": if word == "reverted" { "revert" } else { "squash" },
            "commit": sha('c'),
            "committed": START,
            "trunk": sha('d'),
        }),
        "pull" => {
            let submission = &card.submission().unwrap().id;
            json!({"kind": "pull-request", "submission": submission, "number": 7, "status": argument, "opened": START})
        }
        "conflict" => {
            let submission = &card.submission().unwrap().id;
            json!({"kind": word, "submission": submission, "trunk": sha('d'), "paths": ["a"]})
        }
        "red-merge" | "red-trunk" => {
            let mut run = json!(runs(&policy(GATED), "fail").runs[0].evidence);
            run["kind"] = "evidence".into();
            run["stage"] = word.trim_start_matches("red-").into();
            run
        }
        _ => panic!("there is no step {step:?}"),
    }
}
