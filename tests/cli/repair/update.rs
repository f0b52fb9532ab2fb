use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use sha2::{Digest, Sha256};

use crate::support::{LEFTOFF, Place, Ran, assert_has};

/// A copy of the binary at `bin/leftoff` under `prefix`.
fn installed(place: &Place, prefix: &str) -> String {
    let path = place.home().join(prefix).join("bin/leftoff").display().to_string();
    place.sh(&format!("mkdir -p $(dirname {path}) && cp {LEFTOFF} {path}"));
    path
}

fn script(version: &str, format: i64) -> String {
    format!("#!/bin/sh\ncase $1 in --version) echo leftoff {version};; *) echo {format};; esac\n")
}

/// Lays out a release in `../release`, and returns its archive's name.
fn release(place: &Place, version: &str) -> String {
    let folder = format!("leftoff-{}", leftoff_host::update::target());
    let archive = format!("{folder}.tar.xz");
    place.write(format!("../release/{folder}/leftoff"), script(version, 1));
    place.at("../release").sh(&format!("tar -cJf {archive} {folder}"));
    let digest = Sha256::digest(std::fs::read(place.home().join("release").join(&archive)).unwrap());
    let hex: String = digest.iter().map(|byte| format!("{byte:02x}")).collect();
    place.write(format!("../release/{archive}.sha256"), format!("{hex} *{archive}\n\n"));
    archive
}

#[track_caller]
fn refused(ran: Ran, code: i32, words: &str) {
    assert_eq!(ran.code, code, "{ran:#?}");
    assert_has(&ran.stderr, words);
}

#[test]
fn an_update_checks_the_release_keeps_the_old_binary_and_names_what_to_restart() {
    let place = Place::repo();
    let binary = installed(&place, "local");
    let update = |from: &str| place.try_sh(&format!("{binary} update --from {from}"));
    release(&place, "0.0.1");
    refused(update("../release"), 2, "older than");
    release(&place, env!("CARGO_PKG_VERSION"));
    refused(update("../release"), 0, "Already done");
    let archive = release(&place, "99.0.0");
    place.sh(&format!("echo >> ../release/{archive}"));
    refused(update("../release"), 2, "SHA-256");
    refused(update("../nowhere"), 2, "cannot read");

    release(&place, "99.0.0");
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, dir) = (server.local_addr().unwrap(), place.home().join("release"));
    refused(update(&format!("ftp://{address}")), 2, "only over https");
    std::thread::spawn(move || {
        for mut stream in server.incoming().take(2).flatten() {
            let head: Vec<_> = BufReader::new(&stream)
                .lines()
                .map_while(Result::ok)
                .take_while(|line| !line.is_empty())
                .collect();
            let body = std::fs::read(dir.join(&head[0].split(' ').nth(1).unwrap()[1..])).unwrap();
            write!(stream, "HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n", body.len()).unwrap();
            stream.write_all(&body).unwrap();
        }
    });
    let mut waiting =
        place.command(&binary).arg("mcp").stdin(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let updated = update(&format!("http://{address}"));
    assert_has(&updated.stdout, &format!("Restart to use it: pid {}", waiting.id()));
    drop(waiting.stdin.take());
    waiting.wait().unwrap();
    assert_eq!(
        place.sh(&format!("cmp {binary}.previous {LEFTOFF} && {binary} --version")),
        "leftoff 99.0.0\n"
    );
    assert!(!place.store().exists());
}

#[test]
fn an_update_refuses_a_managed_binary_and_a_running_effect() {
    let place = Place::repo();
    release(&place, "99.0.0");
    let brewed = installed(&place, "Cellar/leftoff/1");
    refused(place.try_sh(&format!("{brewed} update --from ../release")), 7, "brew upgrade leftoff");
    let binary = installed(&place, "local");
    refused(
        place.run(&format!("effect run --key deploy -- {binary} update --from ../release")),
        4,
        "is running now",
    );
}

#[test]
fn a_rollback_refuses_a_binary_that_cannot_read_the_store() {
    let place = Place::repo();
    let binary = installed(&place, "local");
    let roll_back = || place.try_sh(&format!("{binary} update --rollback"));
    place.ok("add goal One");
    refused(roll_back(), 3, "no previous binary");
    let previous = format!("{binary}.previous");
    let keep = |format| {
        place.sh(&format!("printf '{}' > {previous} && chmod +x {previous}", script("0.0.1", format)))
    };
    keep(leftoff_ledger::FORMAT - 1);
    refused(roll_back(), 5, "project app has format");
    keep(place.ok("update --store-format").trim().parse().unwrap());
    assert_eq!(roll_back().code, 0);
    assert_eq!(place.sh(&format!("cmp {previous} {LEFTOFF} && {binary} --version")), "leftoff 0.0.1\n");
}
