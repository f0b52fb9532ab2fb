use super::{in_store, large_content, lived_in, ops, rows};
use crate::support::{Agent, Place, assert_has, assert_lacks};

const SECRET: &str = "swordfish42";
const SHARED: &str = "SELECT id FROM log WHERE scope = 'shared'";

#[test]
fn a_purge_erases_a_secret_from_every_file_and_a_backup_does_not_bring_it_back() {
    let place = lived_in();
    let agent = Agent::start(&place, "leaky");
    agent.prompt(&format!("Say {SECRET} at the door")).edit("door.txt", SECRET);
    let node = place.id(&format!("add goal 'Change {SECRET} today' --body kept"));
    place.write("../dump.bin", [&large_content()[..], SECRET.as_bytes()].concat());
    place.ok(&format!("attach {node} ../dump.bin"));
    place.ok("store backup ../backup");
    place.ok("store rebuild --swap");
    place.write("../secret", format!("\u{feff}{SECRET}\r\n"));

    agent.place.fails(7, "store purge --from ../secret --yes");
    assert_eq!(place.fails(2, "store purge --from ../secret")["code"], "not_confirmed");
    assert_has(&place.ok("list goal"), SECRET);
    let said = place.sh("leftoff store purge --yes < ../secret");
    for part in
        ["door.txt in snapshot", "dump.bin, attached to", "backups and exports", "remotes and other machines"]
    {
        assert_has(&said, part);
    }
    assert_lacks(&said, SECRET);
    assert_eq!(place.items("log")[0]["verb"], "store purge");
    for then in ["doctor --deep", "store restore ../backup", "resume", "snapshot save"] {
        place.ok(then);
        assert_eq!(place.try_sh(&format!("grep -rl {SECRET} \"$LEFTOFF_HOME\"")).stdout, "", "{then}");
    }
    assert!(place.items(&format!("search {SECRET}")).is_empty());
    in_store(&place).sh("rm current/ledger.db");
    assert_has(&place.ok("store salvage --reason test --from ../backup"), "Nothing is missing");
    let shown = place.json(&format!("show {node}"));
    assert_eq!((&shown["title"], &shown["body"]), (&"Change *********** today".into(), &"kept".into()));
}

#[test]
fn a_secret_of_several_lines_is_found_with_either_line_ending() {
    for ending in ["\n", "\r\n"] {
        let place = Place::repo();
        place.write("unix.txt", "first-half\nsecond-half").write("dos.txt", "first-half\r\nsecond-half");
        place.ok("snapshot save");
        place.ok("add goal Key --body 'first-half\nsecond-half'");
        place.write("../secret", ["first-half", "second-half", ""].join(ending));
        let said = place.ok("store purge --from ../secret --yes");
        assert_has(&said, "1 op and 2 stored files");
        assert_has(&said, "purge each secret by itself");
    }
}

#[test]
fn a_purge_refuses_text_that_is_short_or_that_records_depend_on() {
    let place = Place::repo();
    place.ok("add observation Seen");
    for text in ["short", "observation"] {
        place.write("../secret", text);
        assert_eq!(place.fails(2, "store purge --from ../secret --yes")["code"], "bad_purge");
    }
    assert_eq!(place.items("list").len(), 1);
}

/// Two finished sessions, of which the first lost a file to a command.
fn with_old_sessions() -> Place {
    let place = Place::repo();
    for name in ["old", "new"] {
        let mut agent = Agent::start(&place, name);
        agent.prompt(&format!("The {name} prompt")).edit(&format!("{name}.txt"), name);
        agent.edit("a.txt", &format!("{name} draft"));
        agent.edit("a.txt", &format!("{name} final"));
        if name == "old" {
            agent.edit("lost.txt", "the only copy");
            agent.bash("git clean -fq lost.txt");
        }
        agent.stop("Done");
        agent.kill();
        place.ok("recover");
    }
    place
}

#[test]
fn a_prune_drops_old_traces_but_no_history_and_no_only_copy_unless_it_is_named() {
    let place = with_old_sessions();
    let (shared, packet, all) = (rows(&place, SHARED), place.ok("resume"), ops(&place));
    place.ok("store backup ../backup");
    assert_has(&place.ok("store prune"), "nothing to prune");
    assert_has(&place.run("store prune --keep-days 0").stdout, "This would drop the traces of 1 session");
    assert_eq!(ops(&place), all);

    let pruned = place.json("store prune --keep-days 0 --yes");
    assert!(pruned["snapshots"].as_u64().unwrap() >= 3, "{pruned:#}");
    assert_eq!(place.json("store restore ../backup")["projects"][0]["added_ops"], 0);
    assert_eq!((rows(&place, SHARED), place.ok("resume")), (shared, packet));
    assert_eq!(place.items("search prompt").len(), 1);
    place.ok("doctor --deep");

    let only_copy = pruned["spared"][0]["id"].as_str().unwrap();
    place.ok(&format!("snapshot restore {only_copy} --to ../rescued"));
    assert_eq!(
        (place.read("../rescued/lost.txt"), place.read("../rescued/old.txt")),
        ("the only copy".into(), "old".into())
    );
    place.ok(&format!("store prune --snapshot {only_copy} --yes"));
    place.fails(3, &format!("snapshot show {only_copy}"));
    place.ok("doctor --deep");
}

