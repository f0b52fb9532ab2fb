//! How soon `task wait` notices a finish or a death, and what waiting costs.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use wait4::Wait4;

use crate::Bench;
use crate::report::verdict;
use crate::stage::{Stage, output};

const ROUNDS: u64 = 15;

pub fn run(bench: &Bench) -> Result<()> {
    let stage = Stage::new(bench, "ops", 0, 10)?;
    let id =
        |line: &str| Ok::<_, anyhow::Error>(stage.json(line)?["id"].as_str().context("no id")?.to_owned());
    let wait = |line: String| stage.leftoff(&line).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
    println!();
    for (event, exit_code, target_ms) in [("a finish", 0, 100), ("the holder's death", 6, 1000)] {
        let mut slowest = Duration::ZERO;
        for round in 0..ROUNDS {
            let mut holder = Command::new("sleep").arg("600").spawn()?;
            let (task, session) =
                (id("task add Work")?, id(&format!("session start --pid {}", holder.id()))?);
            let as_holder = |line: String| output(stage.leftoff(&line).env("LEFTOFF_SESSION", &session));
            as_holder(format!("task claim {task}"))?;
            let mut waiter = wait(format!("task wait {task}"))?;
            // The event falls at another point between two looks in each round.
            std::thread::sleep(Duration::from_millis(50 + 3 * round));
            let happened = Instant::now();
            if exit_code == 0 {
                as_holder(format!("task done {task}"))?;
            }
            holder.kill()?;
            ensure!(waiter.wait()?.code() == Some(exit_code), "the wait ended in another way");
            slowest = slowest.max(happened.elapsed());
            holder.wait()?;
        }
        let slowest_ms = slowest.as_millis();
        println!(
            "- `task wait` returned at most {slowest_ms} ms after {event}, in {ROUNDS} rounds (target: {target_ms} ms, {}).",
            verdict(slowest_ms <= target_ms)
        );
    }
    let idle = wait(format!("task wait {} --timeout 2", id("task add Never")?))?.wait4()?.rusage;
    println!("- Waiting for 2 s took {} ms of processor time.", (idle.utime + idle.stime).as_millis());
    Ok(())
}
