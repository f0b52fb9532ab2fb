//! The doctor, the commands that replay a whole store, and the room that a year takes.

use anyhow::Result;

use crate::Bench;
use crate::floors::bulk_seconds;
use crate::report::{READ, Target, header, row, sized, table, thousands, verdict};
use crate::stage::{Stage, bytes_under};
use crate::timing::{Sample, measure, median, time_process};

const YEAR_SESSIONS: f64 = 2000.0;

pub fn run(bench: &Bench) -> Result<()> {
    let sizes = bench.sizes(&[10_000]);
    let stages =
        sizes.iter().map(|size| Stage::new(bench, "ops", *size, 1000)).collect::<Result<Vec<_>>>()?;
    let mut cases = vec![bench.floors.read(), bench.floors.write()];
    cases.extend(
        stages.iter().zip(&sizes).map(|(stage, size)| stage.case(sized("`doctor`", *size), "doctor")),
    );
    table(&measure(cases, bench.runs / 4)?, "ops", &sizes, &[("`doctor`", Target::times(20.0, READ))]);

    println!();
    header(&["Case", "Ops a second", "Bulk-insert floor", "Share", "Memory", "Target", ""]);
    for (stage, &size) in stages.iter().zip(&sizes) {
        let scratch = tempfile::tempdir_in(&bench.dir)?;
        let backup = scratch.path().join("backup");
        time_process(stage.leftoff("store backup").arg(&backup))?;
        // One slow sync can decide a short run.
        let runs = if size < 100_000 { 5 } else { 1 };
        let floor_seconds = (0..runs).map(|_| bulk_seconds(&bench.dir, size)).collect::<Result<Vec<_>>>()?;
        let floor = size as f64 / median(&floor_seconds);
        for name in ["doctor --deep", "store rebuild", "store restore"] {
            let time = |run: usize| {
                let mut command = stage.leftoff(name);
                if name == "store restore" {
                    command
                        .arg(&backup)
                        .current_dir("/")
                        .env("LEFTOFF_HOME", scratch.path().join(run.to_string()));
                }
                time_process(&mut command)
            };
            let sample = Sample::summary(&(0..runs).map(time).collect::<Result<Vec<_>>>()?);
            let rate = size as f64 * 1000.0 / sample.ms;
            let (case, share, memory) = (
                format!("`{name}`, {} ops", thousands(size)),
                format!("{:.2}", rate / floor),
                format!("{:.0} MB", sample.megabytes),
            );
            let met = verdict(rate >= floor / 4.0 && sample.megabytes < 200.0).to_owned();
            row([
                case,
                thousands(rate as usize),
                thousands(floor as usize),
                share,
                memory,
                "0.25, under 200 MB".to_owned(),
                met,
            ]);
        }
    }

    let Some(stage) = stages.last() else { return Ok(()) };
    let sessions = stage.json("session list --limit 0")?["items"].as_array().map_or(0, Vec::len);
    let megabytes = bytes_under(&stage.store()?)? as f64 / 1e6;
    let year = megabytes * YEAR_SESSIONS / sessions as f64;
    println!(
        "\nThe largest store holds {} sessions of 150 calls, without snapshots, in {megabytes:.0} MB. At that rate 2,000 take {year:.0} MB (target: under 1 GB, {}).",
        thousands(sessions),
        verdict(year < 1000.0)
    );
    Ok(())
}
