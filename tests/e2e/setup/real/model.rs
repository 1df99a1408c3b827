//! A model that calls `get_callers` once and then stops, in each client's own API.

use serde_json::{Value, json};

use crate::support::mock::{Mock, reply};

const FUNCTION: &str = "packet_alloc";
pub const LAST_WORD: &str = "finished";

/// A tool as the client names it.
pub struct Tool {
    namespace: Value,
    pub name: String,
}

pub fn start() -> Mock {
    Mock::start(|seen, out| {
        let Ok(request) = serde_json::from_str::<Value>(&seen.body) else {
            return reply(out, 404, &[], "");
        };
        let tool = tools(&request).into_iter().find(|it| it.name.ends_with("get_callers"));
        let call = tool.filter(|_| !seen.body.contains(FUNCTION));
        let events = match &seen.target {
            path if path.contains("/messages") => anthropic(call, seen.repeats),
            path if path.contains("/responses") => responses(call),
            path if path.contains("/chat/") => chat(call),
            _ => gemini(call),
        };
        let events = events.iter().map(|event| {
            let name = event["type"].as_str().map(|name| format!("event: {name}\n"));
            format!("{}data: {event}\n\n", name.unwrap_or_default())
        });
        reply(out, 200, &["content-type: text/event-stream"], events.collect::<String>())
    })
}

/// Those that a request offers, also inside a namespace.
pub fn tools(group: &Value) -> Vec<Tool> {
    let members = ["tools", "functionDeclarations"].map(|key| group[key].as_array());
    let mut all = Vec::new();
    for member in members.into_iter().flatten().flatten() {
        let name = member["name"].as_str().or(member["function"]["name"].as_str());
        all.extend(name.map(|it| Tool { namespace: group["name"].clone(), name: it.to_owned() }));
        all.extend(tools(member));
    }
    all
}

fn arguments() -> Value {
    json!({"func": FUNCTION})
}

fn anthropic(call: Option<Tool>, turn: usize) -> Vec<Value> {
    let (block, delta, reason) = match call {
        Some(tool) => (
            json!({"type": "tool_use", "id": "toolu_1", "name": tool.name, "input": {}}),
            json!({"type": "input_json_delta", "partial_json": arguments().to_string()}),
            "tool_use",
        ),
        None => (
            json!({"type": "text", "text": ""}),
            json!({"type": "text_delta", "text": LAST_WORD}),
            "end_turn",
        ),
    };
    let usage = json!({"input_tokens": 1, "output_tokens": 1});
    let message = json!({"id": format!("msg_{turn}"), "type": "message", "role": "assistant",
        "model": "mock", "content": [], "usage": usage});
    vec![
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}),
        json!({"type": "message_stop"}),
    ]
}

fn responses(call: Option<Tool>) -> Vec<Value> {
    let item = match call {
        Some(Tool { namespace, name }) => json!({"type": "function_call", "call_id": "1",
            "namespace": namespace, "name": name, "arguments": arguments().to_string()}),
        None => json!({"type": "message", "role": "assistant",
            "content": [{"type": "output_text", "text": LAST_WORD}]}),
    };
    vec![
        json!({"type": "response.output_item.done", "item": item}),
        json!({"type": "response.completed", "response": {"id": "1"}}),
    ]
}

fn chat(call: Option<Tool>) -> Vec<Value> {
    let (delta, reason) = match call {
        Some(tool) => {
            let function = json!({"name": tool.name, "arguments": arguments().to_string()});
            let call = json!({"index": 0, "id": "1", "type": "function", "function": function});
            (json!({"tool_calls": [call]}), "tool_calls")
        }
        None => (json!({"content": LAST_WORD}), "stop"),
    };
    vec![json!({"choices": [{"index": 0, "delta": delta, "finish_reason": reason}]})]
}

fn gemini(call: Option<Tool>) -> Vec<Value> {
    let part = match call {
        Some(tool) => json!({"functionCall": {"name": tool.name, "args": arguments()}}),
        None => json!({"text": LAST_WORD}),
    };
    let content = json!({"role": "model", "parts": [part]});
    vec![json!({"candidates": [{"content": content, "finishReason": "STOP"}]})]
}
