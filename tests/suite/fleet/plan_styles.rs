//! Plans as other tools and people write them: which tasks they have, in what order, and what
//! becomes of the cards when the file changes.

use git_board::model::plan::{self, PlanItem, Style};
use rstest::rstest;
use serde_json::json;
use snapbox::str;

use super::plans::plan;
use crate::spine::steps::{column, tip, titles};
use crate::support::{Repo, repo};

const SPEC_KIT: &str = "# Tasks: Lending

**Prerequisites**: plan.md

## Phase 1: Setup

- [ ] T001 Make the crate
- [ ] T002 [P] Add the linter
- [ ] T003 [P] Add the formatter

## Phase 2: User Story 1 - Borrow (Priority: P1) 🎯 MVP

### Tests

- [ ] T004 [P] [US1] Test borrowing

### Implementation

- [ ] T005 [P] [US1] Model a loan
  - [ ] Give it a due date
- [ ] T006 [P] [US1] Serve loans (depends on T005)

## Phase 3: User Story 2 - Search (Priority: P2)

- [ ] T007 [US2] Index the titles

## Phase 4: User Story 3 - Renew (Priority: P5)

- [ ] T008 [US3] Renew a loan

## Phase 5: Polish

- [ ] T009 Write the guide

## Dependencies & Execution Order

- **User Story 2 (P2)**: Can start after Setup - does not depend on US1
- **User Story 3 (P5)**: Depends on US1 (it needs loans)
- **Polish (Phase 5)**: Depends on all user stories being complete
";

const KIRO: &str = "# Implementation Plan

- [ ] 1. Store loans
- [ ] 1.1 Add the table
  - _Requirements: 2.1_
- [ ]* 1.2 Test the table
- [-] 1.3 Add the index
- [ ] 2. Serve loans
  - Answer 404 for a stranger's
  - [ ]* 2.1 Test the route
- [ ] 3. Checkpoint
";

const TASK_HEADINGS: &str = "# Lending plan

**Goal:** lend books.

### Task 1: Parser

- [ ] **Step 1: Write the README**

```markdown
```sh
lend
```
# Usage
- [ ] Not ours
```

- [ ] **Step 2: Commit**

### Task 2: Printer

**Scope**: only the terminal

- [ ] **Step 1: Print**
- [ ] **Step 2: Commit**

## Success criteria

- [ ] It prints what it parsed
";

fn items(text: &str) -> Vec<PlanItem> {
    plan::parse(text, &[]).unwrap().items
}

/// The tasks by their numbers or else their titles, with `|` between rounds.
fn rounds(items: &[PlanItem]) -> String {
    let rounds = plan::rounds(items);
    let tasks_of = |round| {
        let tasks = items.iter().zip(&rounds).filter(|(_, own)| **own == Some(round));
        let names = tasks.map(|(item, _)| item.number.as_deref().unwrap_or(&item.title));
        names.collect::<Vec<_>>().join(", ")
    };
    let last = rounds.iter().flatten().max().copied().unwrap_or(0);
    (1..=last).map(tasks_of).collect::<Vec<_>>().join(" | ")
}

