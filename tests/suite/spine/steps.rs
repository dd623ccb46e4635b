//! Steps and questions that several subjects share.

use std::rc::Rc;

use git_board::model::{Card, CurrentCard, Draft, Time};
use git_board::store::{Author, Filter, Store};
use serde_json::Value;

use crate::support::{Repo, Team};

pub const BOARD: &str = "refs/board/main";

/// Starts a card, commits one file on a new branch of the same name, and submits it.
#[track_caller]
pub fn submit(repo: &Repo, branch: &str) -> String {
    let id = repo.id(&format!("start --new {branch}"));
    repo.git(&format!("switch -qc {branch}"));
    repo.commit(&format!("{branch}.txt"), branch);
    repo.board(&format!("done {id}")).ok();
    id
}

/// Adds a card that both of the team's clones have.
#[track_caller]
pub fn shared_card(team: &Team) -> String {
    let id = team.ana.id("add Shared");
    team.ana.board("sync").ok();
    team.ben.board("sync").ok();
    id
}

/// Commits a file on the checked-out trunk and pushes it.
#[track_caller]
pub fn advance(repo: &Repo, path: &str) -> String {
    let commit = repo.commit(path, path);
    repo.git("push -q");
    commit
}

/// One text field of each object in an array.
#[track_caller]
pub fn column(array: &Value, field: &str) -> Vec<String> {
    let values = array.as_array().unwrap().iter().filter_map(|item| item[field].as_str());
    values.map(str::to_owned).collect()
}

/// The titles that a listing command returns, in its order.
#[track_caller]
pub fn titles(repo: &Repo, args: &str) -> Vec<String> {
    column(&repo.json(args)["cards"], "title")
}

#[track_caller]
pub fn notes(repo: &Repo, id: &str) -> Vec<String> {
    column(&repo.card(id)["events"], "text")
}

/// The commits of a card's latest submission, oldest first.
#[track_caller]
pub fn submitted(repo: &Repo, id: &str) -> Vec<String> {
    let card = repo.card(id);
    let last = card["events"].as_array().unwrap().iter().rfind(|event| event["kind"] == "submit");
    column(&last.unwrap_or_else(|| panic!("not submitted: {card}"))["work"]["commits"], "sha")
}

/// The board's tip by plain git, or nothing if there is no board.
#[track_caller]
pub fn tip(repo: &Repo) -> String {
    repo.git(&format!("for-each-ref --format=%(objectname) {BOARD}"))
}

/// Appends a commit to the board with plain git, as another program would.
#[track_caller]
pub fn append(repo: &Repo, lines: impl AsRef<[u8]>, trailers: &str) {
    let tree = repo.git(&format!("rev-parse {BOARD}^{{tree}}"));
    let head = format!(
        "tree {tree}\nparent {}\nauthor x <x> 1 +0000\ncommitter x <x> 1 +0000\n\nforeign\n\n",
        tip(repo)
    );
    let object = [head.as_bytes(), lines.as_ref(), b"\n\n", trailers.as_bytes(), b"\n"].concat();
    let commit = repo.feed("git hash-object -w -t commit --stdin", &object).ok().stdout;
    repo.git(&format!("update-ref {BOARD} {commit}"));
}

/// An event's line. `rest` holds the fields of its kind.
pub fn event(kind: &str, card: &str, id: u32, rest: &str) -> String {
    let at = "2027-01-04T09:00:00Z";
    format!(
        r#"{{"kind":"{kind}","card":"{card}","id":"{id:016}","at":"{at}","actor":"zoe",{rest}}}"#
    )
}

pub fn store(repo: &Repo) -> Store {
    Store::open(Rc::new(git_board::git::Repo::at(&repo.path).unwrap())).unwrap()
}

/// Who writes through the library.
pub fn author(repo: &Repo) -> Author {
    Author {
        actor: "bulk".into(),
        email: "bulk@example.com".into(),
        at: Time(1_799_053_200),
        worktree: None,
        origin: None,
        entropy: blake3::hash(repo.path.file_name().unwrap().as_encoded_bytes()).into(),
    }
}

/// Adds cards named `Card 0`, `Card 1` and so on in one transaction.
pub fn add_many(repo: &Repo, cards: usize) {
    let draft = |n| Draft { title: format!("Card {n}"), ..Draft::default() };
    store(repo)
        .write(&author(repo), |write| (0..cards).try_for_each(|n| write.create(draft(n)).map(drop)))
        .unwrap();
}

/// Writes an executable file.
#[cfg(unix)]
#[track_caller]
pub fn script(repo: &Repo, path: &str, text: &str) {
    use std::os::unix::fs::PermissionsExt;
    repo.write(path, text);
    std::fs::set_permissions(repo.path.join(path), PermissionsExt::from_mode(0o750)).unwrap();
}

/// Takes the text that a hook or a stand-in appended to a file in the home folder.
#[cfg(unix)]
pub fn take_log(repo: &Repo) -> String {
    let path = repo.world.root().join("home/log");
    let text = std::fs::read_to_string(&path).unwrap_or_default();
    std::fs::write(path, "").unwrap();
    text
}

/// Merges a new card's work into `main`, and checks that a hook confirmed it, once.
#[track_caller]
pub fn assert_hook_confirms(repo: &Repo, branch: &str) {
    let id = submit(repo, branch);
    repo.git("switch -q main");
    let merge = repo.run(&format!("git merge -q {branch}")).ok();
    assert_eq!(merge.stderr.matches(&format!("Confirmed {id}")).count(), 1, "{merge}");
}

/// Every card, as it is stored.
pub fn stored_cards(store: &Store) -> Vec<Card> {
    let page = store.read(|view| view.list::<CurrentCard>(&Filter::default(), None, Time(0)));
    page.unwrap().cards.into_iter().map(CurrentCard::into_stored).collect()
}
