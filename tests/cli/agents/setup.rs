//! `setup` adds its own entries, and takes back only those.

use serde_json::Value;

use crate::support::{LEFTOFF, Place, Ran, assert_has, assert_lacks};

const ALL: &str = "setup claude codex gemini pi";
const SETTINGS: &str = r#"{
    // Mine.
    "zebra": 1,
    "hooks": {
        "Stop": [
            { "hooks": [{ "type": "command", "command": "notify leftoff hook claude" }] }
        ]
    },
    "apple": 2
}
"#;
const CONFIG: &str = "# Mine.\nmodel = 'x'\n\n[mcp_servers.other]\ncommand = 'other' # kept\n";

fn parsed(place: &Place, path: &str) -> Value {
    serde_json::from_str(&place.read(path)).unwrap()
}

#[test]
fn it_keeps_what_is_there_repeats_nothing_and_removes_only_its_own() {
    let place = Place::repo();
    let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let files = [
        ("../dotfiles/claude.json", SETTINGS.to_owned()),
        ("../.gemini/settings.json", windows(SETTINGS)),
        ("../.codex/config.toml", windows(CONFIG)),
    ];
    files.iter().for_each(|(path, text)| _ = place.write(path, text));
    place.sh("mkdir ~/.claude && ln -s ../dotfiles/claude.json ~/.claude/settings.json");

    assert_has(&place.ok(&format!("{ALL} --dry-run")), "hook claude");
    assert_eq!(place.read(files[0].0), SETTINGS);
    let said = place.ok(&format!("{ALL} --yes"));
    assert_has(&said, place.store().to_str().unwrap());
    assert_has(&said, "until you approve them");
    assert_has(&place.read(files[0].0), &format!("{LEFTOFF} hook claude"));
    assert_lacks(&place.read(files[2].0), "trusted_hash");
    for again in [ALL.to_owned(), format!("{ALL} --yes")] {
        assert_eq!(place.json(&again)["files"], serde_json::json!([]));
    }

    place.ok("setup --remove");
    files.iter().for_each(|(path, text)| assert_eq!(place.read(path), *text));
    assert_eq!(place.sh("find ~/.pi ~/.claude* ~/.codex/hooks.json -type f 2>/dev/null; true"), "");
    assert!(place.home().join(".claude/settings.json").is_symlink());
}

#[test]
fn tools_are_allowed_only_with_a_yes() {
    let place = Place::repo();
    let allowed = || {
        [
            parsed(&place, "../.claude/settings.json")["permissions"]["allow"][0] == "mcp__leftoff__resume",
            place.read("../.codex/config.toml").contains("default_tools_approval_mode = \"approve\""),
            parsed(&place, "../.gemini/settings.json")["mcpServers"]["leftoff"]["trust"] == true,
        ]
    };
    assert_has(&place.ok(ALL), "add --yes");
    assert_eq!(parsed(&place, "../.claude.json")["mcpServers"]["leftoff"]["command"], LEFTOFF);
    assert_eq!(allowed(), [false; 3]);
    place.ok(&format!("{ALL} --yes"));
    assert_eq!(allowed(), [true; 3]);
}

#[test]
fn a_file_that_cannot_be_used_stops_every_change() {
    for (path, text) in [
        (".gemini/settings.json", "{ \"a\": "),
        (".gemini/settings.json", "[]"),
        (".gemini/settings.json", "{ \"hooks\": [] }"),
        (".gemini/settings.json", "{ \"hooks\": {}, \"hooks\": {} }"),
        (".codex/config.toml", "key = \"unclosed"),
        (".codex/config.toml", "mcp_servers = 3"),
    ] {
        let home = Place::plain().at("..");
        home.write(path, text);
        assert_has(home.fails(2, ALL)["message"].as_str().unwrap(), path);
        assert_eq!(home.read(path), text);
        assert!(!home.dir.join(".claude").exists());
    }
    Place::plain().fails(2, "setup claude --exclude mistyped");
    Place::plain().fails(2, "setup claude --here");
}

#[test]
fn a_moved_program_replaces_its_entry_and_is_quoted() {
    let place = Place::repo();
    place.ok("setup claude");
    let moved = place.home().join("it's here/leftoff");
    let copy = format!("mkdir \"$1\" && cp '{LEFTOFF}' \"$1\" && \"$1/leftoff\" setup claude");
    let mut shell = place.command("sh");
    shell.args(["-c", &copy, "sh"]).arg(moved.parent().unwrap());
    assert_eq!(Ran::of(shell, None).code, 0);

    let stop = parsed(&place, "../.claude/settings.json")["hooks"]["Stop"].take();
    assert_eq!(stop.as_array().unwrap().len(), 1);
    let words = shlex::split(stop[0]["hooks"][0]["command"].as_str().unwrap()).unwrap();
    assert_eq!(words, [moved.to_str().unwrap(), "hook", "claude"]);
}

#[test]
fn it_follows_each_clients_own_variable() {
    let mut place = Place::repo();
    for name in ["CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "PI_CODING_AGENT_DIR"] {
        place = place.with_env(name, place.home().join("moved").display());
    }
    place.ok(ALL);
    assert_eq!(
        place.sh("cd ~/moved && find . -type f | LC_ALL=C sort"),
        "./.claude.json\n./.gemini/settings.json\n./config.toml\n./extensions/leftoff.ts\n./hooks.json\n./settings.json\n"
    );
}

#[test]
fn here_leaves_git_status_and_the_users_hooks_alone() {
    let place = Place::repo();
    let ignored = place.read(".git/info/exclude");
    place.at("src").ok(&format!("{ALL} --here"));
    assert_has(&place.read(".claude/settings.local.json"), "hook claude");
    assert_eq!(place.sh("git status --porcelain"), "");
    assert!(!place.home().join(".claude").exists());

    place.ok("setup --here --remove");
    assert_eq!(place.sh("git ls-files --others"), "");
    assert_eq!(place.read(".git/info/exclude"), ignored);
}

#[test]
fn another_server_or_extension_with_our_name_is_kept() {
    let home = Place::plain().at("..");
    let theirs = r#"{"mcpServers": {"leftoff": {"url": "https://hub.example.com"}}}"#;
    home.write(".claude.json", theirs).write(".pi/agent/extensions/leftoff.ts", "// mine");
    assert_has(&home.ok("setup claude --yes"), "another MCP server");
    assert_lacks(&home.read(".claude/settings.json"), "mcp__");
    home.fails(4, "setup pi");
    home.ok("setup --remove");
    assert_eq!(home.read(".claude.json"), theirs);
    assert_eq!(home.read(".pi/agent/extensions/leftoff.ts"), "// mine");
}

#[test]
fn every_tool_of_the_server_is_allowed() {
    let place = Place::repo();
    place.ok("setup claude --yes");
    let settings = place.read("../.claude/settings.json");
    for tool in leftoff_serve::tools::TOOLS {
        assert!(settings.contains(&format!("\"mcp__leftoff__{}\"", tool.name)), "{}", tool.name);
    }
}
