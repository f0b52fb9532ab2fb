//! The hub as others' software sees it: the MCP conformance suite, schemathesis, and TLS.

use std::net::TcpListener;
use std::path::{Path, PathBuf};

use leftoff_drill::node_modules;
use leftoff_drill::postgres::Server;
use leftoff_host::hub::wire::OPS_MEDIA_TYPE;
use serde_json::{Value, json};

use super::rig::{Engine, Hub, Running, text};
use crate::support::{Place, Ran, assert_has, assert_lacks};

on_each_database!(schemathesis_finds_no_server_error);

/// All that apply to a server with only tools. The others need further capabilities, or tools of the suite's own.
const SCENARIOS: [&str; 5] =
    ["server-initialize", "ping", "tools-list", "server-sse-multiple-streams", "dns-rebinding-protection"];

/// Gives the proxy and its port.
fn front(place: &Place, hub: &Hub) -> (Running, String) {
    let mut node = place.command(node_modules().join(".bin/node"));
    node.args([concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/hub/front.mjs"), &hub.node.url]);
    let mut proxy = Running::start(node);
    let port = proxy.line();
    (proxy, port)
}

#[test]
fn the_mcp_conformance_suite_passes_for_what_is_declared() {
    let (hub, programs) = (Hub::new(Engine::Sqlite), node_modules().join(".bin"));
    let client = json!({ "name": "test", "version": "1" });
    let params = json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client });
    let hello =
        hub.admin.post("mcp", json!({ "jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params }));
    assert_eq!(hello.body["result"]["capabilities"], json!({ "tools": {} }));

    let (_proxy, port) = front(&hub.place.with_env("TOKEN", &hub.admin.token), &hub);
    let url = format!("http://127.0.0.1:{port}/api/v1/projects/app/mcp");
    for scenario in SCENARIOS {
        let mut suite = hub.place.command(programs.join("node"));
        suite.arg(programs.join("conformance")).args(["server", "--url", &url, "--scenario", scenario]);
        let ran = Ran::of(suite, None);
        assert_eq!(ran.code, 0, "{scenario}: {}{}", ran.stdout, ran.stderr);
        assert_has(&ran.stdout, ", 0 failed");
    }
}

/// A made-up id finds nothing, so each field that takes one is given real ones. Its negative cases make up others.
fn point_at(schema: &mut Value, ids: &Value) {
    for (name, field) in schema.as_object_mut().into_iter().flatten() {
        match name.as_str() {
            "id" | "from" | "to" if field["type"] == "string" => *field = json!({ "enum": ids }),
            "parameters" => {
                let parameters = field.as_array_mut().into_iter().flatten();
                parameters
                    .filter(|one| one["name"] == "id")
                    .for_each(|one| one["schema"] = json!({ "enum": ids }));
            }
            _ => point_at(field, ids),
        }
    }
}

fn schemathesis_finds_no_server_error(engine: Engine) {
    let hub = Hub::new(engine);
    let venv = std::env::var_os("LEFTOFF_DRILL_VENV")
        .map_or_else(|| Path::new(env!("CARGO_MANIFEST_DIR")).join("clients/.venv"), PathBuf::from);
    let (goal, task) = (hub.admin.add("goal", "Ship"), hub.admin.add("task", "Migrate"));
    hub.admin.write("link", json!({ "from": goal, "to": task })).data();
    let mut document = hub.admin.get("/openapi.json").body;
    // A stream has no end to wait for, and a pause would answer for every write after it.
    for path in ["/api/v1/projects/{project}/events", "/api/v1/hub/pause"] {
        document["paths"].as_object_mut().unwrap().remove(path).unwrap();
    }
    point_at(&mut document["paths"], &json!([goal, task]));
    // It can make up bytes only for a media type that it knows.
    hub.place.write("openapi.json", document.to_string().replace(OPS_MEDIA_TYPE, "application/octet-stream"));
    hub.place.write("schemathesis.toml", "[parameters]\n\"path.project\" = \"app\"\n");
    let mut run = hub.place.command(venv.join("bin/schemathesis"));
    run.args(["run", "openapi.json", "--url", &hub.node.url, "--checks", "not_a_server_error"]);
    run.args(["--phases", "fuzzing", "--max-examples", "8", "--seed", "1", "--request-timeout", "60"]);
    run.args([
        "--suppress-health-check",
        "all",
        "--generation-database",
        "none",
        "--no-shrink",
        "--warnings",
        "off",
    ]);
    run.args(["--header", &format!("Authorization: Bearer {}", hub.admin.token)]);
    let ran = Ran::of(run, None);
    assert_eq!(ran.code, 0, "{}{}", ran.stdout, ran.stderr);
    assert_lacks(&hub.node.process.stderr(), r#""level":"error""#);
    assert!(hub.admin.items("log").len() > 3, "no write got through: {}", ran.stdout);
}

#[test]
fn tls_to_the_database_and_to_the_hub_needs_a_trusted_authority() {
    let place = Place::plain();
    place.write("names", "subjectAltName = IP:127.0.0.1").sh(
        "new='-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes'
         openssl req -x509 $new -subj /CN=authority -keyout ca.key -out ca.crt &&
         openssl req $new -subj /CN=server -keyout server.key |
         openssl x509 -req -CA ca.crt -CAkey ca.key -set_serial 1 -extfile names -out server.crt",
    );
    let file = |name: &str| place.dir.join(name).display().to_string();
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let _server = Server::start(|dir| {
        place.sh(&format!("chmod 600 server.key && cp -p server.* {}", dir.display()));
        std::fs::write(dir.join("hba"), "hostssl all all 127.0.0.1/32 trust").unwrap();
        format!(
            "listen_addresses = '127.0.0.1'\nport = {port}\nssl = on\nhba_file = '{}/hba'\n\
             ssl_cert_file = '../server.crt'\nssl_key_file = '../server.key'",
            dir.display()
        )
    });
    let database = format!("postgres://hub@127.0.0.1:{port}/postgres?sslmode=verify-full");
    assert_has(
        text(&place.fails(1, &format!("hub token list --database {database}"))["message"]),
        "certificate",
    );
    let hub = Hub::on(Engine::Postgres, place.with_env("SSL_CERT_FILE", file("ca.crt")), database, "");

    let (_proxy, port) =
        front(&place.with_env("CERTIFICATE", file("server.crt")).with_env("KEY", file("server.key")), &hub);
    let (home, publish) = (
        Place::repo().with_env("LEFTOFF_TOKEN", &hub.admin.token),
        format!("publish https://127.0.0.1:{port}/app"),
    );
    home.ok("add goal Encrypted");
    let distrusted = home.fails(1, &publish);
    assert_has(text(&distrusted["message"]), "certificate");
    assert_has(text(&distrusted["hint"]), "SSL_CERT_FILE");
    home.with_env("SSL_CERT_FILE", file("ca.crt")).ok(&publish);
    assert_eq!(hub.admin.titles(), ["Encrypted"]);
}
