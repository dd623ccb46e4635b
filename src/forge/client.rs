//! Calling a forge's API through the user's `gh` or `glab`, within its rate limits.

use std::collections::BTreeMap;
use std::process::{Command, Stdio};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::reply::{Reply, silent};
use crate::env;
use crate::error::{Code, Error, Result};
use crate::git::{self, Repo};

const TIMEOUT: Duration = Duration::from_secs(120);
/// How often one request is sent to a forge that answers "later".
const MOST_TRIES: u32 = 4;
/// Seconds to leave a forge alone that has limited us without saying for how long.
const USUAL_WAIT: u64 = 60;
/// Without this flag, gh 2.102 prints no log that has colours. Older ones refuse the flag.
const ALLOW_COLOURS: &str = "--allow-escape-sequences";

/// What this process must wait for, by host. A runner makes a new client for each round.
static PACE: Mutex<BTreeMap<Option<String>, Pace>> = Mutex::new(BTreeMap::new());

#[derive(Clone, Copy, Default)]
struct Pace {
    limited_until: Option<Instant>,
    limits_in_a_row: u32,
    last_write: Option<Instant>,
}

#[derive(Clone, Debug)]
pub struct Request {
    path: String,
    /// None for a read, and for GraphQL.
    method: Option<&'static str>,
    fields: Vec<String>,
    is_write: bool,
    is_log: bool,
}

impl Request {
    pub fn get(path: impl Into<String>) -> Self {
        Self { path: path.into(), method: None, fields: Vec::new(), is_write: false, is_log: false }
    }

    /// A read of plain text that a program printed.
    pub fn log(path: impl Into<String>) -> Self {
        Self { is_log: true, ..Self::get(path) }
    }

    pub fn write(method: &'static str, path: impl Into<String>) -> Self {
        Self { method: Some(method), is_write: true, ..Self::get(path) }
    }

    pub fn graphql(query: &str) -> Self {
        let is_write = query.starts_with("mutation");
        Self { is_write, ..Self::get("graphql") }.text("query", query)
    }

    #[must_use]
    pub fn text(mut self, name: &str, value: &str) -> Self {
        self.fields.extend(["-f".into(), format!("{name}={value}")]);
        self
    }

    /// A number or a boolean. Users' text must not go here, since `@FILE` would send a file.
    #[must_use]
    pub fn typed(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.fields.extend(["-F".into(), format!("{name}={}", value.into())]);
        self
    }
}

/// A repository on GitHub or GitLab.
pub struct Client {
    pub is_gitlab: bool,
    /// None lets `gh` choose.
    pub host: Option<String>,
    pub path: String,
    /// The longest wait for a rate limit, in seconds. A longer one is "cannot tell".
    patience: u64,
}

/// The host and the path of the repository that a remote stands for, if its settings name them.
pub fn address_of(repo: &Repo, remote: &str) -> Option<(String, String)> {
    configured(repo, &format!("remote.{remote}.forgeRepo")).or_else(|| repo.forge_address(remote))
}

fn configured(repo: &Repo, key: &str) -> Option<(String, String)> {
    repo.config(key)?.split_once('/').map(|(host, path)| (host.to_owned(), path.to_owned()))
}

impl Client {
    /// The repository that has the trunk, which is on `remote`.
    pub fn of(repo: &Repo, remote: Option<&str>) -> Result<Self> {
        let address = configured(repo, "board.forgeRepo").or_else(|| address_of(repo, remote?));
        let (host, path) = address.ok_or_else(|| {
            silent("the remote's URL names no forge")
                .hint("git config board.forgeRepo HOST/OWNER/NAME")
        })?;
        let kind = repo.config("board.forge").unwrap_or_else(|| host.clone());
        let is_gitlab = kind.to_lowercase().contains("gitlab");
        Ok(Self { is_gitlab, ..Self::github(Some(&host), &path) })
    }

    /// `path` is `OWNER/NAME`.
    pub fn github(host: Option<&str>, path: &str) -> Self {
        Self { is_gitlab: false, host: host.map(str::to_owned), path: path.into(), patience: 30 }
    }

    /// Waits out any rate limit of up to an hour, for a long job that somebody has asked for.
    #[must_use]
    pub fn patient(self) -> Self {
        Self { patience: 3700, ..self }
    }

