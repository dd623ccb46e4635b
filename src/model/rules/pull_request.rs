//! How does a pull request stand, and may it be merged?

use crate::model::text::head;
use crate::model::{ForgeReport, ForgeReview, PullState, PullStatus, limits};

/// How many checks a report names.
const NAMED: usize = 20;

#[derive(Clone, Debug, PartialEq)]
pub struct Check {
    pub name: String,
    pub result: CheckResult,
    /// What it says of itself.
    pub summary: String,
    /// How its forge finds its log.
    pub job: Option<String>,
}

impl Check {
    /// The name of a GitLab pipeline that has no failed job to go by.
    pub const WHOLE_PIPELINE: &str = "pipeline";
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CheckResult {
    Passed,
    Failed,
    Running,
    /// It was cancelled, or waits for somebody's leave. That says nothing of the work.
    Stopped,
    /// It did not run, or gave no opinion. That neither holds the work back nor proves it.
    Skipped,
}

/// The forge's own summary of its rules.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mergeability {
    Ready,
    /// The forge has not worked it out yet: the base has changed, or a required check waits for others.
    Computing,
    Conflict,
    Draft,
    NeedsReview,
    Behind,
    Blocked,
}

/// Whether it is in a merge queue, and otherwise how it last left one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Queueing {
    In,
    Out,
    Ejected,
    TakenOut,
}

/// What its base is to the card.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Base {
    Target,
    /// The branch of a blocker that has not landed.
    Blocker,
    /// The branch of a finished blocker, or an earlier target.
    Old,
    Other,
}

/// What its head is to the card.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Head {
    Submitted,
    Earlier,
    Other,
}

pub struct Facts<'a> {
    pub number: u64,
    pub status: PullStatus,
    pub base: Base,
    pub head: Head,
    pub mergeability: Mergeability,
    pub queueing: Queueing,
    /// The required checks at its head.
    pub checks: &'a [Check],
    /// The checks at the tip of its base. They are needed only if one of `checks` has failed.
    pub base_checks: &'a [Check],
    pub reviews: Vec<ForgeReview>,
    /// The last report of this pull request for this submission.
    pub earlier: Option<&'a ForgeReport>,
}

impl Facts<'_> {
    fn earlier_state(&self) -> Option<PullState> {
        self.earlier.map(|earlier| earlier.state)
    }

    /// Whether the last report put its failed checks down to its base.
    fn was_base_blamed(&self) -> bool {
        self.earlier.is_some_and(|earlier| match earlier.state {
            PullState::RedBase => true,
            PullState::Behind => !earlier.failed.is_empty(),
            PullState::Merged => earlier.failed.is_empty(),
            _ => false,
        })
    }

    fn with(&self, result: CheckResult) -> impl Iterator<Item = &Check> {
        self.checks.iter().filter(move |check| check.result == result)
    }

    fn has(&self, result: CheckResult) -> bool {
        self.with(result).next().is_some()
    }

    fn names(&self, result: CheckResult) -> Vec<String> {
        let mut names: Vec<_> =
            self.with(result).map(|check| head(&check.name, limits::WORD).to_owned()).collect();
        names.sort();
        names.dedup();
        names.truncate(NAMED);
        names
    }
}

pub fn report(facts: &Facts<'_>) -> ForgeReport {
    let state = state(facts);
    let failed = match state {
        PullState::Failed | PullState::RedBase | PullState::Behind => {
            facts.names(CheckResult::Failed)
        }
        PullState::Merged if facts.head == Head::Submitted && !facts.was_base_blamed() => {
            facts.names(CheckResult::Failed)
        }
        PullState::Stopped => facts.names(CheckResult::Stopped),
        _ => Vec::new(),
    };
    let is_green =
        |check: &Check| matches!(check.result, CheckResult::Passed | CheckResult::Skipped);
    let has_all_results = state != PullState::Checking && facts.head == Head::Submitted;
    let mut passed = Vec::new();
    if has_all_results && facts.checks.iter().all(is_green) {
        passed = facts.names(CheckResult::Passed);
    }
    // Whoever closed it wants no rework.
    let mut reviews = facts.reviews.clone();
    reviews.retain(|review| review.passed || state != PullState::Closed);
    reviews.sort_by(|one, other| one.by.cmp(&other.by));
    ForgeReport { number: facts.number, state, failed, passed, reviews }
}

