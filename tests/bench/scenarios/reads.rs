//! Reading the board, against the cheapest thing that git does.

use super::REV_PARSE;
use crate::lab::Lab;
use crate::matrix;
use crate::measure::Job;

pub fn run(lab: &Lab) {
    matrix::run(lab, REV_PARSE, 41, |round| {
        let (clone, done) = (&round.project.clone, &round.project.done);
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
