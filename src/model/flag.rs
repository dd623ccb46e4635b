//! What one clone has noticed about a card without changing its state.

use serde::{Deserialize, Serialize};

use super::text::words;
use super::{Card, CardId, EventId, Landing};

words! {
    FlagKind {
        /// History, the evidence or a review does not bear out the card's confirmation.
        Disputed = "disputed",
        /// Only some of the work is on the trunk.
        Partial = "partial",
        /// The head was merged without its change.
        Discarded = "discarded",
        /// A trunk commit looks like the work with edits. Likeness confirms nothing.
        Edited = "edited",
        /// The work has landed or been undone, and this clone could not write that to the board.
        Unrecorded = "unrecorded",
        CannotTell = "cannot_tell",
    }
}

/// Something that this clone's audit noticed about a card.
///
/// A flag is not an event, since it depends on what this clone has fetched. Each clone works out
/// its own flags and keeps them in a local file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Flag {
    pub card: CardId,
    pub title: String,
    pub kind: FlagKind,
    #[serde(flatten)]
    pub landing: Landing,
    /// The event that had set the card's state. The flag lapses when another one sets it.
    pub stamp: EventId,
}

impl Flag {
    pub fn holds_for(&self, card: &Card) -> bool {
        self.card == card.id && self.stamp == card.stamp
    }

    /// Whether the answer could change while the trunk stays where it is, as after a fetch.
    pub fn is_open_question(&self) -> bool {
        !matches!(self.kind, FlagKind::Partial | FlagKind::Discarded)
    }

    /// Whether somebody should look. That a card's branch has not been fetched is the usual case.
    pub fn needs_attention(&self) -> bool {
        self.kind != FlagKind::CannotTell || self.landing.lacks_history()
    }
}
