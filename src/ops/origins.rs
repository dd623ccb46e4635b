//! Whether the commits at which a card's notes were written are on the trunk.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::Board;
use crate::audit::Trunk;
use crate::error::{Result, known};
use crate::git::{Oid, oid, sha};
use crate::model::{Card, Sha, State};

type Answers = HashMap<Sha, bool>;

/// Answers that took a walk of more commits than this are kept, for the next walk to stop at.
const LONG_WALK: usize = 64;

/// What held when the trunk was at `tip`.
#[derive(Serialize, Deserialize)]
struct Kept {
    tip: Sha,
    answers: Answers,
}

/// Whether each commit is on the trunk, itself or as part of the card's landed work. Those of which
/// this clone cannot tell are left out.
pub fn on_trunk(
    board: &Board,
    trunk: &Trunk,
    card: &Card,
    mut origins: Vec<Sha>,
) -> Result<Answers> {
    origins.sort();
    origins.dedup();
    let mut answers = Answers::new();
    let has_landed = matches!(card.state, State::Done | State::Landed) && !origins.is_empty();
    if let Some(subject) = card.subject().filter(|_| has_landed)
        && let Some(work) = board.store.read(|view| view.work(subject))?
    {
        let commits = work.commits.into_iter().map(|commit| commit.sha);
        answers.extend(commits.chain([work.head]).chain(work.floor).map(|commit| (commit, true)));
    }
    origins.retain(|origin| !answers.contains_key(origin));
    if origins.is_empty() {
        return Ok(answers);
    }

    let (key, before) = (format!("origins/{}", card.id), board.repo.commits_read());
    let kept = board.store.read(|view| view.note::<Kept>(&key))?.zip(trunk.tip);
    let carried = kept.map(|(kept, tip)| known(carry(board, kept, tip))).transpose()?;
    let mut found = carried.flatten().unwrap_or_default();
    origins.retain(|origin| !found.contains_key(origin));
    found.extend(walk(board, trunk, origins)?);
    if let Some(tip) = trunk.tip.filter(|_| board.repo.commits_read() > before + LONG_WALK) {
        let kept = Kept { tip: sha(tip), answers: found.clone() };
        board.aside(board.store.annotate(|view| view.set_note(&key, Some(&kept))));
    }
    found.extend(answers);
    Ok(found)
}

/// The kept answers as they are at `tip`, unless the trunk has lost commits since.
fn carry(board: &Board, Kept { tip: old, mut answers }: Kept, tip: Oid) -> Result<Answers> {
    if oid(&old) != tip {
        if !board.repo.reaches(tip, oid(&old))? {
            return Ok(Answers::new());
        }
        let gained = board.repo.range(&[tip], &[oid(&old)])?;
        answers.iter_mut().for_each(|(origin, is_on)| *is_on |= gained.contains(oid(origin)));
    }
    Ok(answers)
}

fn walk(board: &Board, trunk: &Trunk, mut origins: Vec<Sha>) -> Result<Answers> {
    origins.retain(|origin| board.repo.commit(oid(origin)).is_ok());
    let tips: Vec<_> = origins.iter().map(oid).collect();
    let Some(off) = known(board.repo.range(&tips, trunk.tip.as_slice()))? else {
        return Ok(Answers::new());
    };
    let is_whole = off.commits.is_empty() || board.repo.cuts()?.is_empty();
    let answers = origins.into_iter().map(|origin| (origin.clone(), !off.contains(oid(&origin))));
    Ok(answers.filter(|&(_, is_on)| is_on || is_whole).collect())
}
