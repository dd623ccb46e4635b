//! `[checkout]`: how the checkouts that we make are readied, and what stays in them between uses.

use serde::{Deserialize, Deserializer};

use super::RepoPath;
use super::gate::{command, names_file};
use super::glob::Globs;

/// The files in which the usual package managers list a project's dependencies.
const DEPENDENCY_FILES: [&str; 22] = [
    "package.json",
    "package-lock.json",
    "npm-shrinkwrap.json",
    "yarn.lock",
    "pnpm-lock.yaml",
    "bun.lock",
    "bun.lockb",
    "pyproject.toml",
    "setup.py",
    "setup.cfg",
    "uv.lock",
    "poetry.lock",
    "Pipfile.lock",
    "Cargo.toml",
    "Cargo.lock",
    "go.mod",
    "go.sum",
    "Gemfile",
    "Gemfile.lock",
    "composer.json",
    "composer.lock",
    "mix.lock",
];

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct CheckoutPolicy {
    /// The command that readies a checkout.
    #[serde(deserialize_with = "some_command")]
    pub setup: Option<String>,
    /// The files whose change makes `setup` run again. With none, the usual dependency files do.
    pub setup_paths: Globs,
    /// The folders that are caches, besides `node_modules` and any with a `CACHEDIR.TAG`.
    pub keep: Globs,
}

fn some_command<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    command(deserializer).map(Some)
}

impl CheckoutPolicy {
    /// Whether a change to `path` outdates the dependencies that a checkout has installed.
    pub fn is_setup_input(&self, path: &RepoPath) -> bool {
        if self.setup.as_deref().is_some_and(|setup| names_file(setup, path)) {
            return true;
        }
        if !self.setup_paths.is_empty() {
            return self.setup_paths.matches(path);
        }
        let name = path.file_name();
        DEPENDENCY_FILES.contains(&&*name)
            || name.starts_with("requirements") && name.ends_with(".txt")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_inputs_are_the_listed_files_or_the_usual_ones_and_those_that_the_command_names() {
        let inputs = |table: &str| {
            let policy: CheckoutPolicy = toml::from_str(table).unwrap();
            ["web/yarn.lock", "requirements-dev.txt", "ci/setup.sh", "deps.list", "src/a.js"]
                .map(|path| policy.is_setup_input(&path.into()))
        };
        assert_eq!(inputs("setup = 'sh ./ci/setup.sh'"), [true, true, true, false, false]);
        let listed = "setup = 'sh ci/setup.sh'\nsetup-paths = ['*.list']";
        assert_eq!(inputs(listed), [false, false, true, true, false]);
    }
}
