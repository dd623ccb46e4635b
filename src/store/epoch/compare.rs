//! How two logs differ in the events that both have.
//!
//! A restored backup and a redaction leave every event as it was but for blanked text, and after the
//! event that its writer had last. Any other difference means that a log was rewritten by another
//! tool, or forged.

use std::collections::HashSet;

use bstr::ByteSlice;

use super::event::StoredEvent;
use super::side::{Placed, Side};
use crate::error::Result;
use crate::git::{Oid, Repo};
use crate::model::EventId;
use crate::model::redaction::{blanked_secrets, replaced_word};
use crate::model::secrets::Masker;

/// What one side has removed, and the other still has.
#[derive(Default)]
pub struct Removed {
    /// The events of which the other side's copy must change.
    pub events: HashSet<EventId>,
    /// Those of them that do not show what to look for.
    pub unexplained: Vec<EventId>,
    secrets: HashSet<Vec<u8>>,
}

impl Removed {
    pub fn secrets(&self) -> Masker {
        Masker::only(self.secrets.iter().cloned())
    }

    fn add(&mut self, event: &EventId, secrets: Vec<Vec<u8>>) {
        self.events.insert(event.clone());
        if secrets.is_empty() {
            self.unexplained.push(event.clone());
        }
        self.secrets.extend(secrets);
    }

    /// Notes what `side` has blanked in its `copy` of `event`. Says whether the texts and files
    /// differ in no other way.
    fn learn(
        &mut self,
        repo: &Repo,
        side: &Side<'_>,
        copy: &StoredEvent,
        event: &StoredEvent,
    ) -> Result<bool> {
        let mut blanked = event.clone();
        let is_comparable = blanked.blank_like(repo, copy)?;
        let is_whole = side.has_blanked_whole(copy);
        if is_whole {
            blanked.blank_whole(repo)?;
        }
        if blanked != *event {
            let mut secrets = Vec::new();
            if !is_whole {
                event.differences(repo, &blanked, |before, after| {
                    secrets.extend(blanked_secrets(before, after).into_iter().map(<[u8]>::to_vec));
                })?;
            }
            self.add(&event.id, secrets);
        }
        Ok(is_comparable)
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
}

/// `has_lost_commits` says that one of the logs lacks a commit that both used to have.
pub fn compare(
    repo: &Repo,
    base: &Side<'_>,
    other: &Side<'_>,
    has_lost_commits: bool,
) -> Result<Comparison> {
    let mut comparison = Comparison::default();
    other.for_each(|in_other| {
        let id = &in_other.event().id;
        let Some(in_base) = base.find(id)? else { return Ok(()) };
        let is_copy = !may_be_written_twice(&in_base, in_other)
            || has_lost_commits && have_one_author(repo, &in_base, in_other);
        let mut is_comparable = true;
        if in_base.event() != in_other.event() {
            if is_copy || base.lists(id) {
                is_comparable &=
                    comparison.by_base.learn(repo, base, in_base.event(), in_other.event())?;
            }
            if is_copy || other.lists(id) {
                is_comparable &=
                    comparison.by_other.learn(repo, other, in_other.event(), in_base.event())?;
            }
        }
        if !is_copy {
            return Ok(());
        }
        comparison.last_copied = Some(id.clone());
        if !is_comparable || !have_one_structure(&in_base, in_other) {
            comparison.by_base.learn_rewrite(repo, in_base.event(), in_other.event())?;
            comparison
                .rewrite
                .get_or_insert(format!("event {id} differs by more than blanked text"));
        } else if comparison.rewrite.is_none() {
            comparison.rewrite = compare_commits(repo, &in_base, in_other)?;
        }
        Ok(())
    })?;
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
