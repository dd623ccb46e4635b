//! Where a board is shared, and the git config that says so.

use super::consent::{self, Consent};
use crate::error::{Code, Error, Result};
use crate::git::{self, Repo};
use crate::project::{TRACKING, board_remote, tracking_folder};
use crate::store::local::{Local, LocalFile, RemoteMemory};
use crate::store::{BoardRef, HeldChoice, Keep};
const NEGOTIATION: &str = "fetch.negotiationAlgorithm";
/// Says that the negotiation setting is ours to remove.
const OWN_NEGOTIATION: &str = "board.setNegotiation";

/// The addresses of the remote that a command agrees to, whether or not the board has been there.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Agreed {
    #[default]
    NothingNew,
    /// The repository has moved. That says nothing of the remote's push URLs.
    FetchAddress,
    EveryAddress,
}

/// What the user has asked of an exchange. One that is a side effect is asked for none of it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Asked {
    pub to_share: Agreed,
    /// To send again what the remote had and has lost.
    pub to_restore: bool,
    pub to_keep: Option<Keep>,
    pub for_held: HeldChoice,
}

/// Where a board is on a remote, and the ref that this clone fetches it into.
#[derive(Clone, Debug)]
pub struct Link {
    pub remote: String,
    /// The board's ref on the remote.
    pub target: String,
    /// This clone's copy of that ref.
    pub tracking: String,
    pub asked: Asked,
    pub board: String,
}

impl Link {
    /// The link that config describes, if the repository has a remote.
    pub fn find(repo: &Repo, board: &str) -> Result<Option<Self>> {
        let Some(remote) = board_remote(repo) else { return Ok(None) };
        let target = match repo.config("board.remoteRef") {
            Some(full) if full.starts_with("refs/") => full,
            Some(branch) => format!("refs/heads/{branch}"),
            None => format!("refs/board/{board}"),
        };
        if !git::is_valid_name(&target) || !git::is_valid_name(&remote) {
            let message = format!("cannot share a board at {target:?} of {remote:?}");
            return Err(Error::new(Code::InvalidInput, message).hint(
                "`board.remote` is a remote's name, \
                 and `board.remoteRef` a ref such as refs/heads/board",
            ));
        }
        Ok(Some(Self {
            tracking: tracking_folder(repo, &remote) + board,
            asked: Asked::default(),
            remote,
            target,
            board: board.to_owned(),
        }))
    }

    /// As [`Self::find`], for a command that needs the remote.
    pub fn require(repo: &Repo, board: &str) -> Result<Self> {
        match Self::find(repo, board)? {
            Some(link) if repo.remotes().contains(&link.remote) => Ok(link),
            Some(link) => Err(Error::new(
                Code::NoRemote,
                format!("`board.remote` names {}, which is not a remote", link.remote),
            )
            .hint("`git remote` lists them")),
            None => Err(Error::new(Code::NoRemote, "this repository has no remote")
                .hint("add one with `git remote add origin URL`")),
        }
    }

    /// Always a pattern, since `git fetch` fails on a plain refspec for a ref that is missing.
    pub fn refspec(&self) -> String {
        match self.target.strip_prefix("refs/board/") {
            Some(name) if name == self.board => {
                format!("+refs/board/*:{}*", self.tracking_folder())
            }
            _ => format!("+{}*:{}*", self.target, self.tracking),
        }
    }

    pub fn shared_key(&self) -> String {
        format!("board.{}.shared", self.board)
    }

    /// Whether the board may leave this machine without being asked to.
    pub fn is_shared(&self, repo: &Repo) -> bool {
        repo.config_flag(&self.shared_key()) == Some(true)
    }

    pub fn consent(&self, repo: &Repo) -> Consent {
        consent::of(repo, &self.board, &self.remote)
    }

    fn tracking_folder(&self) -> &str {
        self.tracking.strip_suffix(&self.board).unwrap_or_default()
    }

    /// What is known of the remote's board. It is filed under the name that the remote first had.
    pub(super) fn memory<'a>(&self, local: &'a Local) -> LocalFile<'a, RemoteMemory> {
        let first_name = self.tracking_folder().trim_start_matches(TRACKING).trim_end_matches('/');
        local.remote(first_name, &self.target)
    }

    pub fn share(&self, repo: &Repo) -> Result<()> {
        if repo.config_flag(&self.shared_key()).is_none() {
            repo.configure(&[&self.shared_key(), "true"])?;
        }
        Ok(())
    }

    /// Makes plain `git fetch` bring the board.
    pub fn follow(&self, repo: &Repo) -> Result<()> {
        for other in repo.remotes().iter().filter(|&other| *other != self.remote) {
            // A remote that used to have this one's name would fetch into the same refs.
            let key = format!("remote.{other}.fetch");
            if repo.config_all(&key).iter().any(|spec| spec.contains(self.tracking_folder())) {
                repo.configure(&["--unset-all", &key, TRACKING])?;
            }
        }
        let key = format!("remote.{}.fetch", self.remote);
        let refspec = self.refspec();
        let ours: Vec<_> =
            repo.config_all(&key).into_iter().filter(|spec| spec.contains(TRACKING)).collect();
        if ours != [refspec.clone()] {
            repo.configure(&["--replace-all", &key, &refspec, TRACKING])?;
        }
        Self::set_skipping_negotiation(repo)
    }

    /// Keeps the user's `git fetch` from offering the server every unshared board commit.
    pub fn set_skipping_negotiation(repo: &Repo) -> Result<()> {
        if repo.config(NEGOTIATION).is_none() {
            repo.configure(&[OWN_NEGOTIATION, "true"])?;
            repo.configure(&[NEGOTIATION, "skipping"])?;
        }
        Ok(())
    }

    /// Removes every config entry of ours from the repository, and returns how many there were.
    pub fn remove_config(repo: &Repo) -> Result<usize> {
        let own_negotiation = repo.config_flag(OWN_NEGOTIATION) == Some(true);
        let mut entries = repo.local_config()?;
        entries.retain(|(key, value)| {
            key.starts_with("board.")
                || key.starts_with("remote.")
                    && (value.contains(TRACKING) || BoardRef::is_shield(value))
                || own_negotiation && key.eq_ignore_ascii_case(NEGOTIATION) && value == "skipping"
        });
        entries.sort();
        entries.dedup();
        for (key, value) in &entries {
            repo.configure(&["--fixed-value", "--unset-all", key, value])?;
        }
        Ok(entries.len())
    }
}
