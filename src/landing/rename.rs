//! Telling a rename from a deletion and an unrelated addition.
//!
//! Fingerprints depend on the result, so the book specifies these rules and they cannot change.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use crate::error::Result;
use crate::git::{Edit, Entry};

/// With more deletions or additions than this, only identical files count as renamed.
const MOST_FILES: usize = 2000;
/// A line that this many deleted files share says nothing about which of them moved.
const COMMON_LINE: usize = 64;
/// Thousandths of the larger file that the two must share. As in git, it is half.
const LEAST_LIKENESS: usize = 500;

/// For each addition that is a rename, the deletion that it came from. Both are indexes of edits.
pub type Renames = HashMap<usize, usize>;

/// An addition and a deletion with much in common. The fields are in order of precedence.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Candidate {
    likeness: usize,
    has_same_name: bool,
    addition: usize,
    deletion: usize,
}

/// Finds the renames in a tree diff. `read` gives a file's content, or `None` if it is not text.
pub fn detect(
    edits: &[Edit],
    read: impl Fn(Option<Entry>) -> Result<Option<Rc<[u8]>>>,
) -> Result<Renames> {
    let mut renames = Renames::new();
    let mut deletions_by_id = HashMap::<_, Vec<usize>>::new();
    for (n, edit) in edits.iter().enumerate().rev().filter(|(_, edit)| edit.after.is_none()) {
        deletions_by_id.entry(edit.before.map(|entry| entry.id)).or_default().push(n);
    }
    let mut additions = Vec::new();
    for (n, edit) in edits.iter().enumerate().filter(|(_, edit)| edit.before.is_none()) {
        let identical = deletions_by_id.get_mut(&edit.after.map(|entry| entry.id));
        if let Some(deletion) = identical.and_then(Vec::pop) {
            renames.insert(n, deletion);
        } else {
            additions.push(n);
        }
    }
    let mut deletions: Vec<_> = deletions_by_id.into_values().flatten().collect();
    deletions.sort_unstable();
    if deletions.is_empty()
        || additions.is_empty()
        || deletions.len().max(additions.len()) > MOST_FILES
    {
        return Ok(renames);
    }

    let mut candidates = similar_pairs(edits, &deletions, &additions, read)?;
    candidates.sort_unstable();
    let mut paired_deletions = HashSet::new();
    for Candidate { addition, deletion, .. } in candidates.into_iter().rev() {
        if !renames.contains_key(&addition) && paired_deletions.insert(deletion) {
            renames.insert(addition, deletion);
        }
    }
    Ok(renames)
}

fn similar_pairs(
    edits: &[Edit],
    deletions: &[usize],
    additions: &[usize],
    read: impl Fn(Option<Entry>) -> Result<Option<Rc<[u8]>>>,
) -> Result<Vec<Candidate>> {
    let old_texts = deletions.iter().map(|&n| read(edits[n].before)).collect::<Result<Vec<_>>>()?;
    let old_texts: Vec<_> = old_texts.iter().map(|t| t.as_deref().unwrap_or_default()).collect();
    // For each line, the old texts that have it, and how many of their bytes it makes up.
    let mut sources_by_line = HashMap::<&[u8], Vec<(usize, usize)>>::new();
    for (source, text) in old_texts.iter().enumerate() {
        for (line, bytes) in bytes_by_line(text) {
            sources_by_line.entry(line).or_default().push((source, bytes));
        }
    }
    sources_by_line.retain(|_, sources| sources.len() < COMMON_LINE);

    let mut candidates = Vec::new();
    for &addition in additions {
        let Some(text) = read(edits[addition].after)? else { continue };
        let mut shared_bytes = HashMap::<usize, usize>::new();
        for (line, bytes) in bytes_by_line(&text) {
            for &(source, source_bytes) in sources_by_line.get(line).into_iter().flatten() {
                *shared_bytes.entry(source).or_default() += bytes.min(source_bytes);
            }
        }
        for (source, shared) in shared_bytes {
            let deletion = deletions[source];
            let likeness = 1000 * shared / text.len().max(old_texts[source].len());
            let has_same_name =
                edits[addition].path.file_name() == edits[deletion].path.file_name();
            if likeness >= LEAST_LIKENESS {
                candidates.push(Candidate { likeness, has_same_name, addition, deletion });
            }
        }
    }
    Ok(candidates)
}

/// For each distinct line, how many bytes of the text are copies of it.
fn bytes_by_line(text: &[u8]) -> HashMap<&[u8], usize> {
    let mut bytes = HashMap::new();
    for line in text.split_inclusive(|&byte| byte == b'\n') {
        *bytes.entry(line).or_default() += line.len();
    }
    bytes
}
