//! Claims between clones whose clocks disagree.

use std::fs;

use rstest::rstest;
use snapbox::str;

use crate::spine::steps::{shared_card, tip, titles};
use crate::support::{Repo, Team, team};

const HOUR: i64 = 3600;
const YEAR: i64 = 365 * 24 * HOUR;

/// The same clone, with its clock this many seconds ahead.
fn skewed(clone: &Repo, skew: i64) -> Repo {
    let mut clone = clone.clone();
    clone.skew = skew;
    clone
}

/// Has ben, by a clock that is `skew` ahead, start a card on a branch. He has no hooks.
fn started(team: &Team, skew: i64) -> (String, Repo) {
    let id = shared_card(team);
    let ben = skewed(&team.ben, skew);
    ben.board("hooks uninstall").ok();
    ben.git("switch -qc work");
    ben.board(&format!("start {id}")).ok();
    (id, ben)
}

#[track_caller]
fn assert_held(reader: &Repo, id: &str) {
    assert!(titles(reader, "ready").is_empty());
    assert_eq!(reader.state(id), "started");
    assert_eq!(reader.refusal("start --next"), "nothing_ready");
    assert_eq!(reader.refusal(&format!("start {id}")), "claimed");
}

#[track_caller]
fn assert_free(reader: &Repo, id: &str) {
    assert_eq!(titles(reader, "ready"), ["Shared"]);
    assert_eq!(titles(reader, "list --state open"), ["Shared"]);
    assert_eq!(reader.state(id), "open");
    assert_eq!(reader.json("start --next")["card"]["tries"], 1);
}

fn delete_index(clone: &Repo) {
    for file in fs::read_dir(clone.path.join(".git/board/main")).unwrap().flatten() {
        if file.file_name().to_string_lossy().starts_with("index-") {
            fs::remove_file(file.path()).unwrap();
        }
    }
}

#[rstest]
fn a_claim_from_the_future_lasts_one_lease(
    team: Team,
    #[values(2 * HOUR, 24 * HOUR, YEAR)] skew: i64,
    #[values(false, true)] loses_index: bool,
) {
    let (id, ben) = started(&team, skew);
    ben.commit("work", "at once");
    ben.git("push -q origin work");
    team.ana.git("fetch -q");
    team.ana.board("sync").ok();
    team.ana.world.wait(3 * HOUR);
    assert_held(&team.ana, &id);
    team.ana.world.wait(3 * HOUR / 2);
    if loses_index {
        delete_index(&team.ana);
    }
    assert_free(&team.ana, &id);
    ben.board("sync").ok();
    assert_eq!(ben.card(&id)["claim"]["actor"], "ana");
    team.ana.board("ready").ok();
    assert!(!team.ana.path.join(".git/board/main/sightings").exists());
}

#[rstest]
fn doctor_names_a_claim_from_the_future(team: Team) {
    let (id, _) = started(&team, YEAR + HOUR);
    team.ana.board("sync").ok();
    let checks = team.ana.json("doctor")["checks"].take();
    let claims = checks.as_array().unwrap().iter().find(|check| check["name"] == "claims").unwrap();
    assert_eq!(claims["status"], "warn");
    snapbox::assert_data_eq!(
        claims["message"].as_str().unwrap().replace(&id, "ID"),
        str!["none is expired; 1 dated in the future: ID (ben, 365d ahead)"]
    );
}

/// Either clock may be the wrong one.
#[rstest]
fn a_live_holder_keeps_its_card_and_a_dead_one_loses_it(
    team: Team,
    #[values((YEAR, 0), (0, -YEAR), (0, -6 * HOUR))] skews: (i64, i64),
    #[values("note", "commit")] sign: &str,
) {
    let (id, ben) = started(&team, skews.0);
    let ana = skewed(&team.ana, skews.1);
    ana.board("sync").ok();
    for n in 0..3 {
        ana.world.wait(3 * HOUR);
        if sign == "note" {
            ben.board("note Alive").ok();
            ben.board("sync").ok();
        } else {
            ben.commit("work", n.to_string());
            ben.git("push -q origin work");
        }
        ana.git("fetch -q");
        assert_held(&ana, &id);
    }
    ana.world.wait(3 * HOUR);
    assert_held(&ana, &id);
    // A reader that may be behind counts again once its clock reaches the dates of others.
    ana.world.wait(if skews.1 == -6 * HOUR { 8 * HOUR } else { 2 * HOUR });
    assert_free(&ana, &id);
}

#[rstest]
fn a_reader_that_is_behind_writes_nothing_and_takes_nothing_once_it_is_set_right(
    team: Team,
    #[values(-2 * HOUR, -YEAR)] skew: i64,
) {
    let (id, _) = started(&team, 0);
    let behind = skewed(&team.ana, skew);
    behind.board("sync").ok();
    assert_held(&behind, &id);
    assert_eq!(tip(&behind), tip(&team.remote));
    team.ana.world.wait(3 * HOUR);
    assert_held(&team.ana, &id);
    team.ana.world.wait(2 * HOUR);
    assert_free(&team.ana, &id);
}

#[rstest]
fn a_commit_from_the_future_counts_from_its_fetch(team: Team) {
    let (id, ben) = started(&team, 0);
    team.ana.world.wait(2 * HOUR);
    skewed(&ben, YEAR).commit("work", "dated wrongly");
    ben.git("push -q origin work");
    team.ana.git("fetch -q");
    team.ana.world.wait(3 * HOUR);
    assert_held(&team.ana, &id);
    assert_eq!(tip(&team.ana), tip(&team.remote));
    team.ana.world.wait(2 * HOUR);
    assert_free(&team.ana, &id);
}

#[rstest]
fn a_holder_whose_clock_is_set_right_replaces_its_date(team: Team) {
    let (id, _) = started(&team, YEAR);
    team.ana.board("sync").ok();
    team.ben.world.wait(HOUR);
    team.ben.board("add Aside --defer 1000d").ok();
    team.ben.board("sync").ok();
    team.ana.board("sync").ok();
    team.ana.world.wait(7 * HOUR / 2);
    assert_held(&team.ana, &id);
    assert!(team.ana.card(&id)["claim"]["sighting"].is_null());
}
