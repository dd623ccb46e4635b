//! One hook's file.

use std::fs;
use std::io::{ErrorKind, Result, Write};
use std::path::{Path, PathBuf};

use super::Hook;

/// Names a wrapped hook's new file, and the folder through which it is run.
const WRAPPED: &str = "before-board";

pub struct Script<'a> {
    dir: &'a Path,
    hook: Hook,
}

impl<'a> Script<'a> {
    pub fn new(dir: &'a Path, hook: Hook) -> Self {
        Self { dir, hook }
    }

    fn path(&self, suffix: &str) -> PathBuf {
        self.dir.join(format!("{}{suffix}", self.hook))
    }

    fn wrapped(&self) -> PathBuf {
        self.path(&format!(".{WRAPPED}"))
    }

    /// A link to the wrapped hook under its old name, which hooks often dispatch on.
    fn alias(&self) -> PathBuf {
        self.dir.join(WRAPPED).join(self.hook.as_str())
    }

    fn wrapper(&self) -> String {
        let target = if cfg!(unix) {
            format!("{WRAPPED}/{}", self.hook)
        } else {
            format!("{}.{WRAPPED}", self.hook)
        };
        let script = self.hook.script();
        format!(
            "{script}hook=\"$(dirname \"$0\")/{target}\"\nif [ -x \"$hook\" ]; then exec \"$hook\" \"$@\"; fi\n"
        )
    }

    /// pre-commit renames a hook that it replaces to `.legacy`, and goes on running it.
    pub fn is_reached(&self) -> bool {
        is_executable(&self.path(""))
            && ["", ".legacy"].iter().any(|suffix| self.hook.is_called_by(&self.path(suffix)))
    }

    pub fn install(&self) -> Result<()> {
        self.uninstall()?;
        let path = self.path("");
        let Ok(metadata) = path.symlink_metadata() else {
            return replace(&path, self.hook.script().as_bytes(), None);
        };
        if metadata.is_file() && is_executable(&path) {
            let text = fs::read(&path)?;
            if let Some(at) = end_of_shell_shebang(&text) {
                let joined =
                    [&text[..at], self.hook.line().as_bytes(), b"\n", &text[at..]].concat();
                return replace(&path, &joined, Some(metadata.permissions()));
            }
        }
        if self.wrapped().symlink_metadata().is_ok() {
            return Err(std::io::Error::new(
                ErrorKind::AlreadyExists,
                format!("{} is in the way", self.wrapped().display()),
            ));
        }
        #[cfg(unix)]
        {
            fs::create_dir_all(self.dir.join(WRAPPED))?;
            let _ = fs::remove_file(self.alias());
            std::os::unix::fs::symlink(format!("../{}.{WRAPPED}", self.hook), self.alias())?;
        }
        fs::rename(&path, self.wrapped())?;
        replace(&path, self.wrapper().as_bytes(), None)
    }

    /// Also cleans the copies that pre-commit and lefthook set aside when they took the name.
    pub fn uninstall(&self) -> Result<()> {
        let line = format!("{}\n", self.hook.line());
        for path in ["", ".legacy", ".old"].map(|suffix| self.path(suffix)) {
            let Some(metadata) = path.symlink_metadata().ok().filter(fs::Metadata::is_file) else {
                continue;
            };
            let text = fs::read(&path)?;
            if text == self.wrapper().as_bytes() && self.wrapped().symlink_metadata().is_ok() {
                fs::rename(self.wrapped(), &path)?;
                let _ = fs::remove_file(self.alias())
                    .and_then(|()| fs::remove_dir(self.dir.join(WRAPPED)));
            } else if text == self.hook.script().as_bytes() || text == self.wrapper().as_bytes() {
                fs::remove_file(&path)?;
            } else if let Some(at) = memchr::memmem::find(&text, line.as_bytes()) {
                replace(
                    &path,
                    &[&text[..at], &text[at + line.len()..]].concat(),
                    Some(metadata.permissions()),
                )?;
            }
        }
        Ok(())
    }
}

/// Where the second line begins, if the first one asks for a POSIX shell.
fn end_of_shell_shebang(text: &[u8]) -> Option<usize> {
    let end = memchr::memchr(b'\n', text)?;
    let mut programs = str::from_utf8(text[..end].strip_prefix(b"#!")?)
        .ok()?
        .split(' ')
        .filter_map(|word| word.rsplit('/').next());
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

/// Writes a file in one step, so that git never runs half of it. A new one is executable.
fn replace(path: &Path, text: &[u8], permissions: Option<fs::Permissions>) -> Result<()> {
    #[cfg(unix)]
    let permissions = permissions.or(Some(std::os::unix::fs::PermissionsExt::from_mode(0o755)));
    let mut draft = tempfile::NamedTempFile::new_in(path.with_file_name(""))?;
    draft.write_all(text)?;
    if let Some(permissions) = permissions {
        draft.as_file().set_permissions(permissions)?;
    }
    draft.into_temp_path().persist(path).map_err(|failure| failure.error)
}
