//! Joining two logs that have copies of the same events, as they do after a redaction.
//!
//! Say that two clones share the events A, B and C, and B has a secret. Ana redacts it and pushes,
//! while Ben adds D, which quotes the same secret:
//!
//! ```text
//! Ben's               A ─ B  ─ C  ─ D
//! the remote's        A ─ B' ─ C' ─ R          R is the `redact` event
//! Ben's, after sync   A ─ B' ─ C' ─ R ─ D'
//! ```
//!
//! A merge would keep B. So Ben's clone takes the remote's log as the *base*, and learns the secret
//! by comparing B with B'. It appends D with the secret blanked, and keeps none of its own commits
//! after A.
//!
//! The same works the other way round. Say that the remote is restored to A, B and C, and Ben
//! redacts another secret in C. Ana's clone then blanks the base too, and pushes with a lease:
//!
//! ```text
//! Ana's               A ─ B' ─ C' ─ R
//! the remote's        A ─ B  ─ C" ─ S
//! Ana's, after sync   A ─ B' ─ C" ─ S ─ R
//! ```

use super::commit::{EditableCommit, rewrite};
use super::compare::{Comparison, Removed, compare};
use super::event::Files;
use super::hold::{HeldChoice, Hold};
use super::redact::{Listed, append_redact_events};
use super::side::Side;
use crate::error::{Code, Error, Result};
use crate::git::{Oid, Repo};
use crate::model::EventId;
use crate::model::message::{self, Trailers};
use crate::model::secrets::Masker;
use crate::model::text::words;
use crate::store::index::View;

use crate::store::log::{IncomingLog, fold_order_until};
use crate::store::transaction::Author;

words! {
    /// Whose log stands, where one was rewritten by another tool.
    Keep {
        Remote = "remote",
        Local = "local",
    }
}

/// Another log, and what is known of it.
#[derive(Clone, Copy)]
pub struct Theirs {
    pub tip: Oid,
    /// The newest commit that their side is known to have had.
    pub published: Option<Oid>,
    /// What the user has chosen. Without it, a rewritten log is an error.
    pub keep: Option<Keep>,
    pub held: HeldChoice,
    /// This clone's log is known to be as it was published, so no tool has scrubbed it.
    pub is_ours_intact: bool,
}

impl Theirs {
    /// A log for which the user has chosen nothing.
    pub fn new(tip: Oid, published: Option<Oid>) -> Self {
        Self { tip, published, keep: None, held: HeldChoice::default(), is_ours_intact: false }
    }
}

/// A log that takes the place of this clone's.
#[derive(Default)]
pub struct Replacement {
    /// The events that are new here.
    pub arrived: Vec<EventId>,
    /// What is now blanked in the log, and so must be in this clone's files.
    pub secrets: Masker,
    /// The events whose output has a secret that is not among those.
    pub unexplained: Vec<EventId>,
    /// The events that only one log had, and in which text is now blanked.
    pub blanked: Vec<EventId>,
    /// Whose log stands, if one was rewritten by another tool.
    pub kept: Option<Keep>,
    /// The other log had a redaction that this clone's lacked.
    pub is_redacted: bool,
    /// The other log lacked events that had been published.
    pub restores: bool,
    /// How many events it lacks, since the rewrite that the user chose had dropped them.
    pub dropped: usize,
    /// The held events that the user chose to leave out.
    pub dropped_held: Vec<EventId>,
}

pub struct Crosser<'a> {
    pub repo: &'a Repo,

    pub author: &'a Author,
    pub view: &'a View<'a>,
}

