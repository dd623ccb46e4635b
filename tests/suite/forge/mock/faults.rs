//! Ways in which a forge, or the road to it, fails.

use serde_json::json;

use super::http::{Reply, Request};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// A 429 that asks for a wait of this many seconds.
    TooManyRequests(u32),
    /// The hour's quota is used up. GitHub's GraphQL says so with a 200.
    OutOfQuota,
    /// The connection is closed, and the forge never saw the request.
    Dropped,
    /// The forge does what was asked, and the connection is closed before it can answer.
    DroppedAfterwards,
    BadGateway,
    Unauthorized,
}

impl Fault {
    /// What the client gets, if anything.
    pub fn reply(self, request: &Request, now: jiff::Timestamp) -> Option<Reply> {
        Some(match self {
            Self::Dropped | Self::DroppedAfterwards => return None,
            Self::TooManyRequests(seconds) => {
                Reply::message(429, "You have exceeded a secondary rate limit.")
                    .header("Retry-After", seconds)
            }
            Self::OutOfQuota => {
                const MESSAGE: &str = "API rate limit exceeded";
                let reset = now.as_second() + 1800;
                if request.path.starts_with("/api/v4/") {
                    return Some(Reply::text(429, "Retry later\n").header("Retry-After", 1800));
                }
                let reply = match request.graphql() {
                    Some(_) => Reply::json(
                        200,
                        json!({"errors": [{"type": "RATE_LIMITED", "message": MESSAGE}]}),
                    ),
                    None => Reply::message(403, MESSAGE),
                };
                reply.header("X-RateLimit-Remaining", 0).header("X-RateLimit-Reset", reset)
            }
            Self::BadGateway => Reply::text(502, "<html>Bad Gateway</html>"),
            Self::Unauthorized => Reply::message(401, "401 Unauthorized"),
        })
    }
}

/// A fault that awaits its requests.
pub struct Trap {
    pub fault: Fault,
    pub matches: Box<dyn Fn(&Request) -> bool + Send>,
    /// Which of the requests that match it strikes, counted from 0.
    pub strikes: std::ops::Range<usize>,
    pub matched: usize,
}

impl Trap {
    pub fn springs_on(&mut self, request: &Request) -> bool {
        if !(self.matches)(request) {
            return false;
        }
        self.matched += 1;
        self.strikes.contains(&(self.matched - 1))
    }
}
