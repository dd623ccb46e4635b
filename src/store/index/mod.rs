//! The index: the fold's result in SQLite. Derived from the log, and disposable.

mod audit;
pub mod dump;
pub mod facts;
mod list;
mod ready;
mod replay;
mod search;
mod view;
mod writer;

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub use audit::{Mark, Queued};
pub use list::{Filter, Listed, Page};
use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OpenFlags, TransactionBehavior};
pub use view::{Record, Status, View};
pub use writer::Writer;

use crate::error::{Code, Context, Error, Result};
use crate::git::Repo;

/// Raise this with any change to the fold or the schema. Each version has a file of its own.
const VERSION: u32 = 3;

/// Every process reads the whole write-ahead log when it opens the index, so it stays short.
const WAL_LIMIT: u64 = 128 * 1024;

pub enum Index {
    Unopened,
    InMemory(Connection),
    OnDisk(Connection, PathBuf),
}

fn name() -> String {
    format!("index-{VERSION}.sqlite")
}

fn file(dir: &Path, suffix: &str) -> PathBuf {
    dir.join(name() + suffix)
}

fn connect(path: &Path) -> Result<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let db = Connection::open_with_flags(path, flags)?;
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    db.busy_timeout(Duration::from_secs(10))?;
    db.set_prepared_statement_cache_capacity(48);
    Ok(db)
}

impl Index {
    pub fn in_memory() -> Result<Self> {
        let db = Connection::open_in_memory()?;
        db.execute_batch(include_str!("schema.sql"))?;
        Ok(Self::InMemory(db))
    }

    /// Opens the index if it exists, read-only if need be.
    pub fn open(dir: &Path) -> Result<Option<Self>> {
        let path = file(dir, "");
        path.exists().then(|| Ok(Self::OnDisk(connect(&path)?, dir.to_owned()))).transpose()
    }

    /// Makes the index, with `work` as its first transaction. Nobody else sees the file until it is
    /// whole, so it needs no journal.
    pub fn build<T>(
        repo: &Repo,
        dir: &Path,
        work: impl FnOnce(&mut Writer<'_>) -> Result<T>,
    ) -> Result<(Self, T)> {
        // SQLite would replay a leftover write-ahead log into the new file.
        Self::delete(dir)?;
        let (path, action) = (file(dir, ""), "create the index");
        let draft = repo.draft_in(dir, &format!("{}-", name())).cannot(action)?;
        let db = connect(draft.path())?;
        db.execute_batch(concat!(
            "PRAGMA page_size = 2048; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;",
            "PRAGMA cache_size = -4096; BEGIN;",
            include_str!("schema.sql")
        ))?;
        let result = work(&mut Writer::new(&db)?)?;
        // A reader seldom wants a page twice, and fresh memory costs more than reading one again.
        db.execute_batch("PRAGMA default_cache_size = 24; COMMIT; PRAGMA journal_mode = WAL")?;
        drop(db);
        draft.as_file().sync_data().cannot(action)?;
        draft.persist_noclobber(&path).map_err(|failure| failure.error).cannot(action)?;
        Ok((Self::OnDisk(connect(&path)?, dir.to_owned()), result))
    }

    /// Removes the index, its journals, and any draft that a killed process left.
    pub fn delete(dir: &Path) -> Result<()> {
        let files = dir.read_dir().into_iter().flatten().flatten();
        let mut files: Vec<_> =
            files.filter(|file| file.file_name().to_string_lossy().starts_with(&name())).collect();
        // The index goes before its journals.
        files.sort_by_key(|file| file.file_name());
        for file in files {
            match std::fs::remove_file(file.path()) {
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                removed => removed.cannot("remove the index")?,
            }
        }
        Ok(())
    }

    pub fn is_writable(&self) -> bool {
        matches!(self, Self::OnDisk(db, _) if db.is_readonly("main") == Ok(false))
    }

    fn db(&self) -> Result<&Connection> {
        match self {
            Self::Unopened => Err(damaged("it is not open")),
            Self::InMemory(db) | Self::OnDisk(db, _) => Ok(db),
        }
    }

    pub fn read<T>(&self, query: impl FnOnce(&View<'_>) -> Result<T>) -> Result<T> {
        let db = self.db()?;
        // Prepared once, since a command takes several snapshots.
        db.prepare_cached("BEGIN")?.execute([])?;
        let result = query(&View { db });
        let _ = db.prepare_cached("ROLLBACK").and_then(|mut end| end.execute([]));
        result
    }

    pub fn write<T>(&self, work: impl FnOnce(&mut Writer<'_>) -> Result<T>) -> Result<T> {
        let db = self.db()?;
        db.execute_batch("PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 0; PRAGMA cache_size = -65536")?;
        let transaction = rusqlite::Transaction::new_unchecked(db, TransactionBehavior::Immediate)?;
        let result = work(&mut Writer::new(&transaction)?)?;
        transaction.commit()?;
        if let Self::OnDisk(db, dir) = self
            && file(dir, "-wal").metadata().is_ok_and(|wal| wal.len() > WAL_LIMIT)
        {
            // With no wait: if a reader is in the way, the next write does it.
            db.busy_timeout(Duration::ZERO)?;
            let _ = db.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)");
            db.busy_timeout(Duration::from_secs(10))?;
        }
        Ok(result)
    }
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::new(Code::DamagedIndex, format!("cannot read the index: {cause}"))
        .hint("delete the index-* files under .git/board; they are rebuilt from the log")
}

fn from_json<T: serde::de::DeserializeOwned>(json: &[u8]) -> Result<T> {
    serde_json::from_slice(json).map_err(damaged)
}

fn to_json(value: &impl serde::Serialize) -> Result<Vec<u8>> {
    serde_json::to_vec(value).map_err(damaged)
}

impl From<rusqlite::Error> for Error {
    fn from(cause: rusqlite::Error) -> Self {
        use ErrorCode::*;
        let code = match cause.sqlite_error_code() {
            Some(DatabaseBusy | DatabaseLocked) => Code::Busy,
            Some(ReadOnly | CannotOpen | PermissionDenied) => Code::ReadOnly,
            Some(DiskFull | SystemIoFailure | OutOfMemory) => Code::Io,
            _ => return damaged(cause),
        };
        Self::new(code, format!("cannot update the index: {cause}"))
    }
}

impl From<rusqlite::types::FromSqlError> for Error {
    fn from(cause: rusqlite::types::FromSqlError) -> Self {
        damaged(cause)
    }
}