#[rstest]
#[case::spec_kit(SPEC_KIT, "T001 | T002, T003 | T004, T007 | T005 | T006 | T008 | T009")]
#[case::kiro(KIRO, "1.1 | 1.2, 1.3 | 2 | 2.1, 3")]
#[case::task_headings(TASK_HEADINGS, "Task 1 | Task 2 | Success criteria")]
#[case::open_spec(
    "## 1. Store\n- [ ] 1.1 A\n- [ ] 1.2 B\n## 2. Validation\n- [ ] 2.1 C\n",
    "1.1 | 1.2 | 2.1"
)]
#[case::waves(
    "- [ ] 1. A\n  - [ ] 1.1 B\n  - [ ] 1.2 C\n- [ ] 2. D\n- [ ] 3. Check\n## Task Dependency Graph\n```json\n{\"waves\": [{\"tasks\": [\"1.1\", \"2\"]}, {\"tasks\": [\"1.2\"]}]}\n```\n",
    "1.1, 2 | 1.2 | 3"
)]
#[case::fields(
    "## Task 1: A\n## Task 2: B\n**Depends on:** none\n## Task 3: C\n- **Blocked by**: Task 1\n## Task 4: D\n",
    "Task 1, Task 2 | Task 3 | Task 4"
)]
#[case::after(
    "## Task 1: A (id: a)\n## Task 2: B\n## Task 3: C (after: a)\n",
    "Task 1 | Task 2, Task 3"
)]
#[case::a_later_task_first(
    "- [ ] T001 A\n- [ ] T002 B (depends on T004)\n- [ ] T003 C\n- [ ] T004 D\n",
    "T001 | T003 | T004 | T002"
)]
#[case::a_mere_mention("## Task 1: A\nRemove it after Task 2.\n## Task 2: B\n", "Task 1 | Task 2")]
#[case::ranges(
    "- [ ] T001 [P] A\n- [ ] T002 [P] B\n- [ ] T003 [P] C\n- [ ] T004 [P] D\n## Dependencies\n- Tests (T001-T003) before T004\n",
    "T001, T002, T003 | T004"
)]
#[case::said_to_be_parallel(
    "- [ ] T001 A\n- [ ] T002 B\n- [ ] T003 C\n## Dependencies\n- T002 and T003 can run in parallel\n- T001 and T002 cannot run in parallel\n",
    "T001 | T002, T003"
)]
#[case::mermaid(
    "## Phase 1: Story 1\n- [ ] A\n## Phase 2: Story 2\n- [ ] B\n## Dependencies\n```mermaid\ngraph TD\nX[Phase 1: One] --> Y[Phase 2: Two]\n```\n",
    "A | B"
)]
#[case::table(
    "## Phase 1: X\n- [ ] A\n## Phase 2: Y\n- [ ] B\n## Phase 3: Z\n- [ ] C\n## Dependencies\n| Phase | Depends on |\n|---|---|\n| Phase 3 | Phase 1 |\n",
    "A | B, C"
)]
#[case::rows("| ID | Task |\n|---|---|\n| T001 | A |\n| T002 | B |\n", "T001 | T002")]
#[case::bold_lines("**Task 1: A**\n\n1. Write\n\n**Task 2: B**\n", "Task 1 | Task 2")]
#[case::phases(
    "## Phase 1: X\n- **Goal**: speed\n- A\n- B\n## Phase 2: Y\nProse.\n### Success criteria\n- [ ] Fast\n",
    "A, B | Phase 2"
)]
#[case::numbered(
    "# Plan\n## Goals\n- Speed\n## Steps\n1. A\n   - how\n2. B\n## Risks\n1. Rain\n",
    "A | B"
)]
#[case::bulleted("# To do\n- A\n\t- how\n- B\n", "A, B")]
#[case::numbered_sections("# Plan\n## 1. A\n- how\n## 2. B\n", "1 | 2")]
#[case::a_section_on_files(
    "# Plan\n## 1. Goals\n- Speed\n## 2. Move the files\n## 3. Add dependencies\n",
    "2 | 3"
)]
#[case::a_list_of_files(
    "## Phase 1: X\nFiles:\n- a.rs\n## Phase 2: Y\n1. A\n2. B\n",
    "Phase 1 | A | B"
)]
#[case::a_wave_is_no_task(
    "- [ ] 1. [P] A\n- [ ] 2. [P] B\n## Order\nWave 2 is after Wave 1.\n",
    "1, 2"
)]
#[case::parallel_where_marked(
    "- [ ] T001 A\n- [ ] T002 [P] B\n- [ ] T003 [P] C\n## Order\n1. T001-T003 (parallel where marked)\n",
    "T001 | T002, T003"
)]
#[case::only_optional_subtasks("- [ ] 1. A\n- [ ]* 1.1 Test it\n- [ ] 2. B\n", "1 | 1.1, 2")]
#[case::a_number_put_in_between("- [ ] 1.1 A\n- [ ] 1.1.5 B\n- [ ] 1.2 C\n", "1.1 | 1.1.5 | 1.2")]
#[case::criteria_by_phase(
    "## Phase 1: X\n- **A**\n## Phase 2: Y\n- B\n## Success criteria\n### Phase 1 success\n- [ ] C\n### Phase 2 success\n- [ ] D\n",
    "A | B | Success criteria"
)]
#[case::needs_that_are_no_tasks(
    "## Task 1: A\n## Task 2: B\n**Dependencies:** no new crates\n## Task 3: C\nRequires: 1 GB of RAM\n",
    "Task 1 | Task 2 | Task 3"
)]
#[case::a_list_of_blockers(
    "## Task 1: A\n## Task 2: B\n**Depends on:**\n\n- Task 1\n- Task 3 (its types)\n## Task 3: C\n- Blocked by:\n  - none\n- Task 1 has the same shape\n",
    "Task 1, Task 3 | Task 2"
)]
#[case::validation_as_work(
    "## Phase 1: X\n### Input validation\n- [ ] A\n- [ ] B\n## Phase 2: Y\n- [ ] C\n",
    "A, B | C"
)]
fn tasks_come_in_the_order_that_the_author_meant(#[case] text: &str, #[case] expected: &str) {
    let plan = plan::parse(text, &[]).unwrap();
    assert_eq!(rounds(&plan.items), expected);
    assert_eq!(plan.warnings, []);
    assert_eq!(items(&format!("\u{feff}{}", text.replace('\n', " \r\n"))), plan.items);
}

