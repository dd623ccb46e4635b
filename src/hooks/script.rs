//! Adding our line to one hook's file, and removing it.

use std::fs;
use std::io::{ErrorKind, Result, Write};
use std::path::{Path, PathBuf};

use super::Hook;
use crate::git::Repo;

const SHEBANG: &str = "#!/bin/sh\n";

/// The extension of a wrapped hook's new name, and of the mirror folder through which it runs.
const WRAPPED: &str = "before-board";

/// The file of one hook in one folder.
///
/// A hook that we cannot add a line to, such as a Python script or a link, is wrapped: it is
/// renamed to `HOOK.before-board`, and a shell script in its place runs our line and then that.
pub struct Script<'a> {
    repo: &'a Repo,
    dir: &'a Path,
    hook: Hook,
}

impl<'a> Script<'a> {
    pub fn new(repo: &'a Repo, dir: &'a Path, hook: Hook) -> Self {
        Self { repo, dir, hook }
    }

    fn path(&self, suffix: &str) -> PathBuf {
        self.dir.join(format!("{}{suffix}", self.hook))
    }

    fn wrapped(&self) -> PathBuf {
        self.path(&format!(".{WRAPPED}"))
    }

    /// A folder of links beside the hooks folder, through which wrapped hooks run. Many hooks use
    /// their own name or location to find what to run, and there they see both as they were.
    fn mirror(&self) -> PathBuf {
        self.real_dir().with_added_extension(WRAPPED)
    }

    fn real_dir(&self) -> PathBuf {
        dunce::canonicalize(self.dir).unwrap_or_else(|_| self.dir.to_owned())
    }

    #[cfg(unix)]
    fn fill_mirror(&self) -> Result<()> {
        use std::os::unix::fs::symlink;
        let mirror = self.mirror();
        let back = Path::new("..").join(self.real_dir().file_name().unwrap_or_default());
        let mut ignore = self.repo.draft_in(&mirror, ".")?;
        ignore.write_all(b"*\n")?;
        ignore.persist(mirror.join(".gitignore"))?;
        let alias = mirror.join(self.hook.as_str());
        let _ = fs::remove_file(&alias);
        symlink(back.join(format!("{}.{WRAPPED}", self.hook)), alias)?;
        for entry in fs::read_dir(self.dir)? {
            let name = entry?.file_name();
            if mirror.join(&name).symlink_metadata().is_err() {
                symlink(back.join(&name), mirror.join(name))?;
            }
        }
        Ok(())
    }

    /// Removes the mirror once no hook runs through it. Only links and our own file are deleted.
    fn clear_mirror(&self) -> Result<()> {
        let is_wrapped = |&hook| Self { hook, ..*self }.wrapped().symlink_metadata().is_ok();
        if Hook::ALL.iter().any(is_wrapped) {
            return Ok(());
        }
        for entry in fs::read_dir(self.mirror())? {
            let path = entry?.path();
            if path.is_symlink() || path.ends_with(".gitignore") {
                fs::remove_file(path)?;
            }
        }
        fs::remove_dir(self.mirror())
    }

    /// Runs the wrapped hook through the mirror, or directly where there is none.
    fn wrapper(&self) -> String {
        let hook = self.hook;
        let mirror = self.mirror();
        let mirror =
            mirror.file_name().unwrap_or_default().to_string_lossy().replace('\'', r"'\''");
        format!(
            "{}dir=$(dirname \"$0\")\n\
             for hook in \"$dir\"/'../{mirror}/{hook}' \"$dir/{hook}.{WRAPPED}\"; do\n\
             \tif [ -x \"$hook\" ]; then exec \"$hook\" \"$@\"; fi\n\
             done\n",
            hook.script_without_lfs()
        )
    }

    /// Whether git runs our line. The pre-commit tool renames a hook that it replaces to
    /// `HOOK.legacy`, and goes on running it.
    pub fn is_reached(&self) -> bool {
        is_executable(&self.path(""))
            && ["", ".legacy"].iter().any(|suffix| self.hook.is_called_by(&self.path(suffix)))
    }

    /// Whether the file is a script of ours that has the place of Git LFS's hook.
    pub fn stands_in_for_lfs(&self) -> bool {
        let is_wrapper = self.wrapped().symlink_metadata().is_ok();
        !is_wrapper && fs::read(self.path("")).is_ok_and(|text| self.hook.began(&text))
    }

