//! Cards from Markdown plans.

use rstest::rstest;
use serde_json::json;
use snapbox::str;

use crate::spine::steps::{column, tip, titles};
use crate::support::{Repo, Team, repo, team};

pub const PLAN: &str = "# Billing

## Store (scope: db/**)

1. [ ] Add the table
   ```yaml
   priority: high
     id: 7
   ```
2. [ ] Write tests

## Serve (after: Store) (priority: 1)

- [ ] Add the route
- [ ] Document it
";

pub fn plan(repo: &Repo, text: &str) -> Vec<String> {
    repo.write("plan.md", text);
    column(&repo.json("plan plan.md")["cards"], "id")
}

#[rstest]
fn a_plan_becomes_cards_once(repo: Repo) {
    let ids = plan(&repo, PLAN);
    assert_eq!(titles(&repo, "ready"), ["Add the table"]);
    let table = repo.card(&ids[1]);
    assert_eq!(table["body"], "```yaml\npriority: high\n  id: 7\n```");
    assert!(table["scope"][0] == "db/**" && table["parent"] == ids[0], "{table}");
    assert_eq!(repo.card(&ids[4])["after"], json!(ids[1..3]));
    let before = tip(&repo);
    assert_eq!(plan(&repo, &format!("\u{feff}{}", PLAN.replace('\n', " \r\n"))), ids);
    assert_eq!(tip(&repo), before);
    let edited = PLAN.replace("the route", "the routes").replace("Document it", "Bill yearly");
    let again = plan(&repo, &edited);
    assert!(again[..5] == ids[..5] && again[5] != ids[5]);
    assert_eq!(column(&repo.json("plan plan.md")["removed"], "title"), ["Document it"]);
}

#[rstest]
fn either_unicode_form_of_a_name_is_the_same_item(team: Team) {
    let text =
        |e: &str, han: &str| format!("## Caf{e}\n- [ ] {han} (id: {e})\n- [ ] B (after: É)\n");
    let [composed, decomposed] = [text("é", "한"), text("e\u{301}", "\u{1112}\u{1161}\u{11ab}")];
    let ids = plan(&team.ana, &composed);
    assert_eq!(plan(&team.ben, &decomposed), ids);
    let before = tip(&team.ana);
    assert_eq!((plan(&team.ana, &decomposed), tip(&team.ana)), (ids, before));
}

#[rstest]
fn a_new_item_never_inherits_a_finished_card(repo: Repo) {
    let old = plan(&repo, "## One\n- [ ] Migrate the invoices of shard 1\n- [ ] Write tests\n");
    for id in &old[1..] {
        repo.board(&format!("done {id} --no-code Finished")).ok();
    }
    let text = "## Two\n- [ ] Write tests\n## One\n- [ ] Migrate the invoices of shard 2\n- [ ] Write tests\n## Three\n- [ ] Write tests\n";
    let new = plan(&repo, text);
    assert_eq!(new[4], old[2]);
    assert_eq!([1, 3, 6].map(|n| repo.state(&new[n])), ["open"; 3]);
}

#[rstest]
#[case("- [ ] A (after: B)\n- [ ] B (after: A)\n", "cycle")]
#[case("- [ ] A\n- [ ] B (after: C)\n", "line 2: no item is called \"C\"")]
#[case("- [ ] A (id: x)\n- [ ] B (id: x)\n", "line 2: this is the same as line 1")]
#[case("- [ ] A\n- [ ] B (priority: 9)\n", "line 2: priority")]
#[case("- [ ] A (scope: a, depends: B)\n", "line 1: `depends` is not one of the settings")]
#[case("Only prose\n", "has no boxes")]
fn a_bad_plan_writes_nothing(repo: Repo, #[case] text: &str, #[case] said: &str) {
    repo.write("plan.md", text);
    let run = repo.board("plan plan.md").exits(1);
    assert!(run.stderr.contains(said), "{run}");
    assert_eq!(tip(&repo), "");
}

#[rstest]
fn two_clones_that_read_one_plan_make_the_same_cards(team: Team) {
    assert_eq!(plan(&team.ana, PLAN), plan(&team.ben, PLAN));
    team.ana.board("sync").ok();
    assert_eq!(team.ben.json("sync")["changed"], json!([]));
    assert_eq!(team.ben.json("list")["total"], 6);
}

