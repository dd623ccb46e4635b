//! Joining two logs from either side of a redaction.
//!
//! Say that two clones share the events A, B and C, and B has a secret. Ana redacts it and pushes,
//! while Ben adds D, which quotes the same secret:
//!
//! ```text
//! Ben's, epoch 0      A ─ B  ─ C  ─ D
//! Ana's, epoch 1      A ─ B' ─ C' ─ R          R is the `redact` event
//! Ben's, after sync   A ─ B' ─ C' ─ R ─ D'
//! ```
//!
//! Ben's clone first checks that Ana's log is a redaction and nothing more: the published events B
//! and C are there in their order, and differ only by blanked text. Nothing records what the secret
//! was, so it learns that by comparing B with B'. It then appends D to Ana's log with the secret
//! blanked, and keeps none of its own commits after A.

use std::collections::{HashMap, HashSet};

use super::commit::{EditableCommit, StoredEvent};
use super::history::{fold_order, greatest_trailers, trailers_of};
use crate::error::{Code, Error, Result};
use crate::git::{Oid, OidSet, Repo};
use crate::model::message::Trailers;
use crate::model::secrets::Masker;
use crate::model::{Action, Event, EventId, message};
use crate::store::Author;

/// A shorter stretch of blanked text is not looked for in other events.
const SHORTEST: usize = 4;

/// One of the two logs.
struct Side {
    tip: Oid,
    trailers: Trailers,
    /// All its commits, in fold order.
    commits: Vec<Oid>,
    /// The commits that the other side lacks.
    own: Vec<EditableCommit>,
}

impl Side {
    fn read(repo: &Repo, tip: Oid, commits: &[Oid], other: &[Oid]) -> Result<Self> {
        let other: OidSet = other.iter().copied().collect();
        let own = commits.iter().filter(|id| !other.contains(*id));
        let own = own.map(|&id| EditableCommit::read(repo, id)).collect::<Result<_>>()?;
        let trailers = greatest_trailers(repo, commits)?;
        Ok(Self { tip, trailers, commits: commits.to_vec(), own })
    }

    /// The events of its own commits, in order.
    fn events(&self) -> impl Iterator<Item = StoredEvent<'_>> {
        self.own.iter().flat_map(EditableCommit::events)
    }

    /// Each of [`Self::events`] with its position among them. A repeated id counts only once.
    fn events_by_id(&self) -> HashMap<EventId, (usize, StoredEvent<'_>)> {
        let mut by_id = HashMap::new();
        for event in self.events() {
            let position = by_id.len();
            by_id.entry(event.id.clone()).or_insert((position, event));
        }
        by_id
    }

    /// Each `redact` event, with the events that it names.
    fn redactions(&self) -> impl Iterator<Item = (EventId, Vec<EventId>)> {
        self.events().filter_map(|event| match message::decode(event.line) {
            Ok(Event { id, action: Action::Redact { events }, .. }) => Some((id, events)),
            _ => None,
        })
    }
}

/// Joins two logs of different epochs, and returns the new tip. Returns `None` if their epoch is
/// only a trailer that another program wrote, so that the logs can be merged as usual.
///
/// `published` is the newest commit that their side is known to have had.
pub fn cross(
    repo: &Repo,
    author: &Author,
    ours: Oid,
    theirs: Oid,
    published: Option<Oid>,
) -> Result<Option<Oid>> {
    let our_log = fold_order(repo, ours)?;
    let their_log = fold_order(repo, theirs)?;
    let ours = Side::read(repo, ours, &our_log, &their_log)?;
    let theirs = Side::read(repo, theirs, &their_log, &our_log)?;
    let published = published.filter(|id| our_log.contains(id));
    if theirs.trailers.epoch > ours.trailers.epoch {
        let has_kept_history = published.is_some_and(|id| their_log.contains(&id));
        if has_kept_history && theirs.redactions().next().is_none() {
            return Ok(None);
        }
        check_order(repo, &ours, &theirs, published)?;
        let Comparison { secrets, altered } = compare(&ours, &theirs);
        if let Some(id) = altered {
            return Err(refusal(format_args!("event {id} differs by more than blanked text")));
        }
        return append_missing(repo, author, &ours, &theirs, &secrets).map(Some);
    }
    // Redacting events that never left this clone is no reason to rewrite everybody's board. Their
    // log then stays as it is, and our events go on top of it.
    let is_private = is_private_redaction(repo, &ours, &theirs, published)?;
    let (old, new) = if is_private { (&ours, &theirs) } else { (&theirs, &ours) };
    append_missing(repo, author, old, new, &compare(old, new).secrets).map(Some)
}

