//! This clone's record of agent hooks that failed: a time, an agent and a message on each line.

use std::fs;
use std::io::Write;
use std::path::PathBuf;

use super::Local;
use super::folder::HOOK_FAILURES;
use crate::env;
use crate::error::{Context, Result};
use crate::git::Repo;
use crate::model::Time;
use crate::model::text::brief;

/// Past this many bytes, the older half of the file is dropped.
const LIMIT: u64 = 256 << 10;

fn file(repo: &Repo) -> PathBuf {
    Local::root(repo).join(HOOK_FAILURES)
}

/// Counts a hook that failed and let the action through.
pub fn add(repo: &Repo, agent: &str, message: &str) -> Result<()> {
    let path = file(repo);
    let line =
        format!("{}\t{agent}\t{}\n", env::now().0, brief(&env::output_masker().mask_str(message)));
    let append = || {
        repo.create_dir(&Local::root(repo))?;
        if path.metadata().is_ok_and(|file| file.len() > LIMIT) {
            let old = fs::read(&path)?;
            let newer = old[old.len() / 2..].splitn(2, |&byte| byte == b'\n').nth(1);
            fs::write(&path, newer.unwrap_or_default())?;
        }
        fs::File::options().append(true).create(true).open(&path)?.write_all(line.as_bytes())?;
        repo.share(&path)
    };
    append().cannot("count a hook's failure")
}

/// What went wrong in this clone's agent hooks from `from` to `to`, oldest first.
pub fn between(repo: &Repo, from: Time, to: Time) -> Vec<String> {
    let bytes = fs::read(file(repo)).unwrap_or_default();
    let failure = |line: &str| {
        let (at, rest) = line.split_once('\t')?;
        (from..=to).contains(&Time(at.parse().ok()?)).then(|| rest.replacen('\t', ": ", 1))
    };
    String::from_utf8_lossy(&bytes).lines().filter_map(failure).collect()
}
