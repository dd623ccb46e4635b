//! Whether another card stands against the commits that it shares with this one.

use crate::attribution::sharers;
use crate::error::Result;
use crate::model::rules::review::{self, Reviewed};
use crate::model::rules::verdict::Verdict;
use crate::model::{Card, CardId, State, Work};
use crate::store::{Mark, View};

/// A card whose work would land with `work` and may not, and its verdict.
///
/// A card that has more work besides stands against it only with a failed review. `judge` gives the
/// verdict that another card would have once this one had landed.
pub fn objector(
    view: &View<'_>,
    card: &Card,
    work: &Work,
    judge: impl Fn(&Card) -> Result<Verdict>,
) -> Result<Option<(CardId, Verdict)>> {
    let has_failed = |other: &Card, print| matches!(review::of(other, print), Reviewed::Failed(_));
    // The failure stands while that card is being reworked, and has nothing submitted.
    let mut submitters = view.marked(Mark::Submitted(&work.head))?;
    submitters.retain(|other| other.id != card.id && !other.state.is_finished());
    if let Some(other) = submitters.iter().find(|other| has_failed(other, work.print)) {
        return Ok(Some((other.id.clone(), Verdict::Fail)));
    }
    for id in sharers(view, card)? {
        let is_beside = |other: &Card| {
            other.state == State::Submitted && other.present_target() == card.present_target()
        };
        let Some(other) = view.card(&id)?.filter(is_beside) else { continue };
        let Some(submission) = other.submission() else { continue };
        let Some(theirs) = view.work(&submission.id)? else { continue };
        let shared = theirs.commits.iter().filter(|commit| work.commits.contains(commit)).count();
        if shared > 0 && has_failed(&other, submission.print) {
            return Ok(Some((id, Verdict::Fail)));
        }
        if shared == theirs.commits.len() {
            let verdict = judge(&other)?;
            if matches!(verdict, Verdict::None | Verdict::GateFail | Verdict::WaitParent) {
                return Ok(Some((id, verdict)));
            }
        }
    }
    Ok(None)
}
