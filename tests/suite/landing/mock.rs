//! A forge on a loopback port, for the real `gh` and `glab` to talk to.

use std::io::{BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::support::Repo;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Client {
    Gh,
    Glab,
}

#[derive(Clone, Debug)]
pub struct Pull {
    pub number: u64,
    /// `open`, `closed` or `merged`.
    pub state: &'static str,
    pub branch: &'static str,
    pub base: &'static str,
    /// The last is its head.
    pub commits: Vec<String>,
    pub merge_commit: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Mood {
    #[default]
    Helpful,
    /// Closes the connection without a word.
    Silent,
    RateLimited,
    Unauthorized,
}

#[derive(Default)]
pub struct State {
    pub pulls: Vec<Pull>,
    pub mood: Mood,
    pub requests: usize,
    /// Carries out a merge that the forge has accepted.
    pub on_merge: Option<Box<dyn FnOnce() + Send>>,
}

pub struct Forge {
    client: Client,
    address: SocketAddr,
    state: Arc<Mutex<State>>,
}

/// The hour before the tests' clock begins.
const OPENED: &str = "2027-01-04T08:00:00Z";

impl Forge {
    pub fn new(client: Client) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let forge = Self { client, address: listener.local_addr().unwrap(), state: Arc::default() };
        let state = forge.state.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let _ = serve(&stream, client, &state);
            }
        });
        forge
    }

    pub fn state(&self) -> std::sync::MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// `repo`, with a client whose settings lead only here.
    pub fn connect(&self, repo: &Repo, logged_in: bool) -> Repo {
        let (address, folder) = (self.address, repo.world.root().join("client"));
        let settings = repo.cd(&folder);
        let (host, variables) = match self.client {
            Client::Gh => {
                // gh speaks plain HTTP to this name alone, and the proxy gives it a port.
                settings.write("config.yml", "version: 1\n");
                let token = if logged_in { "dummy" } else { "" };
                let variables = vec![
                    ("GH_TOKEN", token.to_owned()),
                    ("GH_TELEMETRY", "false".into()),
                    ("GH_NO_UPDATE_NOTIFIER", "1".into()),
                ];
                ("github.localhost".to_owned(), variables)
            }
            Client::Glab => {
                let token = if logged_in { "    token: dummy\n" } else { "" };
                let config = format!(
                    "check_update: false\ntelemetry: false\nhost: {address}\nhosts:\n  {address}:\n    \
                     api_protocol: http\n    api_host: {address}\n{token}"
                );
                settings.write("config.yml", config);
                repo.git("config board.forge gitlab");
                let off = ["GLAB_CHECK_UPDATE", "GLAB_SEND_TELEMETRY"];
                (address.to_string(), off.map(|name| (name, "false".to_owned())).into())
            }
        };
        #[cfg(unix)]
        std::fs::set_permissions(
            folder.join("config.yml"),
            std::os::unix::fs::PermissionsExt::from_mode(0o600),
        )
        .unwrap();
        repo.git(&format!("config board.forgeRepo {host}/team/app"));
        let mut repo = repo.with_env("GH_CONFIG_DIR", &folder).with_env("GLAB_CONFIG_DIR", &folder);
        for proxy in ["HTTP_PROXY", "HTTPS_PROXY"] {
            repo = repo.with_env(proxy, format!("http://{address}"));
        }
        variables.into_iter().fold(repo, |repo, (name, value)| repo.with_env(name, value))
    }
}

