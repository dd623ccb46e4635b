//! What the scorecard counts, kept in batches that only the scorecard makes and reads.
//!
//! A batch summarises the events up to one commit of the first-parent line. That commit fixes the
//! order of every event before it, so the batch is valid for as long as the commit stays on the
//! line.

use super::view::first;
use super::{View, from_json};
use crate::error::Result;
use crate::model::{CardId, Event, Time};

/// The table's name carries its version: raise it with any change to what a batch holds.
const TABLE: &str = "
    CREATE TABLE IF NOT EXISTS facts1(
        seq INTEGER PRIMARY KEY, sha BLOB, oldest INT, newest INT, data BLOB);
    CREATE INDEX IF NOT EXISTS facts1_by_time ON facts1(newest, oldest);";

/// A commit of the first-parent line, and the place of the last event that it covers.
#[derive(Clone, Debug, Default)]
pub struct BatchEnd {
    pub seq: i64,
    position: i64,
    sha: Vec<u8>,
}

pub struct Batch {
    pub end: BatchEnd,
    /// The earliest and the latest time in it.
    pub span: (Time, Time),
    pub data: Vec<u8>,
}

fn batch_end(row: &rusqlite::Row<'_>) -> Result<BatchEnd> {
    Ok(BatchEnd { seq: row.get(0)?, position: row.get(1)?, sha: row.get(2)? })
}

impl View<'_> {
    /// The end of the last batch that is still valid.
    pub fn digested(&self) -> Result<BatchEnd> {
        if self.count("SELECT count(*) FROM sqlite_schema WHERE name = 'facts1'", [])? == 0 {
            return Ok(BatchEnd::default());
        }
        let sql = "SELECT f.seq, pos, f.sha FROM facts1 f CROSS JOIN commits c ON c.sha = f.sha
                   WHERE spine AND c.seq = f.seq ORDER BY f.seq DESC LIMIT 1";
        Ok(self.one(sql, [], batch_end)?.unwrap_or_default())
    }

    /// The commits of the first-parent line after `last`.
    pub fn batch_ends_after(&self, last: &BatchEnd) -> Result<Vec<BatchEnd>> {
        let sql = "SELECT seq, pos, sha FROM commits WHERE pos > ? AND spine ORDER BY pos";
        self.all(sql, [last.position], batch_end)
    }

    /// Visits the batches up to `last` that may have something from `from` to `to`.
    pub fn batches(
        &self,
        last: &BatchEnd,
        (from, to): (Time, Time),
        mut visit: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        if last.seq > 0 {
            let sql = "SELECT data FROM facts1 INDEXED BY facts1_by_time
                       WHERE newest >= ? AND oldest <= ? AND seq <= ?";
            self.all(sql, (from.0, to.0, last.seq), |row| visit(row.get_ref(0)?.as_bytes()?))?;
        }
        Ok(())
    }

    /// Stores the batches that follow `last`, unless another process has got further.
    pub fn keep_batches(&self, last: &BatchEnd, batches: &[Batch]) -> Result<()> {
        if self.digested()?.sha != last.sha {
            return Ok(());
        }
        self.db.execute_batch(TABLE)?;
        self.run("DELETE FROM facts1 WHERE seq > ?", [last.seq])?;
        for Batch { end, span, data } in batches {
            let row = (end.seq, &end.sha, span.0.0, span.1.0, data);
            self.run("INSERT INTO facts1 VALUES (?, ?, ?, ?, ?)", row)?;
        }
        Ok(())
    }

    /// The applied events after `after` and up to `last`, each with its place.
    pub fn applied_between(&self, after: i64, last: i64) -> Result<Vec<(i64, Event)>> {
        self.applied("seq > ? AND seq <= ?", (after, last))
    }

    /// A card's applied events up to `last`.
    pub fn applied_to(&self, card: &CardId, last: i64) -> Result<Vec<(i64, Event)>> {
        self.applied("card = ? AND seq <= ?", (card.as_str(), last))
    }

    fn applied(&self, condition: &str, params: impl rusqlite::Params) -> Result<Vec<(i64, Event)>> {
        let sql =
            format!("SELECT seq, line FROM events WHERE +status = 0 AND {condition} ORDER BY seq");
        self.all(&sql, params, |row| Ok((first(row)?, from_json(row.get_ref(1)?.as_bytes()?)?)))
    }

    /// Each label of each card, with the place of the card's `create`.
    pub fn labelled(&self) -> Result<Vec<(u32, String)>> {
        let sql = "SELECT n, label FROM labels";
        self.all(sql, [], |row| Ok((row.get(0)?, row.get(1)?)))
    }
}
