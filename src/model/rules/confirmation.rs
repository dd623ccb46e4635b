//! What keeps work that is on the trunk from being `done`?
//!
//! The audit asks this before it confirms a card, and asks it again of every confirmation that it
//! checks, so `verify` and the audit cannot disagree.

use std::fmt;

use super::proof::{Run, TreeRuns};
use super::review::{self, Reviewed};
use crate::model::gate::Gate;
use crate::model::policy::{self, Policy};
use crate::model::{
    Card, FailedLanding, Fingerprint, ForgeReport, Proof, RepoPath, Stage, Submission,
};

/// What work lacks for a confirmation.
#[derive(Clone, Debug, PartialEq)]
pub enum Lack {
    /// Nobody has said `done` for this work.
    Submission,
    /// The policy cannot be read, so nobody can tell what it requires.
    Policy,
    /// The work changed after its gates passed.
    Proof,
    /// The record has no pass of this gate for the work.
    Evidence {
        gate: String,
    },
    /// This gate's latest run failed, on the work or on its merge with the trunk.
    FailedGate {
        gate: String,
    },
    /// This required check failed on the forge.
    FailedCheck {
        check: String,
    },
    Review,
    /// This reviewer failed the change.
    FailedReview {
        reviewer: String,
    },
}

impl Lack {
    /// The word that an `observe` event and JSON have for it.
    pub fn word(&self) -> &'static str {
        match self {
            Self::Submission => "submission",
            Self::Policy => "policy",
            Self::Proof
            | Self::Evidence { .. }
            | Self::FailedGate { .. }
            | Self::FailedCheck { .. } => "proof",
            Self::Review | Self::FailedReview { .. } => "review",
        }
    }
}

impl fmt::Display for Lack {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Submission => write!(f, "it is not submitted"),
            Self::Policy => write!(f, "the policy cannot be read"),
            Self::Proof => write!(f, "its gates have not passed on this work"),
            Self::Evidence { gate } => {
                write!(f, "no evidence shows that this work passed gate {gate}")
            }
            Self::FailedGate { gate } => write!(f, "gate {gate} last failed on it"),
            Self::FailedCheck { check } => write!(f, "the required check {check} failed on it"),
            Self::Review => write!(f, "it has no passing review"),
            Self::FailedReview { reviewer } => write!(f, "{reviewer} failed it in review"),
        }
    }
}

/// The trunk's policy at three moments.
///
/// A change cannot free itself of a review by editing the policy, because the first two moments
/// come before it. And a gate that was added or removed while the work was under way is not held
/// against it, because a gate counts only if all three have it. For work that edits the policy the
/// first two are enough, so it cannot free itself of a gate either.
#[derive(Clone, Copy, Debug)]
pub struct Policies<'a> {
    /// Where the work left the trunk.
    pub at_start: &'a Policy,
    pub before_landing: &'a Policy,
    /// When an observer saw the landing.
    pub when_observed: &'a Policy,
}

impl Policies<'_> {
    fn require_review(&self) -> bool {
        self.when_observed.review.required
            || self.at_start.review.required && self.before_landing.review.required
    }
}

/// The parts of a submission that a confirmation rests on.
#[derive(Clone, Copy, Debug)]
pub struct SubmittedWork<'a> {
    pub change: Fingerprint,
    pub proof: Option<&'a Proof>,
    pub unproven: bool,
    pub failed_landing: Option<&'a FailedLanding>,
    pub failed_check: Option<&'a str>,
}

impl<'a> From<&'a Submission> for SubmittedWork<'a> {
    fn from(submission: &'a Submission) -> Self {
        Self {
            change: submission.print,
            proof: submission.proof.as_ref(),
            unproven: submission.unproven,
            failed_landing: submission.failed_landing.as_ref(),
            failed_check: submission.report().and_then(ForgeReport::failed_check),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Facts<'a> {
    /// None if the policy cannot be read.
    pub policies: Option<Policies<'a>>,
    /// The paths that the work changes.
    pub paths: &'a [RepoPath],
    /// The runs on the tree that the proof names.
    pub runs: &'a TreeRuns,
    /// False if this clone can see that the tested tree does not hold the work.
    pub tree_holds_work: bool,
    /// The work is `done` already, and its confirmation is being checked.
    pub is_confirmed: bool,
}

impl Facts<'_> {
    /// Whether the card's work has to pass a gate or a review, or has had one.
    pub fn has_checks(&self, card: &Card) -> bool {
        let Some(policies) = &self.policies else { return true };
        let has_gates = policies.when_observed.gates().next().is_some();
        has_gates || policies.require_review() || !card.reviews.is_empty()
    }
}

