//! Reading the board, against the cheapest thing that git does.

use super::REV_PARSE;
use crate::lab::Lab;
use crate::measure::Job;
use crate::{history, matrix};

pub fn run(lab: &Lab) {
    matrix::run(lab, REV_PARSE, 41, |round| {
        let (clone, done) = (&round.project.clone, &round.project.done);
        let landing = &round.project.landing;
        for (name, args, most) in [
            ("status", "", Some(2.0)),
            ("`show` of a done card", &format!("show {done}"), Some(2.0)),
            ("`show` of an old open card", &format!("show {}", round.project.old), Some(2.0)),
            ("`show` of the card in hand", "show", Some(2.0)),
            ("`ready`", "ready", Some(2.0)),
            ("`prime`", "prime", Some(2.0)),
            ("`list`", "list", Some(2.0)),
            ("`audit` of nothing", "audit", Some(2.0)),
            ("`search` for two words", "search invoice deadline", Some(3.0)),
            ("`list --label`", "list --label bug", None),
            ("`list` with two labels", "list --label bug,api", None),
            ("`list --all --label`", "list --all --label bug", None),
            ("`review`", "review", None),
            ("`show COMMIT`", &format!("show {landing}"), None),
            ("`diff` of a done card", &format!("diff {done}"), None),
            ("`diff` of the card in hand", "diff", None),
            ("`log -- FILE`", &format!("log -- {}", history::path(10)), None),
            ("`log -- FOLDER`", "log -- src", None),
            ("`log --since`", "log --since 12h", None),
            (
                "`list --landed` of 5 commits",
                &format!("list --landed {landing}~5..{landing}"),
                None,
            ),
            ("`ready --label`", "ready --label bug", None),
            ("`list --tree`", "list --tree", None),
            ("`log`", "log", None),
            ("`report`", "report", None),
            ("`check`", "check", None),
            ("completing an id", &format!("__complete -- show {}", &done[..2]), None),
        ] {
            round.board(name, clone, args, most);
        }
        round.time("`list` through `git board`", None, || Job::new(clone, "git board list").time());
    });
}
