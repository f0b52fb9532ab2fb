//! Processes on systems that have no `/proc`.

use std::ffi::OsString;

use leftoff_ledger::Id;
use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

use super::{Details, Host, Running};

/// The reported boot time moves when the clock is set, so it cannot name a boot. A start time here is
/// a wall time, which already tells processes of different boots apart.
pub(super) fn host() -> Host {
    let home = dirs::home_dir().and_then(|home| crate::files::folder_identity(&home));
    let machine = home.unwrap_or_else(|| Id::derive(&[rustix::system::uname().nodename().to_bytes()]));
    Host { machine, boot: machine, pid_namespace: 0 }
}

fn survey(which: ProcessesToUpdate<'_>, what: ProcessRefreshKind) -> System {
    let mut system = System::new().expect("it fails only on a system that sysinfo does not support");
    system.refresh_processes_specifics(which, true, what);
    system
}

fn describe(process: &sysinfo::Process) -> Option<Running> {
    (process.status() != ProcessStatus::Zombie).then(|| Running {
        parent: process.parent().map_or(0, Pid::as_u32),
        started: process.start_time(),
        name: process.name().to_string_lossy().into_owned(),
    })
}

pub(super) fn running(pid: u32) -> Option<Running> {
    let pid = Pid::from_u32(pid);
    describe(survey(ProcessesToUpdate::Some(&[pid]), ProcessRefreshKind::nothing()).process(pid)?)
}

pub(super) fn started_since(wall_ms: i64) -> Vec<(u32, Running)> {
    let system = survey(ProcessesToUpdate::All, ProcessRefreshKind::nothing());
    let all = system.processes().iter().filter_map(|(pid, process)| Some((pid.as_u32(), describe(process)?)));
    all.filter(|(_, running)| running.started as i64 >= wall_ms / 1000).collect()
}

pub(super) fn details(pid: u32) -> Details {
    let pid = Pid::from_u32(pid);
    let what = ProcessRefreshKind::nothing()
        .with_cmd(UpdateKind::Always)
        .with_environ(UpdateKind::Always)
        .with_cwd(UpdateKind::Always);
    let system = survey(ProcessesToUpdate::Some(&[pid]), what);
    let process = system.process(pid);
    let words = |words: Option<&[OsString]>| {
        words.into_iter().flatten().map(|word| word.to_string_lossy().into_owned()).collect()
    };
    Details {
        arguments: words(process.map(sysinfo::Process::cmd)),
        environment: words(process.map(sysinfo::Process::environ)),
        dir: process.and_then(|process| process.cwd()).map(Into::into),
    }
}

pub(super) fn binary(pid: u32) -> Option<std::path::PathBuf> {
    let pid = Pid::from_u32(pid);
    let what = ProcessRefreshKind::nothing().with_exe(UpdateKind::Always);
    survey(ProcessesToUpdate::Some(&[pid]), what).process(pid)?.exe()?.canonicalize().ok()
}
