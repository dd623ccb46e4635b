//! Git's configuration: read by gix where that gives git's answer, and otherwise listed by git.

use std::collections::BTreeSet;
use std::path::MAIN_SEPARATOR;
use std::process::Command;
use std::time::Duration;

use bstr::{BStr, BString, ByteSlice};
use gix::config::file::SectionRef;
use gix::config::{File, KeyRef, Source};

use super::command::{failure, output, run};
use super::{Repo, real_path};
use crate::env;
use crate::error::{Context, Result};

/// The settings of `git -c key=value board …`, which come in a variable that gix does not read.
pub(super) fn passed_to_git() -> Vec<String> {
    env::var("GIT_CONFIG_PARAMETERS").and_then(|words| shlex::split(&words)).unwrap_or_default()
}

/// Whether the configuration has something that gix reads differently from git, or not at all.
pub(super) fn may_differ_from_gits(repo: &Repo) -> bool {
    let config = repo.gix.config_snapshot();
    let is_misread = |section: SectionRef<'_>| {
        let name = section.header().name();
        if !name.eq_ignore_ascii_case(b"include") && !name.eq_ignore_ascii_case(b"includeIf") {
            return false;
        }
        // gix follows no include that `git -c` passes, and none that is spelled in another case.
        let is_followed = match section.header().subsection_name() {
            None => name == "include",
            Some(condition) => name == "includeIf" && is_judged_alike(repo, condition),
        };
        !is_followed || section.meta().source == Source::Cli
    };
    // `git -c key` means true and `git -c key=` false, and both reach gix as the second.
    let has_bare_key = passed_to_git().iter().any(|setting| setting.ends_with('='));
    has_bare_key || config.plumbing().sections().any(is_misread)
}

/// Whether gix and git agree on the condition of an include. Only `gitdir:` qualifies, and gix
/// tests that on the real path of the common git directory.
fn is_judged_alike(repo: &Repo, condition: &BStr) -> bool {
    let pattern = condition.strip_prefix(b"gitdir:").or(condition.strip_prefix(b"gitdir/i:"));
    let Some(pattern) = pattern else { return false };
    if repo.location.git_dir != repo.git_dir() {
        return false;
    }
    let names_a_folder_above = pattern.ends_with(b"/")
        && !pattern.contains_str(".git")
        && !pattern.contains_str("worktrees");
    !repo.is_linked() || names_a_folder_above && repo.main_git_dir().ends_with(".git")
}

/// The sections that can describe the repository's format: those of its own file, without includes.
fn format_sections<'a>(config: &'a File, name: &'a str) -> impl Iterator<Item = SectionRef<'a>> {
    let sections = config.sections_by_name(name).into_iter().flatten();
    sections.filter(|section| section.meta().source == Source::Local && section.meta().level == 0)
}

/// One of the settings that describe the repository's format.
pub(super) fn of_format(gix: &gix::Repository, section: &str, key: &str) -> Option<BString> {
    let config = gix.config_snapshot();
    format_sections(config.plumbing(), section).filter_map(|section| section.value(key)).last()
}

/// The names of the repository's extensions.
pub(super) fn extensions(gix: &gix::Repository) -> Vec<String> {
    let config = gix.config_snapshot();
    let mut names = Vec::new();
    for section in format_sections(config.plumbing(), "extensions") {
        names.extend(section.value_names());
    }
    names
}

/// The keys and values in the output of `git config --list -z`. A key alone means true.
fn entries(listed: &[u8]) -> impl Iterator<Item = (&BStr, Option<&BStr>)> {
    let entries = listed.split_str("\0").filter(|entry| !entry.is_empty());
    entries.map(|entry| match entry.split_once_str("\n") {
        Some((key, value)) => (key.as_bstr(), Some(value.as_bstr())),
        None => (entry.as_bstr(), None),
    })
}

