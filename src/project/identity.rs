//! Who is acting, and from which worktree.

use std::cell::OnceCell;

use crate::env;
use crate::error::Result;
use crate::git::{Repo, sha};
use crate::model::limits;
use crate::model::text::head;
use crate::store::Author;
use crate::store::local::worktree;

pub struct Identity {
    /// This worktree's name on the board. It has none until it first writes.
    worktree: OnceCell<String>,
    author: OnceCell<Author>,
}

impl Identity {
    pub fn find(repo: &Repo) -> Self {
        let worktree = worktree::name(repo.git_dir()).map_or_else(OnceCell::new, OnceCell::from);
        Self { worktree, author: OnceCell::new() }
    }

    pub fn worktree(&self) -> Option<&str> {
        self.worktree.get().map(String::as_str)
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
            let name = worktree::ensure_name(repo, &author.entropy)?;
            self.worktree.get_or_init(|| name);
        }
        Ok(Author { worktree: self.worktree.get().cloned(), ..author })
    }
}
