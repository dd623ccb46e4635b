//! Which host a name in an ssh URL stands for.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::env;
use crate::git::{Repo, capture_output};

/// `ssh -G` connects to nothing, but a `Match exec` line can make it slow.
const TIMEOUT: Duration = Duration::from_secs(10);

impl Repo {
    /// The host that serves the web and the API, for the host of an ssh URL.
    pub(super) fn web_host(&self, name: &str) -> String {
        let host = match name {
            "github.com" | "gitlab.com" => None,
            _ => self.ssh_commands().iter().find_map(|ssh| real_host(ssh, name)),
        };
        // These two serve ssh on port 443.
        match host.as_deref().unwrap_or(name) {
            "ssh.github.com" => "github.com".into(),
            "altssh.gitlab.com" => "gitlab.com".into(),
            host => host.into(),
        }
    }

    /// The ways to run ssh that may know an alias, beginning with git's own.
    fn ssh_commands(&self) -> Vec<Vec<String>> {
        let chosen = env::var("GIT_SSH_COMMAND").or_else(|| self.config("core.sshCommand"));
        let is_ssh = |words: &Vec<String>| {
            words.first().and_then(|program| Path::new(program).file_stem()) == Some("ssh".as_ref())
        };
        let chosen = chosen.and_then(|line| shlex::split(&line)).filter(is_ssh);
        let mut commands = vec![chosen.unwrap_or_else(|| vec!["ssh".into()])];
        // OpenSSH looks in the account's home folder, which need not be `HOME`.
        if let Some(file) = env::home().map(|home| home.join(".ssh/config"))
            && file.is_file()
        {
            commands.push(vec!["ssh".into(), "-F".into(), file.to_string_lossy().into_owned()]);
        }
        commands
    }
}

/// None if `name` is no alias.
fn real_host(ssh: &[String], name: &str) -> Option<String> {
    let mut command = Command::new(&ssh[0]);
    command.args(&ssh[1..]).args(["-G", "--", name]).stdin(Stdio::null());
    let output = capture_output(&mut command, Some(Instant::now() + TIMEOUT)).ok()??;
    let host = output.stdout.lines().find_map(|line| line.strip_prefix("hostname "))?;
    (output.success && !host.eq_ignore_ascii_case(name)).then(|| host.to_owned())
}
