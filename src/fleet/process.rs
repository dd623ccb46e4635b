//! Running an agent or a reviewer to its end, or until it must be stopped.

use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{ChildStdin, Stdio};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::time::{Duration, Instant, SystemTime};

use super::agent::Launch;
use super::tree;
use crate::evidence::{TAG, was_interrupted};
use crate::files::{has_any_changed, mark_time};
use crate::git::{self, Oid, Repo};
use crate::launch;
use crate::model::{RunEnding, Seconds};

/// A longer line is passed on in pieces.
const LONGEST_LINE: usize = 4 << 20;
const LOOK: Duration = Duration::from_millis(100);

#[derive(Clone, Copy)]
pub struct Limits {
    pub timeout: Seconds,
    /// How long it may go with no output and no change to its worktree.
    pub stall: Seconds,
}

pub struct Run<'a> {
    pub launch: Launch,
    pub worktree: &'a Repo,
    /// What its processes are known by.
    pub tag: &'a str,
    pub limits: Limits,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Stream {
    Stdout,
    Stderr,
}

enum Message {
    Line(Stream, String),
    /// It has printed part of a line.
    Printed,
    Exited(Option<i32>),
}

/// Returns how it ended and any exit code, once none of its processes is left. It is stopped if
/// this thread is cancelled.
pub fn run(
    Run { launch, worktree, tag, limits }: Run<'_>,
    on_line: &mut dyn FnMut(Stream, &str),
) -> std::io::Result<(RunEnding, Option<i32>)> {
    let Launch { mut command, input } = launch;
    let top = worktree.workdir().unwrap_or(worktree.git_dir());
    worktree.vouch_to(git::clear_repository_env(&mut command));
    command.current_dir(top).env("PWD", top).env(TAG, tag);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    launch::in_own_group(&mut command);
    let mut child = command.spawn()?;
    let group = child.id();

    let (sender, messages) = mpsc::sync_channel(16);
    feed(child.stdin.take(), input);
    pass_on(child.stdout.take(), Stream::Stdout, sender.clone());
    pass_on(child.stderr.take(), Stream::Stderr, sender.clone());
    std::thread::spawn(move || {
        sender.send(Message::Exited(child.wait().ok().and_then(|status| status.code())))
    });

    let outcome = watch(&messages, SignsOfLife::new(worktree, top), limits, on_line);
    tree::end(tag);
    git::kill_group(group);
    // A process that has escaped both may hold a stream open for ever.
    let ended = Instant::now();
    while ended.elapsed() < LOOK * 20
        && let Ok(message) = messages.recv_timeout(LOOK * 5)
    {
        if let Message::Line(stream, line) = message {
            on_line(stream, &line);
        }
    }
    Ok(outcome)
}

fn watch(
    messages: &Receiver<Message>,
    mut life: SignsOfLife<'_>,
    limits: Limits,
    on_line: &mut dyn FnMut(Stream, &str),
) -> (RunEnding, Option<i32>) {
    let [timeout, stall] =
        [limits.timeout, limits.stall].map(|it| Duration::from_secs(it.0.into()));
    let began = Instant::now();
    loop {
        match messages.recv_timeout(LOOK) {
            Ok(Message::Line(stream, line)) => {
                life.last = Instant::now();
                on_line(stream, &line);
            }
            Ok(Message::Printed) => life.last = Instant::now(),
            Ok(Message::Exited(code)) => return (RunEnding::Exited, code),
            Err(_) => {}
        }
        if was_interrupted() {
            return (RunEnding::Stopped, None);
        } else if began.elapsed() >= timeout {
            return (RunEnding::TimedOut, None);
        } else if life.has_stalled(stall) {
            return (RunEnding::Stalled, None);
        }
    }
}

fn feed(stdin: Option<ChildStdin>, input: String) {
    // A program need not read it.
    std::thread::spawn(move || stdin.map(|mut stdin| stdin.write_all(input.as_bytes())));
}

fn pass_on(pipe: Option<impl Read + Send + 'static>, stream: Stream, sender: SyncSender<Message>) {
    let Some(mut reader) = pipe.map(BufReader::new) else { return };
    std::thread::spawn(move || {
        let mut line = Vec::new();
        loop {
            let arrived = reader.fill_buf().unwrap_or_default();
            let has_ended = arrived.is_empty();
            let line_end = memchr::memchr(b'\n', arrived).map(|at| at + 1);
            let length = line_end.unwrap_or(arrived.len());
            line.extend_from_slice(&arrived[..length]);
            reader.consume(length);
            if has_ended && line.is_empty() {
                return;
            }
            let message = if has_ended || line_end.is_some() || line.len() >= LONGEST_LINE {
                let text = String::from_utf8_lossy(&line).trim_end_matches(['\n', '\r']).to_owned();
                line = Vec::new();
                Message::Line(stream, text)
            } else {
                Message::Printed
            };
            if sender.send(message).is_err() {
                return;
            }
        }
    });
}

/// When a program last printed something, or changed its worktree.
struct SignsOfLife<'a> {
    worktree: &'a Repo,
    top: &'a Path,
    last: Instant,
    last_look: Instant,
    /// The file system's time and the commit that was checked out, at the last look.
    seen: Option<(SystemTime, Option<Oid>)>,
}

impl<'a> SignsOfLife<'a> {
    fn new(worktree: &'a Repo, top: &'a Path) -> Self {
        Self { worktree, top, last: Instant::now(), last_look: Instant::now(), seen: None }
    }

    /// The files are looked at only while it is silent, at most eight times in `limit`.
    fn has_stalled(&mut self, limit: Duration) -> bool {
        if self.last.elapsed() < limit / 8 || self.last_look.elapsed() < limit / 8 {
            return false;
        }
        self.last_look = Instant::now();
        let head = self.worktree.head().ok().and_then(|head| head.commit);
        let now = mark_time(self.worktree.git_dir()).ok().map(|time| (time, head));
        let has_changed = match std::mem::replace(&mut self.seen, now) {
            Some((since, earlier)) => earlier != head || has_any_changed(self.top, since),
            None => now.is_some(),
        };
        if has_changed {
            self.last = Instant::now();
        }
        self.last.elapsed() >= limit
    }
}
