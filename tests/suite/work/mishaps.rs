//! What goes wrong around an agent during a night.

use rstest::rstest;

use super::steps::*;
use crate::proof::steps::script;
use crate::support::{Repo, Team, team};

#[rstest]
#[case::killed("kill -KILL $$")]
#[case::lock_left("touch $(git rev-parse --git-dir)/index.lock; kill -KILL $$")]
fn a_dead_agents_half_is_resumed_and_not_submitted(project: Repo, #[case] death: &str) {
    project.id("add Fix");
    let summary =
        work(&project, "--land", &format!("echo $try >part-$try; test $try = 2 || {{ {death}; }}"));
    assert_eq!([&summary["failed_tries"], &summary["landed"]], [1, 1]);
    assert_eq!(project.git("diff --name-only main~ main"), "part-1\npart-2");
}

#[rstest]
#[case("rm -rf \"$PWD\"")]
#[case("rm .git")]
fn a_destroyed_slot_is_made_again(project: Repo, #[case] damage: &str) {
    let id = project.id("add Fix");
    work(&project, "--land", &format!("{SOUND}; test $try = 2 || {damage}"));
    assert_eq!(project.state(&id), "done");
}

#[rstest]
fn a_card_whose_target_is_gone_goes_to_a_person(project: Repo) {
    project.git("branch release");
    let stranded = project.id("add Backport --target release -p 1");
    project.git("branch -D release");
    let other = project.id("add Fix");
    work(&project, "--land", SOUND);
    assert_eq!(
        (concern(&project, &stranded), project.state(&other)),
        ("question".into(), "done".into())
    );
}

#[rstest]
#[case::agent("exit 1")]
#[case::signing("git config commit.gpgSign true; git config gpg.program false; echo a >a")]
fn a_fault_that_every_card_meets_stops_the_run(project: Repo, #[case] body: &str) {
    let ids = ["A", "B", "C", "D", "E"].map(|title| project.id(&format!("add {title}")));
    let stopped = project.board(&format!("work {}", agent(&project, body))).exits(1);
    assert!(stopped.stderr.contains("card after card fails"), "{stopped}");
    assert!(ids.iter().all(|id| concern(&project, id).is_null()));
}

#[rstest]
fn a_short_outage_is_waited_out(team: Team) {
    let ana = in_real_time(&team.ana);
    ana.commit(".board.toml", POLICY);
    ana.git("push -q");
    let id = ana.id("add Fix");
    ana.board("sync").ok();
    let [here, away] = [team.remote.path.clone(), team.remote.path.with_extension("away")];
    let body = format!("{SOUND}; mv '{}' '{}'", here.display(), away.display());
    let runner = spawn(&ana, &format!("work --land {}", agent(&ana, &body)));
    until(|| ana.state(&id) == "submitted");
    std::thread::sleep(std::time::Duration::from_secs(2));
    std::fs::rename(away, here).unwrap();
    finish(&ana, runner).ok();
    assert_eq!(ana.state(&id), "done");
}

#[rstest]
fn a_push_that_failed_is_made_again_by_the_next_run(team: Team) {
    let ana = in_real_time(&team.ana);
    let id = ana.id("add Fix");
    script(&team.remote, "hooks/update", "#!/bin/sh\ncase $1 in refs/heads/*) exit 1;; esac\n");
    work(&ana, "", SOUND);
    assert_eq!(team.remote.git("branch --list card/*"), "");
    std::fs::remove_file(team.remote.path.join("hooks/update")).unwrap();
    work(&ana, "", SOUND);
    team.remote.git(&format!("show {}:{id}.txt", branch(&ana, &id)));
}

#[rstest]
fn somebody_elses_commit_on_the_branch_is_not_overwritten(team: Team) {
    let ana = in_real_time(&team.ana);
    let id = ana.id("add Fix");
    let theirs = team.ben.commit("ben.txt", "ben");
    let there = "HEAD:refs/heads/$(git branch --show-current)";
    let push = format!("git -C '{}' push -q origin {there}", team.ben.path.display());
    work(&ana, "", &format!("{SOUND}; {push}; git fetch -q"));
    assert_eq!(team.remote.git(&format!("rev-parse {}", branch(&ana, &id))), theirs);
}

#[rstest]
fn a_commit_hook_that_hangs_is_ended_by_ctrl_c(project: Repo) {
    let hook = "#!/bin/sh\ntest -s ~/pids && exit\necho $$ >>~/pids; exec sleep 600\n";
    script(&project, ".git/hooks/pre-commit", hook);
    let id = project.id("add Fix");
    let runner = spawn(&project, &format!("work {}", agent(&project, SOUND)));
    until(|| !read(&project, "pids").is_empty());
    until(|| {
        signal(&project, &runner, "INT");
        survivors(&project).is_empty()
    });
    finish(&project, runner).exits(130);
    assert_eq!(project.card(&id)["tries"].as_u64().unwrap_or_default(), 0);
}

#[rstest]
fn a_gate_does_not_outlive_a_killed_runner(project: Repo) {
    project.commit(".board.toml", "[gates.test]\nrun = 'echo $$ >>~/pids; exec sleep 600'\n");
    project.id("add Fix");
    let mut runner = spawn(&project, &format!("work {}", agent(&project, SOUND)));
    until(|| !read(&project, "pids").is_empty());
    runner.kill().unwrap();
    runner.wait().unwrap();
    until(|| survivors(&project).is_empty());
}

#[rstest]
fn under_nohup_a_hangup_changes_nothing(project: Repo) {
    let ids = ["One", "Two"].map(|title| project.id(&format!("add {title}")));
    let agent = agent(&project, &format!("{SOUND}; kill -HUP $PPID; sleep 0.5"));
    project.run(&format!("nohup git-board work --land {agent}")).ok();
    assert_eq!(ids.map(|id| project.state(&id)), ["done", "done"]);
}

#[rstest]
fn output_without_a_line_end_is_a_sign_of_life(project: Repo) {
    project.id("add Fix");
    let dots = "for n in $(seq 25); do printf .; sleep 0.2; done";
    assert_eq!(work(&project, "--stall 3s", &format!("{dots}; {SOUND}"))["failed_tries"], 0);
}

#[rstest]
fn a_reviewers_limit_is_waited_out_and_its_tokens_count(project: Repo) {
    let id = project.id("add Fix");
    let text = r#"#!/bin/sh
test -e ~/limited || { touch ~/limited; echo '{"board": {"retry_after": 1}}'; exit; }
echo 'pass: Fine'; echo '{"board": {"output_tokens": 7}}'"#;
    script(&project, "untracked-reviewer", text);
    assert_eq!(work(&project, "--land --reviewer ./untracked-reviewer", SOUND)["tokens"], 7);
    assert_eq!(project.state(&id), "done");
}

#[rstest]
fn a_notification_that_failed_is_sent_by_the_next_run(project: Repo) {
    project.id("add Fix");
    work(&project, "--notify false", "git-board ask 'Which colour?'");
    for _ in 0..2 {
        work(&project, "--notify 'cat >>~/told'", SOUND);
    }
    assert_eq!(read(&project, "told").matches("Which colour?").count(), 1);
}
