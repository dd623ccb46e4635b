//! Whatever does not land is named, has a next owner, and holds up no other card.

use rstest::rstest;

use super::steps::*;
use crate::proof::steps::{runs, script, verdict};
use crate::support::{Repo, Team, repo, team};

#[rstest]
fn a_shared_commit_waits_for_every_card_that_it_finishes(
    repo: Repo,
    #[values("--fail", "")] review: &str,
) {
    adopt(&repo);
    repo.commit(".board.toml", format!("{POLICY}[review]\nrequired = true\n"));
    let b = repo.id("add b");
    let a = submit(&repo, "a");
    done(&repo, &format!("{b} --commit a"));
    let ben = repo.actor("ben");
    ben.board(&format!("review {a} --pass")).ok();
    ben.board(&format!("review {b} {review}")).ok();
    let run = repo.board("land --all").ok();
    assert!(run.stderr.contains(&format!("shares a commit with {b}")), "{run}");
    assert_eq!(repo.refusal(&format!("land {a}")), "verdict");
    assert_eq!(verdict(&repo, &a), "WAIT-PARENT");
    ben.board(&format!("review {b} --pass")).ok();
    repo.board("land --all").ok();
    assert_eq!([repo.state(&a), repo.state(&b)], ["done"; 2]);
}

#[rstest]
fn cards_that_the_server_refuses_go_to_a_person(team: Team) {
    let ana = &team.ana;
    adopt(ana);
    ana.git("push -q");
    let ids = ["no1", "no2", "no3", "c"].map(|name| submit(ana, name));
    let hook = "#!/bin/sh\ntest $1 != refs/heads/main || ! git diff --name-only $2 $3 | grep ^no\n";
    script(&team.remote, "hooks/update", hook);
    let run = ana.board("land --all").exits(1);
    assert!(ids[..3].iter().all(|id| run.stderr.contains(&format!("{id} cannot land"))), "{run}");
    assert_eq!(attention(ana), ["no1 stuck person", "no2 stuck person", "no3 stuck person"]);
    submit(ana, "d");
    let before = runs(ana);
    ana.board("land --all").exits(1);
    assert_eq!((landed(&team.remote), runs(ana)), (vec!["c".into(), "d".into()], before + 3));
    script(&team.remote, "hooks/update", "#!/bin/sh\n");
    ana.board("land --all").ok();
    assert_eq!(attention(ana), [""; 0]);
}

#[rstest]
fn a_file_in_the_way_of_one_card_stops_no_other(repo: Repo) {
    adopt(&repo);
    let [_, b, _] = ["a", "b", "c"].map(|name| submit(&repo, name));
    repo.write("b", "Mine");
    let run = repo.board("land --all").exits(1);
    assert!(run.stderr.contains(&format!("{b} cannot land")), "{run}");
    assert_eq!(landed(&repo), ["a", "c"]);
    assert_eq!(attention(&repo), ["b stuck person"]);
}

#[rstest]
fn nor_does_a_card_that_cannot_be_checked_out(repo: Repo) {
    adopt(&repo);
    repo.git("config filter.picky.smudge 'grep -v work'");
    repo.git("config filter.picky.clean cat");
    repo.git("config filter.picky.required true");
    repo.commit(".gitattributes", "odd filter=picky\n");
    submit(&repo, "odd");
    submit(&repo, "a");
    repo.board("land --all").exits(1);
    assert_eq!(landed(&repo)[1..], ["a"]);
    assert_eq!(attention(&repo), ["odd sent_back holder"]);
}

#[rstest]
fn a_message_may_be_longer_than_an_argument(repo: Repo) {
    adopt(&repo);
    repo.git("switch -qc long");
    let id = repo.id("start --new long");
    repo.write("../message", format!("Work\n\nNote: {}\n", "long ".repeat(40_000)));
    repo.write("file", "");
    repo.git("add file");
    repo.git("commit -qF ../message");
    done(&repo, &id);
    repo.board("land --squash").ok();
    assert!(repo.git("log -1 --format=%B main").len() > 200_000);
}

