//! Worktrees that the board makes, moves and removes.

use rstest::rstest;

use crate::spine::steps::{advance, shared_card, submit};
use crate::support::{Repo, Team, repo, team};

fn seat(repo: &Repo, target: &str) -> Repo {
    repo.cd(repo.board(&format!("start {target} --worktree")).ok().stdout.trim())
}

#[rstest]
fn a_worktree_begins_at_the_remotes_trunk_and_holds_its_card(team: Team) {
    let id = shared_card(&team);
    let tip = advance(&team.ben, "news");
    let tree = seat(&team.ana, "--next");
    assert_eq!(tree.git("rev-parse HEAD"), tip);
    assert!(tree.git("branch --show-current").starts_with(&format!("card/{id}-")));
    assert_eq!(team.ana.refusal("done"), "no_card_held");
    tree.commit("work", "all");
    assert_eq!(tree.id("done"), id);
}

#[rstest]
fn the_loser_and_the_winner_of_a_claim_can_both_push(team: Team) {
    let id = shared_card(&team);
    for tree in [seat(&super::offline(&team.ben), &id), seat(&team.ana, &id)] {
        tree.commit("work", tree.path.to_str().unwrap());
        tree.git("push -q origin HEAD");
    }
    assert_eq!(team.remote.git("branch --list card/*").lines().count(), 2);
}

#[rstest]
fn a_second_start_offers_the_first_worktree(repo: Repo) {
    let first = seat(&repo, "--new Task");
    let id = first.id("release");
    let offer = repo.board(&format!("start {id} --worktree")).ok().stderr;
    assert!(offer.contains(&format!("still at {}.", first.path.display())), "{offer}");
    first.board(&format!("release {id} --force")).ok();
    first.board(&format!("start {id}")).ok();
    assert_eq!(first.card(&id)["claim"]["branch"], format!("card/{id}"));
}

#[rstest]
fn worktrees_go_beside_the_repository_from_wherever_they_are_made(repo: Repo) {
    let first = seat(&repo, "--new First");
    let second = seat(&first, "--new Second");
    let folder = repo.world.root().join("repo.worktrees");
    assert_eq!([first.path.parent(), second.path.parent()], [Some(&*folder); 2]);
}

#[rstest]
fn a_worktree_that_cannot_be_made_leaves_the_card_open(repo: Repo) {
    let id = repo.id("add Task");
    repo.git("config board.worktrees README");
    assert_eq!(repo.refusal("start --next --worktree"), "git");
    assert_eq!(repo.state(&id), "open");
}

#[rstest]
fn a_stale_base_is_refused_until_it_is_aligned(repo: Repo) {
    let (stale, diverged) = (repo.worktree("stale"), repo.worktree("diverged"));
    let own = diverged.commit("own", "own");
    let blocker = submit(&repo, "base");
    let id = repo.id(&format!("add Next --after {blocker}"));
    repo.git("switch -q main");
    repo.git("merge -q base");
    assert_eq!(
        [stale.refusal("start --next"), stale.refusal(&format!("start {id}"))],
        ["stale_base"; 2]
    );
    assert_eq!(diverged.refusal("align"), "diverged");
    assert_eq!(diverged.git("rev-parse HEAD"), own);
    assert_eq!(stale.refusal("align nowhere"), "invalid_input");
    stale.write("base.txt", "precious");
    stale.board("align").exits(1);
    stale.git("stash -qu");
    assert_eq!(stale.json("align")["head"], repo.git("rev-parse main"));
    assert_eq!(stale.id("start --next"), id);
}

#[rstest]
fn prune_removes_only_what_is_clean_and_landed(repo: Repo) {
    let names = ["landed", "dirty", "ahead", "dropped", "locked", "busy"];
    let trees = names.map(|name| seat(&repo, &format!("--new {name}")));
    for (name, tree) in names.iter().zip(&trees) {
        let head = tree.commit(name, name);
        match *name {
            "busy" => {}
            "dropped" => drop(tree.board("drop Needless").ok()),
            _ => {
                tree.board("done").ok();
                repo.git(&format!("merge -q --squash {head}"));
                repo.git(&format!("commit -qm {name}"));
            }
        }
    }
    trees[1].write("notes", "unsaved");
    trees[2].commit("ahead", "more");
    trees[4].git("worktree lock .");
    repo.board("prune --dry-run").ok();
    assert!(trees[0].path.exists());
    repo.board("prune").ok();
    assert_eq!(trees.map(|tree| tree.path.exists()), [false, true, true, true, true, true]);
}

#[rstest]
#[case::worktree("worktree add -q --detach ignored/deep/inner")]
#[case::repository("init -q ignored/deep/inner")]
fn prune_keeps_a_worktree_with_an_ignored_checkout_inside(repo: Repo, #[case] nest: &str) {
    repo.commit(".gitignore", "ignored\n");
    let tree = seat(&repo, "--new Outer");
    tree.git(nest);
    tree.write("ignored/deep/inner/README", "unsaved");
    tree.board("drop Needless").ok();
    let kept = repo.json("prune")["worktrees"][0]["kept"].take();
    assert_eq!(kept, "it has another worktree or repository inside it");
    std::fs::remove_dir_all(tree.path.join("ignored/deep/inner")).unwrap();
    repo.board("prune").ok();
    assert!(!tree.path.exists());
}

#[rstest]
fn a_flipped_core_bare_trips_the_wire(repo: Repo) {
    repo.board("add Task").ok();
    let linked = repo.worktree("linked");
    repo.git("config core.bare true");
    for place in [&repo, &linked] {
        let run = place.board("list").ok();
        assert!(run.stderr.contains("core.bare false"), "{run}");
    }
    repo.git("config core.bare false");
    assert_eq!(repo.board("list").ok().stderr, "");
}
