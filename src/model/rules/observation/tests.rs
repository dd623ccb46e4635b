//! The table of cases. Each row is a card's story, some words that give the facts, and the outcome.

use super::*;
use crate::model::rules::confirmation::{self, Policies};
use crate::model::rules::examples::{START, card, policy, print, runs, sha};
use crate::model::{Doubt, Landing, Method, Presence, Pull, PullStatus, State};

/// What history says, by the first of `words`. A card's prior observation names commit `c`.
fn found(word: &str) -> Landing {
    let landed = |commit| Landing::by(Presence::Landed, Method::Squash, sha(commit));
    match word {
        "found" => landed('c'),
        "found-elsewhere" => landed('a'),
        "outlived" => Landing { removed_by: Some(sha('f')), ..landed('c') },
        "outlived-by-prior" => Landing { removed_by: Some(sha('c')), ..landed('a') },
        "undone" => Landing::by(Presence::Reverted, Method::Revert, sha('f')),
        "absent" => Landing::new(Presence::Absent),
        "partial" => Landing::new(Presence::Partial),
        "dropped" => Landing { dropped_by: Some(sha('f')), ..Landing::new(Presence::Absent) },
        "alike" => Landing { likely: Some(sha('f')), ..Landing::new(Presence::Absent) },
        "unfetched" => Landing::unknown(Doubt::MissingCommits, "", ""),
        "cut" => Landing::shallow(),
        _ => panic!("history cannot say {word}"),
    }
}

/// The outcome in words. Unless `words` say otherwise, the clone is whole and up to date, the policy
/// asks for nothing, and the forge is not asked.
fn outcome(story: &str, words: &str) -> String {
    let has = |word: &str| words.split(' ').any(|given| given == word);
    let mut card = card(story);
    if let Some(observed) = card.deliveries.last_mut().and_then(|last| last.observation.as_mut()) {
        for method in [Method::Rewrite, Method::Forge, Method::Unknown] {
            if has(&format!("by-{method}")) {
                observed.seen.method = method;
                observed.seen.merged_head = (method == Method::Forge).then(|| sha('b'));
            }
        }
        observed.seen.declared = has("by-format-2").then_some(false);
    }
    let policy = &policy(&format!(
        "review.required = {}\naudit.confirm-landed = {}\naudit.prove-final-head = {}",
        has("required"),
        has("confirm-landed"),
        has("final-head")
    ));
    let subject = match card.submission() {
        _ if has("attempt") => Subject::EarlierAttempt,
        Some(submission) => Subject::Submission(submission),
        None => Subject::Unsubmitted { change: print(1), is_on_own_branch: !has("on-trunk") },
    };
    let prior = card.observation().map(|observed| Prior {
        seen: observed.seen.clone(),
        commit_is_on_trunk: !has("gone") && !has("stale"),
        saw_commit_go: has("gone"),
        has_seen_its_trunk: !has("stale"),
        is_fresh: false,
        was_last_missing: has("was-missing"),
        landing_precedes_it: has("earlier"),
        has_every_object: has("whole"),
        later_drop: has("later-drop").then(|| found("undone")),
        is_in_question: has("flagged"),
    });
    let request = |status| {
        ForgeAnswer::Pull(Box::new(PullFacts {
            pull: Pull { number: 7, status, opened: START },
            other_base: has("other-base").then(|| "release".into()),
            head: if has("amended") { sha('b') } else { card.submission().unwrap().head.clone() },
            holds_submission: !has("other-head"),
            merge_commit: Some(sha(if has("other-merge") { 'a' } else { 'c' })),
            merge_found: (!has("merge-unfetched"))
                .then(|| found(if has("merge-undone") { "undone" } else { "found" })),
        }))
    };
    let forge = match () {
        () if has("merged") => Some(request(PullStatus::Merged)),
        () if has("open") => Some(request(PullStatus::Open)),
        () if has("no-pull") => Some(ForgeAnswer::NoPull),
        () if has("silent") => Some(ForgeAnswer::Silent(Landing::unknown(Doubt::Forge, "", ""))),
        () => None,
    };
    let policies = Policies { at_start: policy, before_landing: policy, when_observed: policy };
    let confirmation = confirmation::Facts {
        policies: (!has("unreadable")).then_some(policies),
        paths: &[],
        runs: &runs(policy, ""),
        tree_holds_work: true,
        is_confirmed: card.state == State::Done,
    };
    let facts = Facts {
        card: &card,
        subject,
        now: START,
        found: &found(words.split(' ').next().unwrap()),
        stand_in: card.observation().map(|observed| &observed.seen).filter(|_| has("by-forge")),
        prior: prior.as_ref(),
        forge: forge.as_ref(),
        confirmation: (!has("no-facts")).then_some(confirmation),
        later_commits_landed: has("with-later"),
        rests_on_unlanded: has("stacked"),
        predates_card: has("old"),
        likely_base: None,
        is_verifying: has("verify"),
        is_shallow: has("shallow"),
    };
    assert!(forge.is_none() || is_open_to_forge(&facts), "the forge would not be asked");
    match decide(&facts).outcome {
        Outcome::Nothing => "nothing".into(),
        Outcome::Observe(NewObservation { state, by, lack }) => {
            let lack = lack.map(|lack| format!(", lacks {}", lack.word())).unwrap_or_default();
            let outlived = if by.removed_by.is_some() { ", outlived" } else { "" };
            format!("{state} by {}{lack}{outlived}", by.method)
        }
        Outcome::SubmitAndConfirm(..) => "submit and confirm".into(),
        Outcome::Reinstate(_) => "reinstate".into(),
        Outcome::TellHolder(_) => "tell the holder".into(),
        Outcome::Close(_) => "close".into(),
        Outcome::KeepFlag => "keep the flag".into(),
        Outcome::Flag(kind, _) => format!("flag {kind}"),
    }
}

