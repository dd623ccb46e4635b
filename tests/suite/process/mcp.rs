//! The MCP server, on the wire and through the official Python SDK.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use rstest::rstest;
use serde_json::{Value, json};

use crate::support::{Repo, Run, repo};

const POLICY: &str = "[gates.test]\nrun = 'cat; echo Noise; test -f work.txt'\n";

struct Client {
    server: Child,
    answers: BufReader<ChildStdout>,
    meta: Value,
}

impl Client {
    fn connect(repo: &Repo, revision: &str) -> Self {
        let mut command = repo.command("git-board");
        let mut server =
            command.arg("mcp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let answers = BufReader::new(server.stdout.take().unwrap());
        let mut client = Self { server, answers, meta: json!({}) };
        if revision < "2026" {
            let info = json!({"name": "test", "version": "1"});
            let hello =
                json!({"protocolVersion": revision, "capabilities": {}, "clientInfo": info});
            assert_eq!(client.ask("initialize", hello)["protocolVersion"], revision);
            client.send(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        } else {
            client.meta = json!({
                "io.modelcontextprotocol/protocolVersion": revision,
                "io.modelcontextprotocol/clientCapabilities": {},
            });
        }
        client
    }

    fn send(&mut self, message: &Value) {
        writeln!(self.server.stdin.as_mut().unwrap(), "{message}").unwrap();
    }

    fn receive(&mut self) -> Value {
        let mut line = String::new();
        self.answers.read_line(&mut line).unwrap();
        serde_json::from_str(&line).expect("stdout carries only JSON-RPC")
    }

    fn ask(&mut self, method: &str, mut params: Value) -> Value {
        params["_meta"] = self.meta.clone();
        self.send(&json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}));
        let mut answer = self.receive();
        assert!(answer["result"].is_object(), "{answer}");
        answer["result"].take()
    }

    fn call(&mut self, tool: &str, arguments: Value) -> Value {
        let result = self.ask("tools/call", json!({"name": tool, "arguments": arguments}));
        let answer: Value =
            serde_json::from_str(result["content"][0]["text"].as_str().unwrap()).unwrap();
        assert_eq!(result["isError"] == true, answer["error"]["hint"].is_string(), "{answer}");
        answer
    }

    fn close(mut self) {
        drop(self.server.stdin.take());
        assert!(self.server.wait().unwrap().success());
    }
}

#[rstest]
fn a_card_is_worked_in_its_own_worktree(
    repo: Repo,
    #[values("2025-11-25", "2026-07-28")] revision: &str,
) {
    repo.commit(".board.toml", POLICY);
    let mut client = Client::connect(&repo, revision);
    let tools = client.ask("tools/list", json!({}))["tools"].to_string();
    assert!(tools.len() < 8000 && !tools.contains("force"), "{} bytes", tools.len());
    assert_eq!(client.call("ready", json!({}))["total"], 0);

    let id = repo.id("add 'By another process' --body Details");
    let started = client.call("start", json!({"worktree": true}));
    assert_eq!([&started["card"]["id"], &started["card"]["body"]], [&id, "Details"]);
    let cwd = started["worktree"].as_str().unwrap();
    assert_eq!(client.call("note", json!({"text": "Lost"}))["error"]["code"], "no_card_held");
    client.call("note", json!({"text": "Found", "cwd": cwd}));
    assert!(client.call("prime", json!({"cwd": cwd})).to_string().contains("By another process"));
    assert_eq!(client.call("run", json!({"cwd": cwd}))["error"]["code"], "gate_failed");
    assert_eq!(client.call("output", json!({"cwd": cwd}))["stdout"], "Noise\n");
    repo.cd(cwd).commit("work.txt", "Finished");
    assert_eq!(client.call("done", json!({"cwd": cwd}))["card"]["state"], "submitted");
    assert!(client.call("show", json!({"id": id})).to_string().contains("Found"));
    assert_eq!(client.call("list", json!({"query": "found"}))["total"], 1);
    client.close();
}

