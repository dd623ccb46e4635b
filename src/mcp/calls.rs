//! What each tool does: one operation, and a compact answer.

use std::path::Path;

use rmcp::model::{CallToolResult, ContentBlock};
use serde_json::{Value, json};

use super::arguments::{
    Add, Answer, Ask, Call, Done, List, MOST_ITEMS, Note, OneCard, Output, Ready, Release, Run,
    Show, Start, Step,
};
use crate::error::{Code, Error, Result};
use crate::evidence::Echo;
use crate::git::Repo;
use crate::model::{Card, CurrentCard, State, summary, text};
use crate::ops::start::{Options, Target};
use crate::ops::step::StartPlan;
use crate::ops::{self, Board};
use crate::render;
use crate::store::Filter;

/// Cards or events in one answer, unless `limit` asks for another number.
const USUAL_ITEMS: usize = 10;
/// Bytes of an event's text, or of a run's stream, in one answer.
const EXCERPT: usize = 2000;

fn item_limit(asked: Option<usize>) -> Option<usize> {
    Some(match asked {
        None => USUAL_ITEMS,
        Some(0) => MOST_ITEMS,
        Some(asked) => asked.min(MOST_ITEMS),
    })
}

fn with_labels(labels: &[String]) -> Filter {
    Filter { labels: ops::add::wanted_labels(labels), ..Filter::default() }
}

/// Opens the board anew, as any command does, and runs a tool on it.
pub fn answer<T>(call: Call<T>, tool: fn(&mut Board, T) -> Result<Value>) -> CallToolResult {
    let mut board = match open(call.cwd.as_deref()).and_then(Board::open) {
        Ok(board) => board,
        Err(error) => return refusal(&error),
    };
    board.catch_up();
    let mut answer =
        tool(&mut board, call.arguments).unwrap_or_else(|error| json!({ "error": error }));
    let notices = board.take_notices();
    if !notices.is_empty() {
        let lines = notices.iter().flat_map(render::notice).take(3 * USUAL_ITEMS);
        let mut lines: Vec<_> = lines.map(|line| line.render(false)).collect();
        if notices.len() > USUAL_ITEMS {
            lines.push(format!("{} notices in all", notices.len()));
        }
        answer["notices"] = json!(lines);
    }
    tool_result(&answer)
}

pub fn refusal(error: &Error) -> CallToolResult {
    tool_result(&json!({ "error": error }))
}

/// An answer that holds an `error` is marked as one.
fn tool_result(answer: &Value) -> CallToolResult {
    let content = vec![ContentBlock::text(answer.to_string())];
    match answer.get("error") {
        Some(_) => CallToolResult::error(content),
        None => CallToolResult::success(content),
    }
}

/// The server's worktree, or another of the same repository: no other project's gates may run.
fn open(cwd: Option<&Path>) -> Result<Repo> {
    let own = Repo::discover()?;
    let Some(cwd) = cwd else { return Ok(own) };
    let common = |repo: &Repo| dunce::canonicalize(repo.common_dir()).ok();
    let other = dunce::canonicalize(cwd).ok().and_then(|cwd| Repo::at(&cwd).ok());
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

pub fn add(board: &mut Board, arguments: Add) -> Result<Value> {
    let Add { title, body, priority, labels, after, parent, scope, criteria, workflow, target } =
        arguments;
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
        target,
        ..Default::default()
    };
    Ok(brief(&ops::add::add(board, &new)?))
}

pub fn prime(board: &mut Board, arguments: OneCard) -> Result<Value> {
    Ok(json!(ops::drift::prime(board, arguments.id.as_deref())?))
}

pub fn ready(board: &mut Board, arguments: Ready) -> Result<Value> {
    Ok(json!(ops::ready::ready(
        board,
        &with_labels(&arguments.labels),
        item_limit(arguments.limit)
    )?))
}

pub fn list(board: &mut Board, arguments: List) -> Result<Value> {
    let List { query, labels, limit } = arguments;
    let page = match query {
        Some(_) if !labels.is_empty() => {
            return Err(
                Error::new(Code::Usage, "a search takes no labels").hint("give query or labels")
            );
        }
        Some(query) => ops::read::search(board, &[query], item_limit(limit))?,
        None => ops::read::list(board, with_labels(&labels), false, item_limit(limit))?,
    };
    Ok(json!(page))
}

