//! `git board diff`.

use rstest::{fixture, rstest};
use serde_json::Value;

use super::{begin, numbered, squash, submit};
use crate::spine::steps::column;
use crate::support::{Repo, Team, repo, team};

#[fixture]
fn project(repo: Repo) -> Repo {
    repo.commit("a.txt", numbered(&[]));
    repo
}

/// Each file's path, and then its changed lines with their numbers.
fn changes(diff: &Value) -> Vec<String> {
    let mut lines = Vec::new();
    for file in diff["files"].as_array().unwrap() {
        lines.push(file["path"].as_str().unwrap().to_owned());
        let hunks = file["hunks"].as_array().unwrap();
        for line in hunks.iter().flat_map(|hunk| hunk["lines"].as_array().unwrap()) {
            let text = line["text"].as_str().unwrap();
            match line["kind"].as_str().unwrap() {
                "added" => lines.push(format!("+{} {text}", line["new"])),
                "removed" => lines.push(format!("-{} {text}", line["old"])),
                _ => {}
            }
        }
    }
    lines
}

#[rstest]
fn it_is_the_same_change_from_the_first_commit_until_after_a_revert(project: Repo) {
    let id = begin(&project, "work");
    assert_eq!(project.refusal("diff"), "no_work");
    let head = project.commit("a.txt", numbered(&[(3, "three")]));
    let check = |when: &str| {
        let diff = project.json(&format!("diff {id}"));
        assert_eq!(changes(&diff), ["a.txt", "-3 line 3", "+3 three"], "{when}");
        assert_eq!(diff["head"], head, "{when}");
    };
    check("started");
    project.board("done").ok();
    project.git("switch -q main");
    project.commit("a.txt", numbered(&[(25, "the trunk's")]));
    check("submitted");
    squash(&project, "work");
    check("done");
    project.git("revert --no-edit HEAD");
    assert_eq!(project.state(&id), "reverted");
    check("reverted");
    project.board(&format!("drop {id} Wrong")).ok();
    check("dropped");
}

#[cfg(unix)]
#[rstest]
fn what_a_pipe_gets_is_a_patch_that_git_applies(project: Repo) {
    use std::os::unix::ffi::OsStrExt;
    project.write("gone", "old\n");
    project.write("mode", "same\n");
    project.commit("moved", numbered(&[(1, "moved")]));
    let id = begin(&project, "work");
    project.git("rm -q gone");
    project.git("mv moved 'new place'");
    project.write("new place", numbered(&[(1, "moved"), (9, "edited")]));
    project.write("a.txt", numbered(&[(1, "\ttab \r"), (15, "--- a/x"), (30, "last")]).trim_end());
    project.write("empty", "");
    project.write(std::ffi::OsStr::from_bytes(b"odd \"\xff\x1b\n"), b"latin \xe9\x1b[2J\n");
    crate::spine::steps::script(&project, "mode", "same\n");
    std::os::unix::fs::symlink("a.txt", project.path.join("link")).unwrap();
    project.commit("é/deep", "new\n");
    project.board("done").ok();
    project.git("switch -q main");
    project.run(&format!("sh -c 'git-board diff {id} | git apply --index'")).ok();
    assert_eq!(project.git("write-tree"), project.git("rev-parse work^{tree}"));
}

