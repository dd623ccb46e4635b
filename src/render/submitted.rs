//! What becomes of work that has just been submitted.

use crate::model::rules::confirmation::Lack;
use crate::model::rules::review::{self, Reviewed};
use crate::model::{Delivery, State};
use crate::ops::done::Submitted;

/// One sentence on what the card still waits for.
pub fn outlook(Submitted { card, delivery, trunk, unpushed, lack, .. }: &Submitted) -> String {
    let id = &card.id;
    let state = delivery.as_ref().map_or(card.state, Delivery::state);
    let submission = delivery.as_ref().and_then(|delivery| delivery.submission.as_ref());
    let has_more = submission.is_some_and(|submission| submission.more);
    match (state, submission.map_or(Reviewed::No, |submission| review::of(card, submission.print)))
    {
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
        _ if has_more => {
            "The card stays yours; `git board done` without --more submits its last delivery."
                .into()
        }
        _ if card.deliveries.len() > 1 => format!(
            "It will be done when all {} of its deliveries have landed.",
            card.deliveries.len()
        ),
        _ if *unpushed => format!("It is {}.", super::UNPUSHED),
        _ if *lack == Some(Lack::Review) => {
            format!("It will be done when it has passed a review and lands on {trunk}.")
        }
        _ => format!("It will be done when it lands on {trunk}."),
    }
}
