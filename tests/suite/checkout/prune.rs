//! `prune` loses nothing that somebody made, here or on the remote.

use rstest::rstest;

use super::steps::*;
use crate::support::{Repo, Team, repo, team};

/// Why `prune` keeps the only finished worktree, or nothing if it has removed it.
fn kept(repo: &Repo, worktree: &Repo) -> String {
    let reason = repo.json("prune")["worktrees"][0]["kept"].as_str().unwrap_or_default().to_owned();
    assert_eq!(worktree.path.exists(), !reason.is_empty());
    reason
}

#[rstest]
#[case::nothing("true", "")]
#[case::caches(
    "mkdir -p node_modules/a b/__pycache__ out/empty; touch node_modules/a/x b/__pycache__/x",
    ""
)]
#[case::new_file("touch notes.local", "notes.local")]
#[case::beside_a_cache("mkdir -p out/cache; touch out/cache/CACHEDIR.TAG out/mine", "out/mine")]
#[case::edited_copy("echo mine >> .env", ".env")]
#[case::last_copy("rm ../../repo/.env", ".env")]
#[case::edited_setup_file("echo mine >> made/file", "made")]
#[case::added_to_setup_folder("touch made/mine", "made")]
fn ignored_files_stay_unless_we_or_a_tool_made_them(
    repo: Repo,
    #[case] work: &str,
    #[case] file: &str,
) {
    repo.write(".gitignore", ".env\n*.local\nnode_modules\n__pycache__\nout\nmade\n");
    repo.write(".worktreeinclude", ".env\n");
    adopt(&repo, "setup = 'mkdir made; touch made/file'");
    repo.write(".env", "secret");
    let worktree = new_worktree(&repo);
    worktree.run(&format!("sh -ec '{work}'")).ok();
    finish(&worktree);
    let reason = kept(&repo, &worktree);
    assert_eq!(reason.trim_start_matches("it has ignored files that somebody may need: "), file);
}

#[rstest]
fn so_does_a_change_that_git_is_told_to_overlook(repo: Repo) {
    let worktree = new_worktree(&repo);
    finish(&worktree);
    worktree.git("update-index --skip-worktree README");
    worktree.write("README", "mine");
    assert_eq!(kept(&repo, &worktree), "it has uncommitted or untracked files");
}

#[rstest]
#[case::clean("true", "")]
#[case::changed("echo mine >> deep/README", "uncommitted")]
#[case::untracked("touch deep/mine", "inner/deep/mine")]
#[case::ignored("touch .env", "inner/.env")]
#[case::stash("echo mine >> README; git stash -q", "nowhere else")]
#[case::branch("cd deep; git branch mine $(git commit-tree -m Mine HEAD^{tree})", "nowhere else")]
#[case::put_away(
    "git branch mine $(git commit-tree -m Mine HEAD^{tree}); cd ..; rm -r inner; mkdir inner",
    "nowhere else"
)]
fn and_work_in_a_submodule(repo: Repo, #[case] work: &str, #[case] words: &str) {
    add_submodule(&repo);
    let worktree = new_worktree(&repo);
    finish(&worktree);
    worktree.cd("inner").run(&format!("sh -ec '{work}'")).ok();
    let reason = kept(&repo, &worktree);
    assert!(reason.contains(words) && reason.is_empty() == words.is_empty(), "{reason}");
    assert_eq!(repo.git("status --porcelain"), "");
}

/// Lands a card whose branch is on the remote, and returns that branch.
fn land_pushed(repo: &Repo) -> String {
    let worktree = new_worktree(repo);
    finish(&worktree);
    worktree.git("push -q origin HEAD");
    worktree.git("branch --show-current")
}

fn branches(team: &Team) -> Vec<String> {
    let listed = team.remote.git("branch --format=%(refname:short) --list card/*");
    listed.lines().map(str::to_owned).collect()
}

