//! The ways by which a push can reach the repository that a remote is fetched from.
//!
//! `pushurl`, `pushInsteadOf` and a second `url` can all send `git push` somewhere else, such as a
//! fork or a backup. A push counts only once it is in the repository that others read.

use std::process::Command;

use super::address::Address;
use super::network::{Network, quote};
use crate::error::{Code, Error, Result};
use crate::git::{Oid, Repo};

/// One URL to push to.
pub(super) struct Route {
    /// None to push to the remote by its name.
    pub url: Option<String>,
    pub address: Address,
    /// It is known to lead to the repository that is fetched from.
    pub is_read: bool,
}

#[derive(Default)]
pub(super) struct Routes {
    /// These are tried in turn, until one gets the commit to where it is read.
    pub ways: Vec<Route>,
    /// Push URLs with another path. They may be forks, or the source of a read-only replica.
    pub last_resorts: Vec<Route>,
    /// Further repositories that the user pushes to besides the one that is read.
    pub backups: Vec<Route>,
}

impl Routes {
    /// Drops the routes to any other address than these.
    pub fn keep_within(&mut self, addresses: &[String]) {
        for routes in [&mut self.ways, &mut self.last_resorts, &mut self.backups] {
            routes.retain(|route| addresses.contains(&route.address.to_string()));
        }
    }
}

impl Repo {
    /// The URL that git fetches a remote from, and those that it pushes to, one a line.
    fn urls(&self, remote: &str) -> Result<(String, String)> {
        let fetch_url = self.git_line(&["remote", "get-url", "--", remote])?;
        let push_urls = self.git_line(&["remote", "get-url", "--push", "--all", "--", remote])?;
        Ok((fetch_url, push_urls))
    }

    /// Every address that a push to the remote may reach. The first is the one that is fetched from.
    pub fn all_addresses(&self, remote: &str) -> Result<Vec<String>> {
        let (fetch_url, push_urls) = self.urls(remote)?;
        let mut addresses = Vec::new();
        for url in fetch_url.lines().chain(push_urls.lines()) {
            let address = self.address(url).to_string();
            if !addresses.contains(&address) {
                addresses.push(address);
            }
        }
        Ok(addresses)
    }

    /// The addresses of the remote's backups in which a ref is at another commit than `expected`, or
    /// that do not answer.
    pub fn backups_not_at(&self, remote: &str, name: &str, expected: Oid) -> Result<Vec<String>> {
        let network = Network::Attended;
        let mut addresses = Vec::new();
        for Route { url, address, .. } in self.routes(remote, network)?.backups {
            let (mut command, alias) = self.git_for_url(remote, &url.unwrap_or_default());
            let reply = self.run_on_network(
                command.args(["ls-remote", "--", &alias, name]),
                remote,
                network,
            )?;
            let is_level =
                reply.stdout.is_empty() || reply.stdout.starts_with(&expected.to_string());
            if !reply.success || !is_level {
                addresses.push(address.to_string());
            }
        }
        Ok(addresses)
    }

    /// Whether a ref is at `expected` in every repository that the remote pushes to.
    pub fn is_at_every_push_url(&self, remote: &str, name: &str, expected: Oid) -> Result<bool> {
        for url in self.urls(remote)?.1.lines() {
            let (mut command, alias) = self.git_for_url(remote, url);
            command.args(["ls-remote", "--", &alias, name]);
            let reply = self.run_on_network(&mut command, remote, Network::Attended)?;
            if !reply.stdout.starts_with(&expected.to_string()) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub(super) fn routes(&self, remote: &str, network: Network) -> Result<Routes> {
        let (fetch_url, push_urls) = self.urls(remote)?;
        let read = self.address(&fetch_url);
        let route = |url: &str| {
            let address = self.address(url);
            Route { url: Some(url.to_owned()), is_read: address == read, address }
        };
        let (mut ways, others): (Vec<_>, Vec<_>) =
            push_urls.lines().map(route).partition(|route| route.is_read);
        if let ([only], []) = (ways.as_mut_slice(), others.as_slice()) {
            only.url = None;
        }
        if !ways.is_empty() {
            return Ok(Routes { ways, backups: others, ..Routes::default() });
        }
        let (mut ways, last_resorts): (Vec<_>, Vec<_>) =
            others.into_iter().partition(|route| route.address.has_path_of(&read));
        if ways.is_empty() {
            self.check_pushes_are_enabled(remote, &last_resorts, network)?;
        }
        ways.push(route(&fetch_url));
        Ok(Routes { ways, last_resorts, ..Routes::default() })
    }

    /// The URL that a push of code tries first. None if the remote's name does for it.
    pub(in crate::git) fn code_push_url(&self, remote: &str) -> Result<Option<String>> {
        Ok(self.routes(remote, Network::Attended)?.ways.into_iter().next().and_then(|way| way.url))
    }

    /// People forbid pushes to a remote by giving it a push URL that leads nowhere.
    fn check_pushes_are_enabled(
        &self,
        remote: &str,
        routes: &[Route],
        network: Network,
    ) -> Result<()> {
        let mut said = String::new();
        for url in routes.iter().filter_map(|route| route.url.as_deref()) {
            let (mut command, alias) = self.git_for_url(remote, url);
            command.args(["ls-remote", "--", &alias, "HEAD"]);
            let reply = self.run_on_network(&mut command, remote, network)?;
            if reply.success {
                return Ok(());
            }
            said += &reply.stderr;
        }
        let message =
            format!("the push URL of {remote} leads to no repository: {}", quote(said.lines()));
        Err(Error::new(Code::Remote, message).hint("`git remote -v` shows it; nothing was pushed"))
    }

    /// A `git` command, and the name by which it reaches exactly `url`.
    ///
    /// Git would apply the user's `insteadOf` and `pushInsteadOf` to the URL itself. The longest
    /// match wins, so a rule for a name that is longer than the URL overrides them.
    pub(super) fn git_for_url(&self, remote: &str, url: &str) -> (Command, String) {
        let alias = format!("{url}/.");
        let mut command = self.git();
        command.env("GIT_BOARD_ROUTE", &alias);
        for rule in ["insteadOf", "pushInsteadOf"] {
            command.arg(format!("--config-env=url.{url}.{rule}=GIT_BOARD_ROUTE"));
        }
        if let Some(proxy) = self.config(&format!("remote.{remote}.proxy")) {
            command.arg("-c").arg(format!("http.proxy={proxy}"));
        }
        (command, alias)
    }
}
