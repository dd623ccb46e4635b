//! Telling a damaged index from the other ways in which a query can fail.

use rusqlite::ErrorCode;

use crate::error::{Code, Error, Result};

/// The error for a file or a stored value that this program cannot have written.
pub fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::new(Code::DamagedIndex, format!("cannot read the index: {cause}"))
        .hint("delete the index-* files under .git/board; they are rebuilt from the log")
}

fn internal(cause: impl std::fmt::Display) -> Error {
    Error::new(Code::Internal, format!("a query of the index failed: {cause}"))
        .hint("this is a fault in git board; please report it")
}

pub fn from_json<T: serde::de::DeserializeOwned>(json: &[u8]) -> Result<T> {
    serde_json::from_slice(json).map_err(damaged)
}

pub fn to_json(value: &impl serde::Serialize) -> Result<Vec<u8>> {
    serde_json::to_vec(value).map_err(internal)
}

impl From<rusqlite::Error> for Error {
    fn from(cause: rusqlite::Error) -> Self {
        use ErrorCode::*;
        use rusqlite::Error::{
            FromSqlConversionFailure, IntegralValueOutOfRange, InvalidColumnType, Utf8Error,
        };
        if matches!(
            cause,
            FromSqlConversionFailure(..)
                | IntegralValueOutOfRange(..)
                | InvalidColumnType(..)
                | Utf8Error(..)
        ) {
            return damaged(cause);
        }
        let code = match cause.sqlite_error_code() {
            Some(DatabaseCorrupt | NotADatabase) => return damaged(cause),
            Some(DatabaseBusy | DatabaseLocked | FileLockingProtocolFailed) => Code::Busy,
            Some(ReadOnly | CannotOpen | PermissionDenied) => Code::ReadOnly,
            Some(DiskFull | SystemIoFailure | OutOfMemory) => Code::Io,
            _ => return internal(cause),
        };
        Self::new(code, format!("cannot update the index: {cause}"))
    }
}

impl From<rusqlite::types::FromSqlError> for Error {
    fn from(cause: rusqlite::types::FromSqlError) -> Self {
        damaged(cause)
    }
}
