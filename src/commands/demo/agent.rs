//! The demo's pretend agent. It really edits files and runs commands, and calls the hook as Claude Code does.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use leftoff_ledger::{IoContext, Result};
use serde_json::{Value, json};

/// The line that tells the demo that the long command is under way.
pub const READY: &str = "ready";

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Part {
    Killed,
    Careless,
}

struct Agent {
    session: &'static str,
    calls: usize,
}

pub fn play(part: Part) -> Result<()> {
    let mut agent =
        Agent { session: if matches!(part, Part::Killed) { "demo-1" } else { "demo-2" }, calls: 0 };
    let played = match part {
        Part::Killed => agent.be_killed(),
        Part::Careless => {
            agent.begin("Start again from a clean tree.").and_then(|()| agent.run("git reset --hard"))
        }
    };
    played.on_file("play the agent in", Path::new("the demo's folder"))
}

impl Agent {
    fn be_killed(&mut self) -> std::io::Result<()> {
        self.begin("Make refunds retry three times, then run the tests and the migration.")?;
        self.write("NOTES.md", "Retry three times.\n")?;
        self.run("./lint.sh")?;
        self.write("src/refund.py", "MAX_RETRIES = 3\n")?;
        self.run("./test.sh")?;
        self.call("Bash", json!({ "command": "./migrate.sh" }))?;
        let mut migration = Command::new("./migrate.sh")
            .env("CLAUDE_CODE_SESSION_ID", self.session)
            .stdout(Stdio::piped())
            .spawn()?;
        migration
            .stdout
            .take()
            .into_iter()
            .try_for_each(|output| BufReader::new(output).read_line(&mut String::new()).map(drop))?;
        println!("runs   ./migrate.sh\n{READY}");
        migration.wait().map(drop)
    }

    fn begin(&self, prompt: &str) -> std::io::Result<()> {
        println!("asked  {prompt}");
        self.hook("SessionStart", json!({ "source": "startup" }))?;
        self.hook("UserPromptSubmit", json!({ "prompt": prompt }))
    }

    fn write(&mut self, path: &str, content: &str) -> std::io::Result<()> {
        println!("edits  {path}");
        let call = self.call("Write", json!({ "file_path": path, "content": content }))?;
        std::fs::write(path, content)?;
        self.hook("PostToolUse", call)
    }

    fn run(&mut self, command: &str) -> std::io::Result<()> {
        println!("runs   {command}");
        let mut call = self.call("Bash", json!({ "command": command }))?;
        let output = Command::new("sh").args(["-c", command]).output()?;
        let stdout = String::from_utf8_lossy(&output.stdout);
        if output.status.success() {
            call["tool_response"] = json!({ "stdout": stdout });
            return self.hook("PostToolUse", call);
        }
        call["error"] = format!("Exit code {}\n{stdout}", output.status.code().unwrap_or(1)).into();
        self.hook("PostToolUseFailure", call)
    }

    fn call(&mut self, tool: &str, input: Value) -> std::io::Result<Value> {
        self.calls += 1;
        let call = json!({ "tool_name": tool, "tool_input": input, "tool_use_id": self.calls.to_string() });
        self.hook("PreToolUse", call.clone())?;
        Ok(call)
    }

    /// Prints what the hook has to say to the user.
    fn hook(&self, event: &str, mut payload: Value) -> std::io::Result<()> {
        payload["hook_event_name"] = event.into();
        payload["session_id"] = self.session.into();
        let mut hook = Command::new(std::env::current_exe()?);
        hook.args(["hook", "claude"]).env("CLAUDE_PID", std::process::id().to_string());
        let mut hook = hook.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        hook.stdin
            .take()
            .into_iter()
            .try_for_each(|mut stdin| stdin.write_all(payload.to_string().as_bytes()))?;
        let reply: Value = serde_json::from_slice(&hook.wait_with_output()?.stdout).unwrap_or_default();
        reply["systemMessage"].as_str().into_iter().for_each(|message| println!("{message}"));
        Ok(())
    }
}
