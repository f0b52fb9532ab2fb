//! A project's remotes. Each has a folder in the store, with its address, its state and its lock.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use leftoff_ledger::redact::redact;
use leftoff_ledger::{IoContext, Lock, Result, create_private_dir};
use leftoff_work::codes::BAD_INPUT;
use leftoff_work::text;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::folder::Folder;
use super::git::{GitRemote, REF};
use super::link::Link;
use super::pace::Pace;
use super::renewal::Due;
use super::{Audience, State};
use crate::hub::{Address, Client};
use crate::{Workspace, codes, replace_file};

const DESCRIPTION: &str = "remote.json";
const STATE: &str = "state.json";
const REPOSITORY: &str = "git";
const NAME_BYTES_MAX: usize = 64;
const PATIENCE: Duration = Duration::from_secs(600);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Medium {
    Folder,
    Git,
    Hub,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Remote {
    pub name: String,
    pub kind: Medium,
    pub address: String,
    /// It gets traces and snapshots too.
    pub personal: bool,
}

impl Remote {
    /// `from` is where a relative path starts.
    pub(super) fn new(name: &str, address: &str, personal: bool, from: &Path) -> Result<Self> {
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "-_.".contains(letter);
        if !name.starts_with(char::is_alphanumeric)
            || !name.chars().all(is_plain)
            || name.len() > NAME_BYTES_MAX
        {
            return Err(BAD_INPUT
                .error(format!("{} cannot be the name of a remote", text::code(name, 80)))
                .hint(
                    "Use up to 64 letters, digits, dashes and dots, as in: leftoff remote add origin WHERE",
                ));
        }
        let address = address.trim();
        let ends_in_git = address.trim_end_matches('/').ends_with(".git");
        let scheme = address.split_once("://").map(|(scheme, _)| scheme.to_lowercase());
        let is_scp_like = address
            .split_once(':')
            .is_some_and(|(host, _)| !host.contains('/') && (host.contains('@') || ends_in_git));
        let refuse = |why: &str| {
            BAD_INPUT.error(why).hint(
                "Give a folder, a hub's https://HOST/PROJECT, or a git URL: file://, ssh://, user@host:path, or one that ends in .git.",
            )
        };
        let (kind, address) = match scheme.as_deref() {
            _ if address.is_empty() || address.contains("::") && !address.contains('[') => {
                return Err(refuse("that is not an address"));
            }
            Some(_) if redact(address) != address => {
                return Err(BAD_INPUT
                    .error("the address holds a password or a token, which would be stored in clear text")
                    .hint("Leave it out. Git's credential helper or your ssh key supplies it."));
            }
            Some("http" | "https") if !ends_in_git => {
                if personal {
                    return Err(BAD_INPUT
                        .error("a hub never gets traces or snapshots")
                        .hint("Leave out --personal, or give that to a folder or a git remote."));
                }
                let address = Address::parse(address)?;
                address.require_project()?;
                (Medium::Hub, address.to_string())
            }
            Some("file" | "ssh" | "git" | "http" | "https") => (Medium::Git, address.to_owned()),
            Some(_) => return Err(refuse("leftoff does not know that kind of address")),
            None if is_scp_like => (Medium::Git, address.to_owned()),
            None => (if ends_in_git { Medium::Git } else { Medium::Folder }, resolved(&from.join(address))?),
        };
        Ok(Self { name: name.to_owned(), kind, address, personal })
    }

    pub(super) fn audience(&self) -> Audience {
        if self.personal { Audience::Personal } else { Audience::Team }
    }

    /// What it is sent, and who can read that.
    pub fn disclosure(&self) -> String {
        let shared = "lanes, closeouts (with branch, commit and file names), who ran each session, goals, decisions, \
                      tasks, notes, attachments, and effects with their commands";
        let sent = if self.personal {
            format!(
                "It gets everything: {shared}; and your prompts, messages, command lines, output and snapshots of \
                 uncommitted files, including any that hold secrets. These go during each turn and at its end."
            )
        } else {
            format!(
                "It gets {shared}.\nIt does not get the prompts, messages, command lines, output or snapshots that hooks record."
            )
        };
        let readers = match self.kind {
            Medium::Folder => {
                "Anyone who can read the folder, and any service that copies it, can read all of that"
                    .to_owned()
            }
            Medium::Hub => {
                return format!(
                    "{sent}\nEveryone with a role in the project, and whoever runs the hub, can read what it gets."
                );
            }
            Medium::Git => format!(
                "It goes on {REF}. Anyone who can read the repository (everyone, if it is public) can read all of that"
            ),
        };
        format!("{sent}\n{readers}: it is not encrypted.")
    }
}

/// The path with no links or dots. Its last part need not exist.
fn resolved(path: &Path) -> Result<String> {
    let to_be = || Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
    let found = path.canonicalize().ok().or_else(to_be).filter(|path| path.is_dir() || !path.exists());
    found.and_then(|path| path.into_os_string().into_string().ok()).ok_or_else(|| {
        BAD_INPUT
            .error(format!("{} is not a folder, or the folder above it is missing", path.display()))
            .hint("Check the path, and that its drive is mounted.")
    })
}

/// The remotes of one project: their folder, and the home that holds the user's tokens.
#[derive(Clone)]
pub(super) struct Remotes(PathBuf, PathBuf);

/// A remote that this process has to itself.
pub(super) struct Opened {
    pub link: Link,
    _lock: Lock,
}

impl Remotes {
    pub fn of(workspace: &Workspace) -> Self {
        Self(workspace.store_dir().join("remotes"), workspace.environment.home.clone())
    }

    /// No remote's name starts with a dot.
    pub fn suspects_file(&self) -> PathBuf {
        self.0.join(".cycles.json")
    }

    /// By name. A project with none pays one failed system call.
    pub fn all(&self) -> Result<Vec<Remote>> {
        let mut remotes: Vec<Remote> = Vec::new();
        let described = std::fs::read_dir(&self.0)
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path().join(DESCRIPTION));
        for path in described.filter(|path| path.exists()) {
            remotes.push(serde_json::from_str(&crate::read_text(&path, 1 << 20)?).map_err(|error| {
                codes::BAD_FILE
                    .error(format!("cannot read {}: {error}", path.display()))
                    .hint("Delete that file, and add the remote again.")
            })?);
        }
        remotes.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(remotes)
    }

    pub fn save(&self, remote: &Remote) -> Result<()> {
        self.remove(&remote.name)?;
        create_private_dir(&self.0.join(&remote.name))?;
        replace_file(&self.0.join(&remote.name).join(DESCRIPTION), &serde_json::to_vec_pretty(remote)?)
    }

    pub fn remove(&self, name: &str) -> Result<()> {
        let dir = self.0.join(name);
        if dir.exists() { std::fs::remove_dir_all(&dir).in_store("delete", &dir) } else { Ok(()) }
    }

    pub fn open(&self, remote: &Remote, deadline: Option<Instant>) -> Result<Opened> {
        let dir = self.0.join(&remote.name);
        let patience =
            deadline.map_or(PATIENCE, |deadline| deadline.saturating_duration_since(Instant::now()));
        let lock = Lock::acquire(&dir.join("lock"), patience)?;
        Ok(Opened { link: remote.link(&self.1, &dir, deadline)?, _lock: lock })
    }

    pub fn pace(&self, remote: &Remote) -> Pace {
        Pace(self.0.join(&remote.name).join("pace"))
    }

    pub fn renewal(&self, remote: &Remote) -> Due {
        Due(self.0.join(&remote.name).join("renew-at"))
    }

    pub fn state(&self, remote: &Remote) -> State {
        let bytes = std::fs::read(self.0.join(&remote.name).join(STATE)).unwrap_or_default();
        serde_json::from_slice(&bytes).unwrap_or_default()
    }

    /// It is not synced to disk, because losing it costs only time.
    pub fn save_state(&self, remote: &Remote, state: &State) -> Result<()> {
        let path = self.0.join(&remote.name).join(STATE);
        let staged = path.with_extension("new");
        std::fs::write(&staged, serde_json::to_vec(state)?)
            .and_then(|()| std::fs::rename(&staged, &path))
            .in_store("write", &path)
    }
}

impl Remote {
    /// `dir` is for its own files on this machine.
    pub(super) fn link(&self, home: &Path, dir: &Path, deadline: Option<Instant>) -> Result<Link> {
        Ok(match self.kind {
            Medium::Folder => {
                Link::Files(Box::new(Folder::new(self.address.clone().into(), self.audience())))
            }
            Medium::Git => {
                Link::Files(Box::new(GitRemote::open(dir.join(REPOSITORY), &self.address, deadline)?))
            }
            Medium::Hub => Link::Hub(Client::new(home, Address::parse(&self.address)?, deadline)?),
        })
    }
}
