//! Turns the paths that modules mention into imports between sibling modules, and finds cycles.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fmt;

use super::source::{Mention, Modules, Segments};

/// A path by which one module of a folder, or something inside it, uses another of that folder.
///
/// So `crate::ops::done::submit`, written in `ops/start/claim.rs`, is an import in the folder `ops`,
/// from `start` to `done`. A path from a module to its own parent or child is no import.
pub struct Import {
    pub folder: Segments,
    pub from: String,
    pub to: String,
    pub file: String,
    pub line: usize,
    pub path: Segments,
}

impl fmt::Display for Import {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { from, to, file, line, path, .. } = self;
        write!(f, "{from} -> {to}: src/{file}:{line} uses {}", path.join("::"))
    }
}

/// Every import in the crate. Where a module uses another several times, only the first is kept.
pub fn imports(modules: &Modules) -> Vec<Import> {
    let mut found = Vec::new();
    for (importer, module) in modules {
        let mut seen = BTreeSet::new();
        for mention in &module.mentions {
            let Some(target) = (Resolver { modules, importer }).target(mention) else { continue };
            let shared = importer.iter().zip(&target).take_while(|(a, b)| a == b).count();
            if let (Some(from), Some(to)) = (importer.get(shared), target.get(shared))
                && seen.insert(target[..=shared].to_vec())
            {
                found.push(Import {
                    folder: importer[..shared].to_vec(),
                    from: from.clone(),
                    to: to.clone(),
                    file: module.file.clone(),
                    line: mention.line,
                    path: mention.path.clone(),
                });
            }
        }
    }
    found
}

/// How many `use` declarations one lookup may follow. Globs can refer to each other for ever.
const MAX_HOPS: usize = 6;

/// Follows paths from one module.
///
/// It follows re-exports only in that module and its ancestors, and stops at the first module
/// outside them. What that module re-exports in turn is an import of its own.
struct Resolver<'a> {
    modules: &'a Modules,
    importer: &'a Segments,
}

impl Resolver<'_> {
    /// The module that a path leads to, or `None` if it leads out of the crate or to a local name.
    fn target(&self, mention: &Mention) -> Option<Segments> {
        match &mention.path[..] {
            // A `use` that binds this name is a mention itself, so only a glob can add anything.
            [name] if !mention.is_use => {
                let target = self.through_globs(self.importer, &mention.path, MAX_HOPS)?;
                let is_variable_named_as_module = target.last() == Some(name);
                (!is_variable_named_as_module).then_some(target)
            }
            path => self.resolve(self.importer, path, MAX_HOPS),
        }
    }

    /// Resolves `path` as it would be read inside the module `scope`.
    fn resolve(&self, scope: &[String], path: &[String], hops: usize) -> Option<Segments> {
        let [first, rest @ ..] = path else { return Some(scope.to_vec()) };
        if !self.importer.starts_with(scope) {
            return Some(scope.to_vec());
        }
        match first.as_str() {
            "crate" => return self.resolve(&[], rest, hops),
            "self" => return self.resolve(scope, rest, hops),
            "super" => return self.resolve(scope.split_last()?.1, rest, hops),
            _ => {}
        }
        let child = [scope, &path[..1]].concat();
        if self.modules.contains_key(&child) {
            return self.resolve(&child, rest, hops);
        }
        let module = &self.modules[scope];
        if module.definitions.contains(first) {
            return Some(scope.to_vec());
        }
        let hops = hops.checked_sub(1)?;
        let mut bindings = module.bindings.iter().filter(|(name, _)| name == first);
        bindings
            .find_map(|(_, bound)| self.resolve(scope, &[bound, rest].concat(), hops))
            .or_else(|| self.through_globs(scope, path, hops))
    }

    /// Resolves a path whose first name comes from one of the glob imports of `scope`.
    fn through_globs(&self, scope: &[String], path: &[String], hops: usize) -> Option<Segments> {
        self.modules[scope].globs.iter().find_map(|glob| {
            let source = self.resolve(scope, glob, hops.checked_sub(1)?)?;
            let may_have_name = self.importer.starts_with(&source) || self.has(&source, &path[0]);
            may_have_name.then(|| self.resolve(&source, path, hops - 1))?
        })
    }

    /// Whether a module defines or binds a name, or has a child of that name.
    fn has(&self, module: &[String], name: &str) -> bool {
        let source = &self.modules[module];
        source.definitions.contains(name)
            || source.bindings.iter().any(|(bound, _)| bound == name)
            || self.modules.contains_key(&[module, &[name.to_owned()]].concat())
    }
}

/// For each module that is on a cycle with its siblings, the shortest such cycle. Each is given once.
pub fn cycles(imports: &[Import]) -> Vec<Vec<&Import>> {
    let starts: BTreeSet<_> = imports.iter().map(|import| (&import.folder, &import.from)).collect();
    let mut found = BTreeMap::new();
    for (folder, start) in starts {
        let siblings: Vec<_> = imports.iter().filter(|import| import.folder == *folder).collect();
        if let Some(cycle) = shortest_cycle(&siblings, start) {
            let members: BTreeSet<_> = cycle.iter().map(|import| &import.from).collect();
            found.entry((folder, members)).or_insert(cycle);
        }
    }
    found.into_values().collect()
}

/// Searches breadth first for a chain of imports from `start` back to itself.
fn shortest_cycle<'a>(imports: &[&'a Import], start: &str) -> Option<Vec<&'a Import>> {
    let mut chains = VecDeque::from([(start, Vec::new())]);
    let mut reached = BTreeSet::new();
    while let Some((end, chain)) = chains.pop_front() {
        for &import in imports.iter().filter(|import| import.from == end) {
            let longer = [&chain[..], &[import]].concat();
            if import.to == start {
                return Some(longer);
            }
            if reached.insert(&import.to) {
                chains.push_back((&import.to, longer));
            }
        }
    }
    None
}
