//! The terminal UI and the web page.

mod browser;
mod chromium;
mod columns;
mod http;
mod page;
mod server;
#[cfg(unix)]
mod terminal;

use std::fmt::Display;
use std::time::{Duration, Instant};

use crate::support::Repo;

/// Text that would act, if it were taken for markup or sent to a terminal.
const HOSTILE: &str = "</template></script><img src=x onerror=window.owned=1>'\"&amp;";

/// Waits until what `look` sees holds `wanted`, and returns it.
#[track_caller]
fn until<T: Display>(wanted: &str, mut look: impl FnMut() -> T) -> T {
    let began = Instant::now();
    loop {
        let seen = look();
        if seen.to_string().contains(wanted) {
            return seen;
        }
        assert!(began.elapsed() < Duration::from_secs(60), "no {wanted:?} in:\n{seen}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

fn quoted(text: &str) -> String {
    shlex::try_quote(text).unwrap().into_owned()
}

/// Has `ben` start a card on a branch of this name, run a command on it and submit it.
fn submit(repo: &Repo, title: &str, branch: &str) -> String {
    let ben = repo.actor("ben");
    ben.git(&format!("switch -qc {branch}"));
    let id = ben.id(&format!("start --new {}", quoted(title)));
    ben.commit(branch, "work\n");
    ben.board(&format!("run --card {id} -- sh -c 'echo \"<b>$((6 * 7)) tests\"'")).ok();
    ben.board(&format!("done {id}")).ok();
    ben.git("switch -q main");
    id
}

/// Squashes a branch onto the trunk, and returns the start of the commit's name.
fn land(repo: &Repo, branch: &str) -> String {
    repo.git(&format!("merge -q --squash {branch}"));
    repo.git("commit -qm Land");
    repo.git("rev-parse HEAD")[..7].to_owned()
}
