//! Telling renames from a deletion and an unrelated addition.

use std::collections::{HashMap, HashSet};

use super::Differ;
use crate::error::Result;
use crate::git::Edit;

/// With more files than this on a side, only unchanged ones count as renamed.
const MOST_FILES: usize = 2000;
/// A line that this many deleted files share says nothing about which of them moved.
const COMMON: usize = 64;

fn lines(text: &[u8]) -> HashMap<&[u8], usize> {
    let mut bytes = HashMap::new();
    for line in text.split_inclusive(|&byte| byte == b'\n') {
        *bytes.entry(line).or_default() += line.len();
    }
    bytes
}

/// For each addition that is a rename, the deletion that it came from, as places in `edits`.
/// As in git, half the content must be the same.
pub fn detect(differ: &Differ<'_>, edits: &[Edit]) -> Result<HashMap<usize, usize>> {
    let places = |wanted: fn(&Edit) -> bool| {
        (0..edits.len()).filter(|&n| wanted(&edits[n])).collect::<Vec<_>>()
    };
    let (deleted, mut added) =
        (places(|edit| edit.after.is_none()), places(|edit| edit.before.is_none()));
    let mut renames = HashMap::new();
    let mut by_content = HashMap::<_, Vec<usize>>::new();
    for &source in deleted.iter().rev() {
        by_content.entry(edits[source].before.map(|entry| entry.id)).or_default().push(source);
    }
    added.retain(|&target| {
        let source =
            by_content.get_mut(&edits[target].after.map(|entry| entry.id)).and_then(Vec::pop);
        renames.extend(source.map(|source| (target, source)));
        source.is_none()
    });
    let mut deleted: Vec<_> = by_content.into_values().flatten().collect();
    deleted.sort_unstable();
    if deleted.is_empty() || added.is_empty() || deleted.len().max(added.len()) > MOST_FILES {
        return Ok(renames);
    }

    let texts =
        deleted.iter().map(|&n| differ.text(edits[n].before)).collect::<Result<Vec<_>>>()?;
    let texts: Vec<_> = texts.iter().map(|text| text.as_deref().unwrap_or_default()).collect();
    let mut holders = HashMap::<&[u8], Vec<(usize, usize)>>::new();
    for (source, text) in texts.iter().enumerate() {
        for (line, bytes) in lines(text) {
            holders.entry(line).or_default().push((source, bytes));
        }
    }
    let mut pairs = Vec::new();
    for &target in &added {
        let Some(text) = differ.text(edits[target].after)? else { continue };
        let mut shared = HashMap::<usize, usize>::new();
        for (line, bytes) in lines(&text) {
            for &(source, theirs) in
                holders.get(line).filter(|all| all.len() < COMMON).into_iter().flatten()
            {
                *shared.entry(source).or_default() += bytes.min(theirs);
            }
        }
        for (source, bytes) in shared {
            let likeness = 1000 * bytes / text.len().max(texts[source].len());
            let same_name =
                edits[target].path.file_name() == edits[deleted[source]].path.file_name();
            pairs.extend((likeness >= 500).then_some((
                likeness,
                same_name,
                target,
                deleted[source],
            )));
        }
    }
    pairs.sort_unstable();
    let mut taken = HashSet::new();
    for (.., target, source) in pairs.into_iter().rev() {
        if !renames.contains_key(&target) && taken.insert(source) {
            renames.insert(target, source);
        }
    }
    Ok(renames)
}
