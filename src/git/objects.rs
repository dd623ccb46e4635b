//! Reading objects, and composing commits and trees.

use std::collections::BTreeMap;

use gix::objs::{CommitRefIter, Exists, Find, FindHeader, Kind};

use super::{Oid, Repo};
use crate::error::{Code, Context, Error, Result};
use crate::model::text::is_unsafe;
use crate::model::{RepoPath, Time};

/// Who wrote a commit or moved a ref, and when.
#[derive(Clone, Debug)]
pub struct Signature(String);

impl Signature {
    pub fn new(name: &str, email: &str, at: Time) -> Self {
        let clean = |text: &str| text.replace(|c| matches!(c, '<' | '>') || is_unsafe(c), "");
        Self(format!("{} <{}> {} +0000", clean(name).trim(), clean(email), at.0))
    }

    pub(super) fn as_str(&self) -> &str {
        &self.0
    }
}

pub(super) fn missing(id: Oid) -> Error {
    Error::new(Code::CannotTell, format!("object {} is not in this clone", id.to_hex_with_len(7)))
}

/// Reads an object of the given kind into `buffer`. A missing one is "cannot tell".
pub(super) fn read<'a>(
    objects: &impl Find,
    id: Oid,
    kind: Kind,
    buffer: &'a mut Vec<u8>,
) -> Result<&'a [u8]> {
    let found = objects.try_find(&id, buffer).cannot(format_args!("read object {id}"))?;
    found.filter(|object| object.kind == kind).map(|object| object.data).ok_or_else(|| missing(id))
}

impl Repo {
    pub(super) fn read<'a>(
        &self,
        id: Oid,
        kind: Kind,
        buffer: &'a mut Vec<u8>,
    ) -> Result<&'a [u8]> {
        if id.kind() != self.gix.object_hash() {
            return Err(missing(id));
        }
        read(&self.gix.objects, id, kind, buffer)
    }

    pub fn blob(&self, id: Oid) -> Result<Vec<u8>> {
        let mut buffer = Vec::new();
        let length = self.read(id, Kind::Blob, &mut buffer)?.len();
        buffer.truncate(length);
        Ok(buffer)
    }

    pub fn size(&self, id: Oid) -> Result<u64> {
        let header = self.gix.objects.try_header(&id).cannot(format_args!("read object {id}"))?;
        header.map(|header| header.size).ok_or_else(|| missing(id))
    }

    /// A commit's parents as stored, even past a shallow clone's cut, and its message.
    pub fn parents_and_message(&self, id: Oid) -> Result<(Vec<Oid>, Vec<u8>)> {
        let mut buffer = Vec::new();
        let commit =
            CommitRefIter::from_bytes(self.read(id, Kind::Commit, &mut buffer)?, id.kind());
        let message = commit.message().cannot(format_args!("read commit {id}"))?;
        Ok((commit.parent_ids().collect(), message.to_vec()))
    }

    /// What a rebase or a cherry-pick keeps of a commit: its author, their time, and the message.
    pub fn authorship(&self, id: Oid) -> Result<blake3::Hash> {
        let mut buffer = Vec::new();
        let bytes = self.read(id, Kind::Commit, &mut buffer)?;
        let commit = gix::objs::CommitRef::from_bytes(bytes, id.kind())
            .cannot(format_args!("read commit {id}"))?;
        Ok(blake3::Hasher::new()
            .update(commit.author)
            .update(commit.message.trim_ascii())
            .finalize())
    }

    /// What even a new message keeps of a commit: its author and their time.
    pub fn author_line(&self, id: Oid) -> Result<Vec<u8>> {
        let mut buffer = Vec::new();
        let bytes = self.read(id, Kind::Commit, &mut buffer)?;
        let commit = gix::objs::CommitRef::from_bytes(bytes, id.kind())
            .cannot(format_args!("read commit {id}"))?;
        Ok(commit.author.to_vec())
    }

    /// Whether the commit's committer has this clone's email address, or this clone has none.
    pub fn is_committed_by_user(&self, id: Oid) -> Result<bool> {
        let Some(Ok(user)) = self.gix.committer() else { return Ok(true) };
        let mut buffer = Vec::new();
        let commit =
            CommitRefIter::from_bytes(self.read(id, Kind::Commit, &mut buffer)?, id.kind());
        Ok(commit.committer().cannot(format_args!("read commit {id}"))?.email == user.email)
    }

    /// The id that a blob of these bytes would have. Nothing is written.
    pub fn blob_id(&self, bytes: &[u8]) -> Result<Oid> {
        let id = gix::objs::compute_hash(self.gix.object_hash(), Kind::Blob, bytes);
        id.cannot("compute a hash")
    }

    pub fn empty_tree(&self) -> Oid {
        Oid::empty_tree(self.gix.object_hash())
    }

    /// Writes a commit with an empty tree.
    pub fn write_commit(&self, parents: &[Oid], by: &Signature, message: &str) -> Result<Oid> {
        let tree = self.empty_tree();
        if parents.is_empty() && !self.gix.objects.exists(&tree) {
            self.write(Kind::Tree, b"")?;
        }
        self.write_commit_of(tree, parents, by, message)
    }

    /// Writes a tree of plain files. No path may have a folder in it.
    pub fn write_files(&self, files: &BTreeMap<RepoPath, Vec<u8>>) -> Result<Oid> {
        let mut tree = Vec::new();
        for (name, content) in files {
            let blob = self.write(Kind::Blob, content)?;
            tree.extend([b"100644 ", name.as_bytes(), b"\0", blob.as_bytes()].concat());
        }
        self.write(Kind::Tree, &tree)
    }

    /// Writes a copy of a commit, by the same people at the same time.
    pub fn rewrite_commit(
        &self,
        id: Oid,
        tree: Oid,
        parents: &[Oid],
        message: &[u8],
    ) -> Result<Oid> {
        let mut buffer = Vec::new();
        let bytes = self.read(id, Kind::Commit, &mut buffer)?;
        let commit = gix::objs::CommitRef::from_bytes(bytes, id.kind())
            .cannot(format_args!("read commit {id}"))?;
        let parents: String = parents.iter().map(|parent| format!("parent {parent}\n")).collect();
        let head = format!(
            "tree {tree}\n{parents}author {}\ncommitter {}\n\n",
            commit.author, commit.committer
        );
        self.write(Kind::Commit, &[head.as_bytes(), message].concat())
    }

    pub fn write_commit_of(
        &self,
        tree: Oid,
        parents: &[Oid],
        by: &Signature,
        message: &str,
    ) -> Result<Oid> {
        let parents: String = parents.iter().map(|parent| format!("parent {parent}\n")).collect();
        let by = by.as_str();
        let commit = format!("tree {tree}\n{parents}author {by}\ncommitter {by}\n\n{message}");
        self.write(Kind::Commit, commit.as_bytes())
    }
}
