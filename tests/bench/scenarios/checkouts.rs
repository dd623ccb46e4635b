//! Gates of a Cargo project and an npm project: in our checkouts, and in a warm one of the user's.
//!
//! It downloads their dependencies, with the registry settings of whoever runs it.

use std::fs;
use std::time::Duration;

use crate::lab::{Dir, Lab};
use crate::measure::{Job, compare, median, report};

const ROUNDS: usize = 5;
const TARGET: Option<f64> = Some(1.5);

struct Project {
    name: &'static str,
    files: &'static [(&'static str, &'static str)],
    /// Adds the dependencies, and writes the lock file.
    install: &'static str,
    gate: &'static str,
    /// The file that each card changes.
    source: &'static str,
}

const CARGO: Project = Project {
    name: "Cargo",
    files: &[
        (".gitignore", "target\n"),
        (".board.toml", "[gates.test]\nrun = 'cargo test'\n"),
        ("Cargo.toml", "[package]\nname = 'words'\nedition = '2024'\n[workspace]\n"),
        (
            "src/lib.rs",
            r#"
            #[derive(clap::Parser, serde::Serialize)]
            pub struct Search { pattern: String, text: String }

            pub fn run(search: &Search) -> String {
                let pattern = regex::Regex::new(&search.pattern).unwrap();
                serde_json::json!([search, pattern.find_iter(&search.text).count()]).to_string()
            }

            #[test]
            fn counts() {
                assert!(run(&clap::Parser::parse_from(["words", "a+", "a baa"])).ends_with(",2]"));
            }
            "#,
        ),
    ],
    install: "cargo add clap serde serde_json regex -F clap/derive,serde/derive",
    gate: "cargo test",
    source: "src/lib.rs",
};

const NPM: Project = Project {
    name: "npm",
    files: &[
        (".gitignore", "node_modules\n"),
        (".board.toml", "[checkout]\nsetup = 'npm ci'\n[gates.test]\nrun = 'npm test'\n"),
        ("package.json", r#"{"name": "words", "scripts": {"test": "jest"}}"#),
        ("words.js", "exports.count = text => require('lodash').words(text).length;\n"),
        ("words.test.js", "test('counts', () => expect(require('./words').count('a b')).toBe(2));"),
    ],
    install: "npm install --no-audit --no-fund jest@30 lodash@4",
    gate: "npm test",
    source: "words.js",
};

pub fn cargo(lab: &Lab) {
    measure(lab, &CARGO);
}

pub fn npm(lab: &Lab) {
    measure(lab, &NPM);
}

fn create(lab: &Lab, project: &Project) -> Dir {
    lab.at("").git(&format!("init -q {}", project.name));
    let dir = lab.at(project.name).with_users_tools();
    for (path, text) in project.files {
        let file = dir.path.join(path);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, text).unwrap();
    }
    dir.run(project.install);
    dir.run(project.gate);
    dir.git("add -A");
    dir.git("commit -qm Begin");
    dir.json("init");
    dir
}

/// Commits one more line in a file, and returns how long the gate then takes there.
fn change_and_test(dir: &Dir, project: &Project, path: &str) -> Duration {
    let file = dir.path.join(path);
    fs::write(&file, fs::read_to_string(&file).unwrap_or_default() + "// One more line\n").unwrap();
    dir.git("add -A");
    dir.git("commit -qm Change");
    Job::new(dir, project.gate).time()
}

fn submit_and_land(dir: &Dir) -> Duration {
    let id = dir.json("done")["card"]["id"].as_str().unwrap().to_owned();
    Job::new(dir, format!("git-board land {id}")).time()
}

/// Makes a change in the user's checkout. Returns the times of the gate there, and of `land`.
fn card_in_place(dir: &Dir, project: &Project, path: &str) -> [Duration; 2] {
    dir.git("switch -qC work main");
    dir.json("start --new Change");
    [change_and_test(dir, project, path), submit_and_land(dir)]
}

/// Makes two changes in a new worktree. Returns the times of the gate after each.
fn card_in_worktree(dir: &Dir, project: &Project) -> [Duration; 2] {
    let worktree = dir.cd(dir.run("git-board start --new Change --worktree"));
    let times = [(); 2].map(|()| change_and_test(&worktree, project, project.source));
    submit_and_land(&worktree);
    times
}

fn medians(mut round: impl FnMut() -> [Duration; 2]) -> [Duration; 2] {
    let times: Vec<_> = (0..ROUNDS).map(|_| round()).collect();
    [0, 1].map(|column| median(times.iter().map(|row| row[column]).collect()))
}

fn measure(lab: &Lab, project: &Project) {
    let dir = create(lab, project);
    let name = project.name;
    let baseline = format!("`{}`, warm", project.gate);
    report(&format!("{name}: the first `land`"), card_in_place(&dir, project, project.source)[1]);
    for (what, path) in [("code", project.source), ("a note", "NOTES")] {
        let [warm, land] = medians(|| card_in_place(&dir, project, path));
        compare(&format!("{name}: `land` of {what}"), land, (&baseline, warm), TARGET);
    }

    report(&format!("{name}: the gate in the first worktree"), card_in_worktree(&dir, project)[0]);
    let [first, warm] = medians(|| card_in_worktree(&dir, project));
    compare(
        &format!("{name}: the first gate in a later worktree"),
        first,
        (&baseline, warm),
        TARGET,
    );
}
