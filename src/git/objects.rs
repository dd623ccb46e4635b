//! Reading objects, and composing commits and trees.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read};
use std::process::Stdio;

use bstr::ByteSlice;
use gix::objs::{CommitRefIter, Exists, Find, FindHeader, Kind, TreeRefIter};

use super::promisor::Promisor;
use super::{Oid, Repo};
use crate::error::{Code, Context, Error, Result};
use crate::model::text::is_unsafe;
use crate::model::{RepoPath, Time};

/// Who wrote a commit or moved a ref, and when.
#[derive(Clone, Debug)]
pub struct Signature(String);

/// What a commit keeps when it is rewritten.
pub struct CommitIdentity {
    /// A header that jj and some other tools write.
    change_id: Option<Vec<u8>>,
    /// With the author's time, to the second.
    author: Vec<u8>,
    message: blake3::Hash,
    tree: Oid,
}

impl CommitIdentity {
    /// A rebase keeps the message, and a new message keeps the tree. The author alone shows nothing,
    /// since one person can make several commits in a second.
    pub fn is_same(&self, other: &Self) -> bool {
        self.change_id.is_some() && self.change_id == other.change_id
            || self.may_be_same(other) && self.message == other.message
            || self.author == other.author && self.tree == other.tree
    }

    /// Whether neither the author nor a change id tells the two apart.
    pub fn may_be_same(&self, other: &Self) -> bool {
        let ids = self.change_id.as_ref().zip(other.change_id.as_ref());
        self.author == other.author && ids.is_none_or(|(one, other)| one == other)
    }
}

impl Signature {
    pub fn new(name: &str, email: &str, at: Time) -> Self {
        let clean = |text: &str| text.replace(|c| matches!(c, '<' | '>') || is_unsafe(c), "");
        Self(format!("{} <{}> {} +0000", clean(name).trim(), clean(email), at.0))
    }

    /// For a commit that no person wrote.
    pub fn nobody() -> Self {
        Self::new("git board", "git-board@invalid", Time(0))
    }

    pub(super) fn as_str(&self) -> &str {
        &self.0
    }
}

pub(super) fn missing(id: Oid) -> Error {
    Error::new(Code::CannotTell, format!("object {} is not in this clone", id.to_hex_with_len(7)))
}

/// The parents in the lines of a commit's header, which come straight after its tree.
fn parents_in(header: impl Iterator<Item = impl AsRef<[u8]>>) -> Vec<Oid> {
    let parent = |line: &[u8]| Oid::from_hex(line.strip_prefix(b"parent ")?).ok();
    header.skip(1).map_while(|line| parent(line.as_ref())).collect()
}

/// One thread's access to the repository's objects.
#[derive(Clone, Copy)]
pub(super) struct ObjectReader<'r> {
    pub objects: &'r gix::OdbHandle,
    pub promisor: &'r Promisor,
}

impl ObjectReader<'_> {
    /// Reads an object of the given kind into `buffer`. A missing one is "cannot tell", unless it
    /// is a blob or a tree that may be fetched.
    pub fn read(self, id: Oid, kind: Kind, buffer: &mut Vec<u8>) -> Result<&[u8]> {
        let mut find = || {
            let found = self.objects.try_find(&id, buffer).cannot(format_args!("read object {id}"));
            found.map(|found| found.map(|object| (object.kind, object.data.len())))
        };
        let mut found = find()?;
        if found.is_none() && kind != Kind::Commit && self.promisor.fetch(id) {
            found = find()?;
        }
        match found {
            Some((found, length)) if found == kind => Ok(&buffer[..length]),
            _ => Err(missing(id)),
        }
    }
}

