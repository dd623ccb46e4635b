//! May a card's work land? There is exactly one answer, derived from facts and never from free text.

use serde::Serialize;

use super::review::{self, Reviewed};
use crate::model::text::{some_of, words};
use crate::model::{Card, CardId, PullState, RepoPath, State, Submission};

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

/// What was observed of one gate that applies. Each result is None if it has not run there.
#[derive(Clone, Debug)]
pub struct GateFacts {
    pub name: String,
    pub on_work: Option<bool>,
    pub on_merge: Option<bool>,
    pub on_trunk: Option<bool>,
    /// It has both failed and passed on the work's tree.
    pub is_flaky: bool,
}

impl GateFacts {
    fn has_failed(&self) -> bool {
        self.on_work == Some(false) || self.on_merge == Some(false)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Facts {
    pub review_required: bool,
    pub gates: Vec<GateFacts>,
    /// The work changes what the forge's checks run, so their passing says nothing of it.
    pub edits_forge_checks: bool,
    /// What the work rests on that is not on the trunk.
    pub waits_for: Vec<String>,
    /// Those of them that are dropped or closed cards, and so will never land.
    pub abandoned: Vec<String>,
    /// A card whose work would land with this one's and may not, and its verdict.
    pub held_by: Option<(CardId, Verdict)>,
    /// The queue is about to try the merge again, so what it last found counts for nothing.
    pub is_retried: bool,
    /// What it rests on landed in another form, so only a squash can land it.
    pub has_stale_base: bool,
    pub conflicts: Vec<RepoPath>,
    /// The criteria that are tied to evidence and that none ticks.
    pub unticked: Vec<String>,
}

impl Facts {
    /// The names of the gates that `is_wanted` picks, if it picks any.
    fn gates_that(&self, is_wanted: impl Fn(&GateFacts) -> bool) -> Option<String> {
        let names: Vec<_> =
            self.gates.iter().filter(|gate| is_wanted(gate)).map(|gate| &gate.name).collect();
        (!names.is_empty()).then(|| some_of(names))
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Ruling {
    pub verdict: Verdict,
    pub reason: String,
}

fn ruling(verdict: Verdict, reason: impl Into<String>) -> Ruling {
    Ruling { verdict, reason: reason.into() }
}

pub fn of(card: &Card, facts: &Facts) -> Ruling {
    let Some(submission) = card.submission() else {
        let reason = format!("nothing is submitted: the card is {}", card.state_in_words());
        return failed_gate(facts).unwrap_or(ruling(Verdict::None, reason));
    };
    if card.state == State::Reverted {
        return ruling(Verdict::None, "the work landed and was reverted");
    }
    if submission.outdated && card.state == State::Submitted {
        return ruling(Verdict::None, "the branch has commits that are not submitted");
    }
    let reviewed = review::of(card, submission.print);
    if let Reviewed::Failed(review) = reviewed {
        let mut reason = format!("{} failed {} in review", review.actor, review.head.short());
        if review.head != submission.head {
            reason += &format!(", and {} is the same change", submission.head.short());
        }
        return ruling(Verdict::Fail, reason);
    }
    if !facts.abandoned.is_empty() {
        let others = some_of(&facts.abandoned);
        let reason = format!(
            "it has the commits of {others}, which will not land, and must be rebased off them"
        );
        return ruling(Verdict::WaitParent, reason);
    }
    if !facts.waits_for.is_empty() {
        let reason = format!("it rests on {}, which must land first", some_of(&facts.waits_for));
        return ruling(Verdict::WaitParent, reason);
    }
    if !facts.conflicts.is_empty() {
        let reason = format!("it conflicts with the trunk in {}", some_of(&facts.conflicts));
        return ruling(Verdict::GateConflict, reason);
    }
    if let Some(failure) = failed_gate(facts) {
        return failure;
    }
    if let Some(sent_back) = submission.sent_back.as_ref().filter(|_| !facts.is_retried) {
        return ruling(Verdict::GateFail, &sent_back.reason);
    }
    if let Some(report) = submission.report().filter(|_| card.state == State::Submitted) {
        match report.state {
            PullState::Failed => return ruling(Verdict::GateFail, report.in_words()),
            PullState::RedBase => return ruling(Verdict::MainRed, report.in_words()),
            _ => {}
        }
    }
    if let Some(reason) = missing_review(card, submission, reviewed, facts) {
        return ruling(Verdict::None, reason);
    }
    if let Some((other, verdict)) = &facts.held_by {
        let reason = format!("it shares a commit with {other}, whose verdict is {verdict}");
        return ruling(Verdict::WaitParent, reason);
    }
    if let Some(names) = facts.gates_that(|gate| gate.on_work.is_none() || submission.unproven) {
        return ruling(Verdict::PendingGate, format!("{names} has not run on this work"));
    }
    if let Some(criterion) = facts.unticked.first() {
        return ruling(Verdict::PendingGate, format!("no evidence ticks: {criterion}"));
    }
    let mut passes = Vec::new();
    passes.extend(reviewed.deciding().map(|review| format!("{}'s review", review.actor)));
    passes.extend(facts.gates_that(|_| true));
    passes.extend(passed_checks(submission).map(|names| format!("{names} on the forge")));
    let mut reason = format!("{} passed {}", submission.head.short(), passes.join(" and "));
    if let Some(names) = facts.gates_that(|gate| gate.is_flaky) {
        reason += &format!("; {names} is flaky: it also failed on this tree");
    }
    ruling(Verdict::Pass, reason)
}

fn passed_checks(submission: &Submission) -> Option<String> {
    let report = submission.report().filter(|report| !report.passed.is_empty())?;
    Some(some_of(&report.passed))
}

fn failed_gate(facts: &Facts) -> Option<Ruling> {
    if let Some(names) = facts.gates_that(|gate| gate.has_failed() && gate.on_trunk != Some(false))
    {
        return Some(ruling(Verdict::GateFail, format!("{names} failed")));
    }
    let names = facts.gates_that(GateFacts::has_failed)?;
    Some(ruling(Verdict::MainRed, format!("{names} failed, and fails on the trunk too")))
}

/// Why the work must be reviewed before it lands. `land` merges nothing that is unchecked and unread.
fn missing_review(
    card: &Card,
    submission: &Submission,
    reviewed: Reviewed<'_>,
    facts: &Facts,
) -> Option<String> {
    let head = submission.head.short();
    let need = match reviewed {
        Reviewed::Awaited(failed) => {
            let (reviewer, old) = (&failed.actor, failed.head.short());
            return Some(format!(
                "{reviewer} failed {old} in review, and nobody has reviewed {head} since"
            ));
        }
        Reviewed::No if facts.review_required => "policy requires a review",
        Reviewed::No if facts.gates.is_empty() && passed_checks(submission).is_none() => {
            "no gate applies"
        }
        Reviewed::No if facts.gates.is_empty() && facts.edits_forge_checks => {
            "no gate applies, it changes the forge's checks"
        }
        _ => return None,
    };
    let mut reason = format!("{need}, and nobody has reviewed {head}");
    if let Some(last) = card.reviews.last() {
        reason += &format!("; the last review was of {}", last.head.short());
    }
    Some(reason)
}

#[cfg(test)]
mod tests {
    use super::super::examples::card;
    use super::*;

    /// Facts from words. `work`, `merge` and `trunk` say where the one gate passed, or with `!` failed.
    fn facts(words: &str) -> Facts {
        let has = |word: &str| words.split(' ').any(|given| given == word);
        let result = |place: &str| {
            [(place, true), (&format!("!{place}"), false)]
                .into_iter()
                .find(|(word, _)| has(word))
                .map(|(_, passed)| passed)
        };
        let one = |word: &str| Vec::from_iter(has(word).then(|| word.to_owned()));
        let gate = GateFacts {
            name: "test".into(),
            on_work: result("work"),
            on_merge: result("merge"),
            on_trunk: result("trunk"),
            is_flaky: false,
        };
        Facts {
            review_required: has("required"),
            gates: Vec::from_iter((!has("ungated")).then_some(gate)),
            waits_for: one("parent"),
            conflicts: one("conflict").into_iter().map(RepoPath::from).collect(),
            unticked: one("unticked"),
            ..Facts::default()
        }
    }

    #[test]
    fn the_first_reason_against_landing_is_the_verdict() {
        for (story, words, expected) in [
            ("", "work", "NONE"),
            ("", "!work", "GATE-FAIL"),
            ("submit", "work", "PASS"),
            ("submit", "work !trunk", "PASS"),
            ("submit", "", "PASS-pending-gate"),
            ("unproven", "work", "PASS-pending-gate"),
            ("submit", "work unticked", "PASS-pending-gate"),
            ("submit", "work !merge trunk", "GATE-FAIL"),
            ("submit", "work !merge !trunk", "MAIN-RED"),
            ("submit", "!work conflict", "GATE-CONFLICT"),
            ("submit", "conflict parent", "WAIT-PARENT"),
            ("submit", "ungated", "NONE"),
            ("submit", "work required", "NONE"),
            ("submit, pass ben", "ungated required", "PASS"),
            ("submit, pass ben, submit", "work required", "PASS"),
            ("submit, fail ben", "work parent", "FAIL"),
            ("submit, fail ben, submit", "work", "FAIL"),
            ("submit, fail ben, submit 2", "work", "NONE"),
            ("submit, fail ben, submit 2, pass cy", "work", "PASS"),
            ("submit, forge failed", "work", "GATE-FAIL"),
            ("submit, forge red-base", "work", "MAIN-RED"),
            ("submit, forge-pass", "work required", "PASS"),
            ("submit, progress 2", "work", "NONE"),
            ("submit, done, reverted", "work", "NONE"),
        ] {
            let ruling = of(&card(&format!("start, {story}")), &facts(words));
            assert_eq!(
                ruling.verdict.as_str(),
                expected,
                "{story} with {words}: {}",
                ruling.reason
            );
        }
    }
}
