//! Has this branch landed? For any revision, with or without a board.

use serde::Serialize;

use super::Board;
use crate::error::{Result, none_if_unknown};
use crate::git::{Oid, ReflogAction, sha};
use crate::landing::LandingFinder;
use crate::model::Landing;
use crate::model::Presence;
use crate::project::Trunk;

#[derive(Debug, Serialize)]
pub struct Answer {
    pub rev: String,
    #[serde(flatten)]
    pub landing: Landing,
}

/// An answer for each revision, in order; with none, for each local branch but the trunk.
pub fn landed(board: &Board, revisions: &[String], trunk: Option<&str>) -> Result<Vec<Answer>> {
    let repo = &board.project.repo;
    let (tip, name) = match trunk {
        Some(revision) => (repo.commit_named(revision)?, revision.to_owned()),
        None => {
            let missing = || Trunk::missing().hint("name it with --trunk REV");
            let trunk = board.project.trunk()?.ok_or_else(missing)?;
            // A bare clone has the remote's branches as its own.
            let local =
                if repo.workdir().is_none() { repo.branch_tip(&trunk.branch)? } else { None };
            (trunk.tip.or(local).ok_or_else(missing)?, trunk.branch)
        }
    };
    let mut asked = Vec::new();
    for revision in revisions {
        let is_object_name =
            revision.len() >= 7 && revision.bytes().all(|byte| byte.is_ascii_hexdigit());
        match repo.commit_named(revision) {
            Err(error) if !is_object_name => {
                return Err(match board.card(revision) {
                    Ok(card) => {
                        error.hint(format!("for the card, see `git board show {}`", card.id))
                    }
                    Err(_) => error,
                });
            }
            head => asked.push((revision.clone(), head.ok())),
        }
    }
    if revisions.is_empty() {
        let branches = repo
            .list_refs("refs/heads/")?
            .into_iter()
            .map(|(full, head)| (full["refs/heads/".len()..].to_owned(), Some(head)));
        asked.extend(branches.filter(|(branch, _)| *branch != name));
    }
    let heads: Vec<_> = asked.iter().filter_map(|(_, head)| *head).collect();
    let mut findings = LandingFinder::new(repo, tip, board.project.progress())
        .heads(&heads)?
        .into_iter()
        .map(|(_, landing)| landing);
    let mut answers = Vec::new();
    for (rev, head) in asked {
        let landing = match head.and_then(|head| Some((head, findings.next()?))) {
            Some((head, landing)) if is_idle(board, &rev, head, tip, &landing)? => {
                Landing::because(Presence::Absent, "it has no commits of its own")
            }
            Some((_, landing)) => landing,
            None => Landing::unknown(
                crate::model::Doubt::MissingCommits,
                "the commit is not in this clone",
                "git fetch, once its branch is pushed",
            ),
        };
        answers.push(Answer { rev, landing });
    }
    Ok(answers)
}

/// Whether a branch is level with a trunk commit only because nobody committed on it.
/// History cannot tell that from a fast-forward merge; the branch's reflog can.
fn is_idle(board: &Board, branch: &str, head: Oid, tip: Oid, landing: &Landing) -> Result<bool> {
    if landing.verdict == Presence::Absent {
        return Ok(false);
    }
    let log = board.project.repo.reflog(&format!("refs/heads/{branch}"))?.unwrap_or_default();
    let began_here = log.first().is_some_and(
        |first| matches!(first.action(), ReflogAction::Created(from) if !from.ends_with(branch)),
    );
    Ok(began_here
        && log.iter().all(|entry| entry.action() != ReflogAction::Made)
        && (landing.commit == Some(sha(head)) || was_tip(board, tip, head)?))
}

/// Whether `commit` is on the first-parent line of `tip`.
fn was_tip(board: &Board, tip: Oid, commit: Oid) -> Result<bool> {
    let Some(since) = none_if_unknown(board.project.repo.range(&[tip], &[commit]))? else {
        return Ok(false);
    };
    let mut next = Some(tip);
    while let Some(id) = next.filter(|&id| since.contains(id)) {
        next = board.project.repo.commit(id)?.parent();
    }
    Ok(next == Some(commit))
}
