//! How the work tree differs from HEAD, and the tree that committing all of it would give.

use std::collections::HashSet;
use std::fs::File;

use std::path::{Path, PathBuf};
use std::process::Command;

use gix::bstr::{BStr, ByteSlice};
use gix::objs::tree::{EntryKind, EntryMode};

use crate::error::{Context, Result};
use crate::git::command::output_with_input;
use crate::git::{Oid, Repo, output};
use crate::model::RepoPath;

const ACTION: &str = "name the work tree's content";
const SUBMODULE: u32 = 0o160_000;
const STATUS: [&str; 6] =
    ["status", "--porcelain=v2", "-z", "--no-renames", "-uall", "--ignore-submodules=untracked"];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Changed,
    Untracked,
    /// Changed, where assume-unchanged or skip-worktree tells git to overlook it.
    Hidden,
}

#[derive(Debug)]
struct Difference {
    /// Git ends the path of a nested repository with a slash.
    path: RepoPath,
    kind: Kind,
    /// The mode in the work tree, where git has said it. Zero if the file is gone.
    mode: Option<u32>,
    /// The mode and the content in the index.
    staged: Option<(u32, Oid)>,
    /// The work tree has just what the index has.
    is_as_staged: bool,
    /// It is a file, nothing of it is staged, and git takes the work tree's copy for modified.
    is_only_modified: bool,
}

/// The files in which a work tree differs from its HEAD, staged or not.
#[derive(Debug, Default)]
pub struct WorktreeStatus {
    differences: Vec<Difference>,
    is_sparse: bool,
}

impl WorktreeStatus {
    fn paths(&self, kind: Kind) -> Vec<RepoPath> {
        let entries = self.differences.iter().filter(|entry| entry.kind == kind);
        entries.map(|entry| entry.path.clone()).collect()
    }

    /// Tracked files with uncommitted changes.
    pub fn changed(&self) -> Vec<RepoPath> {
        self.paths(Kind::Changed)
    }

    pub fn untracked(&self) -> Vec<RepoPath> {
        self.paths(Kind::Untracked)
    }

    /// Whether nothing differs, not even a file that git is told to overlook.
    pub fn is_clean(&self) -> bool {
        self.differences.is_empty()
    }

    /// Whether a sparse checkout leaves out any tracked file. Such a file is not a difference.
    pub fn is_sparse(&self) -> bool {
        self.is_sparse
    }

    /// Forgets the untracked files that `is_noise` picks.
    #[must_use]
    pub fn without_untracked(mut self, is_noise: impl Fn(&RepoPath) -> bool) -> Self {
        self.differences.retain(|entry| entry.kind != Kind::Untracked || !is_noise(&entry.path));
        self
    }
}

pub(super) fn records(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|&byte| byte == 0).filter(|record| !record.is_empty())
}

/// Whether a record of `git ls-files -v` has the tag of skip-worktree.
fn is_skipped(record: &[u8]) -> bool {
    record[0].eq_ignore_ascii_case(&b's')
}

/// Whether the work tree at `top` has the file of a record of `git ls-files -v`.
fn is_there(top: &Path, record: &[u8]) -> bool {
    let path = record.get(2..).unwrap_or_default();
    top.join(path.to_path_lossy()).symlink_metadata().is_ok()
}

pub(super) fn octal(field: &[u8]) -> Option<u32> {
    u32::from_str_radix(field.to_str().ok()?, 8).ok()
}

/// One record of `git status --porcelain=v2`, in one of these forms:
///
/// ```text
/// ? PATH
/// 1 XY SUBMODULE MODE_HEAD MODE_INDEX MODE_WORK ID_HEAD ID_INDEX PATH
/// u XY SUBMODULE MODE_1 MODE_2 MODE_3 MODE_WORK ID_1 ID_2 ID_3 PATH
/// ```
fn parse(record: &[u8]) -> Option<Difference> {
    let count = match record.first()? {
        b'?' => 2,
        b'1' => 9,
        b'u' => 11,
        _ => return None,
    };
    let fields: Vec<_> = record.splitn(count, |&byte| byte == b' ').collect();
    let path = RepoPath::from(*fields.get(count - 1)?);
    let changed = Difference {
        path,
        kind: Kind::Changed,
        mode: None,
        staged: None,
        is_as_staged: false,
        is_only_modified: false,
    };
    Some(match record[0] {
        b'1' => {
            let staged_mode = octal(fields[4]).filter(|&mode| mode != 0);
            Difference {
                mode: octal(fields[5]),
                staged: staged_mode.zip(Oid::from_hex(fields[7]).ok()),
                is_as_staged: fields[1].ends_with(b"."),
                is_only_modified: fields[1] == b".M" && staged_mode != Some(SUBMODULE),
                ..changed
            }
        }
        b'u' => Difference { mode: octal(fields[6]), ..changed },
        _ => Difference { kind: Kind::Untracked, ..changed },
    })
}

