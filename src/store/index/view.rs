//! Reading the index: the [`View`], and the helpers that its queries share.

use rusqlite::{Connection, Params, Row, ToSql, params_from_iter};

use super::{damaged, from_json};
use crate::error::Result;
use crate::model::{Card, CardId, State};

/// The board as of one moment.
///
/// A view borrows an open SQLite transaction, so all its answers agree with each other whatever
/// other processes write meanwhile. `Store::read` gives one for the length of a closure. Inside a
/// write, `Transaction::view` gives one that also shows the events pushed so far.
///
/// It returns cards as stored, in which a claim that has run out is still a claim, unless a method
/// takes `now`. Methods such as [`Self::cache`] write, but only what can be computed again.
#[derive(Clone, Copy)]
pub struct View<'db> {
    pub(super) db: &'db Connection,
}

pub(super) fn card(row: &Row<'_>) -> Result<Card> {
    from_json(row.get_ref(0)?.as_bytes()?)
}

/// A card's id and state, from the first two columns.
pub(super) fn id_and_state(row: &Row<'_>) -> Result<(CardId, State)> {
    let id = row.get::<_, String>(0)?.try_into().map_err(damaged)?;
    let state = State::ALL.get(usize::from(row.get::<_, u8>(1)?));
    Ok((id, *state.ok_or_else(|| damaged("no such state"))?))
}

pub(super) fn first<T: rusqlite::types::FromSql>(row: &Row<'_>) -> Result<T> {
    Ok(row.get(0)?)
}

/// SQL for a list of states.
pub(super) fn state_list(states: impl IntoIterator<Item = State>) -> String {
    states.into_iter().map(|state| (state as u8).to_string()).collect::<Vec<_>>().join(",")
}

/// The argument of `LIMIT`, for which SQLite takes -1 to mean none.
pub(super) fn sql_limit(limit: Option<usize>) -> i64 {
    limit.map_or(-1, |limit| limit as i64)
}

impl View<'_> {
    pub(super) fn all<T>(
        &self,
        sql: &str,
        params: impl Params,
        mut convert: impl FnMut(&Row<'_>) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut statement = self.db.prepare_cached(sql)?;
        statement.query_and_then(params, |row| convert(row))?.collect()
    }

    pub(super) fn one<T>(
        &self,
        sql: &str,
        params: impl Params,
        convert: impl FnOnce(&Row<'_>) -> Result<T>,
    ) -> Result<Option<T>> {
        self.db.prepare_cached(sql)?.query(params)?.next()?.map(convert).transpose()
    }

    pub(super) fn count(&self, sql: &str, params: impl Params) -> Result<usize> {
        let count = self.one(sql, params, first::<Option<u32>>)?;
        Ok(count.flatten().unwrap_or(0) as usize)
    }

    /// Runs a statement, and returns how many rows it changed.
    pub(super) fn run(&self, sql: &str, params: impl Params) -> Result<usize> {
        Ok(self.db.prepare_cached(sql)?.execute(params)?)
    }

    /// Inserts rows, many to a statement, and skips those that the table has.
    pub(super) fn insert_all<const COLUMNS: usize>(
        &self,
        table: &str,
        rows: &[[impl ToSql; COLUMNS]],
    ) -> Result<()> {
        const ROWS_PER_STATEMENT: usize = 100;
        let (most, rest) = rows.split_at(rows.len() - rows.len() % ROWS_PER_STATEMENT);
        for (rows, count) in [(most, ROWS_PER_STATEMENT), (rest, 1)] {
            if rows.is_empty() {
                continue;
            }
            let row = format!("({})", ["?"; COLUMNS].join(","));
            let sql =
                format!("INSERT OR IGNORE INTO {table} VALUES {}", vec![row; count].join(","));
            let mut statement = self.db.prepare_cached(&sql)?;
            for chunk in rows.chunks(count) {
                statement.execute(params_from_iter(chunk.as_flattened()))?;
            }
        }
        Ok(())
    }

    pub fn events_logged(&self) -> Result<usize> {
        self.count("SELECT max(seq) FROM events", [])
    }
}
