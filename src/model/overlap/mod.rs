//! Whether two scopes cover a file in common.
//!
//! Taken strictly, nearly all scopes would. A pattern with no slash matches at any depth, and any name
//! may be a folder, so `db` and `web` both match `db/web/a.rs`. Two patterns are therefore compared
//! segment by segment, with three answers:
//!
//! | Patterns | Answer | Why |
//! |---|---|---|
//! | `db`, `src/db/a.rs` | yes | The second names a `db`. |
//! | `*.rs`, `src/**` | yes | Any folder may get a file that ends in `.rs`. |
//! | `src/db`, `src/web` | no | They part at the second segment. |
//! | `db`, `src/**` | if nested | Only if there is a `db` inside `src`, or a `src` inside a `db`. |
//! | `*.md`, `src/*.rs` | if nested | Only if something like `src/a.rs` is a folder. |
//!
//! For "if nested", the tracked files decide.

mod segments;

use std::cell::LazyCell;
use std::collections::HashSet;

use memchr::memmem::Finder;

use self::segments::{SPECIAL, Segment, parse};
use super::RepoPath;
use super::glob::{Globs, normal_forms};

/// Whether some file is, or is likely to be, in both scopes. That is always so where a tracked file
/// matches both.
///
/// `tracked` is called only if the patterns leave the answer open. If it cannot list the files, the
/// scopes count as overlapping.
pub fn overlap<'a>(
    one: &[String],
    other: &[String],
    tracked: impl FnOnce() -> Option<&'a [RepoPath]>,
) -> bool {
    match compare_scopes(one, other) {
        Answer::No => false,
        Answer::IfNested => tracked().is_none_or(|files| any_in_both(one, other, files)),
        Answer::Yes => true,
    }
}

/// Whether some path matches two patterns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Answer {
    No,
    /// Only if a name that may be at any depth lies inside the other pattern's folder, or a name that
    /// looks like a file's is a folder.
    IfNested,
    Yes,
}

fn globs_of(scope: &[String]) -> Vec<String> {
    scope.iter().flat_map(|pattern| normal_forms(pattern)).collect()
}

fn compare_scopes(one: &[String], other: &[String]) -> Answer {
    let other_globs = globs_of(other);
    let mut strongest = Answer::No;
    for glob in globs_of(one) {
        let patterns = LazyCell::new(|| parse(&glob));
        for other_glob in other_globs.iter().filter(|other| !begin_differently(&glob, other)) {
            for other_pattern in parse(other_glob) {
                for pattern in patterns.iter() {
                    strongest = strongest.max(compare(pattern, &other_pattern));
                    if strongest == Answer::Yes {
                        return strongest;
                    }
                }
            }
        }
    }
    strongest
}

/// Whether two globs part before either has a wildcard. This settles most pairs without parsing them.
fn begin_differently(one: &str, other: &str) -> bool {
    one.split('/')
        .zip(other.split('/'))
        .take_while(|(one, other)| !one.contains(SPECIAL) && !other.contains(SPECIAL))
        .any(|(one, other)| one != other)
}

fn compare(one: &[Segment], other: &[Segment]) -> Answer {
    // Until either pattern has a `**`, their names must agree one by one.
    let mut shared = 0;
    while let (Some(Segment::Name(name)), Some(Segment::Name(other_name))) =
        (one.get(shared), other.get(shared))
    {
        if !name.intersects(other_name) {
            return Answer::No;
        }
        shared += 1;
    }
    // Now one pattern has ended or is at a `**`, so the rest of the other can always be nested in it.
    if meet_without_nesting(one, other, shared) { Answer::Yes } else { Answer::IfNested }
}

/// Whether one path can match both patterns with no nesting that neither names. `shared` is the
/// number of names with which both begin.
///
/// This walks along both patterns at once, as a path would. Two names are passed together if some
/// text matches both. A `**` is either left behind, or takes a name of the other pattern.
///
/// The one restriction concerns a *floating* name, which follows a `**` and has no `*` itself. A `**`
/// may take it only if that `**` comes straight after the shared names. `db` is `**/db/**`, so against
/// `**/*.rs` its `db` is taken by the other's first `**`, which gives `db/a.rs`. Against `src/**`, the
/// `db` could be taken only after `src`, which would invent `src/db`.
fn meet_without_nesting(one: &[Segment], other: &[Segment], shared: usize) -> bool {
    let mut to_visit = vec![(0, 0)];
    let mut visited = HashSet::new();
    while let Some((in_one, in_other)) = to_visit.pop() {
        if !visited.insert((in_one, in_other)) {
            continue;
        }
        let Some(next) = steps(one, in_one, other, in_other, shared) else { return true };
        to_visit.extend(next);
        let Some(next) = steps(other, in_other, one, in_one, shared) else { return true };
        to_visit.extend(next.into_iter().map(|(in_other, in_one)| (in_one, in_other)));
    }
    false
}