fn state(facts: &Facts<'_>) -> PullState {
    use PullState::*;
    // A removal from the queue that came before we saw it there was of another head.
    let was_queued = matches!(facts.earlier_state(), Some(Queued | Ejected | TakenOut));
    match (facts.status, facts.head, facts.queueing) {
        (PullStatus::Merged, ..) => Merged,
        (PullStatus::Closed, ..) => Closed,
        _ if facts.base == Base::Other => OtherBase,
        (_, Head::Other, _) => OtherHead,
        (_, Head::Earlier, _) => EarlierHead,
        (.., Queueing::In) => Queued,
        (.., Queueing::Ejected) if was_queued => Ejected,
        (.., Queueing::TakenOut) if was_queued => TakenOut,
        _ if facts.base == Base::Old => OldBase,
        _ if facts.has(CheckResult::Failed) => of_failure(facts),
        _ if facts.mergeability == Mergeability::Conflict => Conflict,
        _ if facts.has(CheckResult::Running) => Checking,
        _ if facts.has(CheckResult::Stopped) => Stopped,
        _ if facts.base == Base::Blocker => Stacked,
        _ => match facts.mergeability {
            Mergeability::Ready => Ready,
            Mergeability::Conflict => Conflict,
            Mergeability::Draft => Draft,
            Mergeability::NeedsReview => NeedsReview,
            Mergeability::Behind => Behind,
            Mergeability::Blocked => Blocked,
            // Every landing would otherwise add two events to every other card.
            Mergeability::Computing => {
                let is_kept = |state: &PullState| matches!(state, Ready | NeedsReview | Behind);
                facts.earlier_state().filter(is_kept).unwrap_or(Checking)
            }
        },
    }
}

/// A check that fails on the base too is not the card's fault. When the base is mended, the check
/// stays red until the branch has that.
fn of_failure(facts: &Facts<'_>) -> PullState {
    let is_on_base = |check: &Check, result| {
        let is_it = |other: &Check| other.name == check.name || other.name == Check::WHOLE_PIPELINE;
        facts.base_checks.iter().any(|other| is_it(other) && other.result == result)
    };
    let failed = || facts.with(CheckResult::Failed);
    if failed().all(|check| is_on_base(check, CheckResult::Failed)) {
        PullState::RedBase
    } else if !facts.was_base_blamed() {
        PullState::Failed
    } else if failed().all(|check| is_on_base(check, CheckResult::Passed)) {
        PullState::Behind
    } else {
        PullState::RedBase
    }
}

