//! Durable writes, against a commit that git does not make durable.

use super::COMMIT;
use crate::lab::Lab;
use crate::matrix;

pub fn run(lab: &Lab) {
    matrix::run(lab, COMMIT, 31, |round| {
        let clone = &round.project.clone;
        // A worktree of its own, which has claimed no other card.
        let writer = lab.at(&format!("{}-writer", clone.path.display()));
        if round.number == 0 {
            clone
                .git(&format!("worktree add -q -b writer '{}' origin/main", writer.path.display()));
        }
        clone.git("config board.offline true");
        let add = "add 'Report the first error' --label bug --body 'It is lost on retry.'";
        let id = writer.json(add)["card"]["id"].as_str().unwrap().to_owned();
        round.board("`note`", clone, "note 'The retry loop hides the first error'", Some(1.0));
        for (name, args) in [
            ("`add`", add),
            ("`edit`", &format!("edit {id} --title 'Keep the first error'")),
            ("local `start ID`", &format!("start {id}")),
            ("`hold`", "hold 'It waits for a decision'"),
            ("`drop`", &format!("drop {id} 'Not wanted after all'")),
            ("`reopen`", &format!("reopen {id}")),
            ("local `start --next`", "start --next"),
            ("`release`", "release"),
        ] {
            round.board(name, &writer, args, Some(1.0));
        }
        clone.git("config --unset board.offline");
    });
}
