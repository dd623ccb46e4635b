//! Digests never change what a search finds.

use std::collections::HashMap;

use fastrand::Rng;
use git_board::model::{Action, CardId, CurrentCard, Draft, Field, Time};
use git_board::store::Store;
use rstest::rstest;

use super::steps::stored_cards;
use super::steps::{BOARD, author, store, tip, titles};
use crate::support::{Repo, repo};

const QUERIES: [&str; 7] = ["a", "bca", "ABÉ cc", "ab,c b", "한a", "bbbb aaaa", "zebra"];

fn text(random: &mut Rng, length: usize) -> String {
    let mut letter = || random.choice(['a', 'b', 'C', 'é', '한', ',', ' ', '\n']).unwrap();
    (0..length).map(|_| letter()).collect()
}

/// Adds cards, notes and new titles.
fn churn(repo: &Repo, store: &mut Store, random: &mut Rng, events: usize) {
    let mut cards = stored_cards(store);
    let logged = |store: &Store| store.read(|view| view.history(None, None)).unwrap().0.len();
    let before = logged(store);
    let written = store.write(&author(repo), |write| {
        for _ in 0..events {
            let at = random.usize(..cards.len().max(1));
            match random.u8(..8) {
                kind if kind < 2 || cards.is_empty() => {
                    let (title, body) = (text(random, 6), text(random, 12));
                    cards.push(write.create(Draft { title, body, ..Draft::default() })?);
                }
                2 => {
                    let edit = cards[at].edit(Field::Title(text(random, 7))).unwrap();
                    cards[at] = write.push(&cards[at].id, edit)?;
                }
                _ => drop(write.push(&cards[at].id, Action::Note { text: text(random, 8) })?),
            }
        }
        Ok(())
    });
    written.unwrap();
    assert_eq!(logged(store), before + events);
}

/// Compares each query's answer with one worked out from the events.
fn check(store: &Store) {
    let log = store.read(|view| view.history(None, None)).unwrap().0;
    let (mut order, mut texts) = (Vec::new(), HashMap::<CardId, (String, String)>::new());
    for event in log.into_iter().rev().map(|record| record.event) {
        let Some(card) = event.card else { continue };
        let (title, rest) = texts.entry(card.clone()).or_default();
        match event.action {
            Action::Create(draft) => {
                (*title, *rest) = (draft.title.to_lowercase(), draft.body.to_lowercase());
                order.push(card);
            }
            Action::Edit { field: Field::Title(new), .. } => *title = new.to_lowercase(),
            Action::Note { text } => *rest += &format!("\0{}", text.to_lowercase()),
            _ => {}
        }
    }
    let split = |query: &str| query.split(' ').map(str::to_owned).collect::<Vec<_>>();
    for terms in QUERIES.map(split).into_iter().chain([vec!["a b".to_owned()]]) {
        let found = |text: &String| {
            terms.iter().map(|t| text.contains(&t.to_lowercase())).collect::<Vec<_>>()
        };
        let mut expected = Vec::new();
        for card in order.iter().rev() {
            let (title, rest) = (found(&texts[card].0), found(&texts[card].1));
            if title.iter().zip(rest).all(|(&title, rest)| title || rest) {
                expected.push((title.iter().filter(|&&is_there| !is_there).count(), card.clone()));
            }
        }
        assert!(terms != ["a"] || expected.len() > 20, "the log has too little text");
        expected.sort_by_key(|&(misses, _)| misses);
        let page =
            store.read(|view| view.search::<CurrentCard>(&terms, Some(200), Time(0))).unwrap();
        assert_eq!(page.total, expected.len(), "{terms:?}");
        assert!(
            page.cards.iter().map(|card| &card.id).eq(expected.iter().take(200).map(|(_, id)| id)),
            "{terms:?}"
        );
    }
}

#[rstest]
fn a_search_finds_what_a_scan_would_through_edits_and_rewinds(repo: Repo) {
    let mut store = store(&repo);
    let mut random = Rng::with_seed(1);
    let mut tips = Vec::new();
    // The third round crosses into a second span.
    for events in [300, 16_000, 400, 5] {
        churn(&repo, &mut store, &mut random, events);
        tips.push(tip(&repo));
        check(&store);
        store.prepare_search().unwrap();
        assert_eq!(store.read(|view| view.spans_to_digest()).unwrap(), [0; 0]);
        check(&store);
    }
    for earlier in [&tips[1], &tips[0]] {
        store.prepare_search().unwrap();
        repo.git(&format!("update-ref {BOARD} {earlier}"));
        store.refresh().unwrap();
        churn(&repo, &mut store, &mut random, 20);
        check(&store);
    }
    repo.board("add 'A zebra'").ok();
    assert_eq!(titles(&repo, "search ZEB"), ["A zebra"]);
}
