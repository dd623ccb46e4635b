//! One write: events checked against the fold, then stored as commits.

use std::collections::BTreeMap;

use super::View;
use super::index::Writer;
use crate::env;
use crate::error::{Code, Error, Result};
use crate::git::{Oid, Repo, Signature};
use crate::model::message::{self, Trailers};
use crate::model::secrets::Masker;
use crate::model::{Action, Card, CardId, Draft, Event, EventId, Sha, Time, limits};

/// Who is writing, from where and when.
#[derive(Clone, Debug)]
pub struct Author {
    pub actor: String,
    pub email: String,
    pub at: Time,
    pub worktree: Option<String>,
    pub origin: Option<Sha>,
    /// Makes this author's ids differ from everybody else's.
    pub entropy: [u8; 32],
}

impl Author {
    pub(super) fn signature(&self) -> Signature {
        Signature::new(&self.actor, &self.email, self.at)
    }
}

pub struct Transaction<'a, 'db> {
    writer: &'a mut Writer<'db>,
    author: &'a Author,
    tip: Option<Oid>,
    /// Each event's subject line and JSON.
    events: Vec<(String, String)>,
    /// The files for the commit's tree.
    files: BTreeMap<String, Vec<u8>>,
    masker: Masker,
}

impl<'a, 'db> Transaction<'a, 'db> {
    pub(super) fn new(writer: &'a mut Writer<'db>, author: &'a Author, tip: Option<Oid>) -> Self {
        Self {
            writer,
            author,
            tip,
            events: Vec::new(),
            files: BTreeMap::new(),
            masker: env::masker(),
        }
    }

    /// The board, with this transaction's events so far.
    pub fn view(&mut self) -> Result<View<'db>> {
        self.writer.view()
    }

    pub fn is_empty(&self) -> bool {
        self.events.is_empty()
    }

    /// Adds a card.
    pub fn create(&mut self, draft: Draft) -> Result<Card> {
        let action = Action::Create(Box::new(draft));
        let id = CardId::derive(&[self.next_id(&action).as_str().as_bytes()]);
        self.push(&id, action)
    }

    /// Adds an event, and returns its card as it leaves it. An event that would not apply is an error.
    pub fn push(&mut self, card: &CardId, action: Action) -> Result<Card> {
        self.append(Some(card.clone()), action)?;
        self.writer
            .card(card)?
            .ok_or_else(|| Error::new(Code::UnknownCard, format!("no card {card}")))
    }

    /// Adds an event about the board itself.
    pub fn push_setting(&mut self, action: Action) -> Result<()> {
        self.append(None, action).map(drop)
    }

    /// Adds an event with the files that belong to it. A transaction with files is one commit.
    pub fn push_with_files(
        &mut self,
        card: Option<&CardId>,
        action: Action,
        files: &[(&str, Vec<u8>)],
    ) -> Result<EventId> {
        let id = self.append(card.cloned(), action)?;
        self.files
            .extend(files.iter().map(|(name, content)| (format!("{id}.{name}"), content.clone())));
        Ok(id)
    }

    fn next_id(&self, action: &Action) -> EventId {
        let tip = self.tip.as_ref().map_or(&[][..], |tip| tip.as_bytes());
        let (place, content) = (self.events.len() as u64, message::encode(action));
        EventId::derive(&[&self.author.entropy, tip, &place.to_le_bytes(), content.as_bytes()])
    }

    fn append(&mut self, card: Option<CardId>, action: Action) -> Result<EventId> {
        let action = self.mask(action);
        let Author { actor, at, worktree, origin, .. } = self.author.clone();
        let subject = match &card {
            Some(card) => format!("{} {card}", action.kind()),
            None => action.kind().to_owned(),
        };
        let event = Event { id: self.next_id(&action), action, card, at, actor, worktree, origin };
        let line = message::encode(&event);
        if line.len() > limits::EVENT {
            return Err(limits::too_large("event", limits::EVENT));
        }
        if let Err(refusal) = self.writer.append(&event, &line)? {
            let error = Error::new(Code::WrongState, format!("cannot {subject}: {refusal}"));
            return Err(match &event.card {
                Some(card) => error.hint(format!("`git board show {card}` tells its story")),
                None => error,
            });
        }
        self.events.push((subject, line));
        Ok(event.id)
    }

    /// Every event passes here, so no command can store a secret that the masker knows.
    fn mask(&self, action: Action) -> Action {
        let mut value = serde_json::to_value(&action).expect("events have only string keys");
        if !self.masker.mask_event(&mut value) {
            return action;
        }
        serde_json::from_value(value).expect("masking changes only free text")
    }

    /// Writes the commits, each under the size limit, and returns the last with its subject.
    pub(super) fn commit(self, repo: &Repo, trailers: Trailers) -> Result<Option<(Oid, String)>> {
        let Self { writer, author, mut tip, events, files, .. } = self;
        let tree = (!files.is_empty()).then(|| repo.write_files(&files)).transpose()?;
        let (mut rest, mut last) = (events.as_slice(), None);
        while !rest.is_empty() {
            let mut room = limits::MESSAGE;
            let fits = |(_, line): &&(String, String)| {
                room = room.saturating_sub(line.len() + 1);
                room > 0
            };
            let (batch, after) = rest.split_at(rest.iter().take_while(fits).count());
            let subject = match batch {
                [(subject, _)] => subject.clone(),
                _ => format!("{} and {} more", batch[batch.len() - 1].0, batch.len() - 1),
            };
            let lines: Vec<_> = batch.iter().map(|(_, line)| line.clone()).collect();
            let message =
                message::compose(&subject, &lines, author.origin.as_ref(), trailers.epoch);
            let commit = match tree {
                Some(tree) => {
                    repo.write_commit_of(tree, tip.as_slice(), &author.signature(), &message)?
                }
                None => repo.write_commit(tip.as_slice(), &author.signature(), &message)?,
            };
            writer.record_commit(commit, true, trailers, after.len())?;
            (tip, rest, last) = (Some(commit), after, Some((commit, subject)));
        }
        writer.view()?;
        Ok(last)
    }
}
