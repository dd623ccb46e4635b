//! One local file, which holds one value as JSON.

use std::io::Write;
use std::marker::PhantomData;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{Context, Result};
use crate::git::Repo;

pub struct LocalFile<'a, T> {
    repo: &'a Repo,
    path: PathBuf,
    holds: PhantomData<T>,
}

pub(super) fn load<T: DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_slice(&std::fs::read(path).ok()?).ok()
}

impl<'a, T: Serialize + DeserializeOwned> LocalFile<'a, T> {
    pub(super) fn new(repo: &'a Repo, path: PathBuf) -> Self {
        Self { repo, path, holds: PhantomData }
    }

    /// The value, unless the file is missing or damaged.
    pub fn load(&self) -> Option<T> {
        load(&self.path)
    }

    /// Removes the file and returns its value. Of several processes, one gets it.
    pub fn take(&self) -> Option<T> {
        self.load().filter(|_| std::fs::remove_file(&self.path).is_ok())
    }

    /// Replaces the file in one step, so that no reader sees half of it.
    pub fn save(&self, value: &T) -> Result<()> {
        let save = || {
            let mut draft = self.repo.draft_in(&self.path.with_file_name(""), ".")?;
            draft.write_all(&serde_json::to_vec(value)?)?;
            draft.persist(&self.path)?;
            std::io::Result::Ok(())
        };
        save().cannot(format_args!("write {}", self.path.display()))
    }

    pub fn exists(&self) -> bool {
        self.path.exists()
    }

    /// A file that cannot be removed stays, and does no harm.
    pub fn remove(&self) {
        let _ = std::fs::remove_file(&self.path);
    }
}
