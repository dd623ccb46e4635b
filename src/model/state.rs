//! The states of a card.

use super::text::words;

words! {
    /// The state of a card. Lists follow this order: what needs attention first, finished last.
    State {
        Reverted = "reverted",
        Landed = "landed",
        Started = "started",
        Submitted = "submitted",
        Open = "open",
        Held = "held",
        Done = "done",
        Closed = "closed",
        Dropped = "dropped",
    }
}

impl State {
    /// "started by ana", or the state alone where nobody is working on the card.
    pub fn in_words(self, owner: Option<&str>) -> String {
        match (self, owner) {
            (Self::Started | Self::Submitted, Some(owner)) => format!("{self} by {owner}"),
            _ => self.to_string(),
        }
    }
    /// Nothing more will happen unless somebody reopens the card or reverts its work.
    pub fn is_finished(self) -> bool {
        matches!(self, Self::Done | Self::Closed | Self::Dropped)
    }

    /// Cards that wait for this one may go ahead.
    pub fn unblocks(self) -> bool {
        matches!(self, Self::Done | Self::Closed)
    }

    /// The card still has its claim, whose holder can add work and submit it.
    pub fn is_claimed(self) -> bool {
        matches!(self, Self::Started | Self::Submitted | Self::Landed | Self::Reverted)
    }
}