    /// Replaces the script of an earlier version, unless the user has added to it.
    pub fn update(&self) -> Result<()> {
        let path = self.path("");
        let Ok(text) = fs::read(&path) else { return Ok(()) };
        let script = self.hook.script().as_bytes();
        if text == script || !self.is_only_ours(&text) || path.is_symlink() {
            return Ok(());
        }
        self.replace(&path, script, Some(path.metadata()?.permissions()))
    }

    fn is_only_ours(&self, text: &[u8]) -> bool {
        self.hook.began(text) && self.hook.removed_from(text) == SHEBANG.as_bytes()
    }

    pub fn install(&self) -> Result<()> {
        self.uninstall()?;
        let path = self.path("");
        let Ok(metadata) = path.symlink_metadata() else {
            return self.replace(&path, self.hook.script().as_bytes(), None);
        };
        if metadata.is_file() && is_executable(&path) {
            let text = fs::read(&path)?;
            if let Some(at) = end_of_shell_shebang(&text) {
                let joined =
                    [&text[..at], self.hook.line().as_bytes(), b"\n", &text[at..]].concat();
                return self.replace(&path, &joined, Some(metadata.permissions()));
            }
        }
        if self.wrapped().symlink_metadata().is_ok() {
            return Err(std::io::Error::new(
                ErrorKind::AlreadyExists,
                format!("{} is in the way", self.wrapped().display()),
            ));
        }
        #[cfg(unix)]
        self.fill_mirror()?;
        fs::rename(&path, self.wrapped())?;
        self.replace(&path, self.wrapper().as_bytes(), None)
    }

    /// Also cleans the renamed copies that pre-commit (`.legacy`) and lefthook (`.old`) leave.
    pub fn uninstall(&self) -> Result<()> {
        let wrapper = self.hook.removed_from(self.wrapper().as_bytes());
        for path in ["", ".legacy", ".old"].map(|suffix| self.path(suffix)) {
            let Some(metadata) = path.symlink_metadata().ok().filter(fs::Metadata::is_file) else {
                continue;
            };
            let text = fs::read(&path)?;
            let rest = self.hook.removed_from(&text);
            if rest == wrapper && self.wrapped().symlink_metadata().is_ok() {
                fs::rename(self.wrapped(), &path)?;
                let _ = self.clear_mirror();
            } else if rest == wrapper || self.is_only_ours(&text) {
                fs::remove_file(&path)?;
            } else if rest != text {
                self.replace(&path, &rest, Some(metadata.permissions()))?;
            }
        }
        Ok(())
    }

    /// Writes a file in one step, so that neither git nor a power cut finds half of it. A new one
    /// is executable.
    fn replace(&self, path: &Path, text: &[u8], kept: Option<fs::Permissions>) -> Result<()> {
        let mut draft = self.repo.draft_in(self.dir, ".")?;
        draft.write_all(text)?;
        if let Some(permissions) = kept {
            draft.as_file().set_permissions(permissions)?;
        } else {
            #[cfg(unix)]
            draft.as_file().set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o755))?;
            self.repo.share(draft.path())?;
        }
        draft.as_file().sync_all()?;
        draft.into_temp_path().persist(path).map_err(|failure| failure.error)
    }
}

/// Where the second line begins, if the first one asks for a POSIX shell.
fn end_of_shell_shebang(text: &[u8]) -> Option<usize> {
    let end = memchr::memchr(b'\n', text)?;
    let shebang = str::from_utf8(text[..end].strip_prefix(b"#!")?).ok()?;
    let mut programs = shebang.split(' ').filter_map(|word| word.rsplit('/').next());
    let program = programs.find(|word| !matches!(*word, "" | "env" | "-S"))?;
    matches!(program, "sh" | "bash" | "dash" | "ksh" | "zsh").then_some(end + 1)
}

fn is_executable(path: &Path) -> bool {
    #[cfg(unix)]
    return path.metadata().is_ok_and(|file| {
        std::os::unix::fs::PermissionsExt::mode(&file.permissions()) & 0o111 != 0
    });
    #[cfg(not(unix))]
    path.is_file()
}
