//! A repository with its own home and store.

use std::ffi::OsStr;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::Bench;
use crate::timing::Case;

/// A program that was built beside this one.
pub fn program(name: &str) -> PathBuf {
    std::env::current_exe().unwrap_or_default().with_file_name(name)
}

pub fn output(command: &mut Command) -> Result<String> {
    let output = command.output()?;
    ensure!(output.status.success(), "{command:?} failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}

pub fn source_path(number: usize) -> String {
    format!("src/m{}/f{number}.rs", number / 50)
}

/// In a process of its own, so that its memory stays out of the figures.
pub fn fill(content: &str, store: &Path, size: usize) -> Result<()> {
    output(Command::new(std::env::current_exe()?).arg("--fill").arg(content).arg(store).arg(size.to_string()))
        .map(drop)
}

pub struct Stage {
    pub home: PathBuf,
    pub repo: PathBuf,
}

impl Stage {
    /// A committed repository of `files` files, whose store `fill` has filled with `size` of `content`.
    pub fn new(bench: &Bench, content: &str, size: usize, files: usize) -> Result<Self> {
        let home = bench.dir.join(format!("{content}-{size}-{files}"));
        let stage = Self { repo: home.join("app"), home };
        let ready = stage.home.join("ready");
        // A small store would not stay small if it were kept from run to run.
        if ready.exists() && size >= 100_000 {
            return Ok(stage);
        }
        let _ = std::fs::remove_dir_all(&stage.home);
        for number in 0..files {
            stage.write(
                &source_path(number),
                &format!("pub fn f{number}() -> usize {{\n    {number}\n}}\n"),
            )?;
        }
        std::fs::write(
            stage.home.join(".gitconfig"),
            "[user]\nname = bench\nemail = bench@example.com\n[gc]\nauto = 0\n",
        )?;
        // Git rereads a file that is as new as the index, which no settled checkout has.
        let script = "find . -type f -exec touch -t 202601010000 {} + && git init -qb main && git add . && git commit -qm start";
        output(stage.command("sh").args(["-c", script]))?;
        stage.json("init")?;
        fill(content, &stage.store()?, size)?;
        std::fs::write(ready, "")?;
        Ok(stage)
    }

    /// The project's folder.
    pub fn store(&self) -> Result<PathBuf> {
        Ok(std::fs::read_dir(self.home.join("store/projects"))?
            .next()
            .context("there is no project")??
            .path())
    }

    pub fn write(&self, path: &str, content: &str) -> Result<()> {
        let path = self.repo.join(path);
        std::fs::create_dir_all(path.parent().unwrap_or(&self.repo))?;
        Ok(std::fs::write(path, content)?)
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(&self.repo)
            .env_clear()
            .env("HOME", &self.home)
            .env("LEFTOFF_HOME", self.home.join("store"));
        command.envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        command
    }

    pub fn leftoff(&self, line: &str) -> Command {
        let mut command = self.command(program("leftoff"));
        command.args(shlex::split(line).unwrap_or_default());
        command
    }

    pub fn json(&self, line: &str) -> Result<Value> {
        Ok(serde_json::from_str::<Value>(&output(&mut self.leftoff(&format!("--json {line}")))?)?["data"]
            .take())
    }

    pub fn case(&self, name: String, line: impl Into<String>) -> Case<'_> {
        let line = line.into();
        Case::process(name, move |run| {
            Ok(self.leftoff(&line.replace("{run}", &format!("{}-{run}", std::process::id()))))
        })
    }

    pub fn git_status(&self, name: String) -> Result<Case<'_>> {
        // With a bare name and a changed environment, the standard library forks, which is slower.
        let git = output(self.command("sh").args(["-c", "command -v git"]))?;
        Ok(Case::process(name, move |_| {
            let mut command = self.command(git.trim());
            command.args(["status", "--porcelain"]).env("GIT_OPTIONAL_LOCKS", "0");
            Ok(command)
        }))
    }

    /// A hook of a session whose process is this one. `event` is Claude Code's, or else `CLIENT:EVENT`.
    pub fn hook(&self, event: &str, mut payload: Value) -> Result<Command> {
        let (client, event) = event.split_once(':').unwrap_or(("claude", event));
        (payload["hook_event_name"], payload["cwd"]) = (event.into(), json!(self.repo));
        if payload.get("session_id").is_none() {
            payload["session_id"] = format!("bench-{}", std::process::id()).into();
        }
        let mut input = tempfile::tempfile()?;
        input.write_all(payload.to_string().as_bytes())?;
        input.rewind()?;
        let mut command = self.leftoff(&format!("hook {client}"));
        command.env("CLAUDE_PID", std::process::id().to_string()).stdin(input);
        Ok(command)
    }

    pub fn send(&self, event: &str, payload: Value) -> Result<()> {
        output(&mut self.hook(event, payload)?).map(drop)
    }
}

pub fn call(id: &str, tool: &str, input: Value) -> Value {
    json!({ "tool_use_id": id, "tool_name": tool, "tool_input": input, "tool_response": { "stdout": "ok: 41 passed\n" } })
}

pub fn bytes_under(dir: &Path) -> Result<u64> {
    let mut total = 0;
    for entry in std::fs::read_dir(dir)? {
        let (entry_path, metadata) = entry.and_then(|entry| Ok((entry.path(), entry.metadata()?)))?;
        total += if metadata.is_dir() { bytes_under(&entry_path)? } else { metadata.len() };
    }
    Ok(total)
}
