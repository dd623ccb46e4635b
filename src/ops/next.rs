//! Gathering the facts for "who must act next?".

use serde::Serialize;

use super::Board;
use crate::error::Result;
use crate::git::{Oid, oid, sha};
use crate::landing::{LandingFinder, Question};
use crate::model::rules::confirmation::Lack;
use crate::model::rules::next::{self, Concern, Facts, Next, Who};
use crate::model::{Action, Card, CardId, CurrentCard, Flag, Presence, State, summary};
use crate::observe::{confirmation, on_trunk};

/// A card that needs somebody, and why.
#[derive(Debug, Serialize)]
pub struct Attention {
    #[serde(serialize_with = "summary::one")]
    pub card: CurrentCard,
    #[serde(flatten)]
    pub concern: Concern,
    pub who: Who,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub flag: Option<Flag>,
    /// Why it is `landed` and not `done`.
    #[serde(skip)]
    pub lack: Option<Lack>,
    /// How the last try failed, for a card that is out of tries.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_error: Option<String>,
}

pub fn next(board: &Board, card: &Card, is_unpushed: bool, lack: Option<&Lack>) -> Next {
    // Bare `git board` says so if the policy cannot be read, and nothing is confirmed meanwhile.
    let review_required = next::is_unreviewed(card)
        && board.project.policy().is_ok_and(|policy| policy.review.required);
    next::of(
        card,
        Facts { flag: board.store.flags().of(card), is_unpushed, review_required, lack },
        board.now(),
    )
}

pub fn attention(board: &Board, card: Card, is_unpushed: bool) -> Result<Option<Attention>> {
    let lack = if card.state == State::Landed { lack(board, &card)? } else { None };
    let Next { who, concern: Some(concern) } = next(board, &card, is_unpushed, lack.as_ref())
    else {
        return Ok(None);
    };
    let flag = board.store.flags().of(&card).filter(|_| concern == Concern::Flagged).cloned();
    let last_error = if concern == Concern::Exhausted { last_error(board, &card)? } else { None };
    Ok(Some(Attention { card: card.at(board.now()), concern, who, flag, lack, last_error }))
}

/// None if the last try ended without a word, as when its claim ran out.
fn last_error(board: &Board, card: &Card) -> Result<Option<String>> {
    let records = board.store.read(|view| view.events_but_notes(&card.id))?;
    let latest = records.into_iter().find(|record| record.event.id == card.stamp);
    Ok(match latest.map(|record| record.event.action) {
        Some(Action::Release { failed: true, reason, .. }) => reason,
        _ => None,
    })
}

/// What a submitted or landed card needs, besides being on the trunk, to be `done`.
pub fn lack(board: &Board, card: &Card) -> Result<Option<Lack>> {
    board.store.read(|view| confirmation::lack(&board.project, view, card))
}

/// Of `cards`, the submitted ones that only the local trunk has, each with its landing there.
pub fn unpushed(board: &mut Board, cards: &[Card]) -> Result<Vec<(CardId, Oid)>> {
    let Board { project, store, .. } = board;
    let cards: Vec<_> = cards
        .iter()
        .filter(|card| card.state == State::Submitted && card.present_target().is_none())
        .collect();
    let Some(trunk) = project.trunk()?.filter(|trunk| trunk.remote.is_some() && !cards.is_empty())
    else {
        return Ok(Vec::new());
    };
    let Some(local) =
        project.repo.branch_tip(&trunk.branch)?.filter(|&local| Some(local) != trunk.tip)
    else {
        return Ok(Vec::new());
    };
    // Where all work is done in worktrees, the local trunk falls far behind.
    if on_trunk::commits(project, store, &trunk, "local", vec![sha(local)])?
        .into_values()
        .any(|is_on| is_on)
    {
        return Ok(Vec::new());
    }
    let mut works = Vec::new();
    for card in cards {
        if let Some(subject) = card.subject()
            && let Some(work) = store.read(|view| view.work(subject))?
            && project.repo.commit(oid(&work.head)).is_ok()
        {
            works.push((card, work));
        }
    }
    let questions: Vec<_> =
        works.iter().map(|(card, work)| Question { work, since: card.created }).collect();
    let answers = LandingFinder::new(&project.repo, local, project.progress()).works(&questions)?;
    let landed = works.iter().zip(answers).filter(|(_, found)| found.verdict == Presence::Landed);
    Ok(landed
        .filter_map(|((card, _), found)| Some((card.id.clone(), oid(&found.commit?))))
        .collect())
}

pub fn is_unpushed(board: &mut Board, card: &Card) -> Result<bool> {
    Ok(!unpushed(board, std::slice::from_ref(card))?.is_empty())
}
