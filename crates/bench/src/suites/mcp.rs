//! Tool calls to a running MCP server, from the request's first byte to the reply's last.

use std::cell::RefCell;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::Bench;
use crate::fill::word;
use crate::report::{READ, Target, WRITE, sized, table};
use crate::stage::Stage;
use crate::timing::{Case, measure};

pub(super) struct Server {
    child: Child,
    replies: BufReader<ChildStdout>,
}

impl Server {
    pub(super) fn start(stage: &Stage) -> Result<RefCell<Self>> {
        let mut child = stage.leftoff("mcp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        Ok(RefCell::new(Self { replies: BufReader::new(child.stdout.take().context("no pipe")?), child }))
    }

    pub(super) fn call(&mut self, tool: &str, arguments: &Value) -> Result<()> {
        let meta = json!({
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientInfo": { "name": "bench", "version": "1" },
            "io.modelcontextprotocol/clientCapabilities": {},
        });
        let request = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": { "name": tool, "arguments": arguments, "_meta": meta } });
        self.child.stdin.as_mut().context("no pipe")?.write_all(format!("{request}\n").as_bytes())?;
        let mut reply = String::new();
        self.replies.read_line(&mut reply)?;
        ensure!(reply.contains(r#""isError":false"#), "{tool} failed: {reply}");
        Ok(())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.wait();
    }
}

pub fn run(bench: &Bench) -> Result<()> {
    let sizes = bench.sizes(&[10_000]);
    let stages =
        sizes.iter().map(|size| Stage::new(bench, "nodes", *size, 1000)).collect::<Result<Vec<_>>>()?;
    let servers = stages.iter().map(Server::start).collect::<Result<Vec<_>>>()?;
    let (mut cases, mut rows) = (vec![bench.floors.read(), bench.floors.write()], Vec::new());
    for ((stage, server), &size) in stages.iter().zip(&servers).zip(&sizes) {
        stage.send("UserPromptSubmit", json!({ "prompt": "Keep the graph." }))?;
        let decision = stage.json("list decision --until '1 hour ago'")?["items"][19]["id"].take();
        let calls = [
            ("`show`", "show", json!({ "id": decision }), READ),
            ("`query`", "query", json!({ "kind": "decision" }), READ),
            ("`query`, ready tasks", "query", json!({ "ready": true }), READ),
            ("`search`", "search", json!({ "text": word(3000) }), READ),
            (
                "`record`, an observation",
                "record",
                json!({ "kind": "observation", "title": "The gateway times out" }),
                WRITE,
            ),
            (
                "`record`, a decision",
                "record",
                json!({ "title": "Where to retry", "chose": "the worker", "rejected": ["the client"] }),
                WRITE,
            ),
            ("`task`, claim", "task", json!({ "action": "claim" }), WRITE),
        ];
        rows = calls.iter().map(|(name, _, _, floor)| (*name, Target::times(1.0, floor))).collect();
        cases.extend(calls.map(|(name, tool, arguments, _)| {
            Case::call(sized(name, size), move |_| server.borrow_mut().call(tool, &arguments))
        }));
    }
    table(&measure(cases, bench.runs)?, "nodes", &sizes, &rows);
    Ok(())
}
