//! One card as the views show it.

use crate::error::Result;
use crate::model::text::words;
use crate::model::{Action, Card, CardId, CurrentCard, Stage, State, Time};
use crate::ops::drift::Recheck;
use crate::ops::show::{Story, show};
use crate::ops::{Attention, Board, next};
use crate::store::View;

words! {
    /// What another card is to this one. The words are the labels of a card's details.
    Relation {
        Parent = "Parent",
        After = "After",
        Blocks = "Blocks",
        Child = "Children",
        Related = "Related",
        FoundIn = "Found in",
        Repeats = "Repeats",
    }
}

/// A card's story, in which each finding says whether it still holds, and what surrounds the card.
#[derive(Debug)]
pub struct CardView {
    pub story: Story,
    /// Why it is in the inbox.
    pub attention: Option<Attention>,
    /// Only the relations that it has.
    pub relatives: Vec<(Relation, Vec<CurrentCard>)>,
}

/// The card alone.
pub fn card(board: &Board, id: &str) -> Result<CurrentCard> {
    Ok(board.card(id)?.at(board.now()))
}

/// A card with its last `limit` events.
pub fn card_view(board: &mut Board, id: &str, limit: Option<usize>) -> Result<CardView> {
    let mut story = show(board, Some(id), limit)?;
    let card = story.card.clone().into_stored();
    if story.events.iter().any(|entry| matches!(entry.record.event.action, Action::Finding(_))) {
        let recheck = Recheck::of(board, &card)?;
        for entry in &mut story.events {
            if let Action::Finding(finding) = &entry.record.event.action {
                entry.finding = recheck.state(finding);
            }
        }
    }
    let relatives = board.store.read(|view| relatives(view, &card, board.now()))?;
    let attention = next::attention(board, card, story.unpushed)?;
    Ok(CardView { story, attention, relatives })
}

fn relatives(view: &View<'_>, card: &Card, now: Time) -> Result<Vec<(Relation, Vec<CurrentCard>)>> {
    let load = |ids: &[CardId]| -> Result<Vec<Card>> {
        ids.iter().filter_map(|id| view.card(id).transpose()).collect()
    };
    let children: Vec<_> = view.parts(&card.id)?.into_iter().map(|(id, _)| id).collect();
    let all = [
        (Relation::Parent, load(card.parent.as_slice())?),
        (Relation::After, load(&card.after)?),
        (Relation::Blocks, view.dependents(&card.id)?),
        (Relation::Child, load(&children)?),
        (Relation::Related, load(&card.related)?),
        (Relation::FoundIn, load(&card.discovered_from)?),
        (Relation::Repeats, load(&card.duplicate_of)?),
    ];
    let at_now = |cards: Vec<Card>| cards.into_iter().map(|card| card.at(now)).collect();
    let present = all.into_iter().filter(|(_, cards)| !cards.is_empty());
    Ok(present.map(|(relation, cards)| (relation, at_now(cards))).collect())
}

/// A gate whose latest run on an unfinished card failed, unless the card was submitted after that.
pub(super) fn failed_gate(view: &View<'_>, card: &Card) -> Result<Option<String>> {
    let has_been_worked_on = card.claim.is_some() || card.attempt.is_some();
    if !has_been_worked_on || !matches!(card.state, State::Open | State::Started | State::Submitted)
    {
        return Ok(None);
    }
    let mut passed = Vec::new();
    for record in view.events_but_notes(&card.id)?.into_iter().filter(|record| record.applied) {
        match record.event.action {
            Action::Submit(submit) if submit.follows.is_none() => break,
            Action::Evidence(run) if run.judges_its_tree() && run.stage != Stage::Trunk => {
                let Some(gate) = run.gate.clone() else { continue };
                if run.passed {
                    passed.push(gate);
                } else if !passed.contains(&gate) {
                    return Ok(Some(gate));
                }
            }
            _ => {}
        }
    }
    Ok(None)
}
