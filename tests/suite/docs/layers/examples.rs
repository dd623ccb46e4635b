//! The layering checks, tried on small crates.

use rstest::rstest;

use super::imports::imports;
use super::source::{Modules, read_crate};
use super::{cycle_faults, gix_faults, layer_faults};

fn crate_of(files: &[(&str, &str)]) -> Modules {
    let text = |wanted: &str| files.iter().find(|(file, _)| *file == wanted);
    read_crate(&|file| text(file).map(|(_, text)| (*text).to_owned()))
}

/// The modules that `ops/start/claim.rs` imports, if it holds `source`.
fn imported_by(source: &str) -> Vec<String> {
    let ops = "mod board; mod done; mod note; mod start;
               pub use board::{Board, Notice as Message}; pub use self::note::*;
               use crate::store::Store; pub struct Shared;";
    let modules = crate_of(&[
        ("lib.rs", "mod git {} mod ops; mod store { pub struct Store; } pub use git::Repo;"),
        ("ops/mod.rs", ops),
        ("ops/board.rs", "pub struct Board; pub struct Notice;"),
        ("ops/done.rs", "pub use super::board::Board;"),
        ("ops/note.rs", "pub fn add_note() {}"),
        ("ops/start.rs", "mod claim; mod wait {}"),
        ("ops/start/claim.rs", source),
    ]);
    let own = imports(&modules).into_iter().filter(|import| import.file == "ops/start/claim.rs");
    own.map(|import| [import.folder, vec![import.to]].concat().join("/")).collect()
}

#[rstest]
#[case::plain("use crate::git::Repo;", &["git"])]
#[case::group("use crate::{git, store};", &["git", "store"])]
#[case::nested_groups("use crate::{git::{self, A}, ops::{done::{B, C}}};", &["git", "ops/done"])]
#[case::renamed("use crate::git as other;", &["git"])]
#[case::glob("use crate::git::*;", &["git"])]
#[case::one_super("use super::wait;", &["ops/start/wait"])]
#[case::two_supers("use super::super::done::A;", &["ops/done"])]
#[case::three_supers("use super::{super::{super::git}};", &["git"])]
#[case::use_in_function("fn f() { use crate::git::A; }", &["git"])]
#[case::expression("fn f() { crate::git::open(); }", &["git"])]
#[case::type_argument("fn f() -> Vec<crate::git::A> {}", &["git"])]
#[case::pattern("fn f(crate::git::A(a): B) {}", &["git"])]
#[case::qualified("const A: u8 = <crate::git::B as crate::store::C>::D;", &["git", "store"])]
#[case::through_an_imported_ancestor("use crate::ops as o; type A = o::done::B;", &["ops/done"])]
#[case::inline_module("mod inner { use super::super::wait; }", &["ops/start/wait"])]
#[case::macro_name("crate::git::declare!();", &["git"])]
#[case::macro_arguments("fn f() { vec![(1, crate::git::A), super::wait::B]; }", &["git", "ops/start/wait"])]
#[case::macro_field("m! { field: crate::git::A }", &["git"])]
#[case::macro_definition("macro_rules! m { () => { $crate::git::open() } }", &["git"])]
#[case::macro_group("m! { use crate::{git, ops::{done, note}}; }", &["git", "ops/done", "ops/note"])]
#[case::attribute("#[arg(value_parser = crate::git::parse)] struct A;", &["git"])]
#[case::serde_string("#[serde(with = \"crate::git\")] struct A;", &["git"])]
#[case::module_not_for_tests("#[cfg(not(test))] mod real { use crate::git; }", &["git"])]
fn every_form_of_path_is_seen(#[case] source: &str, #[case] expected: &[&str]) {
    assert_eq!(imported_by(source), expected);
}

#[rstest]
#[case::by_name("use crate::ops::Board;", "ops/board")]
#[case::renamed("use super::super::Message;", "ops/board")]
#[case::by_glob("use crate::ops::add_note;", "ops/note")]
#[case::private_use("use crate::ops::Store;", "store")]
#[case::from_the_root("use crate::Repo;", "git")]
#[case::imported_by_glob("use crate::ops::*; fn f(_: Board) {}", "ops/board")]
#[case::by_a_sibling_is_not_followed("use crate::ops::done::Board;", "ops/done")]
fn a_re_export_leads_to_the_module_that_it_came_from(#[case] source: &str, #[case] module: &str) {
    assert_eq!(imported_by(source), [module]);
}

#[rstest]
#[case::test_module("#[cfg(test)] mod tests { use crate::git; }")]
#[case::test_file("#[cfg(all(test, unix))] mod tests;")]
#[case::comments("// crate::git\n/// See [`crate::git`].\nfn f() {}")]
#[case::string("fn f() { format!(\"crate::git\"); }")]
#[case::visibility("pub(in crate::ops) fn f() {}")]
#[case::other_crate("use std::{git, store}; use serde;")]
#[case::defined_by_an_ancestor("use crate::ops::Shared;")]
#[case::own_child("mod git {} use git::A;")]
#[case::variable_named_as_a_module("use crate::ops::*; fn f(done: u8) -> u8 { done }")]
fn some_text_imports_nothing(#[case] source: &str) {
    assert_eq!(imported_by(source), [""; 0]);
}

#[test]
fn an_upward_import_and_an_unplaced_module_are_faults() {
    let source = "mod cli { use crate::{mcp, ops}; } mod mcp {} mod ops {} mod extra {}
                  mod store { use crate::{model, ops}; } mod model {}";
    assert_eq!(
        layer_faults(&crate_of(&[("lib.rs", source)])),
        ["extra has no place in LAYERS", "store -> ops: src/lib.rs:2 uses crate::ops"]
    );
}

#[test]
fn gix_outside_the_git_folder_is_a_fault() {
    let source = "mod git { mod refs { use gix::refs; } }
                  mod ops { use {gix as g}; fn f(gix: u8) { m!(gix, gix_hash::Kind); } }";
    assert_eq!(
        gix_faults(&crate_of(&[("lib.rs", source)])),
        ["src/lib.rs:2 uses gix", "src/lib.rs:2 uses gix_hash::Kind"]
    );
}

#[rstest]
#[case::one_way("", "")]
#[case::cycle(
    "\nfn f(_: super::A) {}",
    "a cycle in src/ops:
  a -> b: src/ops/a.rs:1 uses super::b
  b -> c: src/ops/b/deep.rs:1 uses crate::ops::c
  c -> a: src/ops/c.rs:2 uses super::A"
)]
fn a_cycle_is_shown_with_each_of_its_imports(#[case] c: &str, #[case] expected: &str) {
    let modules = crate_of(&[
        ("lib.rs", "mod ops;"),
        ("ops/mod.rs", "mod a; mod b; mod c; pub use a::A;"),
        ("ops/a.rs", "use super::b; pub struct A;"),
        ("ops/b/mod.rs", "mod deep;"),
        ("ops/b/deep.rs", "use crate::ops::c;"),
        ("ops/c.rs", c),
    ]);
    assert_eq!(cycle_faults(&modules).join("\n"), expected);
}
