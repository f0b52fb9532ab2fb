//! Each agent client's hooks, as far as its files show.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use jsonc_parser::cst::CstRootNode;
use leftoff_ledger::{Result, Time};
use leftoff_work::session::Client;
use leftoff_work::{Named, when};
use serde::Deserialize;
use serde_json::Value;

use super::Row;

use crate::setup::{Limits, claude_state_file, config_dir, is_installed};
use crate::{codes, hook, now, process, read_text};

const SETTINGS_BYTES_MAX: u64 = 128 << 20;

/// By the client's name.
pub(super) type LastEvents = HashMap<&'static str, Time>;

/// One of our hooks in a client's settings.
struct Hook {
    event: String,
    program: String,
    /// The name under which Codex keeps its approval.
    position: String,
}

pub(super) fn rows(home: &Path, root: Option<&Path>, events: &LastEvents) -> Vec<Row> {
    let row = |&client: &Client| {
        let unreadable =
            |error: leftoff_ledger::Error| Row::failure("hooks", error.message, "Fix that file.");
        row(client, root, events.get(client.name())).unwrap_or_else(unreadable).about(client.name())
    };
    let mut rows: Vec<_> = Client::ALL.iter().filter(|client| is_installed(**client)).map(row).collect();
    if rows.is_empty() {
        rows.push(Row::ok("hooks", "no agent client is installed"));
    }
    match Limits::read(home) {
        Err(error) => rows.push(Row::failure(
            "recording",
            error.message,
            "Fix or delete that file. Until then hooks record nothing.",
        )),
        Ok(limits) if root.is_some_and(|root| !limits.covers(root)) => {
            rows.push(Row::ok("recording", "off in this folder, by `leftoff setup --only` or `--exclude`"));
        }
        Ok(_) => {}
    }
    rows
}

fn row(client: Client, root: Option<&Path>, last: Option<&Time>) -> Result<Row> {
    let (name, mut hooks) = (client.name(), Vec::new());
    let (setup, user_dir) = (format!("leftoff setup {name}"), config_dir(client)?);
    for dir in root.map(|root| root.join(format!(".{name}"))).iter().chain([&user_dir]) {
        hooks.extend(hooks_in(client, dir)?);
    }
    if hooks.is_empty() {
        return Ok(Row::warning("hooks", "not installed, so its sessions are not recorded", setup));
    }
    let programs: BTreeSet<_> = hooks.iter().map(|hook| hook.program.as_str()).collect();
    if let Some(gone) = programs.iter().find(|program| which::which(program).is_err()) {
        return Ok(Row::failure("hooks", format!("they run {gone}, which does not exist"), setup));
    }
    let running = process::own_binary().ok();
    let resolved = |program: &str| which::which(program).ok()?.canonicalize().ok();
    if let Some(other) = programs.iter().find(|program| resolved(program) != running) {
        return Ok(Row::warning(
            "hooks",
            format!("they run {other}, which is another copy of leftoff"),
            setup,
        ));
    }
    let wanted = hook::events(client);
    let absent: Vec<_> =
        wanted.iter().copied().filter(|event| !hooks.iter().any(|hook| hook.event == *event)).collect();
    if !absent.is_empty() {
        return Ok(Row::warning("hooks", format!("there is none for {}", absent.join(", ")), setup));
    }
    let last = last.map_or("no event among the latest sessions".to_owned(), |at| {
        format!("last event {}", when::ago(at.millis(), now().millis()))
    });
    Ok(match lacking_trust(client, &user_dir, root, &hooks)? {
        Some(fix) => Row::warning("hooks", format!("installed, but no trust is on record; {last}"), fix),
        None => Row::ok("hooks", format!("installed; {last}")),
    })
}

fn text_of(path: &Path) -> Result<String> {
    if path.exists() { read_text(path, SETTINGS_BYTES_MAX) } else { Ok(String::new()) }
}

fn json_of(path: &Path) -> Result<Value> {
    let parsed = CstRootNode::parse(&text_of(path)?, &Default::default());
    let document =
        parsed.map_err(|error| codes::BAD_FILE.error(format!("cannot read {}: {error}", path.display())))?;
    Ok(document.to_serde_value().unwrap_or_default())
}

