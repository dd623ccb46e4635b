//! The packages that Cargo, npm, Python and Go manifests ask for.

use toml::Value;

use crate::guard::files::has_generated_header;
use crate::model::RepoPath;

/// The format of a file that lists dependencies.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Manifest {
    Cargo,
    Npm,
    Go,
    /// `pyproject.toml` or `Pipfile`.
    PythonToml,
    Requirements,
    /// `setup.py` or `setup.cfg`.
    Setup,
}

/// The package names in one manifest.
#[derive(Debug, Default)]
pub struct Packages {
    /// Those that somebody chose, and that come from outside the repository.
    pub direct: Vec<String>,
    /// The project's own, and those that a tool listed. They are never reported as new.
    pub other: Vec<String>,
}

impl Packages {
    fn add(&mut self, name: &str, is_direct: bool) {
        let list = if is_direct { &mut self.direct } else { &mut self.other };
        list.push(name.to_owned());
    }

    /// Adds the package of a Python requirement such as `httpx[http2]>=0.27`.
    fn require(&mut self, line: &str, is_direct: bool) {
        let line = line.trim();
        let line = line.split_once("#egg=").map_or(line, |(_, name)| name);
        let end = line.find(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c));
        let (name, rest) = line.split_at(end.unwrap_or(line.len()));
        if name.starts_with(char::is_alphanumeric) && !rest.starts_with(['/', ':', '+']) {
            self.add(name, is_direct && !rest.contains("file:"));
        }
    }
}

impl Manifest {
    pub fn of(path: &RepoPath) -> Option<Self> {
        let name = path.file_name();
        let is_list = name.ends_with(".txt") || name.ends_with(".in");
        let is_requirements =
            || path.to_text().rsplit('/').take(2).any(|part| part.contains("requirements"));
        match &*name {
            "Cargo.toml" => Some(Self::Cargo),
            "package.json" => Some(Self::Npm),
            "go.mod" => Some(Self::Go),
            "pyproject.toml" | "Pipfile" => Some(Self::PythonToml),
            "setup.py" | "setup.cfg" => Some(Self::Setup),
            _ if is_list && is_requirements() => Some(Self::Requirements),
            _ => None,
        }
    }

    pub fn registry(self) -> &'static str {
        match self {
            Self::Cargo => "cargo",
            Self::Npm => "npm",
            Self::Go => "go",
            Self::PythonToml | Self::Requirements | Self::Setup => "python",
        }
    }

    /// None if the text does not parse.
    pub fn read(self, text: &str) -> Option<Packages> {
        let mut found = Packages::default();
        match self {
            Self::Cargo => cargo(&Value::Table(text.parse().ok()?), &mut found),
            Self::PythonToml => python(&Value::Table(text.parse().ok()?), &mut found),
            Self::Npm => npm(&serde_json::from_str(text).ok()?, &mut found),
            Self::Go => go(text, &mut found),
            Self::Setup => setup(text, &mut found),
            Self::Requirements => {
                let is_direct = !has_generated_header(text);
                text.lines().for_each(|line| found.require(line, is_direct));
            }
        }
        Some(found)
    }
}

/// The values at a dotted path, in which `*` stands for every key.
fn select<'a>(top: &'a Value, path: &str) -> Vec<&'a Value> {
    path.split('.').fold(vec![top], |values, wanted| {
        let entries = values.into_iter().filter_map(Value::as_table).flatten();
        entries.filter(|(key, _)| wanted == "*" || *key == wanted).map(|(_, value)| value).collect()
    })
}

fn cargo(top: &Value, found: &mut Packages) {
    for place in ["", "workspace.", "target.*."] {
        for table in ["dependencies", "dev-dependencies", "build-dependencies"] {
            let tables = select(top, &format!("{place}{table}"));
            for (key, spec) in tables.into_iter().filter_map(Value::as_table).flatten() {
                if spec.get("workspace").is_none() {
                    let name = spec.get("package").and_then(Value::as_str).unwrap_or(key);
                    found.add(name, spec.get("path").is_none());
                }
            }
        }
    }
}

