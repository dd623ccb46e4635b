//! Redaction, the one rewrite of the log, and joining logs from either side of one.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::Value;

use super::Author;
use crate::error::{Code, Error, Result};
use crate::git::{Oid, OidMap, OidSet, Repo};
use crate::model::message::{self, Trailers};
use crate::model::secrets::{self, MASK, Masker};
use crate::model::{Action, Event, EventId};

/// What to blank.
#[derive(Clone, Debug, Default)]
pub struct Redaction {
    /// Wherever they occur in users' text or in output.
    pub texts: Vec<Vec<u8>>,
    /// All the text and output of these events.
    pub events: Vec<EventId>,
}

/// A board commit, taken apart.
#[derive(Clone, PartialEq)]
struct Page {
    id: Oid,
    parents: Vec<Oid>,
    lines: Vec<Vec<u8>>,
    files: BTreeMap<String, Vec<u8>>,
}

fn id_of(line: &[u8]) -> Option<EventId> {
    serde_json::from_slice::<message::Malformed>(line).ok()?.id
}

impl Page {
    fn read(repo: &Repo, id: Oid) -> Result<Self> {
        let (parents, message) = repo.parents_and_message(id)?;
        let mut files = BTreeMap::new();
        for file in repo.diff(None, id)? {
            if let Some(entry) =
                file.after.filter(|entry| entry.is_file() && !file.path.contains(&b'/'))
            {
                files
                    .insert(String::from_utf8_lossy(&file.path).into_owned(), repo.blob(entry.id)?);
            }
        }
        Ok(Self {
            id,
            parents,
            lines: message.split(|&byte| byte == b'\n').map(<[u8]>::to_vec).collect(),
            files,
        })
    }

    fn events(&self) -> impl Iterator<Item = (EventId, &[u8])> {
        self.lines
            .iter()
            .filter(|line| line.starts_with(b"{"))
            .filter_map(|line| Some((id_of(line)?, line.as_slice())))
    }

    fn files_of<'a>(
        &'a self,
        event: &'a EventId,
    ) -> impl Iterator<Item = (&'a String, &'a Vec<u8>)> {
        self.files.iter().filter(move |(name, _)| name.starts_with(event.as_str()))
    }

    /// Returns the events that changed.
    fn blank(&mut self, masker: &Masker, wholly: &[EventId]) -> Vec<EventId> {
        let mut changed = Vec::new();
        for line in self.lines.iter_mut().filter(|line| line.starts_with(b"{")) {
            let (Some(id), Ok(mut event)) = (id_of(line), serde_json::from_slice::<Value>(line))
            else {
                *line = masker.mask(line).unwrap_or_else(|| line.clone());
                continue;
            };
            let (original, mut has_changed_file) = (event.clone(), false);
            masker.mask_event(&mut event);
            if wholly.contains(&id) {
                secrets::texts(&mut event).into_iter().for_each(|text| *text = MASK.to_owned());
            }
            for (_, content) in
                self.files.iter_mut().filter(|(name, _)| name.starts_with(id.as_str()))
            {
                let masked =
                    if wholly.contains(&id) { Some(MASK.into()) } else { masker.mask(content) };
                if let Some(masked) = masked.filter(|masked| masked != content) {
                    (*content, has_changed_file) = (masked, true);
                }
            }
            if has_changed_file {
                forget_hashes(&mut event);
            }
            if has_changed_file || event != original {
                *line = message::encode(&event).into_bytes();
                changed.push(id);
            }
        }
        changed
    }

    fn write(&self, repo: &Repo) -> Result<Oid> {
        let tree =
            if self.files.is_empty() { repo.empty_tree() } else { repo.write_files(&self.files)? };
        repo.rewrite_commit(self.id, tree, &self.parents, &self.lines.join(&b'\n'))
    }
}

/// The hash of an output would confirm a guess at what was blanked in it.
fn forget_hashes(event: &mut Value) {
    for stream in ["stdout", "stderr"] {
        if let Some(Value::Object(output)) = event.get_mut(stream) {
            output.shift_remove("blake3");
        }
    }
}

