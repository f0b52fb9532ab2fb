use std::collections::HashSet;
use std::fs::File;
use std::process::Stdio;
use std::time::{Duration, Instant};

use super::{close, column, files, killed, project_dir};
use crate::support::{Agent, Place, assert_has, assert_lacks};

#[test]
fn sixteen_writers_of_which_some_are_killed_lose_no_acknowledged_write() {
    let place = Place::repo();
    let line = |name: &str| format!("closeout --degraded --summary {name} --request-id {name}");
    let writer = |writer: u64| {
        let mut random = fastrand::Rng::with_seed(writer);
        // Kills are spread over the time that a write takes here, however loaded the machine is.
        let mut usual = Duration::from_millis(20);
        let attempts = (0..8).map(|round| {
            let (name, started) = (format!("w{writer}-{round}"), Instant::now());
            let mut child = place.leftoff(&line(&name)).stdout(Stdio::null()).spawn().unwrap();
            let doomed = random.bool();
            if doomed {
                std::thread::sleep(usual.mul_f64(random.f64()));
                child.kill().unwrap();
            }
            let code = child.wait().unwrap().code();
            assert!(code == Some(0) || (doomed && code.is_none()), "{name}: {code:?}");
            usual = if doomed { usual } else { started.elapsed() };
            (name, code.is_some())
        });
        attempts.collect::<Vec<_>>()
    };
    let attempts: Vec<(String, bool)> = std::thread::scope(|scope| {
        let writers: Vec<_> = (0..16).map(|number| scope.spawn(move || writer(number))).collect();
        writers.into_iter().flat_map(|writer| writer.join().unwrap()).collect()
    });
    assert!(attempts.iter().any(|(_, acknowledged)| !acknowledged));
    let stored: HashSet<String> = column(&place, "history --limit 0", "summary").into_iter().collect();
    for (name, acknowledged) in &attempts {
        if *acknowledged {
            assert!(stored.contains(name), "{name} is lost");
        } else {
            place.ok(&line(name));
        }
    }
    assert_eq!(place.items("history --limit 0").len(), attempts.len());
    assert_eq!(place.items("project list").len(), 1);
}

#[test]
fn a_crash_while_a_project_is_made_leaves_no_second_one() {
    for point in ["project-staged", "project-made"] {
        let place = Place::repo();
        let crashing = place.with_env("LEFTOFF_CRASH_AT", point).leftoff("add goal First").output().unwrap();
        assert_eq!(crashing.status.code(), None, "{point}");
        place.ok("add goal Second");
        assert_eq!(column(&place, "project list", "name"), ["app"], "{point}");
    }
}

#[test]
fn a_retry_gets_the_first_answer_and_other_fields_are_refused() {
    let place = Place::repo();
    let line = "closeout --outcome done --summary s --next n --request-id one";
    let first = place.json(line);
    place.write("a.txt", "changed").sh("git checkout -qb other");
    let (code, again) = place.envelope(line);
    assert_eq!((code, again["outcome"].as_str(), &again["data"]), (0, Some("already_applied"), &first));
    assert_eq!(place.fails(4, &format!("{line} --blocker b"))["code"], "request_reused");
    assert_eq!(place.items("history").len(), 1);
}

#[test]
fn an_edit_of_an_old_version_is_refused_unless_it_is_a_retry() {
    let place = Place::repo();
    let version = place.json("lane create docs")["version"].as_str().unwrap().to_owned();
    let rename = format!("lane rename docs manual --if-version {version} --request-id one");
    place.ok(&rename);
    assert_eq!(
        place.fails(4, &format!("lane close manual --if-version {version}"))["code"],
        "version_changed"
    );
    assert_eq!(place.envelope(&rename).1["outcome"], "already_applied");
}

/// Reads and writes exit 5, a new agent is told, and the evidence stays as it is.
#[track_caller]
fn assert_refused(place: &Place, code: &str) {
    let generation = project_dir(place).join("current");
    let before = files(&generation);
    for line in ["resume", "history", "review", "log", "recover", "closeout --degraded"] {
        assert_eq!(place.fails(5, line)["code"], code, "{line}");
    }
    assert_has(&Agent::start(place, "late").told, "earlier work may exist that is not shown");
    assert_eq!(column(place, "review --all", "kind"), ["unreadable"]);
    assert!(files(&generation) == before);
}

fn with_three_closeouts() -> Place {
    let place = Place::repo();
    for next in ["one", "two", "three"] {
        close(&place, "partial", next);
    }
    place
}

