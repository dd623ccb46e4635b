//! Kills, full disks and power cuts, with `git gc` running beside them.

use std::collections::BTreeSet;
use std::fs;
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use rstest::rstest;
use serde_json::Value;

use super::at_once;
use crate::spine::steps::{BOARD, column, notes, shared_card, tip, titles};
use crate::support::{Repo, Team, World, repo, team, world};

/// Runs `work` while git collects garbage over and over.
fn under_gc<T: Send>(repo: &Repo, work: impl FnOnce() -> T + Send) -> T {
    let is_over = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_over.load(Ordering::SeqCst) {
                repo.run("git gc -q");
                std::thread::sleep(Duration::from_millis(300));
            }
        });
        let result = scope.spawn(work).join();
        is_over.store(true, Ordering::SeqCst);
        result.unwrap()
    })
}

fn logged_notes(repo: &Repo) -> Vec<String> {
    let log = repo.git(&format!("log --format=%b {BOARD}"));
    let events = log.lines().filter_map(|line| serde_json::from_str(line).ok());
    column(&Value::Array(events.collect()), "text")
}

#[rstest]
#[case::brief(6)]
#[ignore = "needs half a minute of CPU"]
#[case::long(50)]
fn every_acknowledged_note_is_there_once(repo: Repo, #[case] each: u32) {
    let id = repo.id("add Busy");
    let write = |writer: u64| {
        let (mut rng, mut acknowledged) = (fastrand::Rng::with_seed(writer), Vec::new());
        let mut usual = Duration::from_millis(50);
        for text in (0..each).map(|n| format!("{writer}.{n}")) {
            let (mut command, began) = (repo.command("git-board"), Instant::now());
            let mut child =
                command.args(["note", &id, &text]).stdout(Stdio::null()).spawn().unwrap();
            let is_doomed = rng.u8(..8) == 0;
            if is_doomed {
                std::thread::sleep(usual.mul_f64(rng.f64()));
                child.kill().unwrap();
            }
            // A killed writer has no exit code. One that exits by itself must have succeeded.
            match child.wait().unwrap().code() {
                Some(0) => acknowledged.push(text),
                code => assert!(is_doomed && code.is_none(), "note {text} ended with {code:?}"),
            }
            usual = if is_doomed { usual } else { began.elapsed() };
        }
        acknowledged
    };
    let acknowledged = under_gc(&repo, || at_once(0..32, write)).concat();
    assert!(acknowledged.len() > 24 * each as usize, "too many writers were killed");
    repo.board(&format!("note {id} Last")).ok();
    let logged = logged_notes(&repo);
    let distinct: BTreeSet<_> = logged.iter().collect();
    assert_eq!(distinct.len(), logged.len());
    assert!(acknowledged.iter().all(|text| distinct.contains(text)));
    assert_eq!(repo.json(&format!("log {id}"))["total"], logged.len() + 1);
    repo.commit("file", "text");
    repo.git("gc -q");
    repo.git("fsck");
}

#[rstest]
fn of_racing_edits_each_is_kept_or_refused(repo: Repo) {
    let id = repo.id("add Original");
    let edit = |n| (format!("Title{n}"), repo.board(&format!("--json edit {id} --title Title{n}")));
    let runs = under_gc(&repo, || at_once(0..8, edit));
    let log = repo.git(&format!("log --format=%b {BOARD}"));
    assert!(log.contains("Original") && runs.iter().any(|(_, run)| run.code == Some(0)));
    for (title, run) in runs {
        assert_eq!(log.contains(&title), run.code == Some(0), "{run}");
        assert!(run.code == Some(0) || run.json()["error"]["code"] == "conflict", "{run}");
    }
}

#[rstest]
fn readers_never_block_a_writer(repo: Repo) {
    let id = repo.id("add Watched");
    // A viewer that sits in the middle of a read.
    let viewer = crate::spine::steps::store(&repo);
    let read = |view: &git_board::store::View<'_>| {
        let before = view.events_logged()?;
        let line = |n| if n % 11 == 0 { format!("note {id} {n}") } else { "list".into() };
        under_gc(&repo, || at_once(0..55, |n| repo.board(&line(n)).ok()));
        assert_eq!(view.events_logged()?, before);
        Ok(())
    };
    viewer.read(read).unwrap();
    assert_eq!(notes(&repo, &id).len(), 5);
}

#[rstest]
fn locks_that_a_kill_left_go_by_themselves(team: Team) {
    let id = shared_card(&team);
    team.ben.board("add News").ok();
    team.ben.board("sync").ok();
    crate::spine::steps::advance(&team.ben, "news");
    team.ana.write(".git/refs/remotes/origin/main.lock", "");
    team.ana.write(".git/refs/board/main.lock", "");
    team.ana.write(".git/refs/board-remotes/origin/main.lock", "");
    assert_eq!(team.ana.json(&format!("start {id}"))["provisional"], false);
    team.ana.git("gc -q");
}