    fn program(&self) -> &'static str {
        if self.is_gitlab { "glab" } else { "gh" }
    }

    /// "Cannot tell", for a reply that is not what was asked for.
    pub fn no_answer(&self, reply: &Reply) -> Error {
        let program = self.program();
        silent(format!("{program} gave no answer: {}", reply.words()))
            .hint(format!("{program} auth status"))
    }

    /// The JSON at `path`. Any other reply is "cannot tell".
    pub fn get(&self, path: &str) -> Result<Value> {
        let reply = self.call(Request::get(path))?;
        if reply.is_success() && !reply.json.is_null() {
            return Ok(reply.json);
        }
        Err(self.no_answer(&reply))
    }

    /// GraphQL can fail in part, so the reply may have both `data` and `errors`.
    pub fn graphql(&self, query: &str) -> Result<Reply> {
        self.call(Request::graphql(query))
    }

    /// The query for `selection` of this repository. JSON's string syntax is GraphQL's too.
    pub fn repository_query(&self, selection: &str) -> Result<String> {
        let (owner, name) = self
            .path
            .split_once('/')
            .ok_or_else(|| silent(format!("{} is not OWNER/NAME", self.path)))?;
        Ok(format!("{{repository(owner:{},name:{}){{{selection}}}}}", json!(owner), json!(name)))
    }

    /// Sends a request, and returns whatever the forge replied. Silence and a lasting rate limit are
    /// "cannot tell".
    ///
    /// A request that met a rate limit was not carried out, and is sent again. A read is also sent
    /// again after silence. A write is not, since it may have happened.
    pub fn call(&self, request: Request) -> Result<Reply> {
        let mut tries = 0;
        loop {
            tries += 1;
            self.wait_for_turn(request.is_write)?;
            let reply = self.send(&request)?;
            if reply.is_rate_limited() {
                self.note_limit(&reply);
                if tries < MOST_TRIES {
                    continue;
                }
                return Err(self.limited());
            }
            self.pace(|pace| pace.limits_in_a_row = 0);
            if !reply.is_silence() {
                return Ok(reply);
            }
            if request.is_write || tries > 1 {
                return Err(self.no_answer(&reply));
            }
            std::thread::sleep(env::forge_seconds(1));
        }
    }

    fn pace<T>(&self, with: impl FnOnce(&mut Pace) -> T) -> T {
        let mut hosts = PACE.lock().unwrap_or_else(PoisonError::into_inner);
        with(hosts.entry(self.host.clone()).or_default())
    }

    fn note_limit(&self, reply: &Reply) {
        self.pace(|pace| {
            let backed_off = USUAL_WAIT << pace.limits_in_a_row.min(5);
            let seconds = reply.seconds_to_wait(env::now()).unwrap_or(backed_off);
            pace.limited_until = Some(Instant::now() + env::forge_seconds(seconds.clamp(1, 3660)));
            pace.limits_in_a_row += 1;
        });
    }

    fn limited(&self) -> Error {
        let message =
            format!("{} gave no answer: the forge's rate limit is reached", self.program());
        Error::new(Code::CannotTell, message).hint("waiting until the limit ends")
    }

    /// Waits out a rate limit, and keeps writes a second apart, as GitHub asks.
    fn wait_for_turn(&self, is_write: bool) -> Result<()> {
        let now = Instant::now();
        let turn = self.pace(|pace| {
            let mut turn = pace.limited_until.map_or(now, |until| until.max(now));
            if turn > now + env::forge_seconds(self.patience) {
                return None;
            }
            if is_write {
                turn = pace.last_write.map_or(turn, |last| turn.max(last + env::forge_seconds(1)));
                pace.last_write = Some(turn);
            }
            Some(turn)
        });
        std::thread::sleep(turn.ok_or_else(|| self.limited())? - now);
        Ok(())
    }

    fn send(&self, request: &Request) -> Result<Reply> {
        if request.is_log && !self.is_gitlab {
            let reply = self.run(request, &[ALLOW_COLOURS])?;
            if !reply.words().contains("unknown flag") {
                return Ok(reply);
            }
        }
        self.run(request, &[])
    }

    fn run(&self, request: &Request, flags: &[&str]) -> Result<Reply> {
        let program = self.program();
        let mut command = Command::new(program);
        git::clear_repository_env(&mut command).stdin(Stdio::null());
        command.args(["api", &request.path, "-i"]).args(flags);
        command.args(request.method.iter().flat_map(|&method| ["-X", method]));
        command.args(&request.fields);
        let variable = if self.is_gitlab { "GITLAB_HOST" } else { "GH_HOST" };
        command.envs(self.host.iter().map(|host| (variable, host)));
        // Outside any repository, glab cannot prefer the host of some other remote.
        command.current_dir(std::path::MAIN_SEPARATOR_STR);
        command.env("NO_COLOR", "1").env_remove("CLICOLOR_FORCE").env_remove("GH_FORCE_TTY");
        let output = git::capture_output(&mut command, Some(Instant::now() + TIMEOUT))
            .map_err(|error| silent(error.message).hint(format!("installing {program}")))?
            .ok_or_else(|| {
                silent(format!("{program} did not answer in time"))
                    .hint(format!("{program} auth status"))
            })?;
        Ok(Reply::read(output.success, &output.stdout, &output.stderr))
    }
}