fn npm(top: &serde_json::Value, found: &mut Packages) {
    for table in ["dependencies", "devDependencies", "peerDependencies", "optionalDependencies"] {
        for (key, spec) in top[table].as_object().into_iter().flatten() {
            let spec = spec.as_str().unwrap_or_default();
            // `"key": "npm:real@1.0"` installs the package `real`.
            let alias = spec.strip_prefix("npm:").map(|real| match real.rfind('@') {
                Some(version @ 1..) => &real[..version],
                _ => real,
            });
            let local = ["workspace:", "file:", "link:", "portal:", "./", "../"];
            let is_local = local.iter().any(|start| spec.starts_with(start));
            found.add(alias.unwrap_or(key), !is_local);
        }
    }
}

/// A Go module's path without its `/v2` or `.v2`, which an upgrade changes.
pub fn without_major(module: &str) -> &str {
    let rest = module.trim_end_matches(|c: char| c.is_ascii_digit());
    if rest == module {
        return module;
    }
    rest.strip_suffix("/v").or(rest.strip_suffix(".v")).unwrap_or(module)
}

fn go(text: &str, found: &mut Packages) {
    // The verb of an open `require (` block, which stands before each line inside it.
    let mut block = None;
    for line in text.lines() {
        let (code, comment) = line.split_once("//").unwrap_or((line, ""));
        let mut words: Vec<_> = block.into_iter().chain(code.split_whitespace()).collect();
        words.iter_mut().for_each(|word| *word = word.trim_matches('"'));
        match words[..] {
            [verb, "("] => block = Some(verb),
            [_, ")"] => block = None,
            // Nobody chose an indirect module. If it later becomes direct, it is not new.
            ["require", module, _] => {
                found.add(without_major(module), !comment.contains("indirect"))
            }
            ["replace", module, .., to] if to.starts_with('.') => {
                found.add(without_major(module), false)
            }
            _ => {}
        }
    }
}

fn python(top: &Value, found: &mut Packages) {
    const PLACES: [&str; 12] = [
        "project.dependencies",
        "project.optional-dependencies.*",
        "dependency-groups.*",
        "build-system.requires",
        "tool.uv.dev-dependencies",
        "tool.pdm.dev-dependencies.*",
        "tool.hatch.envs.*.dependencies",
        "tool.poetry.dependencies",
        "tool.poetry.dev-dependencies",
        "tool.poetry.group.*.dependencies",
        "packages",
        "dev-packages",
    ];
    let is_local = |spec: &Value| spec.get("path").or(spec.get("workspace")).is_some();
    for value in PLACES.iter().flat_map(|place| select(top, place)) {
        for line in value.as_array().into_iter().flatten().filter_map(Value::as_str) {
            found.require(line, true);
        }
        for (name, spec) in value.as_table().into_iter().flatten() {
            found.add(name, name != "python" && !is_local(spec));
        }
    }
    let sources = select(top, "tool.uv.sources").into_iter().filter_map(Value::as_table).flatten();
    for (name, _) in sources.filter(|(_, spec)| is_local(spec)) {
        found.add(name, false);
    }
    for own_name in select(top, "project.name").into_iter().filter_map(Value::as_str) {
        found.add(own_name, false);
    }
}

/// Reads the literal list of `install_requires` as direct packages, and any other name as `other`.
fn setup(text: &str, found: &mut Packages) {
    // The indentation of `install_requires`, while the lines are within its list.
    let mut list_indent = None;
    for line in text.lines().filter(|line| !line.trim_start().starts_with('#')) {
        let indent = line.len() - line.trim_start().len();
        let opens_list = line.trim_start().starts_with("install_requires");
        if opens_list {
            list_indent = Some(indent);
        } else if !line.trim().is_empty() && list_indent.is_some_and(|open| indent <= open) {
            list_indent = None;
        }
        let is_in_list = list_indent.is_some();
        let code = line.split(" #").next().unwrap_or(line);
        // A quote after `;` belongs to a marker, as in `six; python_version < "3"`.
        let first_quote = code.find(['"', '\'']).filter(|&at| !code[..at].contains(';'));
        if let Some(at) = first_quote {
            for requirement in code.split(&code[at..=at]).skip(1).step_by(2) {
                found.require(requirement, is_in_list);
            }
        } else if !opens_list {
            // In setup.cfg, each requirement is on a line of its own, without quotes.
            found.require(code, is_in_list && !code.ends_with(','));
        }
    }
}
