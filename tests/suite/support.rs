//! A sealed world for each test: its own home, git config, clock and ids.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use rstest::fixture;
use serde_json::Value;
use snapbox::IntoData;
use tempfile::TempDir;

pub const BINARY: &str = env!("CARGO_BIN_EXE_git-board");

/// 2027-01-04T09:00:00Z
const EPOCH: i64 = 1_799_053_200;

/// A folder for repositories, and a clock that moves one second with each command.
#[derive(Clone)]
pub struct World {
    root: Arc<(TempDir, PathBuf)>,
    clock: Arc<AtomicI64>,
}

#[fixture]
pub fn world() -> World {
    let dir = TempDir::new().unwrap();
    let root = if cfg!(unix) { dir.path().canonicalize().unwrap() } else { dir.path().to_owned() };
    fs::create_dir(root.join("home")).unwrap();
    let config = "[user]\nname = ana\nemail = ana@example.com\n[init]\ndefaultBranch = main\n\
                  [maintenance]\nauto = false\n[gc]\nauto = 0\n[protocol \"file\"]\nallow = always\n";
    fs::write(root.join("home/.gitconfig"), config).unwrap();
    World { root: Arc::new((dir, root)), clock: Arc::new(AtomicI64::new(EPOCH)) }
}

/// A repository with one commit and no remote.
#[fixture]
pub fn repo(world: World) -> Repo {
    world.init("repo", "")
}

/// A bare remote with one commit, and two clones of it whose actors are `ana` and `ben`.
pub struct Team {
    pub remote: Repo,
    pub ana: Repo,
    pub ben: Repo,
}

#[fixture]
pub fn team(world: World) -> Team {
    world.init("seed", "");
    world.at("").git("clone -q --bare seed remote.git");
    let remote = world.at("remote.git");
    Team { ana: remote.clone_as("ana", ""), ben: remote.clone_as("ben", ""), remote }
}

impl World {
    pub fn root(&self) -> &Path {
        &self.root.1
    }

    /// A folder under the root, to run commands in.
    pub fn at(&self, name: &str) -> Repo {
        Repo { world: self.clone(), path: self.root().join(name), env: BTreeMap::new(), skew: 0 }
    }

    /// Runs `git init` with `options`, and makes a first commit.
    pub fn init(&self, name: &str, options: &str) -> Repo {
        self.at("").git(&format!("init -q {options} {name}"));
        let repo = self.at(name);
        repo.commit("README", "A project\n");
        repo
    }

    /// Lets time pass.
    pub fn wait(&self, seconds: i64) {
        self.clock.fetch_add(seconds, Ordering::SeqCst);
    }
}

/// A folder in which commands run, usually a work tree.
#[derive(Clone)]
pub struct Repo {
    pub world: World,
    pub path: PathBuf,
    env: BTreeMap<String, OsString>,
    /// How far this machine's clock is ahead.
    pub skew: i64,
}

impl Repo {
    pub fn with_env(&self, name: &str, value: impl Into<OsString>) -> Self {
        let mut repo = self.clone();
        repo.env.insert(name.into(), value.into());
        repo
    }

    pub fn actor(&self, name: &str) -> Self {
        self.with_env("GIT_BOARD_ACTOR", name)
    }

    /// The same surroundings, in another folder.
    pub fn cd(&self, path: impl AsRef<Path>) -> Self {
        Self { path: self.path.join(path), ..self.clone() }
    }

    /// What time it is for the next command.
    #[cfg(unix)]
    pub fn now(&self) -> jiff::Timestamp {
        if self.env.get("GIT_BOARD_TEST_NOW").is_some_and(|now| now.is_empty()) {
            return jiff::Timestamp::now();
        }
        jiff::Timestamp::from_second(self.world.clock.load(Ordering::SeqCst) + self.skew).unwrap()
    }

    /// Clones this repository with `options`, for an actor of the clone's name.
    pub fn clone_as(&self, name: &str, options: &str) -> Self {
        let url = format!("file://{}", self.path.display()).replace('\\', "/");
        self.world.at("").git(&format!("clone -q {options} '{url}' {name}"));
        self.world.at(name).actor(name)
    }

    /// A linked worktree on a new branch of the same name.
    pub fn worktree(&self, name: &str) -> Self {
        let worktree = self.cd(self.world.root().join(name));
        self.git(&format!("worktree add -q -b {name} '{}'", worktree.path.display()));
        worktree
    }

