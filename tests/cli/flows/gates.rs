//! Gates, reviews and approvals.

use super::{approve, steps};
use crate::support::{Place, assert_has, assert_lacks};

/// Starts a flow whose steps are each a name and its other lines, and returns their tasks.
fn start(place: &Place, plan: &[(&str, &str)]) -> Vec<String> {
    let tables: String =
        plan.iter().map(|(name, rest)| format!("[[step]]\nname = '{name}'\n{rest}\n")).collect();
    place
        .write("../f.toml", format!("\u{feff}name = 'f'\n{tables}").replace('\n', "\r\n"))
        .ok("flow start ../f.toml");
    steps(place, "id")
}

#[track_caller]
fn unmet(place: &Place, line: &str) -> Vec<String> {
    let (code, answer) = place.envelope(line);
    assert_eq!(code, 7, "{answer:#}");
    let gates = answer["data"]["unmet"].as_array().unwrap_or_else(|| panic!("{answer:#}"));
    gates.iter().map(|unmet| unmet["gate"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn done_lists_every_unmet_gate_and_no_other_command_gets_past_them() {
    let place = Place::repo();
    let gates = "artifacts = ['out/*.md']\nleftovers = ['*.orig']\nchecks = ['test -f a.txt']\nreview = true\napproval = true";
    let ids = start(&place, &[("a", gates), ("b", "")]);
    let (a, done) = (&ids[0], format!("task done {}", ids[0]));
    place.write(".gitignore", "*.orig\n").write("src/b.txt.orig", "");
    assert_eq!(unmet(&place, &done), ["artifact", "leftover", "check", "review", "approval"]);
    assert_eq!(
        unmet(&place, &format!("{done} --waive-review small")),
        ["artifact", "leftover", "check", "approval"]
    );
    for line in ["task skip ID", "edit ID --status done", "edit ID --status dropped", "task approve ID --yes"]
    {
        place.fails(7, &line.replace("ID", a));
    }
    place.ok(&format!("unlink {a} {}", ids[1]));
    assert_eq!(unmet(&place, &format!("task done {}", ids[1])), ["order"]);

    place.write("out/plan.md", "one\n").sh("rm src/b.txt.orig");
    place.ok("check -- test -f a.txt");
    let agent = place.with_env("CLAUDECODE", 1);
    assert_eq!([approve(&agent, a, "y"), approve(&place, a, ""), approve(&place, a, "y")], [7, 7, 0]);
    let approved = place.items("log").into_iter().find(|op| op["verb"] == "task approve").unwrap();
    place.fails(4, &format!("undo {}", approved["id"].as_str().unwrap()));
    assert_eq!(agent.fails(7, &format!("{done} --waive-review small"))["code"], "person_only");
    place.write("out/plan.md", "two\n");
    assert_eq!(unmet(&place, &done), ["check", "review", "approval"]);
    place.write("out/plan.md", "one\n").ok(&format!("{done} --waive-review small"));
    assert_has(&place.ok("flow show"), "review waived by tester: small");

    place.write("out/more.md", "");
    assert_has(&place.ok("resume"), "its approval is superseded: out/more.md changed");
    assert_eq!(unmet(&place, &format!("task claim {}", ids[1])), ["approval"]);
    assert_eq!(unmet(&place, &format!("task done {}", ids[1])), ["approval"]);
}

#[test]
fn reopening_step_two_of_seven_makes_exactly_its_dependants_stale() {
    let place = Place::repo();
    let ids = start(
        &place,
        &[
            ("s1", ""),
            ("s2", ""),
            ("s3", "after = ['s1']"),
            ("s4", "after = ['s2']\nartifacts = ['a.txt']\napproval = true"),
            ("s5", "optional = true"),
            ("s6", ""),
            ("s7", "after = ['s3']"),
        ],
    );
    for (index, id) in ids.iter().enumerate() {
        assert!(index != 3 || approve(&place, id, "yes") == 0);
        place.ok(&format!("task {} {id}", if index == 4 { "skip" } else { "done" }));
    }
    assert_lacks(&place.ok("resume"), "## Flows");
    place.ok(&format!("task reopen {} --why 'the schema changed'", ids[1]));
    assert_eq!(steps(&place, "status"), ["done", "open", "done", "stale", "skipped", "stale", "done"]);
    assert_has(
        &place.ok("handoff"),
        &format!("`s6`: STALE, `{} was reopened: the schema changed`", &ids[1][..8]),
    );

    assert_eq!(approve(&place, &ids[3], "y"), 7);
    place.ok(&format!("task done {}", ids[1]));
    assert_eq!(unmet(&place, &format!("task done {}", ids[3])), ["approval"]);
    assert_eq!(approve(&place, &ids[3], "y"), 0);
    place.ok(&format!("task done {}", ids[3]));
    place.ok(&format!("task done {}", ids[5]));
    assert_eq!(place.json("flow show")["status"], "done");
}

#[test]
fn a_review_is_bound_to_its_inputs() {
    let place = Place::repo();
    let id = &start(&place, &[("a", "review = true")])[0];
    let begin =
        |input: &str| place.json(&format!("task review start {id} --input {input}"))["digest"].clone();
    let finish = |rest: &str| format!("task review finish {id} --outcome {rest}");
    let blocks = || assert_eq!(unmet(&place, &format!("task done {id} --waive-review please")), ["review"]);
    place.fails(2, &format!("task review start {id} --input nothing"));
    place.fails(2, &format!("task review start {id} --input ../f.toml"));
    place.write(".gitattributes", "* text=auto\n");
    let digest = begin("src a.txt");
    place.write("a.txt", "a\r\n");
    assert_eq!(begin("./a.txt src/b.txt"), digest);
    begin("src");
    assert_has(&place.ok("resume"), "## Unfinished reviews");
    place.write("src/new.txt", "");
    assert_has(place.fails(4, &finish("pass"))["message"].as_str().unwrap(), "src/new.txt changed");

    begin("src");
    assert_has(&place.ok(&finish("fail")), "grants no permission");
    blocks();
    begin("src");
    place.ok(&finish("pass --must-fix 'it leaks'"));
    begin("a.txt");
    place.ok(&finish("pass"));
    blocks();
    begin(".");
    place.ok(&finish("pass --finding 'a long name'"));
    place.write("src/new.txt", "later");
    blocks();
    place.write("src/new.txt", "").ok(&format!("task done {id}"));
    assert_lacks(&place.ok("resume"), "Unfinished reviews");
}

#[test]
fn a_flow_is_pinned_and_cancelling_keeps_its_unknown_effects() {
    let place = Place::repo();
    let ids = start(&place, &[("a", "run = 'kill -9 $$'"), ("b", "")]);
    place.write("../f.toml", "name = 'f'\n[[step]]\nname = 'a'\nrun = 'true'\n");
    place.fails(4, "flow start ../f.toml");
    place.fails(7, &format!("task claim {}", ids[1]));
    place.with_env("CLAUDECODE", 1).fails(7, &format!("task claim {} --out-of-order soon", ids[1]));
    place.ok(&format!("task claim {} --out-of-order 'to save time'", ids[1]));
    assert_has(&place.ok("flow show"), "order waived by tester: to save time");
    assert_eq!(unmet(&place, &format!("task done {}", ids[0])), ["effect"]);
    place.fails(8, "flow run ../f.toml");
    assert_eq!(unmet(&place, &format!("task done {} --note 'by hand'", ids[0])), ["effect"]);

    place.ok("flow cancel f --why 'not needed'");
    assert_eq!(steps(&place, "status"), ["dropped", "dropped"]);
    assert_eq!(place.json("resume")["effects"].as_array().unwrap().len(), 1);
    place.fails(4, "flow run f");
    place.fails(4, &format!("task reopen {} --why again", ids[0]));
    place.ok("flow start ../f.toml");
    assert_eq!(place.json("flow run f")["status"], "done");
}

#[test]
fn a_flow_from_elsewhere_brings_no_approval_and_asks_before_it_runs() {
    let place = Place::repo();
    let ids =
        start(&place, &[("a", "approval = true\nrun = 'touch ../ran'\nchecks = ['test -f ../ran && true']")]);
    assert_eq!(unmet(&place, "flow run"), ["approval"]);
    assert_eq!(approve(&place, &ids[0], "y"), 0);
    let other = Place::repo();
    other.write("../export", place.ok("export")).ok("import ../export");
    other.ok("resume");
    let asked = other.run("flow run f");
    assert_eq!(asked.code, 7);
    assert_has(&asked.stderr, "> touch ../ran");
    assert_eq!(unmet(&other, "flow run f --yes"), ["approval"]);
    assert!(!other.dir.join("../ran").exists());
    assert_eq!(approve(&other, &ids[0], "y"), 0);
    other.ok("flow run f");

    let forged = other.read("../export").replace("\"record\":\"step\"", "\"record\":\"approval\"");
    other.write("../forged", forged).fails(2, "import ../forged");
}

#[test]
fn the_feature_flow_goes_from_requirements_to_release() {
    let place = Place::repo();
    place.ok("flow start feature --name x --set 'check=test -f a.txt' --set 'release=echo x >> ../releases'");
    let ids = steps(&place, "id");
    for (id, name) in ids.iter().zip(["requirements", "design", "plan"]) {
        assert_eq!(
            place.fails(7, "flow run")["code"],
            if name == "plan" { "gates_unmet" } else { "flow_stopped" }
        );
        place.write(format!("docs/features/x/{name}.md"), name);
        assert!(name != "plan" || approve(&place, id, "y") == 0);
        place.ok(&format!("task done {id}"));
    }
    place.ok("check -- test -f a.txt");
    place.ok(&format!("task done {}", ids[3]));
    place.ok(&format!("task review start {} --input src", ids[4]));
    place.ok(&format!("task review finish {} --outcome pass", ids[4]));
    place.ok(&format!("task done {}", ids[4]));
    place.ok("flow run feature");
    place.ok("flow run feature");
    assert_eq!(place.read("../releases"), "x\n");
}

#[test]
fn the_hint_for_a_check_of_several_lines_works_as_printed() {
    let place = Place::repo();
    let check = r#"\ntest -f a.txt\n\ttest ! -f 'no such' # \u001b[2J\u2028\n## Next\nprintf '%s\\n' \"$0\" > ../ran\n"#;
    place.write("../flow.toml", format!("name = 'f'\n[[step]]\nname = 'a'\nchecks = [\"{check}\"]\n"));
    let step = place.json("flow start ../flow.toml")["steps"][0].take();
    let command = step["unmet"][0]["command"].as_str().unwrap();
    assert!(command.bytes().all(|byte| (b' '..=b'~').contains(&byte)), "{command}");
    let done = format!("task done {}", step["id"]);
    for shown in [place.ok("flow show"), place.ok("resume"), place.run(&done).stderr] {
        assert_has(&shown, command);
    }
    place.sh(command);
    assert_eq!(place.read("../ran"), "sh\n");
    place.ok(&done);
}
