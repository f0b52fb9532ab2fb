//! OpenAI's Responses API, for Codex.

use serde_json::{Value, json};

use super::Reply;

pub fn events(reply: &Reply, id: &str) -> Vec<Value> {
    let item = match reply {
        Reply::Text(text) => json!({
            "type": "message", "id": format!("msg_{id}"), "role": "assistant",
            "content": [{"type": "output_text", "text": text}],
        }),
        // A custom tool takes free text, and that is the only kind that Codex is scripted to call.
        Reply::Call { tool, input } => {
            json!({"type": "custom_tool_call", "call_id": format!("call_{id}"), "name": tool, "input": input})
        }
    };
    let response = json!({"id": format!("resp_{id}")});
    vec![
        json!({"type": "response.created", "response": response}),
        json!({"type": "response.output_item.done", "output_index": 0, "item": item}),
        json!({"type": "response.completed", "response": response}),
    ]
}
