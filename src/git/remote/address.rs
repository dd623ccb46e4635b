//! Which repository a remote stands for, however its URL is spelt.

use std::fmt;

use bstr::ByteSlice;
use gix::remote::Direction;
use gix::url::Scheme;

use crate::git::{Repo, real_path};
use crate::model::token;

/// A repository's place, without the protocol or any credentials. `git@host:team/app.git` and
/// `https://me:secret@host/team/app` are both `host/team/app`.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Address {
    /// With its port, if the URL has one. None for a folder of this machine.
    host: Option<String>,
    path: String,
}

impl Address {
    /// Whether this may be the same repository under another name for its host, such as an alias in
    /// ssh's configuration.
    pub fn has_path_of(&self, other: &Self) -> bool {
        trim_path(&self.path) == trim_path(&other.path)
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.host {
            Some(host) => write!(f, "{host}/{}", self.path),
            None => f.write_str(&self.path),
        }
    }
}

fn trim_path(path: &str) -> &str {
    path.trim_matches('/').trim_end_matches(".git")
}

impl Repo {
    pub fn remotes(&self) -> Vec<String> {
        let names = self.gix.remote_names().into_iter().map(|name| name.to_string());
        names.filter(|name| self.has_remote(name)).collect()
    }

    pub fn has_remote(&self, name: &str) -> bool {
        self.config(&format!("remote.{name}.url")).is_some()
    }

    pub(super) fn address(&self, url: &str) -> Address {
        // A remote helper's URL can be a whole command line, which is not fit to show.
        let is_for_helper = url.split_once("::").is_some_and(|(name, _)| !name.contains('['));
        let Some(parsed) = gix::url::parse(url).ok().filter(|_| !is_for_helper) else {
            return Address { host: None, path: token(&[url.as_bytes()]) };
        };
        let path = parsed.path.to_str_lossy();
        let Some(host) = parsed.host().filter(|_| parsed.scheme != Scheme::File) else {
            return Address { host: None, path: self.real_folder(&path) };
        };
        let port = parsed.port.filter(|&port| Some(port) != parsed.scheme.default_port());
        let port = port.map_or(String::new(), |port| format!(":{port}"));
        let without_query = path.split('?').next().unwrap_or_default();
        Address { host: Some(host.to_lowercase() + &port), path: trim_path(without_query).into() }
    }

    /// The folder that git would open for a local URL.
    fn real_folder(&self, path: &str) -> String {
        let top = self.workdir().unwrap_or(self.git_dir());
        let path = path.trim_end_matches('/').trim_end_matches("/.git");
        let spellings = [top.join(path), top.join(format!("{path}.git"))];
        let real = spellings.iter().find_map(|folder| dunce::canonicalize(folder).ok());
        // A folder on a disk that is not mounted keeps its address.
        let real = real.or_else(|| real_path(&spellings[0]));
        real.map_or(path.to_owned(), |real| real.to_string_lossy().into_owned())
    }

    /// The URL that a remote is fetched from, as it is written. Of several, git fetches the first.
    fn written_url(&self, remote: &str) -> Option<String> {
        self.config_all(&format!("remote.{remote}.url")).into_iter().next()
    }

    /// A remote's URLs after `insteadOf` and `pushInsteadOf`.
    fn rewritten_urls(&self, remote: &str, direction: Direction) -> Vec<String> {
        let Ok(remote) = self.gix.find_remote(remote) else { return Vec::new() };
        remote.urls(direction).map(|url| url.to_bstring().to_string()).collect()
    }

    /// The addresses of the repository that a remote is fetched from: after `insteadOf`, and then
    /// as it is written.
    pub fn fetch_addresses(&self, remote: &str) -> Vec<String> {
        let rewritten = self.rewritten_urls(remote, Direction::Fetch).into_iter().take(1);
        let urls = rewritten.chain(self.written_url(remote));
        urls.map(|url| self.address(&url).to_string()).collect()
    }

    /// Whether `git push REMOTE` may reach another repository than `git fetch REMOTE` reads.
    pub fn pushes_elsewhere(&self, remote: &str) -> bool {
        let config = self.gix.config_snapshot();
        let is_plain = self.config(&format!("remote.{remote}.pushurl")).is_none()
            && self.config_all(&format!("remote.{remote}.url")).len() < 2
            && config.plumbing().sections_by_name("url").is_none();
        if is_plain {
            return false;
        }
        let fetched = self.rewritten_urls(remote, Direction::Fetch);
        let Some(read) = fetched.first() else { return true };
        let is_elsewhere = |url: &String| url != read && self.address(url) != self.address(read);
        self.rewritten_urls(remote, Direction::Push).iter().any(is_elsewhere)
    }

    /// The host of a remote's forge and the repository's path there, unless it is a local one.
    ///
    /// As for `gh`, the URL counts after `insteadOf`, and an ssh alias as the host that it stands for.
    /// The URL as it is written counts where `insteadOf` only leads to a mirror.
    pub fn forge_address(&self, remote: &str) -> Option<(String, String)> {
        let written = self.on_forge(&self.written_url(remote)?);
        let is_public = |(host, _): &(String, String)| host == "github.com" || host == "gitlab.com";
        if written.as_ref().is_some_and(is_public) {
            return written;
        }
        let rewritten = self.rewritten_urls(remote, Direction::Fetch).into_iter().next();
        rewritten.and_then(|url| self.on_forge(&url)).or(written)
    }

    fn on_forge(&self, url: &str) -> Option<(String, String)> {
        let url = gix::url::parse(url).ok()?;
        let host = match (&url.scheme, url.port) {
            (Scheme::Ssh, _) => self.web_host(url.host()?),
            (Scheme::Http | Scheme::Https, Some(port)) => format!("{}:{port}", url.host()?),
            _ => url.host()?.to_owned(),
        };
        Some((host.to_lowercase(), trim_path(&url.path.to_str_lossy()).to_owned()))
    }
}
