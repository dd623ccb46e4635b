//! Local refs that keep submitted commits from `git gc`, until their card is confirmed.

use crate::error::Result;
use crate::git::{Repo, oid, sha};
use crate::model::{CardId, Sha, State};
use crate::store::Store;

fn folder(store: &Store) -> String {
    format!("refs/board-pins/{}/", store.name())
}

pub fn pin(repo: &Repo, store: &Store, card: &CardId, head: &Sha) -> Result<()> {
    if repo.commit(oid(head)).is_ok() {
        repo.swap_ref(
            &format!("{}{card}-{}", folder(store), &head.as_str()[..12]),
            None,
            oid(head),
            None,
        )?;
    }
    Ok(())
}

/// Drops the pins of confirmed cards, apart from those of stranded work.
pub fn prune(repo: &Repo, store: &Store) -> Result<()> {
    let folder = folder(store);
    let pins = repo.list_refs(&folder)?;
    let spent = store.read(|view| {
        let mut spent = Vec::new();
        for (name, head) in &pins {
            let id = name[folder.len()..]
                .split('-')
                .next()
                .and_then(|id| CardId::try_from(id.to_owned()).ok());
            let card = id.map(|id| view.card(&id)).transpose()?.flatten();
            if card.is_some_and(|card| {
                card.state == State::Done
                    && card.stranded.iter().all(|work| work.head != sha(*head))
            }) {
                spent.push(name.clone());
            }
        }
        Ok(spent)
    })?;
    repo.delete_refs(&spent)
}