#[rstest]
fn a_killed_process_group_leaves_a_reftable_unlocked(world: World) {
    use std::os::unix::process::CommandExt;
    if world.at("").run("git init -q --ref-format=reftable probe").code != Some(0) {
        return;
    }
    let repo = world.init("repo", "--ref-format=reftable");
    let id = repo.id("add Task");
    // This hook runs while git holds the table's lock.
    let hook =
        "#!/bin/sh\n[ $1 = prepared ] || exit 0\nrm \"$0\"\nkill -s KILL -- -$(cat ../writer)\n";
    crate::spine::steps::script(&repo, ".git/hooks/reference-transaction", hook);
    let line = format!("echo $$ >../writer; exec git-board note {id} Doomed");
    assert!(!repo.command("sh").args(["-c", &line]).process_group(0).status().unwrap().success());
    repo.board(&format!("note {id} Next")).ok();
    repo.commit("file", "text");
}

#[rstest]
fn a_full_disk_is_an_error_that_changes_nothing(repo: Repo) {
    let id = repo.id("add Task");
    let (mut kept, mut refused) = (Vec::new(), 0);
    // A limit on the size of files fails each write of the transaction in turn.
    for blocks in [0, 1, 2, 8, 64, 128, 100_000] {
        let before = tip(&repo);
        let line = format!("trap \"\" XFSZ; ulimit -f {blocks}; git-board note {id} {blocks}");
        let run = repo.run(&format!("sh -c '{line}'"));
        if run.code == Some(0) {
            kept.push(blocks.to_string());
        } else {
            assert!(run.code == Some(1) && run.stderr.contains("error: "), "{run}");
            assert_eq!(tip(&repo), before);
            refused += 1;
        }
        assert_eq!(notes(&repo, &id), kept);
    }
    assert!(refused > 0 && !kept.is_empty());
    repo.git("gc -q");
}

#[rstest]
fn an_empty_object_is_recovered_from_the_reflog(repo: Repo) {
    repo.board("add Durable").ok();
    repo.board("add Torn").ok();
    let torn = tip(&repo);
    let object = format!(".git/objects/{}/{}", &torn[..2], &torn[2..]);
    fs::remove_file(repo.path.join(&object)).unwrap();
    repo.write(object, "");
    assert_eq!(titles(&repo, "list"), ["Durable"]);
    repo.board("add Next").ok();
    repo.git("gc -q");
    repo.git("fsck");
}

#[rstest]
fn a_busy_board_packs_its_own_commits(repo: Repo) {
    let id = repo.id("add Busy");
    let filler = "commit refs/board/main\ncommitter x <x> 1 +0000\ndata 0\n";
    let stream = format!("{filler}from {}\n{}", tip(&repo), filler.repeat(989));
    repo.feed("git -c fastimport.unpackLimit=5000 fast-import --quiet", stream.as_bytes()).ok();
    let loose = || repo.git("count-objects").split(' ').next().unwrap().parse::<u32>().unwrap();
    assert!(loose() > 990);
    (0..12).for_each(|n| drop(repo.board(&format!("note {id} {n}")).ok()));
    assert!(loose() < 20, "{}", loose());
    repo.git("fsck");
}

/// `packed-refs` is a pipe, so that the packing comes at the very moment when it is being read.
#[cfg(unix)]
#[rstest]
fn a_ref_is_found_while_gc_packs_it(repo: Repo, #[values(false, true)] is_listed: bool) {
    repo.board("add Task").ok();
    let (tip, git) = (tip(&repo), git_board::git::Repo::at(&repo.path).unwrap());
    repo.run("mkfifo .git/packed-refs").ok();
    let packed = repo.path.join(".git/packed-refs");
    let found = std::thread::scope(|scope| {
        scope.spawn(|| {
            let _reader_has_come = fs::File::options().write(true).open(&packed).unwrap();
            repo.write(".git/packed-refs.new", format!("{tip} {BOARD}\n"));
            fs::rename(packed.with_extension("new"), &packed).unwrap();
            fs::remove_file(repo.path.join(".git").join(BOARD)).unwrap();
        });
        let read = (!is_listed).then(|| git.read_ref(BOARD).unwrap());
        let listed = git.list_refs("refs/board/").unwrap();
        read.unwrap_or(listed.first().map(|&(_, id)| id))
    });
    assert_eq!(found.map(|id| id.to_string()), Some(tip));
}

#[rstest]
fn packed_refs_are_read_again_whatever_their_date(repo: Repo) {
    repo.board("add One").ok();
    repo.git("pack-refs --all");
    let (git, packed) =
        (git_board::git::Repo::at(&repo.path).unwrap(), repo.path.join(".git/packed-refs"));
    let (before, date) =
        (git.read_ref(BOARD).unwrap(), packed.metadata().unwrap().modified().unwrap());
    repo.board("add Two").ok();
    repo.git("pack-refs --all");
    fs::File::options().write(true).open(&packed).unwrap().set_modified(date).unwrap();
    assert!(!git.swap_ref(BOARD, before, before.unwrap(), None).unwrap());
    assert_eq!(titles(&repo, "list"), ["One", "Two"]);
}
