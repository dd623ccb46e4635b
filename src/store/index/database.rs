//! The index's SQLite file, and transactions on it.

use std::fs::File;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags, TransactionBehavior};

use super::bulk::ID_INDEXES;
use super::view::first;
use super::{View, Writer};
use crate::disk;
use crate::error::{Code, Context, Error, Result};
use crate::git::Repo;

/// Raise this with any change to the fold or the schema. Each version has a file of its own.
const VERSION: u32 = 16;
/// Every process reads the whole write-ahead log when it opens the index, so it stays short.
const WAL_LIMIT: u64 = 128 * 1024;
const BUSY_TIMEOUT: Duration = Duration::from_secs(10);

/// A connection to the index. Each read and each write is one SQLite transaction.
pub struct Index {
    db: Connection,
    /// None for an index in memory.
    path: Option<PathBuf>,
}

/// The name of the index in `dir`, and SQLite's journal mode for it.
///
/// A write-ahead log works only if all processes share memory, and those of two machines do not. So
/// whoever reaches the folder over a network uses another index, with a plain journal.
fn name_and_journal(dir: &Path) -> (String, &'static str) {
    if disk::is_networked(dir) {
        (format!("index-{VERSION}.network.sqlite"), "DELETE")
    } else {
        (format!("index-{VERSION}.sqlite"), "WAL")
    }
}

fn connect(path: &Path) -> Result<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let db = Connection::open_with_flags(path, flags)?;
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    db.busy_timeout(BUSY_TIMEOUT)?;
    db.set_prepared_statement_cache_capacity(64);
    Ok(db)
}

fn create_tables(db: &Connection) -> Result<()> {
    db.execute_batch(include_str!("schema.sql"))?;
    Ok(db.execute_batch(ID_INDEXES)?)
}

/// Runs `work`, and meanwhile sends what it writes to `file` to the disk, so that little is left to
/// wait for afterwards.
fn while_syncing<T>(file: &File, work: impl FnOnce() -> Result<T>) -> Result<T> {
    const INTERVAL: Duration = Duration::from_millis(200);
    std::thread::scope(|scope| {
        let (is_working, end_of_work) = mpsc::channel::<()>();
        let syncer = scope.spawn(move || {
            while end_of_work.recv_timeout(INTERVAL) == Err(RecvTimeoutError::Timeout) {
                file.sync_data()?;
            }
            std::io::Result::Ok(())
        });
        let result = work();
        drop(is_working);
        // The system reports a failed write only once, so the last sync would not.
        let synced = syncer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        result.and_then(|value| synced.cannot("write the index").map(|()| value))
    })
}

