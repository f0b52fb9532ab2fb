//! Real MCP clients call leftoff's tools, allowed only by what `setup --yes` wrote.

use leftoff_drill::{Client, Step, node_modules};
use serde_json::json;

use super::Bench;
use crate::support::{LEFTOFF, Ran, assert_has};

for_each_client!(resumes_and_closes_out_with_default_permissions);

fn resumes_and_closes_out_with_default_permissions(client: Client) {
    let bench = Bench::new(&format!("setup {} --yes", client.name()));
    bench.place.ok("closeout --outcome done --summary Earlier --next Nothing");
    let answers = json!({ "outcome": "partial", "summary": "Raised the limit", "next": "Add backoff" });
    let script = [Step::mcp("leftoff", "closeout", answers), Step::mcp("leftoff", "resume", json!({}))];
    let mut run = bench.agent(client).with_default_permissions().script(script).start("Wrap up");
    run.finish();

    let told = run.requests().last().unwrap().text();
    let closeout = bench.place.items("history").remove(0);
    assert_eq!(
        closeout["next"],
        "Add backoff",
        "{}",
        &told[told.floor_char_boundary(told.len().saturating_sub(1500))..]
    );
    let sessions = bench.place.items("session list");
    assert_eq!((sessions.len(), &closeout["session"]), (1, &sessions[0]["id"]));
    // The hook's few lines at the start have no headings, so this is the tool's packet.
    assert_has(&told, "## Next");
}

#[test]
fn the_typescript_sdk_calls_a_tool() {
    let bench = Bench::new("closeout --outcome partial --summary Earlier --next 'Add backoff'");
    let mut node = bench.home.command(node_modules().join(".bin/node"));
    // Packages are looked for from the working folder.
    node.current_dir(node_modules().join(".."))
        .args(["--input-type=module", "-", LEFTOFF])
        .arg(&bench.place.dir);
    let ran = Ran::of(node, Some(include_bytes!("sdk-client.mjs")));
    assert_eq!(ran.code, 0, "{ran:#?}");
    assert_has(&ran.stdout, "Add backoff");
}
