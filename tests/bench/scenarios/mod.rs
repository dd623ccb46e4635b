//! One file for each family of scenarios.

mod audit;
mod beside_git;
mod bulk;
mod checkouts;
mod drift;
mod evidence;
mod exchange;
mod fleet;
mod flow;
mod hooks;
mod landed;
mod new_clone;
mod peer;
mod queue;
mod reads;
mod redact;
mod remote_size;
mod servers;
mod work;
mod writes;

use crate::lab::Lab;

const REV_PARSE: &str = "git rev-parse HEAD";
const COMMIT: &str = "git commit -q --allow-empty -m Empty";

type Family = (&'static str, fn(&Lab));

/// In the order of running: those that change the shared projects most come last.
pub const ALL: &[Family] = &[
    ("reads", reads::run),
    ("hooks", hooks::run),
    ("bulk", bulk::run),
    ("beside-git", beside_git::run),
    ("writes", writes::run),
    ("servers", servers::run),
    ("flow", flow::run),
    ("fleet", fleet::run),
    ("new-clone", new_clone::run),
    ("landed", landed::run),
    ("audit", audit::run),
    ("evidence", evidence::run),
    ("checkouts-cargo", checkouts::cargo),
    ("checkouts-npm", checkouts::npm),
    ("queue", queue::run),
    ("work-loop", work::beside_loop),
    ("work-busy", work::busy),
    ("work-idle", work::idle),
    ("remote-size", remote_size::run),
    ("drift", drift::run),
    ("exchange", exchange::run),
    ("peer", peer::run),
    ("redact", redact::run),
];
