//! How two logs differ in the events that both have.
//!
//! A restored backup and a redaction leave every event as it was but for blanked text, and after the
//! event that its writer had last. Any other difference means that a log was rewritten by another
//! tool, or forged.

use std::collections::HashSet;

use bstr::ByteSlice;

use super::event::StoredEvent;
use super::side::{Listing, Placed, Side};
use crate::error::Result;
use crate::git::{Oid, Repo};
use crate::model::EventId;
use crate::model::masked::MASK;
use crate::model::redaction::{SHORTEST, blanked_secrets, blanked_stretch, replaced_word};
use crate::model::secrets::Masker;
use crate::model::suspects::Suspects;

/// An event that does not show for certain which text a redaction found in it.
struct Doubt {
    event: EventId,
    /// The text is somewhere in these.
    stretches: Vec<Vec<u8>>,
    /// Format 1 blanked the event's only text. That was either the secret, or no secret at all.
    is_all_or_nothing: bool,
}

/// What one side has removed, and the other still has.
#[derive(Default)]
pub struct Removed {
    /// The events of which the other side's copy must change.
    pub events: HashSet<EventId>,
    /// Those of them that do not show what to look for.
    pub unexplained: Vec<EventId>,
    /// The events that lost a text which no event shows for certain.
    pub in_doubt: Vec<EventId>,
    /// What such a text may have been a part of.
    pub suspects: Suspects,
    /// What it may have been exactly.
    guesses: Vec<Vec<u8>>,
    secrets: HashSet<Vec<u8>>,
    /// The events that show every text that was found in them.
    certain: Vec<EventId>,
    doubts: Vec<Doubt>,
}

impl Removed {
    pub fn secrets(&self) -> Masker {
        Masker::only(self.secrets.iter().cloned())
    }

    pub fn guesses(&self) -> Masker {
        Masker::only(self.guesses.iter().cloned())
    }

    /// What to blank in a clone's own files, where too much does less harm than on the board.
    pub fn secrets_and_guesses(&self) -> impl Iterator<Item = Vec<u8>> {
        self.secrets.iter().chain(&self.guesses).cloned()
    }

    fn add(&mut self, event: &EventId, secrets: Vec<Vec<u8>>) {
        self.events.insert(event.clone());
        if secrets.is_empty() {
            self.unexplained.push(event.clone());
        }
        self.secrets.extend(secrets);
    }

    /// Notes what `side` has blanked in its `copy` of `event`. Says whether the texts and files
    /// differ in no other way. `news` are the redactions that only `side` has.
    fn learn(
        &mut self,
        repo: &Repo,
        side: &Side<'_>,
        news: &[&Listing],
        copy: &StoredEvent,
        event: &StoredEvent,
    ) -> Result<bool> {
        let mut blanked = event.clone();
        let is_comparable = blanked.blank_like(repo, copy)?;
        let is_whole = side.has_blanked_whole(copy);
        if is_whole {
            blanked.blank_whole(repo)?;
        }
        if blanked == *event {
            return Ok(is_comparable);
        }
        let mut secrets = HashSet::new();
        let mut stretches = Vec::new();
        let mut is_certain = !is_whole;
        event.differences(repo, &blanked, |before, after| {
            let found = if is_whole { Vec::new() } else { blanked_secrets(before, after) };
            is_certain &= !found.is_empty();
            secrets.extend(found.into_iter().map(<[u8]>::to_vec));
            stretches.push(blanked_stretch(before, after).to_vec());
        })?;
        let finders: Vec<_> =
            news.iter().filter(|it| it.may_have_found_text_in(&event.id)).collect();
        let is_once_by_format_1 = matches!(finders[..], [only] if only.is_of_format_1());
        let is_all_or_nothing =
            is_once_by_format_1 && copy.files.is_empty() && copy.texts() == [MASK];
        if is_all_or_nothing {
            secrets.clear();
        }
        // One mask may stand for two secrets, and a quoted one is not spelt as it is elsewhere.
        is_certain &= secrets.len() >= finders.len();
        is_certain &= secrets.iter().any(|secret| !event.has_quoted(secret));
        if is_certain {
            self.certain.push(event.id.clone());
        } else if !(is_whole && is_once_by_format_1) {
            self.doubts.push(Doubt { event: event.id.clone(), stretches, is_all_or_nothing });
        }
        self.add(&event.id, secrets.into_iter().collect());
        Ok(is_comparable)
    }

    /// Keeps the doubts about those of `news` whose text no other event shows.
    fn settle_doubts(&mut self, news: &[&Listing]) {
        let is_known = |redaction: &Listing| {
            self.certain.iter().any(|id| redaction.may_have_found_text_in(id))
        };
        let unknown: Vec<_> = news.iter().filter(|redaction| !is_known(redaction)).collect();
        for Doubt { event, stretches, is_all_or_nothing } in std::mem::take(&mut self.doubts) {
            if !unknown.iter().any(|redaction| redaction.may_have_found_text_in(&event)) {
                continue;
            }
            self.in_doubt.push(event);
            if is_all_or_nothing {
                self.guesses.extend(stretches.into_iter().filter(|text| text.len() >= SHORTEST));
            } else {
                stretches.iter().for_each(|stretch| self.suspects.add(stretch));
            }
        }
    }

