//! Our own parsers, on mangled copies of good input. `ROUNDS` in the environment runs more.

use camino::Utf8Path;
use fastrand::Rng;
use git_board::agent::Name;
use git_board::agent::payload::HookCall;
use git_board::error::Code;
use git_board::exchange::{self, Input};
use git_board::guard::command;
use git_board::model::policy::Policy;
use git_board::model::rules::{next, readiness};
use git_board::model::secrets::{Masker, TextKind};
use git_board::model::{Card, State, fold, junit, limits, message, plan};
use rstest::rstest;
use serde_json::json;

use crate::exchange::formats::{TASK, beads};
use crate::support::{Repo, World, repo, world};

const SPLICES: [&str; 23] = [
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
    "{\u{e0100}",
    "\u{feff}",
    "\0",
    "    ",
];

/// Calls `check` on many copies of `good`, each with a few cuts, repeats and splices.
///
/// `check` says whether the parser accepted the text and found something in it. It must accept `good`
/// and one copy in fifty, so that a parser that refuses everything cannot pass.
#[track_caller]
fn mangle(good: &str, mut check: impl FnMut(&str) -> bool) {
    assert!(check(good), "the good input was not accepted");
    let mut accepted = 0;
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
        accepted += u64::from(checked.unwrap_or_else(|_| panic!("round {round}: {text:?}")));
    }
    assert!(accepted >= rounds / 50, "only {accepted} of {rounds} copies were accepted");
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
            let before = card.clone();
            if fold::apply(&mut card, &event).is_err() {
                // A refused event changes nothing, except that a submission is kept as stranded.
                let unstranded = |card: Card| Card { stranded: Vec::new(), ..card };
                assert_eq!(card.clone().map(unstranded), before.map(unstranded));
            }
        }
        let stored = serde_json::to_string(&card).unwrap();
        let read: Option<Card> = serde_json::from_str(&stored).unwrap();
        assert_eq!(
            read.map(|card| (next::recorded_concern(&card), readiness::ready_alone_from(&card))),
            card.as_ref()
                .map(|card| (next::recorded_concern(card), readiness::ready_alone_from(card)))
        );
        card.is_some_and(|card| card.state == State::Done)
    });
}

#[test]
fn a_mangled_policy_is_read_or_refused_with_its_line() {
    let good = "[gates.test]\nrun = 'cargo test'\npaths = ['src/**/*.{rs,md}']\ntimeout = '10m'\nreport = 'out/*.xml'\n\
                metrics.time = { better = 'lower', tolerance = '5%' }\n[checks.scope]\nmode = 'block'\n[review]\nrequired = true\n";
    mangle(good, |text| {
        let Err(error) = Policy::parse(text.as_bytes(), "policy") else { return true };
        assert!(error.code == Code::Policy && error.message.starts_with("policy"), "{error}");
        false
    });
}

#[test]
fn a_mangled_plan_has_sound_links_or_names_a_line() {
    let good = "# Billing\n\n## Schema (scope: db/**)\n\n1. [x] Add the table (id: table)\n   Some text\n2. [ ] Fill it\n   - [ ] Old rows (priority: 1)\n\n\
                API\n---\nAfter: Schema\n\n> - [ ] List invoices (after: table)\n\n```\n- [ ] not a box\n```\n";
    assert_eq!(plan::parse(good, &[]).unwrap().items.len(), 6);
    mangle(good, |text| match plan::parse(text, &[]) {
        Ok(plan::Plan { items, .. }) => {
            for (n, item) in items.iter().enumerate() {
                assert!(
                    item.parent < Some(n) && item.after.iter().all(|&other| other < items.len())
                );
            }
            !items.is_empty()
        }
        Err((line, _)) => {
            assert!((1..=1 + text.matches(['\n', '\r']).count()).contains(&line));
            false
        }
    });
}

#[test]
fn a_mangled_report_keeps_its_results_when_stored() {
    let good = "<testsuites><testsuite><testcase classname='a' name='b c'/><testcase name='d'><failure/></testcase></testsuite></testsuites>";
    mangle(good, |xml| {
        let mut results = junit::Results::default();
        if results.read(xml, &Masker::default()).is_err() {
            return false;
        }
        assert_eq!(junit::Results::from_text(&results.to_text()).tally(), results.tally());
        results.tally().passed == 1 && results.tally().failed == 1
    });
}

#[test]
fn a_known_value_never_survives_masking() {
    let masker = Masker::new(TextKind::Output, [("TOKEN".to_owned(), "swordfish-12".to_owned())]);
    mangle(
        "log in with swordfish-12 at https://ana:swordfish-12@host/?token=abcdefgh 한글",
        |text| {
            let masked = masker.mask_str(text);
            assert!(!masked.contains("swordfish-12"));
            masked.starts_with("log in with [redacted] at")
        },
    );
}

