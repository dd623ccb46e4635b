//! The tools' definitions. Every word here is in an agent's context on every turn.

use rmcp::model::{JsonObject, ToolAnnotations};
use serde_json::{Value, json};

use super::calls::{self, Arguments};
use crate::error::{Code, Error, Result};
use crate::ops::Board;

#[derive(Clone, Copy, PartialEq)]
pub enum Effect {
    Reads,
    Writes,
    RunsGates,
}

pub struct Tool {
    pub name: &'static str,
    description: &'static str,
    pub effect: Effect,
    /// The arguments besides `cwd`, with `!` after those that are required.
    takes: &'static str,
    pub run: fn(&mut Board, Arguments) -> Result<Value>,
}

pub fn all() -> [Tool; 12] {
    use Effect::{Reads, RunsGates, Writes};
    let tool = |name,
                effect,
                takes,
                run: fn(&mut Board, Arguments) -> Result<Value>,
                description| { Tool { name, description, effect, takes, run } };
    [
        tool(
            "prime",
            Reads,
            "id",
            calls::prime,
            "What to know before working: the card held, its step and that step's knowledge.",
        ),
        tool(
            "add",
            Writes,
            "title! body priority labels after parent scope criteria workflow",
            calls::add,
            "Add a card.",
        ),
        tool(
            "ready",
            Reads,
            "labels limit",
            calls::ready,
            "List the cards that can be started, best first.",
        ),
        tool(
            "list",
            Reads,
            "query labels limit",
            calls::list,
            "List the unfinished cards, or search all cards.",
        ),
        tool("show", Reads, "id limit", calls::show, "A card, and its latest events."),
        tool(
            "start",
            Writes,
            "id plan worktree",
            calls::start,
            "Claim a card; with no id, the best ready one.",
        ),
        tool(
            "note",
            Writes,
            "text! id",
            calls::note,
            "Add a note that whoever continues the card will see.",
        ),
        tool(
            "run",
            RunsGates,
            "gate id",
            calls::run,
            "Run a gate of .board.toml, or all of them, and record the evidence.",
        ),
        tool(
            "output",
            Reads,
            "event id",
            calls::output,
            "The end of what a recorded run printed; by default the card's latest.",
        ),
        tool(
            "step",
            RunsGates,
            "id next back",
            calls::step,
            "Where a card is in its workflow and what is missing, or move it.",
        ),
        tool(
            "done",
            RunsGates,
            "id",
            calls::done,
            "Run the gates and submit the card's commits. It is done only once they land on the trunk.",
        ),
        tool("release", Writes, "reason! id failed", calls::release, "Give a claimed card back."),
    ]
}

fn property(name: &str) -> Value {
    let text = |description| json!({"type": "string", "description": description});
    let texts = |description| json!({"type": "array", "items": {"type": "string"}, "description": description});
    let flag = |description| json!({"type": "boolean", "description": description});
    match name {
        "cwd" => text("The worktree you work in, if not the server's"),
        "id" => text("A card's id; usually defaults to the one held"),
        "priority" => {
            json!({"type": "integer", "minimum": 0, "maximum": 4, "description": "0 is highest"})
        }
        "limit" => json!({"type": "integer", "minimum": 1, "maximum": calls::MOST}),
        "labels" => json!({"type": "array", "items": {"type": "string"}}),
        "after" => texts("Ids of cards that it waits for"),
        "parent" => text("Id of the card that it is part of"),
        "scope" => texts("Globs of the files that it may touch"),
        "criteria" => texts("Each may end in [gate: NAME] or [test: NAME]"),
        "query" => text("Words to search for"),
        "plan" => text("Stands in for a workflow's planning steps"),
        "worktree" => flag("Make a new worktree; pass its path as cwd from then on"),
        "next" => flag("Run the step's gates and go on"),
        "back" => text("An earlier step to return to"),
        "failed" => flag("The try failed, and reason is its error"),
        _ => json!({"type": "string"}),
    }
}

impl Tool {
    fn arguments(&self) -> impl Iterator<Item = &'static str> {
        self.takes.split(' ').map(|name| name.trim_end_matches('!')).chain(["cwd"])
    }

    fn required(&self) -> impl Iterator<Item = &'static str> {
        self.takes.split(' ').filter_map(|name| name.strip_suffix('!'))
    }

    pub fn definition(&self) -> rmcp::model::Tool {
        let properties = self.arguments().map(|name| (name.to_owned(), property(name))).collect();
        let mut schema = JsonObject::new();
        schema.insert("type".into(), "object".into());
        schema.insert("properties".into(), Value::Object(properties));
        if self.required().next().is_some() {
            schema.insert("required".into(), self.required().collect());
        }
        let tool = rmcp::model::Tool::new(self.name, self.description, schema);
        match self.effect {
            Effect::Reads => tool.with_annotations(ToolAnnotations::new().read_only(true)),
            Effect::Writes => tool.with_annotations(ToolAnnotations::new().destructive(false)),
            Effect::RunsGates => tool,
        }
    }

    /// An argument that the tool does not take is refused, since ignoring it would mislead.
    pub fn parse(&self, mut given: JsonObject) -> Result<Arguments> {
        given.retain(|_, value| !value.is_null());
        let refuse = |problem: String| {
            let takes: Vec<_> = self.arguments().collect();
            Error::new(Code::Usage, problem).hint(format!(
                "`{}` takes {}",
                self.name,
                takes.join(", ")
            ))
        };
        if let Some(unknown) =
            given.keys().find(|&name| self.arguments().all(|known| known != name))
        {
            return Err(refuse(format!("there is no argument {unknown:.40}")));
        }
        if let Some(missing) = self.required().find(|&name| !given.contains_key(name)) {
            return Err(refuse(format!("{missing} is missing")));
        }
        serde_json::from_value(given.into())
            .map_err(|error| refuse(format!("{:.200}", error.to_string())))
    }
}
