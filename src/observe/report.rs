//! What the observer did, for a command to tell.

use serde::Serialize;

use crate::error::Error;
use crate::model::rules::confirmation::Lack;
use crate::model::{CardId, CurrentCard, Flag, Observation};

/// A card that an audit moved.
#[derive(Clone, Debug, Serialize)]
pub struct Moved {
    pub card: CurrentCard,
    /// The cards that no longer wait for anything.
    pub unblocked: Vec<CurrentCard>,
    /// The new observation, which may be of one delivery of several.
    #[serde(skip)]
    pub seen: Observation,
    /// Why it is `landed` and not `done`.
    #[serde(skip)]
    pub lack: Option<Lack>,
}

/// Something that the observer did or met, other than moving or flagging a card.
#[derive(Debug)]
pub enum Remark {
    /// A plan closed these cards, or with `reopened` opened them again.
    Plan {
        cards: Vec<CardId>,
        reopened: bool,
        reason: String,
    },
    Warning(Error),
}

#[derive(Debug, Default, Serialize)]
pub struct Report {
    pub moved: Vec<Moved>,
    /// Cards that this audit found something wrong with, or could not tell about.
    pub flags: Vec<Flag>,
    /// How many cards' work it looked for.
    pub examined: usize,
    /// How many of them were confirmed before, and history bears that out.
    pub verified: usize,
    #[serde(skip)]
    pub remarks: Vec<Remark>,
    /// A claim was renewed, which other clones should hear of before they take the card over.
    #[serde(skip)]
    pub has_renewed: bool,
}
