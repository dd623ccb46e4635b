//! Looking up the commits that the index has folded.

use rusqlite::Row;

use super::{View, damaged};
use crate::error::Result;
use crate::git::Oid;
use crate::model::EventId;
use crate::model::message::Trailers;

/// Where a commit is in the log.
#[derive(Clone, Copy, Debug)]
pub struct CommitPosition {
    /// Counts from 1, in fold order.
    pub number: i64,
    /// It is on the tip's first-parent line, and so descends from all the commits before it.
    pub is_first_parent: bool,
}

fn oid(row: &Row<'_>) -> Result<Oid> {
    Oid::try_from(row.get_ref(0)?.as_bytes()?).map_err(damaged)
}

impl View<'_> {
    /// The commit that the index has folded up to.
    pub fn tip(&self) -> Result<Option<Oid>> {
        self.one("SELECT sha FROM commits ORDER BY pos DESC LIMIT 1", [], oid)
    }

    pub fn trailers(&self) -> Result<Trailers> {
        let sql = "SELECT epoch, oldest_writer FROM commits ORDER BY pos DESC LIMIT 1";
        let found = self
            .one(sql, [], |row| Ok(Trailers { epoch: row.get(0)?, oldest_writer: row.get(1)? }))?;
        Ok(found.unwrap_or_default())
    }

    /// None if the index has not folded the commit.
    pub fn position(&self, commit: Oid) -> Result<Option<CommitPosition>> {
        let sql = "SELECT pos, spine FROM commits WHERE sha = ?";
        self.one(sql, [commit.as_bytes()], |row| {
            Ok(CommitPosition { number: row.get(0)?, is_first_parent: row.get(1)? })
        })
    }

    /// The log's epoch up to a commit. None if the index has not folded the commit.
    pub fn epoch_at(&self, commit: Oid) -> Result<Option<u32>> {
        let sql = "SELECT epoch FROM commits WHERE sha = ?";
        self.one(sql, [commit.as_bytes()], |row| Ok(row.get(0)?))
    }

    pub fn commits_logged(&self) -> Result<usize> {
        self.count("SELECT max(pos) FROM commits", [])
    }

    /// The last commit of the first-parent line up to a place in the log.
    pub fn first_parent_at(&self, position: usize) -> Result<Option<Oid>> {
        let sql = "SELECT sha FROM commits WHERE pos <= ? AND spine ORDER BY pos DESC LIMIT 1";
        self.one(sql, [position as i64], oid)
    }

    /// How many events follow a commit of the first-parent line; all of them for any other.
    pub fn events_after(&self, commit: Option<Oid>) -> Result<usize> {
        let sha = commit.as_ref().map(|commit| commit.as_bytes());
        let before = self.count("SELECT seq FROM commits WHERE sha = ? AND spine", [sha])?;
        Ok(self.events_logged()? - before)
    }

    /// The commit that has an event. `commits.seq` has no index but never falls, so this bisects.
    pub(in crate::store) fn commit_of(&self, event: &EventId) -> Result<Option<Oid>> {
        let seq = self.count("SELECT seq FROM events WHERE id = ?", [event.as_str()])?;
        if seq == 0 {
            return Ok(None);
        }
        let mut low = 1;
        let mut high = self.commits_logged()?;
        while low < high {
            let middle = low.midpoint(high);
            if self.count("SELECT seq FROM commits WHERE pos = ?", [middle as i64])? >= seq {
                high = middle;
            } else {
                low = middle + 1;
            }
        }
        self.one("SELECT sha FROM commits WHERE pos = ?", [low as i64], oid)
    }
}