#[rstest]
fn the_server_outlives_the_refusal_of_a_claimed_card(repo: Repo) {
    repo.board("start --new Mine").ok();
    let theirs = repo.worktree("other").actor("ben").id("start --new Theirs");
    let mut client = Client::connect(&repo, "2025-06-18");
    assert_eq!(client.call("start", json!({"id": theirs}))["error"]["code"], "claimed");
    assert_eq!(client.call("list", json!({}))["total"], 2);
    client.close();
}

#[rstest]
fn nothing_is_forced_and_only_gates_run(repo: Repo) {
    repo.commit(".board.toml", POLICY);
    let (id, other) = (repo.id("start --new Work"), repo.world.init("other", ""));
    let mut client = Client::connect(&repo, "2025-11-25");
    for (tool, arguments, code) in [
        ("done", json!({"force": "Trust me"}), "usage"),
        ("step", json!({"next": true, "force": "Trust me"}), "usage"),
        ("run", json!({"command": ["touch", "ran"]}), "usage"),
        ("run", json!({"gate": "touch ran"}), "policy"),
        ("run", json!({"cwd": other.path}), "invalid_input"),
        ("add", json!({"title": "Done", "state": "done"}), "usage"),
        ("add", json!({"title": "Low", "priority": 9}), "usage"),
        ("add", json!({"title": 7}), "usage"),
        ("add", json!({}), "usage"),
    ] {
        assert_eq!(
            client.call(tool, arguments.clone())["error"]["code"],
            code,
            "{tool} {arguments}"
        );
    }
    assert!(!repo.path.join("ran").exists());
    assert_eq!(repo.state(&id), "started");
    assert_eq!(client.call("release", json!({"reason": "Later"}))["card"]["state"], "open");
    client.close();
}

#[rstest]
fn the_listed_schemas_say_only_what_an_agent_needs(repo: Repo) {
    let mut client = Client::connect(&repo, "2025-11-25");
    let tools = client.ask("tools/list", json!({}))["tools"].take();
    let tool = |name: &str| tools.as_array().unwrap().iter().find(|tool| tool["name"] == name);
    let cwd =
        json!({"type": "string", "description": "The worktree you work in, if not the server's"});
    let ready = json!({
        "name": "ready",
        "description": "List the cards that can be started, best first.",
        "inputSchema": {"type": "object", "properties": {
            "labels": {"type": "array", "items": {"type": "string"}},
            "limit": {"type": "integer", "minimum": 1, "maximum": 100},
            "cwd": cwd,
        }},
        "annotations": {"readOnlyHint": true},
    });
    assert_eq!(tool("ready"), Some(&ready));
    assert_eq!(tool("add").unwrap()["inputSchema"]["required"], json!(["title"]));
    assert_eq!(
        tool("add").unwrap()["annotations"],
        json!({"destructiveHint": false, "openWorldHint": false})
    );
    assert_eq!(tool("done").unwrap().get("annotations"), None);
    client.close();
}

#[rstest]
fn null_is_no_argument_and_a_refusal_lists_the_arguments(repo: Repo) {
    let mut client = Client::connect(&repo, "2025-11-25");
    let nulls = json!({"title": "A", "labels": null, "cwd": null, "unknown": null});
    assert_eq!(client.call("add", nulls)["card"]["title"], "A");
    for (arguments, message) in [
        (json!({"text": null}), "text is missing"),
        (json!({"text": "A", "force": true}), "there is no argument force"),
        (json!({"text": 7}), "expected a string"),
    ] {
        let error = client.call("note", arguments)["error"].take();
        assert_eq!([&error["code"], &error["hint"]], ["usage", "`note` takes text, id, cwd"]);
        assert!(error["message"].as_str().unwrap().ends_with(message), "{error}");
    }
    client.close();
}