#[track_caller]
fn check(story: &str, cases: &[(&str, &str)]) {
    for (words, expected) in cases {
        assert_eq!(outcome(story, words), *expected, "{story}; {words}");
    }
}

#[test]
fn a_submission() {
    check(
        "start, submit",
        &[
            ("found", "done by squash"),
            ("outlived", "done by squash, outlived"),
            ("found required", "landed by squash, lacks review"),
            ("found unreadable", "landed by squash, lacks policy"),
            ("found no-facts", "flag cannot_tell"),
            ("found old", "close"),
            ("found with-later", "done by squash"),
            ("found with-later required", "nothing"),
            ("undone", "reverted by revert"),
            ("absent", "nothing"),
            ("partial", "flag partial"),
            ("partial stacked", "nothing"),
            ("dropped", "flag discarded"),
            ("alike", "flag edited"),
            ("unfetched", "flag cannot_tell"),
            ("cut", "flag cannot_tell"),
        ],
    );
    check("start, unproven", &[("found", "landed by squash, lacks proof")]);
    check("start, submit, fail ben, submit", &[("found", "landed by squash, lacks review")]);
}

#[test]
fn unsubmitted_work() {
    check(
        "start, progress",
        &[
            ("found", "landed by squash, lacks submission"),
            ("found confirm-landed", "submit and confirm"),
            ("found confirm-landed on-trunk", "landed by squash, lacks submission"),
            ("found confirm-landed required", "landed by squash, lacks submission"),
            ("found confirm-landed unreadable", "landed by squash, lacks policy"),
            ("alike", "flag edited"),
            ("undone", "nothing"),
            ("partial", "nothing"),
        ],
    );
    let failed = "start, submit, fail ben, release, start, progress";
    check(failed, &[("found confirm-landed", "landed by squash, lacks submission")]);
}

#[test]
fn an_earlier_attempt() {
    check(
        "start, submit, release",
        &[("found attempt", "reinstate"), ("alike attempt", "nothing")],
    );
    check("start, submit, hold", &[("found attempt", "reinstate"), ("undone attempt", "nothing")]);
    check("start, submit, release, start", &[("found attempt", "tell the holder")]);
}

