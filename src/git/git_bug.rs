//! Reading the commits in which git-bug stores its issues.

use super::{Oid, Repo};
use crate::error::{Context, Result};
use crate::model::limits;

/// One commit of a git-bug entity.
pub struct GitBugPack {
    /// Its edit clock, by which packs replay.
    pub clock: u64,
    pub content: Vec<u8>,
}

impl Repo {
    /// The blob called `name` in each commit up to `tip`, by edit clock and otherwise parents
    /// first.
    pub fn packs(&self, tip: Oid, name: &str) -> Result<Vec<GitBugPack>> {
        let mut packs = Vec::new();
        let mut todo = vec![tip];
        let mut seen = super::OidSet::default();
        while let Some(id) = todo.pop() {
            if !seen.insert(id) {
                continue;
            }
            todo.extend(self.parents_and_message(id)?.0);
            let files = self.diff(None, id)?;
            let clock = files.iter().find_map(|file| {
                let digits = file.path.as_bytes().strip_prefix(b"edit-clock-")?;
                str::from_utf8(digits).ok()?.parse().ok()
            });
            let found = files.iter().find(|file| file.path == *name);
            if let Some(entry) = found.and_then(|file| file.after) {
                if self.size(entry.id)? > limits::RECORD as u64 {
                    return Err(limits::too_large("record", limits::RECORD));
                }
                packs.push(GitBugPack { clock: clock.unwrap_or(0), content: self.blob(entry.id)? });
            }
        }
        packs.reverse();
        packs.sort_by_key(|pack| pack.clock);
        Ok(packs)
    }
}

/// The hexadecimal SHA-256 by which git-bug names an operation.
pub fn sha256(bytes: &[u8]) -> Result<String> {
    let mut hasher = gix::hash::hasher(gix::hash::Kind::Sha256);
    hasher.update(bytes);
    let hash = hasher.try_finalize().map_err(|cause| std::io::Error::other(cause.to_string()));
    Ok(hash.cannot("hash an operation")?.to_string())
}