    /// A command that sees nothing of the real environment but `PATH`.
    pub fn command(&self, program: &str) -> Command {
        let tick = self.world.clock.fetch_add(1, Ordering::SeqCst);
        let now = jiff::Timestamp::from_second(tick + self.skew).unwrap().to_string();
        let inherited = std::env::var_os("PATH").unwrap();
        let path = [Path::new(BINARY).with_file_name("")]
            .into_iter()
            .chain(std::env::split_paths(&inherited));
        let mut command = Command::new(if program == "git-board" { BINARY } else { program });
        command.current_dir(&self.path).stdin(Stdio::null()).env_clear();
        command.envs(std::env::var_os("SYSTEMROOT").map(|value| ("SYSTEMROOT", value)));
        command.env("PATH", std::env::join_paths(path).unwrap());
        command.envs(["HOME", "TMPDIR", "TMP"].map(|name| (name, self.world.root().join("home"))));
        command.env("GIT_CEILING_DIRECTORIES", self.world.root());
        command.envs([("GIT_CONFIG_NOSYSTEM", "1"), ("GIT_EDITOR", "true"), ("COLUMNS", "100")]);
        command.envs(
            ["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE", "GIT_BOARD_TEST_NOW"]
                .map(|name| (name, &now)),
        );
        command.env("GIT_BOARD_TEST_FORGE_SECOND", "10");
        command.env("GIT_BOARD_TEST_SEED", tick.to_string()).envs(&self.env);
        command
    }

    /// Runs a command line, split as a shell would but with no shell.
    pub fn run(&self, line: &str) -> Run {
        self.feed(line, b"")
    }

    /// As [`Self::run`], with standard input.
    pub fn feed(&self, line: &str, input: &[u8]) -> Run {
        let words = shlex::split(line).unwrap();
        let mut command = self.command(&words[0]);
        command
            .args(&words[1..])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let _ = child.stdin.take().unwrap().write_all(input);
        Run::new(&self.world, line, &child.wait_with_output().unwrap())
    }

    /// Runs git, which must succeed, and returns its trimmed stdout.
    #[track_caller]
    pub fn git(&self, args: &str) -> String {
        self.run(&format!("git {args}")).ok().stdout.trim().to_owned()
    }

    pub fn board(&self, args: &str) -> Run {
        self.run(&format!("git-board {args}"))
    }

    /// The JSON of a command that must succeed.
    #[track_caller]
    pub fn json(&self, args: &str) -> Value {
        self.board(&format!("--json {args}")).ok().json()
    }

    /// The `error.code` of a command that must fail.
    #[track_caller]
    pub fn refusal(&self, args: &str) -> String {
        let run = self.board(&format!("--json {args}"));
        assert_ne!(run.code, Some(0), "{run}");
        run.json()["error"]["code"].as_str().unwrap_or_else(|| panic!("{run}")).to_owned()
    }

    /// The id of the card that a command returns.
    #[track_caller]
    pub fn id(&self, args: &str) -> String {
        self.json(args)["card"]["id"].as_str().unwrap().to_owned()
    }

    #[track_caller]
    pub fn card(&self, id: &str) -> Value {
        self.json(&format!("show {id}"))["card"].take()
    }

    #[track_caller]
    pub fn state(&self, id: &str) -> String {
        self.card(id)["state"].as_str().unwrap().to_owned()
    }

    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.path.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    /// Writes a file, commits everything, and returns the commit.
    #[track_caller]
    pub fn commit(&self, path: &str, content: impl AsRef<[u8]>) -> String {
        self.write(path, content);
        self.git("add -A");
        self.git(&format!("commit -qm 'Change {path}'"));
        self.git("rev-parse HEAD")
    }
}

/// A finished command.
pub struct Run {
    line: String,
    root: String,
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn new(world: &World, line: &str, output: &Output) -> Self {
        let [stdout, stderr] = [&output.stdout, &output.stderr]
            .map(|bytes| String::from_utf8_lossy(bytes).into_owned());
        Self {
            line: line.to_owned(),
            root: world.root().display().to_string(),
            code: output.status.code(),
            stdout,
            stderr,
        }
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        self.exits(0)
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{self}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self}"))
    }

    /// Stdout, then stderr with `! ` before each line, then the exit code unless it is 0.
    fn transcript(&self) -> String {
        let stderr: String = self.stderr.lines().map(|line| format!("! {line}\n")).collect();
        let exit = if self.code == Some(0) {
            String::new()
        } else {
            format!("? {}\n", self.code.unwrap_or(-1))
        };
        format!("{}{stderr}{exit}", self.stdout).replace(&self.root, "[ROOT]")
    }

    /// Asserts the whole transcript. `SNAPSHOTS=overwrite` refreshes it.
    #[track_caller]
    pub fn says(&self, expected: impl IntoData) {
        snapbox::Assert::new()
            .action_env("SNAPSHOTS")
            .normalize_paths(false)
            .eq(self.transcript(), expected);
    }
}

impl std::fmt::Display for Run {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "$ {}\n{}", self.line, self.transcript())
    }
}