impl Crosser<'_> {
    /// Writes the log that joins ours with theirs, and returns its tip. Returns `None` if they have
    /// nothing that a plain merge would harm.
    pub fn cross(
        &self,
        our_tip: Oid,
        their_log: Theirs,
        incoming: &IncomingLog,
    ) -> Result<Option<(Oid, Replacement)>> {
        let (ours, theirs) = self.read_sides(our_tip, their_log.tip, incoming)?;
        let Theirs { published, keep, held, is_ours_intact, .. } = their_log;
        let last_published = ours.own.iter().position(|&id| Some(id) == published);
        let is_unknown = |id| self.view.position(id).map(|position| position.is_none());
        let has_lost_commits =
            last_published.is_some() || published.map_or(Ok(false), is_unknown)?;
        let mut comparison = compare(self.repo, &theirs, &ours, has_lost_commits)?;
        let is_redacted =
            theirs.has_redaction_beyond(&ours) || !comparison.by_base.events.is_empty();
        let has_redacted =
            ours.has_redaction_beyond(&theirs) || !comparison.by_other.events.is_empty();
        if !is_redacted && !has_redacted && comparison.last_copied.is_none() {
            return Ok(None);
        }
        let kept = match &comparison.rewrite {
            Some(difference) => Some(keep.ok_or_else(|| refusal(difference))?),
            None => None,
        };
        let mut replacement = Replacement { is_redacted, kept, ..Replacement::default() };
        let tip = if kept == Some(Keep::Local) {
            comparison = compare(self.repo, &ours, &theirs, has_lost_commits)?;
            if !is_ours_intact {
                comparison.take_base_as_scrubbed();
            }
            // Their events are published already, so holding them would hide nothing.
            self.join(&ours, &theirs, &comparison, HeldChoice::SEND, &mut replacement)?
        } else {
            let is_theirs_intact = published.is_some_and(|id| theirs.own.contains(&id));
            if !is_theirs_intact {
                comparison.take_base_as_scrubbed();
            }
            self.join(&theirs, &ours, &comparison, held, &mut replacement)?
        };
        theirs.for_each(|placed| {
            let id = &placed.event().id;
            replacement.arrived.extend((!ours.has(id)).then(|| id.clone()));
            Ok(())
        })?;
        if let Some(last) = last_published {
            let published = EditableCommit::read(self.repo, ours.own[last])?;
            replacement.restores = published.events.iter().any(|event| !theirs.has(&event.id));
        }
        let mut removed = vec![comparison.by_base];
        // What this clone has redacted is gone from its files already.
        removed.extend((kept == Some(Keep::Local)).then_some(comparison.by_other));
        replacement.secrets = Masker::only(removed.iter().flat_map(Removed::secrets_and_guesses));
        replacement.unexplained = removed.into_iter().flat_map(|it| it.unexplained).collect();
        Ok(Some((tip, replacement)))
    }

    fn read_sides(
        &self,
        ours: Oid,
        theirs: Oid,
        incoming: &IncomingLog,
    ) -> Result<(Side<'_>, Side<'_>)> {
        // Both logs have everything up to a shared commit of our first-parent line.
        let mut shared = 0;
        for &id in &incoming.boundary {
            let position = self.view.position(id)?.filter(|position| position.is_first_parent);
            shared = shared.max(position.map_or(0, |position| position.number));
        }
        let is_shared = |id| Ok(self.view.position(id)?.is_some_and(|at| at.number <= shared));
        let our_log = fold_order_until(self.repo, ours, is_shared)?;
        let their_log = fold_order_until(self.repo, theirs, is_shared)?;
        let trailers = self.view.trailers()?;
        let their_trailers = Trailers { epoch: incoming.epoch, ..trailers };
        Ok((
            Side::read(self.repo, ours, &our_log, &their_log, trailers)?,
            Side::read(self.repo, theirs, &their_log, &our_log, their_trailers)?,
        ))
    }

    /// Blanks in `base` what `other` has blanked, and appends the events that only `other` has.
    fn join(
        &self,
        base: &Side<'_>,
        other: &Side<'_>,
        comparison: &Comparison,
        held: HeldChoice,
        replacement: &mut Replacement,
    ) -> Result<Oid> {
        let mut listed = Listed::default();
        let blanked = self.blank_base(base, other, comparison, &mut listed)?;
        replacement.blanked.extend(listed.by_text.iter().filter(|id| !other.has(id)).cloned());
        let is_later = other.trailers.epoch > base.trailers.epoch;
        if let Some(blanked) = blanked
            && is_later
            && self.view.tip()? == Some(other.tip)
            && self.view.position(blanked)?.is_some()
        {
            // An earlier join has done all of this, and has yet to be pushed.
            return Ok(other.tip);
        }
        let brings_redaction = other.has_redaction_beyond(base);
        let mut trailers = base.trailers.max(other.trailers);
        if !brings_redaction && blanked.is_none() {
            trailers.epoch = base.trailers.epoch;
        } else if !is_later {
            trailers.epoch = base.trailers.epoch.saturating_add(1);
        }
        let onto = (blanked.unwrap_or(base.tip), trailers);
        let tip = self.append_missing(onto, base, other, comparison, held, replacement)?;
        if blanked.is_none() || brings_redaction {
            return Ok(tip);
        }
        append_redact_events(self.repo, self.author, tip, &listed, trailers)
    }

    /// Returns the tip of the blanked copy, unless there is nothing to blank.
    fn blank_base(
        &self,
        base: &Side<'_>,
        other: &Side<'_>,
        comparison: &Comparison,
        listed: &mut Listed,
    ) -> Result<Option<Oid>> {
        let removed = &comparison.by_other;
        if removed.events.is_empty() {
            return Ok(None);
        }
        let secrets = removed.secrets();
        rewrite(self.repo, &base.own, |commit| {
            commit.blank_the_rest(self.repo, &secrets)?;
            for event in &mut commit.events {
                let original = event.clone();
                let mut list = &mut listed.by_text;
                if !other.has(&event.id) {
                    event.blank(self.repo, &secrets)?;
                } else if removed.events.contains(&event.id)
                    && let Some(copy) = other.find(&event.id)?
                {
                    if other.has_blanked_whole(copy.event()) {
                        event.blank_whole(self.repo)?;
                        list = &mut listed.whole;
                    } else if !event.blank_like(self.repo, copy.event())? {
                        event.blank(self.repo, &secrets)?;
                    }
                }
                if *event != original {
                    list.push(event.id.clone());
                }
            }
            Ok(())
        })
    }

    /// Appends to `tip` the events that only `other` has, with the base's secrets blanked.
    fn append_missing(
        &self,
        (mut tip, trailers): (Oid, Trailers),
        base: &Side<'_>,
        other: &Side<'_>,
        comparison: &Comparison,
        held: HeldChoice,
        replacement: &mut Replacement,
    ) -> Result<Oid> {
        let Self { repo, author, .. } = *self;
        let secrets = comparison.by_base.secrets();
        let mut hold = Hold::new(&comparison.by_base, held);
        // What a rewrite lacks before the last event that it kept was left out on purpose.
        let mut left_out_until = comparison.rewrite.as_ref().and(comparison.last_copied.as_ref());
        for &id in &other.own {
            let mut lines = Vec::new();
            let mut files = Files::new();
            let commit = EditableCommit::read(repo, id)?;
            let subject = commit.subject_of_replay();
            for mut event in commit.events {
                let is_left_out =
                    left_out_until.is_some() && !message::may_have_redaction(&event.line);
                left_out_until.take_if(|last| **last == event.id);
                if base.has(&event.id) {
                    continue;
                }
                if is_left_out {
                    replacement.dropped += 1;
                    continue;
                }
                let typed = event.texts();
                event.blank(repo, &secrets)?;
                if hold.examine(repo, &event)? {
                    replacement.dropped_held.push(event.id);
                    continue;
                }
                if event.texts() != typed {
                    replacement.blanked.push(event.id.clone());
                }
                lines.push(String::from_utf8_lossy(&event.line).into_owned());
                files.append(&mut event.files);
            }
            if !lines.is_empty() {
                let message = message::compose(subject, &lines, author.origin.as_ref(), trailers);
                tip = repo.write_commit_of(
                    repo.write_tree(&files)?,
                    &[tip],
                    &author.signature(),
                    &message,
                )?;
            }
        }
        hold.require_none().map(|()| tip)
    }
}

fn refusal(difference: &str) -> Error {
    let message = format!(
        "the remote's board or this clone's was rewritten, and not by `git board redact`: {difference}"
    );
    Error::new(Code::Epoch, message).hint(
        "nothing has changed, and nothing is pushed until you choose: \
         `git board sync --keep remote` takes the remote's, as after a `git filter-repo` there, \
         and `git board sync --keep local` overwrites it; either keeps the newer events of both",
    )
}
