use std::path::PathBuf;

use leftoff_ledger::{Access, Paging};
use leftoff_work::session::{Client, Status};
use serde_json::{Value, json};

use super::{Imported, recognise};
use crate::{Environment, Target, Workspace};

const AT: &str = "2026-03-01T10:00:00Z";

struct Scratch(tempfile::TempDir);

impl Scratch {
    fn new() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let mut git = std::process::Command::new("git");
        git.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        assert!(git.args(["init", "-q"]).arg(scratch.path().join("app")).output().unwrap().status.success());
        Self(scratch)
    }

    fn workspace(&self) -> Workspace {
        let environment =
            Environment { home: self.0.path().join("store"), actor: None, session: None, agents: Vec::new() };
        let target = Target { dir: Some(self.0.path().join("app")), ..Target::default() };
        Workspace::open(environment, &target, Access::Read).unwrap()
    }

    /// Saved as on Windows, with an unknown row, and cut in its last line.
    fn write(&self, rows: &[Value]) -> PathBuf {
        let path = self.0.path().join("transcript.jsonl");
        let rows: String = rows.iter().map(|row| format!("{row}\r\n\r\n")).collect();
        std::fs::write(
            &path,
            format!("\u{feff}{rows}{{\"type\":\"new\",\"payload\":{{}}}}\n{{\"type\":\"us"),
        )
        .unwrap();
        path
    }
}

fn header(client: Client) -> Vec<Value> {
    let row = |mut row: Value| {
        row["timestamp"] = AT.into();
        row
    };
    let (head, prompt) = match client {
        Client::Claude => (
            json!({"type": "user", "parentUuid": null, "sessionId": "s", "isMeta": true, "cwd": "/old/app"}),
            json!({"type": "user", "message": {"content": "Fix it"}}),
        ),
        Client::Codex => (
            json!({"type": "session_meta", "payload": {"id": "s", "cwd": "/old/app"}}),
            codex(
                json!({"type": "item_completed", "item": {"type": "UserMessage", "content": [{"text": "Fix it"}]}}),
            ),
        ),
        Client::Gemini => (
            json!({"sessionId": "s", "projectHash": "0"}),
            json!({"type": "user", "content": [{"text": "<hook_context>old</hook_context>\n\nFix it"}]}),
        ),
        Client::Pi => (
            json!({"type": "session", "id": "s", "cwd": "/old/app"}),
            json!({"type": "message", "message": {"role": "user", "content": "Fix it"}}),
        ),
    };
    vec![row(head), row(prompt)]
}

fn codex(payload: Value) -> Value {
    json!({"type": "event_msg", "payload": payload})
}

/// The rows of a command that exits 3. The first is written before it runs.
fn failing(client: Client, id: &str, command: &str) -> Vec<Value> {
    let input = json!({"command": command});
    match client {
        Client::Claude => vec![
            json!({"type": "assistant", "message": {"content": [{"type": "tool_use", "id": id, "name": "Bash", "input": input}]}}),
            json!({"type": "user", "message": {"content": [
                {"type": "tool_result", "tool_use_id": id, "is_error": true, "content": "Exit code 3\nFAIL"}]}}),
        ],
        Client::Codex => vec![
            codex(json!({"type": "custom_tool_call", "name": "exec", "call_id": id,
                "input": format!("text(await tools.exec_command({}));", json!({"cmd": command}))})),
            codex(
                json!({"type": "item_completed", "item": {"type": "CommandExecution", "id": format!("exec-{id}"),
                "command": ["/bin/bash", "-lc", command], "cwd": "file:///old/%61pp", "exit_code": 3, "aggregated_output": "FAIL"}}),
            ),
            codex(json!({"type": "custom_tool_call_output", "call_id": id, "output": "Script completed"})),
        ],
        Client::Gemini => ["scheduled", "success"]
            .map(|status| {
                let response = json!({"output": "Output: FAIL\nExit Code: 3\nProcess Group PGID: 7"});
                json!({"type": "gemini", "toolCalls": [{"id": id, "name": "run_shell_command", "args": input,
                    "status": status, "result": [{"functionResponse": {"response": response}}]}]})
            })
            .into(),
        Client::Pi => vec![
            json!({"type": "message", "message": {"role": "assistant", "stopReason": "toolUse",
                "content": [{"type": "toolCall", "id": id, "name": "bash", "arguments": input}]}}),
            json!({"type": "message", "message": {"role": "toolResult", "toolCallId": id, "toolName": "bash",
                "isError": true, "content": [{"text": "FAIL\n\nCommand exited with code 3"}]}}),
        ],
    }
}

#[test]
fn a_killed_session_is_rebuilt_once() {
    for &client in <Client as leftoff_work::Named>::ALL {
        let scratch = Scratch::new();
        let unfinished = failing(client, "2", "./migrate.sh")[..1].to_vec();
        let path = scratch.write(&[header(client), failing(client, "1", "./test.sh"), unfinished].concat());
        assert_eq!(recognise(&std::fs::read(&path).unwrap()), Some(client));

        let all = Imported { sessions: 1, turns: 1, calls: 2, rows_skipped: 1, ..Imported::default() };
        assert_eq!(scratch.workspace().import_transcript(&path, client, true).unwrap(), all, "{client:?}");
        assert!(!scratch.0.path().join("store").exists());
        let mut workspace = scratch.workspace();
        assert_eq!(workspace.import_transcript(&path, client, false).unwrap(), all);
        let again = Imported { already_recorded: 1, rows_skipped: 1, ..Imported::default() };
        assert_eq!(workspace.import_transcript(&path, client, false).unwrap(), again);

        assert_eq!(workspace.history(&Paging::default()).unwrap().items.len(), 1);
        let shown = workspace.session(Some("s"), &Paging::default()).unwrap().summary;
        assert_eq!(shown.status, Status::Interrupted);
        assert_eq!(serde_json::to_value(&shown).unwrap()["reconstructed"], true);
        let packet = workspace.resume(None).unwrap().text;
        for wanted in
            ["> Fix it", "exit 3", "`./test.sh`\n", "> FAIL", "`./migrate.sh` began and gave no result"]
        {
            assert!(packet.contains(wanted), "{client:?} lacks {wanted}:\n{packet}");
        }
    }
}

#[test]
fn a_transcript_that_grew_adds_only_its_new_part() {
    let (scratch, client) = (Scratch::new(), Client::Claude);
    let mut rows = header(client);
    rows.extend((0..1200).flat_map(|number| failing(client, &number.to_string(), "./test.sh")));
    let mut workspace = scratch.workspace();
    let mut import =
        |rows: &[Value]| workspace.import_transcript(&scratch.write(rows), client, false).unwrap();
    assert_eq!(import(&rows[..rows.len() - 3]).calls, 1199);
    assert_eq!(import(&rows).calls, 1);
    assert_eq!(workspace.packet(false).unwrap().unknown.len(), 0);
}

#[test]
fn other_files_are_no_transcripts() {
    for text in ["", "{\n \"sessionId\": 1 }", r#"{"id":"a-1","title":"\"parentUuid\":"}"#, "[1]"] {
        assert_eq!(recognise(text.as_bytes()), None, "{text}");
    }
    let scratch = Scratch::new();
    let error = scratch.workspace().import_transcript(&scratch.write(&[]), Client::Pi, false).unwrap_err();
    assert!(error.code == crate::codes::BAD_FILE);
}
