//! What a remote never receives.

use rstest::rstest;
use serde_json::json;

use super::steps::*;
use crate::support::{Repo, World, world};

/// Each is a plain word, which no masking would catch.
const MARKERS: [&str; 15] = [
    "markworker",
    "markreviewer",
    "marksetup",
    "markstdout",
    "markstderr",
    "marktestname",
    "markreport",
    "markenv",
    "markignored",
    "markpath",
    "markcode",
    "markjudge",
    "markhook",
    "markagent",
    "markscratch",
];

const POLICY: &str = "[gates.test]\nrun = 'sh gate'\nreport = 'out.xml'\n\
    [checkout]\nsetup = 'm=mark; echo ${m}setup; [ \"$OUTCOME\" != unready ]'\n";

/// Prints all that it can find, and reports a test that is named after it.
const GATE_SCRIPT: &str = r#"m=mark
echo "${m}stdout $SETTING $PWD"; cat .env *.txt 2>/dev/null; echo "${m}stderr" >&2
case $OUTCOME in
  fails) inner='<failure/>' ;;
  edits) echo more >>"${m}scratch" ;;
esac
echo "<testsuite><testcase name='login[${m}testname $SETTING]'>$inner</testcase></testsuite>" >out.xml
[ "$OUTCOME" != garbles ] || echo "<testsuite><a></${m}report>" >out.xml
"#;

/// The markers in any object of a repository, reachable or not, or in the name of a ref.
fn markers_in(repo: &Repo) -> Vec<&'static str> {
    let all = repo.git("cat-file --batch-all-objects --batch") + &repo.git("for-each-ref");
    MARKERS.into_iter().filter(|marker| all.contains(marker)).collect()
}

/// Runs gates that fail in each way that has words of its own.
fn fail_gates(ana: &Repo) {
    ana.write("markscratch", "");
    for outcome in ["fails", "garbles", "edits"] {
        ana.with_env("OUTCOME", outcome).board("run test").exits(1);
    }
    std::fs::remove_file(ana.path.join("markscratch")).unwrap();
}

/// Has the judge and an agent's repeated command give findings.
fn trip_checks(ana: &Repo) {
    ana.git("config board.judge 'echo drifted: markjudge'");
    assert!(ana.board("check --judge").stdout.contains("markjudge"));
    let failure = json!({
        "session_id": "s",
        "hook_event_name": "PostToolUseFailure",
        "cwd": ana.path,
        "tool_name": "Bash",
        "tool_input": {"command": "make markagent"},
    });
    let replies =
        [(); 3].map(|()| ana.feed("git-board hook claude", failure.to_string().as_bytes()));
    assert!(replies[2].stdout.contains("markagent"), "{}", replies[2]);
}

/// Has `work` land a card whose agent first fails. The agent and the reviewer print what they like.
#[cfg(unix)]
fn run_agents(ana: &Repo) {
    use crate::work::steps::{SOUND, in_real_time, work};
    let ana = in_real_time(ana);
    let card = ana.id("add Unattended --label night");
    let reviewer = "--reviewer 'echo markreviewer $SETTING; echo pass: Sound'";
    let body = format!("echo markworker $SETTING $PWD; test $try = 1 && exit 3; {SOUND}");
    let summary = work(&ana, &format!("--land --label night {reviewer}"), &body);
    assert_eq!((summary["runs"].as_u64(), ana.state(&card).as_str()), (Some(2), "done"));
}

