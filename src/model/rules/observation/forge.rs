//! Where the work is, once the forge has been asked about what history leaves open.

use super::facts::{Facts, ForgeAnswer, PullFacts, Subject};
use super::history;
use super::sighting::{Sighting, TrunkCommit};
use crate::model::{Doubt, FlagKind, Landing, Method, Presence, PullStatus, State, Submission};

const ASK_AGAIN: &str = "git board audit --fetch --forge";

/// Whether nothing but the forge's word ties the card to the commit that was looked for.
pub fn rests_on_forge(facts: &Facts<'_>) -> bool {
    facts.stand_in.is_some_and(|seen| matches!(seen.method, Method::Forge | Method::Amended))
}

/// Whether the forge has anything to add to what history says.
pub fn is_open_to_forge(facts: &Facts<'_>) -> bool {
    let history = history::sighting(facts);
    let has_news = matches!(history, Sighting::OnTrunk(_) | Sighting::Undone(_));
    let is_open = match facts.prior.map(|prior| &prior.seen) {
        None => !has_news,
        // What the forge merged had been reverted by the time that it was first asked.
        Some(seen) if seen.state == State::Reverted => !has_news && seen.merged_head.is_some(),
        Some(_) => rests_on_forge(facts) && !matches!(history, Sighting::Undone(_)),
    };
    is_open && matches!(facts.subject, Subject::Submission(_))
}

/// `history` is where the work is by history alone.
pub fn sighting(facts: &Facts<'_>, history: Sighting) -> Sighting {
    let (Some(answer), Subject::Submission(submission)) = (facts.forge, facts.subject) else {
        return history;
    };
    let said = match answer {
        ForgeAnswer::Silent(why) => return Sighting::flag(FlagKind::CannotTell, why.clone()),
        ForgeAnswer::NoPull if let Some(number) = submission.pr => {
            let reason = format!("the forge knows no pull request {number}");
            return cannot_tell(reason, "git board done --pr NUMBER");
        }
        ForgeAnswer::NoPull => None,
        ForgeAnswer::Pull(request) if request.pull.status == PullStatus::Merged => {
            Some(of_merged(facts, submission, request))
        }
        // The pull request is not merged, which answers what history could not.
        ForgeAnswer::Pull(_)
            if matches!(history, Sighting::Flag(FlagKind::CannotTell, _))
                && !rests_on_forge(facts) =>
        {
            Some(Sighting::Nothing)
        }
        ForgeAnswer::Pull(_) => None,
    };
    if rests_on_forge(facts) { check(facts, said, history) } else { said.unwrap_or(history) }
}

/// Holds an observation that rests on the forge against what the forge says now.
fn check(facts: &Facts<'_>, said: Option<Sighting>, history: Sighting) -> Sighting {
    let is_recorded =
        |landing: &TrunkCommit| facts.stand_in.is_some_and(|seen| seen.commit == landing.commit);
    match said {
        Some(Sighting::OnTrunk(landing)) if is_recorded(&landing) => history,
        Some(doubt @ Sighting::Flag(FlagKind::CannotTell, _)) => doubt,
        _ => {
            let reason = "it is recorded as merged by the forge, which does not bear that out";
            Sighting::flag(FlagKind::Disputed, history::dispute(facts, reason))
        }
    }
}

fn of_merged(facts: &Facts<'_>, submission: &Submission, request: &PullFacts) -> Sighting {
    let number = request.pull.number;
    let discarded = |why: &str| {
        let reason = format!("pull request {number} {why}");
        Sighting::flag(FlagKind::Discarded, Landing::because(Presence::Absent, reason))
    };
    let head = request.head.short();
    let is_amended = request.head != submission.head;
    if let Some(base) = &request.other_base {
        return discarded(&format!("was merged into {base}, not the trunk"));
    }
    if !request.holds_submission {
        return discarded(&format!(
            "was merged at {head}, which does not descend from the submitted head"
        ));
    }
    if is_amended && !rests_on_forge(facts) {
        match facts.confirmation.map(|confirmation| confirmation.policies) {
            Some(Some(policies)) if policies.when_observed.audit.prove_final_head => {
                return discarded(&format!(
                    "was merged at a later head, {head}, and policy wants `git board done` on that"
                ));
            }
            Some(None) => {
                let reason = format!(
                    "pull request {number} was merged at a later head, and the policy cannot be read"
                );
                return Sighting::flag(
                    FlagKind::CannotTell,
                    Landing::unknown(Doubt::Policy, reason, ASK_AGAIN),
                );
            }
            _ => {}
        }
    }
    let Some(commit) = &request.merge_commit else {
        return cannot_tell(
            format!("the forge names no merge commit for pull request {number}"),
            ASK_AGAIN,
        );
    };
    let Some(merge_found) = &request.merge_found else {
        let reason = format!(
            "pull request {number} was merged as {}, which is not on the trunk here",
            commit.short()
        );
        return cannot_tell(reason, ASK_AGAIN);
    };
    let merged_head = Some(request.head.clone());
    let method = if is_amended { Method::Amended } else { Method::Forge };
    let landing =
        TrunkCommit { merged_head: merged_head.clone(), ..TrunkCommit::new(method, commit) };
    if rests_on_forge(facts) {
        return Sighting::OnTrunk(landing);
    }
    // History outranks the forge, where it shows that the merge left the work out or was undone.
    match Sighting::of(merge_found) {
        Some(Sighting::OnTrunk(found)) => {
            Sighting::OnTrunk(TrunkCommit { removed_by: found.removed_by, ..landing })
        }
        Some(Sighting::Undone(undo)) => Sighting::Undone(TrunkCommit { merged_head, ..undo }),
        _ if merge_found.verdict == Presence::Unknown => {
            Sighting::flag(FlagKind::CannotTell, merge_found.clone())
        }
        _ if facts.found.dropped_by.is_some() => history::sighting(facts),
        _ => discarded("was merged without its change"),
    }
}

fn cannot_tell(reason: String, remedy: &str) -> Sighting {
    Sighting::flag(FlagKind::CannotTell, Landing::unknown(Doubt::Forge, reason, remedy))
}
