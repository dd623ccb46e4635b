//! Machines that were made from one image: the same files, at the same path, for the same actor.

use std::fs;

use rstest::rstest;

use crate::spine::steps::{shared_card, titles};
use crate::support::{Repo, Team, team};

const HOUR: i64 = 3600;

/// A copy of a clone, which is at that clone's path while it is in use.
struct Machine {
    clone: Repo,
    disk: std::path::PathBuf,
}

impl Machine {
    fn on<T>(&self, work: impl FnOnce(&Repo) -> T) -> T {
        fs::rename(&self.disk, &self.clone.path).unwrap();
        let result = work(&self.clone);
        fs::rename(&self.clone.path, &self.disk).unwrap();
        result
    }

    fn sync(&self) -> String {
        self.on(|clone| clone.board("sync").ok().stderr)
    }

    /// The titles of the cards that it takes for its own.
    fn claims(&self) -> Vec<String> {
        self.on(|clone| titles(clone, ""))
    }

    fn start(&self, id: &str) {
        self.on(|clone| clone.board(&format!("start {id}")).ok());
    }

    fn start_offline(&self, id: &str) {
        self.on(|clone| {
            clone.git("config board.offline true");
            clone.board(&format!("start {id}")).ok();
            clone.git("config board.offline false");
        });
    }
}

/// Takes an image of `clone`, which is then gone, and makes machines from it.
fn machines<const N: usize>(clone: &Repo) -> [Machine; N] {
    let machines = std::array::from_fn(|n| {
        let disk = clone.path.with_extension(n.to_string());
        clone.run(&format!("cp -Rp . '{}'", disk.display())).ok();
        Machine { clone: clone.clone(), disk }
    });
    fs::remove_dir_all(&clone.path).unwrap();
    machines
}

/// Cards that both clones have. Ana's clone has written, so it has a name, and has no hooks, so no
/// push outlasts a command.
fn cards<const N: usize>(team: &Team, titles: [&str; N]) -> [String; N] {
    let ids = titles.map(|title| team.ana.id(&format!("add {title}")));
    team.ana.board("hooks uninstall").ok();
    team.ana.board("sync").ok();
    team.ben.board("sync").ok();
    ids
}

#[rstest]
fn a_claim_of_one_machine_is_not_anothers(
    team: Team,
    #[values("sync", "fetch", "start")] hears_by: &str,
) {
    let [id] = cards(&team, ["Task"]);
    let [first, second] = machines(&team.ana);
    first.start(&id);
    second.on(|clone| {
        match hears_by {
            "sync" => drop(clone.board("sync").ok()),
            "fetch" => drop(clone.git("fetch -q")),
            _ => assert_eq!(clone.refusal(&format!("start {id}")), "claimed"),
        }
        assert_eq!(clone.refusal("note Mine"), "no_card_held");
        for command in ["start", "release", "done"] {
            assert_eq!(clone.refusal(&format!("{command} {id}")), "claimed");
        }
        clone.world.wait(3 * HOUR);
        clone.board(&format!("note {id} 'In passing'")).ok();
        clone.board("sync").ok();
    });
    first.sync();
    assert_eq!(first.claims(), ["Task"]);
    team.ben.world.wait(2 * HOUR);
    assert_eq!(team.ben.id("start --next"), id);
}

#[rstest]
fn each_machine_keeps_what_it_claimed_before_it_heard_of_the_others(team: Team) {
    let ids = cards(&team, ["One", "Two", "Three"]);
    let fleet = machines::<3>(&team.ana);
    for (machine, id) in fleet.iter().zip(&ids) {
        machine.start_offline(id);
    }
    for machine in fleet.iter().chain(&fleet) {
        assert_eq!(machine.sync(), "");
    }
    assert_eq!(fleet.each_ref().map(Machine::claims), [["One"], ["Two"], ["Three"]]);

    fleet[1].on(|clone| {
        clone.git("switch -qc work");
        clone.commit("two", "two");
        clone.world.wait(3 * HOUR);
        clone.board("note 'Still here'").ok();
        clone.board("sync").ok();
    });
    team.ben.world.wait(2 * HOUR);
    team.ben.board("sync").ok();
    assert_eq!(titles(&team.ben, "ready"), ["One", "Three"]);
    assert_eq!(fleet[1].on(|clone| clone.id("done")), ids[1]);
}

