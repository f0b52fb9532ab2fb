//! Accounts, tokens, projects and roles. The API and the `hub` commands run these same chores.

use std::num::NonZeroU64;

use leftoff_host::now;
use leftoff_ledger::{Id, Page, Result, Time};
use leftoff_work::codes::BAD_INPUT;
use leftoff_work::role::Role;
use leftoff_work::text;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::access::{Caller, TOKEN_PREFIX, TokenHash, new_epoch, new_token};
use super::database::{Database, Db, Row, values};
use super::log;
use crate::api::parse;
use crate::codes;

const NAME_BYTES_MAX: usize = 64;
/// A project's page is at /NAME, beside these.
const RESERVED: [&str; 4] = ["api", "livez", "readyz", "metrics"];
const LIFETIME_SECONDS_MAX: u64 = 100 * 366 * 86_400;

pub(super) struct Chore {
    pub name: &'static str,
    pub summary: &'static str,
    pub writes: bool,
    pub input: fn(&mut SchemaGenerator) -> Schema,
    pub output: fn(&mut SchemaGenerator) -> Schema,
    work: fn(&mut dyn Db, &Caller, Map<String, Value>) -> Result<Value>,
}

macro_rules! chores {
    ($($name:literal, writes: $writes:literal, $work:ident($input:ty) -> $output:ty, $summary:literal;)*) => {
        pub(super) const CHORES: &[Chore] = &[$(Chore {
            name: $name,
            summary: $summary,
            writes: $writes,
            input: <$input>::json_schema,
            output: |generator| generator.subschema_for::<$output>(),
            work: |db, caller, fields| Ok(serde_json::to_value::<$output>($work(db, caller, parse(fields)?)?)?),
        }),*];
    };
}

chores! {
    "whoami", writes: false, whoami(Nothing) -> Identity, "The token's account";
    "token/create", writes: true, create_token(NewToken) -> Issued, "Make a token for yourself; an admin can for anyone, which creates the account";
    "token/list", writes: false, list_tokens(Nothing) -> Page<TokenSummary>, "Your tokens; for an admin, all";
    "token/revoke", writes: true, revoke_token(OneToken) -> TokenSummary, "Revoke a token of yours, or as an admin any, and end its streams";
    "account/list", writes: false, list_accounts(Nothing) -> Page<Account>, "For an admin: the accounts";
    "account/delete", writes: true, delete_account(OneUser) -> Account, "Erase your account, or as an admin any, with its tokens, roles and retained requests";
    "project/list", writes: false, list_projects(Nothing) -> Page<ProjectSummary>, "The projects in which you have a role";
    "project/create", writes: true, create_project(OneProject) -> ProjectSummary, "Create a project and become its owner, unless you can already write to it";
    "project/delete", writes: true, delete_project(OneProject) -> ProjectSummary, "For an owner: erase a project with all its history";
    "member/list", writes: false, list_members(OneProject) -> Page<Member>, "Who has which role in a project";
    "member/set", writes: true, set_member(Grant) -> Member, "For an owner: give an account a role, or with none, take it away";
    "pause", writes: true, pause(Pause) -> Pause, "Hold or release hosted writes: an owner for a project, an admin for the hub";
}

impl Chore {
    pub fn run(&self, db: &mut dyn Db, caller: &Caller, fields: Map<String, Value>) -> Result<Value> {
        if !self.writes {
            return (self.work)(db, caller, fields);
        }
        caller.require_person()?;
        let done = db.transaction(|db| {
            (self.work)(db, caller, fields).and_then(|done| new_epoch(db).map(|()| done))
        })?;
        if self.name.ends_with("/delete") { db.scrub().map(|()| done) } else { Ok(done) }
    }
}

impl Database {
    /// Whoever can open the database is the hub's admin.
    pub fn manage(&self, chore: &str, fields: Map<String, Value>) -> Result<Value> {
        let chore = CHORES
            .iter()
            .find(|known| known.name == chore)
            .expect("the commands name only chores that exist");
        self.with(|db| chore.run(db, &Caller::operator(), fields))
    }
}

#[derive(Deserialize, JsonSchema)]
struct Nothing {}

#[derive(Deserialize, JsonSchema)]
struct OneToken {
    /// Its id, or the token itself.
    id: String,
}

#[derive(Deserialize, JsonSchema)]
struct OneUser {
    user: String,
}

#[derive(Deserialize, JsonSchema)]
struct OneProject {
    project: String,
}

