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
    /// This worktree's names on the board. It has none until it first writes.
    worktree: OnceCell<Names>,
    author: OnceCell<Author>,
}

impl Identity {
    pub fn find(repo: &Repo) -> Self {
        let mut identity = Self { worktree: OnceCell::new(), author: OnceCell::new() };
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

    pub fn actor(repo: &Repo) -> String {
        let git_user = || repo.config("user.name").or_else(|| env::var("GIT_AUTHOR_NAME"));
        let actor = env::actor().or_else(git_user).filter(|name| !name.trim().is_empty());
        head(actor.as_deref().unwrap_or("unknown"), limits::WORD).trim().to_owned()
    }

    pub fn observer(&self, repo: &Repo) -> Result<Author> {
        if let Some(author) = self.author.get() {
            return Ok(Author { at: env::now(), ..author.clone() });
        }
        let author = Author {
            actor: Self::actor(repo),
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
