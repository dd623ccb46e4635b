//! The index: the fold's result in SQLite. Derived from the log, and disposable.

mod audit;
pub mod dump;
pub mod facts;
mod list;
mod ready;
mod replay;
mod view;
mod writer;

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub use audit::{Mark, Queued};
pub use list::{Filter, Page};
use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OpenFlags, TransactionBehavior};
pub use view::{Record, Status, View};
pub use writer::Writer;

use crate::error::{Code, Context, Error, Result};
use crate::git::Repo;

/// Raise this with any change to the fold or the schema. Each version has a file of its own.
const VERSION: u32 = 1;

/// Every process reads the whole write-ahead log when it opens the index, so it stays short.
const WAL_LIMIT: u64 = 128 * 1024;

pub enum Index {
    Unopened,
    InMemory(Connection),
    OnDisk(Connection, PathBuf),
}

fn file(dir: &Path, suffix: &str) -> PathBuf {
    dir.join(format!("index-{VERSION}.sqlite{suffix}"))
}

impl Index {
    pub fn in_memory() -> Result<Self> {
        let db = Connection::open_in_memory()?;
        db.execute_batch(include_str!("schema.sql"))?;
        Ok(Self::InMemory(db))
    }

    /// Opens the index if it exists, read-only if need be.
    pub fn open(dir: &Path) -> Result<Self> {
        Self::connect(dir, OpenFlags::empty()).map(|db| Self::OnDisk(db, dir.to_owned()))
    }

    pub fn create(repo: &Repo, dir: &Path) -> Result<Self> {
        let path = file(dir, "");
        if !path.exists() {
            // SQLite would replay a leftover write-ahead log into the new file.
            Self::delete(dir)?;
            std::fs::File::options()
                .append(true)
                .create(true)
                .open(&path)
                .and_then(|_| repo.share(&path))
                .cannot("create the index")?;
        }
        let db = Self::connect(dir, OpenFlags::SQLITE_OPEN_CREATE)?;
        if db.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))? == 0 {
            db.execute_batch(concat!(
                "PRAGMA page_size = 2048; PRAGMA journal_mode = WAL; BEGIN IMMEDIATE;",
                include_str!("schema.sql"),
                "PRAGMA user_version = 1; COMMIT;"
            ))?;
        }
        Ok(Self::OnDisk(db, dir.to_owned()))
    }

    fn connect(dir: &Path, flags: OpenFlags) -> Result<Connection> {
        let flags = flags | OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let db = Connection::open_with_flags(file(dir, ""), flags)?;
        db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        db.busy_timeout(Duration::from_secs(10))?;
        db.set_prepared_statement_cache_capacity(48);
        Ok(db)
    }

    pub fn delete(dir: &Path) -> Result<()> {
        for suffix in ["", "-wal", "-shm"] {
            match std::fs::remove_file(file(dir, suffix)) {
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
        let snapshot = self.db()?.unchecked_transaction()?;
        query(&View { db: &snapshot })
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
