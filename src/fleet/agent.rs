//! What the runner needs of a coding agent. `crate::agent` has one module for each that we know.

use std::process::Command;

use crate::error::Result;
use crate::git::Repo;
use crate::model::Time;

/// A program that works on a card with nobody watching.
pub trait Agent: Sync {
    /// What `stats` calls it.
    fn name(&self) -> &str;

    /// Fails if it could not work in this project's worktrees, and says what is missing. Otherwise
    /// returns any warnings. It is asked once, before a card is claimed.
    fn check(&self, repo: &Repo) -> Result<Vec<String>>;

    /// How to have it work in `worktree`. The runner sets the folder, the streams and `GIT_BOARD_*`.
    fn launch(&self, worktree: &Repo, brief: &str) -> Result<Launch>;

    /// Takes in one line that it printed, on either stream.
    fn read(&self, line: &str, report: &mut Report);

    /// Whether it ended before it had finished, so that its work is not to be submitted. By default,
    /// that is only so if a signal killed it. A shell then exits with more than 128.
    fn was_cut_short(&self, exit: Option<i32>) -> bool {
        exit.is_none_or(|code| (129..=192).contains(&code))
    }

    /// Adds what it left in files. It is called once, after the program has ended.
    fn finish(&self, _worktree: &Repo, _report: &mut Report) {}
}

pub struct Launch {
    pub command: Command,
    /// Written to its standard input, which is then closed.
    pub input: String,
}

/// What an agent's output has said of its run so far. Nothing here says whether the work is done.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Report {
    pub model: Option<String>,
    /// Tokens that it read, cached ones included.
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// In US dollars, if it says.
    pub cost: Option<f64>,
    /// What it is doing, in a few words, for the slot's live line.
    pub activity: Option<String>,
    /// It counts only once the program has ended, since a later line may take it back.
    pub obstacle: Option<Obstacle>,
    /// It has printed an event, so it is past reading its flags and settings.
    pub has_started: bool,
    /// The last reply whose tokens were counted, for an agent that repeats them.
    pub counted_reply: Option<String>,
}

/// Why an agent stopped, where that is no fault of the card.
#[derive(Clone, Debug, PartialEq)]
pub enum Obstacle {
    /// A usage or rate limit, or an overloaded service. `until` is when that ends, if it says.
    Limit { until: Option<Time> },
    /// No card would fare better, as with a bad flag, a missing login or a folder that it does not trust.
    CannotStart(String),
}
