//! What a brief says of where a card came from: its parents, and its plan.

use crate::error::Result;
use crate::model::text::one_line;
use crate::model::{Card, RepoPath, Source, plan};
use crate::ops::Board;

/// Parents beyond this many are left out.
const PARENTS: usize = 5;
/// Bytes in a plan that is read at all.
const PLAN_LIMIT: u64 = 1024 * 1024;

/// A line for each of the card's parents, nearest first.
pub(super) fn parents(board: &Board, card: &Card) -> Result<Vec<String>> {
    let is_from_forge = |card: &Card| card.source.as_ref().is_some_and(Source::is_forge);
    let mut lines = Vec::new();
    let mut next = card.parent.clone();
    while let Some(id) = next.filter(|id| lines.len() < PARENTS && *id != card.id) {
        let Some(parent) = board.store.read(|view| view.card(&id))? else { break };
        let separator = if parent.body.is_empty() { "" } else { ": " };
        // Strangers wrote it, and whoever chose this card did not choose their words.
        lines.push(if is_from_forge(&parent) && !is_from_forge(card) {
            format!("Part of {id}, an issue from a forge")
        } else {
            one_line(&format!("Part of {id}, {}{separator}{}", parent.title, parent.body))
        });
        next = parent.parent;
    }
    Ok(lines)
}

/// The prose of the plan that the card came from, without its items, which are other cards.
pub(super) fn plan(board: &Board, card: &Card) -> Result<Option<String>> {
    let Some(path) = card.source.as_ref().and_then(Source::plan_path) else { return Ok(None) };
    let text = plan_text(board, &RepoPath::from(path))?.unwrap_or_default();
    let prose = plan::prose(&text);
    Ok(Some(format!("From the plan {path}:\n{}", prose.join("\n"))))
}

/// The plan as the trunk has it, or else as it is committed here.
fn plan_text(board: &Board, path: &RepoPath) -> Result<Option<String>> {
    let repo = &board.project.repo;
    for commit in [board.project.trunk_tip()?, repo.head()?.commit].into_iter().flatten() {
        if let Some(file) = repo.entry(commit, path)?.filter(|entry| entry.is_file())
            && repo.size(file.id)? <= PLAN_LIMIT
        {
            let bytes = repo.blob(file.id)?;
            return Ok(Some(encoding_rs::UTF_8.decode(&bytes).0.into_owned()));
        }
    }
    Ok(None)
}
