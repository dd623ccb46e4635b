//! Reads a crate's source into its modules, and the paths that each of them mentions.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::{Delimiter, Ident, Spacing, TokenStream, TokenTree};
use syn::visit::{self, Visit};

/// A path split at `::`. A module is named by its path below `crate`, so the root's is empty.
pub type Segments = Vec<String>;

pub type Modules = BTreeMap<Segments, Module>;

#[derive(Default)]
pub struct Module {
    /// Its file, relative to `src`.
    pub file: String,
    /// Every path in it, as written. A `use` with groups gives one path for each leaf.
    pub mentions: Vec<Mention>,
    /// The names that its `use` declarations bind, each with the path that it stands for.
    pub bindings: Vec<(String, Segments)>,
    /// The paths before `::*` in its `use` declarations.
    pub globs: Vec<Segments>,
    /// The names of the types, functions and constants that it defines.
    pub definitions: BTreeSet<String>,
}

pub struct Mention {
    pub path: Segments,
    pub line: usize,
    /// Whether it is in a `use`. Elsewhere, a path of one segment never names a module.
    pub is_use: bool,
}

/// Reads `lib.rs` and every module below it, except those that are compiled only for tests.
/// `read` returns the text of a file, given its path relative to `src`.
pub fn read_crate(read: &dyn Fn(&str) -> Option<String>) -> Modules {
    let mut reader = Reader { read, modules: Modules::new(), current: Segments::new() };
    reader.read_file(&["lib.rs".to_owned()]);
    reader.modules
}

struct Reader<'a> {
    read: &'a dyn Fn(&str) -> Option<String>,
    modules: Modules,
    current: Segments,
}

impl Reader<'_> {
    fn module(&mut self) -> &mut Module {
        self.modules.entry(self.current.clone()).or_default()
    }

    /// Reads the first of `candidates` that exists as the current module.
    fn read_file(&mut self, candidates: &[String]) {
        let found = candidates.iter().find_map(|file| Some((file, (self.read)(file)?)));
        let (file, text) = found.unwrap_or_else(|| panic!("none of {candidates:?} exists"));
        let syntax = syn::parse_file(&text).unwrap_or_else(|error| panic!("{file}: {error}"));
        self.module().file = file.clone();
        self.visit_file(&syntax);
    }

    fn mention(&mut self, path: Segments, at: &Ident, is_use: bool) {
        let line = at.span().start().line;
        self.module().mentions.push(Mention { path, line, is_use });
    }

    fn read_use(&mut self, prefix: &[String], tree: &syn::UseTree) {
        let (leaf, alias) = match tree {
            syn::UseTree::Path(path) => {
                return self.read_use(&joined(prefix, &path.ident), &path.tree);
            }
            syn::UseTree::Group(group) => {
                return group.items.iter().for_each(|item| self.read_use(prefix, item));
            }
            syn::UseTree::Glob(glob) => {
                let line = glob.star_token.span.start().line;
                self.module().mentions.push(Mention { path: prefix.to_vec(), line, is_use: true });
                return self.module().globs.push(prefix.to_vec());
            }
            syn::UseTree::Name(name) => (&name.ident, None),
            syn::UseTree::Rename(rename) => (&rename.ident, Some(rename.rename.to_string())),
        };
        let path = joined(prefix, leaf);
        let name = alias.unwrap_or_else(|| path[path.len() - 1].clone());
        self.module().bindings.push((name, path.clone()));
        self.mention(path, leaf, true);
    }

    /// Finds paths among the tokens of a macro or an attribute, which need not parse as Rust.
    /// `prefix` is the path before the braces, if these tokens are the inside of `a::{...}`.
    fn read_tokens(&mut self, prefix: &[String], tokens: TokenStream) {
        let tokens: Vec<_> = tokens.into_iter().collect();
        let mut rest = &tokens[..];
        while let [first, after @ ..] = rest {
            rest = after;
            match first {
                TokenTree::Group(group) => self.read_tokens(&[], group.stream()),
                TokenTree::Ident(start) => {
                    let mut path = joined(prefix, start);
                    while let Some([TokenTree::Ident(next), after @ ..]) = after_separator(rest) {
                        path = joined(&path, next);
                        rest = after;
                    }
                    if let Some([TokenTree::Group(group), after @ ..]) = after_separator(rest)
                        && group.delimiter() == Delimiter::Brace
                    {
                        self.read_tokens(&path, group.stream());
                        rest = after;
                    } else {
                        self.mention(path, start, false);
                    }
                }
                TokenTree::Punct(_) | TokenTree::Literal(_) => {}
            }
        }
    }

    /// Finds the paths that serde takes as strings, as in `#[serde(with = "crate::a")]`.
    fn read_quoted_paths(&mut self, tokens: TokenStream) {
        for token in tokens {
            if let Ok(text) = syn::parse2::<syn::LitStr>(token.into())
                && let Ok(path) = text.parse::<syn::Path>()
            {
                self.visit_path(&path);
            }
        }
    }
}

