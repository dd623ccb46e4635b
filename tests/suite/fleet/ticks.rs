//! What closes a planned card that nobody worked on, and what opens it again.

use rstest::rstest;

use super::plans::{PLAN, plan};
use crate::spine::steps::{tip, titles};
use crate::support::{Repo, Team, repo, team};

const OPEN: &str = "## Core\n- [ ] One\n## Next (after: Core)\n- [ ] Two\n";
const TICKED: &str = "## Core\n- [x] One\n## Next (after: Core)\n- [ ] Two\n";

fn adopt(repo: &Repo) {
    repo.commit("plan.md", OPEN);
    plan(repo, OPEN);
}

fn states(repo: &Repo) -> [String; 2] {
    ["one", "core"].map(|name| repo.state(name))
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
#[case::started("", "landed")]
#[case::released("release", "landed")]
#[case::submitted("done", "done")]
fn a_workers_own_tick_leaves_the_card_to_the_audit(
    repo: Repo,
    #[case] last: &str,
    #[case] state: &str,
) {
    adopt(&repo);
    repo.git("switch -qc work");
    repo.board("start one").ok();
    repo.commit("plan.md", TICKED);
    repo.board(last).ok();
    repo.git("switch -q main");
    repo.git("merge -q work");
    let (heading, ready) =
        if state == "done" { ("closed", &["Two"][..]) } else { ("open", &[][..]) };
    assert_eq!(states(&repo), [state, heading]);
    assert_eq!(titles(&repo, "ready"), ready);
}

#[rstest]
fn a_tick_does_not_end_a_claim_even_once_it_has_lapsed(repo: Repo) {
    adopt(&repo);
    repo.worktree("work").board("start one").ok();
    repo.commit("plan.md", TICKED);
    assert_eq!(states(&repo), ["started", "open"]);
    repo.world.wait(5 * super::HOUR);
    repo.commit("later", "a");
    assert_eq!(states(&repo), ["open", "open"]);
}

#[rstest]
fn a_tick_is_counted_and_follows_a_revert(repo: Repo) {
    adopt(&repo);
    repo.commit("plan.md", TICKED);
    assert_eq!(states(&repo), ["closed"; 2]);
    assert_eq!(repo.json("stats")["ticked"], 1);
    for state in ["open", "closed"] {
        repo.git("revert --no-edit HEAD");
        assert_eq!(states(&repo), [state; 2]);
    }
    repo.git("rm -q plan.md");
    repo.git("commit -qm Finished");
    assert_eq!(states(&repo), ["closed"; 2]);
    repo.board("reopen one").ok();
    repo.commit("plan.md", TICKED);
    assert_eq!(states(&repo), ["open"; 2]);
}

#[rstest]
fn a_clone_whose_trunk_is_behind_undoes_nothing(team: Team) {
    let Team { ana, ben, .. } = &team;
    adopt(ana);
    ana.git("push -q");
    ben.git("pull -q");
    let tell_ben = |state: &str| {
        ana.git("push -q");
        ana.board("sync").ok();
        ben.git("fetch -q origin refs/board/main:refs/board/main");
        assert_eq!((ben.state("one").as_str(), tip(ben)), (state, tip(ana)));
    };
    ana.commit("plan.md", TICKED);
    tell_ben("closed");
    ben.git("pull -q");
    ana.git("revert --no-edit HEAD");
    tell_ben("open");

    ana.git("revert --no-edit HEAD");
    ben.git("pull -q");
    tell_ben("closed");
    ana.git("revert --no-edit HEAD");
    ana.git("push -q");
    ben.git("pull -q");
    assert_eq!(ben.state("one"), "open");
}

#[rstest]
fn a_heading_follows_its_parts(repo: Repo) {
    let text = "## Outer\n### Core\n- [ ] One\n- [ ] Two\n";
    plan(&repo, text);
    repo.board("done one --no-code Trivial").ok();
    assert_eq!(titles(&repo, "ready"), ["Two"]);
    repo.board("drop two Needless").ok();
    assert_eq!(repo.refusal("start --next"), "nothing_left");
    assert_eq!([repo.state("core"), repo.state("outer")], ["closed"; 2]);
    assert_eq!(repo.json("stats")["ticked"], 0);
    plan(&repo, &format!("{text}- [ ] Three\n"));
    assert_eq!(titles(&repo, "list"), ["Outer", "Core", "Three"]);
}

#[rstest]
fn an_untick_by_rewriting_the_trunk_opens_the_card(repo: Repo) {
    adopt(&repo);
    repo.commit("plan.md", TICKED);
    assert_eq!(states(&repo), ["closed"; 2]);
    repo.git("reset -q --hard HEAD^");
    assert_eq!(states(&repo), ["open"; 2]);
}

#[rstest]
fn a_held_heading_stays_held(repo: Repo) {
    adopt(&repo);
    repo.board("hold core 'It waits for legal'").ok();
    repo.commit("plan.md", TICKED);
    assert_eq!(states(&repo), ["closed", "held"]);
}

#[rstest]
fn no_other_items_tick_closes_a_redacted_card(repo: Repo) {
    let id = plan(&repo, "- [ ] Rotate hunter2pass\n").remove(0);
    repo.board("redact hunter2pass").ok();
    repo.commit("plan.md", "- [x] Rotate the log files\n- [ ] Rotate the password\n");
    assert_eq!(repo.state(&id), "open");
}

#[rstest]
fn clones_that_know_different_secrets_agree_and_close_nothing_wrongly(team: Team) {
    let [first, second] = ["Zq81hdkwPa7731xx", "Mm42ppqrTb9902yy"];
    let text = format!("- [x] Rotate {first}\n- [ ] Rotate {second}\n");
    let ana = team.ana.with_env("A_TOKEN", first).with_env("B_TOKEN", second);
    let ben = team.ben.with_env("B_TOKEN", second);
    ana.commit("plan.md", &text);
    ana.git("push -q");
    let ids = plan(&ana, &text);
    let round = || [&ana, &ben].map(|clone| clone.json("sync")["sent"].as_u64());
    round();
    assert_eq!(round(), [Some(0); 2]);
    assert_eq!(ben.state(&ids[1]), "open");
}
