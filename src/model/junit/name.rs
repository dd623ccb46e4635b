//! The names of tests, and the shorter names by which a criterion may call them.

/// Puts a suite or a class in front of a name. Either may be empty.
pub fn join(outer: &str, inner: &str) -> String {
    if outer.is_empty() || inner.is_empty() {
        format!("{outer}{inner}")
    } else {
        format!("{outer}::{inner}")
    }
}

/// Whether `[test: WANTED]` means the test with this full name.
///
/// `a.LoginTest::logsIn(String)[1]` answers to `logsIn`, `logsIn(String)` and `LoginTest::logsIn`.
/// It does not answer to `LoginTest`, `String` or `In`.
pub fn answers_to(name: &str, wanted: &str) -> bool {
    if wanted.is_empty() || !name.contains(wanted) {
        return false;
    }
    // Whether `text` is `wanted`, or ends in one of the separators and then `wanted`.
    let ends_in_wanted = |text: &str, separators: &[char]| {
        text.strip_suffix(wanted).is_some_and(|rest| rest.is_empty() || rest.ends_with(separators))
    };
    // Jest and its like put a space between a group's name and a test's.
    let is_last_words = |text| ends_in_wanted(text, &[':', '.', ' ']);
    if is_last_words(name) {
        return true;
    }
    parameter_starts(name).into_iter().any(|start| {
        let (plain, parameters) = name.split_at(start);
        if parameters.starts_with('[') {
            is_last_words(plain)
        } else {
            // These marks also occur in sentences: "calls login() twice" is not the test `login`.
            ends_in_wanted(plain, &[':', '.'])
        }
    })
}

/// The offsets at which parameters, or the name of a subtest, may begin. None is inside brackets,
/// or in the suite or class.
fn parameter_starts(name: &str) -> Vec<usize> {
    let mut starts = Vec::new();
    let mut open_brackets = 0_usize;
    for (at, character) in name.char_indices() {
        let rest = &name[at..];
        if open_brackets == 0 {
            if begins_parameters(rest) {
                starts.push(at);
            } else if rest.starts_with("::") {
                starts.clear();
            }
        }
        match character {
            '(' | '[' | '{' => open_brackets += 1,
            ')' | ']' | '}' => open_brackets = open_brackets.saturating_sub(1),
            _ => {}
        }
    }
    starts
}

fn begins_parameters(text: &str) -> bool {
    let is_rstest_case = text
        .strip_prefix("::case_")
        .is_some_and(|rest| rest.starts_with(|digit: char| digit.is_ascii_digit()));
    let is_phpunit_data_set = text.starts_with(" with data set ");
    // GoogleTest, Go, Catch2 and doctest use the slash.
    text.starts_with(['(', '[', '{', '/']) || is_phpunit_data_set || is_rstest_case
}
