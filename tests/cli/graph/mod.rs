//! The work graph, tasks, search, undo, import and export.

mod claims;
mod exchange;
mod formats;
mod order;
mod reasoning;
mod search;
mod undo;

use serde_json::Value;

use crate::support::Place;

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is not text"))
}

#[track_caller]
fn titles(place: &Place, line: &str) -> Vec<String> {
    place.items(line).iter().map(|item| text(&item["title"]).to_owned()).collect()
}

#[track_caller]
fn field(place: &Place, id: &str, name: &str) -> Value {
    place.json(&format!("show {id}"))[name].take()
}

/// The shown node's links, as `type -> title` or `type <- title`, sorted.
#[track_caller]
fn links(place: &Place, id: &str) -> Vec<String> {
    let describe = |link: &Value| {
        let arrow = if link["outgoing"] == true { "->" } else { "<-" };
        format!("{} {arrow} {}", text(&link["type"]), link["title"].as_str().unwrap_or("?"))
    };
    let mut links: Vec<String> = field(place, id, "links").as_array().unwrap().iter().map(describe).collect();
    links.sort();
    links
}

/// Runs the command that ends an error's hint.
#[track_caller]
fn follow_hint(place: &Place, error: &Value) {
    place.ok(text(&error["hint"]).rsplit_once("leftoff ").unwrap().1);
}

/// The export without its header, which holds the time.
fn state(place: &Place) -> Vec<String> {
    place.ok("export").lines().skip(1).map(str::to_owned).collect()
}
