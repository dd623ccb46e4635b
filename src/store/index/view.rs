//! Looking up cards, events and commits.

use rusqlite::{Connection, Params, Row};
use serde::Serialize;

use super::{damaged, from_json};
use crate::error::{Code, Error, Result};
use crate::git::{Oid, Repo};
use crate::model::fold::{self, BoardSettings};
use crate::model::message::{self, Trailers};
use crate::model::{
    Action, Card, CardId, Event, EventId, Evidence, Sha, Source, State, Work, is_default,
};

/// One consistent state of the board.
#[derive(Clone, Copy)]
pub struct View<'db> {
    pub(super) db: &'db Connection,
}

/// What the fold did with an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EventStatus {
    Applied,
    /// Its precondition did not hold at its place in the log.
    Displaced,
    Unknown,
    Malformed,
}

/// An event that this version can read, and whether it applied.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Record {
    #[serde(flatten)]
    pub event: Event,
    pub applied: bool,
    /// Why it did not.
    #[serde(skip_serializing_if = "is_default")]
    pub refusal: Option<String>,
}

pub(super) fn card(row: &Row<'_>) -> Result<Card> {
    from_json(row.get_ref(0)?.as_bytes()?)
}

/// A card's id and state, from the first two columns.
pub(super) fn id_and_state(row: &Row<'_>) -> Result<(CardId, State)> {
    let id = row.get::<_, String>(0)?.try_into().map_err(damaged)?;
    let state = State::ALL.get(usize::from(row.get::<_, u8>(1)?));
    Ok((id, *state.ok_or_else(|| damaged("no such state"))?))
}

/// A tree's key in the `runs` table.
pub(super) fn tree_key(tree: &Sha) -> i64 {
    i64::from_str_radix(&tree.as_str()[..15], 16).unwrap_or_default()
}

fn oid(row: &Row<'_>) -> Result<Oid> {
    Oid::try_from(row.get_ref(0)?.as_bytes()?).map_err(damaged)
}

fn record(row: &Row<'_>) -> Result<Record> {
    let refusal: Option<String> = row.get(1)?;
    Ok(Record {
        event: message::decode(row.get_ref(0)?.as_bytes()?)
            .map_err(|_| damaged("an event is malformed"))?,
        applied: refusal.is_none(),
        refusal,
    })
}

pub(super) fn first<T: rusqlite::types::FromSql>(row: &Row<'_>) -> Result<T> {
    Ok(row.get(0)?)
}

/// SQL for a list of states.
pub(super) fn state_list(states: impl IntoIterator<Item = State>) -> String {
    states.into_iter().map(|state| (state as u8).to_string()).collect::<Vec<_>>().join(",")
}

