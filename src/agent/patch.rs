//! The writes in one of Codex's patches.

use camino::Utf8PathBuf;

use crate::ops::drift::{FileWrite, WriteKind};

const BEGIN: &str = "*** Begin Patch";

/// Whether a shell line hands a patch to Codex's own program.
pub fn is_applied_by(line: &str) -> bool {
    line.split_once(BEGIN).is_some_and(|(before, _)| before.contains("apply_patch"))
}

/// Each hunk as an entry of [`WriteKind::Replace`]: its old lines and its new ones.
fn hunks(lines: &[&str]) -> Vec<(String, String, bool)> {
    let without = |hunk: &[&str], sign| {
        let kept = hunk.iter().filter(|line| !line.starts_with(sign) && !line.starts_with("*** "));
        kept.flat_map(|line| [line.get(1..).unwrap_or_default(), "\n"]).collect::<String>()
    };
    let replacement = |hunk: &[&str]| {
        let old = without(hunk, '+');
        let new = without(hunk, '-');
        // The last line end is left off, since the file may lack it.
        match (old.strip_suffix('\n'), new.strip_suffix('\n')) {
            (Some(old), Some(new)) if !old.is_empty() => (old.into(), new.into(), false),
            _ => (old, new, false),
        }
    };
    lines
        .split(|line| line.starts_with("@@"))
        .filter(|hunk| !hunk.is_empty())
        .map(replacement)
        .collect()
}

pub fn writes(text: &str) -> Vec<FileWrite<Utf8PathBuf>> {
    let patch = text.split_once(BEGIN).map_or("", |(_, patch)| patch);
    let lines: Vec<_> =
        patch.lines().take_while(|line| !line.starts_with("*** End Patch")).collect();
    let begins_file = |line: &str| line.starts_with("*** ") && line.contains(" File: ");
    let mut writes = Vec::new();
    for section in lines.chunk_by(|_, next| !begins_file(next)) {
        let Some((verb, path)) = section[0].split_once(" File: ") else { continue };
        let edits = hunks(&section[1..]);
        let kind = match verb {
            "*** Add" => WriteKind::Whole(edits.into_iter().map(|(_, new, _)| new).collect()),
            "*** Delete" => WriteKind::Delete,
            _ => WriteKind::Replace(edits),
        };
        writes.push(FileWrite { path: path.trim().into(), kind });
        for to in section.iter().filter_map(|line| line.strip_prefix("*** Move to: ")) {
            writes.push(FileWrite { path: to.trim().into(), kind: WriteKind::Unknown });
        }
    }
    writes
}
