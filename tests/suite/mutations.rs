//! Our own parsers, on mangled copies of good input. `ROUNDS` in the environment runs more.

use fastrand::Rng;
use git_board::model::policy::Policy;
use git_board::model::secrets::Masker;
use git_board::model::{Card, fold, junit, message, plan};
use rstest::rstest;

use crate::support::{Repo, repo};

const SPLICES: [&str; 22] = [
    "\n",
    "\r",
    "\"",
    "\\",
    "{",
    "}",
    "[",
    "]",
    "(",
    ")",
    ":",
    "#",
    "- [ ] ",
    "1. ",
    "null",
    "-1",
    "4294967295",
    "9223372036854775807",
    "한",
    "\u{feff}",
    "\0",
    "    ",
];

/// Calls `check` on many copies of `good`, each with a few cuts, repeats and splices.
fn mangle(good: &str, mut check: impl FnMut(&str)) {
    let rounds = std::env::var("ROUNDS").map_or(1500, |rounds| rounds.parse().unwrap());
    for round in 0..rounds {
        let (mut random, mut text) = (Rng::with_seed(round), good.to_owned());
        for _ in 0..random.usize(1..4) {
            let start = text.floor_char_boundary(random.usize(..=text.len()));
            let span = start..text.floor_char_boundary(start + random.usize(..12));
            let new = match random.u8(..3) {
                0 => String::new(),
                1 => text[span.clone()].repeat(2),
                _ => random.choice(SPLICES).unwrap().to_owned(),
            };
            text.replace_range(span, &new);
        }
        let checked = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| check(&text)));
        assert!(checked.is_ok(), "round {round}: {text:?}");
    }
}

#[rstest]
fn a_mangled_log_folds_to_cards_that_can_be_stored(repo: Repo) {
    repo.board("start --new 'Fix login' --due 3d --criterion 'Works' --label bug").ok();
    repo.git("switch -qc fix");
    repo.commit("login", "fixed\n");
    for args in ["edit --priority 1 --size 9", "run -- git --version", "done"] {
        repo.board(args).ok();
    }
    repo.git("branch -f main");
    repo.board("audit").ok();
    mangle(&repo.git("log --reverse --format=%B refs/board/main"), |log| {
        let mut card = None;
        for event in
            message::event_lines(log.as_bytes()).filter_map(|line| message::decode(line).ok())
        {
            assert_eq!(message::decode(message::encode(&event).as_bytes()).unwrap(), event);
            let _ = fold::apply(&mut card, &event);
        }
        let stored = serde_json::to_string(&card).unwrap();
        let read: Option<Card> = serde_json::from_str(&stored).unwrap();
        assert_eq!(
            read.map(|card| (card.concern(), card.available())),
            card.map(|card| (card.concern(), card.available()))
        );
    });
}

#[test]
fn a_mangled_policy_is_read_or_refused_with_its_line() {
    let good = "[gates.test]\nrun = 'cargo test'\npaths = ['src/**/*.{rs,md}']\ntimeout = '10m'\nreport = 'out/*.xml'\n\
                metrics.time = { better = 'lower', tolerance = '5%' }\n[checks.scope]\nmode = 'block'\n[review]\nrequired = true\n";
    Policy::parse(good.as_bytes(), "policy").unwrap();
    mangle(good, |text| {
        if let Err(error) = Policy::parse(text.as_bytes(), "policy") {
            assert!(error.message.starts_with("policy"), "{error}");
        }
    });
}

#[test]
fn a_mangled_plan_has_sound_links_or_names_a_line() {
    let good = "# Billing\n\n## Schema (scope: db/**)\n\n1. [x] Add the table (id: table)\n   Some text\n2. [ ] Fill it\n   - [ ] Old rows (priority: 1)\n\n\
                API\n---\nAfter: Schema\n\n> - [ ] List invoices (after: table)\n\n```\n- [ ] not a box\n```\n";
    assert_eq!(plan::parse(good).unwrap().len(), 6);
    mangle(good, |text| match plan::parse(text) {
        Ok(items) => {
            for (n, item) in items.iter().enumerate() {
                assert!(
                    item.parent < Some(n) && item.after.iter().all(|&other| other < items.len())
                );
            }
        }
        Err((line, _)) => assert!((1..=1 + text.matches(['\n', '\r']).count()).contains(&line)),
    });
}

#[test]
fn a_mangled_report_keeps_its_results_when_stored() {
    let good = "<testsuites><testsuite><testcase classname='a' name='b c'/><testcase name='d'><failure/></testcase></testsuite></testsuites>";
    mangle(good, |xml| {
        let mut results = junit::Results::default();
        if results.read(xml, &Masker::default()).is_ok() {
            assert_eq!(junit::Results::from_text(&results.to_text()).tally(), results.tally());
        }
    });
}

#[test]
fn a_known_value_never_survives_masking() {
    let masker = Masker::new(["swordfish-12".to_owned()]);
    mangle(
        "log in with swordfish-12 at https://ana:swordfish-12@host/?token=abcdefgh 한글",
        |text| {
            assert!(!masker.mask_str(text).contains("swordfish-12"));
        },
    );
}
