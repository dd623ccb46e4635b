//! Boards that the first version wrote. Every later version must pass these tests unchanged.

use rstest::{fixture, rstest};
use serde_json::{Value, json};

use crate::spine::steps::{column, notes, tip};
use crate::support::{Repo, World, world};

const LOGIN: &str = "ahf9nxbttk";
const ANNOUNCE: &str = "ebqbwjtkd5";
const CACHE: &str = "vtfq1vre21";
const EXPORT: &str = "07hmqr228r";
const PORT: &str = "79xx83fn8v";
const REWRITE: &str = "nvnm7nhdhp";

pub(super) fn clone(world: &World, bundle: &str) -> Repo {
    let bundle = super::project().join("tests/fixtures").join(bundle);
    world.at("").git(&format!("clone -q '{}' old", bundle.display()));
    let repo = world.at("old");
    repo.git("fetch -q origin refs/board/main:refs/board/main");
    repo
}

#[fixture]
fn old(world: World) -> Repo {
    clone(&world, "format-1.bundle")
}

/// Asserts the keys that `expected` names. Later versions may add others.
#[track_caller]
pub(super) fn assert_has(actual: &Value, expected: &Value) {
    match expected.as_object() {
        Some(object) => object.iter().for_each(|(key, value)| assert_has(&actual[key], value)),
        None => assert_eq!(actual, expected),
    }
}

#[rstest]
fn its_cards_read_the_same(old: Repo) {
    let cards = [
        json!({
            "id": LOGIN, "title": "Fix login", "state": "done", "owner": "ana", "priority": 1,
            "body": "Ask @ben about #12, café: https://example.com",
            "labels": ["bug"], "scope": ["*.conf"], "created": "2027-01-04T08:01:00Z",
            "claim": {"branch": "fix-login", "lease": 14400},
            "submission": {"head": "59d5163043cc76a08ee8b219309d8a1523c054f4", "commits": 2},
            "observation": {"method": "squash", "commit": "55fb0f48715f00ff43979720c3dc765899d21d03"},
        }),
        json!({
            "id": ANNOUNCE, "title": "Announce the fix", "state": "open", "owner": null,
            "priority": 3, "labels": ["docs", "blog"], "after": [LOGIN], "parent": LOGIN,
        }),
        json!({
            "id": CACHE, "title": "Cache pages", "state": "landed", "priority": 2,
            "observation": {"method": "ancestry", "commit": "71802f81a08b982e2bd4a74a35a604f57276df7b"},
        }),
        json!({
            "id": EXPORT, "title": "Export invoices", "state": "submitted",
            "submission": {"branch": "export", "pr": 7, "pull": {"number": 7, "status": "open"}},
        }),
        json!({"id": PORT, "title": "Port to Windows", "state": "held", "reason": "Still no machine"}),
        json!({"id": REWRITE, "title": "Rewrite everything", "state": "dropped", "reason": "Too much"}),
    ];
    assert_eq!(old.json("list --all")["total"], cards.len());
    for card in &cards {
        assert_has(&old.card(card["id"].as_str().unwrap()), card);
    }
    assert_has(&old.json(""), &json!({"unknown": 1, "malformed": 1}));
    assert_eq!(old.json("search proofread")["cards"][0]["id"], ANNOUNCE);
}

#[rstest]
#[case(LOGIN, "create start note renew submit observe")]
#[case(ANNOUNCE, "create edit edit-list edit (edit) note (unknown) note")]
#[case(CACHE, "create start progress observe")]
#[case(EXPORT, "create start submit pull-request")]
#[case(PORT, "create hold release drop reopen hold")]
#[case(REWRITE, "create drop")]
fn its_events_fold_the_same(old: Repo, #[case] id: &str, #[case] story: &str) {
    let describe = |event: &Value| {
        let kind = event["kind"].as_str().unwrap();
        if event["applied"] == true { kind.to_owned() } else { format!("({kind})") }
    };
    let events: Vec<_> = old.card(id)["events"].as_array().unwrap().iter().map(describe).collect();
    assert_eq!(events.join(" "), story);
}

/// The squashed commits are not in the bundle, so this holds only while fingerprints mean the same.
#[rstest]
fn its_confirmation_still_verifies(old: Repo) {
    assert_has(&old.json("verify"), &json!({"moved": [], "flags": [], "verified": 1}));
    assert_eq!(old.git("rev-parse refs/board/main"), "37bdd15d489e7a7fb89648cac469b7afee55c44a");
}

#[rstest]
fn it_can_be_written_to(old: Repo) {
    old.json(&format!("edit {ANNOUNCE} --title 'Announce it at last'"));
    assert_eq!(old.json(&format!("start {ANNOUNCE}"))["card"]["state"], "started");
    assert_eq!(old.json(&format!("done {CACHE}"))["card"]["state"], "done");
}

#[rstest]
fn evidence_reviews_plans_imports_and_a_redaction_read_the_same(world: World) {
    let (old, login) = (clone(&world, "format-1-proof.bundle"), "4fs1z285gx");
    let events = old.json("log --limit 0")["events"].take();
    assert!(events.as_array().unwrap().iter().all(|event| event["applied"] == true));
    let story = "redact close create observe evidence review submit evidence step note waive \
                 finding step start create close close create create trunk";
    assert_eq!(column(&events, "kind").join(" "), story);
    assert_has(&old.card(login), &json!({"state": "done", "workflow": "feature", "checked": true}));
    assert_eq!(old.card(login)["assessment"]["criteria"][0]["met"], true);
    assert!(notes(&old, login).contains(&"The password is [redacted]".to_owned()));
    assert_eq!(old.board("output --event 60kdp49mtjgh8yms").ok().stdout, "All good\n");
    assert_eq!(["store", "table", "app-1"].map(|name| old.state(name)), ["closed"; 3]);
    assert_has(&old.json("verify"), &json!({"moved": [], "flags": [], "verified": 1}));
    old.json("plan plan.md");
    assert_eq!(tip(&old), "f6e95903ba880a01fceabdd0df36f842a48ae89d");
}
