//! Where a card may write: `scope` and `off-limits`.

use std::cell::LazyCell;

use super::files::{is_fixture, is_lock_file};
use super::{CheckFinding, CheckOutcome, dependency};
use crate::git::diff::File;
use crate::model::drift::{Check, OffLimits};
use crate::model::glob::{self, Globs};
use crate::model::text::some_of;
use crate::model::{Card, RepoPath, policy};

/// A test for whether a path is in a scope. A match by plain folder, the usual case, is found
/// without compiling the globs.
pub fn within(scope: &[String]) -> impl Fn(&RepoPath) -> bool {
    let globs = LazyCell::new(|| Globs::try_from(scope.to_vec()).ok());
    move |path| {
        let is_plainly_in = |pattern: &String| {
            let folder = glob::stem(pattern);
            matches!(pattern.strip_prefix(folder), Some("" | "/" | "/**"))
                && matches!(path.as_bytes().strip_prefix(folder.as_bytes()), Some([] | [b'/', ..]))
        };
        scope.iter().any(is_plainly_in) || globs.as_ref().is_some_and(|globs| globs.matches(path))
    }
}

pub(super) fn scope(card: Option<&Card>, files: &[File]) -> CheckOutcome {
    let Some(card) = card.filter(|card| !card.scope.is_empty()) else {
        return CheckOutcome::default();
    };
    let covers = within(&card.scope);
    let plan = card.source.as_ref().and_then(|source| source.plan_path());
    let paths = || files.iter().map(|file| &file.path);
    // A change to a manifest also changes its workspace's lock file, which may be out of scope.
    let has_manifest = paths().any(|path| dependency::is_manifest(path) && covers(path));
    let is_plan = |path: &RepoPath| plan.is_some_and(|plan| path == plan);
    let is_allowed = |path| covers(path) || is_plan(path) || (has_manifest && is_lock_file(path));
    CheckOutcome::of(paths().filter(|path| !is_allowed(path)).map(|path| {
        CheckFinding::new(
            Check::Scope,
            format!("{path} is outside the card's scope"),
            format!("Card {} covers {}.", card.id, some_of(&card.scope)),
            format!(
                "Leave it for another card, or widen this one: `git board edit {} --scope GLOB`.",
                card.id
            ),
        )
        .at(path)
    }))
}

/// Reports the paths that a workflow's role may not write.
pub fn role(name: &str, writes: &Globs, paths: &[RepoPath]) -> CheckOutcome {
    let allowed = if writes.is_empty() {
        "nothing".into()
    } else {
        format!("only {}", some_of(writes.patterns()))
    };
    CheckOutcome::of(paths.iter().filter(|path| !writes.matches(path)).map(|path| {
        CheckFinding::new(
            Check::Scope,
            format!("{path} is not the {name} role's to write"),
            format!("In this step, the {name} role writes {allowed}."),
            "Leave it to the step that owns it, and say what it needs with `git board note`.",
        )
        .at(path)
        .about(name)
    }))
}

/// The kind of secret that a file of this name usually contains.
fn secret_kind(path: &RepoPath) -> Option<&'static str> {
    let name = path.file_name().to_ascii_lowercase();
    let (stem, extension) = name.rsplit_once('.').unwrap_or((&name, ""));
    let is_code = ["ts", "js", "mjs", "cjs", "py", "rs", "go", "md"].contains(&extension);
    match (stem, extension) {
        (_, "env") => Some("an env file"),
        _ if name.starts_with(".env.") && !is_code => Some("an env file"),
        (_, "pem" | "key" | "p12" | "pfx" | "jks" | "keystore" | "ppk")
        | ("id_rsa" | "id_dsa" | "id_ecdsa" | "id_ed25519", "") => Some("a key or certificate"),
        ("", "netrc" | "pypirc" | "pgpass" | "htpasswd" | "git-credentials")
        | ("credentials" | "secrets", "json" | "toml" | "yaml" | "yml") => {
            Some("a credentials file")
        }
        ("credentials", "") if path.is_below(&[".aws"]) => Some("a credentials file"),
        _ => None,
    }
}

fn is_example(path: &RepoPath) -> bool {
    const WORDS: [&str; 7] = ["example", "sample", "template", "tmpl", "tpl", "dist", "defaults"];
    let name = path.file_name().to_ascii_lowercase();
    name.split(['.', '-', '_']).any(|word| WORDS.contains(&word)) || is_fixture(path)
}

/// Whether a file must not be sent to the judge. The policy's `except` list has no effect on this.
pub(super) fn is_private(rules: &OffLimits, path: &RepoPath) -> bool {
    is_policy(path) || secret_kind(path).is_some() || rules.paths.matches(path)
}

fn is_policy(path: &RepoPath) -> bool {
    path.as_bytes().eq_ignore_ascii_case(policy::FILE.as_bytes())
}

/// What makes a path off limits, worded to follow "PATH is".
fn why_off_limits(rules: &OffLimits, path: &RepoPath) -> Option<&'static str> {
    if rules.except.matches(path) {
        None
    } else if is_policy(path) {
        Some("the board's policy")
    } else if rules.paths.matches(path) {
        Some("on the project's off-limits list")
    } else {
        secret_kind(path).filter(|_| !is_example(path))
    }
}

pub fn is_off_limits(rules: &OffLimits, path: &RepoPath) -> bool {
    why_off_limits(rules, path).is_some()
}

pub(super) fn off_limits(rules: &OffLimits, files: &[File]) -> CheckOutcome {
    CheckOutcome::of(files.iter().filter_map(|File { path, .. }| {
        let finding = CheckFinding::new(
            Check::OffLimits,
            format!("{path} is {}", why_off_limits(rules, path)?),
            "Secrets, the policy and the paths that it lists are for a person to change.",
            "Leave it as it was, and say what it needs with `git board note`.",
        );
        Some(finding.at(path))
    }))
}
