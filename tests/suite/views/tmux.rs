//! A terminal of 80 by 24, driven through tmux.

use super::{quoted, until};
use crate::support::Repo;

/// A tmux server of the test's own.
pub struct Terminal(Repo);

impl Terminal {
    pub fn start(repo: &Repo) -> Self {
        let terminal = Self::running(repo, "sh -c 'echo $$ >../pid; exec git-board tui'");
        terminal.sees("q quit");
        terminal
    }

    pub fn running(repo: &Repo, command: &str) -> Self {
        let terminal = Self(repo.clone());
        let script = &format!("{command}; echo ended $?; stty -a | grep icanon; cat");
        terminal.tmux(&format!("-f /dev/null new -d -x 80 -y 24 sh -c {}", quoted(script)));
        terminal
    }

    pub fn tmux(&self, args: &str) -> String {
        self.0.run(&format!("tmux -u -S ../tmux {args}")).ok().stdout
    }

    pub fn keys(&self, keys: &str) {
        self.tmux(&format!("send-keys {keys}"));
    }

    #[track_caller]
    pub fn sees(&self, wanted: &str) -> String {
        until(wanted, || self.tmux("capture-pane -p"))
    }

    #[track_caller]
    pub fn is_restored(&self, exit: u8) {
        self.sees(&format!("ended {exit}"));
        self.sees(" icanon");
        assert_eq!(self.tmux("display -p '#{alternate_on} #{cursor_flag}'"), "0 1\n");
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.0.run("tmux -S ../tmux kill-server");
    }
}
