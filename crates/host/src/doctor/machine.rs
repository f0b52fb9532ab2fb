//! The binary, git and the home folder.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::Command;

use leftoff_work::Named;
use leftoff_work::text::shell_word;

use super::Row;
use crate::environment::variable;
use crate::{Environment, process};

const VERSION: &str = env!("CARGO_PKG_VERSION");
/// How the folders of file-syncing services are named, in lower case.
const SYNCED_FOLDERS: [&str; 8] = [
    "dropbox",
    "onedrive",
    "google drive",
    "googledrive",
    "nextcloud",
    "owncloud",
    "cloudstorage",
    "mobile documents",
];
/// What such a service leaves at the top of a folder that it syncs.
const SYNC_MARKS: [&str; 2] = [".stfolder", ".dropbox.cache"];
const MOVE_HOME: &str = "Run `leftoff store backup --all FILE`, set LEFTOFF_HOME to a plain local folder, then `leftoff store restore FILE`.";

pub(super) fn git_version() -> Option<String> {
    let output =
        Command::new("git").arg("--version").output().ok().filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).trim().trim_start_matches("git version ").to_owned())
}

pub(super) fn rows(home: &Path, git: Option<&str>) -> Vec<Row> {
    let git = match git {
        Some(version) => Row::ok("git", version),
        None => Row::failure(
            "git",
            "git cannot be run, so no snapshot can be taken",
            "Install git, and put it on PATH.",
        ),
    };
    let why = match variable("LEFTOFF_HOME") {
        Some(_) => "set by LEFTOFF_HOME",
        None if variable("XDG_DATA_HOME").is_some() && cfg!(target_os = "linux") => "under XDG_DATA_HOME",
        None => "the default",
    };
    let unused = if home.exists() { "" } else { "; nothing is stored yet" };
    let place = Row::ok("home", format!("{} ({why}{unused})", home.display()));
    let nearest = home.ancestors().find_map(|dir| dir.canonicalize().ok()).unwrap_or_default();
    vec![binary(), git, place, permissions(home, &nearest), location(&nearest)]
}

fn binary() -> Row {
    let running = process::own_binary().unwrap_or_default();
    let on_path =
        which::which_all("leftoff").into_iter().flatten().filter_map(|path| path.canonicalize().ok());
    let mut on_path: BTreeSet<_> = on_path.collect();
    let (is_on_path, text) =
        (on_path.remove(&running), format!("leftoff {VERSION} at {}", running.display()));
    if !on_path.is_empty() {
        let fix = "Remove the copies that you do not use, then run `leftoff setup`.";
        let others = on_path.iter().map(|other| format!("also on PATH: {}", other.display()));
        return Row::warning("binary", text, fix).with(others);
    }
    if !is_on_path {
        let fix =
            format!("Add {} to PATH, so that agents can run leftoff.", running.with_file_name("").display());
        return Row::warning("binary", format!("{text}, which is not on PATH"), fix);
    }
    Row::ok("binary", text)
}

/// `nearest` is the home, or the folder that it will be made under.
fn permissions(home: &Path, nearest: &Path) -> Row {
    use rustix::fs::Access;
    let word = shell_word(&nearest.to_string_lossy());
    if !nearest.is_dir() {
        return Row::failure(
            "permissions",
            format!("{word} is not a folder"),
            "Set LEFTOFF_HOME to a folder.",
        );
    }
    if let Err(error) = rustix::fs::access(nearest, Access::READ_OK | Access::WRITE_OK | Access::EXEC_OK) {
        let fix = format!(
            "Make it yours and writable (chmod -R u+rwX {word}), or set LEFTOFF_HOME to another folder."
        );
        return Row::failure("permissions", format!("{word} cannot be written: {error}"), fix);
    }
    let is_open = |dir: &Path| dir.metadata().is_ok_and(|dir| dir.mode() & 0o077 != 0);
    if is_open(home) && is_open(&home.join("projects")) {
        return Row::warning(
            "permissions",
            "other users can look into the store",
            format!("chmod 700 {word}"),
        );
    }
    Row::ok("permissions", "writable, and private to you")
}

fn location(dir: &Path) -> Row {
    const LOW_BYTES: u64 = 100 << 20;
    if let Some(kind) = network_filesystem(dir) {
        return Row::warning(
            "disk",
            format!("the home is on {kind}, where SQLite's locks are not safe"),
            MOVE_HOME,
        );
    }
    let is_synced = |dir: &&Path| {
        let name = dir.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        SYNCED_FOLDERS.iter().any(|known| name.starts_with(known))
            || SYNC_MARKS.iter().any(|mark| dir.join(mark).exists())
    };
    if let Some(synced) = dir.ancestors().find(is_synced) {
        let text = format!("{} looks cloud-synced, and syncing a live database damages it", synced.display());
        return Row::warning("disk", text, MOVE_HOME);
    }
    match rustix::fs::statvfs(dir).map(|disk| disk.f_bavail.saturating_mul(disk.f_frsize)) {
        Ok(free) if free < LOW_BYTES => Row::warning(
            "disk",
            format!("only {} free", super::size(free)),
            "Free some space. `leftoff doctor --disk` shows what leftoff uses.",
        ),
        Ok(free) => Row::ok("disk", format!("local, {} free", super::size(free))),
        Err(error) => {
            Row::warning("disk", format!("the disk cannot be examined: {error}"), "Check LEFTOFF_HOME.")
        }
    }
}

#[cfg(target_os = "linux")]
fn network_filesystem(dir: &Path) -> Option<String> {
    let name = match rustix::fs::statfs(dir).ok()?.f_type as u32 {
        0x6969 => "NFS",
        0x517b | 0xfe53_4d42 | 0xff53_4d42 => "SMB",
        0x0102_1997 => "9P",
        0x00c3_6400 => "Ceph",
        0x5346_414f => "AFS",
        0x6573_5546 => "a FUSE filesystem, which may be remote",
        _ => return None,
    };
    Some(name.to_owned())
}

#[cfg(not(target_os = "linux"))]
fn network_filesystem(dir: &Path) -> Option<String> {
    let name = rustix::fs::statfs(dir).ok()?.f_fstypename;
    let name: String = name.iter().take_while(|byte| **byte != 0).map(|byte| *byte as u8 as char).collect();
    ["nfs", "smbfs", "afpfs", "webdav", "macfuse"].contains(&name.as_str()).then_some(name)
}

pub(super) fn environment(environment: &Environment, git: Option<String>) -> BTreeMap<&'static str, String> {
    let system = rustix::system::uname();
    let agents: Vec<_> = environment.agents.iter().map(|agent| agent.client.name()).collect();
    // Only the names, since a value can be a token.
    let names = std::env::vars_os().map(|(name, _)| name.to_string_lossy().into_owned());
    let names: BTreeSet<_> = names.filter(|name| name.starts_with("LEFTOFF_")).collect();
    let or_none = |text: String| if text.is_empty() { "none".to_owned() } else { text };
    BTreeMap::from([
        ("leftoff", format!("{VERSION} ({})", crate::update::target())),
        ("format", leftoff_ledger::format().to_string()),
        ("sqlite", leftoff_ledger::sqlite_version().to_owned()),
        ("git", or_none(git.unwrap_or_default())),
        ("system", format!("{} {}", system.sysname().to_string_lossy(), system.release().to_string_lossy())),
        ("agent", or_none(agents.join(", "))),
        ("variables", or_none(Vec::from_iter(names).join(", "))),
    ])
}
