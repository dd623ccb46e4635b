//! From `start` to a confirmed card.

use rstest::rstest;
use snapbox::str;

use crate::support::{Repo, repo};

#[rstest]
fn the_merge_confirms_a_card_with_no_configuration(repo: Repo) {
    repo.board("start --new 'Fix login'").ok();
    repo.git("switch -c fix");
    repo.commit("login.py", "fixed\n");
    repo.board("done").says(str![[r#"
Submitted psa993qfy7 Fix login: 1 commit at 7c4ec45
It will be done when it lands on main.

"#]]);
    repo.git("switch main");
    repo.run("git merge -q fix").says(str![[r#"
! Confirmed psa993qfy7 Fix login: landed as 7c4ec45, by ancestry

"#]]);
}
