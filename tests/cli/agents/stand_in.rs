//! Each client's hook payloads, without the client.

use std::cell::Cell;
use std::io::Write;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::{Place, Ran};

pub const CLIENTS: [&str; 4] = ["claude", "codex", "gemini", "pi"];

pub struct StandIn {
    pub place: Place,
    client: &'static str,
    calls: Cell<usize>,
    /// How often each hook is registered.
    pub copies: usize,
}

impl StandIn {
    /// Its process is the test's, so it is live until it sends its end.
    pub fn new(place: &Place, client: &'static str) -> Self {
        Self { place: place.clone(), client, calls: Cell::new(0), copies: 1 }
    }

    fn pick<T: Copy>(&self, by_client: [T; 4]) -> T {
        by_client[CLIENTS.iter().position(|client| *client == self.client).unwrap()]
    }

    fn transcript(&self) -> PathBuf {
        self.place.home().join(format!("{}.jsonl", self.client))
    }

    pub fn write_row(&self, row: Value) {
        let mut file = std::fs::File::options().create(true).append(true).open(self.transcript()).unwrap();
        writeln!(file, "{row}").unwrap();
    }

    /// Returns what the hook prints.
    #[track_caller]
    pub fn send(&self, event: &str, mut payload: Value) -> String {
        payload["hook_event_name"] = event.into();
        payload["session_id"] = format!("{}-1", self.client).into();
        payload["transcript_path"] = json!(self.transcript());
        payload.as_object_mut().unwrap().entry("cwd").or_insert(json!(self.place.dir));
        let send = |_| {
            let hook = self.place.leftoff(&format!("hook {}", self.client));
            let ran = Ran::of(hook, Some(payload.to_string().as_bytes()));
            assert_eq!((ran.code, ran.stderr.as_str()), (0, ""), "{payload}");
            ran.stdout
        };
        (0..self.copies).map(send).collect()
    }

    pub fn prompt(&self, prompt: &str) -> &Self {
        let event = self.pick(["UserPromptSubmit", "UserPromptSubmit", "BeforeAgent", "input"]);
        self.send(event, json!({ "prompt": prompt }));
        self
    }

    pub fn begin(&self, command: &str) -> Value {
        self.calls.set(self.calls.get() + 1);
        let tool = self.pick(["Bash", "Bash", "run_shell_command", "bash"]);
        let mut call = json!({ "tool_name": tool, "tool_input": { "command": command } });
        if self.client != "gemini" {
            call["tool_use_id"] = format!("call-{}", self.calls.get()).into();
        }
        self.send(self.pick(["PreToolUse", "PreToolUse", "BeforeTool", "tool_call"]), call.clone());
        call
    }

    pub fn respond(&self, mut call: Value, response: Value) {
        call["tool_response"] = response;
        self.send(self.pick(["PostToolUse", "PostToolUse", "AfterTool", "tool_result"]), call);
    }

    pub fn write_exit_row(&self, call: &Value, code: i32) {
        let item = json!({ "type": "CommandExecution", "id": call["tool_use_id"], "status": "failed", "exit_code": code });
        self.write_row(json!({ "type": "event_msg", "payload": { "type": "item_completed", "item": item } }));
    }

    /// A command that exits with `code`, which is not 0.
    pub fn fail(&self, command: &str, code: i32, output: &str) -> &Self {
        let mut call = self.begin(command);
        let response = match self.client {
            "claude" => {
                call["error"] = format!("Exit code {code}\n{output}").into();
                self.send("PostToolUseFailure", call);
                return self;
            }
            "codex" => {
                self.write_exit_row(&call, code);
                json!(output)
            }
            "gemini" => gemini_response(
                &format!("Output: {output}\nExit Code: {code}\nProcess Group PGID: 7"),
                output,
            ),
            _ => {
                json!({ "output": format!("{output}\n\nCommand exited with code {code}"), "is_error": true })
            }
        };
        self.respond(call, response);
        self
    }

    pub fn stop(&self, message: &str) -> &Self {
        let event = self.pick(["Stop", "Stop", "AfterAgent", "agent_settled"]);
        self.send(event, json!({ "last_assistant_message": message, "prompt_response": message }));
        self
    }

    pub fn end(&self) {
        self.send(self.pick(["SessionEnd", "SessionEnd", "SessionEnd", "session_shutdown"]), json!({}));
    }

    pub fn shown(&self) -> Value {
        self.place.json(&format!("session show {}-1", self.client))
    }

    pub fn trace(&self) -> Vec<String> {
        trace(&self.shown())
    }
}

pub fn gemini_response(told: &str, shown: &str) -> Value {
    json!({ "llmContent": format!("<untrusted_context>\n{told}\n</untrusted_context>"), "returnDisplay": shown })
}

/// A shown session's prompts and calls, oldest first, a line each.
pub fn trace(session: &Value) -> Vec<String> {
    let text = |value: &Value| value.as_str().unwrap_or("none").to_owned();
    let call = |call: &Value| match call["exit_code"].as_i64() {
        Some(code) => format!("{}: exit {code}", text(&call["call"])),
        None => format!("{}: {}", text(&call["call"]), text(&call["outcome"])),
    };
    let mut lines = Vec::new();
    for turn in session["items"].as_array().unwrap().iter().rev() {
        lines.push(format!("> {}", text(&turn["prompt"])));
        lines.extend(turn["calls"].as_array().unwrap().iter().map(call));
    }
    lines
}

/// Every byte under `dir`, as text.
pub fn all_bytes(dir: &std::path::Path) -> String {
    let entry = |entry: std::fs::DirEntry| match entry.file_type().unwrap() {
        kind if kind.is_dir() => all_bytes(&entry.path()),
        kind if kind.is_file() => String::from_utf8_lossy(&std::fs::read(entry.path()).unwrap()).into_owned(),
        _ => String::new(),
    };
    std::fs::read_dir(dir).unwrap().flatten().map(entry).collect()
}
