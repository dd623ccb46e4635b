//! What becomes of work that has just been submitted.

use crate::model::State;
use crate::model::rules::confirmation::Lack;
use crate::model::rules::review::{self, Reviewed};
use crate::ops::done::Submitted;

/// One sentence on what the card still waits for.
pub fn outlook(Submitted { card, trunk, unpushed, lack, .. }: &Submitted) -> String {
    let id = &card.id;
    match (card.state, review::of_submission(card)) {
        (State::Reverted, _) => {
            format!("This work was reverted on {trunk}. It will be done when it lands again.")
        }
        (State::Landed, _) => {
            format!("It is on {trunk}, but {}.", super::still_needed(id, lack.as_ref()))
        }
        (_, Reviewed::Failed(review)) => format!(
            "{} failed this change in review, and that stands; `git board show {id}` says why.",
            review.actor
        ),
        _ if *unpushed => format!("It is {}.", super::UNPUSHED),
        _ if *lack == Some(Lack::Review) => {
            format!("It will be done when it has passed a review and lands on {trunk}.")
        }
        _ => format!("It will be done when it lands on {trunk}."),
    }
}