#[test]
fn masking_mangled_settings_keeps_the_text_whole() {
    let masker = Masker::new(TextKind::Output, []);
    let good = "\x1b[1m\"é_password\"\x1b[0m: Some(\\\"한\\\\글\\\") Pwd={a;é}; ?token=ab1é2c&x=1 curl -u é:é";
    mangle(good, |text| {
        let masked = masker.mask(text.as_bytes()).unwrap_or_default();
        assert!(str::from_utf8(&masked).is_ok(), "a character was cut in {text:?}");
        !masked.contains(&0xed)
    });
}

#[rstest]
#[case("MultiEdit", json!({"file_path": "a.rs", "edits": [{"old_string": "a", "new_string": "b"}]}))]
#[case("apply_patch", json!({"command": "*** Begin Patch\n*** Update File: a\n*** Move to: b\n@@\n c\n-d\n+e\n*** Add File: f\n+g\n*** End Patch"}))]
#[case("Bash", json!({"command": ["sh", "-c", "apply_patch <<E\n*** Begin Patch\n*** Delete File: a\nE"]}))]
fn a_mangled_payload_invents_no_write_or_is_refused(
    #[case] tool: &str,
    #[case] input: serde_json::Value,
) {
    let good = json!({"hook_event_name": "PreToolUse", "tool_name": tool, "tool_input": input});
    let writes =
        |text: &str| HookCall::parse(Name::Codex, text.as_bytes()).map(|call| call.act.writes);
    mangle(&good.to_string(), |text| match writes(text) {
        Ok(writes) => {
            assert!(writes.len() <= text.matches(": ").count().max(1));
            !writes.is_empty()
        }
        Err(error) => {
            assert_eq!(error.code, Code::InvalidInput);
            false
        }
    });
}

#[test]
fn a_mangled_command_hides_no_denied_one_before_it() {
    let policy = b"[[checks.command.deny]]\nrun = 'rm -rf'\ninstead = 'Ask.'";
    let rules = Policy::parse(policy, "policy").unwrap().checks.command;
    let good = "for n in {1..3}; do env A=$n sh -c \"b $(c `d`)\"; done; cat <<'E' | e >f\ng\nE";
    mangle(good, |line| {
        let line =
            format!("rm -rf a; sh -c {}", shlex::try_quote(&line.replace('\0', "")).unwrap());
        assert_eq!(command::check(&rules, &line).findings.len(), 1);
        true
    });
}

/// Each record fits a card or is named as broken, unless the whole input is refused.
/// Returns whether there were records, and none was broken.
fn assert_sound(read: git_board::error::Result<Input>) -> bool {
    let input = match read {
        Ok(input) => input,
        Err(error) => {
            assert!(error.code == Code::InvalidInput && error.hint.is_some(), "{error}");
            return false;
        }
    };
    for item in &input.items {
        assert!(!item.key.is_empty() && (1..=limits::TITLE).contains(&item.draft.title.len()));
        assert!(item.comments.iter().all(|comment| !comment.text.is_empty()));
    }
    assert!(
        input.broken.iter().all(|record| !record.place.is_empty() && !record.problem.is_empty())
    );
    input.broken.is_empty() && input.items.len() + input.lines.len() > 0
}

#[rstest]
#[case::beads("in", beads().iter().map(|record| format!("{record}\n")).collect())]
#[case::github("in", json!([{"number": 7, "title": "A", "state": "CLOSED", "createdAt": "2026/03/01 09:00", "labels": {"nodes": [{"name": "b"}]}, "comments": [{"body": "C"}], "parent": {"number": 8}}]).to_string())]
#[case::gitlab("in", json!([{"iid": 7, "title": "A", "due_date": "1 March 2026", "assignees": [{"username": "b"}]}]).to_string())]
#[case::backlog("tasks/a - b.md", TASK.into())]
fn a_mangled_import_is_sound_or_refused(world: World, #[case] file: &str, #[case] good: String) {
    let folder = world.at("source");
    let read = |text: &str| {
        folder.write(file, text);
        let path = folder.path.join(if file == "in" { file } else { "" });
        exchange::read(Utf8Path::from_path(&path).unwrap(), None)
    };
    assert!(read(&good).is_ok_and(|input| input.broken.is_empty() && !input.items.is_empty()));
    mangle(&good, |text| assert_sound(read(text)));
}

#[rstest]
fn a_mangled_export_gives_only_events(repo: Repo) {
    repo.board("start --new Fix").ok();
    repo.board("run -- git --version").ok();
    mangle(&repo.board("export").ok().stdout, |text| {
        repo.write("in", text);
        let read = exchange::read(Utf8Path::from_path(&repo.path.join("in")).unwrap(), None);
        let mut lines = read.iter().flat_map(|input| &input.lines);
        assert!(lines.all(|line| message::decode(line.text.as_bytes()).is_ok()));
        assert_sound(read)
    });
}
