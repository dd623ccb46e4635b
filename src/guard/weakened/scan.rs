//! Finds the tests in Rust, Python, JavaScript and Go source, line by line.

use crate::guard::paths::is_fixture;
use crate::model::RepoPath;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Language {
    Rust,
    Python,
    Script,
    Go,
}

#[derive(Debug, PartialEq)]
pub struct Test<'a> {
    pub path: &'a RepoPath,
    pub name: &'a str,
    /// A suite or a class, which can be skipped and has no assertions of its own.
    pub is_group: bool,
    /// Its attributes and its first line.
    pub head: Vec<&'a str>,
    /// Trimmed, and without comments or blank lines.
    pub body: Vec<&'a str>,
}

fn identifier(text: &str) -> &str {
    &text[..text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len())]
}

fn after_any<'a>(line: &'a str, starts: &[&str]) -> Option<&'a str> {
    starts.iter().find_map(|start| line.strip_prefix(start))
}

/// The text between the first pair of quotes.
fn quoted(line: &str) -> Option<&str> {
    let (at, mut is_escaped) = (line.find(['\'', '"', '`'])?, false);
    let closes = |c: char| {
        let closes = !is_escaped && line[at..].starts_with(c);
        is_escaped = !is_escaped && c == '\\';
        closes
    };
    line[at + 1..].split(closes).next()
}

impl Language {
    pub fn of(path: &RepoPath) -> Option<Self> {
        let name = path.file_name();
        let (stem, extension) = name.rsplit_once('.').filter(|_| !is_fixture(path))?;
        let is_named = [".test", ".spec", "_test"].iter().any(|end| stem.ends_with(end));
        match extension {
            "rs" => Some(Self::Rust),
            "go" if is_named => Some(Self::Go),
            "py" if is_named || stem.starts_with("test") => Some(Self::Python),
            "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts" => {
                (is_named || path.is_below(&["__tests__", "test", "tests"])).then_some(Self::Script)
            }
            _ => None,
        }
    }

    /// The lines that are code, each with its indentation.
    fn code(self, text: &str) -> Vec<(usize, &str)> {
        let (mut lines, mut in_comment) = (Vec::new(), false);
        for line in text.lines() {
            let code = line.trim();
            in_comment |= self != Self::Python && code.starts_with("/*");
            let comment = if self == Self::Python { "#" } else { "//" };
            if !in_comment && !code.is_empty() && !code.starts_with(comment) {
                lines.push((line.len() - line.trim_start().len(), code));
            }
            in_comment &= !code.contains("*/");
        }
        lines
    }

    fn is_attribute(self, line: &str) -> bool {
        self == Self::Rust && line.starts_with("#[")
            || self == Self::Python && line.starts_with('@')
    }

