//! Writing a file that belongs to the user, and showing its path.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

/// Replaces a file in one step and keeps its permissions, so that a failed write leaves the old
/// file whole. A link, a pipe or a device is written to directly.
pub fn replace_file(path: &Path, text: &str) -> io::Result<()> {
    let existing = path.symlink_metadata().ok();
    if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
        return fs::write(path, text);
    }
    let folder = std::path::absolute(path)?.with_file_name("");
    fs::create_dir_all(&folder)?;
    let mut draft = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
    if let Some(existing) = existing {
        draft.as_file().set_permissions(existing.permissions())?;
    }
    draft.write_all(text.as_bytes())?;
    draft.as_file().sync_all()?;
    Ok(draft.persist(path).map(drop)?)
}

/// A path as JSON and the terminal carry it, with U+FFFD for whatever is not UTF-8.
pub fn shown_path(path: &Path) -> camino::Utf8PathBuf {
    path.to_string_lossy().into_owned().into()
}