/// Whether our epoch is unpublished, and changed none of the events that they have.
fn is_private_redaction(
    repo: &Repo,
    ours: &Side,
    theirs: &Side,
    published: Option<Oid>,
) -> Result<bool> {
    let published_epoch = match published {
        Some(commit) => trailers_of(repo, commit)?.epoch,
        None => 0,
    };
    let their_events = theirs.events_by_id();
    let mut redacted = ours.redactions().flat_map(|(_, events)| events);
    Ok(published_epoch < ours.trailers.epoch && !redacted.any(|id| their_events.contains_key(&id)))
}

fn refusal(why: impl std::fmt::Display) -> Error {
    let message = format!("the remote's board claims to be a redaction of this one, but {why}");
    Error::new(Code::Epoch, message).hint(
        "nothing here has changed; find out who rewrote it, then restore it with \
                  `git push --force REMOTE refs/board/NAME`, or where a hook forbids that, \
         delete the ref on the server and sync",
    )
}

/// Checks that every published event is in the new epoch, in its order, with nothing put in
/// between.
///
/// The exception is an event that was pushed onto the old epoch after the redaction. It comes after
/// the `redact` event in the new one.
fn check_order(repo: &Repo, old: &Side, new: &Side, published: Option<Oid>) -> Result<()> {
    let published = published.map(|tip| fold_order(repo, tip)).transpose()?;
    let published: OidSet = published.into_iter().flatten().collect();
    let first_change = old.commits.iter().zip(&new.commits).find(|(old, new)| old != new);
    if first_change.is_some_and(|(id, _)| published.contains(id) && new.commits.contains(id)) {
        return Err(refusal("it puts other commits before published ones"));
    }
    let originals = old.events_by_id();
    let copies = new.events_by_id();
    let Some((redaction, _)) = new.redactions().find(|(id, _)| !originals.contains_key(id)) else {
        return Err(refusal("it records no redaction"));
    };
    let position_of = |id: &EventId| copies.get(id).map(|&(position, _)| position);
    let mut expected = 0;
    let mut seen = HashSet::new();
    for StoredEvent { id, commit, .. } in old.events() {
        if !published.contains(&commit.id) || !seen.insert(id.clone()) {
            continue;
        }
        let is_in_order = |&position: &usize| {
            let follows_redaction = expected > 0 && Some(position) > position_of(&redaction);
            position == expected || position > expected && follows_redaction
        };
        let Some(position) = position_of(&id).filter(is_in_order) else {
            return Err(refusal(format_args!("event {id} is missing or out of place")));
        };
        expected = position + 1;
    }
    Ok(())
}

/// How the new side's copies of events differ from the old side's.
struct Comparison {
    /// Masks the texts that were blanked.
    secrets: Masker,
    /// The first event that differs in any other way.
    altered: Option<EventId>,
}

fn compare(old: &Side, new: &Side) -> Comparison {
    let copies = new.events_by_id();
    let mut secrets = HashSet::new();
    let mut altered = None;
    for event in old.events() {
        let Some((_, copy)) = copies.get(&event.id) else { continue };
        match event.blanked_in(copy) {
            Some(texts) => secrets.extend(texts.into_iter().filter(|text| text.len() >= SHORTEST)),
            None => altered = altered.or(Some(event.id)),
        }
    }
    Comparison { secrets: Masker::only(secrets), altered }
}

/// Appends to `new` the events that only `old` has, with `secrets` blanked.
fn append_missing(
    repo: &Repo,
    author: &Author,
    old: &Side,
    new: &Side,
    secrets: &Masker,
) -> Result<Oid> {
    let copies = new.events_by_id();
    let trailers = Trailers { epoch: new.trailers.epoch, ..new.trailers.max(old.trailers) };
    let mut tip = new.tip;
    for mut commit in old.own.iter().cloned() {
        commit.blank(secrets, &[]);
        let missing: Vec<_> =
            commit.events().filter(|event| !copies.contains_key(&event.id)).collect();
        if missing.is_empty() {
            continue;
        }
        let lines: Vec<_> =
            missing.iter().map(|event| String::from_utf8_lossy(event.line).into_owned()).collect();
        let files = missing.iter().flat_map(StoredEvent::files);
        let files = files.map(|(name, content)| (name.clone(), content.clone())).collect();
        let tree = repo.write_files(&files)?;
        let message = message::compose("replay", &lines, author.origin.as_ref(), trailers);
        tip = repo.write_commit_of(tree, &[tip], &author.signature(), &message)?;
    }
    Ok(tip)
}
