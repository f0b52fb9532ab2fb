//! The files that people give to commands: imports, flows and closeouts.

use leftoff_host::actions::closeout::Saved;
use leftoff_work::flow::NewFlow;
use serde_json::json;

use super::{assert_readable, fuzz, is_accepted, mutate, saved, sometimes_forget, workspace};
use crate::support::{Agent, Place};

const FLOW: &str = r#"name = "release"
requires = ["version"]
settings = { check = "make {{name}}" }
[[step]]
name = "notes"
title = "Notes for {{version}}"
artifacts = ["notes/{{version}}.md", "@/a/[bc]*"]
leftovers = ["*.{orig,rej}"]
checks = ["{{check}}"]
review = true
[[step]]
name = "publish"
after = ["notes"]
optional = true
approval = true
run = 'true'
probe = 'false'
dir = "src"
"#;

/// Most kinds of record, exported to `../export`.
pub fn fill(place: &Place) {
    let mut agent = Agent::start(place, "first");
    agent.prompt("Make refunds retry").edit("a.txt", "edited\n");
    agent.bash("echo FAIL; exit 3");
    agent.kill();
    let (goal, task) = (place.id("add goal Goal --label ui"), place.id("task add First"));
    place.sh(&format!(
        "set -e; leftoff decide Where --chose Here --rejected There --parent {goal}
        leftoff task add Second --after {task}; leftoff task claim {task}; leftoff note {task} Remark
        leftoff attach {goal} a.txt; leftoff effect run --key deploy -- true; leftoff recover
        leftoff closeout --outcome partial --summary Summary --next Next; leftoff export > ../export"
    ));
}

fuzz!(imports, 100, fill, |fuzzer| {
    let export = std::fs::read_to_string("../export").unwrap();
    let samples = [mutate::samples(include_str!("samples/imports.jsonl")), mutate::samples(&export)].concat();
    fuzzer.run(|rng| {
        // What is there already is left alone, so most imports go to an empty store.
        if rng.u8(..4) > 0 && workspace().exists() {
            workspace().delete_project().unwrap();
        }
        let sample = rng.choice(&samples).unwrap();
        let accepted = is_accepted(workspace().import(&saved(&mutate::rows(rng, sample)), false, None));
        if accepted {
            assert_readable();
        }
        accepted
    })
});

fuzz!(flows, 150, |_| {}, |fuzzer| {
    fuzzer.run(|rng| {
        sometimes_forget(rng);
        let file = saved(&mutate::bytes(rng, FLOW.as_bytes()));
        let new = NewFlow {
            name: Some(rng.u32(..).to_string()),
            settings: [("version".into(), "1".into())].into(),
        };
        let accepted = is_accepted(workspace().start_flow(file.to_str().unwrap(), &new, None));
        if accepted {
            assert_readable();
        }
        accepted
    })
});

fuzz!(closeouts, 60, |_| {}, |fuzzer| {
    let fields = json!({ "outcome": "Blocked", "summary": "Summary", "next": "Next", "blockers": ["No account"],
        "needs_check": ["make test"], "degraded": true, "retroactive": true, "at": "3 days ago", "session": null });
    let echoed =
        json!({ "outcome": "not_saved", "data": { "request_id": "r1", "lane": "main", "fields": fields } });
    let samples = [[fields], [echoed]];
    fuzzer.run(|rng| {
        sometimes_forget(rng);
        let sample = rng.choice(&samples).unwrap();
        let read = Saved::read(&saved(&mutate::rows(rng, sample)));
        let accepted =
            is_accepted(read.and_then(|read| workspace().closeout(&read.closeout, read.request_id, None)));
        if accepted {
            assert_readable();
        }
        accepted
    })
});
