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
    move_old_pins(project)
}

/// Moves the pins of version 0.1.0 to where no push carries them.
fn move_old_pins(project: &Project) -> Result<()> {
    let folder = project.local.old_pins();
    let mut moved = Vec::new();
    for (name, head) in project.repo.list_refs(&folder)? {
        let new_name = name.replacen(&folder, &project.local.pins(), 1);
        project.repo.swap_ref(&new_name, None, head, None)?;
        moved.push(name);
    }
    project.repo.delete_refs(&moved)
}

/// Drops the pins of confirmed cards, apart from those of stranded work.
pub fn prune(project: &Project, store: &Store) -> Result<()> {
    move_old_pins(project)?;
    let prefix = project.local.pins();
    let mut spent = Vec::new();
    for (name, head) in project.repo.list_refs(&prefix)? {
        let Some((id, _)) = name[prefix.len()..].split_once('-') else { continue };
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
