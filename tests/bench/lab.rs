//! Scratch repositories with a home of their own, and git's default configuration.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;

use crate::board::{Project, Shape};

pub struct Lab {
    root: TempDir,
    projects: RefCell<BTreeMap<Shape, Project>>,
}

impl Lab {
    /// Under `target`, since the system's temporary folder may be in memory, where a sync is free.
    pub fn new() -> Self {
        let mut root = TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        root.disable_cleanup(std::env::var_os("GIT_BOARD_BENCH_KEEP").is_some());
        let config = "[user]\nname = ana\nemail = ana@example.com\n[init]\ndefaultBranch = main\n";
        fs::write(root.path().join(".gitconfig"), config).unwrap();
        Self { root, projects: RefCell::default() }
    }

    pub fn at(&self, name: &str) -> Dir {
        let home = self.root.path().to_owned();
        Dir { path: home.join(name), home, has_users_tools: false }
    }

    pub fn bare(&self, name: &str) -> Dir {
        self.at("").git(&format!("init -q --bare {name}"));
        self.at(name)
    }

    /// Clones through the transport, so that the clone gets only what it asks for.
    pub fn clone(&self, remote: &Dir, name: &str) -> Dir {
        self.at("").git(&format!("clone -q --no-local '{}' {name}", remote.path.display()));
        self.at(name)
    }

    /// A remote that `generate` has filled. It is generated once, and each call gives a new copy.
    ///
    /// `GIT_BOARD_BENCH_BOARDS` names a folder in which it is kept for later runs too.
    pub fn generated(&self, name: &str, copy: &str, generate: impl FnOnce(&Dir)) -> Generated {
        let folder = std::env::var_os("GIT_BOARD_BENCH_BOARDS").unwrap_or("generated".into());
        let original = self.at("").cd(folder).cd(name);
        if !original.path.exists() {
            eprintln!("generating {name}");
            fs::create_dir_all(original.path.parent().unwrap()).unwrap();
            let scratch = TempDir::new_in(original.path.parent().unwrap()).unwrap();
            let draft = original.cd(scratch.path());
            draft.git("init -q --bare remote.git");
            generate(&draft.cd("remote.git"));
            draft.git("clone -q --no-local remote.git clone");
            fs::rename(&draft.path, &original.path).unwrap();
        }
        let remote = original.cd("remote.git").copy_to(self.at(&format!("{copy}.git")));
        Generated { remote, first_clone: original.cd("clone") }
    }

    /// The project with a board of this size.
    pub fn project(&self, cards: usize) -> Project {
        self.shaped(Shape::Cards(cards))
    }

    /// Each is built once, and scenarios share it.
    pub fn shaped(&self, shape: Shape) -> Project {
        let mut projects = self.projects.borrow_mut();
        projects.entry(shape).or_insert_with(|| Project::build(self, shape)).clone()
    }
}

/// A copy of a generated remote.
pub struct Generated {
    pub remote: Dir,
    first_clone: Dir,
}

impl Generated {
    /// What `git clone` makes of the remote as it was generated. Copying that is much quicker.
    pub fn clone_to(&self, place: Dir) -> Dir {
        let clone = self.first_clone.copy_to(place);
        clone.git(&format!("remote set-url origin '{}'", self.remote.path.display()));
        clone.git("update-index --refresh");
        clone
    }
}

/// What the sizes of boards and queues are divided by: `GIT_BOARD_BENCH_SHRINK`, or 1.
pub fn shrinkage() -> usize {
    std::env::var("GIT_BOARD_BENCH_SHRINK").map_or(1, |number| number.parse().unwrap())
}

/// The size at which to run something whose full size is `full`.
pub fn sized(full: usize) -> usize {
    full.div_ceil(shrinkage())
}

/// The program under test. `GIT_BOARD_BENCH_BINARY` names another build, to compare versions.
fn binary() -> PathBuf {
    std::env::var_os("GIT_BOARD_BENCH_BINARY")
        .map_or_else(|| env!("CARGO_BIN_EXE_git-board").into(), PathBuf::from)
}