/// Removes the files in `dir` whose names begin with `prefix`: an index, its journals, and any
/// draft that a killed process left.
fn delete_files(dir: &Path, prefix: &str) -> Result<()> {
    let mut files: Vec<_> = dir.read_dir().into_iter().flatten().flatten().collect();
    files.retain(|file| file.file_name().to_string_lossy().starts_with(prefix));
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

impl Index {
    pub fn in_memory() -> Result<Self> {
        let db = Connection::open_in_memory()?;
        create_tables(&db)?;
        Ok(Self { db, path: None })
    }

    /// Opens the index if it exists, read-only if need be.
    pub fn open(dir: &Path) -> Result<Option<Self>> {
        let path = dir.join(name_and_journal(dir).0);
        if !path.exists() {
            return Ok(None);
        }
        Ok(Some(Self { db: connect(&path)?, path: Some(path) }))
    }

    /// As [`Self::open`], where a file that is too damaged to open counts as missing.
    pub fn open_unless_damaged(dir: &Path) -> Result<Option<Self>> {
        match Self::open(dir) {
            Err(error) if error.code == Code::DamagedIndex => Ok(None),
            opened => opened,
        }
    }

    /// Replaces the index with a new one, whose first transaction is `work`. Nobody else sees the
    /// file until it is whole, so it needs no journal.
    pub fn build<T>(
        repo: &Repo,
        dir: &Path,
        work: impl FnOnce(&mut Writer<'_>) -> Result<T>,
    ) -> Result<(Self, T)> {
        const ACTION: &str = "create the index";
        let (name, journal) = name_and_journal(dir);
        // SQLite would replay a leftover journal into the new file.
        delete_files(dir, &name)?;
        let path = dir.join(&name);
        let draft = repo.draft_in(dir, &format!("{name}-")).cannot(ACTION)?;
        let db = connect(draft.path())?;
        db.execute_batch(
            "PRAGMA page_size = 2048; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;
             PRAGMA cache_size = -4096; BEGIN;",
        )?;
        create_tables(&db)?;
        let result = while_syncing(draft.as_file(), || work(&mut Writer::new(&db)?))?;
        // A reader seldom wants a page twice, and fresh memory costs more than reading one again.
        db.execute_batch("PRAGMA default_cache_size = 24; COMMIT")?;
        db.pragma_update(None, "journal_mode", journal)?;
        drop(db);
        draft.as_file().sync_data().cannot(ACTION)?;
        draft.persist_noclobber(&path).map_err(|failure| failure.error).cannot(ACTION)?;
        Ok((Self { db: connect(&path)?, path: Some(path) }, result))
    }

    pub fn delete_every_version(dir: &Path) -> Result<()> {
        delete_files(dir, "index-")
    }

    pub fn is_on_disk(&self) -> bool {
        self.path.is_some()
    }

    pub fn is_writable(&self) -> bool {
        self.is_on_disk() && self.db.is_readonly("main") == Ok(false)
    }

    /// Whether a call of [`Self::read`] is under way.
    pub fn is_reading(&self) -> bool {
        !self.db.is_autocommit()
    }

    /// Whether `error` came from damage to the index, which only then may be discarded.
    ///
    /// SQLite reports a lost table and a mistake in a query alike. So for an error that it does not
    /// call corruption, the file itself is checked.
    pub fn is_damaged(&self, error: &Error) -> bool {
        match error.code {
            Code::DamagedIndex => true,
            Code::Internal => match self.is_sound() {
                Ok(is_sound) => !is_sound,
                Err(error) => error.code == Code::DamagedIndex,
            },
            _ => false,
        }
    }

    /// Whether it has all the tables of a new index, and SQLite finds them in order.
    fn is_sound(&self) -> Result<bool> {
        let texts = |index: &Self, sql| index.read(|view| view.all(sql, [], first::<String>));
        let schema = "SELECT sql FROM sqlite_schema WHERE sql NOT NULL";
        let present = texts(self, schema)?;
        let is_whole =
            texts(&Self::in_memory()?, schema)?.iter().all(|table| present.contains(table));
        Ok(is_whole && texts(self, "PRAGMA integrity_check(1)")? == ["ok"])
    }

    /// Runs `query` on one snapshot. A read inside another shares the outer one's snapshot.
    pub fn read<T>(&self, query: impl FnOnce(&View<'_>) -> Result<T>) -> Result<T> {
        let db = &self.db;
        if self.is_reading() {
            return query(&View { db });
        }
        // Prepared once, since a command takes several snapshots.
        db.prepare_cached("BEGIN")?.execute([])?;
        let result = query(&View { db });
        let _ = db.prepare_cached("ROLLBACK").and_then(|mut end| end.execute([]));
        result
    }

    pub fn write<T>(&mut self, work: impl FnOnce(&mut Writer<'_>) -> Result<T>) -> Result<T> {
        self.db.execute_batch(
            "PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 0;
             PRAGMA cache_size = -65536",
        )?;
        let transaction = self.db.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let result = work(&mut Writer::new(&transaction)?)?;
        transaction.commit()?;
        if let Some(path) = &self.path
            && path.with_extension("sqlite-wal").metadata().is_ok_and(|wal| wal.len() > WAL_LIMIT)
        {
            // With no wait: if a reader is in the way, the next write does it.
            self.db.busy_timeout(Duration::ZERO)?;
            let _ = self.db.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)");
            self.db.busy_timeout(BUSY_TIMEOUT)?;
        }
        Ok(result)
    }
}
