//! A log that another tool scrubbed is never pushed back unasked.

use rstest::{fixture, rstest};

use super::{keeps, reaches, sync};
use crate::spine::steps::{tip, titles};
use crate::support::{Repo, Team, team};

const SECRET: &str = "Zq8vTr41";

#[fixture]
fn leaked(team: Team) -> Team {
    team.ana.board("add First").ok();
    team.ana.board(&format!("add 'Use {SECRET}'")).ok();
    team.ana.board("add Last").ok();
    sync(&[&team.ana, &team.ben]);
    team
}

/// Rewrites a repository's boards as `git filter-repo` does. The lengths must be equal.
fn replace(repo: &Repo, old: &str, new: &str) {
    let stream = repo.run("git fast-export --glob=refs/board*").ok().stdout.replace(old, new);
    repo.feed("git fast-import --quiet --force", stream.as_bytes()).ok();
}

fn replace_text(repo: &Repo) {
    replace(repo, SECRET, "XXXXXXXX");
}

fn drop_commit(repo: &Repo) {
    let message = repo.git("log -1 --format=%B refs/board/main");
    let copy = "git commit-tree -p refs/board/main~2 refs/board/main^{tree}";
    let copy = repo.feed(copy, message.as_bytes()).ok().stdout;
    repo.git(&format!("update-ref refs/board/main {copy}"));
}

fn assert_nothing_is_pushed(team: &Team, clone: &Repo) {
    let before = tip(&team.remote);
    let started = clone.board("--json start --new New").ok();
    assert!(
        started.json()["provisional"] == true && started.stderr.contains("--keep"),
        "{started}"
    );
    clone.board("git-hook publish");
    assert_eq!([clone.refusal("sync"), clone.refusal("redact First")], ["epoch", "epoch"]);
    assert_eq!(tip(&team.remote), before);
}

#[rstest]
#[case::text(replace_text, &["First", "Use XXXXXXXX", "Last", "New"])]
#[case::commit(drop_commit, &["First", "Last", "New"])]
fn a_scrubbed_remote_is_followed_when_asked(
    leaked: Team,
    #[case] scrub: fn(&Repo),
    #[case] expected: &[&str],
) {
    let Team { ana, ben, remote } = &leaked;
    scrub(remote);
    assert_nothing_is_pushed(&leaked, ana);
    let followed = ana.board("sync --keep remote").ok();
    assert_eq!(followed.stderr.contains("Left out 1 event"), expected.len() == 3, "{followed}");
    assert_eq!(ben.refusal("sync"), "epoch");
    ben.board("sync --keep remote").ok();
    for repo in [ana, ben, remote] {
        let mut cards = titles(repo, "list");
        cards.sort_by_key(|title| expected.iter().position(|it| it == title));
        assert_eq!(cards, expected);
        assert!(!keeps(repo, SECRET), "{}", repo.path.display());
    }
}

#[rstest]
fn the_scrubbed_word_goes_from_unpublished_events_and_output_too(leaked: Team) {
    let Team { ben, remote, .. } = &leaked;
    ben.board(&format!("add 'Not {SECRET}'")).ok();
    ben.write("../key", SECRET);
    ben.board("run -- cat ../key").ok();
    replace_text(remote);
    ben.board("sync --keep remote").ok();
    assert_eq!(titles(remote, "list")[3], "Not [redacted]");
    assert!(!keeps(ben, SECRET));
}

#[rstest]
fn a_scrubbed_address_does_not_come_back(leaked: Team) {
    replace(&leaked.remote, "ana@example.com", "xxx@example.com");
    assert_nothing_is_pushed(&leaked, &leaked.ana);
}

#[rstest]
fn nor_does_the_text_of_an_imported_card(team: Team) {
    let bead = format!(r#"{{"id":"a-1","title":"Use {SECRET}"}}"#);
    team.ana.board("add First").ok();
    team.ana.feed("git-board import -", bead.as_bytes()).ok();
    sync(&[&team.ana]);
    replace_text(&team.remote);
    assert_nothing_is_pushed(&team, &team.ana);
}

#[rstest]
fn a_scrub_in_the_clone_is_not_undone_and_can_be_published(leaked: Team) {
    let Team { ana, ben, remote } = &leaked;
    replace_text(ana);
    ben.board(&format!("add 'Not {SECRET}'")).ok();
    sync(&[ben]);
    assert_nothing_is_pushed(&leaked, ana);
    assert!(!titles(ana, "list").concat().contains(SECRET));
    ana.board("sync --keep local").ok();
    assert!(!reaches(remote, SECRET) && titles(remote, "list").contains(&"Not [redacted]".into()));
}

#[rstest]
fn a_rewrite_that_nobody_wanted_can_be_overwritten(leaked: Team) {
    let Team { ana, ben, remote } = &leaked;
    replace(remote, "First", "Worst");
    ana.board("sync --keep local").ok();
    sync(&[ben]);
    assert_eq!([tip(remote), tip(ben)], [tip(ana), tip(ana)]);
    assert_eq!(titles(remote, "list")[0], "First");
}

#[rstest]
fn the_words_of_an_unwanted_rewrite_are_no_secrets(leaked: Team) {
    let Team { ana, remote, .. } = &leaked;
    replace(remote, "First", "Worst");
    let cy = remote.clone_as("cy", "");
    sync(&[&cy]);
    cy.board("add 'Worst case'").ok();
    sync(&[&cy]);
    let kept = ana.json("sync --keep local");
    assert!(kept["kept"] == "local" && kept["restored"] == false && kept["redacted"].is_null());
    assert_eq!(titles(remote, "list")[3], "Worst case");
}

#[rstest]
fn a_renumbered_commit_id_is_no_secret(leaked: Team) {
    let Team { ana, remote, .. } = &leaked;
    ana.board("add 'Fixed in 1a2b3c4'").ok();
    sync(&[ana]);
    ana.board("add 'Broken since 1a2b3c4'").ok();
    replace(remote, "in 1a2b3c4", "in 9f8e7d6");
    let kept = ana.json("sync --keep remote");
    assert!(kept["kept"] == "remote" && kept["restored"] == false && kept["redacted"].is_null());
    assert_eq!(titles(remote, "list")[4], "Broken since 1a2b3c4");
}

#[rstest]
fn a_scrub_in_the_clone_reaches_its_output_and_index(leaked: Team) {
    let ana = &leaked.ana;
    ana.write("../key", SECRET);
    ana.board("run -- cat ../key").ok();
    sync(&[ana]);
    replace_text(ana);
    ana.board("sync --keep local").ok();
    // The tool's own reflog entries and leftovers are the user's to remove.
    ana.git("reflog expire --expire=all --all");
    assert!(!keeps(ana, SECRET));
}
