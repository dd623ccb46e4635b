//! The scorecard: figures on the process itself, from the events that applied.
//!
//! `card_facts` turns each card's events into dated facts, such as "a gate failed". `batches`
//! caches those in the index, `builder` adds up the ones in a window, and `ceremony` points out
//! the rules that the figures show to be ineffective.

mod batches;
mod builder;
mod card_facts;
mod ceremony;
mod fact;
mod scorecard;
mod window;

pub use card_facts::wait;
pub use scorecard::{
    AgentFigures, By, Ceremony, CheckFigures, Counts, Fallbacks, GateFigures, Group, Scorecard,
    Spread, StepFigures,
};
pub use window::{Bucket, Window};

use crate::error::Result;
use crate::model::Time;
use crate::store::{Store, View};
use builder::ScorecardBuilder;
use fact::{Fact, FactKind};

/// The figures of a window. `warn_only` names the checks that only warn.
pub fn scorecard(
    store: &mut Store,
    window: &Window,
    by: Option<By>,
    warn_only: &[&str],
) -> Result<Scorecard> {
    let begin = |view: &View<'_>| ScorecardBuilder::new(view, window, by);
    let builder = batches::fold(store, (window.from, window.to), begin, ScorecardBuilder::add)?;
    let mut scorecard = builder.finish();
    scorecard.ceremony = ceremony::find(&scorecard, warn_only);
    Ok(scorecard)
}

/// The ids of the events whose time cannot be read, and which so belong to no window.
pub fn undated(store: &mut Store) -> Result<Vec<String>> {
    let add = |ids: &mut Vec<String>, fact: Fact<'_>| {
        if fact.kind == FactKind::Undated {
            ids.push(fact.name.to_owned());
        }
    };
    batches::fold(store, (Time::UNREADABLE, Time::UNREADABLE), |_| Ok(Vec::new()), add)
}
