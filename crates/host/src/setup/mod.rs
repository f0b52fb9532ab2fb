//! Registering leftoff with agent clients. Every change is worked out before the first is written, so a
//! file that cannot be parsed stops all of them.

mod clients;
mod edit;
mod json;
mod limits;
mod program;
mod toml;

use std::path::{Path, PathBuf};

pub(crate) use clients::{claude_state_file, config_dir, is_installed};
use edit::Edit;
use leftoff_ledger::Result;
use leftoff_work::Named;
use leftoff_work::codes::BAD_INPUT;
use leftoff_work::session::Client;
pub use limits::Limits;
use program::Program;
use serde::Serialize;

use crate::site::Site;
use crate::{Environment, codes};

/// Marks our lines in git's list of files to ignore.
const IGNORE_MARK: &str = "# leftoff setup";

#[derive(Clone, Debug, Default)]
pub struct Request {
    /// With none, every client that is installed.
    pub clients: Vec<Client>,
    /// Where the command was given.
    pub dir: PathBuf,
    /// For the repository at `dir`, rather than for the user.
    pub here: bool,
    pub remove: bool,
    /// Let agents call leftoff's own tools without asking.
    pub allow_tools: bool,
    pub limits: Limits,
}

#[derive(Serialize)]
pub struct Plan {
    pub clients: Vec<Client>,
    /// The files that change.
    pub files: Vec<FileChange>,
    /// What is left for the user to do or to know.
    pub notes: Vec<String>,
    pub store: PathBuf,
    pub limits: Limits,
    #[serde(skip)]
    edits: Vec<Edit>,
}

#[derive(Serialize)]
pub struct FileChange {
    pub path: PathBuf,
    pub changes: Vec<String>,
    pub diff: String,
}

/// What one client's files should come to.
struct Goal<'a> {
    client: Client,
    program: &'a Program,
    /// The checkout, under `--here`.
    root: Option<&'a Path>,
    remove: bool,
    allow_tools: bool,
}

impl Plan {
    pub fn new(environment: &Environment, request: &Request) -> Result<Self> {
        let site = request.here.then(|| repository(&request.dir)).transpose()?;
        let (limits, limits_edit) = Limits::edit(&environment.home, request)?;
        // With a folder, `--remove` lifts that limit and leaves the hooks in place.
        let lifts_limit = request.remove && !request.limits.is_empty();
        let clients = if lifts_limit { Vec::new() } else { chosen_clients(request)? };
        let program = Program::current()?;
        // The limits come first, so that no hook is ever in force without them.
        let (mut edits, mut notes) = (vec![limits_edit], Vec::new());
        for &client in &clients {
            let Request { remove, allow_tools, .. } = *request;
            let root = site.as_ref().map(Site::root);
            let goal = Goal { client, program: &program, root, remove, allow_tools };
            edits.extend(goal.edits(&mut notes)?);
        }
        if let Some(site) = &site {
            let ignoring = ignore_new_files(site, &edits)?;
            edits.extend(ignoring);
        }
        if !request.remove && crate::environment::path_variable("LEFTOFF_HOME").is_some() {
            notes.push("LEFTOFF_HOME is set. Start your agents with it too, or they use another store and its limits.".to_owned());
        }
        edits.retain(Edit::is_change);
        let files = edits.iter().map(Edit::shown).collect();
        Ok(Self { clients, files, notes, store: environment.home.clone(), limits, edits })
    }

    pub fn apply(&self) -> Result<()> {
        if !self.limits.is_empty() {
            leftoff_ledger::create_private_dir(&self.store)?;
        }
        self.edits.iter().try_for_each(Edit::apply)
    }
}

fn repository(dir: &Path) -> Result<Site> {
    Site::in_repository(dir).ok_or_else(|| {
        codes::NO_CHECKOUT
            .error(format!("--here needs a git repository, and {} is in none", dir.display()))
            .hint("Run it inside one, or leave out --here to set up for all your repositories.")
    })
}

fn chosen_clients(request: &Request) -> Result<Vec<Client>> {
    let mut clients = Vec::new();
    for &client in Client::ALL {
        let is_chosen = match request.clients.is_empty() {
            true => request.remove || is_installed(client),
            false => request.clients.contains(&client),
        };
        clients.extend(is_chosen.then_some(client));
    }
    if clients.is_empty() && request.limits.is_empty() {
        return Err(BAD_INPUT
            .error("none of claude, codex, gemini and pi is installed")
            .hint("Install one, or name it to set it up in advance: leftoff setup claude"));
    }
    Ok(clients)
}

/// A new file in the checkout holds this machine's path to leftoff, so it is kept out of commits.
fn ignore_new_files(site: &Site, edits: &[Edit]) -> Result<Option<Edit>> {
    let Some(repository) = &site.repository else { return Ok(None) };
    let mut ignored = Edit::open(repository.common_dir.join("info/exclude"))?;
    let mut text = ignored.text().to_owned();
    for edit in edits {
        let Ok(path) = edit.path.strip_prefix(site.root()) else { continue };
        let lines = format!("{IGNORE_MARK}\n/{}\n", path.display());
        if edit.creates() && !text.contains(&lines) {
            text += if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
            text += &lines;
            ignored.note(format!("keep {} out of commits", path.display()));
        } else if edit.deletes() && text.contains(&lines) {
            text = text.replace(&lines, "");
            ignored.note(format!("stop ignoring {}", path.display()));
        }
    }
    Ok(Some(ignored.finish(text)))
}