/// Copies an index with its time, which git compares with its entries' to know which it cannot trust.
pub(super) fn copy_index(from: &Path, to: &Path) -> std::io::Result<()> {
    let written = from.metadata()?.modified()?;
    let mut file = File::create(to)?;
    std::io::copy(&mut File::open(from)?, &mut file)?;
    file.set_modified(written)
}

/// A temporary index, on which git can work while the real one stays as it is.
struct TemporaryIndex<'a> {
    repo: &'a Repo,
    folder: tempfile::TempDir,
}

impl<'a> TemporaryIndex<'a> {
    fn empty(repo: &'a Repo) -> Result<Self> {
        let folder = repo.in_temporary_folder(|parent| tempfile::tempdir_in(parent));
        Ok(Self { repo, folder: folder.cannot(ACTION)? })
    }

    fn copy(repo: &'a Repo) -> Result<Self> {
        let index = Self::empty(repo)?;
        copy_index(&repo.git_dir().join("index"), &index.path()).cannot(ACTION).map(|()| index)
    }

    fn path(&self) -> PathBuf {
        self.folder.path().join("index")
    }

    fn git(&self) -> Command {
        let mut command = self.repo.git();
        for off in ["splitIndex", "sparseCheckout", "ignoreStat", "fsmonitor", "safecrlf"] {
            command.arg("-c").arg(format!("core.{off}=false"));
        }
        command.args(["-c", "core.hooksPath=/dev/null"]).env("GIT_INDEX_FILE", self.path());
        command
    }

    fn update<T: AsRef<[u8]>>(&self, options: &[&str], records: &[T]) -> Result<()> {
        if records.is_empty() {
            return Ok(());
        }
        let mut input = bstr::join([0], records);
        input.push(0);
        output_with_input(self.git().args(["update-index", "-z"]).args(options), &input).map(drop)
    }
}

impl Repo {
    pub fn status(&self) -> Result<WorktreeStatus> {
        let Some(top) = self.workdir() else { return Ok(WorktreeStatus::default()) };
        let mut status = self.git();
        let mut list = self.git();
        let (status, listed) = std::thread::scope(|scope| {
            let listed = scope.spawn(|| output(list.args(["ls-files", "-v", "-z"])));
            (output(status.args(STATUS)), listed.join().expect("running git does not panic"))
        });
        let mut differences: Vec<_> = records(&status?).filter_map(parse).collect();
        let listed = listed?;
        let hidden = self.overlooked_differences(top, &listed)?;
        if !hidden.is_empty() {
            let seen: HashSet<_> = differences.iter().map(|entry| entry.path.clone()).collect();
            let paths: HashSet<_> = hidden.iter().map(|entry| entry.path.clone()).collect();
            differences.retain(|entry| !paths.contains(&entry.path));
            differences.extend(hidden.into_iter().map(|entry| Difference {
                kind: if seen.contains(&entry.path) { Kind::Changed } else { Kind::Hidden },
                ..entry
            }));
        }
        let is_sparse = records(&listed).any(|record| is_skipped(record) && !is_there(top, record));
        Ok(WorktreeStatus { differences, is_sparse })
    }

    /// The tracked files whose changes a commit would record.
    ///
    /// `git status` calls a file changed as soon as its size is, even if a clean filter or the
    /// conversion of line ends makes it the same as before.
    pub fn changes_to_commit(&self, status: &WorktreeStatus) -> Result<Vec<RepoPath>> {
        let may_be_same = |entry: &&Difference| entry.is_only_modified;
        let suspects: Vec<_> = status.differences.iter().filter(may_be_same).collect();
        let added: HashSet<_> = self.as_added(&suspects)?.into_iter().collect();
        let is_same = |entry: &Difference| {
            entry.staged.is_some_and(|(mode, id)| added.contains(&(entry.path.clone(), mode, id)))
        };
        let changed = status.differences.iter().filter(|entry| entry.kind == Kind::Changed);
        Ok(changed.filter(|entry| !is_same(entry)).map(|entry| entry.path.clone()).collect())
    }

