//! The front ends that keep running: the MCP server, the terminal UI and the web page.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Stdio;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::REV_PARSE;
use crate::lab::{Dir, Lab};
use crate::matrix;

pub fn run(lab: &Lab) {
    let has_script =
        lab.at("").command("script --version").output().is_ok_and(|s| s.status.success());
    if !has_script {
        eprintln!("the terminal UI is not timed: that needs util-linux's `script`");
    }
    matrix::run(lab, REV_PARSE, 11, |round| {
        let (clone, id) = (&round.project.clone, &round.project.done);
        for (tool, arguments, most) in [
            ("show", json!({"id": id}), Some(2.0)),
            ("ready", json!({"limit": 20}), Some(2.0)),
            ("note", json!({"id": id, "text": "Timed"}), None),
        ] {
            round.time(&format!("MCP `{tool}`"), most, || call(clone, tool, &arguments));
        }
        if has_script {
            round.time("`tui`, start to first screen", None, || first_screen(clone));
        }
        round.board("`tui` or `web`, the columns for a search", clone, "--json tui invoice", None);
        round.board("`tui` or `web`, the columns for a label", clone, "--json tui label:BUG", None);
        round.time("`web`, start to first screen", None, || first_page(clone));
    });
}

/// The time of a call to a server that has answered one already.
fn call(dir: &Dir, tool: &str, arguments: &Value) -> Duration {
    let mut server = dir.command("git-board mcp");
    let mut server = server.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut answers = BufReader::new(server.stdout.take().unwrap());
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    let params = json!({"name": tool, "arguments": arguments, "_meta": meta});
    let [_, time] = [0, 1].map(|id| {
        let request = json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params});
        let (request, mut answer, began) = (format!("{request}\n"), String::new(), Instant::now());
        server.stdin.as_mut().unwrap().write_all(request.as_bytes()).unwrap();
        answers.read_line(&mut answer).unwrap();
        assert!(answer.contains(r#""isError":false"#), "{answer}");
        began.elapsed()
    });
    drop(server.stdin.take());
    server.wait().unwrap();
    time
}

/// Includes starting `script`, which provides the terminal, and `stty`.
fn first_screen(dir: &Dir) -> Duration {
    let mut command = dir.command("script -qec 'stty cols 80 rows 24; git-board tui' /dev/null");
    let began = Instant::now();
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut screen, mut drawn) = (BufReader::new(child.stdout.take().unwrap()), Vec::new());
    // The last word of the last row.
    while !drawn.ends_with(b"quit") {
        assert!(screen.read_until(b't', &mut drawn).unwrap() > 0, "{}", drawn.escape_ascii());
    }
    let elapsed = began.elapsed();
    child.stdin.as_mut().unwrap().write_all(b"q").unwrap();
    assert!(child.wait().unwrap().success());
    elapsed
}

/// The document has the inbox and the columns. The script fetches the panels afterwards.
fn first_page(dir: &Dir) -> Duration {
    let mut command = dir.command("git-board web --port 0");
    let (began, mut url, mut page) = (Instant::now(), String::new(), String::new());
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    BufReader::new(child.stdout.take().unwrap()).read_line(&mut url).unwrap();
    let (address, path) = url.trim().trim_start_matches("http://").split_once('/').unwrap();
    let mut stream = TcpStream::connect(address).unwrap();
    let request = format!("GET /{path} HTTP/1.0\r\nHost: localhost\r\n\r\n");
    stream.write_all(request.as_bytes()).unwrap();
    stream.read_to_string(&mut page).unwrap();
    let elapsed = began.elapsed();
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(page.ends_with("</html>\n"), "{page}");
    elapsed
}
