//! Acceptance criteria, which only evidence ticks.

use rstest::rstest;
use serde_json::{Value, json};
use snapbox::str;

use super::steps::*;
use crate::support::{Repo, repo};

fn met(repo: &Repo) -> Value {
    repo.json("report")["criteria"].as_array().unwrap().iter().map(|c| c["met"].clone()).collect()
}

#[rstest]
fn a_test_ticks_its_criterion_only_by_passing(repo: Repo) {
    repo.write(".gitignore", "out.xml");
    adopt(&repo, REPORTING);
    let id = begin(&repo, "fix");
    let criteria = "--criterion 'Logs in [test: login]' --criterion '[x] Looks right'";
    repo.board(&format!("edit {id} {criteria}")).ok();
    for other in [("relogin", ""), ("login", "<skipped/>")] {
        repo.commit("results", junit(&[("a", ""), other]));
        assert_eq!(repo.refusal("done"), "criterion_unmet");
        assert_eq!(met(&repo), json!([false, null]));
    }
    repo.commit("results", junit(&[("login[en]", ""), ("login[fr]", "")]));
    repo.board("done").ok();
    assert_eq!(met(&repo), json!([true, null]));
}

#[rstest]
fn a_tie_makes_a_gate_apply_and_a_missing_gate_ticks_nothing(repo: Repo) {
    adopt(&repo, &format!("{GATE}paths = ['src']\n"));
    let id = submit(&repo, "fix");
    repo.board(&format!("edit {id} --criterion 'Works [gate: test]'")).ok();
    assert_eq!(verdict(&repo, &id), "PASS-pending-gate");
    repo.board("done").ok();
    assert_eq!((runs(&repo), met(&repo)), (1, json!([true])));
    repo.board(&format!("edit {id} --criterion 'Fast [gate: touch ran]'")).ok();
    assert_eq!(verdict(&repo, &id), "PASS-pending-gate");
    assert_eq!(repo.refusal(&format!("land {id}")), "criterion_unmet");
    assert!(!repo.path.join("ran").exists());
}

// The report breaks up mentions with a zero-width space.
#[allow(clippy::invisible_characters)]
#[rstest]
fn the_report_and_the_review_show_a_criterion_that_was_removed(repo: Repo) {
    adopt(&repo, REPORTING);
    let criteria = "--criterion 'Logs in [test: login]' --criterion 'Is fast [test: speed]'";
    let id = repo.id(&format!("add 'Fix <b>login</b>' --body 'Ask @ben; fixes #1' {criteria}"));
    repo.git("switch -qc fix");
    repo.board(&format!("start {id}")).ok();
    repo.commit("results", junit(&[("login", ""), ("speed", "<skipped/>")]));
    repo.board(&format!("edit {id} --remove-criterion 'Is fast [test: speed]'")).ok();
    repo.board("done").ok();
    repo.actor("ben").board(&format!("review {id} --pass 'Good enough'")).says(str![[r#"
Passed 87t6eb7c7g Fix <b>login</b> at ba222c7
The work changes what its gates run: results
After the start, ana changed criteria: -Is fast [test: speed]

"#]]);
    repo.board(&format!("report {id}")).says(str![[r#"
## Fix \<b\>login\</b\>

Card `87t6eb7c7g` is submitted by ana: 1 commit at ba222c7.

### Goal

```text
Ask @ben; fixes #1
```

### Criteria

- [x] Logs in \[​test: login\]

### Change

On fix: `git diff 13a9841..ba222c7`

```text
 results | 1 +
 1 file changed, 1 insertion(+)
```

### Evidence

| Run | Result | Detail | Tree |
|---|---|---|---|
| test | passed | exit 0, 1 passed, 1 skipped | 4738a4c |

### Take note

- The work changes what its gates run: results
- After the start, ana changed criteria: -Is fast \[​test: speed\]

### Review

- ben passed ba222c7 in review: Good enough

### Overrides

None.

"#]]);
}
