//! Times whole leftoff processes beside the floors, and prints Markdown tables. `scripts/bench` runs it.

mod fill;
mod floors;
mod report;
mod stage;
mod suites;
mod timing;

use std::path::PathBuf;

use clap::Parser;

#[derive(Parser)]
struct Arguments {
    /// The suites to run [default: all]
    suites: Vec<suites::Suite>,
    /// The largest store, in ops or nodes
    #[arg(long, default_value_t = 1_000_000)]
    largest: usize,
    /// How many times each command is timed
    #[arg(long, default_value_t = 101)]
    runs: usize,
    /// Build the stores here and keep them, so that a later run can use them again
    #[arg(long, value_name = "DIR")]
    keep: Option<PathBuf>,
    /// In the suite `shapes`, time only this shape beside the small one
    #[arg(long = "shape", value_name = "NAME", value_parser = fill::shapes::Shape::ALL.map(|(_, name, _)| name))]
    shapes: Vec<String>,
    /// Fill a store. The benchmark starts itself this way, so that its own memory stays out of the figures.
    #[arg(long, hide = true, num_args = 3)]
    fill: Vec<String>,
}

/// What every suite is given.
pub struct Bench {
    pub dir: PathBuf,
    pub largest: usize,
    pub runs: usize,
    pub shapes: Vec<String>,
    pub floors: floors::Floors,
}

impl Bench {
    /// `smaller`, then the largest size.
    pub fn sizes(&self, smaller: &[usize]) -> Vec<usize> {
        smaller.iter().copied().filter(|size| *size < self.largest).chain([self.largest]).collect()
    }
}

fn main() -> anyhow::Result<()> {
    let Arguments { mut suites, largest, runs, keep, shapes, fill } = Arguments::parse();
    if let [content, store, size] = &fill[..] {
        return fill::fill(content, store.as_ref(), size.parse()?);
    }
    // Beside the build rather than in the temporary folder, which may be in memory, where a sync is free.
    let scratch = tempfile::tempdir_in(stage::program("."))?;
    let dir = keep.unwrap_or_else(|| scratch.path().to_owned());
    std::fs::create_dir_all(&dir)?;
    let bench = Bench {
        floors: floors::Floors::create(scratch.path())?,
        dir: dir.canonicalize()?,
        largest,
        runs,
        shapes,
    };
    if suites.is_empty() {
        suites = clap::ValueEnum::value_variants().to_vec();
    }
    suites.into_iter().try_for_each(|suite| suite.run(&bench))
}
