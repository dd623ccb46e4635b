//! Durable writes, against a commit that git does not make durable.

use super::at_every_size;
use crate::lab::Lab;

const GIT: (&str, &str) = ("`git commit --allow-empty`", "git commit -q --allow-empty -m Empty");

pub fn run(lab: &Lab) {
    let note = "git-board note 'The retry loop hides the first error'";
    at_every_size(lab, "`note`", |_| note.into(), GIT, 1.0);
    let add = "git-board add 'Report the first error' --label bug --body 'It is lost on retry.'";
    at_every_size(lab, "`add`", |_| add.into(), GIT, 1.0);
}
