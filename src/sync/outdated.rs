//! This clone's copies of remotes' boards, after a redaction.

use super::link::Link;
use crate::error::Result;
use crate::project::{Project, TRACKING};
use crate::store::Store;

/// Deletes the tracking refs that keep an earlier epoch's commits alive, and returns their remotes.
///
/// That of `link` stays, since the next push replaces exactly the commit that it names.
pub fn drop_outdated_copies(
    project: &Project,
    store: &Store,
    link: Option<&Link>,
) -> Result<Vec<String>> {
    let repo = &project.repo;
    let suffix = format!("/{}", project.local.name());
    let mut remotes = Vec::new();
    for (name, tip) in repo.list_refs(TRACKING)? {
        let Some(folder) = name[TRACKING.len()..].strip_suffix(&suffix) else { continue };
        // It has a reflog only with `core.logAllRefUpdates=always`.
        let _ = repo.clear_reflog(&name);
        if store.has_commit(tip)? {
            continue;
        }
        match link.filter(|link| link.tracking == name) {
            Some(link) => remotes.push(link.remote.clone()),
            None => {
                remotes.push(folder.to_owned());
                repo.delete_refs(&[name])?;
            }
        }
    }
    Ok(remotes)
}
