//! GitHub and GitLab on a loopback port, for the real `gh` and `glab` to talk to.
//!
//! The forge keeps its state, and merges in a real bare repository. A test fails if the product
//! sends a request that the mock does not know, or a query that GitHub's schema does not allow.

mod faults;
mod github;
mod gitlab;
mod graphql;
mod http;
mod records;
mod repository;
mod schema;
mod state;

use std::net::SocketAddr;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

pub use faults::Fault;
use faults::Trap;
use http::Reply;
pub use http::Request;
pub use records::*;
use repository::Repository;
pub use state::State;

use crate::support::Repo;

/// The project's path on the forge.
const PROJECT: &str = "team/app";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Client {
    Gh,
    Glab,
}

/// A request that arrived.
#[derive(Clone, Debug)]
pub struct Exchange {
    pub request: Request,
    pub at: Instant,
    pub fault: Option<Fault>,
    /// Of the forge's answer, even if that never arrived.
    pub status: Option<u16>,
}

#[derive(Default)]
struct Wire {
    origin: String,
    traps: Vec<Trap>,
    log: Vec<Exchange>,
    complaints: Vec<String>,
}

pub struct Forge {
    client: Client,
    address: SocketAddr,
    state: Arc<Mutex<State>>,
    wire: Arc<Mutex<Wire>>,
}

/// A panic while a request is served poisons the locks, and fails the test at its end.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Forge {
    /// Serves the bare repository `remote` with no rules, so anybody can push to its trunk.
    pub fn new(client: Client, remote: &Repo) -> Self {
        let project = Repository { path: PROJECT.into(), bare: remote.clone() };
        let pull_refs = if client == Client::Gh { "refs/pull" } else { "refs/merge-requests" };
        let state = Arc::new(Mutex::new(State::new(project, pull_refs)));
        let wire = Arc::new(Mutex::new(Wire::default()));
        let address = http::serve({
            let (state, wire) = (state.clone(), wire.clone());
            move |request| answer(client, &mut lock(&state), &mut lock(&wire), request)
        });
        lock(&wire).origin = format!("http://{address}");
        Self { client, address, state, wire }
    }

    /// As [`Self::new`], but `main` takes only the forge's own merges, under `rules`.
    pub fn protected(client: Client, remote: &Repo, rules: Rules) -> Self {
        let forge = Self::new(client, remote);
        forge.state().rules = rules;
        forge.state().project().protect();
        forge
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    /// Makes the fork `OWNER/app`, and returns its bare repository.
    pub fn fork(&self, owner: &str) -> Repo {
        let mut state = self.state();
        let project = &state.project().bare;
        let bare = project.cd(project.world.root().join(format!("{owner}.git")));
        project.git(&format!("clone -q --bare . '{}'", bare.path.display()));
        state.repositories.push(Repository { path: format!("{owner}/app"), bare: bare.clone() });
        bare
    }

    /// Fails some of the later requests that match: with `0..1` the next one.
    pub fn inject(
        &self,
        fault: Fault,
        strikes: Range<usize>,
        matches: impl Fn(&Request) -> bool + Send + 'static,
    ) {
        lock(&self.wire).traps.push(Trap {
            fault,
            matches: Box::new(matches),
            strikes,
            matched: 0,
        });
    }

    pub fn remove_faults(&self) {
        lock(&self.wire).traps.clear();
    }

    pub fn log(&self) -> Vec<Exchange> {
        lock(&self.wire).log.clone()
    }

    /// The requests that arrive while `act` runs.
    pub fn during(&self, act: impl FnOnce()) -> Vec<Exchange> {
        let before = lock(&self.wire).log.len();
        act();
        lock(&self.wire).log[before..].to_vec()
    }

    pub fn host(&self) -> String {
        if self.client == Client::Gh { github::HOST.into() } else { self.address.to_string() }
    }

    /// `repo`, with a client whose settings lead only here.
    pub fn connect(&self, repo: &Repo, logged_in: bool) -> Repo {
        let (address, folder) = (self.address, repo.world.root().join("client"));
        let settings = repo.cd(&folder);
        let variables = match self.client {
            Client::Gh => {
                settings.write("config.yml", "version: 1\n");
                let token = if logged_in { "dummy" } else { "" };
                vec![("GH_TOKEN", token), ("GH_TELEMETRY", "false"), ("GH_NO_UPDATE_NOTIFIER", "1")]
            }
            Client::Glab => {
                let token = if logged_in { "    token: dummy\n" } else { "" };
                let config = format!(
                    "check_update: false\ntelemetry: false\nhost: {address}\nhosts:\n  {address}:\n    \
                     api_protocol: http\n    api_host: {address}\n{token}"
                );
                settings.write("config.yml", config);
                repo.git("config board.forge gitlab");
                vec![("GLAB_CHECK_UPDATE", "false"), ("GLAB_SEND_TELEMETRY", "false")]
            }
        };
        std::fs::set_permissions(
            folder.join("config.yml"),
            std::os::unix::fs::PermissionsExt::from_mode(0o600),
        )
        .unwrap();
        repo.git(&format!("config board.forgeRepo {}/{PROJECT}", self.host()));
        let mut repo = repo.with_env("GH_CONFIG_DIR", &folder).with_env("GLAB_CONFIG_DIR", &folder);
        // The proxy gives gh's host a port, and keeps either client from reaching any other.
        for proxy in ["HTTP_PROXY", "HTTPS_PROXY"] {
            repo = repo.with_env(proxy, format!("http://{address}"));
        }
        variables.into_iter().fold(repo, |repo, (name, value)| repo.with_env(name, value))
    }
}

fn answer(client: Client, state: &mut State, wire: &mut Wire, request: Request) -> Option<Reply> {
    let at = Instant::now();
    let sprung =
        wire.traps.iter_mut().filter_map(|trap| trap.springs_on(&request).then_some(trap.fault));
    let is_let_in = request.has_token || request.path.starts_with("/signed-logs/");
    let fault = sprung.reduce(|first, _| first).or((!is_let_in).then_some(Fault::Unauthorized));
    state.advance();
    let served = fault.is_none_or(|fault| fault == Fault::DroppedAfterwards).then(|| {
        let reply = match client {
            Client::Gh => github::answer(state, &request, &mut wire.complaints),
            Client::Glab => gitlab::answer(state, &request, &wire.origin),
        };
        reply.unwrap_or_else(|| {
            wire.complaints.push(format!("the mock does not serve {request:?}"));
            Reply::message(404, "Not Found")
        })
    });
    let status = served.as_ref().map(|reply| reply.status);
    let reply = fault.map_or(served, |fault| fault.reply(&request, state.now));
    wire.log.push(Exchange { request, at, fault, status });
    Some(reply?.header("Date", state.now.strftime("%a, %d %b %Y %H:%M:%S GMT")))
}

impl Drop for Forge {
    fn drop(&mut self) {
        // The server's thread lives on, and must not keep the test's folder from being removed.
        let state = std::mem::take(&mut *self.state());
        let wire = lock(&self.wire);
        if std::thread::panicking() {
            eprintln!("the mock's complaints: {:#?}", wire.complaints);
            return;
        }
        assert!(!self.wire.is_poisoned(), "the mock panicked");
        assert_eq!(wire.complaints, [""; 0]);
        let queries = wire.log.iter().filter_map(|exchange| exchange.request.graphql());
        assert_eq!(schema::faults(&state.project().bare, queries.collect()), "");
    }
}
