//! Renewing claims that have run out on the board while their holders went on committing.

use crate::attribution::WorkFinder;
use crate::error::{Code, Result, none_if_unknown};
use crate::git::{Oid, oid};
use crate::model::rules::lease::{self, Extension};
use crate::model::{Action, Card, Claim, Time};
use crate::project::Project;
use crate::store::local::cache;
use crate::store::{Store, View};

/// Checks each claim once, when it runs out. A takeover checks again. Says whether any was renewed.
pub fn renew_lapsed(project: &Project, store: &mut Store) -> Result<bool> {
    let now = project.now;
    let lapsed = store.read(|view| {
        let checked = view.cached(&cache::lapses_checked())?.filter(|&checked| checked <= now);
        view.lapsed(checked.unwrap_or_default(), now)
    })?;
    if lapsed.is_empty() {
        return Ok(false);
    }
    let mut has_renewed = false;
    for card in &lapsed {
        has_renewed |= renew_if_earned(project, store, card)?;
    }
    // Without this the next command checks the same claims again.
    let _ = store.change_index(|view| {
        // An earlier attempt that has landed can get its card back, now that nobody has a claim on it.
        view.forget(&cache::attempts_checked())?;
        view.cache(&cache::lapses_checked(), &now)
    });
    Ok(has_renewed)
}

/// Says whether the card's claim had earned a renewal, and got it.
pub fn renew_if_earned(project: &Project, store: &mut Store, card: &Card) -> Result<bool> {
    let extension = store.read(|view| earned_extension(project, view, card))?;
    let renewal = match card.claim.as_ref().zip(extension) {
        None => return Ok(false),
        Some((claim, Extension::Renewal(seen))) => {
            Action::Renew { claim: claim.id.clone(), seen: Some(seen) }
        }
        Some((_, Extension::Sighting(sighting))) => {
            return store.set_sightings(&[(card.id.clone(), Some(sighting))]).map(|()| true);
        }
    };
    match store
        .write(&project.observer()?, |transaction| transaction.push(&card.id, renewal.clone()))
    {
        Err(error) if error.code == Code::WrongState => Ok(false),
        written => written.map(|_| true),
    }
}

/// What a lapsed claim has earned by a commit that nothing recorded.
pub fn earned_extension(
    project: &Project,
    view: &View<'_>,
    card: &Card,
) -> Result<Option<Extension>> {
    let Some(claim) = card.claim.as_ref().filter(|_| card.has_lapsed(project.now)) else {
        return Ok(None);
    };
    let Some((head, fetched)) = newest_commit(project, view, card, claim)? else { return Ok(None) };
    let committed = project.repo.commit(head)?.time;
    Ok(lease::extension(claim, committed, fetched, project.now))
}

/// The claim's newest commit: in this clone if it began here, and otherwise on its pushed branch.
/// The latter comes with the time when it was fetched, if git has logged that.
fn newest_commit(
    project: &Project,
    view: &View<'_>,
    card: &Card,
    claim: &Claim,
) -> Result<Option<(Oid, Option<Time>)>> {
    let Some(trunk) = project.trunk()? else { return Ok(None) };
    if project.local.baseline_of(card).is_some() {
        return Ok(WorkFinder::new(project, view)
            .work(card)
            .ok()
            .map(|work| (oid(&work.head), None)));
    }
    let Some(branch) = &claim.branch else { return Ok(None) };
    let Some((remote, pushed)) = trunk.pushed_to(&project.repo, branch)? else { return Ok(None) };
    let is_on_trunk = match trunk.tip {
        Some(tip) => none_if_unknown(project.repo.reaches(tip, pushed))? == Some(true),
        None => false,
    };
    if is_on_trunk {
        return Ok(None);
    }
    let (_, last_fetch) = project.repo.reflog_end(&format!("refs/remotes/{remote}/{branch}"))?;
    Ok(Some((pushed, last_fetch.map(|entry| entry.at))))
}
