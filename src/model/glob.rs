//! Path patterns, as in `.gitignore`: one with no slash matches at any depth, and one that names a
//! folder covers all that is in it. Brackets also stand for themselves, as in `app/[id]/page.tsx`.

use globset::{Candidate, ErrorKind, GlobBuilder, GlobSet, GlobSetBuilder};
use serde::Deserialize;

use super::limits;
use crate::error::{self, Code, Error};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(try_from = "Vec<String>")]
pub struct Globs {
    patterns: Vec<String>,
    set: GlobSet,
}

/// A pattern relative to the top of the work tree, without a trailing slash.
fn anchored(pattern: &str) -> String {
    let pattern = pattern.trim().replace('\\', "/");
    let pattern = pattern.trim_end_matches('/');
    match pattern.strip_prefix("./").or(pattern.strip_prefix('/')) {
        Some(rest) => rest.to_owned(),
        None if pattern.is_empty() || pattern == "." => "**".to_owned(),
        None if pattern.contains('/') => pattern.to_owned(),
        None => format!("**/{pattern}"),
    }
}

/// The globs that a pattern stands for, each from the top of the work tree. The pattern matches a
/// path if one of them matches that path or a folder above it.
///
/// A pattern with brackets has two: in one the brackets are a class, and in the other plain text.
/// With escaped brackets it has only the latter.
pub(super) fn normal_forms(pattern: &str) -> Vec<String> {
    let with_plain_brackets = |glob: &str| glob.replace('[', "[[]");
    if pattern.contains("\\]") {
        let unescaped = pattern.replace("\\[", "[").replace("\\]", "]");
        return vec![with_plain_brackets(&anchored(&unescaped))];
    }
    let glob = anchored(pattern);
    if glob.contains('[') { vec![with_plain_brackets(&glob), glob] } else { vec![glob] }
}

impl TryFrom<Vec<String>> for Globs {
    type Error = String;

    fn try_from(patterns: Vec<String>) -> Result<Self, String> {
        limits::entries("globs", patterns.len()).map_err(|error| error.message)?;
        let mut set = GlobSetBuilder::new();
        for pattern in &patterns {
            if pattern.trim_start_matches('/').len() > limits::WORD {
                return Err(limits::too_large("glob", limits::WORD).message);
            }
            for form in normal_forms(pattern) {
                for text in [format!("{form}/**"), form] {
                    match GlobBuilder::new(&text).literal_separator(true).build() {
                        Ok(glob) => _ = set.add(glob),
                        // `[user-id]` is not a valid class, so only its plain form counts.
                        Err(error) if matches!(error.kind(), ErrorKind::InvalidRange(..)) => {}
                        Err(error) => {
                            return Err(format!("{pattern:?} is not a glob: {}", error.kind()));
                        }
                    }
                }
            }
        }
        let set = set
            .build()
            .map_err(|_| "these globs are too intricate to match; write fewer or plainer ones")?;
        Ok(Self { set, patterns })
    }
}

impl PartialEq for Globs {
    fn eq(&self, other: &Self) -> bool {
        self.patterns == other.patterns
    }
}

impl Globs {
    pub fn patterns(&self) -> &[String] {
        &self.patterns
    }

    pub fn is_empty(&self) -> bool {
        self.patterns.is_empty()
    }

    pub fn matches(&self, path: impl AsRef<[u8]>) -> bool {
        self.set.is_match_candidate(&Candidate::from_bytes(&path))
    }
}

/// The patterns that a user gave, without repeats, if they are valid and within the limits.
pub fn checked(values: &[String]) -> error::Result<Vec<String>> {
    limits::entries("globs", values.len())?;
    let patterns = limits::set("glob", values, limits::WORD)?;
    Globs::try_from(patterns.clone()).map_err(|problem| {
        Error::new(Code::InvalidInput, problem)
            .hint("write it as in .gitignore, such as src/**/*.rs")
    })?;
    Ok(patterns)
}

/// The folder below which all of a pattern's matches lie, or the path itself if it has no wildcard.
pub fn stem(pattern: &str) -> &str {
    let pattern = pattern.trim().trim_start_matches("./").trim_matches('/');
    match pattern.find(['*', '?', '[', '{']) {
        Some(wildcard) => pattern[..wildcard].rsplit_once('/').map_or("", |(folder, _)| folder),
        None => pattern,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_match_as_in_gitignore() {
        let matches =
            |pattern: &str, path| Globs::try_from(vec![pattern.to_owned()]).unwrap().matches(path);
        for pattern in ["src", "src/", "./src", "src/**", "*.rs", "src/db/*.rs", "src\\db", "."] {
            assert!(matches(pattern, "src/db/a.rs"), "{pattern}");
        }
        for pattern in ["sr", "src/*.rs", "/db", "*.py"] {
            assert!(!matches(pattern, "src/db/a.rs"), "{pattern}");
        }
    }

    #[test]
    fn brackets_are_a_class_and_also_themselves() {
        let matching = |pattern: &str| {
            let globs = Globs::try_from(vec![pattern.to_owned()]).unwrap();
            ["app/[id]/a.tsx", "app/i/a.tsx", "app/[user-id]/a.tsx"].map(|path| globs.matches(path))
        };
        for pattern in ["app/[id]/a.tsx", "app/[id]/*.tsx", "[id]", r"app\[id]\a.tsx"] {
            assert_eq!(matching(pattern), [true, true, false], "{pattern}");
        }
        assert_eq!(matching(r"app/\[id\]"), [true, false, false]);
        assert_eq!(matching("app/[user-id]/**"), [false, false, true]);
    }
}
