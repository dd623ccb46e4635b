//! A card's way from a new worktree to the trunk of a shared board.

use super::COMMIT;
use crate::history;
use crate::lab::Lab;
use crate::matrix;
use crate::measure::Job;

pub fn run(lab: &Lab) {
    matrix::run(lab, COMMIT, 7, |round| {
        let clone = &round.project.clone;
        let id = clone.json("add 'Rework a file'")["card"]["id"].as_str().unwrap().to_owned();
        clone.git("config board.worktrees ../flow");
        round.board("shared `start --worktree`", clone, &format!("start {id} --worktree"), None);
        let branch = clone.json(&format!("show {id}"))["card"]["claim"]["branch"].take();
        let tree = lab.at(&branch.as_str().unwrap().replace("card/", "flow/"));
        let file = tree.path.join(history::path(100 + round.number));
        std::fs::write(&file, std::fs::read_to_string(&file).unwrap() + "// Reworked\n").unwrap();
        round.time("`git commit` with the hooks", None, || {
            Job::new(&tree, "git commit -qam Rework").time()
        });
        round.board("`run -- true`", &tree, "run -- true", None);
        round.board("`done`", &tree, "done", None);
        round.board("`landed`, of every branch", &tree, "--json landed", None);
        let review = format!("env GIT_BOARD_ACTOR=ben git-board review {id} --pass");
        round.time("`review`", None, || Job::new(clone, review).time());
        round.board("`verdict`", &tree, "verdict", None);
        round.board("`land`", &tree, "land", None);
        assert_eq!(tree.json(&format!("show {id}"))["card"]["state"], "done");
        round.board("`prune`", clone, "prune", None);

        let remote = &round.project.remote;
        let mut history = format!(
            "commit refs/heads/main\ncommitter b <b@example.com> {} +0000\n",
            jiff::Timestamp::now().as_second()
        );
        history += &format!(
            "data 0\nfrom refs/heads/main^0\nM 644 inline {}\ndata 0\n",
            history::path(200 + round.number)
        );
        remote.import(&history);
        clone.git("fetch -q");
        round.board("a read after the trunk has moved", clone, "list", None);
        round.board("`sync`", clone, "sync", None);
        round.board("`stats`", clone, "stats", None);
        round.time("`doctor`", None, || Job::new(clone, "git-board doctor").time());
    });
}
