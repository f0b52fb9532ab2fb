//! Input past each stated limit is refused within a cap on memory and CPU time, and leaves the store as it was.

use super::caps;
use crate::support::{Place, assert_has};

/// Far less than the files below.
const MEMORY_MIB: u64 = 200;

#[track_caller]
fn refused(place: &Place, script: &str, words: &str) {
    let ran = place.try_sh(&format!("{} {script}", caps(MEMORY_MIB, 5)));
    assert_eq!(ran.code, 2, "{script}: {ran:#?}");
    assert_has(&ran.stderr, words);
}

#[test]
fn a_file_past_its_limit_is_refused_unread() {
    let place = Place::repo();
    let node = place.id("add goal Goal");
    std::fs::File::create(place.home().join("huge")).unwrap().set_len(3 << 30).unwrap();
    for (line, words) in [
        ("import ../huge", "2048 MiB"),
        ("closeout --from ../huge", "16 MiB"),
        ("closeout --from - < /dev/zero", "16 MiB"),
        ("flow start ../huge", "1 MiB"),
        ("flow start - < /dev/zero", "1 MiB"),
        ("store purge --yes < /dev/zero", "1 MiB"),
        (&format!("attach {node} ../huge"), "32 MiB"),
        ("store verify ../huge", "not a whole backup"),
        ("store restore ../huge", "not a whole backup"),
    ] {
        refused(&place, &format!("leftoff {line}"), words);
    }
    place.sh("mkdir ../.claude && ln ../huge ../.claude/settings.json");
    refused(&place, "leftoff setup claude", "128 MiB");
    assert_eq!(place.items("log").len(), 1);
    let saved = place.sh(&format!("ln ../huge huge; {} leftoff snapshot save 2>&1", caps(MEMORY_MIB * 2, 5)));
    assert_has(&saved, "huge");
}

#[test]
fn a_text_or_a_list_past_its_limit_is_refused() {
    let place = Place::repo();
    let (long, closeout) = (|bytes: usize| "x".repeat(bytes + 1), "closeout --outcome done --next N");
    let steps: String = (0..=100).map(|number| format!("[[step]]\nname = 's{number}'\n")).collect();
    place.write("../steps", format!("name = 'many'\n{steps}")).write("../deep", "[".repeat(1_000_000));
    place.write("../deep.toml", format!("name = {}", "[".repeat(1_000_000)));
    for (line, words) in [
        (format!("{closeout} --summary {}", long(64 << 10)), "summary"),
        (format!("{closeout} --summary S $(seq -f --blocker=%g 101)"), "100"),
        (format!("{closeout} --summary S --request-id {}", long(200)), "200"),
        (format!("{closeout} --summary S --retroactive --at {}", long(100)), "time"),
        (format!("lane create {}", long(200)), "200"),
        (format!("add goal {}", long(2000)), "2000"),
        (format!("remote add {} ../there", long(64)), "64"),
        ("resume --budget 49".to_owned(), "50"),
        ("flow start ../steps".to_owned(), "100"),
        ("flow start ../deep.toml".to_owned(), "line 1"),
        ("import ../deep".to_owned(), "not JSON"),
        ("closeout --from ../deep".to_owned(), "not a closeout"),
    ] {
        refused(&place, &format!("leftoff {line}"), words);
    }
    assert!(place.items("log").is_empty());
}

#[test]
fn an_endless_payload_becomes_a_gap_and_an_endless_row_is_passed_over() {
    let place = Place::repo();
    let ran = place.try_sh(&format!("{} leftoff hook claude < /dev/zero", caps(800, 10)));
    assert_eq!(ran.code, 0, "{ran:#?}");
    assert_has(&place.ok("resume"), "over 256 MiB");

    place.write(
        "../transcript",
        include_str!("samples/transcripts.jsonl").split("\n\n").next().unwrap().to_owned() + "\n",
    );
    let file = std::fs::File::options().write(true).open(place.home().join("transcript")).unwrap();
    file.set_len(500 << 20).unwrap();
    assert_has(&place.sh(&format!("{} leftoff import ../transcript", caps(400, 20))), "1 row torn");
}
