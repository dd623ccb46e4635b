//! Looking for a text in the user's own history.

use std::io::{self, BufRead, BufReader};
use std::process::Stdio;

use bstr::ByteSlice;

use super::command::run;
use super::{Oid, Repo};
use crate::error::{Context, Result};

impl Repo {
    /// The commits whose messages have one of `texts`, under any ref but those that match `hidden`.
    ///
    /// The texts may be secrets, so they go on no command line.
    pub fn commits_that_mention(&self, texts: &[String], hidden: &str) -> Result<Vec<Oid>> {
        let mut command = self.git();
        command.args([
            "--no-replace-objects",
            "rev-list",
            "--no-commit-header",
            "--format=%H%n%B%x00",
        ]);
        command.arg(format!("--exclude={hidden}")).arg("--all");
        let mut search = || {
            let mut git = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
            let mut found = Vec::new();
            for commit in BufReader::new(git.stdout.take().expect("it was asked for")).split(0) {
                let commit = commit?;
                if let Some((id, message)) = commit.trim_ascii_start().split_once_str("\n")
                    && texts.iter().any(|text| message.contains_str(text))
                {
                    found.extend(Oid::from_hex(id));
                }
            }
            if git.wait()?.success() {
                Ok(found)
            } else {
                Err(io::Error::other("git rev-list failed"))
            }
        };
        search().cannot("search the messages of commits")
    }

    /// The files of a commit that have `text`, or the longest of its lines.
    pub fn files_that_mention(&self, text: &str, commit: Oid) -> Result<Vec<String>> {
        let line = text.lines().max_by_key(|line| line.len()).unwrap_or(text);
        let mut command = self.git();
        command.args(["grep", "--no-color", "--full-name", "-lzF", "-f", "-", &commit.to_string()]);
        let listed = run(command.stdin(self.input_file(line.as_bytes())?))?.stdout;
        let paths = listed.split_str("\0").filter_map(|name| name.split_once_str(":"));
        Ok(paths.map(|(_, path)| path.to_str_lossy().into_owned()).collect())
    }
}
