//! The real programs, with a scripted model, a home of their own and no network but loopback.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, PoisonError};

use git_board::agent::Name;
use rstest::rstest;
use serde_json::json;

use super::mock::{Call, Model, READ};
use crate::support::{Repo, world};

/// The gate passes on the trunk. It prints `second is missing`, which its command does not contain.
const POLICY: &str = r#"
[gates.pair]
run = "test ! -f first || test -f second || { echo second is 'miss'ing; exit 1; }"

[checks.off-limits]
mode = "block"
paths = ["vault"]
"#;

/// Runs the calling test again in a network namespace of its own. Returns true in that second run.
fn is_cut_off() -> bool {
    const MARK: &str = "GIT_BOARD_TEST_CUT_OFF";
    /// The programs are heavy, and give up on an MCP server that is slow to start.
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    if std::env::var_os(MARK).is_some() {
        return true;
    }
    let _turn = ONE_AT_A_TIME.lock().unwrap_or_else(PoisonError::into_inner);
    let mut command = Command::new("unshare");
    if !rustix::process::geteuid().is_root() {
        command.arg("--map-root-user");
    }
    command.args(["--net", "sh", "-c", r#"ip link set lo up && exec "$@""#, "sh"]);
    command.arg(std::env::current_exe().unwrap());
    command.args(["--ignored", "--exact", std::thread::current().name().unwrap()]);
    let output = command.env(MARK, "1").output().unwrap();
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    assert!(stdout.contains("test result: ok. 1 passed"), "{stdout}{stderr}");
    false
}

/// Points an agent at the model, and turns off its updates and telemetry.
fn configure(name: Name, repo: &Repo, url: &str) -> Repo {
    let home = repo.cd(repo.world.root().join("home"));
    let v1 = format!("{url}/v1");
    let variables: &[(&str, &str)] = match name {
        Name::Claude => &[
            ("ANTHROPIC_BASE_URL", url),
            ("ANTHROPIC_API_KEY", "fake"),
            ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
        ],
        Name::Codex => {
            let config = format!(
                "model_provider = 'mock'\ncheck_for_update_on_startup = false\n\
                 analytics.enabled = false\nfeedback.enabled = false\n\
                 [model_providers.mock]\nname = 'mock'\nbase_url = '{v1}'\n\
                 env_key = 'MOCK_KEY'\nwire_api = 'responses'\n\
                 [features]\nplugins = false\napps = false\n\
                 daemon_auto_start = false\ndaemon_updates = false\n"
            );
            home.write(".codex/config.toml", config);
            &[("MOCK_KEY", "fake")]
        }
        Name::Gemini => {
            let settings = json!({
                "security": {"auth": {"selectedType": "gemini-api-key"}},
                "privacy": {"usageStatisticsEnabled": false},
                "general": {"enableAutoUpdate": false},
            });
            home.write(".gemini/settings.json", settings.to_string());
            &[
                ("GOOGLE_GEMINI_BASE_URL", url),
                ("GEMINI_API_KEY", "fake"),
                ("GEMINI_CLI_TRUST_WORKSPACE", "true"),
            ]
        }
        Name::Copilot => &[
            ("COPILOT_PROVIDER_BASE_URL", &v1),
            ("COPILOT_MODEL", "mock"),
            ("COPILOT_OFFLINE", "true"),
            ("COPILOT_AUTO_UPDATE", "false"),
        ],
        Name::Opencode => {
            let provider = json!({
                "npm": "@ai-sdk/openai-compatible",
                "options": {"baseURL": v1, "apiKey": "fake"},
                "models": {"mock": {}},
            });
            let settings = json!({"model": "mock/mock", "provider": {"mock": provider}});
            home.write(".config/opencode/opencode.json", settings.to_string());
            &[("OPENCODE_DISABLE_AUTOUPDATE", "1"), ("OPENCODE_DISABLE_MODELS_FETCH", "1")]
        }
    };
    variables.iter().fold(repo.clone(), |repo, (name, value)| repo.with_env(name, value))
}

fn write(name: Name, path: &Path) -> Call {
    Some(match name {
        Name::Claude => ("Write", json!({"file_path": path, "content": "a\n"})),
        Name::Codex => {
            let path = path.display();
            (
                "apply_patch",
                json!(format!("*** Begin Patch\n*** Add File: {path}\n+a\n*** End Patch")),
            )
        }
        Name::Gemini => ("write_file", json!({"file_path": path, "content": "a\n"})),
        Name::Copilot => ("create", json!({"path": path, "file_text": "a\n"})),
        Name::Opencode => ("write", json!({"filePath": path, "content": "a\n"})),
    })
}

fn note(name: Name) -> Call {
    let tool = match name {
        Name::Claude | Name::Codex => "mcp__board__note",
        Name::Gemini => "mcp_board_note",
        Name::Copilot => "board-note",
        Name::Opencode => "board_note",
    };
    Some((tool, json!({"text": "Half way"})))
}

/// The worktree that has a card's branch.
fn slot(repo: &Repo) -> PathBuf {
    repo.git("for-each-ref --format=%(worktreepath) refs/heads/board").into()
}

/// A project whose commands have the real clock, and only the agents that `.ci/run` installs.
fn project() -> Repo {
    let agents = std::env::var("AGENTS_BIN").expect("AGENTS_BIN names the agents' folder");
    let ours = Path::new(crate::support::BINARY).parent().unwrap().display();
    let world = world();
    // Codex will not keep its home inside the temporary folder.
    let temporary = world.root().join("tmp");
    std::fs::create_dir(&temporary).unwrap();
    let mut repo = world.init("repo", "").with_env("TMPDIR", temporary);
    for fixed in
        ["GIT_BOARD_TEST_NOW", "GIT_BOARD_TEST_SEED", "GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"]
    {
        repo = repo.with_env(fixed, "");
    }
    repo.with_env("PATH", format!("{ours}:{agents}:/usr/bin:/bin"))
}

#[rstest]
#[case::claude(Name::Claude, "--permission-mode acceptEdits")]
#[case::codex(Name::Codex, "--sandbox workspace-write --trust --dangerously-bypass-hook-trust")]
#[case::gemini(Name::Gemini, "--approval-mode auto_edit --model gemini-2.5-pro")]
#[case::copilot(Name::Copilot, "--allow-tool write --trust-folder")]
#[case::opencode(Name::Opencode, "--pure")]
#[ignore = "needs the coding agents, unshare and ip"]
fn it_takes_a_card_to_done(#[case] name: Name, #[case] flags: &str) {
    if !is_cut_off() {
        return;
    }
    let repo = project();
    repo.json(&format!("setup {name}"));
    repo.commit(".board.toml", POLICY);
    let id = repo.id("add 'Write the pair'");
    let seen = repo.clone();
    let model = Model::serve(move |request| match request {
        0 => write(name, &slot(&seen).join("vault")),
        1 => write(name, &slot(&seen).join("first")),
        2 => note(name),
        4 => write(name, &slot(&seen).join("second")),
        _ => None,
    });
    let repo = configure(name, &repo, &model.url);
    let has_hooks = name != Name::Opencode;
    if has_hooks {
        let refused = repo.board(&format!("work --agent {name}")).exits(1);
        assert!(refused.stderr.contains("edit files"), "{refused}");
    }

    let run = repo.board(&format!("work --land --timeout 3m --agent {name} -- {flags}"));
    let logs = repo.run("sh -c 'cat .git/board/hook-failures .git/board/main/runs/* | cut -c-600'");
    let story = format!("{run}{logs}");
    assert_eq!((run.code, repo.state(&id).as_str()), (Some(0), "done"), "{story}");
    assert_eq!(repo.git("ls-tree --name-only main first second vault"), "first\nsecond");

    let requests = model.requests.lock().unwrap();
    assert_eq!(requests.len(), 6, "{story}");
    assert!(requests[0].contains("Write the pair"), "{story}");
    assert_eq!(requests[1].contains("git board stopped this"), has_hooks, "{story}");
    let is_fed_back = [3, 4].map(|number| requests[number].contains("second is missing"));
    assert_eq!(is_fed_back, [false, true], "{story}");

    let log = repo.json(&format!("log {id} --limit 0"));
    let events = log["events"].as_array().unwrap();
    let of_kind = |kind| events.iter().filter(move |event| event["kind"] == kind);
    let noted = of_kind("note").next().unwrap_or_else(|| panic!("{story}"));
    assert_eq!(noted["actor"], of_kind("start").next().unwrap()["actor"]);
    let tokens: u64 = of_kind("run").filter_map(|run| run["input_tokens"].as_u64()).sum();
    assert_eq!(tokens, 6 * READ, "{log}");
}
