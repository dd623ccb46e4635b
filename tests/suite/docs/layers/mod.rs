//! Imports point one way: down the layers between folders, and without a cycle inside each folder.

mod examples;
mod imports;
mod source;

use std::fs::read_to_string;

use imports::{cycles, imports};
use source::{Modules, read_crate};

use super::project;

/// The top-level modules, highest first. Each may use those on its own row and below.
const LAYERS: &[&[&str]] = &[
    &["cli", "mcp", "tui", "web", "agent"],
    &["render"],
    &["ops"],
    &["fleet", "queue"],
    &["observe"],
    &[
        "attribution",
        "forge",
        "checkout",
        "evidence",
        "guard",
        "sync",
        "stats",
        "exchange",
        "hooks",
    ],
    &["project"],
    &["store"],
    &["landing"],
    &["git"],
    &["disk", "env", "files", "input", "launch", "output"],
    &["model"],
    &["error"],
];

fn our_crate() -> Modules {
    read_crate(&|file| read_to_string(project().join("src").join(file)).ok())
}

fn row(name: &str) -> Option<usize> {
    LAYERS.iter().position(|layer| layer.contains(&name))
}

/// Describes each top-level module that has no layer, and each import of a higher layer.
fn layer_faults(modules: &Modules) -> Vec<String> {
    let mut faults = Vec::new();
    for path in modules.keys() {
        if let [name] = &path[..]
            && row(name).is_none()
        {
            faults.push(format!("{name} has no place in LAYERS"));
        }
    }
    for import in imports(modules).iter().filter(|import| import.folder.is_empty()) {
        if let (Some(from), Some(to)) = (row(&import.from), row(&import.to))
            && to < from
        {
            faults.push(import.to_string());
        }
    }
    faults
}

/// Describes each use of gix, or of one of its `gix_` crates, outside the `git` folder.
fn gix_faults(modules: &Modules) -> Vec<String> {
    let mut faults = Vec::new();
    for (name, module) in modules {
        if name.first().is_some_and(|top| top == "git") {
            continue;
        }
        for mention in &module.mentions {
            let first = &mention.path[0];
            let may_name_a_crate = mention.is_use || mention.path.len() > 1;
            if may_name_a_crate && (first == "gix" || first.starts_with("gix_")) {
                let path = mention.path.join("::");
                faults.push(format!("src/{}:{} uses {path}", module.file, mention.line));
            }
        }
    }
    faults
}

/// Describes each cycle between siblings, with a line for each import on it.
fn cycle_faults(modules: &Modules) -> Vec<String> {
    let mut faults = Vec::new();
    for cycle in cycles(&imports(modules)) {
        let folder: String = cycle[0].folder.iter().map(|name| format!("/{name}")).collect();
        let lines: String = cycle.iter().map(|import| format!("\n  {import}")).collect();
        faults.push(format!("a cycle in src{folder}:{lines}"));
    }
    faults
}

#[track_caller]
fn assert_none(faults: &[String]) {
    assert!(faults.is_empty(), "found {}:\n{}", faults.len(), faults.join("\n"));
}

#[test]
fn imports_point_down_the_layers() {
    assert_none(&layer_faults(&our_crate()));
}

#[test]
fn only_the_git_folder_uses_gix() {
    assert_none(&gix_faults(&our_crate()));
}

#[test]
fn siblings_import_one_way() {
    assert_none(&cycle_faults(&our_crate()));
}
