//! Timing cases in turns, so that whatever else the machine does falls on all of them alike.

use std::collections::HashMap;
use std::io::Seek;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Result, ensure};
use wait4::Wait4;

const WARM_UP_RUNS: usize = 3;

#[derive(Clone, Copy, Default)]
pub struct Sample {
    pub ms: f64,
    /// The process's peak resident memory. 0 for a case that starts none.
    pub megabytes: f64,
}

pub fn median(values: &[f64]) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[(sorted.len() - 1) / 2]
}

impl Sample {
    /// The median time and the highest memory.
    pub fn summary(samples: &[Self]) -> Self {
        Self {
            ms: median(&Vec::from_iter(samples.iter().map(|sample| sample.ms))),
            megabytes: samples.iter().map(|sample| sample.megabytes).fold(0.0, f64::max),
        }
    }
}

pub struct Case<'a> {
    name: String,
    run: Box<dyn FnMut(usize) -> Result<Sample> + 'a>,
}

/// Times a whole process, which must succeed. A hook always does, so it must be silent too.
pub fn time_process(command: &mut Command) -> Result<Sample> {
    let mut complaints = tempfile::tempfile()?;
    command.stdout(Stdio::null()).stderr(complaints.try_clone()?);
    let started = Instant::now();
    let ended = command.spawn()?.wait4()?;
    let ms = started.elapsed().as_secs_f64() * 1000.0;
    let is_hook = command.get_args().next().is_some_and(|word| word == "hook");
    complaints.rewind()?;
    let complaints = std::io::read_to_string(complaints)?;
    ensure!(
        ended.status.success() && (!is_hook || complaints.is_empty()),
        "{command:?} failed: {complaints}"
    );
    Ok(Sample { ms, megabytes: ended.rusage.maxrss as f64 / 1e6 })
}

pub fn time_call(call: impl FnOnce() -> Result<()>) -> Result<Sample> {
    let started = Instant::now();
    call()?;
    Ok(Sample { ms: started.elapsed().as_secs_f64() * 1000.0, megabytes: 0.0 })
}

impl<'a> Case<'a> {
    /// `prepare` is given the run's number, and is not timed.
    pub fn process(name: impl Into<String>, mut prepare: impl FnMut(usize) -> Result<Command> + 'a) -> Self {
        Self { name: name.into(), run: Box::new(move |run| time_process(&mut prepare(run)?)) }
    }

    /// For a request to a process that is already running.
    pub fn call(name: impl Into<String>, mut call: impl FnMut(usize) -> Result<()> + 'a) -> Self {
        Self { name: name.into(), run: Box::new(move |run| time_call(|| call(run))) }
    }
}

/// Each case's summary, by its name.
pub struct Timings(HashMap<String, Sample>);

impl std::ops::Index<&str> for Timings {
    type Output = Sample;

    fn index(&self, name: &str) -> &Sample {
        &self.0[name]
    }
}

/// Each round runs every case once, in another order.
pub fn measure(mut cases: Vec<Case<'_>>, runs: usize) -> Result<Timings> {
    let mut samples = HashMap::<String, Vec<Sample>>::new();
    let mut random = fastrand::Rng::with_seed(1);
    for run in 0..WARM_UP_RUNS + runs {
        random.shuffle(&mut cases);
        for case in &mut cases {
            let sample = (case.run)(run)?;
            samples.entry(case.name.clone()).or_default().extend((run >= WARM_UP_RUNS).then_some(sample));
        }
    }
    Ok(Timings(samples.into_iter().map(|(name, samples)| (name, Sample::summary(&samples))).collect()))
}