/// The pairs of positions to which our segment at `at` can lead, while their pattern is at `their_at`.
/// `None` means that the walk is over, and the patterns have met.
fn steps(
    ours: &[Segment],
    at: usize,
    theirs: &[Segment],
    their_at: usize,
    shared: usize,
) -> Option<Vec<(usize, usize)>> {
    let mut next = Vec::new();
    match (ours.get(at), theirs.get(their_at)) {
        (None, None) => return None,
        (Some(Segment::AnyFolders), their_segment) => {
            next.push((at + 1, their_at));
            if let Some(Segment::Name(their_name)) = their_segment {
                let follows_any_folders = matches!(theirs[..their_at], [.., Segment::AnyFolders]);
                let is_floating = follows_any_folders && !their_name.has_star();
                if !is_floating || at == shared {
                    next.push((at, their_at + 1));
                }
            }
        }
        (Some(Segment::Name(name)), Some(Segment::Name(their_name)))
            if name.intersects(their_name) =>
        {
            match ours[at + 1..] {
                // This is our last name, and a folder. The rest of their pattern lies inside it.
                [Segment::AnyFolders] => return None,
                // Our last name looks like a file's, but so does theirs. If theirs goes on, as in
                // `*.d` and `foo.d/x.conf`, it says itself that such a name is a folder.
                [] if their_name.looks_like_a_file() => return None,
                _ => next.push((at + 1, their_at + 1)),
            }
        }
        _ => {}
    }
    Some(next)
}

/// Whether one of the files matches both scopes. A scope that is not valid may match anything.
fn any_in_both(one: &[String], other: &[String], files: &[RepoPath]) -> bool {
    let mut candidates: Vec<_> = files.iter().collect();
    // Searching for plain text is far quicker than compiling globs, and usually leaves no file.
    for scope in [one, other] {
        let globs = globs_of(scope);
        let texts: Vec<_> = globs.iter().map(|glob| Finder::new(required_text(glob))).collect();
        candidates.retain(|file| texts.iter().any(|text| text.find(file.as_bytes()).is_some()));
    }
    for scope in [one, other] {
        if !candidates.is_empty()
            && let Ok(globs) = Globs::try_from(scope.to_vec())
        {
            candidates.retain(|file| globs.matches(file));
        }
    }
    !candidates.is_empty()
}

