//! Which lines a gate's tests ran, as its coverage report says.

mod cobertura;
mod lcov;
mod lines;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use lines::Lines;

use super::{RepoPath, Sha};

/// A report as its tool wrote it.
#[derive(Debug, Default, PartialEq)]
pub struct Report {
    /// The folders that its relative paths may start from.
    pub sources: Vec<String>,
    /// For each path, whether each line of code ran.
    pub files: BTreeMap<String, BTreeMap<u32, bool>>,
}

impl Report {
    /// Reads lcov or Cobertura.
    pub fn parse(text: &str) -> Result<Self, String> {
        match text.trim_start().chars().next() {
            None => Err("it is empty".into()),
            Some('<') => cobertura::parse(text),
            Some(_) => lcov::parse(text),
        }
    }

    /// A line may be listed several times, as for each use of a generic function. It ran if any did.
    fn add_line(&mut self, path: &str, number: &str, hits: &str) -> Result<(), String> {
        let number = number.trim().parse().map_err(|_| "a line's number is no number")?;
        // Some tools write large counts with an exponent, and let others overflow to negative.
        let hits: f64 = hits.trim().parse().map_err(|_| "a line's count is no number")?;
        let lines = self.files.get_mut(path).ok_or("a line belongs to no file")?;
        *lines.entry(number).or_default() |= hits != 0.0;
        Ok(())
    }
}

/// The lines of code of one file in the tree. Comments and blank lines are in neither list.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileCoverage {
    pub path: RepoPath,
    pub ran: Lines,
    pub missed: Lines,
}

/// What one run showed of coverage, or why it showed nothing.
pub type Coverage = Result<Vec<FileCoverage>, String>;

/// A changed file with changes that no test ran.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct UntestedFile {
    pub path: RepoPath,
    /// Empty if the reports leave the whole file out.
    pub lines: Lines,
}

/// As [`UntestedFile`], with the blob whose lines are numbered.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct UntestedBlob {
    #[serde(flatten)]
    pub file: UntestedFile,
    pub sha: Sha,
}

#[cfg(test)]
mod tests {
    use super::*;

    const LCOV: &str = "TN:\nSF:src/a b.py\nFN:1,f\nDA:1,1\nDA:2,0,c2hh\nDA:4,0\nBRDA:2,0,0,-\nend_of_record\n\
        SF:src/a b.py\nDA:2,0\nDA:4,1e+06\nend_of_record\nSF:empty.py\nend_of_record\n";
    const COBERTURA: &str = r#"<?xml version="1.0" ?>
        <!DOCTYPE coverage SYSTEM "coverage-04.dtd">
        <coverage><sources><source>/r&amp;d</source></sources><packages><package><classes>
        <class filename="src/a b.py">
          <methods><method><lines><line number="2" hits="1"/></lines></method></methods>
          <lines><line number="1" hits="1"/><line number="2" hits="0"/><line number="4" hits="0"/></lines>
        </class>
        <class filename="src/a b.py"><lines><line number="4" hits="3"><conditions/></line></lines></class>
        <class filename="empty.py"/>
        </classes></package></packages></coverage>"#;

    #[test]
    fn both_formats_give_the_same_lines() {
        let lines = BTreeMap::from([(1, true), (2, false), (4, true)]);
        let files = BTreeMap::from([("src/a b.py".into(), lines), ("empty.py".into(), [].into())]);
        for text in [LCOV, &LCOV.replace('\n', " \r\n"), &LCOV.replace('\n', "\r"), COBERTURA] {
            assert_eq!(Report::parse(text).unwrap().files, files, "{text}");
        }
        assert_eq!(Report::parse(COBERTURA).unwrap().sources, ["/r&d"]);
    }

    #[test]
    fn what_is_no_whole_report_is_refused() {
        let cut = &COBERTURA[..COBERTURA.find("<class filename=\"empty").unwrap()];
        for (text, problem) in [
            ("\n", "it is empty"),
            ("mode: set\na.go:1.1,2.2 1 0\n", "it is neither lcov nor Cobertura"),
            ("<report name='JaCoCo'/>", "it is neither lcov nor Cobertura"),
            ("<coverage clover='3.2.0'><project/></coverage>", "it is neither lcov nor Cobertura"),
            ("SF:a\nDA:1,1\n", "it is cut short"),
            (cut, "it is cut short"),
            ("SF:a\nDA:x,1\nend_of_record\n", "line 2: a line's number is no number"),
            ("SF:a\nDA:1\nend_of_record\n", "line 2: a line's count is no number"),
            ("DA:1,1\n", "line 1: a line belongs to no file"),
        ] {
            assert_eq!(Report::parse(text), Err(problem.into()), "{text}");
        }
    }
}
