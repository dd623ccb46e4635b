//! Ending every process that an agent has started.
//!
//! Agents start shells in sessions of their own, and leave daemons behind, so a process group does
//! not hold them all. Each agent therefore gets a tag in its environment, which its descendants
//! inherit. Its tree is the processes that have the tag, and the descendants of those.

use std::collections::HashSet;
use std::io::Read;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use sysinfo::{
    Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, Signal, System, UpdateKind,
};

use crate::env;
use crate::error::{Context, Result};
use crate::evidence::TAG;
use crate::launch;

/// How long processes have to end by themselves, and how long a kill may take.
const GRACE: Duration = Duration::from_secs(2);

/// Ends the tree of each process whose tag begins with `prefix`.
pub fn end(prefix: &str) {
    let Ok(mut system) = System::new() else { return };
    let wanted = format!("{TAG}={prefix}");
    let mut members = HashSet::new();
    let began = Instant::now();
    while began.elapsed() < GRACE * 2 {
        let known = members.clone();
        update(&mut system, &wanted, &mut members);
        if members.is_empty() {
            return;
        }
        for process in members.iter().filter_map(|&pid| system.process(pid)) {
            if began.elapsed() >= GRACE {
                let _ = process.kill();
            } else if !known.contains(&process.pid()) {
                let _ = process.kill_with(Signal::Term);
            }
        }
        std::thread::sleep((began.elapsed() / 4).max(Duration::from_millis(5)));
    }
}

/// Drops the members that have ended, and adds the processes that have the tag or a member as parent.
fn update(system: &mut System, tag: &str, members: &mut HashSet<Pid>) {
    let details = ProcessRefreshKind::nothing().without_tasks().with_environ(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, details);
    let own = Pid::from_u32(std::process::id());
    let mut running: Vec<_> = system.processes().values().collect();
    running.retain(|process| process.status() != ProcessStatus::Zombie && process.pid() != own);
    members.retain(|&pid| running.iter().any(|process| process.pid() == pid));
    for process in &running {
        if process
            .environ()
            .iter()
            .any(|entry| entry.as_encoded_bytes().starts_with(tag.as_bytes()))
        {
            members.insert(process.pid());
        }
    }
    let mut has_grown = true;
    while has_grown {
        has_grown = false;
        for process in &running {
            if process.parent().is_some_and(|parent| members.contains(&parent)) {
                has_grown |= members.insert(process.pid());
            }
        }
    }
}

/// A process that ends the runner's agents if the runner is killed. It reads a pipe that only the
/// runner holds open.
pub struct Watchdog(Child);

impl Watchdog {
    pub fn start(prefix: &str) -> Result<Self> {
        let mut command = Command::new(env::program()?);
        command.args(["__watchdog", prefix]).stdin(Stdio::piped());
        command.stdout(Stdio::null()).stderr(Stdio::null());
        launch::in_own_group(&mut command);
        command.spawn().map(Self).cannot("start the watchdog")
    }

    /// What that process does.
    pub fn run(prefix: &str) {
        let _ = std::io::stdin().read_to_end(&mut Vec::new());
        if !prefix.is_empty() {
            end(prefix);
        }
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        // This closes the pipe first.
        let _ = self.0.wait();
    }
}