fn hooks_in(client: Client, dir: &Path) -> Result<Vec<Hook>> {
    let files: &[&str] = match client {
        Client::Claude => &["settings.json", "settings.local.json"],
        Client::Codex => &["hooks.json"],
        Client::Gemini => &["settings.json"],
        Client::Pi => {
            let extension = text_of(&dir.join("extensions/leftoff.ts"))?;
            let program = |line: &str| {
                serde_json::from_str(line.strip_prefix("const PROGRAM = ")?.strip_suffix(';')?).ok()
            };
            let hook = |program| Hook { event: String::new(), program, position: String::new() };
            return Ok(extension.lines().filter_map(program).map(hook).collect());
        }
    };
    let items = |list: &Value| list.as_array().cloned().unwrap_or_default().into_iter().enumerate();
    let mut hooks = Vec::new();
    for file in files.iter().map(|name| dir.join(name)) {
        for (event, groups) in json_of(&file)?["hooks"].as_object().into_iter().flatten() {
            for (group, entry) in items(groups) {
                for (index, hook) in items(&entry["hooks"]) {
                    if let Some([program, verb, name]) =
                        hook["command"].as_str().and_then(shlex::split).as_deref()
                        && (verb.as_str(), name.as_str()) == ("hook", client.name())
                        && program.contains("leftoff")
                    {
                        let position = format!("{}:{event}:{group}:{index}", file.display());
                        hooks.push(Hook { event: event.clone(), program: program.clone(), position });
                    }
                }
            }
        }
    }
    Ok(hooks)
}

/// What to do, if the client's files do not show that it will run the hooks in `root`.
fn lacking_trust(
    client: Client,
    dir: &Path,
    root: Option<&Path>,
    hooks: &[Hook],
) -> Result<Option<&'static str>> {
    let (is_trusted, fix) = match (client, root) {
        (Client::Codex, _) => {
            // It writes `PreToolUse` as `pre_tool_use`.
            let plain = |key: &str| key.replace('_', "").to_lowercase();
            let config =
                text_of(&dir.join("config.toml"))?.parse::<toml_edit::DocumentMut>().unwrap_or_default();
            let state = config.get("hooks").and_then(|hooks| hooks.get("state")?.as_table_like());
            let approved = state
                .iter()
                .flat_map(|state| state.iter())
                .filter(|(_, hook)| hook.get("trusted_hash").is_some());
            let approved: BTreeSet<_> = approved.map(|(key, _)| plain(key)).collect();
            (
                hooks.iter().all(|hook| approved.contains(&plain(&hook.position))),
                "Start `codex`, and approve them with /hooks.",
            )
        }
        (Client::Claude, Some(root)) => {
            #[derive(Default, Deserialize)]
            struct State {
                projects: HashMap<PathBuf, Folder>,
            }
            #[derive(Deserialize)]
            struct Folder {
                #[serde(default, rename = "hasTrustDialogAccepted")]
                trusted: bool,
            }
            let state: State = serde_json::from_str(&text_of(&claude_state_file()?)?).unwrap_or_default();
            let is_trusted =
                state.projects.iter().any(|(folder, state)| state.trusted && root.starts_with(folder));
            (is_trusted, "Start `claude` in this folder, and trust it.")
        }
        (Client::Gemini, Some(root)) => {
            let covers = |(folder, level): (&String, &Value)| match level.as_str() {
                Some("TRUST_FOLDER") => root.starts_with(folder),
                Some("TRUST_PARENT") => {
                    Path::new(folder).parent().is_some_and(|parent| root.starts_with(parent))
                }
                _ => false,
            };
            let folders = json_of(&dir.join("trustedFolders.json"))?;
            (
                folders.as_object().into_iter().flatten().any(covers),
                "Start `gemini` in this folder, and trust it.",
            )
        }
        _ => return Ok(None),
    };
    Ok((!is_trusted).then_some(fix))
}
