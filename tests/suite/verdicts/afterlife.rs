//! What becomes of a card whose work is edited as it lands, or removed afterwards.

use rstest::rstest;

use super::merge;
use crate::proof::steps::{begin, gated, submit};
use crate::spine::steps::{append, event};
use crate::support::{Repo, repo};

const DAY: i64 = 86_400;

#[rstest]
#[case::soon(6, "rm -q fix.txt", "reverted")]
#[case::late(8, "rm -q fix.txt", "done")]
#[case::moved(1, "mv fix.txt moved.txt", "done")]
fn only_an_early_removal_reverts(
    repo: Repo,
    #[case] days: i64,
    #[case] change: &str,
    #[case] state: &str,
) {
    let id = submit(&repo, "fix");
    repo.board(&format!("add Later --after {id}")).ok();
    merge(&repo, "fix");
    repo.world.wait(days * DAY);
    repo.git(change);
    repo.git("commit -qm 'Clean up'");
    assert_eq!(repo.state(&id), state);
    assert_eq!(repo.json("ready")["total"], usize::from(state == "done"));

    let names_commit =
        repo.board(&format!("show {id}")).stdout.contains(&repo.git("rev-parse --short=7 HEAD"));
    assert_eq!(names_commit, change.starts_with("rm"));
    repo.board("verify").ok();
}

#[rstest]
fn a_removal_becomes_a_move_when_the_code_is_put_elsewhere(repo: Repo) {
    const CODE: &str =
        "def greet(name):\n    greeting = 'Hello, ' + name\n    return greeting.strip()\n";
    let id = begin(&repo, "fix");
    repo.commit("greet.py", CODE);
    repo.board("done").ok();
    merge(&repo, "fix");
    repo.git("rm -q greet.py");
    repo.git("commit -qm 'Take it out'");
    assert_eq!(repo.state(&id), "reverted");
    repo.commit("people.py", CODE);
    assert_eq!(repo.state(&id), "done");
}

#[rstest]
fn a_declared_revert_counts_at_any_age(repo: Repo) {
    let id = submit(&repo, "fix");
    merge(&repo, "fix");
    repo.world.wait(400 * DAY);
    repo.git("revert --no-edit HEAD");
    assert_eq!(repo.state(&id), "reverted");
}

#[rstest]
fn a_late_removal_that_format_1_called_a_revert_is_mended(repo: Repo) {
    let id = submit(&repo, "fix");
    merge(&repo, "fix");
    repo.board("hooks uninstall").ok();
    let observation = repo.card(&id)["observation"].clone();
    repo.commit(".board.toml", "[review]\nrequired = true\n");
    repo.world.wait(30 * DAY);
    repo.git("rm -q fix.txt");
    repo.git("commit -qm 'Clean up'");
    let tip = repo.git("rev-parse main");
    let fields = format!(
        r#""subject":{},"supersedes":{},"state":"reverted","method":"revert","commit":"{tip}","trunk":"{tip}","committed":"2027-02-03T09:00:00Z""#,
        observation["subject"], observation["id"]
    );
    append(&repo, event("observe", &id, 1, &fields), "Board-Format: 1");
    repo.board("audit").ok();
    let card = repo.card(&id);
    assert_eq!([&card["state"], &card["observation"]["removed_by"]], ["done", &tip]);
}

#[rstest]
fn work_that_was_reformatted_as_it_landed_waits_for_somebody_to_say_so(gated: Repo) {
    let id = begin(&gated, "fix");
    gated.commit("greet.py", "def greet(name):\n    return 'Hello, ' + name\n");
    gated.board("done").ok();
    gated.git("switch -q main");
    let edited = gated.commit("greet.py", "def greet(name):\n    return \"Hello, \" + name\n");

    let ben = gated.worktree("other").actor("ben");
    let attention = &ben.json("")["attention"][0];
    assert_eq!(attention["card"]["state"], "submitted");
    assert_eq!([&attention["flag"]["kind"], &attention["flag"]["likely"]], ["edited", &edited]);
    ben.run(attention["flag"]["remedy"].as_str().unwrap()).ok();
    assert_eq!(ben.state(&id), "done");
    assert_eq!(ben.json("")["attention_total"], 0);
}

#[rstest]
fn outlived_work_is_not_held_to_a_later_policy(repo: Repo) {
    let id = submit(&repo, "fix");
    merge(&repo, "fix");
    repo.commit(".board.toml", "[review]\nrequired = true\n");
    repo.world.wait(30 * DAY);
    repo.git("rm -q fix.txt");
    repo.git("commit -qm 'Clean up'");
    assert!(repo.card(&id)["observation"]["removed_by"].is_string());
    assert_eq!(repo.json("verify")["verified"], 1);
}

#[rstest]
fn the_remedy_for_several_edited_commits_names_them_all(repo: Repo) {
    let id = begin(&repo, "fix");
    for name in ["add", "sub"] {
        repo.commit(
            &format!("{name}.py"),
            format!("def {name}( a,b ): return apply( '{name}',a,b )\n"),
        );
    }
    repo.board("done").ok();
    repo.git("switch -q main");
    for (name, original) in [("add", "fix~1"), ("sub", "fix")] {
        repo.write(
            format!("{name}.py"),
            format!("def {name}(a, b): return apply('{name}', a, b)\n"),
        );
        repo.git("add .");
        repo.git(&format!("commit -qC {original}"));
    }
    repo.run(repo.card(&id)["flag"]["remedy"].as_str().unwrap()).ok();
    assert_eq!(repo.state(&id), "done");
    repo.git("revert --no-edit HEAD~1");
    assert_eq!(repo.state(&id), "reverted");
}
