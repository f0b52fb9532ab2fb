//! The backup file: `magic | zstd(cover, then each project's section and bundle) | SHA-256 of all before`.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufReader, Read, Seek, Write};
use std::path::{Path, PathBuf};

use leftoff_ledger::{Error, Id, IoContext, Progress, Result, Time, bundle};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::codes;
use crate::project::Project;

pub(super) const MAGIC: &[u8] = b"leftoff backup 1\n";
const DIGEST_BYTES: u64 = 32;
const JSON_BYTES_MAX: u32 = 16 << 20;
/// The files in `LEFTOFF_HOME` that a backup holds. None of them has credentials.
pub(super) const SETTINGS: [&str; 1] = ["recording.json"];

#[derive(Serialize, Deserialize)]
pub(super) struct Cover {
    pub at: Time,
    pub version: String,
    pub format: i64,
    pub projects: usize,
    pub settings: BTreeMap<String, String>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Section {
    pub project: Project,
    /// The ways of finding the project, and the one among them that stands for its git remote.
    pub places: Vec<Id>,
    pub remote: Option<Id>,
    pub ops: u64,
    #[serde(default)]
    pub remotes: Vec<RemoteAddress>,
}

/// What `remote add` was told. A hub's token is kept apart, and never enters a backup.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RemoteAddress {
    pub name: String,
    pub address: String,
    pub personal: bool,
}

/// What a backup holds.
#[derive(Clone, Debug, Serialize)]
pub struct Contents {
    pub at: Time,
    pub projects: Vec<ProjectContents>,
}

#[derive(Clone, Debug, Serialize)]
pub struct ProjectContents {
    pub name: String,
    pub ops: u64,
}

pub(crate) struct Hashing<W>(pub W, pub Sha256);

impl<W: Write> Write for Hashing<W> {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.write(bytes).inspect(|&written| self.1.update(&bytes[..written]))
    }

    fn flush(&mut self) -> std::io::Result<()> {
        self.0.flush()
    }
}

pub(crate) fn sha256(mut input: impl Read) -> std::io::Result<[u8; 32]> {
    let mut hashing = Hashing(std::io::sink(), Sha256::new());
    std::io::copy(&mut input, &mut hashing)?;
    Ok(hashing.1.finalize().into())
}

pub(super) fn write_json(output: &mut impl Write, value: &impl Serialize) -> std::io::Result<()> {
    let json = serde_json::to_vec(value)?;
    output.write_all(&(json.len() as u32).to_le_bytes())?;
    output.write_all(&json)
}

fn read_json<T: DeserializeOwned>(input: &mut impl Read, path: &Path) -> Result<T> {
    let mut length = [0; 4];
    input.read_exact(&mut length).map_err(|error| bad(path, error))?;
    let json = input.take(u32::from_le_bytes(length).min(JSON_BYTES_MAX).into());
    serde_json::from_reader(json).map_err(|error| bad(path, error))
}

fn bad(path: &Path, why: impl std::fmt::Display) -> Error {
    codes::BAD_BACKUP
        .error(format!("{} is not a whole backup: {why}", path.display()))
        .hint("Nothing was changed. Copy it again, or use another. For a damaged store, `leftoff store salvage --reason TEXT --from FILE` can use the start of a cut one.")
}

pub(super) struct Archive {
    pub path: PathBuf,
    pub cover: Cover,
    pub input: BufReader<zstd::Decoder<'static, BufReader<File>>>,
}

impl Archive {
    fn past_magic(path: &Path) -> Result<File> {
        let mut file = File::open(path).map_err(|error| {
            codes::BAD_FILE.error(format!("cannot read {}: {error}", path.display())).hint("Check the path.")
        })?;
        let mut magic = [0; MAGIC.len()];
        match file.read_exact(&mut magic) {
            Ok(()) if magic == MAGIC => Ok(file),
            _ => Err(bad(path, "it does not start as one").hint(
                "Give a file that `leftoff store backup` wrote. An export goes to `leftoff import FILE`.",
            )),
        }
    }

    /// Checks the digest of the whole file first.
    pub fn open_whole(path: &Path) -> Result<Self> {
        let mut file = Self::past_magic(path)?;
        let mut is_whole = || {
            let (length, mut stated) = (file.metadata()?.len(), [0; DIGEST_BYTES as usize]);
            file.rewind()?;
            let found =
                sha256(BufReader::with_capacity(1 << 16, (&file).take(length.saturating_sub(DIGEST_BYTES))))?;
            Ok(file.read_exact(&mut stated).is_ok() && stated == found)
        };
        if !is_whole().on_file("read", path)? {
            return Err(bad(path, "it is cut or altered"));
        }
        Self::open(path)
    }

    pub fn open(path: &Path) -> Result<Self> {
        let decoder = zstd::Decoder::new(Self::past_magic(path)?).on_file("read", path)?;
        let mut input = BufReader::with_capacity(1 << 16, decoder.single_frame());
        let cover: Cover = read_json(&mut input, path)?;
        if cover.format > leftoff_ledger::format() {
            return Err(leftoff_ledger::codes::STORE_NEWER
                .error(format!("{} has format {}, from a newer leftoff", path.display(), cover.format))
                .hint("Upgrade with `leftoff update`. Nothing was changed."));
        }
        Ok(Self { path: path.to_owned(), cover, input })
    }

    /// The next project's section. Its bundle follows in `input`.
    pub fn section(&mut self) -> Result<Section> {
        read_json(&mut self.input, &self.path)
    }

    /// Reads past a bundle, checking each op.
    pub fn check_bundle(&mut self, section: &Section, progress: &Progress) -> Result<()> {
        for (done, parcel) in (1..).zip(bundle::Reader::new(&mut self.input)) {
            progress.step("checking", done, section.ops);
            parcel.map_err(|error| bad(&self.path, error))?;
        }
        Ok(())
    }

    /// Moves to the bundle of `project`. Another project's history must never be mixed in by a slip.
    pub fn skip_to(&mut self, project: &Project, remote: Option<Id>) -> Result<()> {
        for _ in 0..self.cover.projects {
            let section = self.section()?;
            if section.project.id == project.id || (remote.is_some() && section.remote == remote) {
                return Ok(());
            }
            self.check_bundle(&section, &Progress::default())?;
        }
        Err(codes::BAD_BACKUP
            .error(format!("{} holds no backup of project {}", self.path.display(), project.name))
            .hint("Nothing was changed. `leftoff store verify FILE` lists the projects in a backup."))
    }
}

pub fn verify(path: &Path, progress: &Progress) -> Result<Contents> {
    let mut archive = Archive::open_whole(path)?;
    let mut projects = Vec::new();
    for _ in 0..archive.cover.projects {
        let section = archive.section()?;
        archive.check_bundle(&section, progress)?;
        projects.push(ProjectContents { name: section.project.name, ops: section.ops });
    }
    Ok(Contents { at: archive.cover.at, projects })
}
