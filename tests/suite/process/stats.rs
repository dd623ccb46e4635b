//! The scorecard, against figures worked out here.

use std::collections::BTreeMap;

use jiff::Timestamp;
use rstest::rstest;
use serde_json::{Value, json};

use crate::spine::steps::{append, event, shared_card, submit};
use crate::support::{Repo, Team, repo, team};

const HOUR: i64 = 3600;

fn second(time: &str) -> i64 {
    time.parse::<Timestamp>().unwrap().as_second()
}

/// The repository, with its clocks stopped at `time`.
fn at(repo: &Repo, time: i64) -> Repo {
    let time = Timestamp::from_second(time).unwrap().to_string();
    repo.with_env("GIT_BOARD_TEST_NOW", &time).with_env("GIT_COMMITTER_DATE", &time)
}

/// Appends `n` events of one kind, with ids from `first` on.
fn repeat(repo: &Repo, card: &str, (first, n): (u32, u32), kind: &str, fields: &str) {
    let lines: Vec<_> = (first..first + n).map(|id| event(kind, card, id, fields)).collect();
    append(repo, lines.join("\n"), "Board-Format: 1");
}

fn busy(buckets: &Value) -> BTreeMap<String, u64> {
    let pair = |one: &Value| (one["label"].as_str().unwrap().into(), one["done"].as_u64().unwrap());
    buckets.as_array().unwrap().iter().map(pair).filter(|(_, done)| *done > 0).collect()
}