#[rstest]
fn only_our_own_branches_that_are_at_the_landed_commit_go_from_the_remote(team: Team) {
    let ana = &team.ana;
    ana.board("sync").ok();
    let [landed, moved] = [(); 2].map(|()| land_pushed(ana));
    let later = team.remote.git(&format!("commit-tree -m Later -p {moved} {moved}^{{tree}}"));
    team.remote.git(&format!("branch -f {moved} {later}"));
    let dropped = new_worktree(ana);
    dropped.git("push -q origin HEAD");
    dropped.board("drop Needless").ok();
    team.ben.board("sync").ok();
    land_pushed(&team.ben);
    ana.board("sync").ok();

    let mut expected = branches(&team);
    let plan = ana.board("prune --dry-run").ok().stdout;
    assert!(plan.contains(&format!("Would remove {landed} on origin")), "{plan}");
    assert_eq!((branches(&team), expected.len()), (expected.clone(), 4));
    let report = ana.board("prune").ok().stdout;
    assert!(report.contains(&format!("Kept {moved} on origin: it is not at")), "{report}");
    expected.retain(|branch| *branch != landed);
    assert_eq!(branches(&team), expected);
    assert_eq!(ana.git(&format!("branch -r --list origin/{landed}")), "");
}

#[rstest]
fn a_branch_waits_for_a_remote_that_cannot_be_reached(team: Team) {
    let branch = land_pushed(&team.ana);
    let root = team.ana.world.at("");
    root.run("mv remote.git away.git").ok();
    assert!(team.ana.board("prune").ok().stderr.contains("cannot reach origin"));
    root.run("mv away.git remote.git").ok();
    team.ana.git("-c board.offline=true board prune");
    assert_eq!(branches(&team), [branch]);
    team.ana.board("prune").ok();
    assert!(branches(&team).is_empty());
}

#[rstest]
#[case::only_the_report("true", "")]
#[case::a_file_like_it("echo mine > settings.xml", "settings.xml")]
#[case::an_edited_report("echo mine >> out.xml", "out.xml")]
fn a_report_goes_only_if_a_gate_wrote_it(repo: Repo, #[case] work: &str, #[case] file: &str) {
    repo.write(".gitignore", "*.xml\n");
    let run = r#"echo '<testsuite><testcase name="a"/></testsuite>' >out.xml"#;
    repo.commit(".board.toml", format!("[gates.test]\nrun = '''{run}'''\nreport = '*.xml'\n"));
    let worktree = new_worktree(&repo);
    finish(&worktree);
    worktree.run(&format!("sh -ec '{work}'")).ok();
    let reason = kept(&repo, &worktree);
    assert_eq!(reason.trim_start_matches("it has ignored files that somebody may need: "), file);
}

#[rstest]
#[case::landed(false, "")]
#[case::with_a_commit(true, "it has commits that have not landed")]
fn a_detached_worktree_is_judged_too(repo: Repo, #[case] commits: bool, #[case] reason: &str) {
    let worktree = new_worktree(&repo);
    finish(&worktree);
    worktree.git("switch -q --detach");
    if commits {
        worktree.commit("more", "More");
    }
    assert_eq!(kept(&repo, &worktree), reason);
}

#[rstest]
fn a_branch_that_another_clone_made_stays_on_the_remote(
    team: Team,
    #[values(false, true)] resumes: bool,
) {
    let Team { ana, ben, .. } = &team;
    ana.board("sync").ok();
    ben.board("sync").ok();
    let theirs = new_worktree(ben);
    theirs.commit("work", "Work");
    let id = theirs.id("done");
    let branch = theirs.git("branch --show-current");
    theirs.git("push -q origin HEAD");
    if resumes {
        theirs.board(&format!("release {id}")).ok();
    }
    ben.board("sync").ok();
    ana.board("sync").ok();
    ana.git("fetch -q");
    if resumes {
        let worktree = ana.cd(ana.board(&format!("start {id} --worktree")).ok().stdout.trim());
        assert_eq!(worktree.git("branch --show-current"), branch);
        worktree.board("done").ok();
    } else {
        ana.git(&format!("worktree add -q ../look {branch}"));
    }
    ana.actor("cy").board(&format!("review {id} --pass")).ok();
    ana.board(&format!("land {id}")).ok();
    assert_eq!(ana.json("prune")["worktrees"].as_array().unwrap().len(), 1);
    assert_eq!(branches(&team), [branch]);
}
