//! The three model APIs, as far as a scripted reply needs them.

mod anthropic;
mod gemini;
mod openai;

use std::sync::atomic::{AtomicU64, Ordering};

use serde_json::Value;

/// One answer of the model.
pub(crate) enum Reply {
    Text(String),
    Call { tool: String, input: Value },
}

impl Reply {
    pub fn call(tool: impl Into<String>, input: Value) -> Self {
        Self::Call { tool: tool.into(), input }
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Api {
    Anthropic,
    OpenAi,
    Gemini,
}

impl Api {
    /// Only the endpoints that carry the conversation: clients do without the others.
    pub fn serving(url: &str) -> Option<Self> {
        match url.split('?').next()? {
            "/v1/messages" => Some(Self::Anthropic),
            "/v1/responses" => Some(Self::OpenAi),
            path if path.ends_with(":streamGenerateContent") => Some(Self::Gemini),
            _ => None,
        }
    }

    /// The reply as server-sent events.
    pub fn stream(self, reply: &Reply) -> String {
        // Shared by all runs, so that a resumed session never meets an id twice.
        static REPLIES: AtomicU64 = AtomicU64::new(1);
        let id = format!("{:020}", REPLIES.fetch_add(1, Ordering::Relaxed));
        let events = match self {
            Self::Anthropic => anthropic::events(reply, &id),
            Self::OpenAi => openai::events(reply, &id),
            Self::Gemini => gemini::events(reply),
        };
        events.iter().map(frame).collect()
    }
}

fn frame(event: &Value) -> String {
    match event["type"].as_str() {
        Some(name) => format!("event: {name}\ndata: {event}\n\n"),
        None => format!("data: {event}\n\n"),
    }
}
