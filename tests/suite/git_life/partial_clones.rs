//! A partial clone fetches what a command needs, and nothing for a hook or a plain read.

use rstest::rstest;

use crate::support::{Repo, Team, team};

fn lines(first: &str, last: &str) -> String {
    format!("{first}\n{}{last}\n", "middle\n".repeat(20))
}

/// A partial clone that has fetched, but not checked out, a card's work, a change to the same file
/// on the trunk, and a new policy.
fn behind(team: &Team, filter: &str) -> (Repo, String) {
    let Team { ana, remote, .. } = team;
    remote.git("config uploadpack.allowFilter true");
    ana.commit("src/file", lines("first", "last"));
    ana.git("push -q");
    ana.board("sync").ok();
    let partial = remote.clone_as("partial", filter);
    partial.board("init").ok();
    ana.commit(".board.toml", "[evidence]\nshare-output = true\n[gates.test]\nrun = 'echo fine'\n");
    ana.git("push -q");
    ana.git("switch -qc work");
    let id = ana.id("start --new Work");
    ana.commit("src/file", lines("FIRST", "last"));
    ana.board("done").ok();
    ana.git("switch -q main");
    ana.commit("src/file", lines("first", "LAST"));
    ana.git("push -q origin main work");
    ana.board("sync").ok();
    partial.git("fetch -q");
    (partial, id)
}

fn packs(repo: &Repo) -> usize {
    repo.path.join(".git/objects/pack").read_dir().unwrap().count()
}

#[rstest]
fn commands_fetch_what_they_need(
    team: Team,
    #[values("--filter=blob:none", "--filter=tree:0")] filter: &str,
    #[values("land", "output", "verdict", "report")] command: &str,
) {
    let (partial, id) = behind(&team, filter);
    let run = partial.board(&format!("{command} {id}")).ok();
    assert!(command != "output" || run.stdout.contains("fine"), "{run}");
}

#[rstest]
fn hooks_and_reads_fetch_nothing(team: Team) {
    let (partial, id) = behind(&team, "--filter=blob:none");
    let before = packs(&partial);
    for command in ["", "list", "ready", &format!("show {id}"), "git-hook post-merge", "audit"] {
        partial.board(command);
    }
    partial.run(&format!("git -c board.offline=true board verdict {id}")).exits(3);
    assert_eq!(packs(&partial), before);
}

#[rstest]
fn sync_follows_a_squash_and_its_revert(
    team: Team,
    #[values("--filter=blob:none", "--filter=tree:0")] filter: &str,
) {
    let (partial, id) = behind(&team, filter);
    team.ben.git("pull -q");
    team.ben.git("merge -q --squash origin/work");
    team.ben.git("commit -qm Squash");
    team.ben.git("push -q");
    partial.board("sync").ok();
    assert_eq!(partial.state(&id), "done");
    assert!(partial.json("")["policy_error"].is_null());
    team.ben.git("revert --no-edit HEAD");
    team.ben.git("push -q");
    partial.board("sync").ok();
    assert_eq!(partial.state(&id), "reverted");
}

#[rstest]
fn without_its_remote_it_cannot_tell(team: Team) {
    let (partial, id) = behind(&team, "--filter=blob:none");
    std::fs::remove_dir_all(&team.remote.path).unwrap();
    assert_eq!(partial.refusal(&format!("verdict {id}")), "cannot_tell");
}
