//! Joining two logs from either side of a redaction.

use std::collections::{HashMap, HashSet};

use super::commit::{EditableCommit, difference};
use super::{latest, order, trailers_of};
use crate::error::{Code, Error, Result};
use crate::git::{Oid, OidSet, Repo};
use crate::model::message::Trailers;
use crate::model::secrets::Masker;
use crate::model::{Action, Event, EventId, message};
use crate::store::Author;

/// A shorter stretch of blanked text is not looked for in other events.
const SHORTEST: usize = 4;

/// One log, and the part of it that the other lacks.
struct Side {
    tip: Oid,
    trailers: Trailers,
    commits: Vec<Oid>,
    pages: Vec<EditableCommit>,
}

/// Each event of a side's own pages: its place among them, its page and its line.
type Events<'a> = HashMap<EventId, (usize, &'a EditableCommit, &'a [u8])>;

impl Side {
    fn read(repo: &Repo, tip: Oid, commits: &[Oid], other: &[Oid]) -> Result<Self> {
        let other: OidSet = other.iter().copied().collect();
        let own = commits.iter().filter(|id| !other.contains(*id));
        let pages = own.map(|&id| EditableCommit::read(repo, id)).collect::<Result<_>>()?;
        Ok(Self { tip, trailers: latest(repo, commits)?, commits: commits.to_vec(), pages })
    }

    fn lines(&self) -> impl Iterator<Item = (&EditableCommit, EventId, &[u8])> {
        self.pages.iter().flat_map(|page| page.events().map(move |(id, line)| (page, id, line)))
    }

    fn events(&self) -> Events<'_> {
        let mut events = Events::new();
        for (page, id, line) in self.lines() {
            let place = events.len();
            events.entry(id).or_insert((place, page, line));
        }
        events
    }

    /// Each `redact` event, with the events that it names.
    fn redactions(&self) -> impl Iterator<Item = (EventId, Vec<EventId>)> {
        self.lines().filter_map(|(.., line)| match message::decode(line) {
            Ok(Event { id, action: Action::Redact { events }, .. }) => Some((id, events)),
            _ => None,
        })
    }
}

/// Joins two logs of different epochs: the later one as it is, then the events that only the
/// earlier one has, with the same secrets blanked. No commit that the redaction replaced is kept.
///
/// `published` is the newest commit that their side is known to have had.
pub fn cross(
    repo: &Repo,
    author: &Author,
    ours: Oid,
    theirs: Oid,
    published: Option<Oid>,
) -> Result<Oid> {
    let (our_log, their_log) = (order(repo, ours)?, order(repo, theirs)?);
    let ours = Side::read(repo, ours, &our_log, &their_log)?;
    let theirs = Side::read(repo, theirs, &their_log, &our_log)?;
    let published = published.filter(|id| our_log.contains(id));
    if theirs.trailers.epoch > ours.trailers.epoch {
        check_order(repo, &ours, &theirs, published)?;
        let (secrets, altered) = compare(&ours, &theirs);
        return match altered {
            Some(id) => Err(refusal(format_args!("event {id} differs by more than blanked text"))),
            None => replay(repo, author, &ours, &theirs, &secrets),
        };
    }
    // A redaction of what never left this clone is no reason to rewrite everybody's board.
    let their_events = theirs.events();
    let is_private = published
        .map(|commit| trailers_of(repo, commit))
        .transpose()?
        .unwrap_or_default()
        .epoch
        < ours.trailers.epoch
        && !ours.redactions().flat_map(|(_, named)| named).any(|id| their_events.contains_key(&id));
    let (old, new) = if is_private { (&ours, &theirs) } else { (&theirs, &ours) };
    replay(repo, author, old, new, &compare(old, new).0)
}

fn refusal(why: impl std::fmt::Display) -> Error {
    let message = format!("the remote's board claims to be a redaction of this one, but {why}");
    Error::new(Code::Epoch, message).hint(
        "nothing here has changed; find out who rewrote it, then restore it with \
         `git push --force REMOTE refs/board/NAME`",
    )
}

/// All that was published must be in the new epoch, in its order, with nothing put in between.
/// Only what was pushed onto the old epoch after the redaction may come later than it did.
fn check_order(repo: &Repo, old: &Side, new: &Side, published: Option<Oid>) -> Result<()> {
    let published = published.map(|tip| order(repo, tip)).transpose()?;
    let published: OidSet = published.into_iter().flatten().collect();
    let first_change = old.commits.iter().zip(&new.commits).find(|(old, new)| old != new);
    if first_change.is_some_and(|(id, _)| published.contains(id) && new.commits.contains(id)) {
        return Err(refusal("it puts other commits before published ones"));
    }
    let (originals, copies) = (old.events(), new.events());
    let Some((redaction, _)) = new.redactions().find(|(id, _)| !originals.contains_key(id)) else {
        return Err(refusal("it records no redaction"));
    };
    let (mut next, mut seen) = (0, HashSet::new());
    for (page, id, _) in old.lines() {
        if published.contains(&page.id) && seen.insert(id.clone()) {
            next = match copies.get(&id).map(|&(place, ..)| place) {
                Some(place) if place == next => place + 1,
                Some(place) if place > next && next > 0 && place > copies[&redaction].0 => {
                    place + 1
                }
                _ => return Err(refusal(format_args!("event {id} is missing or out of place"))),
            };
        }
    }
    Ok(())
}

/// What the new side has blanked, and the first event that it has changed in any other way.
fn compare(old: &Side, new: &Side) -> (Masker, Option<EventId>) {
    let (copies, mut secrets, mut altered) = (new.events(), HashSet::new(), None);
    for (page, id, line) in old.lines() {
        let Some(&(_, their_page, their_line)) = copies.get(&id) else { continue };
        match difference((page, line), (their_page, their_line), &id) {
            Some(gaps) => secrets.extend(gaps.into_iter().filter(|gap| gap.len() >= SHORTEST)),
            None => altered = altered.or(Some(id)),
        }
    }
    (Masker::only(secrets), altered)
}

/// Appends the events that only `old` has to `new`.
fn replay(repo: &Repo, author: &Author, old: &Side, new: &Side, secrets: &Masker) -> Result<Oid> {
    let (copies, mut tip) = (new.events(), new.tip);
    for mut page in old.pages.iter().cloned() {
        page.blank(secrets, &[]);
        let lacking: Vec<_> = page.events().filter(|(id, _)| !copies.contains_key(id)).collect();
        if lacking.is_empty() {
            continue;
        }
        let lines: Vec<_> =
            lacking.iter().map(|(_, line)| String::from_utf8_lossy(line).into_owned()).collect();
        let files = lacking.iter().flat_map(|(id, _)| page.files_of(id));
        let files = files.map(|(name, content)| (name.clone(), content.clone())).collect();
        let trailers = Trailers { epoch: new.trailers.epoch, ..new.trailers.max(old.trailers) };
        let message = message::compose("replay", &lines, author.origin.as_ref(), trailers);
        tip =
            repo.write_commit_of(repo.write_files(&files)?, &[tip], &author.signature(), &message)?;
    }
    Ok(tip)
}
