//! One client's session, from set-up to the next session's first request.

use leftoff_drill::{Client, Step};

use super::Bench;
use crate::agents::stand_in::trace;
use crate::support::{assert_has, assert_lacks};

for_each_client!(
    the_next_session_learns_of_a_kill,
    an_api_error_is_an_interruption,
    setup_imports_what_no_hook_saw
);

fn the_next_session_learns_of_a_kill(client: Client) {
    let bench = Bench::new(&format!("setup {}", client.name()));
    let script = [
        Step::edit("src/b.txt", "b", "three retries"),
        Step::write("NOTES.md", "Retry.\n"),
        Step::shell("./test.sh"),
        Step::shell("./migrate.sh"),
    ];
    let mut killed = bench.agent(client).script(script).start("Make refunds retry");
    killed.wait_for_file("began");
    killed.kill();

    let mut next = bench.agent(client).start("Go on");
    next.finish();
    let told = next.requests()[0].text();
    let packet = &told[told.find("# app, lane main").unwrap_or_else(|| panic!("{}", next.output()))..];
    for wanted in [
        "INTERRUPTED",
        "Make refunds retry",
        "M src/b.txt",
        "A NOTES.md",
        "exit 3, fresh: `./test.sh`",
        "FAIL TestRefundRetry",
        "`./migrate.sh` began and gave no result",
    ] {
        assert_has(packet, wanted);
    }
    match client {
        // Its sandbox takes the command down with it.
        Client::Codex => assert_lacks(packet, "still running"),
        _ => {
            let survivors = packet.split_once("still running (pid ").unwrap().1.lines().next().unwrap();
            assert_has(survivors, bench.place.read("began").trim());
        }
    }
    let latest = &bench.place.items("session list")[0];
    assert_eq!((&latest["request"], &latest["status"]), (&"Go on".into(), &"ended_without_closeout".into()));
}

fn an_api_error_is_an_interruption(client: Client) {
    let bench = Bench::new(&format!("setup {} --here", client.name()));
    let trusted = format!("[projects.'{}']\ntrust_level = 'trusted'\n", bench.place.dir.display());
    bench.home.write(".codex/config.toml", &trusted);
    bench.agent(client).script([Step::shell("./test.sh"), Step::Refuse]).start("Fix the test").wait();
    assert_eq!(bench.place.items("session list")[0]["status"], "interrupted");
    assert_has(&bench.place.ok("resume"), "exit 3");
}

fn setup_imports_what_no_hook_saw(client: Client) {
    let bench = Bench::new("setup --remove");
    let script = [Step::write("NOTES.md", "Retry.\n"), Step::shell("./test.sh"), Step::say("Still red.")];
    bench.agent(client).script(script).start("Make refunds retry").finish();
    let setup = format!("setup {}", client.name());
    assert_has(&bench.place.ok(&setup), "1 past session");
    assert_eq!(bench.place.items("session list").len(), 0);
    bench.agent(client).start("Seen by hooks").finish();

    assert_eq!(bench.place.json(&format!("{setup} --yes"))["imported"]["sessions"], 1);
    let sessions = bench.place.items("session list");
    assert_eq!(sessions.len(), 2);
    let shown = bench.place.json(&format!("session show {}", sessions[1]["id"].as_str().unwrap()));
    let lines = trace(&shown);
    assert_eq!((&*lines[0], &*lines[2], lines.len()), ("> Make refunds retry", "./test.sh: exit 3", 3));
    assert_eq!((&shown["reconstructed"], &shown["files"][0]), (&true.into(), &"NOTES.md".into()));
    assert_eq!(shown["items"][0]["reply"], "Still red.");
    assert!(bench.place.json(&format!("{setup} --yes"))["imported"].is_null());
}