impl Visit<'_> for Reader<'_> {
    fn visit_item(&mut self, item: &syn::Item) {
        self.module().definitions.extend(defined_name(item).map(Ident::to_string));
        visit::visit_item(self, item);
    }

    fn visit_item_mod(&mut self, module: &syn::ItemMod) {
        if module.attrs.iter().any(is_only_for_tests) {
            return;
        }
        let parent_file = self.module().file.clone();
        self.current.push(module.ident.to_string());
        if let Some((_, items)) = &module.content {
            self.module().file = parent_file;
            items.iter().for_each(|item| self.visit_item(item));
        } else {
            let stem = self.current.join("/");
            self.read_file(&[format!("{stem}.rs"), format!("{stem}/mod.rs")]);
        }
        self.current.pop();
    }

    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.read_use(&[], &item.tree);
    }

    fn visit_item_extern_crate(&mut self, item: &syn::ItemExternCrate) {
        self.mention(vec![item.ident.to_string()], &item.ident, true);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        let segments = path.segments.iter().map(|segment| segment.ident.to_string()).collect();
        self.mention(segments, &path.segments[0].ident, false);
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.visit_path(&call.path);
        self.read_tokens(&[], call.tokens.clone());
    }

    fn visit_meta_list(&mut self, list: &syn::MetaList) {
        self.visit_path(&list.path);
        self.read_tokens(&[], list.tokens.clone());
        if list.path.is_ident("serde") {
            self.read_quoted_paths(list.tokens.clone());
        }
    }

    /// The path in `pub(in crate::a)` imports nothing.
    fn visit_visibility(&mut self, _: &syn::Visibility) {}
}

/// Appends a segment to a path. `a::self`, from `use a::{self}`, is just `a`.
fn joined(prefix: &[String], segment: &Ident) -> Segments {
    let mut path = prefix.to_vec();
    if segment != "self" || path.is_empty() {
        path.push(segment.to_string());
    }
    path
}

/// The tokens after a leading `::`, if there is one.
fn after_separator(tokens: &[TokenTree]) -> Option<&[TokenTree]> {
    let [TokenTree::Punct(first), TokenTree::Punct(second), after @ ..] = tokens else {
        return None;
    };
    let is_separator =
        first.as_char() == ':' && first.spacing() == Spacing::Joint && second.as_char() == ':';
    is_separator.then_some(after)
}

fn defined_name(item: &syn::Item) -> Option<&Ident> {
    match item {
        syn::Item::Const(item) => Some(&item.ident),
        syn::Item::Enum(item) => Some(&item.ident),
        syn::Item::Fn(item) => Some(&item.sig.ident),
        syn::Item::Static(item) => Some(&item.ident),
        syn::Item::Struct(item) => Some(&item.ident),
        syn::Item::Trait(item) => Some(&item.ident),
        syn::Item::Type(item) => Some(&item.ident),
        _ => None,
    }
}

/// Whether this is `#[cfg(test)]` or `#[cfg(all(test, ...))]`.
fn is_only_for_tests(attribute: &syn::Attribute) -> bool {
    let syn::Meta::List(list) = &attribute.meta else { return false };
    let condition = list.tokens.to_string().replace(' ', "");
    list.path.is_ident("cfg") && (condition == "test" || condition.starts_with("all(test,"))
}