impl Repo {
    pub(super) fn reader(&self) -> ObjectReader<'_> {
        ObjectReader { objects: &self.gix.objects, promisor: &self.promisor }
    }
    pub(super) fn read<'a>(
        &self,
        id: Oid,
        kind: Kind,
        buffer: &'a mut Vec<u8>,
    ) -> Result<&'a [u8]> {
        if id.kind() != self.gix.object_hash() {
            return Err(missing(id));
        }
        let promisor = &self.promisor;
        let length = self.with_objects(|objects| {
            ObjectReader { objects, promisor }.read(id, kind, buffer).map(<[u8]>::len)
        })?;
        self.count_read(length);
        Ok(&buffer[..length])
    }

    pub fn blob(&self, id: Oid) -> Result<Vec<u8>> {
        let mut buffer = Vec::new();
        let length = self.read(id, Kind::Blob, &mut buffer)?.len();
        buffer.truncate(length);
        Ok(buffer)
    }

    pub fn size(&self, id: Oid) -> Result<u64> {
        let find = || {
            let header = self.with_objects(|objects| objects.try_header(&id));
            header.cannot(format_args!("read object {id}"))
        };
        let mut header = find()?;
        if header.is_none() && self.promisor.fetch(id) {
            header = find()?;
        }
        header.map(|header| header.size).ok_or_else(|| missing(id))
    }

    /// A commit's parents as stored, even past a shallow clone's cut, and its message. Like git, it
    /// does not mind what else the header has or lacks.
    pub fn parents_and_message(&self, id: Oid) -> Result<(Vec<Oid>, Vec<u8>)> {
        let mut buffer = Vec::new();
        let commit = self.read(id, Kind::Commit, &mut buffer)?;
        let (header, message) = commit.split_once_str("\n\n").unwrap_or((commit, b""));
        Ok((parents_in(header.split_str("\n")), message.to_vec()))
    }

    /// The parents of a commit that is too large to hold in memory.
    pub fn parents_of_huge(&self, id: Oid) -> Result<Vec<Oid>> {
        const HEADER_LIMIT: u64 = 1 << 20;
        let mut command = self.git();
        command.args(["--no-replace-objects", "cat-file", "commit", &id.to_string()]);
        let mut git =
            command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().cannot("run git")?;
        let stdout = git.stdout.take().expect("it was asked for");
        let lines = BufReader::new(stdout.take(HEADER_LIMIT)).split(b'\n');
        let mut lines = lines.map_while(Result::ok).peekable();
        let parents = lines.peek().is_some().then(|| parents_in(lines));
        // The pipe is closed by now, which ends git.
        git.wait().cannot("run git")?;
        parents.ok_or_else(|| missing(id))
    }

    /// A commit's tree, whatever the rest of its header is like.
    pub fn tree_of(&self, id: Oid) -> Result<Oid> {
        let mut buffer = Vec::new();
        let bytes = self.read(id, Kind::Commit, &mut buffer)?;
        let mut commit = CommitRefIter::from_bytes(bytes, id.kind());
        commit.tree_id().cannot(format_args!("read commit {id}"))
    }

    pub fn is_commit(&self, id: Oid) -> Result<bool> {
        let header = self.gix.objects.try_header(&id).cannot(format_args!("read object {id}"))?;
        Ok(header.ok_or_else(|| missing(id))?.kind == Kind::Commit)
    }

    /// About one in 256 of this clone's commits, whether or not a ref reaches them. They are picked by
    /// their ids, and so at random.
    pub fn sample_commits(&self) -> impl Iterator<Item = Oid> {
        let with_prefix = |second_byte: u8| {
            let mut found = std::collections::HashSet::new();
            if let Ok(prefix) = gix::hash::Prefix::from_hex(&format!("00{second_byte:02x}")) {
                // A failure only makes the sample smaller.
                let _ = self.gix.objects.lookup_prefix(prefix, Some(&mut found));
            }
            found
        };
        (0..=u8::MAX).flat_map(with_prefix).filter(|&id| self.is_commit(id).unwrap_or(false))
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

    pub fn identity(&self, id: Oid) -> Result<CommitIdentity> {
        let mut buffer = Vec::new();
        let bytes = self.read(id, Kind::Commit, &mut buffer)?;
        let commit = gix::objs::CommitRef::from_bytes(bytes, id.kind())
            .cannot(format_args!("read commit {id}"))?;
        Ok(CommitIdentity {
            change_id: commit.extra_headers().find("change-id").map(|id| id.to_vec()),
            author: commit.author.to_vec(),
            message: blake3::hash(commit.message.trim_ascii()),
            tree: commit.tree(),
        })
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
        let blobs =
            files.iter().map(|(name, content)| Ok((name.clone(), self.write_blob(content)?)));
        self.write_tree(&blobs.collect::<Result<_>>()?)
    }

    pub fn write_blob(&self, content: &[u8]) -> Result<Oid> {
        self.write(Kind::Blob, content)
    }

    /// As [`Self::write_files`], for blobs that exist.
    pub fn write_tree(&self, files: &BTreeMap<RepoPath, Oid>) -> Result<Oid> {
        if files.is_empty() && self.gix.objects.exists(&self.empty_tree()) {
            return Ok(self.empty_tree());
        }
        let mut tree = Vec::new();
        for (name, blob) in files {
            tree.extend([b"100644 ", name.as_bytes(), b"\0", blob.as_bytes()].concat());
        }
        self.write(Kind::Tree, &tree)
    }

    /// The plain files at the top of a commit's tree.
    pub fn top_files(&self, commit: Oid) -> Result<BTreeMap<RepoPath, Oid>> {
        let tree = self.tree_of(commit)?;
        let mut files = BTreeMap::new();
        if tree == self.empty_tree() {
            return Ok(files);
        }
        let mut buffer = Vec::new();
        for entry in TreeRefIter::from_bytes(self.read(tree, Kind::Tree, &mut buffer)?, tree.kind())
        {
            let entry = entry.cannot(format_args!("read tree {tree}"))?;
            if entry.mode.is_blob() {
                files.insert(entry.filename.to_vec().into(), entry.oid.to_owned());
            }
        }
        Ok(files)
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
        let (author, committer) = match gix::objs::CommitRef::from_bytes(bytes, id.kind()) {
            Ok(commit) => (commit.author.to_string(), commit.committer.to_string()),
            Err(_) => (Signature::nobody().0, Signature::nobody().0),
        };
        let parents: String = parents.iter().map(|parent| format!("parent {parent}\n")).collect();
        let head = format!("tree {tree}\n{parents}author {author}\ncommitter {committer}\n\n");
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
