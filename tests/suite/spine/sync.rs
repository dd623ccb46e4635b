//! Sync loses nothing, whatever happened to the remote, and tells whoever lost a race.

use rstest::rstest;
use snapbox::str;

use super::steps::{BOARD, advance, column, notes, shared_card, submit, tip, titles};
use crate::support::{Team, team};

#[rstest]
fn the_edit_published_first_wins_whatever_the_clocks_say(
    team: Team,
    #[values([0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0])] order: [usize; 3],
) {
    let id = shared_card(&team);
    let mut clones = [team.ana, team.ben, team.remote.clone_as("cy", "")];
    clones[2].board("sync").ok();
    for (n, clone) in clones.iter_mut().enumerate() {
        clone.skew = [0, -400, 400][n] * 86_400;
        clone.board(&format!("edit {id} --title Title{n} --label l{n}")).ok();
        clone.board(&format!("note {id} Note{n}")).ok();
    }
    let losses = order.map(|n| column(&clones[n].json("sync")["changed"], "value").concat());
    assert_eq!(losses, [String::new(), format!("Title{}", order[1]), format!("Title{}", order[2])]);
    for clone in &clones {
        clone.board("sync").ok();
        let card = clone.card(&id);
        assert_eq!(card["title"], format!("Title{}", order[0]));
        assert_eq!(card["labels"], serde_json::json!(order.map(|n| format!("l{n}"))));
        assert_eq!(column(&card["events"], "text"), order.map(|n| format!("Note{n}")));
    }
}