    /// Notes what another tool replaced in `event` to give `copy`.
    fn learn_rewrite(
        &mut self,
        repo: &Repo,
        copy: &StoredEvent,
        event: &StoredEvent,
    ) -> Result<()> {
        let mut secrets = Vec::new();
        event.differences(repo, copy, |before, after| {
            secrets.extend(replaced_word(before, after).map(<[u8]>::to_vec));
        })?;
        if !secrets.is_empty() || event.files != copy.files {
            self.add(&event.id, secrets);
        }
        Ok(())
    }
}

/// How the `base`, whose order stands, differs from the `other` log.
#[derive(Default)]
pub struct Comparison {
    pub by_base: Removed,
    pub by_other: Removed,
    /// The last of the other side's events of which the base has a copy.
    pub last_copied: Option<EventId>,
    /// The first difference that no redaction and no backup explains.
    pub rewrite: Option<String>,
    /// What a tool removed, if it was the base that it rewrote.
    scrubbed: Removed,
}

impl Comparison {
    /// Takes it that the base is the log that was rewritten, so that the words it lacks are secrets.
    pub fn take_base_as_scrubbed(&mut self) {
        let Removed { events, unexplained, secrets, .. } = std::mem::take(&mut self.scrubbed);
        self.by_base.events.extend(events);
        self.by_base.unexplained.extend(unexplained);
        self.by_base.secrets.extend(secrets);
    }
}

/// `has_lost_commits` says that one of the logs lacks a commit that both used to have.
pub fn compare(
    repo: &Repo,
    base: &Side<'_>,
    other: &Side<'_>,
    has_lost_commits: bool,
) -> Result<Comparison> {
    let mut comparison = Comparison::default();
    let base_news = base.redactions_beyond(other);
    let other_news = other.redactions_beyond(base);
    other.for_each(|in_other| {
        let id = &in_other.event().id;
        let Some(in_base) = base.find(id)? else { return Ok(()) };
        let is_copy = !may_be_written_twice(&in_base, in_other)
            || has_lost_commits && have_one_author(repo, &in_base, in_other);
        let mut is_comparable = true;
        if in_base.event() != in_other.event() {
            if is_copy || base.lists(id) {
                is_comparable &= comparison.by_base.learn(
                    repo,
                    base,
                    &base_news,
                    in_base.event(),
                    in_other.event(),
                )?;
            }
            if is_copy || other.lists(id) {
                is_comparable &= comparison.by_other.learn(
                    repo,
                    other,
                    &other_news,
                    in_other.event(),
                    in_base.event(),
                )?;
            }
        }
        if !is_copy {
            return Ok(());
        }
        comparison.last_copied = Some(id.clone());
        if !is_comparable || !have_one_structure(&in_base, in_other) {
            comparison.scrubbed.learn_rewrite(repo, in_base.event(), in_other.event())?;
            comparison
                .rewrite
                .get_or_insert(format!("event {id} differs by more than blanked text"));
        } else if comparison.rewrite.is_none() {
            comparison.rewrite = compare_commits(repo, &in_base, in_other)?;
        }
        Ok(())
    })?;
    comparison.by_base.settle_doubts(&base_news);
    comparison.by_other.settle_doubts(&other_news);
    Ok(comparison)
}

/// Whether two clones may each have written the event, with some difference.
fn may_be_written_twice(one: &Placed, other: &Placed) -> bool {
    one.commit.is_import() || other.commit.is_import() || one.event().is_derived()
}

/// Every tool that rewrites a commit keeps its author and their time.
fn have_one_author(repo: &Repo, one: &Placed, other: &Placed) -> bool {
    repo.author_line(one.commit.id).ok() == repo.author_line(other.commit.id).ok()
}

fn have_one_structure(one: &Placed, other: &Placed) -> bool {
    let [event, other_event] = [one.event(), other.event()];
    let must_have_same_files = one.commit.is_original() && other.commit.is_original();
    let has_same_files = event.files.keys().eq(other_event.files.keys());
    (has_same_files || !must_have_same_files)
        && (event.line == other_event.line || event.structure() == other_event.structure())
}

/// Describes how the commits of two copies of an event differ, if they do.
fn compare_commits(repo: &Repo, one: &Placed, other: &Placed) -> Result<Option<String>> {
    if !one.commit.is_original() || !other.commit.is_original() {
        return Ok(None);
    }
    let id = &one.event().id;
    if one.commit.event_before(repo, one.index)? != other.commit.event_before(repo, other.index)? {
        return Ok(Some(format!("event {id} is out of place, or one before it is missing")));
    }
    if one.index == 0
        && let [Some(email), Some(other_email)] =
            [one, other].map(|it| author_email(repo, it.commit.id))
        && email != other_email
    {
        return Ok(Some(format!("the commit of event {id} has another author")));
    }
    Ok(None)
}

fn author_email(repo: &Repo, commit: Oid) -> Option<Vec<u8>> {
    let line = repo.author_line(commit).ok()?;
    Some(line.split_once_str("<")?.1.split_once_str(">")?.0.to_vec())
}
