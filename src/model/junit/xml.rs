//! Reading the tests out of one report.
//!
//! JUnit XML has no standard. Writers agree that a `testcase` element is a test and that a `failure`
//! inside it fails it, but say in many ways that a test did not run:
//!
//! ```xml
//! <testcase name="a"><skipped/></testcase>
//! <testcase name="b" status="notrun" result="suppressed"/>
//! <testcase name="c" ignored="true"/>
//! ```
//!
//! So every such mark on a test is collected, and the worst counts. A test with no mark has passed.
//! The totals that suites carry are unreliable, and are never read.

use std::error::Error as _;

use quick_xml::errors::Error as XmlError;
use quick_xml::escape::{EscapeError, resolve_predefined_entity};
use quick_xml::events::attributes::Attribute;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use super::TestResult::{self, Failed, Passed, Skipped};
use super::name::join;
use crate::model::secrets::Masker;
use crate::model::text::head;

/// How deep elements may nest.
const DEEPEST: usize = 256;
/// Bytes that are kept of a suite's path, of which every test gets a copy.
const LONGEST_SUITE: usize = 500;

pub struct Test {
    /// The names of the suites that hold it, from the outermost.
    pub suite: String,
    /// With its class in front, if it has one.
    pub name: String,
    pub result: TestResult,
}

/// The tests of a report, with secrets masked in their names.
///
/// A DOCTYPE is skipped, and the entities that it declares are never expanded.
pub fn read_tests(xml: &str, masker: &Masker) -> Result<Vec<Test>, String> {
    let mut reader = Reader::from_str(xml);
    reader.config_mut().expand_empty_elements = true;
    let mut report = Report { masker, open: Vec::new(), tests: Vec::new() };
    report.read(&mut reader).map_err(|cause| {
        let consumed = &xml.as_bytes()[..xml.len().min(reader.buffer_position() as usize)];
        let line = 1 + memchr::memchr_iter(b'\n', consumed).count();
        format!("line {line}: {}", head(&masker.mask_str(&cause), 500))
    })?;
    Ok(report.tests)
}

/// The parser's error names only a category, and leaves the details to its source.
fn describe(error: XmlError) -> String {
    error.source().map_or_else(|| error.to_string(), ToString::to_string)
}

/// What a `status` or a child element's name says of a test, in any case, and with or without
/// spaces, hyphens and underscores.
fn meaning(word: &str) -> Option<TestResult> {
    match word.to_ascii_lowercase().replace([' ', '-', '_'], "").as_str() {
        "run" | "completed" | "pass" | "passed" | "success" | "successful" | "ok" => Some(Passed),
        "skip" | "skipped" | "disabled" | "ignored" | "suppressed" | "filtered" | "excluded"
        | "notrun" | "notexecuted" | "untested" | "pending" | "todo" | "incomplete"
        | "inconclusive" | "undefined" | "xfail" => Some(Skipped),
        // PHPUnit neither passes nor fails these.
        "warning" | "risky" => Some(Skipped),
        "fail" | "failed" | "failure" | "error" | "errored" | "aborted" | "cancelled"
        | "canceled" | "interrupted" | "panicked" | "timeout" | "timedout" => Some(Failed),
        // Surefire and nextest use these when every try failed. Their `flakyFailure` and
        // `flakyError` are earlier tries of a test that passed in the end, and so mean nothing here.
        "rerunfailure" | "rerunerror" => Some(Failed),
        _ => None,
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// `testsuites`, whose name is that of the whole run.
    Run,
    Suite,
    Case,
    /// Output, properties, the details of a failure, and the like.
    Other,
}

/// An element whose end tag is still to come.
struct Element {
    kind: Kind,
    name: String,
    /// The path of the suite that the element's children are in.
    suite: String,
    /// The worst that its attributes and children have said so far.
    result: TestResult,
    /// A status of which [`meaning`] knows nothing.
    unknown_status: Option<String>,
    /// The index in [`Report::tests`] of the first test inside it.
    first_test: usize,
}

struct Report<'a> {
    masker: &'a Masker,
    /// From the root inwards.
    open: Vec<Element>,
    tests: Vec<Test>,
}