#[rstest]
fn landings_count_at_their_own_time_in_any_zone(repo: Repo) {
    // New York's clocks go forward at 07:00 UTC on the 14th.
    let landings = [
        "2027-03-13T04:30:00Z",
        "2027-03-14T04:59:59Z",
        "2027-03-14T06:30:00Z",
        "2027-03-14T07:10:00Z",
        "2027-03-14T18:45:00Z",
        "2027-03-15T04:00:00Z",
    ]
    .map(second);
    let (created, change) = (second("2027-03-12T00:00:00Z"), second("2027-03-14T07:00:00Z"));
    let (claimed, submitted) = (created + HOUR, created + 3 * HOUR);
    repo.board("hooks uninstall").ok();
    for n in 0..landings.len() {
        let worker = repo.actor(["ana", "ben", "ben"][n % 3]);
        let id = at(&repo, created).id(&format!("add Card --label {}", ["api", "ui"][n % 2]));
        repo.git(&format!("switch -qc work-{n} main"));
        at(&worker, claimed).board(&format!("start {id}")).ok();
        at(&worker, claimed + 60).commit(&format!("{n}.txt"), n.to_string());
        at(&worker, submitted).board(&format!("done {id}")).ok();
        // Enough events that the landings' beginnings lie in stored batches.
        repeat(&repo, &id, (n as u32 * 100, 50), "note", r#""text":"Filler""#);
    }
    assert_eq!(at(&repo, submitted).json("stats")["submissions"], 6);
    repo.git("switch -q main");
    for (n, &time) in landings.iter().enumerate() {
        at(&repo, time).git(&format!("merge -q --no-ff work-{n}"));
    }

    // The first audit comes days later, and is no burst.
    let later = at(&repo, second("2027-03-20T12:00:00Z"));
    let idle = later.json("stats");
    assert_eq!(later.json("")["counts"]["done"], 6);
    assert_eq!(
        json!([idle["done"], idle["per_hour"], idle["forced_share"]]),
        json!([0, 0.0, null])
    );
    assert_eq!(idle["lead_time"], json!({"count": 0, "median": null, "p90": null}));

    let zones = [
        ("UTC0", 0, 0),
        ("IST-5:30", 19_800, 19_800),
        ("EST5EDT,M3.2.0,M11.1.0", -5 * HOUR, -4 * HOUR),
    ];
    for (zone, before, after) in zones {
        let from = second("2027-03-13T00:00:00Z") - before;
        let to = second("2027-03-16T00:00:00Z") - after - 1;
        let inside: Vec<_> =
            landings.into_iter().filter(|time| (from..=to).contains(time)).collect();
        let by_wall_clock = |format: &str| {
            let mut counts = BTreeMap::new();
            for &time in &inside {
                let wall = time + if time < change { before } else { after };
                let label = Timestamp::from_second(wall).unwrap().strftime(format).to_string();
                *counts.entry(label).or_insert(0) += 1;
            }
            counts
        };
        let since = |start: i64| {
            let (n, middle) = (inside.len(), inside[(inside.len() - 1) / 2]);
            json!({"count": n, "median": middle - start, "p90": inside[n - 1] - start})
        };
        let stats = later.with_env("TZ", zone).json("stats --since 2027-03-13 --until 2027-03-15");
        assert_eq!(stats["window"]["seconds"], to - from, "{zone}");
        assert_eq!(stats["done"], inside.len(), "{zone}");
        let rate = (inside.len() as i64 * HOUR) as f64 / (to - from) as f64;
        assert!((stats["per_hour"].as_f64().unwrap() - rate).abs() < 1e-9, "{zone}");
        assert_eq!(busy(&stats["days"]), by_wall_clock("%F"), "{zone}");
        assert_eq!(busy(&stats["hours"]), by_wall_clock("%F %H:00"), "{zone}");
        assert_eq!(stats["hours"].as_array().unwrap().len() as i64, (to + 1 - from) / HOUR);
        let spreads = [&stats["lead_time"], &stats["work_time"], &stats["wait"]].map(Value::clone);
        assert_eq!(spreads, [created, claimed, submitted].map(since), "{zone}");
    }
    for (by, expected) in
        [("actor", json!([["ben", 4], ["ana", 2]])), ("label", json!([["api", 3], ["ui", 3]]))]
    {
        let stats = later.json(&format!("stats --since 30d --by {by}"));
        let groups = stats["groups"].as_array().unwrap().iter();
        assert_eq!(
            groups.map(|group| json!([group["name"], group["done"]])).collect::<Value>(),
            expected
        );
    }
}

#[rstest]
fn the_day_that_the_clocks_go_back_has_25_hours(repo: Repo) {
    let repo = at(&repo, second("2027-12-01T00:00:00Z")).with_env("TZ", "EST5EDT,M3.2.0,M11.1.0");
    let stats = repo.json("stats --since 2027-11-07 --until 2027-11-07");
    assert_eq!([&stats["hours"], &stats["days"]].map(|all| all.as_array().unwrap().len()), [25, 1]);
    assert_eq!(repo.refusal("stats --since 2028-01-01"), "invalid_input");
    assert_eq!(repo.refusal("stats --since soon"), "usage");
}

#[rstest]
fn overrides_and_setbacks_are_counted(repo: Repo) {
    repo.commit(".board.toml", "[gates.test]\nrun = 'test -f good.txt'\n");
    for _ in 0..5 {
        repo.board("start --new Hard").ok();
        repo.board("run test").exits(1);
        repo.board("done --force 'It is fine'").ok();
    }
    let id = repo.id("start --new Stuck");
    repo.board("hold Later").ok();
    repo.board(&format!("start {id} --lease 1m")).ok();
    repo.world.wait(120);
    repo.worktree("other").actor("ben").board(&format!("start {id}")).ok();
    submit(&repo, "good");
    repo.git("switch -q main");
    repo.git("merge -q good");
    repo.board("audit").ok();
    repo.git("revert --no-edit HEAD");

    let stats = repo.json("stats");
    let counts = ["done", "forced", "reverts", "tries", "failed_tries", "holds", "gate_failures"];
    assert_eq!(counts.map(|name| stats[name].as_u64().unwrap()), [1, 5, 1, 9, 1, 1, 5]);
    assert_eq!(stats["forced_share"], 5.0 / 6.0);
    assert_eq!(stats["wait"]["count"], 0, "a fast-forward has no time of its own");
    assert_eq!(stats["gates"]["test"], json!({"passed": 1, "failed": 5, "overridden": 5}));
    let kinds = stats["ceremony"].as_array().unwrap().iter().map(|found| found["kind"].clone());
    assert_eq!(kinds.collect::<Value>(), json!(["mostly_forced", "gate_overridden"]));
}

#[rstest]
fn a_check_is_quiet_until_it_raises_a_false_alarm(repo: Repo) {
    let id = submit(&repo, "work");
    let events = repo.json(&format!("log {id}"))["events"].take();
    let submit = events.as_array().unwrap().iter().find(|event| event["kind"] == "submit").unwrap();
    let again = format!(r#""claim":{},"work":{}"#, submit["claim"], submit["work"]);
    repeat(&repo, &id, (0, 1), "finding", r#""check":"scope","text":"Outside""#);
    assert_eq!(repo.json("stats")["ceremony"], json!([]));
    repeat(&repo, &id, (1, 19), "submit", &again);
    assert_eq!(repo.json("stats")["ceremony"][0]["kind"], "check_quiet");
    repeat(&repo, &id, (20, 1), "waive", r#""check":"scope","false_alarm":true,"reason":"No""#);
    let stats = repo.json("stats");
    assert_eq!(stats["checks"]["scope"], json!({"findings": 1, "waived": 0, "false_alarms": 1}));
    assert_eq!(stats["ceremony"], json!([]));
}

#[rstest]
fn figures_follow_a_sync_that_displaces_what_was_counted(team: Team) {
    let (id, Team { ana, ben, .. }) = (shared_card(&team), &team);
    let figures = || {
        let stats = ana.json("stats");
        ["forced", "dropped", "findings"].map(|name| stats[name].as_u64().unwrap())
    };
    ana.board(&format!("done {id} --force Mine")).ok();
    repeat(ana, &id, (0, 200), "finding", r#""check":"scope","text":"Outside""#);
    assert_eq!([figures(), figures()], [[1, 0, 200]; 2]);
    ben.board(&format!("drop {id} Obsolete")).ok();
    ben.board("sync").ok();
    ana.board("sync").ok();
    assert_eq!([figures(), figures()], [[0, 1, 200]; 2]);
}

#[rstest]
fn what_an_import_brings_is_not_counted(repo: Repo) {
    let item = json!({"id": "app-1", "title": "Later", "status": "deferred", "comments": [{"text": "Undated"}]});
    repo.feed("git-board import -", item.to_string().as_bytes()).ok();
    assert_eq!(repo.state("app-1"), "held");
    assert_eq!(repo.json("stats")["holds"], 0);
    let doctor = repo.board("doctor").stdout;
    assert!(doctor.contains("ok    events"), "{doctor}");
}
