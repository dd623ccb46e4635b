//! The tools' definitions. The comment on a tool is its description, and so is in an agent's context
//! on every turn.

use std::sync::Arc;

use rmcp::handler::server::tool::ToolRouter;
use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::{CallToolResult, JsonObject, Tool};
use rmcp::{tool, tool_router};
use serde_json::Value;

use super::arguments::{
    Add, Answer, Ask, Call, Done, List, Note, OneCard, Output, Ready, Release, Run, Show, Start,
    Step,
};
use super::calls::{self, answer};
use crate::error::{Code, Error, Result};

pub struct Tools;

#[tool_router]
impl Tools {
    /// What to know before working: the claimed card, its step and that step's knowledge.
    #[tool(annotations(read_only_hint = true))]
    fn prime(Parameters(call): Parameters<Call<OneCard>>) -> CallToolResult {
        answer(call, calls::prime)
    }

    /// Add a card.
    #[tool(annotations(destructive_hint = false))]
    fn add(Parameters(call): Parameters<Call<Add>>) -> CallToolResult {
        answer(call, calls::add)
    }

    /// List the cards that can be started, best first.
    #[tool(annotations(read_only_hint = true))]
    fn ready(Parameters(call): Parameters<Call<Ready>>) -> CallToolResult {
        answer(call, calls::ready)
    }

    /// List the unfinished cards, or search all cards.
    #[tool(annotations(read_only_hint = true))]
    fn list(Parameters(call): Parameters<Call<List>>) -> CallToolResult {
        answer(call, calls::list)
    }

    /// A card, and its latest events.
    #[tool(annotations(read_only_hint = true))]
    fn show(Parameters(call): Parameters<Call<Show>>) -> CallToolResult {
        answer(call, calls::show)
    }

    /// Claim a card; with no id, the best ready one.
    #[tool(annotations(destructive_hint = false))]
    fn start(Parameters(call): Parameters<Call<Start>>) -> CallToolResult {
        answer(call, calls::start)
    }

    /// Add a note that whoever continues the card will see.
    #[tool(annotations(destructive_hint = false))]
    fn note(Parameters(call): Parameters<Call<Note>>) -> CallToolResult {
        answer(call, calls::note)
    }

    /// Run a gate of .board.toml, or all of them, and record the evidence.
    #[tool]
    fn run(Parameters(call): Parameters<Call<Run>>) -> CallToolResult {
        answer(call, calls::run)
    }

    /// The end of what a recorded run printed; by default the card's latest.
    #[tool(annotations(read_only_hint = true))]
    fn output(Parameters(call): Parameters<Call<Output>>) -> CallToolResult {
        answer(call, calls::output)
    }

    /// Where a card is in its workflow and what is missing, or move it.
    #[tool]
    fn step(Parameters(call): Parameters<Call<Step>>) -> CallToolResult {
        answer(call, calls::step)
    }

    /// Run the gates and submit the card's commits. It is done only once they land on the trunk.
    #[tool]
    fn done(Parameters(call): Parameters<Call<Done>>) -> CallToolResult {
        answer(call, calls::done)
    }

    /// Stop and ask a person, if you cannot finish honestly. The card is held until answered.
    #[tool(annotations(destructive_hint = false))]
    fn ask(Parameters(call): Parameters<Call<Ask>>) -> CallToolResult {
        answer(call, calls::ask)
    }

    /// Record a person's answer to a card's question.
    #[tool(annotations(destructive_hint = false))]
    fn answer(Parameters(call): Parameters<Call<Answer>>) -> CallToolResult {
        answer(call, calls::answer_question)
    }

    /// Give a claimed card back.
    #[tool(annotations(destructive_hint = false))]
    fn release(Parameters(call): Parameters<Call<Release>>) -> CallToolResult {
        answer(call, calls::release)
    }
}

/// All the tools, with their schemas shortened.
pub fn router() -> ToolRouter<Tools> {
    let mut router = Tools::tool_router();
    for route in router.map.values_mut() {
        shorten(Arc::make_mut(&mut route.attr.input_schema));
    }
    router
}

/// Removes what tells an agent nothing from a derived schema: the draft's URL, empty defaults, the
/// widths of integers, and the `null` in the type of an optional argument.
fn shorten(schema: &mut JsonObject) {
    schema.shift_remove("$schema");
    let Some(Value::Object(properties)) = schema.get_mut("properties") else { return };
    for property in properties.values_mut().filter_map(Value::as_object_mut) {
        property.shift_remove("default");
        property.shift_remove("format");
        if let Some(Value::Array(types)) = property.get("type")
            && let Some(only) = types.iter().find(|name| *name != "null")
        {
            property.insert("type".to_owned(), only.clone());
        }
    }
}

fn argument_names(tool: &Tool) -> Vec<&str> {
    let properties = tool.input_schema.get("properties").and_then(Value::as_object);
    properties.into_iter().flat_map(JsonObject::keys).map(String::as_str).collect()
}

/// Refuses a missing argument, and also one that the tool does not take, since ignoring it would mislead.
pub fn check_arguments(tool: &Tool, given: &JsonObject) -> Result<()> {
    let known = argument_names(tool);
    if let Some(unknown) = given.keys().find(|name| !known.contains(&name.as_str())) {
        return Err(usage(tool, format!("there is no argument {unknown:.40}")));
    }
    let required = tool.input_schema.get("required").and_then(Value::as_array);
    for name in required.into_iter().flatten().filter_map(Value::as_str) {
        if !given.contains_key(name) {
            return Err(usage(tool, format!("{name} is missing")));
        }
    }
    Ok(())
}

/// A refusal of a call's arguments, with the right ones as its hint.
pub fn usage(tool: &Tool, problem: String) -> Error {
    let names = argument_names(tool).join(", ");
    Error::new(Code::Usage, problem).hint(format!("`{}` takes {names}", tool.name))
}
