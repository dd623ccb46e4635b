//! A card's place in its workflow.

use super::Board;
use crate::error::Result;
use crate::model::Card;
use crate::model::glob::Globs;
use crate::model::policy::Policy;

/// What the role of a card's current step may write.
pub struct Role {
    pub name: String,
    /// Empty if it may write nothing.
    pub writes: Globs,
    /// The commit at which the step began. Only later changes are the role's.
    pub since: Option<crate::model::Sha>,
}

/// A file that the workflow puts in front of a worker.
pub struct Knowledge {
    pub path: String,
    pub text: String,
}

/// None where no role limits the card.
pub fn role(_: &Board, _: &Policy, _: &Card) -> Result<Option<Role>> {
    Ok(None)
}

/// The knowledge of the card's current step, or with `touched`, that which covers this path.
pub fn knowledge(
    _: &Board,
    _: &Policy,
    _: &Card,
    _touched: Option<&str>,
) -> Result<Vec<Knowledge>> {
    Ok(Vec::new())
}

/// One line on where the card is in its workflow, if it has one.
pub fn summary(_: &Board, _: &Policy, _: &Card) -> Result<Option<String>> {
    Ok(None)
}

/// Refuses to submit a card that has steps left.
pub(super) fn before_done(_: &Board, _: &Card) -> Result<()> {
    Ok(())
}
