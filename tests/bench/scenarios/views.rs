//! From starting each view to its first screen.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Stdio;
use std::time::{Duration, Instant};

use crate::lab::{Dir, Lab};
use crate::measure::{Job, medians, report};

const ROUNDS: usize = 11;

pub fn run(lab: &Lab) {
    let dir = lab.project(10_000).clone;
    match dir.command("script --version").output() {
        Ok(found) if found.status.success() => {
            report("`tui`, start to first screen, 10,000 cards", median(|| first_screen(&dir)));
        }
        _ => eprintln!("the terminal UI is not timed: that needs util-linux's `script`"),
    }
    report("`web`, start to the whole page received, 10,000 cards", median(|| first_page(&dir)));
    let lines = ["git-board --json tui invoice", "git-board web --out ../board.html"];
    let [search, file] = medians(ROUNDS, lines.map(|line| Job::new(&dir, line)));
    report("the columns for a search, 10,000 cards", search);
    report("`web --out`, 10,000 cards", file);
}

fn median(mut time: impl FnMut() -> Duration) -> Duration {
    let mut times: Vec<_> = (0..ROUNDS).map(|_| time()).collect();
    times.sort();
    times[ROUNDS / 2]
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

fn first_page(dir: &Dir) -> Duration {
    let mut command = dir.command("git-board web --port 0");
    let (began, mut url, mut page) = (Instant::now(), String::new(), String::new());
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    BufReader::new(child.stdout.take().unwrap()).read_line(&mut url).unwrap();
    let mut stream = TcpStream::connect(url.split('/').nth(2).unwrap()).unwrap();
    stream.write_all(b"GET / HTTP/1.0\r\nHost: localhost\r\n\r\n").unwrap();
    stream.read_to_string(&mut page).unwrap();
    let elapsed = began.elapsed();
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(page.ends_with("</html>\n"), "{page}");
    elapsed
}
