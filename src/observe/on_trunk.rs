//! Whether old commits are on the trunk, without walking back to them each time.

use std::collections::HashMap;

use crate::error::{Result, none_if_unknown};
use crate::git::{Oid, oid, sha};
use crate::model::{Card, Sha, State};
use crate::project::Project;
use crate::project::Trunk;
use crate::store::Store;
use crate::store::local::cache::{self, OnTrunk};

type Answers = HashMap<Sha, bool>;

/// Answers that took a walk of more commits than this are kept, for the next walk to stop at.
const LONG_WALK: usize = 64;

/// As [`commits`], for the origins of a card's notes. A commit of its landed work counts too.
pub fn origins(
    project: &Project,
    store: &mut Store,
    trunk: &Trunk,
    card: &Card,
    mut origins: Vec<Sha>,
) -> Result<Answers> {
    origins.sort();
    origins.dedup();
    let mut answers = Answers::new();
    let has_landed = matches!(card.state, State::Done | State::Landed) && !origins.is_empty();
    if let Some(subject) = card.subject().filter(|_| has_landed)
        && let Some(work) = store.read(|view| view.work(subject))?
    {
        let commits = work.commits.into_iter().map(|commit| commit.sha);
        answers.extend(commits.chain([work.head]).chain(work.floor).map(|commit| (commit, true)));
    }
    origins.retain(|origin| !answers.contains_key(origin));
    answers.extend(commits(project, store, trunk, card.id.as_str(), origins)?);
    Ok(answers)
}

/// Whether each commit is on the trunk. Those of which this clone cannot tell are left out.
/// `asker` names the place where the answers are kept.
pub fn commits(
    project: &Project,
    store: &mut Store,
    trunk: &Trunk,
    asker: &str,
    mut commits: Vec<Sha>,
) -> Result<Answers> {
    if commits.is_empty() {
        return Ok(Answers::new());
    }
    let key = cache::on_trunk(asker);
    let before = project.repo.commits_read();
    let kept = store.read(|view| view.cached(&key))?.zip(trunk.tip);
    let carried = kept.map(|(kept, tip)| none_if_unknown(carry(project, kept, tip))).transpose()?;
    let mut found = carried.flatten().unwrap_or_default();
    found.retain(|commit, _| commits.contains(commit));
    commits.retain(|commit| !found.contains_key(commit));
    found.extend(walk(project, trunk, commits)?);
    if let Some(tip) = trunk.tip.filter(|_| project.repo.commits_read() > before + LONG_WALK) {
        let kept = OnTrunk { tip: sha(tip), answers: found.clone() };
        // Without this the next command walks again.
        let _ = store.change_index(|view| view.cache(&key, &kept));
    }
    Ok(found)
}

/// The kept answers as they are at `tip`, unless the trunk has lost commits since.
fn carry(
    project: &Project,
    OnTrunk { tip: old, mut answers }: OnTrunk,
    tip: Oid,
) -> Result<Answers> {
    if oid(&old) != tip {
        if !project.repo.reaches(tip, oid(&old))? {
            return Ok(Answers::new());
        }
        let gained = project.repo.range(&[tip], &[oid(&old)])?;
        answers.iter_mut().for_each(|(commit, is_on)| *is_on |= gained.contains(oid(commit)));
    }
    Ok(answers)
}

fn walk(project: &Project, trunk: &Trunk, mut commits: Vec<Sha>) -> Result<Answers> {
    commits.retain(|commit| project.repo.commit(oid(commit)).is_ok());
    let tips: Vec<_> = commits.iter().map(oid).collect();
    let Some(off) = none_if_unknown(project.repo.range(&tips, trunk.tip.as_slice()))? else {
        return Ok(Answers::new());
    };
    let is_whole = off.commits.is_empty() || project.repo.cuts()?.is_empty();
    let answers = commits.into_iter().map(|commit| (commit.clone(), !off.contains(oid(&commit))));
    Ok(answers.filter(|&(_, is_on)| is_on || is_whole).collect())
}