#[rstest]
#[case("## Build\n- [ ] A\n  - [ ] B\n## Success criteria\n- [ ] C\n", "B, C | A")]
#[case("## Phase 1 (scope: db)\n- [ ] A\n## Phase 2\n- [ ] B\n", "A, B")]
#[case(
    "### Task 1: X\n- [ ] 1.1 A\n- [ ] 1.2 B\n- [ ] 1.3 C (after: 1.1 A)\n",
    "1.1 A, 1.2 B | 1.3 C"
)]
#[case("- [ ] 2.0 release notes\n- [ ] Tag\n", "2.0 release notes, Tag")]
fn a_checklist_has_only_the_order_that_it_states(#[case] text: &str, #[case] expected: &str) {
    let plan = plan::parse(text, &[]).unwrap();
    assert_eq!((plan.style, rounds(&plan.items).as_str()), (Style::Checklist, expected));
}

#[rstest]
#[case("- [ ] T001 A\n- [ ] T002 B (depends on T009)\n", 2, "has no T009")]
#[case("- [ ] T001 A (depends on T002)\n- [ ] T002 B (depends on T001)\n", 1, "cannot wait")]
#[case("- [ ] A\n- [ ] A\n", 2, "the same as line 1")]
#[case("# Plan\n- A\n- B\n\n1. C\n2. D\n", 2, "read as notes")]
#[case("- [ ] A\n- [ ]\n", 2, "has no text")]
#[case("> - [ ] = not done\n\n- [ ] A\n", 1, "a legend")]
#[case("## Phase 1: X\n- A\n## Phase 2 (Future): Y\n- B\n", 3, "meant for later")]
#[case("- [ ] A\n\n-[ ] B\n", 3, "not read as a task")]
#[case("- [ ] A\n## Task 2: B (scope: x)\n- [ ] C\n## Task 3: D\n", 4, "Task 3 is not read")]
#[case("- [ ] A\n## Next steps\n1. B\n", 2, "read as notes")]
#[case("## Task 1: A\n```\n## Task 2: B\n", 3, "inside a code block")]
#[case("- [ ] A\n  **Priority**: soonish\n", 1, "is not 0 to 4")]
#[case("- [ ] T001 A\n## Dependencies\n```\nT001\n └─ x\n```\n", 3, "drawing")]
fn what_cannot_be_placed_is_named_with_its_line(
    #[case] text: &str,
    #[case] line: usize,
    #[case] said: &str,
) {
    let warnings = plan::parse(text, &[]).unwrap().warnings;
    assert!(
        warnings.len() == 1 && warnings[0].0 == line && warnings[0].1.contains(said),
        "{warnings:?}"
    );
}