/// Whether to ask the forge to merge. Where somebody has named the card, it is asked even if it is
/// likely to refuse, since only its refusal says which rule is in the way.
pub fn may_merge(
    report: &ForgeReport,
    mergeability: Mergeability,
    has_queue: bool,
    is_named: bool,
) -> bool {
    match report.state {
        PullState::Ready => mergeability == Mergeability::Ready,
        // The rule in the way may be the one that asks for the queue.
        PullState::Blocked => is_named || has_queue && !report.passed.is_empty(),
        PullState::Ejected | PullState::TakenOut => is_named,
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::super::examples::card;
    use super::super::review::{self, Reviewed};
    use super::super::rework::is_sent_back;
    use super::*;

    /// The report for an open, ready pull request, changed by each of `words`.
    fn report_of(earlier: &str, words: &str) -> ForgeReport {
        let has = |word: &str| words.split(' ').any(|given| given == word);
        fn pick<T: Copy>(has: impl Fn(&str) -> bool, usual: T, others: &[(&str, T)]) -> T {
            others.iter().find(|(word, _)| has(word)).map_or(usual, |&(_, value)| value)
        }
        let checks = |prefix: &str| -> Vec<Check> {
            use CheckResult::*;
            let results = [
                ("green", Passed),
                ("red", Failed),
                ("busy", Running),
                ("off", Stopped),
                ("skipped", Skipped),
            ];
            let given = results.iter().filter(|(word, _)| has(&format!("{prefix}{word}")));
            let check =
                |result| Check { name: "test".into(), result, summary: String::new(), job: None };
            given.map(|&(_, result)| check(result)).collect()
        };
        let bases = [("stacked", Base::Blocker), ("old", Base::Old), ("release", Base::Other)];
        let queueings =
            [("in", Queueing::In), ("ejected", Queueing::Ejected), ("taken", Queueing::TakenOut)];
        let mergeabilities = [
            ("computing", Mergeability::Computing),
            ("dirty", Mergeability::Conflict),
            ("blocked", Mergeability::Blocked),
        ];
        let statuses = [("closed", PullStatus::Closed), ("merged", PullStatus::Merged)];
        let earlier = earlier.parse().ok().map(|state| ForgeReport {
            number: 7,
            state,
            failed: Vec::from_iter(has("was-red").then(|| "test".into())),
            passed: Vec::new(),
            reviews: Vec::new(),
        });
        report(&Facts {
            number: 7,
            status: pick(has, PullStatus::Open, &statuses),
            base: pick(has, Base::Target, &bases),
            head: pick(has, Head::Submitted, &[("lags", Head::Earlier), ("moved", Head::Other)]),
            mergeability: pick(has, Mergeability::Ready, &mergeabilities),
            queueing: pick(has, Queueing::Out, &queueings),
            checks: &checks(""),
            base_checks: &checks("base-"),
            reviews: Vec::new(),
            earlier: earlier.as_ref(),
        })
    }

    #[test]
    fn the_first_thing_in_the_way_is_the_state() {
        for (earlier, words, expected) in [
            ("", "green", "ready"),
            ("", "busy", "checking"),
            ("", "off blocked", "stopped"),
            ("", "red closed", "closed"),
            ("", "green release", "other-base"),
            ("", "red lags", "earlier-head"),
            ("", "red moved", "other-head"),
            ("", "green stacked", "stacked"),
            ("", "red stacked", "failed"),
            ("", "red old", "old-base"),
            ("", "busy dirty", "conflict"),
            ("", "red base-green", "failed"),
            ("", "red base-busy", "failed"),
            ("", "red base-red", "red-base"),
            ("red-base", "red base-busy", "red-base"),
            ("red-base", "red", "red-base"),
            ("red-base", "red base-green", "behind"),
            ("behind", "was-red red base-green", "behind"),
            ("behind", "red base-green", "failed"),
            ("", "skipped", "ready"),
            ("failed", "green", "ready"),
            ("ready", "green in", "queued"),
            ("queued", "green ejected", "ejected"),
            ("ejected", "green ejected", "ejected"),
            ("queued", "green taken", "taken-out"),
            ("checking", "green ejected", "ready"),
            ("needs-review", "green computing", "needs-review"),
            ("failed", "green computing", "checking"),
        ] {
            assert_eq!(report_of(earlier, words).state.as_str(), expected, "{earlier}: {words}");
        }
    }

    #[test]
    fn only_checks_that_ran_at_this_head_prove_anything() {
        assert_eq!(report_of("", "green").passed, ["test"]);
        for words in ["green lags", "skipped", "green computing"] {
            assert!(report_of("", words).passed.is_empty(), "{words}");
        }
    }

    #[test]
    fn a_merge_over_a_red_check_is_noted_unless_the_base_was_at_fault() {
        assert_eq!(report_of("", "red merged").failed, ["test"]);
        assert_eq!(report_of("merged", "was-red red merged").failed, ["test"]);
        for earlier in ["red-base", "merged"] {
            assert!(report_of(earlier, "red merged").failed.is_empty(), "{earlier}");
        }
    }

    #[test]
    fn a_report_takes_the_place_of_the_last() {
        for (story, sent_back, tries, reviewed) in [
            ("forge failed", true, 1, "no"),
            ("forge failed, forge failed", true, 1, "no"),
            ("forge failed, forge ready", false, 1, "no"),
            ("forge failed, submit 2", false, 1, "no"),
            ("forge ejected", true, 1, "no"),
            ("forge red-base", false, 0, "no"),
            ("forge failed, forge red-base", false, 0, "no"),
            ("forge-pass", false, 0, "passed"),
            ("forge-pass, submit 1", false, 0, "passed"),
            ("forge-pass, submit 2", false, 0, "no"),
            ("forge-pass, forge ready", false, 0, "no"),
            ("forge-fail", true, 1, "failed"),
            ("forge-fail, submit 2", false, 1, "awaited"),
            ("forge-fail, submit 2, forge-pass", false, 1, "passed"),
            ("forge-fail, submit 2, forge ready", false, 1, "no"),
            ("fail ben, forge-pass, forge ready", true, 1, "failed"),
        ] {
            let card = card(&format!("start, submit 1, {story}"));
            let found = match review::of_submission(&card) {
                Reviewed::No => "no",
                Reviewed::Passed(_) => "passed",
                Reviewed::Failed(_) => "failed",
                Reviewed::Awaited(_) => "awaited",
            };
            let found = (is_sent_back(&card), card.tries, found);
            assert_eq!(found, (sent_back, tries, reviewed), "{story}");
        }
    }
}
