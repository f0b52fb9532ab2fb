use serde_json::json;

use super::{copy_of, for_each, in_store, lived_in, ops, row};
use crate::support::{Agent, Place, assert_has};

fn overwrite(file: &str, page: u64) -> String {
    format!("yes damage | head -c 4096 | dd of={file} bs=4096 seek={page} conv=notrunc")
}

#[test]
fn harm_to_any_one_file_loses_no_op_and_never_reads_as_an_empty_project() {
    let place = lived_in();
    // The database, the WAL and the mirror must each hold something that is not in the others.
    let generation = in_store(&place).dir.join("current");
    let database = rusqlite::Connection::open(generation.join("ledger.db")).unwrap();
    database.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)").unwrap();
    drop(database);
    place.ok("closeout --outcome partial --summary Later --next 'Add jitter'");
    let mut harms = ["rm ../current", "rm -r ../gen-*/ledger.db*"].map(str::to_owned).to_vec();
    for file in ["ledger.db", "ledger.db-wal", "mirror"] {
        let bytes = generation.join(file).metadata().unwrap().len();
        let cut = format!("dd if=/dev/null of={file} bs=1 seek={}", bytes / 2);
        harms.extend([format!("rm {file}"), format!(": > {file}"), cut]);
        let step = if file == "ledger.db" { 1 } else { 4 };
        harms.extend((0..bytes / 4096).step_by(step).map(|page| overwrite(file, page)));
    }
    let acknowledged = ops(&place);
    for_each(&harms, |number, harm| {
        let place = copy_of(&place, &format!("harm-{number}"));
        in_store(&place).at("current").sh(harm);
        let read = place.run("resume");
        assert!(read.code == 5 || read.stdout.contains("Add jitter"), "{harm}: {read:#?}");
        let (code, answer) = place.envelope("store salvage --reason test");
        if answer["error"]["code"] != "store_healthy" {
            let missing = ["missing", "end_unknown", "lost_files"].map(|field| &answer["data"][field]);
            assert_eq!((code, missing), (0, [&json!([]), &json!(false), &json!([])]), "{harm}: {answer:#}");
            place.ok("doctor --deep");
        }
        assert!(ops(&place).is_superset(&acknowledged), "{harm}");
    });
}

#[test]
fn a_home_that_was_copied_with_its_links_followed_is_mended_by_the_hint() {
    let place = lived_in();
    let acknowledged = ops(&place);
    place.sh("mv ../store ../original && cp -RL ../original ../store");
    let error = place.fails(5, "resume");
    in_store(&place).sh(error["hint"].as_str().unwrap().split_once("run: ").unwrap().1);
    assert_eq!(ops(&place), acknowledged);
    place.ok("doctor --deep");
}

#[test]
fn a_project_whose_generations_are_all_gone_is_damaged_and_a_backup_fills_it() {
    let place = lived_in();
    let acknowledged = ops(&place);
    place.ok("store backup ../backup");
    in_store(&place).sh("rm -r current gen-*");
    for line in ["resume", "closeout --degraded", "store restore ../backup"] {
        assert_has(place.fails(5, line)["hint"].as_str().unwrap(), "store salvage --reason");
    }
    assert_has(&place.ok("store salvage --reason gone --from ../backup"), "may be missing");
    assert!(ops(&place).is_superset(&acknowledged));
    place.ok("doctor --deep");
}

#[test]
fn with_both_copies_damaged_salvage_names_the_missing_ops_unless_a_backup_has_them() {
    let place = lived_in();
    place.ok("store backup ../backup");
    let mirror = in_store(&place).dir.join("current/mirror");
    let mut bytes = std::fs::read(&mirror).unwrap();
    let at = bytes.windows(13).position(|bytes| bytes == b"Retry refunds").unwrap();
    bytes[at] ^= 1;
    std::fs::write(&mirror, &bytes).unwrap();
    assert_has(row(&place, "doctor --deep", "mirror")["fix"].as_str().unwrap(), "store rebuild --swap");
    in_store(&place).sh("echo garbage > current/ledger.db");

    let helped = copy_of(&place, "helped").json("store salvage --reason test --from ../backup");
    assert_eq!((&helped["missing"], &helped["from_elsewhere"]), (&json!([]), &json!(1)));
    let old = mirror.canonicalize().unwrap();
    assert_has(&place.ok("store salvage --reason 'two faults'"), "Missing: 1 op (numbers ");
    assert_eq!(std::fs::read(old).unwrap(), bytes);
    assert_eq!(place.items("log")[0]["verb"], "store salvage");
    place.ok("doctor --deep");
}

