//! What can be started, and why a card cannot.

use serde::Serialize;

use super::Board;
use crate::error::{Code, Error, Result};
use crate::model::summary::Summary;
use crate::model::text::{count, some_of};
use crate::model::{Card, CardId, State};
use crate::store::{Filter, Page, View};

const CYCLES: &str = "cycles";

pub fn ready(board: &Board, filter: &Filter, limit: Option<usize>) -> Result<Page<Summary>> {
    board.store.read(|view| view.ready(filter, limit, board.now))
}

/// How many of a card's children are finished, apart from dropped ones.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Progress {
    pub done: usize,
    pub closed: usize,
    pub total: usize,
}

pub(super) fn progress(children: &[Card]) -> Option<Progress> {
    let count = |state| children.iter().filter(|child| child.state == state).count();
    (!children.is_empty()).then(|| Progress {
        done: count(State::Done),
        closed: count(State::Closed),
        total: children.len() - count(State::Dropped),
    })
}

/// Why an open card is not ready.
pub(super) fn obstacles(board: &Board, view: &View<'_>, card: &Card) -> Result<Vec<String>> {
    if card.clone().at(board.now).state != State::Open {
        return Ok(Vec::new());
    }
    let standing = |other: &Card| format!("{} ({})", other.id, other.clone().at(board.now).state);
    let (blockers, mut children) = (view.blockers(card)?, view.children(&card.id)?);
    children.retain(|child| !child.state.is_finished());
    let cycle = known_cycles(view)?.into_iter().find(|cycle| cycle.contains(&card.id));
    let obstacles = [
        cycle.map(|cycle| format!("it is in a cycle: {}", circle(&cycle))),
        (!blockers.is_empty())
            .then(|| format!("it waits for {}", some_of(blockers.iter().map(standing)))),
        (!children.is_empty()).then(|| {
            format!("its parts are not finished: {}", some_of(children.iter().map(standing)))
        }),
        card.defer
            .filter(|&until| until > board.now)
            .map(|until| format!("it is deferred until {until}")),
        card.available().is_none().then(|| {
            "it keeps failing, and needs a person: edit it, or start it by its id".to_owned()
        }),
    ];
    Ok(obstacles.into_iter().flatten().collect())
}

/// The refusal of `start --next`.
pub(super) fn nothing_ready(board: &Board, view: &View<'_>, filter: &Filter) -> Result<Error> {
    let unfinished = State::ALL.iter().copied().filter(|state| !state.is_finished());
    let mut parts = Vec::new();
    for state in unfinished {
        let page: Page<Summary> =
            view.list(&Filter { states: vec![state], ..filter.clone() }, Some(1), board.now)?;
        let Some(first) =
            page.cards.first().map(|first| view.card(&first.id)).transpose()?.flatten()
        else {
            continue;
        };
        let example =
            obstacles(board, view, &first)?.first().map(|why| format!(" (of {}, {why})", first.id));
        parts.push(format!("{} {state}{}", count(page.total, "card"), example.unwrap_or_default()));
    }
    Ok(match parts.is_empty() {
        true => Error::new(Code::NothingLeft, "nothing is ready: no unfinished card matches").hint("`git board add TITLE` adds one"),
        false => Error::new(Code::NothingReady, format!("nothing is ready: {}", parts.join(", ")))
            .hint("`git board start --next --wait` waits for one; `git board show ID` says what a card waits for"),
    })
}

pub fn circle(cycle: &[CardId]) -> String {
    match cycle {
        [only] => format!("{only} waits for itself"),
        [first, rest @ ..] => format!("{first} waits, through {}, for itself", some_of(rest)),
        [] => String::new(),
    }
}

/// Refuses a change that has left one of `cards` waiting for itself.
pub(super) fn refuse_cycles(view: &View<'_>, cards: &[CardId]) -> Result<()> {
    for cycle in view.cycles(cards.iter().cloned(), true)? {
        if cycle.iter().any(|id| cards.contains(id)) {
            return Err(Error::new(
                Code::Cycle,
                format!("that would make a cycle: {}", circle(&cycle)),
            )
            .hint(
                "a card waits for its blockers and for its children; remove one of those links",
            ));
        }
    }
    Ok(())
}

/// Looks for cycles that two clones' edits made between them.
pub(super) fn note_cycles(board: &Board) -> Result<()> {
    note_cycles_made_by(board, "edits in two clones")
}

/// Warns of new cycles that have an edited link, and remembers them.
pub fn note_cycles_made_by(board: &Board, cause: &str) -> Result<()> {
    let (found, known) = board.store.read(|view| {
        let rewired = view.linked("rewired", "")?.into_iter().map(|card| card.id);
        Ok((
            view.cycles(rewired, false)?,
            view.note::<Vec<Vec<CardId>>>(CYCLES)?.unwrap_or_default(),
        ))
    })?;
    for cycle in found.iter().filter(|cycle| !known.contains(cycle)) {
        let warning = Error::new(Code::Cycle, format!("{cause} made a cycle: {}", circle(cycle)));
        board.notify(super::Notice::Warning(
            warning.hint("break it with `git board edit ID --remove-after ID`"),
        ));
    }
    if found == known {
        Ok(())
    } else {
        board.store.annotate(|view| view.set_note(CYCLES, Some(&found)))
    }
}

/// The cycles that were noted and are still there.
pub(super) fn known_cycles(view: &View<'_>) -> Result<Vec<Vec<CardId>>> {
    let noted = view.note::<Vec<Vec<CardId>>>(CYCLES)?.unwrap_or_default();
    view.cycles(noted.into_iter().filter_map(|cycle| cycle.into_iter().next()), false)
}

/// Cards in the order of their hierarchy, each with its depth and its children's progress.
pub struct Tree {
    pub page: Page<Summary>,
    pub rows: Vec<(usize, Option<Progress>)>,
}

pub fn tree(board: &Board, filter: Filter, all: bool, limit: Option<usize>) -> Result<Tree> {
    let Page { cards, total } = super::read::list::<Summary>(board, filter, all, None)?;
    let places: std::collections::HashMap<_, _> =
        cards.iter().enumerate().map(|(n, card)| (&card.id, n)).collect();
    let parent = |n: usize| cards[n].parent.as_ref().and_then(|parent| places.get(parent)).copied();
    let mut children = vec![Vec::new(); cards.len()];
    (0..cards.len())
        .filter_map(|n| Some((parent(n)?, n)))
        .for_each(|(parent, n)| children[parent].push(n));
    // Cards in a cycle of parents have no root, so every card gets its turn after the roots.
    let roots = (0..cards.len()).filter(|&n| parent(n).is_none()).chain(0..cards.len());
    let (mut todo, mut is_shown) =
        (roots.rev().map(|n| (n, 0)).collect::<Vec<_>>(), vec![false; cards.len()]);
    let mut tree = Tree { page: Page { cards: Vec::new(), total }, rows: Vec::new() };
    while let Some((n, depth)) = todo.pop().filter(|_| Some(tree.rows.len()) != limit) {
        if !std::mem::replace(&mut is_shown[n], true) {
            todo.extend(children[n].iter().rev().map(|&child| (child, depth + 1)));
            tree.rows
                .push((depth, progress(&board.store.read(|view| view.children(&cards[n].id))?)));
            tree.page.cards.push(cards[n].clone());
        }
    }
    Ok(tree)
}
