//! Our MCP server in Codex's `config.toml`.

use leftoff_ledger::Result;
use toml_edit::{Array, DocumentMut, Item, Table, value};

use super::Goal;
use super::edit::Edit;
use super::program::NAME;

const SERVERS: &str = "mcp_servers";
const APPROVAL: &str = "default_tools_approval_mode";
/// Codex clears a server's environment, and these decide the store and who is writing.
const PASSED_ON: [&str; 5] =
    ["LEFTOFF_HOME", "LEFTOFF_ACTOR", "LEFTOFF_SESSION", "XDG_DATA_HOME", "XDG_CONFIG_HOME"];

/// `None` if the server's name is taken by something else.
pub(super) fn server(mut edit: Edit, goal: &Goal<'_>) -> Result<Option<Edit>> {
    let mut document: DocumentMut = edit.text().parse().map_err(|error: toml_edit::TomlError| {
        // The error's own display quotes the line, which may hold a key.
        let before = error.span().and_then(|span| edit.text().get(..span.start)).unwrap_or_default();
        edit.unusable(format!("{} on line {}", error.message(), before.matches('\n').count() + 1))
    })?;
    let mut implicit = Table::new();
    implicit.set_implicit(true);
    let servers = document.entry(SERVERS).or_insert(Item::Table(implicit));
    let new =
        if servers.is_inline_table() { value(toml_edit::InlineTable::new()) } else { toml_edit::table() };
    let servers =
        servers.as_table_like_mut().ok_or_else(|| edit.unusable(format!("`{SERVERS}` is not a table")))?;
    let command = servers.get(NAME).map(|server| server.get("command")?.as_str().map(str::to_owned));
    if command.as_ref().is_some_and(|command| !command.as_ref().is_some_and(|it| goal.program.is(it))) {
        return Ok(None);
    }
    if goal.remove {
        let Some(removed) = servers.remove(NAME) else { return Ok(Some(edit)) };
        edit.note("remove the MCP server `leftoff`");
        // A comment above the table is the user's.
        let above = removed.as_table().and_then(|table| table.decor().prefix()?.as_str());
        let comment = above.filter(|above| above.contains('#')).unwrap_or_default();
        return Ok(Some(edit.finish(format!("{document}{comment}"))));
    }
    let server = servers.entry(NAME).or_insert(new);
    if command.as_ref().and_then(Option::as_ref) != Some(&goal.program.path) {
        server["command"] = value(&goal.program.path);
        edit.note("add the MCP server `leftoff`");
    }
    if command.is_none() {
        server["args"] = value(Array::from_iter(["mcp"]));
        server["env_vars"] = value(Array::from_iter(PASSED_ON));
    }
    if goal.allow_tools && server.get(APPROVAL).is_none() {
        server[APPROVAL] = value("approve");
        edit.note("allow leftoff's tools");
    }
    Ok(Some(edit.finish(document.to_string())))
}