#[rstest]
#[case("Parser ✅", true)]
#[case("✅ Parser", true)]
#[case("Parser DONE", true)]
#[case("Parser\n**Status:** ✅", true)]
#[case("Parser\n**Status:** ✅ Complete (2027-01-02)", true)]
#[case("Parser\nStatus: done", true)]
#[case("Move the order to COMPLETED", false)]
#[case("Show a ✓ beside saved rows", false)]
#[case("Parser\n**Status:** ✅ Ready to start", false)]
#[case("Parser\n- status: completed | failed", false)]
fn a_mark_ticks_a_task_unless_it_is_a_part_of_a_sentence(#[case] task: &str, #[case] ticked: bool) {
    assert_eq!(items(&format!("## Task 1: {task}\n## Task 2: B\n"))[0].ticked, ticked);
}

#[test]
fn steps_are_a_body_and_so_is_the_rest_of_a_long_line() {
    let tasks = items(TASK_HEADINGS);
    assert!(tasks[0].body.contains("Not ours") && tasks[0].body.ends_with("Commit**"));
    assert!(tasks[1].body.starts_with("**Scope**") && tasks[1].scope.is_empty());
    let line = format!("T001 Move the loans to the new table: {}", "and then more, ".repeat(99));
    let long = items(&format!("- [ ] {line}")).remove(0);
    assert_eq!(
        (long.title.as_str(), long.body.as_str()),
        ("T001 Move the loans to the new table", line.trim())
    );
    let huge = plan::parse(&format!("## Task 1: A\n{}", "Words.\n\n".repeat(9000)), &[]).unwrap();
    assert!(huge.items[0].body.ends_with("The rest is in the plan.") && huge.warnings.len() == 1);
}

