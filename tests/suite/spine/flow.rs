//! From `start` to a confirmed card.

use rstest::rstest;
use snapbox::str;

use super::steps::{BOARD, advance, column, submit, tip};
use crate::support::{Repo, Team, World, repo, team, world};

#[rstest]
fn the_merge_confirms_a_card_with_no_configuration(repo: Repo) {
    repo.board("start --new 'Fix login'").ok();
    repo.git("switch -c fix");
    repo.commit("login.py", "fixed\n");
    repo.board("done").says(str![[r#"
Submitted ebwsbbm4f2 Fix login: 1 commit at 7c4ec45
It will be done when it lands on main.

"#]]);
    repo.git("switch main");
    repo.run("git merge -q fix").says(str![[r#"
! Confirmed ebwsbbm4f2 Fix login: landed as 7c4ec45, by ancestry

"#]]);
}

#[rstest]
fn the_pull_confirms_what_a_colleague_merged(team: Team) {
    let Team { ana, ben, .. } = &team;
    let id = submit(ana, "fix");
    ana.git("push -q origin fix");
    ben.git("pull -q --no-rebase --no-ff origin fix");
    ben.git("push -q");
    ana.git("switch -q main");
    assert_eq!(ana.state(&id), "submitted");
    ana.run("git pull -q").ok().says(str![[r#"
! Confirmed dkpyyraz3t fix: landed as [..], by ancestry

"#]]);
    assert_eq!(ana.card(&id)["observation"]["commit"], ben.git("rev-parse HEAD"));
}

#[rstest]
fn a_local_merge_counts_once_it_is_pushed(team: Team) {
    let ana = &team.ana;
    let id = submit(ana, "fix");
    ana.git("switch -q main");
    ana.run("git merge -q fix").ok().says(str![[r#"
! dkpyyraz3t fix: merged locally; it will be confirmed once pushed

"#]]);
    assert_eq!(ana.state(&id), "submitted");
    assert_eq!(column(&ana.json("")["attention"], "reason"), ["unpushed"]);
    ana.git("push -q");
    ana.board("list --all").says(str![[r#"
dkpyyraz3t  done  P2  ana  fix
! Confirmed dkpyyraz3t fix: landed as d063bb1, by ancestry

"#]]);
}

#[rstest]
#[case::by_sync("git-board sync")]
#[case::by_plain_fetch("git fetch -q")]
fn a_colleague_gets_the_board_and_confirms_from_it(team: Team, #[case] get: &str) {
    let Team { ana, ben, .. } = &team;
    ben.board("init").ok();
    let id = submit(ana, "fix");
    ana.board("sync").ok();
    ben.run(get).ok();
    assert_eq!(ben.state(&id), "submitted");
    ana.git("push -q --no-verify origin fix:main");
    ben.run(get).ok();
    assert_eq!(ben.state(&id), "done");
}

#[rstest]
fn several_observers_count_a_landing_once(team: Team) {
    let Team { ana, ben, .. } = &team;
    let id = submit(ana, "fix");
    ana.board("sync").ok();
    ben.board("sync").ok();
    ana.git("push -q --no-verify origin fix:main");
    ben.git("fetch -q");
    assert_eq!([ana.state(&id), ben.state(&id)], ["done", "done"]);
    for clone in [ana, ben, ana] {
        assert_eq!(column(&clone.json("sync")["changed"], "kind"), [""; 0]);
    }
    let card = ana.card(&id);
    let events = card["events"].as_array().unwrap().iter();
    assert_eq!(events.filter(|e| e["kind"] == "observe" && e["applied"] == true).count(), 1);
}

#[rstest]
fn a_confirmation_names_the_cards_that_it_unblocks(repo: Repo) {
    let (first, other) = (submit(&repo, "fix"), repo.id("add Other"));
    let next = repo.id(&format!("add Next --after {first}"));
    let later = repo.id(&format!("add Later --after {first} --after {other}"));
    assert_eq!(repo.refusal(&format!("start {next}")), "blocked");
    repo.git("switch -q main");
    let said = repo.run("git merge -q fix").ok().stderr;
    assert!(said.contains(&format!("unblocks {next}")) && !said.contains(&later), "{said}");
    repo.board(&format!("start {next}")).ok();
}

#[rstest]
fn show_says_whether_a_note_was_written_on_the_trunk(repo: Repo) {
    let id = repo.id("start --new Fix");
    repo.board("note Before").ok();
    repo.git("switch -qc fix");
    let commit = repo.commit("a", "a");
    repo.board("note After").ok();
    let notes = || {
        let mut events = repo.card(&id)["events"].as_array().unwrap().clone();
        events.retain(|event| event["kind"] == "note");
        assert_eq!(events[1]["origin"], commit);
        events.iter().map(|note| note["on_trunk"].as_bool().unwrap()).collect::<Vec<_>>()
    };
    assert_eq!(notes(), [true, false]);
    repo.git("branch -f main fix");
    assert_eq!(notes(), [true, true]);
}

#[rstest]
fn done_refuses_changes_to_tracked_files_only(repo: Repo) {
    repo.board("start --new Fix").ok();
    repo.git("switch -qc fix");
    repo.commit("a", "a");
    repo.write("README", "edited");
    repo.write("scratch", "untracked");
    repo.board("done").says(str![[r#"
! error: uncommitted changes to README
! hint: commit or stash them, then run `git board done` again
? 1

"#]]);
    repo.git("add README");
    assert_eq!(repo.refusal("done"), "uncommitted");
    repo.git("reset -q --hard");
    assert_eq!(repo.json("done")["card"]["state"], "submitted");
}

#[rstest]
fn repeating_a_step_writes_nothing(repo: Repo) {
    let id = submit(&repo, "fix");
    let repeat = || {
        let before = tip(&repo);
        for command in [&format!("done {id}"), "audit", "init", "list", ""] {
            repo.board(command).ok();
            assert_eq!(tip(&repo), before, "{command}");
        }
    };
    repeat();
    repo.git("branch -f main fix");
    assert_eq!(repo.state(&id), "done");
    repeat();
}

#[rstest]
fn sharing_the_board_publishes_no_code(team: Team) {
    submit(&team.ana, "fix");
    team.ana.board("sync").ok();
    let head = team.ana.git("rev-parse HEAD");
    team.remote.run(&format!("git cat-file -e {head}")).exits(1);
    assert!(team.remote.git(&format!("log -1 {BOARD}")).contains(&format!("Origin: {head}")));
    team.remote.git("fsck --strict");
}

#[rstest]
fn the_board_names_the_trunk_for_every_clone(team: Team) {
    let Team { ana, ben, .. } = &team;
    ana.git("push -q origin main:release");
    ana.board("init --trunk release").ok();
    let id = submit(ana, "fix");
    ana.git("push -q origin fix:main");
    ana.board("sync").ok();
    ben.board("sync").ok();
    ben.git("pull -q");
    advance(ben, "other");
    assert_eq!(ben.state(&id), "submitted");
    ben.git("push -q origin main:release");
    assert_eq!(ben.state(&id), "done");
}

#[rstest]
fn the_demo_leaves_a_repository_to_explore_whatever_the_users_settings(world: World) {
    let home = world.at("home");
    home.write(".gitconfig", "[commit]\ngpgSign = true\n[core]\nhooksPath = nowhere\n");
    let demo = home.json("demo");
    let outputs = column(&demo["steps"], "output").concat();
    assert!(outputs.contains("nothing to submit") && outputs.contains("Confirmed"), "{outputs}");
    let left = home.cd(demo["path"].as_str().unwrap());
    assert_eq!(column(&left.json("list --all")["cards"], "state"), ["open", "done"]);
}

#[rstest]
fn a_notes_place_stays_right_across_a_long_and_rewritten_trunk(repo: Repo) {
    let id = repo.id("add Old");
    repo.git("switch -qc side");
    let side = repo.commit("side", "side");
    repo.board(&format!("note {id} Aside")).ok();
    repo.git("switch -q main");
    repo.board(&format!("note {id} Early")).ok();
    let filler = "commit refs/heads/main\ncommitter x <x> 1899053200 +0000\ndata 0\n";
    let stream = format!("{filler}from refs/heads/main^0\n{}", filler.repeat(99));
    repo.feed("git fast-import --quiet", stream.as_bytes()).ok();
    let places = || {
        let events = repo.card(&id)["events"].as_array().unwrap().clone();
        events.iter().filter_map(|note| note["on_trunk"].as_bool()).collect::<Vec<_>>()
    };
    assert_eq!([places(), places()], [[false, true]; 2]);
    repo.git(&format!("merge -q --no-edit {side}"));
    assert_eq!([places(), places()], [[true, true]; 2]);
    repo.git("reset -q --hard HEAD^");
    assert_eq!(places(), [false, true]);
}
