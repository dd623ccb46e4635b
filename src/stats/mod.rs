//! The scorecard: figures on the process itself, from the events that applied.

mod card_facts;
mod ceremony;
mod fact;
mod ledger;
mod scorecard;
mod tally;
mod window;

pub use card_facts::wait;
pub use ceremony::Ceremony;
pub use scorecard::{By, Check, Counts, Fallbacks, Gate, Group, Scorecard, Spread, Step};
pub use window::{Bucket, Window};

use crate::error::Result;
use crate::model::Time;
use crate::store::Store;

/// The figures of a window. `warning` names the checks that only warn.
pub fn scorecard(
    store: &mut Store,
    window: &Window,
    by: Option<By>,
    warning: &[&str],
) -> Result<Scorecard> {
    let begin = |view: &crate::store::View<'_>| tally::Tally::new(view, window, by);
    let mut scorecard =
        ledger::fold(store, (window.from, window.to), begin, tally::Tally::add)?.finish();
    scorecard.ceremony = ceremony::find(&scorecard, warning);
    Ok(scorecard)
}

/// The ids of the events whose time cannot be read, and which so belong to no window.
pub fn undated(store: &mut Store) -> Result<Vec<String>> {
    let add = |ids: &mut Vec<String>, fact: fact::Fact<'_>| {
        ids.extend((fact.kind == fact::Kind::Undated).then(|| fact.name.to_owned()));
    };
    ledger::fold(store, (Time::UNREADABLE, Time::UNREADABLE), |_| Ok(Vec::new()), add)
}