/// The first thing that the work lacks, or None if landing is all that it needs to be `done`.
pub fn lack(card: &Card, submitted: Option<SubmittedWork<'_>>, facts: &Facts<'_>) -> Option<Lack> {
    let Some(policies) = &facts.policies else { return Some(Lack::Policy) };
    let Some(submitted) = submitted else { return Some(Lack::Submission) };
    if submitted.unproven {
        return Some(Lack::Proof);
    }
    let mut reviewed = review::of(card, submitted.change);
    if facts.is_confirmed {
        // Format 1 allowed a confirmation after a failed review of another head. That is disputed
        // only if it was of this very change, and nobody passed the change.
        match (reviewed, review::of_format_2(card, submitted.change)) {
            (Reviewed::Failed(_), Reviewed::No) => {}
            (_, lenient) => reviewed = lenient,
        }
    }
    match reviewed {
        Reviewed::Failed(review) => {
            return Some(Lack::FailedReview { reviewer: review.actor.clone() });
        }
        Reviewed::Awaited(_) => return Some(Lack::Review),
        Reviewed::No if policies.require_review() => return Some(Lack::Review),
        Reviewed::No | Reviewed::Passed(_) => {}
    }
    for (name, at_start) in policies.at_start.gates_for(facts.paths, &[]) {
        let applying = |policy| gate_that_applies(policy, name, facts.paths);
        if let Some(before_landing) = applying(policies.before_landing)
            && let Some(when_observed) = applying(policies.when_observed)
                .or(edits_policy(facts.paths).then_some(before_landing))
            && !has_evidence(
                name,
                [at_start, before_landing, when_observed],
                submitted.proof,
                facts,
            )
        {
            return Some(Lack::Evidence { gate: name.to_owned() });
        }
    }
    // A run that fails after the confirmation does not take it back.
    if facts.is_confirmed {
        return None;
    }
    let gate = failed_gate(policies.when_observed, submitted, facts);
    let gate = gate.map(|gate| Lack::FailedGate { gate: gate.to_owned() });
    gate.or(submitted.failed_check.map(|check| Lack::FailedCheck { check: check.to_owned() }))
}

/// A gate of the present policy that is known to fail, whether or not the work had to pass it.
fn failed_gate<'a>(
    policy: &'a Policy,
    submitted: SubmittedWork<'_>,
    facts: &Facts<'_>,
) -> Option<&'a str> {
    let on_merge = submitted.failed_landing.filter(|failure| !failure.trunk_is_red);
    let has_failed = |&(name, gate): &(&str, &Gate)| {
        facts.runs.has_passed(name, gate) == Some(false)
            || on_merge.is_some_and(|failure| failure.gate == name)
    };
    policy.gates_for(facts.paths, &[]).into_iter().find(has_failed).map(|(name, _)| name)
}

pub fn edits_policy(paths: &[RepoPath]) -> bool {
    paths.contains(&policy::FILE.into())
}

fn gate_that_applies<'a>(policy: &'a Policy, name: &str, paths: &[RepoPath]) -> Option<&'a Gate> {
    let (_, gate) = policy.gate(name).ok()?;
    gate.applies_to(paths).then_some(gate)
}

/// Whether the proof names a pass of the gate on a tree that holds the work. `versions` are the
/// gate's settings under each policy. If those differ, a pass under any settings will do.
fn has_evidence(
    name: &str,
    versions: [&Gate; 3],
    proof: Option<&Proof>,
    facts: &Facts<'_>,
) -> bool {
    let Some(id) = proof.and_then(|proof| proof.gates.get(name)) else { return false };
    let definition = versions[0].definition();
    let has_changed = versions.iter().any(|gate| gate.definition() != definition);
    let passes = || {
        let runs = facts.runs.runs.iter();
        runs.filter(|run| run.evidence.passed && run.evidence.gate.as_deref() == Some(name))
    };
    let is_named_pass = |run: &Run| {
        let has_settings = has_changed || run.evidence.definition.as_ref() == Some(&definition);
        run.id == *id && run.evidence.judges_its_tree() && has_settings
    };
    let must_fail_first = versions.iter().all(|gate| !gate.fail_first.is_empty());
    let failed_first = passes().any(|run| run.evidence.stage == Stage::Base);
    facts.tree_holds_work && passes().any(is_named_pass) && (failed_first || !must_fail_first)
}

#[cfg(test)]
mod tests {
    use super::super::examples::{GATED, REVIEWED, card, policy, runs};
    use super::*;

