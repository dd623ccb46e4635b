//! Whether Cargo is set to build several checkouts in one folder.
//!
//! Cargo goes by files' times, so it would take a later build of another checkout for one of ours.

use std::path::{Component, Path};

use crate::env;
use crate::model::RepoPath;

const VARIABLES: [&str; 3] =
    ["CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"];
const FOLDER: &str = ".cargo";
const FILES: [&str; 2] = ["config", "config.toml"];

/// Whether a build in the checkout at `top`, which tracks `files`, may be written outside it.
pub fn builds_outside<'a>(top: &Path, files: impl Iterator<Item = &'a RepoPath>) -> bool {
    if VARIABLES.iter().any(|name| env::path(name).is_some()) {
        return true;
    }
    let home = env::path("CARGO_HOME").or_else(|| Some(std::env::home_dir()?.join(FOLDER)));
    let above = top.ancestors().skip(1).map(|folder| folder.join(FOLDER));
    let mut outer = above.chain(home).flat_map(|folder| FILES.map(|file| folder.join(file)));
    let mut inner = files
        .filter(|path| FILES.contains(&&*path.file_name()))
        .map(|path| path.in_checkout(top))
        .filter(|file| file.parent().is_some_and(|folder| folder.ends_with(FOLDER)));
    outer.any(|file| !build_folders(&file).is_empty())
        || inner.any(|file| build_folders(&file).iter().any(|folder| may_lead_out(folder)))
}

/// The folders that a file of Cargo's settings names for builds.
fn build_folders(file: &Path) -> Vec<String> {
    let text = std::fs::read_to_string(file).unwrap_or_default();
    let settings: toml::Table = toml::from_str(&text).unwrap_or_default();
    let named = |key| Some(settings.get("build")?.get(key)?.as_str()?.to_owned());
    ["target-dir", "build-dir"].into_iter().filter_map(named).collect()
}

fn may_lead_out(folder: &str) -> bool {
    let goes_down = |part| matches!(part, Component::Normal(_) | Component::CurDir);
    folder.contains("{cargo-cache-home}") || !Path::new(folder).components().all(goes_down)
}
