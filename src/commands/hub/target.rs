//! Which hub a command is about.

use std::path::{Path, PathBuf};

use leftoff_host::hub::{Address, Client};
use leftoff_host::{Environment, repair};
use leftoff_ledger::{IoContext, Progress, Result};
use leftoff_serve::hub::Database;
use leftoff_work::codes::BAD_INPUT;
use leftoff_work::text;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::context::Context;

#[derive(clap::Args)]
pub struct Place {
    /// A postgres:// URL or a SQLite file [default: $LEFTOFF_DATABASE, else a file in LEFTOFF_HOME]
    #[arg(long, global = true, value_name = "URL")]
    database: Option<String>,
    /// Go through this hub's API, with your token [default: this project's hub, if no hub is kept here]
    #[arg(long, global = true, value_name = "URL", conflicts_with = "database")]
    hub: Option<String>,
}

pub fn folder(environment: &Environment) -> PathBuf {
    environment.home.join("hub")
}

impl Place {
    fn given_database(&self) -> Option<String> {
        self.database
            .clone()
            .or_else(|| std::env::var("LEFTOFF_DATABASE").ok())
            .filter(|url| !url.trim().is_empty())
    }

    fn address(&self, environment: &Environment) -> String {
        let default = || format!("sqlite://{}", folder(environment).join("hub.db").display());
        self.given_database().unwrap_or_else(default)
    }

    /// It is made if it is not there.
    pub fn open(&self, environment: &Environment) -> Result<Database> {
        if self.hub.is_some() {
            return Err(BAD_INPUT
                .error("--hub names a hub that runs already")
                .hint("Say where to serve with --listen, or where users reach it with --public-url."));
        }
        Database::open(&self.address(environment))
    }

    /// A mistyped path must not give an empty hub, which would then be backed up, or hide a project's real one.
    fn open_existing(&self, environment: &Environment) -> Result<Database> {
        let address = self.address(environment);
        let file =
            address.strip_prefix("sqlite://").or(Some(&*address).filter(|path| !path.contains([':', '='])));
        match file.filter(|file| !Path::new(file).exists()) {
            Some(file) => Err(leftoff_ledger::codes::NOT_FOUND
                .error(format!("no hub is kept at {}", text::line(file, 4096)))
                .hint("Name a running one with --hub URL, or its database with --database. `leftoff hub serve` starts one.")),
            None => self.open(environment),
        }
    }
}

/// Where a command can do its work.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    OnlyApi,
    AnyHub,
    /// It can be the first step in setting a hub up.
    NewHubToo,
}

pub enum Target {
    Database(Database, Option<String>),
    Api(Client),
}

impl Target {
    pub fn find(place: &Place, reach: Reach, context: &mut Context) -> Result<Self> {
        // Here -p names a project on the hub, which this machine need not have.
        let (environment, project) = (Environment::read()?, context.global.project.take());
        let is_kept_here = place.given_database().is_some() || folder(&environment).join("hub.db").exists();
        let only_api = reach == Reach::OnlyApi;
        let of_checkout = context.reader().ok().map(|workspace| workspace.hub()).transpose()?.flatten();
        let address = match (&place.hub, of_checkout) {
            (Some(url), _) => Address::parse(url)?,
            (None, Some(address)) if only_api || !is_kept_here => address,
            (None, _) if only_api => {
                return Err(BAD_INPUT
                    .error("this project has no hub")
                    .hint("Name one: --hub https://HOST/PROJECT"));
            }
            (None, _) if reach == Reach::NewHubToo => {
                return Ok(Self::Database(place.open(&environment)?, project));
            }
            (None, _) => return Ok(Self::Database(place.open_existing(&environment)?, project)),
        };
        let address = match project {
            Some(project) => Address::parse(&format!("{}/{project}", address.hub)).map_err(|_| {
                BAD_INPUT
                    .error(format!("{} cannot be the name of a project on a hub", text::code(&project, 80)))
                    .hint("List them: leftoff hub project list")
            })?,
            None => address,
        };
        Client::new(&environment.home, address, None).map(Self::Api)
    }

    pub fn project(&self) -> Result<&str> {
        let project = match self {
            Self::Database(_, project) => project,
            Self::Api(client) => &client.address.project,
        };
        project
            .as_deref()
            .ok_or_else(|| BAD_INPUT.error("this is about one project").hint("Name it with -p PROJECT."))
    }

    pub fn manage<T: DeserializeOwned>(&self, chore: &str, fields: Value) -> Result<T> {
        Ok(serde_json::from_value(match self {
            Self::Database(database, _) => database.manage(chore, serde_json::from_value(fields)?)?,
            Self::Api(client) => client.manage(chore, fields)?,
        })?)
    }

    /// The file appears whole and checked, or not at all.
    pub fn back_up(&self, file: &Path) -> Result<()> {
        repair::write_backup_file(file, |staged| match self {
            Self::Database(database, None) => database.copy_to(staged.path()),
            Self::Database(_, Some(_)) => Err(BAD_INPUT
                .error("one project is downloaded from a running hub")
                .hint("Add --hub URL, or leave out -p.")),
            Self::Api(client) => {
                std::io::copy(&mut client.backup()?, &mut staged.as_file()).on_file("download", file)?;
                repair::verify(staged.path(), &Progress::default()).map(drop)
            }
        })
    }
}
