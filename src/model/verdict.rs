//! Whether a card may land: exactly one answer, derived from facts and never from free text.

use serde::Serialize;

use super::text::{some_of, words};
use super::{Card, State};

words! {
    Verdict {
        Pass = "PASS",
        PendingGate = "PASS-pending-gate",
        Fail = "FAIL",
        None = "NONE",
        GateFail = "GATE-FAIL",
        GateConflict = "GATE-CONFLICT",
        WaitParent = "WAIT-PARENT",
        MainRed = "MAIN-RED",
    }
}

impl Verdict {
    /// 0 for `PASS`, and then 10 to 16 in the order above.
    pub fn exit_code(self) -> u8 {
        if self == Self::Pass { 0 } else { 9 + self as u8 }
    }

    pub fn allows_landing(self) -> bool {
        matches!(self, Self::Pass | Self::PendingGate)
    }
}

/// What was observed of one gate.
#[derive(Clone, Debug)]
pub struct GateFacts {
    pub name: String,
    /// Whether it last passed on the work, or on its merge with the trunk where that was tried.
    pub passed: Option<bool>,
    pub fails_on_trunk: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Facts {
    pub review_required: bool,
    pub gates: Vec<GateFacts>,
    /// What the work rests on that is not on the trunk.
    pub waits_for: Vec<String>,
    pub conflicts: Vec<String>,
    /// The criteria that are tied to evidence and that none ticks.
    pub unticked: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Ruling {
    pub verdict: Verdict,
    pub reason: String,
}

pub fn rule(card: &Card, facts: &Facts) -> Ruling {
    let ruling = |verdict, reason: String| Ruling { verdict, reason };
    let gates = |wanted: &dyn Fn(&GateFacts) -> bool| {
        Some(some_of(facts.gates.iter().filter(|gate| wanted(gate)).map(|gate| &gate.name)))
            .filter(|names| !names.is_empty())
    };
    let red = gates(&|gate| gate.passed == Some(false) && !gate.fails_on_trunk)
        .map(|names| ruling(Verdict::GateFail, format!("{names} failed")))
        .or_else(|| {
            let names = gates(&|gate| gate.passed == Some(false))?;
            Some(ruling(Verdict::MainRed, format!("{names} failed, and fails on the trunk too")))
        });
    let Some(submission) = card.submission.as_ref() else {
        return red.unwrap_or_else(|| {
            ruling(Verdict::None, format!("nothing is submitted: the card is {}", card.standing()))
        });
    };
    let review = card.review();
    if card.state == State::Reverted {
        return ruling(Verdict::None, "the work landed and was reverted".into());
    }
    if submission.outdated && card.state == State::Submitted {
        return ruling(Verdict::None, "the branch has commits that are not submitted".into());
    }
    if let Some(review) = review.filter(|review| !review.passed) {
        return ruling(
            Verdict::Fail,
            format!("{} failed {} in review", review.actor, review.head.short()),
        );
    }
    if !facts.waits_for.is_empty() {
        return ruling(
            Verdict::WaitParent,
            format!("it rests on {}, which must land first", some_of(&facts.waits_for)),
        );
    }
    if !facts.conflicts.is_empty() {
        return ruling(
            Verdict::GateConflict,
            format!("it conflicts with the trunk in {}", some_of(&facts.conflicts)),
        );
    }
    if let Some(red) = red {
        return red;
    }
    if review.is_none() && (facts.review_required || facts.gates.is_empty()) {
        let older = card
            .reviews
            .first()
            .map_or(String::new(), |old| format!("; the last review was of {}", old.head.short()));
        let need =
            if facts.review_required { "policy requires a review" } else { "no gate applies" };
        return ruling(
            Verdict::None,
            format!("{need}, and nobody has reviewed {}{older}", submission.head.short()),
        );
    }
    if let Some(names) = gates(&|gate| gate.passed.is_none()) {
        return ruling(Verdict::PendingGate, format!("{names} has not run on this work"));
    }
    if let Some(criterion) = facts.unticked.first() {
        return ruling(Verdict::PendingGate, format!("no evidence ticks: {criterion}"));
    }
    let passes = review
        .map(|review| format!("{}'s review", review.actor))
        .into_iter()
        .chain(gates(&|_| true));
    ruling(
        Verdict::Pass,
        format!("{} passed {}", submission.head.short(), passes.collect::<Vec<_>>().join(" and ")),
    )
}
