//! The queries that must not slow down as a board grows, held against SQLite's plans for them.

use rusqlite::params_from_iter;

use super::filter::Selection;
use super::{Assignee, Filter, Index, View, list, ready};
use crate::model::{State, Time};

fn plan(view: &View<'_>, Selection { sql, params }: Selection) -> String {
    let sql = format!("EXPLAIN QUERY PLAN {sql}");
    let steps = view.all(&sql, params_from_iter(&params), |row| Ok(row.get::<_, String>(3)?));
    steps.unwrap().join("\n")
}

#[test]
fn a_labels_cards_are_read_in_order_from_its_own_index() {
    let labels = |names: &[&str]| names.iter().map(ToString::to_string).collect();
    let one = Filter { labels: labels(&["a"]), ..Filter::default() };
    let two = Filter {
        labels: labels(&["a", "b"]),
        states: vec![State::Open, State::Done],
        priorities: vec![1],
        assignee: Assignee::NobodyOr(labels(&["ana"])),
        ..Filter::default()
    };
    let check = |view: &View<'_>| {
        for filter in [&one, &two] {
            for (query, index) in [
                (list::query("json, state", filter, Some(20), Time(1)), "labels_in_order"),
                (ready::query("json, available", filter, Time(1)), "labels_ready"),
            ] {
                let plan = plan(view, query);
                let first = format!("SEARCH labels USING COVERING INDEX {index} (label=?");
                assert!(plan.starts_with(&first), "{plan}");
                assert!(plan.contains("SEARCH cards USING INTEGER PRIMARY KEY"), "{plan}");
                assert!(!plan.contains("TEMP B-TREE"), "{plan}");
            }
        }
        Ok(())
    };
    Index::in_memory().unwrap().read(check).unwrap();
}