/// The commits up to `tip` in fold order, apart from `known` ones.
fn order(repo: &Repo, tip: Oid, known: &OidSet) -> Result<Vec<Oid>> {
    let (mut order, mut seen, mut stack) = (Vec::new(), OidSet::default(), vec![(tip, false)]);
    while let Some((id, is_ready)) = stack.pop() {
        if is_ready {
            order.push(id);
        } else if !known.contains(&id) && seen.insert(id) {
            stack.push((id, true));
            stack.extend(
                repo.parents_and_message(id)?.0.into_iter().rev().map(|parent| (parent, false)),
            );
        }
    }
    Ok(order)
}

pub fn of(repo: &Repo, commit: Oid) -> Result<u32> {
    Ok(Trailers::parse(&repo.parents_and_message(commit)?.1).epoch)
}

/// The greatest epoch among `commits`.
fn latest(repo: &Repo, commits: &[Oid]) -> Result<u32> {
    commits.iter().try_fold(0, |epoch, &commit| Ok(epoch.max(of(repo, commit)?)))
}

pub fn redact(
    repo: &Repo,
    author: &Author,
    tip: Oid,
    redaction: &Redaction,
) -> Result<(Oid, usize)> {
    /// Ids in one `redact` event, to keep it under the size limit.
    const BATCH: usize = 20_000;
    let (masker, commits) =
        (Masker::only(redaction.texts.clone()), order(repo, tip, &OidSet::default())?);
    let (mut copies, mut events) = (OidMap::<Oid, Oid>::default(), Vec::new());
    for &id in &commits {
        let original = Page::read(repo, id)?;
        let mut page = original.clone();
        events.extend(page.blank(&masker, &redaction.events));
        page.parents
            .iter_mut()
            .for_each(|parent| *parent = copies.get(parent).copied().unwrap_or(*parent));
        if page != original {
            copies.insert(id, page.write(repo)?);
        }
    }
    let Some(mut tip) = copies.get(&tip).copied() else { return Ok((tip, 0)) };
    let (epoch, count) = (latest(repo, &commits)?.saturating_add(1), events.len().max(1));
    let batches =
        if events.is_empty() { vec![&events[..]] } else { events.chunks(BATCH).collect() };
    for batch in batches {
        let Author { actor, at, worktree, origin, entropy, .. } = author.clone();
        let (id, action) = (
            EventId::derive(&[&entropy, tip.as_bytes()]),
            Action::Redact { events: batch.to_vec() },
        );
        let line = message::encode(&Event { action, card: None, id, at, actor, worktree, origin });
        let message = message::compose("redact", &[line], author.origin.as_ref(), epoch);
        tip = repo.write_commit(&[tip], &author.signature(), &message)?;
    }
    Ok((tip, count))
}

fn not_a_redaction(why: impl std::fmt::Display) -> Error {
    Error::new(Code::Epoch, format!("the remote's board claims to be a redaction of this one, but {why}"))
        .hint("nothing here has changed; find out who rewrote it, then restore it with `git push --force REMOTE refs/board/NAME`")
}

