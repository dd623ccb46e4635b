//! What each tool does: one operation, and a compact answer.

use std::path::{Path, PathBuf};

use rmcp::model::JsonObject;
use serde::Deserialize;
use serde_json::{Value, json};

use super::tools::Tool;
use crate::error::{Code, Error, Result};
use crate::evidence::Echo;
use crate::git::Repo;
use crate::model::{Card, CurrentCard, State, summary, text};
use crate::ops::start::{Options, Target};
use crate::ops::step::Plan;
use crate::ops::{self, Board};
use crate::render;
use crate::store::Filter;

/// Cards or events in one answer: by default, and at most.
const USUAL: usize = 10;
pub const MOST: usize = 100;
/// Bytes of an event's text, or of a run's stream, in one answer.
const EXCERPT: usize = 2000;

/// Standard output is the protocol's, and a run's output is stored with its evidence.
const SILENT: Echo = Echo { begin: |_, _, _| {}, stdout: |_| {}, stderr: |_| {} };

/// The arguments of all tools. [`Tool::parse`] lets through only those of one.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Arguments {
    cwd: Option<PathBuf>,
    id: Option<String>,
    title: String,
    body: Option<String>,
    priority: Option<u8>,
    labels: Vec<String>,
    after: Vec<String>,
    parent: Option<String>,
    scope: Vec<String>,
    criteria: Vec<String>,
    workflow: Option<String>,
    query: Option<String>,
    limit: Option<usize>,
    plan: Option<String>,
    worktree: bool,
    text: String,
    gate: Option<String>,
    event: Option<String>,
    next: bool,
    back: Option<String>,
    reason: String,
    failed: bool,
}

impl Arguments {
    fn id(&self) -> Option<&str> {
        self.id.as_deref()
    }

    fn limit(&self) -> Option<usize> {
        Some(self.limit.map_or(USUAL, |limit| if limit == 0 { MOST } else { limit.min(MOST) }))
    }

    fn filter(&self) -> Filter {
        Filter { labels: ops::add::wanted_labels(&self.labels), ..Filter::default() }
    }
}

/// Whether the call failed, and its answer. The board is opened anew, as for any command.
pub fn call(tool: &Tool, given: JsonObject) -> (bool, Value) {
    let mut notices = Vec::new();
    let result = tool.parse(given).and_then(|arguments| {
        let mut board = Board::open(open(arguments.cwd.as_deref())?)?;
        board.catch_up();
        let result = (tool.run)(&mut board, arguments);
        notices = board.take_notices();
        result
    });
    let mut answer = result.unwrap_or_else(|error| json!({ "error": error }));
    if !notices.is_empty() {
        let lines = notices.iter().flat_map(render::notice).map(|line| line.render(false));
        let cut = (notices.len() > USUAL).then(|| format!("{} notices in all", notices.len()));
        answer["notices"] = lines.take(3 * USUAL).chain(cut).collect();
    }
    (answer.get("error").is_some(), answer)
}

/// The server's worktree, or another of the same repository: no other project's gates may run.
fn open(cwd: Option<&Path>) -> Result<Repo> {
    let own = Repo::discover()?;
    let Some(cwd) = cwd else { return Ok(own) };
    let common = |repo: &Repo| repo.common_dir().canonicalize().ok();
    let other = cwd.canonicalize().ok().and_then(|cwd| Repo::at(&cwd).ok());
    other.filter(|other| common(other) == common(&own)).ok_or_else(|| {
        Error::new(
            Code::InvalidInput,
            "cwd is not in a worktree of the repository that this server serves",
        )
        .hint("give the path of one, or leave cwd out")
    })
}

fn brief(card: &CurrentCard) -> Value {
    json!({ "card": summary::one(card, serde_json::value::Serializer).unwrap_or_default() })
}

/// Adds the fields that have something to say.
fn extend(object: &mut Value, fields: Value) {
    let is_blank =
        |value: &Value| value.is_null() || *value == "" || *value == json!([]) || *value == false;
    if let (Some(object), Value::Object(fields)) = (object.as_object_mut(), fields) {
        object.extend(fields.into_iter().filter(|(_, value)| !is_blank(value)));
    }
}

/// A card with all that a worker needs to know of the task.
fn briefing(card: &CurrentCard) -> Value {
    let mut answer = brief(card);
    let Card { body, scope, criteria, reason, attempt, .. } = &**card;
    let fields = json!({"body": body, "scope": scope, "criteria": criteria, "reason": reason, "attempt": attempt});
    extend(&mut answer["card"], fields);
    answer
}

fn ending(stream: &str) -> String {
    let end = text::tail(stream, EXCERPT);
    format!("{}{end}", if end.len() < stream.len() { "…" } else { "" })
}

pub fn add(board: &mut Board, arguments: Arguments) -> Result<Value> {
    let Arguments {
        title, body, priority, labels, after, parent, scope, criteria, workflow, ..
    } = arguments;
    if priority.is_some_and(|priority| priority > Card::LOWEST_PRIORITY) {
        return Err(
            Error::new(Code::Usage, "there is no such priority").hint("give 0 (highest) to 4")
        );
    }
    let new = ops::add::NewCard {
        title,
        body,
        priority,
        labels,
        after,
        parent,
        scope,
        criteria,
        workflow,
        ..Default::default()
    };
    Ok(brief(&ops::add::add(board, &new)?))
}

