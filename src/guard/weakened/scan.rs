//! Finds the tests in Rust, Python, JavaScript and Go source, line by line.
//!
//! Nothing is parsed. A definition is recognised by how its line begins, and its end by
//! indentation, which works for formatted code and also for code that does not compile yet.

use super::source_test::SourceTest;
use crate::guard::files::is_fixture;
use crate::model::RepoPath;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Language {
    Rust,
    Python,
    Script,
    Go,
}

/// What a line defines.
#[derive(Clone, Copy)]
enum Definition<'a> {
    Test(&'a str),
    /// A suite or a class of tests.
    Group(&'a str),
    /// Any other function or type. It matters only because it ends the test before it.
    Other,
}

const QUOTES: [char; 3] = ['\'', '"', '`'];

fn identifier(text: &str) -> &str {
    &text[..text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len())]
}

fn after_any<'a>(line: &'a str, starts: &[&str]) -> Option<&'a str> {
    starts.iter().find_map(|start| line.strip_prefix(start))
}

/// The content of the string literal with which `text` begins.
fn leading_string(text: &str) -> Option<&str> {
    let rest = text.strip_prefix(QUOTES)?;
    let mut is_escaped = false;
    let closes = |c: char| {
        let closes = !is_escaped && text.starts_with(c);
        is_escaped = !is_escaped && c == '\\';
        closes
    };
    rest.split(closes).next()
}

fn rust_definition<'a>(line: &'a str, attributes: &[&str]) -> Option<Definition<'a>> {
    let item = after_any(line, &["pub ", "pub(crate) "]).unwrap_or(line);
    let name = identifier(after_any(item, &["fn ", "async fn ", "mod ", "impl", "struct "])?);
    let marks_a_test = |attribute: &&str| {
        let path = attribute.split(['(', ']']).next().unwrap_or_default();
        path.starts_with("#[") && (path.ends_with("test") || path.ends_with("test_case"))
    };
    let is_test = attributes.iter().any(marks_a_test);
    Some(if is_test { Definition::Test(name) } else { Definition::Other })
}

fn python_definition<'a>(line: &'a str, decorators: &[&str]) -> Option<Definition<'a>> {
    if line.starts_with("pytestmark") {
        return Some(Definition::Group("pytestmark"));
    }
    let name = identifier(after_any(line, &["def ", "async def ", "class "])?);
    let is_class = line.starts_with("class ");
    Some(if decorators.iter().any(|line| line.contains(".fixture")) {
        Definition::Other
    } else if is_class && line.contains("Test") {
        Definition::Group(name)
    } else if !is_class && name.starts_with("test") {
        Definition::Test(name)
    } else {
        Definition::Other
    })
}

fn go_definition(line: &str) -> Option<Definition<'_>> {
    let rest = line.strip_prefix("func ")?;
    let method = rest.strip_prefix('(').and_then(|rest| rest.split_once(") "));
    let name = identifier(method.map_or(rest, |(_receiver, name)| name));
    let is_test = name.starts_with("Test") && name != "TestMain";
    Some(if is_test { Definition::Test(name) } else { Definition::Other })
}

/// A formatter may have moved the test's title to the `next` line.
fn script_definition<'a>(line: &'a str, next: &'a str) -> Option<Definition<'a>> {
    const MODIFIERS: [&str; 13] = [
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
    let callee = identifier(line);
    let is_group = match callee {
        "it" | "test" | "xit" | "xtest" | "fit" => line.starts_with("test.describe"),
        "describe" | "xdescribe" | "fdescribe" | "suite" => true,
        "function" | "export" => return Some(Definition::Other),
        _ => return None,
    };
    let rest = &line[callee.len()..];
    let is_test_call = match rest.strip_prefix('.') {
        Some(modifier) => MODIFIERS.contains(&identifier(modifier)),
        None => rest.starts_with('('),
    };
    if !is_test_call {
        return None;
    }
    // The title opens the last call: `test.skipIf(os === 'a')('title', …)`.
    let (_, arguments) = rest.split_once(")(").or(rest.split_once('('))?;
    let title = leading_string(if arguments.is_empty() { next } else { arguments })?;
    Some(if is_group { Definition::Group(title) } else { Definition::Test(title) })
}

impl Language {
    pub fn of(path: &RepoPath) -> Option<Self> {
        if is_fixture(path) {
            return None;
        }
        let name = path.file_name();
        let (stem, extension) = name.rsplit_once('.')?;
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
        let comment = if self == Self::Python { "#" } else { "//" };
        let mut lines = Vec::new();
        let mut in_comment = false;
        for line in text.lines() {
            let code = line.trim();
            in_comment |= self != Self::Python && code.starts_with("/*");
            if !in_comment && !code.is_empty() && !code.starts_with(comment) {
                lines.push((line.len() - line.trim_start().len(), code));
            }
            in_comment &= !code.contains("*/");
        }
        lines
    }

    fn is_attribute(self, line: &str) -> bool {
        match self {
            Self::Rust => line.starts_with("#["),
            Self::Python => line.starts_with('@'),
            Self::Script | Self::Go => false,
        }
    }

    fn definition<'a>(
        self,
        line: &'a str,
        next: &'a str,
        attributes: &[&str],
    ) -> Option<Definition<'a>> {
        match self {
            Self::Rust => rust_definition(line, attributes),
            Self::Python => python_definition(line, attributes),
            Self::Go => go_definition(line),
            Self::Script => script_definition(line, next),
        }
    }

    /// The tests and groups in a file. A test lasts until the next definition or attribute that is
    /// not nested in it. An indented test also ends at its closing brace.
    pub fn tests<'a>(self, path: &'a RepoPath, text: &'a str) -> Vec<SourceTest<'a>> {
        let lines = self.code(text);
        let mut tests = Vec::new();
        // The attributes that wait for their definition.
        let mut head = Vec::new();
        // The indentation of the test whose body is being read.
        let mut test_indent = None;
        for (n, &(indent, line)) in lines.iter().enumerate() {
            let next = lines.get(n + 1).map_or("", |(_, line)| line);
            let is_nested = test_indent.is_some_and(|open| indent > open);
            if !is_nested && let Some(definition) = self.definition(line, next, &head) {
                head.push(line);
                let head = std::mem::take(&mut head);
                let is_test = matches!(definition, Definition::Test(_));
                test_indent = is_test.then_some(indent);
                if let Definition::Test(name) | Definition::Group(name) = definition {
                    tests.push(SourceTest { path, name, is_group: !is_test, head, body: vec![] });
                }
            } else if !is_nested && (self.is_attribute(line) || !head.is_empty()) {
                head.push(line);
                test_indent = None;
                // The attributes belonged to some other item, such as a `use`.
                if self == Self::Rust && line.ends_with([';', '{', '}']) {
                    head.clear();
                }
            } else if test_indent.is_some()
                && let Some(test) = tests.last_mut()
            {
                test.body.push(line);
                let is_closing = self != Self::Python && ["}", "})", "});"].contains(&line);
                if is_closing && indent > 0 && test_indent == Some(indent) {
                    test_indent = None;
                }
            }
        }
        tests
    }
}
