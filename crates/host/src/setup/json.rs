//! Our entries in a JSON settings file. Its comments, order and other entries stay as they are.

use std::path::PathBuf;

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstObjectProp, CstRootNode};
use jsonc_parser::json;
use leftoff_ledger::Result;
use leftoff_work::session::Client;

use super::Goal;
use super::edit::Edit;
use super::program::NAME;
use crate::hook;

/// Far above what a hook takes, and far below the ten minutes that clients would wait for a stuck one.
const TIMEOUT_SECONDS: u32 = 30;
/// Clients give these about a second, so that quitting stays quick.
const HURRIED_EVENTS: &[&str] = &["SessionEnd", "Interrupt"];

pub(super) struct JsonFile<'a> {
    edit: Edit,
    document: CstRootNode,
    goal: &'a Goal<'a>,
}

fn string(node: &CstNode) -> Option<String> {
    node.as_string_lit()?.decoded_value().ok()
}

fn field(object: &CstObject, name: &str) -> Option<String> {
    string(&object.get(name)?.value()?)
}

fn objects(array: &CstArray) -> impl Iterator<Item = CstObject> + use<> {
    array.elements().into_iter().filter_map(|element| element.as_object())
}

impl<'a> JsonFile<'a> {
    pub fn open(path: PathBuf, goal: &'a Goal<'a>) -> Result<Self> {
        let edit = Edit::open(path)?;
        let options = ParseOptions {
            allow_loose_object_property_names: false,
            allow_missing_commas: false,
            allow_single_quoted_strings: false,
            allow_hexadecimal_numbers: false,
            allow_unary_plus_numbers: false,
            ..ParseOptions::default()
        };
        let document = CstRootNode::parse(edit.text(), &options).map_err(|error| edit.unusable(error))?;
        Ok(Self { edit, document, goal })
    }

    pub fn finish(self) -> Edit {
        self.edit.finish(self.document.to_string())
    }

    /// The object at `path`, which is made if it is missing.
    fn object(&self, path: &[&str]) -> Result<CstObject> {
        let top = self.document.object_value_or_create();
        path.iter().try_fold(
            top.ok_or_else(|| self.edit.unusable("it is not a JSON object"))?,
            |parent, name| {
                let object = self.only(&parent, name)?.object_value_or_create(name);
                object.ok_or_else(|| self.edit.unusable(format!("`{name}` is not an object")))
            },
        )
    }

    fn array(&self, path: &[&str], name: &str) -> Result<CstArray> {
        let array = self.only(&self.object(path)?, name)?.array_value_or_create(name);
        array.ok_or_else(|| self.edit.unusable(format!("`{name}` is not a list")))
    }

