//! The files that a step puts in front of a worker.

use super::CurrentStep;
use crate::error::{Code, Error, Result};
use crate::model::policy::{FILE, Policy};
use crate::model::text::head;
use crate::model::{Card, RepoPath};
use crate::ops::{Board, Notice};

/// Bytes of one file that are shown.
const SHOWN: usize = 8 * 1024;
/// Bytes in a file that is read at all.
const LIMIT: u64 = 1024 * 1024;

/// A file that the workflow puts in front of a worker.
#[derive(Debug, serde::Serialize)]
pub struct Knowledge {
    pub path: RepoPath,
    pub text: String,
}

/// The knowledge of the card's current step, or with `touched`, that which covers this path.
pub fn knowledge(
    board: &Board,
    policy: &Policy,
    card: &Card,
    touched: Option<&RepoPath>,
) -> Result<Vec<Knowledge>> {
    let Some(current) = CurrentStep::find(policy, card)? else { return Ok(Vec::new()) };
    let Some(step) = current.step() else { return Ok(Vec::new()) };
    let paths: Vec<_> = match touched {
        None => step.knowledge.iter().collect(),
        Some(touched) => {
            let covering = step.knowledge_for.iter().filter(|(_, paths)| paths.matches(touched));
            covering.map(|(path, _)| path).collect()
        }
    };
    let mut found = Vec::new();
    for path in paths {
        let path = RepoPath::from(path.trim_start_matches("./"));
        if let Some(text) = read(board, &current, &path)? {
            found.push(Knowledge { path, text });
        } else {
            let message = format!("step {} shows {path}, which is not a committed file", step.name);
            let hint = format!("commit it, or correct {FILE}");
            board.notify(Notice::Warning(Error::new(Code::Policy, message).hint(hint)));
        }
    }
    Ok(found)
}

/// Reads the trunk's version first, so that a worker cannot rewrite its own instructions. A file
/// that a step produces is the card's own, and for that HEAD's version comes first.
fn read(board: &Board, current: &CurrentStep<'_>, path: &RepoPath) -> Result<Option<String>> {
    let repo = &board.project.repo;
    let mut commits = [board.project.trunk()?.and_then(|trunk| trunk.tip), repo.head()?.commit];
    if current.workflow.steps.iter().any(|step| step.produces.matches(path)) {
        commits.reverse();
    }
    for commit in commits.into_iter().flatten() {
        let Some(file) = repo.entry(commit, path)?.filter(|entry| entry.is_file()) else {
            continue;
        };
        let bytes = if repo.size(file.id)? > LIMIT { None } else { Some(repo.blob(file.id)?) };
        let text = String::from_utf8_lossy(bytes.as_deref().unwrap_or_default());
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let shown = head(&text, SHOWN).trim_end();
        if bytes.is_none() || text.len() > SHOWN {
            return Ok(Some(format!("{shown}\n[The rest is in {path}.]")));
        }
        return Ok(Some(shown.to_owned()));
    }
    Ok(None)
}