    /// What the card of `story` lacks under three policies, with `words` as the runs on its tree.
    fn lack_of(
        story: &str,
        texts: [&str; 3],
        words: &str,
        change: fn(&mut Facts<'_>),
    ) -> Option<Lack> {
        let card = card(&format!("start, {story}"));
        let [at_start, before_landing, when_observed] = &texts.map(policy);
        let mut facts = Facts {
            policies: Some(Policies { at_start, before_landing, when_observed }),
            paths: &["a.rs".into()],
            runs: &runs(before_landing, words),
            tree_holds_work: true,
            is_confirmed: false,
        };
        change(&mut facts);
        lack(&card, card.submission().map(SubmittedWork::from), &facts)
    }

    fn failed() -> Option<Lack> {
        Some(Lack::FailedReview { reviewer: "ben".into() })
    }

    #[test]
    fn reviews() {
        const R: &str = REVIEWED;
        for (story, policies, expected) in [
            ("progress", ["", "", ""], Some(Lack::Submission)),
            ("submit", ["", "", ""], None),
            ("submit", [R, R, R], Some(Lack::Review)),
            ("submit", ["", "", R], Some(Lack::Review)),
            ("submit", [R, R, ""], Some(Lack::Review)),
            ("submit", [R, "", ""], None),
            ("submit, pass ben", [R, R, R], None),
            ("submit, pass ben, submit 2", [R, R, R], Some(Lack::Review)),
            ("submit, fail ben", ["", "", ""], failed()),
            ("submit, old-fail ben, submit", ["", "", ""], failed()),
            ("submit, fail ben, submit 2", ["", "", ""], Some(Lack::Review)),
            ("submit, fail ben, submit 2, pass cy", ["", "", ""], None),
        ] {
            assert_eq!(
                lack_of(story, policies, "", |_| ()),
                expected,
                "{story} under {policies:?}"
            );
        }
    }

    #[test]
    fn gates() {
        const G: &str = GATED;
        const CHANGED: &str = "[gates.test]\nrun = 'false'";
        const FIRST: &str = "[gates.test]\nrun = 'true'\nfail-first = ['tests']";
        let no_evidence = || Some(Lack::Evidence { gate: "test".into() });
        let failing = || Some(Lack::FailedGate { gate: "test".into() });
        for (story, policies, words, expected) in [
            ("proven", [G, G, G], "pass", None),
            ("unproven", [G, G, G], "pass", Some(Lack::Proof)),
            ("submit", [G, G, G], "pass", no_evidence()),
            ("proven", [G, G, G], "", no_evidence()),
            ("proven", [G, G, G], "fail pass", no_evidence()),
            ("proven", [G, G, G], "base", no_evidence()),
            ("proven", [G, G, G], "redefined", no_evidence()),
            ("proven", [G, CHANGED, CHANGED], "redefined", None),
            ("submit", ["", G, G], "", None),
            ("submit", ["", G, G], "fail", failing()),
            ("proven", [G, G, G], "pass fail", failing()),
            ("proven", [G, G, G], "pass fail pass", None),
            ("proven, red-merge", [G, G, G], "pass", failing()),
            ("proven, red-merge, red-trunk", [G, G, G], "pass", None),
            ("submit", [G, G, ""], "", None),
            ("proven", [FIRST, FIRST, FIRST], "pass", no_evidence()),
            ("proven", [FIRST, FIRST, FIRST], "pass base", None),
        ] {
            assert_eq!(lack_of(story, policies, words, |_| ()), expected, "{story} with {words}");
        }
        let of_other_work =
            lack_of("proven", [G, G, G], "pass", |facts| facts.tree_holds_work = false);
        assert_eq!(of_other_work, no_evidence());
        let removes_the_gate = lack_of("submit", [G, G, ""], "", |facts| {
            facts.paths = vec![".board.toml".into()].leak()
        });
        assert_eq!(removes_the_gate, no_evidence());
    }

    #[test]
    fn a_policy_that_cannot_be_read_confirms_nothing() {
        let lack = lack_of("proven, pass ben", ["", "", ""], "pass", |facts| facts.policies = None);
        assert_eq!(lack, Some(Lack::Policy));
    }

    #[test]
    fn a_confirmation_is_not_disputed_over_a_failed_review_of_format_1() {
        let checked = |story| lack_of(story, ["", "", ""], "", |facts| facts.is_confirmed = true);
        assert_eq!(checked("submit, old-fail ben, submit 2, done"), None);
        assert_eq!(checked("submit, done, fail ben"), failed());
    }
}
