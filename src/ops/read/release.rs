//! The cards whose work a range of commits brings, for release notes.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use serde::Serialize;

use crate::error::{Code, Error, Result};
use crate::git::{Range, oid, sha};
use crate::model::summary::Summary;
use crate::model::{Action, Card, Method, Sha, State};
use crate::ops::Board;
use crate::store::{CardList, Filter, Mark, View};

#[derive(Debug, Serialize)]
pub struct LandedCard {
    #[serde(flatten)]
    pub card: Summary,
    /// The last commit of the range that landed work of the card.
    pub landed_as: Sha,
}

/// The cards that landed in `A..B` and were not reverted there, newest first. As in git, an end
/// that is left out is `HEAD`, and a lone revision stands for all of its history.
pub fn landed_in(
    board: &Board,
    range: &str,
    filter: &Filter,
    limit: Option<usize>,
) -> Result<CardList<LandedCard>> {
    let range = commits(board, range)?;
    let mut landed = Vec::new();
    board.store.read(|view| {
        landed.clear();
        let mut seen = HashSet::new();
        for commit in &range.commits {
            for card in view.marked(Mark::Landing(&sha(commit.id)))? {
                if seen.insert(card.id.clone())
                    && filter.admits(&card)
                    && let Some(place) = last_landing(view, &card, &range)?
                {
                    landed.push((place, card.at(board.now())));
                }
            }
        }
        Ok(())
    })?;
    landed.retain(|(_, card)| {
        filter.wants(card.state) && (filter.owner.is_none() || filter.owner == card.owner)
    });
    landed.sort_by_key(|(place, _)| Reverse(*place));
    let cards = landed.iter().take(limit.unwrap_or(usize::MAX)).map(|(place, card)| LandedCard {
        card: card.into(),
        landed_as: sha(range.commits[*place].id),
    });
    Ok(CardList { cards: cards.collect(), total: landed.len() })
}

fn commits(board: &Board, range: &str) -> Result<Range> {
    if range.contains("...") {
        return Err(Error::new(Code::InvalidInput, format!("{range} has three dots"))
            .hint("write A..B for what B has and A lacks"));
    }
    let repo = &board.project.repo;
    let commit = |name: &str| repo.commit_named(if name.is_empty() { "HEAD" } else { name });
    let commits = match range.split_once("..") {
        Some((from, to)) => repo.range(&[commit(to)?], &[commit(from)?])?,
        None => repo.range(&[commit(range)?], &[])?,
    };
    if commits.commits.iter().any(|commit| commit.cut) {
        let message = format!("this clone's history is cut short inside {range}");
        return Err(Error::new(Code::CannotTell, message).hint("run `git fetch --unshallow`"));
    }
    Ok(commits)
}

/// The place in `range` of the card's last landing that the range does not also undo.
fn last_landing(view: &View<'_>, card: &Card, range: &Range) -> Result<Option<usize>> {
    // For each piece of work, its landing in the range, unless a later observation undid that there.
    let mut landings = HashMap::new();
    for record in view.events_but_notes(&card.id)?.into_iter().rev().filter(|it| it.applied) {
        let (work, commit, is_undone) = match record.event.action {
            // A rewrite is no commit of any range.
            Action::Observe(seen) if seen.method != Method::Rewrite => {
                (seen.subject, seen.commit, seen.state == State::Reverted)
            }
            Action::Close { commit: Some(commit), .. } => (record.event.id, commit, false),
            _ => continue,
        };
        if let Some(place) = range.position(oid(&commit)) {
            landings.insert(work, Some(place).filter(|_| !is_undone));
        }
    }
    Ok(landings.into_values().flatten().max())
}
