//! Which of beads' records are work, and whether its file is current.

use rstest::rstest;
use serde_json::{Value, json};

use super::{assert_has, bead, import, lines, ready_keys, utf16};
use crate::support::{Repo, repo};

fn linked(id: &str, links: &[(&str, &str)]) -> Value {
    let link = |(kind, id): &(&str, &str)| json!({"type": kind, "depends_on_id": id});
    bead(id, json!({"dependencies": links.iter().map(link).collect::<Vec<_>>()}))
}

#[rstest]
fn what_is_not_work_is_held(repo: Repo) {
    let types = ["gate", "molecule", "merge-request", "message", "agent", "role", "rig", "event"];
    let mut records: Vec<_> = types.map(|kind| bead(kind, json!({"issue_type": kind}))).into();
    records.extend([
        bead("status", json!({"status": "pinned"})),
        bead("flag", json!({"pinned": true, "status": "hooked"})),
        bead("template", json!({"is_template": true})),
        bead("label", json!({"labels": ["gt:message"]})),
        bead("passed", json!({"issue_type": "gate", "status": "closed"})),
        bead("work", json!({"pinned": false, "issue_type": "bug", "labels": ["agent"]})),
    ]);
    assert_eq!(import(&repo, &records)["added"], records.len());
    assert_eq!(ready_keys(&repo), ["work"]);
    let reason = "not work, but of the type gate in beads";
    assert_has(&repo.card("gate"), json!({"state": "held", "reason": reason}));
    assert_eq!(repo.state("passed"), "closed");
    assert_eq!(import(&repo, &records)["events"], 0);
}

#[rstest]
fn a_gate_blocks_until_it_is_closed_and_a_pinned_item_never(repo: Repo) {
    let mut pinned = linked("pinned", &[("parent-child", "epic")]);
    pinned["status"] = "pinned".into();
    let mut records = [
        bead("gate", json!({"issue_type": "gate"})),
        linked("gated", &[("blocks", "gate")]),
        linked("free", &[("blocks", "pinned")]),
        bead("epic", json!({})),
        pinned,
    ];
    import(&repo, &records);
    assert_eq!(ready_keys(&repo), ["epic", "free"]);
    records[0]["status"] = "closed".into();
    import(&repo, &records);
    assert_eq!(ready_keys(&repo), ["epic", "free", "gated"]);
}

#[rstest]
fn what_runs_only_after_a_failure_is_held_with_its_parts(repo: Repo) {
    import(
        &repo,
        &[
            bead("deploy", json!({"status": "closed", "close_reason": "shipped"})),
            linked("undo", &[("conditional-blocks", "deploy")]),
            linked("step", &[("parent-child", "undo")]),
        ],
    );
    for key in ["undo", "step"] {
        assert_has(
            &repo.card(key),
            json!({"state": "held", "reason": "to run only if deploy fails in beads"}),
        );
    }
}

#[rstest]
fn parts_wait_for_what_their_parents_wait_for(repo: Repo) {
    let mut records = [
        bead("first", json!({})),
        linked("epic", &[("blocks", "first"), ("blocks", "other")]),
        linked("story", &[("parent-child", "epic")]),
        linked("step", &[("parent-child", "story")]),
        linked("other", &[("parent-child", "epic")]),
        bead("later", json!({"defer_until": "2999-01-01T00:00:00Z"})),
        linked("then", &[("parent-child", "later")]),
        linked("hen", &[("parent-child", "egg")]),
        linked("egg", &[("parent-child", "hen")]),
    ];
    import(&repo, &records);
    assert_eq!(ready_keys(&repo), ["first"]);
    records[0]["status"] = "closed".into();
    import(&repo, &records);
    assert_eq!(ready_keys(&repo), ["other", "step"]);
}

#[rstest]
fn a_blocker_that_gets_no_card_does_not_make_a_card_ready(repo: Repo) {
    let blocked = |id, blocker| {
        let mut record = linked(id, &[("blocks", blocker)]);
        record["status"] = "blocked".into();
        record
    };
    let mut records = [
        bead("wisp", json!({"ephemeral": true})),
        linked("behind", &[("blocks", "wisp")]),
        bead("gone", json!({"status": "tombstone"})),
        blocked("stuck", "gone"),
        blocked("next", "behind"),
    ];
    import(&repo, &records);
    assert_eq!(["behind", "stuck", "next"].map(|key| repo.state(key)), ["held", "held", "open"]);
    records[0]["status"] = "closed".into();
    import(&repo, &records);
    assert_eq!(ready_keys(&repo), ["behind"]);
}

#[rstest]
fn too_many_inherited_blockers_are_refused(repo: Repo) {
    let keys: Vec<_> = (0..2000).map(|n| format!("app-{n}")).collect();
    let mut records: Vec<_> = keys.iter().map(|key| bead(key, json!({}))).collect();
    records.push(linked("epic", &keys.iter().map(|key| ("blocks", &**key)).collect::<Vec<_>>()));
    records.push(linked("part", &[("parent-child", "epic")]));
    repo.write("in", lines(&records));
    assert!(repo.board("import in").exits(1).stderr.contains("line 2002 takes too many blockers"));
}

#[rstest]
#[case::clone(".beads/metadata.json", r#"{"database":"dolt","backend":"dolt"}"#, true)]
#[case::database(".beads/embeddeddolt/app/x", "", true)]
#[case::unreadable(".beads/metadata.json", "<<<<<<< HEAD", true)]
#[case::sqlite(".beads/metadata.json", r#"{"database":"beads.db"}"#, false)]
#[case::elsewhere("dolt/x", "", false)]
fn a_copy_of_a_database_may_be_stale(
    repo: Repo,
    #[case] file: &str,
    #[case] text: &str,
    #[case] is_stale: bool,
) {
    let records = lines(&[bead("app-1", json!({}))]);
    repo.write(file, text);
    repo.write(".beads/issues.jsonl", &records);
    for args in [". --dry-run", ".beads", ".beads/issues.jsonl --json"] {
        let said = repo.board(&format!("import {args}")).ok().stderr;
        assert_eq!(said.contains("`bd export | git board import -`"), is_stale, "{args}: {said}");
    }
    assert_eq!(repo.state("app-1"), "open");
    assert_eq!(repo.feed("git-board import -", &utf16(&records)).ok().stderr, "");
}

#[rstest]
fn a_project_without_the_file_is_told_how_to_export(repo: Repo) {
    repo.write(".beads/config.yaml", "");
    for path in [".", ".beads"] {
        assert!(repo.board(&format!("import {path}")).exits(1).stderr.contains("bd export"));
    }
}
