//! A scripted model, which speaks the streaming APIs of Anthropic, OpenAI and Google.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use tiny_http::{Header, Response, Server};

/// The tokens that each reply says it has read and written.
pub const READ: u64 = 1000;
const WRITTEN: u64 = 50;
const LAST_WORDS: &str = "That is all.";

/// A tool's name and its input. With none, the model ends its turn.
pub type Call = Option<(&'static str, Value)>;

pub struct Model {
    pub url: String,
    /// The requests that offered tools, in order. Others, as for a session's title, are not kept.
    pub requests: Arc<Mutex<Vec<String>>>,
}

impl Model {
    /// `script` is given the number of each request that offers tools, from 0.
    pub fn serve(script: impl Fn(usize) -> Call + Send + 'static) -> Self {
        let server = Server::http("127.0.0.1:0").unwrap();
        let url = format!("http://{}", server.server_addr());
        let requests = Arc::new(Mutex::new(Vec::new()));
        let kept = requests.clone();
        std::thread::spawn(move || {
            for (number, mut request) in server.incoming_requests().enumerate() {
                let body = std::io::read_to_string(request.as_reader()).unwrap_or_default();
                let Some(stream) = stream_for(request.url()) else {
                    let _ = request.respond(Response::empty(404));
                    continue;
                };
                let mut call = None;
                if body.contains(r#""tools":[{"#) {
                    let mut kept = kept.lock().unwrap();
                    call = script(kept.len());
                    kept.push(body);
                }
                let kind: Header = "Content-Type: text/event-stream".parse().unwrap();
                let text = stream(&format!("call_{number}"), call);
                let _ = request.respond(Response::from_string(text).with_header(kind));
            }
        });
        Self { url, requests }
    }
}

fn stream_for(url: &str) -> Option<fn(&str, Call) -> String> {
    match url.split('?').next()? {
        "/v1/messages" => Some(messages),
        "/v1/responses" => Some(responses),
        "/v1/chat/completions" => Some(chat),
        path if path.ends_with(":streamGenerateContent") => Some(generate_content),
        _ => None,
    }
}

fn named_events(events: &[Value]) -> String {
    let event =
        |event: &Value| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap());
    events.iter().map(event).collect()
}

fn messages(id: &str, call: Call) -> String {
    let (block, delta, stop_reason) = match call {
        Some((name, input)) => (
            json!({"type": "tool_use", "id": id, "name": name, "input": {}}),
            json!({"type": "input_json_delta", "partial_json": input.to_string()}),
            "tool_use",
        ),
        None => (
            json!({"type": "text", "text": ""}),
            json!({"type": "text_delta", "text": LAST_WORDS}),
            "end_turn",
        ),
    };
    let message = json!({
        "id": id, "type": "message", "role": "assistant", "model": "mock", "content": [],
        "usage": {"input_tokens": READ, "output_tokens": 1},
    });
    named_events(&[
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({
            "type": "message_delta",
            "delta": {"stop_reason": stop_reason},
            "usage": {"output_tokens": WRITTEN},
        }),
        json!({"type": "message_stop"}),
    ])
}

/// Codex offers its tools as functions of JavaScript.
fn responses(id: &str, call: Call) -> String {
    let item = match call {
        Some((name, input)) => json!({
            "type": "custom_tool_call", "call_id": id, "name": "exec",
            "input": format!("text(await tools.{name}({input}))"),
        }),
        None => json!({
            "type": "message", "role": "assistant", "id": id,
            "content": [{"type": "output_text", "text": LAST_WORDS}],
        }),
    };
    let usage =
        json!({"input_tokens": READ, "output_tokens": WRITTEN, "total_tokens": READ + WRITTEN});
    named_events(&[
        json!({"type": "response.created", "response": {"id": id}}),
        json!({"type": "response.output_item.done", "item": item}),
        json!({"type": "response.completed", "response": {"id": id, "usage": usage}}),
    ])
}

fn generate_content(_: &str, call: Call) -> String {
    let part = match call {
        Some((name, input)) => json!({"functionCall": {"name": name, "args": input}}),
        None => json!({ "text": LAST_WORDS }),
    };
    let chunk = json!({
        "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": READ, "candidatesTokenCount": WRITTEN},
    });
    format!("data: {chunk}\n\n")
}

fn chat(id: &str, call: Call) -> String {
    let (delta, finish_reason) = match call {
        Some((name, input)) => {
            let function = json!({"name": name, "arguments": input.to_string()});
            let call = json!({"index": 0, "id": id, "type": "function", "function": function});
            (json!({"role": "assistant", "tool_calls": [call]}), "tool_calls")
        }
        None => (json!({"role": "assistant", "content": LAST_WORDS}), "stop"),
    };
    let chunk = json!({
        "id": id, "object": "chat.completion.chunk", "created": 1, "model": "mock",
        "choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}],
        "usage": {"prompt_tokens": READ, "completion_tokens": WRITTEN},
    });
    format!("data: {chunk}\n\ndata: [DONE]\n\n")
}
