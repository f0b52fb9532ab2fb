//! Processes as `/proc` shows them. Reading one file is far cheaper than a library's survey of the system.

use std::io::Read;
use std::os::unix::fs::MetadataExt;

use leftoff_ledger::Id;

use super::{Details, Host, Running};

fn read(path: &str) -> String {
    // These files claim to be empty, so `fs::read` would feel its way through them in small steps.
    let mut bytes = Vec::with_capacity(1024);
    let _ = std::fs::File::open(path).and_then(|file| file.take(u64::MAX).read_to_end(&mut bytes));
    String::from_utf8_lossy(&bytes).into_owned()
}

pub(super) fn host() -> Host {
    // Machines cloned from one image can share a machine id, so the host's name counts too.
    let name = rustix::system::uname();
    Host {
        machine: Id::derive(&[read("/etc/machine-id").as_bytes(), name.nodename().to_bytes()]),
        boot: Id::derive(&[read("/proc/sys/kernel/random/boot_id").as_bytes()]),
        pid_namespace: std::fs::metadata("/proc/self/ns/pid").map_or(0, |namespace| namespace.ino()),
    }
}

pub(super) fn running(pid: u32) -> Option<Running> {
    let stat = read(&format!("/proc/{pid}/stat"));
    // The name is in brackets, and may itself hold brackets and spaces.
    let (start, rest) = stat.rsplit_once(") ")?;
    let fields: Vec<&str> = rest.split(' ').collect();
    let is_dead = matches!(*fields.first()?, "Z" | "X");
    let (parent, started) = (fields.get(1)?.parse().ok()?, fields.get(19)?.parse().ok()?);
    (!is_dead).then_some(Running { parent, started, name: start.split_once('(')?.1.to_owned() })
}

pub(super) fn started_since(wall_ms: i64) -> Vec<(u32, Running)> {
    let uptime = rustix::time::clock_gettime(rustix::time::ClockId::Boottime);
    let since_boot_ms = uptime.tv_sec * 1000 + uptime.tv_nsec / 1_000_000 - (crate::now().millis() - wall_ms);
    let ticks = since_boot_ms.max(0) as u64 * rustix::param::clock_ticks_per_second() / 1000;
    let pids = std::fs::read_dir("/proc")
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    pids.filter_map(|pid| Some((pid, running(pid).filter(|running| running.started >= ticks)?))).collect()
}

pub(super) fn details(pid: u32) -> Details {
    let words =
        |file: &str| read(&format!("/proc/{pid}/{file}")).split_terminator('\0').map(str::to_owned).collect();
    Details {
        arguments: words("cmdline"),
        environment: words("environ"),
        dir: std::fs::read_link(format!("/proc/{pid}/cwd")).ok(),
    }
}

pub(super) fn binary(pid: u32) -> Option<std::path::PathBuf> {
    std::fs::read_link(format!("/proc/{pid}/exe")).ok()
}