#[test]
fn a_prune_spares_a_hooks_snapshot_whose_tree_was_then_saved_by_hand() {
    let place = Place::repo();
    let agent = Agent::start(&place, "one");
    agent.prompt("Draft it").edit("a.txt", "draft\n");
    let saved = place.json("snapshot save");
    assert_eq!(saved["is_new"], false);
    agent.edit("a.txt", "final\n");
    agent.stop("Done");
    agent.hook("SessionEnd", serde_json::json!({}));
    let pruned = place.json("store prune --keep-days 0 --yes");
    assert!(
        pruned["spared"].as_array().unwrap().iter().any(|spared| spared["id"] == saved["id"]),
        "{pruned:#}"
    );
}

#[test]
fn nothing_expires_until_retention_is_set() {
    let place = with_old_sessions();
    assert_eq!(place.items("search prompt").len(), 2);
    place.sh("git config leftoff.keepDays 0");
    place.ok("recover");
    assert_eq!(place.items("search prompt").len(), 1);
    let after_one_step = ops(&place);
    place.ok("recover");
    assert_eq!(ops(&place), after_one_step);
}

#[test]
fn deleting_a_project_previews_and_then_leaves_nothing_of_it() {
    let place = lived_in();
    Agent::start(&place, "agent").place.fails(7, "project delete app --yes");
    assert_has(&place.run("project delete app").stdout, "Still open: unfinished");
    assert_eq!(place.items("project list").len(), 1);
    place.ok("project delete app --yes");
    assert_eq!(place.sh("cd \"$LEFTOFF_HOME\" && find projects places -mindepth 1"), "");
    assert!(place.items("history").is_empty());
    assert_eq!(place.read("src/b.txt"), "edited\n");
}

#[test]
fn an_attachment_that_was_purged_or_lost_does_not_stop_an_export() {
    let place = lived_in();
    let node = place.id("add goal Leaky");
    place.write("../notes.txt", "it is correct-horse-battery").write("../leaked", "correct-horse-battery");
    place.ok(&format!("attach {node} ../notes.txt"));
    place.ok("store purge --from ../leaked --yes");
    super::in_store(&place).sh("rm blobs/*");
    let exported = place.run("export -o ../export");
    assert_eq!(exported.code, 0, "{exported:#?}");
    ["notes.txt", "large.bin"].iter().for_each(|name| assert_has(&exported.stderr, name));

    let other = Place::repo();
    let report = other.json(&format!("import {}", place.home().join("export").display()));
    assert_eq!((&report["nodes"], &report["records"]["attachment"]["added"]), (&2.into(), &1.into()));
    assert_eq!(report["warnings"].as_array().unwrap().len(), 2);
    other.ok("doctor --deep");
}

#[test]
fn a_purged_file_holds_up_no_other_and_is_never_taken_for_saved() {
    let place = Place::repo();
    let harmless = place.write("door.txt", "closed\n").id("snapshot save");
    let leaky = place.write("door.txt", SECRET).write("other.txt", "other\n").id("snapshot save");
    place.sh("leftoff store purge --yes < door.txt");

    assert_eq!(place.fails(4, &format!("snapshot restore {harmless}"))["code"], "in_the_way");
    assert_eq!(place.read("door.txt"), SECRET);
    place.sh("git clean -fq");
    assert_has(&place.ok(&format!("snapshot show {leaky}")), "+other");
    assert_has(
        &place.ok(&format!("snapshot restore {leaky}")),
        "door.txt (it held a secret, and was purged)",
    );
    assert_eq!(place.read("other.txt"), "other\n");
}

#[test]
fn a_prune_leaves_the_latest_run_of_a_check_fresh() {
    let place = Place::repo();
    place.write("f", "0").ok("check -- true");
    place.write("f", "1").ok("check -- true");
    place.write("f", "2").run("check -- false");
    place.write("f", "1").ok("store prune --keep-days 0 --yes");
    let runs = place.items("check list");
    assert_eq!(runs[1]["freshness"], "fresh");
    assert_has(runs[2]["unknown_because"].as_str().unwrap(), "pruned");
}
