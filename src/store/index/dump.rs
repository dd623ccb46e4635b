//! Reading the whole log, for export and import.

use super::decoded::DecodedLine;
use super::view::first;
use super::{EventStatus, View, Writer, damaged};
use crate::error::Result;
use crate::git::Oid;
use crate::model::EventId;

/// A line of the log, as it is stored.
pub struct LogLine<'a> {
    pub line: &'a [u8],
    pub id: Option<&'a str>,
    pub is_malformed: bool,
    /// The commit that holds it.
    pub commit: Oid,
}

impl View<'_> {
    /// Visits every line in the fold's order, whether or not it applied.
    pub fn each_line(&self, mut visit: impl FnMut(LogLine<'_>) -> Result<()>) -> Result<()> {
        let commits = self.all("SELECT sha, seq FROM commits ORDER BY pos", [], |row| {
            let commit = Oid::try_from(row.get_ref(0)?.as_bytes()?).map_err(damaged)?;
            Ok((commit, row.get::<_, i64>(1)?))
        })?;
        let sql = "SELECT line, id, status, seq FROM events ORDER BY seq";
        let visited = self.all(sql, [], |row| {
            let seq: i64 = row.get(3)?;
            let holder = commits.get(commits.partition_point(|&(_, last)| last < seq));
            visit(LogLine {
                line: row.get_ref(0)?.as_bytes()?,
                id: row.get_ref(1)?.as_str_or_null()?,
                is_malformed: row.get::<_, u8>(2)? == EventStatus::Malformed as u8,
                commit: holder.ok_or_else(|| damaged("an event has no commit"))?.0,
            })
        });
        visited.map(drop)
    }
}

impl Writer<'_> {
    pub fn has_event(&self, id: &EventId) -> Result<bool> {
        let sql = "SELECT 1 FROM events WHERE id = ?";
        Ok(self.tables.one(sql, [id.as_str()], first::<u8>)?.is_some())
    }

    /// Folds a line of another log, unless this one has it. Says whether it was new.
    pub fn append_line(&mut self, line: &[u8]) -> Result<bool> {
        let before = self.seq;
        self.fold_line(&DecodedLine::new(line))?;
        // A malformed line may have no id. It is then a duplicate if an earlier one has the same
        // bytes.
        let sql = "DELETE FROM events WHERE seq = ?1 AND id IS NULL AND EXISTS
                   (SELECT 1 FROM events
                    WHERE status > 0 AND status = 3 AND seq < ?1 AND line = ?2)";
        if self.seq > before {
            self.seq -= self.tables.run(sql, (self.seq, line))? as i64;
        }
        Ok(self.seq > before)
    }
}
