//! `setup AGENT`.

use rstest::rstest;

use crate::support::{Repo, repo};

const THEIRS: &str = "{\r\n\t\"z\": 1,\r\n\t\"hooks\": {\r\n\t\t\"SessionStart\": [\r\n\t\t\t{\r\n\t\t\t\t\"hooks\": []\r\n\t\t\t}\r\n\t\t]\r\n\t}\r\n}\r\n";

#[rstest]
#[case("claude", ".claude/settings.json", ".mcp.json")]
#[case("codex", ".codex/hooks.json", ".codex/config.toml")]
#[case("gemini", ".gemini/settings.json", ".gemini/settings.json")]
fn it_merges_repeats_and_comes_out_whole(
    repo: Repo,
    #[case] agent: &str,
    #[case] hooks: &str,
    #[case] server: &str,
) {
    repo.write(".codex/config.toml", "# Mine\nmodel = 'a'\n");
    repo.commit(hooks, THEIRS);
    let read = |path| std::fs::read_to_string(repo.path.join(path)).unwrap();
    repo.json(&format!("setup {agent}"));
    let once = read(hooks);
    assert!(once.contains(&format!("git board hook {agent}")) && read(server).contains("\"mcp\""));
    assert_eq!(repo.json(&format!("setup {agent}"))["files"][0]["changed"], false);
    assert_eq!(read(hooks), once);
    repo.json(&format!("setup {agent} --remove"));
    assert_eq!(repo.git("status --porcelain"), "");
}

#[rstest]
fn a_file_that_does_not_parse_stops_every_change(repo: Repo) {
    repo.commit(".mcp.json", "{ // mine\n}");
    assert_eq!(repo.refusal("setup claude"), "invalid_input");
    assert_eq!(repo.git("status --porcelain"), "");
}
