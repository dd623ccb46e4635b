//! Comparing the files of a change line by line.

use std::collections::BTreeSet;

use super::source::Change;
use crate::error::Result;
use crate::git::{Edit, Entry, Repo};
use crate::landing::{Differ, FileChange};
use crate::model::diff::{FileDiff, FileStatus, LineKind, hunks};

pub fn whole(repo: &Repo, differ: &Differ<'_>, edits: &[Edit]) -> Result<Vec<FileDiff>> {
    differ.changes(edits)?.into_iter().map(|change| compare(repo, differ, change, None)).collect()
}

/// What `present` does that `reviewed` did not, and the reverse.
///
/// The work may have been rebased in between, and what the trunk brought is no part of it. So the
/// reviewed change is first made again on the present base, and that is compared with the head.
pub fn since(
    repo: &Repo,
    differ: &Differ<'_>,
    reviewed: &Change,
    present: &Change,
) -> Result<Vec<FileDiff>> {
    let paths: BTreeSet<_> =
        reviewed.edits.iter().chain(&present.edits).map(|it| &it.path).collect();
    let mut plain = Vec::new();
    let mut files = Vec::new();
    for path in paths {
        let edit_in = |change: &Change| {
            let found = change.edits.binary_search_by(|edit| edit.path.cmp(path));
            found.ok().map(|index| (change.edits[index].before, change.edits[index].after))
        };
        let (base, after) = match edit_in(present) {
            Some(sides) => sides,
            None => repo.entry(present.head, path).map(|entry| (entry, entry))?,
        };
        let (old_base, read) = edit_in(reviewed).unwrap_or((base, base));
        if old_base == base || read == base {
            plain.extend((read != after).then(|| Edit { path: path.clone(), before: read, after }));
            continue;
        }
        let from = |before| FileChange { path: path.clone(), from: None, before, after };
        let patch = differ.patch(old_base, read)?.zip(differ.text(base)?);
        let Some(merged) = patch.and_then(|(patch, base)| patch.merge_into(&base)) else {
            // A conflict may have been resolved by throwing the trunk's side away, which only the
            // file's whole change shows. If it has none, the reviewed side was thrown away.
            let before = if base == after { read } else { base };
            files.push(FileDiff { conflicted: true, ..compare(repo, differ, from(before), None)? });
            continue;
        };
        let mode = |entry: Option<Entry>| entry.map(|entry| entry.mode);
        let before = if mode(old_base) == mode(read) { base } else { read };
        let file = compare(repo, differ, from(before), Some(merged))?;
        if !file.hunks.is_empty() || file.binary || file.old_mode != file.new_mode {
            files.push(file);
        }
    }
    files.extend(whole(repo, differ, &plain)?);
    files.sort_by(|one, other| one.path.cmp(&other.path));
    Ok(files)
}

/// `old_text` stands in for the content of the change's old side.
fn compare(
    repo: &Repo,
    differ: &Differ<'_>,
    FileChange { path, from, before, after }: FileChange,
    old_text: Option<Vec<u8>>,
) -> Result<FileDiff> {
    let id = |entry: Option<Entry>| entry.map(|entry| entry.id);
    let texts = match old_text {
        Some(old) => Some(old).zip(text(repo, differ, after)?),
        None if id(before) == id(after) => Some(Default::default()),
        None => text(repo, differ, before)?.zip(text(repo, differ, after)?),
    };
    let binary = texts.is_none();
    let hunks = texts.map_or_else(Vec::new, |(old, new)| hunks(&old, &new));
    let count = |kind| hunks.iter().flat_map(|it| &it.lines).filter(|it| it.kind == kind).count();
    let mode = |entry: Option<Entry>| entry.map(|entry| format!("{:06o}", entry.mode));
    Ok(FileDiff {
        status: match (before, after) {
            (None, _) => FileStatus::Added,
            (_, None) => FileStatus::Deleted,
            _ if from.is_some() => FileStatus::Renamed,
            _ => FileStatus::Modified,
        },
        path,
        from,
        old_mode: mode(before),
        new_mode: mode(after),
        binary,
        conflicted: false,
        unmeasured: false,
        added: count(LineKind::Added),
        removed: count(LineKind::Removed),
        hunks,
    })
}

/// The lines that git shows for an entry. None if it is binary.
fn text(repo: &Repo, differ: &Differ<'_>, entry: Option<Entry>) -> Result<Option<Vec<u8>>> {
    Ok(match entry {
        None => Some(Vec::new()),
        Some(it) if it.is_submodule() => Some(format!("Subproject commit {}\n", it.id).into()),
        Some(it) if it.is_file() => differ.text(entry)?.map(|text| text.to_vec()),
        Some(link) => Some(repo.blob(link.id)?),
    })
}
