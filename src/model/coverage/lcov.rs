//! Reading lcov's tracefile format.
//!
//! ```text
//! SF:src/a.py
//! DA:1,1
//! DA:2,0
//! end_of_record
//! ```

use super::Report;

pub const OTHER_FORMAT: &str = "it is neither lcov nor Cobertura";
pub const CUT_SHORT: &str = "it is cut short";

pub fn parse(text: &str) -> Result<Report, String> {
    let mut report = Report::default();
    let mut path = None;
    for (index, line) in text.lines().flat_map(|line| line.split('\r')).map(str::trim).enumerate() {
        if let Some(named) = line.strip_prefix("SF:") {
            report.files.entry(named.to_owned()).or_default();
            path = Some(named);
        } else if let Some(fields) = line.strip_prefix("DA:") {
            let mut fields = fields.split(',');
            let [number, hits] = [(); 2].map(|()| fields.next().unwrap_or_default());
            report
                .add_line(path.unwrap_or_default(), number, hits)
                .map_err(|problem| format!("line {}: {problem}", index + 1))?;
        } else if line == "end_of_record" {
            path = None;
        }
    }
    match path {
        Some(_) => Err(CUT_SHORT.into()),
        None if report.files.is_empty() => Err(OTHER_FORMAT.into()),
        None => Ok(report),
    }
}