#[rstest]
fn nothing_private_reaches_a_remote(world: World) {
    let seed = world.init("seed", "");
    seed.write("gate", GATE_SCRIPT);
    seed.write(".gitignore", ".env\nout.xml\n");
    seed.commit(".board.toml", POLICY);
    for name in ["remote.git", "mirror.git"] {
        world.at("").git(&format!("clone -q --bare seed {name}"));
    }
    let [remote, mirror] = ["remote.git", "mirror.git"].map(|name| world.at(name));
    let ana = remote.clone_as("markpath/ana", "").actor("ana").with_env("SETTING", "markenv");
    ana.write(".env", "markignored\n");
    ana.board("init").ok();
    ana.board("sync").ok();
    ana.write("../plan.md", "- [ ] Planned\n");
    ana.board("plan ../plan.md").ok();

    // Code that is submitted and then given up, so that only the board still knows its commit.
    let given_up = begin(&ana, "given-up");
    let commit = ana.commit("draft.txt", "markcode\n");
    ana.board("run test").ok();
    fail_gates(&ana);
    ana.with_env("OUTCOME", "fails").board("run test").exits(1);
    assert!(ana.board("check").stdout.contains("marktestname"));
    trip_checks(&ana);
    let local_path = ana.path.join(".env");
    ana.board(&format!("run -- cat '{}'", local_path.display())).ok();
    ana.board("run test").ok();
    ana.board("done").ok();
    let printed = ana.board(&format!("output {given_up}")).ok().stdout;
    for marker in ["markstdout", "markstderr", "markenv", "markignored", "markpath", "markcode"] {
        assert!(printed.contains(marker), "{printed}");
    }
    ana.git("switch -q main");
    ana.git("branch -qD given-up");
    ana.git("reflog expire --expire=now --all");
    ana.git("gc -q --prune=now");
    ana.git(&format!("cat-file -e {commit}"));

    let failed = ana.id("add Failed");
    script(&ana, ".git/hooks/post-checkout", "#!/bin/sh\necho markhook >&2; exit 1\n");
    assert!(ana.board(&format!("start {failed} --worktree")).exits(1).stderr.contains("markhook"));
    std::fs::remove_file(ana.path.join(".git/hooks/post-checkout")).unwrap();
    ana.board(&format!("start {failed} --worktree")).ok();
    let branch = ana.card(&failed)["claim"]["branch"].as_str().unwrap().replace("card/", "");
    let worktree = ana.cd(format!("../ana.worktrees/{branch}"));
    worktree.board("align").ok();
    worktree.board("release --error 'A slip of the pen'").ok();

    let landed = ana.id("add Landed --criterion '[test: login]'");
    ana.git("switch -qc landed");
    ana.board(&format!("start {landed}")).ok();
    ana.commit("public.txt", "public\n");
    ana.board(&format!("done {landed}")).ok();
    ana.git("push -q origin landed");
    for (outcome, marker) in [("unready", "marksetup"), ("fails", "markstdout")] {
        let refused = ana.with_env("OUTCOME", outcome).board(&format!("land {landed}")).exits(1);
        assert!(refused.stderr.contains(marker), "{refused}");
    }
    ana.board("run test --trunk").ok();
    ana.board(&format!("done {landed}")).ok();
    ana.board(&format!("land {landed}")).ok();
    #[cfg(unix)]
    run_agents(&ana);
    ana.board("prune").ok();
    ana.board("audit --fetch").ok();
    ana.feed("git-board redact -", b"slip of the pen").ok();
    ana.git("clone -q --bare ../../remote.git ../upstream.git");
    ana.git("remote add upstream ../upstream.git");
    ana.git("fetch -q upstream");
    ana.board("init --trunk upstream/main").ok();
    ana.board("sync").ok();
    ana.git(&format!("push -q --mirror '{}'", mirror.path.display()));

    for receiver in [&remote, &mirror] {
        let log = receiver.git("log refs/board/main");
        assert!(log.contains("\"evidence\"") && log.matches("\"finding\"").count() >= 3, "{log}");
        assert_eq!(markers_in(receiver), [""; 0], "{log}");
        assert!(!log.contains("blake3"), "a hash would confirm a guess");
    }
}

#[rstest]
fn the_pins_of_version_0_1_are_moved_out_of_a_mirrors_reach(
    world: World,
    #[values("files", "reftable")] format: &str,
) {
    let repo = world.init("repo", &format!("--ref-format={format}"));
    let card = repo.id("add Old");
    let commit = repo.git("commit-tree -m markcode HEAD^{tree}");
    repo.git(&format!("update-ref refs/board-pins/main/{card}-{} {commit}", &commit[..12]));
    submit(&repo, "fix");
    repo.git("init -q --bare ../mirror.git");
    repo.git("push -q --mirror ../mirror.git");
    assert_eq!(markers_in(&world.at("mirror.git")), [""; 0]);
    assert_ne!(repo.git(&format!("for-each-ref --points-at {commit}")), "");
    repo.board("uninstall").ok();
    assert_eq!(repo.git("for-each-ref refs/board-pins*"), "");
}

#[cfg(unix)]
#[rstest]
fn a_command_line_names_no_local_folder(world: World) {
    let main = world.init("markpath/main", "");
    main.commit("a", "a\n");
    main.board("init").ok();
    main.git("worktree add -q ../linked");
    let [linked, home] = ["markpath/linked", "markpath/home"].map(|name| world.at(name));
    let top = main.path.parent().unwrap();
    std::fs::create_dir_all(linked.path.join("src")).unwrap();
    std::fs::create_dir_all(&home.path).unwrap();
    for (link, target) in [("link", "linked"), ("deep", "linked/src"), ("house", "home")] {
        std::os::unix::fs::symlink(target, top.join(link)).unwrap();
    }
    let top = top.display();
    let recorded = |repo: &Repo, argument: String| {
        let repo = repo.with_env("HOME", format!("{top}/house"));
        evidence(&repo, &format!("-- true {argument}"), 0)["command"].take()
    };
    for (argument, expected) in [
        (format!("-I{top}/house/include"), "true -I~/include"),
        (format!("-L{top}/home/lib"), "true -L~/lib"),
        (format!("{top}/link/new"), "true [worktree]/new"),
        (format!("{top}/deep/new"), "true [worktree]/src/new"),
        (format!("{top}/main/.env"), "true [main-worktree]/.env"),
    ] {
        assert_eq!(recorded(&linked, argument), expected);
    }
    assert_eq!(recorded(&main, format!("{top}/link/a")), "true [other-worktree]/a");
}
