//! The README and the book, run as tests. `SNAPSHOTS=overwrite` rewrites them in place.

mod format_1;
mod format_2;
mod layers;
mod layout;
mod reference;
mod transcripts;

use std::path::{Path, PathBuf};

fn project() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// Every file with this extension under a folder, in order.
fn files(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            found.extend(files(&path, extension));
        } else if path.extension().is_some_and(|own| own == extension) {
            found.push(path);
        }
    }
    found.sort();
    found
}

/// The README and every page of the book.
fn pages() -> Vec<PathBuf> {
    [vec![project().join("README.md")], files(&project().join("book/src"), "md")].concat()
}

#[track_caller]
fn assert_file_is(path: &Path, text: String) {
    let expected = snapbox::Data::read_from(path, None).raw();
    snapbox::Assert::new().action_env("SNAPSHOTS").normalize_paths(false).eq(text, expected);
}
