//! Reading refs.
//!
//! `git gc` packs a ref and then removes its file, so files are read first and `packed-refs` after
//! them, afresh, as git does. gix's own lookups begin with a cached `packed-refs`, and can miss a
//! ref.

use std::collections::{BTreeMap, BTreeSet};

use super::{Oid, Repo};
use crate::error::{Code, Context, Error, Result};

impl Repo {
    /// The object that a full ref name points to, through symbolic refs.
    pub fn read_ref(&self, name: &str) -> Result<Option<Oid>> {
        if !self.has_loose_refs {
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
        if !self.has_loose_refs {
            return Ok(self.git_line(&["symbolic-ref", "-q", name]).ok());
        }
        Ok(self.target(name)?.and_then(|target| Some(target.try_name()?.to_string())))
    }

    fn target(&self, name: &str) -> Result<Option<gix::refs::Target>> {
        if gix::refs::FullName::try_from(name).is_err() {
            return Ok(None);
        }
        let refs = &self.gix.refs;
        let find = || match refs.try_find_loose(name)? {
            Some(loose) => Ok(Some(loose.into())),
            None => refs.try_find_packed(name, refs.open_packed_buffer()?.as_ref()),
        };
        let found = gix::Result::cannot(find(), format_args!("read {name}"))?;
        let is_exact = |found: &gix::refs::Reference| found.name.as_bstr() == name;
        Ok(found.filter(is_exact).map(|found| found.target))
    }

    /// The refs under `prefix`, which ends in a slash, sorted by name.
    pub fn list_refs(&self, prefix: &str) -> Result<Vec<(String, Oid)>> {
        if !self.has_loose_refs {
            // A pattern with no wildcard matches only whole parts of a name.
            let wildcard = if prefix.ends_with('/') { "" } else { "*" };
            return self.list_refs_with_git(&format!("{prefix}{wildcard}"));
        }
        let action = format!("list {prefix}");
        let folder = <&gix::path::RelativePath>::try_from(prefix).cannot(&action)?;
        let loose = self.gix.refs.loose_iter_prefixed(folder).cannot(&action)?;
        let loose: Vec<_> = loose.filter_map(Result::ok).collect();
        let mut refs = self.packed_refs(prefix)?;
        for gix::refs::Reference { name, target, .. } in loose {
            match target.try_id() {
                Some(id) => refs.insert(name.to_string(), id.to_owned()),
                None => refs.remove(&name.to_string()),
            };
        }
        Ok(refs.into_iter().collect())
    }

    fn packed_refs(&self, prefix: &str) -> Result<BTreeMap<String, Oid>> {
        let action = "read packed-refs";
        let Some(packed) = self.gix.refs.open_packed_buffer().cannot(action)? else {
            return Ok(BTreeMap::new());
        };
        let refs = packed.iter_prefixed(prefix.into()).cannot(action)?.filter_map(Result::ok);
        Ok(refs.map(|found| (found.name.to_string(), found.target())).collect())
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

    /// The names of the local branches, without the cost of reading each.
    pub fn branches(&self) -> Result<Vec<String>> {
        const HEADS: &str = "refs/heads/";
        let short = |(name, _): (String, Oid)| name[HEADS.len()..].to_owned();
        // Where file names need normalising, gix has to do the listing.
        if !self.has_loose_refs || self.gix.refs.precompose_unicode {
            return Ok(self.list_refs(HEADS)?.into_iter().map(short).collect());
        }
        let folder = self.common_dir().join(HEADS);
        let files = walkdir::WalkDir::new(&folder).into_iter().filter_map(Result::ok);
        let name = |file: walkdir::DirEntry| {
            let name = file.path().strip_prefix(&folder).ok()?.to_str()?.replace('\\', "/");
            (!file.file_type().is_dir() && !name.ends_with(".lock")).then_some(name)
        };
        let mut names: BTreeSet<_> = files.filter_map(name).collect();
        names.extend(self.packed_refs(HEADS)?.into_iter().map(short));
        Ok(names.into_iter().collect())
    }

    pub fn branch_tip(&self, branch: &str) -> Result<Option<Oid>> {
        self.read_ref(&format!("refs/heads/{branch}"))
    }

    /// A remote's branch as last fetched.
    pub fn remote_tip(&self, remote: &str, branch: &str) -> Result<Option<Oid>> {
        self.read_ref(&format!("refs/remotes/{remote}/{branch}"))
    }

    /// The commit that a user's revision names, if this clone has it.
    pub fn resolve(&self, revision: &str) -> Option<Oid> {
        let spec = format!("{revision}^{{commit}}");
        if !self.has_loose_refs {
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
}
