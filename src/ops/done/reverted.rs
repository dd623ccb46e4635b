//! Refusing work whose merge would leave the card's reverted commits undone.

use std::collections::HashSet;

use crate::error::{Code, Error, Result, none_if_unknown};
use crate::git::oid;
use crate::model::{Action, Card, Method, State, Work};
use crate::ops::Board;
use crate::project::Trunk;

/// Git never merges a commit twice. So if a card's branch goes on from commits that were merged and
/// then reverted, it has their content and its merge will not.
pub fn check_restored(board: &Board, trunk: &Trunk, card: &Card, work: &Work) -> Result<()> {
    let Some(tip) = trunk.tip else { return Ok(()) };
    let reaches = |from, to| none_if_unknown(board.project.repo.reaches(from, to));
    let head = oid(&work.head);
    let mut subjects = HashSet::new();
    for record in board.store.read(|view| view.events_but_notes(&card.id))? {
        if let Action::Observe(seen) = record.event.action
            && record.applied
            && subjects.insert(seen.subject.clone())
            && (seen.state, seen.method) == (State::Reverted, Method::Revert)
            && let Some(old) = board.store.read(|view| view.work(&seen.subject))?
            && reaches(head, oid(&old.head))? == Some(true)
            && reaches(tip, oid(&old.head))? == Some(true)
            && reaches(head, oid(&seen.commit))? == Some(false)
        {
            let revert = seen.commit.short();
            let message = format!(
                "{revert} reverted this branch's earlier commits, and a merge would not bring them back"
            );
            let hint = format!(
                "run `git merge {}`, then `git revert {revert}` to have them again",
                trunk.name()
            );
            return Err(Error::new(Code::StaleBase, message).hint(hint));
        }
    }
    Ok(())
}
