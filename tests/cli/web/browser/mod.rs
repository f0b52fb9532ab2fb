//! The pages in headless Chromium. Each script gets the URL, and runs `leftoff` in the same place.

use std::path::Path;

use leftoff_drill::node_modules;
use serde_json::json;

use super::{Served, awaiting_approval};
use crate::support::{Agent, Place, Ran};

/// The scripts look for this text, and for any element that it made.
const MARKUP: &str = r#"</textarea>"><img class=x src=x onerror=alert(1)>"#;

#[track_caller]
fn browse(place: &Place, script: &str, arguments: &[&str]) {
    let mut node = place.command(node_modules().join(".bin/node"));
    node.arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cli/web/browser").join(script));
    node.args(arguments).env("NODE_MODULES", node_modules());
    let ran = Ran::of(node, None);
    assert_eq!(ran.code, 0, "{}{}", ran.stdout, ran.stderr);
}

/// Gives a task two titles, by way of another machine.
fn conflict(place: &Place, task: &str, ours: &str, theirs: &str) {
    let (other, add) =
        (Place::repo(), format!("remote add origin {}", place.home().join("record").display()));
    for line in [&add, "sync"] {
        place.ok(line);
        other.ok(line);
    }
    other.ok(&format!("edit {task} --title '{theirs}'"));
    other.ok("sync");
    place.ok(&format!("edit {task} --title '{ours}'"));
    place.ok("sync");
}

/// A project in which every text that anyone can give is markup.
fn full_of_markup() -> Place {
    let place = Place::repo().with_env("LEFTOFF_ACTOR", MARKUP);
    let id = |line: &str| place.id(&line.replace('§', &format!("'{MARKUP}'")));
    let file = MARKUP.replace('/', "");
    id("init §");
    id("lane create §");
    id("--lane § closeout --outcome blocked --summary § --next § --blocker § --needs-check §");
    id("closeout --retroactive --at yesterday --degraded --summary §");
    let body = format!(
        "{MARKUP}\n\n<script>alert(1)</script>\n\n[a](javascript:alert(1)) ![b](http://127.0.0.1:1/b) **bold**\n\n| c |\n|--:|\n| \u{202e}d |"
    );
    let goal = id(&format!("add goal § --body '{body}' --label §"));
    let decision = id(&format!("decide § --chose § --rejected § --why § --parent {goal}"));
    id(&format!("note {decision} §"));
    let (first, second) = (id("task add § --label §"), id("task add §"));
    id(&format!("link {first} {second} --as blocks --why §"));
    for line in [
        format!("task done {first} --note §"),
        format!("task done {second}"),
        format!("task reopen {first} --why §"),
    ] {
        id(&line);
    }
    conflict(&place, &first, &format!("{MARKUP} ours"), &format!("{MARKUP} theirs"));
    place.ok(&format!("effect run --key settled -- echo '{MARKUP}'"));
    place.run(&format!("effect run --key '{MARKUP}' -- sh -c 'echo \"$0\"; exit 130' '{MARKUP}'"));
    let flow = format!(
        "name = 'ship'\n[[step]]\nname = 'plan'\ntitle = '{MARKUP}'\nartifacts = ['*img*']\napproval = true\nrun = '{MARKUP}'\n[[step]]\nname = 'go'"
    );
    place.write("ship.toml", flow);
    id("flow start ship.toml --name §");
    let mut agent = Agent::start(&place, "one");
    agent.prompt(MARKUP).edit(&file, MARKUP);
    agent.bash(&format!("echo '{MARKUP}'; exit 3"));
    agent.stop(&body);
    agent.prompt(MARKUP).begin("Bash", json!({ "command": format!("./migrate '{MARKUP}'") }));
    agent.kill();
    id(&format!("attach {goal} '{file}'"));
    place
}

#[test]
fn every_page_keeps_markup_inert_passes_axe_and_fits_a_phone() {
    let place = full_of_markup();
    let live = Agent::start(&place, "two");
    live.prompt(MARKUP);
    browse(&place, "pages.mjs", &[&Served::ui(&place).url, MARKUP]);
}

#[test]
fn a_closeout_counts_once_however_it_is_sent_again() {
    let place = Place::repo();
    place.ok("init");
    browse(&place, "closeout.mjs", &[&Served::ui(&place).url]);
}

#[test]
fn forms_settle_resolve_and_approve_and_pages_follow_changes() {
    let place = Place::repo();
    conflict(&place, &place.id("task add Docs"), "Runbook", "Guide");
    awaiting_approval(&place);
    for key in ["deploy", "migrate"] {
        place.fails(8, &format!("effect run --key {key} -- sh -c 'exit 130'"));
    }
    let served = Served::ui(&place);
    browse(&place, "forms.mjs", &[&served.url, &served.child.id().to_string()]);
}

#[test]
fn a_hub_signs_people_in_keeps_drafts_apart_and_shows_what_it_retained() {
    let place = Place::repo();
    let token = |user: &str| {
        place.json(&format!("hub token create --user {user}"))["token"].as_str().unwrap().to_owned()
    };
    let (owner, writer) = (token("owner --admin"), token("writer"));
    let hub = Served::start(&place, "hub serve --listen 127.0.0.1:0");
    let (place, url) = (place.with_env("LEFTOFF_TOKEN", &owner), format!("{}/app", hub.url));
    place.sh("git checkout -qb refunds");
    awaiting_approval(&place);
    let mut agent = Agent::start(&place, "one");
    agent.prompt("A private prompt").edit("a.txt", "edited");
    agent.place.ok("closeout --outcome partial --summary Begun --next Backoff");
    agent.kill();
    place.fails(7, "flow run");
    place.ok(&format!("publish {url}"));
    place.ok("hub grant writer writer -p app");
    browse(&place, "hub.mjs", &[&url, &owner, &writer, MARKUP]);
}

#[test]
fn empty_pages_say_what_fills_them_and_the_graph_can_be_explored() {
    let place = Place::repo();
    place.ok("init");
    browse(&place, "graph.mjs", &[&Served::ui(&place).url]);
}
