//! The terminal UI and the web page.

mod browser;
mod browser_actions;
mod chromium;
mod columns;
mod http;
mod page;
mod server;
#[cfg(unix)]
mod terminal;
#[cfg(unix)]
mod terminal_actions;
#[cfg(unix)]
mod tmux;
mod writes;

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
    ben.commit(branch, format!("work\n{HOSTILE}\n\x1b]2;owned\x07\u{202e}\n"));
    ben.board(&format!("run --card {id} -- sh -c 'echo \"<b>$((6 * 7)) tests\"'")).ok();
    ben.board(&format!("done {id}")).ok();
    ben.git("switch -q main");
    id
}

/// Has `ben` submit other work for a card that [`submit`] made.
fn resubmit(repo: &Repo, id: &str, branch: &str) {
    let ben = repo.actor("ben");
    ben.git(&format!("switch -q {branch}"));
    ben.commit("later", "other work\n");
    ben.board(&format!("done {id}")).ok();
    ben.git("switch -q main");
}

/// A submitted card that adds two lines to `app.py`, of which the tests run only the first.
fn submit_half_tested(repo: &Repo) -> String {
    repo.commit(".gitignore", "lcov.info\n");
    repo.commit("measured", "SF:app.py\nDA:1,1\nDA:2,0\nend_of_record\n");
    repo.commit(
        ".board.toml",
        "[gates.test]\nrun = 'cp measured lcov.info'\ncoverage = 'lcov.info'\n",
    );
    let ben = repo.actor("ben");
    ben.git("switch -qc half");
    let id = ben.id("start --new Half");
    ben.commit("app.py", "tested()\nforgotten()\n");
    ben.board("done").ok();
    ben.git("switch -q main");
    id
}

/// A card that `ben` has held with a question.
fn ask(repo: &Repo, question: &str) -> String {
    let id = repo.actor("ben").id("start --new Choose");
    repo.actor("ben").board(&format!("ask {id} {}", quoted(question))).ok();
    id
}

/// A `git board work` with two slots and one card, whose agent waits. It is killed with the test.
#[cfg(unix)]
struct Runner(std::process::Child);

#[cfg(unix)]
impl Runner {
    fn start(repo: &Repo) -> Self {
        let repo = crate::work::steps::in_real_time(repo);
        repo.id("add 'Slow job'");
        Self(crate::work::steps::spawn(&repo, "work -j 2 -- sleep 120"))
    }
}

#[cfg(unix)]
impl Drop for Runner {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// Squashes a branch onto the trunk, and returns the start of the commit's name.
fn land(repo: &Repo, branch: &str) -> String {
    repo.git(&format!("merge -q --squash {branch}"));
    repo.git("commit -qm Land");
    repo.git("rev-parse HEAD")[..7].to_owned()
}