pub fn prime(board: &mut Board, arguments: Arguments) -> Result<Value> {
    Ok(json!(ops::drift::prime(board, arguments.id())?))
}

pub fn ready(board: &mut Board, arguments: Arguments) -> Result<Value> {
    Ok(json!(ops::ready::ready(board, &arguments.filter(), arguments.limit())?))
}

pub fn list(board: &mut Board, arguments: Arguments) -> Result<Value> {
    Ok(json!(match &arguments.query {
        Some(_) if !arguments.labels.is_empty() => {
            return Err(
                Error::new(Code::Usage, "a search takes no labels").hint("give query or labels")
            );
        }
        Some(query) => ops::read::search(board, std::slice::from_ref(query), arguments.limit())?,
        None => ops::read::list(board, arguments.filter(), false, arguments.limit())?,
    }))
}

pub fn show(board: &mut Board, arguments: Arguments) -> Result<Value> {
    let story = ops::show::show(board, arguments.id(), arguments.limit())?;
    let events = story.events.iter().map(|ops::show::Entry { record, .. }| {
        let ((what, text), event) = (render::event::describe(record), &record.event);
        let mut told = json!({"kind": event.action.kind(), "at": event.at, "actor": event.actor, "what": what});
        extend(&mut told, json!({"text": text.map(|said| text::cut(said, EXCERPT)), "not_applied": record.refusal}));
        told
    });
    let is_started = story.card.state == State::Started;
    let step = is_started.then(|| ops::step::whereabouts(board, &story.card).ok()).flatten();
    let fields = json!({
        "not_ready": story.not_ready,
        "flag": story.flag.as_ref().map(render::flag),
        "step": step,
        "events": events.collect::<Value>(),
        "events_total": story.events_total,
    });
    let mut answer = briefing(&story.card);
    extend(&mut answer["card"], fields);
    Ok(answer)
}

pub fn start(board: &mut Board, arguments: Arguments) -> Result<Value> {
    let plan = arguments.plan.as_deref().map(Plan::new).transpose()?;
    let target = arguments.id.map_or_else(|| Target::Next(Filter::default()), Target::Card);
    let options = Options { worktree: arguments.worktree, ..Options::default() };
    let started = ops::step::start_planned(board, &target, options, plan.as_ref())?;
    let mut answer = briefing(&started.card);
    extend(&mut answer, json!({"worktree": started.worktree, "provisional": started.provisional}));
    Ok(answer)
}

pub fn note(board: &mut Board, arguments: Arguments) -> Result<Value> {
    Ok(brief(&ops::note::note(board, arguments.id(), &arguments.text)?))
}

pub fn run(board: &mut Board, arguments: Arguments) -> Result<Value> {
    let target = ops::run::Target::Gates { name: arguments.gate.clone(), on_trunk: false };
    let (_, runs) = ops::run::run(board, arguments.id(), &target, SILENT)?;
    let mut answer = json!({"evidence": runs.iter().map(outcome).collect::<Value>()});
    if let Some(failed) = runs.iter().find(|run| !run.evidence.passed) {
        let (name, id) = (failed.evidence.name(), &failed.id);
        answer["error"] = json!(
            Error::new(Code::GateFailed, format!("gate {name} did not pass"))
                .hint(format!("`output` with event {id} shows what it printed"))
        );
    }
    Ok(answer)
}

fn outcome(run: &ops::run::Recorded) -> Value {
    let summary = render::proof::summary(run);
    let mut outcome = json!({"id": run.id, "gate": run.evidence.gate, "passed": run.evidence.passed, "summary": summary});
    extend(&mut outcome, json!({"flaky": run.flaky}));
    outcome
}

pub fn output(board: &mut Board, arguments: Arguments) -> Result<Value> {
    let printed = ops::run::output(board, arguments.id(), arguments.event.as_deref())?;
    let mut answer = json!({"evidence": outcome(&printed.evidence)});
    extend(
        &mut answer,
        json!({"stdout": ending(&printed.stdout), "stderr": ending(&printed.stderr)}),
    );
    Ok(answer)
}

pub fn step(board: &mut Board, arguments: Arguments) -> Result<Value> {
    Ok(json!(match (arguments.next, arguments.back.as_deref()) {
        (false, None) => ops::step::status(board, arguments.id())?,
        (true, None) => ops::step::next(board, arguments.id(), None, SILENT)?,
        (false, to) => ops::step::back(board, arguments.id(), to)?,
        (true, Some(_)) => {
            return Err(
                Error::new(Code::Usage, "a card moves one way at a time").hint("give next or back")
            );
        }
    }))
}

pub fn done(board: &mut Board, arguments: Arguments) -> Result<Value> {
    let submitted = ops::done::done(board, arguments.id(), &Default::default(), SILENT)?;
    let mut answer = brief(&submitted.card);
    let waits = submitted.card.state != State::Done;
    let next = waits.then(|| format!("it is done when it has landed on {}", submitted.trunk));
    extend(
        &mut answer,
        json!({"next": next, "lacks": submitted.lack.map(|lack| lack.to_string()), "unpushed": submitted.unpushed}),
    );
    Ok(answer)
}

pub fn release(board: &mut Board, arguments: Arguments) -> Result<Value> {
    Ok(brief(&match arguments.failed {
        true => ops::state::fail(board, arguments.id(), &arguments.reason, false)?,
        false => ops::state::release(board, arguments.id(), Some(&arguments.reason), false)?,
    }))
}
