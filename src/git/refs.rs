//! Reading refs, and the compare-and-swap that is the board's write lock.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use gix::lock::acquire::Fail;

use super::objects::sync;
use super::{Oid, Repo, Signature, converse};
use crate::error::{Code, Context, Error, Result};

/// Git holds a ref's lock for milliseconds. One that stays this long was left by a killed writer.
const STALE_LOCK: Duration = Duration::from_secs(2);

impl Repo {
    /// The object that a full ref name points to, through symbolic refs.
    pub fn read_ref(&self, name: &str) -> Result<Option<Oid>> {
        if self.reftable {
            let found = self.list_refs_with_git(name)?.into_iter().find(|(found, _)| found == name);
            return Ok(found.map(|(_, id)| id));
        }
        let mut name = name.to_owned();
        for _ in 0..5 {
            match self.target(&name)? {
                Some(gix::refs::Target::Object(id)) => return Ok(Some(id)),
                Some(gix::refs::Target::Symbolic(next)) => name = next.to_string(),
                None => break,
            }
        }
        Ok(None)
    }

    /// The ref that a symbolic ref points to.
    pub fn read_symbolic(&self, name: &str) -> Result<Option<String>> {
        if self.reftable {
            return Ok(self.git_line(&["symbolic-ref", "-q", name]).ok());
        }
        Ok(self.target(name)?.and_then(|target| Some(target.try_name()?.to_string())))
    }

    fn target(&self, name: &str) -> Result<Option<gix::refs::Target>> {
        if gix::refs::FullName::try_from(name).is_err() {
            return Ok(None);
        }
        // `git gc` packs a ref and then removes its file, so the file is read first, as git does.
        // `try_find` alone takes `packed-refs` first, and can miss a ref that moves meanwhile.
        let found = match self.gix.refs.try_find_loose(name).cannot(format_args!("read {name}"))? {
            Some(loose) => Some(loose.into()),
            None => self.gix.refs.try_find(name).cannot(format_args!("read {name}"))?,
        };
        let is_exact = |found: &gix::refs::Reference| found.name.as_bstr() == name;
        Ok(found.filter(is_exact).map(|found| found.target))
    }

    /// The refs under `prefix`, which ends in a slash, sorted by name.
    pub fn list_refs(&self, prefix: &str) -> Result<Vec<(String, Oid)>> {
        if self.reftable {
            return self.list_refs_with_git(prefix);
        }
        let action = format!("list {prefix}");
        let platform = self.gix.references().cannot(&action)?;
        let refs = platform.prefixed(prefix).cannot(&action)?.filter_map(Result::ok);
        Ok(refs.filter_map(|r| Some((r.name().to_string(), r.try_id()?.detach()))).collect())
    }

    fn list_refs_with_git(&self, pattern: &str) -> Result<Vec<(String, Oid)>> {
        let lines =
            self.git_line(&["for-each-ref", "--format=%(objectname) %(refname)", pattern])?;
        let parse = |line: &str| {
            let (id, name) = line.split_once(' ')?;
            Some((name.to_owned(), id.parse().ok()?))
        };
        Ok(lines.lines().filter_map(parse).collect())
    }

    /// The names of the local branches.
    pub fn branches(&self) -> Result<Vec<String>> {
        let refs = self.list_refs("refs/heads/")?;
        Ok(refs.into_iter().map(|(name, _)| name["refs/heads/".len()..].to_owned()).collect())
    }

    pub fn branch_tip(&self, branch: &str) -> Result<Option<Oid>> {
        self.read_ref(&format!("refs/heads/{branch}"))
    }

    /// The commit that a user's revision names, if this clone has it.
    pub fn resolve(&self, revision: &str) -> Option<Oid> {
        let spec = format!("{revision}^{{commit}}");
        if self.reftable {
            let found = self.git_line(&["rev-parse", "-q", "--verify", "--end-of-options", &spec]);
            return found.ok()?.parse().ok();
        }
        self.gix.rev_parse_single(spec.as_str()).ok().map(gix::Id::detach)
    }

    /// As [`Self::resolve`], where the commit must be there.
    pub fn commit_named(&self, revision: &str) -> Result<Oid> {
        self.resolve(revision).ok_or_else(|| {
            Error::new(Code::InvalidInput, format!("{revision:?} names no commit in this clone"))
                .hint("`git branch --all` lists the branches, and `git fetch` brings new ones")
        })
    }

    /// Points `name` at `new` if it still points at `old`, and says whether it did.
    ///
    /// The change is durable on return. With `log`, it also gets a reflog entry.
    pub fn swap_ref(
        &self,
        name: &str,
        old: Option<Oid>,
        new: Oid,
        log: Option<(&Signature, &str)>,
    ) -> Result<bool> {
        let old_hex = old.unwrap_or(Oid::null(new.kind())).to_string();
        if self.reftable {
            return self.swap_with_git(name, old, &old_hex, new, log.map(|(_, message)| message));
        }
        // gix's own ref transaction also takes `packed-refs.lock`. That fails during `git gc`, and
        // a kill would leave it in the way of the user's commands. One loose ref needs one lock.
        let path = self.common_dir().join(name);
        let mut lock = self.lock_ref(&path)?;
        if self.read_ref(name)? != old {
            return Ok(false);
        }
        let write = || {
            lock.with_mut(|file| {
                file.write_all(format!("{new}\n").as_bytes()).and_then(|()| file.sync_data())
            })?;
            if let Some((by, message)) = log {
                self.append_reflog(name, &format!("{old_hex} {new} {}\t{message}\n", by.as_str()))?;
            }
            lock.commit().map_err(|failure| failure.error)
        };
        write().cannot(format_args!("update {name}"))?;
        // The swap has happened and others can see it, so this is no longer a failure to report.
        let _ = sync(&path.with_file_name(""));
        Ok(true)
    }

