//! Figures beside their targets, as Markdown.

use crate::timing::Timings;

pub const READ: &str = "read-floor";
pub const WRITE: &str = "write-floor";

/// At most `limit` times a floor, beyond what the `beyond` case takes.
#[derive(Clone, Copy)]
pub struct Target {
    pub floor: &'static str,
    pub limit: f64,
    pub beyond: Option<&'static str>,
}

impl Target {
    pub const fn times(limit: f64, floor: &'static str) -> Self {
        Self { floor, limit, beyond: None }
    }

    pub const fn beyond(self, case: &'static str) -> Self {
        Self { beyond: Some(case), ..self }
    }
}

/// The name of a case at one size.
pub fn sized(name: &str, size: usize) -> String {
    format!("{name} @{size}")
}

pub fn thousands(number: usize) -> String {
    match number / 1000 {
        0 => number.to_string(),
        above => format!("{},{:03}", thousands(above), number % 1000),
    }
}

pub fn verdict(met: bool) -> &'static str {
    if met { "met" } else { "**missed**" }
}

pub fn row(cells: impl IntoIterator<Item = impl ToString>) {
    println!("| {} |", cells.into_iter().map(|cell| cell.to_string()).collect::<Vec<_>>().join(" | "));
}

pub fn header(cells: &[impl ToString]) {
    row(cells.iter().map(ToString::to_string));
    row(cells.iter().map(|_| "---"));
}

/// A row for each case, with a column for each size.
pub fn table(timings: &Timings, unit: &str, sizes: &[usize], cases: &[(&str, Target)]) {
    println!("\nRead floor {:.2} ms, write floor {:.2} ms.\n", timings[READ].ms, timings[WRITE].ms);
    let columns = sizes.iter().map(|size| format!("{} {unit}", thousands(*size)));
    header(
        &["Case".to_owned()]
            .into_iter()
            .chain(columns)
            .chain(["Growth", "Memory", "Target", ""].map(String::from))
            .collect::<Vec<_>>(),
    );
    for (name, target) in cases {
        let samples: Vec<_> = sizes.iter().map(|size| timings[&sized(name, *size)]).collect();
        let excess = |(size, ms): (&usize, f64)| {
            ms - target.beyond.map_or(0.0, |case| timings[&sized(case, *size)].ms)
        };
        let ratios: Vec<f64> = sizes
            .iter()
            .zip(samples.iter().map(|sample| sample.ms))
            .map(|case| excess(case) / timings[target.floor].ms)
            .collect();
        let shown = |ratio: &f64| {
            if target.beyond.is_some() { format!("{ratio:+.2}") } else { format!("{ratio:.2}") }
        };
        let cells = samples
            .iter()
            .zip(&ratios)
            .map(|(sample, ratio)| format!("{:.2} ms ({}x)", sample.ms, shown(ratio)));
        let megabytes = samples.iter().map(|sample| sample.megabytes).fold(0.0, f64::max);
        let closing = [
            if sizes.len() > 1 {
                format!("{:.2}x", samples[samples.len() - 1].ms / samples[0].ms)
            } else {
                String::new()
            },
            if megabytes > 0.0 { format!("{megabytes:.0} MB") } else { String::new() },
            format!(
                "{}{}x {}",
                target.beyond.map(|case| format!("{case} + ")).unwrap_or_default(),
                target.limit,
                target.floor.replace('-', " ")
            ),
            verdict(ratios.iter().all(|ratio| *ratio <= target.limit)).to_owned(),
        ];
        row([(*name).to_owned()].into_iter().chain(cells).chain(closing));
    }
}