#[rstest]
fn of_two_machines_that_race_for_a_card_one_has_it(team: Team) {
    let [id] = cards(&team, ["Task"]);
    let [first, second] = machines(&team.ana);
    second.start_offline(&id);
    first.start(&id);
    second.sync();
    first.sync();
    assert_eq!([first.claims(), second.claims()], [vec!["Task"], vec![]]);
}

#[rstest]
#[case::would_extend_it(0, 3 * HOUR)]
#[case::would_cut_it_short(3 * HOUR, 0)]
fn a_note_from_a_machine_that_had_not_heard_of_a_claim_is_no_sign_of_life(
    team: Team,
    #[case] start_at: i64,
    #[case] note_at: i64,
) {
    let [id] = cards(&team, ["Task"]);
    let [mut first, mut second] = machines(&team.ana);
    first.clone.skew = start_at;
    second.clone.skew = note_at;
    first.start(&id);
    second.on(|clone| clone.board(&format!("note {id} Unaware")).ok());
    second.sync();
    first.sync();
    let claim = first.on(|clone| clone.card(&id))["claim"].take();
    assert_eq!(claim["alive"], claim["at"]);
    assert_eq!([first.claims(), second.claims()], [vec!["Task"], vec![]]);
}

#[rstest]
fn a_claim_in_the_image_goes_to_the_first_machine_to_publish_on_it(
    team: Team,
    #[values(false, true)] both_write: bool,
    #[values(false, true)] have_met: bool,
) {
    let [id] = cards(&team, ["Task"]);
    team.ana.board(&format!("start {id}")).ok();
    let [first, second] = machines(&team.ana);
    if have_met {
        for machine in [&first, &second, &first] {
            machine.on(|clone| clone.board("add Aside").ok());
            machine.sync();
        }
        assert_eq!([first.claims(), second.claims()], [["Task"], ["Task"]]);
    }
    if both_write {
        second.on(|clone| clone.board("note Second").ok());
    }
    first.start(&id);
    assert!(second.sync().contains(&format!("{id} is no longer claimed here")));
    assert_eq!(first.sync(), "");
    assert_eq!([first.claims(), second.claims()], [vec!["Task"], vec![]]);

    second.on(|clone| {
        assert_eq!(clone.refusal(&format!("start {id}")), "claimed");
        clone.world.wait(3 * HOUR);
        clone.git("switch -qc work");
        clone.commit("work", "not the holder's");
        clone.world.wait(2 * HOUR);
        assert_eq!(clone.state(&id), "open");
    });
}

#[rstest]
fn a_worktree_in_the_image_is_told_apart_whichever_worktree_syncs(team: Team) {
    let [id] = cards(&team, ["Task"]);
    team.ana.git("worktree add -q -b side .git/side");
    team.ana.cd(".git/side").board("add Named").ok();
    let [first, second] = machines(&team.ana);
    first.on(|clone| clone.cd(".git/side").board(&format!("start {id}")).ok());
    second.sync();
    assert_eq!(second.on(|clone| clone.cd(".git/side").refusal("note Mine")), "no_card_held");
}

#[rstest]
fn a_claim_outlasts_a_move_new_inodes_and_the_loss_of_local_files(team: Team) {
    let id = shared_card(&team);
    team.ana.board(&format!("start {id}")).ok();
    team.ana.board("note Before").ok();
    team.ana.board("sync").ok();
    team.ana.run("cp -Rp . ../moved").ok();
    fs::remove_dir_all(&team.ana.path).unwrap();
    let moved = team.ana.world.at("moved").actor("ana");
    fs::remove_dir_all(moved.path.join(".git/board")).unwrap();
    moved.git("update-ref -d refs/board/main");
    team.ben.board(&format!("note {id} Meanwhile")).ok();
    team.ben.board("sync").ok();
    moved.board("sync").ok();
    assert_eq!(moved.id("note After"), id);
}