    /// Clients read the last of two entries with one name, so an edit of the first would do nothing.
    fn only<'o>(&self, object: &'o CstObject, name: &str) -> Result<&'o CstObject> {
        let is_named = |entry: &CstObjectProp| entry.decoded_name().is_some_and(|found| found == name);
        match object.properties().into_iter().filter(is_named).count() {
            0 | 1 => Ok(object),
            _ => Err(self.edit.unusable(format!("it has `{name}` twice"))),
        }
    }

    fn find(&self, path: &[&str]) -> Option<CstObjectProp> {
        let (name, parents) = path.split_last()?;
        let top = self.document.object_value()?;
        parents.iter().try_fold(top, |parent, name| parent.object_value(name))?.get(name)
    }

    /// Removes what a removal at `path` left empty.
    fn prune(&self, path: &[&str]) {
        for entry in (1..=path.len()).rev().filter_map(|length| self.find(&path[..length])) {
            let text = entry.value().map(|value| value.to_string()).unwrap_or_default();
            if matches!(text.split_whitespace().collect::<String>().as_str(), "{}" | "[]") {
                entry.remove();
            }
        }
    }

    /// Our hooks for `event`, each with its group.
    fn own_hooks(&self, event: &str) -> Vec<(CstObject, CstObject)> {
        let Goal { program, client, .. } = *self.goal;
        let is_ours =
            |hook: &CstObject| field(hook, "command").is_some_and(|it| program.is_hook(&it, client));
        let groups = self.find(&["hooks", event]).and_then(|entry| entry.array_value());
        let in_group = |group: CstObject| {
            let hooks = group.array_value("hooks").into_iter().flat_map(|hooks| objects(&hooks));
            hooks.filter(is_ours).map(move |hook| (group.clone(), hook))
        };
        groups.iter().flat_map(objects).flat_map(in_group).collect()
    }

    pub fn hooks(&mut self) -> Result<()> {
        let mut changed = Vec::new();
        for &event in hook::events(self.goal.client) {
            let has_changed = if self.goal.remove { self.remove_hook(event) } else { self.add_hook(event)? };
            if has_changed {
                changed.push(event);
            }
        }
        if !changed.is_empty() {
            let verb = if self.goal.remove { "remove" } else { "add" };
            self.edit.note(format!("{verb} hooks for {}", changed.join(", ")));
        }
        Ok(())
    }

    /// Returns whether anything changed. An entry is updated where it stands, since Codex trusts by position.
    fn add_hook(&self, event: &str) -> Result<bool> {
        let command = self.goal.program.hook_command(self.goal.client);
        let groups = self.array(&["hooks"], event)?;
        let own = self.own_hooks(event);
        if own.is_empty() {
            let mut hook = vec![("type".into(), "command".into()), ("command".into(), command.into())];
            let timeout = TIMEOUT_SECONDS * if self.goal.client == Client::Gemini { 1000 } else { 1 };
            if !HURRIED_EVENTS.contains(&event) {
                hook.push(("timeout".into(), CstInputValue::Number(timeout.to_string())));
            }
            let hooks = CstInputValue::Array(vec![CstInputValue::Object(hook)]);
            groups.append(CstInputValue::Object(vec![("hooks".into(), hooks)]));
            return Ok(true);
        }
        Ok(own.iter().filter(|(_, hook)| set_string(hook, "command", &command)).count() > 0)
    }

    fn remove_hook(&self, event: &str) -> bool {
        let own = self.own_hooks(event);
        let found = !own.is_empty();
        for (group, hook) in own {
            hook.remove();
            if group.array_value("hooks").is_some_and(|hooks| hooks.elements().is_empty()) {
                group.remove();
            }
        }
        if found {
            self.prune(&["hooks", event]);
        }
        found
    }

    /// Our server among those at `path`. Returns false if the name is taken by something else.
    pub fn server(&mut self, path: &[&str]) -> Result<bool> {
        let program = self.goal.program;
        let entry = self.find(&[path, &[NAME]].concat());
        let command = entry.as_ref().map(|entry| field(&entry.object_value()?, "command"));
        if command.is_some_and(|command| !command.is_some_and(|command| program.is(&command))) {
            return Ok(false);
        }
        if self.goal.remove {
            if let Some(entry) = entry {
                entry.remove();
                self.prune(path);
                self.edit.note("remove the MCP server `leftoff`");
            }
            return Ok(true);
        }
        let server = self.object(&[path, &[NAME]].concat())?;
        if set_string(&server, "command", &program.path) {
            self.edit.note("add the MCP server `leftoff`");
        }
        if entry.is_none() {
            server.append("args", json!(["mcp"]));
        }
        if self.goal.client == Client::Gemini && self.goal.allow_tools && server.get("trust").is_none() {
            server.append("trust", true.into());
            self.edit.note("allow leftoff's tools");
        }
        Ok(true)
    }

    /// Claude Code's rules for what needs no question.
    pub fn permissions(&mut self, rules: &[String]) -> Result<()> {
        let path = ["permissions", "allow"];
        let listed = self.find(&path).and_then(|entry| entry.array_value());
        let mut own = listed.map(|listed| listed.elements()).unwrap_or_default();
        own.retain(|rule| string(rule).is_some_and(|rule| rules.contains(&rule)));
        if self.goal.remove && !own.is_empty() {
            own.into_iter().for_each(CstNode::remove);
            self.prune(&path);
            self.edit.note("remove the rules that allow leftoff's tools");
        } else if !self.goal.remove && self.goal.allow_tools {
            let present: Vec<String> = own.iter().filter_map(string).collect();
            let missing: Vec<&String> = rules.iter().filter(|rule| !present.contains(rule)).collect();
            if !missing.is_empty() {
                let allowed = self.array(&path[..1], path[1])?;
                if allowed.elements().is_empty() {
                    allowed.ensure_multiline();
                }
                missing.into_iter().for_each(|rule| drop(allowed.append(rule.into())));
                self.edit.note("allow leftoff's tools, `leftoff resume` and `leftoff closeout`");
            }
        }
        Ok(())
    }
}

/// Returns whether it had another value.
fn set_string(object: &CstObject, name: &str, value: &str) -> bool {
    let differs = field(object, name).as_deref() != Some(value);
    match object.get(name) {
        Some(entry) if differs => entry.set_value(value.into()),
        Some(_) => {}
        None => drop(object.append(name, value.into())),
    }
    differs
}
