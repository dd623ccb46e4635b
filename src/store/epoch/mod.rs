//! Redaction, the one rewrite of the log.

mod commit;
mod cross;

use commit::EditableCommit;
pub use cross::cross;

use super::Author;
use crate::error::{Code, Error, Result};
use crate::git::{Oid, OidMap, OidSet, Repo};
use crate::model::message::{self, Trailers};
use crate::model::secrets::Masker;
use crate::model::{Action, Event, EventId};

/// What to blank.
#[derive(Clone, Debug, Default)]
pub struct Redaction {
    /// Wherever they occur in users' text or in output.
    pub texts: Vec<Vec<u8>>,
    /// All the text and output of these events.
    pub events: Vec<EventId>,
}

/// The commits up to `tip` in fold order.
fn order(repo: &Repo, tip: Oid) -> Result<Vec<Oid>> {
    let (mut order, mut seen, mut stack) = (Vec::new(), OidSet::default(), vec![(tip, false)]);
    while let Some((id, is_ready)) = stack.pop() {
        if is_ready {
            order.push(id);
        } else if seen.insert(id) {
            stack.push((id, true));
            stack.extend(
                repo.parents_and_message(id)?.0.into_iter().rev().map(|parent| (parent, false)),
            );
        }
    }
    Ok(order)
}

pub fn trailers_of(repo: &Repo, commit: Oid) -> Result<Trailers> {
    Ok(Trailers::parse(&repo.parents_and_message(commit)?.1))
}

/// The greatest trailers among `commits`.
fn latest(repo: &Repo, commits: &[Oid]) -> Result<Trailers> {
    commits.iter().try_fold(Trailers::default(), |greatest, &commit| {
        Ok(greatest.max(trailers_of(repo, commit)?))
    })
}

/// Writes the next epoch. Returns its tip, and how many events changed. Fails if a text would remain.
pub fn redact(
    repo: &Repo,
    author: &Author,
    tip: Oid,
    redaction: &Redaction,
) -> Result<(Oid, usize)> {
    /// Ids in one `redact` event, to keep it under the size limit.
    const BATCH: usize = 20_000;
    let (masker, commits) = (Masker::only(redaction.texts.clone()), order(repo, tip)?);
    let (mut copies, mut events) = (OidMap::<Oid, Oid>::default(), Vec::new());
    for &id in &commits {
        let original = EditableCommit::read(repo, id)?;
        let mut page = original.clone();
        events.extend(page.blank(&masker, &redaction.events));
        if let Some(place) = page.remnant(&masker) {
            let message = format!(
                "the text would remain in {place}: names of actors, branches, files, gates and steps cannot be blanked"
            );
            return Err(Error::new(Code::InvalidInput, message).hint(
                "nothing has changed; replace the secret, and blank any other event with `git board redact --event ID`",
            ));
        }
        page.parents
            .iter_mut()
            .for_each(|parent| *parent = copies.get(parent).copied().unwrap_or(*parent));
        if page != original {
            copies.insert(id, page.write(repo)?);
        }
    }
    let Some(mut tip) = copies.get(&tip).copied() else { return Ok((tip, 0)) };
    let mut trailers = latest(repo, &commits)?;
    trailers.epoch = trailers.epoch.saturating_add(1);
    let count = events.len().max(1);
    let batches =
        if events.is_empty() { vec![&events[..]] } else { events.chunks(BATCH).collect() };
    for batch in batches {
        let Author { actor, at, worktree, origin, entropy, .. } = author.clone();
        let (id, action) = (
            EventId::derive(&[&entropy, tip.as_bytes()]),
            Action::Redact { events: batch.to_vec() },
        );
        let line = message::encode(&Event { action, card: None, id, at, actor, worktree, origin });
        let message = message::compose("redact", &[line], author.origin.as_ref(), trailers);
        tip = repo.write_commit(&[tip], &author.signature(), &message)?;
    }
    Ok((tip, count))
}
