//! A board that version 0.2.0 wrote. Every later version must pass these tests unchanged.

use rstest::{fixture, rstest};
use serde_json::{Value, json};

use super::format_1::{assert_has, clone};
use crate::spine::steps::{column, tip};
use crate::support::{Repo, World, world};

#[fixture]
fn old(world: World) -> Repo {
    clone(&world, "format-2.bundle")
}

fn card(repo: &Repo, title: &str) -> Value {
    repo.card(repo.json(&format!("search {title}"))["cards"][0]["id"].as_str().unwrap())
}

#[rstest]
#[case::deliveries("Schema", json!({"state": "started", "owner": "ana"}), "create start evidence submit evidence observe")]
#[case::conflict("Clash", json!({"submission": {"conflict": {"paths": ["schema.sql"]}}}), "create start evidence submit conflict")]
#[case::review("Login", json!({"state": "submitted", "next": "holder"}), "create start evidence submit review")]
#[case::question("Database", json!({"state": "held", "reason": "Which version?"}), "create hold release hold")]
#[case::forge("Export", json!({"submission": {"pr": 7, "forge": {"state": "queued"}}}), "create start evidence submit pull-request forge")]
#[case::target("Backport", json!({"state": "done", "target": "release", "assignee": "ana"}), "create start evidence submit review evidence observe")]
#[case::agent("Agent", json!({"state": "done", "owner": "sh-0@ana"}), "create start run evidence submit renew evidence observe")]
fn its_cards_read_the_same(
    old: Repo,
    #[case] title: &str,
    #[case] expected: Value,
    #[case] story: &str,
) {
    let card = card(&old, title);
    assert_has(&card, &expected);
    assert_eq!(column(&card["events"], "kind").join(" "), story);
}

#[rstest]
fn it_is_whole_and_verifies_unchanged(old: Repo) {
    let before = tip(&old);
    let events = old.json("log --limit 0")["events"].take();
    assert!(events.as_array().unwrap().iter().all(|event| event["applied"] == true));
    assert_has(&old.json(""), &json!({"unknown": 0, "malformed": 0, "attention_total": 3}));
    assert_has(&old.json("verify"), &json!({"moved": [], "flags": [], "verified": 2}));
    assert_eq!(tip(&old), before);
}

#[rstest]
fn it_can_be_written_to(old: Repo) {
    let id = card(&old, "Database")["id"].take();
    assert_eq!(old.json(&format!("answer {id} Three"))["card"]["state"], "open");
}
