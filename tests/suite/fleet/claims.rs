//! One owner a card, in one clone and across several.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use rstest::rstest;

use super::{at_once, offline};
use crate::spine::steps::{add_many, shared_card, tip, titles};
use crate::support::{Repo, Team, repo, team};

/// Three worktrees in each of the team's clones, which share `cards` cards.
fn racers(team: &Team, cards: usize) -> Vec<Repo> {
    add_many(&team.ana, cards);
    let clones = [("a", &team.ana), ("b", &team.ben)];
    clones.iter().for_each(|(_, clone)| drop(clone.board("sync").ok()));
    let worktrees =
        |(name, clone): (&str, &Repo)| [0, 1, 2].map(|n| clone.worktree(&format!("{name}{n}")));
    clones.into_iter().flat_map(worktrees).collect()
}

#[rstest]
fn of_eight_claims_with_one_identity_one_wins(repo: Repo) {
    let id = repo.id("add Prize");
    let racers: Vec<_> = (0..8).map(|n| repo.worktree(&format!("w{n}"))).collect();
    let runs = at_once(&racers, |racer| (racer, racer.board(&format!("start {id}"))));
    let (won, lost): (Vec<_>, Vec<_>) = runs.iter().partition(|(_, run)| run.code == Some(0));
    assert_eq!(won.len(), 1);
    for (_, run) in lost {
        assert!(run.stderr.contains("is started by ana in another worktree"), "{run}");
    }
    won[0].0.board(&format!("start {id}")).ok();
    assert_eq!(won[0].0.id("show"), id);
}

#[rstest]
fn the_remote_picks_one_winner_among_clones(team: Team) {
    let racers = racers(&team, 1);
    let id = team.ana.json("list")["cards"][0]["id"].as_str().unwrap().to_owned();
    let answers = at_once(&racers, |racer| racer.board(&format!("--json start {id}")).json());
    let (won, lost): (Vec<_>, Vec<_>) = answers.iter().partition(|a| a["error"].is_null());
    assert!(won.len() == 1 && won[0]["provisional"] == false, "{answers:?}");
    let winner = format!("started by {}", won[0]["card"]["owner"].as_str().unwrap());
    assert!(lost.iter().all(|answer| answer["error"]["message"].to_string().contains(&winner)));
    // Every loss is settled, so none comes back to life when the winner lets go.
    team.ana.board(&format!("release {id} --force")).ok();
    for clone in [&team.ana, &team.ben] {
        clone.board("sync").ok();
        assert_eq!(clone.state(&id), "open");
    }
}

#[rstest]
fn simultaneous_picks_differ(team: Team) {
    let racers = racers(&team, 5);
    let answers = at_once(&racers, |racer| racer.board("--json start --next").json());
    let ids: BTreeSet<_> = answers.iter().filter_map(|a| a["card"]["id"].as_str()).collect();
    let refused = answers.iter().filter(|a| a["error"]["code"] == "nothing_ready").count();
    assert_eq!((ids.len(), refused), (5, 1), "{answers:?}");
}

#[rstest]
fn an_offline_claim_is_provisional_and_its_loss_is_told(
    team: Team,
    #[values(true, false)] by_choice: bool,
) {
    let id = shared_card(&team);
    let before = tip(&team.remote);
    let ben = match by_choice {
        true => offline(&team.ben),
        false => team.ben.with_env("GIT_ALLOW_PROTOCOL", "none"),
    };
    let run = ben.board(&format!("start {id}")).ok();
    assert!(run.stdout.contains("provisional"), "{run}");
    assert_eq!(tip(&team.remote), before);
    assert_eq!(team.ana.json(&format!("start {id}"))["provisional"], false);
    let sync = team.ben.board("sync").ok();
    assert!(sync.to_string().contains("the card is started by ana"), "{sync}");
    assert_eq!(team.ben.refusal("note Hello"), "claimed");
}

#[cfg(unix)]
#[rstest]
fn workers_that_queue_for_a_slow_host_share_a_fetch(team: Team) {
    let racers = racers(&team, 1);
    let host = "#!/bin/sh\necho fetch >>\"$HOME/log\"\nsleep 1\nexec git upload-pack \"$@\"\n";
    crate::spine::steps::script(&team.ana, "../slow", host);
    let slow = team.ana.world.root().join("slow");
    team.ana.git(&format!("config remote.origin.uploadpack '{}'", slow.display()));
    let news = crate::spine::steps::advance(&team.ben, "news");
    let queue = racers[..3].iter().cycle().take(12);
    at_once(queue, |racer| assert_eq!(racer.refusal("start --next -l none"), "nothing_left"));
    assert_eq!(team.ana.git("rev-parse origin/main"), news);
    assert!(crate::spine::steps::take_log(&team.ana).lines().count() < 12);
}

#[rstest]
fn other_writes_wait_for_the_next_push(team: Team) {
    let id = shared_card(&team);
    team.ana.board(&format!("start {id}")).ok();
    assert_eq!(tip(&team.remote), tip(&team.ana));
    team.ana.board("note Hello").ok();
    team.ana.board("add More").ok();
    assert_eq!(team.ana.json("")["unpublished"], 2);
}

