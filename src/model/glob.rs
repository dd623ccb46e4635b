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

/// Patterns that match in any case. On most disks of macOS and Windows, a write to `DB/a.sql` changes
/// `db/a.sql`. They do so on every system, so that all clones judge a change alike.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(try_from = "Globs")]
pub struct AnyCaseGlobs {
    /// Lower case alone would lose what a class such as `[!a-z]` matches.
    as_written: Globs,
    lower_case: Globs,
}

impl TryFrom<Globs> for AnyCaseGlobs {
    type Error = String;

    fn try_from(as_written: Globs) -> Result<Self, String> {
        let patterns: Vec<_> = as_written.patterns.iter().map(|it| it.to_lowercase()).collect();
        let is_same = patterns == as_written.patterns;
        let lower_case = if is_same { as_written.clone() } else { patterns.try_into()? };
        Ok(Self { as_written, lower_case })
    }
}

impl AnyCaseGlobs {
    pub fn matches(&self, path: impl AsRef<[u8]>) -> bool {
        self.as_written.matches(&path)
            || self.lower_case.matches(String::from_utf8_lossy(path.as_ref()).to_lowercase())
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
    fn some_patterns_match_in_any_case() {
        let patterns = ["db/**", "Données/*.KEY", "/[!a-z]*.txt"].map(String::from).to_vec();
        let globs = AnyCaseGlobs::try_from(Globs::try_from(patterns).unwrap()).unwrap();
        for path in ["db/a.sql", "DB/a.sql", "DONNÉES/a.key", "A.txt"] {
            assert!(globs.matches(path), "{path}");
        }
        for path in ["dbs/a.sql", "a.txt"] {
            assert!(!globs.matches(path), "{path}");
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
