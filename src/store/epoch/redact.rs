//! Writing the next epoch.

use super::commit::rewrite;

use crate::error::{Code, Error, Result};
use crate::git::{Oid, Repo};
use crate::model::message::{self, Trailers};
use crate::model::secrets::Masker;
use crate::model::{Action, Event, EventId};

use crate::store::log::fold_order_until;
use crate::store::transaction::Author;

/// Ids in one `redact` event, to keep it under the size limit.
const IDS_PER_EVENT: usize = 20_000;

/// What to blank.
#[derive(Clone, Debug, Default)]
pub struct Redaction {
    /// Wherever they occur in users' text or in output.
    pub secrets: Masker,
    /// All the text and output of these events.
    pub events: Vec<EventId>,
}

/// A log as the next epoch, to which nothing refers yet.
pub struct NextEpoch {
    /// The tip of the log that it is a copy of.
    pub original: Oid,
    pub tip: Oid,
    /// The events that changed. A malformed line has no id to list.
    pub changed: Vec<EventId>,
}

/// Returns `None` if there is nothing to blank. Fails if a secret would remain.
pub fn redact(
    repo: &Repo,

    author: &Author,
    original: Oid,
    mut trailers: Trailers,
    Redaction { secrets, events: whole }: &Redaction,
) -> Result<Option<NextEpoch>> {
    let commits = fold_order_until(repo, original, |_| Ok(false))?;
    let mut changed = Vec::new();
    let mut listed = Listed::default();
    let blanked = rewrite(repo, &commits, |commit| {
        commit.blank_the_rest(repo, secrets)?;
        if commit.has_escaped(secrets) {
            return Err(cannot_blank(&format!("commit {}", commit.id)));
        }
        for event in &mut commit.events {
            let before = event.clone();
            event.blank(repo, secrets)?;
            if *event != before {
                listed.by_text.push(event.id.clone());
            }
            if whole.contains(&event.id) {
                event.blank_whole(repo)?;
                listed.whole.extend((*event != before).then(|| event.id.clone()));
            }
            if event.has_any(secrets) {
                return Err(cannot_blank(&format!("event {}", event.id)));
            }
            if *event != before {
                changed.push(event.id.clone());
            }
        }
        Ok(())
    })?;
    let Some(blanked) = blanked else { return Ok(None) };
    trailers.epoch = trailers.epoch.saturating_add(1);
    let tip = append_redact_events(repo, author, blanked, &listed, trailers)?;
    Ok(Some(NextEpoch { original, tip, changed }))
}

/// The events that a redaction changed. One that lost a text and then all the rest is in both lists,
/// which tells other clones that it had a secret.
#[derive(Default)]
pub struct Listed {
    pub by_text: Vec<EventId>,
    pub whole: Vec<EventId>,
}

/// Appends one or more `redact` events.
pub fn append_redact_events(
    repo: &Repo,
    author: &Author,
    mut tip: Oid,
    listed: &Listed,
    trailers: Trailers,
) -> Result<Oid> {
    let by_text = listed.by_text.chunks(IDS_PER_EVENT).map(|events| (events, &[][..]));
    let whole = listed.whole.chunks(IDS_PER_EVENT / 2).map(|events| (events, events));
    let mut lists: Vec<_> = by_text.chain(whole).collect();
    if lists.is_empty() {
        lists.push((&[], &[]));
    }
    for (events, whole) in lists {
        let Author { actor, at, origin, entropy, .. } = author.clone();
        let worktree = author.worktree_on(None);
        let id = EventId::derive(&[&entropy, tip.as_bytes()]);
        let action = Action::Redact { events: events.to_vec(), whole: Some(whole.to_vec()) };
        let line = message::encode(&Event { action, card: None, id, at, actor, worktree, origin });
        let message = message::compose("redact", &[line], author.origin.as_ref(), trailers);
        tip = repo.write_commit(&[tip], &author.signature(), &message)?;
    }
    Ok(tip)
}

fn cannot_blank(place: &str) -> Error {
    let message = format!(
        "the text would remain in {place}: \
         names of actors, branches, files, gates and steps cannot be blanked"
    );
    Error::new(Code::InvalidInput, message).hint(
        "nothing has changed; replace the secret, \
         and blank any other event with `git board redact --event ID`",
    )
}
