//! The audit: the observer that moves cards to `landed`, `done` and `reverted`.
//!
//! It only ever appends, and failing to see work never moves a card back.

mod cases;
mod decide;
mod forge;
mod news;
mod own;
mod pins;
pub mod proof;
mod record;
mod track;
pub mod trunk;

use serde::{Deserialize, Serialize};

use crate::landing::{LandingFinder, Progress, Question};
use crate::model::Landing;
pub use decide::{Flag, FlagKind};
pub use forge::merge_pull_request;
use news::News;
pub use own::{Finder, Outset};
pub use pins::pin;
pub use trunk::Trunk;

use crate::error::Result;
use crate::git::{Oid, Repo, sha};
use crate::model::{Card, CardId, EventId, Sha};
use crate::store::{Author, Store, View};

/// How much an audit looks at.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub enum Depth {
    /// What has changed since last time, as any command does.
    #[default]
    CatchUp,
    /// Also what an earlier audit put off or could not tell.
    Asked,
    /// Also every confirmation in force.
    Verify,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    pub depth: Depth,
    /// The trunk was fetched no earlier than the board, so no observer has seen a later one.
    pub fresh: bool,
    /// Ask the forge about what history does not settle.
    pub forge: bool,
}

/// A card that an audit moved.
#[derive(Clone, Debug, Serialize)]
pub struct Moved {
    pub card: Card,
    /// The cards that no longer wait for anything.
    pub unblocked: Vec<Card>,
}

#[derive(Debug, Default, Serialize)]
pub struct Report {
    pub moved: Vec<Moved>,
    /// Cards that this audit found something wrong with, or could not tell about.
    pub flags: Vec<Flag>,
    /// How many cards' work it looked for.
    pub examined: usize,
    /// How many of them were confirmed before, and history bears that out.
    pub verified: usize,
}

/// The state of the trunk at the last audit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Cursor {
    trunk: String,
    tip: Sha,
    /// A shallow clone's cuts: deepening it can settle a question.
    cuts: Vec<Sha>,
}

/// What the last audit found of a card. It holds until a new trunk commit touches one of `paths`.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Examined {
    head: Sha,
    stamp: EventId,
    finding: Landing,
    paths: Vec<crate::model::RepoPath>,
    /// The card disagrees with the finding, but this clone may be the stale one.
    unsettled: bool,
}

const CURSOR: &str = "cursor";

fn examined_key(card: &CardId) -> String {
    format!("examined/{card}")
}

pub struct Audit<'a> {
    pub repo: &'a Repo,
    pub store: &'a Store,
    pub trunk: &'a Trunk,
    /// Called only when there is something to write.
    pub author: &'a dyn Fn() -> Result<Author>,
    pub progress: Progress<'a>,
}

impl Audit<'_> {
    pub fn run(&self, options: Options) -> Result<Report> {
        let Some(tip) = self.trunk.tip else { return Ok(Report::default()) };
        let options = Options { fresh: options.fresh || self.trunk.remote.is_none(), ..options };
        let cuts = self.repo.cuts()?.into_iter().map(sha).collect();
        let cursor = Cursor { trunk: self.trunk.ref_name(), tip: sha(tip), cuts };
        let (last, has_work) =
            self.store.read(|view| Ok((view.note::<Cursor>(CURSOR)?, has_work(view, options)?)))?;
        let moved = last.as_ref() != Some(&cursor);
        if !moved && !has_work {
            if options.depth > Depth::CatchUp {
                self.stamp();
            }
            return Ok(Report::default());
        }
        if moved {
            self.track_submitted()?;
        }
        let (cases, queue, news) = self.store.read(|view| {
            let news = News::since(self, view, last.as_ref(), &cursor)?;
            let (cases, queue) = cases::gather(self, view, &news, moved, options)?;
            Ok((cases, queue, news))
        })?;
        let findings = self.examine(tip, &cases)?;
        let rulings = decide::all(self, tip, &news, options, cases, findings)?;
        record::record(self, tip, rulings, &queue, &cursor)
    }

    fn examine(&self, tip: Oid, cases: &[cases::Case]) -> Result<Vec<Landing>> {
        /// How much earlier than a claim its work may have been committed, by skewed clocks.
        const SLACK: i64 = 7 * 86_400;
        if cases.is_empty() {
            return Ok(Vec::new());
        }
        let since =
            |card: &Card| card.claim.as_ref().map_or(card.created, |claim| claim.at).0 - SLACK;
        let questions: Vec<_> = cases
            .iter()
            .map(|case| Question { work: &case.work, since: crate::model::Time(since(&case.card)) })
            .collect();
        LandingFinder::new(self.repo, tip, self.progress).works(&questions)
    }

    pub fn finder<'v>(&'v self, view: &'v View<'v>) -> Finder<'v> {
        Finder { repo: self.repo, store: self.store, view, trunk: self.trunk }
    }
}

fn has_work(view: &View<'_>, options: Options) -> Result<bool> {
    Ok(match options.depth {
        Depth::CatchUp => view.has_queued(false)?,
        Depth::Asked => {
            options.forge
                || view.has_queued(true)?
                || Flag::all(view)?.iter().any(Flag::is_open_question)
        }
        Depth::Verify => true,
    })
}
