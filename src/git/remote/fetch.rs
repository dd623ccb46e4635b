//! Fetching from a remote, and asking what it has.

use std::time::Duration;

use super::network::{Network, quote, unreachable};
use crate::error::{Code, Error, Result};
use crate::git::{Oid, Repo};

/// The pauses before a fetch that failed in this clone is tried again, in milliseconds. Usually
/// another fetch was moving the same tracking ref.
const PAUSES: [u64; 5] = [0, 50, 200, 500, 1000];

impl Repo {
    /// Fetches `refspecs` and nothing else. Returns false if the remote lacks a ref that one names.
    ///
    /// With `deepen`, their whole history comes too, even into a shallow clone.
    pub fn fetch(
        &self,
        remote: &str,
        refspecs: &[String],
        deepen: bool,
        network: Network,
    ) -> Result<bool> {
        let mut pauses = PAUSES.iter();
        loop {
            let mut command = self.git();
            command.args(["-c", "fetch.negotiationAlgorithm=skipping", "fetch", "--refmap="]);
            command.args(["--prune", "--no-prune-tags", "--no-tags", "--no-recurse-submodules"]);
            command.args(["--no-write-fetch-head", "--no-auto-maintenance", "--quiet"]);
            if deepen {
                // Git's "infinite" depth. Unlike `--unshallow`, it is no error in a complete clone.
                command.arg("--depth=2147483647");
            }
            command.arg("--").arg(remote).args(refspecs);
            let reply = self.run_on_network(&mut command, remote, network)?;
            self.refresh();
            if reply.success {
                return Ok(true);
            }
            // Git's exit status does not say why it failed, so the remote is asked.
            if !self.has_sources(remote, refspecs, network)? {
                return Ok(false);
            }
            let Some(&pause) = pauses.next() else {
                let message =
                    format!("cannot fetch from {remote}: {}", quote(reply.stderr.lines()));
                return Err(Error::new(Code::Git, message).hint(format!(
                    "{remote} answers; mend that, check `git fetch {remote}`, and try again"
                )));
            };
            std::thread::sleep(Duration::from_millis(pause));
        }
    }

    /// Whether the remote has each ref that `refspecs` name in full.
    fn has_sources(&self, remote: &str, refspecs: &[String], network: Network) -> Result<bool> {
        let sources =
            refspecs.iter().filter_map(|spec| spec.trim_start_matches('+').split(':').next());
        let sources: Vec<_> = sources.collect();
        let listed = self.list_remote(remote, &sources, network)?;
        let is_listed = |source: &&str| listed.iter().any(|(_, name)| name == source);
        Ok(sources.iter().all(|source| source.contains('*') || is_listed(source)))
    }

    /// Where a ref points now, in the repository that the remote is fetched from.
    pub fn ask_ref(&self, remote: &str, name: &str, network: Network) -> Result<Option<Oid>> {
        let listed = self.list_remote(remote, &[name], network)?;
        Ok(listed.iter().find(|(_, found)| found == name).and_then(|(id, _)| id.parse().ok()))
    }

    /// The remote's default branch as it is now, if that has a commit.
    pub fn ask_default_branch(&self, remote: &str, network: Network) -> Result<Option<String>> {
        let listed = self.list_remote(remote, &["HEAD"], network)?;
        let mut heads = listed.iter().filter(|(_, name)| name == "HEAD");
        Ok(heads.find_map(|(value, _)| value.strip_prefix("ref: refs/heads/").map(str::to_owned)))
    }

    /// The two columns of `git ls-remote`: a value, and a ref's name.
    fn list_remote(
        &self,
        remote: &str,
        patterns: &[&str],
        network: Network,
    ) -> Result<Vec<(String, String)>> {
        let mut command = self.git();
        command.args(["ls-remote", "--symref", "--", remote]).args(patterns);
        let reply = self.run_on_network(&mut command, remote, network)?;
        if !reply.success {
            return Err(unreachable(remote, &quote(reply.stderr.lines())));
        }
        let rows = reply.stdout.lines().filter_map(|line| line.split_once('\t'));
        Ok(rows.map(|(value, name)| (value.to_owned(), name.to_owned())).collect())
    }
}