impl Report<'_> {
    fn read(&mut self, reader: &mut Reader<&[u8]>) -> Result<(), String> {
        let mut has_root = false;
        loop {
            match reader.read_event().map_err(describe)? {
                Event::Start(_) if self.open.len() == DEEPEST => {
                    return Err("elements are nested too deeply".to_owned());
                }
                Event::Start(tag) => {
                    has_root = true;
                    self.start(&tag).map_err(describe)?;
                }
                Event::End(_) => self.end()?,
                // Such an entity could stand for anything, even a `failure`.
                Event::GeneralRef(name)
                    if !name.is_char_ref() && resolve_predefined_entity(&name).is_none() =>
                {
                    return Err(format!("the entity &{}; is not one of XML's own", &*name));
                }
                Event::Eof if !has_root => return Err("it has no XML element".to_owned()),
                Event::Eof if !self.open.is_empty() => return Err("it is cut short".to_owned()),
                Event::Eof => return Ok(()),
                _ => {}
            }
        }
    }

    fn start(&mut self, tag: &BytesStart<'_>) -> Result<(), XmlError> {
        let tag_name = tag.local_name().into_inner();
        let kind = match tag_name {
            "testsuites" => Kind::Run,
            "testsuite" => Kind::Suite,
            "testcase" => Kind::Case,
            _ => Kind::Other,
        };
        let mut element = Element {
            kind,
            name: String::new(),
            suite: self.open.last().map(|parent| parent.suite.clone()).unwrap_or_default(),
            result: Passed,
            unknown_status: None,
            first_test: self.tests.len(),
        };
        if kind != Kind::Other {
            element.read_attributes(tag, self.masker)?;
        } else if let Some(parent) = self.open.last_mut()
            && let Some(result) = meaning(tag_name)
        {
            parent.mark(result);
        }
        if kind == Kind::Suite {
            element.suite = head(&join(&element.suite, &element.name), LONGEST_SUITE).to_owned();
        }
        self.open.push(element);
        Ok(())
    }

    fn end(&mut self) -> Result<(), String> {
        let Element { kind, name, suite, result, unknown_status, first_test } =
            self.open.pop().ok_or("an end tag has no start")?;
        if kind == Kind::Other {
            return Ok(());
        }
        if let Some(status) = unknown_status
            && result == Passed
        {
            return Err(format!("cannot tell whether {name:?} passed: its status is {status:?}"));
        }
        let inside = &mut self.tests[first_test..];
        if result == Skipped {
            for test in inside.iter_mut() {
                test.result = test.result.max(Skipped);
            }
        }
        if kind == Kind::Case {
            self.tests.push(Test { suite, name, result });
        } else if result == Failed && inside.iter().all(|test| test.result != Failed) {
            // The suite failed outside its tests, as when it cannot be loaded or set up.
            let name = if name.is_empty() { "(suite)".to_owned() } else { name };
            self.tests.push(Test { suite, name, result });
        }
        Ok(())
    }
}

impl Element {
    fn mark(&mut self, result: TestResult) {
        self.result = self.result.max(result);
    }

    fn read_attributes(&mut self, tag: &BytesStart<'_>, masker: &Masker) -> Result<(), XmlError> {
        let mut class = String::new();
        let mut name = String::new();
        for attribute in tag.attributes() {
            let attribute = attribute?;
            let value = || text_of(&attribute);
            match attribute.key.local_name().into_inner() {
                "name" => name = value()?,
                "classname" if self.kind == Kind::Case => class = value()?,
                "status" | "result" | "outcome" => self.read_status(value()?),
                "skipped" | "skip" | "disabled" | "ignored" | "pending" | "todo"
                    if self.is_flag_set(&value()?) =>
                {
                    self.mark(Skipped);
                }
                "executed" if value()?.eq_ignore_ascii_case("false") => self.mark(Skipped),
                "failure" | "error" if self.is_flag_set(&value()?) => self.mark(Failed),
                _ => {}
            }
        }
        let full_name = if class == name { name } else { join(&class, &name) };
        // Masked before it is changed or cut, since a part of a secret would not be recognised.
        self.name = masker.mask_str(&full_name).replace(['\n', '\r'], " ");
        Ok(())
    }

    fn read_status(&mut self, status: String) {
        match meaning(&status) {
            Some(result) => self.mark(result),
            None if status.is_empty() => {}
            None => self.unknown_status = Some(status),
        }
    }

    /// On a test, an attribute such as `skipped` holds a yes, a no or a reason. On a suite it
    /// usually holds a count, which says nothing of any one test.
    fn is_flag_set(&self, value: &str) -> bool {
        let value = value.to_ascii_lowercase();
        match self.kind {
            Kind::Case => !["", "0", "false", "no"].contains(&value.as_str()),
            _ => value == "true",
        }
    }
}

/// An attribute's value, trimmed, and without the control characters of colour codes and the like.
fn text_of(attribute: &Attribute<'_>) -> Result<String, XmlError> {
    let text = match attribute.normalized_value(XmlVersion::Implicit1_0) {
        // A reference such as `&#0;` stands for no character, so the value stays as it was written.
        Err(XmlError::Escape(EscapeError::InvalidCharRef(_))) => attribute.value.clone(),
        text => text?,
    };
    Ok(text.replace(|c: char| c < ' ' && !"\t\n\r".contains(c), "").trim().to_owned())
}
