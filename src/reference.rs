//! The generated pages of the manual. The tests fail when one is stale, and `LEFTOFF_WRITE_DOCS=1` rewrites it.

use std::fmt::Write;
use std::path::Path;

use clap::CommandFactory;
use leftoff_ledger::Code;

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
    let mut command = crate::cli::Cli::command();
    command.build();
    let mut page = "# Commands\n\nThis page is generated from `--help`. The options under \"Everywhere\" work with every command.\n".to_owned();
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
