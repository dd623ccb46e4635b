//! A project whose gate runs are logged, and cards that are submitted without running it.

use serde_json::Value;

use crate::spine::steps::column;
use crate::support::Repo;

/// In the queue, the gate logs its tree and runs `~/during` if there is one. It fails while some
/// file's name begins with `bad`, or while there is a `broken` and no `mended`. In `done` it passes.
const GATE: &str = r#"
test -z "$SUBMITTING" || exit 0
echo run >>~/runs
if test -e ~/during; then . ~/during; fi
if ls | grep ^bad; then exit 1; fi
test ! -e broken -o -e mended
git rev-parse 'HEAD^{tree}' >>~/passed
"#;

pub const POLICY: &str = "[gates.test]\nrun = 'sh -e ~/gate'\n";

pub fn adopt(repo: &Repo) {
    repo.write(repo.world.root().join("home/gate"), GATE);
    repo.commit(".board.toml", POLICY);
}

/// Submits a card that adds the file `name`, on a branch of that name from `base`.
#[track_caller]
pub fn submit_from(repo: &Repo, base: &str, name: &str, file: &str) -> String {
    repo.git(&format!("switch -q --no-track -c {name} {base}"));
    let id = repo.id(&format!("start --new {name}"));
    repo.commit(file, format!("The work of {name}\n"));
    done(repo, &id);
    repo.git("switch -q main");
    id
}

#[track_caller]
pub fn submit(repo: &Repo, name: &str) -> String {
    submit_from(repo, "main", name, name)
}

#[track_caller]
pub fn done(repo: &Repo, id: &str) {
    repo.with_env("SUBMITTING", "1").board(&format!("done {id}")).ok();
}

/// Has the gate run `script` each time.
pub fn during(repo: &Repo, script: &str) {
    repo.write(repo.world.root().join("home/during"), script);
}

/// Has the gate run `script` the next time only.
pub fn once(repo: &Repo, script: &str) {
    during(repo, &format!("rm ~/during\n{script}\n"));
}

/// The subjects of the trunk's commits since the policy, oldest first.
pub fn landed(repo: &Repo) -> Vec<String> {
    let log = repo.git("log --first-parent --reverse --format=%s main");
    log.lines().skip(2).map(str::to_owned).collect()
}

/// The titles of the cards in a list of `{card, error}` or of attention.
pub fn titles_in(list: &Value) -> Vec<String> {
    let cards = list.as_array().unwrap().iter().map(|entry| entry["card"].clone());
    column(&Value::Array(cards.collect()), "title")
}

/// A `[gates.NAME]` table whose gate passes in `done`, and runs `script` in the queue.
pub fn gate(name: &str, script: &str, rest: &str) -> String {
    format!("[gates.{name}]\nrun = '''test -n \"$SUBMITTING\" || {{ {script}; }}'''\n{rest}\n")
}

/// Submits a card that writes these files, on a branch of its name from `main`.
#[track_caller]
pub fn submit_files(repo: &Repo, name: &str, files: &[(&str, &str)]) -> String {
    repo.git(&format!("switch -q --no-track -c {name} main"));
    let id = repo.id(&format!("start --new {name}"));
    files.iter().for_each(|(path, content)| drop(repo.commit(path, content)));
    done(repo, &id);
    repo.git("switch -q main");
    id
}

/// "TITLE REASON WHO" for each card that needs attention.
pub fn attention(repo: &Repo) -> Vec<String> {
    let words = |it: &Value| {
        [&it["card"]["title"], &it["reason"], &it["who"]]
            .map(|word| word.as_str().unwrap())
            .join(" ")
    };
    repo.json("")["attention"].as_array().unwrap().iter().map(words).collect()
}
