//! What the model was given.

use serde_json::Value;

/// One request of the agent's conversation, as the model server received it.
#[derive(Clone, Debug)]
pub struct ModelRequest {
    /// In the shape of the client's own model API.
    pub body: Value,
}

impl ModelRequest {
    /// Every string in the instructions and the conversation, unescaped, each on its own line.
    /// The top-level list of tool definitions is left out.
    pub fn text(&self) -> String {
        let mut strings = Vec::new();
        for field in ["system", "instructions", "systemInstruction", "messages", "input", "contents"] {
            collect_strings(&self.body[field], &mut strings);
        }
        strings.join("\n")
    }
}

fn collect_strings<'a>(value: &'a Value, strings: &mut Vec<&'a str>) {
    match value {
        Value::String(string) => strings.push(string),
        Value::Array(items) => items.iter().for_each(|item| collect_strings(item, strings)),
        Value::Object(fields) => fields.values().for_each(|field| collect_strings(field, strings)),
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}
