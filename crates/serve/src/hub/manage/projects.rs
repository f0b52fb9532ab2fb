//! Projects, their members, and pauses.

use leftoff_ledger::{Id, Page, Result};
use leftoff_work::codes::BAD_INPUT;
use leftoff_work::role::Role;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::accounts::account;
use super::{name, page};
use crate::api::{Nothing, whole};
use crate::codes;
use crate::hub::access::Caller;
use crate::hub::database::{Db, values};
use crate::hub::log;

/// A project's page is at /NAME, beside these.
const RESERVED: [&str; 4] = ["api", "livez", "readyz", "metrics"];

#[derive(Deserialize, JsonSchema)]
pub(super) struct OneProject {
    project: String,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Grant {
    project: String,
    user: String,
    role: Option<Role>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Pause {
    pub project: Option<String>,
    pub paused: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ProjectSummary {
    pub name: String,
    /// Yours.
    pub role: Role,
    pub ops: i64,
    pub paused: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Member {
    pub user: String,
    pub role: Option<Role>,
}

pub(in crate::hub) fn projects(db: &mut dyn Db, caller: &Caller) -> Result<Vec<ProjectSummary>> {
    let sql = "SELECT name, head, projects.paused + hub.paused FROM projects CROSS JOIN hub ORDER BY name";
    let all = page(db.query(sql, &[])?, |row| Ok((row.take::<String>()?, row.take()?, row.take()?)))?
        .items
        .into_iter();
    Ok(all
        .filter_map(|(name, ops, paused)| {
            Some(ProjectSummary { role: caller.role(&name)?, name, ops, paused })
        })
        .collect())
}

pub(super) fn list_projects(db: &mut dyn Db, caller: &Caller, _: Nothing) -> Result<Page<ProjectSummary>> {
    projects(db, caller).map(whole)
}

/// The project's id and summary. Above a reader's role, no write to the project is under way until the commit.
fn project(db: &mut dyn Db, caller: &Caller, typed: &str, needed: Role) -> Result<(Id, ProjectSummary)> {
    let name = name("a project", typed)?;
    caller.require(&name, needed)?;
    let head = log::head(db, &name, needed > Role::Reader)?.ok_or_else(|| log::no_project(&name))?;
    let role = caller.role(&name).unwrap_or(needed);
    Ok((head.project, ProjectSummary { name, role, ops: head.cursor.seq, paused: head.is_paused }))
}

pub(super) fn create_project(db: &mut dyn Db, caller: &Caller, asked: OneProject) -> Result<ProjectSummary> {
    let (name, id) = (name("a project", &asked.project)?, Id::random());
    if RESERVED.contains(&name.as_str()) {
        return Err(BAD_INPUT
            .error(format!("the hub itself uses the path /{name}"))
            .hint("Choose another name."));
    }
    let sql = "INSERT INTO projects VALUES ($1, $2, $3, 0, $4, 0) ON CONFLICT (name) DO NOTHING";
    if db.execute(sql, values![id, &*name, Id::random(), Id::default()])? == 0 {
        return project(db, caller, &name, Role::Writer).map(|(_, summary)| summary).map_err(|error| {
            match error.code == codes::FORBIDDEN {
                true => codes::FORBIDDEN
                    .error(format!("the name {name} is taken, and {error}"))
                    .hint(error.advice()),
                false => error,
            }
        });
    }
    if caller.token.is_some() {
        db.execute("INSERT INTO members VALUES ($1, $2, $3)", values![&*caller.account, id, Role::Owner])?;
    }
    Ok(ProjectSummary { name, role: Role::Owner, ops: 0, paused: false })
}

pub(super) fn delete_project(db: &mut dyn Db, caller: &Caller, asked: OneProject) -> Result<ProjectSummary> {
    let (id, deleted) = project(db, caller, &asked.project, Role::Owner)?;
    for table in ["log", "leases", "requests", "members"] {
        db.execute(&format!("DELETE FROM {table} WHERE project = $1"), values![id])?;
    }
    db.execute("DELETE FROM projects WHERE id = $1", values![id]).map(|_| deleted)
}

pub(super) fn list_members(db: &mut dyn Db, caller: &Caller, asked: OneProject) -> Result<Page<Member>> {
    let (id, _) = project(db, caller, &asked.project, Role::Reader)?;
    let rows =
        db.query("SELECT account, role FROM members WHERE project = $1 ORDER BY account", values![id])?;
    page(rows, |row| Ok(Member { user: row.take()?, role: row.take()? }))
}

pub(super) fn set_member(db: &mut dyn Db, caller: &Caller, asked: Grant) -> Result<Member> {
    let (id, _) = project(db, caller, &asked.project, Role::Owner)?;
    let user = account(db, &name("an account", &asked.user)?)?.user;
    db.execute("DELETE FROM members WHERE account = $1 AND project = $2", values![&*user, id])?;
    if let Some(role) = asked.role {
        db.execute("INSERT INTO members VALUES ($1, $2, $3)", values![&*user, id, role])?;
    }
    Ok(Member { user, role: asked.role })
}

pub(super) fn pause(db: &mut dyn Db, caller: &Caller, asked: Pause) -> Result<Pause> {
    match &asked.project {
        Some(name) => {
            let (id, _) = project(db, caller, name, Role::Owner)?;
            db.execute("UPDATE projects SET paused = $1 WHERE id = $2", values![asked.paused, id])?;
            // A pause of the whole hub may still hold it.
            let paused = project(db, caller, name, Role::Owner)?.1.paused;
            Ok(Pause { paused, ..asked })
        }
        None => {
            caller.require_admin()?;
            db.execute("UPDATE hub SET paused = $1", values![asked.paused]).map(|_| asked)
        }
    }
}
