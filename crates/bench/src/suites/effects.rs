//! What `effect run` adds to its command.

use anyhow::Result;

use crate::Bench;
use crate::report::{Target, WRITE, sized, table};
use crate::stage::Stage;
use crate::timing::{Case, measure};

const COMMAND: &str = "/usr/bin/true";
const BARE: &str = "the command";

pub fn run(bench: &Bench) -> Result<()> {
    let sizes = bench.sizes(&[100]);
    let stages =
        sizes.iter().map(|size| Stage::new(bench, "ops", *size, 1000)).collect::<Result<Vec<_>>>()?;
    let mut cases = vec![bench.floors.read(), bench.floors.write()];
    for (stage, &size) in stages.iter().zip(&sizes) {
        cases.push(Case::process(sized(BARE, size), |_| Ok(stage.command(COMMAND))));
        cases.push(
            stage.case(sized("`effect run`", size), format!("effect run --key key-{{run}} -- {COMMAND}")),
        );
    }
    table(
        &measure(cases, bench.runs)?,
        "ops",
        &sizes,
        &[("`effect run`", Target::times(3.0, WRITE).beyond(BARE))],
    );
    Ok(())
}