    /// The differences in the files that `git ls-files -v` lists as overlooked. A file that a
    /// sparse checkout leaves out is not one.
    fn overlooked_differences(&self, top: &Path, listed: &[u8]) -> Result<Vec<Difference>> {
        let mut assumed = Vec::new();
        let mut skipped = Vec::new();
        // A record's tag is in lower case for assume-unchanged.
        for record in records(listed).filter(|record| record[0] != b'H') {
            let path = record.get(2..).unwrap_or_default();

            if record[0].is_ascii_lowercase() {
                assumed.push(path);
            }
            if is_skipped(record) && is_there(top, record) {
                skipped.push(path);
            }
        }
        if assumed.is_empty() && skipped.is_empty() {
            return Ok(Vec::new());
        }
        let index = TemporaryIndex::copy(self)?;
        index.update(&["--no-assume-unchanged", "--stdin"], &assumed)?;
        index.update(&["--no-skip-worktree", "--stdin"], &skipped)?;
        let flagged: HashSet<_> = assumed.into_iter().chain(skipped).collect();
        let status = output(index.git().args(STATUS))?;
        let differences = records(&status).filter_map(parse);
        Ok(differences.filter(|entry| flagged.contains(entry.path.as_bytes())).collect())
    }

    /// The tree of HEAD with the differences of `status`. Nothing is written to the repository.
    pub fn working_tree(&self, status: &WorktreeStatus) -> Result<Oid> {
        let head = self.head()?.commit.map(|head| self.commit(head)).transpose()?;
        let head = head.map_or(self.empty_tree(), |head| head.tree);
        let Some(top) = self.workdir().filter(|_| !status.differences.is_empty()) else {
            return Ok(head);
        };
        let scratch = self.gix.clone().with_object_memory();
        let mut editor = scratch.edit_tree(head).cannot(ACTION)?.detach();
        // The entries whose content is known, and the files that git has to hash.
        let mut entries = Vec::new();
        let mut files = Vec::new();
        for entry in &status.differences {
            let path = RepoPath::from(entry.path.as_bytes().trim_end_with(|c| c == '/'));
            match (entry.mode, entry.staged) {
                (Some(0), _) => _ = editor.remove(parts(&path)).cannot(ACTION)?,
                (_, Some((mode, id))) if entry.is_as_staged => {
                    entries.push((path, mode, id));
                }
                (mode, _) if mode == Some(SUBMODULE) || entry.path.as_bytes().ends_with(b"/") => {
                    let inner = Self::at(&path.in_checkout(top))?;
                    entries.push((path, SUBMODULE, inner.as_submodule()?));
                }
                _ => files.push(entry),
            }
        }
        for (path, mode, id) in entries.into_iter().chain(self.as_added(&files)?) {
            let kind = EntryMode::try_from(mode).map_or(EntryKind::Blob, |mode| mode.kind());
            editor.upsert(parts(&path), kind, id).cannot(ACTION)?;
        }
        editor.write(|tree| scratch.write_object(tree).map(gix::Id::detach)).cannot(ACTION)
    }

    /// The id that stands for this repository in an outer one's tree: its HEAD. If it has
    /// uncommitted changes it matches no commit, and the id is that of its working tree.
    fn as_submodule(&self) -> Result<Oid> {
        let changes = self.status()?.without_untracked(|_| true);
        match self.head()?.commit {
            Some(head) if changes.differences.is_empty() => Ok(head),
            _ => self.working_tree(&changes),
        }
    }

    /// The path, mode and content that `git add` would give each file. Modes and line ends
    /// depend on what the index had, so that goes in first.
    fn as_added(&self, files: &[&Difference]) -> Result<Vec<(RepoPath, u32, Oid)>> {
        if files.is_empty() {
            return Ok(Vec::new());
        }
        let staged = |entry: &&Difference| {
            let (mode, id) = entry.staged.filter(|(_, id)| !id.is_null())?;
            Some([format!("{mode:o} {id}\t").as_bytes(), entry.path.as_bytes()].concat())
        };
        let index = TemporaryIndex::empty(self)?;
        index.update(&["--index-info"], &files.iter().filter_map(staged).collect::<Vec<_>>())?;
        let paths: Vec<_> = files.iter().map(|entry| &entry.path).collect();
        index.update(&["--add", "--remove", "--replace", "--info-only", "--stdin"], &paths)?;
        let entry = |record: &[u8]| {
            let (about, path) = record.split_once_str("\t")?;
            let mut fields = about.split_str(" ");
            Some((path.into(), octal(fields.next()?)?, Oid::from_hex(fields.next()?).ok()?))
        };
        let listed = output(index.git().args(["ls-files", "--stage", "-z"]))?;
        Ok(records(&listed).filter_map(entry).collect())
    }
}

fn parts(path: &RepoPath) -> impl Iterator<Item = &BStr> {
    path.as_bytes().split_str("/").map(ByteSlice::as_bstr)
}