/// A folder in which commands run.
#[derive(Clone)]
pub struct Dir {
    home: PathBuf,
    pub path: PathBuf,
    has_users_tools: bool,
}

impl Dir {
    /// Lets commands see the real environment and home, where toolchains and registries are set up.
    /// Git's settings and our kept checkouts are still the lab's.
    pub fn with_users_tools(self) -> Self {
        Self { has_users_tools: true, ..self }
    }

    pub fn cd(&self, path: impl AsRef<Path>) -> Self {
        Self { path: self.path.join(path), ..self.clone() }
    }

    fn copy_to(&self, place: Self) -> Self {
        self.run(&format!("cp -Rp . '{}'", place.path.display()));
        place
    }

    /// A command line, split as a shell would but with no shell.
    pub fn command(&self, line: &str) -> Command {
        let words = shlex::split(line).unwrap();
        let inherited = std::env::var_os("PATH").unwrap();
        let path: Vec<_> = [binary().with_file_name("")]
            .into_iter()
            .chain(std::env::split_paths(&inherited))
            .collect();
        // Found here, so that neither side is timed searching `PATH`.
        let program = path.iter().map(|dir| dir.join(&words[0])).find(|file| file.is_file());
        let mut command = Command::new(program.as_deref().unwrap_or(Path::new(&words[0])));
        command.args(&words[1..]).current_dir(&self.path).stdin(Stdio::null()).env_clear();
        command.env("HOME", &self.home);
        if self.has_users_tools {
            command.envs(std::env::vars_os()).env_remove("CARGO_TARGET_DIR");
            command.env("GIT_CONFIG_GLOBAL", self.home.join(".gitconfig"));
            command.env("XDG_CACHE_HOME", self.home.join(".cache"));
        }
        command.env("PATH", std::env::join_paths(path).unwrap());
        command.env("GIT_CEILING_DIRECTORIES", &self.home);
        command.envs([("GIT_CONFIG_NOSYSTEM", "1"), ("BD_NO_AUTO_UPGRADE", "1")]);
        command
    }

    /// The trimmed stdout of a command that must succeed.
    pub fn run(&self, line: &str) -> String {
        let output = self.command(line).output().unwrap();
        assert!(output.status.success(), "{line}: {output:?}");
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    }

    pub fn git(&self, args: &str) -> String {
        self.run(&format!("git {args}"))
    }

    pub fn json(&self, args: &str) -> serde_json::Value {
        serde_json::from_str(&self.run(&format!("git-board --json {args}"))).unwrap()
    }

    /// Runs `git fast-import`, and returns the commit of each mark, from mark 1 on.
    pub fn import(&self, stream: &str) -> Vec<String> {
        let mut command = self.command("git fast-import --quiet --export-marks=marks");
        let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(stream.as_bytes()).unwrap();
        assert!(child.wait().unwrap().success(), "git fast-import failed");
        let marks = fs::read_to_string(self.path.join("marks")).unwrap_or_default();
        marks.lines().map(|line| line.split_once(' ').unwrap().1.to_owned()).collect()
    }

    /// Starts a card on a new branch and commits a line to `path`. Returns the card's id.
    pub fn begin_card(&self, branch: &str, path: &str) -> String {
        self.git(&format!("switch -q --no-track -c {branch} origin/main"));
        let card = self.json(&format!("start --new 'Rework {path}'"));
        let file = self.path.join(path);
        fs::write(&file, fs::read_to_string(&file).unwrap() + &format!("// {branch}\n")).unwrap();
        self.git(&format!("commit -qam 'Rework {path}'"));
        let id = card["card"]["id"].as_str().unwrap().to_owned();
        self.json(&format!("note {id} 'The first part works'"));
        id
    }

    /// Leaves ten submitted cards whose branches have not landed.
    pub fn submit_cards(&self) {
        for n in 0..10 {
            let id = self.begin_card(&format!("pending-{n}"), &crate::history::path(n));
            self.json(&format!("done {id}"));
        }
    }
}
