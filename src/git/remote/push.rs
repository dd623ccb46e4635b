//! Pushing one commit, and telling a lost race from a refusal.
//!
//! Servers word both in many ways. So after a failure the remote is asked where its ref is: a push
//! lost a race only if the ref has moved.

use std::time::Duration;

use super::network::{Network, quote, unreachable};
use super::routes::{Route, Routes};
use crate::error::Result;
use crate::git::{CommandOutput, Oid, Repo};

/// The pauses, in milliseconds, in which a server may release a lock or a replica may catch up.
const PAUSES: [u64; 2] = [200, 800];

#[derive(Clone, Copy, PartialEq)]
pub enum PushKind {
    /// A fast-forward of a board, without the project's pre-push hook.
    Board,
    /// As `Board`, but forced, provided that the ref is where it is expected.
    BoardRewrite,
    /// Code, as the user would push it, hooks and all. The branch must be where it is expected.
    Code,
}

pub struct Push<'a> {
    pub kind: PushKind,
    pub remote: &'a str,
    /// The full name of the remote's ref.
    pub target: &'a str,
    /// Where that ref was when it was last fetched.
    pub expected: Option<Oid>,
    pub commit: Oid,
    pub network: Network,
}

#[derive(Debug)]
pub enum Pushed {
    /// The repository that the remote is fetched from has the commit.
    Accepted,
    /// The remote's ref moved first. The server may have objected as well.
    LostRace(Option<Refusal>),
    Refused(Refusal),
}

#[derive(Debug)]
pub struct Refusal {
    /// What the server or the hook said.
    pub words: String,
    /// The server rejected this ref. Otherwise the push ended sooner, as it does on a pre-push
    /// hook's veto or without the right to write.
    pub is_of_ref: bool,
}

impl Refusal {
    pub fn describe(&self, remote: &str, what: &str) -> String {
        if self.is_of_ref {
            format!("{remote} refused {what}: {}", self.words)
        } else {
            format!("the push of {what} to {remote} was refused: {}", self.words)
        }
    }
}

/// The summary in the porcelain line of a ref that was not updated.
fn rejection(reply: &CommandOutput) -> Option<&str> {
    reply.stdout.lines().find(|line| line.starts_with("!\t"))?.rsplit('\t').next()
}

fn refusal(reply: &CommandOutput) -> Refusal {
    let summary = rejection(reply);
    // A pre-push hook's output is mixed with the porcelain lines.
    let is_porcelain =
        |line: &&str| line.starts_with("!\t") || line.starts_with("To ") || *line == "Done";
    let from_hook = reply.stdout.lines().filter(|line| summary.is_none() || !is_porcelain(line));
    let words = quote(summary.into_iter().chain(reply.stderr.lines()).chain(from_hook));
    Refusal { words, is_of_ref: summary.is_some() }
}

impl Repo {
    /// Pushes to the repository that the remote is fetched from, whatever its push URLs are.
    pub fn push(&self, push: &Push<'_>) -> Result<Pushed> {
        self.push_along(self.routes(push.remote, push.network)?, push)
    }

    /// As [`Self::push`], and to no other address than these.
    pub fn push_within(&self, addresses: &[String], push: &Push<'_>) -> Result<Pushed> {
        let mut routes = self.routes(push.remote, push.network)?;
        routes.keep_within(addresses);
        if routes.ways.is_empty() {
            return Err(unreachable(push.remote, "its URL has changed"));
        }
        self.push_along(routes, push)
    }

    fn push_along(&self, routes: Routes, push: &Push<'_>) -> Result<Pushed> {
        let Routes { mut ways, last_resorts, backups } = routes;
        // A push URL may be a fork's, whose own branch code would move.
        if push.kind != PushKind::Code {
            ways.extend(last_resorts);
        }
        let pushed = match ways.as_slice() {
            [only] => self.push_by(only, push)?,
            several => self.push_by_any(several, push)?,
        };
        if matches!(pushed, Pushed::Accepted) {
            for backup in &backups {
                // Nobody reads a backup, so its failure is not the push's.
                let _ = self.send(backup, push);
            }
        }
        Ok(pushed)
    }

