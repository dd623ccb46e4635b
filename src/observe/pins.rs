//! Local refs that keep submitted commits from `git gc`, until their card is confirmed.

use crate::error::Result;
use crate::git::{oid, sha};
use crate::model::{CardId, Sha, State};
use crate::project::Project;
use crate::store::Store;

pub fn pin(project: &Project, card: &CardId, head: &Sha) -> Result<()> {
    if project.repo.commit(oid(head)).is_ok() {
        let name = format!("{}{card}-{}", project.local.pins(), &head.as_str()[..12]);
        project.repo.swap_ref(&name, None, oid(head), None)?;
    }
    Ok(())
}

/// Drops the pins of confirmed cards, apart from those of stranded work.
pub fn prune(project: &Project, store: &Store) -> Result<()> {
    let folder = project.local.pins();
    let mut spent = Vec::new();
    for (name, head) in project.repo.list_refs(&folder)? {
        let Some((id, _)) = name[folder.len()..].split_once('-') else { continue };
        let Ok(id) = CardId::try_from(id.to_owned()) else { continue };
        if let Some(card) = store.read(|view| view.card(&id))?
            && card.state == State::Done
            && card.stranded.iter().all(|work| work.head != sha(head))
        {
            spent.push(name);
        }
    }
    project.repo.delete_refs(&spent)
}