#[rstest]
fn a_person_sees_every_byte_and_no_attribute_hides_a_file(project: Repo) {
    begin(&project, "work");
    project.write(".gitattributes", "* -diff\n");
    project.write("picture", b"\0\x01");
    project.commit("b.txt", "\u{1b}[2J\u{202e}\thidden\r\n");
    project.with_env("GIT_PAGER_IN_USE", "true").with_env("GIT_PAGER", "cat").board("diff").says(
        snapbox::str![[r#"
wdraqejfss work
At a73ba1a: 3 files, +2 -0
diff --git a/.gitattributes b/.gitattributes
new file mode 100644
--- /dev/null
+++ b/.gitattributes
@@ -0,0 +1 @@
+* -diff
diff --git a/b.txt b/b.txt
new file mode 100644
--- /dev/null
+++ b/b.txt
@@ -0,0 +1 @@
+^[[2J<U+202E>	hidden^M
diff --git a/picture b/picture
new file mode 100644
Binary files /dev/null and b/picture differ

"#]],
    );
}

#[rstest]
#[ignore = "needs tmux"]
fn on_a_terminal_it_goes_through_gits_pager(project: Repo) {
    submit(&project, "work", &["b.txt"]);
    project.git("config core.pager 'echo LESS=$LESS >../paged; cat >>../paged'");
    let script = "git board diff; tmux -S ../tmux wait -S ended";
    project.run(&format!("tmux -f /dev/null -S ../tmux new -d '{script}' ';' wait ended")).ok();
    let paged = std::fs::read_to_string(project.path.join("../paged")).unwrap();
    assert!(
        paged.starts_with("LESS=FRX\n") && paged.contains("\u{1b}[32m+work in b.txt"),
        "{paged}"
    );
}

#[rstest]
fn since_a_review_it_leaves_out_what_a_rebase_brought(project: Repo) {
    let id = begin(&project, "work");
    project.write("dropped", "no good\n");
    project.write("kept", "good\n");
    project.commit("a.txt", numbered(&[(3, "three"), (10, "tne")]));
    project.board("done").ok();
    assert_eq!(project.refusal("diff --since-review"), "wrong_state");
    project.actor("ben").board(&format!("review {id} --fail Typo")).ok();
    let since = || project.json(&format!("diff {id} --since-review"));

    project.git("switch -q main");
    project.write("other", "the trunk's\n");
    project.commit("a.txt", numbered(&[(25, "the trunk's")]));
    project.git("rebase -q main work");
    assert_eq!(changes(&since()), [""; 0]);
    project.git("rm -q dropped");
    project.commit("a.txt", numbered(&[(3, "three"), (10, "ten"), (25, "the trunk's")]));
    project.board("done").ok();
    assert_eq!(changes(&since()), ["a.txt", "-10 tne", "+10 ten", "dropped", "-1 no good"]);
    assert_eq!(since()["since"]["actor"], "ben");
}

#[rstest]
fn a_conflict_that_was_resolved_against_the_trunk_shows_since_a_review(project: Repo) {
    let id = begin(&project, "work");
    project.commit("a.txt", numbered(&[(3, "ours")]));
    project.board("done").ok();
    project.actor("ben").board(&format!("review {id} --pass")).ok();
    project.git("switch -q main");
    project.commit("a.txt", numbered(&[(3, "a fix on the trunk")]));
    project.git("rebase -q -X theirs main work");
    project.board("done").ok();
    let diff = project.json("diff --since-review");
    assert_eq!(changes(&diff), ["a.txt", "-3 a fix on the trunk", "+3 ours"]);
    assert_eq!(diff["files"][0]["conflicted"], true);
}

#[rstest]
fn a_clone_that_never_had_the_commits_reads_them_from_the_trunk(
    team: Team,
    #[values(true, false)] is_squash: bool,
) {
    let Team { ana, ben, .. } = &team;
    let id = submit(ana, "work", &["one", "two"]);
    for clone in [ana, ben] {
        clone.board("sync").ok();
    }
    assert_eq!(ben.refusal(&format!("diff {id}")), "cannot_tell");
    ana.commit("other", "somebody else's\n");
    if is_squash {
        squash(ana, "work");
    } else {
        ana.git("cherry-pick main..work");
    }
    ana.git("push -q");
    ben.git("pull -q");
    let diff = ben.json(&format!("diff {id}"));
    assert_eq!(changes(&diff), ["one", "+1 work in one", "two", "+1 work in two"]);
    assert_eq!(
        (&diff["landed_as"], &diff["differs"]),
        (&ben.git("rev-parse HEAD").into(), &Value::Null)
    );
}

#[rstest]
fn a_pushed_branch_is_fetched_and_its_head_names_what_was_read(team: Team) {
    let Team { ana, ben, .. } = &team;
    let id = submit(ana, "work", &["one"]);
    ana.git("push -q origin work");
    for clone in [ana, ben] {
        clone.board("sync").ok();
    }
    let diff = ben.json(&format!("diff {id}"));
    ben.board(&format!("review {id} --pass --head {}", diff["head"])).ok();
    assert_eq!(ben.card(&id)["reviews"][0]["print"], diff["print"]);
}

#[rstest]
fn stacked_work_and_each_delivery_have_their_own(project: Repo) {
    let paths = |args: &str| column(&project.json(args)["files"], "path");
    let below = submit(&project, "below", &["below"]);
    let id = project.id(&format!("add Above --after {below}"));
    project.board(&format!("start {id} --stack")).ok();
    project.commit("first", "1\n");
    project.board(&format!("done {id} --more")).ok();
    project.commit("second", "2\n");
    assert_eq!(paths(&format!("diff {id} --delivery 2")), ["second"]);
    project.board(&format!("done {id}")).ok();
    assert_eq!(paths(&format!("diff {id}")), ["first"]);
    assert_eq!(paths(&format!("diff {id} --delivery 2")), ["second"]);
    for number in [0, 3] {
        assert_eq!(project.refusal(&format!("diff {id} --delivery {number}")), "invalid_input");
    }
}

#[rstest]
fn lines_that_no_test_ran_are_marked(project: Repo) {
    project.write(".gitignore", "lcov.info\n");
    project.write("report", "SF:b.py\nDA:1,1\nDA:2,0\nend_of_record\n");
    project.commit(
        ".board.toml",
        "[gates.test]\nrun = 'cat report >lcov.info'\ncoverage = 'lcov.info'\n",
    );
    begin(&project, "work");
    project.commit("b.py", "ran()\nnever()\n");
    project.board("done").ok();
    let lines = project.json("diff")["files"][0]["hunks"][0]["lines"].take();
    assert_eq!([&lines[0]["untested"], &lines[1]["untested"]], [&Value::Null, &true.into()]);
    assert!(project.board("diff").ok().stdout.contains("\nNo test ran b.py:2\n"));
    let person = project.with_env("GIT_PAGER_IN_USE", "true").with_env("GIT_PAGER", "cat");
    assert!(person.board("diff").ok().stdout.ends_with("+ran()\n+never()  ◀ no test ran this\n"));
}
