//! One write: events checked against the fold, then stored as commits.

use std::collections::BTreeMap;

use super::View;
use super::index::Writer;
use super::local::worktree::Names;
use crate::env;
use crate::error::{Code, Error, Result};
use crate::git::{Oid, Repo, Signature};
use crate::model::message::{self, Trailers};
use crate::model::output::Output;
use crate::model::secrets::{Masked, Masker};
use crate::model::{Action, Card, CardId, Draft, Event, EventId, RepoPath, Sha, Time, limits};

/// Who is writing, from where and when.
#[derive(Clone, Debug)]
pub struct Author {
    pub actor: String,
    pub email: String,
    pub at: Time,
    pub worktree: Option<Names>,
    pub origin: Option<Sha>,
    /// Makes this author's ids differ from everybody else's.
    pub entropy: [u8; 32],
}

impl Author {
    /// The `worktree` of this author's events about a card, or about none.
    pub(super) fn worktree_on(&self, card: Option<&CardId>) -> Option<String> {
        self.worktree.as_ref().map(|names| names.on(card).to_owned())
    }
    pub(super) fn signature(&self) -> Signature {
        Signature::new(&self.actor, &self.email, self.at)
    }
}

/// The events and files of one commit.
#[derive(Default)]
struct Batch {
    lines: Vec<String>,
    bytes: usize,
    /// The kind and the card of its last event. It has no user's text.
    subject: String,
    files: BTreeMap<RepoPath, Vec<u8>>,
}

/// The events of one write, which are stored together or not at all.
///
/// `Store::write` makes one while it has the board's write lock, and passes it to a closure. Each
/// event that the closure pushes has its secrets masked, and is folded into the index at once. So
/// an event that would not apply is refused, and [`Self::view`] shows the board with the events so
/// far.
///
/// When the closure returns, the events become one commit, or several if they are large, and the
/// board's ref moves. Nobody else sees them before that. If the closure fails or the ref has moved
/// meanwhile, the index is rolled back, and in the second case the closure runs again.
pub struct Transaction<'a, 'db> {
    writer: &'a mut Writer<'db>,
    author: &'a Author,
    tip: Option<Oid>,
    batches: Vec<Batch>,
    events: usize,
    masker: Masker,
    masked: Masked,
    /// The board's trailers, with the oldest writer that this transaction's events ask for.
    trailers: Trailers,
}

impl<'a, 'db> Transaction<'a, 'db> {
    pub(super) fn new(
        writer: &'a mut Writer<'db>,
        author: &'a Author,
        tip: Option<Oid>,
        trailers: Trailers,
    ) -> Self {
        Self {
            writer,
            author,
            tip,
            batches: Vec::new(),
            events: 0,
            masker: env::masker(),
            masked: Masked::new(),
            trailers,
        }
    }

