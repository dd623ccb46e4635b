//! Making commands for other programs, where operating systems differ in how that is done.

use std::ffi::OsStr;
use std::process::Command;

/// A command for a program that a user has named.
///
/// On Windows, Rust looks only for `NAME.exe`, where a shell would also find `npm.cmd`.
pub fn program(name: impl AsRef<OsStr>) -> Command {
    let found = if cfg!(windows) { which::which(&name).ok() } else { None };
    found.map_or_else(|| Command::new(name), Command::new)
}

/// A command for a script of the system's shell. One of several lines stops at its first failure,
/// which its last line would otherwise hide.
pub fn shell(script: &str) -> Command {
    system_shell(script, script.contains('\n'))
}

/// As [`shell`], for a script that goes on after a line has failed.
pub fn lenient_shell(script: &str) -> Command {
    system_shell(script, false)
}

#[cfg(not(windows))]
fn system_shell(script: &str, stops_at_failure: bool) -> Command {
    let mut command = Command::new("sh");
    command.args([if stops_at_failure { "-ec" } else { "-c" }, script]);
    command
}

/// `cmd` reads one line, and does not understand the quotes that Rust puts around an argument.
#[cfg(windows)]
fn system_shell(script: &str, stops_at_failure: bool) -> Command {
    let lines: Vec<_> = script.lines().filter(|line| !line.trim().is_empty()).collect();
    let line = lines.join(if stops_at_failure { " && " } else { " & " });
    let mut command = Command::new("cmd");
    std::os::windows::process::CommandExt::raw_arg(&mut command, format!("/S /C \"{line}\""));
    command
}

/// A path as one word of a [`shell`] script. None if it cannot be written as one.
pub fn quote_path(path: &str) -> Option<String> {
    if cfg!(windows) {
        // No file's name has a double quote there.
        return Some(format!("\"{path}\""));
    }
    shlex::try_quote(path).ok().map(String::from)
}

/// Has a command lead a process group of its own, which Ctrl-C at our terminal does not reach.
pub fn in_own_group(command: &mut Command) -> &mut Command {
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    #[cfg(windows)]
    {
        const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;
        std::os::windows::process::CommandExt::creation_flags(command, CREATE_NEW_PROCESS_GROUP);
    }
    command
}
