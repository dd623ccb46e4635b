//! The same work in the `beads-rs` crate's `bd`, if that is on `PATH`.

use std::process::{Child, Stdio};
use std::time::Duration;

use super::exchange::source;
use crate::lab::{Dir, Lab};
use crate::measure::{Job, compare, medians};

/// Four times as fast.
const TARGET: Option<f64> = Some(0.25);

/// Its daemon, started here so that it can be stopped. Its socket is in the lab's home folder.
struct Daemon(Child);

impl Daemon {
    fn start(dir: &Dir) -> Self {
        let mut command = dir.command("bd daemon run");
        let daemon = Self(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
        std::thread::sleep(Duration::from_secs(1));
        daemon
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

pub fn run(lab: &Lab) {
    // Other trackers have the same name.
    let help = lab.at("").command("bd --help").output().map(|help| help.stdout);
    if !help.is_ok_and(|help| help.starts_with(b"Beads distributed issue tracker")) {
        return eprintln!("no peer is timed: `cargo install beads-rs` provides one");
    }
    let _daemon = Daemon::start(&lab.at(""));
    eprintln!("{}", lab.at("").run("bd --version"));
    for (size, cards) in [("100", 100), ("10,000", 10_000)] {
        let [ours, theirs] = ["ours", "theirs"].map(|side| {
            let (name, remote) =
                (format!("{side}-{cards}"), lab.bare(&format!("{side}-{cards}.git")));
            let dir = source(lab, &name, cards);
            dir.git(&format!("remote add origin '{}'", remote.path.display()));
            dir.git("push -qu origin main");
            dir
        });
        let import = [
            (&ours, "git-board import issues.jsonl"),
            (&theirs, "bd migrate from-go --input issues.jsonl --no-push"),
        ];
        let [our_time, their_time] = import.map(|(dir, line)| Job::new(dir, line).time());
        compare(&format!("import, {size} cards, one run"), our_time, ("`bd`", their_time), None);
        theirs.git("push -q origin beads/store");
        ours.run("git-board sync");
        // Reads come first, before a write gives the daemon work to do in the background.
        for (name, our_line, their_line) in [
            ("show", "show app-50", "show app-50"),
            ("ready", "ready --limit 20", "ready --limit 20"),
            ("list", "list --limit 20", "list --limit 20"),
            ("search", "search 'loop 77' --limit 20", "search 'loop 77' --limit 20"),
            ("note", "note app-50 'It is lost'", "comments add app-50 'It is lost'"),
            ("add", "add 'Report the error'", "create 'Report the error'"),
        ] {
            let jobs = [
                Job::new(&ours, format!("git-board {our_line}")),
                Job::new(&theirs, format!("bd {their_line}")),
            ];
            let [ours, theirs] = medians(21, jobs);
            compare(&format!("{name}, {size} cards"), ours, ("`bd`", theirs), TARGET);
        }
    }
}
