//! One conversation of an agent: what it has been told, its start and its stop.

use super::change::CheckedChange;
use super::here::worked_on_here;
use super::prime::prime;
use crate::error::Result;
use crate::git::Repo;
use crate::model::text::{brief, printable};
use crate::model::{State, policy};
use crate::ops::Board;
use crate::ops::WarnOnError;
use crate::store::local::{Local, SessionMemory, hook_failures};

/// How often one session is reminded of one claim when it stops.
const REMINDERS: u32 = 2;

/// Whether the repository has our folder or a policy. Hooks leave no trace in any other.
fn is_adopted(repo: &Repo) -> bool {
    Local::root(repo).exists() || repo.workdir().is_some_and(|top| top.join(policy::FILE).exists())
}

/// Whether an agent's hooks have anything to do here.
pub fn is_watched(board: &Board) -> bool {
    !board.store.is_empty() || is_adopted(&board.project.repo)
}

/// Counts a hook that failed and let the action through.
pub fn note_failure(repo: &Repo, agent: &str, message: &str) -> Result<()> {
    if is_adopted(repo) { hook_failures::add(repo, agent, message) } else { Ok(()) }
}

/// One call of an agent's hook, with what earlier calls in the same conversation left in its
/// memory.
///
/// Each call is a new process, so the memory is a file: [`Self::open`] loads it, and
/// [`Self::close`] saves it if it has changed.
pub struct Session<'a> {
    pub(super) board: &'a mut Board,
    pub(super) memory: SessionMemory,
    saved: SessionMemory,
    id: &'a str,
}

impl<'a> Session<'a> {
    pub fn open(board: &'a mut Board, id: &'a str) -> Self {
        let memory = board.project.local.session(id).load().unwrap_or_default();
        Self { board, saved: memory.clone(), memory, id }
    }

    /// Saves what changed. Returns the first warning, so that a failed side effect is counted
    /// without losing the hook's answer.
    pub fn close(self) -> Option<String> {
        if self.memory != self.saved {
            self.board.project.local.session(self.id).save(&self.memory).warn_on_error(self.board);
        }
        self.board.take_notices().into_iter().find_map(|notice| match notice {
            crate::ops::Notice::Warning(error) => Some(error.message),
            _ => None,
        })
    }

    /// The brief for a model that begins, or has lost its context. In a clone that has no board
    /// yet, it says how to get the remote's.
    pub fn start(&mut self) -> Result<Option<String>> {
        self.memory.shown.clear();
        self.memory.pending.clear();
        self.memory.needs_brief = false;
        self.memory.context_tokens = 0;
        self.board.project.local.expire_sessions();
        if self.board.store.is_empty() {
            self.board.join_fetched()?;
        }
        if !self.board.store.is_empty() {
            return Ok(Some(prime(self.board, None)?.text));
        }
        Ok(self.board.link()?.map(|link| {
            format!(
                "This project tracks its work with git board, and this clone has no board yet. \
                 `git board init` gets {}'s, and `git board ready` then lists the cards.",
                printable(&link.remote)
            )
        }))
    }

    /// The model has lost its context. [`Self::take_pending`] gives the brief as it is by then.
    pub fn note_compaction(&mut self) {
        self.memory.needs_brief = true;
    }

    /// Takes a context that has shrunk by more than a quarter to have been compacted.
    pub fn note_context(&mut self, tokens: u64) {
        if tokens < self.memory.context_tokens / 4 * 3 {
            self.note_compaction();
        }
        self.memory.context_tokens = tokens;
    }

    /// Keeps text until [`Self::take_pending`].
    pub fn postpone(&mut self, text: String) {
        if !self.memory.pending.contains(&text) {
            self.memory.pending.push(text);
        }
    }

    pub fn take_pending(&mut self) -> Result<Vec<String>> {
        let pending = std::mem::take(&mut self.memory.pending);
        let brief = if self.memory.needs_brief { self.start()? } else { None };
        Ok(brief.into_iter().chain(pending).collect())
    }

    /// The reminder for a started card that has work and no submission.
    pub fn stop(&mut self) -> Result<Option<String>> {
        let board = &*self.board;
        for card in worked_on_here(board)?.iter().filter(|card| card.state == State::Started) {
            let claim = card.stamp.to_string();
            if self.memory.reminders.get(&claim).is_some_and(|&times| times >= REMINDERS) {
                continue;
            }

            let policy = board.project.policy()?;
            let change = CheckedChange::so_far(board, &policy, Some(card))?;
            if !change.files(board, |_| false)?.is_empty() {
                *self.memory.reminders.entry(claim).or_default() += 1;
                let id = &card.id;
                let title = brief(&card.title);
                return Ok(Some(format!(
                    "Card {id} ({title}) has work that is not submitted. \
                     If it is finished, commit it and run `git board done {id}`. \
                     If it is stuck, `git board hold {id} REASON` sets it aside. \
                     If it waits for the user, stopping is fine."
                )));
            }
        }
        Ok(None)
    }
}
