//! Redaction, the one rewrite of the log.
//!
//! A redaction copies the log with some text blanked, and appends a `redact` event. Events keep
//! their ids and their order, so the cards are the same but for that text. The copy is the next
//! *epoch*: its commits from the `redact` event on have a higher `Board-Epoch` trailer. Logs of two
//! epochs are never merged, since that would bring the secret back; `cross` joins them instead.

mod commit;
mod cross;
mod history;

use commit::EditableCommit;
pub use cross::cross;
pub use history::trailers_of;
use history::{fold_order, greatest_trailers};

use super::Author;
use crate::error::{Code, Error, Result};
use crate::git::{Oid, OidMap, Repo};
use crate::model::message::{self, Trailers};
use crate::model::secrets::Masker;
use crate::model::{Action, Event, EventId};

/// Ids in one `redact` event, to keep it under the size limit.
const IDS_PER_EVENT: usize = 20_000;

/// What to blank.
#[derive(Clone, Debug, Default)]
pub struct Redaction {
    /// Wherever they occur in users' text or in output.
    pub texts: Vec<Vec<u8>>,
    /// All the text and output of these events.
    pub events: Vec<EventId>,
}

/// Writes the next epoch. Returns its tip, and how many events changed. Fails if a text would
/// remain.
pub fn redact(
    repo: &Repo,
    author: &Author,
    tip: Oid,
    redaction: &Redaction,
) -> Result<(Oid, usize)> {
    let masker = Masker::only(redaction.texts.clone());
    let commits = fold_order(repo, tip)?;
    let mut copies = OidMap::<Oid, Oid>::default();
    let mut changed = Vec::new();
    let mut has_blanked = false;
    for &id in &commits {
        let original = EditableCommit::read(repo, id)?;
        let mut copy = original.clone();
        changed.extend(copy.blank(&masker, &redaction.events));
        if let Some(place) = copy.find_secret(&masker) {
            return Err(cannot_blank(&place));
        }
        has_blanked |= copy != original;
        for parent in &mut copy.parents {
            *parent = copies.get(parent).copied().unwrap_or(*parent);
        }
        // An oversized commit may have the secret too, so its message is left behind.
        if copy != original || copy.is_oversized {
            copies.insert(id, copy.write(repo)?);
        }
    }
    let Some(mut tip) = copies.get(&tip).copied().filter(|_| has_blanked) else {
        return Ok((tip, 0));
    };
    let mut trailers = greatest_trailers(repo, &commits)?;
    trailers.epoch = trailers.epoch.saturating_add(1);
    if changed.is_empty() {
        // Only malformed lines changed, and they have no ids to list.
        return Ok((append_redact_event(repo, author, tip, &[], trailers)?, 1));
    }
    for events in changed.chunks(IDS_PER_EVENT) {
        tip = append_redact_event(repo, author, tip, events, trailers)?;
    }
    Ok((tip, changed.len()))
}

fn append_redact_event(
    repo: &Repo,
    author: &Author,
    tip: Oid,
    events: &[EventId],
    trailers: Trailers,
) -> Result<Oid> {
    let Author { actor, at, origin, entropy, .. } = author.clone();
    let worktree = author.worktree_on(None);
    let id = EventId::derive(&[&entropy, tip.as_bytes()]);
    let action = Action::Redact { events: events.to_vec() };
    let line = message::encode(&Event { action, card: None, id, at, actor, worktree, origin });
    let message = message::compose("redact", &[line], author.origin.as_ref(), trailers);
    repo.write_commit(&[tip], &author.signature(), &message)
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