#[rstest]
fn the_loser_of_a_claim_is_told_and_its_work_stays_in_sight(team: Team) {
    let Team { ana, ben, remote } = &team;
    let id = shared_card(&team);
    ben.git("remote set-url origin ../offline.git");
    ben.git("config board.main.shared false");
    ben.board(&format!("start {id}")).ok();
    ben.git("switch -qc fix");
    let head = ben.commit("a", "a");
    ben.board("done").ok();
    ana.board(&format!("start {id}")).ok();
    ana.board("sync").ok();
    ben.git("remote set-url origin ../remote.git");
    ben.board("sync").ok().says(str![[r#"
Synced with origin: received 1 event, sent 2.
Lost ben's claim of nz06h8t1tm: the card is started by ana
Lost ben's submission of nz06h8t1tm: the card is started by ana

"#]]);
    let card = remote.card(&id);
    assert_eq!([&card["owner"], &card["stranded"][0]["head"]], ["ana", &head]);
    assert_eq!(ben.refusal("done"), "claimed");
}

#[rstest]
fn a_loss_that_plain_fetch_brings_is_reported_too(team: Team) {
    let id = shared_card(&team);
    team.ben.board(&format!("edit {id} --title Ben")).ok();
    team.ana.board(&format!("edit {id} --title Ana")).ok();
    team.ana.board("sync").ok();
    team.ben.git("fetch -q");
    team.ben.board("list").says(str![[r#"
nz06h8t1tm  open  P2  Ana
! Lost ben's title edit of nz06h8t1tm: another edit of the title came first

"#]]);
}

#[rstest]
fn boards_that_began_apart_are_joined(team: Team) {
    team.ana.board("add Ana").ok();
    team.ben.board("add Ben").ok();
    for clone in [&team.ana, &team.ben, &team.ana] {
        assert_eq!(column(&clone.json("sync")["changed"], "kind"), [""; 0]);
    }
    assert_eq!(titles(&team.ana, "list"), ["Ana", "Ben"]);
    assert_eq!([tip(&team.ana), tip(&team.ben)], [tip(&team.remote), tip(&team.remote)]);
}

#[rstest]
fn a_fresh_clone_is_told_how_to_get_the_board(team: Team, #[values("init", "sync")] get: &str) {
    team.ana.board("add Fix").ok();
    team.ana.board("sync").ok();
    for read in ["", "list", "show abc"] {
        let run = team.ben.board(read);
        assert!(run.stderr.contains("`git board init` gets origin's"), "{run}");
    }
    team.ben.board(get).ok();
    assert_eq!(titles(&team.ben, "list"), ["Fix"]);
    assert_eq!(tip(&team.ben), tip(&team.remote));
    assert!(!team.ben.git("branch --all").contains("board"));
}

#[rstest]
fn a_deleted_or_rewound_remote_board_is_reported_and_restored(
    team: Team,
    #[values("mirror", "rewind")] accident: &str,
    #[values("status", "fetch -q --prune")] then: &str,
) {
    let Team { ana, ben, remote } = &team;
    let id = ana.id("add Fix");
    ana.board(&format!("note {id} Kept")).ok();
    assert_eq!(ana.json("sync")["restored"], false);
    match accident {
        "mirror" => ben.git("push -q --mirror"),
        _ => remote.git(&format!("update-ref {BOARD} {BOARD}~")),
    };
    assert_ne!(tip(remote), tip(ana));
    ana.git(then);
    assert_eq!(notes(ana, &id), ["Kept"]);
    assert_eq!(ana.json("sync")["restored"], true);
    assert_eq!(tip(remote), tip(ana));
    assert_eq!(ana.json("sync")["restored"], false);
}

#[cfg(unix)]
#[rstest]
fn a_host_that_accepts_only_branches_works_with_the_named_setting(team: Team) {
    let Team { ana, ben, remote } = &team;
    let only_branches =
        "#!/bin/sh\ncase $1 in refs/heads/*) ;; *) echo Branches only; exit 1; esac\n";
    super::steps::script(remote, "hooks/update", only_branches);
    ana.board("add One").ok();
    ana.board("sync").says(str![[r#"
! error: origin refused refs/board/main: [remote rejected] (hook declined); Branches only; error: hook declined to update refs/board/main
! hint: if the host accepts only branches, run `git config board.remoteRef refs/heads/board` in every clone
? 1

"#]]);
    for clone in [ana, ben] {
        clone.git("config board.remoteRef refs/heads/board");
        clone.board("sync").ok();
    }
    ben.board("add Two").ok();
    ben.board("sync").ok();
    ben.git("push -q origin main:boardroom");
    ana.git("fetch -q --prune");
    assert_eq!(titles(ana, "list"), ["One", "Two"]);
    ana.git("switch -q boardroom");
    assert_eq!(ana.git("rev-parse --abbrev-ref @{upstream}"), "origin/boardroom");
}

#[rstest]
fn a_branch_of_code_is_never_taken_for_a_board(team: Team) {
    team.ana.board("add Fix").ok();
    team.ana.git("config board.remoteRef refs/heads/main");
    let before = (tip(&team.ana), team.remote.git("rev-parse main"));
    assert_eq!(team.ana.refusal("sync"), "remote");
    assert_eq!((tip(&team.ana), team.remote.git("rev-parse main")), before);
}

#[rstest]
fn config_chooses_the_remote(team: Team) {
    team.remote.git("clone -q --bare . ../second.git");
    team.ana.git("remote add second ../second.git");
    team.ana.git("config board.remote second");
    team.ana.board("add Fix").ok();
    team.ana.board("sync").ok();
    assert_eq!(
        [tip(&team.remote.cd("../second.git")), tip(&team.remote)],
        [tip(&team.ana), "".into()]
    );
}

#[rstest]
fn plain_fetch_still_brings_the_board_after_the_remote_is_renamed(team: Team) {
    shared_card(&team);
    team.ben.git("remote rename origin upstream");
    team.ana.board("add Later").ok();
    team.ana.board("sync").ok();
    team.ben.git("fetch -q upstream");
    assert_eq!(titles(&team.ben, "list"), ["Shared", "Later"]);
}

#[rstest]
fn sync_leaves_the_users_own_git_as_it_was(team: Team) {
    let Team { ana, ben, remote } = &team;
    shared_card(&team);
    advance(ben, "theirs");
    ben.git("tag v1");
    ben.git("push -q --tags");
    submit(ana, "fix");
    ana.board("sync").ok();
    assert_eq!(ana.git("rev-parse --is-shallow-repository"), "false");
    assert_eq!(ana.git("tag"), "");
    ana.git("switch -q main");
    ana.git("pull -q");
    let pushed = advance(ana, "ours");
    assert_eq!(remote.git("rev-parse main"), pushed);
}

#[rstest]
fn a_board_that_a_shallow_fetch_cut_is_completed(team: Team) {
    team.ben.board("init").ok();
    for title in ["One", "Two", "Three"] {
        team.ana.board(&format!("add {title}")).ok();
    }
    team.ana.board("sync").ok();
    team.ben.git("fetch -q --depth 1");
    team.ben.board("sync").ok();
    assert_eq!(titles(&team.ben, "list"), ["One", "Two", "Three"]);
}

#[rstest]
fn simultaneous_syncs_all_get_through(team: Team) {
    let clones =
        [team.remote.clone_as("cy", ""), team.remote.clone_as("di", ""), team.ana, team.ben];
    std::thread::scope(|scope| {
        for clone in &clones {
            scope.spawn(move || {
                for _ in 0..2 {
                    clone.board("add Card").ok();
                    clone.board("sync").ok();
                }
            });
        }
    });
    assert_eq!(team.remote.json("list")["total"], 8);
}