#[rstest]
fn each_error_names_its_card_and_with_wait_once(team: Team) {
    let Team { ana, ben, .. } = &team;
    adopt(ana);
    ana.git("push -q origin main main:rel");
    let [unpushed, aimed] = ["a", "b"].map(|name| submit(ana, name));
    ana.board(&format!("edit {aimed} --target rel")).ok();
    ana.board("sync").ok();
    ana.git("push -q origin :rel");
    ben.board("init").ok();
    let run = ben.board("land --all --wait 1s").exits(1);
    for text in
        [format!("Left: {unpushed} cannot land"), format!("{aimed} cannot land: the card's target")]
    {
        assert_eq!(run.stderr.matches(&text).count(), 1, "{run}");
    }
}

#[rstest]
fn with_wait_an_unreachable_remote_is_asked_seldom_and_fails_the_command(team: Team) {
    adopt(&team.ana);
    team.ana.git("push -q");
    submit(&team.ana, "a");
    team.ana.world.at("").run("mv remote.git away.git").ok();
    let run = team.ana.board("land --all --wait 2s").exits(1);
    assert_eq!(run.stderr.matches("error: cannot reach").count(), 1, "{run}");
}

#[rstest]
fn a_red_target_is_shown(repo: Repo) {
    adopt(&repo);
    let id = submit(&repo, "fix");
    repo.git("switch -qc release");
    repo.commit("broken", "");
    repo.git("switch -q main");
    repo.board(&format!("edit {id} --target release")).ok();
    repo.board("land --all").exits(1);
    assert!(repo.board("").ok().stdout.contains("release is red: gate test fails"));
    assert!(repo.json("")["red_trunk"].is_null());
}

#[rstest]
fn work_on_top_of_an_abandoned_card_is_sent_back(
    repo: Repo,
    #[values(false, true)] is_dropped: bool,
) {
    adopt(&repo);
    let lower = submit(&repo, "lower");
    repo.git("switch -qc upper lower");
    let upper = repo.id("start --new upper");
    repo.commit("upper", "");
    done(&repo, &upper);
    if is_dropped {
        repo.board(&format!("drop {lower} Needless")).ok();
    } else {
        repo.board(&format!("done {lower} --force Needless")).ok();
        repo.board("land --all").exits(1);
    }
    assert_eq!(attention(&repo), ["upper sent_back holder"]);
    let run = repo.board(&format!("land {upper}")).exits(1);
    assert!(run.stderr.contains(&format!("{lower}, which will not land")), "{run}");
    repo.git("rebase -q --onto main lower");
    done(&repo, &upper);
    repo.board("land --all").ok();
    assert_eq!(landed(&repo), ["upper"]);
}

#[rstest]
fn a_delivery_that_still_waits_is_mentioned(repo: Repo) {
    adopt(&repo);
    repo.git("switch -qc work");
    let id = repo.id("start --new work");
    repo.commit("first", "");
    done(&repo, &format!("{id} --more"));
    repo.commit("second", "");
    done(&repo, &id);
    let run = repo.board(&format!("land {id}")).ok();
    assert_eq!(run.stdout, format!("Landed a delivery of {id} work\n"));
    assert!(run.stderr.contains("Another delivery waits"), "{run}");
    assert_eq!(repo.board(&format!("land {id}")).ok().stdout, format!("Landed {id} work\n"));
}

#[rstest]
fn a_card_that_is_reverted_while_the_queue_runs_has_landed(repo: Repo) {
    adopt(&repo);
    let [a, _] = ["a", "bad"].map(|name| submit(&repo, name));
    let revert = "test ! -e a || git revert --no-edit -m1 HEAD >&2";
    during(&repo, &format!("(cd '{}'; {revert})", repo.path.display()));
    let run = repo.board("land --all").exits(1);
    assert!(run.stdout.contains(&format!("Landed {a}")), "{run}");
    assert!(
        run.stderr.contains("has been reverted since") && !run.stderr.contains("Left"),
        "{run}"
    );
}