fn serve(mut stream: &TcpStream, client: Client, state: &Mutex<State>) -> std::io::Result<()> {
    let (mut reader, mut head) = (BufReader::new(stream), String::new());
    while !head.ends_with("\r\n\r\n") && reader.read_line(&mut head)? > 0 {}
    let headers = head.to_lowercase();
    let length = headers.lines().find_map(|line| line.strip_prefix("content-length: "));
    let mut body = vec![0; length.map_or(0, |length| length.parse().unwrap())];
    std::io::Read::read_exact(&mut reader, &mut body)?;

    let mut state = state.lock().unwrap();
    state.requests += 1;
    let mood = if headers.contains("dummy") { state.mood } else { Mood::Unauthorized };
    let (status, reply) = match (mood, client) {
        (Mood::Silent, _) => return Ok(()),
        (Mood::Unauthorized, _) => (401, json!({"message": "401 Unauthorized"})),
        (Mood::RateLimited, Client::Gh) => {
            let error = json!({"type": "RATE_LIMITED", "message": "API rate limit exceeded"});
            (200, json!({"errors": [error]}))
        }
        (Mood::RateLimited, Client::Glab) => (429, json!({"message": "Retry later"})),
        (Mood::Helpful, _) if head.starts_with("PUT ") => {
            merge(head.split(' ').nth(1).unwrap(), &serde_json::from_slice(&body)?, &mut state)
        }
        (Mood::Helpful, Client::Gh) => {
            let request: Value = serde_json::from_slice(&body)?;
            (200, graphql(request["query"].as_str().unwrap(), &state.pulls))
        }
        (Mood::Helpful, Client::Glab) => (200, rest(head.split(' ').nth(1).unwrap(), &state.pulls)),
    };
    let reply = reply.to_string();
    write!(
        stream,
        "HTTP/1.1 {status} Mock\r\nContent-Type: application/json\r\nConnection: close\r\n\
         Content-Length: {}\r\n\r\n{reply}",
        reply.len()
    )
}

/// Squashes the first pull request, if the request names its head.
fn merge(target: &str, request: &Value, state: &mut State) -> (u16, Value) {
    let paths = ["/repos/team/app/pulls/7/merge", "/projects/team%2Fapp/merge_requests/7/merge"];
    assert!(paths.iter().any(|path| target.ends_with(path)), "{target}");
    assert!(request["merge_method"] == "squash" || request["squash"] == true, "{request}");
    if request["sha"] != json!(state.pulls[0].commits.last()) {
        return (409, json!({"message": "Head branch was modified"}));
    }
    state.on_merge.take().unwrap()();
    (200, json!({"merged": true, "state": "merged"}))
}

fn graphql(query: &str, pulls: &[Pull]) -> Value {
    assert!(query.starts_with(r#"{repository(owner:"team",name:"app")"#), "{query}");
    let node = |pull: &Pull| {
        let commits: Vec<_> =
            pull.commits.iter().map(|id| json!({"commit": {"oid": id}})).collect();
        json!({
            "number": pull.number, "state": pull.state.to_uppercase(), "createdAt": OPENED,
            "baseRefName": pull.base, "headRefOid": pull.commits.last(),
            "mergeCommit": pull.merge_commit.as_ref().map(|id| json!({"oid": id})),
            "commits": {"nodes": commits},
        })
    };
    let (mut repository, mut errors) = (json!({}), Vec::new());
    for (at, _) in query.match_indices(":pullRequest") {
        let alias = query[..at].rsplit(['{', ' ']).next().unwrap();
        let argument = query[at..].split([':', ',', ')']).nth(2).unwrap();
        repository[alias] = match argument.parse::<u64>() {
            Ok(number) => pulls.iter().find(|pull| pull.number == number).map(node).into(),
            Err(_) => {
                let named = pulls.iter().filter(|pull| pull.branch == argument.trim_matches('"'));
                json!({"nodes": named.map(node).collect::<Vec<_>>()})
            }
        };
        if repository[alias].is_null() {
            errors.push(
                json!({"type": "NOT_FOUND", "message": "Could not resolve to a PullRequest"}),
            );
        }
    }
    let mut reply = json!({"data": {"repository": repository}});
    if !errors.is_empty() {
        reply["errors"] = errors.into();
    }
    reply
}

fn rest(target: &str, pulls: &[Pull]) -> Value {
    let tail = target.strip_prefix("/api/v4/projects/team%2Fapp/merge_requests").expect(target);
    if let Some(pull) = pulls.iter().find(|p| tail.starts_with(&format!("/{}/commits", p.number))) {
        return pull.commits.iter().rev().map(|id| json!({"id": id})).collect();
    }
    let query = tail.replace("%5B%5D", "[]");
    let is_asked = |pull: &&Pull| {
        let names = [format!("iids[]={}", pull.number), format!("source_branch={}", pull.branch)];
        query.split(['?', '&']).any(|pair| names.iter().any(|name| name == pair))
    };
    let item = |pull: &Pull| {
        json!({
            "iid": pull.number, "state": pull.state.replace("open", "opened"),
            "created_at": OPENED.replace('Z', ".000Z"), "target_branch": pull.base,
            "sha": pull.commits.last(), "merge_commit_sha": null,
            "squash_commit_sha": pull.merge_commit,
        })
    };
    pulls.iter().rev().filter(is_asked).map(item).collect()
}
