//! Keeping the names of one machine's folders off the board.

use super::token;

/// An absolute path with a hash in place of its folders: `/home/ana/plan.md` is `/HASH/plan.md`.
pub fn without_folders(path: &str) -> String {
    let name = path.rsplit(['/', '\\']).next().unwrap_or_default();
    format!("/{}/{name}", token(&[path.as_bytes()]))
}

fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || "-_.".contains(c)
}

/// Whether an absolute path can begin after `before`: not inside a name, except an option's, as in
/// `-I/usr/include`.
fn may_precede_path(before: &str) -> bool {
    let name = &before[before.trim_end_matches(is_in_name).len()..];
    name.is_empty() || name.starts_with('-')
}

/// The absolute paths that a word may hold, and the folders that lead to them. A path may have
/// spaces, so every possible end counts: `-I/a/b c` gives `/a`, `/a/b` and `/a/b c`.
/// A path is followed only as far as it `exists`.
pub fn paths_in(word: &str, exists: impl Fn(&str) -> bool) -> Vec<&str> {
    const LONGEST: usize = 1024;
    let mut paths = Vec::new();
    for (start, _) in word.match_indices('/').filter(|(at, _)| may_precede_path(&word[..*at])) {
        let rest = &word[start..];
        let ends = rest.char_indices().skip(1).chain([(rest.len(), '/')]);
        for (end, next) in ends.take(LONGEST).filter(|(_, next)| !is_in_name(*next)) {
            if exists(&rest[..end]) {
                paths.push(&rest[..end]);
            } else if next == '/' {
                break;
            }
        }
    }
    paths
}

/// The ways in which a quoted command line may spell a folder. One on a Windows drive may have
/// either slash and a drive letter of either case, and quoting doubles each backslash.
pub fn spellings(folder: &str) -> Vec<String> {
    let Some((drive, rest)) = folder.split_once(':').filter(|(drive, _)| drive.len() == 1) else {
        return vec![folder.to_owned()];
    };
    let parts: Vec<_> = rest.split(['/', '\\']).collect();
    let mut spellings = Vec::new();
    for drive in [drive.to_uppercase(), drive.to_lowercase()] {
        spellings.extend(["/", r"\", r"\\"].map(|slash| format!("{drive}:{}", parts.join(slash))));
    }
    spellings
}

/// The text with `name` in place of `folder`, wherever that begins a path or is one.
pub fn abbreviate(text: &str, folder: &str, name: &str) -> String {
    let folder = folder.trim_end_matches(['/', '\\']);
    if folder.is_empty() {
        return text.to_owned();
    }
    let mut abbreviated = String::new();
    let mut copied = 0;
    for (start, _) in text.match_indices(folder) {
        let end = start + folder.len();
        if may_precede_path(&text[..start]) && !text[end..].starts_with(is_in_name) {
            abbreviated += &text[copied..start];
            abbreviated += name;
            copied = end;
        }
    }
    abbreviated + &text[copied..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_whole_folder_is_abbreviated() {
        let text = "cp /app/a --to=/app /apple src/app /app";
        assert_eq!(abbreviate(text, "/app/", "~"), "cp ~/a --to=~ /apple src/app ~");
        assert_eq!(abbreviate(text, "/", "~"), text);
        assert_eq!(
            abbreviate("-I/app/a -isystem/app a-b/app", "/app", "~"),
            "-I~/a -isystem~ a-b/app"
        );
    }

    #[test]
    fn a_windows_folder_is_abbreviated_however_it_is_spelled() {
        let words = ["type", r"C:\Users\ana\a.txt", "c:/Users/ana/b.txt", "C:/Users/anabel"];
        let mut line = shlex::try_join(words).unwrap();
        for spelling in spellings(r"C:\Users\ana") {
            line = abbreviate(&line, &spelling, "~");
        }
        assert_eq!(shlex::split(&line).unwrap(), ["type", r"~\a.txt", "~/b.txt", words[3]]);
        assert_eq!(spellings(r"/home/a:b\c"), [r"/home/a:b\c"]);
    }

    #[test]
    fn paths_are_followed_as_far_as_they_exist() {
        let exists = |path: &str| ["/a", "/a/b c", "/d", "/x/y"].contains(&path);
        assert_eq!(paths_in("-I/a/b c/new:/d:/x/y:src/a", exists), ["/a", "/a/b c", "/d"]);
    }
}
