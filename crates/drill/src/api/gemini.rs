//! Google's Gemini API, for Gemini CLI.

use serde_json::{Value, json};

use super::Reply;

pub fn events(reply: &Reply) -> Vec<Value> {
    let part = match reply {
        Reply::Text(text) => json!({"text": text}),
        Reply::Call { tool, input } => json!({"functionCall": {"name": tool, "args": input}}),
    };
    vec![json!({
        "candidates": [{"index": 0, "content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2},
    })]
}
