//! Where the work is, by this clone's history and the observation in force.

use super::facts::{Facts, Prior, Subject};
use super::sighting::{Sighting, TrunkCommit};
use crate::model::{Doubt, FlagKind, Landing, Method, Presence, State};

pub fn sighting(facts: &Facts<'_>) -> Sighting {
    let Some(prior) = facts.prior else { return first_look(facts) };
    let was_reverted = prior.seen.state == State::Reverted;
    match Sighting::of(facts.found) {
        Some(Sighting::OnTrunk(landing)) if was_reverted => landed_again(prior, landing),
        Some(Sighting::OnTrunk(landing)) => still_landed(facts, prior, landing),
        _ if was_reverted => Sighting::Nothing,
        _ if !prior.may_be_replaced() => Sighting::Behind,
        Some(undone) => undone,
        None => no_longer_found(facts, prior),
    }
}

/// Work that nobody has observed yet.
fn first_look(facts: &Facts<'_>) -> Sighting {
    let found = facts.found;
    match (Sighting::of(found), facts.subject) {
        (Some(landed @ Sighting::OnTrunk(_)), _) => landed,
        (Some(undone), Subject::Submission(_)) => undone,
        (Some(_), _) | (None, Subject::EarlierAttempt) => Sighting::Nothing,
        (None, _) if let Some(likely) = &found.likely => {
            let base =
                facts.likely_base.map_or(String::new(), |base| format!("{}..", base.short()));
            let commits = format!("{base}{}", likely.short());
            let reason = format!("compare the card's work with `git show {commits}` first");
            let remedy = format!("git board done {} --commit {commits}", facts.card.id);
            Sighting::flag(
                FlagKind::Edited,
                Landing { reason: Some(reason), remedy: Some(remedy), ..found.clone() },
            )
        }
        (None, Subject::Unsubmitted { .. }) => Sighting::Nothing,
        (None, Subject::Submission(_)) => match found.verdict {
            // Where it takes back some of the work below it, the trunk looks as if it had that part.
            Presence::Partial if facts.rests_on_unlanded => Sighting::Nothing,
            Presence::Partial => Sighting::flag(FlagKind::Partial, found.clone()),
            Presence::Unknown => Sighting::flag(FlagKind::CannotTell, found.clone()),
            _ if found.dropped_by.is_some() => Sighting::flag(FlagKind::Discarded, found.clone()),
            _ => Sighting::Nothing,
        },
    }
}

/// Work that is recorded as landed, and that history shows too.
fn still_landed(facts: &Facts<'_>, prior: &Prior, landing: TrunkCommit) -> Sighting {
    let seen = &prior.seen;
    // The trunk was rewritten, and has the work in another commit.
    if !prior.commit_is_on_trunk && !facts.is_shallow && prior.may_be_replaced() {
        return Sighting::OnTrunk(landing);
    }
    // Failing to see a removal, as a clone without the commits may, does not take one back.
    let removed_by = landing.removed_by.filter(|_| prior.may_be_replaced());
    Sighting::OnTrunk(TrunkCommit {
        merged_head: seen.merged_head.clone(),
        removed_by: seen.removed_by.clone().or(removed_by),
        ..TrunkCommit::new(seen.method, &seen.commit)
    })
}

/// Work that is recorded as reverted, and that history shows on the trunk.
fn landed_again(prior: &Prior, landing: TrunkCommit) -> Sighting {
    let seen = &prior.seen;
    // Format 1 called every removal a revert, however late it came.
    let was_outlived = seen.declared.is_none() && landing.removed_by.as_ref() == Some(&seen.commit);
    // A clone that lacks objects can miss a revert that another clone saw. One that has them all
    // finds the landing only if the removal has turned out to be a move.
    let was_moved =
        prior.has_every_object && seen.declared != Some(true) && landing.removed_by.is_none();
    if prior.landing_precedes_it && !was_outlived && !was_moved {
        return Sighting::Nothing;
    }
    // A stale clone still has the very commit that a rewrite removed. Only a clone that saw the
    // trunk without it can say that it is back.
    let may_be_stale = seen.method == Method::Rewrite
        && prior.commit_is_on_trunk
        && !prior.was_last_missing
        && !prior.is_fresh;
    if prior.may_be_replaced() && !may_be_stale {
        Sighting::OnTrunk(landing)
    } else {
        Sighting::Behind
    }
}

/// Work that is recorded as landed, of which history shows neither the landing nor a revert.
fn no_longer_found(facts: &Facts<'_>, prior: &Prior) -> Sighting {
    let seen = &prior.seen;
    let cannot_tell = |why: Landing| {
        // Most clones lack some history. That matters only given a reason to check.
        if facts.is_verifying || prior.is_in_question {
            Sighting::flag(FlagKind::CannotTell, why)
        } else {
            Sighting::Nothing
        }
    };
    if facts.found.lacks_history() {
        return cannot_tell(facts.found.clone());
    }
    if prior.saw_commit_go {
        return Sighting::Undone(TrunkCommit::new(Method::Rewrite, &seen.commit));
    }
    if facts.is_shallow && facts.found.verdict == Presence::Unknown {
        return cannot_tell(Landing::shallow());
    }
    match prior.later_drop.as_ref().and_then(Sighting::of) {
        Some(Sighting::OnTrunk(landing)) => return still_landed(facts, prior, landing),
        Some(undone) => return undone,
        None => {}
    }
    if seen.method == Method::Unknown {
        let reason = "a later version saw it land, in a way that this one does not know";
        return cannot_tell(Landing::unknown(Doubt::LaterVersion, reason, "upgrading git-board"));
    }
    let reason = format!(
        "it is recorded as {} by {}, but history does not show its work",
        seen.state,
        seen.commit.short()
    );
    let missing = facts.found.missing.clone();
    Sighting::flag(FlagKind::Disputed, Landing { missing, ..dispute(facts, reason) })
}

/// What to say of a confirmation that is not borne out.
pub fn dispute(facts: &Facts<'_>, reason: impl Into<String>) -> Landing {
    let remedy = format!("git board reopen {}", facts.card.id);
    Landing { remedy: Some(remedy), ..Landing::because(Presence::Absent, reason) }
}
