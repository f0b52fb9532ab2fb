//! Fetching a release as cargo-dist lays it out: `leftoff-TARGET.tar.xz`, and its `.sha256` beside it.

use std::fs::File;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use leftoff_ledger::{Error, IoContext, Result};
use leftoff_work::codes::BAD_INPUT;
use leftoff_work::text;

use super::target;
use crate::repair::archive::sha256;
use crate::{codes, http, read_text};

const ARCHIVE_BYTES_MAX: u64 = 256 << 20;
const ANSWER_PATIENCE: Duration = Duration::from_secs(30);
const DOWNLOAD_PATIENCE: Duration = Duration::from_secs(15 * 60);
const LOOPBACK: [&str; 3] = ["127.0.0.1", "localhost", "[::1]"];

pub(super) fn run(command: &mut Command, what: &str) -> Result<String> {
    let program = command.get_program().to_string_lossy().into_owned();
    let why = match command.stdin(Stdio::null()).output() {
        Ok(output) if output.status.success() => {
            return Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned());
        }
        Ok(output) => {
            format!("{} ({})", text::line(String::from_utf8_lossy(&output.stderr).trim(), 300), output.status)
        }
        Err(error) => format!("{program}: {error}"),
    };
    Err(failed(what, &why))
}

fn failed(what: &str, why: &str) -> Error {
    codes::BAD_RELEASE
        .error(format!("cannot {what}: {why}"))
        .hint("Nothing was changed. Check the release's address and files.")
}

fn fetch(from: &str, name: &str, scratch: &Path) -> Result<PathBuf> {
    let Some((scheme, rest)) = from.split_once("://") else { return Ok(Path::new(from).join(name)) };
    let authority = rest.split('/').next().unwrap_or_default();
    let is_port = |rest: &str| {
        rest.is_empty() || rest.strip_prefix(':').is_some_and(|port| port.parse::<u16>().is_ok())
    };
    let is_loopback = LOOPBACK.iter().any(|host| authority.strip_prefix(host).is_some_and(is_port));
    if scheme != "https" && !(scheme == "http" && is_loopback) {
        return Err(BAD_INPUT
            .error("a release is fetched only over https, since its checksum comes the same way")
            .hint("Give an https address, or download the files and give their folder."));
    }
    let (url, file) = (format!("{}/{name}", from.trim_end_matches('/')), scratch.join(name));
    // No redirect may lead to an address that would be refused above.
    let config = match scheme {
        "https" => http::config().https_only(true),
        _ => http::plain_config().proxy(None).max_redirects(0),
    };
    let config = config
        .timeout_connect(Some(ANSWER_PATIENCE))
        .timeout_recv_response(Some(ANSWER_PATIENCE))
        .timeout_recv_body(Some(DOWNLOAD_PATIENCE));
    let failed = |why: &dyn std::fmt::Display| failed(&format!("fetch {name}"), &why.to_string());
    let response = config.build().new_agent().get(&url).call().map_err(|error| failed(&error))?;
    if !response.status().is_success() {
        return Err(failed(&response.status()));
    }
    if response.body().content_length().is_some_and(|bytes| bytes > ARCHIVE_BYTES_MAX) {
        return Err(failed(&format!("it is over {} MiB", ARCHIVE_BYTES_MAX >> 20)));
    }
    let mut body = response.into_body().into_with_config().limit(ARCHIVE_BYTES_MAX).reader();
    std::io::copy(&mut body, &mut File::create(&file).on_file("write", &file)?)
        .map_err(|error| failed(&error))?;
    Ok(file)
}

/// Checks the archive's SHA-256, and returns its binary, unpacked into `scratch`.
pub(super) fn unpack(from: &str, scratch: &Path) -> Result<PathBuf> {
    let folder = format!("leftoff-{}", target());
    let name = format!("{folder}.tar.xz");
    let stated = read_text(&fetch(from, &format!("{name}.sha256"), scratch)?, 1 << 20)?;
    let archive = fetch(from, &name, scratch)?;
    let found = File::open(&archive).and_then(sha256).on_file("read", &archive)?;
    let found = data_encoding::HEXLOWER.encode(&found);
    if !stated.split_whitespace().next().is_some_and(|stated| stated.eq_ignore_ascii_case(&found)) {
        return Err(codes::BAD_RELEASE
            .error(format!("{name} has the SHA-256 {found}, which is not the one in {name}.sha256"))
            .hint("Nothing was changed. Download both files again."));
    }
    // Only the one member is read, to a file of our choosing, so no path in the archive matters.
    let binary = scratch.join("leftoff");
    let output = File::create(&binary).on_file("write", &binary)?;
    let mut tar = Command::new("tar");
    run(
        tar.arg("-xOf").arg(&archive).arg(format!("{folder}/leftoff")).stdout(output),
        &format!("unpack {name}"),
    )?;
    drop(tar);
    let finish = || {
        std::fs::set_permissions(&binary, PermissionsExt::from_mode(0o755))?;
        File::open(&binary)?.sync_all()
    };
    finish().on_file("write", &binary)?;
    Ok(binary)
}
