//! From a commit to its cards.

use serde::Serialize;

use crate::attribution::WorkFinder;
use crate::error::{Code, Error, Result, none_if_unknown};
use crate::git::{oid, sha};
use crate::landing::{Describer, Differ};
use crate::model::text::words;
use crate::model::{Action, Card, CurrentCard, Fingerprint, Method, Sha, State, Work, summary};
use crate::ops::Board;
use crate::store::{Mark, View};

words! {
    /// What a commit is to a card. The closest come first.
    Relation {
        /// It brought the card's work to the trunk, as a merge or a squash does.
        Landed = "landed",
        /// It is one of the commits of the card's work.
        Own = "own",
        /// It makes the same change as that work or as one of its commits, as after a rebase.
        Copy = "copy",
        /// It undid the card's work.
        Reverted = "reverted",
    }
}

#[derive(Debug, Serialize)]
pub struct CardOfCommit {
    #[serde(flatten, serialize_with = "summary::one")]
    pub card: CurrentCard,
    pub relation: Relation,
}

#[derive(Debug, Serialize)]
pub struct CommitCards {
    pub sha: Sha,
    /// At least one, the closest first.
    pub cards: Vec<CardOfCommit>,
}

/// The cards of the commit that `name` names. None if it names a card, or nothing: a card's id comes
/// first, though `HEAD` is always the commit.
pub fn cards_of_commit(board: &Board, name: &str) -> Result<Option<CommitCards>> {
    let names_no_card = |error: Error| error.code == Code::UnknownCard;
    if name != "HEAD" && !board.card_or_claimed(Some(name)).is_err_and(names_no_card) {
        return Ok(None);
    }
    // The board may know a commit that this clone lacks.
    let whole = || Sha::try_from(name.to_lowercase()).ok();
    let Some(commit) = board.project.repo.resolve(name).map(sha).or_else(whole) else {
        return Ok(None);
    };
    let mut found = board.store.read(|view| find(board, view, &commit))?;
    if found.is_empty() {
        let message = format!("{} is a commit, and no card is known to have it", commit.short());
        return Err(board.absence().unwrap_or_else(|| {
            Error::new(Code::UnknownCard, message).hint(
                "`git board log -- PATH` lists the cards that changed a file; \
                 `git board sync` brings new cards",
            )
        }));
    }
    found.sort_by_key(|(_, relation)| *relation);
    let entry = |(card, relation): (Card, _)| CardOfCommit { card: card.at(board.now()), relation };
    Ok(Some(CommitCards { sha: commit, cards: found.into_iter().map(entry).collect() }))
}

fn find(board: &Board, view: &View<'_>, commit: &Sha) -> Result<Vec<(Card, Relation)>> {
    let repo = &board.project.repo;
    let mut candidates = view.marked(Mark::Landing(commit))?;
    candidates.extend(view.marked(Mark::Submitted(commit))?);
    let mut found = related(view, candidates, commit, None)?;
    if !found.is_empty() {
        return Ok(found);
    }
    let work = none_if_unknown(Describer::new(repo, &Differ::new(repo)).commit(oid(commit)))?;
    if let Some(Work { print, .. }) = work.flatten() {
        found = related(view, view.marked(Mark::Fingerprint(&print))?, commit, Some(print))?;
    }
    if found.iter().all(|(_, relation)| *relation == Relation::Copy) {
        // No event has yet recorded the newest commits of a card that is being worked on here.
        for card in board.project.claimed(view)? {
            let work = WorkFinder::new(&board.project, view).work(&card);
            if work.is_ok_and(|work| has_commit(&work, commit)) {
                found.retain(|(other, _)| other.id != card.id);
                found.push((card, Relation::Own));
            }
        }
    }
    Ok(found)
}

fn has_commit(work: &Work, commit: &Sha) -> bool {
    work.commits.iter().any(|own| own.sha == *commit)
}

/// The candidates whose events bear out a relation to the commit, which makes the change `print`.
fn related(
    view: &View<'_>,
    candidates: Vec<Card>,
    commit: &Sha,
    print: Option<Fingerprint>,
) -> Result<Vec<(Card, Relation)>> {
    let mut found = Vec::<(Card, _)>::new();
    for card in candidates {
        if found.iter().any(|(earlier, _)| earlier.id == card.id) {
            continue;
        }
        let records = view.events_but_notes(&card.id)?;
        let actions = records.iter().filter(|it| it.applied).map(|it| &it.event.action);
        let closest = actions.filter_map(|action| relation(action, commit, print)).min();
        found.extend(closest.map(|relation| (card, relation)));
    }
    Ok(found)
}

fn relation(action: &Action, commit: &Sha, print: Option<Fingerprint>) -> Option<Relation> {
    match action {
        Action::Observe(seen) if seen.commit == *commit => {
            // After a rewrite, the commit is the landing that was lost.
            let is_undoing = seen.state == State::Reverted && seen.method != Method::Rewrite;
            Some(if is_undoing { Relation::Reverted } else { Relation::Landed })
        }
        Action::Close { commit: Some(named), .. } if named == commit => Some(Relation::Own),
        _ => {
            let work = action.work()?;
            let mut prints = work.commits.iter().filter_map(|it| it.print).chain([work.print]);
            if has_commit(work, commit) {
                Some(Relation::Own)
            } else {
                prints.any(|own| Some(own) == print).then_some(Relation::Copy)
            }
        }
    }
}