#[test]
fn landed_work() {
    check(
        "start, submit, landed",
        &[
            ("found", "done by squash"),
            ("found required", "nothing"),
            ("found unreadable", "nothing"),
            ("found stale", "flag cannot_tell"),
            ("undone", "reverted by revert"),
        ],
    );
}

#[test]
fn confirmed_work() {
    check(
        "start, submit, done",
        &[
            ("found", "nothing"),
            ("found verify", "nothing"),
            ("found required", "flag disputed"),
            ("found unreadable", "nothing"),
            ("found unreadable verify", "flag cannot_tell"),
            ("found no-facts verify", "flag cannot_tell"),
            ("found-elsewhere gone", "done by squash"),
            ("found-elsewhere stale", "nothing"),
            ("outlived", "done by squash, outlived"),
            ("undone", "reverted by revert"),
            ("undone stale", "flag cannot_tell"),
            ("absent", "flag disputed"),
            ("alike", "flag disputed"),
            ("absent stale", "flag cannot_tell"),
            ("absent gone", "reverted by rewrite"),
            ("absent later-drop", "reverted by revert"),
            ("absent by-unknown verify", "flag cannot_tell"),
            ("cut", "nothing"),
            ("cut gone", "nothing"),
            ("cut verify", "flag cannot_tell"),
            ("unfetched shallow verify", "flag cannot_tell"),
        ],
    );
    check("start, submit, done, fail ben", &[("found", "flag disputed")]);
    check("start, submit, old-fail ben, submit, done", &[("found", "flag disputed")]);
    check("start, submit, old-fail ben, submit, pass cy, done", &[("found", "nothing")]);
    check("start, submit, old-fail ben, submit 2, done", &[("found", "nothing")]);
}

#[test]
fn reverted_work() {
    check(
        "start, submit, done, reverted",
        &[
            ("undone", "nothing"),
            ("absent", "nothing"),
            ("found-elsewhere", "done by squash"),
            ("found-elsewhere required", "landed by squash, lacks review"),
            ("found-elsewhere stale", "flag cannot_tell"),
            ("found-elsewhere earlier", "nothing"),
            ("found-elsewhere earlier whole by-format-2", "done by squash"),
            ("outlived-by-prior earlier", "done by squash, outlived"),
            ("outlived-by-prior earlier by-format-2", "nothing"),
            ("found by-rewrite", "flag cannot_tell"),
            ("found by-rewrite was-missing", "done by squash"),
        ],
    );
}

#[test]
fn the_forge_settles_what_history_leaves_open() {
    check(
        "start, submit",
        &[
            ("unfetched merged", "done by forge"),
            ("alike merged amended", "done by amended"),
            ("absent merged required", "landed by forge, lacks review"),
            ("absent merged unreadable", "landed by forge, lacks policy"),
            ("absent merged amended unreadable", "flag cannot_tell"),
            ("absent merged amended final-head", "flag discarded"),
            ("absent merged other-base", "flag discarded"),
            ("absent merged other-head", "flag discarded"),
            ("absent merged merge-unfetched", "flag cannot_tell"),
            ("absent merged merge-undone", "reverted by revert"),
            ("unfetched open", "nothing"),
            ("partial open", "flag partial"),
            ("unfetched no-pull", "flag cannot_tell"),
            ("absent silent", "flag cannot_tell"),
        ],
    );
}

#[test]
fn a_confirmation_that_rests_on_the_forge() {
    check(
        "start, submit, done",
        &[
            ("found by-forge", "nothing"),
            ("found by-forge flagged", "keep the flag"),
            ("found by-forge verify", "flag cannot_tell"),
            ("found by-forge verify merged", "nothing"),
            ("found by-forge verify merged other-merge", "flag disputed"),
            ("found by-forge verify open", "flag disputed"),
            ("found by-forge verify no-pull", "flag disputed"),
            ("found by-forge verify silent", "flag cannot_tell"),
        ],
    );
    check("start, submit, landed, pass ben", &[("found by-forge required", "done by forge")]);
}
