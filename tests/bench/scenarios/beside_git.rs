//! What a board of 10,000 cards costs the user's own git commands.

use super::COMMIT;
use crate::board::Project;
use crate::lab::Lab;
use crate::measure::{Job, compare, medians};

/// "No slower", with room for noise.
const SAME: Option<f64> = Some(1.1);
const PLAIN: &str = "with no board";

pub fn run(lab: &Lab) {
    let project = lab.project(10_000);
    project.clone.run("git-board sync");
    let both = |line| [&project.clone, &project.plain].map(|dir| Job::new(dir, line));

    let [with, without] = medians(101, both("git status"));
    compare("`git status`, 10,000 cards", with, (PLAIN, without), SAME);

    let [with, without] = medians(51, both("git fetch"));
    compare("`git fetch` of nothing, 10,000 cards", with, (PLAIN, without), SAME);

    let catch_up_and_advance = || {
        project.clone.git("fetch -q");
        project.plain.git("fetch -q");
        let commit = project.remote.git("commit-tree -p main -m Later main^{tree}");
        project.remote.git(&format!("update-ref refs/heads/main {commit}"));
    };
    for (unpublished, name) in [(0, "10,000 cards"), (200, "with 200 unpublished events")] {
        (0..unpublished).for_each(|_| drop(project.clone.run("git-board note Unpublished")));
        let jobs = both("git fetch").map(|job| job.after(catch_up_and_advance));
        let [with, without] = medians(31, jobs);
        compare(&format!("`git fetch` of one commit, {name}"), with, (PLAIN, without), SAME);
    }

    // Two plain commands against one of ours.
    let note = || drop(project.clone.run("git-board note Progress"));
    let commit = || drop(project.plain.git("commit -q --allow-empty -m Progress"));
    let push = Job::new(&project.plain, "git push -q origin HEAD:refs/heads/plain").after(commit);
    let sync = Job::new(&project.clone, "git-board sync").after(note);
    let [sync, fetch, push] = medians(21, [sync, Job::new(&project.plain, "git fetch -q"), push]);
    compare(
        "`sync` of one event, 10,000 cards",
        sync,
        ("`git fetch` and `git push`", fetch + push),
        Some(1.5),
    );

    let push = "git push -q --force origin HEAD:refs/heads/pushed";
    let [with, without] = medians(21, both(push));
    compare("`git push` of nothing new, with the hooks", with, (PLAIN, without), None);

    let [with, without] = medians(31, both(COMMIT));
    compare("`git commit` with the hooks and a card in hand", with, (PLAIN, without), None);
    commit_with_no_card(&project);
}

fn commit_with_no_card(project: &Project) {
    let [ours, plain] = [&project.clone, &project.plain].map(|dir| {
        let worktree = dir.cd(format!("{}-no-card", dir.path.display()));
        dir.git(&format!("worktree add -q -b no-card '{}' origin/main", worktree.path.display()));
        worktree
    });
    // Git reads again every file that is as new as its index, until the index is written anew.
    std::thread::sleep(std::time::Duration::from_secs(1));
    let [with, without] = medians(101, [&ours, &plain].map(|dir| Job::new(dir, COMMIT)));
    compare("`git commit` with the hooks and no card", with, (PLAIN, without), Some(1.5));

    let write = || drop(project.clone.run("git-board note Progress"));
    let jobs = [&ours, &plain].map(|dir| Job::new(dir, COMMIT).after(write));
    let [with, without] = medians(31, jobs);
    compare("the first such commit after the board has changed", with, (PLAIN, without), None);
}
