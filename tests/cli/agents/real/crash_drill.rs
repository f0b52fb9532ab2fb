//! Kills each client at seeded random points, and checks what a different client is then told.
//!
//! `LEFTOFF_DRILL_KILLS` sets the kills for each client, and `LEFTOFF_DRILL_SEED` the first seed.

use std::path::Path;
use std::time::Duration;

use leftoff_drill::{Client, Step};

use super::Bench;
use crate::support::{assert_has, assert_lacks};

const STEPS: usize = 6;
/// Marks its start and its end where git does not look, which is the ground truth.
const JOB: &str = "#!/bin/sh\ntouch began-$1\nsleep $2\necho result of $1\ntouch began-$1-ended\nexit $3\n";

for_each_client!(another_client_is_told_the_truth);

enum Planned {
    Write(String),
    Job { command: String, code: u8 },
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

fn another_client_is_told_the_truth(client: Client) {
    let first = setting("LEFTOFF_DRILL_SEED", 1);
    let seeds = first..first + setting("LEFTOFF_DRILL_KILLS", 3);
    let (mut packets, mut transcripts): (Vec<_>, Vec<_>) = seeds.map(|seed| drill(client, seed)).unzip();
    packets.sort();
    transcripts.sort();
    let (kills, middle) = (packets.len(), packets.len() / 2);
    println!(
        "{}: {kills} kills, median packet {} B, median transcript {} B",
        client.name(),
        packets[middle],
        transcripts[middle]
    );
}

/// Returns the sizes of the packet and of the killed client's transcript.
fn drill(client: Client, seed: u64) -> (usize, u64) {
    let mut random = fastrand::Rng::with_seed(seed * 4 + client as u64);
    let bench = Bench::new("setup claude codex gemini pi");
    bench.place.write("job.sh", JOB).sh("chmod +x job.sh && git add . && git commit -qm job");
    // The last step never ends, so the kill always falls within the turn.
    let plan: Vec<Planned> = (0..STEPS)
        .map(|step| match (step + 1 == STEPS, random.u8(..5)) {
            (true, _) => Planned::Job { command: format!("./job.sh {step} 600 0"), code: 0 },
            (_, 0..2) => Planned::Write(format!("file-{step}.txt")),
            (_, roll) => {
                let code = if roll == 2 { 0 } else { random.u8(2..100) };
                Planned::Job { command: format!("./job.sh {step} 0.2 {code}"), code }
            }
        })
        .collect();
    let script = plan.iter().map(|planned| match planned {
        Planned::Write(path) => Step::write(path, "work\n"),
        Planned::Job { command, .. } => Step::shell(command),
    });
    let request = format!("Do job number {seed}");
    let mut killed = bench.agent(client).script(script).start(&request);
    let reached = random.usize(1..=STEPS);
    killed.wait_until("the step to die in", |run| run.requests().len() >= reached);
    std::thread::sleep(Duration::from_millis(random.u64(..400)));
    killed.kill();
    // The model was asked again after each of these steps, so the agent had their results.
    let answered = killed.requests().len() - 1;
    let transcript_bytes = transcript_bytes(bench.home.path());

    let others: Vec<Client> = Client::ALL.into_iter().filter(|other| *other != client).collect();
    let mut next = bench.agent(others[seed as usize % others.len()]).start("Go on");
    next.finish();
    // Gemini CLI escapes what hooks tell it.
    let told = next.requests()[0].text().replace("&gt;", ">");
    let context = format!("seed {seed}, after {answered} steps");
    let start = told.find("# app, lane main").unwrap_or_else(|| panic!("{context}: no packet\n{told}"));
    let hint = start + told[start..].find("The user's new prompt comes first").unwrap();
    let packet = &told[start..hint + told[hint..].find('\n').unwrap_or(told.len() - hint)];
    let packet_bytes = packet.len();
    let packet = &format!("({context})\n{packet}");

    assert_has(packet, &format!("INTERRUPTED: {}", client.name()));
    assert_has(packet, &format!("> {request}"));
    // A kill can fall between the start of a hook and its payload.
    assert!(!packet.contains("Hooks missed") || packet.contains("sent no payload"), "{packet}");
    let exists = |path: &str| bench.place.dir.join(path).exists();
    for (step, planned) in plan.iter().enumerate() {
        match planned {
            Planned::Write(path) if exists(path) => assert_has(packet, &format!("A {path}\n")),
            Planned::Write(path) if step > answered => assert_lacks(packet, path),
            // A kill can leave the client's temporary file, whose name starts with the same path.
            Planned::Write(path) => assert_lacks(packet, &format!("A {path}\n")),
            Planned::Job { command, code } => {
                let line = packet.lines().find(|line| line.contains(&format!("`{command}`")));
                let has_exit = line.is_some_and(|line| line.starts_with(&format!("- exit {code},")));
                let is_unknown = line.is_some_and(|line| line.contains("began and gave no result"));
                let (began, ended) =
                    (exists(&format!("began-{step}")), exists(&format!("began-{step}-ended")));
                let is_true = match step.cmp(&answered) {
                    std::cmp::Ordering::Less => has_exit,
                    std::cmp::Ordering::Equal => {
                        is_unknown || (has_exit && ended) || (line.is_none() && !began)
                    }
                    std::cmp::Ordering::Greater => line.is_none(),
                };
                assert!(is_true, "{command} (began: {began}, ended: {ended}) is told wrongly {packet}");
                if step + 1 == STEPS && began {
                    let survives =
                        killed.living_pids().iter().any(|pid| line.unwrap().contains(&pid.to_string()));
                    assert_eq!(line.unwrap().contains("still running"), survives, "{packet}");
                    assert_eq!(survives, client != Client::Codex, "{packet}");
                }
            }
        }
    }
    (packet_bytes, transcript_bytes)
}

fn transcript_bytes(dir: &Path) -> u64 {
    let size = |entry: std::fs::DirEntry| match entry.metadata() {
        Ok(found) if found.is_dir() => transcript_bytes(&entry.path()),
        Ok(found) if entry.path().extension().is_some_and(|ending| ending == "jsonl") => found.len(),
        _ => 0,
    };
    std::fs::read_dir(dir).into_iter().flatten().flatten().map(size).sum()
}