#[derive(Deserialize, JsonSchema)]
struct Grant {
    project: String,
    user: String,
    role: Option<Role>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Pause {
    pub project: Option<String>,
    pub paused: bool,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct NewToken {
    /// By default, yourself.
    pub user: Option<String>,
    /// Make the account an admin.
    pub admin: bool,
    /// It is at most a writer, so it can never approve.
    pub agent: bool,
    /// What it is for.
    pub name: Option<String>,
    pub lifetime_seconds: Option<NonZeroU64>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Identity {
    pub user: String,
    pub admin: bool,
    pub agent: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct TokenSummary {
    pub id: Id,
    pub user: String,
    pub name: String,
    pub agent: bool,
    pub created_at: Time,
    pub expires_at: Option<Time>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Issued {
    /// It is shown only now.
    pub token: String,
    #[serde(flatten)]
    pub summary: TokenSummary,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Account {
    pub user: String,
    pub admin: bool,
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

/// Names go into URLs and logs as they are, so a token that was pasted in the wrong place is none. They have
/// one letter case, so that none can pass for another.
pub(super) fn is_name(name: &str) -> bool {
    let is_plain = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b"-_.@".contains(&byte);
    name.len() <= NAME_BYTES_MAX
        && name.starts_with(|first: char| first.is_ascii_alphanumeric())
        && name.bytes().all(is_plain)
        && !name.contains(TOKEN_PREFIX)
}

fn name(what: &str, typed: &str) -> Result<String> {
    Some(typed.trim().to_ascii_lowercase()).filter(|name| is_name(name)).ok_or_else(|| {
        BAD_INPUT
            .error(format!("{} cannot be the name of {what}", text::code(typed, 80)))
            .hint("Use up to 64 letters, digits, dashes, underscores, dots and @, starting with a letter or a digit.")
    })
}

fn page<T>(rows: Vec<Row>, read: impl Fn(&mut Row) -> Result<T>) -> Result<Page<T>> {
    Ok(Page { items: rows.into_iter().map(|mut row| read(&mut row)).collect::<Result<_>>()?, next: None })
}

fn whoami(_: &mut dyn Db, caller: &Caller, _: Nothing) -> Result<Identity> {
    Ok(Identity { user: caller.account.clone(), admin: caller.is_admin(), agent: caller.is_agent() })
}

fn create_token(db: &mut dyn Db, caller: &Caller, asked: NewToken) -> Result<Issued> {
    let user = name("an account", asked.user.as_deref().unwrap_or(&caller.account))?;
    if asked.admin || user != caller.account {
        caller.require_admin()?;
    }
    let sql = "INSERT INTO accounts VALUES ($1, $2, 0) ON CONFLICT (name)
               DO UPDATE SET admin = accounts.admin | $2 WHERE accounts.deleted = 0";
    if db.execute(sql, values![&*user, asked.admin])? == 0 {
        return Err(leftoff_work::codes::NAME_TAKEN
            .error(format!("the account {user} was deleted, and the history still knows it by that name"))
            .hint("Choose another name."));
    }
    let label = asked.name.as_deref().map(|label| name("a token", label)).transpose()?;
    let (id, token, created_at) = (Id::random(), new_token(), now());
    let lifetime =
        asked.lifetime_seconds.map(|seconds| seconds.get().min(LIFETIME_SECONDS_MAX) as i64 * 1_000_000);
    // A token that expires must not be a way to one that does not.
    let own_expiry = caller.expires_at().filter(|_| user == caller.account);
    let expires_at = lifetime
        .map(|micros| Time::from_micros(created_at.micros() + micros))
        .into_iter()
        .chain(own_expiry)
        .min();
    let summary = TokenSummary {
        id,
        user,
        name: label.unwrap_or_else(|| id.short()),
        agent: asked.agent,
        created_at,
        expires_at,
    };
    let row = values![
        id,
        TokenHash::of(&token).0.to_vec(),
        &*summary.user,
        &*summary.name,
        asked.agent,
        created_at,
        expires_at
    ];
    db.execute("INSERT INTO tokens VALUES ($1, $2, $3, $4, $5, $6, $7)", row)?;
    Ok(Issued { token, summary })
}

fn list_tokens(db: &mut dyn Db, caller: &Caller, _: Nothing) -> Result<Page<TokenSummary>> {
    let sql = "SELECT id, account, label, agent, created_at, expires_at FROM tokens
               WHERE account = $1 OR CAST($2 AS BIGINT) = 1 ORDER BY created_at DESC";
    page(db.query(sql, values![&*caller.account, caller.is_admin()])?, |row| {
        let (id, user, name, agent) = (row.take()?, row.take()?, row.take()?, row.take()?);
        Ok(TokenSummary { id, user, name, agent, created_at: row.take()?, expires_at: row.take()? })
    })
}

fn revoke_token(db: &mut dyn Db, caller: &Caller, mut asked: OneToken) -> Result<TokenSummary> {
    // Whoever finds a token that has leaked knows only its secret.
    if asked.id.contains(TOKEN_PREFIX) {
        let found =
            db.first("SELECT id FROM tokens WHERE hash = $1", values![TokenHash::of(&asked.id).0.to_vec()])?;
        let unknown = || {
            leftoff_ledger::codes::NOT_FOUND
                .error("that token is unknown, or was revoked")
                .hint("List them: leftoff hub token list")
        };
        asked.id = found.ok_or_else(unknown)?.take()?;
    }
    Id::bounds(&asked.id)?;
    let mut tokens = list_tokens(db, caller, Nothing {})?.items;
    tokens.retain(|token| token.id.starts_with(&asked.id));
    let token = leftoff_ledger::only(&asked.id, tokens, |token| token.id)?.ok_or_else(|| {
        leftoff_ledger::codes::NOT_FOUND
            .error(format!("there is no token {}", asked.id))
            .hint("List them: leftoff hub token list")
    })?;
    db.execute("DELETE FROM tokens WHERE id = $1", values![token.id]).map(|_| token)
}

fn account(db: &mut dyn Db, user: &str) -> Result<Account> {
    let row = db.first("SELECT admin FROM accounts WHERE name = $1 AND deleted = 0", values![user])?;
    let mut row = row.ok_or_else(|| {
        leftoff_ledger::codes::NOT_FOUND
            .error(format!("there is no account {user}"))
            .hint(format!("An admin creates it with its first token: leftoff hub token create --user {user}"))
    })?;
    Ok(Account { user: user.to_owned(), admin: row.take()? })
}

fn list_accounts(db: &mut dyn Db, caller: &Caller, _: Nothing) -> Result<Page<Account>> {
    caller.require_admin()?;
    let rows = db.query("SELECT name, admin FROM accounts WHERE deleted = 0 ORDER BY name", &[])?;
    page(rows, |row| Ok(Account { user: row.take()?, admin: row.take()? }))
}

fn delete_account(db: &mut dyn Db, caller: &Caller, asked: OneUser) -> Result<Account> {
    let user = name("an account", &asked.user)?;
    if user != caller.account {
        caller.require_admin()?;
    }
    let deleted = account(db, &user)?;
    for table in ["tokens", "members", "requests"] {
        db.execute(&format!("DELETE FROM {table} WHERE account = $1"), values![&*user])?;
    }
    db.execute("UPDATE accounts SET deleted = 1, admin = 0 WHERE name = $1", values![user]).map(|_| deleted)
}

pub(super) fn projects(db: &mut dyn Db, caller: &Caller) -> Result<Vec<ProjectSummary>> {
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

fn list_projects(db: &mut dyn Db, caller: &Caller, _: Nothing) -> Result<Page<ProjectSummary>> {
    Ok(Page { items: projects(db, caller)?, next: None })
}

/// The project's id and summary. Above a reader's role, no write to the project is under way until the commit.
fn project(db: &mut dyn Db, caller: &Caller, typed: &str, needed: Role) -> Result<(Id, ProjectSummary)> {
    let name = name("a project", typed)?;
    caller.require(&name, needed)?;
    let head = log::head(db, &name, needed > Role::Reader)?.ok_or_else(|| log::no_project(&name))?;
    let role = caller.role(&name).unwrap_or(needed);
    Ok((head.project, ProjectSummary { name, role, ops: head.cursor.seq, paused: head.is_paused }))
}

fn create_project(db: &mut dyn Db, caller: &Caller, asked: OneProject) -> Result<ProjectSummary> {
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

fn delete_project(db: &mut dyn Db, caller: &Caller, asked: OneProject) -> Result<ProjectSummary> {
    let (id, deleted) = project(db, caller, &asked.project, Role::Owner)?;
    for table in ["log", "leases", "requests", "members"] {
        db.execute(&format!("DELETE FROM {table} WHERE project = $1"), values![id])?;
    }
    db.execute("DELETE FROM projects WHERE id = $1", values![id]).map(|_| deleted)
}

fn list_members(db: &mut dyn Db, caller: &Caller, asked: OneProject) -> Result<Page<Member>> {
    let (id, _) = project(db, caller, &asked.project, Role::Reader)?;
    let rows =
        db.query("SELECT account, role FROM members WHERE project = $1 ORDER BY account", values![id])?;
    page(rows, |row| Ok(Member { user: row.take()?, role: row.take()? }))
}

fn set_member(db: &mut dyn Db, caller: &Caller, asked: Grant) -> Result<Member> {
    let (id, _) = project(db, caller, &asked.project, Role::Owner)?;
    let user = account(db, &name("an account", &asked.user)?)?.user;
    db.execute("DELETE FROM members WHERE account = $1 AND project = $2", values![&*user, id])?;
    if let Some(role) = asked.role {
        db.execute("INSERT INTO members VALUES ($1, $2, $3)", values![&*user, id, role])?;
    }
    Ok(Member { user, role: asked.role })
}

fn pause(db: &mut dyn Db, caller: &Caller, asked: Pause) -> Result<Pause> {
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