#[rstest]
fn next_filters_and_says_why_nothing_is_ready(repo: Repo) {
    let first = repo.id("add First -l api -p 3");
    repo.board(&format!("add Second -l ui --after {first}")).ok();
    repo.board("add Urgent -p 0").ok();
    assert_eq!(repo.refusal("start --next -l docs"), "nothing_left");
    assert_eq!(repo.refusal("start --next -l ui"), "nothing_ready");
    assert!(repo.board("start --next -l ui").stderr.contains(&format!("waits for {first}")));
    assert_eq!(repo.id("start --next -p 3"), first);
    assert_eq!(repo.refusal("start --next --scope x"), "usage");
}

#[rstest]
fn next_avoids_overlap_and_policy_can_refuse_it(repo: Repo) {
    let busy = repo.id("start --new Busy --scope 'src/**'");
    let near = repo.id("add Near -p 0 --scope src/main.rs");
    let far = repo.id("add Far -p 4 --scope 'docs/**'");
    let other = repo.worktree("other");
    assert_eq!(other.id("start --next"), far);
    let run = other.board("start --next").ok();
    assert!(run.stderr.contains(&format!("the scope of {near} overlaps that of {busy}")), "{run}");
    other.board(&format!("release {near}")).ok();
    repo.worktree("policy").commit(".board.toml", "[start]\noverlap = \"refuse\"\n");
    repo.git("merge -q policy");
    assert_eq!(other.refusal(&format!("start {near}")), "overlap");
    assert_eq!(other.refusal("start --next"), "nothing_ready");
    assert_eq!(titles(&repo, "ready"), ["Near"]);
}

#[rstest]
#[case::a_name_on_the_others_path("src/db/a.rs", true)]
#[case::a_tracked_file_in_both("src/**", true)]
#[case::no_tracked_file_in_both("docs/**", false)]
fn overlap_agrees_with_matching(repo: Repo, #[case] scope: &str, #[case] overlaps: bool) {
    repo.write("src/db/old.rs", "");
    repo.write("docs/db.md", "");
    repo.commit(".board.toml", "[start]\noverlap = \"refuse\"\n");
    repo.id(&format!("start --new Busy --scope '{scope}'"));
    let id = repo.id("add Database --scope db");
    let other = repo.worktree("other");
    if overlaps {
        assert_eq!(other.refusal(&format!("start {id}")), "overlap");
        assert_eq!(other.refusal("start --next"), "nothing_ready");
    } else {
        assert_eq!(other.id("start --next"), id);
    }
}

#[rstest]
fn wait_blocks_until_a_card_is_ready(repo: Repo) {
    let id = repo.id("add Later");
    repo.board(&format!("hold {id} Soon")).ok();
    assert_eq!(repo.refusal("start --next --wait 1s"), "nothing_ready");
    let mut command = repo.command("git-board");
    command.args(["start", "--next", "--wait", "2m"]).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut waiter = command.spawn().unwrap();
    let mut said = BufReader::new(waiter.stderr.take().unwrap()).lines();
    assert!(
        said.next().unwrap().unwrap().starts_with("Waiting, since nothing is ready: 1 card held")
    );
    repo.board(&format!("release {id}")).ok();
    assert!(waiter.wait().unwrap().success());
    assert_eq!(repo.state(&id), "started");
}

#[cfg(unix)]
#[rstest]
fn a_pick_that_is_lost_is_followed_by_a_draw_of_the_same_priority(team: Team) {
    add_many(&team.ana, 30);
    (0..3).for_each(|n| drop(team.ana.board(&format!("add Minor{n} -p 4")).ok()));
    for clone in [&team.ana, &team.ben] {
        clone.board("sync").ok();
    }
    // Before each first push of ana's, ben takes the card that she picked.
    let rival = "#!/bin/sh\nif rm \"$HOME/armed\" 2>/dev/null; then\n\
                 (unset GIT_DIR GIT_WORK_TREE GIT_BOARD_TEST_SEED; cd ../ben && GIT_BOARD_ACTOR=ben git-board start --next) >&2\n\
                 fi\nexec git receive-pack \"$@\"\n";
    crate::spine::steps::script(&team.ana, "../rival", rival);
    let rival = team.ana.world.root().join("rival");
    team.ana.git(&format!("config remote.origin.receivepack '{}'", rival.display()));
    let mut places = BTreeSet::new();
    for _ in 0..4 {
        let ready = titles(&team.ana, "ready --limit 0");
        team.ana.write("../home/armed", "");
        let answer = team.ana.json("start --next");
        assert!(answer["provisional"] == false && answer["card"]["priority"] == 2, "{answer}");
        places.insert(ready.iter().position(|title| answer["card"]["title"] == **title).unwrap());
    }
    assert!(places.len() > 1 && !places.contains(&0), "{places:?}");
}
