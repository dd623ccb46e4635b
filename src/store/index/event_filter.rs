//! Lists of events, by card, by time and by the files that they are about.

use super::touches::path_key;
use super::view::sql_limit;
use super::{Record, View};
use crate::error::Result;
use crate::model::{CardId, RepoPath, Time};

/// Which events to list. An empty field lets every event through.
#[derive(Clone, Debug, Default)]
pub struct EventFilter {
    pub card: Option<CardId>,
    /// Dated then or later.
    pub since: Option<Time>,
    /// Submissions and observations of work that changes one of these files or folders.
    pub paths: Vec<RepoPath>,
}

impl View<'_> {
    /// The newest `limit` events that pass, newest first, and how many pass.
    pub fn events_matching(
        &self,
        filter: &EventFilter,
        limit: Option<usize>,
    ) -> Result<(Vec<Record>, usize)> {
        let EventFilter { card, since, paths } = filter;
        let limit_value = sql_limit(limit);
        match (card, since, &paths[..]) {
            (card, None, []) => return self.history(card.as_ref(), limit),
            (None, None, [path]) => {
                let newest =
                    "seq IN (SELECT seq FROM touches WHERE path = ? ORDER BY seq DESC LIMIT ?)
                              ORDER BY seq DESC";
                let key = path_key(path);
                return Ok((self.records(newest, [key, limit_value])?, self.count_touches(key)?));
            }
            _ => {}
        }
        // The narrowest part finds the events, and the others test each one.
        let keys: Vec<_> = paths.iter().map(|path| path_key(path).to_string()).collect();
        let touches = format!("SELECT seq FROM touches WHERE path IN ({})", keys.join(","));
        let mut condition = match (card, since) {
            (Some(card), _) => format!("card = '{card}'"),
            (None, Some(since)) => {
                format!("seq IN (SELECT seq FROM events WHERE at >= {})", since.0)
            }
            (None, None) => format!("seq IN ({touches})"),
        };
        if let Some(since) = since {
            condition += &format!(" AND +at >= {}", since.0);
        }
        if !paths.is_empty() {
            condition += &format!(" AND EXISTS ({touches} AND seq = events.seq)");
        }
        let records =
            self.records(&format!("{condition} ORDER BY seq DESC LIMIT ?"), [limit_value])?;
        let total = self.count(&format!("SELECT count(*) FROM events WHERE {condition}"), [])?;
        Ok((records, total))
    }
}
