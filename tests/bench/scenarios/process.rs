//! The scorecard and the MCP server.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;
use std::time::Instant;

use serde_json::{Value, json};

use crate::lab::{Dir, Lab};
use crate::measure::{Job, compare, medians, report};

const GIT: (&str, &str) = ("`git rev-parse HEAD`", "git rev-parse HEAD");

pub fn run(lab: &Lab) {
    scorecard(lab);
    let project = lab.project(10_000);
    let id = &project.done;
    call(&project.clone, "show", json!({"id": id}), &format!("show {id}"));
    call(&project.clone, "ready", json!({"limit": 20}), "ready");
    call(&project.clone, "note", json!({"id": id, "text": "Timed"}), &format!("note {id} Timed"));
}

/// The generated board has a landing every minute, so its last week holds 10,080 or so.
fn scorecard(lab: &Lab) {
    let project = lab.project(100_000);
    let until = project.clone.git("log -1 --format=%cI origin/main");
    let week = format!("stats --since 7d --until {until}");
    let first = Job::new(&project.clone, format!("git-board {week}")).time();
    assert!(project.clone.json(&week)["done"].as_u64() > Some(10_000));
    let lines = [format!("git-board {week}"), format!("git-board {week} --by label"), GIT.1.into()];
    let [stats, by_label, git] = medians(101, lines.map(|line| Job::new(&project.clone, line)));
    compare("`stats` of a week, 100,000 cards", stats, (GIT.0, git), Some(10.0));
    compare("`stats --by label` of that week", by_label, (GIT.0, git), None);
    report("first `stats` in that clone, one run", first);
}

/// Times a call to a running server, in turn with the command that does the same.
fn call(dir: &Dir, tool: &str, arguments: Value, command: &str) {
    const ROUNDS: usize = 101;
    let mut server = dir.command("git-board mcp");
    let mut server = server.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut answers = BufReader::new(server.stdout.take().unwrap());
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    let params = json!({"name": tool, "arguments": arguments, "_meta": meta});
    let mut job = Job::new(dir, format!("git-board --json {command}"));
    let mut times = [Vec::new(), Vec::new()];
    for id in 0..ROUNDS {
        let request = json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params});
        let (request, mut answer, began) = (format!("{request}\n"), String::new(), Instant::now());
        server.stdin.as_mut().unwrap().write_all(request.as_bytes()).unwrap();
        answers.read_line(&mut answer).unwrap();
        times[0].push(began.elapsed());
        times[1].push(job.time());
        assert!(answer.contains(r#""isError":false"#), "{answer}");
    }
    drop(server.stdin.take());
    server.wait().unwrap();
    let [call, command] = times.map(|mut times| *times.select_nth_unstable(ROUNDS / 2).1);
    compare(&format!("MCP `{tool}`, 10,000 cards"), call, ("the command", command), Some(1.0));
}
