//! Landing cards: merge away from any checkout, test the result, then move the trunk.
//!
//! `queue.rs` has the cards, and `serve.rs` takes turns with other `land`s. The planner in `crate::queue`
//! decides what to test, and `lander.rs` does it, with `merges.rs`, `checks.rs` and `push.rs`, or
//! `pulls.rs` for a forge.

mod checks;
mod lander;
mod merges;
mod pulls;
mod push;
mod queue;
mod refresh;
mod refusals;
mod serve;
mod waiting;

use serde::Serialize;

use self::queue::Queue;
pub use self::waiting::{Watch, is_worth_retrying};
use super::{Board, Notice};
use crate::error::{Code, Error, Result};
use crate::evidence::Echo;
use crate::git::Network;
use crate::model::{CardId, CurrentCard, summary};

/// The cards to land.
pub enum Wanted {
    Named(Vec<String>),
    /// Those of these cards that [`Self::All`] would land.
    Chosen(Vec<CardId>),
    /// The card that is claimed here.
    Claimed,
    /// Every submitted card that can land.
    All,
}

#[derive(Clone, Copy)]
pub struct Options<'a> {
    pub squash: bool,
    pub echo: Echo,
    /// Gets each notice when it arises, since a queue may run for hours.
    pub tell: &'a dyn Fn(Notice),
    /// Words the body of a pull request.
    pub describe_report: super::pulls::DescribeReport,
}

/// What became of the cards.
#[derive(Debug, Default, Serialize)]
pub struct Landings {
    #[serde(serialize_with = "summary::all")]
    pub cards: Vec<CurrentCard>,
    /// Those that were named or tried, and did not land.
    pub refused: Vec<NotLanded>,
    /// With [`Wanted::All`], those that were not ready to be tried.
    pub waiting: Vec<NotLanded>,
    /// Why the queue stopped before it had tried every card.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Error>,
    #[serde(skip)]
    pub watch: Watch,
}

impl Landings {
    /// Whether nothing landed, and nothing failed.
    pub fn is_empty(&self) -> bool {
        self.cards.is_empty() && self.refused.is_empty() && self.error.is_none()
    }
}

#[derive(Debug, Serialize)]
pub struct NotLanded {
    #[serde(serialize_with = "summary::one")]
    pub card: CurrentCard,
    pub error: Error,
}

pub fn land(board: &mut Board, wanted: &Wanted, options: Options<'_>) -> Result<Landings> {
    board.refuse_in_slot("land work")?;
    board.fetch_missing_objects(Network::Attended)?;
    board.project.require_trunk()?;
    let named = match wanted {
        Wanted::Named(ids) => {
            ids.iter().map(|id| board.card_or_claimed(Some(id))).collect::<Result<_>>()?
        }
        Wanted::Chosen(ids) => {
            ids.iter().map(|id| board.card(id.as_str())).collect::<Result<_>>()?
        }
        Wanted::Claimed => vec![board.card_or_claimed(None)?],
        Wanted::All => Vec::new(),
    };
    let is_routine = matches!(wanted, Wanted::Chosen(_));
    let mut queue = Queue::new(board, &named, is_routine, options);
    let error = pulls::serve(&mut queue).err();
    let mut landings = Landings { error, ..queue.landings()? };
    let may_soon_pass = |error: &Error| matches!(error.code, Code::Remote | Code::Busy);
    landings.watch.awaits_remote |= landings.error.as_ref().is_some_and(may_soon_pass);
    Ok(landings)
}
