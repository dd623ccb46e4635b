//! `--assignee`, and a plan's or an import's own id in lists.

use rstest::rstest;

use crate::spine::steps::{BOARD, titles};
use crate::support::{Repo, repo};

#[rstest]
fn the_next_card_is_nobodys_or_ones_own(repo: Repo) {
    let bens = repo.id("add Bens -p 0 --assignee Ben");
    assert!(repo.git(&format!("log -1 --format=%B {BOARD}")).contains("Board-Oldest-Writer: 2"));
    repo.id("add Claudes -p 1 --assignee claude");
    let cys = repo.id("add Cys -p 1");
    repo.board(&format!("edit {cys} --assignee cy")).ok();
    repo.id("add Anybodys");
    assert_eq!(titles(&repo, "list --assignee ben"), ["Bens"]);
    assert_eq!(titles(&repo, "ready --assignee none"), ["Anybodys"]);
    assert!(repo.board("ready").ok().stdout.contains("P0  for Ben"));

    let next = |actor: &str, options: &str| {
        repo.actor(actor).json(&format!("start --next {options}"))["card"]["title"].take()
    };
    assert_eq!(next("ana", ""), "Anybodys");
    assert_eq!(repo.refusal("start --next"), "nothing_ready");
    assert_eq!(next("claude:1f2e", ""), "Claudes");
    assert_eq!(next("ben", ""), "Bens");
    assert_eq!(next("ana", "--assignee CY"), "Cys");

    repo.board(&format!("release {bens}")).ok();
    assert!(repo.board(&format!("start {bens}")).ok().stderr.contains("is assigned to Ben"));
    repo.board(&format!("release {bens}")).ok();
    repo.board(&format!("edit {bens} --assignee none")).ok();
    assert_eq!(next("ana", ""), "Bens");
    assert_eq!(repo.refusal("add Blank --assignee ' '"), "invalid_input");
}

#[cfg(unix)]
#[rstest]
fn the_runner_leaves_peoples_cards_alone(#[from(crate::work::steps::project)] project: Repo) {
    use crate::work::steps::{SOUND, work};
    let ids = ["ana", "agent", "agent@ana", "agent@ben", "none", "night"]
        .map(|name| project.id(&format!("add Card --assignee {name}")));
    let submitted = || ids.each_ref().map(|id| project.state(id) == "submitted");
    work(&project, "--assignee night", SOUND);
    assert_eq!(submitted(), [false, false, false, false, false, true]);
    work(&project, "", SOUND);
    assert_eq!(submitted(), [false, true, true, false, true, true]);
}

#[rstest]
fn lists_show_the_id_that_a_plan_or_an_import_gave(repo: Repo) {
    repo.commit("plan.md", "- [ ] Add the table (id: T1)\n- [ ] Tidy\n");
    repo.board("plan plan.md").ok();
    repo.write("issues.jsonl", r#"{"id":"app-7","title":"Imported","status":"open"}"#);
    repo.board("import issues.jsonl").ok();
    let listed = repo.json("list")["cards"].take();
    let keys: Vec<_> = listed.as_array().unwrap().iter().map(|card| card["key"].as_str()).collect();
    assert_eq!(keys, [Some("T1"), None, Some("app-7")]);
    for command in ["list", "ready", "search Imported"] {
        assert!(repo.board(command).ok().stdout.contains("  app-7  open"), "{command}");
    }
}