    /// The board, with this transaction's events so far.
    pub fn view(&mut self) -> Result<View<'db>> {
        self.writer.view()
    }

    pub fn is_empty(&self) -> bool {
        self.events == 0
    }

    /// What has been masked in this transaction's events.
    pub fn masked(&self) -> &Masked {
        &self.masked
    }

    /// Adds a card.
    pub fn create(&mut self, draft: Draft) -> Result<Card> {
        let action = Action::Create(Box::new(draft));
        let id = CardId::derive(&[self.next_id(&action).as_str().as_bytes()]);
        self.push(&id, action)
    }

    /// Adds an event, and returns its card as it leaves it. An event that would not apply is an
    /// error.
    pub fn push(&mut self, card: &CardId, action: Action) -> Result<Card> {
        let actor = self.author.actor.clone();
        self.push_as(&actor, card, action)
    }

    /// As [`Self::push`], in another actor's name.
    pub fn push_as(&mut self, actor: &str, card: &CardId, action: Action) -> Result<Card> {
        self.append(actor, Some(card.clone()), action)?;
        self.writer
            .card(card)?
            .ok_or_else(|| Error::new(Code::UnknownCard, format!("no card {card}")))
    }

    /// Adds an event about the board itself.
    pub fn push_setting(&mut self, action: Action) -> Result<()> {
        self.append(&self.author.actor, None, action).map(drop)
    }

    /// Adds an event, and output that every clone is to get.
    pub fn push_with_output(
        &mut self,
        card: Option<&CardId>,
        action: Action,
        shared: &Output,
    ) -> Result<EventId> {
        let id = self.append(&self.author.actor, card.cloned(), action)?;
        for (part, content) in shared {
            self.attach(&id, part.as_str(), content.clone());
        }
        Ok(id)
    }

    /// Adds an event that has its own id, actor and time. Says whether the log lacked that id.
    pub fn push_event(&mut self, mut event: Event) -> Result<bool> {
        if self.writer.has_event(&event.id)? {
            return Ok(false);
        }
        let mut json = to_json(&event);
        if self.masker.suspects(&json) {
            event.action = self.mask(event.action);
            json = to_json(&event);
        }
        self.fold(&event, message::defuse(json)).map(|()| true)
    }

    /// Adds a line of another log with its masked files, as a sync would: it need not apply, or even be
    /// readable, and the audit checks what it claims. Says whether the log lacked it.
    pub fn push_line(&mut self, line: &str, files: &[(String, Vec<u8>)]) -> Result<bool> {
        let mut masked = Masked::new();
        let line = match serde_json::from_str::<serde_json::Value>(line) {
            Ok(mut event) => {
                masked = self.masker.mask_event(&mut event);
                message::encode(&event)
            }
            Err(_) => {
                let replaced = self.masker.mask_noting(line, &mut masked);
                message::defuse(replaced.unwrap_or_else(|| line.to_owned()))
            }
        };
        if line.len() > limits::EVENT {
            return Err(limits::too_large("event", limits::EVENT));
        }
        if !line.starts_with('{') || !self.writer.append_line(line.as_bytes())? {
            return Ok(false);
        }
        self.masked.extend(masked);
        if let Ok(event) = message::decode(line.as_bytes()) {
            self.raise_oldest_writer(&event.action);
        }
        let id = if files.is_empty() { None } else { message::id_on(line.as_bytes()) };
        self.add_to_batch("import".into(), line);
        if let Some(id) = id {
            for (name, content) in files {
                self.attach(&id, name, content.clone());
            }
        }
        Ok(true)
    }

    /// Stores a file in the commit of the event that was added last.
    fn attach(&mut self, event: &EventId, name: &str, content: Vec<u8>) {
        if let Some(batch) = self.batches.last_mut() {
            batch.files.insert(format!("{event}.{name}").into(), content);
        }
    }

    fn next_id(&self, action: &Action) -> EventId {
        let tip = self.tip.as_ref().map_or(&[][..], |tip| tip.as_bytes());
        let place = self.events as u64;
        let content = message::encode(action);
        EventId::derive(&[&self.author.entropy, tip, &place.to_le_bytes(), content.as_bytes()])
    }

    fn append(&mut self, actor: &str, card: Option<CardId>, action: Action) -> Result<EventId> {
        let action = self.mask(action);
        let Author { at, origin, .. } = self.author.clone();
        let worktree = self.author.worktree_on(card.as_ref());
        let actor = actor.to_owned();
        let event = Event { id: self.next_id(&action), action, card, at, actor, worktree, origin };
        self.fold(&event, message::encode(&event))?;
        Ok(event.id)
    }

    fn fold(&mut self, event: &Event, line: String) -> Result<()> {
        let subject = match &event.card {
            Some(card) => format!("{} {card}", event.action.kind()),
            None => event.action.kind().to_owned(),
        };
        if line.len() > limits::EVENT {
            return Err(limits::too_large("event", limits::EVENT));
        }
        if let Err(refusal) = self.writer.append(event, &line)? {
            let error = Error::new(Code::WrongState, format!("cannot {subject}: {refusal}"));
            return Err(match &event.card {
                Some(card) => error.hint(format!("`git board show {card}` tells its story")),
                None => error,
            });
        }
        self.raise_oldest_writer(&event.action);
        self.add_to_batch(subject, line);
        Ok(())
    }

    fn raise_oldest_writer(&mut self, action: &Action) {
        self.trailers.oldest_writer = self.trailers.oldest_writer.max(action.oldest_writer());
    }

    /// Puts a folded line in the last commit, or in a new one if that is full.
    fn add_to_batch(&mut self, subject: String, mut line: String) {
        let bytes = line.len() + 1;
        let mut batch =
            self.batches.pop_if(|batch| batch.bytes + bytes < limits::MESSAGE).unwrap_or_default();
        line.shrink_to_fit();
        batch.lines.push(line);
        batch.bytes += bytes;
        batch.subject = subject;
        self.batches.push(batch);
        self.events += 1;
    }

    /// Every event passes here, so no command can store a secret that the masker knows.
    fn mask(&mut self, action: Action) -> Action {
        if !self.masker.suspects(&to_json(&action)) {
            return action;
        }
        let mut value = serde_json::to_value(&action).expect("events have only string keys");
        let masked = self.masker.mask_event(&mut value);
        if masked.is_empty() {
            return action;
        }
        self.masked.extend(masked);
        serde_json::from_value(value).expect("masking changes only free text")
    }

    /// Writes the commits, each under the size limit, and returns the last with its subject.
    pub(super) fn commit(self, repo: &Repo) -> Result<Option<(Oid, String)>> {
        let Self { writer, author, mut tip, batches, events: mut events_left, trailers, .. } = self;
        let mut last = None;
        for Batch { lines, mut subject, files, .. } in batches {
            if lines.len() > 1 {
                subject += &format!(" and {} more", lines.len() - 1);
            }
            let message = message::compose(&subject, &lines, author.origin.as_ref(), trailers);
            let parents = tip.as_slice();
            let by = author.signature();
            let commit = if files.is_empty() {
                repo.write_commit(parents, &by, &message)?
            } else {
                repo.write_commit_of(repo.write_files(&files)?, parents, &by, &message)?
            };
            events_left -= lines.len();
            writer.record_commit(commit, trailers, events_left)?;
            tip = Some(commit);
            last = Some((commit, subject));
        }
        writer.view()?;
        Ok(last)
    }
}

fn to_json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("events have only string keys")
}
