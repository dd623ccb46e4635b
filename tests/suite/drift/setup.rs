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

#[cfg(unix)]
#[rstest]
#[case(".claude", "../outside")]
#[case(".mcp.json", "../outside/missing.json")]
#[case(".mcp.json", ".git/missing.json")]
fn a_link_out_of_the_work_tree_is_refused(repo: Repo, #[case] link: &str, #[case] target: &str) {
    repo.write("../outside/settings.json", "{}");
    std::os::unix::fs::symlink(target, repo.path.join(link)).unwrap();
    let run = repo.board("setup claude").exits(1);
    assert!(run.stderr.contains(target.trim_start_matches("..")), "{run}");
    assert_eq!(repo.run("grep -r '' ../outside").stdout, "../outside/settings.json:{}\n");
    assert_eq!(repo.git("status --porcelain"), format!("?? {link}"));
}

#[cfg(unix)]
#[rstest]
fn a_link_within_the_work_tree_stays_a_link(repo: Repo) {
    std::os::unix::fs::symlink("conf/mcp.json", repo.path.join(".mcp.json")).unwrap();
    let read = || std::fs::read_to_string(repo.path.join("conf/mcp.json")).unwrap();
    repo.json("setup claude");
    assert!(read().contains("mcpServers"));
    repo.json("setup claude --remove");
    assert!(read() == "{}\n" && repo.path.join(".mcp.json").is_symlink());
}

#[rstest]
#[case(
    "claude",
    ".mcp.json",
    r#"{"mcpServers": {"board": {"command": "git", "args": ["board", "mcp"], "env": {}}}}"#
)]
#[case(
    "codex",
    ".codex/config.toml",
    "[mcp_servers.board]\ncommand = 'git'\nargs = ['board', 'mcp']\nenv.A = 'b'\n"
)]
#[case(
    "codex",
    ".codex/hooks.json",
    r#"{"hooks": {"Stop": [{"hooks": [{"command": "git board hook codex"}]}]}}"#
)]
fn an_entry_that_the_user_wrote_stays(
    repo: Repo,
    #[case] agent: &str,
    #[case] path: &str,
    #[case] text: &str,
) {
    repo.commit(path, text);
    let run = repo.board(&format!("setup {agent} --remove")).ok();
    assert!(run.stdout.contains(&format!("Left an entry in {path}")), "{run}");
    assert_eq!(repo.git("status --porcelain"), "");
}

#[rstest]
#[case("# Only a comment\n")]
#[case("mcp_servers = { other = { command = 'a' } }\n")]
#[case(
    "[mcp_servers.other] # Mine\ncommand = 'a'\n\n[tui]\nnote = \"\"\"\n[mcp_servers.board]\n\"\"\"\n"
)]
fn any_toml_takes_the_server_and_gives_it_back(repo: Repo, #[case] text: &str) {
    repo.commit(".codex/config.toml", text);
    let read = || std::fs::read_to_string(repo.path.join(".codex/config.toml")).unwrap();
    repo.json("setup codex");
    assert_eq!(
        read().parse::<toml::Table>().unwrap()["mcp_servers"]["board"]["command"].as_str(),
        Some("git")
    );
    repo.json("setup codex --remove");
    assert_eq!(read(), text);
}
