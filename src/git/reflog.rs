//! Reflogs: when a ref had which commit, and for HEAD, which branch was checked out.

use gix::refs::file::log::LineRef;
use gix::refs::file::log::iter::Forward;

use super::{Oid, Repo};
use crate::error::{Context, Result};
use crate::model::Time;

#[derive(Clone, Debug, PartialEq)]
pub struct ReflogEntry {
    /// Where the ref pointed before; null if it did not exist. `git log` does not say, for a reftable.
    pub old: Option<Oid>,
    /// Where the ref pointed afterwards.
    pub new: Oid,
    pub at: Time,
    pub message: String,
}

/// What a reflog entry says that it did. Any program may write any words there, so this is a hint for
/// where the graph cannot tell.
#[derive(Debug, PartialEq)]
pub enum ReflogAction<'a> {
    /// Made a new commit. A rebase's plain copy of a commit does not count.
    Made,
    /// Moved to commits that existed already, or to copies of them.
    Took,
    /// Checked out a branch or a revision.
    Switched(&'a str),
    /// Renamed a branch, from the first name to the second.
    Renamed(&'a str, &'a str),
    /// Created the branch from a revision.
    Created(&'a str),
    /// Words that we do not know, as from jj, `git history` or `git update-ref`.
    Unknown,
}

impl ReflogEntry {
    /// Whether a push moved this tracking ref. Git never translates the message.
    pub fn is_push(&self) -> bool {
        self.message == "update by push"
    }

    /// Whether this is a checkout that left a detached HEAD. Git then names a commit as its origin.
    pub fn leaves_detached_head(&self) -> bool {
        let origin = self
            .message
            .strip_prefix("checkout: moving from ")
            .and_then(|rest| rest.split(' ').next());
        origin.is_some_and(|origin| origin.parse::<Oid>().is_ok())
    }

    pub fn is_part_of_rebase(&self) -> bool {
        self.message.starts_with("rebase") || self.message.starts_with("pull")
    }

    pub fn action(&self) -> ReflogAction<'_> {
        // A ref's name has no ": ", but the arguments of a `git pull` may.
        let (action, detail) = self.message.split_once(": ").unwrap_or((&self.message, ""));
        let command = action.split([' ', ':']).next().unwrap_or_default();
        let step = action.rsplit_once('(').map_or("", |(_, step)| step.trim_end_matches(')'));
        let from_and_to = |prefix| detail.strip_prefix(prefix)?.split_once(" to ");
        let found = match (command, step) {
            ("commit" | "cherry-pick" | "revert" | "am", _) => Some(ReflogAction::Made),
            ("rebase" | "pull", "reword" | "squash" | "fixup") => Some(ReflogAction::Made),
            ("rebase" | "pull", "finish" | "abort")
                if let Some(branch) = detail.strip_prefix("returning to refs/heads/") =>
            {
                Some(ReflogAction::Switched(branch))
            }
            ("rebase" | "pull" | "merge" | "reset", _) => Some(ReflogAction::Took),
            ("checkout", _) => {
                from_and_to("moving from ").map(|(_, to)| ReflogAction::Switched(to))
            }
            ("Branch", _) => from_and_to("renamed refs/heads/").and_then(|(from, to)| {
                Some(ReflogAction::Renamed(from, to.strip_prefix("refs/heads/")?))
            }),
            ("branch", _) => detail.strip_prefix("Created from ").map(ReflogAction::Created),
            _ => None,
        };
        found.unwrap_or(ReflogAction::Unknown)
    }
}

fn entry(line: LineRef<'_>) -> ReflogEntry {
    ReflogEntry {
        old: Some(line.previous_oid()),
        new: line.new_oid(),
        at: Time(line.signature.seconds()),
        message: line.message.to_string(),
    }
}

impl Repo {
    /// A ref's log, oldest first, or `None` if git keeps none.
    pub fn reflog(&self, name: &str) -> Result<Option<Vec<ReflogEntry>>> {
        if !self.has_loose_refs {
            return Ok(self.reflog_with_git(name));
        }
        let mut buffer = Vec::new();
        let lines = self.reflog_lines(name, &mut buffer)?;
        Ok(lines.map(|lines| lines.filter_map(Result::ok).map(entry).collect()))
    }

    /// How long a ref's log is, and its last entry, without the cost of reading each.
    pub fn reflog_end(&self, name: &str) -> Result<(usize, Option<ReflogEntry>)> {
        if !self.has_loose_refs {
            let mut log = self.reflog_with_git(name).unwrap_or_default();
            return Ok((log.len(), log.pop()));
        }
        let mut text = Vec::new();
        self.reflog_lines(name, &mut text)?;
        let mut newest_first = text.rsplit(|&byte| byte == b'\n').map(LineRef::from_bytes);
        let last = newest_first.find_map(Result::ok).map(entry);
        Ok((memchr::memchr_iter(b'\n', &text).count(), last))
    }

    /// Reads a ref's whole log into `buffer`.
    fn reflog_lines<'a>(&self, name: &str, buffer: &'a mut Vec<u8>) -> Result<Option<Forward<'a>>> {
        let Ok(full) = gix::refs::FullName::try_from(name) else { return Ok(None) };
        let lines = self.gix.refs.reflog_iter(full.as_ref(), buffer);
        lines.cannot(format_args!("read the reflog of {name}"))
    }

    fn reflog_with_git(&self, name: &str) -> Option<Vec<ReflogEntry>> {
        let args =
            ["log", "-g", "--no-show-signature", "--date=unix", "--format=%H %gd %gs", name, "--"];
        let lines = self.git_line(&args).ok().filter(|lines| !lines.is_empty())?;
        let entry = |line: &str| {
            let (new, rest) = line.split_once(' ')?;
            let (at, message) = rest.split_once("@{")?.1.split_once("} ")?;
            let at = Time(at.parse().ok()?);
            Some(ReflogEntry { old: None, new: new.parse().ok()?, at, message: message.to_owned() })
        };
        Some(lines.lines().rev().filter_map(entry).collect())
    }
}
