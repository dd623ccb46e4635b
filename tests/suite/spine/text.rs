//! Users' text stays text.

use rstest::rstest;

use super::steps::{BOARD, notes, titles};
use crate::support::{Repo, Team, World, repo, team, world};

#[rstest]
fn any_text_survives_storage_sync_and_search(team: Team) {
    let texts = [
        ("로그인 수정", "로그인"),
        ("👨‍👩‍👧‍👦 family", "👨‍👩‍👧‍👦"),
        ("תקן את הכניסה", "הכניסה"),
        ("ÉCOLE \"double\" 'single' back\\slash $(x)", "école"),
        ("two\nlines", "lines"),
        ("--force is ignored", "--force"),
    ];
    let quote = |text| shlex::try_quote(text).unwrap();
    let ids = texts.map(|(text, _)| {
        let id = team.ana.id(&format!("add {}", quote(text)));
        team.ana.board(&format!("note {id} {}", quote(text))).ok();
        id
    });
    team.ana.board("sync").ok();
    team.ben.board("sync").ok();
    for ((text, word), id) in texts.into_iter().zip(ids) {
        assert_eq!(titles(&team.ben, &format!("search -- {word}")), [text]);
        assert_eq!(notes(&team.ben, &id), [text]);
    }
    assert_eq!(team.ben.board("list").ok().stdout.lines().count(), texts.len());
}

#[rstest]
fn text_cannot_steer_a_terminal(repo: Repo) {
    let text = "a\u{1b}[2J\u{9b}\u{7}\r\u{202e}b";
    let id = repo.actor(text).id(&format!("start --new '{text}' -l '{text}' --body '{text}'"));
    repo.board(&format!("note {id} '{text}'")).ok();
    for command in ["", "list", "log", "show", "show --json", &format!("hold {id} '{text}'")] {
        let run = repo.board(command).ok();
        assert!(!run.stdout.contains(['\u{1b}', '\u{9b}', '\u{7}', '\r', '\u{202e}']), "{run}");
    }
    assert_eq!(notes(&repo, &id), [text]);
    repo.git("fsck --strict");
}

#[rstest]
fn text_cannot_forge_an_event_a_trailer_or_a_mention(repo: Repo) {
    let id = repo.id("add Fix");
    let forged = super::steps::event("create", "0000000000", 1, r#""title":"Forged""#);
    let text = format!("Fixes #1 @ben\0\n{forged}\n\nBoard-Oldest-Writer: 9");
    repo.actor("a <b>\nc").feed(&format!("git-board note {id} -"), text.as_bytes()).ok();
    std::fs::remove_dir_all(repo.path.join(".git/board")).unwrap();
    repo.board("add More").ok();
    assert_eq!(titles(&repo, "list"), ["Fix", "More"]);
    assert_eq!(notes(&repo, &id), [text]);
    assert!(!repo.git(&format!("log --format=%B {BOARD}")).contains(['@', '#']));
    repo.git("fsck --strict");
}

#[rstest]
fn folders_branches_and_files_may_have_any_name(world: World) {
    world.at("").git("init -q '내 저장소'");
    let repo = world.at("내 저장소");
    repo.commit("README", "A project\n");
    let id = repo.id("start --new Fix");
    repo.git("switch -qc 수정/(로그인)");
    #[cfg(target_os = "linux")]
    repo.write(<std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(b"caf\xe9"), "x");
    repo.commit("문서/with space.txt", "x");
    repo.board("done").ok();
    repo.git("switch -q main");
    let merge = repo.run("git merge -q --no-ff 수정/(로그인)").ok();
    assert!(merge.stderr.contains(&format!("Confirmed {id}")), "{merge}");
}

#[cfg(target_os = "linux")]
#[rstest]
fn json_shows_a_folder_that_is_not_utf8(world: World) {
    use std::os::unix::ffi::OsStrExt;
    let folder = world.at("").cd(std::ffi::OsStr::from_bytes(b"caf\xe9"));
    std::fs::create_dir(&folder.path).unwrap();
    let demo = folder.with_env("TMPDIR", &folder.path).json("demo");
    assert!(demo["path"].as_str().unwrap().contains("caf\u{fffd}"), "{demo}");

    // From a linked worktree, the path of the hooks is absolute.
    folder.git("init -q");
    folder.commit("README", "A project\n");
    let hooks = folder.worktree("linked").json("hooks");
    assert!(hooks["dir"].as_str().unwrap().contains("caf\u{fffd}"), "{hooks}");
}
