//! The one error type: what failed, why, and what to do next.

use std::fmt::Display;

use serde::Serialize;

/// The result of anything that can fail in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The kind of a failure. Scripts see it as `error.code`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    Usage,
    NotARepository,
    NoBoard,
    UnknownCard,
    AmbiguousCard,
    #[serde(rename = "no_card_held")]
    NoCardClaimed,
    InvalidInput,
    TooLarge,
    Claimed,
    Blocked,
    Cycle,
    NothingReady,
    NothingLeft,
    Overlap,
    StaleBase,
    Diverged,
    Drift,
    Step,
    WrongState,
    Conflict,
    Uncommitted,
    NoWork,
    Untracked,
    GateFailed,
    /// The command that readies a checkout failed, so no gate ran.
    Setup,
    CriterionUnmet,
    OwnReview,
    StaleHead,
    Verdict,
    /// The forge has not merged the work yet, and nothing is wrong with it.
    Pending,
    Epoch,
    /// An agent or a reviewer cannot be run at all.
    Agent,
    Held,
    NoTrunk,
    NoRemote,
    Remote,
    NewerFormat,
    Policy,
    CannotTell,
    Busy,
    DamagedIndex,
    ReadOnly,
    Git,
    Io,
    /// A fault in this program.
    Internal,
}

/// A refusal or a failure.
///
/// `message` says what failed and why, and `hint` what to do next. Both are for people and may be
/// reworded, so code and scripts branch on `code` alone.
#[derive(Clone, Debug, Serialize, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub code: Code,
    pub message: String,
    pub hint: Option<String>,
}

impl Error {
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), hint: None }
    }

    /// Names the next step.
    #[must_use]
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    /// The process's exit code: 1 refused or failed, 2 usage, 3 cannot tell.
    pub fn exit_code(&self) -> u8 {
        match self.code {
            Code::Usage => 2,
            Code::CannotTell => 3,
            _ => 1,
        }
    }
}

/// Names the action that a low-level failure interrupted.
pub trait Context<T> {
    /// Words the failure as "cannot ACTION: CAUSE".
    fn cannot(self, action: impl Display) -> Result<T>;
}

impl<T> Context<T> for std::io::Result<T> {
    fn cannot(self, action: impl Display) -> Result<T> {
        use std::io::ErrorKind::{PermissionDenied, ReadOnlyFilesystem};
        self.map_err(|cause| {
            let code = match cause.kind() {
                PermissionDenied | ReadOnlyFilesystem => Code::ReadOnly,
                _ => Code::Io,
            };
            Error::new(code, format!("cannot {action}: {cause}"))
        })
    }
}

/// Turns "cannot tell" into `None` and keeps every other failure.
pub fn none_if_unknown<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.code == Code::CannotTell => Ok(None),
        other => other.map(Some),
    }
}
