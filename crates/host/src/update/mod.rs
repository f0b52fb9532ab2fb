//! Replacing the running binary with a newer release, or with the one before. No store is changed.

mod release;

use std::path::{Path, PathBuf};
use std::process::Command;

use leftoff_ledger::{Access, Answer, IoContext, Ledger, Outcome, Result, crash_point, sync_dir};
use leftoff_work::codes::BAD_INPUT;
use leftoff_work::{SCHEMA, effect};
use semver::Version;
use serde::Serialize;

use crate::{Environment, codes, process, repair};

const VERSION: &str = env!("CARGO_PKG_VERSION");
/// Where releases are published, such as `https://github.com/OWNER/leftoff/releases/latest/download`.
const RELEASES: Option<&str> = option_env!("LEFTOFF_RELEASES_URL");
/// A part of a path that shows who owns what is under it, and how that owner upgrades it.
const MANAGED: [(&str, &str); 5] = [
    ("/Cellar/", "brew upgrade leftoff"),
    ("/nix/store/", "nix profile upgrade leftoff"),
    ("/node_modules/", "npm update --global leftoff"),
    ("/snap/", "snap refresh leftoff"),
    ("/mise/installs/", "mise upgrade leftoff"),
];

#[derive(Clone, Debug, Serialize)]
pub struct Updated {
    pub binary: PathBuf,
    pub from: String,
    pub to: String,
    /// Processes that go on running the old binary until they are restarted.
    pub restart: Vec<Stale>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Stale {
    pub pid: u32,
    pub command: String,
}

/// The Rust target that names this build's archive.
pub fn target() -> String {
    let system = match () {
        () if cfg!(target_os = "macos") => "apple-darwin",
        () if cfg!(target_env = "musl") => "unknown-linux-musl",
        () => "unknown-linux-gnu",
    };
    format!("{}-{system}", std::env::consts::ARCH)
}

pub fn update(environment: &Environment, from: Option<&str>) -> Result<Answer<Updated>> {
    let from = from.or(RELEASES).ok_or_else(|| {
        BAD_INPUT
            .error("this build has no release address")
            .hint("Give one, or a folder with the release's files: leftoff update --from URL|DIR")
    })?;
    let installed = Installed::find(environment)?;
    let new = release::unpack(from, installed.scratch.path())?;
    let (version, running) = (version_of(&new)?, Version::parse(VERSION).expect("Cargo checks the version"));
    if version < running {
        return Err(codes::BAD_RELEASE
            .error(format!("that release is {version}, which is older than this {running}"))
            .hint("Nothing was changed. `leftoff update --rollback` goes back to the previous binary."));
    }
    if version == running {
        let data = Updated {
            binary: installed.binary,
            from: VERSION.to_owned(),
            to: VERSION.to_owned(),
            restart: Vec::new(),
        };
        return Ok(Answer { data, outcome: Outcome::AlreadyApplied });
    }
    installed.replace_with(environment, &new, &version).map(Answer::new)
}

pub fn roll_back(environment: &Environment) -> Result<Updated> {
    let installed = Installed::find(environment)?;
    let (previous, staged) = (installed.previous(), installed.scratch.path().join("leftoff"));
    if !previous.is_file() {
        return Err(leftoff_ledger::codes::NOT_FOUND
            .error(format!("there is no previous binary at {}", previous.display()))
            .hint("Only `leftoff update` keeps one."));
    }
    let version = version_of(&previous)?;
    let asked =
        release::run(Command::new(&previous).args(["update", "--store-format"]), "ask the previous binary")?;
    let reads: i64 = asked.parse().unwrap_or(0);
    for workspace in repair::every_workspace(environment) {
        let ledger =
            Ledger::open_any_format(&workspace.store_dir(), SCHEMA, Access::Read, workspace.patience);
        // A damaged store will be salvaged into this binary's format.
        let format = ledger
            .and_then(|ledger| ledger.health())
            .map_or(leftoff_ledger::format(), |health| health.format);
        if format > reads {
            let name = &workspace.project.name;
            return Err(leftoff_ledger::codes::STORE_NEWER
                .error(format!("leftoff {version} reads format {reads}, and project {name} has format {format}"))
                .hint("Nothing was changed. A store cannot be moved to an older format, so stay on this version."));
        }
    }
    std::fs::hard_link(&previous, &staged).on_file("link", &previous)?;
    installed.replace_with(environment, &staged, &version)
}

fn version_of(binary: &Path) -> Result<Version> {
    let said = release::run(Command::new(binary).arg("--version"), "run the other binary")?;
    said.strip_prefix("leftoff ").and_then(|version| version.parse().ok()).ok_or_else(|| {
        codes::BAD_RELEASE
            .error("the other binary does not say that it is leftoff")
            .hint("Nothing was changed.")
    })
}

/// The running binary, where it may be replaced.
struct Installed {
    binary: PathBuf,
    /// Beside it, so that a rename from here is one step.
    scratch: tempfile::TempDir,
}

impl Installed {
    fn find(environment: &Environment) -> Result<Self> {
        let binary = process::own_binary()?;
        if let Some(command) = upgrade_command(&binary) {
            return Err(codes::MANAGED_BINARY
                .error(format!("a package manager owns {}", binary.display()))
                .hint(format!("Upgrade it there: {command}")));
        }
        require_no_running_effect(environment)?;
        let dir = binary.with_file_name("");
        let scratch =
            tempfile::Builder::new().prefix(".leftoff-update").tempdir_in(&dir).on_file("write in", &dir)?;
        Ok(Self { binary, scratch })
    }

