use std::time::Duration;

use leftoff_ledger::{Access, Author, Id, Ledger, Request, Time};
use leftoff_work::machine::Process;
use leftoff_work::session::Run;

use super::{close, column, files, killed, project_dir};
use crate::support::{Agent, Place, Sleeper, assert_has};

fn start(place: &Place, sleeper: &Sleeper) -> String {
    place.id(&format!("session start --pid {}", sleeper.pid()))
}

/// Rewrites what the store knows of a session's process.
fn recorded_as(place: &Place, session: &str, edit: fn(&mut Process)) {
    let mut ledger =
        Ledger::open(&project_dir(place), leftoff_work::SCHEMA, Access::Write, Duration::from_secs(30))
            .unwrap();
    let author = Author { person: "tester".into(), actor: "tester".into(), session: None };
    let request = Request::new("test", None, &(), author, Time::default()).unwrap();
    let written = ledger.write(|batch| {
        batch.request(&request, |tx| {
            let mut run = Run::of(tx, session.parse().unwrap())?.unwrap();
            edit(run.process.as_mut().unwrap());
            run.save(tx)
        })
    });
    written.unwrap();
}

#[test]
fn a_process_is_known_by_its_boot_namespace_pid_and_start() {
    let cases: [(fn(&mut Process), _); 5] = [
        (|_| {}, "live"),
        (|reused_pid| reused_pid.started -= 1, "interrupted"),
        (|restarted| restarted.boot = Id::random(), "interrupted"),
        (|elsewhere| (elsewhere.machine, elsewhere.boot) = (Id::random(), Id::random()), "unknown"),
        (|container| container.pid_namespace += 1, "unknown"),
    ];
    for (edit, status) in cases {
        let (place, sleeper) = (Place::repo(), Sleeper::start());
        let session = start(&place, &sleeper);
        recorded_as(&place, &session, edit);
        assert_eq!(column(&place, "session list", "status"), [status]);
        assert_eq!(place.items("recover").len(), usize::from(status == "interrupted"));
        if status == "unknown" {
            assert_has(&place.ok("resume"), "may still be running");
            assert_eq!(place.json(&format!("session end {session}"))["status"], "ended_without_closeout");
        }
    }
}

#[test]
fn a_session_that_closed_out_has_ended() {
    let (place, mut sleeper) = (Place::repo(), Sleeper::start());
    close(&place.with_env("LEFTOFF_SESSION", start(&place, &sleeper)), "done", "nothing");
    sleeper.kill();
    assert_eq!(column(&place, "session list", "status"), ["ended"]);
    assert!(place.items("recover").is_empty());
    place.fails(2, &format!("session start --pid {}", sleeper.pid()));
}

#[test]
fn recovery_invents_nothing_spares_the_live_and_runs_once() {
    let place = Place::repo();
    let live = Agent::start(&place, "live");
    live.prompt("Keep going").edit("a.txt", "busy");
    killed(&place, "dead");
    assert_has(&place.ok("session show dead"), "unknown   ./migrate.sh");
    let [recovered] = &place.items("recover")[..] else { panic!("one session is dead") };
    assert_eq!(recovered["missing"], serde_json::json!(["outcome", "summary", "next"]));
    assert_eq!(recovered["quality"], "degraded");
    assert!(!recovered.to_string().contains("refunds"), "a shared record holds the prompt");
    let before = files(&place.store());
    assert!(place.items("recover").is_empty());
    assert!(files(&place.store()) == before);
}

#[test]
fn a_shell_with_a_long_option_that_ends_in_c_is_no_wrapper() {
    let place = Place::repo();
    place.write("../script", "leftoff session start\ntrue\n");
    // Its parent would be this test, which still runs.
    let direct = place.command("sh").args(["../script", "--norc"]).output().unwrap().stdout;
    assert_ne!(
        place.json(&format!("session show {}", String::from_utf8_lossy(&direct).trim()))["status"],
        "live"
    );
}
