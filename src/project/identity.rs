//! Who is acting, and from which worktree.

use std::cell::OnceCell;

use crate::env;
use crate::error::Result;
use crate::git::{Repo, sha};
use crate::model::limits;
use crate::model::text::head;
use crate::store::Author;
use crate::store::local::worktree::{self, Names};

pub struct Identity {
    /// The name to act under, in place of the one that the surroundings give.
    chosen_actor: Option<String>,
    /// This worktree's names on the board. It has none until it first writes.
    worktree: OnceCell<Names>,
    author: OnceCell<Author>,
}

impl Identity {
    pub fn find(repo: &Repo) -> Self {
        let mut identity =
            Self { chosen_actor: None, worktree: OnceCell::new(), author: OnceCell::new() };
        identity.reload(repo);
        identity
    }

    /// Reads the worktree's names again, which a join may have changed.
    pub fn reload(&mut self, repo: &Repo) {
        self.worktree = worktree::names(repo.git_dir()).map_or_else(OnceCell::new, OnceCell::from);
    }

    pub fn worktree(&self) -> Option<&Names> {
        self.worktree.get()
    }

    pub fn act_as(&mut self, actor: &str) {
        self.chosen_actor = Some(actor.to_owned());
        self.author.take();
    }

    pub fn actor(&self, repo: &Repo) -> String {
        let git_user = || repo.config("user.name").or_else(|| env::var("GIT_AUTHOR_NAME"));
        let actor = self
            .chosen_actor
            .clone()
            .or_else(env::actor)
            .or_else(git_user)
            .filter(|name| !name.trim().is_empty());
        head(actor.as_deref().unwrap_or("unknown"), limits::WORD).trim().to_owned()
    }

    pub fn observer(&self, repo: &Repo) -> Result<Author> {
        if let Some(author) = self.author.get() {
            return Ok(Author { at: env::now(), ..author.clone() });
        }
        let author = Author {
            actor: self.actor(repo),
            email: repo.config("user.email").unwrap_or_else(|| "git-board@invalid".into()),
            at: env::now(),
            worktree: None,
            origin: repo.head()?.commit.map(sha),
            entropy: env::entropy()?,
        };
        Ok(self.author.get_or_init(|| author).clone())
    }

    pub fn worker(&self, repo: &Repo) -> Result<Author> {
        let author = self.observer(repo)?;
        if self.worktree().is_none() {
            let names = worktree::ensure_name(repo, &author.entropy)?;
            self.worktree.get_or_init(|| names);
        }
        Ok(Author { worktree: self.worktree.get().cloned(), ..author })
    }
}
