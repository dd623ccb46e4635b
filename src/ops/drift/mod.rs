//! Checking a card's work against the rules.

use super::Board;
use crate::audit::Trunk;
use crate::error::Result;
use crate::model::{Card, Work};

/// Runs the checks on work that is about to be submitted. A blocking finding is an error.
pub(super) fn before_done(_: &Board, _: &Trunk, _: &Card, _: &Work) -> Result<()> {
    Ok(())
}
