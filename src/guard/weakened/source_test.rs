//! A test as it stands in a source file: whether it runs, and how much it asserts.

use crate::model::RepoPath;

/// The lines of one test, or the first lines of a group of tests.
#[derive(Debug, PartialEq)]
pub struct SourceTest<'a> {
    pub path: &'a RepoPath,
    pub name: &'a str,
    /// A suite or a class, which can be skipped and has no assertions of its own.
    pub is_group: bool,
    /// Its attributes and its first line.
    pub head: Vec<&'a str>,
    /// Trimmed, and without comments or blank lines.
    pub body: Vec<&'a str>,
}

fn starts_with_any(line: &str, starts: &[&str]) -> bool {
    starts.iter().any(|start| line.starts_with(start))
}

/// Whether a line checks something that could be false.
pub fn asserts(line: &str) -> bool {
    const SIGNS: [&str; 15] = [
        "assert",
        "expect",
        "require.",
        "should",
        "raises(",
        "warns(",
        "t.error",
        "t.fatal",
        "t.fail",
        "panic!",
        "verify",
        "check",
        ".unwrap",
        ".fail(",
        "deprecated_call",
    ];
    const VACUOUS: [&str; 4] = ["assert!(true", "expect(true)", "asserttrue(true)", "assert(true"];
    let line = line.to_lowercase();
    SIGNS.iter().any(|sign| line.contains(sign))
        && !VACUOUS.iter().any(|vacuous| line.contains(vacuous))
        && !["assert true", "assert 1"].contains(&line.as_str())
        && !line.starts_with("expected")
}

impl SourceTest<'_> {
    /// How JavaScript calls it: `it`, `test.skip`.
    fn callee(&self) -> &str {
        self.head.last().and_then(|line| line.split('(').next()).unwrap_or_default()
    }

    /// The lines that skip it or excuse its failure, always or under a condition.
    pub fn skips(&self) -> impl Iterator<Item = &str> {
        const MARKS: [&str; 6] =
            ["#[ignore", "mark.skip", "mark.xfail", "unittest.skip", "@skip", "expectedFailure"];
        const CALLS: [&str; 6] = [
            "t.Skip",
            "pytest.skip(",
            "pytest.xfail(",
            "self.skipTest(",
            "this.skip(",
            "test.skip(",
        ];
        const MODIFIERS: [&str; 5] = [".skip", ".runIf", ".todo", ".fixme", ".fail"];
        let is_mark = |line: &&str| {
            // What follows `marks=` is about one of its parameters.
            let own = line.split("marks=").next().unwrap_or(line);
            starts_with_any(line, &["#[", "@", "pytestmark"])
                && MARKS.iter().any(|mark| own.contains(mark))
        };
        let is_skipping_callee = |callee: &&str| {
            let has_modifier = MODIFIERS.iter().any(|word| callee.contains(word));
            ["xit", "xtest", "xdescribe"].contains(callee) || (has_modifier && !is_mark(callee))
        };
        let marks = self.head.iter().copied().filter(is_mark);
        let callee = Some(self.callee()).filter(is_skipping_callee);
        let calls = self.body.iter().copied().filter(|line| starts_with_any(line, &CALLS));
        marks.chain(callee).chain(calls)
    }

    /// Whether it never runs, so that there is nothing left to weaken.
    pub fn is_always_skipped(&self) -> bool {
        self.skips().any(|line| {
            let is_conditional =
                ["skipif", "skipIf", "skipUnless", "runIf"].iter().any(|word| line.contains(word));
            // A call after the body's first line is taken to be inside an `if`.
            let is_later_call = self.body.iter().skip(1).any(|later| *later == line);
            !is_conditional && !is_later_call
        })
    }

    pub fn is_focused(&self) -> bool {
        self.callee().contains(".only") || ["fit", "fdescribe"].contains(&self.callee())
    }

    pub fn assertions(&self) -> usize {
        // A test on one line has its assertions after its name.
        let inline =
            self.head.last().and_then(|line| line.split_once(self.name)).map(|(_, rest)| rest);
        let expects_panic = self.head.iter().any(|line| line.starts_with("#[should_panic"));
        let lines = inline.into_iter().chain(self.body.iter().copied());
        lines.filter(|line| asserts(line)).count() + usize::from(expects_panic)
    }
}