    /// If the line begins a definition: its name, and for a test or a group, whether it is a group.
    fn definition<'a>(
        self,
        line: &'a str,
        next: &'a str,
        head: &[&str],
    ) -> Option<(&'a str, Option<bool>)> {
        match self {
            Self::Rust => {
                let bare = after_any(line, &["pub ", "pub(crate) "]).unwrap_or(line);
                let name = after_any(bare, &["fn ", "async fn ", "mod ", "impl", "struct "])?;
                let marks = |attribute: &&str| {
                    let path = attribute.split(['(', ']']).next().unwrap_or_default();
                    path.starts_with("#[")
                        && (path.ends_with("test") || path.ends_with("test_case"))
                };
                Some((identifier(name), head.iter().any(marks).then_some(false)))
            }
            Self::Python if line.starts_with("pytestmark") => Some(("pytestmark", Some(true))),
            Self::Python => {
                let name = identifier(after_any(line, &["def ", "async def ", "class "])?);
                let is_class = line.starts_with("class ");
                let is_test =
                    if is_class { line.contains("Test") } else { name.starts_with("test") };
                let is_fixture = head.iter().any(|line| line.contains(".fixture"));
                Some((name, (is_test && !is_fixture).then_some(is_class)))
            }
            Self::Go => {
                let rest = line.strip_prefix("func ")?;
                let method = rest.strip_prefix('(').and_then(|rest| rest.split_once(") "));
                let name = identifier(method.map_or(rest, |(_, name)| name));
                Some((name, (name.starts_with("Test") && name != "TestMain").then_some(false)))
            }
            Self::Script => {
                let callee = identifier(line);
                let is_group = match callee {
                    "it" | "test" | "xit" | "xtest" | "fit" => line.starts_with("test.describe"),
                    "describe" | "xdescribe" | "fdescribe" | "suite" => true,
                    "function" | "export" => return Some(("", None)),
                    _ => return None,
                };
                let rest = &line[callee.len()..];
                let modifier = rest.strip_prefix('.').map(identifier);
                let known = [
                    "skip",
                    "only",
                    "todo",
                    "each",
                    "for",
                    "skipIf",
                    "runIf",
                    "fails",
                    "failing",
                    "fixme",
                    "concurrent",
                    "sequential",
                    "describe",
                ];
                if !modifier.map_or(rest.starts_with('('), |word| known.contains(&word)) {
                    return None;
                }
                // The title opens the last call: `test.skipIf(os === 'a')('title', …)`.
                let call = rest.split_once(")(").or(rest.split_once('('))?.1;
                let title = if call.is_empty() { next } else { call };
                Some((
                    quoted(title).filter(|_| title.starts_with(['\'', '"', '`']))?,
                    Some(is_group),
                ))
            }
        }
    }

    /// A test runs until the next definition that is not nested in it.
    pub fn tests<'a>(self, path: &'a RepoPath, text: &'a str) -> Vec<Test<'a>> {
        let (lines, mut tests) = (self.code(text), Vec::<Test<'_>>::new());
        let (mut head, mut depth) = (Vec::new(), None);
        for (n, &(indent, line)) in lines.iter().enumerate() {
            let next = lines.get(n + 1).map_or("", |(_, line)| line);
            let is_nested = depth.is_some_and(|depth| indent > depth);
            if !is_nested && let Some((name, kind)) = self.definition(line, next, &head) {
                head.push(line);
                let head = std::mem::take(&mut head);
                depth = (kind == Some(false)).then_some(indent);
                tests.extend(kind.map(|is_group| Test {
                    path,
                    name,
                    is_group,
                    head,
                    body: vec![],
                }));
            } else if !is_nested && (self.is_attribute(line) || !head.is_empty()) {
                head.push(line);
                depth = None;
                if self == Self::Rust && line.ends_with([';', '{', '}']) {
                    head.clear();
                }
            } else if let (Some(_), Some(test)) = (depth, tests.last_mut()) {
                test.body.push(line);
                if !is_nested
                    && self != Self::Python
                    && ["}", "})", "});"].contains(&line)
                    && depth == Some(indent)
                    && indent > 0
                {
                    depth = None;
                }
            }
        }
        tests
    }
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

impl Test<'_> {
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
        let is_mark = |line: &&str| {
            // What follows `marks=` is about one of its parameters.
            let own = line.split("marks=").next().unwrap_or(line);
            after_any(line, &["#[", "@", "pytestmark"]).is_some()
                && MARKS.iter().any(|mark| own.contains(mark))
        };
        let modifies = |callee: &&str| {
            ["xit", "xtest", "xdescribe"].contains(callee)
                || [".skip", ".runIf", ".todo", ".fixme", ".fail"]
                    .iter()
                    .any(|word| callee.contains(word))
                    && !is_mark(callee)
        };
        let calls = self.body.iter().copied().filter(|line| after_any(line, &CALLS).is_some());
        self.head
            .iter()
            .copied()
            .filter(is_mark)
            .chain(Some(self.callee()).filter(modifies))
            .chain(calls)
    }

    /// Whether it never runs, so that there is nothing left to weaken.
    pub fn is_off(&self) -> bool {
        self.skips().any(|line| {
            let is_conditional =
                ["skipif", "skipIf", "skipUnless", "runIf"].iter().any(|word| line.contains(word));
            !is_conditional && !self.body.iter().skip(1).any(|later| *later == line)
        })
    }

    pub fn is_focused(&self) -> bool {
        self.callee().contains(".only") || ["fit", "fdescribe"].contains(&self.callee())
    }

    pub fn assertions(&self) -> usize {
        let inline =
            self.head.last().and_then(|line| line.split_once(self.name)).map(|(_, rest)| rest);
        let expects_panic = self.head.iter().any(|line| line.starts_with("#[should_panic"));
        let lines = inline.into_iter().chain(self.body.iter().copied());
        lines.filter(|line| asserts(line)).count() + usize::from(expects_panic)
    }
}
