//! Reading the coverage reports that a run wrote, and finding their files in the checkout.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::report::{ReportProblem, ReportTimes, read_text};
use crate::git::real_path;
use crate::model::RepoPath;
use crate::model::coverage::{Coverage, FileCoverage, Report};

/// The coverage in the reports that were written since `before`.
pub fn read_fresh(before: &ReportTimes<'_>, top: &Path) -> Coverage {
    let sentence = |(ReportProblem::Missing(it) | ReportProblem::Unreadable(it))| it;
    let real_top = real_path(top).unwrap_or_else(|| top.to_owned());
    let mut files = BTreeMap::<RepoPath, BTreeMap<u32, bool>>::new();
    for path in before.fresh().map_err(sentence)? {
        let report = read_text(top, &path, Report::parse).map_err(sentence)?;
        let located = locate(&report, &real_top.join(&path), &real_top);
        if located.is_empty() {
            return Err(format!("the report {} names no file of this checkout", path.display()));
        }
        for (file, lines) in located {
            let known = files.entry(file).or_default();
            for (&line, &ran) in lines {
                *known.entry(line).or_default() |= ran;
            }
        }
    }
    let of_file = |(path, lines): (RepoPath, BTreeMap<u32, bool>)| {
        let those =
            |ran| lines.iter().filter(|(_, is)| **is == ran).map(|(line, _)| *line).collect();
        FileCoverage { path, ran: those(true), missed: those(false) }
    };
    Ok(files.into_iter().map(of_file).collect())
}

/// The files of a report that are in the checkout, by their paths from its top.
fn locate<'a>(
    report: &'a Report,
    report_path: &Path,
    top: &Path,
) -> Vec<(RepoPath, &'a BTreeMap<u32, bool>)> {
    let mut sources: Vec<_> =
        report.sources.iter().map(|source| PathBuf::from(source.replace('\\', "/"))).collect();
    if sources.is_empty() {
        sources.push(PathBuf::new());
    }
    let all = |find: &dyn Fn(&Path) -> Option<RepoPath>| -> Vec<_> {
        let find = |name: &String| find(Path::new(&name.replace('\\', "/")));
        report.files.iter().filter_map(|(name, lines)| Some((find(name)?, lines))).collect()
    };
    // The tool ran in one of the folders that hold its report, most likely the nearest.
    let folders = || report_path.ancestors().skip(1).take_while(|folder| folder.starts_with(top));
    let as_named = all(&|name| {
        folders().find_map(|folder| {
            let mut found: Vec<_> =
                sources.iter().filter_map(|it| file_in(top, &folder.join(it).join(name))).collect();
            found.dedup();
            // Cobertura does not say which of its sources a file is in.
            found.pop().filter(|_| found.is_empty())
        })
    });
    if !as_named.is_empty() {
        return as_named;
    }
    // The tests ran in a container, or the paths begin with a Go module's name.
    all(&|name| {
        let name = sources[0].join(name);
        let parts: Vec<_> = name.components().collect();
        (1..parts.len()).find_map(|skipped| {
            let end: PathBuf = parts[skipped..].iter().collect();
            folders().find_map(|folder| file_in(top, &folder.join(&end)))
        })
    })
}

fn file_in(top: &Path, path: &Path) -> Option<RepoPath> {
    let real = real_path(Some(path).filter(|path| path.is_file())?)?;
    let parts: Option<Vec<_>> = real.strip_prefix(top).ok()?.iter().map(|it| it.to_str()).collect();
    Some(parts?.join("/").as_str().into())
}
