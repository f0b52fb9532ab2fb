//! Processes on this machine: who they are, and whether they still run.

#[cfg(all(test, target_os = "linux"))]
mod portable;
#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "portable.rs")]
mod system;
#[cfg(all(test, target_os = "linux"))]
mod tests;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use leftoff_ledger::{Id, IoContext};
use leftoff_work::machine::{Liveness, Orphan, Process};
use leftoff_work::shell;

/// Process start times are coarse, and measured against a boot time that drifts.
const START_SLACK_MS: i64 = 1500;
const SHELLS: &[&str] = &["sh", "bash", "dash", "zsh", "fish", "ksh"];
/// Words that say nothing of which process a command became.
const BUILTINS: &[&str] = &["cd", "echo", "export", "set", "source", ".", "true", "exit", "test", "["];

/// What every process here has in common.
struct Host {
    machine: Id,
    boot: Id,
    pid_namespace: u64,
}

struct Running {
    parent: u32,
    started: u64,
    name: String,
}

/// What a process was started with.
struct Details {
    arguments: Vec<String>,
    environment: Vec<String>,
    dir: Option<PathBuf>,
}

static HOST: LazyLock<Host> = LazyLock::new(system::host);

/// `None` unless the process is running.
pub fn identify(pid: u32) -> Option<Process> {
    let started = system::running(pid)?.started;
    Some(Process { machine: HOST.machine, boot: HOST.boot, pid_namespace: HOST.pid_namespace, pid, started })
}

pub fn current() -> leftoff_ledger::Result<Process> {
    identify(std::process::id()).ok_or_else(|| {
        leftoff_ledger::codes::IO.error("cannot look up this process").hint("Check that /proc is mounted.")
    })
}

/// The file that this process runs, behind any link to it.
pub fn own_binary() -> leftoff_ledger::Result<PathBuf> {
    std::env::current_exe().and_then(std::fs::canonicalize).on_file("find", Path::new("leftoff"))
}

/// The process that started this one, or the one above it if that is only `sh -c`.
pub(crate) fn launcher() -> Option<Process> {
    let parent = std::os::unix::process::parent_id();
    let is_wrapper = |running: &Running| {
        SHELLS.contains(&running.name.as_str())
            && system::details(parent)
                .arguments
                .iter()
                .any(|word| word.starts_with('-') && !word.starts_with("--") && word.ends_with('c'))
    };
    identify(system::running(parent).filter(is_wrapper).map_or(parent, |shell| shell.parent))
}

/// This process's pid and those above it, nearest first.
pub fn lineage() -> Vec<u32> {
    lineage_of(std::process::id())
}

pub(crate) fn lineage_of(pid: u32) -> Vec<u32> {
    let parent =
        |pid: &u32| system::running(*pid).map(|running| running.parent).filter(|parent| *parent != 0);
    std::iter::successors(Some(pid), parent).take(64).collect()
}

/// The processes that run `binary`, each with its first argument. Later ones can hold anything.
pub(crate) fn running_binary(binary: &Path) -> Vec<(u32, String)> {
    let pids = system::started_since(0).into_iter().map(|(pid, _)| pid);
    let ours = pids.filter(|pid| system::binary(*pid).as_deref() == Some(binary));
    ours.map(|pid| (pid, system::details(pid).arguments.into_iter().take(2).collect::<Vec<_>>().join(" ")))
        .collect()
}

pub fn liveness(process: &Process) -> Liveness {
    if process.boot != HOST.boot {
        // A restart ended every process of this machine.
        return if process.machine == HOST.machine { Liveness::Dead } else { Liveness::Unknown };
    }
    match system::running(process.pid) {
        _ if process.pid_namespace != HOST.pid_namespace => Liveness::Unknown,
        Some(running) if running.started == process.started => Liveness::Alive,
        _ => Liveness::Dead,
    }
}

/// The processes started since `since` that have `pair`, as `NAME=VALUE`, in their environment.
pub(crate) fn marked(pair: &str, since: leftoff_ledger::Time) -> Vec<u32> {
    let ours = lineage();
    let is_marked = |pid: &u32| system::details(*pid).environment.iter().any(|entry| entry == pair);
    let started = system::started_since(since.millis() - START_SLACK_MS).into_iter().map(|(pid, _)| pid);
    started.filter(|pid| !ours.contains(pid)).filter(is_marked).collect()
}

/// The processes that began with or after the command, belong to its session or its checkout, and run it.
pub(crate) fn survivors(orphan: &Orphan<'_>) -> Vec<u32> {
    let commands = shell::analyze(orphan.command).commands;
    let commands: Vec<&Vec<String>> = commands
        .iter()
        .filter(|words| words.first().is_some_and(|word| !BUILTINS.contains(&word.as_str())))
        .collect();
    let file_name = |word: &str| word.rsplit('/').next().unwrap_or_default().to_owned();
    let ours = lineage();
    let (mut named, mut marked) = (Vec::new(), Vec::new());
    for (pid, running) in system::started_since(orphan.started_at.millis() - START_SLACK_MS) {
        if ours.contains(&pid) || running.parent == std::process::id() {
            continue;
        }
        let Details { arguments, environment, dir } = system::details(pid);
        let in_session = orphan.session.is_some_and(|id| {
            environment.iter().any(|pair| pair.split_once('=').is_some_and(|(_, value)| value == id))
        });
        let in_checkout = dir.is_some_and(|dir| dir.starts_with(Path::new(orphan.dir)));
        // A script shows up behind its interpreter, so the program may be any of the first words.
        let runs = |words: &&Vec<String>| {
            let at =
                arguments.iter().take(3).position(|argument| file_name(argument) == file_name(&words[0]));
            at.is_some_and(|at| in_session || arguments[at + 1..].starts_with(&words[1..]))
        };
        if (in_session || in_checkout) && commands.iter().any(runs) {
            named.push(pid);
        } else if in_session && in_checkout && orphan.session_is_over && orphan.was_last {
            marked.push(pid);
        }
    }
    let mut pids = if named.is_empty() { marked } else { named };
    pids.sort_unstable();
    pids
}
