//! The generated pages of the manual. The tests fail when one is stale, and `LEFTOFF_WRITE_DOCS=1` rewrites it.

mod hints;
mod lines;
mod manual;
mod share;

use std::fmt::Write;
use std::path::Path;

use leftoff_ledger::Code;
pub use lines::{commands, invocations, parse};
use serde_json::Value;

fn expect_page(name: &str, content: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs").join(name);
    if std::env::var_os("LEFTOFF_WRITE_DOCS").is_some() {
        std::fs::write(&path, content).unwrap();
    }
    let is_current = std::fs::read_to_string(&path).is_ok_and(|page| page == content);
    assert!(is_current, "docs/{name} is stale. Run: LEFTOFF_WRITE_DOCS=1 cargo test --bin leftoff");
}

fn add_help(page: &mut String, command: &clap::Command, depth: usize) {
    let mut own = command.clone().term_width(110).mut_args(|argument| {
        let is_inherited = depth > 0 && (argument.is_global_set() || argument.get_id() == "help");
        if is_inherited { argument.hide(true) } else { argument }
    });
    let name = command.get_bin_name().unwrap_or("leftoff");
    let help: Vec<String> =
        own.render_help().to_string().lines().map(|line| line.trim_end().to_owned()).collect();
    writeln!(page, "\n{} {name}\n\n```\n{}\n```", "#".repeat(depth.max(1) + 1), help.join("\n")).unwrap();
    for below in command.get_subcommands().filter(|below| below.get_name() != "help" && !below.is_hide_set())
    {
        add_help(page, below, depth + 1);
    }
}

#[test]
fn the_command_reference_is_current() {
    let command = crate::help::documented();
    let mut page = "# Commands\n\nThis page is generated from `--help`. The options of `leftoff` itself work with every command.\n".to_owned();
    add_help(&mut page, &command, 0);
    expect_page("commands.md", &page);
}

#[test]
fn the_error_reference_is_current() {
    let mut codes: Vec<&Code> = [
        leftoff_ledger::codes::ALL,
        leftoff_work::codes::ALL,
        leftoff_host::codes::ALL,
        leftoff_serve::codes::ALL,
    ]
    .concat();
    codes.sort_by_key(|code| code.name);
    assert!(codes.windows(2).all(|pair| pair[0].name != pair[1].name), "two codes share a name");
    let mut page =
        "# Errors\n\nThis page is generated. With `--json`, a failure gives its code as `error.code`.\n\n\
                    | Code | Exit | Cause and fix |\n|---|---|---|\n"
            .to_owned();
    codes.iter().for_each(|code| {
        writeln!(page, "| `{}` | {} | {} |", code.name, code.outcome.exit_code(), code.meaning).unwrap()
    });
    expect_page("errors.md", &page);
}

/// An argument's row in its tool's table.
fn argument_row(name: &str, property: &Value, is_required: bool) -> String {
    let word = |value: &Value| value.as_str().unwrap_or_default().replace('\n', " ").replace('|', "\\|");
    let values = |schema: &Value| match schema["enum"].as_array() {
        Some(values) => {
            values.iter().map(|value| format!("`{}`", word(value))).collect::<Vec<_>>().join(", ")
        }
        None => word(&schema["type"]),
    };
    let takes =
        property.get("items").map_or_else(|| values(property), |items| format!("list of {}", values(items)));
    let required = if is_required { " (required)" } else { "" };
    format!("| `{name}`{required} | {takes} | {} |\n", word(&property["description"]))
}

#[test]
fn the_tool_reference_is_current() {
    let mut page = "# MCP tools\n\nThis page is generated from `tools/list`. Every tool also takes `lane` and `dir`, and \
                    each that writes takes `request_id`.\n[MCP](mcp.md) explains those, the replies and the limits.\n"
        .to_owned();
    for tool in leftoff_serve::tools::TOOLS {
        let schema = Value::Object((tool.schema)());
        let access = if tool.read_only { "It only reads." } else { "It can write." };
        writeln!(page, "\n## {}\n\n{} {access}", tool.name, tool.description).unwrap();
        let is_required =
            |name: &str| schema["required"].as_array().is_some_and(|all| all.contains(&name.into()));
        let properties = schema["properties"].as_object().unwrap().iter();
        let rows: String = properties
            .filter(|(name, _)| !["lane", "dir", "request_id"].contains(&name.as_str()))
            .map(|(name, property)| argument_row(name, property, is_required(name)))
            .collect();
        if !rows.is_empty() {
            write!(page, "\n| Argument | Takes | Meaning |\n|---|---|---|\n{rows}").unwrap();
        }
    }
    expect_page("mcp-tools.md", &page);
}