pub fn show(board: &mut Board, arguments: Show) -> Result<Value> {
    let story = ops::show::show(board, arguments.id.as_deref(), item_limit(arguments.limit))?;
    let events = story.events.iter().map(|ops::show::Entry { record, .. }| {
        let (what, text) = render::event::describe(record);
        let text = text.map(|text| text::cut(text, EXCERPT));
        let event = &record.event;
        let kind = event.action.kind();
        let mut entry = json!({"kind": kind, "at": event.at, "actor": event.actor, "what": what});
        extend(&mut entry, json!({"text": text, "not_applied": record.refusal}));
        entry
    });
    let step = match story.card.state {
        State::Started => ops::step::describe_position(board, &story.card).ok(),
        _ => None,
    };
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

pub fn start(board: &mut Board, arguments: Start) -> Result<Value> {
    let plan = arguments.plan.as_deref().map(StartPlan::new).transpose()?;
    let target = arguments.id.map_or_else(|| Target::Next(Filter::default()), Target::Card);
    let options =
        Options { worktree: arguments.worktree, stack: arguments.stack, ..Options::default() };
    board.keep_worktrees_in_workspace();
    let started = ops::step::start_planned(board, &target, options, plan.as_ref())?;
    let mut answer = briefing(&started.card);
    extend(&mut answer, json!({"worktree": started.worktree, "provisional": started.provisional}));
    if started.card.resume.is_some() {
        answer["next"] = json!("this goes on from earlier work; `prime` says why it came back");
    }
    Ok(answer)
}

pub fn note(board: &mut Board, arguments: Note) -> Result<Value> {
    Ok(brief(&ops::note::note(board, arguments.id.as_deref(), &arguments.text)?))
}

pub fn ask(board: &mut Board, arguments: Ask) -> Result<Value> {
    Ok(brief(&ops::state::ask(board, arguments.id.as_deref(), &arguments.text)?))
}

pub fn answer_question(board: &mut Board, arguments: Answer) -> Result<Value> {
    Ok(brief(&ops::state::answer(board, &arguments.id, None, &arguments.text)?))
}

pub fn run(board: &mut Board, arguments: Run) -> Result<Value> {
    board.allow_fetching()?;
    let target = ops::run::RunTarget::Gates { name: arguments.gate, on_trunk: false };
    let (_, runs) = ops::run::run(board, arguments.id.as_deref(), &target, Echo::SILENT)?;
    let mut answer = json!({"evidence": runs.iter().map(outcome).collect::<Value>()});
    if let Some(failed) = runs.iter().find(|run| !run.evidence.passed) {
        let message = format!("gate {} did not pass", failed.evidence.name());
        let hint = format!("`output` with event {} shows what it printed", failed.id);
        answer["error"] = json!(Error::new(Code::GateFailed, message).hint(hint));
    }
    Ok(answer)
}

fn outcome(run: &ops::run::Recorded) -> Value {
    let summary = render::proof::summary(run);
    let mut outcome = json!({"id": run.id, "gate": run.evidence.gate, "passed": run.evidence.passed, "summary": summary});
    extend(&mut outcome, json!({"flaky": run.flaky}));
    outcome
}

pub fn output(board: &mut Board, arguments: Output) -> Result<Value> {
    board.allow_fetching()?;
    let printed = ops::output::output(board, arguments.id.as_deref(), arguments.event.as_deref())?;
    let mut answer = json!({"evidence": outcome(&printed.evidence)});
    extend(
        &mut answer,
        json!({"stdout": ending(&printed.stdout), "stderr": ending(&printed.stderr), "absent": printed.absent}),
    );
    Ok(answer)
}

pub fn step(board: &mut Board, arguments: Step) -> Result<Value> {
    Ok(json!(match (arguments.next, arguments.back.as_deref()) {
        (false, None) => ops::step::status(board, arguments.id.as_deref())?,
        (true, None) => ops::step::next(board, arguments.id.as_deref(), None, Echo::SILENT)?,
        (false, to) => ops::step::back(board, arguments.id.as_deref(), to)?,
        (true, Some(_)) => {
            return Err(
                Error::new(Code::Usage, "a card moves one way at a time").hint("give next or back")
            );
        }
    }))
}

pub fn done(board: &mut Board, arguments: Done) -> Result<Value> {
    board.allow_fetching()?;
    let options = ops::done::Options { more: arguments.more, ..Default::default() };
    let submitted = ops::done::done(board, arguments.id.as_deref(), &options, Echo::SILENT)?;
    let mut answer = brief(&submitted.card);
    let waits = submitted.card.state != State::Done;
    let next = waits.then(|| match submitted.card.last_delivery() {
        Some(_) => format!("it is done when it has landed on {}", submitted.trunk),
        None => "the card stays yours; `done` without `more` submits its last delivery".into(),
    });
    extend(
        &mut answer,
        json!({"next": next, "lacks": submitted.lack.map(|lack| lack.to_string()), "unpushed": submitted.unpushed}),
    );
    Ok(answer)
}

pub fn release(board: &mut Board, arguments: Release) -> Result<Value> {
    let Release { reason, id, failed } = arguments;
    let card = if failed {
        ops::state::fail(board, id.as_deref(), &reason, false)?
    } else {
        ops::state::release(board, id.as_deref(), Some(&reason), false)?
    };
    Ok(brief(&card))
}
