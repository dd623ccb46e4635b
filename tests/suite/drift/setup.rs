//! `setup AGENT`.

use rstest::rstest;
use serde_json::{Value, json};

use crate::support::{Repo, repo};

const THEIRS: &str = "{\r\n\t\"z\": 1,\r\n\t\"hooks\": {\r\n\t\t\"SessionStart\": [\r\n\t\t\t{\r\n\t\t\t\t\"hooks\": []\r\n\t\t\t}\r\n\t\t]\r\n\t}\r\n}\r\n";

#[rstest]
#[case("claude", ".claude/settings.json", ".mcp.json")]
#[case("codex", ".codex/hooks.json", ".codex/config.toml")]
#[case("gemini", ".gemini/settings.json", ".gemini/settings.json")]
#[case("copilot", ".github/hooks/git-board.json", ".github/mcp.json")]
fn it_merges_repeats_and_comes_out_whole(
    repo: Repo,
    #[case] agent: &str,
    #[case] hooks: &str,
    #[case] server: &str,
) {
    repo.write(".codex/config.toml", "# Mine\nmodel = 'a'\n");
    repo.commit(hooks, THEIRS.replace("\"z\"", "\"version\""));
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
#[case("{\"a\":[1,2]}")]
#[case("\u{feff}{ \"mcpServers\": { \"mine\": { \"args\": [\"-y\", \"b\"] } } }\n")]
#[case("// Top\n{\n    \"a\": 1.50, // One\n    \"b\": \"\\u00e9\" // Two\n}\n")]
#[case("{\n  // Nothing yet\n}\n")]
#[case("{\n  \"hooks\": { /* None */ },\n  \"mcpServers\": {\n    \"a\": {},\n  },\n}")]
#[case("{\r\n\t\"hooks\": {\"AfterTool\": [{\"hooks\": [{\"command\": \"a\"}]}]}\n}\n\n")]
fn json_keeps_every_byte(repo: Repo, #[case] text: &str) {
    repo.commit(".gemini/settings.json", text);
    let read = || std::fs::read_to_string(repo.path.join(".gemini/settings.json")).unwrap();
    repo.json("setup gemini");
    let added = read();
    let mut rest = added.chars();
    assert!(text.chars().all(|old| rest.any(|new| new == old)), "{added}");
    let json = added.trim_start_matches('\u{feff}');
    let settings: Value = jsonc_parser::parse_to_serde_value(json, &Default::default()).unwrap();
    assert_eq!(settings["mcpServers"]["board"]["trust"], true);
    repo.json("setup gemini --remove");
    assert_eq!(read(), text);
}

#[rstest]
#[case("claude")]
#[case("codex")]
#[case("gemini")]
#[case("copilot")]
#[case("opencode")]
fn the_files_that_it_made_go_again(repo: Repo, #[case] agent: &str) {
    repo.json(&format!("setup {agent}"));
    assert_ne!(repo.git("status --porcelain"), "");
    repo.json(&format!("setup {agent} --remove"));
    assert_eq!(repo.git("clean -nd"), "");
}

#[rstest]
fn what_the_first_version_wrote_is_upgraded_or_removed(
    repo: Repo,
    #[values(false, true)] upgrades: bool,
) {
    let handler = json!({"type": "command", "command": "git board hook codex", "timeout": 10});
    repo.write(".codex/hooks.json", json!({"hooks": {"Stop": [{"hooks": [handler]}]}}).to_string());
    repo.write(".codex/config.toml", "[mcp_servers.board]\ncommand='git'\nargs=['board','mcp']\n");
    if upgrades {
        repo.json("setup codex");
        let read = |path| std::fs::read_to_string(repo.path.join(path)).unwrap();
        let hooks = read(".codex/hooks.json");
        assert_eq!(hooks.matches("git board hook codex").count(), 5);
        assert_eq!(hooks.matches("|| true").count(), 5);
        assert!(read(".codex/config.toml").contains("default_tools_approval_mode"));
    }
    repo.json("setup codex --remove");
    assert_eq!(repo.git("clean -nd"), "");
}

#[cfg(unix)]
#[rstest]
fn a_hook_passes_for_somebody_who_lacks_the_program(repo: Repo) {
    repo.json("setup claude");
    let settings = repo.run("cat .claude/settings.json").json();
    let command = settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"].as_str().unwrap();
    let run = repo.with_env("PATH", "/nowhere").run(&format!("/bin/sh -c '{command}'")).ok();
    assert_eq!(run.stdout, "");
}

#[rstest]
fn the_users_own_settings_get_the_hooks_alone(repo: Repo) {
    let file = repo.world.root().join("home/.gemini/settings.json");
    let repo = repo.with_env("GEMINI_CLI_HOME", repo.world.root().join("home"));
    repo.json("setup gemini --user");
    let text = std::fs::read_to_string(&file).unwrap();
    assert!(text.contains("git board hook gemini") && !text.contains("mcpServers"), "{text}");
    assert_eq!(repo.git("status --porcelain"), "");
    repo.json("setup gemini --user --remove");
    assert!(!file.exists());
}

#[rstest]
fn a_file_that_does_not_parse_stops_every_change(repo: Repo) {
    repo.commit(".mcp.json", "{ \"a\": }");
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
