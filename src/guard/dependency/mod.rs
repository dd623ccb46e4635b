//! `dependency`: a package that was added, and that the card does not name.

mod manifest;

use crate::model::RepoPath;
use std::collections::BTreeSet;

use manifest::{Kind, Packages};

use super::paths::is_fixture;
use super::{Finding, Outcome, brief, unreadable};
use crate::git::diff::{Content, File};
use crate::model::Card;
use crate::model::drift::{Check, Dependency};

fn kind(path: &RepoPath) -> Option<Kind> {
    Kind::of(path).filter(|_| !is_fixture(path) && !path.is_below(&["node_modules", "vendor"]))
}

pub fn is_manifest(path: &RepoPath) -> bool {
    kind(path).is_some()
}

/// A name as registries compare it.
fn plain(name: &str) -> String {
    name.to_lowercase().replace(['_', '.'], "-")
}

/// Whether `text` has the package's name as a word. A Go module also goes by its last part.
fn names(text: &str, package: &str, kind: Kind) -> bool {
    let short = package.rsplit('/').next().filter(|_| kind == Kind::Go).unwrap_or(package);
    let wanted = [plain(package), plain(short)];
    text.split(|c: char| !c.is_alphanumeric() && !"-_./@".contains(c)).any(|word| {
        let version = word.rfind('@').filter(|&at| at > 0).unwrap_or(word.len());
        wanted.contains(&plain(manifest::without_major(word[..version].trim_end_matches('.'))))
    })
}

pub(super) fn check(rules: &Dependency, card: Option<&Card>, files: &[File]) -> Outcome {
    let (mut outcome, mut known, mut present) = (Outcome::default(), BTreeSet::new(), Vec::new());
    for (file, kind) in files.iter().filter_map(|file| Some((file, kind(&file.path)?))) {
        outcome.applies = true;
        let read = |content: &Content| match content {
            Content::Absent => Ok(Packages::default()),
            Content::Text(text) => {
                kind.read(text).ok_or_else(|| format!("{} does not parse", file.path))
            }
            Content::Other => Err(format!("{} is not a plain UTF-8 file", file.path)),
            Content::Unreadable => Err(unreadable(&file.path)),
        };
        match read(&file.before).and_then(|before| Ok((before, read(&file.after)?))) {
            Ok((before, after)) => {
                // A package that moves between manifests is not new.
                let had = before.direct.into_iter().chain(before.other).chain(after.other);
                known.extend(had.map(|name| (kind.registry(), plain(&name))));
                present.extend(after.direct.into_iter().map(|name| (kind, name, &file.path)));
            }
            Err(doubt) => outcome.doubt = Some(doubt),
        }
    }
    let of_card = card.into_iter().flat_map(|c| [&c.title, &c.body].into_iter().chain(&c.criteria));
    let approvals: Vec<_> = of_card.chain(&rules.allow).collect();
    for (kind, name, path) in present {
        if known.insert((kind.registry(), plain(&name)))
            && !approvals.iter().any(|text| names(text, &name, kind))
        {
            let finding = Finding::new(
                Check::Dependency,
                format!("{path} adds {}", brief(&name)),
                "A new package must be named on the card.",
                "Use what the project has, or get it approved: `git board waive dependency NAME --reason TEXT`.",
            );
            outcome.findings.push(finding.at(path).about(&name));
        }
    }
    outcome
}