impl View<'_> {
    pub(super) fn all<T>(
        &self,
        sql: &str,
        params: impl Params,
        mut convert: impl FnMut(&Row<'_>) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut statement = self.db.prepare_cached(sql)?;
        statement.query_and_then(params, |row| convert(row))?.collect()
    }

    pub(super) fn one<T>(
        &self,
        sql: &str,
        params: impl Params,
        convert: impl FnOnce(&Row<'_>) -> Result<T>,
    ) -> Result<Option<T>> {
        self.db.prepare_cached(sql)?.query(params)?.next()?.map(convert).transpose()
    }

    pub(super) fn count(&self, sql: &str, params: impl Params) -> Result<usize> {
        let count = self.one(sql, params, first::<Option<u32>>)?;
        Ok(count.flatten().unwrap_or(0) as usize)
    }

    pub(super) fn run(&self, sql: &str, params: impl Params) -> Result<usize> {
        Ok(self.db.prepare_cached(sql)?.execute(params)?)
    }

    /// The commit that the index has folded up to.
    pub fn tip(&self) -> Result<Option<Oid>> {
        self.one("SELECT sha FROM commits ORDER BY pos DESC LIMIT 1", [], oid)
    }

    pub fn trailers(&self) -> Result<Trailers> {
        let sql = "SELECT epoch, oldest_writer FROM commits ORDER BY pos DESC LIMIT 1";
        let found = self
            .one(sql, [], |row| Ok(Trailers { epoch: row.get(0)?, oldest_writer: row.get(1)? }))?;
        Ok(found.unwrap_or_default())
    }

    /// A commit's place in the log, and whether it is on the tip's first-parent line. Such a
    /// commit descends from exactly the commits before it.
    pub fn position(&self, commit: Oid) -> Result<Option<(i64, bool)>> {
        let sql = "SELECT pos, spine FROM commits WHERE sha = ?";
        self.one(sql, [commit.as_bytes()], |row| Ok((row.get(0)?, row.get(1)?)))
    }

    pub fn events_logged(&self) -> Result<usize> {
        self.count("SELECT max(seq) FROM events", [])
    }

    /// How many events follow a commit of the first-parent line; all of them for any other.
    pub fn events_after(&self, commit: Option<Oid>) -> Result<usize> {
        let sha = commit.as_ref().map(|commit| commit.as_bytes());
        let before = self.count("SELECT seq FROM commits WHERE sha = ? AND spine", [sha])?;
        Ok(self.events_logged()? - before)
    }

    pub fn settings(&self) -> Result<BoardSettings> {
        let mut settings = BoardSettings::default();
        for record in self.records("card = '' AND status = 0 ORDER BY seq", [])? {
            let _ = fold::apply_to_board(&mut settings, &record.event);
        }
        Ok(settings)
    }

    pub fn card(&self, id: &CardId) -> Result<Option<Card>> {
        self.one("SELECT json FROM cards WHERE id = ?", [id.as_str()], card)
    }

    pub fn with_prefix(&self, prefix: &str, limit: usize) -> Result<Vec<Card>> {
        let sql = "SELECT json FROM cards WHERE id >= ?1 AND id < ?1 || '~' AND ?1 != '' ORDER BY id LIMIT ?2";
        self.all(sql, (prefix, limit as i64), card)
    }

    /// The card that a unique prefix of an id names, in either case.
    pub fn resolve(&self, prefix: &str) -> Result<Card> {
        const SHOWN: usize = 10;
        let low = prefix.trim().to_lowercase();
        // An imported card's old id is exact, so it outranks a prefix.
        let mut found = if CardId::try_from(low.clone()).is_ok() {
            Vec::new()
        } else {
            self.linked("was", &low)?
        };
        // A plan's one-word title does not.
        if found.iter().all(|card| card.source.as_ref().is_some_and(|s| Source::is_plan(&s.from))) {
            let mut more = self.with_prefix(&low, SHOWN + 1)?;
            more.retain(|card| !found.contains(card));
            found.extend(more);
        }
        if found.is_empty() {
            found = self.linked("was", &low)?;
        }
        if found.len() > 1 {
            let are_prefixed = found.iter().all(|card| card.id.as_str().starts_with(&low));
            let (mut message, hint) = match are_prefixed {
                true => {
                    (format!("more than one card's id begins with {low}:"), "type more of the id")
                }
                false => (format!("{low} may mean more than one card:"), "name one by its id"),
            };
            for card in found.iter().take(SHOWN) {
                message +=
                    &format!("\n  {} {}", card.id, card.title.lines().next().unwrap_or_default());
            }
            message += if found.len() > SHOWN { "\n  and more" } else { "" };
            return Err(Error::new(Code::AmbiguousCard, message).hint(hint));
        }
        found.pop().ok_or_else(|| {
            let shown: String = prefix.chars().take(40).collect();
            Error::new(Code::UnknownCard, format!("no card's id begins with {shown:?}"))
                .hint("find it with `git board list --all` or `git board search`; `git board sync` brings new cards")
        })
    }

    /// The cards whose claims a worktree holds, oldest first.
    pub fn claimed_in(&self, worktree: Option<&str>) -> Result<Vec<Card>> {
        self.all("SELECT json FROM cards WHERE holder = ? ORDER BY n", [worktree], card)
    }

    /// Every card stored in one of `states`.
    pub fn in_states(&self, states: &[State]) -> Result<Vec<Card>> {
        let states = state_list(states.iter().copied());
        self.all(&format!("SELECT json FROM cards WHERE state IN ({states}) ORDER BY n"), [], card)
    }

    /// The cards that have a link, oldest first. `writer::links` lists the kinds.
    pub fn linked(&self, kind: &str, target: &str) -> Result<Vec<Card>> {
        let sql = "SELECT json FROM links JOIN cards USING (n) WHERE target = ? ORDER BY n";
        self.all(sql, [format!("{kind} {target}")], card)
    }

    /// The cards that wait for `id`.
    pub fn dependents(&self, id: &CardId) -> Result<Vec<Card>> {
        self.linked("after", id.as_str())
    }

    /// The cards that `card` still waits for.
    pub fn blockers(&self, card: &Card) -> Result<Vec<Card>> {
        let blockers = card.after.iter().filter_map(|id| self.card(id).transpose());
        blockers.filter(|found| !found.as_ref().is_ok_and(|card| card.state.unblocks())).collect()
    }

    pub(super) fn records(&self, condition: &str, params: impl Params) -> Result<Vec<Record>> {
        self.all(
            &format!("SELECT line, refusal FROM events WHERE status < 3 AND {condition}"),
            params,
            record,
        )
    }

    pub fn event(&self, id: &EventId) -> Result<Option<Record>> {
        Ok(self.records("id = ?", [id.as_str()])?.pop())
    }

    /// The work that a `submit` or `progress` event describes.
    pub fn work(&self, id: &EventId) -> Result<Option<Work>> {
        Ok(self.event(id)?.and_then(|record| record.event.action.work().cloned()))
    }

    /// The newest `limit` events of a card or of the board, newest first, and how many there are.
    pub fn history(
        &self,
        card: Option<&CardId>,
        limit: Option<usize>,
    ) -> Result<(Vec<Record>, usize)> {
        let limit = limit.map_or(-1, |limit| limit as i64);
        let Some(card) = card.map(CardId::as_str) else {
            let total = self.events_logged()? - self.skipped(EventStatus::Malformed)?;
            return Ok((self.records("1 ORDER BY seq DESC LIMIT ?", [limit])?, total));
        };
        let records = self.records("card = ? ORDER BY seq DESC LIMIT ?", (card, limit))?;
        let total = match records.len() {
            all if all as i64 != limit => all,
            _ => self.count("SELECT count(*) FROM events WHERE card = ?", [card])?,
        };
        Ok((records, total))
    }

    /// A card's events, newest first, apart from its notes, of which it may have thousands.
    pub fn events_but_notes(&self, card: &CardId) -> Result<Vec<Record>> {
        self.records("card = ? AND NOT is_note ORDER BY seq DESC", [card.as_str()])
    }

    /// A card's last `limit` notes, newest first.
    pub fn latest_notes(&self, card: &CardId, limit: usize) -> Result<Vec<String>> {
        let condition = "card = ? AND is_note ORDER BY seq DESC LIMIT ?";
        let text = |record: Record| match record.event.action {
            Action::Note { text } => Some(text),
            _ => None,
        };
        let notes = self.records(condition, (card.as_str(), limit as i64))?;
        Ok(notes.into_iter().filter_map(text).collect())
    }

    /// Whether the remote, whose board is at `theirs`, has an event.
    pub fn is_published(&self, event: &EventId, theirs: Option<Oid>) -> Result<bool> {
        let seq = self.count("SELECT seq FROM events WHERE id = ?", [event.as_str()])?;
        Ok(seq + self.events_after(theirs)? <= self.events_logged()?)
    }

    /// The latest of a card's events that the remote has, newest first.
    pub fn published_history(&self, card: &CardId, theirs: Option<Oid>) -> Result<Vec<Record>> {
        let last = self.events_logged()? - self.events_after(theirs)?;
        self.records(
            "card = ? AND seq <= ? ORDER BY seq DESC LIMIT 20",
            (card.as_str(), last as i64),
        )
    }

    pub fn commits_logged(&self) -> Result<usize> {
        self.count("SELECT max(pos) FROM commits", [])
    }

    /// The last commit of the first-parent line up to a place in the log.
    pub fn first_parent_at(&self, position: usize) -> Result<Option<Oid>> {
        let sql = "SELECT sha FROM commits WHERE pos <= ? AND spine ORDER BY pos DESC LIMIT 1";
        self.one(sql, [position as i64], oid)
    }

    /// Every run on a tree, newest first.
    pub fn evidence(&self, tree: &Sha) -> Result<Vec<(EventId, Evidence)>> {
        let records = self.records(
            "seq IN (SELECT seq FROM runs WHERE tree = ?) ORDER BY seq DESC",
            [tree_key(tree)],
        )?;
        let run = |record: Record| match record.event.action {
            Action::Evidence(evidence) if evidence.tree == *tree => {
                Some((record.event.id, *evidence))
            }
            _ => None,
        };
        Ok(records.into_iter().filter_map(run).collect())
    }

    /// A file that was stored with an event, such as `stdout`.
    pub fn file(&self, repo: &Repo, event: &EventId, name: &str) -> Result<Option<Vec<u8>>> {
        let Some(commit) = self.commit_of(event)? else { return Ok(None) };
        let file = repo.entry(commit, &format!("{event}.{name}").into())?;
        file.map(|file| repo.blob(file.id)).transpose()
    }

    /// The commit that holds an event.
    fn commit_of(&self, event: &EventId) -> Result<Option<Oid>> {
        let seq = self.count("SELECT seq FROM events WHERE id = ?", [event.as_str()])?;
        let (mut low, mut high) = (1, self.commits_logged()?);
        while low < high {
            let middle = low.midpoint(high);
            let reached =
                self.count("SELECT seq FROM commits WHERE pos = ?", [middle as i64])? >= seq;
            (low, high) = if reached { (low, middle) } else { (middle + 1, high) };
        }
        self.one("SELECT sha FROM commits WHERE pos = ? AND ? > 0", [low as i64, seq as i64], oid)
    }

    /// How many events the fold skipped for one reason.
    pub fn skipped(&self, status: EventStatus) -> Result<usize> {
        self.count("SELECT count(*) FROM events WHERE status > 0 AND status = ?", [status as u8])
    }

    /// The latest events that lost a race, newest first.
    pub fn displaced(&self) -> Result<Vec<Record>> {
        self.records("status > 0 AND status = 1 ORDER BY seq DESC LIMIT 50", [])
    }
}
