//! Files that would be skipped without a word if nothing named them.

use std::fs::read_to_string;

use super::{files, project};

#[test]
fn every_test_file_is_a_module() {
    let suite = project().join("tests/suite");
    for file in files(&suite, "rs").into_iter().filter(|file| *file != suite.join("main.rs")) {
        let module = if file.ends_with("mod.rs") { file.parent().unwrap() } else { &file };
        let (name, folder) = (module.file_stem().unwrap().display(), module.parent().unwrap());
        let parents = [folder.join("mod.rs"), folder.join("main.rs"), folder.with_extension("rs")];
        let source: String = parents.iter().filter_map(|path| read_to_string(path).ok()).collect();
        let declaration = format!("mod {name};");
        let declares = |line: &str| !line.starts_with("//") && line.ends_with(&declaration);
        assert!(source.lines().any(declares), "{} needs `{declaration}`", file.display());
    }
}

#[test]
fn every_page_is_in_the_summary() {
    let book = project().join("book/src");
    let summary = read_to_string(book.join("SUMMARY.md")).unwrap();
    for page in files(&book, "md").iter().filter(|page| !page.ends_with("SUMMARY.md")) {
        let link = page.strip_prefix(&book).unwrap().display().to_string().replace('\\', "/");
        assert!(summary.contains(&format!("({link})")), "SUMMARY.md does not link {link}");
    }
}
