//! A command line as the board gets it: without secrets, and without this machine's folders.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use crate::env;
use crate::error::Result;
use crate::git::Repo;
use crate::model::local_paths;
use crate::model::secrets::{Masked, mask_arguments};

/// A local folder, and what the board has instead.
struct Folder {
    path: PathBuf,
    name: String,
}

/// The line to record for `words`, and what was masked in it.
pub fn recorded_line(repo: &Repo, words: &[String]) -> Result<(String, Masked)> {
    let mut masked = Masked::new();
    let words = mask_arguments(&env::output_masker(), words, &mut masked);
    let mut line =
        shlex::try_join(words.iter().map(String::as_str)).unwrap_or_else(|_| words.join(" "));
    if !line.contains(['/', '\\']) {
        return Ok((line, masked));
    }
    let mut folders = local_folders(repo)?;
    let exists = |path: &str| Path::new(path).exists();
    let paths = words.iter().flat_map(|word| local_paths::paths_in(word, exists));
    let links: Vec<_> = paths.filter_map(|path| link_into(&folders, Path::new(path))).collect();
    folders.extend(links);
    // A worktree may be inside another, or inside the home folder.
    folders.sort_by_key(|folder| Reverse(folder.path.as_os_str().len()));
    for folder in folders {
        for spelling in local_paths::spellings(&folder.path.to_string_lossy()) {
            line = local_paths::abbreviate(&line, &spelling, &folder.name);
        }
    }
    Ok((line, masked))
}

/// The clone's folders and the home folder, each as it is given and without symbolic links. Where
/// two are the same folder, the first name counts.
fn local_folders(repo: &Repo) -> Result<Vec<Folder>> {
    let mut named = vec![
        (repo.workdir().map(PathBuf::from), "[worktree]"),
        (repo.main_worktree(), "[main-worktree]"),
        (Some(repo.main_git_dir()), "[git-dir]"),
    ];
    named.extend(repo.worktrees()?.into_iter().map(|it| (Some(it.path), "[other-worktree]")));
    named.push((env::home(), "~"));
    let mut folders = Vec::new();
    for (path, name) in named {
        let real = path.as_ref().and_then(|path| dunce::canonicalize(path).ok());
        let paths = path.into_iter().chain(real);
        let paths = paths.filter(|path| path.is_absolute() && path.parent().is_some());
        folders.extend(paths.map(|path| Folder { path, name: name.to_owned() }));
    }
    Ok(folders)
}

/// `path` with a name, if symbolic links lead it to one of `folders`, or from outside into one.
fn link_into(folders: &[Folder], path: &Path) -> Option<Folder> {
    let real = dunce::canonicalize(path).ok()?;
    let around = folders.iter().filter(|folder| real.starts_with(&folder.path));
    let folder = around.min_by_key(|folder| Reverse(folder.path.as_os_str().len()))?;
    let inside = real.strip_prefix(&folder.path).ok()?;
    if inside.as_os_str().is_empty() {
        return Some(Folder { path: path.into(), name: folder.name.clone() });
    }
    let parent = dunce::canonicalize(path.parent()?).ok()?;
    let is_from_outside = !folders.iter().any(|folder| parent.starts_with(&folder.path));
    let name = format!("{}/{}", folder.name, inside.display());
    is_from_outside.then(|| Folder { path: path.into(), name })
}