#[rstest]
fn a_chain_may_be_ten_thousand_deep(repo: Repo) {
    repo.write("plan.md", (0..10_000).map(|n| format!("1. [ ] Step {n}\n")).collect::<String>());
    let ids = column(&repo.json("plan plan.md --limit 0")["cards"], "id");
    assert_eq!(repo.refusal(&format!("edit {} --after {}", ids[0], ids[9999])), "cycle");
    repo.board(&format!("done {} --no-code Trivial", ids[0])).ok();
    assert_eq!(titles(&repo, "ready"), ["Step 1"]);
}

#[rstest]
#[case("- [ ] A (scope: a, {b,c}, priority: 3, label: area:db)")]
#[case("- [ ] A (priority: 3; scope: a, {b,c}) (label: area:db)")]
#[case("- [ ] A (label: area:db)\n  Priority: 3, scope: a, {b,c}")]
fn settings_may_share_parentheses_or_a_line(repo: Repo, #[case] text: &str) {
    let card = repo.card(&plan(&repo, text)[0]);
    let read = ["title", "priority", "scope", "labels"].map(|field| &card[field]);
    assert_eq!(json!(read), json!(["A", 3, ["a", "{b,c}"], ["area:db"]]));
}

#[rstest]
fn a_dry_run_warns_of_what_looks_like_a_setting_and_writes_nothing(repo: Repo) {
    let text = "- [ ] A [priority: 3]\n- [ ] B (depends: A)\n- [ ] Call f(x: u8) (https://a.org)\n  Needs: A\n";
    repo.write("plan.md", text);
    repo.board("plan plan.md --dry-run").says(str![[r#"
pzkpe8wgkr  open  P2  A [priority: 3]
w23teh5njs  open  P2  B (depends: A)
qf3s4ejeer  open  P2  Call f(x: u8) (https://a.org)
Read as a checklist: 3 tasks, in no order.
Would add 3 cards and update 0.
! warning: plan.md, line 1: `priority` stays in the title: settings go in parentheses at its end
! warning: plan.md, line 2: `depends` is not one of the settings after, scope, priority, label and id, so it stays in the title
! warning: plan.md, line 3: `Needs` is not one of the settings after, scope, priority, label and id, so it stays in the body

"#]]);
    assert_eq!(tip(&repo), "");
}

#[rstest]
fn only_what_the_plan_changed_overrides_an_edit(repo: Repo) {
    let text = "- [ ] Add the table (id: table, priority: 1, scope: db, label: a)\n";
    plan(&repo, text);
    repo.board("edit table --title Mine -p 0 --scope docs --remove-label a").ok();
    let fields = || {
        let card = repo.card("table");
        json!(["title", "priority", "scope", "labels"].map(|field| &card[field]))
    };
    let before = tip(&repo);
    plan(&repo, text);
    assert_eq!((fields(), tip(&repo)), (json!(["Mine", 0, ["db", "docs"], []]), before));
    let changed = text.replace('1', "3").replace("db", "sql");
    plan(&repo, &changed);
    assert_eq!(fields(), json!(["Mine", 3, ["docs", "sql"], []]));
    repo.board("edit table -p 4").ok();
    plan(&repo, &changed);
    assert_eq!(fields()[1], 4);
}

#[rstest]
fn a_plan_is_known_by_its_place(repo: Repo) {
    let ids = plan(&repo, "- [ ] Add the users table\n");
    repo.write("../plan.md", "- [ ] Add the orders table\n");
    assert_eq!([1, 0].map(|_| repo.json("plan ../plan.md")["added"].take()), [1, 0]);
    assert_eq!(titles(&repo, "list"), ["Add the users table", "Add the orders table"]);
    assert_eq!(column(&repo.worktree("other").json("plan ../repo/plan.md")["cards"], "id"), ids);
}

#[rstest]
fn an_items_id_names_its_card_while_it_is_unique(repo: Repo) {
    let ids = plan(&repo, "- [ ] Count words (id: Words)\n");
    assert_eq!(repo.id("start words"), ids[0]);
    repo.write("other.md", "- [ ] Spell words (id: words)\n");
    repo.board("plan other.md").ok();
    assert_eq!(repo.refusal("show words"), "ambiguous_card");
}

#[rstest]
fn a_title_that_is_also_a_prefix_names_no_card(repo: Repo) {
    let id = repo.id("add Other");
    plan(&repo, &format!("- [ ] {}\n", &id[..4]));
    assert_eq!(repo.refusal(&format!("drop {} Why", &id[..4])), "ambiguous_card");
}
