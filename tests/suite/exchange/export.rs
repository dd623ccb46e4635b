//! Exports, and importing them again.

use rstest::rstest;
use serde_json::json;

use super::{bead, import, tip};
use crate::support::{Repo, repo};

/// A card that is submitted from a branch, with a recorded run.
fn submit(repo: &Repo) -> String {
    repo.git("switch -qc work");
    let id = repo.id("start --new Work");
    repo.commit("file", "work\n");
    repo.board("run -- git --version").ok();
    repo.board("done").ok();
    id
}

#[rstest]
fn an_export_imports_with_nothing_lost(repo: Repo) {
    const SHARING: &str = "[evidence]\nshare-output = true\n";
    repo.commit(".board.toml", SHARING);
    let id = submit(&repo);
    let unknown =
        json!({"kind": "vote", "card": id, "id": "a".repeat(16), "actor": "cy", "stars": 5});
    let message = format!("vote\n\n{unknown}\n{{broken\n\nBoard-Format: 1\n");
    let commit =
        repo.feed("git commit-tree refs/board/main^{tree} -p refs/board/main", message.as_bytes());
    repo.git(&format!("update-ref refs/board/main {}", commit.ok().stdout));
    // Enough for several commits, of which the run's output must be in the right one.
    let long =
        (0..20).map(|n| bead(&format!("app-{n}"), json!({"description": "x".repeat(60_000)})));
    import(&repo, &long.collect::<Vec<_>>());
    let exported = repo.board("export").ok().stdout;
    assert!(exported.contains("\"stars\":5") && exported.contains("{broken"));

    let other = repo.world.init("other", "");
    other.commit(".board.toml", SHARING);
    other.write("in", format!("\u{feff}{}", exported.replace('\n', "\r\n")));
    assert_eq!(other.json("import in")["added"], 21);
    assert!(other.board("export").ok().stdout == exported);
    assert!(other.board(&format!("output {id}")).ok().stdout.contains("git version"));
    assert_eq!(other.json("import in")["events"], 0);

    other.write("cut", exported.lines().take(3).collect::<Vec<_>>().join("\n"));
    assert!(other.board("import cut").exits(1).stderr.contains("cut short"));
}

#[rstest]
fn a_false_confirmation_is_flagged_when_it_arrives(repo: Repo) {
    let id = submit(&repo);
    let (card, trunk) = (repo.card(&id), repo.git("rev-parse main"));
    let event = json!({
        "kind": "observe", "card": id, "id": "a".repeat(16), "actor": "ana", "at": card["updated"],
        "subject": card["submission"]["id"], "state": "done", "method": "squash",
        "commit": trunk, "committed": card["updated"], "trunk": trunk,
    });
    let exported = repo.board("export").ok().stdout;
    let run = repo.feed("git-board import -", format!("{exported}{event}\n").as_bytes()).ok();
    assert!(run.stderr.contains(&id), "{run}");
    assert_eq!(repo.board("--json verify").exits(1).json()["flags"][0]["kind"], "disputed");
}

#[rstest]
fn markdown_keeps_text_as_text(repo: Repo) {
    import(
        &repo,
        &[bead("app-1", json!({"title": "<img src=x> \u{1b}[2J", "description": "```\n<script>"}))],
    );
    let before = tip(&repo);
    assert_eq!(repo.json("export --out board.md")["cards"], 1);
    let text = std::fs::read_to_string(repo.path.join("board.md")).unwrap();
    assert!(text.contains("## open (1)") && !text.contains('\u{1b}'), "{text}");
    let is_html = |event| {
        matches!(event, pulldown_cmark::Event::Html(_) | pulldown_cmark::Event::InlineHtml(_))
    };
    assert!(
        text.contains("<script>") && !pulldown_cmark::Parser::new(&text).any(is_html),
        "{text}"
    );
    assert_eq!(tip(&repo), before);
}
