//! `clone` and `sync` through a folder. The remote is personal, so that every op of the store travels.

use std::path::Path;

use anyhow::{Result, ensure};

use crate::Bench;
use crate::floors::bulk_seconds;
use crate::report::{Target, WRITE, header, row, sized, table, thousands, verdict};
use crate::stage::{Stage, output};
use crate::timing::{Case, measure, time_process};

const EARLIER_SYNCS_MAX: usize = 5000;
const CLONE_SHARE_MIN: f64 = 0.25;
const CLONE_MEGABYTES_MAX: f64 = 200.0;
const NOTHING: &str = "`sync` of nothing";
const ONE_OP: &str = "`sync` of one op";

fn write_one_op(stage: &Stage) -> Result<()> {
    output(&mut stage.leftoff("add observation 'Refunds retry three times'")).map(drop)
}

/// Other suites fill and keep the original, and a remote would slow their hooks and closeouts.
fn synced_copy(bench: &Bench, size: usize, into: &Path) -> Result<Stage> {
    let (original, home) = (Stage::new(bench, "ops", size, 1000)?, into.join(size.to_string()));
    output(original.command("cp").arg("-a").arg(&original.home).arg(&home))?;
    let stage = Stage { repo: home.join("app"), home };
    stage.json("remote add origin ../record --personal")?;
    Ok(stage)
}

fn clone(bench: &Bench, source: &Stage, size: usize) -> Result<()> {
    let copy = Stage::new(bench, "ops", 0, 3)?;
    let sent = source.json("sync")?["items"][0]["sent"].as_u64().unwrap_or_default() as usize;
    ensure!(sent >= size, "only {sent} of {size} ops were sent");
    let sample = time_process(copy.leftoff("clone --personal").arg(source.home.join("record")))?;
    ensure!(copy.json("remote status")?["items"][0]["incoming"]["ops"] == 0, "the clone lacks ops");
    let floor_seconds = bulk_seconds(&bench.dir, sent)?;
    let share = floor_seconds * 1000.0 / sample.ms;
    println!();
    header(&["Case", "Time", "Bulk-insert floor", "Share of its speed", "Memory", "Target", ""]);
    row([
        format!("`clone` of {} ops", thousands(sent)),
        format!("{:.1} s", sample.ms / 1000.0),
        format!("{floor_seconds:.1} s"),
        format!("{share:.2}"),
        format!("{:.0} MB", sample.megabytes),
        format!("{CLONE_SHARE_MIN} or more, under {CLONE_MEGABYTES_MAX} MB"),
        verdict(share >= CLONE_SHARE_MIN && sample.megabytes < CLONE_MEGABYTES_MAX).to_owned(),
    ]);
    Ok(std::fs::remove_dir_all(copy.home)?)
}

fn syncs(bench: &Bench, stages: &[Stage], sizes: &[usize]) -> Result<()> {
    let mut cases = vec![bench.floors.read(), bench.floors.write()];
    for (stage, &size) in stages.iter().zip(sizes) {
        output(&mut stage.leftoff("sync"))?;
        cases.push(stage.case(sized(NOTHING, size), "sync"));
        cases.push(Case::process(sized(ONE_OP, size), move |_| {
            write_one_op(stage).map(|()| stage.leftoff("sync"))
        }));
    }
    table(
        &measure(cases, bench.runs)?,
        "ops",
        sizes,
        &[NOTHING, ONE_OP].map(|name| (name, Target::times(5.0, WRITE))),
    );
    Ok(())
}

pub fn run(bench: &Bench) -> Result<()> {
    let sizes = bench.sizes(&[1000]);
    let scratch = tempfile::tempdir_in(&bench.dir)?;
    let stages =
        sizes.iter().map(|size| synced_copy(bench, *size, scratch.path())).collect::<Result<Vec<_>>>()?;
    clone(bench, &stages[stages.len() - 1], sizes[sizes.len() - 1])?;
    syncs(bench, &stages, &sizes)?;

    let earlier = EARLIER_SYNCS_MAX.min(bench.largest / 200);
    for stage in &stages {
        (0..earlier).try_for_each(|_| {
            write_one_op(stage).and_then(|()| output(&mut stage.leftoff("sync")).map(drop))
        })?;
    }
    println!("\nAfter {} more syncs of one op each:", thousands(earlier));
    syncs(bench, &stages, &sizes)
}
