//! What the agents' hooks and `check` cost. With `GIT_BOARD_REPLAY`, how often the checks speak.

mod plant;
mod replay;

use std::fmt::Write;
use std::fs;
use std::process::Stdio;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::lab::{Dir, Lab};
use crate::measure::{Job, compare, medians};

pub fn run(lab: &Lab) {
    match std::env::var_os("GIT_BOARD_REPLAY") {
        Some(paths) => replay::run(lab, std::env::split_paths(&paths)),
        None => {
            hooks(lab);
            check(lab);
        }
    }
}

/// The median of a command that reads `input`, and that of the baseline, in turns.
fn fed(dir: &Dir, line: &str, input: &std::path::Path, mut baseline: Job<'_>) -> [Duration; 2] {
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..101 {
        let mut command = dir.command(line);
        command.stdin(fs::File::open(input).unwrap()).stdout(Stdio::null()).stderr(Stdio::null());
        let began = Instant::now();
        assert!(command.status().unwrap().success());
        times[0].push(began.elapsed());
        times[1].push(baseline.time());
    }
    times.map(|mut times| *times.select_nth_unstable(50).1)
}

fn hooks(lab: &Lab) {
    let project = lab.project(10_000);
    let (clone, path) = (&project.clone, crate::history::path(0));
    let scope = format!("{}/**", path.rsplit_once('/').unwrap().0);
    clone.json(&format!("edit --scope {scope}"));
    let (tip, input) = (clone.git("rev-parse refs/board/main"), lab.at("payload.json").path);
    let edit = json!({"file_path": clone.path.join(&path), "old_string": "e", "new_string": "f"});
    let shell = json!({"command": "cargo test --all && git status"});
    for (name, line, tool, tool_input, most) in [
        ("an edit", "git-board hook claude", "Edit", &edit, Some(2.0)),
        ("a command", "git-board hook claude", "Bash", &shell, Some(2.0)),
        ("an edit, through `git board`", "git board hook claude", "Edit", &edit, None),
    ] {
        let payload = json!({"session_id": "s", "cwd": clone.path, "hook_event_name": "PreToolUse", "tool_name": tool, "tool_input": tool_input});
        fs::write(&input, payload.to_string()).unwrap();
        let [hook, git] = fed(clone, line, &input, Job::new(&project.plain, "git rev-parse HEAD"));
        compare(
            &format!("hook before {name}, 10,000 cards"),
            hook,
            ("`git rev-parse HEAD`", git),
            most,
        );
    }
    assert_eq!(clone.git("rev-parse refs/board/main"), tip, "a passing hook wrote to the board");
    assert!(!clone.path.join(".git/board/hook-failures").exists(), "the hook failed");
    clone.json(&format!("edit --remove-scope {scope}"));
}

fn check(lab: &Lab) {
    let remote = lab.bare("wide.git");
    let mut stream = "blob\nmark :1\ndata 10\nfn a() {}\n\n".to_owned();
    stream +=
        "commit refs/heads/main\ncommitter ana <ana@example.com> 1700000000 +0000\ndata 5\nBegin\n";
    (0..50_000).for_each(|n| writeln!(stream, "M 100644 :1 src/d{}/f{n}.rs", n / 100).unwrap());
    remote.import(&stream);
    let clone = lab.clone(&remote, "wide");
    clone.json("init");
    clone.begin_card("work", "src/d0/f0.rs");
    clone.json("edit --scope src/d0 --size 50");
    for n in (1..10).chain(50_000..50_005) {
        fs::write(clone.path.join(format!("src/d0/f{n}.rs")), "fn b() {}\n").unwrap();
    }
    // Git reads again every file that is as new as its index, until the index is written anew.
    std::thread::sleep(Duration::from_secs(1));
    let [check, status] =
        medians(15, ["git-board check", "git status"].map(|line| Job::new(&clone, line)));
    compare("`check`, 50,000 files", check, ("`git status`", status), Some(2.0));
}