/// Text that is in every path that the glob matches. It may be empty.
fn required_text(glob: &str) -> &str {
    let before_groups = glob.split(['[', '{']).next().unwrap_or_default();
    before_groups.split(['*', '?', '/']).max_by_key(|text| text.len()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::Answer::{IfNested, No, Yes};
    use super::*;

    fn scope(patterns: &str) -> Vec<String> {
        patterns.split_whitespace().map(str::to_owned).collect()
    }

    #[test]
    fn patterns_are_compared_by_segment() {
        let cases = [
            ("db", "src/db/a.rs", Yes),
            ("db", "src/*/a.rs", Yes),
            ("db", "db/", Yes),
            ("*.rs", "src/**", Yes),
            ("*.rs", "src", Yes),
            ("*.rs", "test_*", Yes),
            ("foo.d", "foo.d/x.conf", Yes),
            ("*.d", "etc/foo.d/x.conf", Yes),
            ("Cargo.toml", "src/*", Yes),
            ("src", "src/**/db", Yes),
            ("src/**", "src/db/a.rs", Yes),
            ("src/db", "src/db/*.rs", Yes),
            ("src/**/*.rs", "src/db", Yes),
            ("src/**/*.rs", "src/**/db", Yes),
            ("{src,lib}/db", "lib/db/a.rs", Yes),
            ("{src/{db,web},lib}/*.rs", "src/web", Yes),
            ("*.{rs,md}", "docs/a.md", Yes),
            ("src/[a-c].rs", "src/b.*", Yes),
            ("src/?.rs", "src/[!a].rs", Yes),
            ("app/[id]", r"app/\[id\]/page.tsx", Yes),
            ("app/[user-id]", "app/[user-id]/page.tsx", Yes),
            (r"src\db", "./src/db/a.rs", Yes),
            (".", "db", Yes),
            ("./", "/README.md", Yes),
            ("docs/** src/db", "lib/** src/db/a.rs", Yes),
            ("src/[[:digit:]]", "src/1", Yes),
            ("db", "web", IfNested),
            ("db", "src/**", IfNested),
            ("db", "src/*.rs", IfNested),
            ("a.rs", "b.rs", IfNested),
            ("Cargo.toml", "src", IfNested),
            ("*.md", "src/*.rs", IfNested),
            ("*.md", "src/**/*.rs", IfNested),
            ("*.md", "src/*/a.rs", IfNested),
            ("*.rs", ".gitignore", IfNested),
            ("src/**/a.rs", "src/db", IfNested),
            ("src/db/**", "src/dbx/**", No),
            ("/db", "src/db", No),
            ("src/*.rs", "src/*.md", No),
            ("src/a*", "src/b*", No),
            ("src/*.rs", "src/db/a.rs", No),
            ("src/*/a.rs", "src/db/b.rs", No),
            ("{src,lib}/db", "docs/db", No),
            ("src/[a-c].rs", "src/[!a-d].rs", No),
            ("src/?.rs", "src/ab.rs", No),
            (r"app/\[id\]", "app/i", No),
            ("app/[id]", "app/[slug]", No),
            ("src/[[:digit:]]", "lib/1", No),
            ("", ".", No),
        ];
        for (one, other, expected) in cases {
            assert_eq!(compare_scopes(&scope(one), &scope(other)), expected, "{one} and {other}");
            assert_eq!(compare_scopes(&scope(other), &scope(one)), expected, "{other} and {one}");
        }
    }

    #[test]
    fn tracked_files_decide_only_what_patterns_leave_open() {
        let files = ["src/db/a.rs", "docs/db.md"].map(RepoPath::from);
        assert!(overlap(&scope("db"), &scope("src/**"), || Some(&files)));
        assert!(!overlap(&scope("db"), &scope("docs/**"), || Some(&files)));
        assert!(overlap(&scope("db"), &scope("docs/**"), || None));
        assert!(overlap(&scope("db"), &scope("lib/db"), || panic!("the files were listed")));
        assert!(!overlap(&scope("/db"), &scope("lib/db"), || panic!("the files were listed")));
    }

    #[test]
    fn many_braces_count_as_their_folder() {
        let many = scope(&format!("src/{}", "{a,b}".repeat(50)));
        assert_eq!(compare_scopes(&many, &scope("src/c")), Yes);
        assert_eq!(compare_scopes(&many, &scope("lib/c")), No);
        assert_eq!(compare_scopes(&["{".repeat(500_000)], &scope("lib/c")), Yes);
    }

    fn joined(random: &mut Rng, parts: &str, most: usize, separator: &str) -> String {
        let parts: Vec<_> = parts.split_whitespace().collect();
        let chosen = (0..random.usize(1..=most)).map(|_| parts[random.usize(..parts.len())]);
        chosen.collect::<Vec<_>>().join(separator)
    }

    #[test]
    fn scopes_overlap_whenever_a_tracked_file_matches_both() {
        const NAMES: &str = "a b ab ba a.b b.a [a] é - ,";
        const PIECES: &str = r"a a b b . é / / / / \ ./ * * ** **/ /** ? [a] [!a] [a-b] [b-a] [é] [,-a-b]
            []a] [a-] [[:alpha:]] \[a\] {a,b} {a,b/a} {,a} {**/a,b} {a/**,b} {a,{b,*}} { , }";
        let mut random = Rng::with_seed(1);
        let files: Vec<_> =
            (0..400).map(|_| RepoPath::from(joined(&mut random, NAMES, 4, "/"))).collect();
        // Valid scopes that match something, each with the indices of its files.
        let mut scopes = Vec::new();
        while scopes.len() < 250 {
            let scope: Vec<_> =
                (0..random.usize(1..=2)).map(|_| joined(&mut random, PIECES, 5, "")).collect();
            let Ok(globs) = Globs::try_from(scope.clone()) else { continue };
            let matching: HashSet<_> =
                (0..files.len()).filter(|&i| globs.matches(&files[i])).collect();
            if !matching.is_empty() {
                scopes.push((scope, matching));
            }
        }
        let mut checked = 0;
        for (index, (one, in_one)) in scopes.iter().enumerate() {
            for (other, in_other) in &scopes[..index] {
                let Some(&file) = in_one.intersection(in_other).min() else { continue };
                let tracked = &files[file..=file];
                assert!(overlap(one, other, || Some(tracked)), "{one:?} {other:?} {tracked:?}");
                checked += 1;
            }
        }
        assert!(checked > 5000, "{checked}");
    }
}