#[rstest]
fn plan_shows_the_order_and_ready_keeps_to_it(repo: Repo) {
    repo.write("plan.md", SPEC_KIT);
    repo.board("plan plan.md").says(str![[r#"
59ee06rtnt  open  P2                                   Phase 1: Setup
h5pvaphdz7  open  P2  round 1                            T001 Make the crate
9f8bsvta2t  open  P2  round 2  after T001                T002 [P] Add the linter
1fphvp25xy  open  P2  round 2  after T001                T003 [P] Add the formatter
4wg7m7g5ma  open  P1           after Phase 1           Phase 2: User Story 1 - Borrow (Priority: P1…
jt3sg1k36t  open  P1                                     Tests
kr90gpcyjb  open  P1  round 3                              T004 [P] [US1] Test borrowing
nepakp4x41  open  P1           after Tests               Implementation
212gtgha3t  open  P1  round 4                              T005 [P] [US1] Model a loan
qk6qfh6t1t  open  P1  round 5  after T005                  T006 [P] [US1] Serve loans (depends on T…
r3nhknxxgm  open  P2           after Phase 1           Phase 3: User Story 2 - Search
79ct4ynpqa  open  P2  round 3                            T007 [US2] Index the titles
9nrhx1j3s7  open  P4           after Phase 2           Phase 4: User Story 3 - Renew
x63aspe2d8  open  P4  round 6                            T008 [US3] Renew a loan
cp01jaajjh  open  P2           after Phase 3, Phase 4  Phase 5: Polish
7t6ax0a695  open  P2  round 7                            T009 Write the guide
Read as numbered tasks: 9 tasks in 7 rounds, 1 in the first.
Added 16 cards and updated 0.

"#]]);
    assert_eq!(titles(&repo, "ready"), ["T001 Make the crate"]);
    for id in ["T001", "t002", "T003"] {
        repo.board(&format!("done {id} --no-code Trivial")).ok();
    }
    assert_eq!(
        titles(&repo, "ready"),
        ["T004 [P] [US1] Test borrowing", "T007 [US2] Index the titles"]
    );
    assert_eq!(repo.card("T008")["priority"], 4);
}

#[rstest]
#[case::kiro(KIRO, "[ ] 1.1", "[x] 1.1", &["1.3 Add the index", "1.2 Test the table"])]
#[case::renumbered(KIRO, "[ ] 1.1", "[x] 1.0", &["1.3 Add the index", "1.2 Test the table"])]
#[case::with_a_remark(SPEC_KIT, "[ ] T001 Make the crate", "[X] T001 Make the crate (in #4)", &["T002 [P] Add the linter", "T003 [P] Add the formatter"])]
#[case::one_step(TASK_HEADINGS, "[ ] **Step 1", "[x] **Step 1", &["Task 1: Parser"])]
#[case::every_step(TASK_HEADINGS, "[ ] **Step", "[x] **Step", &["Success criteria"])]
#[case::a_marked_heading(TASK_HEADINGS, "Parser", "Parser ✅", &["Task 2: Printer"])]
#[case::a_marked_item("1. Dig\n2. Fill\n", "Dig", "~~Dig~~", &["Fill"])]
#[case::a_new_box("1. Dig\n2. Fill\n", "Dig", "[x] Dig", &["Fill"])]
fn a_tick_on_the_trunk_closes_its_task_and_no_other(
    repo: Repo,
    #[case] text: &str,
    #[case] from: &str,
    #[case] to: &str,
    #[case] ready: &[&str],
) {
    repo.commit("plan.md", text);
    let ids = plan(&repo, text);
    let at_first = titles(&repo, "ready");
    let before = tip(&repo);
    assert_eq!((plan(&repo, text), tip(&repo)), (ids.clone(), before));
    let ticked = text.replace(from, to);
    repo.commit("plan.md", &ticked);
    assert_eq!(titles(&repo, "ready"), ready);
    assert_eq!(plan(&repo, &ticked), ids);
    repo.commit("plan.md", text);
    assert_eq!((plan(&repo, text), titles(&repo, "ready")), (ids, at_first));
}

#[rstest]
fn a_dry_run_shows_what_is_ticked(repo: Repo) {
    repo.commit("plan.md", "- [x] Dig\n- [ ] Fill\n");
    let shown = repo.board("plan --dry-run plan.md").ok().stdout;
    assert!(shown.contains("Dig  (ticked)\n") && shown.contains("Fill\n"), "{shown}");
    assert!(shown.contains("Ticked: 1 task."), "{shown}");
}

#[rstest]
fn a_new_task_does_not_inherit_the_card_of_its_number(repo: Repo) {
    let old = plan(&repo, "- [ ] T001 Add the table\n- [ ] T002 Serve it\n");
    repo.board("done T001 --no-code Finished").ok();
    let new = plan(
        &repo,
        "- [ ] T001 Choose a database\n- [ ] T002 Add the table\n- [ ] T003 Serve it\n",
    );
    assert_eq!(new[1..], old);
    assert_eq!((repo.state(&new[0]).as_str(), repo.id("show T003")), ("open", old[1].clone()));
}

#[rstest]
fn steps_that_have_cards_keep_them(repo: Repo) {
    // The setting makes this a checklist, so its cards are those that version 0.1.0 made of any plan.
    let text = "## Task 1: A\n- [ ] Write\n- [ ] Commit\n## Task 2: B\n- [ ] Print\n- [ ] Commit\n";
    let ids = plan(&repo, &text.replace("1: A", "1: A (label: x)"));
    assert_eq!(plan(&repo, text), ids);
    assert_eq!(repo.json("plan plan.md")["removed"], json!([]));
    repo.commit("plan.md", text.replacen("[ ] Commit", "[x] Commit", 1));
    assert_eq!(titles(&repo, "ready"), ["Write"]);
}

#[rstest]
fn a_plan_may_be_saved_as_utf_16(repo: Repo) {
    let ids = plan(&repo, KIRO);
    let units = "\u{feff}".encode_utf16().chain(KIRO.encode_utf16());
    repo.write("plan.md", units.flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    assert_eq!(column(&repo.json("plan plan.md")["cards"], "id"), ids);
}
