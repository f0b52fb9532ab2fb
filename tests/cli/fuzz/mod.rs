//! Seeded mutation of the input of each reader. A reader may accept or refuse, but not panic, hang, run out of
//! memory, report a fault of its own, or leave a store that cannot be read.
//!
//! `LEFTOFF_FUZZ_SECONDS=60` runs each that long, and `LEFTOFF_SEED=7` tries other inputs.

mod agents;
mod archives;
mod files;
mod limits;
mod mutate;
mod typed;
mod wire;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use fastrand::Rng;
use leftoff_host::{Environment, Target, Workspace};
use leftoff_ledger::{Access, Outcome, Paging, Result};

use crate::support::{Place, Ran};

const CHILD: &str = "LEFTOFF_FUZZ_CHILD";
const INPUT: &str = "../input";

fn number(variable: &str) -> Option<u64> {
    std::env::var(variable).ok().map(|text| text.parse().expect("a number"))
}

/// A shell command's start. Only Linux enforces the cap on memory.
fn caps(memory_mib: u64, cpu_seconds: u64) -> String {
    let memory =
        if cfg!(target_os = "linux") { format!("ulimit -v {};", memory_mib * 1024) } else { String::new() };
    format!("{memory} ulimit -t {cpu_seconds};")
}

/// Declares a test that runs in a process of its own, with a scratch home and caps. `$prepare` runs before it.
macro_rules! fuzz {
    ($name:ident, $cases:expr, $prepare:expr, $body:expr) => {
        #[test]
        fn $name() {
            let test = concat!(module_path!(), "::", stringify!($name)).trim_start_matches("cli::");
            super::isolated(test, $cases, $prepare, $body);
        }
    };
}
use fuzz;

fn isolated(test: &str, cases: u64, prepare: fn(&Place), body: fn(Fuzzer)) {
    let (seed, seconds) = (number("LEFTOFF_SEED").unwrap_or(0), number("LEFTOFF_FUZZ_SECONDS").unwrap_or(0));
    if std::env::var_os(CHILD).is_some() {
        return body(Fuzzer {
            rng: Rng::with_seed(seed),
            cases,
            until: Instant::now() + Duration::from_secs(seconds),
        });
    }
    let place = Place::repo().with_env("LEFTOFF_SEED", seed).with_env("LEFTOFF_FUZZ_SECONDS", seconds);
    prepare(&place);
    let mut child = place.with_env(CHILD, 1).command("sh");
    child.args(["-c", &format!("{} exec \"$@\"", caps(1024, seconds + 60)), "sh"]);
    child.arg(std::env::current_exe().unwrap()).args(["--exact", test, "--nocapture"]);
    let Ran { code, stdout, stderr } = Ran::of(child, None);
    let input = std::fs::read(place.dir.join(INPUT)).unwrap_or_default();
    let input = String::from_utf8_lossy(&input[..input.len().min(4000)]);
    assert!(
        code == 0 && stdout.contains("1 passed"),
        "seed {seed}, exit {code}:\n{stderr}\nInput: {input:?}"
    );
    print!("{test}: {stderr}");
}

pub struct Fuzzer {
    rng: Rng,
    /// The least to try.
    cases: u64,
    until: Instant,
}

impl Fuzzer {
    /// `case` makes one input and reads it, and says whether it was accepted.
    fn run(mut self, mut case: impl FnMut(&mut Rng) -> bool) {
        let (mut tried, mut accepted) = (0, 0);
        while tried < self.cases || Instant::now() < self.until {
            tried += 1;
            accepted += u64::from(case(&mut self.rng));
        }
        eprintln!("{tried} inputs, {accepted} accepted");
        assert!(0 < accepted && accepted < tried, "the inputs never reach one side of the reader's checks");
    }
}

/// Keeps the input where the parent finds it, whatever becomes of this process.
fn saved(input: &[u8]) -> PathBuf {
    std::fs::write(INPUT, input).unwrap();
    std::path::absolute(INPUT).unwrap()
}

#[track_caller]
fn is_accepted<T>(result: Result<T>) -> bool {
    let Err(error) = result else { return true };
    assert!(
        !matches!(error.outcome(), Outcome::Error | Outcome::RecoveryRequired | Outcome::NotSaved),
        "{error:?}"
    );
    false
}

fn workspace() -> Workspace {
    Workspace::open(Environment::read().unwrap(), &Target::default(), Access::Read).unwrap()
}

/// Empties the store now and then, so that a long run tries as many inputs a second as a short one.
fn sometimes_forget(rng: &mut Rng) {
    if rng.u8(..20) == 0 && workspace().exists() {
        workspace().delete_project().unwrap();
    }
}

#[track_caller]
fn assert_readable() {
    let (mut workspace, paging) = (workspace(), Paging::default());
    workspace.resume(None).unwrap();
    workspace.review("").unwrap();
    workspace.history(&paging).unwrap();
    workspace.sessions(&paging).unwrap();
    workspace.ready(None, &paging).unwrap();
    workspace.task_tree(None, None).unwrap();
    workspace.activity(&paging).unwrap();
    workspace.export(&mut std::io::sink()).unwrap();
}
