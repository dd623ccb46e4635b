//! Fetching the files and trees that a partial clone left out.

use std::sync::Mutex;

use super::command::{Location, capture_with_spare};

use super::{Network, Oid, OidSet, Repo};

/// How many objects one command may fetch. Each costs a round trip, so a search that needs more
/// says "cannot tell", and names the fetch that brings them all at once.
const MOST_FETCHES: usize = 300;

/// Gets missing objects from the remote that promised them. It does nothing until it is allowed to,
/// which a hook or a plain read never does.
pub(super) struct Promisor {
    location: Location,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// None while nothing may be fetched.
    network: Option<Network>,
    remotes: Vec<String>,
    asked_for: OidSet,
    /// The remote does not answer, so no other object is tried.
    is_unreachable: bool,
}

impl Promisor {
    pub fn new(location: Location) -> Self {
        Self { location, state: Mutex::default() }
    }

    /// Whether any `git` command may fetch what it misses, for as long as that takes.
    pub fn is_attended(&self) -> bool {
        self.state.lock().is_ok_and(|state| matches!(state.network, Some(Network::Attended)))
    }

    /// Fetches an object, if that is allowed. Returns whether to look for it again.
    pub fn fetch(&self, id: Oid) -> bool {
        let Ok(mut state) = self.state.lock() else { return false };
        let Some(network) = state.network else { return false };
        if state.asked_for.contains(&id) {
            // Another thread may have fetched it meanwhile.
            return true;
        }
        if state.is_unreachable || state.asked_for.len() >= MOST_FETCHES {
            return false;
        }
        state.asked_for.insert(id);
        // Git fetches an object that it is asked about.
        if self.succeeds(&["cat-file", "-t", &id.to_string()], network) {
            return true;
        }
        let answers =
            |remote: &String| self.succeeds(&["ls-remote", "--", remote, "HEAD"], network);
        state.is_unreachable = !state.remotes.iter().any(answers);
        false
    }

    fn succeeds(&self, args: &[&str], network: Network) -> bool {
        let mut command = self.location.git();
        let deadline = network.restrain(command.args(args));
        let reply = capture_with_spare(&mut command, deadline, &self.location.git_dir);
        matches!(reply, Ok(Some(reply)) if reply.success)
    }
}

impl Repo {
    /// The remotes that have promised the objects that this clone left out.
    fn promisor_remotes(&self) -> Vec<String> {
        let mut remotes = self.remotes();
        remotes.retain(|name| self.config_flag(&format!("remote.{name}.promisor")) == Some(true));
        remotes.extend(self.config("extensions.partialClone"));
        remotes
    }

    /// Whether this is a partial clone, which may lack any blob or tree.
    pub fn is_partial(&self) -> bool {
        !self.promisor_remotes().is_empty()
    }

    /// From now on, a partial clone fetches each blob or tree that it needs and lacks. Returns
    /// whether this is one.
    pub fn fetch_missing_objects(&self, network: Network) -> bool {
        let remotes = self.promisor_remotes();
        if remotes.is_empty() {
            return false;
        }
        if let Ok(mut state) = self.promisor.state.lock() {
            state.network = Some(network);
            state.remotes = remotes;
        }
        true
    }
}
