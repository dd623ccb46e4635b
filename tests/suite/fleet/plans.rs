//! Cards from Markdown plans.

use rstest::rstest;

use crate::spine::steps::{column, tip, titles};
use crate::support::{Repo, Team, repo, team};

const PLAN: &str = "# Billing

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

fn plan(repo: &Repo, text: &str) -> Vec<String> {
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
    assert_eq!(repo.card(&ids[4])["after"], serde_json::json!(ids[1..3]));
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
#[case("- [ ] A\n- [ ] A\n", "line 2: this is the same as line 1")]
#[case("- [ ] A\n- [ ] B (priority: 9)\n", "line 2: priority")]
#[case("Only prose\n", "has no boxes")]
fn a_bad_plan_writes_nothing(repo: Repo, #[case] text: &str, #[case] said: &str) {
    repo.write("plan.md", text);
    let run = repo.board("plan plan.md").exits(1);
    assert!(run.stderr.contains(said), "{run}");
    assert_eq!(tip(&repo), "");
}

#[rstest]
fn a_tick_counts_only_on_the_trunk(repo: Repo) {
    repo.commit("plan.md", PLAN);
    let ids = plan(&repo, PLAN);
    let (branch, stale) = (repo.worktree("store"), repo.worktree("stale"));
    branch.commit("plan.md", PLAN.replace(". [ ]", ". [x]"));
    assert_eq!(repo.json("plan plan.md")["in_flight"][&ids[1]], "store");
    assert_eq!(repo.state(&ids[1]), "open");
    repo.git("merge -q store");
    assert_eq!(titles(&repo, "list -s closed").len(), 3);
    assert_eq!(titles(&repo, "ready"), ["Add the route", "Document it"]);
    assert_eq!(stale.refusal("start --next"), "stale_base");
    stale.board("align").ok();
    assert_eq!(stale.id("start --next"), ids[4]);
}

#[rstest]
fn two_clones_that_read_one_plan_make_the_same_cards(team: Team) {
    assert_eq!(plan(&team.ana, PLAN), plan(&team.ben, PLAN));
    team.ana.board("sync").ok();
    assert_eq!(team.ben.json("sync")["changed"], serde_json::json!([]));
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
