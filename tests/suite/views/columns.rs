//! What both views put in their columns.

use rstest::rstest;
use serde_json::Value;

use super::{land, quoted, submit};
use crate::support::{Repo, repo};

/// "open 2: First, Second", for each column that has a card.
fn columns(repo: &Repo, filter: &str) -> Vec<String> {
    let overview = repo.json(&format!("tui {}", quoted(filter)));
    let describe = |column: &Value| {
        let cards = column["cards"].as_array().unwrap().iter();
        let titles: Vec<_> = cards.map(|card| card["title"].as_str().unwrap()).collect();
        format!("{} {}: {}", column["state"].as_str().unwrap(), column["total"], titles.join(", "))
    };
    let columns = overview["columns"].as_array().unwrap().iter();
    columns.filter(|column| column["total"] != 0).map(describe).collect()
}

#[rstest]
fn filters_combine_and_search_notes(repo: Repo) {
    let login = repo.id("add 'Fix login' --label auth --priority 1");
    let cache = repo.id("add 'Warm cache' --label 'good first'");
    repo.id("add 'Login page' --label auth");
    repo.board(&format!("note {cache} 'slow after login'")).ok();
    repo.actor("Ben Ito").board(&format!("start {login}")).ok();

    assert_eq!(columns(&repo, ""), ["open 2: Warm cache, Login page", "started 1: Fix login"]);
    assert_eq!(columns(&repo, "LOGIN"), ["open 2: Login page, Warm cache", "started 1: Fix login"]);
    assert_eq!(columns(&repo, "login label:auth priority:2"), ["open 1: Login page"]);
    assert_eq!(columns(&repo, "label:\"good first\""), ["open 1: Warm cache"]);
    assert_eq!(columns(&repo, "owner:\"Ben Ito\""), ["started 1: Fix login"]);
    for owner in ["owner:Ben Ito", "owner:ben", "owner:BEN I…", "owner:ben ito login"] {
        assert_eq!(columns(&repo, owner), ["started 1: Fix login"], "{owner}");
    }
    assert!(columns(&repo, "owner:ito").is_empty() && columns(&repo, "label:aut").is_empty());
    assert_eq!(columns(&repo, "label:AUTH"), ["open 1: Login page", "started 1: Fix login"]);
    repo.board(&format!("edit {cache} --label Auth")).ok();
    assert_eq!(columns(&repo, "label:auth priority:2"), ["open 2: Warm cache, Login page"]);
    assert_eq!(columns(&repo, &cache[..5]), ["open 1: Warm cache"]);
    assert_eq!(repo.refusal("tui priority:9"), "invalid_input");

    repo.world.wait(5 * 3600);
    assert_eq!(columns(&repo, "priority:1"), ["open 1: Fix login"], "an expired claim is open");
}

#[rstest]
fn a_reverted_card_needs_attention(repo: Repo) {
    let id = submit(&repo, "Fix login", "login");
    land(&repo, "login");
    assert_eq!(columns(&repo, ""), ["done 1: Fix login"]);
    repo.git("revert --no-edit HEAD");
    let overview = repo.json("tui");
    assert_eq!(overview["attention_total"], 1);
    assert_eq!(overview["attention"][0]["card"]["id"], id);
    assert_eq!(overview["attention"][0]["reason"], "reverted");
    assert_eq!(repo.json("tui cache")["attention_total"], 0);
}

#[rstest]
fn the_terminal_ui_needs_a_terminal(repo: Repo) {
    assert!(repo.board("tui").exits(2).stderr.contains("needs a terminal"));
}