impl Repo {
    /// Replaces the configuration that gix has read with the one that git sees.
    pub(super) fn take_config_from_git(&mut self) -> Result<()> {
        const ACTION: &str = "read git's configuration";
        let listed = output(self.git().args(["config", "--list", "-z"]))?;
        let mut file = File::new(gix::config::file::Metadata::api());
        for (key, value) in entries(&listed) {
            let Some(key) = KeyRef::parse_unvalidated(key) else { continue };
            let subsection = key.subsection_name.map(BStr::to_owned);
            // gix rejects a few names that git allows, and we read none of those.
            if let Ok(mut section) = file.new_section(key.section_name, subsection) {
                let _ = section.push(key.value_name, value.or(Some("true".into())));
            }
        }
        let mut config = self.gix.config_snapshot_mut();
        *config = file;
        config.commit().map(drop).cannot(ACTION)
    }

    pub fn config(&self, key: &str) -> Option<String> {
        self.gix.config_snapshot().string(key).map(|value| value.to_string())
    }

    /// The pager that git would run, if any.
    pub fn pager(&self) -> Option<String> {
        self.git_line(&["var", "GIT_PAGER"]).ok().filter(|pager| !matches!(&**pager, "" | "cat"))
    }

    /// The editor that git would run. Unless `or_default`, only one that the user has named.
    pub fn editor(&self, or_default: bool) -> Option<String> {
        let is_named = self.config("core.editor").is_some()
            || ["GIT_EDITOR", "VISUAL", "EDITOR"].iter().any(|name| env::var(name).is_some());
        (is_named || or_default).then(|| self.git_line(&["var", "GIT_EDITOR"]).ok()).flatten()
    }

    pub fn config_all(&self, key: &str) -> Vec<String> {
        let values = self.gix.config_snapshot().plumbing().strings(key).unwrap_or_default();
        values.iter().map(ToString::to_string).collect()
    }

    pub fn config_flag(&self, key: &str) -> Option<bool> {
        self.gix.config_snapshot().boolean(key)
    }

    /// The names of the filters that attributes can refer to.
    pub(super) fn filters(&self) -> Vec<String> {
        let config = self.gix.config_snapshot();
        let sections = config.plumbing().sections_by_name("filter").into_iter().flatten();
        let names = sections.filter_map(|it| Some(it.header().subsection_name()?.to_string()));
        names.collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// Lets the `git` that a gate runs use this worktree. Where a mount shows every file as somebody
    /// else's, `safe.directory` lists the repository, but not the checkouts that we make of it.
    pub fn vouch_to(&self, command: &mut Command) {
        let Some(top) = self.workdir().filter(|_| self.config("safe.directory").is_some()) else {
            return;
        };
        let top = real_path(top).unwrap_or_else(|| top.to_owned());
        // Git compares it with a path that has forward slashes, also on Windows.
        let quoted = top.to_string_lossy().replace(MAIN_SEPARATOR, "/").replace('\'', r"'\''");
        let earlier = env::var("GIT_CONFIG_PARAMETERS").unwrap_or_default();
        let settings = format!("{earlier} 'safe.directory={quoted}'");
        command.env("GIT_CONFIG_PARAMETERS", settings.trim_start());
    }

    /// Runs `git config --local` with `args`. This process keeps seeing the old values.
    pub fn configure(&self, args: &[&str]) -> Result<()> {
        // Git does not wait for the config file's lock, and a fleet may all run `init` at once.
        let mut retries = 80;
        loop {
            let mut git = self.git();
            let output = run(git.args(["config", "--local"]).args(args))?;
            if output.status.success() {
                return Ok(());
            }
            if retries == 0 || !output.stderr.contains_str("could not lock") {
                return Err(failure(&git, &output));
            }
            retries -= 1;
            std::thread::sleep(Duration::from_millis(25));
        }
    }

    /// The repository's own settings as they are now, as key and value.
    pub fn local_config(&self) -> Result<Vec<(String, String)>> {
        let listed = output(self.git().args(["config", "--local", "--list", "-z"]))?;
        let pairs = entries(&listed).map(|(key, value)| (key, value.unwrap_or_default()));
        Ok(pairs.map(|(key, value)| (key.to_string(), value.to_string())).collect())
    }
}
