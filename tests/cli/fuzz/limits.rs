//! Input past each stated limit is refused within a cap on memory and CPU time, and leaves the store as it was.

use sha2::Digest;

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

/// A bundle's start, and one frame with good checksums.
fn bundle_of(header: Vec<u8>, body: Vec<u8>) -> Vec<u8> {
    let payload = postcard::to_stdvec(&(header, body, 0_u8)).unwrap();
    let mut bundle = [&b"\xf1lobndl1"[..], &(payload.len() as u32).to_le_bytes(), &payload].concat();
    let fields = [&b"\xf1lo1"[..], &[1; 16], &crc32fast::hash(&payload).to_le_bytes()].concat();
    let end = (bundle.len() + fields.len() + 4) as u64;
    let crc = crc32fast::hash(&[&fields[..], &end.to_le_bytes()].concat());
    bundle.extend(fields.into_iter().chain(crc.to_le_bytes()));
    bundle
}

#[test]
fn a_remotes_file_past_a_limit_is_skipped_and_the_rest_is_synced() {
    let (place, folder) =
        (Place::repo(), |place: &Place, name: String| place.home().join("record").join(name));
    place.sh("leftoff add goal Goal && leftoff remote add origin ../record && leftoff sync");
    let chunk = |content: &[u8], unpacked_bytes: usize| {
        let packed = zstd::bulk::compress(content, 1).unwrap();
        let digest: String =
            sha2::Sha256::digest(&packed)[..16].iter().map(|byte| format!("{byte:02x}")).collect();
        let name = format!("{digest}-1-{unpacked_bytes}-{}.bundle", packed.len());
        std::fs::write(folder(&place, name), packed).unwrap();
    };
    let sparse = |ending: &str| {
        let path = folder(&place, format!("{}{ending}", "0".repeat(32)));
        std::fs::File::create(path).unwrap().set_len(3 << 30).unwrap();
    };
    sparse("-1-1-3221225472.bundle");
    sparse(".manifest");
    chunk(b"claims to unpack to too much", 2 << 30);
    let frame_of = |length: u32| [&b"\xf1lobndl1"[..], &length.to_le_bytes(), &[0; 1 << 20]].concat();
    chunk(&frame_of(u32::MAX - 1), 1000 << 20);
    chunk(&frame_of(1000 << 20), 1 << 10);

    let id = leftoff_ledger::Id::default();
    let header = |changes, body_hash| leftoff_ledger::Header {
        key: id,
        clock: 1,
        at: Default::default(),
        scope: leftoff_ledger::Scope::Shared,
        actor: String::new(),
        session: None,
        verb: String::new(),
        changes,
        body_hash,
    };
    let field = leftoff_ledger::FieldWrite { name: String::new(), replaces: Vec::new() };
    let change = leftoff_ledger::Change { kind: String::new(), record: id, fields: vec![field; 4_000_000] };
    let many_fields = postcard::to_stdvec(&header(vec![change], [0; 20])).unwrap();
    let many_values = postcard::to_stdvec(&(id, id, vec![0_u8; 9_000_000], 0_u8, 0_u8)).unwrap();
    let hash = sha2::Sha256::digest([&(many_values.len() as u64).to_le_bytes()[..], &many_values].concat());
    let of_many_values = postcard::to_stdvec(&header(Vec::new(), hash[..20].try_into().unwrap())).unwrap();
    for bundle in [bundle_of(many_fields, Vec::new()), bundle_of(of_many_values, many_values)] {
        chunk(&bundle, bundle.len());
    }

    place.ok("add goal Another");
    let said = place.sh(&format!("{} leftoff --json sync", caps(MEMORY_MIB, 10)));
    let synced = &serde_json::from_str::<serde_json::Value>(&said).unwrap()["data"]["items"][0];
    assert_eq!((synced["sent"].as_u64(), synced["unread"].as_array().unwrap().len()), (Some(1), 6));
    for words in ["over the limit of 1100 MiB", "impossible length", "cut short", "header is over 1 MiB"] {
        assert_has(&said, words);
    }
}