    fn previous(&self) -> PathBuf {
        self.binary.with_extension("previous")
    }

    /// At every moment the binary's path holds a whole binary.
    fn replace_with(self, environment: &Environment, new: &Path, version: &Version) -> Result<Updated> {
        require_no_running_effect(environment)?;
        let stale =
            process::running_binary(&self.binary).into_iter().filter(|(pid, _)| *pid != std::process::id());
        let restart = stale.map(|(pid, command)| Stale { pid, command }).collect();
        let kept = self.scratch.path().join("previous");
        let swap = || {
            std::fs::hard_link(&self.binary, &kept)?;
            std::fs::rename(&kept, self.previous())?;
            crash_point("update-kept");
            std::fs::rename(new, &self.binary)
        };
        swap().on_file("replace", &self.binary)?;
        sync_dir(&self.binary.with_file_name(""))?;
        Ok(Updated { binary: self.binary, from: VERSION.to_owned(), to: version.to_string(), restart })
    }
}

fn upgrade_command(binary: &Path) -> Option<&'static str> {
    let (path, prefix) = (binary.to_string_lossy(), binary.parent()?.parent()?);
    let by_cargo =
        std::fs::read_to_string(prefix.join(".crates.toml")).is_ok_and(|list| list.contains("\"leftoff "));
    let by_path = MANAGED.iter().find(|(part, _)| path.contains(part)).map(|(_, command)| *command);
    by_path
        .or(by_cargo.then_some("repeat your `cargo install` with the newer source"))
        .or(prefix.join("conda-meta").is_dir().then_some("conda update leftoff"))
        .or((prefix == Path::new("/usr")).then_some("use your system's package manager"))
}

/// A new binary may migrate the store, and the old one could then not record how the effect ended.
fn require_no_running_effect(environment: &Environment) -> Result<()> {
    for mut workspace in repair::every_workspace(environment) {
        // A store that this binary cannot read is a reason to update.
        let open = workspace.read(|workspace, view| effect::unknown(view, &workspace.machine(), usize::MAX));
        if let Some((_, run)) = open.unwrap_or_default().iter().find(|(_, run)| run.running) {
            return Err(leftoff_work::codes::EFFECT_RUNNING
                .error(format!("in project {}, effect {}", workspace.project.name, run.describe_unknown(100)))
                .hint("Nothing was changed. Update when it has ended."));
        }
    }
    Ok(())
}