#[test]
fn a_newer_store_is_refused() {
    let place = with_three_closeouts();
    let database = rusqlite::Connection::open(project_dir(&place).join("current/ledger.db")).unwrap();
    database.pragma_update(None, "user_version", leftoff_ledger::FORMAT + 1).unwrap();
    database.set_db_config(rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true).unwrap();
    drop(database);
    assert_refused(&place, "store_newer");
}

#[test]
fn a_database_that_lost_commits_is_damage_and_never_a_new_project() {
    for harm in [
        "head -c 5000 ledger.db-wal > cut && mv cut ledger.db-wal",
        "rm ledger.db",
        "rm ledger.db*",
        ": > ledger.db",
        "echo garbage > ledger.db && : > ledger.db-wal",
    ] {
        let place = with_three_closeouts();
        place.at(project_dir(&place).join("current")).sh(harm);
        assert_refused(&place, "store_damaged");
    }
}

#[test]
fn the_next_write_completes_a_mirror_that_is_torn_behind_or_missing() {
    type Harm = fn(&[u8]) -> Option<Vec<u8>>;
    let harms: [Harm; 4] = [
        |whole| Some(whole[..whole.len() - 7].to_vec()),
        |whole| Some([whole, &[0; 100_000]].concat()),
        |_| Some(Vec::new()),
        |_| None,
    ];
    for harm in harms {
        let place = with_three_closeouts();
        let mirror = project_dir(&place).join("current/mirror");
        let whole = std::fs::read(&mirror).unwrap();
        match harm(&whole) {
            Some(bytes) => std::fs::write(&mirror, bytes).unwrap(),
            None => std::fs::remove_file(&mirror).unwrap(),
        }
        assert_eq!(place.items("history").len(), 3);
        assert_eq!(std::fs::read(&mirror).ok(), harm(&whole));
        close(&place, "done", "four");
        let mended = std::fs::read(&mirror).unwrap();
        assert!(mended.starts_with(&whole) && (1..5000).contains(&(mended.len() - whole.len())));
    }
}

#[test]
fn hooks_spool_past_a_locked_store_and_the_next_write_takes_them_in() {
    let place = with_three_closeouts();
    let lock = File::open(project_dir(&place).join("lock")).unwrap();
    lock.lock().unwrap();
    killed(&place, "locked-out");
    assert_has(&place.ok("resume"), "Not in this account yet: 5 events");
    lock.unlock().unwrap();
    assert_eq!(column(&place, "recover", "ending"), ["interrupted"]);
    let packet = place.ok("resume");
    assert_has(&packet, "> Make refunds retry");
    assert_has(&packet, "`./migrate.sh` began and gave no result");
    assert_lacks(&packet, "Gaps");
}

#[test]
fn a_full_disk_echoes_a_closeout_that_can_be_sent_again() {
    let place = Place::repo();
    place.ok("lane create docs");
    let full = place.try_sh(
        "trap '' XFSZ; ulimit -f 1; leftoff --json --lane docs closeout --outcome blocked --summary s --next n --blocker b",
    );
    assert_eq!(full.code, 9, "{full:#?}");
    assert_has(&full.stdout, r#""outcome":"not_saved""#);
    assert!(place.items("history").is_empty());

    place.write("../unsaved.json", &full.stdout);
    let saved = place.json("closeout --from ../unsaved.json");
    assert_eq!((saved["lane"].as_str(), saved["blockers"][0].as_str()), (Some("docs"), Some("b")));
    assert_eq!(place.envelope("closeout --from ../unsaved.json").1["outcome"], "already_applied");
}

#[test]
fn reads_and_refusals_write_nothing() {
    let place = Place::repo();
    let try_all = || {
        for read in [
            "",
            "resume",
            "review",
            "review --all",
            "history",
            "handoff",
            "log",
            "lane list",
            "session list",
            "project list",
        ] {
            place.ok(read);
        }
        place.fails(2, "closeout --summary only");
        place.fails(2, "closeout --degraded --retroactive --at tomorrow");
        place.fails(3, "closeout --degraded --retroactive --session zzzzzzzz");
        place.fails(3, "closeout --degraded --lane none");
        place.fails(3, "review dismiss zzzzzzzz");
    };
    try_all();
    assert!(!place.store().exists());
    killed(&place, "dead");
    let before = files(&place.home());
    try_all();
    assert!(files(&place.home()) == before);
}
