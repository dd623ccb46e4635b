//! Listing cards under their parents.

use std::collections::HashMap;

use super::ready::Progress;
use super::{Board, read};
use crate::error::Result;
use crate::model::summary::Summary;
use crate::store::{CardList, Filter};

/// Cards in the order of their hierarchy, each with its depth and its children's progress.
pub struct Tree {
    pub page: CardList<Summary>,
    pub rows: Vec<(usize, Option<Progress>)>,
}

pub fn tree(board: &Board, filter: Filter, all: bool, limit: Option<usize>) -> Result<Tree> {
    let CardList { cards, total } = read::list::<Summary>(board, filter, all, None)?;
    let places: HashMap<_, _> = cards.iter().enumerate().map(|(n, card)| (&card.id, n)).collect();
    let mut roots = Vec::new();
    let mut children = vec![Vec::new(); cards.len()];
    for (n, card) in cards.iter().enumerate() {
        match card.parent.as_ref().and_then(|parent| places.get(parent)) {
            Some(&parent) => children[parent].push(n),
            None => roots.push(n),
        }
    }
    // Cards in a cycle of parents have no root, so every card gets its turn after the roots.
    let mut todo: Vec<_> = roots.into_iter().chain(0..cards.len()).rev().map(|n| (n, 0)).collect();
    let mut is_shown = vec![false; cards.len()];
    let mut tree = Tree { page: CardList { cards: Vec::new(), total }, rows: Vec::new() };
    while Some(tree.rows.len()) != limit
        && let Some((n, depth)) = todo.pop()
    {
        if std::mem::replace(&mut is_shown[n], true) {
            continue;
        }
        todo.extend(children[n].iter().rev().map(|&child| (child, depth + 1)));
        let parts = board.store.read(|view| view.parts(&cards[n].id))?;
        tree.rows.push((depth, Progress::of(&parts)));
        tree.page.cards.push(cards[n].clone());
    }
    Ok(tree)
}