#[rstest]
fn the_server_answers_while_a_gate_runs(repo: Repo, #[values("run", "done")] tool: &str) {
    let gate = "touch ../began; until test -f ../go; do sleep 0.05; done";
    repo.commit(".board.toml", format!("[gates.test]\nrun = '{gate}'\ntimeout = '1m'\n"));
    repo.git("switch -qc work");
    repo.id("start --new Work");
    repo.commit("work.txt", "Finished");
    let mut client = Client::connect(&repo, "2025-11-25");
    let call = json!({"name": tool});
    client.send(&json!({"jsonrpc": "2.0", "id": 7, "method": "tools/call", "params": call}));
    let has_begun = |_| {
        std::thread::sleep(std::time::Duration::from_millis(20));
        repo.world.root().join("began").exists()
    };
    assert!((0..3000).any(has_begun));
    assert_eq!(client.call("list", json!({}))["total"], 1);
    repo.write("../go", "");
    let answer = client.receive();
    assert_eq!([&answer["id"], &answer["result"]["isError"]], [&json!(7), &json!(false)]);
    client.close();
}

#[cfg(unix)]
#[rstest]
fn a_cancelled_or_signalled_gate_is_recorded_and_submits_nothing(
    repo: Repo,
    #[values(true, false)] by_signal: bool,
) {
    repo.commit(".board.toml", "[gates.test]\nrun = 'touch ../began; sleep 60'\n");
    repo.git("switch -qc work");
    let id = repo.id("start --new Work");
    repo.commit("work.txt", "Finished");
    let mut client = Client::connect(&repo, "2025-11-25");
    let call = json!({"name": "done", "_meta": {"progressToken": 1}});
    client.send(&json!({"jsonrpc": "2.0", "id": 7, "method": "tools/call", "params": call}));
    loop {
        assert_eq!(client.receive()["method"], "notifications/progress");
        if repo.world.root().join("began").exists() {
            break;
        }
    }
    if by_signal {
        repo.run(&format!("sh -c 'kill {}'", client.server.id())).ok();
        client.server.wait().unwrap();
    } else {
        let params = json!({"requestId": 7});
        client.send(
            &json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params}),
        );
        client.close();
    }
    assert_eq!(repo.json("output")["evidence"]["stopped"], "interrupt");
    assert_eq!(repo.state(&id), "started");
}

#[rstest]
fn a_request_beyond_the_limit_is_refused_and_the_next_is_answered(repo: Repo) {
    let mut client = Client::connect(&repo, "2025-11-25");
    let call = json!({"name": "add", "arguments": {"title": "A", "body": "x".repeat(4 << 20)}});
    client.send(&json!({"jsonrpc": "2.0", "id": 7, "method": "tools/call", "params": call}));
    let answer = client.receive();
    assert_eq!([&answer["id"], &answer["error"]["code"]], [7, -32600]);
    assert_eq!(client.call("ready", json!({}))["total"], 0);
    client.close();
}

#[rstest]
#[case("legacy", "2025-11-25")]
#[case("auto", "2026-07-28")]
#[ignore = "needs Python with the mcp package, as python3 or PYTHON_WITH_MCP"]
fn the_official_sdk_submits_a_card(repo: Repo, #[case] mode: &str, #[case] revision: &str) {
    repo.commit(".board.toml", POLICY);
    repo.git("switch -qc work");
    #[allow(clippy::disallowed_methods)]
    let python = std::env::var("PYTHON_WITH_MCP").unwrap_or_else(|_| "python3".into());
    let output =
        repo.command(&python).args(["-c", include_str!("client.py"), mode, revision]).output();
    let id = Run::new(&repo.world, "client.py", &output.unwrap()).ok().stdout;
    assert_eq!(repo.state(id.trim()), "submitted");
}

#[rstest]
fn codex_is_named_by_its_request_and_gets_a_worktree_that_it_may_edit(repo: Repo) {
    repo.commit(".board.toml", POLICY);
    let id = repo.id("add Work");
    let mut client = Client::connect(&repo, "2026-07-28");
    client.meta["threadId"] = "t".into();
    let started = client.call("start", json!({"worktree": true}));
    assert_eq!(started["card"]["owner"], "codex:t");
    let worktree = repo.cd(started["worktree"].as_str().unwrap());
    assert!(worktree.path.starts_with(&repo.path), "{started}");
    assert_eq!(repo.git("status --porcelain"), "");

    worktree.commit("work.txt", "a");
    client.call("done", json!({"cwd": worktree.path}));
    repo.json(&format!("land {id}"));
    repo.json("prune");
    assert!(repo.state(&id) == "done" && !worktree.path.exists());
}
