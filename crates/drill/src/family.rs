//! Finds the processes that one run started, and no others.
//!
//! A process group will not do: clients start their commands in sessions of their own.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::thread;
use std::time::{Duration, Instant};

use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

const MARK_VARIABLE: &str = "LEFTOFF_DRILL_RUN";
const KILL_TIMEOUT: Duration = Duration::from_secs(10);

pub(crate) struct Family {
    /// Each pid with its start time, because pids are reused.
    members: HashSet<(Pid, u64)>,
    /// An entry of the environment, which an orphan still carries.
    mark: OsString,
    directory: PathBuf,
    system: System,
}

impl Family {
    /// Runs `command` in `directory`. No other family may have the same `name`.
    pub fn spawn(mut command: Command, directory: &Path, name: &OsStr) -> (Child, Self) {
        command.current_dir(directory).env(MARK_VARIABLE, name);
        let child = command.spawn().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
        let mark = [OsStr::new(MARK_VARIABLE), name].join(OsStr::new("="));
        let system = System::new().expect("cannot list processes");
        let mut family = Self { members: HashSet::new(), mark, directory: directory.into(), system };
        let pid = Pid::from_u32(child.id());
        family.system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), true, bare());
        family.members.extend(family.system.process(pid).map(identity));
        (child, family)
    }

    /// Looks for new members, remembers them, and returns all that are running.
    pub fn living(&mut self) -> Vec<&Process> {
        let with_directory = bare().with_cwd(UpdateKind::Always);
        self.system.refresh_processes_specifics(ProcessesToUpdate::All, true, with_directory);
        self.add_orphans();
        self.add_descendants();
        let running = self.system.processes().values().filter(|it| it.status() != ProcessStatus::Zombie);
        running.filter(|process| self.members.contains(&identity(process))).collect()
    }

    /// Repeats until none is left, since one may fork while it is being killed.
    pub fn kill(&mut self) {
        let deadline = Instant::now() + KILL_TIMEOUT;
        while Instant::now() < deadline {
            let living = self.living();
            if living.is_empty() {
                return;
            }
            for process in living {
                process.kill();
            }
            thread::sleep(Duration::from_millis(10));
        }
    }

    /// Looks only in the run's directory, so as not to read the environment of strangers.
    fn add_orphans(&mut self) {
        let nearby: Vec<Pid> = (self.system.processes().values())
            .filter(|process| process.cwd().is_some_and(|cwd| cwd.starts_with(&self.directory)))
            .map(Process::pid)
            .collect();
        let with_environment = bare().with_environ(UpdateKind::Always);
        self.system.refresh_processes_specifics(ProcessesToUpdate::Some(&nearby), true, with_environment);
        let marked = self.system.processes().values().filter(|it| it.environ().contains(&self.mark));
        self.members.extend(marked.map(identity));
    }

    fn add_descendants(&mut self) {
        loop {
            let known = self.members.len();
            for process in self.system.processes().values() {
                let parent = process.parent().and_then(|pid| self.system.process(pid));
                if parent.is_some_and(|parent| self.members.contains(&identity(parent))) {
                    self.members.insert(identity(process));
                }
            }
            if self.members.len() == known {
                return;
            }
        }
    }
}

fn identity(process: &Process) -> (Pid, u64) {
    (process.pid(), process.start_time())
}

fn bare() -> ProcessRefreshKind {
    ProcessRefreshKind::nothing().without_tasks()
}
