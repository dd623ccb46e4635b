//! Which unfinished cards wait for which.

use std::collections::{HashMap, HashSet};

use crate::error::Result;
use crate::model::summary::Summary;
use crate::model::{CardId, CurrentCard, State, Time};
use crate::ops::Board;
use crate::store::{Filter, View};

/// Cards that are joined by waiting for each other.
#[derive(Debug)]
pub struct Cluster {
    /// A card's layer is the length of the longest chain that it waits for.
    pub layers: Vec<Vec<CurrentCard>>,
}

#[derive(Debug, Default)]
pub struct Graph {
    pub clusters: Vec<Cluster>,
    pub shown: usize,
    /// How many cards wait or are waited for.
    pub total: usize,
}

/// At most `limit` cards, beginning with those being worked on and those of the highest priority.
pub fn graph(board: &Board, limit: usize) -> Result<Graph> {
    board.store.read(|view| clusters(view, limit, board.project.now))
}

fn clusters(view: &View<'_>, limit: usize, now: Time) -> Result<Graph> {
    let states = State::ALL.iter().copied().filter(|state| !state.unblocks()).collect();
    let mut cards = view.list::<Summary>(&Filter { states, ..Filter::default() }, None, now)?.cards;
    cards.sort_by_key(|card| (card.state, card.priority));
    let indices: HashMap<_, _> = cards.iter().enumerate().map(|(n, card)| (&card.id, n)).collect();
    let mut neighbours = vec![Vec::new(); cards.len()];
    for (n, card) in cards.iter().enumerate().filter(|(_, card)| !card.state.is_finished()) {
        for &blocker in card.after.iter().filter_map(|id| indices.get(id)) {
            neighbours[n].push(blocker);
            neighbours[blocker].push(n);
        }
    }
    let linked: Vec<_> = (0..cards.len()).filter(|&n| !neighbours[n].is_empty()).collect();
    let mut graph = Graph { total: linked.len(), ..Graph::default() };
    let mut seen = HashSet::new();
    for start in linked {
        let room = limit - graph.shown;
        if room < 2 || !seen.insert(start) {
            continue;
        }
        // Breadth first, so that a cluster stays connected when it is cut short.
        let mut members = vec![start];
        let mut next = 0;
        while let Some(&member) = members.get(next) {
            members.extend(neighbours[member].iter().filter(|&&n| seen.insert(n)));
            next += 1;
        }
        members.truncate(room);
        graph.shown += members.len();
        let members = super::load_cards(view, members.iter().map(|&n| &cards[n]), now)?;
        graph.clusters.push(layered(members));
    }
    Ok(graph)
}

fn layered(mut rest: Vec<CurrentCard>) -> Cluster {
    let mut layers = Vec::new();
    while !rest.is_empty() {
        let unplaced: HashSet<CardId> = rest.iter().map(|card| card.id.clone()).collect();
        let is_free = |card: &mut CurrentCard| !card.after.iter().any(|id| unplaced.contains(id));
        let free: Vec<_> = rest.extract_if(.., is_free).collect();
        // Edits in two clones can make a cycle, in which no card is free.
        layers.push(if free.is_empty() { vec![rest.remove(0)] } else { free });
    }
    Cluster { layers }
}
