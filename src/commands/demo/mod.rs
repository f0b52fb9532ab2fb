mod agent;

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use leftoff_host::process::own_binary;
use leftoff_ledger::{IoContext, Result, codes};
use rustix::process::{Pid, Signal, kill_process_group};
use serde::Serialize;

use crate::context::Context;
use crate::output::{BOLD, DIM};

const FILES: &[(&str, &str)] = &[
    ("src/refund.py", "MAX_RETRIES = 1\n"),
    ("lint.sh", "#!/bin/sh\necho 'lint ok'\n"),
    ("test.sh", "#!/bin/sh\necho '2 passed, 1 failed'\necho 'FAIL TestRefundRetry'\nexit 3\n"),
    ("migrate.sh", "#!/bin/sh\necho migrating\nsleep 60\n"),
];

#[derive(clap::Args)]
#[command(
    after_help = "It needs no agent, account or network, and touches nothing outside its temporary folder."
)]
pub struct Arguments {
    /// Play the agent. The demo starts itself this way.
    #[arg(long, hide = true)]
    play: Option<agent::Part>,
}

#[derive(Serialize)]
struct Scene {
    title: &'static str,
    output: String,
}

/// The temporary home and repository.
struct Stage<'a>(&'a Path);

/// The pretend agent, with everything that it started.
struct Crew(Child);

impl Drop for Crew {
    fn drop(&mut self) {
        let _ = kill_process_group(Pid::from_child(&self.0), Signal::KILL);
        let _ = self.0.wait();
    }
}

pub fn run(arguments: Arguments, context: &mut Context) -> Result<()> {
    if let Some(part) = arguments.play {
        return agent::play(part);
    }
    let dir = tempfile::Builder::new()
        .prefix("leftoff-demo-")
        .tempdir()
        .on_file("create a folder in", &std::env::temp_dir())?;
    let scenes = Stage(dir.path()).play()?;
    context.output.data(&serde_json::json!({ "items": scenes }), |_| {
        let scene = |(number, scene): (usize, &Scene)| format!("{BOLD}{}. {}{BOLD:#}\n\n{}\n", number + 1, scene.title, super::resume::highlighted(&scene.output));
        let scenes: String = scenes.iter().enumerate().map(scene).collect();
        format!("{scenes}{DIM}All of that was the real hook path, in a folder that is now gone. To record your own agents: leftoff setup{DIM:#}")
    })
}

impl Stage<'_> {
    fn play(&self) -> Result<Vec<Scene>> {
        self.build()?;
        let mut child = self.leftoff(&["demo", "--play", "killed"])?;
        std::os::unix::process::CommandExt::process_group(&mut child, 0).stdout(Stdio::piped());
        let mut agent = Crew(child.spawn().on_file("start the agent in", self.0)?);
        let lines = agent
            .0
            .stdout
            .take()
            .into_iter()
            .flat_map(|stdout| BufReader::new(stdout).lines())
            .map_while(Result::ok);
        let story: Vec<String> = lines.take_while(|line| line != agent::READY).collect();
        agent.0.kill().and_then(|()| agent.0.wait()).on_file("kill the agent in", self.0)?;
        let packet = stdout_of(self.leftoff(&["resume"])?)?;
        drop(agent);

        let rescue = stdout_of(self.leftoff(&["demo", "--play", "careless"])?)?;
        let offered = rescue.split('`').find_map(|quoted| quoted.strip_prefix("leftoff "));
        let offered = offered
            .ok_or_else(|| codes::INTERNAL.error(format!("the hook did not notice the loss:\n{rescue}")))?;
        let restored = stdout_of(self.leftoff(&Vec::from_iter(offered.split(' ')))?)?;
        let content = stdout_of(self.program("cat", &["src/refund.py"]))?;
        Ok(vec![
            Scene {
                title: "An agent works, and is killed with SIGKILL in the middle of a command.",
                output: story.join("\n"),
            },
            Scene {
                title: "Whoever comes next runs `leftoff`, or is handed this by a hook.",
                output: packet,
            },
            Scene {
                title: "The next agent throws the uncommitted work away, and the hook tells it so.",
                output: rescue.clone(),
            },
            Scene {
                title: "One command brings it back.",
                output: format!("$ leftoff {offered}\n{restored}$ cat src/refund.py\n{content}"),
            },
        ])
    }

    fn build(&self) -> Result<()> {
        for (name, content) in FILES {
            let path = self.0.join("payments-api").join(name);
            leftoff_host::replace_file(&path, content.as_bytes())?;
            if name.ends_with(".sh") {
                std::fs::set_permissions(&path, std::os::unix::fs::PermissionsExt::from_mode(0o755))
                    .on_file("change", &path)?;
            }
        }
        let steps: [&[&str]; 5] = [
            &["init", "--quiet", "--initial-branch=refund-retry"],
            &["config", "user.name", "you"],
            &["config", "user.email", "you@example.com"],
            &["add", "."],
            &["commit", "--quiet", "--message=Start"],
        ];
        steps.into_iter().try_for_each(|step| stdout_of(self.program("git", step)).map(drop))
    }

    /// Nothing of the user's environment gets in, so neither their store nor their git settings are touched.
    fn program(&self, program: impl AsRef<std::ffi::OsStr>, arguments: &[&str]) -> Command {
        let mut command = Command::new(program);
        command.args(arguments).current_dir(self.0.join("payments-api")).stdin(Stdio::null()).env_clear();
        command
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
            .env("HOME", self.0)
            .env("LEFTOFF_HOME", self.0.join("store"));
        command.env("GIT_CONFIG_NOSYSTEM", "1");
        command
    }

    fn leftoff(&self, arguments: &[&str]) -> Result<Command> {
        Ok(self.program(own_binary()?, arguments))
    }
}

fn stdout_of(mut command: Command) -> Result<String> {
    let output = command.output().on_file("run", command.get_program().as_ref())?;
    if !output.status.success() {
        return Err(codes::INTERNAL
            .error(format!("a step of the demo failed: {}", String::from_utf8_lossy(&output.stderr))));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