#[test]
fn a_lost_blob_is_named_and_a_backup_brings_it_back() {
    let place = lived_in();
    place.ok("store backup ../backup");
    in_store(&place).sh("rm blobs/*");
    assert_has(&row(&place, "doctor --deep", "blobs")["details"].to_string(), "large.bin, attached to");
    assert_has(&place.run("store backup ../partial").stderr, "has lost large.bin");
    place.fails(2, "store restore --rehearse ../partial");
    assert_has(&place.ok("store salvage --reason test"), "Missing: large.bin, attached to");
    assert_eq!(row(&place, "doctor --deep", "blobs")["status"], "warning");
    place.ok("store restore ../backup");
    assert!(!place.ok("doctor --deep").contains("blobs ("));
}

#[test]
fn drift_is_named_by_table_key_and_field_and_a_swap_mends_it() {
    let place = lived_in();
    let node = place.id("add goal Original");
    let database = rusqlite::Connection::open(in_store(&place).dir.join("current/ledger.db")).unwrap();
    let sql = "UPDATE records SET state = unhex(replace(hex(state), hex('Original'), hex('Tampered')));
               INSERT INTO search (search) VALUES ('delete-all')";
    database.execute_batch(sql).unwrap();
    drop(database);
    let drift = format!(
        "table records, key node {node}, field title: has \"Tampered\", and the log gives \"Original\""
    );
    assert_has(&place.run("doctor --deep").stdout, &drift);
    assert_has(&place.ok("store rebuild"), "table search, key ");
    assert!(place.items("search refunds").is_empty());

    let agent = Agent::start(&place, "agent");
    for line in ["store rebuild --swap", "store salvage --reason test"] {
        assert_eq!(agent.place.fails(7, line)["code"], "person_only");
    }
    let kept = place.json("store rebuild --swap")["kept"].as_str().unwrap().to_owned();
    assert!(std::path::Path::new(&kept).join("ledger.db").exists());
    assert_eq!(place.json(&format!("show {node}"))["title"], "Original");
    assert!(!place.items("search refunds").is_empty());
    assert_eq!(place.fails(2, "store salvage --reason test")["code"], "store_healthy");
}

#[test]
fn writers_lose_nothing_to_a_salvage_beside_them() {
    let place = lived_in();
    in_store(&place).sh(&overwrite("current/mirror", 0));
    std::thread::scope(|scope| {
        let writer = scope
            .spawn(|| (0..20).map(|number| place.id(&format!("add goal g{number}"))).collect::<Vec<_>>());
        place.ok("store salvage --reason test");
        let (written, listed) = (writer.join().unwrap(), place.json("list goal --limit 0").to_string());
        written.iter().for_each(|id| assert_has(&listed, id));
    });
    place.ok("doctor --deep");
}

#[test]
fn a_file_size_limit_gives_clear_errors_and_kills_nothing() {
    let place = lived_in();
    let before = ops(&place);
    assert_eq!(place.try_sh("ulimit -f 1; leftoff closeout --degraded").code, 9);
    for line in ["store rebuild --swap", "store backup ../backup"] {
        let ran = place.try_sh(&format!("ulimit -f 100; leftoff {line}"));
        assert_eq!(ran.code, 1, "{line}: {ran:#?}");
    }
    assert_eq!(ops(&place), before);
    assert_eq!(place.try_sh("ulimit -f 1; echo garbage | leftoff hook claude").code, 0);
    assert!(!place.home().join("backup").exists());
    assert_eq!(place.json("doctor --deep --disk")["disk"]["leftovers"], json!({}));
}

#[test]
fn a_read_only_home_can_be_read_and_says_why_it_cannot_be_written() {
    let place = Place::repo();
    place.ok("closeout --outcome partial --summary s --next 'Add backoff'");
    place.ok("store rebuild --swap");
    place.sh("chmod -R a-w \"$LEFTOFF_HOME\"");
    // Root ignores permissions until it gives up that power.
    let as_user =
        if rustix::process::getuid().is_root() { "setpriv --bounding-set=-dac_override" } else { "" };
    let run = |line: &str| place.try_sh(&format!("{as_user} leftoff {line}"));
    assert_has(&run("resume").stdout, "Add backoff");
    let write = run("closeout --degraded");
    assert_eq!(write.code, 9, "{write:#?}");
    assert_has(&write.stderr, "is writable");
    assert_has(&run("doctor").stdout, "chmod -R u+rwX");
    assert_eq!(run("store backup ../backup").code, 0);
    place.sh("chmod -R u+w \"$LEFTOFF_HOME\"");
}