    fn push_by_any(&self, routes: &[Route], push: &Push<'_>) -> Result<Pushed> {
        let mut failures = Vec::new();
        let mut has_answered = false;
        for route in routes {
            match self.push_by(route, push) {
                Ok(Pushed::Refused(refusal)) => {
                    has_answered = true;
                    failures.push(format!("at {}: {}", route.address, refusal.words));
                }
                Err(error) => failures.push(format!("at {}: {error}", route.address)),
                settled => return settled,
            }
        }
        let words = failures.join("; ");
        if !has_answered {
            return Err(unreachable(push.remote, &words));
        }
        Ok(Pushed::Refused(Refusal { words, is_of_ref: false }))
    }

    fn push_by(&self, route: &Route, push: &Push<'_>) -> Result<Pushed> {
        let mut pauses = PAUSES.iter();
        loop {
            let reply = self.send(route, push)?;
            if reply.success {
                return if route.is_read { Ok(Pushed::Accepted) } else { self.await_arrival(push) };
            }
            let summary = rejection(&reply);
            // Git itself saw that the ref is not where it was.
            if route.is_read && summary.is_some_and(|summary| summary.starts_with("[rejected]")) {
                return Ok(Pushed::LostRace(None));
            }
            let refusal = refusal(&reply);
            match self.ask_ref(push.remote, push.target, push.network) {
                Ok(now) if now == Some(push.commit) => return Ok(Pushed::Accepted),
                Ok(now) if now != push.expected => return Ok(Pushed::LostRace(Some(refusal))),
                Err(_) if summary.is_none() => {
                    return Err(unreachable(push.remote, &refusal.words));
                }
                _ => {}
            }
            // The winner of a race may still hold the ref's lock. A hook would only say no again.
            let may_pass = summary.is_some_and(|summary| !summary.ends_with("hook declined)"));
            match pauses.next().filter(|_| may_pass) {
                Some(&pause) => std::thread::sleep(Duration::from_millis(pause)),
                None => return Ok(Pushed::Refused(refusal)),
            }
        }
    }

    /// Looks for a commit that another URL accepted in the repository that is read.
    fn await_arrival(&self, push: &Push<'_>) -> Result<Pushed> {
        for pause in [0].into_iter().chain(PAUSES) {
            std::thread::sleep(Duration::from_millis(pause));
            match self.ask_ref(push.remote, push.target, push.network)? {
                now if now == Some(push.commit) => return Ok(Pushed::Accepted),
                now if now != push.expected => return Ok(Pushed::LostRace(None)),
                _ => {}
            }
        }
        let words = format!("it arrived, but a fetch from {} does not bring it", push.remote);
        Ok(Pushed::Refused(Refusal { words, is_of_ref: false }))
    }

    fn send(&self, route: &Route, push: &Push<'_>) -> Result<CommandOutput> {
        let Push { kind, remote, target, expected, commit, network } = *push;
        let (mut command, destination) = match &route.url {
            Some(url) => self.git_for_url(remote, url),
            None => (self.git(), remote.to_owned()),
        };
        command.arg("-c").arg(format!("remote.{remote}.mirror=false"));
        command.args(["push", "--porcelain", "--no-follow-tags"]);
        if let Some(program) = self.config(&format!("remote.{remote}.receivepack")) {
            command.arg(format!("--receive-pack={program}"));
        }
        if kind != PushKind::Code {
            command.args(["--no-verify", "--recurse-submodules=no"]);
        }
        if let Some(expected) = expected.filter(|_| kind != PushKind::Board) {
            command.arg(format!("--force-with-lease={target}:{expected}"));
        }
        command.args(["--", &destination]);
        command.arg(format!("{commit}:{target}"));
        self.run_on_network(&mut command, remote, network)
    }
}
