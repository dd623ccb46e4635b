//! Reading Cobertura's XML.
//!
//! ```xml
//! <coverage>
//!   <sources><source>/project/src</source></sources>
//!   <class filename="a.py"><lines><line number="2" hits="0"/></lines></class>
//! </coverage>
//! ```

use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use super::Report;
use super::lcov::{CUT_SHORT, OTHER_FORMAT};

pub fn parse(xml: &str) -> Result<Report, String> {
    let mut reader = Reader::from_str(xml);
    reader.config_mut().expand_empty_elements = true;
    let mut report = Report::default();
    let mut path = String::new();
    loop {
        match reader.read_event().map_err(describe)? {
            Event::Start(tag) => match tag.local_name().as_ref() {
                "source" => {
                    let text = reader.read_text(tag.name()).map_err(describe)?;
                    let text = quick_xml::escape::unescape(&text).map_err(describe)?;
                    report.sources.push(text.trim().to_owned());
                }
                "class" => {
                    path = attribute(&tag, "filename")?;
                    report.files.entry(path.clone()).or_default();
                }
                // A method repeats its class's lines, and some tools count its calls there.
                "methods" => _ = reader.read_to_end(tag.name()).map_err(describe)?,
                "line" if !report.files.is_empty() => report.add_line(
                    &path,
                    &attribute(&tag, "number")?,
                    &attribute(&tag, "hits")?,
                )?,
                _ => {}
            },
            Event::End(tag) if tag.local_name().as_ref() == "coverage" => break,
            Event::Eof if report.files.is_empty() => break,
            Event::Eof => return Err(CUT_SHORT.into()),
            _ => {}
        }
    }
    if report.files.is_empty() { Err(OTHER_FORMAT.into()) } else { Ok(report) }
}

fn attribute(tag: &BytesStart<'_>, name: &str) -> Result<String, String> {
    let found = tag.try_get_attribute(name).map_err(describe)?;
    let found = found.ok_or(OTHER_FORMAT)?;
    Ok(found.normalized_value(XmlVersion::Implicit1_0).map_err(describe)?.into_owned())
}

fn describe(error: impl std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), ToString::to_string)
}
