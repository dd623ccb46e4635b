//! Everything that comes from the process's surroundings: variables, the clock and randomness.
#![allow(clippy::disallowed_methods)]

use std::cell::RefCell;
use std::ffi::OsString;
use std::io;
use std::path::PathBuf;

use crate::error::{Context, Result};
use crate::model::Time;
use crate::model::secrets::{Masker, TextKind};

/// A variable's value, unless it is unset, blank or not UTF-8.
pub fn var(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}

/// A variable that holds a path, unless it is unset or empty.
pub fn path(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// The user's home folder, as git finds it. Windows has no `HOME` unless somebody sets it.
pub fn home() -> Option<PathBuf> {
    path("HOME").or_else(|| path("USERPROFILE").filter(|_| cfg!(windows)))
}

/// The folder for this user's caches.
pub fn cache_folder() -> Option<PathBuf> {
    let chosen = path("XDG_CACHE_HOME").or_else(|| path("LOCALAPPDATA"));
    chosen.or_else(|| Some(home()?.join(".cache"))).filter(|folder| folder.is_absolute())
}

/// The current time. Tests fix it with `GIT_BOARD_TEST_NOW`.
pub fn now() -> Time {
    var("GIT_BOARD_TEST_NOW")
        .and_then(|fixed| fixed.parse().ok())
        .unwrap_or_else(jiff::Timestamp::now)
        .into()
}

/// How long ago `began` was. No time passes on a clock that a test has fixed.
pub fn millis_since(began: std::time::Instant) -> u64 {
    if var("GIT_BOARD_TEST_NOW").is_some() { 0 } else { began.elapsed().as_millis() as u64 }
}

/// How long to wait for a forge. Tests shorten each second to `GIT_BOARD_TEST_FORGE_SECOND` milliseconds.
pub fn forge_seconds(seconds: u64) -> std::time::Duration {
    let millis = var("GIT_BOARD_TEST_FORGE_SECOND").and_then(|millis| millis.parse().ok());
    std::time::Duration::from_millis(seconds.saturating_mul(millis.unwrap_or(1000)))
}

/// Fresh random bytes. Tests fix them with `GIT_BOARD_TEST_SEED`.
pub fn entropy() -> Result<[u8; 32]> {
    if let Some(seed) = var("GIT_BOARD_TEST_SEED") {
        return Ok(blake3::hash(seed.as_bytes()).into());
    }
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).map_err(io::Error::other).cannot("get random bytes")?;
    Ok(bytes)
}

thread_local! {
    /// The agent's session that has named itself in a hook's payload or in this thread's MCP request.
    static CALLER: RefCell<Option<String>> = const { RefCell::new(None) };
}

pub fn set_caller(actor: Option<String>) {
    CALLER.set(actor);
}

/// The actor that the surroundings name: `GIT_BOARD_ACTOR`, else a coding agent's session.
pub fn actor() -> Option<String> {
    const SESSIONS: [(&str, &str); 5] = [
        ("claude", "CLAUDE_CODE_SESSION_ID"),
        ("codex", "CODEX_THREAD_ID"),
        ("gemini", "GEMINI_SESSION_ID"),
        ("copilot", "COPILOT_AGENT_SESSION_ID"),
        ("opencode", "OPENCODE_PID"),
    ];
    var("GIT_BOARD_ACTOR")
        .or_else(|| CALLER.with_borrow(Clone::clone))
        .or_else(|| SESSIONS.iter().find_map(|(agent, id)| Some(format!("{agent}:{}", var(id)?))))
        // Gemini names its session only to hooks.
        .or_else(|| var("GEMINI_CLI").map(|_| "gemini".to_owned()))
}

/// Whether somebody sees this process's messages as they come, and can answer a prompt.
pub fn is_on_terminal() -> bool {
    io::IsTerminal::is_terminal(&io::stderr())
}

/// The path of the running program.
pub fn program() -> Result<PathBuf> {
    std::env::current_exe().cannot("find the running program")
}

/// `PATH` with the running program's folder first, so that hooks reach this very binary.
pub fn path_with_program() -> Result<OsString> {
    let folder = program()?.with_file_name("");
    let path = std::env::var_os("PATH").unwrap_or_default();
    std::env::join_paths([folder].into_iter().chain(std::env::split_paths(&path)))
        .map_err(io::Error::other)
        .cannot("extend PATH")
}

/// Masks what people write, with the help of this process's variables.
pub fn masker() -> Masker {
    Masker::new(TextKind::Prose, variables())
}

/// As [`masker`], for what programs print and for command lines.
pub fn output_masker() -> Masker {
    Masker::new(TextKind::Output, variables())
}

fn variables() -> impl Iterator<Item = (String, String)> {
    std::env::vars_os()
        .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()))
}
