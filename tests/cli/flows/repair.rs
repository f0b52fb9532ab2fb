//! The shipped `repair` flow, killed everywhere, against a bare repository and a stand-in for `gh`.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::json;

use super::{approve, steps, wait_for};
use crate::support::{Place, assert_has};

const RUN: &str = "flow run repair --set 'check=grep -q fixed a.txt' --set 'fix=echo fixed > a.txt'";
const STEPS: [&str; 7] = ["clone", "reproduce", "fix", "check", "propose", "approve", "merge"];

/// Counts each proposal and merge that it is asked for, and refuses none.
const FORGE: &str = r#"#!/bin/sh
test "$KILL" = "forge/$2" && kill -9 "$RUNNER" && exit 1
case "$2 $6" in
  "list all") cat "$HOME/create" 2>/dev/null | wc -l ;;
  "list merged") cat "$HOME/merge" 2>/dev/null | wc -l ;;
  create*) echo x >> "$HOME/create" ;;
  merge*) git push -q origin "$6:refs/heads/main" && echo x >> "$HOME/merge" ;;
esac
"#;

/// Stands in front of each step's shell, and kills `flow run` before or after the step's work.
const SHELL: &str = r#"#!/bin/sh
test -z "$LEFTOFF_EFFECT_RUN" -o -n "$RUNNER" && exec /bin/sh "$@"
export RUNNER=$PPID
step=${LEFTOFF_EFFECT_KEY##*/}
test "$KILL" = "before/$step" && kill -9 "$RUNNER" && exit 1
/bin/sh "$@" > /dev/null 2>&1
code=$?
test "$KILL" = "after/$step" && kill -9 "$RUNNER"
exit $code
"#;

fn place() -> Place {
    let place = Place::repo();
    place.write("../bin/gh", FORGE).write("../bin/sh", SHELL);
    place.sh(
        "chmod +x ../bin/* && git clone -q --bare . ../origin.git && git remote add origin ../origin.git",
    );
    place.with_env("PATH", format!("{}/bin:{}", place.home().display(), std::env::var("PATH").unwrap()))
}

/// Runs the flow to its end, with one kill: from inside at `point`, or from here once `boundary` is done.
fn survives(point: &str, boundary: Option<&str>) {
    let (place, mut kills) = (place(), 0);
    for _ in 0..4 {
        let armed = place.with_env("KILL", if kills == 0 { point } else { "" });
        let mut run = armed.leftoff(RUN).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let mut said = String::new();
        for line in BufReader::new(run.stderr.take().unwrap()).lines().map(Result::unwrap) {
            if kills == 0 && boundary.is_some_and(|step| line.ends_with(&format!("step {step} is done"))) {
                run.kill().unwrap();
            }
            said += &line;
        }
        match run.wait().unwrap().code() {
            Some(0) => break,
            Some(7) if said.contains("approval is missing") => {
                assert_eq!(approve(&place, &steps(&place, "id")[5], "y"), 0)
            }
            Some(code) => panic!("{point}: exit {code}: {said}"),
            None => {
                kills += 1;
                wait_for(|| {
                    place
                        .items("effect list --status unknown")
                        .iter()
                        .all(|effect| effect["pids"] == json!([]))
                });
            }
        }
    }
    // At the two places where the run stops by itself, it may be over before the kill arrives.
    assert!(kills == 1 || matches!(boundary, Some("propose" | "merge")), "{point}");
    place.ok(RUN);
    let flows = place.items("flow list");
    assert_eq!((flows.len(), &flows[0]["status"]), (1, &json!("done")), "{point}");
    assert_eq!([place.read("../create"), place.read("../merge")], ["x\n", "x\n"], "{point}");
    assert_eq!(place.sh("git -C ../origin.git show main:a.txt && git status --porcelain"), "fixed\n");
    assert_eq!(place.items("review"), Vec::<serde_json::Value>::new(), "{point}");
}

fn with_commands() -> impl Iterator<Item = &'static str> {
    STEPS.into_iter().filter(|step| *step != "approve")
}

#[test]
fn killed_at_each_step_boundary_it_proposes_and_merges_once() {
    for (index, step) in STEPS.into_iter().enumerate() {
        // A run that outpaces the kill gets no further than the start of the next command.
        survives(&format!("before/{}", STEPS.get(index + 1).unwrap_or(&"")), Some(step));
    }
}

#[test]
fn killed_before_each_effect_acts_it_proposes_and_merges_once() {
    with_commands().for_each(|step| survives(&format!("before/{step}"), None));
}

#[test]
fn killed_after_each_effect_has_acted_it_proposes_and_merges_once() {
    with_commands().for_each(|step| survives(&format!("after/{step}"), None));
}

#[test]
fn killed_inside_the_forge_it_proposes_and_merges_once() {
    ["list", "create", "merge"].into_iter().for_each(|call| survives(&format!("forge/{call}"), None));
}

#[test]
fn a_blocked_repair_keeps_its_clone_and_its_one_proposal() {
    let place = place();
    place.fails(2, "flow run repair");
    let stopped = place.fails(7, "flow run repair --set 'check=grep -q fixed a.txt'");
    let (ids, folder) = (steps(&place, "id"), place.at(place.json("flow show")["folder"].as_str().unwrap()));
    assert_has(stopped["hint"].as_str().unwrap(), folder.dir.to_str().unwrap());
    place.ok(&format!("task done {}", ids[2]));
    assert_has(place.fails(7, "flow run")["hint"].as_str().unwrap(), "--retry");
    folder.write("clone/a.txt", "fixed\n");
    place.fails(7, "flow run --retry");
    assert_eq!(approve(&place, &ids[5], "y"), 0);

    place.ok(&format!("task reopen {} --why 'it can be better'", ids[2]));
    folder.write("clone/a.txt", "fixed well\n");
    place.ok(&format!("task done {}", ids[2]));
    assert_has(place.fails(7, "flow run")["message"].as_str().unwrap(), "approval is superseded");
    place.ok("flow cancel --why 'not now'");
    assert_has(&folder.read("proposal.diff"), "+fixed well");
    assert_eq!([folder.read("clone/a.txt"), place.read("../create")], ["fixed well\n", "x\n"]);
    assert!(!place.dir.join("../merge").exists());
}

#[test]
fn a_fix_made_after_the_merge_is_not_called_merged() {
    let place = place();
    place.fails(7, RUN);
    let (ids, folder) = (steps(&place, "id"), place.at(place.json("flow show")["folder"].as_str().unwrap()));
    assert_eq!(approve(&place, &ids[5], "y"), 0);
    place.ok(RUN);
    place.ok(&format!("task reopen {} --why 'one more file'", ids[2]));
    folder.write("clone/more.txt", "");
    assert_has(place.fails(7, RUN)["message"].as_str().unwrap(), "step propose failed");
}
