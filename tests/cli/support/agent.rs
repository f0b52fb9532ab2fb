//! A stand-in for Claude Code: it sends the hook the same payloads, and really runs its commands.

use std::cell::Cell;
use std::process::{Child, Command};

use serde_json::{Value, json};

use super::{Place, Ran};

/// A process that is alive until it is killed or dropped.
pub struct Sleeper(Child);

impl Sleeper {
    pub fn start() -> Self {
        Self(Command::new("sleep").arg("600").spawn().unwrap())
    }

    pub fn pid(&self) -> u32 {
        self.0.id()
    }

    pub fn kill(&mut self) {
        let _ = self.0.kill();
        self.0.wait().unwrap();
    }
}

impl Drop for Sleeper {
    fn drop(&mut self) {
        self.kill();
    }
}

pub struct Agent {
    /// Where its hooks and commands run, with the client's environment.
    pub place: Place,
    name: String,
    process: Sleeper,
    calls: Cell<usize>,
    /// What the hook injected at its start.
    pub told: String,
}

impl Agent {
    /// Starts the session that the client calls `name`.
    pub fn start(place: &Place, name: &str) -> Self {
        let process = Sleeper::start();
        let place = place.with_env("CLAUDE_PID", process.pid()).with_env("CLAUDE_CODE_SESSION_ID", name);
        let mut agent =
            Self { place, name: name.to_owned(), process, calls: Cell::new(0), told: String::new() };
        agent.told = agent.hook("SessionStart", json!({ "source": "startup" }));
        agent
    }

    /// Sends one event, and returns what the hook tells the agent.
    #[track_caller]
    pub fn hook(&self, event: &str, mut payload: Value) -> String {
        payload["hook_event_name"] = event.into();
        payload["session_id"] = self.name.clone().into();
        payload["cwd"] = self.place.dir.to_str().unwrap().into();
        let ran = Ran::of(
            self.place.at(self.place.home()).leftoff("hook claude"),
            Some(payload.to_string().as_bytes()),
        );
        assert_eq!((ran.code, ran.stderr.as_str()), (0, ""), "{payload}");
        let reply: Value = serde_json::from_str(&ran.stdout).unwrap_or_default();
        reply["hookSpecificOutput"]["additionalContext"].as_str().unwrap_or_default().to_owned()
    }

    pub fn prompt(&self, prompt: &str) -> &Self {
        self.hook("UserPromptSubmit", json!({ "prompt": prompt }));
        self
    }

    /// Announces a call, and returns the payload to end it with.
    pub fn begin(&self, tool: &str, input: Value) -> Value {
        self.calls.set(self.calls.get() + 1);
        let id = format!("call-{}-{}", self.process.pid(), self.calls.get());
        let call = json!({ "tool_name": tool, "tool_input": input, "tool_use_id": id });
        self.hook("PreToolUse", call.clone());
        call
    }

    /// Writes a file with the edit tool, and returns what the hook tells the agent.
    pub fn edit(&self, path: &str, content: &str) -> String {
        let call = self.begin("Write", json!({ "file_path": self.place.dir.join(path), "content": content }));
        self.place.write(path, content);
        self.hook("PostToolUse", call)
    }

    /// Runs a shell command between its two hooks, and returns what the second tells the agent.
    pub fn bash(&self, command: &str) -> String {
        let mut call = self.begin("Bash", json!({ "command": command }));
        let Ran { code, stdout, stderr } = self.place.try_sh(command);
        if code == 0 {
            call["tool_response"] = json!({ "stdout": stdout, "stderr": stderr, "interrupted": false });
            return self.hook("PostToolUse", call);
        }
        call["error"] = format!("Exit code {code}\n{stdout}{stderr}").into();
        self.hook("PostToolUseFailure", call)
    }

    /// Ends the turn.
    pub fn stop(&self, message: &str) {
        self.hook("Stop", json!({ "last_assistant_message": message }));
    }

    pub fn kill(&mut self) {
        self.process.kill();
    }
}