    /// Overwrites a ref that cannot be read, or that still names the `broken` commit.
    pub fn restore_ref(&self, name: &str, broken: Option<Oid>, whole: Oid) -> Result<()> {
        if self.reftable {
            return self.git_line(&["update-ref", name, &whole.to_string()]).map(drop);
        }
        let mut lock = self.lock_ref(&self.common_dir().join(name))?;
        if self.read_ref(name).ok().flatten() == broken {
            lock.with_mut(|file| writeln!(file, "{whole}").and_then(|()| file.sync_data()))
                .and_then(|()| lock.commit().map_err(|failure| failure.error))
                .cannot(format_args!("restore {name}"))?;
            // `git fsck` objects to a reflog that names a lost commit.
            let keep = ["--expire=never", "--expire-unreachable=never"];
            self.git_line(&[&["reflog", "expire", "--stale-fix"][..], &keep, &[name]].concat())?;
        }
        Ok(())
    }

    /// Waits for a ref's lock to go, and removes one that a killed process left.
    pub fn clear_lock(&self, name: &str) {
        let path = self.common_dir().join(name);
        if !self.reftable && path.with_added_extension("lock").exists() {
            let _ = self.lock_ref(&path);
        }
    }

    fn lock_ref(&self, path: &Path) -> Result<gix::lock::File> {
        let permissions = self.gix.refs.shared_repository_permissions;
        let lock_path = path.with_added_extension("lock");
        let modified = || fs::metadata(&lock_path).and_then(|lock| lock.modified()).ok();
        let (mut seen, mut since, began) = (None, Instant::now(), Instant::now());
        loop {
            let boundary = Some(self.common_dir().join("refs"));
            let lock = gix::lock::File::acquire_to_update_resource(
                path,
                Fail::Immediately,
                boundary,
                permissions,
            );
            let current = if lock.is_err() { modified() } else { None };
            // With no lock in the way, only `git gc` pruning the folder is worth another try.
            let patience =
                if current.or(seen).is_some() { STALE_LOCK * 5 } else { STALE_LOCK / 40 };
            if lock.is_ok() || began.elapsed() > patience {
                return lock.cannot(format_args!("lock {}", path.display()));
            }
            if current != seen {
                (seen, since) = (current, Instant::now());
            } else if since.elapsed() > STALE_LOCK {
                let _ = fs::remove_file(&lock_path);
            }
            std::thread::sleep(Duration::from_millis(2));
        }
    }

    fn append_reflog(&self, name: &str, line: &str) -> std::io::Result<()> {
        let path = self.common_dir().join("logs").join(name);
        let mut file = match fs::File::options().append(true).open(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                self.create_dir(&path.with_file_name(""))?;
                let file = fs::File::options().append(true).create(true).open(&path)?;
                self.share(&path).map(|()| file)?
            }
            opened => opened?,
        };
        file.write_all(line.as_bytes())
    }

    /// Makes a folder and its parents, open to the group where `core.sharedRepository` says so.
    pub fn create_dir(&self, path: &Path) -> std::io::Result<()> {
        let permissions = self.gix.refs.shared_repository_permissions;
        gix::fs::dir::create::all(path, Default::default(), permissions).map(drop)
    }

    /// Opens a file to the group where `core.sharedRepository` says so.
    pub fn share(&self, path: &Path) -> std::io::Result<()> {
        gix::fs::set_shared_repository_permissions(
            path,
            self.gix.refs.shared_repository_permissions,
        )
    }

    fn swap_with_git(
        &self,
        name: &str,
        old: Option<Oid>,
        old_hex: &str,
        new: Oid,
        message: Option<&str>,
    ) -> Result<bool> {
        let new_hex = new.to_string();
        let mut args =
            vec!["-c", "core.fsync=reference", "-c", "reftable.lockTimeout=5000", "update-ref"];
        args.extend(message.into_iter().flat_map(|message| ["--create-reflog", "-m", message]));
        args.extend([name, &new_hex, old_hex]);
        // Git before 2.48 does not wait for the table's lock.
        let began = Instant::now();
        loop {
            // With a deadline git has its own process group. A kill of ours then lets it finish,
            // and leaves no lock on the table of all refs.
            let reply = converse(self.git().args(&args), Some(began + STALE_LOCK * 30))?;
            let now = match &reply {
                Some(reply) if reply.success => return Ok(true),
                _ => self.read_ref(name)?,
            };
            if now != old {
                return Ok(reply.is_none() && now == Some(new));
            }
            let error = reply.map_or("git did not finish".into(), |r| r.stderr.trim().to_owned());
            if began.elapsed() > STALE_LOCK || !error.contains("lock") {
                return Err(Error::new(Code::Git, format!("cannot update {name}: {error}")));
            }
        }
    }

    pub fn clear_reflog(&self, name: &str) -> Result<()> {
        self.git_line(&["reflog", "expire", "--expire=all", name]).map(drop)
    }

    pub fn delete_refs(&self, names: &[String]) -> Result<()> {
        if names.is_empty() {
            return Ok(());
        }
        let input: String = names.iter().map(|name| format!("delete {name}\n")).collect();
        self.git_with_input(&["update-ref", "--no-deref", "--stdin"], input.as_bytes()).map(drop)
    }
}
