//! Finding the work that `done` is to submit.

use crate::attribution::WorkFinder;
use crate::error::{Code, Error, Result, none_if_unknown};
use crate::git::{Repo, WorktreeStatus, oid};
use crate::landing::{LandingFinder, Question};
use crate::model::rules::{old_work, state};
use crate::model::text::some_of;
use crate::model::{Action, Card, Presence, Sha, State, Time, Work};
use crate::ops::Board;
use crate::ops::refusals::{self, wrong_state};
use crate::project::Trunk;

pub struct Found {
    pub work: Work,
    /// It is this worktree's work, so what is uncommitted here matters.
    pub is_local: bool,
}

/// The card's own commits, or those that `revisions` name.
pub fn work(board: &Board, trunk: &Trunk, card: &Card, revisions: &[String]) -> Result<Found> {
    let project = &board.project;
    let is_told = !revisions.is_empty();
    let landed = match card.subject() {
        Some(subject) if card.state == State::Landed && !is_told => {
            board.store.read(|view| view.work(subject))?
        }
        _ => None,
    };
    let names_edited_copy = names_edited_copy(board, card, revisions);
    match (state::at(card, project.now), &landed) {
        _ if project.has_claimed(card) || names_edited_copy => {}
        (_, Some(landed)) => return Ok(Found { work: landed.clone(), is_local: false }),
        (State::Open | State::Held | State::Landed, _) if is_told => {}
        (State::Started | State::Submitted, _) => return Err(refusals::claimed(project, card)),
        _ => return Err(wrong_state(card)),
    }
    let found = board.store.read(|view| {
        let finder = WorkFinder::new(project, view, trunk);
        if is_told { finder.named_work(card, revisions) } else { finder.work(card) }
    });
    match found.or_else(|error| landed.ok_or(error)) {
        Ok(work) => Ok(Found { work, is_local: !names_edited_copy }),
        Err(error) => Err(explain_absence(board, card, error)?),
    }
}

/// Whether the one revision ends at the trunk commit that this clone has flagged as the card's work with
/// edits. Anybody may settle that, since the card's worker may be long gone.
fn names_edited_copy(board: &Board, card: &Card, revisions: &[String]) -> bool {
    let likely = board.store.flags().of(card).and_then(|flag| flag.landing.likely.as_ref());
    match (revisions, likely) {
        ([revision], Some(likely)) => {
            let newest = revision.rsplit_once("..").map_or(revision.as_str(), |(_, end)| end);
            board.project.repo.resolve(newest) == Some(oid(likely))
        }
        _ => false,
    }
}

/// Adds the likeliest cause to the refusal of a card in which no work was found.
fn explain_absence(board: &Board, card: &Card, error: Error) -> Result<Error> {
    let status = board.project.repo.status()?;
    check_committed(&board.project.repo, &status)?;
    let untracked = status.untracked();
    Ok(if error.code != Code::NoWork {
        error
    } else if !untracked.is_empty() {
        Error { message: format!("{error}; untracked: {}", some_of(untracked)), ..error }
    } else if let Some(hint) = board.store.read(|view| refusals::only_parts(view, card))? {
        error.hint(hint)
    } else {
        error
    })
}

pub fn check_committed(repo: &Repo, status: &WorktreeStatus) -> Result<()> {
    let changed = repo.changes_to_commit(status)?;
    if changed.is_empty() {
        return Ok(());
    }
    Err(Error::new(Code::Uncommitted, format!("uncommitted changes to {}", some_of(changed)))
        .hint("commit or stash them, then run `git board done` again"))
}

/// The trunk commit that brought the work, if the trunk had that before the card existed.
pub fn landing_before_card(
    board: &Board,
    trunk: &Trunk,
    card: &Card,
    work: &Work,
) -> Result<Option<Sha>> {
    let repo = &board.project.repo;
    let Some(tip) = trunk.tip else { return Ok(None) };
    let question = Question { work, since: Time(0) };
    let found = LandingFinder::new(repo, tip, board.project.progress()).works(&[question])?.pop();
    let landing = match found {
        Some(found) if found.verdict == Presence::Landed => found.commit,
        // A shallow or partial clone may see no more than that the trunk has the commit.
        Some(found)
            if found.verdict == Presence::Unknown
                && none_if_unknown(repo.reaches(tip, oid(&work.head)))? == Some(true) =>
        {
            Some(work.head.clone())
        }
        _ => None,
    };
    let Some(landing) = landing else { return Ok(None) };
    let created = board
        .store
        .read(|view| view.events_but_notes(&card.id))?
        .into_iter()
        .rfind(|record| record.applied);
    let Some(created) = created.map(|record| record.event) else { return Ok(None) };
    let had_landing = |commit: Option<&Sha>| match commit {
        Some(commit) => none_if_unknown(repo.reaches(oid(commit), oid(&landing))),
        None => Ok(None),
    };
    let trunk_then =
        if let Action::Create(draft) = &created.action { draft.trunk.as_ref() } else { None };
    let facts = old_work::Facts {
        card_created: card.created,
        committed: repo.commit(oid(&landing))?.time,
        on_trunk_then: had_landing(trunk_then)?,
        checked_out_then: had_landing(created.origin.as_ref())? == Some(true),
    };
    Ok(old_work::predates_card(facts).then_some(landing))
}