/// Joins two logs of different epochs: the later one as it is, then the events that only the
/// earlier one has, with the same secrets blanked. No commit that the redaction replaced is kept.
pub fn cross(
    repo: &Repo,
    author: &Author,
    ours: Oid,
    theirs: Oid,
    published: Option<Oid>,
) -> Result<Oid> {
    let none = OidSet::default();
    let (our_log, their_log) = (order(repo, ours, &none)?, order(repo, theirs, &none)?);
    let (our_epoch, their_epoch) = (latest(repo, &our_log)?, latest(repo, &their_log)?);
    let we_lead = our_epoch >= their_epoch;
    let (mut tip, new_log, old_log) =
        if we_lead { (ours, &our_log, &their_log) } else { (theirs, &their_log, &our_log) };
    let apart = |log: &[Oid], other: &[Oid]| {
        let other: OidSet = other.iter().copied().collect();
        log.iter()
            .filter(|id| !other.contains(*id))
            .map(|&id| Page::read(repo, id))
            .collect::<Result<Vec<_>>>()
    };
    let (new, old) = (apart(new_log, old_log)?, apart(old_log, new_log)?);

    let (mut copies, mut blanked) = (HashMap::new(), HashSet::new());
    for (page, (id, line)) in
        new.iter().flat_map(|page| page.events().map(move |event| (page, event)))
    {
        if let Ok(Event { action: Action::Redact { events }, .. }) = message::decode(line) {
            blanked.extend(events);
        }
        let place = copies.len();
        copies.entry(id).or_insert((place, page, line));
    }
    // What the remote had must all be there, in its order. The rest of ours was still to be ordered.
    let published = published
        .filter(|id| !we_lead && old_log.contains(id))
        .map(|id| order(repo, id, &none))
        .transpose()?;
    let published: OidSet = published.into_iter().flatten().collect();
    let first_change = old_log
        .iter()
        .zip(new_log)
        .position(|(old, new)| old != new)
        .and_then(|at| old_log.get(at));
    if first_change.is_some_and(|id| published.contains(id) && new_log.contains(id)) {
        return Err(not_a_redaction("it puts other commits before published ones"));
    }
    let (mut secrets, mut last, mut seen) = (Vec::new(), None, HashSet::new());
    for (page, (id, line)) in
        old.iter().flat_map(|page| page.events().map(move |event| (page, event)))
    {
        let copy = copies.get(&id);
        if published.contains(&page.id) && seen.insert(id.clone()) {
            let place = copy.map(|&(place, ..)| place);
            if place != Some(last.map_or(0, |last| last + 1)) {
                return Err(not_a_redaction(format_args!("event {id} is missing or out of place")));
            }
            last = place;
        }
        if let Some(&(_, their_page, their_line)) = copy {
            match difference((page, line), (their_page, their_line), &id)
                .filter(|gaps| gaps.is_empty() || blanked.contains(&id))
            {
                Some(gaps) => secrets.extend(gaps.into_iter().filter(|gap| gap.len() >= 4)),
                None if we_lead => {}
                None => {
                    return Err(not_a_redaction(format_args!(
                        "event {id} differs by more than blanked text"
                    )));
                }
            }
        }
    }
    secrets.sort();
    secrets.dedup();
    let (masker, epoch) = (Masker::only(secrets), our_epoch.max(their_epoch));
    for mut page in old.clone() {
        page.blank(&masker, &[]);
        let lacking: Vec<_> = page.events().filter(|(id, _)| !copies.contains_key(id)).collect();
        let lines: Vec<_> =
            lacking.iter().map(|(_, line)| String::from_utf8_lossy(line).into_owned()).collect();
        let files = lacking
            .iter()
            .flat_map(|(id, _)| page.files_of(id))
            .map(|(name, content)| (name.clone(), content.clone()));
        if !lines.is_empty() {
            let message = message::compose("replay", &lines, author.origin.as_ref(), epoch);
            tip = repo.write_commit_of(
                repo.write_files(&files.collect())?,
                &[tip],
                &author.signature(),
                &message,
            )?;
        }
    }
    Ok(tip)
}

/// What was blanked in an event and its files to give the copy, unless anything else differs.
fn difference(
    original: (&Page, &[u8]),
    copy: (&Page, &[u8]),
    id: &EventId,
) -> Option<Vec<Vec<u8>>> {
    let [ours, theirs] = [original, copy].map(|(page, line)| {
        let mut event: Value = serde_json::from_slice(line).ok()?;
        forget_hashes(&mut event);
        let mut texts: Vec<_> = secrets::texts(&mut event)
            .into_iter()
            .map(|text| std::mem::take(text).into_bytes())
            .collect();
        texts.extend(
            page.files_of(id)
                .flat_map(|(name, content)| [name.clone().into_bytes(), content.clone()]),
        );
        Some((event, texts))
    });
    let ((our_frame, our_texts), (their_frame, their_texts)) = ours.zip(theirs)?;
    if our_frame != their_frame || our_texts.len() != their_texts.len() {
        return None;
    }
    let gaps =
        our_texts.iter().zip(&their_texts).map(|(ours, theirs)| secrets::removed(ours, theirs));
    Some(gaps.collect::<Option<Vec<_>>>()?.into_iter().flatten().map(<[u8]>::to_vec).collect())
}
