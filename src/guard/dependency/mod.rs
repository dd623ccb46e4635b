//! `dependency`: a package that was added, and that the card does not name.

mod manifest;

use std::collections::BTreeSet;

use manifest::{Manifest, Packages};

use super::files::{is_fixture, why_unreadable};
use super::{CheckFinding, CheckOutcome, brief};
use crate::git::diff::{Content, File};
use crate::model::drift::{Check, Dependency};
use crate::model::{Card, RepoPath};

/// The format of a manifest that is the project's own, and neither test data nor vendored.
fn own_manifest(path: &RepoPath) -> Option<Manifest> {
    let manifest = Manifest::of(path)?;
    let is_foreign = is_fixture(path) || path.is_below(&["node_modules", "vendor"]);
    (!is_foreign).then_some(manifest)
}

pub fn is_manifest(path: &RepoPath) -> bool {
    own_manifest(path).is_some()
}

/// A name as registries compare it.
fn normalised(name: &str) -> String {
    name.to_lowercase().replace(['_', '.'], "-")
}

/// Whether `text` has the package's name as a word. For a Go module, its last part is enough.
fn mentions(text: &str, package: &str, manifest: Manifest) -> bool {
    let short = match package.rsplit_once('/') {
        Some((_, last)) if manifest == Manifest::Go => last,
        _ => package,
    };
    let wanted = [normalised(package), normalised(short)];
    text.split(|c: char| !c.is_alphanumeric() && !"-_./@".contains(c)).any(|word| {
        // An `@` begins a version, unless it begins the word, as in `@scope/name`.
        let name_end = word.rfind('@').filter(|&at| at > 0).unwrap_or(word.len());
        let name = manifest::without_major(word[..name_end].trim_end_matches('.'));
        wanted.contains(&normalised(name))
    })
}

/// A manifest's packages before and after the change, or why they cannot be read.
fn read_sides(file: &File, manifest: Manifest) -> Result<(Packages, Packages), String> {
    let read = |content: &Content| match content {
        Content::Absent => Ok(Packages::default()),
        Content::Text(text) => {
            manifest.read(text).ok_or_else(|| format!("{} does not parse", file.path))
        }
        Content::Other => Err(format!("{} is not a plain UTF-8 file", file.path)),
        Content::Unreadable => Err(why_unreadable(&file.path)),
    };
    Ok((read(&file.before)?, read(&file.after)?))
}

pub(super) fn check(rules: &Dependency, card: Option<&Card>, files: &[File]) -> CheckOutcome {
    let mut outcome = CheckOutcome::default();
    // One set serves all manifests, so a package that moves between two of them is not new.
    let mut seen = BTreeSet::new();
    let mut direct = Vec::new();
    for file in files {
        let Some(manifest) = own_manifest(&file.path) else { continue };
        outcome.applies = true;
        match read_sides(file, manifest) {
            Ok((before, after)) => {
                let not_new = before.direct.into_iter().chain(before.other).chain(after.other);
                seen.extend(not_new.map(|name| (manifest.registry(), normalised(&name))));
                direct.extend(after.direct.into_iter().map(|name| (manifest, name, &file.path)));
            }
            Err(doubt) => outcome.doubt = Some(doubt),
        }
    }
    let mut approvals: Vec<_> = rules.allow.iter().collect();
    if let Some(card) = card {
        approvals.extend([&card.title, &card.body].into_iter().chain(&card.criteria));
    }
    for (manifest, name, path) in direct {
        let is_new = seen.insert((manifest.registry(), normalised(&name)));
        if is_new && !approvals.iter().any(|text| mentions(text, &name, manifest)) {
            let finding = CheckFinding::new(
                Check::Dependency,
                format!("{path} adds {}", brief(&name)),
                "A new package must be named on the card.",
                "Use what the project has, or get it approved: \
                 `git board waive dependency NAME --reason TEXT`.",
            );
            outcome.findings.push(finding.at(path).about(&name));
        }
    }
    outcome
}
