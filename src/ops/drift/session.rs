//! One conversation of an agent: what it has been told, its start and its stop.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::change::Change;
use super::prime::{in_hand, prime};
use crate::audit::trunk;
use crate::error::Result;
use crate::git::Repo;
use crate::model::drift::Waiver;
use crate::model::text::brief;
use crate::model::{CardId, Sha, State, policy, token};
use crate::ops::Board;
use crate::store::Store;

const FOLDER: &str = "agents";
/// How often one session is reminded of one claim when it stops.
const REMINDERS: u32 = 2;

/// Kept in this clone only. Losing it costs no more than a repeated warning.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Memory {
    /// The warnings and knowledge files that the model has had.
    pub told: BTreeSet<String>,
    /// Text for an agent that can only hear it after the tool has run.
    pub pending: Vec<String>,
    /// By action: how often it failed, and on which tree.
    pub failures: BTreeMap<String, (usize, Sha)>,
    /// By action: what a person approves by letting it run.
    pub asked: BTreeMap<String, Vec<(CardId, Waiver)>>,
    reminders: BTreeMap<String, u32>,
}

/// Whether the repository has our folder or a policy. Hooks leave no trace in any other.
pub(super) fn is_adopted(repo: &Repo) -> bool {
    Store::root(repo).exists() || repo.workdir().is_some_and(|top| top.join(policy::FILE).exists())
}

/// Whether an agent's hooks have anything to do here.
pub fn is_watched(board: &Board) -> bool {
    !board.store.is_empty() || is_adopted(&board.repo)
}

pub struct Session<'a> {
    pub(super) board: &'a Board,
    pub(super) memory: Memory,
    saved: Memory,
    file: String,
}

impl<'a> Session<'a> {
    pub fn open(board: &'a Board, id: &str) -> Self {
        let file = format!("{FOLDER}/{}", token(&[id.as_bytes()]));
        let memory: Memory = board.store.load(&file).unwrap_or_default();
        Self { board, saved: memory.clone(), memory, file }
    }

    /// Saves what changed. Returns the failure of any side effect, which must not cost the answer.
    pub fn close(self) -> Option<String> {
        if self.memory != self.saved {
            self.board.aside(self.board.store.save(&self.file, &self.memory));
        }
        self.board.take_notices().into_iter().find_map(|notice| match notice {
            crate::ops::Notice::Warning(error) => Some(error.message),
            _ => None,
        })
    }

    /// The brief for a model that begins, or has lost its context. None where there is no board.
    pub fn start(&mut self) -> Result<Option<String>> {
        const KEPT: Duration = Duration::from_secs(30 * 24 * 3600);
        self.memory.told.clear();
        let folder = Store::root(&self.board.repo).join(self.board.store.name()).join(FOLDER);
        for file in fs::read_dir(folder).into_iter().flatten().flatten() {
            let age = file.metadata().and_then(|file| file.modified()).map(|time| time.elapsed());
            if matches!(age, Ok(Ok(age)) if age > KEPT) {
                let _ = fs::remove_file(file.path());
            }
        }
        (!self.board.store.is_empty()).then(|| Ok(prime(self.board, None)?.text)).transpose()
    }

    /// Keeps text until [`Self::take_pending`].
    pub fn postpone(&mut self, text: String) {
        if !self.memory.pending.contains(&text) {
            self.memory.pending.push(text);
        }
    }

    pub fn take_pending(&mut self) -> Vec<String> {
        std::mem::take(&mut self.memory.pending)
    }

    /// The reminder for a started card that has work and no submission.
    pub fn stop(&mut self) -> Result<Option<String>> {
        let board = self.board;
        for card in in_hand(board)?.iter().filter(|card| card.state == State::Started) {
            let claim = card.stamp.to_string();
            if self.memory.reminders.get(&claim).is_some_and(|&times| times >= REMINDERS) {
                continue;
            }
            let trunk = board.trunk()?;
            let policy = trunk::policy(&board.repo, trunk.as_ref())?;
            let change = Change::so_far(board, trunk.as_ref(), &policy, Some(card))?;
            if !change.files(board, |_| false)?.is_empty() {
                *self.memory.reminders.entry(claim).or_default() += 1;
                let (id, title) = (&card.id, brief(&card.title));
                return Ok(Some(format!(
                    "Card {id} ({title}) has work that is not submitted. If it is finished, commit it and run \
                     `git board done {id}`. If it is stuck, `git board hold {id} REASON` sets it aside. \
                     If it waits for the user, stopping is fine."
                )));
            }
        }
        Ok(None)
    }
}
