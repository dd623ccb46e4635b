//! Reading `.board.toml` from a commit or from the working copy.

use std::rc::Rc;

use crate::error::{Code, Error, Result};
use crate::git::{Entry, Repo};
use crate::input;
use crate::model::limits::too_large;
use crate::model::policy::{FILE, LIMIT, Policy};

/// What was found where a policy may be. A file that cannot be read is never taken for a missing one.
#[derive(Clone, Debug)]
pub enum PolicyFile {
    Absent,
    Valid(Rc<Policy>),
    /// Its code is `CannotTell` if this clone lacks the object, and otherwise says what is wrong with it.
    Unreadable(Error),
}

impl PolicyFile {
    /// The policy in a tree's entry. `place` names the commit in errors.
    pub(super) fn in_entry(repo: &Repo, entry: Entry, place: &str) -> Self {
        let source = format!("{FILE} on {place}");
        let read = || {
            if !entry.is_file() {
                return Err(not_a_file(&source));
            }
            if repo.size(entry.id)? > LIMIT as u64 {
                return Err(too_large(FILE, LIMIT));
            }
            Policy::parse(&repo.blob(entry.id)?, &source)
        };
        read().into()
    }

    pub(super) fn in_working_copy(repo: &Repo) -> Self {
        match repo.workdir().map(|top| top.join(FILE)) {
            Some(path) if path.is_file() => input::read_file(&path, FILE, LIMIT)
                .and_then(|bytes| Policy::parse(&bytes, FILE))
                .into(),
            _ => Self::Absent,
        }
    }

    /// Whether it is unreadable only because this clone lacks the object.
    pub fn is_missing(&self) -> bool {
        matches!(self, Self::Unreadable(error) if error.code == Code::CannotTell)
    }

    /// The policy, which for an absent file asks for nothing.
    pub fn policy(&self) -> Result<Rc<Policy>> {
        match self {
            Self::Absent => Ok(Rc::default()),
            Self::Valid(policy) => Ok(policy.clone()),
            Self::Unreadable(error) => Err(error.clone()),
        }
    }
}

impl From<Result<Policy>> for PolicyFile {
    fn from(read: Result<Policy>) -> Self {
        read.map_or_else(Self::Unreadable, |policy| Self::Valid(policy.into()))
    }
}

pub(super) fn not_a_file(source: &str) -> Error {
    Error::new(Code::Policy, format!("{source} is not a plain file"))
        .hint("commit the policy itself there, and not a link")
}
