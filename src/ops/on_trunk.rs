//! Whether old commits are on the trunk, without walking back to them each time.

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

/// As [`commits`], for the origins of a card's notes. A commit of its landed work counts too.
pub fn origins(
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
    answers.extend(commits(board, trunk, card.id.as_str(), origins)?);
    Ok(answers)
}

/// Whether each commit is on the trunk. Those of which this clone cannot tell are left out.
/// `asker` names the place where the answers are kept.
pub fn commits(
    board: &Board,
    trunk: &Trunk,
    asker: &str,
    mut commits: Vec<Sha>,
) -> Result<Answers> {
    if commits.is_empty() {
        return Ok(Answers::new());
    }
    let (key, before) = (format!("on-trunk/{asker}"), board.repo.commits_read());
    let kept = board.store.read(|view| view.note::<Kept>(&key))?.zip(trunk.tip);
    let carried = kept.map(|(kept, tip)| known(carry(board, kept, tip))).transpose()?;
    let mut found = carried.flatten().unwrap_or_default();
    found.retain(|commit, _| commits.contains(commit));
    commits.retain(|commit| !found.contains_key(commit));
    found.extend(walk(board, trunk, commits)?);
    if let Some(tip) = trunk.tip.filter(|_| board.repo.commits_read() > before + LONG_WALK) {
        let kept = Kept { tip: sha(tip), answers: found.clone() };
        board.aside(board.store.annotate(|view| view.set_note(&key, Some(&kept))));
    }
    Ok(found)
}

/// The kept answers as they are at `tip`, unless the trunk has lost commits since.
fn carry(board: &Board, Kept { tip: old, mut answers }: Kept, tip: Oid) -> Result<Answers> {
    if oid(&old) != tip {
        if !board.repo.reaches(tip, oid(&old))? {
            return Ok(Answers::new());
        }
        let gained = board.repo.range(&[tip], &[oid(&old)])?;
        answers.iter_mut().for_each(|(commit, is_on)| *is_on |= gained.contains(oid(commit)));
    }
    Ok(answers)
}

fn walk(board: &Board, trunk: &Trunk, mut commits: Vec<Sha>) -> Result<Answers> {
    commits.retain(|commit| board.repo.commit(oid(commit)).is_ok());
    let tips: Vec<_> = commits.iter().map(oid).collect();
    let Some(off) = known(board.repo.range(&tips, trunk.tip.as_slice()))? else {
        return Ok(Answers::new());
    };
    let is_whole = off.commits.is_empty() || board.repo.cuts()?.is_empty();
    let answers = commits.into_iter().map(|commit| (commit.clone(), !off.contains(oid(&commit))));
    Ok(answers.filter(|&(_, is_on)| is_on || is_whole).collect())
}
